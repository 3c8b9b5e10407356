//! Runs an element-wise kernel. One that fits in a tile runs here, with no set-up; `sweep` takes the others.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::compile::{Load, Origin, Output, Routine, compile};
use super::frame::Frame;
use super::strided::Strided;
use super::sweep::Sweep;
use super::tile::TILE;
use crate::expr::{Kernel, Operand, Total};
use crate::{Device, Element, Result, Scalar, Tensor};

#[derive(Default)]
struct Routines {
    /// The one that assumes nothing of the operands.
    plain: OnceCell<Routine>,
    /// By the slots that are uniform, as bits.
    hoisted: RefCell<Vec<(u128, Rc<Routine>)>>,
}

pub(super) fn map(kernel: &Kernel, shape: &[usize], operands: &[Operand], targets: &[Tensor]) -> Result<()> {
    let routines = kernel.compiled(Device::Cpu, Routines::default);
    let count = if kernel.total.is_none() { targets[0].numel() } else { shape.iter().product() };
    if count == 0 || count > TILE {
        return map_many(kernel, &routines.hoisting(kernel, operands), shape, operands, targets);
    }
    let routine = routines.plain.get_or_init(|| compile(kernel, &|_| false));
    let frame = Frame::new(routine, count);
    // SAFETY: the operands broadcast to `count` points and the targets have as many; the steps run in order.
    unsafe {
        for load in &routine.uniform {
            bring(&frame, load, shape, operands, count);
        }
        for step in &routine.prologue {
            frame.run(step, count)?;
        }
        for load in &routine.loads {
            bring(&frame, load, shape, operands, count);
        }
        let mut is_written = kernel.total.is_none();
        for (output, target) in routine.outputs.iter().zip(targets) {
            if is_written && is_line_of(target, output) && is_free(routine, output, operands, target) {
                frame.point(output.tile, target.data());
            } else {
                is_written = false;
            }
        }
        for step in &routine.body {
            frame.run(step, count)?;
        }
        let Output { tile, lane, .. } = routine.outputs[0];
        match kernel.total {
            None if is_written => {}
            None => routine.outputs.iter().zip(targets).for_each(|(output, target)| store(&frame, output, target)),
            Some(total) if kernel.output_dtype(0).is_float() => {
                write_total(&targets[0], total, frame.sum(tile, lane, count), count);
            }
            Some(_) => write_scalar(&targets[0], frame.sum::<i64>(tile, lane, count)),
        }
    }
    Ok(())
}

#[inline(never)]
fn map_many(
    kernel: &Kernel,
    routine: &Routine,
    shape: &[usize],
    operands: &[Operand],
    targets: &[Tensor],
) -> Result<()> {
    let sweep = Sweep::new(routine, shape, operands, if kernel.total.is_none() { targets } else { &[] });
    match kernel.total {
        None => sweep.write()?,
        Some(total) if kernel.output_dtype(0).is_float() => {
            write_total(&targets[0], total, sweep.total()?, shape.iter().product());
        }
        Some(_) => write_scalar(&targets[0], sweep.total::<i64>()?),
    }
    Ok(())
}

impl Routines {
    #[inline(never)]
    fn hoisting(&self, kernel: &Kernel, operands: &[Operand]) -> Rc<Routine> {
        let bit = |slot: usize| 1u128.checked_shl(slot as u32).unwrap_or(0);
        let uniform = (0..operands.len()).filter(|&slot| operands[slot].tensor().is_none_or(holds_one_value));
        let uniform = uniform.map(bit).sum();
        let mut known = self.hoisted.borrow_mut();
        let place = known.iter().position(|(slots, _)| *slots == uniform).unwrap_or_else(|| {
            known.push((uniform, Rc::new(compile(kernel, &|slot| uniform & bit(slot) != 0))));
            known.len() - 1
        });
        known[place].1.clone()
    }
}

fn holds_one_value(tensor: &Tensor) -> bool {
    tensor.numel() > 0 && tensor.shape().iter().zip(tensor.strides()).all(|(&size, &stride)| size == 1 || stride == 0)
}

impl Load {
    #[inline(always)]
    pub(super) fn operand<'a>(&self, operands: &[Operand<'a>]) -> Operand<'a> {
        match self.origin {
            Origin::Slot(slot) => operands[slot],
            Origin::Constant(value) => value.into(),
        }
    }
}

/// The first element of a host tensor, which must have one.
#[inline]
pub(super) unsafe fn first_value(tensor: &Tensor) -> Scalar {
    // SAFETY: the caller's promise.
    with_element!(tensor.dtype(), T => unsafe { tensor.data().cast::<T>().read() }.into())
}

/// Whether the step of an output may write straight to its target: nothing there is still to be read.
#[inline(always)]
pub(super) fn is_free(routine: &Routine, output: &Output, operands: &[Operand], target: &Tensor) -> bool {
    let reads_it =
        |load: &Load| load.operand(operands).tensor().is_some_and(|own| own.buffer().is_same(target.buffer()));
    // An existing tensor's version has been raised for this write, so this one is fresh.
    let is_unseen = target.buffer().is_exclusive() && target.buffer().version() == 0;
    is_unseen || !routine.loads.iter().any(|load| load.read_until > output.written_after && reads_it(load))
}

#[inline(always)]
fn is_line_of(target: &Tensor, output: &Output) -> bool {
    target.is_contiguous() && target.dtype() == output.lane
}

/// Makes a load's tile hold all `count` points of `shape`.
#[inline(always)]
unsafe fn bring(frame: &Frame, load: &Load, shape: &[usize], operands: &[Operand], count: usize) {
    #[inline(never)]
    unsafe fn gather(tensor: &Tensor, shape: &[usize], count: usize, load: &Load, tile: *mut u8) -> *const u8 {
        let source = Strided::broadcast(tensor, shape, count);
        // SAFETY: the caller's promise.
        with_lane!(load.lane, L => unsafe { source.load::<L>(0, 0, count, tile.cast()).cast() })
    }
    // SAFETY: the caller's promise.
    unsafe {
        let value = match load.operand(operands) {
            Operand::Tensor(own) if own.numel() == count && own.is_contiguous() && own.dtype() == load.lane => {
                return frame.point(load.tile, own.data());
            }
            Operand::Tensor(own) if own.numel() > 1 => {
                return frame.point(load.tile, gather(own, shape, count, load, frame.own(load.tile)));
            }
            Operand::Tensor(own) => first_value(own),
            Operand::Scalar(value) => value,
        };
        frame.splat(load, value, count);
    }
}

/// Moves an output's tile, which holds all its points, to the target unless it is there already.
#[inline(never)]
unsafe fn store(frame: &Frame, output: &Output, target: &Tensor) {
    // SAFETY: the caller's promise.
    unsafe {
        let (tile, count) = (frame.place(output.tile), target.numel());
        if !is_line_of(target, output) {
            with_lane!(output.lane, L => Strided::of(target).store::<L>(0, 0, count, tile.cast()));
        } else if tile != target.data() {
            target.data().copy_from_nonoverlapping(tile, count * output.lane.size());
        }
    }
}

fn write_total(target: &Tensor, total: Total, sum: f64, count: usize) {
    write_scalar(target, if total == Total::Mean { sum / count as f64 } else { sum });
}

fn write_scalar(target: &Tensor, value: impl Element) {
    // SAFETY: the target is a host tensor of one element.
    with_element!(target.dtype(), T => unsafe { target.data().cast::<T>().write(value.cast()) });
}
