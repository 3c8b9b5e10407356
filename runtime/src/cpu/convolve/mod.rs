//! Convolution in all three directions, computed directly from padded tiles of the input: no patch is unfolded.
//!
//! The response is one pass of a window over the image. The image is one pass over the response for each phase of the
//! stride, with the taps that reach that phase. The weight sums the products of the first kind of pass.

mod narrow;
mod wide;

use std::ops::Range;

use super::gemm;
use super::math::Lane;
use super::matmul::Matrix;
use super::stage::{Axis, Spot, Stage, Tile, Tiling};
use super::strided::fill;
use super::threads::{parallel, parallel_ranges};
use super::tile::{GRAIN, Shared};
use crate::backend::{Backend, Convolution, ConvolutionPart, Reduction};
use crate::{DType, Device, Result, Tensor};

/// Multiplications worth a task of their own.
const TASK: usize = 1 << 21;
/// Tasks worth having, if there is work enough.
const TASKS: usize = 16;
/// Up to this many taps, multiplying zeros costs less than writing an image one phase at a time.
const FEW_TAPS: usize = 25;
/// The most elements in all the partial sums of a weight.
const PARTIAL_SUMS: usize = 1 << 20;

/// A contiguous `[batch, groups * channels, height, width]`.
#[derive(Clone, Copy)]
struct Images<L> {
    data: Shared<L>,
    batch: usize,
    groups: usize,
    channels: usize,
    size: [usize; 2],
}

impl<L: Lane> Images<L> {
    fn of(tensor: &Tensor, groups: usize) -> Self {
        let shape = tensor.shape();
        Self {
            data: Shared::of(tensor),
            batch: shape[0],
            groups,
            channels: shape[1] / groups,
            size: [shape[2], shape[3]],
        }
    }

    fn plane(&self) -> usize {
        self.size[0] * self.size[1]
    }

    fn image_stride(&self) -> usize {
        self.groups * self.channels * self.plane()
    }

    fn at(&self, image: usize, group: usize, channel: usize) -> *mut L {
        self.data.at(image * self.image_stride() + (group * self.channels + channel) * self.plane())
    }
}

/// A window's pass over the source, whose outputs are every `step`-th pixel of the target from `first` on.
struct Pass<L> {
    source: Images<L>,
    target: Images<L>,
    first: [usize; 2],
    step: [usize; 2],
    tiling: Tiling,
    taps: Vec<usize>,
    spots: Vec<Spot>,
    /// Each spot's offset in the staged copy.
    pixels: Vec<usize>,
    /// Whether vectors hold channels of the target. If there are too few, they hold pixels.
    is_wide: bool,
    /// How many of the target's channels are computed together, and to what multiple their weights are padded.
    breadth: usize,
    lanes: usize,
}

/// Channels of the target that are computed together.
#[derive(Clone, Copy)]
struct Panel {
    index: usize,
    group: usize,
    first: usize,
    channels: usize,
}

pub(super) fn convolve(
    geometry: &Convolution,
    unknown: ConvolutionPart,
    parts: [&Tensor; 3],
    bias: Option<&Tensor>,
) -> Result<()> {
    match parts[0].dtype() {
        DType::Float64 => solve::<f64>(geometry, unknown, parts, bias),
        _ => solve::<f32>(geometry, unknown, parts, bias),
    }
}

fn solve<L: Lane>(
    geometry: &Convolution,
    unknown: ConvolutionPart,
    parts: [&Tensor; 3],
    bias: Option<&Tensor>,
) -> Result<()> {
    if parts.iter().any(|part| part.numel() == 0) {
        // SAFETY: the unknown part is contiguous.
        unsafe { fill(parts[unknown as usize].data().cast(), L::default(), parts[unknown as usize].numel()) };
        return Ok(());
    }
    let (weight, bias_data) = (parts[1], bias.map(Shared::of));
    let [image, response] = [parts[0], parts[2]].map(|part| Images::<L>::of(part, geometry.groups));
    let axes = [0, 1].map(|axis| {
        let Convolution { stride, padding, dilation, .. } = geometry;
        let window = [weight.shape()[2 + axis], stride[axis], padding[axis], dilation[axis]];
        Axis::regular(image.size[axis], response.size[axis], window)
    });
    match unknown {
        ConvolutionPart::Weight => Pass::new(image, response, axes, [0; 2], [1; 2]).sum_weights(weight, bias),
        ConvolutionPart::Response => {
            let pass = Pass::new(image, response, axes, [0; 2], [1; 2]);
            let filters = Matrix::dense(weight.data().cast(), weight.shape()[0], pass.taps.len());
            let packed = pass.packed(&|panel, target| {
                let first = panel.group * response.channels + panel.first;
                // SAFETY: both hold the panel's weights.
                unsafe { pass.pack(filters.block(first..first + panel.channels, 0..target.rows).transposed(), target) }
            })?;
            pass.run(Shared::of(&packed), bias_data)
        }
        ConvolutionPart::Image => {
            let taps = response.channels * weight.shape()[2] * weight.shape()[3];
            if image.channels == 1 && taps <= FEW_TAPS && geometry.stride.iter().all(|&stride| stride <= 3) {
                return spread(response, image, weight, bias_data, axes.map(Phase::spaced).each_ref(), [1; 2]);
            }
            let [rows, columns] = axes.map(|axis| Phase::all(&axis));
            let mut phases = rows.iter().flat_map(|row| columns.iter().map(move |column| [row, column]));
            phases.try_for_each(|phase| spread(response, image, weight, bias_data, phase, geometry.stride))
        }
    }
}

/// Along one axis, the pixels of the image from `first` on, a stride apart, as a window's pass over the response.
struct Phase {
    first: usize,
    axis: Axis,
    /// Each tap's position in the weight.
    weights: Vec<usize>,
}

impl Phase {
    /// All pixels at once, from a response with zeros between its own.
    fn spaced(forward: Axis) -> Self {
        let (weights, taps) = forward.taps.iter().map(|tap| -tap).enumerate().rev().unzip();
        let (inputs, outputs) = (forward.outputs, forward.inputs);
        Self { first: 0, axis: Axis { inputs, outputs, stride: 1, taps, spacing: forward.stride }, weights }
    }

    fn all(forward: &Axis) -> Vec<Self> {
        let stride = forward.stride;
        let phase = |first: usize| {
            let distances = forward.taps.iter().map(|tap| first as isize - tap).enumerate().rev();
            let reaching = distances.filter(|(_, distance)| distance % stride as isize == 0);
            let (weights, taps) = reaching.map(|(at, distance)| (at, distance / stride as isize)).unzip();
            let outputs = (forward.inputs - first).div_ceil(stride);
            Self { first, axis: Axis { inputs: forward.outputs, outputs, stride: 1, taps, spacing: 1 }, weights }
        };
        (0..stride.min(forward.inputs)).map(phase).collect()
    }
}

/// Computes one phase of the image.
fn spread<L: Lane>(
    response: Images<L>,
    image: Images<L>,
    weight: &Tensor,
    bias: Option<Shared<L>>,
    phase: [&Phase; 2],
    stride: [usize; 2],
) -> Result<()> {
    let mut pass =
        Pass::new(response, image, phase.map(|phase| phase.axis.clone()), phase.map(|phase| phase.first), stride);
    let (data, width, window) = (Shared::<L>::of(weight), weight.shape()[3], weight.shape()[2] * weight.shape()[3]);
    let mut taps: Vec<_> =
        phase[0].weights.iter().flat_map(|row| phase[1].weights.iter().map(move |at| row * width + at)).collect();
    // The pass meets the taps backwards; in the weight's own order, a whole window is packed by a transposing copy.
    taps.reverse();
    pass.taps.chunks_mut(taps.len().max(1)).for_each(<[_]>::reverse);
    let packed = pass.packed(&|panel, target| {
        for filter in 0..response.channels {
            let first = ((panel.group * response.channels + filter) * image.channels + panel.first) * window;
            if taps.len() == window {
                let source = Matrix::dense(data.at(first), panel.channels, window).transposed();
                // SAFETY: both hold the panel's weights for one filter.
                unsafe { pass.pack(source, target.block(filter * window..(filter + 1) * window, 0..panel.channels)) };
                continue;
            }
            for (at, tap) in taps.iter().enumerate() {
                let row = target.at(filter * taps.len() + at, 0);
                // SAFETY: these are the panel's weights for one tap, and its padded row.
                unsafe {
                    (0..panel.channels).for_each(|to| row.add(to).write(data.at(first + to * window + tap).read()));
                    (panel.channels..target.row_stride).for_each(|to| row.add(to).write(L::default()));
                }
            }
        }
    })?;
    pass.run(Shared::of(&packed), bias)
}

impl<L: Lane> Pass<L> {
    fn new(source: Images<L>, target: Images<L>, axes: [Axis; 2], first: [usize; 2], step: [usize; 2]) -> Self {
        let [lanes, panel] = gemm::vector_sizes::<L>();
        let is_wide = target.channels > 1 && 2 * target.channels >= lanes;
        let (breadth, largest) = if is_wide { (panel, wide::TILE) } else { (1, narrow::TILE) };
        let outputs = source.batch * axes[0].outputs * axes[1].outputs;
        let fair_share = outputs * target.groups * target.channels.div_ceil(breadth) / (TASKS / 2);
        let tiling = Tiling::new::<L>(axes, source.batch, source.channels, largest.min(fair_share.max(largest / 4)));
        let strides = [target.image_stride(), step[0] * target.size[1], step[1]];
        let (taps, spots) = (tiling.taps(), tiling.spots(if is_wide { 1 } else { lanes }, strides));
        let pixels = spots.iter().map(|spot| spot.source).collect();
        let (breadth, lanes) =
            if is_wide { (panel.min(target.channels.next_multiple_of(lanes)), lanes) } else { (1, 1) };
        Self { source, target, first, step, tiling, taps, spots, pixels, is_wide, breadth, lanes }
    }

    fn panels(&self) -> usize {
        self.target.groups * self.target.channels.div_ceil(self.breadth)
    }

    fn panel(&self, index: usize) -> Panel {
        let each = self.target.channels.div_ceil(self.breadth);
        let first = index % each * self.breadth;
        Panel { index, group: index / each, first, channels: self.breadth.min(self.target.channels - first) }
    }

    /// A panel's place among the channels of all groups.
    fn channel(&self, panel: Panel) -> usize {
        panel.group * self.target.channels + panel.first
    }

    /// What one tile costs for one panel, in multiplications at a matrix product's rate.
    fn cost(&self) -> usize {
        self.tiling.outputs() * (self.taps.len() + 16) * self.breadth.max(4)
    }

    /// A panel's weights, `[taps, channels]`, among those of all panels.
    fn weights(&self, packed: Shared<L>, panel: Panel) -> Matrix<L> {
        let start = packed.at(panel.index * self.taps.len() * self.breadth);
        Matrix::padded(start, self.taps.len(), panel.channels, self.lanes)
    }

    /// The weights of all panels, each written by `pack`.
    fn packed(&self, pack: &(dyn Fn(Panel, Matrix<L>) + Sync)) -> Result<Tensor> {
        let size = (self.taps.len() * self.breadth).max(1);
        let packed = Tensor::uninit(&[self.panels(), size], L::DTYPE, Device::Cpu)?;
        let data = Shared::of(&packed);
        parallel_ranges(self.panels(), 2 * GRAIN / size, &|panels| {
            panels.map(|index| self.panel(index)).for_each(|panel| pack(panel, self.weights(data, panel)));
        })?;
        Ok(packed)
    }

    /// Copies a panel's weights from a matrix whose rows are adjacent.
    unsafe fn pack(&self, source: Matrix<L>, target: Matrix<L>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_wide {
                true => gemm::pack(source, target),
                false => target.at(0, 0).copy_from_nonoverlapping(source.at(0, 0), source.rows),
            }
        }
    }

    /// A tile's first output in a panel's first channel.
    fn corner(&self, tile: Tile, panel: Panel) -> *mut L {
        let [row, column] = [0, 1].map(|axis| self.first[axis] + tile.corner[axis] * self.step[axis]);
        self.target.at(tile.image, panel.group, panel.first).wrapping_add(row * self.target.size[1] + column)
    }

    fn load(&self, stage: &mut Stage<L>, tile: Tile, group: usize) {
        // SAFETY: the tile and the group lie within the source.
        unsafe { stage.load(tile, self.source.at(tile.image, group, 0), self.source.image_stride()) };
    }

    /// Computes the target.
    fn run(&self, packed: Shared<L>, bias: Option<Shared<L>>) -> Result<()> {
        let panels = self.panels();
        parallel_ranges(self.tiling.tiles() * panels, TASK / self.cost(), &|units| {
            let (mut stage, start) = (Stage::new(&self.tiling, L::default()), units.start);
            for unit in units {
                let (tile, panel) = (self.tiling.tile(unit / panels), self.panel(unit % panels));
                if unit == start || panel.first == 0 {
                    self.load(&mut stage, tile, panel.group);
                }
                let (weights, bias) = (self.weights(packed, panel), bias.map(|bias| bias.at(self.channel(panel))));
                let compute = if self.is_wide { wide::compute } else { narrow::compute };
                // SAFETY: the tile is staged, and its outputs in this panel belong to this task.
                unsafe { compute(self, stage.data(), tile, weights, bias, self.corner(tile, panel)) };
            }
        })
    }

    /// Computes the weight from the source and the target, and the sum of each of the target's channels as `bias`.
    fn sum_weights(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<()> {
        let (tiles, panels) = (self.tiling.tiles(), self.panels());
        let worthwhile = (tiles * panels).saturating_mul(self.cost()) / TASK;
        let share = tiles.div_ceil(TASKS.min(worthwhile).div_ceil(panels).min(PARTIAL_SUMS / weight.numel()).max(1));
        let (shares, channels) = (tiles.div_ceil(share), weight.shape()[0]);
        let partial = |whole: Option<&Tensor>, size: usize| match whole {
            Some(whole) if shares == 1 => Ok(whole.clone()),
            _ => Tensor::uninit(&[shares, size], L::DTYPE, Device::Cpu),
        };
        let (weights, biases) = (partial(Some(weight), weight.numel())?, partial(bias, channels)?);
        let filters = Matrix::dense(weights.data().cast(), shares * channels, self.taps.len());
        let (totals, grain) = (Shared::<L>::of(&biases), (TASK / (share * self.cost())).max(1));
        parallel((shares * panels).div_ceil(grain), &|task| {
            let mut stage = Stage::new(&self.tiling, L::default());
            for unit in task * grain..(shares * panels).min((task + 1) * grain) {
                let (part, panel) = (unit / panels, self.panel(unit % panels));
                let first = part * channels + self.channel(panel);
                let sums = Sums {
                    tiles: part * share..tiles.min((part + 1) * share),
                    panel,
                    weights: filters.block(first..first + panel.channels, 0..filters.columns),
                    bias: totals.at(first),
                };
                let sum = if self.is_wide { wide::sum } else { narrow::sum };
                // SAFETY: these sums belong to this task.
                unsafe { sum(self, &mut stage, sums) };
            }
        })?;
        let mut parts = [(&weights, Some(weight)), (&biases, bias)].into_iter();
        parts.try_for_each(|(parts, whole)| match whole {
            Some(whole) if shares > 1 => super::Cpu.reduce(Reduction::Sum, parts, &[true, false], whole),
            _ => Ok(()),
        })
    }
}

/// Where the sums over some tiles go, for one panel: `[channels, taps]` and `[channels]`.
struct Sums<L> {
    tiles: Range<usize>,
    panel: Panel,
    weights: Matrix<L>,
    bias: *mut L,
}
