//! Two-dimensional convolution and its transpose, without a bias: the core of the convolution layers.
//!
//! The sum of `response * convolve(image, weight)` is linear in each of the three, and its gradient for any one is what
//! the back end computes from the other two. So one rule gives every derivative of every order.

use crate::autograd::Recorder;
use crate::backend::{Convolution, ConvolutionPart};
use crate::{Result, Tensor};

const PARTS: [ConvolutionPart; 3] = [ConvolutionPart::Image, ConvolutionPart::Weight, ConvolutionPart::Response];

impl Convolution {
    /// The shape of the response to an image of `[batch, in, height, width]`, if the window fits the padded image.
    pub(super) fn response_shape(&self, image: &[usize], weight: &[usize]) -> Option<[usize; 4]> {
        let size = |axis: usize| {
            let padded = image[2 + axis].checked_add(2 * self.padding[axis])?;
            let reach = (weight[2 + axis] - 1).checked_mul(self.dilation[axis])?;
            Some(padded.checked_sub(reach)?.checked_sub(1)? / self.stride[axis] + 1)
        };
        Some([image[0], weight[0], size(0)?, size(1)?])
    }

    /// Computes one part from the other two, which are in the order of `PARTS` and have one widened dtype.
    pub(super) fn solve(
        self,
        op: &'static str,
        unknown: ConvolutionPart,
        shape: &[usize],
        known: [&Tensor; 2],
    ) -> Result<Tensor> {
        let (dtype, device) = (known[0].dtype(), known[0].device());
        let [a, b] = known.map(Tensor::contiguous);
        let (a, b, output) = (a?, b?, Tensor::uninit(shape, dtype, device)?);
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
        Ok(output)
    }
}
