//! Convolution in all three directions, as matrix products on patches that are unfolded a cache-sized band at a time.

use std::ops::Range;

use super::math::Lane;
use super::matmul::{Matrix, multiply};
use super::strided::fill;
use super::threads::parallel_ranges;
use super::tile::{Scratch, Shared};
use crate::backend::{Backend, Convolution, ConvolutionPart, Reduction};
use crate::{Device, Result, Tensor};

/// Elements in one band of unfolded patches.
const BAND: usize = 1 << 16;
/// The fewest patches in a band, however large they are, if a row has as many.
const SHORTEST_RUN: usize = 64;
/// Multiplications worth a task of their own.
const TASK: usize = 1 << 18;
/// The weight's gradient is summed over at most this many fixed groups of images, and then over the groups.
const IMAGE_GROUPS: usize = 16;

/// One group of channels in one image is a plane.
struct Planes<L> {
    geometry: Convolution,
    image: Shared<L>,
    response: Shared<L>,
    /// Channels, height and width of a plane of the image, and of the response.
    input: [usize; 3],
    output: [usize; 3],
    window: [usize; 2],
    /// Elements in a patch.
    patch: usize,
}

pub(super) fn convolve<L: Lane>(geometry: &Convolution, unknown: ConvolutionPart, parts: [&Tensor; 3]) -> Result<()> {
    let [image, weight, response] = parts;
    if parts.iter().any(|part| part.numel() == 0) {
        // SAFETY: the unknown part is contiguous.
        unsafe { fill(parts[unknown as usize].data().cast(), L::default(), parts[unknown as usize].numel()) };
        return Ok(());
    }
    let (batch, groups, window) = (image.shape()[0], geometry.groups, [weight.shape()[2], weight.shape()[3]]);
    let [input, output] = [image, response].map(|part| [part.shape()[1] / groups, part.shape()[2], part.shape()[3]]);
    let patch = input[0] * window[0] * window[1];
    let planes = Planes {
        geometry: *geometry,
        image: Shared::of(image),
        response: Shared::of(response),
        input,
        output,
        window,
        patch,
    };
    if unknown != ConvolutionPart::Weight {
        let (weights, grain) = (Shared::<L>::of(weight), TASK / (patch * output.iter().product::<usize>()));
        // SAFETY: the op checked the shapes, and each plane of the unknown part belongs to one task.
        let each = |range: Range<usize>| range.for_each(|plane| unsafe { planes.run(unknown, plane, weights, false) });
        return parallel_ranges(batch * groups, grain, &each);
    }
    let (share, size) = (batch.div_ceil(IMAGE_GROUPS), weight.numel());
    let sums = Tensor::uninit(&[batch.div_ceil(share), size], weight.dtype(), Device::Cpu)?;
    let places = Shared::<L>::of(&sums);
    parallel_ranges(batch, share, &|images| {
        let weights = Shared::new(places.at(images.start / share * size));
        for plane in images.start * groups..images.end * groups {
            // SAFETY: the op checked the shapes, and each task has its own sum.
            unsafe { planes.run(unknown, plane, weights, plane / groups > images.start) };
        }
    })?;
    super::Cpu.reduce(Reduction::Sum, &sums, &[true, false], weight)
}

impl<L: Lane> Planes<L> {
    /// Does one plane's part. The weights are added to if they are unknown and `accumulate` is set.
    unsafe fn run(&self, unknown: ConvolutionPart, plane: usize, weights: Shared<L>, accumulate: bool) {
        let ([channels, height, width], image_len) = (self.output, self.input.iter().product::<usize>());
        let image = self.image.at(plane * image_len);
        let weight =
            Matrix::dense(weights.at(plane % self.geometry.groups * channels * self.patch), channels, self.patch);
        let response = Matrix::dense(self.response.at(plane * channels * height * width), channels, height * width);
        // A band is some whole rows, or a part of one that is too long.
        let run = (BAND / self.patch).max(SHORTEST_RUN).min(width);
        let band = if run < width { 1 } else { (BAND / (self.patch * width)).clamp(1, height) };
        let scratch = Scratch::new(self.patch * band * run * size_of::<L>());
        let corners = (0..height).step_by(band).flat_map(|top| (0..width).step_by(run).map(move |left| (top, left)));
        // SAFETY: the matrices lie within their parts, and `taps` gives runs within the image and the patches.
        unsafe {
            if unknown == ConvolutionPart::Image {
                fill(image, L::default(), image_len);
            }
            for (top, left) in corners {
                let area = [top..height.min(top + band), left..width.min(left + run)];
                let (first, count) = (top * width + left, area[0].len() * area[1].len());
                let patches = Matrix::dense(scratch.start::<L>(), self.patch, count);
                let response = response.block(0..channels, first..first + count);
                if unknown == ConvolutionPart::Image {
                    multiply(weight.transposed(), response, false, patches);
                    self.taps(&area, image, patches, |pixel, tap| pixel.write(pixel.read().plus(tap.read())));
                    continue;
                }
                if self.meets_padding() {
                    fill(scratch.start(), L::default(), patches.rows * patches.columns);
                }
                self.taps(&area, image, patches, |pixel, tap| tap.write(pixel.read()));
                match unknown {
                    ConvolutionPart::Response => multiply(weight, patches, false, response),
                    _ => multiply(response, patches.transposed(), accumulate || first > 0, weight),
                }
            }
        }
    }

    fn meets_padding(&self) -> bool {
        let Convolution { stride, padding, dilation, .. } = self.geometry;
        let last = |axis: usize| (self.output[1 + axis] - 1) * stride[axis] + (self.window[axis] - 1) * dilation[axis];
        (0..2).any(|axis| padding[axis] > 0 || last(axis) >= self.input[1 + axis])
    }

    /// Calls `visit(pixel, tap)` for each element that is not padding in the patches of an area of the response.
    #[inline(always)]
    fn taps(&self, area: &[Range<usize>; 2], image: *mut L, patches: Matrix<L>, visit: impl Fn(*mut L, *mut L)) {
        let Convolution { stride, padding, dilation, .. } = self.geometry;
        let ([_, height, width], [rows, columns]) = (self.input, area);
        for tap in 0..self.patch {
            let (channel, down) = (tap / (self.window[0] * self.window[1]), tap / self.window[1] % self.window[0]);
            let reach = tap % self.window[1] * dilation[1];
            let first = padding[1].saturating_sub(reach).div_ceil(stride[1]).max(columns.start);
            let end = (width + padding[1]).saturating_sub(reach).div_ceil(stride[1]).min(columns.end);
            let Some(count) = end.checked_sub(first) else { continue };
            for row in rows.clone() {
                let Some(y) = (row * stride[0] + down * dilation[0]).checked_sub(padding[0]).filter(|&y| y < height)
                else {
                    continue;
                };
                let pixels =
                    image.wrapping_add((channel * height + y) * width + first * stride[1] + reach - padding[1]);
                let taps = patches.at(tap, (row - rows.start) * columns.len() + first - columns.start);
                // A stride that is known to be 1 lets the loop vectorise.
                match stride[1] {
                    1 => (0..count).for_each(|at| visit(pixels.wrapping_add(at), taps.wrapping_add(at))),
                    step => (0..count).for_each(|at| visit(pixels.wrapping_add(at * step), taps.wrapping_add(at))),
                }
            }
        }
    }
}
