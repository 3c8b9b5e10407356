//! Matrix products: cuts a batch of them into blocks for the threads, and picks a kernel for each block's shape.

use std::ops::Range;
use std::slice;

use super::fold::{Fold, Sum, WAYS};
use super::math::Lane;
use super::simd::vectorized;
use super::strided::Walk;
use super::threads::parallel_ranges;
use super::tile::Shared;
use crate::{Result, Tensor};

/// Up to this many multiplications, a plain loop beats any set-up.
const TINY: usize = 256;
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

impl<L: Lane> Matrix<L> {
    pub(super) fn dense(data: *mut L, rows: usize, columns: usize) -> Self {
        Self { data: Shared::new(data), rows, columns, row_stride: columns, column_stride: 1 }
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

pub(super) fn matmul<L: Lane>(left: &Tensor, right: &Tensor, accumulate: bool, output: &Tensor) -> Result<()> {
    let (a, b, c) = (Matrix::<L>::of(left), Matrix::of(right), Matrix::of(output));
    let (m, k, n) = (c.rows, a.columns, c.columns);
    if output.numel() == 0 {
        return Ok(());
    }
    let work = (m * n).saturating_mul(k.max(1));
    if output.ndim() == 2 && work <= TASK / 8 {
        // SAFETY: the op checked that the three matrices fit together.
        unsafe { multiply(a, b, accumulate, c) };
        return Ok(());
    }
    let [lefts, rights] = [left, right].map(|tensor| Walk::over(tensor, |dim| dim + 2 < tensor.ndim()));
    let (height, width) = block_shape(lefts.len(), m, k, n);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let grain = if down * across == 1 { TASK / work.max(TINY) } else { 1 };
    parallel_ranges(lefts.len() * down * across, grain, &|blocks| {
        for block in blocks {
            let (batch, row, column) =
                (block / (down * across), block / across % down * height, block % across * width);
            let (rows, columns) = (row..m.min(row + height), column..n.min(column + width));
            let a = a.shifted(lefts.offset(batch)).block(rows.clone(), 0..k);
            let b = b.shifted(rights.offset(batch)).block(0..k, columns.clone());
            // SAFETY: the blocks fit together, and each block of the output belongs to one task.
            unsafe { multiply(a, b, accumulate, c.shifted(batch * m * n).block(rows, columns)) };
        }
    })
}

/// Halves the longer side until there are blocks enough to share out; large blocks pack their operands less often.
fn block_shape(batch: usize, m: usize, k: usize, n: usize) -> (usize, usize) {
    let (mut height, mut width) = (m, n);
    // A matrix-vector product waits for memory, not for arithmetic.
    let cost = if m.min(n) == 1 { 8 * k } else { k };
    loop {
        let (blocks, work) = (batch * m.div_ceil(height) * n.div_ceil(width), (height * width).saturating_mul(cost));
        if height.max(width) <= 64 || work < 2 * TASK || (work / TASK / blocks / blocks == 0) {
            return (height, width);
        }
        if height > width {
            height = height.div_ceil(2).next_multiple_of(6);
        } else {
            width = width.div_ceil(2).next_multiple_of(64);
        }
    }
}

/// `c = a b`, or `c += a b`, on this thread.
///
/// # Safety
/// The matrices exist and fit together; `c` has adjacent columns, and nothing else touches it.
pub(super) unsafe fn multiply<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    let (m, k, n) = (c.rows, a.columns, c.columns);
    // SAFETY: the caller's promise, and the strides that each kernel asks for.
    unsafe {
        if m * n * k <= TINY {
            plain(a, b, accumulate, c);
        } else if m == 1 && b.column_stride == 1 && n > 1 {
            scaled_rows(a, b, accumulate, c);
        } else if n == 1 && a.row_stride == 1 && c.row_stride == 1 && m > 1 {
            scaled_rows(b.transposed(), a.transposed(), accumulate, c.transposed());
        } else if m.min(n) == 1 && a.column_stride == 1 && b.row_stride == 1 {
            dots(a, b, accumulate, c);
        } else {
            super::gemm::multiply(a, b, accumulate, c);
        }
    }
}

/// Takes two columns at a time, which halves the work of the loops themselves.
unsafe fn plain<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    for row in 0..c.rows {
        let mut column = 0;
        while column < c.columns {
            let next = (column + 1).min(c.columns - 1);
            let (mut left, mut first, mut second) = (a.at(row, 0), b.at(0, column), b.at(0, next));
            let places = [c.at(row, column), c.at(row, next)];
            // SAFETY: every element that is read or written lies within its matrix.
            unsafe {
                let mut sums = if accumulate { places.map(|place| place.read()) } else { [L::default(); 2] };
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

/// For `a` with adjacent columns and `b` with adjacent rows.
unsafe fn dots<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    for (row, column) in (0..c.rows).flat_map(|row| (0..c.columns).map(move |column| (row, column))) {
        // SAFETY: the row and the column are adjacent elements of their matrices, and the place lies within `c`.
        unsafe {
            let [left, right] = [a.at(row, 0), b.at(0, column)].map(|start| slice::from_raw_parts(start, a.columns));
            let (place, sum) = (c.at(row, column), dot(left, right));
            place.write(if accumulate { place.read().plus(sum) } else { sum });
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

/// For one row `a`, and `b` and `c` whose columns are adjacent.
unsafe fn scaled_rows<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    // SAFETY: each slice is a row of its matrix, and `c` is initialised before it is read.
    unsafe {
        if !accumulate {
            super::strided::fill(c.at(0, 0), L::default(), c.columns);
        }
        let sums = slice::from_raw_parts_mut(c.at(0, 0), c.columns);
        vectorized(
            #[inline(always)]
            move || {
                for at in 0..a.columns {
                    let (scale, row) = (a.at(0, at).read(), slice::from_raw_parts(b.at(at, 0), c.columns));
                    for (sum, &x) in sums.iter_mut().zip(row) {
                        *sum = scale.times_plus(x, *sum);
                    }
                }
            },
        );
    }
}
