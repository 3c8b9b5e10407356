//! The operands of the fused kernels behind a network's layers, which serve both directions.
//!
//! Floats are all `Float32` or all `Float64`. No tensor is empty, and each is contiguous unless its field says not.

use super::DropoutMask;
use crate::Tensor;

/// Which elements of an input share a mean and a variance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormSets {
    /// Each row of `[rows, features]`. If they are not `centred`, the mean is taken to be zero.
    Rows { centred: bool },
    /// Each of this many groups of features, in each example of `[batch, features, area]`.
    Groups(usize),
    /// Each feature of `[batch, features, area]`. Statistics that are `known` are read, and have no gradient kernel.
    Features { known: bool },
}

/// `(input - mean) / sqrt(variance + eps) * weight + bias`, with a weight and a bias for each feature.
#[derive(Clone, Copy)]
pub struct Norm<'a> {
    pub sets: NormSets,
    pub input: &'a Tensor,
    pub weight: Option<&'a Tensor>,
    pub eps: f64,
    /// `[sets, 2]`: the means and the variances, which the forward kernel writes.
    pub statistics: &'a Tensor,
}

/// Attention. The operands have any strides, and leading dimensions that count the same heads in row-major order.
#[derive(Clone, Copy)]
pub struct Heads<'a> {
    /// The query, the key and the value.
    pub operands: [&'a Tensor; 3],
    /// `[…, queries, keys]`, added to the scores. A query that it leaves no key gives zeros.
    pub mask: Option<&'a Tensor>,
    pub is_causal: bool,
    pub scale: f64,
    /// Which weights are kept, and their factor.
    pub dropout: Option<(DropoutMask, f64)>,
    /// What the forward kernel writes.
    pub output: &'a Tensor,
    /// `[heads, queries, 2]`: what the forward kernel leaves for the gradient's.
    pub statistics: &'a Tensor,
}

/// One direction of a recurrent layer: an LSTM if its state is `[h, c]`, and a GRU if it is `[h]`.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    /// `[gates * hidden, hidden]`
    pub weight: &'a Tensor,
    pub backwards: bool,
    /// Each `[batch, hidden]`, and updated in place: the state from first to last, or its gradient from last to first.
    pub state: &'a [Tensor],
    /// `[steps, batch, REMEMBERED * hidden]`: what the forward kernel leaves for the gradient's. One step if unused.
    pub memory: &'a Tensor,
}

impl Steps<'_> {
    pub const REMEMBERED: usize = 5;
}
