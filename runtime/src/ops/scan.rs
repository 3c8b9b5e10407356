//! Running sums and products.

use crate::autograd::Recorder;
use crate::backend::Scan;
use crate::{Result, Tensor};

impl Tensor {
    fn scanned(&self, op: &str, scan: Scan, dim: i64) -> Result<Tensor> {
        let along = self.loose_dim(op, dim)?;
        let output = Tensor::uninit(self.shape(), self.sum_dtype(), self.device())?;
        self.device().backend()?.scan(scan, &self.detach().at_least_1d()?, along, &output.at_least_1d()?)?;
        Ok(output)
    }

    pub fn cumsum(&self, dim: i64) -> Result<Tensor> {
        let output = self.scanned("cumsum", Scan::Sum, dim)?;
        if let Some(node) = Recorder::start("cumsum", &[self]) {
            node.finish(&output, move |cx| cx.give(0, || cx.grad().cumsum_from_end(dim)));
        }
        Ok(output)
    }

    pub fn cumprod(&self, dim: i64) -> Result<Tensor> {
        let output = self.scanned("cumprod", Scan::Product, dim)?;
        if let Some(mut node) = Recorder::start("cumprod", &[self]) {
            node.save(self).save_output(0, &output, false);
            node.finish(&output, move |cx| {
                if cx.grad().at_least_1d()?.size(dim)? == 1 {
                    return cx.give(0, || Ok(cx.grad().clone()));
                }
                let (x, y) = (cx.saved(0)?, cx.saved(1)?);
                // Past the first zero nothing has a gradient; that zero's own is found by putting a one in its place.
                let zeros = x.eq(0)?.cumsum(dim)?;
                let first_zero = zeros.eq(1)?.bitwise_and(&x.eq(0)?)?;
                let at_zero = cx.grad().mul(&first_zero.choose(1, &x)?.cumprod(dim)?)?.cumsum_from_end(dim)?;
                let before = cx.grad().mul(&y)?.cumsum_from_end(dim)?.div(&x)?;
                cx.give(0, || {
                    Ok(cx.without_second_derivative(&zeros.eq(0)?.choose(&before, &first_zero.choose(&at_zero, 0)?)?))
                })
            });
        }
        Ok(output)
    }

    fn cumsum_from_end(&self, dim: i64) -> Result<Tensor> {
        self.flip(&[dim])?.cumsum(dim)?.flip(&[dim])
    }
}
