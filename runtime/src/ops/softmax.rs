//! Softmax and its logarithm: the model of an op that has both a fused kernel and a composed form.

use crate::autograd::Recorder;
use crate::backend::Fused;
use crate::{Result, Tensor};

impl Tensor {
    pub fn softmax(&self, dim: i64) -> Result<Tensor> {
        self.normalized("softmax", false, dim)
    }

    pub fn log_softmax(&self, dim: i64) -> Result<Tensor> {
        self.normalized("log_softmax", true, dim)
    }

    fn normalized(&self, op: &'static str, log: bool, dim: i64) -> Result<Tensor> {
        self.require_float(op)?;
        let along = self.loose_dim(op, dim)?;
        let output = self.fresh(self.shape())?;
        let fused = Fused::Softmax { log, input: self, dim: along, output: &output };
        if self.numel() > 0 && (self.ndim() == 0 || !self.ran(fused)?) {
            return self.composed_softmax(log, dim);
        }
        if let Some(mut node) = Recorder::start(op, &[self]) {
            node.save_output(0, &output, false);
            node.finish(&output, move |cx| {
                let (grad, y) = (cx.grad(), cx.saved(0)?);
                let result = y.fresh(y.shape())?;
                let fused = Fused::SoftmaxGradient { log, output: &y, dim: along, grad, result: &result };
                if y.numel() > 0 && y.ran_unrecorded(fused)? {
                    return cx.give(0, || Ok(result));
                }
                let (rule, total) = match log {
                    true => (program!("log_softmax", |grad, y, total| grad - y.exp() * total), grad.sum(&[dim], true)?),
                    false => {
                        (program!("softmax", |grad, y, total| y * (grad - total)), grad.mul(&y)?.sum(&[dim], true)?)
                    }
                };
                cx.give(0, || rule.with(|rule| rule.run(&[grad.into(), (&y).into(), (&total).into()])))
            });
        }
        Ok(output)
    }

    /// What the fused kernels must agree with.
    pub fn composed_softmax(&self, log: bool, dim: i64) -> Result<Tensor> {
        let wide = self.to_dtype(self.dtype().widened())?;
        let shifted = wide.sub(&wide.detach().amax(&[dim], true)?)?;
        let weights = shifted.exp()?;
        let total = weights.sum(&[dim], true)?;
        if log { shifted.sub(&total.log()?)? } else { weights.div(&total)? }.to_dtype(self.dtype())
    }
}
