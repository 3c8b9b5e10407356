//! Runs a routine over many points, tile by tile, so that its intermediate values never leave the L1 cache.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;

use super::compile::{Load, Routine};
use super::fold::{Fold, Sum};
use super::frame::{Frame, Rejection};
use super::map::{first_value, is_free};
use super::math::Lane;
use super::strided::Strided;
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Scratch, Shared, TILE};
use crate::expr::Operand;
use crate::{Result, Scalar, Tensor, interrupt, pool};

/// Less work than this, in additions, is done before another thread could have fetched its share.
const WORTH_SHARING: usize = 16 * GRAIN;
/// Bytes that are asked for at a time, ahead of their use.
const BURST: usize = 8 * pool::ALIGN;
/// Tensors with fewer elements are likely to be in the cache.
const WORTH_PREFETCHING: usize = 4 * GRAIN;

enum Feed {
    Number(Scalar),
    /// A row of no more than a tile's length, over and over.
    Repeating(Strided),
    Tensor(Strided),
}

pub(super) struct Sweep<'a> {
    routine: &'a Routine,
    count: usize,
    uniform: SmallVec<[Scalar; 8]>,
    feeds: SmallVec<[Feed; 4]>,
    /// Each with whether its step may write straight to it. There is none if the kernel ends in a total.
    targets: SmallVec<[(Strided, bool); 3]>,
    /// The pieces of the third tile of each long contiguous tensor, and the size of its elements.
    bursts: SmallVec<[(Shared<u8>, usize); 24]>,
    /// The first tile that a step rejected.
    rejected: Mutex<Option<(usize, Rejection)>>,
}

impl<'a> Sweep<'a> {
    #[inline(always)]
    pub(super) fn new(routine: &'a Routine, shape: &[usize], operands: &[Operand], targets: &[Tensor]) -> Self {
        let count = shape.iter().product();
        let (uniform, feeds, bursts, rejected) = Default::default();
        let mut sweep = Self { routine, count, uniform, feeds, targets: SmallVec::new(), bursts, rejected };
        for load in &routine.uniform {
            sweep.uniform.push(match load.operand(operands) {
                Operand::Scalar(value) => value,
                // SAFETY: a uniform tensor has an element.
                Operand::Tensor(tensor) => unsafe { first_value(tensor) },
            });
        }
        for load in &routine.loads {
            let feed = match load.operand(operands) {
                Operand::Scalar(value) => Feed::Number(value),
                Operand::Tensor(tensor) => {
                    sweep.prefetch(tensor);
                    let source = Strided::broadcast(tensor, shape, count);
                    let repeats = source.walk.repeats_its_run() && source.walk.run <= TILE;
                    if repeats { Feed::Repeating(source) } else { Feed::Tensor(source) }
                }
            };
            sweep.feeds.push(feed);
        }
        for (output, target) in routine.outputs.iter().zip(targets) {
            sweep.prefetch(target);
            sweep.targets.push((Strided::of(target), is_free(routine, output, operands, target)));
        }
        sweep
    }

    /// The processor fetches ahead only while a step reads the memory, which in a long routine is seldom.
    fn prefetch(&mut self, tensor: &Tensor) {
        let (size, is_long) = (tensor.dtype().size(), self.count >= WORTH_PREFETCHING && self.routine.cost > 2);
        let next = tensor.data().wrapping_add(2 * TILE * size);
        let is_new = self.bursts.iter().all(|(burst, _)| burst.at(0) != next);
        if is_long && is_new && tensor.numel() == self.count && tensor.is_contiguous() {
            self.bursts.extend((0..TILE * size).step_by(BURST).map(|at| (Shared::new(next.wrapping_add(at)), size)));
        }
    }

    /// The points in each task.
    fn grain(&self) -> usize {
        match self.count.saturating_mul(self.routine.cost + self.feeds.len()) < WORTH_SHARING {
            true => self.count.max(1),
            false => (self.count / 16).clamp(GRAIN / 2, 8 * GRAIN).next_multiple_of(TILE),
        }
    }

    fn share(&self, grain: usize, work: &(dyn Fn(Range<usize>) + Sync)) -> Result<()> {
        parallel_ranges(self.count, grain, work)?;
        let rejected = *self.rejected.lock().unwrap_or_else(PoisonError::into_inner);
        rejected.map_or(Ok(()), |(_, rejection)| Err(rejection.into()))
    }

    pub(super) fn write(&self) -> Result<()> {
        self.share(self.grain(), &|points| self.run(points, &mut |_, _| {}))
    }

    /// Sums the only output: each tile in its own lane, then the tiles and the tasks in `W`.
    pub(super) fn total<W: Lane>(&self) -> Result<W> {
        let (output, grain) = (&self.routine.outputs[0], self.grain().max(self.count >> 16));
        let mut sums: SmallVec<[W; 16]> = SmallVec::from_elem(W::default(), self.count.div_ceil(grain));
        let places = Shared::new(sums.as_mut_ptr());
        self.share(grain, &|points| {
            let (place, mut sum) = (places.at(points.start / grain), W::default());
            // SAFETY: the output's tile has just been computed.
            self.run(points, &mut |frame, len| sum = sum.plus(unsafe { frame.sum(output.tile, output.lane, len) }));
            // SAFETY: each task writes its own place.
            unsafe { place.write(sum) };
        })?;
        Ok(Sum::row(&sums, 0))
    }

    /// Computes the points. `consume` gets the frame after each tile, and that tile's length.
    fn run(&self, points: Range<usize>, consume: &mut dyn FnMut(&Frame, usize)) {
        let (routine, longest) = (self.routine, points.len().min(TILE));
        let frame = Frame::new(routine, longest);
        let rows: SmallVec<[_; 4]> =
            routine.loads.iter().zip(&self.feeds).map(|(load, feed)| feed.rows(load)).collect();
        let mut start = points.start;
        // SAFETY: the frame is the routine's, the steps run in order, and this task alone has these points.
        let outcome = unsafe {
            routine.uniform.iter().zip(&self.uniform).for_each(|(load, &value)| frame.splat(load, value, longest));
            let mut outcome = routine.prologue.iter().try_for_each(|step| frame.run(step, longest));
            while outcome.is_ok() && start < points.end && !(points.len() > 8 * GRAIN && interrupt::is_requested()) {
                let len = TILE.min(points.end - start);
                outcome = self.tile(&frame, &rows, start, len).map(|()| consume(&frame, len));
                start += len;
            }
            outcome
        };
        if let Err(rejection) = outcome {
            let mut first = self.rejected.lock().unwrap_or_else(PoisonError::into_inner);
            *first = first.filter(|(earlier, _)| *earlier < start).or(Some((start, rejection)));
        }
    }

    /// The prologue must have run in `frame`, and `rows` be what the feeds gave.
    #[inline(always)]
    unsafe fn tile(&self, frame: &Frame, rows: &[Option<Scratch>], start: usize, len: usize) -> Result<(), Rejection> {
        let routine = self.routine;
        // SAFETY: the caller's promise; the points exist in every tensor.
        unsafe {
            for ((load, feed), rows) in routine.loads.iter().zip(&self.feeds).zip(rows) {
                match (feed, rows) {
                    (Feed::Number(value), _) => frame.splat(load, *value, len),
                    (Feed::Repeating(source), Some(rows)) => {
                        frame.point(load.tile, rows.start::<u8>().add(start % source.walk.run * load.lane.size()));
                    }
                    (Feed::Repeating(source) | Feed::Tensor(source), _) => with_lane!(load.lane, L => {
                        frame.point(load.tile, source.load::<L>(0, start, len, frame.own(load.tile).cast()).cast());
                    }),
                }
            }
            for (output, (target, is_free)) in routine.outputs.iter().zip(&self.targets) {
                let direct = target.direct(output.lane, 0, start, len).filter(|_| *is_free);
                frame.point(output.tile, direct.unwrap_or(frame.own(output.tile)));
            }
            // Each step starts its share of the fetches, so that the long ones do not leave the memory idle.
            let (mut bursts, mut credit) = (self.bursts.iter(), routine.cost - 1);
            for step in &routine.body {
                credit += step.cost * self.bursts.len();
                while credit >= routine.cost
                    && let Some((burst, size)) = bursts.next()
                {
                    fetch(burst.at(start * size));
                    credit -= routine.cost;
                }
                frame.run(step, len)?;
            }
            for (output, (target, _)) in routine.outputs.iter().zip(&self.targets) {
                if frame.place(output.tile) == frame.own(output.tile) {
                    with_lane!(output.lane, L => target.store::<L>(0, start, len, frame.own(output.tile).cast()));
                }
            }
        }
        Ok(())
    }
}

impl Feed {
    /// Enough copies of a repeating row that every tile can be found among them.
    fn rows(&self, load: &Load) -> Option<Scratch> {
        let Self::Repeating(source) = self else { return None };
        let (run, size) = (source.walk.run, load.lane.size());
        let (rows, wanted) = (Scratch::new((TILE + run) * size), (TILE + run) * size);
        let (first, mut done) = (rows.start::<u8>(), run * size);
        // SAFETY: the row exists, and nothing is written past `wanted`.
        unsafe {
            let row: *const u8 = with_lane!(load.lane, L => source.load::<L>(0, 0, run, first.cast()).cast());
            first.copy_from(row, done);
            while done < wanted {
                first.add(done).copy_from_nonoverlapping(first, done.min(wanted - done));
                done *= 2;
            }
        }
        Some(rows)
    }
}

/// Asks for a burst of memory. Any address will do.
#[inline(always)]
fn fetch(address: *const u8) {
    for line in 0..BURST / pool::ALIGN {
        let line = address.wrapping_add(line * pool::ALIGN);
        // SAFETY: a prefetch never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}
