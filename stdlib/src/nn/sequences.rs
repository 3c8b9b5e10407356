//! The functions of sequence models: embeddings and attention.

use aner_runtime::{Attention, Embedding, Result, Tensor};

use crate::native::native;

/// The rows of `weight` that the indices name. The row `padding_idx` gets no gradient. With `max_norm`, the rows that
/// are looked up are first shrunk, in place, to at most that norm.
#[native(sig = "(input: Tensor, weight: Tensor, padding_idx: Int? = none, max_norm: Float? = none, \
                norm_type: Float = 2.0, scale_grad_by_freq: Bool = false) -> Tensor")]
fn embedding(
    input: &Tensor,
    weight: &Tensor,
    padding_idx: Option<i64>,
    max_norm: Option<f64>,
    norm_type: f64,
    scale_grad_by_freq: bool,
) -> Result<Tensor> {
    input.embedding(weight, Embedding { padding_idx, max_norm, norm_type, scale_grad_by_freq })
}

/// `softmax(query @ key.transpose(-2, -1) * scale + attn_mask) @ value`, for shapes `[batch, heads, length, width]`.
/// A `Bool` mask is true where a query may see a key; a query that may see none gives zeros.
#[native(sig = "(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor? = none, dropout_p: Float = 0.0, \
                is_causal: Bool = false, scale: Float? = none, enable_gqa: Bool = false) -> Tensor")]
#[allow(clippy::too_many_arguments, reason = "these are PyTorch's parameters")]
fn scaled_dot_product_attention(
    query: &Tensor,
    key: &Tensor,
    value: &Tensor,
    mask: Option<&Tensor>,
    dropout_p: f64,
    is_causal: bool,
    scale: Option<f64>,
    enable_gqa: bool,
) -> Result<Tensor> {
    query.scaled_dot_product_attention(key, value, Attention { mask, dropout_p, is_causal, scale, enable_gqa })
}
