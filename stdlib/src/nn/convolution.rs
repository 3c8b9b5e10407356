//! Convolutions.

use aner_runtime::{Conv, Padding, Result, Tensor};

use crate::native::{Ints, native};

/// Slides filters of shape `[out, in / groups, width]` along signals of shape `[batch, in, length]` or `[in, length]`.
#[native(sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none, stride: Ints = 1, padding: Ints = 0, \
                dilation: Ints = 1, groups: Int = 1) -> Tensor")]
fn conv1d(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    groups: i64,
) -> Result<Tensor> {
    input.conv1d(weight, Conv { bias, stride: &stride, padding: Padding::Sides(&padding), dilation: &dilation, groups })
}

/// With `padding: "same"` the signals keep their length; `"valid"` is no padding.
#[native(
    name = "conv1d",
    sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none, stride: Ints = 1, \
                                 padding: String, dilation: Ints = 1, groups: Int = 1) -> Tensor"
)]
fn conv1d_with_named_padding(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: Ints,
    padding: &str,
    dilation: Ints,
    groups: i64,
) -> Result<Tensor> {
    let padding = Padding::named("conv1d", padding)?;
    input.conv1d(weight, Conv { bias, stride: &stride, padding, dilation: &dilation, groups })
}

/// Slides filters of shape `[out, in / groups, height, width]` over images of shape `[batch, in, height, width]`
/// or `[in, height, width]`.
#[native(sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none, stride: Ints = 1, padding: Ints = 0, \
                dilation: Ints = 1, groups: Int = 1) -> Tensor")]
fn conv2d(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    groups: i64,
) -> Result<Tensor> {
    input.conv2d(weight, Conv { bias, stride: &stride, padding: Padding::Sides(&padding), dilation: &dilation, groups })
}

/// With `padding: "same"` the images keep their size; `"valid"` is no padding.
#[native(
    name = "conv2d",
    sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none, stride: Ints = 1, \
                                 padding: String, dilation: Ints = 1, groups: Int = 1) -> Tensor"
)]
fn conv2d_with_named_padding(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: Ints,
    padding: &str,
    dilation: Ints,
    groups: i64,
) -> Result<Tensor> {
    let padding = Padding::named("conv2d", padding)?;
    input.conv2d(weight, Conv { bias, stride: &stride, padding, dilation: &dilation, groups })
}

/// The transpose of `conv2d`, which enlarges images. The weight has shape `[in, out / groups, height, width]`.
#[native(sig = "(input: Tensor, weight: Tensor, bias: Tensor? = none, stride: Ints = 1, padding: Ints = 0, \
                output_padding: Ints = 0, groups: Int = 1, dilation: Ints = 1) -> Tensor")]
#[allow(clippy::too_many_arguments, reason = "these are PyTorch's parameters")]
fn conv_transpose2d(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: i64,
    dilation: Ints,
) -> Result<Tensor> {
    let options = Conv { bias, stride: &stride, padding: Padding::Sides(&padding), dilation: &dilation, groups };
    input.conv_transpose2d(weight, options, &output_padding)
}
