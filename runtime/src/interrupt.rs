//! The process-wide Ctrl-C flag. A front end sets it; long kernels and interpreters poll it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;

/// Public so that compiled code can poll its address. The runtime never clears it.
pub static FLAG: AtomicBool = AtomicBool::new(false);

/// Asks running work to stop. Safe to call from a signal handler.
pub fn request() {
    FLAG.store(true, Ordering::Relaxed);
}

pub fn clear() {
    FLAG.store(false, Ordering::Relaxed);
}

#[inline]
pub fn is_requested() -> bool {
    FLAG.load(Ordering::Relaxed)
}

/// An error of kind `Interrupted` if the flag is set.
#[inline]
pub fn check() -> Result<()> {
    ensure!(!is_requested(), Interrupted, "interrupted");
    Ok(())
}
