//! Functions that overwrite a tensor.

use aner_runtime::{Operand, Tensor};

use super::elementwise::one_value;
use crate::native::{Result, native};

/// Overwrites the tensor with `src`, which is broadcast and converted.
#[native(sig = "(input: Tensor, src: Tensor)")]
fn copy_(input: &Tensor, src: &Tensor) -> aner_runtime::Result<()> {
    input.copy_(src)
}

/// Sets every element to a number, or to the value of a zero-dimensional tensor.
#[native(sig = "(input: Tensor, value: Operand)")]
fn fill_(input: &Tensor, value: Operand) -> Result<()> {
    match value {
        Operand::Scalar(number) => Ok(input.fill_(number)?),
        Operand::Tensor(_) => Ok(input.copy_(&one_value("fill_", value, input)?)?),
    }
}

/// Sets every element to zero.
#[native(sig = "(input: Tensor)")]
fn zero_(input: &Tensor) -> aner_runtime::Result<()> {
    input.zero_()
}
