//! Runs an element-wise kernel tile by tile, so that its intermediate values never leave the L1 cache.

use std::ops::Range;
use std::slice;
use std::sync::Mutex;

use smallvec::SmallVec;

use super::compile::{Action, Steps, compile};
use super::fold::{Fold, Sum};
use super::math::Lane;
use super::strided::{Strided, fill};
use super::threads::parallel;
use super::tile::{GRAIN, Scratch, Shared, TILE};
use crate::expr::{Domain, Kernel, Operand, Total};
use crate::{DType, Device, Element, Result, Scalar, Tensor, interrupt, pool};

enum Input {
    Number(Scalar),
    Tensor(Strided),
}

/// The points of one tile.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    len: usize,
    is_first: bool,
}

struct Pass<'a> {
    code: &'a Steps,
    inputs: &'a [Input],
    /// Empty if the kernel ends in a total.
    targets: &'a [Strided],
    /// Whether a step may write straight to a target, as none is also an operand.
    writes_directly: bool,

    /// The first point that an op rejected, and its operands there.
    rejected: Mutex<Option<(usize, &'static Domain, i64, i64)>>,
}

pub(super) fn map(kernel: &Kernel, shape: &[usize], operands: &[Operand], targets: &[Tensor]) -> Result<()> {
    let count: usize = shape.iter().product();
    let mut inputs: SmallVec<[Input; 6]> = SmallVec::new();
    let mut writes_directly = true;
    for operand in operands {
        inputs.push(match operand {
            Operand::Scalar(value) => Input::Number(*value),
            Operand::Tensor(tensor) => {
                writes_directly &= targets.iter().all(|target| !target.buffer().is_same(tensor.buffer()));
                Input::Tensor(Strided::broadcast(tensor, shape, count))
            }
        });
    }
    let mut outputs: SmallVec<[Strided; 2]> = SmallVec::new();
    targets.iter().filter(|_| kernel.total.is_none()).for_each(|target| outputs.push(Strided::of(target)));
    let code = kernel.compiled(Device::Cpu, || compile(kernel));

    let pass = Pass { code, inputs: &inputs, targets: &outputs, writes_directly, rejected: Mutex::new(None) };
    match kernel.total {
        None => super::threads::parallel_ranges(count, GRAIN, &|points| pass.run(points, &mut |_, _| {}))?,
        Some(total) if kernel.output_dtype(0).is_float() => {
            let sum: f64 = pass.total(count)?;
            write_scalar(&targets[0], if total == Total::Mean { sum / count as f64 } else { sum });
        }
        Some(_) => write_scalar(&targets[0], pass.total::<i64>(count)?),
    }
    let rejected = pass.rejected.into_inner().ok().flatten();
    rejected.map_or(Ok(()), |(_, domain, a, b)| Err((domain.error)(a, b)))
}

fn write_scalar(target: &Tensor, value: impl Element) {
    // SAFETY: the target is a host tensor of one element.
    with_element!(target.dtype(), T => unsafe { target.data().cast::<T>().write(value.cast()) });
}

impl Pass<'_> {
    /// Sums the only output: each tile in its own lane, then the tiles and the tasks in `W`.
    fn total<W: Lane>(&self, count: usize) -> Result<W> {
        let lane = self.code.steps[self.code.outputs[0]].lane;
        let sum = |points| {
            let mut sum = W::default();
            self.run(points, &mut |tile, len| {
                let part: W = with_lane!(lane, L => {
                    // SAFETY: `run` passes a tile of the output's lane.
                    Sum::row(unsafe { slice::from_raw_parts(tile.cast::<L>(), len) }, 0).cast()
                });
                sum = sum.plus(part);
            });
            sum
        };
        if count <= GRAIN {
            return Ok(sum(0..count));
        }
        let tasks = count.div_ceil(GRAIN).min(1 << 16);
        let (size, mut sums) = (count.div_ceil(tasks), vec![W::default(); tasks]);
        let places = Shared::new(sums.as_mut_ptr());
        // SAFETY: each task writes its own place.
        parallel(tasks, &|task| unsafe { places.at(task).write(sum(task * size..count.min((task + 1) * size))) })?;
        Ok(Sum::row(&sums, 0))
    }

    /// Computes the points. Without targets, `consume` gets each tile of the only output.
    fn run(&self, points: Range<usize>, consume: &mut dyn FnMut(*const u8, usize)) {
        let Steps { steps, outputs, tiles } = self.code;
        // The extra cache line keeps the tiles from all falling into the same cache sets.
        let tile_bytes = (points.len().min(TILE) * size_of::<f64>()).next_multiple_of(pool::ALIGN) + pool::ALIGN;
        let scratch = Scratch::new(tiles * tile_bytes + steps.len() * size_of::<*const u8>());
        let results = scratch.start::<u8>().wrapping_add(tiles * tile_bytes).cast::<*const u8>();
        let mut start = points.start;
        while start < points.end && !(points.len() > GRAIN && interrupt::is_requested()) {
            let span = Span { start, len: TILE.min(points.end - start), is_first: start == points.start };
            // SAFETY: the scratch memory holds every tile and one result for each step, the steps run in order, and
            // this task alone has these points.
            unsafe {
                for (index, step) in steps.iter().enumerate() {
                    let tile = scratch.start::<u8>().add(step.tile * tile_bytes);
                    let Some(result) = self.step(index, span, tile, results) else { return };
                    results.add(index).write(result);
                }
                for (target, &step) in self.targets.iter().zip(outputs) {
                    let (result, lane) = (results.add(step).read(), steps[step].lane);
                    if target.direct(lane, 0, start, span.len) != Some(result.cast_mut()) {
                        with_lane!(lane, L => target.store::<L>(0, start, span.len, result.cast()));
                    }
                }
                consume(results.add(outputs[0]).read(), span.len);
            }
            start += span.len;
        }
    }

    /// Where one step's values are, or `None` if it rejects its operands. `results` must hold those of the earlier
    /// steps, and after the first span this step's last one.
    #[inline(always)]
    unsafe fn step(&self, index: usize, span: Span, tile: *mut u8, results: *const *const u8) -> Option<*const u8> {
        let (step, Span { start, len, is_first }) = (&self.code.steps[index], span);
        // SAFETY: the caller's promise; each result has `len` elements of the lane that its readers expect.
        unsafe {
            let input = match step.action {
                Action::Load(slot) => &self.inputs[slot],
                Action::Constant(value) => &Input::Number(value),
                Action::Run(run, [a, b, c], domain) => {
                    let inputs = [results.add(a).read(), results.add(b).read(), results.add(c).read()];
                    if domain.is_some_and(|domain| self.rejects(domain, inputs, start, len)) {
                        return None;
                    }
                    let target = step.output.filter(|_| self.writes_directly).map(|output| &self.targets[output]);
                    let output = target.and_then(|target| target.direct(step.lane, 0, start, len)).unwrap_or(tile);
                    run(output, inputs, len);
                    return Some(output);
                }
            };
            let is_new = is_first || matches!(input, Input::Tensor(tensor) if !tensor.is_uniform());
            Some(if is_new { input.load(step.lane, start, len, tile) } else { results.add(index).read() })
        }
    }

    /// The first two inputs must be tiles of `len` integers.
    unsafe fn rejects(&self, domain: &'static Domain, inputs: [*const u8; 3], start: usize, len: usize) -> bool {
        // SAFETY: the caller's promise.
        let [a, b] = [0, 1].map(|place| unsafe { slice::from_raw_parts(inputs[place].cast::<i64>(), len) });
        let Some((&a, &b)) = a.iter().zip(b).find(|(a, b)| (domain.rejects)(**a, **b)) else { return false };
        if let Ok(mut first) = self.rejected.lock()
            && first.is_none_or(|(point, ..)| start < point)
        {
            *first = Some((start, domain, a, b));
        }
        true
    }
}

impl Input {
    /// The points must exist, and `tile` have room for them.
    #[inline(always)]
    unsafe fn load(&self, lane: DType, start: usize, len: usize, tile: *mut u8) -> *const u8 {
        // SAFETY: the caller's promise.
        with_lane!(lane, L => unsafe {
            match self {
                Self::Tensor(tensor) => tensor.load::<L>(0, start, len, tile.cast()).cast(),
                Self::Number(value) => {
                    fill::<L>(tile.cast(), value.to(), len);
                    tile
                }
            }
        })
    }
}
