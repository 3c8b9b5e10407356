//! The typed register bytecode that the compiler writes and the VM runs.
//!
//! A register is one untagged 64-bit word of a fixed [`Kind`]. A value takes as many registers as its type has
//! words ([`TypeInfo::words`]). Generics, labels, defaults and overloads are gone by now.
//!
//! **Counts are explicit.** No load or move changes a count; only `Retain` and `Release` do. Arguments are borrowed
//! and results are owned. An instruction that stores a reference takes over one count
//! ([`Instruction::for_each_consumed`]), and releases the reference that it overwrites after the write.
//!
//! **Errors are jumps.** An instruction that fails leaves an error pending, writes no register, and goes to its
//! [`Site::on_error`]. The code there releases what the frame no longer needs, and ends in a `Catch` or a
//! `Propagate`. So neither tier needs unwinding tables.

mod display;
mod flow;
mod instruction;
mod operators;
mod program;
mod types;
mod verify;

pub use flow::{BasicBlock, Flow};
pub use instruction::{Call, Callee, Instruction, Pc, Reg, TensorElement};
pub use operators::{Comparison, FloatOp, FloatUnaryOp, IntOp, IntUnaryOp, Sequence};
pub use program::{
    Behaviour, Constant, ConstantId, Function, FunctionId, Global, GlobalId, LineMark, NativeId, NativeImport,
    NativeImportId, Program, Site,
};
pub use types::{Field, Kind, Record, TypeId, TypeInfo, TypeKind};

/// Declares an index into one of a program's tables.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
use index_type;
