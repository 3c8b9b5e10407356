//! Visits strided memory in row-major order, a run at a time, and moves it to and from tiles.

use smallvec::SmallVec;

use super::math::Lane;
use super::tile::{Shared, convert};

use crate::{DType, Element, Tensor};

/// The offsets of a layout's elements, with dimensions merged wherever they are evenly spaced.
#[derive(Clone)]
pub(super) struct Walk {
    /// The size and stride of the innermost dimension.
    pub(super) run: usize,
    pub(super) stride: usize,
    /// The other sizes and strides, from the inside out.
    outer: SmallVec<[(usize, usize); 2]>,
}

impl Walk {
    #[inline]
    fn line(run: usize, stride: usize) -> Self {
        Self { run, stride, outer: SmallVec::new() }
    }

    /// From sizes and strides, the outermost first.
    pub(super) fn new(dims: impl DoubleEndedIterator<Item = (usize, usize)>) -> Self {
        let mut dims = dims.rev().filter(|&(size, _)| size != 1);
        let (run, stride) = dims.next().unwrap_or((1, 0));
        let mut walk = Self::line(run, stride);
        for (size, stride) in dims {
            let (last_size, last_stride) = match walk.outer.last_mut() {
                Some((size, stride)) => (size, *stride),
                None => (&mut walk.run, walk.stride),
            };
            if *last_size * last_stride == stride {
                *last_size *= size;
            } else {
                walk.outer.push((size, stride));
            }
        }
        walk
    }

    pub(super) fn of(shape: &[usize], strides: &[usize]) -> Self {
        Self::new(shape.iter().copied().zip(strides.iter().copied()))
    }

    #[inline(never)]
    fn stretched(tensor: &Tensor, shape: &[usize]) -> Self {
        Self::of(shape, &tensor.broadcast_strides(shape))
    }

    /// Over the dimensions of `tensor` that are chosen.
    pub(super) fn over(tensor: &Tensor, chosen: impl Fn(usize) -> bool) -> Self {
        Self::new((0..tensor.ndim()).filter(|&dim| chosen(dim)).map(|dim| (tensor.shape()[dim], tensor.strides()[dim])))
    }

    pub(super) fn len(&self) -> usize {
        self.outer.iter().fold(self.run, |len, (size, _)| len * size)
    }

    /// Whether it is one run, over and over.
    pub(super) fn repeats_its_run(&self) -> bool {
        matches!(*self.outer, [(1.., 0)]) && self.run > 0
    }

    /// The offset of element `index`, and how many elements are left in its run.
    #[inline]
    pub(super) fn locate(&self, index: usize) -> (usize, usize) {
        if index < self.run {
            return (index * self.stride, self.run - index);
        }
        let (mut rest, within) = (index / self.run, index % self.run);
        let mut offset = within * self.stride;
        for &(size, stride) in &self.outer {
            let place = if rest < size { rest } else { rest % size };
            rest = if rest < size { 0 } else { rest / size };
            offset += place * stride;
        }
        (offset, self.run - within)
    }

    #[inline]
    pub(super) fn offset(&self, index: usize) -> usize {
        self.locate(index).0
    }

    /// Calls `visit(offset, done, len)` for each run among `count` elements from `start`.
    #[inline]
    pub(super) fn runs(&self, start: usize, count: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let ((rows, row_stride), mut done) = (self.outer.first().copied().unwrap_or((1, 0)), 0);
        while done < count {
            // Dividing is slow, so only the first of the evenly spaced runs is located.
            let (offset, mut left) = self.locate(start + done);
            let mut row = offset - (self.run - left) * self.stride;
            let first = if start + done < self.run { 0 } else { (start + done) / self.run % rows };
            for _ in first..rows {
                let len = left.min(count - done);
                visit(row + (self.run - left) * self.stride, done, len);
                (done, row, left) = (done + len, row + row_stride, self.run);
                if done == count {
                    return;
                }
            }
        }
    }
}

/// Elements of any dtype in any layout.
pub(super) struct Strided {
    data: Shared<u8>,
    dtype: DType,
    pub(super) walk: Walk,
}

impl Strided {
    pub(super) fn new(tensor: &Tensor, walk: Walk) -> Self {
        Self { data: Shared::of(tensor), dtype: tensor.dtype(), walk }
    }

    /// `tensor` broadcast to `shape`, which has `count` elements.
    #[inline(always)]
    pub(super) fn broadcast(tensor: &Tensor, shape: &[usize], count: usize) -> Self {
        let walk = match tensor.numel() {
            numel if numel == count && tensor.is_contiguous() => Walk::line(count, 1),
            1 => Walk::line(count, 0),
            _ => Walk::stretched(tensor, shape),
        };
        Self::new(tensor, walk)
    }

    #[inline]
    pub(super) fn of(tensor: &Tensor) -> Self {
        Self::broadcast(tensor, tensor.shape(), tensor.numel())
    }

    /// The address of `count` elements from `start`, if they are adjacent and of `dtype`. `shift` moves them all.
    #[inline(always)]
    pub(super) fn direct(&self, dtype: DType, shift: usize, start: usize, count: usize) -> Option<*mut u8> {
        if self.dtype != dtype || (self.walk.stride != 1 && count > 1) {
            return None;
        }
        let (offset, left) = self.walk.locate(start);
        (left >= count).then(|| self.data.at((shift + offset) * dtype.size()))
    }

    /// Those elements as `L`: where they lie if possible, else converted into `tile`.
    ///
    /// # Safety
    /// The elements exist, and `tile` has room for them.
    #[inline(always)]
    pub(super) unsafe fn load<L: Lane>(&self, shift: usize, start: usize, count: usize, tile: *mut L) -> *const L {
        if let Some(address) = self.direct(L::DTYPE, shift, start, count) {
            return address.cast();
        }
        // SAFETY: the caller's promise.
        unsafe { self.convert_into(shift, start, count, tile) };
        tile
    }

    #[inline(never)]
    unsafe fn convert_into<L: Lane>(&self, shift: usize, start: usize, count: usize, tile: *mut L) {
        // SAFETY: each run lies within the tensor, and its place within the tile.
        with_element!(self.dtype, S => self.walk.runs(start, count, |offset, done, len| unsafe {
            transfer(self.data.at(0).cast::<S>().add(shift + offset), self.walk.stride, tile.add(done), 1, len);
        }));
    }

    /// Converts a tile into those elements.
    ///
    /// # Safety
    /// The elements exist, no other task touches them, and `tile` holds as many and does not overlap them.
    pub(super) unsafe fn store<L: Lane>(&self, shift: usize, start: usize, count: usize, tile: *const L) {
        // SAFETY: each run lies within the tensor, and its place within the tile.
        with_element!(self.dtype, T => self.walk.runs(start, count, |offset, done, len| unsafe {
            transfer(tile.add(done), 1, self.data.at(0).cast::<T>().add(shift + offset), self.walk.stride, len);
        }));
    }
}

/// Converts `count` evenly spaced elements. Both runs must exist, and not overlap.
#[inline]
unsafe fn transfer<S: Element, T: Element>(source: *const S, from: usize, target: *mut T, to: usize, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match (from, to) {
            (1, 1) if count >= 8 && S::DTYPE == T::DTYPE => target.copy_from_nonoverlapping(source.cast(), count),
            (1, 1) if count >= 8 => convert::<S, T>(target.cast(), [source.cast(); 3], count),
            (0, 1) => fill(target, source.read().cast(), count),
            _ => (0..count).for_each(|at| target.add(at * to).write(source.add(at * from).read().cast())),
        }
    }
}

/// # Safety
/// `target` has room for `count` elements.
#[inline]
pub(super) unsafe fn fill<T: Copy>(target: *mut T, value: T, count: usize) {
    // SAFETY: the caller's promise.
    let places = unsafe { std::slice::from_raw_parts_mut(target.cast::<std::mem::MaybeUninit<T>>(), count) };
    let value = std::mem::MaybeUninit::new(value);
    if count <= 16 {
        return places.fill(value);
    }
    super::simd::vectorized(
        #[inline(always)]
        move || {
            for place in places {
                *place = value;
            }
        },
    );
}
