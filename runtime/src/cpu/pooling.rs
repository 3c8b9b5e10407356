//! Max pooling of floats in both directions, a vector of windows at a time.

use super::gemm::vector_sizes;
use super::math::Lane;
use super::stage::{AHEAD, Axis, Spot, Stage, Tile, Tiling};
use super::strided::fill;
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Shared};
use super::vector::{Vector, dispatched};
use crate::backend::{Convolution, Window};
use crate::{DType, Result, Tensor};

/// The most outputs in a tile, whose input then fits the L1 cache.
const TILE: usize = 800;

/// Positions are whole numbers in the input's own dtype, so that one comparison chooses both a value and its position.
struct Maxima<'a, L> {
    spots: Vec<Spot>,
    /// Each tap's offset in the stage, and its distance in the input from where its window would start unpadded.
    taps: Vec<(usize, L)>,
    /// The distances between the windows of neighbouring rows, and between rows.
    row_step: usize,
    width: usize,
    rows: &'a [Window],
    /// For each column of windows, where it would start unpadded, and its first tap that is not padding.
    columns: [Vec<L>; 2],
    values: Shared<L>,
    positions: Shared<L>,
}

/// Declines windows that leave the vectors empty or are mostly padding, and planes too large for exact positions.
pub(super) fn max_pool(
    input: &Tensor,
    size: [usize; 2],
    geometry: &Convolution,
    windows: [&[Window]; 2],
    outputs: [&Tensor; 2],
) -> Result<bool> {
    let sizes = [input.size(-2)?, input.size(-1)?];
    let fits = (0..2).all(|axis| (size[axis] - 1) * geometry.dilation[axis] < sizes[axis]) && windows[1].len() > 1;
    match input.dtype() {
        DType::Float64 if fits => maxima::<f64>(input, size, geometry, windows, outputs)?,
        DType::Float32 if fits && sizes[0] * sizes[1] <= 1 << 22 => {
            maxima::<f32>(input, size, geometry, windows, outputs)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn maxima<L: Lane>(
    input: &Tensor,
    size: [usize; 2],
    geometry: &Convolution,
    windows: [&[Window]; 2],
    [values, positions]: [&Tensor; 2],
) -> Result<()> {
    let (Convolution { stride, padding, dilation, .. }, sizes) = (*geometry, [input.size(-2)?, input.size(-1)?]);
    let axes = [0, 1].map(|axis| {
        Axis::regular(sizes[axis], windows[axis].len(), [size[axis], stride[axis], padding[axis], dilation[axis]])
    });
    let ([rows, columns], width, plane) = (windows, sizes[1], sizes[0] * sizes[1]);
    let distances: Vec<_> =
        axes[0].taps.iter().flat_map(|row| axes[1].taps.iter().map(move |at| row * width as isize + at)).collect();
    let (tiling, area) = (Tiling::new::<L>(axes, input.numel() / plane, 1, TILE), rows.len() * columns.len());
    let table = |entry: &dyn Fn(usize) -> usize| (0..columns.len()).map(|at| L::from_i64(entry(at) as i64)).collect();
    let maxima = Maxima {
        spots: tiling.spots(vector_sizes::<L>()[0], [area, columns.len(), 1]),
        taps: tiling.taps().into_iter().zip(distances).map(|(tap, far)| (tap, L::from_i64(far as i64))).collect(),
        row_step: stride[0] * width,
        width,
        rows,
        columns: [table(&|at| at * stride[1]), table(&|at| columns[at].first)],
        values: Shared::of(values),
        positions: Shared::of(positions),
    };
    let source = Shared::<L>::of(input);
    parallel_ranges(tiling.tiles(), 4 * GRAIN / (tiling.outputs() * maxima.taps.len()), &|tiles| {
        let mut stage = Stage::new(&tiling, L::from_f64(f64::NEG_INFINITY));
        for tile in tiles.map(|index| tiling.tile(index)) {
            let first = tile.image * area + tile.corner[0] * columns.len() + tile.corner[1];
            // SAFETY: the tensors are contiguous, and the tile's outputs belong to this task.
            unsafe {
                stage.load(tile, source.at(tile.image * plane), plane);
                choose(&maxima, stage.data(), tile, first);
            }
        }
    })
}

dispatched! {
    /// Computes a tile, whose first output has this index.
    unsafe fn choose = choose_maxima(maxima: &Maxima<'_, L>, staged: *const L, tile: Tile, first: usize);
}

#[inline(always)]
unsafe fn choose_maxima<L: Lane, V: Vector<L>>(maxima: &Maxima<L>, staged: *const L, tile: Tile, first: usize) {
    let (values, positions) = (maxima.values.at(first), maxima.positions.at(first));
    for spot in tile.clip(&maxima.spots) {
        let (row, column, room) = (tile.corner[0] + spot.corner[0], tile.corner[1] + spot.corner[1], tile.room(spot));
        let starts = [row * maxima.row_step, maxima.rows[row].first * maxima.width].map(|at| L::from_i64(at as i64));
        // SAFETY: a vector at any spot and tap lies within the stage, and only a spot's own outputs are touched.
        unsafe {
            let origin = V::load_first(maxima.columns[0].as_ptr().add(column), room).plus(V::splat(starts[0]));
            let mut position = V::load_first(maxima.columns[1].as_ptr().add(column), room).plus(V::splat(starts[1]));
            let mut best = V::splat(L::from_f64(f64::NEG_INFINITY));
            for &(tap, distance) in &maxima.taps {
                let value = V::load(staged.add(spot.source + tap));
                position = value.if_beats(best, origin.plus(V::splat(distance)), position);
                best = value.if_beats(best, value, best);
            }
            V::prefetch(values.wrapping_add(spot.target + AHEAD));
            V::prefetch(positions.wrapping_add(spot.target + AHEAD));
            best.store_first(values.add(spot.target), room);
            position.store_first(positions.add(spot.target), room);
        }
    }
}

pub(super) fn unpool(values: &Tensor, positions: &Tensor, output: &Tensor) -> Result<()> {
    match output.dtype() {
        DType::Float64 => scatter::<f64>(values, positions, output, |position| position as i64 as usize),
        _ => scatter::<f32>(values, positions, output, |position| {
            // SAFETY: a position is a whole number below 2^24.
            unsafe { position.to_int_unchecked::<i32>() as usize }
        }),
    }
}

fn scatter<L: Lane>(
    values: &Tensor,
    positions: &Tensor,
    output: &Tensor,
    index: impl Fn(L) -> usize + Sync,
) -> Result<()> {
    let (area, plane) = (values.size(-2)? * values.size(-1)?, output.size(-2)? * output.size(-1)?);
    let [from, places, to] = [values, positions, output].map(Shared::<L>::of);
    parallel_ranges(output.numel() / plane, 4 * GRAIN / plane, &|images| {
        for image in images {
            // SAFETY: the tensors are contiguous, positions lie within a plane, and each plane belongs to one task.
            unsafe {
                let target = to.at(image * plane);
                fill(target, L::default(), plane);
                for at in image * area..(image + 1) * area {
                    let place = target.add(index(places.at(at).read()));
                    place.write(place.read().plus(from.at(at).read()));
                }
            }
        }
    })
}
