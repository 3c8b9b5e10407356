//! Values that a node holds for its rule, and the checks that they are still what they were.
//!
//! A saved tensor is an alias without a history, so that no later write can close a cycle through it.

use std::cell::RefCell;
use std::rc::Rc;

use super::node::{Edge, NodeRef};
use crate::storage::Watcher;
use crate::{Error, Result, Scalar, Tensor, is_grad_enabled};

/// The history that a saved tensor gets back for a second derivative.
pub(super) enum Origin {
    Edge(Option<Edge>),
    /// An output of the node that holds it.
    Output(usize),
}

pub(super) enum Saved {
    Nothing,
    Freed,
    Number(Scalar),
    Checked { data: Tensor, version: u64, origin: Origin },
    Kept { data: Rc<CopyOnWrite>, origin: Origin },
}

/// An operand that a rule has got back.
pub(crate) enum Held {
    Number(Scalar),
    Tensor(Tensor),
}

pub(super) struct CopyOnWrite(RefCell<Tensor>);

impl Watcher for CopyOnWrite {
    fn before_write(&self) -> Result<()> {
        let copy = self.0.borrow().copy()?;
        self.0.replace(copy);
        Ok(())
    }
}

impl Saved {
    #[inline]
    pub(super) fn checked(tensor: &Tensor, origin: Origin) -> Self {
        Self::Checked { data: tensor.detach(), version: tensor.buffer().version(), origin }
    }

    pub(super) fn kept(tensor: &Tensor, origin: Origin) -> Self {
        let data = Rc::new(CopyOnWrite(RefCell::new(tensor.detach())));
        tensor.buffer().watch(&data);
        Self::Kept { data, origin }
    }

    #[inline]
    pub(super) fn free(&mut self) {
        if !matches!(self, Self::Nothing) {
            *self = Self::Freed;
        }
    }

    #[inline]
    pub(super) fn tensor(&self, node: &NodeRef) -> Result<Tensor> {
        let (data, origin) = match self {
            Self::Freed => return Err(freed(node.name)),
            Self::Nothing | Self::Number(_) => {
                return Err(error!(Autograd, "{} did not save a value that it needs", node.name));
            }
            Self::Checked { data, version, .. } if data.buffer().version() != *version => {
                return Err(overwritten(node.name, data));
            }
            Self::Checked { data, origin, .. } => (data.clone(), origin),
            Self::Kept { data, origin } => (data.0.borrow().clone(), origin),
        };
        let edge = match origin {
            _ if !is_grad_enabled() || !data.dtype().is_float() => return Ok(data),
            Origin::Edge(None) => return Ok(data),
            Origin::Edge(Some(edge)) => edge.clone(),
            Origin::Output(index) => Edge::Node(node.clone(), *index),
        };
        let restored = data.detach();
        restored.set_history(edge);
        Ok(restored)
    }
}

#[cold]
fn freed(op: &str) -> Error {
    error!(Autograd, "the graph was freed by an earlier backward pass, and the gradient of {op} needs it").with_help(
        "pass `retain_graph: true` to the earlier pass, or `detach` what is carried from one step to the next",
    )
}

#[cold]
fn overwritten(op: &str, value: &Tensor) -> Error {
    let (dtype, shape) = (value.dtype(), value.shape());
    error!(Autograd, "the gradient of {op} needs a {dtype} tensor of shape {shape:?} that has been overwritten since")
        .with_help("write to a `clone()`, or write after the backward pass")
}
