//! Contiguous tensors as rows, and the loops over rows that vectorise inside [`crate::cpu::simd::vectorized`].

use std::marker::PhantomData;
use std::ops::{Add, Mul, Neg, Range};
use std::{hint, slice};

use crate::cpu::math::Real;
use crate::cpu::simd::vectorized;
use crate::cpu::threads::parallel_ranges;
use crate::cpu::tile::Shared;
use crate::{Result, Tensor};

/// The elements that are worth a task.
pub(super) const TASK: usize = 1 << 14;
/// Independent partial results. The number is the same for all instructions, and so are the bits.
const WAYS: usize = 16;
/// The most terms that are summed in single precision.
const RUN: usize = 2048;

pub(super) trait Float: Real + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self> {
    const ZERO: Self;
    const ONE: Self;
    /// The logarithm of the power of two whose bits are all zero.
    const VANISHING: Self;

    /// `exp` of a number that is not positive, with zero for subnormal results: cheaper, and enough for a weight.
    #[inline(always)]
    fn decay(self) -> Self {
        let (k, q) = raised(self, Self::VANISHING).split_exp();
        let scale = Self::power_of_two(k);
        q.times_plus(scale, scale)
    }
}

impl Float for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const VANISHING: Self = -88.0;
}

impl Float for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const VANISHING: Self = -709.0;
}

#[derive(Clone, Copy)]
pub(super) struct Rows<'a, T> {
    data: Shared<T>,
    pub(super) count: usize,
    pub(super) width: usize,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: crate::Element> Rows<'a, T> {
    pub(super) fn new(tensor: &'a Tensor, width: usize) -> Self {
        assert!(tensor.is_contiguous() && tensor.dtype() == T::DTYPE);
        Self { data: Shared::of(tensor), count: tensor.numel() / width, width, elements: PhantomData }
    }

    /// Rows along the last dimension.
    pub(super) fn of(tensor: &'a Tensor) -> Self {
        Self::new(tensor, tensor.shape()[tensor.ndim() - 1])
    }

    #[inline(always)]
    pub(super) fn span(self, rows: Range<usize>) -> &'a [T] {
        assert!(rows.end <= self.count);
        // SAFETY: the rows lie within the tensor.
        unsafe { slice::from_raw_parts(self.data.at(rows.start * self.width), rows.len() * self.width) }
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> &'a [T] {
        self.span(row..row + 1)
    }

    /// # Safety
    /// Nothing else touches these rows while the result lives.
    #[inline(always)]
    pub(super) unsafe fn span_mut(self, rows: Range<usize>) -> &'a mut [T] {
        assert!(rows.end <= self.count);
        // SAFETY: the rows lie within the tensor, and the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.data.at(rows.start * self.width), rows.len() * self.width) }
    }

    /// # Safety
    /// As for [`Rows::span_mut`].
    #[inline(always)]
    pub(super) unsafe fn row_mut(self, row: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { self.span_mut(row..row + 1) }
    }

    /// # Safety
    /// Nothing else touches these columns of the row while the result lives.
    #[inline(always)]
    pub(super) unsafe fn part_mut(self, row: usize, columns: Range<usize>) -> &'a mut [T] {
        assert!(row < self.count && columns.end <= self.width);
        // SAFETY: the elements lie within the tensor, and the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.data.at(row * self.width + columns.start), columns.len()) }
    }
}

/// Shares out `0..count` in ranges of `grain`, with the best instructions. Mark `work` `#[inline(always)]`.
pub(super) fn in_tasks(count: usize, grain: usize, work: impl Fn(Range<usize>) + Sync) -> Result<()> {
    parallel_ranges(count, grain, &|range| {
        vectorized(
            #[inline(always)]
            || work(range),
        );
    })
}

/// Cuts a range into consecutive ones of `size`, or the rest.
#[inline(always)]
pub(super) fn blocks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |first| first..end.min(first + size))
}

/// # Safety
/// Each row has an element at `at`.
#[inline(always)]
unsafe fn column<L: Float, const N: usize>(rows: [&[L]; N], at: usize) -> [L; N] {
    let mut values = [L::ZERO; N];
    for (value, row) in values.iter_mut().zip(&rows) {
        // SAFETY: the caller's promise.
        *value = unsafe { *row.get_unchecked(at) };
    }
    values
}

/// Replaces each element of `target` by `rule(itself, the elements at its place in rows)`.
#[inline(always)]
pub(super) fn update<L: Float, const N: usize>(target: &mut [L], rows: [&[L]; N], rule: impl Fn(L, [L; N]) -> L) {
    assert!(rows.iter().all(|row| row.len() >= target.len()));
    for (at, place) in target.iter_mut().enumerate() {
        // SAFETY: the lengths were checked.
        *place = rule(*place, unsafe { column(rows, at) });
    }
}

/// Joins the two halves of `ways`, which has `2 * N` elements.
#[inline(always)]
fn halved<L: Float, const N: usize>(ways: &[L], join: impl Fn(L, L) -> L) -> [L; N] {
    let mut joined = [L::ZERO; N];
    for (way, place) in joined.iter_mut().enumerate() {
        *place = join(ways[way], ways[N + way]);
    }
    joined
}

#[inline(always)]
fn fold<L: Float, const N: usize>(
    rows: [&[L]; N],
    places: Range<usize>,
    start: L,
    term: impl Fn([L; N]) -> L,
    join: impl Fn(L, L) -> L,
) -> L {
    assert!(rows.iter().all(|row| row.len() >= places.end));
    let (mut at, mut result) = (places.start, start);
    if places.len() >= WAYS {
        let mut ways = [start; WAYS];
        while at + WAYS <= places.end {
            for (way, partial) in ways.iter_mut().enumerate() {
                // SAFETY: the lengths were checked.
                *partial = join(*partial, term(unsafe { column(rows, at + way) }));
            }
            at += WAYS;
        }
        // Without the two barriers, the compiler narrows the vectors of the loop above, or halves them lane by lane.
        let eight: [L; 8] = halved(&hint::black_box(ways), &join);
        let [a, b, c, d] = hint::black_box(halved(&eight, &join));
        result = join(join(a, c), join(b, d));
    }
    for at in at..places.end {
        // SAFETY: the lengths were checked.
        result = join(result, term(unsafe { column(rows, at) }));
    }
    result
}

/// The sum of `term` over the places of the first row.
#[inline(always)]
pub(super) fn total<L: Float, const N: usize>(rows: [&[L]; N], term: impl Fn([L; N]) -> L) -> f64 {
    let (mut sum, mut first, len) = (0.0, 0, rows[0].len());
    while first < len {
        sum += fold(rows, first..len.min(first + RUN), L::ZERO, &term, |a, b| a + b).cast::<f64>();
        first += RUN;
    }
    sum
}

/// The larger one; `a` if either is NaN.
#[inline(always)]
pub(super) fn raised<L: Float>(a: L, b: L) -> L {
    if b > a { b } else { a }
}

/// The largest element that is not NaN.
#[inline(always)]
pub(super) fn peak<L: Float>(row: &[L]) -> L {
    fold([row], 0..row.len(), L::LOWEST, |[x]| x, raised)
}
