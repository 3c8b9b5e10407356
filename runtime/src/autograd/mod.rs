//! Reverse-mode differentiation.
pub(crate) mod mode;
pub(crate) struct Edge;
