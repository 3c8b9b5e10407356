//! Typed views of untagged words, so that the library can read and build any value without `unsafe`.
//!
//! A [`Value`] borrows words and an [`Owned`] owns them. [`Value::view`] opens a value of any type, and
//! [`Value::get`] one whose type is known. Whatever takes a value takes an `impl` [`Store`].

mod convert;

use aner_runtime::Tensor;
use smallvec::SmallVec;

pub use convert::{Load, Slot, Store};

use crate::heap::{self, Handle, List, Map, Record, Reference, Str, Word};
use crate::{Closure, Form, Member, Ty};

/// A borrowed value of any type.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    ty: Ty,
    words: &'a [Word],
}

/// A value of any type, which holds a count on each of its references.
pub struct Owned {
    ty: Ty,
    words: SmallVec<[Word; 4]>,
}

/// A value, opened. An enum or an interface shows the record that it holds, an `Ints` its `Int` or its list,
/// and a `Scalar` or an `Operand` the number, `Bool` or tensor that it was made from.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a Str),
    Tensor(&'a Tensor),
    Range(Range),
    Ellipsis,
    Handle(&'a Handle),
    Optional(Option<Value<'a>>),
    Tuple(Tuple<'a>),
    List(&'a List),
    Map(&'a Map),
    Record(&'a Record),
    Function(&'a Closure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub start: i64,
    pub end: i64,
    pub step: i64,
    /// Whether the end is included, which it is only with a step of 1.
    pub inclusive: bool,
}

/// The elements of a tuple, or the arguments of a native.
#[derive(Clone, Copy)]
pub struct Tuple<'a> {
    members: &'a [Member],
    words: *const Word,
}

impl<'a> Tuple<'a> {
    /// # Safety
    /// `words` holds a value for each member, which stay alive and unchanged for `'a`.
    #[inline]
    pub(crate) unsafe fn new(members: &'a [Member], words: *const Word) -> Self {
        Tuple { members, words }
    }

    pub fn len(self) -> usize {
        self.members.len()
    }

    pub fn is_empty(self) -> bool {
        self.members.is_empty()
    }

    #[inline]
    pub fn get(self, index: usize) -> Value<'a> {
        let member = &self.members[index];
        // SAFETY: as `new` was promised.
        unsafe { Value::at(member.ty, self.words.add(member.words.start)) }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> + DoubleEndedIterator {
        (0..self.len()).map(move |index| self.get(index))
    }
}

impl<'a> Value<'a> {
    /// # Safety
    /// `words` points to a value of type `ty`, which stays alive and unchanged for `'a`.
    #[inline]
    pub unsafe fn at(ty: Ty, words: *const Word) -> Self {
        // SAFETY: as the caller promises.
        Value { ty, words: unsafe { std::slice::from_raw_parts(words, ty.words().len()) } }
    }

    #[inline]
    pub fn ty(self) -> Ty {
        self.ty
    }

    #[inline]
    pub fn words(self) -> &'a [Word] {
        self.words
    }

    /// The value as a Rust type that is known to fit it; see [`Load`]. Panics if it does not.
    #[inline]
    pub fn get<T: Load<'a>>(self) -> T {
        T::load(self)
    }

    #[inline]
    pub fn to_owned(self) -> Owned {
        for (kind, &word) in self.ty.words().iter().zip(self.words) {
            if kind.is_counted() {
                // SAFETY: the value is alive.
                unsafe { heap::retain(word) };
            }
        }
        // SAFETY: the counts were just taken.
        unsafe { Owned::read(self.ty, self.words.as_ptr()) }
    }

    /// This struct, enum or interface, holding another record. Panics unless the two records are of one type.
    pub fn with_record(self, record: &Record) -> Owned {
        assert!(self.get::<&Record>().ty() == record.ty(), "a record is replaced by one of its own type");
        let mut words = SmallVec::<[Word; 2]>::from_slice(self.words);
        words[0] = record.id();
        Value { ty: self.ty, words: &words }.to_owned()
    }

    #[inline(always)]
    pub fn view(self) -> View<'a> {
        let words = self.words;
        let scalar = || match words[0] {
            0 => View::Bool(words[1] != 0),
            1 => View::Int(words[1] as i64),
            _ => View::Float(f64::from_bits(words[1])),
        };
        // SAFETY: each arm reads the words as its type lays them out.
        unsafe {
            match self.ty.form() {
                Form::Unit => View::Unit,
                Form::Bool => View::Bool(words[0] != 0),
                Form::Int => View::Int(words[0] as i64),
                Form::Float => View::Float(f64::from_bits(words[0])),
                Form::String => View::Str(Reference::borrow_word(&words[0])),
                Form::Tensor => View::Tensor(Reference::borrow_word(&words[0])),
                Form::Range => {
                    let [start, end, step] = [0, 1, 2].map(|index| words[index] as i64);
                    View::Range(Range { start, end, step, inclusive: words[3] != 0 })
                }
                Form::Ints if words[1] == 0 => View::Int(words[0] as i64),
                Form::Ints => View::List(Reference::borrow_word(&words[1])),
                Form::Operand if words[2] != 0 => View::Tensor(Reference::borrow_word(&words[2])),
                Form::Scalar | Form::Operand => scalar(),
                Form::Ellipsis => View::Ellipsis,
                Form::Handle => View::Handle(Reference::borrow_word(&words[0])),
                Form::Optional(ty) => View::Optional((words[0] != 0).then(|| Value { ty: *ty, words: &words[1..] })),
                Form::Tuple(members) => View::Tuple(Tuple::new(members, words.as_ptr())),
                Form::List(_) => View::List(Reference::borrow_word(&words[0])),
                Form::Map(..) => View::Map(Reference::borrow_word(&words[0])),
                Form::Struct(_) | Form::Enum(_) | Form::Variant(_) | Form::Interface | Form::Environment(_) => {
                    View::Record(Reference::borrow_word(&words[0]))
                }
                Form::Function => View::Function(Reference::borrow_word(&words[0])),
            }
        }
    }
}

impl Owned {
    /// Makes a value of type `ty`. Panics if `value` does not fit it.
    #[inline]
    pub fn new(ty: Ty, value: impl Store) -> Owned {
        let mut owned = Owned::zeroed(ty);
        value.store(Slot::new(ty, &mut owned.words));
        owned
    }

    /// Makes a tuple of type `ty`. Panics if the elements do not fit it.
    pub fn tuple(ty: Ty, elements: Vec<Owned>) -> Owned {
        let fits = |members: &[Member]| members.iter().map(|member| member.ty).eq(elements.iter().map(Owned::ty));
        assert!(matches!(ty.form(), Form::Tuple(members) if fits(members)), "the elements fit {ty:?}");
        Owned { ty, words: elements.into_iter().flat_map(Owned::into_words).collect() }
    }

    /// Not yet a value, but safe to drop.
    #[inline]
    pub(crate) fn zeroed(ty: Ty) -> Owned {
        let words = match ty.words().len() {
            length @ 0..=4 => SmallVec::from_buf_and_len([0; 4], length),
            length => SmallVec::from_elem(0, length),
        };
        Owned { ty, words }
    }

    #[inline]
    pub(crate) fn words_mut(&mut self) -> &mut [Word] {
        &mut self.words
    }

    /// # Safety
    /// `words` points to a value of type `ty`, whose counts the caller hands over.
    #[inline]
    pub(crate) unsafe fn read(ty: Ty, words: *const Word) -> Owned {
        let mut owned = Owned::zeroed(ty);
        // SAFETY: both have the type's words.
        unsafe { copy_words(words, owned.words.as_mut_ptr(), ty.words().len()) };
        owned
    }

    /// Hands the counts to the caller.
    #[inline]
    pub(crate) fn into_words(self) -> SmallVec<[Word; 4]> {
        std::mem::take(&mut std::mem::ManuallyDrop::new(self).words)
    }

    /// # Safety
    /// `place` has room for the value, and takes over its counts.
    #[inline]
    pub(crate) unsafe fn write(self, place: *mut Word) {
        let words = self.into_words();
        // SAFETY: as the caller promises.
        unsafe { copy_words(words.as_ptr(), place, words.len()) };
    }

    /// Puts the value in a place, and returns what was there.
    ///
    /// # Safety
    /// `place` owns a value of the same type.
    #[inline]
    pub(crate) unsafe fn replace(mut self, place: *mut Word) -> Owned {
        // SAFETY: as the caller promises.
        unsafe { std::ptr::swap_nonoverlapping(self.words.as_mut_ptr(), place, self.words.len()) };
        self
    }

    #[inline]
    pub fn ty(&self) -> Ty {
        self.ty
    }

    #[inline]
    pub fn value(&self) -> Value<'_> {
        Value { ty: self.ty, words: &self.words }
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        self.value().view()
    }

    /// See [`Value::get`].
    #[inline]
    pub fn get<'a, T: Load<'a>>(&'a self) -> T {
        self.value().get()
    }
}

/// Most values are one word, for which a call of `memcpy` is slow.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline]
unsafe fn copy_words(from: *const Word, to: *mut Word, count: usize) {
    // SAFETY: as the caller promises.
    unsafe { if count == 1 { to.write(from.read()) } else { to.copy_from_nonoverlapping(from, count) } }
}

impl Clone for Owned {
    fn clone(&self) -> Owned {
        self.value().to_owned()
    }
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the value owns its counts.
        self.ty.words().iter().zip(&self.words).for_each(|(&kind, &word)| unsafe { heap::release(kind, word) });
    }
}
