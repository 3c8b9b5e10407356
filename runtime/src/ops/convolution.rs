//! PyTorch's convolutions. All run on batches of two-dimensional images: a signal is an image of height 1.

use super::linalg::check_alike;
use super::window::pair;
use crate::backend::{Convolution, ConvolutionPart};
use crate::{Error, Result, Tensor};

/// The zeros around the input.
#[derive(Clone, Copy)]
pub enum Padding<'a> {
    /// This many at both ends: one number, or one for each axis.
    Sides(&'a [i64]),
    /// As many as keep the input's size. An odd one goes at the end.
    Same,
}

impl Padding<'_> {
    /// `"same"` or `"valid"`.
    pub fn named(op: &str, name: &str) -> Result<Self> {
        match name {
            "same" => Ok(Self::Same),
            "valid" => Ok(Self::Sides(&[0])),
            _ => Err(error!(Value, "{op}: padding must be \"same\", \"valid\" or numbers, not \"{name}\"")),
        }
    }
}

/// The optional arguments of a convolution.
#[derive(Clone, Copy)]
pub struct Conv<'a> {
    pub bias: Option<&'a Tensor>,
    pub stride: &'a [i64],
    pub padding: Padding<'a>,
    pub dilation: &'a [i64],
    pub groups: i64,
}

impl Tensor {
    pub fn conv1d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        Call::new("conv1d", 1, self, weight, options)?.forward()
    }

    pub fn conv2d(&self, weight: &Tensor, options: Conv) -> Result<Tensor> {
        Call::new("conv2d", 2, self, weight, options)?.forward()
    }

    pub fn conv_transpose2d(&self, weight: &Tensor, options: Conv, output_padding: &[i64]) -> Result<Tensor> {
        Call::new("conv_transpose2d", 2, self, weight, options)?.transposed(output_padding)
    }
}

/// A call whose settings, ranks and dtypes have been checked.
struct Call<'a> {
    op: &'static str,
    /// How many dimensions the window moves along.
    axes: usize,
    input: &'a Tensor,
    weight: &'a Tensor,
    options: Conv<'a>,
    geometry: Convolution,
}

impl<'a> Call<'a> {
    fn new(op: &'static str, axes: usize, input: &'a Tensor, weight: &'a Tensor, options: Conv<'a>) -> Result<Self> {
        let geometry = Convolution {
            stride: pair(op, "stride", options.stride, axes, 1)?,
            padding: match options.padding {
                Padding::Sides(sides) => pair(op, "padding", sides, axes, 0)?,
                Padding::Same => [0, 0],
            },
            dilation: pair(op, "dilation", options.dilation, axes, 1)?,
            groups: pair(op, "groups", &[options.groups], 1, 1)?[1],
        };
        let call = Self { op, axes, input, weight, options, geometry };
        if weight.ndim() != axes + 2 || !(axes + 1..=axes + 2).contains(&input.ndim()) {
            let sizes = if axes == 1 { "length" } else { "height, width" };
            let error = call.unfit(&format!("both need {} dimensions, though the batch may be left out", axes + 2));
            return Err(error.with_help(format!("the input is [batch, channels, {sizes}]")));
        }
        if weight.shape()[2..].contains(&0) || input.shape()[input.ndim() - axes..].contains(&0) {
            return Err(call.unfit("neither the input nor the window can have a size of 0"));
        }
        [weight].into_iter().chain(options.bias).try_for_each(|other| check_alike(op, input, other))?;
        Ok(call)
    }

    fn unfit(&self, why: &str) -> Error {
        let (op, input, weight) = (self.op, self.input.shape(), self.weight.shape());
        error!(Shape, "{op}: an input of shape {input:?} does not fit a weight of shape {weight:?}: {why}")
    }

    fn is_batch(&self) -> bool {
        self.input.ndim() == self.axes + 2
    }

    /// The input and the weight, with four dimensions and at least single precision.
    fn operands(&self) -> Result<[Tensor; 2]> {
        let prepare = |tensor: &Tensor| {
            let wide = tensor.to_dtype(tensor.dtype().widened())?;
            let batch = if wide.ndim() == self.axes + 2 { wide } else { wide.unsqueeze(0)? };
            if self.axes == 1 { batch.unsqueeze(2) } else { Ok(batch) }
        };
        Ok([prepare(self.input)?, prepare(self.weight)?])
    }

    fn check_channels(&self, given: usize, needed: usize, produced: usize) -> Result<()> {
        let (op, groups) = (self.op, self.geometry.groups);
        if !self.weight.shape()[0].is_multiple_of(groups) {
            return Err(self.unfit(&format!("the weight's first size does not divide into {groups} groups")));
        }
        if given != needed {
            let error = self.unfit(&format!("the input has {given} channels, but the weight takes {needed}"));
            return Err(error.with_help(self.advice_on_channels(needed)));
        }
        match self.options.bias.map(Tensor::shape) {
            Some(bias) if bias != [produced] => {
                Err(error!(Shape, "{op}: the bias has shape {bias:?}, but there are {produced} output channels"))
            }
            _ => Ok(()),
        }
    }

    fn advice_on_channels(&self, needed: usize) -> &'static str {
        match (self.input.shape().last() == Some(&needed), self.is_batch(), self.axes) {
            (true, true, 2) => "the channels seem to come last: move them with `permute([0, 3, 1, 2])`",
            (true, false, 2) => "the channels seem to come last: move them with `permute([2, 0, 1])`",
            (true, ..) => "the channels seem to come last: move them with `transpose(-2, -1)`",
            (false, false, _) if needed == 1 => "if this is a batch, give it one channel with `unsqueeze(1)`",
            _ => "the input's channels come right after the batch, and must equal the layer's in_channels",
        }
    }

    fn forward(mut self) -> Result<Tensor> {
        let [image, weight] = self.operands()?;
        let (from, filters) = (image.shape(), weight.shape());
        self.check_channels(from[1], filters[1].saturating_mul(self.geometry.groups), filters[0])?;
        let Convolution { stride, dilation, .. } = self.geometry;
        let shape = match self.options.padding {
            Padding::Sides(_) => self.geometry.response_shape(from, filters).ok_or_else(|| {
                self.unfit("the window is larger than the padded input").with_help("add padding, or shrink the window")
            })?,
            Padding::Same => {
                ensure!(stride == [1, 1], Value, "{}: padding \"same\" needs a stride of 1", self.op);
                self.geometry.padding = [0, 1].map(|axis| (filters[2 + axis] - 1).saturating_mul(dilation[axis]) / 2);
                [from[0], filters[0], from[2], from[3]]
            }
        };
        self.solve(ConvolutionPart::Response, &shape, [&image, &weight])
    }

    fn transposed(self, output_padding: &[i64]) -> Result<Tensor> {
        let (op, Convolution { stride, padding, dilation, groups }) = (self.op, self.geometry);
        ensure!(matches!(self.options.padding, Padding::Sides(_)), Value, "{op}: padding must be numbers");
        let extra = pair(op, "output_padding", output_padding, self.axes, 0)?;
        ensure!(
            (0..2).all(|axis| extra[axis] < stride[axis].max(dilation[axis])),
            Value,
            "{op}: output_padding {extra:?} must be below the stride {stride:?} or the dilation {dilation:?}"
        );
        let [response, weight] = self.operands()?;
        let (from, filters) = (response.shape(), weight.shape());
        let channels = filters[1].saturating_mul(groups);
        self.check_channels(from[1], filters[0], channels)?;
        let [height, width] = [0, 1].map(|axis| {
            let steps = (from[2 + axis] - 1).saturating_mul(stride[axis]);
            let reach = (filters[2 + axis] - 1).saturating_mul(dilation[axis]);
            steps.saturating_add(reach).saturating_add(extra[axis] + 1).saturating_sub(2 * padding[axis])
        });
        if height == 0 || width == 0 {
            return Err(self.unfit(&format!("a padding of {padding:?} trims the whole output away")));
        }
        let shape = [from[0], channels, height, width];
        self.solve(ConvolutionPart::Image, &shape, [&weight, &response])
    }

    /// Convolves with the bias, and undoes what `operands` did.
    fn solve(&self, unknown: ConvolutionPart, shape: &[usize], known: [&Tensor; 2]) -> Result<Tensor> {
        let bias = self.options.bias.map(|bias| bias.to_dtype(known[0].dtype())).transpose()?;
        let output = self.geometry.solve(self.op, unknown, shape, known, bias.as_ref())?;
        let output = output.to_dtype(self.input.dtype())?;
        match (self.is_batch(), self.axes) {
            (true, 1) => output.squeeze(&[2]),
            (true, _) => Ok(output),
            (false, 1) => output.squeeze(&[0, 2]),
            (false, _) => output.squeeze(&[0]),
        }
    }
}
