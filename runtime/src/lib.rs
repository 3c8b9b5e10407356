//! Tensors, gradients and kernels.
#![allow(dead_code)]
#[macro_use]
mod error;
#[macro_use]
mod dtype;
mod autograd { pub(crate) mod mode; pub(crate) struct Edge; }
mod device;
mod element;
pub mod interrupt;
mod pool;
pub mod raw;
mod storage;
mod tensor;

pub use autograd::mode::{is_grad_enabled, no_grad, set_grad_enabled};
pub use device::Device;
pub use dtype::{Category, DType, Element, Scalar};
pub use error::{Error, ErrorDetails, ErrorKind, Result};
pub use storage::{Storage, live_bytes};
pub use tensor::Tensor;
