//! The general matrix product on one thread: a block of the right operand is packed into the L2 cache, and each few
//! rows of the left sweep it with their sums held in registers.

use super::math::Lane;
use super::matmul::{Addend, Matrix};
use super::tile::Scratch;
use super::vector::{Vector, dispatched};

/// Rows of the output held in registers.
const ROWS: usize = 6;
/// The most terms summed between two visits to the output.
const DEPTH: usize = 384;
/// Bytes in one packed row of the right operand.
const BREADTH: usize = 1024;
/// Rows of a transposed left operand that are gathered at once: whole cache lines, and a multiple of `ROWS`.
const BAND: usize = 48;
/// How many rows ahead a strided copy asks for its source.
const AHEAD: usize = 12;
/// An operand that spans no more bytes than this stays in the L1 cache, and is read where it lies.
const NEARBY: usize = 24 << 10;

/// A matrix whose element is at the sum of its row's offset and its column's.
#[derive(Clone, Copy)]
pub(super) struct Indexed<'a, L> {
    pub(super) data: *const L,
    pub(super) rows: &'a [usize],
    pub(super) columns: &'a [usize],
}

dispatched! {
    /// As [`super::matmul::multiply`], for sizes that are not zero.
    pub(super) unsafe fn multiply = product(a: Matrix<L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>);
    /// For a `b` of one panel, whose rows are padded to whole vectors.
    pub(super) unsafe fn multiply_indexed = indexed(a: Indexed<'_, L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>);
    /// Copies between matrices of one shape. The target's columns are adjacent.
    pub(super) unsafe fn copy = copy_matrix(source: Matrix<L>, target: Matrix<L>);
    /// As `copy`, and fills each row of the target with zeros up to a whole vector.
    pub(super) unsafe fn pack = pack_panel(source: Matrix<L>, target: Matrix<L>);
    unsafe fn measure = measure_vectors(sizes: &mut [usize; 2]);
}

/// The lanes in a vector, and the columns in a panel: a block of sums that fills the registers.
pub(super) fn vector_sizes<L: Lane>() -> [usize; 2] {
    let mut sizes = [0; 2];
    // SAFETY: it asks for nothing.
    unsafe { measure::<L>(&mut sizes) };
    sizes
}

#[inline(always)]
unsafe fn measure_vectors<L: Lane, V: Vector<L>>(sizes: &mut [usize; 2]) {
    *sizes = [V::LANES, V::WIDTH * V::LANES];
}

/// Cuts `terms` evenly.
fn depth_of(terms: usize) -> usize {
    terms.div_ceil(terms.div_ceil(DEPTH).max(1)).max(1)
}

#[inline(always)]
unsafe fn product<L: Lane, V: Vector<L>>(a: Matrix<L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>) {
    let (k, breadth, panel) = (a.columns, BREADTH / size_of::<L>(), V::WIDTH * V::LANES);
    let depth = depth_of(k);
    let is_nearby = |stride: usize| depth * stride * size_of::<L>() <= NEARBY;
    let packs =
        b.column_stride != 1 || !c.columns.is_multiple_of(V::LANES) || (c.rows > 2 * ROWS && !is_nearby(b.row_stride));
    let gathers = a.row_stride == 1 && !is_nearby(a.column_stride);
    let packed = packs.then(|| Scratch::new(depth * breadth.min(c.columns.next_multiple_of(panel)) * size_of::<L>()));
    let slivers = gathers.then(|| Scratch::new(depth * BAND * size_of::<L>()));
    for column in (0..c.columns).step_by(breadth) {
        let columns = column..c.columns.min(column + breadth);
        for first in (0..k).step_by(depth) {
            let terms = first..k.min(first + depth);
            let (a, b) = (a.block(0..c.rows, terms.clone()), b.block(terms, columns.clone()));
            let addend = if first == 0 { addend.skipping(column) } else { Addend::Output };
            let panels = Panels { b, packed: packed.as_ref().map(Scratch::start) };
            // SAFETY: the blocks lie within the matrices, and the buffers were sized for the largest of them.
            unsafe {
                for first in (0..if packs { b.columns } else { 0 }).step_by(panel) {
                    let target = panels.at::<V>(first);
                    pack(b.block(0..b.rows, first..first + target.columns), target);
                }
                sweep::<L, V>(
                    a,
                    slivers.as_ref().map(Scratch::start),
                    panels,
                    addend,
                    c.block(0..c.rows, columns.clone()),
                );
            }
        }
    }
}

/// A block of the right operand, and where its packed copy lies if it has one.
#[derive(Clone, Copy)]
struct Panels<L> {
    b: Matrix<L>,
    packed: Option<*mut L>,
}

impl<L: Lane> Panels<L> {
    #[inline(always)]
    fn at<V: Vector<L>>(self, first: usize) -> Matrix<L> {
        let (rows, columns) = (self.b.rows, (V::WIDTH * V::LANES).min(self.b.columns - first));
        match self.packed {
            Some(packed) => Matrix::padded(packed.wrapping_add(first * rows), rows, columns, V::LANES),
            None => self.b.block(0..rows, first..first + columns),
        }
    }
}

/// Multiplies each few rows by every panel.
#[inline(always)]
unsafe fn sweep<L: Lane, V: Vector<L>>(
    a: Matrix<L>,
    slivers: Option<*mut L>,
    panels: Panels<L>,
    addend: Addend<L>,
    c: Matrix<L>,
) {
    for row in (0..c.rows).step_by(ROWS) {
        let rows = row..c.rows.min(row + ROWS);
        let mut sliver = a.block(rows.clone(), 0..a.columns);
        // SAFETY: the rows lie within `a` and `c`, and the buffer holds a band.
        unsafe {
            if let Some(slivers) = slivers.filter(|_| rows.len() == ROWS) {
                if row % BAND == 0 {
                    gather::<L, V>(a.block(row..c.rows.min(row + BAND), 0..a.columns), slivers);
                }
                sliver = Matrix::dense(slivers.add(row % BAND * a.columns), a.columns, ROWS).transposed();
            }
            let starts = std::array::from_fn(|row| sliver.at(row.min(sliver.rows - 1), 0).cast_const());
            for first in (0..c.columns).step_by(V::WIDTH * V::LANES) {
                let (b, stride) = (panels.at::<V>(first), sliver.column_stride);
                let c = c.block(rows.clone(), first..first + b.columns);
                any_block::<L, V>(starts, (0..a.columns).map(move |term| term * stride), b, addend.skipping(first), c);
            }
        }
    }
}

/// Copies each whole `ROWS` adjacent rows of `a` together, term after term.
#[inline(always)]
unsafe fn gather<L: Lane, V: Vector<L>>(a: Matrix<L>, slivers: *mut L) {
    for term in 0..a.columns {
        for row in (0..a.rows).step_by(64 / size_of::<L>()) {
            // SAFETY: any address will do.
            unsafe { V::prefetch(a.at(row, term + AHEAD)) };
        }
        for sliver in 0..a.rows / ROWS {
            let (source, place) = (a.data.at(term * a.column_stride + sliver * ROWS), sliver * a.columns + term);
            // SAFETY: these are `ROWS` adjacent elements of `a`, and the buffer holds as many as `a`.
            unsafe { slivers.add(place * ROWS).copy_from_nonoverlapping(source, ROWS) };
        }
    }
}

#[inline(always)]
unsafe fn indexed<L: Lane, V: Vector<L>>(a: Indexed<L>, b: Matrix<L>, addend: Addend<L>, c: Matrix<L>) {
    let (k, depth) = (a.columns.len(), depth_of(a.columns.len()));
    for first in (0..k.max(1)).step_by(depth) {
        let terms = first..k.min(first + depth);
        let (offsets, b) = (&a.columns[terms.clone()], b.block(terms, 0..b.columns));
        let addend = if first == 0 { addend } else { Addend::Output };
        for (at, rows) in a.rows.chunks(ROWS).enumerate() {
            let starts = std::array::from_fn(|row| a.data.wrapping_add(rows[row.min(rows.len() - 1)]));
            let c = c.block(at * ROWS..at * ROWS + rows.len(), 0..c.columns);
            // SAFETY: the caller's promise.
            unsafe { any_block::<L, V>(starts, offsets.iter().copied(), b, addend, c) };
        }
    }
}

#[inline(always)]
unsafe fn pack_panel<L: Lane, V: Vector<L>>(source: Matrix<L>, target: Matrix<L>) {
    // SAFETY: the caller's promise.
    unsafe {
        if !target.columns.is_multiple_of(V::LANES) {
            for row in 0..target.rows {
                V::splat(L::default()).store(target.at(row, target.columns / V::LANES * V::LANES));
            }
        }
        copy(source, target);
    }
}

#[inline(always)]
unsafe fn copy_matrix<L: Lane, V: Vector<L>>(source: Matrix<L>, target: Matrix<L>) {
    let Matrix { rows, columns, .. } = source;
    // SAFETY: every element that is read or written lies within its matrix.
    unsafe {
        if source.column_stride == 1 {
            for row in 0..rows {
                for column in (0..columns).step_by(V::LANES) {
                    let (from, to, room) = (source.at(row, column), target.at(row, column), columns - column);
                    V::prefetch(from.wrapping_add(AHEAD * source.row_stride));
                    if room >= V::LANES {
                        V::load(from).store(to)
                    } else {
                        V::load_first(from, room).store_first(to, room)
                    }
                }
            }
        } else if source.row_stride == 1 {
            // The side that lies farther apart is walked in streams, and its next streams are prefetched.
            let (down, across) = (rows.div_ceil(V::LANES), columns.div_ceil(V::LANES));
            let streams_source = source.column_stride >= target.row_stride;
            for outer in 0..if streams_source { across } else { down } {
                for inner in 0..if streams_source { down } else { across } {
                    let (row, column) = if streams_source { (inner, outer) } else { (outer, inner) };
                    let (row, column) = (row * V::LANES, column * V::LANES);
                    let (next, stride) = match streams_source {
                        true => (source.at(row, column + V::LANES), source.column_stride),
                        false => (target.at(row + V::LANES, column), target.row_stride),
                    };
                    for stream in 0..V::LANES {
                        V::prefetch(next.wrapping_add(stream * stride));
                    }
                    let area = (row..rows.min(row + V::LANES), column..columns.min(column + V::LANES));
                    transpose::<L, V>(source.block(area.0.clone(), area.1.clone()), target.block(area.0, area.1));
                }
            }
        } else {
            for row in 0..rows {
                (0..columns).for_each(|column| target.at(row, column).write(source.at(row, column).read()));
            }
        }
    }
}

/// Copies up to a square of vectors, from adjacent rows to adjacent columns.
#[inline(always)]
unsafe fn transpose<L: Lane, V: Vector<L>>(source: Matrix<L>, target: Matrix<L>) {
    // SAFETY: only elements of the matrices are touched, and no vector has more than 16 lanes.
    unsafe {
        if source.rows == V::LANES && source.columns == V::LANES {
            return V::transpose(source.at(0, 0), source.column_stride, target.at(0, 0), target.row_stride);
        }
        let mut square = [V::splat(L::default()); 16];
        for (column, vector) in square.iter_mut().enumerate().take(source.columns) {
            *vector = V::load_first(source.at(0, column), source.rows);
        }
        let lanes = square.as_mut_ptr().cast();
        V::transpose(lanes, V::LANES, lanes, V::LANES);
        for (row, vector) in square.iter().enumerate().take(source.rows) {
            vector.store_first(target.at(row, 0), source.columns);
        }
    }
}

/// Picks the smallest block of registers that holds `c`.
#[inline(always)]
unsafe fn any_block<L: Lane, V: Vector<L>>(
    starts: [*const L; ROWS],
    offsets: impl Iterator<Item = usize>,
    b: Matrix<L>,
    addend: Addend<L>,
    c: Matrix<L>,
) {
    macro_rules! with_vectors {
        ($count:literal) => {
            match c.rows {
                ..=2 => block::<L, V, 2, $count>(starts, offsets, b, addend, c),
                3..=4 => block::<L, V, 4, $count>(starts, offsets, b, addend, c),
                _ => block::<L, V, ROWS, $count>(starts, offsets, b, addend, c),
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match c.columns.div_ceil(V::LANES) {
            1 => with_vectors!(1),
            3 if const { V::WIDTH > 2 } => with_vectors!(3),
            4 if const { V::WIDTH > 2 } => with_vectors!(4),
            _ => with_vectors!(2),
        }
    }
}

/// Repeats the body for each row below `$count`, so that the sums are never indexed by a variable.
macro_rules! each_row {
    ($row:ident < $count:expr => $body:expr) => { each_row!(@ $row, $count, $body, 0 1 2 3 4 5) };
    (@ $row:ident, $count:expr, $body:expr, $($index:literal)*) => {
        $(if $index < $count { let $row: usize = $index; $body })*
    };
}

/// One block of the output, `R` rows by `N` vectors. A missing row repeats the last one, and is not stored.
#[inline(always)]
unsafe fn block<L: Lane, V: Vector<L>, const R: usize, const N: usize>(
    starts: [*const L; ROWS],
    offsets: impl Iterator<Item = usize>,
    b: Matrix<L>,
    addend: Addend<L>,
    c: Matrix<L>,
) {
    // SAFETY: each start has an element at each offset, `b` has `N` vectors for each, and only `c` is stored.
    unsafe {
        let mut sums = [[V::splat(L::default()); N]; ROWS];
        each_row!(row < R => for vector in 0..N { V::prefetch(c.at(row, 0).wrapping_add(vector * V::LANES)) });
        let mut line = b.at(0, 0);
        for offset in offsets {
            let mut terms = [V::splat(L::default()); N];
            for (vector, term) in terms.iter_mut().enumerate() {
                *term = V::load(line.add(vector * V::LANES));
            }
            each_row!(row < R => {
                let scale = V::splat(starts[row].add(offset).read());
                for (sum, term) in sums[row].iter_mut().zip(terms) {
                    *sum = scale.times_plus(term, *sum);
                }
            });
            line = line.wrapping_add(b.row_stride);
        }
        let (extra, extra_stride) = match addend {
            Addend::Nothing => (std::ptr::null_mut(), 0),
            Addend::Output => (c.at(0, 0), c.row_stride),
            Addend::Row(row) => (row.at(0), 0),
        };
        each_row!(row < R => if row < c.rows {
            store(sums[row], extra.wrapping_add(row * extra_stride), c.data.at(row * c.row_stride), c.columns);
        });
    }
}

/// Stores a row of sums, the last vector perhaps in part, plus the row at `extra` unless that is null.
#[inline(always)]
unsafe fn store<L: Lane, V: Vector<L>, const N: usize>(
    mut sums: [V; N],
    extra: *const L,
    target: *mut L,
    count: usize,
) {
    let room = |vector: usize| if vector + 1 < N { V::LANES } else { count - vector * V::LANES };
    // SAFETY: no more than `count` elements are touched.
    unsafe {
        if !extra.is_null() {
            for (vector, sum) in sums.iter_mut().enumerate() {
                *sum = V::load_first(extra.add(vector * V::LANES), room(vector)).plus(*sum);
            }
        }
        for (vector, sum) in sums.iter().enumerate() {
            sum.store_first(target.add(vector * V::LANES), room(vector));
        }
    }
}
