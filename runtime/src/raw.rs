//! The memory layout that compiled code may rely on, so that reading or writing one element is a load or a store.
//!
//! Offsets are in bytes from [`Tensor::as_raw`](crate::Tensor::as_raw). Element `[i, j]` is at
//! `DATA + (i * strides[0] + j * strides[1]) * dtype.size()`; a `Bool` is a byte that is 0 or 1.
//!
//! - **A read** needs `HOST != 0`, the expected `DTYPE` and `RANK`, and indices in range.
//! - **A write** also needs `STORAGE_WATCHED == 0`, and either `*TRACKED == 0` or the byte at
//!   [`grad_mode_address`] to be 0. It adds one to `STORAGE_VERSION`; once for a whole loop is enough if nothing
//!   else in the runtime is called before its last write. Floats convert as [`Element`](crate::Element) does. A value
//!   that the dtype does not [hold](crate::DType::holds) is an error, but any value may go to a float tensor.
//! - Whenever a test fails, call `float_at`, `int_at`, `set_float_at` or `set_int_at`, which do the work or give the
//!   error. A successful write there clears `STORAGE_WATCHED`.
//!
//! The rank, sizes and strides of a tensor never change. Everything else may change during any other call into the
//! runtime, and at no other time. Two tensors can overlap only if their `STORAGE` is the same, or both map one file.

use std::mem::offset_of;

use crate::storage::StorageHeader;
use crate::tensor::Header;

/// `usize`: the non-atomic reference count. Release the last reference by dropping a `Tensor`, with the count at 1.
pub const COUNT: usize = offset_of!(Header, count);
/// `u8`: the dtype's code, which is `DType::Float64 as u8` and so on.
pub const DTYPE: usize = offset_of!(Header, dtype);
/// `u8`: 1 if `DATA` is host memory, else 0.
pub const HOST: usize = offset_of!(Header, host);
/// `usize`: the number of dimensions.
pub const RANK: usize = offset_of!(Header, rank);
/// `*const usize`: one size for each dimension.
pub const SIZES: usize = offset_of!(Header, sizes);
/// `*const usize`: one stride for each dimension, in elements, never negative, perhaps 0.
pub const STRIDES: usize = offset_of!(Header, strides);
/// `*mut u8`: the first element, with the view's offset already added.
pub const DATA: usize = offset_of!(Header, data);
/// A pointer to the storage shared with views, to which the `STORAGE_` offsets apply.
pub const STORAGE: usize = offset_of!(Header, storage);
/// `*const u8`: points to a byte that is 1 if this tensor, or the one it is a view of, requires a gradient.
pub const TRACKED: usize = offset_of!(Header, tracked);

/// `u64`: the version, by which `backward` notices overwritten values.
pub const STORAGE_VERSION: usize = offset_of!(StorageHeader, version);
/// `u8`: 1 if a fused expression may have to copy the old values before the next write.
pub const STORAGE_WATCHED: usize = offset_of!(StorageHeader, watched);

const _: () = assert!(COUNT == 0);

/// A byte that is 1 while gradients are recorded. It belongs to the calling thread, and lives as long.
pub fn grad_mode_address() -> *const u8 {
    crate::autograd::mode::ENABLED.with(|enabled| enabled.as_ptr().cast_const().cast())
}
