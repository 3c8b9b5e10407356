//! What the ops with fused kernels share: running one, and falling back on the composed form for a gradient.

use crate::autograd::Backward;
use crate::autograd::mode::with_grad_mode;
use crate::backend::Fused;
use crate::{GradientOptions, Result, Tensor, gradients, is_grad_enabled};

impl Tensor {
    /// Whether this tensor's back end ran the kernel.
    pub(super) fn ran(&self, kernel: Fused) -> Result<bool> {
        self.device().backend()?.fused(kernel)
    }

    /// Like `ran`, for a gradient's kernel, which cannot serve a backward pass that is itself recorded.
    pub(super) fn ran_unrecorded(&self, kernel: Fused) -> Result<bool> {
        Ok(!is_grad_enabled() && self.ran(kernel)?)
    }

    /// Room for a kernel's result, of this tensor's dtype and on its device.
    pub(super) fn fresh(&self, shape: &[usize]) -> Result<Tensor> {
        Tensor::uninit(shape, self.dtype(), self.device())
    }
}

impl Backward<'_> {
    /// Gives the gradients of a node by computing its outputs again, with `composed`, from the values of its inputs.
    pub(super) fn give_composed(
        &self,
        inputs: &[Tensor],
        composed: impl FnOnce(&[Tensor]) -> Result<Vec<Tensor>>,
    ) -> Result<()> {
        let options = GradientOptions { create_graph: is_grad_enabled(), allow_unused: true, retain_graph: false };
        let wanted: Vec<_> = (0..inputs.len()).filter(|&input| self.wants(input)).collect();
        let results = with_grad_mode(true, || {
            let mut inputs = inputs.to_vec();
            // One input may lie behind another, so each gets a node of its own at which to stop.
            for &at in &wanted {
                let input = &inputs[at];
                inputs[at] =
                    if input.requires_grad() { input.with_shape(input.shape())? } else { input.parameter()? };
            }
            let (mut outputs, mut grads) = (Vec::new(), Vec::new());
            for (index, output) in composed(&inputs)?.iter().enumerate() {
                if let Some(grad) = self.grad_of(index) {
                    outputs.push(output.flatten(0, -1)?);
                    grads.push(if options.create_graph { grad.clone() } else { grad.detach() }.flatten(0, -1)?);
                }
            }
            let targets: Vec<_> = wanted.iter().map(|&at| inputs[at].clone()).collect();
            gradients(&Tensor::cat(&outputs, 0)?, &targets, Some(&Tensor::cat(&grads, 0)?), options)
        })?;
        wanted.into_iter().zip(results).try_for_each(|(input, result)| self.give(input, || Ok(result)))
    }
}
