//! Normalisation. Each set is measured and scaled while it is in the cache, and the variance is of centred values.

use std::ops::Range;

use super::columns::Columns;
use super::panel::Panel;
use super::rows::{Float, Rows, TASK, in_tasks, total, update};
use crate::backend::{Norm, NormSets};
use crate::{Result, Tensor};

/// Planes of fewer elements than this are not worth a loop each.
const SHORT: usize = 128;

/// How the kernels go through an input.
#[derive(Clone, Copy)]
enum Route {
    /// Each set is a row, with a weight for each of its elements. The weights repeat after `period` rows.
    Rows {
        centred: bool,
        period: usize,
    },
    Columns,
    Planes,
}

impl Route {
    /// The route, the elements of a plane, and those of a row on that route.
    fn of(norm: Norm) -> (Self, usize, usize) {
        let (features, area) = (norm.input.shape()[1], norm.input.shape()[2..].iter().product());
        match norm.sets {
            NormSets::Rows { centred } => (Self::Rows { centred, period: 1 }, area, features),
            NormSets::Groups(_) | NormSets::Features { .. } if area >= SHORT => (Self::Planes, area, area),
            NormSets::Groups(period) => (Self::Rows { centred: true, period }, area, features / period * area),
            NormSets::Features { .. } => (Self::Columns, area, features * area),
        }
    }

    /// A weight or a bias as this route reads it, with `value` for one that is absent.
    fn factors(self, norm: Norm, given: Option<&Tensor>, value: f64) -> Result<Tensor> {
        let shape = &norm.input.shape()[1..];
        let given =
            given.map_or_else(|| Tensor::full(&shape[..1], value, norm.input.options()), |it| Ok(it.clone()))?;
        match self {
            Self::Rows { .. } if shape.len() > 1 => given.detach().along(0, shape)?.contiguous(),
            Self::Rows { .. } | Self::Columns | Self::Planes => Ok(given),
        }
    }
}

pub(in crate::cpu) fn forward(norm: Norm, bias: Option<&Tensor>, output: &Tensor) -> Result<()> {
    let (route, area, width) = Route::of(norm);
    let (weight, bias) = (route.factors(norm, norm.weight, 1.0)?, route.factors(norm, bias, 0.0)?);
    let known = norm.sets == NormSets::Features { known: true };
    with_float!(output.dtype(), L => {
        let (kernel, output) = (Kernel::<L>::new(norm, &weight, width), Rows::new(output, width));
        let bias = Rows::new(&bias, bias.numel()).row(0);
        match route {
            Route::Rows { centred, period } => kernel.scale_rows(centred, period, bias, output),
            Route::Columns => kernel.columns(area).forward(known, bias, output),
            Route::Planes => kernel.scale_planes(norm.sets, known, bias, output),
        }
    })
}

pub(in crate::cpu) fn backward(norm: Norm, grad: &Tensor, [input, affine]: [&Tensor; 2]) -> Result<()> {
    let (route, area, width) = Route::of(norm);
    let (weight, batch, features) = (route.factors(norm, norm.weight, 1.0)?, grad.shape()[0], grad.shape()[1]);
    // Each run of this many examples sums the gradients of the weight and of the bias by itself.
    let (run, kept) = match route {
        Route::Rows { .. } => ((TASK / weight.numel()).max(batch.div_ceil(64)).max(8), area),
        Route::Columns => (batch, 1),
        Route::Planes => (1, 1),
    };
    let parts = Tensor::uninit(&[batch.div_ceil(run), 2, features, kept], grad.dtype(), grad.device())?;
    with_float!(grad.dtype(), L => {
        let (kernel, sums) = (Kernel::<L>::new(norm, &weight, width), Rows::new(&parts, weight.numel()));
        let (grad, input) = (Rows::new(grad, width), Rows::new(input, width));
        match route {
            Route::Rows { centred, period } => kernel.undo_rows(centred, period, run, [grad, input, sums]),
            Route::Columns => kernel.columns(area).backward(grad, input, sums),
            Route::Planes => kernel.undo_planes(norm.sets, grad, input, Rows::new(&parts, 1)),
        }
    })?;
    let sums = parts.sum(&[0], false)?;
    affine.copy_unchecked(&if kept > 1 { sums.sum(&[2], false)? } else { sums.squeeze(&[2])? })
}

/// The rows of `input` are those of its route. A plane is one feature of one example.
#[derive(Clone, Copy)]
struct Kernel<'a, L> {
    input: Rows<'a, L>,
    weight: &'a [L],
    statistics: Rows<'a, L>,
    eps: f64,
}

impl<'a, L: Float> Kernel<'a, L> {
    fn new(norm: Norm<'a>, weight: &'a Tensor, width: usize) -> Self {
        let weight = Rows::new(weight, weight.numel()).row(0);
        Self { input: Rows::new(norm.input, width), weight, statistics: Rows::of(norm.statistics), eps: norm.eps }
    }

    fn columns(self, area: usize) -> Columns<'a, L> {
        let Self { input, weight, statistics, eps } = self;
        Columns { input, weight, statistics, area, eps }
    }

    /// Records one statistic of a set, which belongs to the calling task: the mean of `term` over its rows.
    #[inline(always)]
    fn record(self, set: usize, which: usize, rows: impl ExactSizeIterator<Item = usize>, term: impl Fn([L; 1]) -> L) {
        let (count, mut sum) = ((rows.len() * self.input.width) as f64, 0.0);
        for row in rows {
            sum += total([self.input.row(row)], &term);
        }
        // SAFETY: each set belongs to one task.
        unsafe { self.statistics.row_mut(set)[which] = L::from_f64(sum / count) };
    }

    /// Records the statistics of sets. Separate loops let the processor overlap the work on neighbouring ones.
    #[inline(always)]
    fn measure<R: ExactSizeIterator<Item = usize>>(self, sets: Range<usize>, centred: bool, rows: impl Fn(usize) -> R) {
        for set in sets.clone() {
            match centred {
                true => self.record(set, 0, rows(set), |[x]| x),
                // SAFETY: each set belongs to one task.
                false => unsafe { self.statistics.row_mut(set)[0] = L::ZERO },
            }
        }
        for set in sets {
            let mean = self.statistics.row(set)[0];
            self.record(set, 1, rows(set), |[x]| (x - mean) * (x - mean));
        }
    }

    /// A set's mean, and the reciprocal of its deviation.
    #[inline(always)]
    fn shift_and_scale(self, set: usize) -> (L, L) {
        let statistics = self.statistics.row(set);
        (statistics[0], L::from_f64(1.0 / (statistics[1].cast::<f64>() + self.eps).sqrt()))
    }

    fn scale_rows(self, centred: bool, period: usize, bias: &[L], output: Rows<L>) -> Result<()> {
        in_tasks(
            output.count,
            TASK / output.width,
            #[inline(always)]
            |rows| {
                self.measure(rows.clone(), centred, std::iter::once);
                for row in rows {
                    let ((mean, scale), skip) = (self.shift_and_scale(row), phase(row, period) * output.width);
                    // SAFETY: the row belongs to this task.
                    let result = unsafe { output.row_mut(row) };
                    update(result, [self.input.row(row), &self.weight[skip..], &bias[skip..]], |_, [x, w, b]| {
                        (x - mean) * scale * w + b
                    });
                }
            },
        )
    }

    fn undo_rows(self, centred: bool, period: usize, run: usize, [grad, result, parts]: [Rows<L>; 3]) -> Result<()> {
        let (width, grain) = (grad.width, run * period);
        in_tasks(
            grad.count,
            grain,
            #[inline(always)]
            |rows| {
                let (part, mut sums) = (2 * (rows.start / grain), Panel::<L>::new(2, parts.width));
                for row in rows {
                    let ((mean, scale), x, g) = (self.shift_and_scale(row), self.input.row(row), grad.row(row));
                    let own = phase(row, period) * width..(phase(row, period) + 1) * width;
                    let weight = &self.weight[own.clone()];
                    let shift = if centred { total([g, weight], |[g, w]| g * w) } else { 0.0 };
                    let slope = total([g, weight, x], |[g, w, x]| g * w * ((x - mean) * scale));
                    let (shift, slope) = (L::from_f64(shift / width as f64), L::from_f64(slope / width as f64));
                    update(&mut sums.row(0)[own.clone()], [g, x], |sum, [g, x]| sum + g * ((x - mean) * scale));
                    update(&mut sums.row(1)[own], [g], |sum, [g]| sum + g);
                    // SAFETY: the row belongs to this task.
                    let result = unsafe { result.row_mut(row) };
                    update(result, [g, weight, x], |_, [g, w, x]| (g * w - shift - (x - mean) * scale * slope) * scale);
                }
                for which in 0..2 {
                    // SAFETY: the part belongs to this task.
                    unsafe { parts.row_mut(part + which) }.copy_from_slice(sums.row(which));
                }
            },
        )
    }

    #[inline(always)]
    fn planes(self, sets: NormSets, set: usize) -> impl ExactSizeIterator<Item = usize> {
        let count = self.input.count / self.statistics.count;
        let (first, step) =
            if matches!(sets, NormSets::Groups(_)) { (set * count, 1) } else { (set, self.weight.len()) };
        (0..count).map(move |plane| first + plane * step)
    }

    fn sets_per_task(self) -> usize {
        TASK / (self.input.count / self.statistics.count * self.input.width)
    }

    fn scale_planes(self, sets: NormSets, known: bool, bias: &[L], output: Rows<L>) -> Result<()> {
        in_tasks(
            self.statistics.count,
            self.sets_per_task(),
            #[inline(always)]
            |range| {
                if !known {
                    self.measure(range.clone(), true, |set| self.planes(sets, set));
                }
                for set in range {
                    let (mean, scale) = self.shift_and_scale(set);
                    for plane in self.planes(sets, set) {
                        let (factor, bias) = (scale * self.weight[plane % bias.len()], bias[plane % bias.len()]);
                        // SAFETY: the set's planes belong to this task.
                        let result = unsafe { output.row_mut(plane) };
                        update(result, [self.input.row(plane)], |_, [x]| (x - mean) * factor + bias);
                    }
                }
            },
        )
    }

    fn undo_planes(self, sets: NormSets, grad: Rows<L>, result: Rows<L>, parts: Rows<L>) -> Result<()> {
        let features = self.weight.len();
        let count = (grad.count / self.statistics.count * grad.width) as f64;
        in_tasks(
            self.statistics.count,
            self.sets_per_task(),
            #[inline(always)]
            |range| {
                for set in range {
                    let ((mean, scale), mut shift, mut slope) = (self.shift_and_scale(set), 0.0, 0.0);
                    for plane in self.planes(sets, set) {
                        let (x, g, feature) = (self.input.row(plane), grad.row(plane), plane % features);
                        let sums = [total([g, x], |[g, x]| g * ((x - mean) * scale)), total([g], |[g]| g)];
                        for (which, sum) in sums.into_iter().enumerate() {
                            // SAFETY: the set's planes belong to this task, and each has two places of its own.
                            unsafe { parts.row_mut(2 * plane - feature + which * features)[0] = L::from_f64(sum) };
                        }
                        let weight = self.weight[feature].cast::<f64>();
                        (slope, shift) = (slope + weight * sums[0], shift + weight * sums[1]);
                    }
                    let (shift, slope) = (L::from_f64(shift / count), L::from_f64(slope / count));
                    for plane in self.planes(sets, set) {
                        let (rows, w) = ([grad.row(plane), self.input.row(plane)], self.weight[plane % features]);
                        // SAFETY: as above.
                        let result = unsafe { result.row_mut(plane) };
                        update(result, rows, |_, [g, x]| (g * w - shift - (x - mean) * scale * slope) * scale);
                    }
                }
            },
        )
    }
}

/// `row % period`, without the division where it can be spared.
#[inline(always)]
fn phase(row: usize, period: usize) -> usize {
    if period > 1 { row % period } else { 0 }
}
