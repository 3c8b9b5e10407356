//! The reductions as folds whose partial results can be merged, and their vectorised loops over one tile.

use super::math::{Lane, is_nan, larger, smaller};
use super::simd::vectorized;

/// Independent partial results along a row: enough to hide the latency of the widest vectors.
pub(super) const WAYS: usize = 32;

pub(super) trait Fold<L: Lane> {
    type State: Copy + Send + Sync;
    type Output: Lane;
    fn empty() -> Self::State;
    /// The fold of the one element at `position`.
    fn one(x: L, position: usize) -> Self::State;
    fn merge(a: Self::State, b: Self::State) -> Self::State;
    fn finish(state: Self::State, count: usize) -> Self::Output;

    /// Folds adjacent elements, the first of which is at `position`.
    #[inline]
    fn row(row: &[L], position: usize) -> Self::State {
        let (blocks, tail) = row.as_chunks::<WAYS>();
        let mut state = Self::empty();
        if !blocks.is_empty() {
            state = vectorized(
                #[inline(always)]
                move || Self::blocks(blocks, position),
            );
        }
        let position = position + blocks.len() * WAYS;
        Self::merge(
            state,
            tail.iter().zip(position..).fold(Self::empty(), |state, (&x, at)| Self::merge(state, Self::one(x, at))),
        )
    }

    #[inline(always)]
    fn blocks(blocks: &[[L; WAYS]], mut position: usize) -> Self::State {
        let mut ways = [Self::empty(); WAYS];
        for block in blocks {
            for way in 0..WAYS {
                ways[way] = Self::merge(ways[way], Self::one(block[way], position.wrapping_add(way)));
            }
            position += WAYS;
        }
        Self::tree(ways)
    }

    #[inline(always)]
    fn tree(ways: [Self::State; WAYS]) -> Self::State {
        // Hidden from the optimiser, which would otherwise narrow the loop before it to suit the last levels.
        let mut ways = std::hint::black_box(ways);
        for half in [16, 8, 4, 2, 1] {
            for way in 0..half {
                ways[way] = Self::merge(ways[way], ways[way + half]);
            }
        }
        ways[0]
    }

    /// Folds one more element, at `position`, into each state.
    fn column(states: &mut [Self::State], elements: &[L], position: usize) {
        vectorized(
            #[inline(always)]
            move || {
                for (state, &x) in states.iter_mut().zip(elements) {
                    *state = Self::merge(*state, Self::one(x, position));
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

impl<L: Lane, const LARGEST: bool> Fold<L> for Position<LARGEST> {
    type State = (L, usize);
    type Output = i64;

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
        let beats = |x: L, y: L| (if LARGEST { x > y } else { x < y }) | (is_nan(x) & !is_nan(y));
        if beats(b.0, a.0) | (!beats(a.0, b.0) & (b.1 < a.1)) { b } else { a }
    }

    /// Two plain passes are faster than one that carries positions.
    fn row(row: &[L], position: usize) -> (L, usize) {
        let best = if LARGEST { Max::row(row, 0) } else { Min::row(row, 0) };
        (best, position + row.iter().position(|&x| x == best || is_nan(x)).unwrap_or_default())
    }

    fn finish(state: (L, usize), _: usize) -> i64 {
        state.1 as i64
    }
}
