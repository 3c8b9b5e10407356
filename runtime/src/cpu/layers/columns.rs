//! Batch normalisation of planes too short for vectors. A task takes a strip of features down all the examples.

use std::ops::Range;

use super::panel::Panel;
use super::rows::{Float, Rows, TASK, blocks, in_tasks, total, update};
use crate::Result;

/// The most examples that are summed in single precision.
const RUN: usize = 256;
/// The fewest columns in a strip.
const STRIP: usize = 256;

/// A row of `input` is an example, in which each feature has `area` columns.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a, L> {
    pub(super) input: Rows<'a, L>,
    pub(super) weight: &'a [L],
    pub(super) statistics: Rows<'a, L>,
    pub(super) area: usize,
    pub(super) eps: f64,
}

impl<L: Float> Columns<'_, L> {
    fn features_per_task(self) -> usize {
        (STRIP.max(TASK / self.input.count) / self.area).next_multiple_of(4)
    }

    /// A value for each feature, repeated for each of its columns.
    #[inline(always)]
    fn spread(self, features: &Range<usize>, value: impl Fn(usize) -> f64) -> Vec<L> {
        let mut columns = vec![L::ZERO; features.len() * self.area];
        for (plane, feature) in columns.chunks_exact_mut(self.area).zip(features.clone()) {
            plane.fill(L::from_f64(value(feature)));
        }
        columns
    }

    /// For each of `count` features, the sum of what `add(example, sums)` adds to its columns.
    #[inline(always)]
    fn sums(self, count: usize, add: impl Fn(usize, &mut [L])) -> Vec<f64> {
        let (mut sums, mut columns) = (vec![0.0; count], Panel::new(1, count * self.area));
        for examples in blocks(0..self.input.count, RUN) {
            for example in examples {
                add(example, columns.row(0));
            }
            for (sum, plane) in sums.iter_mut().zip(columns.row(0).chunks_exact(self.area)) {
                *sum += total([plane], |[x]| x);
            }
            columns.clear();
        }
        sums
    }

    #[inline(always)]
    fn statistic(self, feature: usize, which: usize) -> f64 {
        self.statistics.row(feature)[which].cast()
    }

    #[inline(always)]
    fn scale(self, feature: usize) -> f64 {
        1.0 / (self.statistic(feature, 1) + self.eps).sqrt()
    }

    #[inline(always)]
    fn measure(self, features: &Range<usize>) {
        let (skip, count) = (features.start * self.area, (self.input.count * self.area) as f64);
        let sums = self.sums(
            features.len(),
            #[inline(always)]
            |example, sums| update(sums, [&self.input.row(example)[skip..]], |sum, [x]| sum + x),
        );
        let means = self.spread(features, |feature| sums[feature - features.start] / count);
        let squares = self.sums(
            features.len(),
            #[inline(always)]
            |example, sums| {
                update(sums, [&self.input.row(example)[skip..], &means], |sum, [x, mean]| {
                    sum + (x - mean) * (x - mean)
                });
            },
        );
        for (at, feature) in features.clone().enumerate() {
            // SAFETY: the feature belongs to the calling task.
            unsafe { self.statistics.row_mut(feature) }
                .copy_from_slice(&[sums[at], squares[at]].map(|sum| L::from_f64(sum / count)));
        }
    }

    pub(super) fn forward(self, known: bool, bias: &[L], output: Rows<L>) -> Result<()> {
        in_tasks(
            bias.len(),
            self.features_per_task(),
            #[inline(always)]
            |features| {
                if !known {
                    self.measure(&features);
                }
                let means = self.spread(&features, |feature| self.statistic(feature, 0));
                let factors =
                    self.spread(&features, |feature| self.scale(feature) * self.weight[feature].cast::<f64>());
                let biases = self.spread(&features, |feature| bias[feature].cast());
                let skip = features.start * self.area;
                for example in 0..output.count {
                    // SAFETY: the columns belong to this task.
                    let result = unsafe { output.part_mut(example, skip..skip + means.len()) };
                    let rows = [&self.input.row(example)[skip..], &means, &factors, &biases];
                    update(result, rows, |_, [x, mean, factor, bias]| (x - mean) * factor + bias);
                }
            },
        )
    }

    /// The two rows of `affine` get the gradients of the weight and of the bias.
    pub(super) fn backward(self, grad: Rows<L>, result: Rows<L>, affine: Rows<L>) -> Result<()> {
        let count = (self.input.count * self.area) as f64;
        in_tasks(
            self.weight.len(),
            self.features_per_task(),
            #[inline(always)]
            |features| {
                let (first, skip) = (features.start, features.start * self.area);
                let means = self.spread(&features, |feature| self.statistic(feature, 0));
                let rows = |example: usize| [&grad.row(example)[skip..], &self.input.row(example)[skip..], &means[..]];
                let mut of_weight = self.sums(
                    features.len(),
                    #[inline(always)]
                    |example, sums| update(sums, rows(example), |sum, [g, x, mean]| sum + g * (x - mean)),
                );
                let of_bias = self.sums(
                    features.len(),
                    #[inline(always)]
                    |example, sums| update(sums, rows(example), |sum, [g, ..]| sum + g),
                );
                of_weight.iter_mut().zip(first..).for_each(|(sum, feature)| *sum *= self.scale(feature));
                for (which, sums) in [&of_weight, &of_bias].into_iter().enumerate() {
                    // SAFETY: the features belong to this task.
                    let places = unsafe { affine.part_mut(which, features.clone()) };
                    places.iter_mut().zip(sums).for_each(|(place, &sum)| *place = L::from_f64(sum));
                }
                let shifts = self.spread(&features, |feature| of_bias[feature - first] / count);
                let slopes = self.spread(&features, |feature| of_weight[feature - first] / count * self.scale(feature));
                let factors =
                    self.spread(&features, |feature| self.scale(feature) * self.weight[feature].cast::<f64>());
                for example in 0..grad.count {
                    // SAFETY: the columns belong to this task.
                    let (result, [g, x, means]) =
                        (unsafe { result.part_mut(example, skip..skip + means.len()) }, rows(example));
                    update(
                        result,
                        [g, x, means, &shifts, &slopes, &factors],
                        |_, [g, x, mean, shift, slope, factor]| (g - shift - (x - mean) * slope) * factor,
                    );
                }
            },
        )
    }
}
