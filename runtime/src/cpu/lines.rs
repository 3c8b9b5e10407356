//! Kernels that work on one whole line of a tensor at a time: scans, sorts and softmax.

use std::cmp::Ordering;

use super::fold::{Fold, Max, Sum};
use super::math::{Lane, Real, is_nan};
use super::simd::vectorized;
use super::strided::{Strided, Walk};
use super::threads::parallel_ranges;
use super::tile::GRAIN;
use crate::backend::Scan;
use crate::{DType, Result, Tensor};

/// Calls `work` with each line of `input` along `dim`, and the same line of `output` to fill.
fn each_line<S: Lane, T: Lane>(
    input: &Tensor,
    dim: usize,
    output: &Tensor,
    work: &(dyn Fn(&[S], &mut [T]) + Sync),
) -> Result<()> {
    if input.numel() == 0 {
        return Ok(());
    }
    let [source, target] = [input, output].map(|tensor| Strided::new(tensor, Walk::over(tensor, |other| other == dim)));
    let [sources, targets] = [input, output].map(|tensor| Walk::over(tensor, |other| other != dim));
    let len = source.walk.len();
    parallel_ranges(sources.len(), GRAIN / len, &|lines| {
        let (mut read, mut written) = (vec![S::default(); len], vec![T::default(); len]);
        for line in lines {
            // SAFETY: the line exists in both tensors, fits in the buffers, and belongs to this task alone.
            unsafe {
                let values = source.load(sources.offset(line), 0, len, read.as_mut_ptr());
                work(std::slice::from_raw_parts(values, len), &mut written);
                target.store(targets.offset(line), 0, len, written.as_ptr());
            }
        }
    })
}

pub(super) fn scan(op: Scan, input: &Tensor, dim: usize, output: &Tensor) -> Result<()> {
    fn run<L: Lane>(op: Scan, values: &[L], results: &mut [L]) {
        let mut running = L::from_i64((op == Scan::Product).into());
        for (result, &x) in results.iter_mut().zip(values) {
            running = if op == Scan::Product { running.times(x) } else { running.plus(x) };
            *result = running;
        }
    }
    match input.dtype().is_float() {
        true => each_line::<f64, f64>(input, dim, output, &|values, results| run(op, values, results)),
        false => each_line::<i64, i64>(input, dim, output, &|values, results| run(op, values, results)),
    }
}

pub(super) fn sort(input: &Tensor, dim: usize, descending: bool, output: &Tensor) -> Result<()> {
    fn run<L: Lane>(descending: bool, values: &[L], order: &mut [i64]) {
        let rising = |a: L, b: L| -> Ordering { a.partial_cmp(&b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b))) };
        order.iter_mut().zip(0..).for_each(|(place, index)| *place = index);
        order.sort_by(|&a, &b| {
            let (a, b) = (values[a as usize], values[b as usize]);
            if descending { rising(b, a) } else { rising(a, b) }
        });
    }
    match input.dtype().is_float() {
        true => each_line::<f64, i64>(input, dim, output, &|values, order| run(descending, values, order)),
        false => each_line::<i64, i64>(input, dim, output, &|values, order| run(descending, values, order)),
    }
}

pub(super) fn softmax(log: bool, input: &Tensor, dim: usize, output: &Tensor) -> Result<()> {
    fn run<L: Real>(log: bool, values: &[L], results: &mut [L]) {
        let max = Max::row(values, 0);
        vectorized(
            #[inline(always)]
            move || {
                for (result, &x) in results.iter_mut().zip(values) {
                    *result = (x - max).simd_exp();
                }
                let sum = Sum::row(results, 0);
                let log_sum = sum.simd_log();
                for (result, &x) in results.iter_mut().zip(values) {
                    *result = if log { x - max - log_sum } else { *result / sum };
                }
            },
        );
    }
    match input.dtype() {
        DType::Float64 => each_line::<f64, f64>(input, dim, output, &|values, results| run(log, values, results)),
        _ => each_line::<f32, f32>(input, dim, output, &|values, results| run(log, values, results)),
    }
}
