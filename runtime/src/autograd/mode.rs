//! Whether ops on this thread record their history.

use std::cell::Cell;

thread_local! {
    pub(crate) static ENABLED: Cell<bool> = const { Cell::new(true) };
}

#[inline]
pub fn is_grad_enabled() -> bool {
    ENABLED.get()
}

/// Sets the mode, and returns the one before.
#[inline]
pub fn set_grad_enabled(enabled: bool) -> bool {
    ENABLED.replace(enabled)
}

/// Runs `work` without recording.
#[inline]
pub fn no_grad<T>(work: impl FnOnce() -> T) -> T {
    with_grad_mode(false, work)
}

#[inline]
pub(crate) fn with_grad_mode<T>(enabled: bool, work: impl FnOnce() -> T) -> T {
    let before = set_grad_enabled(enabled);
    let result = work();
    set_grad_enabled(before);
    result
}
