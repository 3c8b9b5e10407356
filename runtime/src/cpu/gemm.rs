//! The general matrix product on one thread: a block of the right operand is packed into the L2 cache, and each few
//! rows of the left sweep it with their sums held in registers.

use super::math::Lane;
use super::matmul::Matrix;
use super::tile::Scratch;
use super::vector::{self, Vector, Vectorized};

/// Rows of the output held in registers.
const ROWS: usize = 6;
/// The most terms summed between two visits to the output.
const DEPTH: usize = 384;
/// Bytes in one packed row of the right operand.
const BREADTH: usize = 1024;

/// # Safety
/// As for [`super::matmul::multiply`]; no size is zero.
pub(super) unsafe fn multiply<L: Lane>(a: Matrix<L>, b: Matrix<L>, accumulate: bool, c: Matrix<L>) {
    vector::dispatch(Product { a, b, accumulate, c });
}

struct Product<L> {
    a: Matrix<L>,
    b: Matrix<L>,
    accumulate: bool,
    c: Matrix<L>,
}

impl<L: Lane> Vectorized<L> for Product<L> {
    #[inline(always)]
    unsafe fn run<V: Vector<L>>(self) {
        let Self { a, b, accumulate, c } = self;
        let (k, breadth) = (a.columns, BREADTH / size_of::<L>());
        let depth = k.div_ceil(k.div_ceil(DEPTH));
        let packed = Scratch::new(depth * breadth.min(c.columns.next_multiple_of(V::LANES)) * size_of::<L>());
        let sliver = Scratch::new(depth * ROWS * size_of::<L>());
        for column in (0..c.columns).step_by(breadth) {
            let columns = column..c.columns.min(column + breadth);
            for first in (0..k).step_by(depth) {
                let terms = first..k.min(first + depth);
                // SAFETY: the blocks lie within the matrices, and the buffers were sized for the largest of them.
                unsafe {
                    pack::<L, V>(b.block(terms.clone(), columns.clone()), packed.start());
                    for row in (0..c.rows).step_by(ROWS) {
                        let rows = row..c.rows.min(row + ROWS);
                        let a = gathered(
                            a.block(rows.clone(), terms.clone()),
                            sliver.start(),
                            columns.len() > V::WIDTH * V::LANES,
                        );
                        sweep::<L, V>(a, packed.start(), accumulate || first > 0, c.block(rows, columns.clone()));
                    }
                }
            }
        }
    }
}

/// Copies `b` as panels of up to `V::WIDTH` vectors across, each row after row, the last padded with zeros.
#[inline(always)]
unsafe fn pack<L: Lane, V: Vector<L>>(b: Matrix<L>, packed: *mut L) {
    let panel = V::WIDTH * V::LANES;
    for first in (0..b.columns).step_by(panel) {
        let columns = panel.min(b.columns - first);
        let width = columns.next_multiple_of(V::LANES);
        let (whole_rows, whole_columns) = match (b.row_stride, b.column_stride) {
            (_, 1) => (b.rows, columns / V::LANES * V::LANES),
            (1, _) => (b.rows / V::LANES * V::LANES, columns / V::LANES * V::LANES),
            _ => (0, 0),
        };
        // SAFETY: every element read lies within `b`, and every one written within this panel.
        unsafe {
            let place = |row: usize, column: usize| packed.add(first * b.rows + row * width + column);
            if b.column_stride == 1 {
                for row in 0..whole_rows {
                    for column in (0..whole_columns).step_by(V::LANES) {
                        V::load(b.at(row, first + column)).store(place(row, column));
                    }
                }
            } else {
                for column in (0..whole_columns).step_by(V::LANES) {
                    for row in (0..whole_rows).step_by(V::LANES) {
                        V::transpose(b.at(row, first + column), b.column_stride, place(row, column), width);
                    }
                }
            }
            for row in if whole_columns < width { 0 } else { whole_rows }..b.rows {
                if whole_columns < width {
                    V::splat(L::default()).store(place(row, width - V::LANES));
                }
                for column in if row < whole_rows { whole_columns } else { 0 }..columns {
                    place(row, column).write(b.at(row, first + column).read());
                }
            }
        }
    }
}

/// `a`, copied together if it is spread over many cache lines and will be read again.
#[inline(always)]
unsafe fn gathered<L: Lane>(a: Matrix<L>, buffer: *mut L, is_reused: bool) -> Matrix<L> {
    if a.row_stride != 1 || a.rows < ROWS || !is_reused {
        return a;
    }
    for term in 0..a.columns {
        // SAFETY: the column is `ROWS` adjacent elements of `a`, and the buffer holds `ROWS` for each term.
        unsafe { buffer.add(term * ROWS).copy_from_nonoverlapping(a.at(0, term), ROWS) };
    }
    Matrix::dense(buffer, a.columns, ROWS).transposed()
}

/// Multiplies up to `ROWS` rows by every packed panel.
#[inline(always)]
unsafe fn sweep<L: Lane, V: Vector<L>>(a: Matrix<L>, packed: *const L, accumulate: bool, c: Matrix<L>) {
    let panel = V::WIDTH * V::LANES;
    for first in (0..c.columns).step_by(panel) {
        let c = c.block(0..c.rows, first..c.columns.min(first + panel));
        // SAFETY: `pack` put a panel of this many vectors here.
        unsafe {
            let b = packed.add(first * a.columns);
            match c.columns.div_ceil(V::LANES) {
                1 => block::<L, V, 1>(a, b, accumulate, c),
                3 if V::WIDTH > 2 => block::<L, V, 3>(a, b, accumulate, c),
                4 if V::WIDTH > 2 => block::<L, V, 4>(a, b, accumulate, c),
                _ => block::<L, V, 2>(a, b, accumulate, c),
            }
        }
    }
}

/// Repeats the body for each row held in registers, so that the sums are never indexed by a variable.
macro_rules! each_row {
    ($row:ident => $body:expr) => { each_row!(@ $row, $body, 0 1 2 3 4 5) };
    (@ $row:ident, $body:expr, $($index:literal)*) => { $({ let $row: usize = $index; $body })* };
}

/// One block of the output, `N` vectors wide. Missing rows repeat the last one, and are not stored.
#[inline(always)]
unsafe fn block<L: Lane, V: Vector<L>, const N: usize>(a: Matrix<L>, mut b: *const L, accumulate: bool, c: Matrix<L>) {
    // SAFETY: the rows lie within `a`, the panel has `N` vectors for each term, and only elements of `c` are stored.
    unsafe {
        let mut sums = [[V::splat(L::default()); N]; ROWS];
        let mut rows = [a.at(0, 0); ROWS];
        each_row!(row => rows[row] = a.at(row.min(a.rows - 1), 0));
        each_row!(row => for vector in 0..N { V::prefetch(c.at(row, vector * V::LANES)) });
        let mut offset = 0;
        for _ in 0..a.columns {
            let mut terms = [V::splat(L::default()); N];
            for (vector, term) in terms.iter_mut().enumerate() {
                *term = V::load(b.add(vector * V::LANES));
            }
            each_row!(row => {
                let scale = V::splat(rows[row].add(offset).read());
                for (sum, term) in sums[row].iter_mut().zip(terms) {
                    *sum = scale.times_plus(term, *sum);
                }
            });
            (b, offset) = (b.add(N * V::LANES), offset + a.column_stride);
        }
        each_row!(row => if row < c.rows {
            for (vector, &sum) in sums[row].iter().enumerate() {
                let first = vector * V::LANES;
                store(sum, accumulate, c.at(row, first), c.columns - first);
            }
        });
    }
}

/// Stores or adds a vector, or its first `room` lanes.
#[inline(always)]
unsafe fn store<L: Lane, V: Vector<L>>(sum: V, accumulate: bool, place: *mut L, room: usize) {
    #[inline(never)]
    unsafe fn partly<L: Lane>(lanes: &[L], accumulate: bool, place: *mut L) {
        for (at, &x) in lanes.iter().enumerate() {
            // SAFETY: there is room for these lanes.
            unsafe { place.add(at).write(if accumulate { place.add(at).read().plus(x) } else { x }) };
        }
    }
    // SAFETY: no more than `room` elements are touched, and no vector has more than 16 lanes.
    unsafe {
        if room >= V::LANES {
            return if accumulate { V::load(place).plus(sum) } else { sum }.store(place);
        }
        let mut lanes = [L::default(); 16];
        sum.store(lanes.as_mut_ptr());
        partly(&lanes[..room], accumulate, place);
    }
}
