//! Tiles of a sliding window's outputs, and the padded copy of the input from which a tile is computed.
//!
//! In the copy, each tap of the window lies at a fixed offset from its output, and neighbouring outputs are adjacent
//! whatever the stride. So kernels need no bounds, and taps that overlap share their elements.

use super::math::Lane;
use super::strided::fill;
use super::tile::Scratch;
use super::vector::{Vector, dispatched};

/// Bytes of input worth copying at once: a part of the L2 cache.
const STAGED: usize = 192 << 10;
/// The fewest outputs in a tile, however much input each needs.
const SMALLEST_TILE: usize = 48;
/// How many elements ahead the source is prefetched.
pub(super) const AHEAD: usize = 1024;
/// Elements that a vector may read past the last plane.
const SLACK: usize = 16;

/// Output `i` reads the input at `i * stride + tap`, for each of the ascending `taps`.
#[derive(Clone)]
pub(super) struct Axis {
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    pub(super) stride: usize,
    pub(super) taps: Vec<isize>,
    /// The inputs lie this far apart, with padding between them. Either it or the stride is 1.
    pub(super) spacing: usize,
}

/// Inputs that are one stride apart, and adjacent in the copy from `place` on.
struct Segment {
    first: isize,
    count: usize,
    place: usize,
}

/// One axis of the copy, for `span` outputs.
struct Layout {
    axis: Axis,
    span: usize,
    segments: Vec<Segment>,
    /// Where each tap of the first output lies.
    places: Vec<usize>,
    size: usize,
}

impl Axis {
    pub(super) fn regular(inputs: usize, outputs: usize, [window, stride, padding, dilation]: [usize; 4]) -> Self {
        let taps = (0..window).map(|tap| (tap * dilation) as isize - padding as isize).collect();
        Self { inputs, outputs, stride, taps, spacing: 1 }
    }
}

impl Layout {
    fn new(axis: Axis, span: usize) -> Self {
        let (mut segments, mut homes) = (Vec::<Segment>::new(), Vec::new());
        for &tap in &axis.taps {
            let distance = |segment: &Segment| tap.abs_diff(segment.first);
            let home = segments.iter().rposition(|segment| distance(segment).is_multiple_of(axis.stride));
            let home = home.filter(|&home| distance(&segments[home]) / axis.stride <= segments[home].count);
            let home = home.unwrap_or_else(|| {
                segments.push(Segment { first: tap, count: 0, place: 0 });
                segments.len() - 1
            });
            let shift = distance(&segments[home]) / axis.stride;
            segments[home].count = shift + span;
            homes.push((home, shift));
        }
        let mut size = 0;
        for segment in &mut segments {
            (segment.place, size) = (size, size + segment.count);
        }
        let places = homes.into_iter().map(|(home, shift)| segments[home].place + shift).collect();
        Self { axis, span, segments, places, size }
    }

    /// The part of each segment that is not padding, for the tile that starts at this output.
    fn inside(&self, output: usize) -> impl Iterator<Item = Run> {
        let Axis { inputs, stride, spacing, .. } = self.axis;
        self.segments.iter().filter_map(move |segment| {
            let first = segment.first + (output * stride) as isize;
            let before = |end: usize| ((end as isize - first).max(0) as usize).div_ceil(stride).min(segment.count);
            let start = (first + (before(0) * stride) as isize).max(0) as usize;
            let (source, end) = (start.div_ceil(spacing), before((inputs - 1) * spacing + 1));
            let skipped = before(source * spacing);
            (skipped < end).then(|| Run {
                source,
                place: segment.place + skipped,
                count: (end - skipped).div_ceil(spacing),
            })
        })
    }
}

/// Elements to copy, one stride apart in the source and one spacing apart in the copy.
#[derive(Clone, Copy)]
struct Run {
    source: usize,
    place: usize,
    count: usize,
}

/// Cuts a batch of outputs into tiles: some whole images, some whole rows of one, or a part of a row.
pub(super) struct Tiling {
    rows: Layout,
    columns: Layout,
    batch: usize,
    images: usize,
    channels: usize,
    /// Elements in one channel of one image in the copy.
    plane: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub(super) image: usize,
    pub(super) images: usize,
    /// Its first row and column.
    pub(super) corner: [usize; 2],
    /// A tile at an edge has the first so many outputs of a whole one.
    pub(super) outputs: usize,
}

/// Up to a vector of outputs in one row, relative to their tile.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    /// Its offsets in the copy and in the target.
    pub(super) source: usize,
    pub(super) target: usize,
    pub(super) corner: [usize; 2],
    /// How many outputs come before it, and before the next.
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Tile {
    /// Those of a whole tile's spots that this one has.
    pub(super) fn clip(self, spots: &[Spot]) -> &[Spot] {
        &spots[..spots.partition_point(|spot| spot.start < self.outputs)]
    }

    #[inline(always)]
    pub(super) fn room(self, spot: &Spot) -> usize {
        spot.end.min(self.outputs) - spot.start
    }
}

impl Tiling {
    /// A tile has at most about `largest` outputs, and reads `channels` planes of each of its images.
    pub(super) fn new<L>([rows, columns]: [Axis; 2], batch: usize, channels: usize, largest: usize) -> Self {
        let spread = |axis: &Axis| axis.stride.min(axis.taps.len()).max(1);
        let bytes = channels * spread(&rows) * spread(&columns) * size_of::<L>();
        let mut room = (STAGED / bytes).min(largest).max(SMALLEST_TILE);
        let [width, height, images] = [columns.outputs, rows.outputs, batch].map(|size| {
            let span = size.div_ceil(size.div_ceil(room));
            room = (room / size).max(1);
            span
        });
        let (rows, columns) = (Layout::new(rows, height), Layout::new(columns, width));
        // An odd number of cache lines spreads the channels over the cache's sets.
        let plane = (rows.size * columns.size).next_multiple_of(16) | 16;
        Self { rows, columns, batch, images, channels, plane }
    }

    fn counts(&self) -> [usize; 2] {
        [&self.rows, &self.columns].map(|layout| layout.axis.outputs.div_ceil(layout.span))
    }

    pub(super) fn tiles(&self) -> usize {
        self.batch.div_ceil(self.images) * self.counts().iter().product::<usize>()
    }

    /// Outputs in a whole tile.
    pub(super) fn outputs(&self) -> usize {
        self.images * self.rows.span * self.columns.span
    }

    pub(super) fn tile(&self, index: usize) -> Tile {
        let [down, across] = self.counts();
        let image = index / (down * across) * self.images;
        let corner = [index / across % down * self.rows.span, index % across * self.columns.span];
        let images = self.images.min(self.batch - image);
        let span = |layout: &Layout, first: usize| layout.span.min(layout.axis.outputs - first);
        Tile { image, images, corner, outputs: images * span(&self.rows, corner[0]) * span(&self.columns, corner[1]) }
    }

    /// The offset in the copy of each tap, by channel, row and column.
    pub(super) fn taps(&self) -> Vec<usize> {
        let mut taps = Vec::with_capacity(self.channels * self.rows.places.len() * self.columns.places.len());
        for channel in 0..self.channels {
            for row in &self.rows.places {
                let start = channel * self.plane + row * self.columns.size;
                taps.extend(self.columns.places.iter().map(|column| start + column));
            }
        }
        taps
    }

    /// A whole tile in runs of `lanes`, for a target with these strides between images, rows and columns.
    pub(super) fn spots(&self, lanes: usize, strides: [usize; 3]) -> Vec<Spot> {
        let (height, width) = (self.rows.span, self.columns.span);
        let mut spots = Vec::with_capacity(self.images * height * width.div_ceil(lanes));
        for (image, row) in (0..self.images).flat_map(|image| (0..height).map(move |row| (image, row))) {
            let before = (image * height + row) * width;
            spots.extend((0..width).step_by(lanes).map(|column| Spot {
                source: image * self.channels * self.plane + row * self.columns.size + column,
                target: image * strides[0] + row * strides[1] + column * strides[2],
                corner: [row, column],
                start: before + column,
                end: before + width.min(column + lanes),
            }));
        }
        spots
    }
}

/// One task's copy of the input.
pub(super) struct Stage<'a, L> {
    tiling: &'a Tiling,
    memory: Scratch,
    padding: L,
    /// The tiles with this corner share the runs of a plane, and leave the padding as it is.
    corner: Option<[usize; 2]>,
    runs: Vec<Run>,
}

impl<'a, L: Lane> Stage<'a, L> {
    pub(super) fn new(tiling: &'a Tiling, padding: L) -> Self {
        Self { tiling, memory: Scratch::new(Self::size(tiling) * size_of::<L>()), padding, corner: None, runs: vec![] }
    }

    fn size(tiling: &Tiling) -> usize {
        tiling.images * tiling.channels * tiling.plane + SLACK
    }

    pub(super) fn data(&self) -> *const L {
        self.memory.start()
    }

    /// # Safety
    /// `source` is the first of the contiguous channels of the tile's first image; the next is `image_stride` on.
    pub(super) unsafe fn load(&mut self, tile: Tile, source: *const L, image_stride: usize) {
        let Tiling { rows, columns, .. } = self.tiling;
        if self.corner.replace(tile.corner) != Some(tile.corner) {
            // SAFETY: the memory has this size.
            unsafe { fill(self.memory.start(), self.padding, Self::size(self.tiling)) };
            self.runs.clear();
            for across in columns.inside(tile.corner[1]) {
                for down in rows.inside(tile.corner[0]) {
                    self.runs.extend((0..down.count).map(|row| Run {
                        source: (down.source + row * rows.axis.stride) * columns.axis.inputs + across.source,
                        place: (down.place + row * rows.axis.spacing) * columns.size + across.place,
                        count: across.count,
                    }));
                }
            }
        }
        // SAFETY: the runs lie within a plane of the source and of the copy.
        unsafe { copy_planes(self, tile.images, source, image_stride) };
    }
}

dispatched! {
    unsafe fn copy_planes = planes(stage: &Stage<'_, L>, images: usize, source: *const L, image_stride: usize);
}

#[inline(always)]
unsafe fn planes<L: Lane, V: Vector<L>>(stage: &Stage<L>, images: usize, source: *const L, image_stride: usize) {
    let &Tiling { ref rows, ref columns, channels, plane, .. } = stage.tiling;
    let (stride, area) = (columns.axis.stride, rows.axis.inputs * columns.axis.inputs);
    // What is read next lies just ahead or in the next channel; with groups, perhaps in the next image.
    let near = if channels > 1 { area.max(AHEAD) } else { AHEAD };
    let ahead = [near, if image_stride > channels * area { image_stride } else { near }];
    for image in 0..images {
        for channel in 0..channels {
            // SAFETY: the caller's promise.
            unsafe {
                let from = source.add(image * image_stride + channel * area);
                let to = stage.memory.start::<L>().add((image * channels + channel) * plane);
                match (stride, columns.axis.spacing) {
                    (1, 1) => copy_runs::<L, V>(&stage.runs, 1, ahead, from, to),
                    (2, 1) => copy_runs::<L, V>(&stage.runs, 2, ahead, from, to),
                    (_, spacing) => copy_elements(&stage.runs, [stride, spacing], from, to),
                }
            }
        }
    }
}

#[inline(never)]
unsafe fn copy_elements<L: Lane>(runs: &[Run], [stride, spacing]: [usize; 2], source: *const L, target: *mut L) {
    for run in runs {
        for at in 0..run.count {
            // SAFETY: the caller's promise.
            unsafe { target.add(run.place + at * spacing).write(source.add(run.source + at * stride).read()) };
        }
    }
}

/// For a stride of 1 or 2.
#[inline(always)]
unsafe fn copy_runs<L: Lane, V: Vector<L>>(
    runs: &[Run],
    stride: usize,
    ahead: [usize; 2],
    source: *const L,
    target: *mut L,
) {
    for run in runs {
        // SAFETY: nothing past a run's last element is touched.
        unsafe {
            let (mut from, mut to, mut left) = (source.add(run.source), target.add(run.place), run.count);
            loop {
                let reach = (left - 1) * stride + 1;
                let mut vector = V::load_first(from, reach);
                V::prefetch(from.wrapping_add(ahead[0]));
                V::prefetch(from.wrapping_add(ahead[1]));
                if stride == 2 {
                    V::prefetch(from.wrapping_add(ahead[0] + V::LANES));
                    vector = vector.unzip(V::load_first(from.wrapping_add(V::LANES), reach.saturating_sub(V::LANES))).0;
                }
                vector.store_first(to, left);
                if left <= V::LANES {
                    break;
                }
                (from, to, left) = (from.add(stride * V::LANES), to.add(V::LANES), left - V::LANES);
            }
        }
    }
}
