//! The interpreter and JIT compiler of Aner.
