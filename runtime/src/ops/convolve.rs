//! Two-dimensional convolution and its transpose, without a bias: the core of the convolution layers.
//!
//! The sum of `response * convolve(image, weight)` is linear in each of the three, and its gradient for any one is what
//! the back end computes from the other two. So one rule gives every derivative of every order.

use super::linalg::check_alike;
use crate::autograd::Recorder;
use crate::backend::{Convolution, ConvolutionPart};
use crate::{Result, Tensor};

const PARTS: [ConvolutionPart; 3] = [ConvolutionPart::Image, ConvolutionPart::Weight, ConvolutionPart::Response];

impl Convolution {
    /// The shape of the response to an image of shape `[batch, in, height, width]`.
    pub fn response_shape(&self, op: &str, image: &[usize], weight: &[usize]) -> Result<[usize; 4]> {
        let is_positive = self.groups > 0 && !self.stride.contains(&0) && !self.dilation.contains(&0);
        ensure!(is_positive, Value, "{op}: stride, dilation and groups must be positive");
        let unfit = |why: &str| {
            error!(Shape, "{op}: an input of shape {image:?} does not fit a weight of shape {weight:?}: {why}")
        };
        let (&[batch, channels, _, _], &[filters, group_channels, (1..), (1..)]) = (image, weight) else {
            return Err(unfit("both need four dimensions, and the window cannot be empty"));
        };
        if Some(channels) != group_channels.checked_mul(self.groups) || !filters.is_multiple_of(self.groups) {
            return Err(unfit(&format!("the channels do not match in {} groups", self.groups)));
        }
        let size = |axis: usize| {
            let padded = self.padding[axis].checked_mul(2)?.checked_add(image[2 + axis])?;
            let reach = (weight[2 + axis] - 1).checked_mul(self.dilation[axis])?;
            Some(padded.checked_sub(reach)?.checked_sub(1)? / self.stride[axis] + 1)
        };
        let (height, width) =
            size(0).zip(size(1)).ok_or_else(|| unfit("the window is larger than the padded input"))?;
        Ok([batch, filters, height, width])
    }

    pub fn convolve(&self, op: &'static str, image: &Tensor, weight: &Tensor) -> Result<Tensor> {
        let shape = self.response_shape(op, image.shape(), weight.shape())?;
        self.solve(op, ConvolutionPart::Response, &shape, [image, weight])
    }

    /// The transposed convolution: spreads `response` over an image of `shape`.
    pub fn convolve_transposed(
        &self,
        op: &'static str,
        response: &Tensor,
        weight: &Tensor,
        shape: &[usize],
    ) -> Result<Tensor> {
        let (given, needed) = (response.shape(), self.response_shape(op, shape, weight.shape())?);
        ensure!(
            given == needed,
            Shape,
            "{op}: an output of shape {shape:?} needs an input of {needed:?}, not {given:?}"
        );
        self.solve(op, ConvolutionPart::Image, shape, [weight, response])
    }

    /// Computes one part from the other two, which are in the order of `PARTS`.
    fn solve(self, op: &'static str, unknown: ConvolutionPart, shape: &[usize], known: [&Tensor; 2]) -> Result<Tensor> {
        check_alike(op, known[0], known[1])?;
        let (dtype, device) = (known[0].dtype(), known[0].device());
        let [a, b] = known.map(|part| part.to_dtype(dtype.widened())?.contiguous());
        let (a, b, output) = (a?, b?, Tensor::uninit(shape, dtype.widened(), device)?);
        let mut parts = vec![&a, &b];
        parts.insert(unknown as usize, &output);
        device.backend()?.convolve(&self, unknown, [parts[0], parts[1], parts[2]])?;
        if let Some(mut node) = Recorder::start(op, &[&a, &b]) {
            node.save_for(1, &a).save_for(0, &b);
            let roles: Vec<_> = PARTS.into_iter().filter(|&part| part != unknown).collect();
            node.finish(&output, move |cx| {
                (0..2).try_for_each(|input| {
                    cx.give(input, || {
                        let (other, comes_first) =
                            (cx.saved(1 - input)?, (roles[1 - input] as usize) < unknown as usize);
                        let known = if comes_first { [&other, cx.grad()] } else { [cx.grad(), &other] };
                        self.solve(op, roles[input], cx.shape(input), known)
                    })
                })
            });
        }
        output.to_dtype(dtype)
    }
}
