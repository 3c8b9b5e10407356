//! Normalisation. Statistics are taken in at least single precision, and the variance of the centred values.

use crate::backend::common_device;
use crate::{DType, Dims, Operand, Result, Tensor, no_grad, shape};

/// The scale and shift that follow a normalisation, and the number that is added to the variance.
#[derive(Clone, Copy)]
pub struct Affine<'a> {
    pub weight: Option<&'a Tensor>,
    pub bias: Option<&'a Tensor>,
    pub eps: f64,
}

/// What `batch_norm` remembers of the batches that it has seen.
#[derive(Clone, Copy)]
pub struct RunningStatistics<'a> {
    pub mean: &'a Tensor,
    pub variance: &'a Tensor,
    pub momentum: f64,
}

/// An input's deviations from a mean, with that mean and the variance, which broadcast against them.
struct Moments {
    centred: Tensor,
    mean: Tensor,
    variance: Tensor,
}

impl Moments {
    fn of(input: &Tensor, dims: &[i64]) -> Result<Self> {
        let wide = input.to_dtype(input.dtype().widened())?;
        let mean = wide.mean(dims, true)?;
        let centred = wide.sub(&mean)?;
        Ok(Self { variance: centred.square()?.mean(dims, true)?, centred, mean })
    }
}

impl Affine<'_> {
    fn check(&self, op: &str, input: &Tensor, shape: &[usize]) -> Result<()> {
        input.require_float(op)?;
        input.check_companion(op, "weight", self.weight, shape)?;
        input.check_companion(op, "bias", self.bias, shape)
    }

    /// `centred / sqrt(variance + eps) * weight + bias`, with the weight and the bias seen in `shape`.
    fn apply(&self, centred: &Tensor, variance: &Tensor, shape: &[usize]) -> Result<Tensor> {
        let prepare = |tensor: &Tensor| tensor.to_dtype(centred.dtype())?.with_shape(shape);
        let (weight, bias) = (self.weight.map(prepare).transpose()?, self.bias.map(prepare).transpose()?);
        let mut scale = variance.add(self.eps)?.rsqrt()?;
        let mut weight = weight.as_ref().map_or(1.into(), Operand::Tensor);
        // Joining two small factors first saves the gradient a pass over the input.
        if let Some(small) = weight.tensor()
            && shape::broadcast("norm", shape, scale.shape())?.iter().product::<usize>() < centred.numel()
        {
            (scale, weight) = (scale.mul(small)?, 1.into());
        }
        let operands = [centred.into(), (&scale).into(), weight, bias.as_ref().map_or(0.into(), Operand::Tensor)];
        program!("a normalisation", |x, scale, weight, bias| x * scale * weight + bias).with(|it| it.run(&operands))
    }
}

impl RunningStatistics<'_> {
    fn check(&self, op: &str, input: &Tensor, training: bool) -> Result<()> {
        for (name, statistic) in [("running_mean", self.mean), ("running_var", self.variance)] {
            input.check_companion(op, name, Some(statistic), &input.shape()[1..2])?;
            if statistic.requires_grad() && crate::is_grad_enabled() {
                return Err(error!(Autograd, "{op} has no gradient for {name}").with_help("do not make it a parameter"));
            }
            if training {
                statistic.check_unexpanded(op)?;
            }
        }
        Ok(())
    }

    /// Moves toward a batch's mean and its unbiased variance, over `count` values for each channel.
    fn update(&self, batch: &Moments, count: usize) -> Result<()> {
        let blend = program!("batch_norm", |old, new, kept, share| old.to(new.dtype()) * kept + new * share);
        let unbiased = self.momentum * count as f64 / (count - 1) as f64;
        for (old, new, share) in [(self.mean, &batch.mean, self.momentum), (self.variance, &batch.variance, unbiased)] {
            let new = new.with_shape(old.shape())?;
            let operands = [old.into(), (&new).into(), (1.0 - self.momentum).into(), share.into()];
            blend.with(|blend| blend.run_into(&operands, std::slice::from_ref(old)))?;
        }
        Ok(())
    }
}

impl Tensor {
    /// Divides by the `p`-norm along `dims`, or by `eps` if that is larger.
    pub fn normalize(&self, p: f64, dims: &[i64], eps: f64) -> Result<Tensor> {
        self.require_float("normalize")?;
        self.mark_dims("normalize", dims)?;
        self.div(&self.norm(p, dims, true)?.clamp_min(eps)?)
    }

    pub fn layer_norm(&self, normalized_shape: &[i64], affine: Affine) -> Result<Tensor> {
        let (dims, shape) = self.last_dims("layer_norm", normalized_shape)?;
        affine.check("layer_norm", self, shape)?;
        let moments = Moments::of(self, &dims)?;
        affine.apply(&moments.centred, &moments.variance, shape)?.to_dtype(self.dtype())
    }

    /// Without `eps`, the machine epsilon of the precision in which it is computed.
    pub fn rms_norm(&self, normalized_shape: &[i64], weight: Option<&Tensor>, eps: Option<f64>) -> Result<Tensor> {
        let (dims, shape) = self.last_dims("rms_norm", normalized_shape)?;
        self.require_float("rms_norm")?;
        let wide = self.to_dtype(self.dtype().widened())?;
        let weight = weight.map(|weight| weight.to_dtype(wide.dtype())).transpose()?;
        let epsilon = if self.dtype() == DType::Float64 { f64::EPSILON } else { f32::EPSILON.into() };
        let affine = Affine { weight: weight.as_ref(), bias: None, eps: eps.unwrap_or(epsilon) };
        affine.check("rms_norm", &wide, shape)?;
        affine.apply(&wide, &wide.square()?.mean(&dims, true)?, shape)?.to_dtype(self.dtype())
    }

    pub fn group_norm(&self, num_groups: i64, affine: Affine) -> Result<Tensor> {
        const OP: &str = "group_norm";
        let ([batch, channels, area], shape) = (self.batch_channels_area(OP)?, self.shape());
        ensure!(num_groups > 0, Value, "{OP}: num_groups must be positive, not {num_groups}");
        let groups = num_groups as usize;
        let divides = channels.is_multiple_of(groups);
        ensure!(divides, Shape, "{OP}: the {channels} channels of shape {shape:?} do not divide into {groups} groups");
        affine.check(OP, self, &[channels])?;
        let (groups, members) = (groups.min(channels), channels / groups);
        let moments = Moments::of(&self.with_shape(&[batch, groups, members, area])?, &[2, 3])?;
        let output = affine.apply(&moments.centred, &moments.variance, &[groups, members, 1])?;
        output.to_dtype(self.dtype())?.with_shape(shape)
    }

    /// In training, uses the batch's own statistics and updates the `running` ones; otherwise uses those.
    pub fn batch_norm(&self, running: Option<RunningStatistics>, affine: Affine, training: bool) -> Result<Tensor> {
        const OP: &str = "batch_norm";
        let ([batch, channels, area], shape, eps) = (self.batch_channels_area(OP)?, self.shape(), affine.eps);
        ensure!(eps > 0.0 || eps == 0.0 && !training, Value, "{OP}: eps must be positive, not {eps}");
        affine.check(OP, self, &[channels])?;
        running.map_or(Ok(()), |running| running.check(OP, self, training))?;
        let upright: Dims = (1..self.ndim()).map(|dim| if dim == 1 { channels } else { 1 }).collect();
        if !training {
            let running = running.ok_or_else(|| error!(Value, "{OP} needs running statistics when not training"))?;
            let wide = |tensor: &Tensor| tensor.to_dtype(self.dtype().widened());
            let centred = wide(self)?.sub(&running.mean.with_shape(&upright)?)?;
            let variance = wide(running.variance)?.with_shape(&upright)?;
            return affine.apply(&centred, &variance, &upright)?.to_dtype(self.dtype());
        }
        if batch * area == 1 {
            return Err(error!(Shape, "{OP}: training needs several values for each channel, not shape {shape:?}")
                .with_help("call `nn.eval(model)` before predicting, or batch with `drop_last: true`"));
        }
        let moments = Moments::of(self, &(0..self.ndim() as i64).filter(|&dim| dim != 1).collect::<Vec<_>>())?;
        let output = affine.apply(&moments.centred, &moments.variance, &upright)?.to_dtype(self.dtype())?;
        if let Some(running) = running.filter(|_| self.numel() > 0) {
            no_grad(|| running.update(&moments, batch * area))?;
        }
        Ok(output)
    }

    fn batch_channels_area(&self, op: &str) -> Result<[usize; 3]> {
        match self.shape() {
            [batch, channels, rest @ ..] => Ok([*batch, *channels, rest.iter().product()]),
            shape => Err(error!(Shape, "{op} needs an input of [batch, channels, …], not of shape {shape:?}")),
        }
    }

    /// The last dimensions, which must have these sizes, and those sizes.
    fn last_dims(&self, op: &str, sizes: &[i64]) -> Result<(Vec<i64>, &[usize])> {
        ensure!(!sizes.is_empty(), Shape, "{op}: normalized_shape needs at least one size");
        let (shape, wanted) = (self.shape(), shape::sizes(op, sizes)?);
        if !shape.ends_with(&wanted) {
            return Err(error!(Shape, "{op}: an input of shape {shape:?} does not end in {sizes:?}")
                .with_help("the normalised dimensions must come last: move them there with `transpose` or `permute`"));
        }
        Ok(((-(sizes.len() as i64)..0).collect(), &shape[shape.len() - sizes.len()..]))
    }

    /// Checks a tensor of one value for each feature. It may be `Float32` for an input in half precision.
    fn check_companion(&self, op: &str, name: &str, companion: Option<&Tensor>, needed: &[usize]) -> Result<()> {
        let Some(companion) = companion else { return Ok(()) };
        let (input, given) = (self.shape(), companion.shape());
        let fits = given == needed;
        ensure!(fits, Shape, "{op}: an input of shape {input:?} needs a {name} of shape {needed:?}, not {given:?}");
        common_device(op, [self, companion])?;
        if ![self.dtype(), self.dtype().widened()].contains(&companion.dtype()) {
            return Err(error!(Dtype, "{op}: the input is {}, but the {name} is {}", self.dtype(), companion.dtype())
                .with_help("convert one of them with `to` or `place`"));
        }
        Ok(())
    }
}
