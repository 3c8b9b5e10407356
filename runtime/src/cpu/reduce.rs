//! Reductions over any dimensions. Partial results merge pairwise, in a tree that only the shape and strides decide.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;
use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use super::fold::{Fold, Max, Mean, Min, Position, Product, Sum};
use super::math::Lane;
use super::strided::{Strided, Walk};
use super::threads::{parallel, parallel_ranges};
use super::tile::{GRAIN, Scratch, TILE};
use crate::backend::Reduction;
use crate::{Result, Tensor, interrupt};

/// Adjacent elements that are folded without splitting them further.
const LONGEST_ROW: usize = 4 * TILE;
/// Elements worth a task of their own.
const TASK: usize = 4 * GRAIN;
/// With fewer groups of outputs than this, the reduced elements are shared out too.
const ENOUGH_TASKS: usize = 64;

pub(super) fn reduce(op: Reduction, input: &Tensor, reduced: &[bool], output: &Tensor) -> Result<()> {
    with_lane!(input.dtype(), L => match op {
        Reduction::Sum => Reducer::<L, Sum>::run(input, reduced, output),
        Reduction::Mean => Reducer::<L, Mean>::run(input, reduced, output),
        Reduction::Product => Reducer::<L, Product>::run(input, reduced, output),
        Reduction::Max => Reducer::<L, Max>::run(input, reduced, output),
        Reduction::Min => Reducer::<L, Min>::run(input, reduced, output),
        Reduction::ArgMax => Reducer::<L, Position<true>>::run(input, reduced, output),
        Reduction::ArgMin => Reducer::<L, Position<false>>::run(input, reduced, output),
    })
}

struct Reducer<L, F> {
    kept: Strided,
    reduced: Strided,
    output: Strided,
    count: usize,
    /// Whether tiles run across outputs rather than along the reduced elements.
    by_columns: bool,
    /// For a narrow matrix whose rows are adjacent: several rows seen as one, and how many.
    wide: Option<(Strided, usize)>,
    fold: PhantomData<fn() -> (L, F)>,
}

type States<S> = SmallVec<[S; 16]>;

impl<L: Lane, F: Fold<L>> Reducer<L, F> {
    fn run(input: &Tensor, marks: &[bool], output: &Tensor) -> Result<()> {
        let [kept, reduced] =
            [false, true].map(|mark| Strided::new(input, Walk::over(input, |dim| marks[dim] == mark)));
        let (outputs, count) = (output.numel(), reduced.walk.len());
        let is_matrix =
            (kept.walk.run, kept.walk.stride, reduced.walk.run, reduced.walk.stride) == (outputs, 1, count, outputs);
        let joined = if is_matrix && !F::USES_POSITIONS { (TILE / 2 / outputs.max(1)).min(count / 8) } else { 0 };
        let wide = (joined > 1).then(|| (Strided::new(input, Walk::of(&[joined * outputs], &[1])), joined));
        let by_columns = wide.is_some() || kept.walk.run >= 8 && (count < 8 || kept.walk.stride < reduced.walk.stride);
        // Groups of outputs are cut from spans. By columns those are runs, so that every row can be read in place.
        let (span, widest) =
            if by_columns { (kept.walk.run, TILE) } else { (outputs, (GRAIN / count.max(1)).clamp(1, TILE)) };
        if outputs == 0 {
            return Ok(());
        }
        let (width, per_span) = (widest.min(span), span.div_ceil(widest));
        let (groups, work) = (outputs / span * per_span, width * count);
        let group = |group: usize| {
            let (first, skipped) = (group / per_span * span, group % per_span * width);
            first + skipped..first + span.min(skipped + width)
        };
        let reducer = Self { kept, reduced, output: Strided::of(output), count, by_columns, wide, fold: PhantomData };
        if groups < ENOUGH_TASKS && work > 2 * TASK {
            return reducer.run_in_parts(groups, (work / TASK).min(ENOUGH_TASKS), &group);
        }
        parallel_ranges(groups, TASK / work.max(1), &|groups| {
            groups.map(group).for_each(|group| reducer.finish(group.start, &reducer.fold(group, 0..count)));
        })
    }

    fn run_in_parts(&self, groups: usize, parts: usize, group: &(dyn Fn(usize) -> Range<usize> + Sync)) -> Result<()> {
        let results: Vec<OnceLock<States<F::State>>> = (0..groups * parts).map(|_| OnceLock::new()).collect();
        parallel(results.len(), &|task| {
            let edge = |part: usize| (self.count.div_ceil(parts) * part).min(self.count);
            results[task].get_or_init(|| self.fold(group(task / parts), edge(task % parts)..edge(task % parts + 1)));
        })?;
        let results: Vec<_> = results.into_iter().filter_map(OnceLock::into_inner).collect();
        for (index, parts) in results.chunks(parts).enumerate() {
            self.finish(group(index).start, &Self::merge_parts(parts));
        }
        Ok(())
    }

    fn merge_parts(parts: &[States<F::State>]) -> States<F::State> {
        let (left, right) = parts.split_at(parts.len() / 2);
        if left.is_empty() { right[0].clone() } else { Self::merge(Self::merge_parts(left), &Self::merge_parts(right)) }
    }

    fn merge(mut left: States<F::State>, right: &[F::State]) -> States<F::State> {
        left.iter_mut().zip(right).for_each(|(left, &right)| *left = F::merge(*left, right));
        left
    }

    /// The states of some outputs over some of the reduced elements.
    fn fold(&self, outputs: Range<usize>, elements: Range<usize>) -> States<F::State> {
        let scratch = Scratch::new(4 * TILE * size_of::<L>());
        if self.by_columns {
            return self.columns(&outputs, elements, &scratch);
        }
        let mut states = States::with_capacity(outputs.len());
        self.kept.walk.runs(outputs.start, outputs.len(), |first, _, len| {
            let shifts = (0..len).map(|at| first + at * self.kept.walk.stride);
            states.extend(shifts.map(|shift| self.row(shift, elements.clone(), &scratch)));
        });
        states
    }

    fn row(&self, shift: usize, elements: Range<usize>, scratch: &Scratch) -> F::State {
        let (start, len) = (elements.start, elements.len());
        if len > 4 * GRAIN && interrupt::is_requested() {
            return F::empty();
        }
        if len > LONGEST_ROW {
            let middle = start + (len / 2).next_multiple_of(TILE);
            return F::merge(self.row(shift, start..middle, scratch), self.row(shift, middle..elements.end, scratch));
        }
        if len == 0 {
            return F::empty();
        }
        // SAFETY: the elements exist and fit in the tile.
        F::row(unsafe { slice::from_raw_parts(self.reduced.load(shift, start, len, scratch.start()), len) }, start)
    }

    fn columns(&self, outputs: &Range<usize>, elements: Range<usize>, scratch: &Scratch) -> States<F::State> {
        if elements.len() > 4 * GRAIN && interrupt::is_requested() {
            return smallvec![F::empty(); outputs.len()];
        }
        let joined = self.wide.as_ref().map_or(1, |(_, joined)| *joined);
        if elements.len() > F::DEPTH * joined {
            let middle = elements.start + (elements.len() / 2).next_multiple_of(4);
            let left = self.columns(outputs, elements.start..middle, scratch);
            return Self::merge(left, &self.columns(outputs, middle..elements.end, scratch));
        }
        let mut states: States<F::State> = smallvec![F::empty(); outputs.len()];
        let (mut first, len) = (elements.start, outputs.len());
        if let Some((wide, _)) = &self.wide {
            let (mut many, rows) = (States::from_elem(F::empty(), joined * len), elements.len() / joined);
            F::columns(&mut many, 0..rows, &|row, place| {
                // SAFETY: the rows that are joined are all among the elements.
                unsafe { Self::read(wide, (first + row * joined) * len, 0..joined * len, scratch, place) }
            });
            states = many.chunks(len).fold(states, Self::merge);
            first += rows * joined;
        }
        F::columns(&mut states, first..elements.end, &|position, place| {
            // SAFETY: the outputs have elements at each position.
            unsafe { Self::read(&self.kept, self.reduced.walk.offset(position), outputs.clone(), scratch, place) }
        });
        states
    }

    /// The elements must exist and fit in a tile, and no live row be in the tile at `place`, one of four.
    #[inline(always)]
    unsafe fn read<'a>(
        source: &Strided,
        shift: usize,
        range: Range<usize>,
        scratch: &'a Scratch,
        place: usize,
    ) -> &'a [L] {
        // SAFETY: the caller's promise.
        unsafe {
            let tile = scratch.start::<L>().add(place * TILE);
            slice::from_raw_parts(source.load(shift, range.start, range.len(), tile), range.len())
        }
    }

    fn finish(&self, first: usize, states: &[F::State]) {
        let values: States<F::Output> = states.iter().map(|&state| F::finish(state, self.count)).collect();
        // SAFETY: these outputs exist, and belong to one group.
        unsafe { self.output.store(0, first, values.len(), values.as_ptr()) };
    }
}
