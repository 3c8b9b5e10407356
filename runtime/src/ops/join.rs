//! Joining tensors into one.

use crate::autograd::Recorder;
use crate::backend::common_device;
use crate::{Dims, Result, Tensor, no_grad};

impl Tensor {
    /// The tensors one after another along `dim`. As in PyTorch, one of shape `[0]` fits any others.
    pub fn cat(tensors: &[Tensor], dim: i64) -> Result<Tensor> {
        let is_placeholder = |tensor: &&Tensor| tensor.shape() == [0];
        let model = tensors.iter().find(|tensor| !is_placeholder(tensor)).or(tensors.first());
        let model = model.ok_or_else(|| error!(Value, "cat needs at least one tensor"))?;
        ensure!(model.ndim() > 0, Shape, "cat cannot join zero-dimensional tensors; `stack` can");
        let dim = if is_placeholder(&model) { 0 } else { model.dim("cat", dim)? };
        let mut shape = Dims::from_slice(model.shape());
        shape[dim] = 0;
        let mut places = Vec::with_capacity(tensors.len());
        for tensor in tensors {
            if is_placeholder(&tensor) {
                places.push(None);
                continue;
            }
            let (first, other) = (model.shape(), tensor.shape());
            let fits = first.len() == other.len() && (0..first.len()).all(|at| at == dim || first[at] == other[at]);
            ensure!(fits, Shape, "cat: the shapes {first:?} and {other:?} differ outside dimension {dim}");
            places.push(Some((shape[dim] as i64, other[dim] as i64)));
            shape[dim] = shape[dim].saturating_add(other[dim]);
        }
        let dtype = tensors.iter().fold(model.dtype(), |dtype, tensor| dtype.promote(tensor.dtype()));
        let output = Tensor::uninit(&shape, dtype, common_device("cat", tensors)?)?;
        let parts = tensors.iter().map(|part| part.to_dtype(dtype)).collect::<Result<Vec<_>>>()?;
        for (part, place) in parts.iter().zip(&places) {
            if let &Some((start, length)) = place {
                no_grad(|| output.narrow(dim as i64, start, length)?.copy_unchecked(part))?;
            }
        }
        if let Some(node) = Recorder::start("cat", &parts.iter().collect::<Vec<_>>()) {
            node.finish(&output, move |cx| {
                let share = |place: Option<(i64, i64)>| match place {
                    Some((start, length)) => cx.grad().narrow(dim as i64, start, length),
                    None => Tensor::zeros(&[0], cx.grad().options()),
                };
                places.iter().enumerate().try_for_each(|(input, &place)| cx.give(input, || share(place)))
            });
        }
        Ok(output)
    }

    /// Tensors of one shape, along a new dimension `dim`.
    pub fn stack(tensors: &[Tensor], dim: i64) -> Result<Tensor> {
        let first = tensors.first().ok_or_else(|| error!(Value, "stack needs at least one tensor"))?.shape();
        if let Some(other) = tensors.iter().map(Tensor::shape).find(|&other| other != first) {
            return Err(error!(Shape, "stack: the shapes {first:?} and {other:?} differ"));
        }
        Self::cat(&tensors.iter().map(|tensor| tensor.unsqueeze(dim)).collect::<Result<Vec<_>>>()?, dim)
    }
}
