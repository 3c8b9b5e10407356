//! Convolution with channels in the vectors: a matrix product whose left operand is read from the staged tile.

use super::{Pass, Sums};
use crate::cpu::gemm::{self, Indexed};
use crate::cpu::math::Lane;
use crate::cpu::matmul::{Addend, Matrix};
use crate::cpu::stage::{Stage, Tile};
use crate::cpu::tile::{Scratch, Shared};
use crate::cpu::vector::{Vector, dispatched};

/// The most outputs in a tile.
pub(super) const TILE: usize = 400;

/// Computes a tile of one panel, whose first output is at `corner`.
pub(super) unsafe fn compute<L: Lane>(
    pass: &Pass<L>,
    staged: *const L,
    tile: Tile,
    weights: Matrix<L>,
    bias: Option<*mut L>,
    corner: *mut L,
) {
    let scratch = Scratch::new(pass.tiling.outputs() * pass.breadth * size_of::<L>());
    let sums = Matrix::padded(scratch.start(), tile.outputs, weights.columns, pass.lanes);
    let patches = Indexed { data: staged, rows: &pass.pixels[..tile.outputs], columns: &pass.taps };
    // SAFETY: the caller's promise.
    unsafe {
        gemm::multiply_indexed(
            patches,
            weights,
            bias.map_or(Addend::Nothing, |row| Addend::Row(Shared::new(row))),
            sums,
        );
        if pass.step == [1, 1] {
            return by_image(pass, tile, sums, corner).for_each(|(sums, planes)| gemm::copy(sums.transposed(), planes));
        }
        for spots in pass.spots[..tile.outputs].chunks(32) {
            for channel in 0..sums.columns {
                let plane = corner.add(channel * pass.target.plane());
                spots.iter().for_each(|spot| plane.add(spot.target).write(sums.at(spot.start, channel).read()));
            }
        }
    }
}

/// For each image of a tile, its rows of `[outputs, channels]`, and its `[channels, outputs]` in the target.
fn by_image<L: Lane>(
    pass: &Pass<L>,
    tile: Tile,
    matrix: Matrix<L>,
    corner: *mut L,
) -> impl Iterator<Item = (Matrix<L>, Matrix<L>)> {
    let (each, target) = (tile.outputs / tile.images, pass.target);
    (0..tile.images).map(move |image| {
        let planes = Matrix::dense(corner.wrapping_add(image * target.image_stride()), matrix.columns, target.plane());
        (matrix.block(image * each..(image + 1) * each, 0..matrix.columns), planes.block(0..planes.rows, 0..each))
    })
}

pub(super) unsafe fn sum<L: Lane>(pass: &Pass<L>, stage: &mut Stage<L>, sums: Sums<L>) {
    let Sums { tiles, panel, weights, bias } = sums;
    let scratch =
        [pass.tiling.outputs(), pass.taps.len()].map(|rows| Scratch::new(rows * pass.breadth * size_of::<L>()));
    let totals = Matrix::padded(scratch[1].start(), pass.taps.len(), panel.channels, pass.lanes);
    // SAFETY: the tiles lie within the target, and the buffers were sized for a whole one.
    unsafe {
        (0..panel.channels).for_each(|channel| bias.add(channel).write(L::default()));
        for index in tiles.clone() {
            let tile = pass.tiling.tile(index);
            pass.load(stage, tile, panel.group);
            let response = Matrix::padded(scratch[0].start(), tile.outputs, panel.channels, pass.lanes);
            for (rows, planes) in by_image(pass, tile, response, pass.corner(tile, panel)) {
                gemm::pack(planes.transposed(), rows);
            }
            add_rows(response, bias);
            let patches = Indexed { data: stage.data(), rows: &pass.taps, columns: &pass.pixels[..tile.outputs] };
            let addend = if index == tiles.start { Addend::Nothing } else { Addend::Output };
            gemm::multiply_indexed(patches, response, addend, totals);
        }
        gemm::copy(totals.transposed(), weights);
    }
}

dispatched! {
    /// Adds the sum of a padded matrix's rows to `totals`.
    unsafe fn add_rows = row_sums(matrix: Matrix<L>, totals: *mut L);
}

#[inline(always)]
unsafe fn row_sums<L: Lane, V: Vector<L>>(matrix: Matrix<L>, totals: *mut L) {
    for column in (0..matrix.columns).step_by(V::LANES) {
        // SAFETY: each row holds whole vectors, and there is a total for each column.
        unsafe {
            let (mut even, mut odd) = (V::splat(L::default()), V::splat(L::default()));
            for row in 0..matrix.rows {
                (even, odd) = (odd, even.plus(V::load(matrix.at(row, column))));
            }
            let (place, room) = (totals.add(column), matrix.columns - column);
            V::load_first(place, room).plus(even.plus(odd)).store_first(place, room);
        }
    }
}
