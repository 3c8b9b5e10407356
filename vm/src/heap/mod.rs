//! Counted objects. Each starts with a count and its type, and is freed without recursion.
//!
//! [`Str`], [`List`], [`Map`], [`Record`] and [`Handle`] each own one count, and `clone` shares the object.

mod allocator;
mod handle;
pub(crate) mod list;
mod map;
mod record;
pub(crate) mod string;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use aner_bytecode::Kind;
use aner_runtime::Tensor;

pub use allocator::live_blocks;
pub use handle::Handle;
pub use list::List;
pub use map::Map;
pub use record::Record;
pub(crate) use record::{RECORD_WORDS_OFFSET, allocate_record, record_word};
pub use string::Str;

use crate::types::{Contents, Form, Ty};

/// The contents of one register, of whatever [`Kind`].
pub type Word = u64;

#[repr(C)]
pub(crate) struct Header {
    /// While an object waits to be freed, this is the address of the next that waits.
    count: Cell<usize>,
    ty: Ty,
}

impl Header {
    #[inline]
    fn new(ty: Ty) -> Header {
        Header { count: Cell::new(1), ty }
    }
}

/// One count on an object of any type.
#[repr(transparent)]
pub(crate) struct Object(NonNull<Header>);

impl Object {
    /// Moves `body` to the heap.
    ///
    /// # Safety
    /// `T` starts with a [`Header`] whose type says that the object is a `T`.
    #[inline]
    unsafe fn new<T>(body: T) -> Object {
        let block = allocator::allocate(size_of::<T>());
        // SAFETY: the block is large enough, and aligned for any body.
        unsafe { block.cast().write(body) };
        Object(block.cast())
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this count keeps the object alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn ty(&self) -> Ty {
        self.header().ty
    }

    #[inline]
    pub fn word(&self) -> Word {
        self.0.as_ptr() as Word
    }
}

impl Clone for Object {
    #[inline]
    fn clone(&self) -> Object {
        self.header().count.update(|count| count + 1);
        Object(self.0)
    }
}

impl Drop for Object {
    #[inline]
    fn drop(&mut self) {
        match self.header().count.get() {
            // SAFETY: this was the last count.
            1 => unsafe { destroy(self.0) },
            count => self.header().count.set(count - 1),
        }
    }
}

/// A type that is one word, which points to something counted.
///
/// # Safety
/// The type has the layout of a pointer that is never null.
pub(crate) unsafe trait Reference: Sized {
    /// # Safety
    /// `word` holds a live reference of this type.
    #[inline]
    unsafe fn borrow_word(word: &Word) -> &Self {
        // SAFETY: the layouts agree.
        unsafe { &*std::ptr::from_ref(word).cast() }
    }

    #[inline]
    fn into_word(self) -> Word {
        const { assert!(size_of::<Self>() == size_of::<Word>()) };
        // SAFETY: the layouts agree, and the count moves to the word.
        unsafe { std::mem::transmute_copy(&ManuallyDrop::new(self)) }
    }
}

macro_rules! references {
    ($($name:ty),*) => {$(
        // SAFETY: it is a transparent wrapper of a `NonNull`.
        unsafe impl Reference for $name {}
    )*};
}
references!(Object, Str, List, Map, Record, Handle, crate::Closure, Tensor);

/// # Safety
/// `word` is null, or a live object or tensor. Both keep their count in their first word.
#[inline]
pub(crate) unsafe fn retain(word: Word) {
    if word != 0 {
        // SAFETY: as the caller promises.
        unsafe { *(word as *mut usize) += 1 };
    }
}

/// Gives up a count, if words of this kind have one.
///
/// # Safety
/// `word` is of that kind, and the caller owns the count.
#[inline]
pub(crate) unsafe fn release(kind: Kind, word: Word) {
    // SAFETY: as the caller promises; null becomes `None`.
    unsafe {
        match kind {
            Kind::Object => drop(std::mem::transmute::<Word, Option<Object>>(word)),
            Kind::Tensor => drop(std::mem::transmute::<Word, Option<Tensor>>(word)),
            Kind::Int | Kind::Float => {}
        }
    }
}

impl Contents {
    /// # Safety
    /// `words` points to live words of this layout.
    #[inline]
    unsafe fn retain(&self, words: *const Word) {
        // SAFETY: as the caller promises.
        self.counted.iter().for_each(|&(index, _)| unsafe { retain(*words.add(index)) });
    }

    /// # Safety
    /// `words` points to words of this layout, whose counts the caller owns.
    #[inline]
    unsafe fn release(&self, words: *const Word) {
        // SAFETY: as the caller promises.
        self.counted.iter().for_each(|&(index, kind)| unsafe { release(kind, *words.add(index)) });
    }
}

thread_local! {
    /// Objects that wait to be freed. It also cuts chains that pass through tensors and handles.
    static DYING: Cell<*mut Header> = const { Cell::new(std::ptr::null_mut()) };
    static FREEING: Cell<bool> = const { Cell::new(false) };
}

/// # Safety
/// Nothing refers to the object any more.
#[inline(never)]
unsafe fn destroy(object: NonNull<Header>) {
    // SAFETY: every object here is unreachable and not yet freed, so its count is free to hold a link.
    unsafe {
        // These hold nothing else, so freeing one starts no chain.
        match object.as_ref().ty.form() {
            Form::String => return string::free(object.cast()),
            Form::Struct(_) if object.as_ref().ty.contents().counted.is_empty() => return record::free(object),
            _ => {}
        }
        if FREEING.replace(true) {
            object.as_ref().count.set(DYING.replace(object.as_ptr()) as usize);
            return;
        }
        let mut next = Some(object);
        while let Some(object) = next {
            free(object);
            next = NonNull::new(DYING.get());
            if let Some(next) = next {
                DYING.set(next.as_ref().count.get() as *mut Header);
            }
        }
    }
    FREEING.set(false);
}

/// # Safety
/// Nothing refers to the object any more.
#[inline]
unsafe fn free(object: NonNull<Header>) {
    // SAFETY: the type tells which body the object has.
    unsafe {
        match object.as_ref().ty.form() {
            Form::String => string::free(object.cast()),
            Form::List(_) => free_body::<list::Body>(object),
            Form::Map(..) => free_body::<map::Body>(object),
            Form::Handle => free_body::<handle::Body>(object),
            _ => record::free(object),
        }
    }
}

/// # Safety
/// The object came from [`Object::new`] with this `T`, and nothing refers to it any more.
#[inline]
unsafe fn free_body<T>(object: NonNull<Header>) {
    // SAFETY: as the caller promises.
    unsafe {
        object.cast::<T>().drop_in_place();
        allocator::free(object.cast(), size_of::<T>());
    }
}

/// Frees what this thread keeps for speed.
pub(crate) fn trim() {
    string::forget_characters();
    allocator::trim();
}
