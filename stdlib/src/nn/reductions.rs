//! Functions that combine elements along dimensions: those of `dim`, or all. With `keepdim` they stay, with size 1.

use aner_runtime::{DType, Result, Tensor};

use crate::native::{Ints, native};

/// Runs `work` on the input converted to `dtype`, if there is one, and gives a result of that dtype.
pub(super) fn computed_in(
    dtype: Option<DType>,
    input: &Tensor,
    work: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    match dtype {
        Some(dtype) => work(&input.to_dtype(dtype)?)?.to_dtype(dtype),
        None => work(input),
    }
}

/// The sum.
#[native(sig = "(input: Tensor, dim: Ints? = none, keepdim: Bool = false, dtype: String? = none) -> Tensor")]
fn sum(input: &Tensor, dim: Option<Ints>, keepdim: bool, dtype: Option<DType>) -> Result<Tensor> {
    computed_in(dtype, input, |input| input.sum(&dim.unwrap_or_default(), keepdim))
}

/// The mean of floats.
#[native(sig = "(input: Tensor, dim: Ints? = none, keepdim: Bool = false, dtype: String? = none) -> Tensor")]
fn mean(input: &Tensor, dim: Option<Ints>, keepdim: bool, dtype: Option<DType>) -> Result<Tensor> {
    computed_in(dtype, input, |input| input.mean(&dim.unwrap_or_default(), keepdim))
}

/// The product.
#[native(sig = "(input: Tensor, dim: Ints? = none, keepdim: Bool = false, dtype: String? = none) -> Tensor")]
fn prod(input: &Tensor, dim: Option<Ints>, keepdim: bool, dtype: Option<DType>) -> Result<Tensor> {
    computed_in(dtype, input, |input| input.prod(&dim.unwrap_or_default(), keepdim))
}

/// The largest values. Ties share the gradient.
#[native(sig = "(input: Tensor, dim: Ints? = none, keepdim: Bool = false) -> Tensor")]
fn amax(input: &Tensor, dim: Option<Ints>, keepdim: bool) -> Result<Tensor> {
    input.amax(&dim.unwrap_or_default(), keepdim)
}

/// The smallest values. Ties share the gradient.
#[native(sig = "(input: Tensor, dim: Ints? = none, keepdim: Bool = false) -> Tensor")]
fn amin(input: &Tensor, dim: Option<Ints>, keepdim: bool) -> Result<Tensor> {
    input.amin(&dim.unwrap_or_default(), keepdim)
}

/// The largest of all elements.
#[native(sig = "(input: Tensor) -> Tensor")]
fn max(input: &Tensor) -> Result<Tensor> {
    input.amax(&[], false)
}

/// The smallest of all elements.
#[native(sig = "(input: Tensor) -> Tensor")]
fn min(input: &Tensor) -> Result<Tensor> {
    input.amin(&[], false)
}

/// The largest values along `dim`, and their positions.
#[native(name = "max", sig = "(input: Tensor, dim: Int, keepdim: Bool = false) -> (Tensor, Tensor)")]
fn max_along(input: &Tensor, dim: i64, keepdim: bool) -> Result<(Tensor, Tensor)> {
    input.max_along(dim, keepdim)
}

/// The smallest values along `dim`, and their positions.
#[native(name = "min", sig = "(input: Tensor, dim: Int, keepdim: Bool = false) -> (Tensor, Tensor)")]
fn min_along(input: &Tensor, dim: i64, keepdim: bool) -> Result<(Tensor, Tensor)> {
    input.min_along(dim, keepdim)
}

/// The position of the first largest value along `dim`, or among all elements.
#[native(sig = "(input: Tensor, dim: Int? = none, keepdim: Bool = false) -> Tensor")]
fn argmax(input: &Tensor, dim: Option<i64>, keepdim: bool) -> Result<Tensor> {
    input.argmax(dim, keepdim)
}

/// The position of the first smallest value along `dim`, or among all elements.
#[native(sig = "(input: Tensor, dim: Int? = none, keepdim: Bool = false) -> Tensor")]
fn argmin(input: &Tensor, dim: Option<i64>, keepdim: bool) -> Result<Tensor> {
    input.argmin(dim, keepdim)
}

/// The running sums along `dim`.
#[native(sig = "(input: Tensor, dim: Int, dtype: String? = none) -> Tensor")]
fn cumsum(input: &Tensor, dim: i64, dtype: Option<DType>) -> Result<Tensor> {
    computed_in(dtype, input, |input| input.cumsum(dim))
}

/// The running products along `dim`.
#[native(sig = "(input: Tensor, dim: Int, dtype: String? = none) -> Tensor")]
fn cumprod(input: &Tensor, dim: i64, dtype: Option<DType>) -> Result<Tensor> {
    computed_in(dtype, input, |input| input.cumprod(dim))
}
