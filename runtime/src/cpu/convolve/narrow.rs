//! Convolution with pixels in the vectors, one channel at a time: for depthwise layers and others with few channels.

use std::array;

use super::{Pass, Sums};
use crate::cpu::math::Lane;
use crate::cpu::matmul::Matrix;
use crate::cpu::stage::{AHEAD, Spot, Stage, Tile};
use crate::cpu::tile::Scratch;
use crate::cpu::vector::{Vector, dispatched};

/// The most outputs in a tile.
pub(super) const TILE: usize = 4096;
/// Vectors of outputs held in registers.
const SPOTS: usize = 8;
/// Taps whose sums are held in registers: a window of 3 by 3.
const TAPS: usize = 9;

dispatched! {
    /// Computes a tile of one channel, whose first output is at `corner`.
    pub(super) unsafe fn compute = slide(
        pass: &Pass<L>, staged: *const L, tile: Tile, weights: Matrix<L>, bias: Option<*mut L>, corner: *mut L
    );
    pub(super) unsafe fn sum = correlate(pass: &Pass<L>, stage: &mut Stage<'_, L>, sums: Sums<L>);
}

#[inline(always)]
unsafe fn slide<L: Lane, V: Vector<L>>(
    pass: &Pass<L>,
    staged: *const L,
    tile: Tile,
    weights: Matrix<L>,
    bias: Option<*mut L>,
    corner: *mut L,
) {
    for spots in tile.clip(&pass.spots).chunks(SPOTS) {
        // SAFETY: a vector at any spot and tap lies within the stage, and only a spot's own outputs are stored.
        unsafe {
            let starts: [_; SPOTS] = array::from_fn(|at| staged.wrapping_add(spots[at.min(spots.len() - 1)].source));
            let mut sums = [V::splat(bias.map_or(L::default(), |bias| bias.read())); SPOTS];
            for (at, &tap) in pass.taps.iter().enumerate() {
                let weight = V::splat(weights.data.at(at).read());
                for (sum, start) in sums.iter_mut().zip(starts) {
                    *sum = weight.times_plus(V::load(start.add(tap)), *sum);
                }
            }
            for (sum, spot) in sums.into_iter().zip(spots) {
                let (place, room) = (corner.add(spot.target), tile.room(spot));
                V::prefetch(place.wrapping_add(AHEAD));
                if pass.step[1] == 1 {
                    sum.store_first(place, room);
                } else {
                    let lanes = std::ptr::from_ref(&sum).cast::<L>();
                    (0..room).for_each(|lane| place.add(lane * pass.step[1]).write(lanes.add(lane).read()));
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn correlate<L: Lane, V: Vector<L>>(pass: &Pass<L>, stage: &mut Stage<L>, sums: Sums<L>) {
    let Sums { tiles, panel, weights, bias } = sums;
    // One vector of sums for each tap, and then one for the bias.
    let count = pass.taps.len();
    let scratch = Scratch::new((count + 1) * size_of::<V>());
    let totals = scratch.start::<V>();
    // SAFETY: the tiles lie within the target, and the buffer is aligned and has this many vectors.
    unsafe {
        for at in 0..=count {
            totals.add(at).write(V::splat(L::default()));
        }
        for index in tiles {
            let tile = pass.tiling.tile(index);
            pass.load(stage, tile, panel.group);
            let (spots, corner) = (tile.clip(&pass.spots), pass.corner(tile, panel));
            for (chunk, taps) in pass.taps.chunks(TAPS).enumerate() {
                let starts = array::from_fn(|at| stage.data().wrapping_add(taps[at.min(taps.len() - 1)]));
                let (products, plain) =
                    tap_sums::<L, V>(starts, tile, spots, corner, pass.target.image_stride().max(AHEAD));
                for (at, sum) in products.into_iter().enumerate().take(taps.len()) {
                    totals.add(chunk * TAPS + at).write(totals.add(chunk * TAPS + at).read().plus(sum));
                }
                if chunk == 0 {
                    totals.add(count).write(totals.add(count).read().plus(plain));
                }
            }
        }
        for at in 0..=count {
            let lanes = std::slice::from_raw_parts(totals.add(at).cast::<L>(), V::LANES);
            let place = if at < count { weights.at(0, at) } else { bias };
            place.write(lanes.iter().fold(L::default(), |total, &lane| total.plus(lane)));
        }
    }
}

/// The sums of the response times each tap, and of the response alone.
#[inline(always)]
unsafe fn tap_sums<L: Lane, V: Vector<L>>(
    starts: [*const L; TAPS],
    tile: Tile,
    spots: &[Spot],
    corner: *const L,
    ahead: usize,
) -> ([V; TAPS], V) {
    // SAFETY: only a spot's own outputs and their taps are read.
    unsafe {
        let (mut products, mut plain) = ([V::splat(L::default()); TAPS], V::splat(L::default()));
        for spot in spots {
            let room = tile.room(spot);
            let response = V::load_first(corner.add(spot.target), room);
            V::prefetch(corner.wrapping_add(spot.target + ahead));
            plain = plain.plus(response);
            for (sum, start) in products.iter_mut().zip(starts) {
                *sum = response.times_plus(V::load_first(start.add(spot.source), room), *sum);
            }
        }
        (products, plain)
    }
}
