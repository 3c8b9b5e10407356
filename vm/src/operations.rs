//! The instructions that are too large to be written twice: the interpreter runs these, and compiled code calls them.

use std::cell::Cell;

use aner_bytecode::Kind;
use aner_runtime::{DType, Tensor};

use crate::heap::{self, List, Reference, Str, Word};
use crate::machine::{Machine, Outcome};
use crate::{Error, Stop};

/// The layout of the tensor that an instruction last met, for which it is compiled.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub dtype: DType,
    /// Whether the last dimension has a stride of 1.
    pub dense: bool,
}

impl Layout {
    #[inline]
    fn note(tensor: &Tensor) -> u32 {
        let dense = tensor.strides().last().is_none_or(|&stride| stride == 1);
        1 | u32::from(dense) << 1 | (tensor.dtype() as u32) << 2
    }

    pub fn from_note(note: u32) -> Option<Layout> {
        let dtype = DType::ALL.into_iter().find(|&dtype| dtype as u32 == note >> 2)?;
        (note != 0).then_some(Layout { dtype, dense: note & 2 != 0 })
    }
}

/// The first two functions that a call of a closure or a method has reached, each as its index plus one, in 15 bits.
#[derive(Clone, Copy)]
pub(crate) struct Callees(pub u32);

impl Callees {
    const BITS: u32 = 15;
    const ENTRY: u32 = (1 << Self::BITS) - 1;
    const OTHERS: u32 = 1 << 31;

    #[inline]
    pub fn note(note: &Cell<u32>, callee: usize) {
        let seen = note.get();
        if !Callees(seen).iter().any(|known| known == callee) {
            let fits = seen <= Self::ENTRY && callee < Self::ENTRY as usize;
            note.set(if fits { seen << Self::BITS | (callee as u32 + 1) } else { seen | Self::OTHERS });
        }
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        [self.0 >> Self::BITS, self.0].into_iter().filter_map(|entry| ((entry & Self::ENTRY) as usize).checked_sub(1))
    }

    /// Whether the call has reached other functions too.
    pub fn has_others(self) -> bool {
        self.0 & Self::OTHERS != 0
    }
}

/// `t.at[…]` or `t.int_at[…]`, by the kind of the value.
#[inline]
pub(crate) fn load_element(tensor: &Tensor, indices: &[i64], kind: Kind, note: &Cell<u32>) -> Result<Word, Error> {
    note.set(Layout::note(tensor));
    Ok(if kind == Kind::Float { tensor.float_at(indices)?.to_bits() } else { tensor.int_at(indices)? as Word })
}

#[inline]
pub(crate) fn store_element(
    tensor: &Tensor,
    indices: &[i64],
    kind: Kind,
    value: Word,
    note: &Cell<u32>,
) -> Result<(), Error> {
    note.set(Layout::note(tensor));
    match kind {
        Kind::Float => Ok(tensor.set_float_at(indices, f64::from_bits(value))?),
        _ => Ok(tensor.set_int_at(indices, value as i64)?),
    }
}

/// # Safety
/// `words` are one element of the list's type, whose counts the caller hands over.
#[inline]
pub(crate) unsafe fn push(list: &List, words: impl Iterator<Item = Word>) -> Result<(), Error> {
    // SAFETY: the slot exists once there is room; without room, the counts are ours to release.
    unsafe {
        if let Err(error) = list.reserve(1) {
            list.element_type().words().iter().zip(words).for_each(|(&kind, word)| heap::release(kind, word));
            return Err(error);
        }
        list.write(list.append_slot(), words);
    }
    Ok(())
}

/// Takes the pending error as its kind and its message.
pub(crate) fn catch(machine: &Machine) -> Outcome<[Word; 2]> {
    match machine.take_error().into_stop() {
        Stop::Error(error) => Ok([&*error.kind, &error.message].map(|text| Str::new(text).into_word())),
        other => Err(machine.raise(other.into())),
    }
}
