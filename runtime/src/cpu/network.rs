//! The kernels that choose elements for a network's layers: the maxima of windows, and dropout's mask.

use std::slice;

use super::math::Lane;
use super::simd::vectorized;
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Shared};
use crate::backend::{DropoutMask, Window};
use crate::{Result, Tensor};

pub(super) fn window_maxima(input: &Tensor, windows: [&[Window]; 2], output: &Tensor) -> Result<()> {
    let input = input.detach().to_dtype(input.dtype().widened())?;
    with_lane!(input.dtype(), L => maxima::<L>(&input, windows, output))
}

fn maxima<L: Lane>(input: &Tensor, [rows, columns]: [&[Window]; 2], output: &Tensor) -> Result<()> {
    let (height, width) = (input.size(-2)?, input.size(-1)?);
    let (from, to) = (Shared::<L>::of(input), Shared::<i64>::of(output));
    let taps = |window: Window| (0..window.count).map(move |tap| window.first + tap * window.step);
    let work = (width * rows[0].count).max(1);
    parallel_ranges(output.numel() / columns.len(), 2 * GRAIN / work, &|lines| {
        for line in lines {
            // SAFETY: both tensors are contiguous, and each line of the output belongs to one task.
            let (plane, positions) = unsafe {
                let plane = slice::from_raw_parts(from.at(line / rows.len() * height * width), height * width);
                (plane, slice::from_raw_parts_mut(to.at(line * columns.len()), columns.len()))
            };
            let row = rows[line % rows.len()];
            for (position, &column) in positions.iter_mut().zip(columns) {
                let mut best = row.first * width + column.first;
                for y in taps(row) {
                    for at in taps(column).map(|x| y * width + x) {
                        let value = plane[at];
                        let wins = (value > plane[best]) | value.partial_cmp(&value).is_none();
                        // Only the position is carried: choosing between floats would compile to a branch.
                        best = std::hint::select_unpredictable(wins, at, best);
                    }
                }
                *position = best as i64;
            }
        }
    })
}

pub(super) fn dropout_mask(mask: DropoutMask, output: &Tensor) -> Result<()> {
    let to = Shared::<bool>::of(output);
    parallel_ranges(output.numel(), 8 * GRAIN, &|range| {
        vectorized(
            #[inline(always)]
            move || {
                for at in range {
                    // SAFETY: the output is contiguous, and each element belongs to one task.
                    unsafe { to.at(at).write(mask.keeps(at as u32)) };
                }
            },
        );
    })
}
