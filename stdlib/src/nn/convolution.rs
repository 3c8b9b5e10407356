//! Convolutions. All run on batches of two-dimensional images: a signal is an image of height 1.

use aner_runtime::Tensor;
use aner_runtime::backend::Convolution;

use crate::native::{Ints, Result, error, native};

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
    let family = Family { op: "conv1d", axes: 1 };
    let geometry = family.geometry(&stride, &padding, &dilation, groups)?;
    family.run(input, weight, bias, |image, weight| Ok(geometry.convolve(family.op, image, weight)?))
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
    let family = Family { op: "conv2d", axes: 2 };
    let geometry = family.geometry(&stride, &padding, &dilation, groups)?;
    family.run(input, weight, bias, |image, weight| Ok(geometry.convolve(family.op, image, weight)?))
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
    let family = Family { op: "conv_transpose2d", axes: 2 };
    let geometry = family.geometry(&stride, &padding, &dilation, groups)?;
    let extra = family.pair("output_padding", &output_padding, 0)?;
    if (0..2).any(|axis| extra[axis] >= geometry.stride[axis]) {
        return Err(error!(
            "value",
            "conv_transpose2d: output_padding {extra:?} must be below the stride {:?}", geometry.stride
        ));
    }
    family.run(input, weight, bias, |response, weight| {
        let (from, filters) = (response.shape(), weight.shape());
        let size = |axis: usize| {
            let steps = from[2 + axis].checked_sub(1)?.checked_mul(geometry.stride[axis])?;
            let reach = filters[2 + axis].checked_sub(1)?.checked_mul(geometry.dilation[axis])?;
            steps.checked_add(reach)?.checked_add(extra[axis] + 1)?.checked_sub(2 * geometry.padding[axis])
        };
        let (Some(channels), Some(height @ 1..), Some(width @ 1..)) =
            (filters[1].checked_mul(geometry.groups), size(0), size(1))
        else {
            return Err(error!(
                "shape",
                "conv_transpose2d: an input of shape {from:?} and a weight of shape {filters:?} give no output"
            ));
        };
        Ok(geometry.convolve_transposed(family.op, response, weight, &[from[0], channels, height, width])?)
    })
}

#[derive(Clone, Copy)]
struct Family {
    op: &'static str,
    /// How many dimensions the window moves along.
    axes: usize,
}

impl Family {
    fn geometry(self, stride: &[i64], padding: &[i64], dilation: &[i64], groups: i64) -> Result<Convolution> {
        Ok(Convolution {
            stride: self.pair("stride", stride, 1)?,
            padding: self.pair("padding", padding, 0)?,
            dilation: self.pair("dilation", dilation, 1)?,
            groups: self.pair("groups", &[groups], 1)?[1],
        })
    }

    /// A setting for the height and the width. Its least value is the one that has no effect.
    fn pair(self, name: &str, values: &[i64], least: i64) -> Result<[usize; 2]> {
        let Family { op, axes } = self;
        let pair = match *values {
            [width] if axes == 1 => [least, width],
            [both] => [both, both],
            [height, width] if axes == 2 => [height, width],
            _ => return Err(error!("value", "{op}: {name} needs one number, or one for each axis, not {values:?}")),
        };
        if pair.iter().any(|&value| value < least) {
            return Err(error!("value", "{op}: {name} must be at least {least}, but it is {values:?}"));
        }
        Ok(pair.map(|value| value as usize))
    }

    /// Gives `convolve` four dimensions to work on, and adds the bias.
    fn run(
        self,
        input: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        convolve: impl FnOnce(&Tensor, &Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let Family { op, axes } = self;
        let (rank, is_batch) = (axes + 2, input.ndim() == axes + 2);
        if weight.ndim() != rank || !is_batch && input.ndim() != rank - 1 {
            let (input, weight) = (input.shape(), weight.shape());
            return Err(error!(
                "shape",
                "{op} needs a batch and a weight of {rank} dimensions, but their shapes are {input:?} and {weight:?}"
            ));
        }
        let with_height = |tensor: &Tensor| if axes == 1 { tensor.unsqueeze(2) } else { Ok(tensor.clone()) };
        let batch = if is_batch { input.clone() } else { input.unsqueeze(0)? };
        let mut output = convolve(&with_height(&batch)?, &with_height(weight)?)?;
        if let Some(bias) = bias {
            output = self.add_bias(&output, bias)?;
        }
        let added: Ints =
            [(0, !is_batch), (2, axes == 1)].into_iter().filter_map(|(dim, added)| added.then_some(dim)).collect();
        Ok(if added.is_empty() { output } else { output.squeeze(&added)? })
    }

    fn add_bias(self, output: &Tensor, bias: &Tensor) -> Result<Tensor> {
        let (op, channels) = (self.op, output.shape()[1]);
        if bias.shape() != [channels] {
            return Err(error!(
                "shape",
                "{op}: the bias has shape {:?}, but there are {channels} output channels",
                bias.shape()
            ));
        }
        if bias.dtype() != output.dtype() {
            return Err(error!("dtype", "{op}: the bias is {}, but the input is {}", bias.dtype(), output.dtype()));
        }
        Ok(output.add(&bias.reshape(&[channels as i64, 1, 1])?)?)
    }
}
