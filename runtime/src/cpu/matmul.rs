//! Matrix products: cuts a batch of them into blocks for the threads, and picks a kernel for each block's shape.

use std::ops::Range;
use std::slice;

use super::fold::{Fold, Sum, WAYS};
use super::math::Lane;
use super::simd::vectorized;
use super::strided::Walk;
use super::threads::parallel_ranges;
use super::tile::Shared;
use super::{gemm, skinny};
use crate::backend::{Backend, Reduction};
use crate::{Device, Result, Tensor};

/// Up to this many multiplications, a plain loop beats any set-up.
const TINY: usize = 256;
/// Up to this many rows or columns, long dot products beat packing.
const SKINNY: usize = 12;
/// The fewest terms of a product that are worth summing apart from the others.
const SHORTEST_PART: usize = 256;
/// Multiplications worth a task of their own.
const TASK: usize = 1 << 19;

#[derive(Clone, Copy)]
pub(super) struct Matrix<L> {
    pub(super) data: Shared<L>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: usize,
    pub(super) column_stride: usize,
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub(super) enum Addend<L> {
    Nothing,
    Output,
    /// Adjacent elements, one for each column.
    Row(Shared<L>),
}

impl<L> Addend<L> {
    #[inline(always)]
    pub(super) fn skipping(self, columns: usize) -> Self {
        match self {
            Self::Row(row) => Self::Row(Shared::new(row.at(columns))),
            Self::Nothing | Self::Output => self,
        }
    }
}

impl<L: Lane> Matrix<L> {
    pub(super) fn dense(data: *mut L, rows: usize, columns: usize) -> Self {
        Self { data: Shared::new(data), rows, columns, row_stride: columns, column_stride: 1 }
    }

    /// Each row is padded to a multiple of `lanes`.
    #[inline(always)]
    pub(super) fn padded(data: *mut L, rows: usize, columns: usize, lanes: usize) -> Self {
        Self { row_stride: columns.next_multiple_of(lanes), ..Self::dense(data, rows, columns) }
    }

    /// The first matrix of a batch.
    #[inline]
    fn of(tensor: &Tensor) -> Self {
        let (shape, strides) = (&tensor.shape()[tensor.ndim() - 2..], &tensor.strides()[tensor.ndim() - 2..]);
        Self {
            data: Shared::of(tensor),
            rows: shape[0],
            columns: shape[1],
            row_stride: strides[0],
            column_stride: strides[1],
        }
    }

    pub(super) fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn at(self, row: usize, column: usize) -> *mut L {
        self.data.at(row * self.row_stride + column * self.column_stride)
    }

    pub(super) fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { data: Shared::new(self.at(rows.start, columns.start)), rows: rows.len(), columns: columns.len(), ..self }
    }

    fn shifted(self, offset: usize) -> Self {
        Self { data: Shared::new(self.data.at(offset)), ..self }
    }
}

pub(super) fn matmul<L: Lane>(left: &Tensor, right: &Tensor, bias: Option<&Tensor>, output: &Tensor) -> Result<()> {
    let addend = bias.map_or(Addend::Nothing, |bias| Addend::Row(Shared::of(bias)));
    let (a, b, c) = (Matrix::<L>::of(left), Matrix::of(right), Matrix::of(output));
    let (m, k, n) = (c.rows, a.columns, c.columns);
    if output.numel() == 0 {
        return Ok(());
    }
    let work = (m * n).saturating_mul(k.max(1));
    if output.ndim() == 2 && work <= TASK / 8 {
        // SAFETY: the op checked that the three matrices fit together.
        unsafe { multiply_onto(a, b, addend, c) };
        return Ok(());
    }
    let [lefts, rights] = [left, right].map(|tensor| Walk::over(tensor, |dim| dim + 2 < tensor.ndim()));
    let (height, width) = block_shape(lefts.len(), m, k, n);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    if lefts.len() * down * across == 1 && work >= 4 * TASK && k >= 4 * SHORTEST_PART {
        return sum_parts(a, b, addend, output);
    }
    let grain = if down * across == 1 { TASK / work.max(TINY) } else { 1 };
    parallel_ranges(lefts.len() * down * across, grain, &|blocks| {
        for block in blocks {
            let (batch, row, column) =
                (block / (down * across), block / across % down * height, block % across * width);
            let (rows, columns) = (row..m.min(row + height), column..n.min(column + width));
            let a = a.shifted(lefts.offset(batch)).block(rows.clone(), 0..k);
            let b = b.shifted(rights.offset(batch)).block(0..k, columns.clone());
            // SAFETY: the blocks fit together, and each block of the output belongs to one task.
            unsafe { multiply_onto(a, b, addend.skipping(column), c.shifted(batch * m * n).block(rows, columns)) };
        }
    })
}

/// Shares out the terms of a long product whose output is too small to share.
fn sum_parts<L: Lane>(a: Matrix<L>, b: Matrix<L>, addend: Addend<L>, output: &Tensor) -> Result<()> {
    let (m, k, n) = (a.rows, a.columns, b.columns);
    let depth = k.div_ceil(16).max(TASK / (m * n)).max(SHORTEST_PART);
    let parts = Tensor::uninit(&[k.div_ceil(depth), m * n], L::DTYPE, Device::Cpu)?;
    let places = Shared::<L>::of(&parts);
    parallel_ranges(k, depth, &|terms| {
        let c = Matrix::dense(places.at(terms.start / depth * m * n), m, n);
        let addend = if terms.start == 0 { addend } else { Addend::Nothing };
        // SAFETY: the blocks fit together, and each part belongs to one task.
        unsafe { multiply_onto(a.block(0..m, terms.clone()), b.block(terms, 0..n), addend, c) };
    })?;
    super::Cpu.reduce(Reduction::Sum, &parts, &[true, false], output)
}

/// Halves the longer side until there are blocks enough to share out; large blocks pack their operands less often.
fn block_shape(batch: usize, m: usize, k: usize, n: usize) -> (usize, usize) {
    let (mut height, mut width) = (m, n);
    // A skinny product waits for memory, not for arithmetic.
    let cost = k * (8 / m.min(n)).max(1);
    loop {
        let (blocks, work) = (batch * m.div_ceil(height) * n.div_ceil(width), (height * width).saturating_mul(cost));
        if height.max(width) <= if m.min(n) <= SKINNY { 32 } else { 64 }
            || work < 2 * TASK
            || (work / TASK / blocks / blocks == 0)
        {
            return (height, width);
        }
        if height > width {
            height = height.div_ceil(2).next_multiple_of(if n <= SKINNY { 4 } else { 6 });
        } else {
            width = width.div_ceil(2).next_multiple_of(if width > 64 { 64 } else { 16 });
        }
    }
}

/// `c = a b`, or `c += a b`, on this thread.
///
/// # Safety
/// The matrices exist and fit together; `c` has adjacent columns, and nothing else touches it.
pub(super) unsafe fn multiply<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    // SAFETY: the caller's promise.
    unsafe { multiply_onto(a, b, if accumulate { Addend::Output } else { Addend::Nothing }, c) }
}

unsafe fn multiply_onto<L: Lane>(a: Matrix<L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>) {
    let (m, k, n) = (c.rows, a.columns, c.columns);
    let (few, are_dots) = (m.min(n), a.column_stride == 1 && b.row_stride == 1);
    // SAFETY: the caller's promise, and the strides that each kernel asks for.
    unsafe {
        if m * n * k <= TINY {
            plain(a, b, addend, c);
        } else if are_dots && m * n == 1 {
            let [left, right] = [a, b].map(|vector| slice::from_raw_parts(vector.at(0, 0), k));
            start(addend, c).at(0, 0).write(dot(left, right).plus(c.at(0, 0).read()));
        } else if are_dots && few <= SKINNY && k >= 16 * few {
            match m <= n {
                true => skinny::add_dots(a, b, start(addend, c)),
                false => skinny::add_dots(b.transposed(), a.transposed(), start(addend, c).transposed()),
            }
        } else if m == 1 && b.column_stride == 1 && n > 1 {
            skinny::add_scaled_rows(a, b, start(addend, c));
        } else if n == 1 && a.row_stride == 1 && c.row_stride == 1 && m > 1 {
            skinny::add_scaled_rows(b.transposed(), a.transposed(), start(addend, c).transposed());
        } else {
            gemm::multiply(a, b, addend, c);
        }
    }
}

/// `c`, holding the addend.
unsafe fn start<L: Lane>(addend: Addend<L>, c: Matrix<L>) -> Matrix<L> {
    for row in 0..c.rows {
        // SAFETY: the row lies within `c`, and the addend is as long.
        unsafe {
            match addend {
                Addend::Nothing => super::strided::fill(c.at(row, 0), L::default(), c.columns),
                Addend::Row(values) => c.at(row, 0).copy_from_nonoverlapping(values.at(0), c.columns),
                Addend::Output => break,
            }
        }
    }
    c
}

/// Takes two columns at a time, which halves the work of the loops themselves.
unsafe fn plain<L: Lane>(a: Matrix<L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>) {
    for row in 0..c.rows {
        let mut column = 0;
        while column < c.columns {
            let next = (column + 1).min(c.columns - 1);
            let (mut left, mut first, mut second) = (a.at(row, 0), b.at(0, column), b.at(0, next));
            let places = [c.at(row, column), c.at(row, next)];
            // SAFETY: every element that is read or written lies within its matrix.
            unsafe {
                let mut sums = match addend {
                    Addend::Nothing => [L::default(); 2],
                    Addend::Output => places.map(|place| place.read()),
                    Addend::Row(values) => [column, next].map(|at| values.at(at).read()),
                };
                for _ in 0..a.columns {
                    sums =
                        [sums[0].plus(left.read().times(first.read())), sums[1].plus(left.read().times(second.read()))];
                    left = left.wrapping_add(a.column_stride);
                    (first, second) = (first.wrapping_add(b.row_stride), second.wrapping_add(b.row_stride));
                }
                places[0].write(sums[0]);
                places[1].write(sums[1]);
            }
            column += 2;
        }
    }
}

fn dot<L: Lane>(a: &[L], b: &[L]) -> L {
    if a.len() > 1 << 14 {
        let half = (a.len() / 2).next_multiple_of(WAYS);
        return dot(&a[..half], &b[..half]).plus(dot(&a[half..], &b[half..]));
    }
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<WAYS>(), b.as_chunks::<WAYS>());
    vectorized(
        #[inline(always)]
        move || {
            let mut ways = [L::default(); WAYS];
            for (a, b) in a.iter().zip(b) {
                for way in 0..WAYS {
                    ways[way] = a[way].times_plus(b[way], ways[way]);
                }
            }
            a_tail.iter().zip(b_tail).fold(Sum::tree(ways), |sum, (&a, &b)| a.times_plus(b, sum))
        },
    )
}
