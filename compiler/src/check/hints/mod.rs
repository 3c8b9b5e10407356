//! Errors for names that are not found, and the advice that goes with other errors.

mod habits;
mod mismatches;
mod unknown;

pub(super) use habits::{for_import, for_label};

pub(super) const UNWRAP: &str = "it may be `none`: use `x ?? fallback`, `if let value = x { … }` or `x.unwrap()`";
