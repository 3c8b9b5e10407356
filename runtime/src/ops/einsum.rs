//! Einstein summation. Every operand gets one dimension for each label, and they are multiplied from left to right.

use super::linalg::check_alike;
use crate::backend::common_device;
use crate::shape::Dims;
use crate::{DType, Result, Tensor};

/// What names a dimension. The order is that of an output which the equation leaves out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// One that `...` stands for: -1 is the last.
    Unnamed(isize),
    Letter(char),
}

/// The labels of one term, where `...` stands for `unnamed(number of letters)` dimensions.
fn labels(term: &str, unnamed: impl FnOnce(usize) -> usize) -> Result<Vec<Label>> {
    let (front, back) = term.split_once("...").unwrap_or((term, ""));
    if let Some(stray) = front.chars().chain(back.chars()).find(|letter| !letter.is_ascii_alphabetic()) {
        return Err(error!(Value, "einsum: \"{term}\" cannot have '{stray}'")
            .with_help("a term has letters and at most one `...`, as in \"...ij,jk->...ik\""));
    }
    let count = if front.len() < term.len() { unnamed(front.len() + back.len()) as isize } else { 0 };
    let middle = (-count..0).map(Label::Unnamed);
    Ok(front.chars().map(Label::Letter).chain(middle).chain(back.chars().map(Label::Letter)).collect())
}

struct Equation {
    inputs: Vec<Vec<Label>>,
    /// The output's labels, then those that are summed over.
    order: Vec<Label>,
    outputs: usize,
}

impl Equation {
    fn parse(text: &str, operands: &[Tensor]) -> Result<Self> {
        let compact = text.replace(' ', "");
        let (left, right) = compact.split_once("->").map_or((&*compact, None), |(left, right)| (left, Some(right)));
        let (terms, given) = (left.split(',').count(), operands.len());
        ensure!(terms == given, Value, "einsum: \"{text}\" is for {terms} tensors, but there are {given}");
        let mut inputs = Vec::new();
        for (term, operand) in left.split(',').zip(operands) {
            let (own, shape) = (labels(term, |letters| operand.ndim().saturating_sub(letters))?, operand.shape());
            ensure!(own.len() == shape.len(), Shape, "einsum: \"{term}\" does not fit a tensor of shape {shape:?}");
            inputs.push(own);
        }
        let mut known = inputs.concat();
        known.sort_unstable();
        let is_unnamed = |label: &Label| matches!(label, Label::Unnamed(_));
        let runs = known.chunk_by(Label::eq);
        let mut order = match right {
            Some(term) => labels(term, |_| runs.clone().filter(|run| is_unnamed(&run[0])).count())?,
            None => runs.clone().filter(|run| run.len() == 1 || is_unnamed(&run[0])).map(|run| run[0]).collect(),
        };
        for (place, label) in order.iter().enumerate() {
            ensure!(known.contains(label), Value, "einsum: the output of \"{text}\" has a letter that no input has");
            ensure!(!order[..place].contains(label), Value, "einsum: the output of \"{text}\" has a letter twice");
        }
        let outputs = order.len();
        let summed: Vec<Label> = runs.map(|run| run[0]).filter(|label| !order.contains(label)).collect();
        order.extend(summed);
        Ok(Self { inputs, order, outputs })
    }

    /// A view of an operand with a dimension for each label in order: of size 1 where it lacks the label.
    fn align(&self, operand: &Tensor, own: &[Label]) -> Result<Tensor> {
        let (mut view, mut own) = (operand.clone(), own.to_vec());
        for label in &self.order {
            let places = |own: &[Label]| (0..own.len()).filter(|&dim| own[dim] == *label).collect::<Dims>();
            while let [first, second, ..] = places(&own)[..] {
                let (a, b, shape) = (view.shape()[first], view.shape()[second], operand.shape());
                ensure!(a == b, Shape, "einsum: one letter stands for the sizes {a} and {b} of shape {shape:?}");
                view = view.diagonal(0, first as i64, second as i64)?;
                own.remove(second);
                own[first..].rotate_left(1);
            }
            if !own.contains(label) {
                view = view.unsqueeze(-1)?;
                own.push(*label);
            }
        }
        Ok(view.permuted(self.order.iter().filter_map(|label| own.iter().position(|own| own == label)).collect()))
    }
}

impl Tensor {
    /// Multiplies the operands, and sums over the letters that the output lacks: `"ij,jk->ik"` is a matrix product.
    pub fn einsum(equation: &str, operands: &[Tensor]) -> Result<Tensor> {
        let parsed = Equation::parse(equation, operands)?;
        common_device("einsum", operands)?;
        let aligned = operands.iter().zip(&parsed.inputs).map(|(operand, own)| parsed.align(operand, own));
        let aligned = aligned.collect::<Result<Vec<_>>>()?;
        for dim in 0..parsed.order.len() {
            let mut sizes = aligned.iter().map(|view| view.shape()[dim]).zip(operands).filter(|(size, _)| *size != 1);
            if let Some((a, first)) = sizes.next()
                && let Some((b, second)) = sizes.find(|(size, _)| *size != a)
            {
                let (first, second) = (first.shape(), second.shape());
                return Err(error!(Shape, "einsum: \"{equation}\" pairs size {a} of {first:?} with {b} of {second:?}"));
            }
        }
        let summed = parsed.outputs..parsed.order.len();
        let mut result = aligned[0].clone();
        if aligned.len() == 1 {
            let dims: Vec<i64> = summed.map(|dim| dim as i64).collect();
            return if dims.is_empty() { Ok(result) } else { result.sum(&dims, false) };
        }
        for (place, next) in aligned.iter().enumerate().skip(1) {
            let is_done = |&dim: &usize| aligned[place + 1..].iter().all(|later| later.shape()[dim] == 1);
            result = contract(&result, next, &summed.clone().filter(is_done).collect::<Dims>())?;
        }
        result.contiguous()?.into_shape(&result.shape()[..parsed.outputs])
    }
}

/// The product of two aligned operands, with each of `summed` added up to size 1, as one batch of matrix products.
fn contract(left: &Tensor, right: &Tensor, summed: &[usize]) -> Result<Tensor> {
    let sum_own = |own: &Tensor, other: &Tensor| {
        let alone = summed.iter().filter(|&&dim| own.shape()[dim] != 1 && other.shape()[dim] == 1);
        let dims: Vec<i64> = alone.map(|&dim| dim as i64).collect();
        if dims.is_empty() { Ok(own.clone()) } else { own.sum(&dims, true) }
    };
    let (left, right) = (sum_own(left, right)?, sum_own(right, left)?);
    let [mut batch, mut rows, mut inner, mut columns] = [(); 4].map(|()| Dims::new());
    for dim in 0..left.ndim() {
        match (left.shape()[dim], right.shape()[dim]) {
            (_, 1) => rows.push(dim),
            (1, _) => columns.push(dim),
            _ if summed.contains(&dim) => inner.push(dim),
            _ => batch.push(dim),
        }
    }
    if inner.is_empty() {
        return left.mul(&right);
    }
    // Summing a dimension of one operand alone has widened it, if it holds integers.
    let is_widened = left.dtype() != right.dtype() && !left.dtype().is_float() && !right.dtype().is_float();
    let (left, right) =
        if is_widened { (left.to_dtype(DType::Int64)?, right.to_dtype(DType::Int64)?) } else { (left, right) };
    check_alike("einsum", &left, &right)?;
    let matrices = |operand: &Tensor, groups: [&[usize]; 4]| {
        let sizes = groups.map(|dims| dims.iter().map(|&dim| operand.shape()[dim]).product());
        operand.permuted(groups.concat().into()).with_shape(&sizes[..3])
    };
    let product = matrices(&left, [&batch, &rows, &inner, &columns])?
        .matmul(&matrices(&right, [&batch, &inner, &columns, &rows])?)?;
    let order = [&batch[..], &rows, &columns, &inner].concat();
    let size = |dim: &usize| match (inner.contains(dim), columns.contains(dim)) {
        (true, _) => 1,
        (_, true) => right.shape()[*dim],
        _ => left.shape()[*dim],
    };
    let shape: Dims = order.iter().map(size).collect();
    Ok(product.with_shape(&shape)?.permuted(crate::shape::inverse(&order)))
}
