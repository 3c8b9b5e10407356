//! The tiles of one run of a routine. A table says where each is, so that a tensor's own memory can stand in for it.

use std::slice;
use std::sync::atomic::{Ordering, compiler_fence};

use super::compile::{Load, Routine, Step};
use super::fold::{Fold, Sum};
use super::math::Lane;
use super::strided::fill;
use super::tile::Scratch;
use crate::{DType, Element, Error, Scalar, pool};

pub(super) struct Frame {
    /// The tiles, and then the table.
    scratch: Scratch,
    tile_bytes: usize,
    table: *mut *mut u8,
}

/// Why a step refused its operands.
#[derive(Clone, Copy)]
pub(super) struct Rejection(fn(i64, i64) -> Error, i64, i64);

impl From<Rejection> for Error {
    fn from(Rejection(error, a, b): Rejection) -> Error {
        error(a, b)
    }
}

/// Every method needs the tiles, loads and steps to be those of the routine, and `len` to be no more than `new` got.
impl Frame {
    #[inline(always)]
    pub(super) fn new(routine: &Routine, len: usize) -> Self {
        let tile_bytes = (len * routine.width).next_multiple_of(pool::ALIGN);
        let scratch = Scratch::new(routine.tiles * tile_bytes + (routine.tiles + 3) * size_of::<*mut u8>());
        let table = scratch.start::<u8>().wrapping_add(routine.tiles * tile_bytes).cast();
        let frame = Self { scratch, tile_bytes, table };
        // Four at a time, which for the usual few tiles costs less than a vectorised loop's set-up.
        for first in 0..routine.tiles.div_ceil(4) {
            // SAFETY: the table has an entry for each tile, and room for three more.
            (0..4).for_each(|tile| unsafe { frame.point(4 * first + tile, frame.own(4 * first + tile)) });
            compiler_fence(Ordering::SeqCst);
        }
        frame
    }

    /// The memory that the frame has for a tile.
    #[inline(always)]
    pub(super) fn own(&self, tile: usize) -> *mut u8 {
        self.scratch.start::<u8>().wrapping_add(tile * self.tile_bytes)
    }

    #[inline(always)]
    pub(super) unsafe fn place(&self, tile: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { self.table.add(tile).read() }
    }

    #[inline(always)]
    pub(super) unsafe fn point(&self, tile: usize, place: *const u8) {
        // SAFETY: the caller's promise.
        unsafe { self.table.add(tile).write(place.cast_mut()) }
    }

    #[inline(always)]
    pub(super) unsafe fn splat(&self, load: &Load, value: Scalar, len: usize) {
        let tile = self.own(load.tile);
        // SAFETY: a tile has room for `len` elements, and is a whole number of cache lines.
        with_lane!(load.lane, L => unsafe {
            const LINE: usize = pool::ALIGN / size_of::<L>();
            match len <= LINE {
                true => tile.cast::<[L; LINE]>().write([value.to(); LINE]),
                false => fill::<L>(tile.cast(), value.to(), len),
            }
        });
    }

    /// The step's inputs must each hold `len` elements.
    #[inline(always)]
    pub(super) unsafe fn run(&self, step: &Step, len: usize) -> Result<(), Rejection> {
        // SAFETY: the caller's promise; only steps on integers have a domain.
        unsafe {
            let [a, b, c] = step.inputs;
            let inputs = [self.place(a).cast_const(), self.place(b).cast_const(), self.place(c).cast_const()];
            if let Some(domain) = step.domain {
                let [a, b] = [inputs[0], inputs[1]].map(|input| slice::from_raw_parts(input.cast::<i64>(), len));
                if let Some((&a, &b)) = a.iter().zip(b).find(|(a, b)| (domain.rejects)(**a, **b)) {
                    return Err(Rejection(domain.error, a, b));
                }
            }
            (step.run)(self.place(step.tile), inputs, len);
        }
        Ok(())
    }

    /// The sum of a tile, found in its own lane.
    #[inline]
    pub(super) unsafe fn sum<W: Lane>(&self, tile: usize, lane: DType, len: usize) -> W {
        // SAFETY: the caller's promise.
        with_lane!(lane, L => Sum::row(unsafe { slice::from_raw_parts(self.place(tile).cast::<L>(), len) }, 0).cast())
    }
}
