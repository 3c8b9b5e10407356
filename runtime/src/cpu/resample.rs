//! Resampling along one dimension: each output is a weighted sum of a few inputs.

use std::slice;

use super::math::Lane;
use super::simd::vectorized;
use super::threads::parallel_ranges;
use super::tile::{GRAIN, Scratch, Shared};
use super::{gemm, matmul::Matrix};
use crate::backend::Blend;
use crate::{DType, Result, Tensor};

/// Lines of the last dimension that are turned on their side together, so that vectors run across them.
const LINES: usize = 32;

pub(super) fn resample(input: &Tensor, dim: usize, blend: &Blend, output: &Tensor) -> Result<()> {
    match input.dtype() {
        DType::Float64 => along::<f64>(input, dim, blend, output),
        _ => along::<f32>(input, dim, blend, output),
    }
}

fn along<L: Lane>(input: &Tensor, dim: usize, blend: &Blend, output: &Tensor) -> Result<()> {
    let (old, new, inner) = (input.shape()[dim], output.shape()[dim], input.shape()[dim + 1..].iter().product());
    let (from, to, outer) = (Shared::<L>::of(input), Shared::<L>::of(output), input.numel() / (old * inner));
    let cost = blend.terms.len().max(1) * inner;
    if inner > 1 || outer < LINES || old + new > GRAIN {
        return parallel_ranges(outer, 8 * GRAIN / cost, &|slabs| {
            // SAFETY: both tensors are contiguous, and each slab of the output belongs to one task.
            slabs.for_each(|at| unsafe { mix(blend, from.at(at * old * inner), inner, to.at(at * new * inner)) });
        });
    }
    parallel_ranges(outer, (8 * GRAIN / cost).max(1).next_multiple_of(LINES), &|lines| {
        let scratch = [old, new].map(|size| Scratch::new(size * LINES * size_of::<L>()));
        for first in lines.clone().step_by(LINES) {
            let count = LINES.min(lines.end - first);
            let (before, after) = (scratch[0].start(), scratch[1].start());
            // SAFETY: the lines lie within the tensors, and the buffers hold them.
            unsafe {
                let source = Matrix::dense(from.at(first * old), count, old);
                gemm::copy(source.transposed(), Matrix::dense(before, old, count));
                mix(blend, before, count, after);
                let target = Matrix::dense(to.at(first * new), count, new);
                gemm::copy(Matrix::dense(after, new, count).transposed(), target);
            }
        }
    })
}

/// Blends rows of `width` elements.
unsafe fn mix<L: Lane>(blend: &Blend, source: *const L, width: usize, target: *mut L) {
    let whole = width / LINES * LINES;
    vectorized(
        #[inline(always)]
        move || {
            for (at, terms) in blend.rows().enumerate() {
                // SAFETY: the caller's promise; each term names a row of the source.
                unsafe {
                    let row = target.add(at * width);
                    for first in (0..whole).step_by(LINES) {
                        mix_columns::<L, LINES>(terms, source.add(first), width, row.add(first));
                    }
                    for first in (whole..width / 8 * 8).step_by(8) {
                        mix_columns::<L, 8>(terms, source.add(first), width, row.add(first));
                    }
                    for first in width / 8 * 8..width {
                        mix_columns::<L, 1>(terms, source.add(first), width, row.add(first));
                    }
                }
            }
        },
    );
}

#[inline(always)]
unsafe fn mix_columns<L: Lane, const N: usize>(terms: &[(usize, f64)], source: *const L, width: usize, target: *mut L) {
    let mut sums = [L::default(); N];
    // SAFETY: the caller's promise.
    unsafe {
        for &(row, weight) in terms {
            for (sum, &x) in sums.iter_mut().zip(slice::from_raw_parts(source.add(row * width), N)) {
                *sum = sum.plus(L::from_f64(weight).times(x));
            }
        }
        target.cast::<[L; N]>().write(sums);
    }
}
