//! Functions that put a tensor's elements, or those of several, into new memory.

use aner_runtime::{Result, Tensor};

use crate::native::native;

/// A contiguous copy, through which gradients flow.
#[native(sig = "(input: Tensor) -> Tensor")]
fn clone(input: &Tensor) -> Result<Tensor> {
    input.copy()
}

/// The tensor itself if its elements lie in row-major order, and else a copy in which they do.
#[native(sig = "(input: Tensor) -> Tensor")]
fn contiguous(input: &Tensor) -> Result<Tensor> {
    input.contiguous()
}

/// Joins the tensors along `dim`. Their other sizes must agree.
#[native(sig = "(tensors: List[Tensor], dim: Int = 0) -> Tensor")]
fn cat(tensors: Vec<Tensor>, dim: i64) -> Result<Tensor> {
    Tensor::cat(&tensors, dim)
}

/// Joins tensors of one shape along a new dimension.
#[native(sig = "(tensors: List[Tensor], dim: Int = 0) -> Tensor")]
fn stack(tensors: Vec<Tensor>, dim: i64) -> Result<Tensor> {
    Tensor::stack(&tensors, dim)
}
