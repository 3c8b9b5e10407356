//! Picking, placing and ordering elements by their positions.

use aner_runtime::{Result, Scalar, Tensor};

use crate::native::native;

/// For each element of `index`, the element of `input` at that position along `dim`.
#[native(sig = "(input: Tensor, dim: Int, index: Tensor) -> Tensor")]
fn gather(input: &Tensor, dim: i64, index: &Tensor) -> Result<Tensor> {
    input.gather(dim, index)
}

/// The slices at the positions `index` along `dim`.
#[native(sig = "(input: Tensor, dim: Int, index: Tensor) -> Tensor")]
fn index_select(input: &Tensor, dim: i64, index: &Tensor) -> Result<Tensor> {
    input.index_select(dim, index)
}

/// A copy with each element of `src` written at its position in `index` along `dim`.
#[native(sig = "(input: Tensor, dim: Int, index: Tensor, src: Tensor) -> Tensor")]
fn scatter(input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<Tensor> {
    input.scatter(dim, index, src)
}

/// A copy with `value` written at the positions `index` along `dim`.
#[native(name = "scatter", sig = "(input: Tensor, dim: Int, index: Tensor, value: Scalar) -> Tensor")]
fn scatter_value(input: &Tensor, dim: i64, index: &Tensor, value: Scalar) -> Result<Tensor> {
    input.scatter(dim, index, &Tensor::full(&[], value, input.options())?.broadcast_to(index.shape())?)
}

/// A copy with each element of `src` added at its position in `index` along `dim`.
#[native(sig = "(input: Tensor, dim: Int, index: Tensor, src: Tensor) -> Tensor")]
fn scatter_add(input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<Tensor> {
    input.scatter_add(dim, index, src)
}

/// The positions of the elements that are not zero, one to a row.
#[native(sig = "(input: Tensor) -> Tensor")]
fn nonzero(input: &Tensor) -> Result<Tensor> {
    input.nonzero()
}

/// The values in order along `dim`, and where each came from. Equal values keep their order.
#[native(sig = "(input: Tensor, dim: Int = -1, descending: Bool = false) -> (Tensor, Tensor)")]
fn sort(input: &Tensor, dim: i64, descending: bool) -> Result<(Tensor, Tensor)> {
    input.sort(dim, descending)
}

/// The positions that put the values in order along `dim`. Equal values keep their order.
#[native(sig = "(input: Tensor, dim: Int = -1, descending: Bool = false) -> Tensor")]
fn argsort(input: &Tensor, dim: i64, descending: bool) -> Result<Tensor> {
    input.argsort(dim, descending)
}
