//! Normalisation, and dropout.

use aner_runtime::{Affine, Result, RunningStatistics, Tensor};

use crate::native::{Ints, error, native};

/// Divides by the `p`-norm along `dim`, or by `eps` if that is larger.
#[native(sig = "(input: Tensor, p: Float = 2.0, dim: Ints = 1, eps: Float = 1e-12) -> Tensor")]
fn normalize(input: &Tensor, p: f64, dim: Ints, eps: f64) -> Result<Tensor> {
    input.normalize(p, &dim, eps)
}

/// Gives the last dimensions, whose sizes are `normalized_shape`, mean 0 and variance 1; then scales and shifts.
#[native(sig = "(input: Tensor, normalized_shape: Ints, weight: Tensor? = none, bias: Tensor? = none, \
                eps: Float = 1e-5) -> Tensor")]
fn layer_norm(
    input: &Tensor,
    normalized_shape: Ints,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    eps: f64,
) -> Result<Tensor> {
    input.layer_norm(&normalized_shape, Affine { weight, bias, eps })
}

/// Divides the last dimensions by their root mean square, then scales. `eps` defaults to the machine epsilon.
#[native(sig = "(input: Tensor, normalized_shape: Ints, weight: Tensor? = none, eps: Float? = none) -> Tensor")]
fn rms_norm(input: &Tensor, normalized_shape: Ints, weight: Option<&Tensor>, eps: Option<f64>) -> Result<Tensor> {
    input.rms_norm(&normalized_shape, weight, eps)
}

/// Gives each group of channels of each example mean 0 and variance 1; then scales and shifts each channel.
#[native(sig = "(input: Tensor, num_groups: Int, weight: Tensor? = none, bias: Tensor? = none, eps: Float = 1e-5) \
                -> Tensor")]
fn group_norm(
    input: &Tensor,
    num_groups: i64,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    eps: f64,
) -> Result<Tensor> {
    input.group_norm(num_groups, Affine { weight, bias, eps })
}

/// Normalises each channel by the running statistics; or in `training` by the batch's, which then update those.
#[native(sig = "(input: Tensor, running_mean: Tensor?, running_var: Tensor?, weight: Tensor? = none, \
                bias: Tensor? = none, training: Bool = false, momentum: Float = 0.1, eps: Float = 1e-5) -> Tensor")]
#[allow(clippy::too_many_arguments, reason = "these are PyTorch's parameters")]
fn batch_norm(
    input: &Tensor,
    running_mean: Option<&Tensor>,
    running_var: Option<&Tensor>,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    training: bool,
    momentum: f64,
    eps: f64,
) -> crate::native::Result<Tensor> {
    if running_mean.is_some() != running_var.is_some() {
        return Err(error!("value", "batch_norm needs both running_mean and running_var, or neither"));
    }
    let running = running_mean.zip(running_var).map(|(mean, variance)| RunningStatistics { mean, variance, momentum });
    Ok(input.batch_norm(running, Affine { weight, bias, eps }, training)?)
}

/// In `training`, zeroes each element with probability `p` and divides the rest by `1 - p`. It draws one seed from the
/// global stream, and its mask is the same on every device.
#[native(sig = "(input: Tensor, p: Float = 0.5, training: Bool = true) -> Tensor")]
fn dropout(input: &Tensor, p: f64, training: bool) -> Result<Tensor> {
    input.dropout(p, training)
}
