//! The ops, by family. Each checks its arguments, calls a back end or other ops, and gives its gradient rule.

mod convert;
mod convolve;
mod create;
mod index;
mod join;
mod linalg;
mod loss;
mod reduce;
mod scan;
mod select;
mod softmax;
mod view;
mod write;

pub use create::Options;
pub use index::Index;
pub use loss::{CrossEntropy, LossReduction};
