//! `deep_copy`. An object is first copied shallowly and its parts replaced later, so neither depth nor cycles matter.

use std::cell::RefCell;
use std::ptr::NonNull;

use aner_runtime::{Generator, Tensor};
use aner_vm::{Handle, Owned, Value, View};
use rustc_hash::FxHashMap;

use super::absent::is_absent;
use crate::native::{Result, native};

/// An independent copy of the model, in which whatever was tied is still tied. Tensors lose their gradients and
/// their histories. Closures are shared.
#[native(sig = "[M](model: M) -> M")]
fn deep_copy(model: Value) -> Result<Owned> {
    let mut copier = Copier::default();
    let copy = copier.copy(model)?;
    while let Some(object) = copier.shallow.pop() {
        aner_runtime::interrupt::check()?;
        copier.deepen(object.view())?;
    }
    Ok(copy)
}

#[derive(Default)]
struct Copier {
    /// The copies, by the identities of their originals.
    objects: FxHashMap<u64, Owned>,
    tensors: FxHashMap<NonNull<u8>, Tensor>,
    /// Copies that still hold their originals' parts.
    shallow: Vec<Owned>,
}

impl Copier {
    fn copy(&mut self, value: Value) -> Result<Owned> {
        let ty = value.ty();
        Ok(match value.view() {
            View::Tensor(tensor) if !is_absent(tensor) => Owned::new(ty, self.tensor(tensor)?),
            View::Optional(Some(inner)) => Owned::new(ty, Some(self.copy(inner)?)),
            View::Tuple(tuple) => Owned::tuple(ty, tuple.iter().map(|part| self.copy(part)).collect::<Result<_>>()?),
            View::List(list) if list.ty() == ty => self.object(list.id(), || Ok(Owned::new(ty, list.copy()?)))?,
            View::Map(map) => self.object(map.id(), || Ok(Owned::new(ty, map.copy()?)))?,
            View::Record(record) => {
                value.with_record(self.object(record.id(), || Ok(Owned::new(record.ty(), record.copy())))?.get())
            }
            // A stream of random numbers is the one kind of handle that changes.
            View::Handle(handle) => match handle.get::<RefCell<Generator>>() {
                Some(stream) => self.object(handle.id(), || Ok(Owned::new(ty, Handle::new(stream.clone()))))?,
                None => value.to_owned(),
            },
            _ => value.to_owned(),
        })
    }

    fn object(&mut self, id: u64, copy_shallowly: impl FnOnce() -> Result<Owned>) -> Result<Owned> {
        if let Some(copy) = self.objects.get(&id) {
            return Ok(copy.clone());
        }
        let copy = copy_shallowly()?;
        self.objects.insert(id, copy.clone());
        self.shallow.push(copy.clone());
        Ok(copy)
    }

    fn tensor(&mut self, tensor: &Tensor) -> Result<Tensor> {
        if let Some(copy) = self.tensors.get(&tensor.as_raw()) {
            return Ok(copy.clone());
        }
        let copy = tensor.detach().copy()?;
        if tensor.is_parameter() {
            // A frozen parameter is one that once required a gradient.
            copy.set_requires_grad(true)?;
            copy.set_requires_grad(tensor.requires_grad())?;
        }
        self.tensors.insert(tensor.as_raw(), copy.clone());
        Ok(copy)
    }

    fn deepen(&mut self, object: View) -> Result<()> {
        match object {
            View::List(list) if list.element_type().words().iter().any(|word| word.is_counted()) => {
                (0..list.len()).try_for_each(|at| self.copy(list.get(at).value()).map(|copy| list.set(at, copy)))
            }
            View::Map(map) => {
                map.iter().try_for_each(|(key, value)| map.insert(key.value(), self.copy(value.value())?))
            }
            View::Record(record) => (0..record.layout().fields.len())
                .try_for_each(|at| self.copy(record.get(at).value()).map(|copy| record.set(at, copy))),
            _ => Ok(()),
        }
    }
}
