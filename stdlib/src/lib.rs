//! The standard library of Aner.
