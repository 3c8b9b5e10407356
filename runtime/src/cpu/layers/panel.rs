//! Small matrices whose rows are padded to whole vectors, and products into them that need no packing.

use std::slice;

use super::rows::Float;
use crate::cpu::matmul::Matrix;
use crate::cpu::tile::Scratch;
use crate::cpu::vector::{self, Vector, Vectorized};

/// The lanes of the widest vector.
const PADDING: usize = 16;

/// A matrix in scratch memory, which starts as zeros.
pub(super) struct Panel<L> {
    matrix: Matrix<L>,
    _memory: Scratch,
}

impl<L: Float> Panel<L> {
    pub(super) fn new(rows: usize, columns: usize) -> Self {
        let mut stride = columns.next_multiple_of(PADDING);
        if stride.is_multiple_of(128) {
            // Otherwise a column would fall in only a few sets of the cache.
            stride += PADDING;
        }
        let memory = Scratch::new(rows * stride * size_of::<L>());
        let matrix = Matrix::dense(memory.start(), rows, stride).block(0..rows, 0..columns);
        let mut panel = Self { matrix, _memory: memory };
        panel.clear();
        panel
    }

    pub(super) fn clear(&mut self) {
        // SAFETY: the memory has this many elements, and zero bits are a float.
        unsafe { self.matrix.at(0, 0).write_bytes(0, self.matrix.rows * self.matrix.row_stride) };
    }

    #[inline(always)]
    pub(super) fn matrix(&self) -> Matrix<L> {
        self.matrix
    }

    /// The first rows and columns.
    #[inline(always)]
    pub(super) fn corner(&self, rows: usize, columns: usize) -> Matrix<L> {
        assert!(rows <= self.matrix.rows && columns <= self.matrix.columns);
        self.matrix.block(0..rows, 0..columns)
    }

    #[inline(always)]
    pub(super) fn row(&mut self, row: usize) -> &mut [L] {
        assert!(row < self.matrix.rows);
        // SAFETY: the row lies within the memory, which is initialised.
        unsafe { slice::from_raw_parts_mut(self.matrix.at(row, 0), self.matrix.columns) }
    }

    /// All the rows, of a panel that is `N` wide and needs no padding.
    #[inline(always)]
    pub(super) fn arrays<const N: usize>(&mut self) -> &mut [[L; N]] {
        assert!(self.matrix.row_stride == N);
        // SAFETY: the rows are adjacent, and initialised.
        unsafe { slice::from_raw_parts_mut(self.matrix.at(0, 0).cast(), self.matrix.rows) }
    }
}

/// # Safety
/// Both matrices exist, have one shape and do not overlap; `to` has adjacent columns, and nothing else touches it.
#[inline(never)]
pub(super) unsafe fn copy<L: Float>(from: Matrix<L>, to: Matrix<L>) {
    vector::dispatch(Transfer { from, to });
}

struct Transfer<L> {
    from: Matrix<L>,
    to: Matrix<L>,
}

impl<L: Float> Vectorized<L> for Transfer<L> {
    #[inline(always)]
    unsafe fn run<V: Vector<L>>(self) {
        let Self { from, to } = self;
        let (mut rows, mut columns) = (to.rows, to.columns / V::LANES * V::LANES);
        // SAFETY: every element that is touched lies within its matrix.
        unsafe {
            if from.column_stride <= 1 {
                for row in 0..rows {
                    for column in (0..columns).step_by(V::LANES) {
                        let source = from.at(row, column);
                        let values = if from.column_stride == 0 { V::splat(source.read()) } else { V::load(source) };
                        values.store(to.at(row, column));
                    }
                }
            } else if from.row_stride == 1 {
                rows = rows / V::LANES * V::LANES;
                for column in (0..columns).step_by(V::LANES) {
                    for row in (0..rows).step_by(V::LANES) {
                        V::transpose(from.at(row, column), from.column_stride, to.at(row, column), to.row_stride);
                    }
                }
            } else {
                columns = 0;
            }
            for row in if columns < to.columns { 0 } else { rows }..to.rows {
                for column in if row < rows { columns } else { 0 }..to.columns {
                    to.at(row, column).write(from.at(row, column).read());
                }
            }
        }
    }
}

/// `c = a b`, or `c += a b`.
///
/// # Safety
/// The matrices exist and fit together. `b` and `c` lie in panels, a multiple of 16 columns in, and nothing else touches `c`,
/// whose columns up to the next whole vector are overwritten too.
#[inline(never)]
pub(super) unsafe fn product<L: Float>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    vector::dispatch(Product { a, b, accumulate, c });
}

#[derive(Clone, Copy)]
struct Product<L> {
    a: Matrix<L>,
    b: Matrix<L>,
    accumulate: bool,
    c: Matrix<L>,
}

impl<L: Float> Vectorized<L> for Product<L> {
    #[inline(always)]
    unsafe fn run<V: Vector<L>>(self) {
        let mut column = 0;
        while column < self.c.columns {
            let left = (self.c.columns - column).div_ceil(V::LANES);
            // SAFETY: the strip lies within the padded rows.
            column += unsafe {
                match left {
                    8.. if self.c.rows == 1 => self.blocks::<V, 1, 8>(0, column) * 8,
                    1 => self.strip::<V, 1>(column),
                    _ => self.strip::<V, 2>(column),
                }
            } * V::LANES;
        }
    }
}

impl<L: Float> Product<L> {
    /// All rows of `N` vectors from `column`. Gives `N`.
    #[inline(always)]
    unsafe fn strip<V: Vector<L>, const N: usize>(self, column: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let row = if V::WIDTH > 2 { self.blocks::<V, 8, N>(0, column) } else { self.blocks::<V, 6, N>(0, column) };
            let row = self.blocks::<V, 4, N>(row, column);
            let row = self.blocks::<V, 2, N>(row, column);
            self.blocks::<V, 1, N>(row, column);
        }
        N
    }

    /// As many blocks of `R` rows and `N` vectors as fit below `first`. Gives the first row that is left.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "plain counted loops unroll, which keeps the sums in registers")]
    unsafe fn blocks<V: Vector<L>, const R: usize, const N: usize>(self, mut first: usize, column: usize) -> usize {
        let Self { a, b, accumulate, c } = self;
        while first + R <= c.rows {
            // SAFETY: the rows lie within `a` and `c`, and the vectors within the padded rows of `b` and `c`.
            unsafe {
                let mut sums = [[V::splat(L::ZERO); N]; R];
                let (mut left, mut right) = (a.at(first, 0), b.at(0, column));
                for _ in 0..a.columns {
                    let mut terms = [V::splat(L::ZERO); N];
                    for vector in 0..N {
                        terms[vector] = V::load(right.add(vector * V::LANES));
                    }
                    for row in 0..R {
                        let scale = V::splat(left.add(row * a.row_stride).read());
                        for vector in 0..N {
                            sums[row][vector] = scale.times_plus(terms[vector], sums[row][vector]);
                        }
                    }
                    (left, right) = (left.wrapping_add(a.column_stride), right.wrapping_add(b.row_stride));
                }
                for row in 0..R {
                    for vector in 0..N {
                        let (place, sum) = (c.at(first + row, column).add(vector * V::LANES), sums[row][vector]);
                        if accumulate { V::load(place).plus(sum) } else { sum }.store(place);
                    }
                }
            }
            first += R;
        }
        first
    }
}
