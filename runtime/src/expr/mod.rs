//! The element-wise expression IR, through which every element-wise op runs, alone or fused with others.
//!
//! A [`Program`] is a function from [`Expr`]s to `Expr`s. For each mix of operand dtypes it is traced once into a
//! typed [`Kernel`], which a back end compiles and runs in one pass. A kernel's gradient is another kernel.

#[macro_use]
mod program;
mod derive;
mod execute;
mod graph;
mod kernel;
mod op;
pub mod primitives;

pub use execute::Outputs;
pub use graph::{Expr, IntoExpr};
pub use kernel::{Kernel, Node, Source, Total};
pub use op::{Domain, Op};
pub use program::{Operand, Program};
