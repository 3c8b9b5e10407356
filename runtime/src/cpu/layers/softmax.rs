//! Softmax, its logarithm, and that logarithm at one label for each row.

use std::ops::Range;

use super::panel::Panel;
use super::rows::{Float, Rows, TASK, blocks, in_tasks, peak, total, update};
use crate::{Result, Tensor};

/// The most rows whose exponentials are taken in one sweep, so that short rows fill the vectors too.
const SWEEP: usize = 64;

fn sweep_rows(width: usize) -> usize {
    (2048 / width).clamp(1, SWEEP)
}

/// Fills `weights` with `exp(x - peak)` for a sweep of rows, and `peaks` with each row's peak. Only weights that are
/// shown to the user keep subnormal values.
#[inline(always)]
fn exponentials<L: Float>(
    input: Rows<L>,
    rows: Range<usize>,
    is_shown: bool,
    weights: &mut [L],
    peaks: &mut [L; SWEEP],
) {
    for ((row, weights), place) in rows.zip(weights.chunks_exact_mut(input.width)).zip(peaks) {
        let top = peak(input.row(row));
        *place = top;
        update(weights, [input.row(row)], |_, [x]| x - top);
    }
    match is_shown {
        true => update(
            weights,
            [],
            #[inline(always)]
            |x, []| x.simd_exp(),
        ),
        false => update(
            weights,
            [],
            #[inline(always)]
            |x, []| x.decay(),
        ),
    }
}

#[inline(always)]
fn sum<L: Float>(row: &[L]) -> L {
    L::from_f64(total([row], |[x]| x))
}

/// Runs a kernel that needs contiguous rows in a full precision on the lines along `dim` of any tensors.
fn along<const N: usize>(
    dim: usize,
    inputs: [&Tensor; N],
    output: &Tensor,
    kernel: impl Fn([&Tensor; N], &Tensor) -> Result<()>,
) -> Result<()> {
    let wide = output.dtype().widened();
    if dim + 1 == output.ndim() && inputs.iter().all(|input| input.is_contiguous() && input.dtype() == wide) {
        return kernel(inputs, output);
    }
    let turned = |tensor: &Tensor| tensor.detach().transpose(dim as i64, -1);
    let rows: Vec<_> = inputs.iter().map(|input| turned(input)?.to_dtype(wide)?.contiguous()).collect::<Result<_>>()?;
    let result = Tensor::uninit(rows[0].shape(), wide, output.device())?;
    kernel(std::array::from_fn(|input| &rows[input]), &result)?;
    turned(output)?.copy_unchecked(&result)
}

pub(in crate::cpu) fn forward(log: bool, input: &Tensor, dim: usize, output: &Tensor) -> Result<()> {
    along(
        dim,
        [input],
        output,
        |[input], output| with_float!(input.dtype(), L => normalize::<L>(log, Rows::of(input), Rows::of(output))),
    )
}

fn normalize<L: Float>(log: bool, input: Rows<L>, output: Rows<L>) -> Result<()> {
    in_tasks(
        input.count,
        TASK / input.width,
        #[inline(always)]
        |rows| {
            let mut peaks = [L::ZERO; SWEEP];
            for rows in blocks(rows, sweep_rows(input.width)) {
                // SAFETY: the rows belong to this task.
                let results = unsafe { output.span_mut(rows.clone()) };
                exponentials(input, rows.clone(), !log, results, &mut peaks);
                for ((row, result), &top) in rows.zip(results.chunks_exact_mut(input.width)).zip(&peaks) {
                    if log {
                        let log_sum = sum(result).simd_log();
                        update(result, [input.row(row)], |_, [x]| x - top - log_sum);
                    } else {
                        let share = L::ONE / sum(result);
                        update(result, [], |weight, []| weight * share);
                    }
                }
            }
        },
    )
}

pub(in crate::cpu) fn backward(log: bool, output: &Tensor, dim: usize, grad: &Tensor, result: &Tensor) -> Result<()> {
    along(
        dim,
        [output, grad],
        result,
        |[output, grad], result| with_float!(grad.dtype(), L => differentiate::<L>(log, [output, grad, result].map(Rows::of))),
    )
}

fn differentiate<L: Float>(log: bool, [output, grad, result]: [Rows<L>; 3]) -> Result<()> {
    in_tasks(
        output.count,
        TASK / output.width,
        #[inline(always)]
        |rows| {
            for rows in blocks(rows, sweep_rows(output.width)) {
                // SAFETY: the rows belong to this task.
                let results = unsafe { result.span_mut(rows.clone()) };
                if log {
                    update(
                        results,
                        [output.span(rows.clone())],
                        #[inline(always)]
                        |_, [y]| y.decay(),
                    );
                }
                for (row, result) in rows.zip(results.chunks_exact_mut(output.width)) {
                    let (y, g) = (output.row(row), grad.row(row));
                    if log {
                        let all = sum(g);
                        update(result, [g], |chance, [g]| g - chance * all);
                    } else {
                        let mean = L::from_f64(total([y, g], |[y, g]| y * g));
                        update(result, [y, g], |_, [y, g]| y * (g - mean));
                    }
                }
            }
        },
    )
}

/// Declines a label that is out of range, which the composed form reports.
pub(in crate::cpu) fn likelihood(input: &Tensor, labels: &Tensor, output: &Tensor) -> Result<bool> {
    let (labels, classes) = (Rows::<i64>::new(labels, labels.numel()).row(0), input.size(-1)?);
    if labels.iter().any(|&label| label as u64 >= classes as u64) {
        return Ok(false);
    }
    with_float!(input.dtype(), L => pick::<L>(Rows::of(input), labels, Rows::new(output, 1)))?;
    Ok(true)
}

fn pick<L: Float>(input: Rows<L>, labels: &[i64], output: Rows<L>) -> Result<()> {
    let (width, sweep) = (input.width, sweep_rows(input.width));
    in_tasks(
        input.count,
        TASK / width,
        #[inline(always)]
        |rows| {
            let (mut peaks, mut room) = ([L::ZERO; SWEEP], Panel::new(1, sweep.min(rows.len()) * width));
            for rows in blocks(rows, sweep) {
                let weights = &mut room.row(0)[..rows.len() * width];
                exponentials(input, rows.clone(), false, weights, &mut peaks);
                // SAFETY: the rows belong to this task.
                let results = unsafe { output.span_mut(rows.clone()) };
                for (at, row) in rows.enumerate() {
                    results[at] = sum(&weights[at * width..][..width]);
                    peaks[at] = input.row(row)[labels[row] as usize] - peaks[at];
                }
                update(
                    results,
                    [&peaks],
                    #[inline(always)]
                    |sum, [shifted]| shifted - sum.simd_log(),
                );
            }
        },
    )
}

pub(in crate::cpu) fn likelihood_gradient(
    input: &Tensor,
    labels: &Tensor,
    grad: &Tensor,
    result: &Tensor,
) -> Result<()> {
    let labels = Rows::<i64>::new(labels, labels.numel()).row(0);
    with_float!(input.dtype(), L => spread::<L>(Rows::of(input), labels, Rows::new(grad, 1), Rows::of(result)))
}

fn spread<L: Float>(input: Rows<L>, labels: &[i64], grad: Rows<L>, result: Rows<L>) -> Result<()> {
    in_tasks(
        input.count,
        TASK / input.width,
        #[inline(always)]
        |rows| {
            let mut peaks = [L::ZERO; SWEEP];
            for rows in blocks(rows, sweep_rows(input.width)) {
                // SAFETY: the rows belong to this task.
                let results = unsafe { result.span_mut(rows.clone()) };
                exponentials(input, rows.clone(), false, results, &mut peaks);
                for (row, result) in rows.zip(results.chunks_exact_mut(input.width)) {
                    let (g, label) = (grad.row(row)[0], labels[row] as usize);
                    let share = g / sum(result);
                    let own = g - result[label] * share;
                    update(result, [], |weight, []| L::ZERO - weight * share);
                    result[label] = own;
                }
            }
        },
    )
}
