//! Scaled dot-product attention.

use super::dropout::check_probability;
use super::linalg::check_alike;
use crate::backend::common_device;
use crate::{DType, Dims, Options, Result, Tensor, shape};

const OP: &str = "scaled_dot_product_attention";

/// The optional arguments of `scaled_dot_product_attention`, with PyTorch's defaults.
#[derive(Clone, Copy, Default)]
pub struct Attention<'a> {
    /// True where a query may see a key, or floats to add to the scores.
    pub mask: Option<&'a Tensor>,
    pub dropout_p: f64,
    pub is_causal: bool,
    pub scale: Option<f64>,
    /// Whether each head of the keys and values may serve several heads of the queries.
    pub enable_gqa: bool,
}

impl Attention<'_> {
    fn check(&self, [query, key, value]: [&Tensor; 3]) -> Result<()> {
        let shapes = [query, key, value].map(Tensor::shape);
        let unfit = |why: &str| {
            let [query, key, value] = shapes;
            error!(Shape, "{OP}: a query of shape {query:?}, a key of {key:?} and a value of {value:?} do not fit")
                .with_help(why)
        };
        let [[batch @ .., queries, width], [key_batch @ .., keys, key_width], [value_batch @ .., values, _]] = shapes
        else {
            return Err(unfit("each is [batch, heads, length, width], with at least the last two"));
        };
        if width != key_width || keys != values {
            return Err(unfit("the query and the key need one width (last), and the key and the value one length"));
        }
        let served = |own: &[usize]| match (self.enable_gqa, batch, own) {
            (false, ..) => Ok(Dims::from_slice(own)),
            (true, [.., heads], [rest @ .., own @ (1..)]) if heads.is_multiple_of(*own) => {
                Ok(rest.iter().chain([heads]).copied().collect())
            }
            (true, ..) => Err(unfit("with enable_gqa, the key's and the value's heads must divide the query's")),
        };
        let apart = |_| unfit("the batches and heads must broadcast; for fewer key heads, pass `enable_gqa: true`");
        let mut scores = shape::broadcast(OP, batch, &served(key_batch)?).map_err(apart)?;
        shape::broadcast(OP, &scores, &served(value_batch)?).map_err(apart)?;
        scores.extend([*queries, *keys]);
        query.require_float(OP)?;
        [key, value].into_iter().try_for_each(|other| check_alike(OP, query, other))?;
        check_probability(OP, "dropout_p", self.dropout_p)?;
        self.mask.map_or(Ok(()), |mask| check_mask(mask, query, &scores))
    }

    /// What the masks add to the scores, which have the dtype and the last two sizes of `scores`.
    fn bias(&self, scores: &Tensor) -> Result<Option<Tensor>> {
        let open = || Tensor::zeros(&[], scores.options());
        let bias = self.mask.map(|mask| match mask.dtype() {
            DType::Bool => mask.choose(&open()?, f64::NEG_INFINITY),
            _ => mask.to_dtype(scores.dtype()),
        });
        if !self.is_causal {
            return bias.transpose();
        }
        let options = Options { dtype: Some(DType::Int32), device: Some(scores.device()) };
        let places = |dim: i64| Tensor::arange(0, scores.size(dim)? as i64, 1, options);
        let is_past = places(-2)?.unsqueeze(1)?.ge(&places(-1)?)?;
        is_past.choose(&bias.unwrap_or_else(open)?, f64::NEG_INFINITY).map(Some)
    }

    /// Attention from primitives, for checked operands.
    fn composed(&self, [query, key, value]: [&Tensor; 3]) -> Result<Tensor> {
        let prepare = |tensor: &Tensor| {
            let wide = tensor.to_dtype(tensor.dtype().widened())?;
            if self.enable_gqa { wide.with_heads(query.size(-3)?) } else { Ok(wide) }
        };
        let scale = self.scale.unwrap_or(1.0 / (query.size(-1)? as f64).sqrt());
        let mut scores = prepare(query)?.mul(scale)?.matmul(&prepare(key)?.transpose(-2, -1)?)?;
        let mut sees_nothing = None;
        if let Some(mut bias) = self.bias(&scores)? {
            // A query that may see no key gives zeros. Its row is opened so that the softmax makes no NaN.
            if self.mask.is_some() && bias.numel() > 0 {
                let is_closed = bias.detach().amax(&[-1], true)?.eq(f64::NEG_INFINITY)?;
                bias = is_closed.choose(0, &bias)?;
                sees_nothing = Some(is_closed);
            }
            scores = scores.add(&bias)?;
        }
        let output = scores.softmax(-1)?.dropout(self.dropout_p, true)?.matmul(&prepare(value)?)?;
        match sees_nothing {
            Some(sees_nothing) => sees_nothing.choose(0, &output)?.to_dtype(query.dtype()),
            None => output.to_dtype(query.dtype()),
        }
    }
}

fn check_mask(mask: &Tensor, query: &Tensor, scores: &[usize]) -> Result<()> {
    common_device(OP, [query, mask])?;
    if ![DType::Bool, DType::Float32, query.dtype()].contains(&mask.dtype()) {
        return Err(error!(Dtype, "{OP}: attn_mask must be Bool or {}, not {}", query.dtype(), mask.dtype())
            .with_help("for a mask of ones and zeros, pass `mask != 0`"));
    }
    if !shape::broadcasts_to(mask.shape(), scores) {
        return Err(error!(Shape, "{OP}: an attn_mask of shape {:?} does not fit scores of {scores:?}", mask.shape())
            .with_help("for a mask of [batch, keys], pass `mask[:, none, none, :]`"));
    }
    Ok(())
}

impl Tensor {
    /// `softmax(self @ key.t() * scale + mask) @ value`
    pub fn scaled_dot_product_attention(&self, key: &Tensor, value: &Tensor, options: Attention) -> Result<Tensor> {
        options.check([self, key, value])?;
        options.composed([self, key, value])
    }

    /// Repeats each head in place until there are `heads`.
    fn with_heads(self, heads: usize) -> Result<Tensor> {
        let (own, dim) = (self.size(-3)?, self.ndim() - 3);
        if own == heads {
            return Ok(self);
        }
        let mut shape = Dims::from_slice(self.shape());
        shape.insert(dim + 1, heads / own);
        self.unsqueeze(-3)?.broadcast_to(&shape)?.flatten(-4, -3)
    }
}
