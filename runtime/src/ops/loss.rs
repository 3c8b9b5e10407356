//! Losses.

use std::str::FromStr;

use crate::expr::{Expr, Total};
use crate::{DType, Error, Result, Tensor, shape};

/// PyTorch's `reduction` argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LossReduction {
    None,
    #[default]
    Mean,
    Sum,
}

impl FromStr for LossReduction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "none" => Ok(Self::None),
            "mean" => Ok(Self::Mean),
            "sum" => Ok(Self::Sum),
            _ => Err(error!(Value, "the reduction must be \"mean\", \"sum\" or \"none\", not \"{name}\"")),
        }
    }
}

impl LossReduction {
    pub fn apply(self, losses: Tensor) -> Result<Tensor> {
        match self {
            Self::None => Ok(losses),
            Self::Mean => losses.mean(&[], false),
            Self::Sum => losses.sum(&[], false),
        }
    }
}

/// The optional arguments of `cross_entropy`, with PyTorch's defaults.
#[derive(Clone, Copy)]
pub struct CrossEntropy<'a> {
    pub weight: Option<&'a Tensor>,
    pub ignore_index: i64,
    pub reduction: LossReduction,
    pub label_smoothing: f64,
}

impl Default for CrossEntropy<'_> {
    fn default() -> Self {
        Self { weight: None, ignore_index: -100, reduction: LossReduction::Mean, label_smoothing: 0.0 }
    }
}

impl Tensor {
    /// PyTorch's `mse_loss`, for equal shapes only.
    pub fn mse(&self, target: &Tensor, reduction: LossReduction) -> Result<Tensor> {
        fn error<'g>(input: Expr<'g>, target: Expr<'g>) -> Expr<'g> {
            (input - target).require_float().square()
        }
        let (given, wanted) = (self.shape(), target.shape());
        if !shape::same(given, wanted) {
            return Err(error!(Shape, "mse: the input has shape {given:?}, but the target has {wanted:?}")
                .with_help("give both one shape, with `reshape`, `squeeze` or `expand`"));
        }
        let loss = match reduction {
            LossReduction::None => program!("mse", |input, target| error(input, target)),
            LossReduction::Mean => program!("mse", Some(Total::Mean), |input, target| error(input, target)),
            LossReduction::Sum => program!("mse", Some(Total::Sum), |input, target| error(input, target)),
        };
        loss.with(|loss| loss.run(&[self.into(), target.into()]))
    }

    /// From scores of shape `[classes]` or `[batch, classes, …]`, and class indices or probabilities.
    pub fn cross_entropy(&self, target: &Tensor, options: CrossEntropy) -> Result<Tensor> {
        const OP: &str = "cross_entropy";
        self.require_float(OP)?;
        ensure!(self.ndim() > 0, Shape, "{OP} needs a dimension of classes, but the input has shape []");
        let smoothing = options.label_smoothing;
        ensure!((0.0..=1.0).contains(&smoothing), Value, "{OP}: label_smoothing must be from 0 to 1, not {smoothing}");
        let log_probabilities = self.log_softmax(self.class_dim() as i64)?;
        if target.dtype().is_float() && target.shape() == self.shape() {
            return log_probabilities.loss_on_probabilities(OP, target, options);
        }
        log_probabilities.loss_on_classes(OP, target, options)
    }

    fn class_dim(&self) -> usize {
        usize::from(self.ndim() > 1)
    }

    /// These log-probabilities, each times its class's weight.
    fn weighted(&self, op: &str, weight: Option<&Tensor>) -> Result<Tensor> {
        let Some(weight) = weight else { return Ok(self.clone()) };
        let classes = self.shape()[self.class_dim()];
        ensure!(
            weight.shape() == [classes],
            Shape,
            "{op}: {classes} classes do not fit a weight of shape {:?}",
            weight.shape()
        );
        self.mul(&weight.along(self.class_dim(), self.shape())?)
    }

    fn loss_on_probabilities(&self, op: &str, target: &Tensor, options: CrossEntropy) -> Result<Tensor> {
        ensure!(options.ignore_index < 0, Value, "{op}: ignore_index needs class indices, not probabilities");
        let (dim, smoothing) = (self.class_dim(), options.label_smoothing);
        let target = target.mul(smoothing - 1.0)?.sub(smoothing / self.shape()[dim] as f64)?;
        options.reduction.apply(self.weighted(op, options.weight)?.mul(&target)?.sum(&[dim as i64], false)?)
    }

    /// The negative log-likelihood of class indices under these log-probabilities, which have a dimension of classes.
    pub(crate) fn loss_on_classes(&self, op: &str, target: &Tensor, options: CrossEntropy) -> Result<Tensor> {
        let (dim, classes, smoothing) =
            (self.class_dim() as i64, self.shape()[self.class_dim()], options.label_smoothing);
        let mut shape = shape::Dims::from_slice(self.shape());
        shape.remove(self.class_dim());
        let (input, given) = (self.shape(), target.shape());
        ensure!(
            given == &shape[..],
            Shape,
            "{op}: an input of shape {input:?} needs class indices of shape {shape:?}, not {given:?}"
        );
        if !matches!(target.dtype(), DType::Int64 | DType::UInt8) {
            return Err(error!(Dtype, "{op}: class indices must be Int64, not {}", target.dtype())
                .with_help("use `to(\"Int64\")`"));
        }
        let target = target.to_dtype(DType::Int64)?.unsqueeze(dim)?;
        let counts = target.ne(options.ignore_index)?;
        let (labels, weighted) = (counts.choose(&target, 0)?, self.weighted(op, options.weight)?);
        let mut likelihood = weighted.gather(dim, &labels).map_err(|error| match error.kind {
            crate::ErrorKind::Index => error!(Index, "{op}: a target is not one of the {classes} classes: {error}"),
            _ => error,
        })?;
        if smoothing > 0.0 {
            likelihood =
                likelihood.mul(1.0 - smoothing)?.add(&weighted.sum(&[dim], true)?.mul(smoothing / classes as f64)?)?;
        }
        let losses = counts.choose(&likelihood.neg()?, 0)?;
        let shares = match (options.reduction, options.weight) {
            (LossReduction::None, _) => return losses.with_shape(&shape),
            (LossReduction::Sum, _) => return losses.sum(&[], false),
            (LossReduction::Mean, None) => counts,
            (LossReduction::Mean, Some(weight)) => {
                counts.choose(&weight.along(dim as usize, input)?.gather(dim, &labels)?, 0)?
            }
        };
        losses.sum(&[], false)?.div(&shares.sum(&[], false)?)
    }
}
