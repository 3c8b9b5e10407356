//! Structs, variants and closures' environments: a header, and then their words.

use std::ptr::NonNull;

use super::{Header, Object, Word, allocator};
use crate::types::{Form, Member, RecordType, Ty};
use crate::value::{Owned, Store, Value};

pub(crate) const RECORD_WORDS_OFFSET: usize = size_of::<Header>();

/// A struct, or a variant of an enum.
#[derive(Clone)]
#[repr(transparent)]
pub struct Record(Object);

fn size(ty: Ty) -> usize {
    RECORD_WORDS_OFFSET + ty.contents().width * size_of::<Word>()
}

/// Makes a record whose words the caller must write before anything else sees it.
#[inline]
pub(crate) extern "C" fn allocate_record(ty: Ty) -> Word {
    let block = allocator::allocate(size(ty));
    // SAFETY: the block has room for a header.
    unsafe { block.cast().write(Header::new(ty)) };
    block.as_ptr() as Word
}

/// The address of one of a record's words.
#[inline]
pub(crate) fn record_word(record: Word, index: usize) -> *mut Word {
    ((record as usize + RECORD_WORDS_OFFSET) as *mut Word).wrapping_add(index)
}

/// # Safety
/// The object is a record, and nothing refers to it any more.
#[inline]
pub(super) unsafe fn free(object: NonNull<Header>) {
    // SAFETY: the record owns its words, and came from `allocate_record`.
    unsafe {
        let ty = object.as_ref().ty;
        ty.contents().release(record_word(object.as_ptr() as Word, 0));
        allocator::free(object.cast(), size(ty));
    }
}

impl Record {
    /// Makes a struct of type `ty`, asking for each field in turn.
    pub fn new<E>(ty: Ty, mut field: impl FnMut(&'static Member) -> Result<Owned, E>) -> Result<Record, E> {
        let Form::Struct(layout) = ty.form() else { panic!("{ty:?} is not a struct") };
        let record = Record::zeroed(ty);
        for (index, member) in layout.fields.iter().enumerate() {
            record.set(index, field(member)?);
        }
        Ok(record)
    }

    fn zeroed(ty: Ty) -> Record {
        let word = allocate_record(ty);
        // SAFETY: the record has that many words, and zero is a word of every kind.
        unsafe {
            record_word(word, 0).write_bytes(0, ty.contents().width);
            Record(Object(NonNull::new_unchecked(word as *mut Header)))
        }
    }

    /// A new record that shares this one's fields.
    pub fn copy(&self) -> Record {
        let (copy, contents) = (Record::zeroed(self.ty()), self.ty().contents());
        // SAFETY: both have the same words, and the copy takes a count on each reference.
        unsafe {
            record_word(copy.id(), 0).copy_from_nonoverlapping(record_word(self.id(), 0), contents.width);
            contents.retain(record_word(copy.id(), 0));
        }
        copy
    }

    /// The object's own type: a `Struct` or a `Variant`.
    #[inline]
    pub fn ty(&self) -> Ty {
        self.0.ty()
    }

    /// The record's name and fields.
    #[inline]
    pub fn layout(&self) -> &'static RecordType {
        self.ty().record().expect("a record has a record's type")
    }

    /// Identifies the object while it lives.
    #[inline]
    pub fn id(&self) -> u64 {
        self.0.word()
    }

    /// The field at a position in [`RecordType::fields`].
    #[inline]
    pub fn get(&self, field: usize) -> Owned {
        let member = &self.layout().fields[field];
        // SAFETY: the field's words are there, and are copied before anything can change them.
        unsafe { Value::at(member.ty, record_word(self.id(), member.words.start)) }.to_owned()
    }

    /// Compiled code assumes that a field that is not `mutable` never changes once the program has seen the record.
    pub fn set(&self, field: usize, value: impl Store) {
        let member = &self.layout().fields[field];
        // SAFETY: the record owns a value of that type there.
        unsafe { Owned::new(member.ty, value).replace(record_word(self.id(), member.words.start)) };
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&'static Member, Owned)> {
        self.layout().fields.iter().enumerate().map(|(index, member)| (member, self.get(index)))
    }
}
