//! Losses. Their `reduction` is `"mean"`, `"sum"` or `"none"`.

use aner_runtime::{CrossEntropy, LossReduction, Result, Tensor};

use crate::native::native;

/// The squared error between tensors of the same shape.
#[native(sig = r#"(input: Tensor, target: Tensor, reduction: String = "mean") -> Tensor"#)]
fn mse(input: &Tensor, target: &Tensor, reduction: LossReduction) -> Result<Tensor> {
    input.mse(target, reduction)
}

/// The loss of raw scores, of shape `[batch, classes, …]`, against class indices or probabilities.
#[native(sig = "(input: Tensor, target: Tensor, weight: Tensor? = none, ignore_index: Int = -100, \
                reduction: String = \"mean\", label_smoothing: Float = 0.0) -> Tensor")]
fn cross_entropy(
    input: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    ignore_index: i64,
    reduction: LossReduction,
    label_smoothing: f64,
) -> Result<Tensor> {
    input.cross_entropy(target, CrossEntropy { weight, ignore_index, reduction, label_smoothing })
}
