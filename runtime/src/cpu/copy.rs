//! Copies between layouts and dtypes.

use super::math::Lane;
use super::strided::{Strided, Walk};
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Scratch, Shared, TILE};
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
    let (from_stride, to_stride, bands) = (source.strides()[written], target.strides()[read], rows.div_ceil(BLOCK));
    parallel_ranges(from_planes.len() * bands, GRAIN / (rows.min(BLOCK) * columns), &|range| {
        for band in range {
            let (from, to) = (from.at(from_planes.offset(band / bands)), to.at(to_planes.offset(band / bands)));
            let first_row = band % bands * BLOCK;
            for first_column in (0..columns).step_by(BLOCK) {
                for row in first_row..rows.min(first_row + BLOCK) {
                    for column in first_column..columns.min(first_column + BLOCK) {
                        // SAFETY: the element is in both tensors, and in this task's band alone.
                        unsafe { to.add(row * to_stride + column).write(from.add(column * from_stride + row).read()) };
                    }
                }
            }
        }
    })
}
