//! Products of vectors and matrices.

use aner_runtime::{Result, Tensor};

use crate::native::native;

/// `input @ other`: the product of vectors, matrices, or batches of them that broadcast.
#[native(sig = "(input: Tensor, other: Tensor) -> Tensor")]
fn matmul(input: &Tensor, other: &Tensor) -> Result<Tensor> {
    input.matmul(other)
}

/// `input @ weight.t() + bias`.
#[native(sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none) -> Tensor")]
fn linear(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    input.linear(weight, bias)
}
