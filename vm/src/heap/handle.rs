//! Rust values that the library keeps on the VM's heap.

use std::any::Any;

use super::{Header, Object};
use crate::Ty;

/// A shared Rust value. Put it in a `RefCell` to change it.
#[derive(Clone)]
#[repr(transparent)]
pub struct Handle(Object);

#[repr(C)]
pub(super) struct Body {
    header: Header,
    value: Box<dyn Any>,
}

impl Handle {
    pub fn new(value: impl Any) -> Handle {
        // SAFETY: this is the body of a handle.
        Handle(unsafe { Object::new(Body { header: Header::new(Ty::HANDLE), value: Box::new(value) }) })
    }

    /// The value, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        // SAFETY: the object is a live handle.
        unsafe { self.0.0.cast::<Body>().as_ref() }.value.downcast_ref()
    }

    /// Identifies the object while it lives.
    pub fn id(&self) -> u64 {
        self.0.word()
    }
}
