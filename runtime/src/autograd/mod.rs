//! Reverse-mode differentiation. Ops record nodes with a [`Recorder`]; their rules sit beside them.

mod custom;
mod frontier;
mod history;
mod leaf;
pub(crate) mod mode;
mod node;
mod saved;
mod walk;

pub use custom::custom_gradient;
pub(crate) use node::{Backward, Edge, Recorder, is_recorded};
pub(crate) use saved::Held;
pub use walk::{GradientOptions, gradients};
