//! Matrix products.

use crate::autograd::Recorder;
use crate::backend::common_device;
use crate::shape;
use crate::{DType, Result, Tensor};

/// Checks that the operands of a product are on one device and of one numeric dtype.
#[inline]
pub(super) fn check_alike(op: &str, a: &Tensor, b: &Tensor) -> Result<()> {
    common_device(op, [a, b])?;
    if a.dtype() != b.dtype() {
        let second = if op == "linear" || op.starts_with("conv") { "its parameters are" } else { "the other is" };
        return Err(error!(Dtype, "{op}: the input is {}, but {second} {}", a.dtype(), b.dtype())
            .with_help(format!("convert it with `to(\"{}\")`", b.dtype())));
    }
    ensure!(a.dtype() != DType::Bool, Dtype, "{op} needs numbers, not Bool");
    Ok(())
}

impl Tensor {
    /// The product of vectors, matrices, or batches of them that broadcast.
    pub fn matmul(&self, other: &Tensor) -> Result<Tensor> {
        let (left, right) = (self.shape(), other.shape());
        let fits =
            !left.is_empty() && !right.is_empty() && left[left.len() - 1] == right[right.len().saturating_sub(2)];
        if !fits {
            return Err(error!(Shape, "matmul: shapes {left:?} and {right:?} cannot be multiplied")
                .with_help("the last size on the left must equal the second last on the right"));
        }
        check_alike("matmul", self, other)?;
        match (left.len(), right.len()) {
            (_, 2) => self.times_matrix("matmul", other, None),
            (_, 1) => self.times_matrix("matmul", &other.unsqueeze(1)?, None)?.squeeze(&[-1]),
            (1, _) => self.unsqueeze(0)?.matmul(other)?.squeeze(&[-2]),
            (m, n) => {
                let batch = shape::broadcast("matmul", &left[..m - 2], &right[..n - 2]);
                let batch = batch
                    .map_err(|_| error!(Shape, "matmul: the batches of {left:?} and {right:?} do not broadcast"))?;
                let stretch =
                    |tensor: &Tensor| tensor.broadcast_to(&[&batch, &tensor.shape()[tensor.ndim() - 2..]].concat());
                product("matmul", &stretch(self)?, &stretch(other)?, None)
            }
        }
    }

    /// The inner product of two vectors.
    pub fn dot(&self, other: &Tensor) -> Result<Tensor> {
        let (left, right) = (self.shape(), other.shape());
        ensure!(
            left.len() == 1 && left == right,
            Shape,
            "dot needs two vectors of one length, not shapes {left:?} and {right:?}"
        );
        check_alike("dot", self, other)?;
        self.matmul(other)
    }

    /// The matrix of each element of this vector times each of the other.
    pub fn outer(&self, other: &Tensor) -> Result<Tensor> {
        let (left, right) = (self.shape(), other.shape());
        ensure!(
            left.len() == 1 && right.len() == 1,
            Shape,
            "outer needs two vectors, not shapes {left:?} and {right:?}"
        );
        self.unsqueeze(1)?.mul(other)
    }

    /// `self @ weight.t() + bias`
    pub fn linear(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let (input, weights) = (self.shape(), weight.shape());
        if !matches!(weights.len(), 1 | 2) || input.last() != weights.last() {
            return Err(error!(
                Shape,
                "linear: an input of shape {input:?} does not fit a weight of shape {weights:?}"
            )
            .with_help(advice_on_features(input, weights)));
        }
        check_alike("linear", self, weight)?;
        let Some(bias) = bias else { return self.matmul(&weight.t()?) };
        check_alike("linear", self, bias)?;
        if weights.len() == 2 && bias.shape() == &weights[..1] {
            return self.times_matrix("linear", &weight.t()?, Some(bias));
        }
        let output = self.matmul(&weight.t()?)?;
        let (given, own) = (bias.shape(), output.shape());
        ensure!(
            shape::broadcasts_to(given, own),
            Shape,
            "linear: a bias of shape {given:?} does not fit a result of {own:?}"
        );
        output.add(bias)
    }

    /// Treats every leading dimension as rows of one large matrix.
    #[inline]
    fn times_matrix(&self, op: &'static str, matrix: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        if self.ndim() == 2 {
            return product(op, self, matrix, bias);
        }
        let leading = &self.shape()[..self.ndim() - 1];
        let rows = self.with_shape(&[leading.iter().product(), matrix.shape()[0]])?;
        product(op, &rows, matrix, bias)?.into_shape(&[leading, &matrix.shape()[1..]].concat())
    }
}

/// The likely reason why an input does not fit the weight of `linear`.
fn advice_on_features(input: &[usize], weight: &[usize]) -> String {
    let flattens_from = |features| (0..input.len()).rfind(|&dim| input[dim..].iter().product::<usize>() == features);
    match (input, weight) {
        (_, &[_, features])
            if input.len() > 2
                && let Some(dim) = flattens_from(features) =>
        {
            format!("flatten the input first, with `flatten({dim})`")
        }
        ([.., last], [outputs, _]) if last == outputs => {
            "the weight is [out_features, in_features], and this one seems transposed: pass `weight.t()`".into()
        }
        ([.., rows, _], [_, features]) if rows == features => {
            "the features must come last, and this input seems transposed: use `transpose(-2, -1)`".into()
        }
        _ => "the weight is [out_features, in_features], and the input's last size is in_features".into(),
    }
}

/// The transpose inside a gradient's rule, which need not be a view unless that rule is being recorded.
fn turned(matrices: &Tensor) -> Result<Tensor> {
    match (matrices.shape(), matrices.strides()) {
        (&[rows, columns], &[down, across]) if !crate::is_grad_enabled() => {
            Ok(matrices.alias(&[columns, rows], Some(&[across, down]), matrices.offset()))
        }
        _ => matrices.transpose(-2, -1),
    }
}

/// `a b + bias` for matrices with equal batches.
fn product(op: &'static str, a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let (dtype, wide) = (a.dtype(), a.dtype().widened());
    if dtype != wide {
        let bias = bias.map(|bias| bias.to_dtype(wide)).transpose()?;
        return product(op, &a.to_dtype(wide)?, &b.to_dtype(wide)?, bias.as_ref())?.to_dtype(dtype);
    }
    let (mut shape, last) = (shape::dims(a.shape()), a.ndim() - 1);
    shape[last] = b.shape()[last];
    let output = Tensor::uninit(&shape, dtype, a.device())?;
    let row = bias.filter(|bias| !bias.is_contiguous()).map(|bias| bias.detach().contiguous()).transpose()?;
    a.device().backend()?.matmul(a, b, row.as_ref().or(bias), &output)?;
    if let Some(mut node) = Recorder::start(op, &[a, b, bias.unwrap_or(a)][..2 + usize::from(bias.is_some())]) {
        node.save_for(1, a).save_for(0, b);
        let is_transposed = b.strides()[last - 1] == 1 && b.strides()[last] > 1;
        node.finish(&output, move |cx| {
            let grad = cx.grad();
            cx.give(0, || product(op, grad, &turned(&cx.saved(1)?)?, None))?;
            // A transposed operand's gradient is laid out like it, so that a weight can adopt it without a copy.
            cx.give(1, || match is_transposed {
                true => turned(&product(op, &turned(grad)?, &cx.saved(0)?, None)?),
                false => product(op, &turned(&cx.saved(0)?)?, grad, None),
            })?;
            (2..cx.inputs()).try_for_each(|bias| cx.give(bias, || Ok(grad.clone())))
        });
    }
    Ok(output)
}
