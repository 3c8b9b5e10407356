//! Reductions that are built from the plain ones. Half precision is widened for the work, and rounded once.

use super::reduce::Axes;
use crate::autograd::Recorder;
use crate::{DType, Result, Tensor, no_grad, profile};

impl Tensor {
    /// One node that reduces `dims`. `work` takes the widened input and keeps the dimensions;
    /// `rule(input, result, gradient)` gets three tensors that broadcast.
    fn statistic(
        &self,
        op: &'static str,
        axes: Axes,
        work: impl FnOnce(&Tensor) -> Result<Tensor>,
        rule: impl Fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor> + 'static,
    ) -> Result<Tensor> {
        let kept = no_grad(|| work(&self.to_dtype(self.dtype().widened())?)?.to_dtype(self.dtype()))?;
        let output = kept.into_shape(&axes.shape(self.shape()))?;
        if let Some(mut node) = Recorder::start(op, &[self]) {
            node.save(self).save_output(0, &output, op == "variance");
            node.finish(&output, move |cx| {
                let x = cx.saved(0)?;
                cx.give(0, || rule(&x, &axes.restore(&cx.saved(1)?, x.shape())?, &axes.restore(cx.grad(), x.shape())?))
            });
        }
        Ok(output)
    }

    /// The sum of squared distances from the mean, divided by the count less `correction`.
    pub fn variance(&self, dims: &[i64], correction: f64, keepdim: bool) -> Result<Tensor> {
        let (axes, freedom) = self.degrees_of_freedom("variance", dims, correction, keepdim)?;
        let owned = dims.to_vec();
        let rule =
            move |x: &Tensor, _: &Tensor, grad: &Tensor| x.sub(&x.mean(&owned, true)?)?.mul(&grad.mul(2.0 / freedom)?);
        self.statistic("variance", axes, |x| x.squared_distances(dims)?.div(freedom), rule)
    }

    /// The square root of `variance`. Where it is zero, so is its gradient.
    pub fn std(&self, dims: &[i64], correction: f64, keepdim: bool) -> Result<Tensor> {
        let (axes, freedom) = self.degrees_of_freedom("std", dims, correction, keepdim)?;
        let owned = dims.to_vec();
        let rule = move |x: &Tensor, y: &Tensor, grad: &Tensor| {
            x.sub(&x.mean(&owned, true)?)?.mul(&y.eq(0)?.choose(0, &grad.div(y)?)?.div(freedom)?)
        };
        self.statistic("std", axes, |x| x.squared_distances(dims)?.div(freedom)?.sqrt(), rule)
    }

    fn degrees_of_freedom(&self, op: &str, dims: &[i64], correction: f64, keepdim: bool) -> Result<(Axes, f64)> {
        self.require_float(op)?;
        let axes = Axes::new(op, self, dims, keepdim)?;
        let freedom = (axes.count(self.shape()) as f64 - correction).max(0.0);
        Ok((axes, freedom))
    }

    /// A second pass removes the mean's rounding error, so that equal values give exactly zero.
    fn squared_distances(&self, dims: &[i64]) -> Result<Tensor> {
        let distances = self.sub(&self.mean(dims, true)?)?;
        let (error, square) = (distances.mean(dims, true)?, program!("variance", |x, error| (x - error).square()));
        square.with(|square| square.run_reusing(&[(&distances).into(), (&error).into()], &[0]))?.sum(dims, true)
    }

    /// `log(sum(exp(self)))`, without overflow.
    pub fn logsumexp(&self, dims: &[i64], keepdim: bool) -> Result<Tensor> {
        let axes = Axes::new("logsumexp", self, dims, keepdim)?;
        let input = if self.dtype().is_float() { self.clone() } else { self.to_dtype(profile::default_float())? };
        let shifted_exp = |x: &Tensor, shift: &Tensor| {
            program!("logsumexp", |x, shift| (x - shift).exp()).with(|program| program.run(&[x.into(), shift.into()]))
        };
        let work = |x: &Tensor| {
            let largest = if x.numel() == 0 { x.sum(dims, true)? } else { x.amax(dims, true)? };
            let shift = largest.isinf()?.choose(0, &largest)?;
            shifted_exp(x, &shift)?.sum(dims, true)?.log()?.add(&shift)
        };
        input.statistic("logsumexp", axes, work, move |x, y, grad| shifted_exp(x, y)?.mul(grad))
    }

    /// The `p`-norm of the elements as one vector. `p` may be infinite; with 0 it counts those that are not zero.
    pub fn norm(&self, p: f64, dims: &[i64], keepdim: bool) -> Result<Tensor> {
        self.require_float("norm")?;
        let axes = match p < 0.0 || p.is_infinite() {
            true => Axes::nonempty("norm", self, dims, keepdim)?,
            false => Axes::new("norm", self, dims, keepdim)?,
        };
        let work = |x: &Tensor| match p {
            0.0 => x.ne(0)?.sum(dims, true),
            1.0 => x.abs()?.sum(dims, true),
            2.0 => x.square()?.sum(dims, true)?.sqrt(),
            f64::INFINITY => x.abs()?.amax(dims, true),
            f64::NEG_INFINITY => x.abs()?.amin(dims, true),
            _ => x.abs()?.pow(p)?.sum(dims, true)?.pow(p.recip()),
        };
        let owned = dims.to_vec();
        self.statistic("norm", axes, work, move |x, y, grad| norm_slope(p, &owned, x, y)?.mul(grad))
    }

    /// Whether any element is not zero. As in PyTorch, `UInt8` stays `UInt8`.
    pub fn any(&self, dims: &[i64], keepdim: bool) -> Result<Tensor> {
        let axes = Axes::new("any", self, dims, keepdim)?;
        axes.sum(&self.to_dtype(DType::Bool)?.detach())?.gt(0)?.to_dtype(self.truth_dtype())
    }

    /// Whether no element is zero.
    pub fn all(&self, dims: &[i64], keepdim: bool) -> Result<Tensor> {
        let axes = Axes::new("all", self, dims, keepdim)?;
        let count = axes.count(self.shape()) as i64;
        axes.sum(&self.to_dtype(DType::Bool)?.detach())?.eq(count)?.to_dtype(self.truth_dtype())
    }

    fn truth_dtype(&self) -> DType {
        if self.dtype() == DType::UInt8 { DType::UInt8 } else { DType::Bool }
    }
}

/// The derivative of the `p`-norm `y` by each element of `x`; zero where the norm has a corner.
fn norm_slope(p: f64, dims: &[i64], x: &Tensor, y: &Tensor) -> Result<Tensor> {
    match p {
        0.0 => Tensor::zeros(x.shape(), x.options()),
        1.0 => x.sign(),
        2.0 => program!("norm", |x, y| y.eq(0).choose(0, x / y)).with(|program| program.run(&[x.into(), y.into()])),
        f64::INFINITY | f64::NEG_INFINITY => {
            let wins = x.abs()?.eq(y)?.bitwise_or(&x.isnan()?)?;
            wins.choose(&x.sign()?.div(&wins.sum(dims, true)?)?, 0)
        }
        _ => program!("norm", |x, y, power| {
            // The branch that is not chosen must stay finite too, or its zero gradient becomes NaN.
            let is_flat = x.eq(0).bitwise_and(y.isfinite());
            is_flat.choose(0, x.sign() * (is_flat.choose(1, x.abs()) / is_flat.choose(1, y)).pow(power))
        })
        .with(|program| program.run(&[x.into(), y.into(), (p - 1.0).into()])),
    }
}
