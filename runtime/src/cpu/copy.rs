//! Copies between layouts and dtypes.

use super::math::Lane;
use super::strided::{Strided, Walk};
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Scratch, Shared, TILE};
use super::vector::{Vector, dispatched};
use crate::{Result, Tensor};

/// The side of the squares in which a transposing copy works, so that both sides use whole cache lines.
const BLOCK: usize = 32;

pub(super) fn copy(source: &Tensor, target: &Tensor) -> Result<()> {
    if source.dtype() == target.dtype() && source.numel() >= BLOCK * BLOCK {
        let adjacent =
            |tensor: &Tensor| (0..tensor.ndim()).find(|&dim| tensor.strides()[dim] == 1 && tensor.shape()[dim] > 3);
        if let (Some(read), Some(written)) = (adjacent(source), adjacent(target))
            && read != written
        {
            return with_word!(source.dtype(), W => transpose::<W>(source, target, read, written));
        }
    }
    with_lane!(source.dtype(), L => convert::<L>(&Strided::of(source), &Strided::of(target), source.numel()))
}

fn convert<L: Lane>(source: &Strided, target: &Strided, count: usize) -> Result<()> {
    parallel_ranges(count, 2 * GRAIN, &|points| {
        let scratch = Scratch::new(points.len().min(TILE) * size_of::<L>());
        for start in points.clone().step_by(TILE) {
            let len = TILE.min(points.end - start);
            let place = target.direct(L::DTYPE, 0, start, len).map(<*mut u8>::cast);
            // SAFETY: the points exist in both, belong to this task alone, and fit in the tile.
            unsafe {
                let tile = source.load::<L>(0, start, len, place.unwrap_or(scratch.start()));
                if place != Some(tile.cast_mut()) {
                    target.store(0, start, len, tile);
                }
            }
        }
    })
}

/// The source is adjacent along `read`, and the target along `written`.
fn transpose<W: Copy>(source: &Tensor, target: &Tensor, read: usize, written: usize) -> Result<()> {
    let [from_planes, to_planes] =
        [source, target].map(|tensor| Walk::over(tensor, |dim| dim != read && dim != written));
    let (from, to) = (Shared::<W>::of(source), Shared::<W>::of(target));
    let (rows, columns) = (source.shape()[read], source.shape()[written]);
    let (from_stride, to_stride, bands) = (source.strides()[written], target.strides()[read], (rows / BLOCK).max(1));
    parallel_ranges(from_planes.len() * bands, 2 * GRAIN / (rows.min(BLOCK) * columns), &|range| {
        for band in range {
            let (from, to) = (from.at(from_planes.offset(band / bands)), to.at(to_planes.offset(band / bands)));
            // A short last band joins the one before it, which leaves room for a whole square.
            let first_row = band % bands * BLOCK;
            let height = if band % bands + 1 == bands { rows - first_row } else { BLOCK };
            let (sizes, strides) = ([height, columns], [from_stride, to_stride]);
            // SAFETY: the band is in both tensors and in this task alone; moving a float keeps its bits.
            unsafe {
                let (from, to) = (from.add(first_row), to.add(first_row * to_stride));
                match size_of::<W>() {
                    4 => transpose_band::<f32>(from.cast(), to.cast(), sizes, strides),
                    8 => transpose_band::<f64>(from.cast(), to.cast(), sizes, strides),
                    _ => by_elements(from, to, sizes, strides),
                }
            }
        }
    })
}

dispatched! {
    unsafe fn transpose_band = by_squares(from: *const L, to: *mut L, sizes: [usize; 2], strides: [usize; 2]);
}

/// Like `by_elements`. The squares at the far edges overlap their neighbours.
#[inline(always)]
unsafe fn by_squares<L: Lane, V: Vector<L>>(from: *const L, to: *mut L, sizes: [usize; 2], strides: [usize; 2]) {
    let ([rows, columns], [from_stride, to_stride]) = (sizes, strides);
    // SAFETY: the caller's promise; each square lies within the band.
    unsafe {
        if rows.min(columns) < V::LANES {
            return by_elements(from, to, sizes, strides);
        }
        for column in 0..columns.div_ceil(V::LANES) {
            for row in 0..rows.div_ceil(V::LANES) {
                let (row, column) =
                    ((row * V::LANES).min(rows - V::LANES), (column * V::LANES).min(columns - V::LANES));
                V::transpose(
                    from.add(column * from_stride + row),
                    from_stride,
                    to.add(row * to_stride + column),
                    to_stride,
                );
            }
        }
    }
}

/// Moves `rows` by `columns` elements, which must exist on both sides, from `[column, row]` to `[row, column]`.
unsafe fn by_elements<W: Copy>(from: *const W, to: *mut W, [rows, columns]: [usize; 2], strides: [usize; 2]) {
    for first_column in (0..columns).step_by(BLOCK) {
        for row in 0..rows {
            for column in first_column..columns.min(first_column + BLOCK) {
                // SAFETY: the caller's promise.
                unsafe { to.add(row * strides[1] + column).write(from.add(column * strides[0] + row).read()) };
            }
        }
    }
}
