//! Loops over one tile, a run of elements that stays in the L1 cache, and the memory that holds tiles.

use std::ptr::NonNull;

use super::math::Lane;
use super::simd::vectorized;
use crate::{DType, Element, pool};

/// Elements in a tile.
pub(super) const TILE: usize = 512;
/// Elements worth a task of their own.
pub(super) const GRAIN: usize = 32 * TILE;

/// Computes `count` elements at the output from as many at each input. The output overlaps no input. For a
/// primitive's loop, `count` is from 1 to `TILE`.
pub(crate) type TileFn = unsafe fn(output: *mut u8, inputs: [*const u8; 3], count: usize);

/// The body of a [`TileFn`] from `S` to `T`.
///
/// # Safety
/// The output and the first `N` inputs each hold `count` elements.
#[inline(always)]
pub(crate) unsafe fn each<S: Copy, T, const N: usize>(
    output: *mut u8,
    inputs: [*const u8; 3],
    count: usize,
    meaning: impl Fn([S; N]) -> T,
) {
    // Borrowed, since a copy would read in wide pieces what was just written in narrow ones, and stall.
    let inputs = &inputs;
    vectorized(
        #[inline(always)]
        move || {
            let (inputs, mut at) = (*inputs, 0);
            while at < count {
                // SAFETY: `at` is below `count`.
                unsafe {
                    let mut arguments = [inputs[0].cast::<S>().add(at).read(); N];
                    if N > 1 {
                        arguments[1] = inputs[1].cast::<S>().add(at).read();
                    }
                    if N > 2 {
                        arguments[2] = inputs[2].cast::<S>().add(at).read();
                    }
                    output.cast::<T>().add(at).write(meaning(arguments));
                }
                at = at.wrapping_add(1);
            }
        },
    );
}

/// Converts a tile.
///
/// # Safety
/// As for a [`TileFn`].
pub(super) unsafe fn convert<S: Element, T: Element>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        each(
            output,
            inputs,
            count,
            #[inline(always)]
            |[x]: [S; 1]| x.cast::<T>(),
        );
    }
}

/// The loop that rounds a tile of `lane` to the values that `dtype` can hold.
pub(super) fn rounder(lane: DType, dtype: DType) -> TileFn {
    unsafe fn round<L: Lane, T: Element>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
        // SAFETY: the promise of a `TileFn`'s caller.
        unsafe {
            each(
                output,
                inputs,
                count,
                #[inline(always)]
                |[x]: [L; 1]| x.cast::<T>().cast::<L>(),
            );
        }
    }
    match dtype {
        DType::Bool => with_lane!(lane, L => round::<L, bool>),
        DType::UInt8 => round::<i64, u8>,
        DType::Int8 => round::<i64, i8>,
        DType::Int16 => round::<i64, i16>,
        DType::Int32 => round::<i64, i32>,
        DType::Float16 => round::<f32, half::f16>,
        DType::BFloat16 => round::<f32, half::bf16>,
        DType::Int64 | DType::Float32 | DType::Float64 => with_lane!(lane, L => convert::<L, L>),
    }
}

/// A value on the stack that starts on a cache line, so that no vector within it straddles two.
#[repr(align(64))]
pub(super) struct Aligned<T>(pub(super) T);

/// An address that the tasks of one kernel share. They write disjoint elements.
pub(super) struct Shared<T>(*mut T);

// SAFETY: it is only an address; each use of it says why that is sound.
unsafe impl<T> Sync for Shared<T> {}
// SAFETY: as above.
unsafe impl<T> Send for Shared<T> {}
impl<T> Copy for Shared<T> {}
impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Shared<T> {
    pub(super) fn new(address: *mut T) -> Self {
        Self(address)
    }

    /// The first element of a tensor.
    #[inline]
    pub(super) fn of(tensor: &crate::Tensor) -> Self {
        Self(tensor.data().cast())
    }

    #[inline(always)]
    pub(super) fn at(self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

/// Uninitialised working memory from this thread's pool, for sizes that no user chooses.
pub(super) struct Scratch {
    block: NonNull<u8>,
    bytes: usize,
}

impl Scratch {
    #[inline]
    pub(super) fn new(bytes: usize) -> Self {
        let bytes = bytes.max(1);
        let block =
            pool::allocate(bytes).unwrap_or_else(|| std::alloc::handle_alloc_error(std::alloc::Layout::new::<u8>()));
        Self { block, bytes }
    }

    #[inline]
    pub(super) fn start<T>(&self) -> *mut T {
        self.block.as_ptr().cast()
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` allocated the block with this size, and a `Scratch` cannot leave its thread.
        unsafe { pool::release(self.block, self.bytes) };
    }
}
