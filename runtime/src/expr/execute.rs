//! Runs a kernel on tensors, into new ones or in place, and records it as one node of the graph.

use std::rc::Rc;

use smallvec::SmallVec;

use super::derive::{Derived, Gradient, Need};
use super::{Kernel, Operand};
use crate::autograd::{Backward, Recorder, is_recorded};
use crate::backend::common_device;
use crate::{Device, Result, Scalar, Tensor, shape};

pub type Outputs = SmallVec<[Tensor; 2]>;
type Operands<'a> = SmallVec<[Operand<'a>; 8]>;

/// Fewer elements than this stay in the cache wherever they are written.
const WORTH_REUSING: usize = 4096;

const UNUSED: Operand = Operand::Scalar(Scalar::Bool(false));

fn tensors<'a>(operands: &[Operand<'a>]) -> impl Iterator<Item = &'a Tensor> + Clone {
    operands.iter().filter_map(Operand::tensor)
}

/// A zero-dimensional CPU tensor goes with any device.
fn is_bound(tensor: &&Tensor) -> bool {
    tensor.ndim() > 0 || tensor.device() != Device::Cpu
}

/// A dying operand whose memory can hold the only output: nothing else sees it, and the gradient does not need it.
pub(super) fn spare_operand<'a>(
    kernel: &Kernel,
    shape: &[usize],
    operands: &[Operand<'a>],
    dying: &[usize],
) -> Result<Option<&'a Tensor>> {
    let fits = |tensor: &&Tensor| {
        tensor.numel() >= WORTH_REUSING
            && tensor.header().count.get() == 1
            && tensor.buffer().is_exclusive()
            && tensor.is_contiguous()
            && tensor.dtype() == kernel.output_dtype(0)
            && tensor.buffer().bytes() == tensor.numel() * tensor.dtype().size()
            && shape::same(tensor.shape(), shape)
    };
    for &slot in dying {
        let Some(tensor) = operands[slot].tensor().filter(fits) else { continue };
        let is_needed = is_recorded(tensors(operands)) && derived_for(kernel, operands)?.needs[slot] != Need::Unused;
        if !is_needed && kernel.total.is_none() && kernel.outputs.len() == 1 && !kernel.can_fail() {
            return Ok(Some(tensor));
        }
    }
    Ok(None)
}

fn derived_for(kernel: &Kernel, operands: &[Operand]) -> Result<Rc<Derived>> {
    let wanted = operands.iter().map(|operand| operand.tensor().is_some_and(Tensor::requires_grad));
    kernel.derived(wanted.chain(kernel.outputs.iter().map(|_| true)))
}

/// `spare` is what `spare_operand` gave.
pub(super) fn evaluate(
    kernel: &Rc<Kernel>,
    shape: &[usize],
    operands: &[Operand],
    spare: Option<&Tensor>,
) -> Result<Outputs> {
    let device = common_device(kernel.name, tensors(operands).filter(is_bound))?;
    let output_shape = if kernel.total.is_some() { &[] } else { shape };
    let mut outputs = Outputs::new();
    outputs.extend(spare.map(|spare| spare.alias(shape, None, 0)));
    for output in outputs.len()..kernel.outputs.len() {
        outputs.push(Tensor::uninit(output_shape, kernel.output_dtype(output), device)?);
    }
    device.backend()?.map(kernel, shape, operands, &outputs)?;
    if is_recorded(tensors(operands)) {
        record(kernel, shape, operands, &outputs)?;
    }
    Ok(outputs)
}

fn record(kernel: &Rc<Kernel>, shape: &[usize], operands: &[Operand], outputs: &[Tensor]) -> Result<()> {
    let derived = derived_for(kernel, operands)?;
    if !derived.active.contains(&true) {
        return Ok(());
    }
    let mut node = Recorder::new(kernel.name, operands.iter().map(Operand::tensor));
    for (operand, need) in operands.iter().zip(&derived.needs) {
        match (operand, need) {
            (_, Need::Unused) => node.save_nothing(),
            (Operand::Scalar(value), _) => node.save_number(*value),
            (Operand::Tensor(tensor), Need::Recompute) => node.keep(tensor),
            (Operand::Tensor(tensor), Need::Direct) => node.save(tensor),
        };
    }
    for (index, (output, &need)) in outputs.iter().zip(&derived.needs[operands.len()..]).enumerate() {
        match need {
            Need::Unused => node.save_nothing(),
            Need::Recompute | Need::Direct => node.save_output(index, output, need == Need::Recompute),
        };
    }
    let (kernel, shape) = (kernel.clone(), shape::Dims::from_slice(shape));
    let active = outputs.iter().zip(&derived.active).map(|(output, &active)| active.then_some(output));
    node.finish_all(active, move |cx| backward(&kernel, &shape, cx));
    Ok(())
}

fn backward(kernel: &Kernel, shape: &[usize], cx: &Backward) -> Result<()> {
    let outputs = 0..kernel.outputs.len();
    let wanted = (0..cx.inputs()).map(|input| cx.wants(input));
    let derived = kernel.derived(wanted.chain(outputs.clone().map(|output| cx.grad_of(output).is_some())))?;
    let mut computed = Outputs::new();
    if let Some(kernel) = &derived.kernel {
        let mut saved: SmallVec<[Option<Tensor>; 8]> = SmallVec::new();
        for (slot, &need) in derived.needs.iter().enumerate() {
            let is_tensor = need != Need::Unused && cx.saved_number(slot)?.is_none();
            saved.push(if is_tensor { Some(cx.saved(slot)?) } else { None });
        }
        let mut operands = Operands::new();
        for (slot, tensor) in saved.iter().enumerate() {
            operands.push(match tensor {
                Some(tensor) => tensor.into(),
                None => cx.saved_number(slot)?.map_or(UNUSED, Operand::Scalar),
            });
        }
        outputs.for_each(|output| operands.push(cx.grad_of(output).map_or(UNUSED, Operand::Tensor)));
        operands.push((shape.iter().product::<usize>() as i64).into());
        computed = evaluate(kernel, shape, &operands, None)?;
    }
    for (input, gradient) in derived.gradients.iter().enumerate() {
        match *gradient {
            Gradient::None => {}
            Gradient::Computed(output) => cx.give(input, || Ok(computed[output].clone()))?,
            Gradient::Passed(output) => {
                cx.grad_of(output).map_or(Ok(()), |grad| cx.give(input, || grad.broadcast_to(shape)))?;
            }
        }
    }
    Ok(())
}

pub(super) fn evaluate_into(
    kernel: &Rc<Kernel>,
    shape: &[usize],
    operands: &[Operand],
    targets: &[Tensor],
) -> Result<()> {
    let recorded = is_recorded(tensors(operands).chain(targets));
    check_targets(kernel, if kernel.total.is_some() { &[] } else { shape }, targets, recorded)?;
    let device = common_device(kernel.name, targets.iter().chain(tensors(operands).filter(is_bound)))?;
    // The gradient needs the values from before the write; a shifted overlap would be read after it.
    let endangers = |target: &Tensor, operand: &Tensor| match recorded {
        true => operand.buffer().is_same(target.buffer()),
        false => operand.may_overlap(target) && !operand.has_layout_of(target),
    };
    let mut copies: SmallVec<[Option<Tensor>; 8]> = SmallVec::new();
    for operand in operands {
        let endangered = operand.tensor().filter(|operand| targets.iter().any(|target| endangers(target, operand)));
        copies.push(endangered.map(Tensor::copy).transpose()?);
    }
    let operands: Operands =
        operands.iter().zip(&copies).map(|(&own, copy)| copy.as_ref().map_or(own, Operand::Tensor)).collect();
    if recorded || kernel.can_fail() {
        let results = evaluate(kernel, shape, &operands, None)?;
        return targets.iter().zip(&results).try_for_each(|(target, result)| target.assign(kernel.name, result.into()));
    }
    targets.iter().try_for_each(|target| target.buffer().begin_write())?;
    device.backend()?.map(kernel, shape, &operands, targets)
}

fn check_targets(kernel: &Kernel, shape: &[usize], targets: &[Tensor], recorded: bool) -> Result<()> {
    let (op, outputs) = (kernel.name, kernel.outputs.len());
    ensure!(targets.len() == outputs, Value, "{op} has {outputs} outputs, but {} targets", targets.len());
    for (output, target) in targets.iter().enumerate() {
        let (own, dtype) = (target.shape(), kernel.output_dtype(output));
        ensure!(shape::same(shape, own), Shape, "{op}: a result of shape {shape:?} does not fit in place in {own:?}");
        if dtype.category() > target.dtype().category() {
            return Err(error!(Dtype, "{op}: a {dtype} result cannot be stored in place in {}", target.dtype())
                .with_help("make a new tensor instead, as in `a = a + b`"));
        }
        target.check_writable(op, recorded)?;
        target.check_unexpanded(op)?;
        let overlaps = targets[..output].iter().any(|other| other.may_overlap(target));
        ensure!(!overlaps, Value, "{op}: two of the tensors that it writes overlap");
    }
    Ok(())
}
