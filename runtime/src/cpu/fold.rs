//! The reductions as folds whose partial results can be merged, and their vectorised loops over one tile.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::math::{Lane, is_nan, larger, smaller};
use super::simd::vectorized;
use super::tile::{Aligned, TILE};

/// Independent partial results along a row: enough to hide the latency of the widest vectors.
pub(super) const WAYS: usize = 32;

static UPPER_HALF: [u32; 2 * WAYS] = {
    let (mut marks, mut at) = ([0; 2 * WAYS], WAYS);
    while at < 2 * WAYS {
        (marks[at], at) = (1, at + 1);
    }
    marks
};

/// Gives the elements at a position, one for each state. The last four that it gave, told apart by the second
/// argument, stay valid.
pub(super) type Rows<'a, L> = &'a dyn Fn(usize, usize) -> &'a [L];

pub(super) trait Fold<L: Lane> {
    type State: Copy + Send + Sync;
    type Output: Lane;
    /// How many rows `columns` may take at once. Rounding errors grow with it.
    const DEPTH: usize = 64;
    const USES_POSITIONS: bool = false;
    fn empty() -> Self::State;
    /// The fold of the one element at `position`.
    fn one(x: L, position: usize) -> Self::State;
    fn merge(a: Self::State, b: Self::State) -> Self::State;
    fn finish(state: Self::State, count: usize) -> Self::Output;

    /// Folds adjacent elements, the first of which is at `position`.
    #[inline]
    fn row(row: &[L], position: usize) -> Self::State {
        let Some(last) = row.last_chunk::<WAYS>() else {
            return row.iter().zip(position..).fold(Self::empty(), |sum, (&x, at)| Self::merge(sum, Self::one(x, at)));
        };
        vectorized(
            #[inline(always)]
            move || {
                let (blocks, tail) = row.as_chunks::<WAYS>();
                // The tail is the end of the last `WAYS` elements, so it too is one block.
                let (last, is_tail) = (*last, &UPPER_HALF[tail.len()..][..WAYS]);
                let mut ways = [Self::empty(); WAYS];
                for way in 0..WAYS {
                    let one = Self::one(last[way], position + row.len() - WAYS + way);
                    ways[way] = if is_tail[way] != 0 { one } else { Self::empty() };
                }
                for (index, block) in blocks.iter().enumerate() {
                    for way in 0..WAYS {
                        ways[way] = Self::merge(ways[way], Self::one(block[way], position + index * WAYS + way));
                    }
                }
                Self::tree(ways)
            },
        )
    }

    #[inline(always)]
    fn tree(ways: [Self::State; WAYS]) -> Self::State {
        // Hidden from the optimiser, which would otherwise narrow the loop before it to suit the last levels.
        let mut ways = std::hint::black_box(Aligned(ways)).0;
        for half in [16, 8, 4, 2, 1] {
            for way in 0..half {
                ways[way] = Self::merge(ways[way], ways[way + half]);
            }
        }
        ways[0]
    }

    /// Folds the rows at `positions` into the states, of which there are no more than a tile has.
    fn columns(states: &mut [Self::State], positions: Range<usize>, rows: Rows<L>) {
        vectorized(
            #[inline(always)]
            move || {
                let (mut at, len) = (positions.start, states.len());
                while at + 4 <= positions.end {
                    let [a, b, c, d] = [0, 1, 2, 3].map(|place| &rows(at + place, place)[..len]);
                    for index in 0..len {
                        let first = Self::merge(Self::one(a[index], at), Self::one(b[index], at + 1));
                        let second = Self::merge(Self::one(c[index], at + 2), Self::one(d[index], at + 3));
                        states[index] = Self::merge(states[index], Self::merge(first, second));
                    }
                    at += 4;
                }
                for at in at..positions.end {
                    for (state, &x) in states.iter_mut().zip(rows(at, 0)) {
                        *state = Self::merge(*state, Self::one(x, at));
                    }
                }
            },
        );
    }
}

macro_rules! value_folds {
    ($($Name:ident: $empty:expr, $merge:path, |$state:ident, $count:pat_param| $finish:expr;)*) => {$(
        pub(super) struct $Name;

        impl<L: Lane> Fold<L> for $Name {
            type State = L;
            type Output = L;
            #[inline(always)]
            fn empty() -> L { $empty }
            #[inline(always)]
            fn one(x: L, _: usize) -> L { x }
            #[inline(always)]
            fn merge(a: L, b: L) -> L { $merge(a, b) }
            fn finish($state: L, $count: usize) -> L { $finish }
        }
    )*};
}

value_folds! {
    Sum: L::default(), Lane::plus, |sum, _| sum;
    Mean: L::default(), Lane::plus, |sum, count| L::from_f64(sum.cast::<f64>() / count as f64);
    Product: L::from_i64(1), Lane::times, |product, _| product;
    Max: L::LOWEST, larger, |max, _| max;
    Min: L::HIGHEST, smaller, |min, _| min;
}

/// The position of the first largest element, or the first smallest.
pub(super) struct Position<const LARGEST: bool>;

impl<const LARGEST: bool> Position<LARGEST> {
    #[inline(always)]
    fn beats<L: Lane>(x: L, y: L) -> bool {
        (if LARGEST { x > y } else { x < y }) | (is_nan(x) & !is_nan(y))
    }
}

impl<L: Lane, const LARGEST: bool> Fold<L> for Position<LARGEST> {
    type State = (L, usize);
    type Output = i64;
    const DEPTH: usize = 4096;
    const USES_POSITIONS: bool = true;

    #[inline(always)]
    fn empty() -> (L, usize) {
        (if LARGEST { L::LOWEST } else { L::HIGHEST }, usize::MAX)
    }

    #[inline(always)]
    fn one(x: L, position: usize) -> (L, usize) {
        (x, position)
    }

    #[inline(always)]
    fn merge(a: (L, usize), b: (L, usize)) -> (L, usize) {
        if Self::beats(b.0, a.0) | (!Self::beats(a.0, b.0) & (b.1 < a.1)) { b } else { a }
    }

    /// Two plain passes are faster than one that carries positions.
    fn row(row: &[L], position: usize) -> (L, usize) {
        if let [first, rest @ ..] = row
            && row.len() < WAYS
        {
            let pick = |best: (L, usize), (&x, at)| select_unpredictable(Self::beats(x, best.0), (x, at), best);
            return rest.iter().zip(position + 1..).fold((*first, position), pick);
        }
        let best = if LARGEST { Max::row(row, 0) } else { Min::row(row, 0) };
        let first = vectorized(
            #[inline(always)]
            move || {
                let mut first = u32::MAX;
                for (at, &x) in (0..row.len() as u32).zip(row) {
                    first = first.min(if (x == best) | is_nan(x) { at } else { u32::MAX });
                }
                first
            },
        );
        (best, position + first as usize)
    }

    /// Keeps the values apart from their positions, so that the loop vectorises.
    fn columns(states: &mut [(L, usize)], positions: Range<usize>, rows: Rows<L>) {
        if positions.is_empty() {
            return;
        }
        let (mut values, mut places, len) = (Aligned([L::default(); TILE]), Aligned([0u32; TILE]), states.len());
        let (values, places) = (&mut values.0[..len], &mut places.0[..len]);
        values.copy_from_slice(rows(positions.start, 0));
        for place in 1..positions.len() {
            let (row, values, places) = (rows(positions.start + place, 0), &mut *values, &mut *places);
            vectorized(
                #[inline(always)]
                move || {
                    for ((value, best), &x) in values.iter_mut().zip(places).zip(row) {
                        (*value, *best) = if Self::beats(x, *value) { (x, place as u32) } else { (*value, *best) };
                    }
                },
            );
        }
        for ((state, &value), &place) in states.iter_mut().zip(&*values).zip(&*places) {
            *state = Self::merge(*state, (value, positions.start + place as usize));
        }
    }

    fn finish(state: (L, usize), _: usize) -> i64 {
        state.1 as i64
    }
}
