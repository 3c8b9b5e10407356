//! Immutable text that knows its length in code points.
//!
//! A string's bytes follow its body, or are a prefix of a shared buffer that is only appended to.
//! So `text += piece` copies only the piece, while every earlier string stays as it was.

use std::cell::Cell;
use std::fmt;
use std::mem::offset_of;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use super::{Header, Object, Reference, Word, allocator};
use crate::{Error, Ty};

pub(crate) const LENGTH_OFFSET: usize = offset_of!(Body, characters);
pub(crate) const BYTE_LENGTH_OFFSET: usize = offset_of!(Body, length);
pub(crate) const BYTES_OFFSET: usize = offset_of!(Body, bytes);

/// Up to this many bytes, joining copies both sides into the new object.
const SHORT: usize = 80;

/// Dereferences to `str`, whose `len` is in bytes.
#[derive(Clone)]
#[repr(transparent)]
pub struct Str(Object);

#[repr(C)]
pub(super) struct Body {
    header: Header,
    characters: usize,
    length: usize,
    bytes: NonNull<u8>,
    /// The last code point that was looked up, and its byte offset.
    cursor: Cell<(u32, u32)>,
}

/// `capacity` bytes follow.
struct Buffer {
    strings: usize,
    used: usize,
    capacity: usize,
}

thread_local! {
    static CHARACTERS: [Cell<Word>; 128] = const { [const { Cell::new(0) }; 128] };
}

pub(super) fn forget_characters() {
    // SAFETY: the cache owns a count on each of its strings.
    let forget = |slot: &Cell<Word>| unsafe { super::release(aner_bytecode::Kind::Object, slot.take()) };
    CHARACTERS.with(|cache| cache.iter().for_each(forget));
}

/// # Safety
/// The body is live.
#[inline]
unsafe fn buffer_of(body: NonNull<Body>) -> Option<NonNull<Buffer>> {
    // SAFETY: bytes that do not follow the body follow a buffer's header.
    unsafe {
        let bytes = body.as_ref().bytes;
        (bytes != body.add(1).cast()).then(|| bytes.cast::<Buffer>().sub(1))
    }
}

/// # Safety
/// Nothing refers to the string any more.
pub(super) unsafe fn free(body: NonNull<Body>) {
    // SAFETY: the sizes are those that were allocated, and a buffer goes with its last string.
    unsafe {
        let Some(mut buffer) = buffer_of(body) else {
            return allocator::free(body.cast(), size_of::<Body>() + body.as_ref().length);
        };
        allocator::free(body.cast(), size_of::<Body>());
        buffer.as_mut().strings -= 1;
        if buffer.as_ref().strings == 0 {
            allocator::free(buffer.cast(), size_of::<Buffer>() + buffer.as_ref().capacity);
        }
    }
}

impl Body {
    fn new(bytes: NonNull<u8>, length: usize, characters: usize) -> Body {
        Body { header: Header::new(Ty::STRING), characters, length, bytes, cursor: Cell::new((0, 0)) }
    }
}

impl Str {
    /// Like `String::from`, this aborts when memory runs out; [`Str::try_new`] does not.
    pub fn new(text: &str) -> Str {
        match *text.as_bytes() {
            [ascii] => Str::ascii(ascii),
            _ => Str::in_block(allocator::allocate(size_of::<Body>() + text.len()), [text, ""], count_characters(text)),
        }
    }

    pub fn try_new(text: &str) -> Result<Str, Error> {
        if text.len() <= SHORT { Ok(Str::new(text)) } else { Str::inline([text, ""], count_characters(text)) }
    }

    #[inline]
    pub(crate) fn ascii(byte: u8) -> Str {
        CHARACTERS.with(|cache| {
            let slot = &cache[usize::from(byte)];
            if slot.get() == 0 {
                let block = allocator::allocate(size_of::<Body>() + 1);
                slot.set(Str::in_block(block, [char::from(byte).encode_utf8(&mut [0; 4]), ""], 1).into_word());
            }
            let word = slot.get();
            // SAFETY: the cache holds a live string there.
            unsafe { Str::borrow_word(&word) }.clone()
        })
    }

    fn inline(parts: [&str; 2], characters: usize) -> Result<Str, Error> {
        let length = parts[0].len() + parts[1].len();
        let block = allocator::try_allocate(size_of::<Body>() + length).ok_or_else(|| too_long(length))?;
        Ok(Str::in_block(block, parts, characters))
    }

    /// `block` has exactly the size of a body and the parts.
    #[inline]
    fn in_block(block: NonNull<u8>, [left, right]: [&str; 2], characters: usize) -> Str {
        // SAFETY: the block has room for all three.
        unsafe {
            let bytes = block.add(size_of::<Body>());
            bytes.as_ptr().copy_from_nonoverlapping(left.as_ptr(), left.len());
            bytes.as_ptr().add(left.len()).copy_from_nonoverlapping(right.as_ptr(), right.len());
            block.cast().write(Body::new(bytes, left.len() + right.len(), characters));
        }
        Str(Object(block.cast()))
    }

    #[inline]
    fn body(&self) -> &Body {
        // SAFETY: the object is a live string.
        unsafe { self.0.0.cast().as_ref() }
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        let body = self.body();
        // SAFETY: these bytes are UTF-8, and neither move nor change while the string lives.
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(body.bytes.as_ptr(), body.length)) }
    }

    pub(crate) fn word(&self) -> Word {
        self.0.word()
    }

    /// The length in code points.
    #[inline]
    pub fn char_count(&self) -> usize {
        self.body().characters
    }

    /// Takes amortised time in proportion to `right` when it extends the newest string of a chain.
    pub fn concat(&self, right: &Str) -> Result<Str, Error> {
        if self.is_empty() || right.is_empty() {
            return Ok(if self.is_empty() { right } else { self }.clone());
        }
        let (length, characters) = (self.len() + right.len(), self.char_count() + right.char_count());
        if length <= SHORT {
            return Str::inline([self, right], characters);
        }
        // SAFETY: only bytes past `used` are written, which no string sees yet, and only within the capacity.
        unsafe {
            let mut buffer = match buffer_of(self.0.0.cast()).filter(|buffer| buffer.as_ref().used == self.len()) {
                Some(buffer) if buffer.as_ref().capacity >= length => buffer,
                Some(_) => self.copy_to_buffer(2 * length).or_else(|_| self.copy_to_buffer(length))?,
                None => self.copy_to_buffer(length)?,
            };
            let bytes = buffer.add(1).cast::<u8>();
            bytes.as_ptr().add(self.len()).copy_from_nonoverlapping(right.as_ptr(), right.len());
            buffer.as_mut().used = length;
            buffer.as_mut().strings += 1;
            Ok(Str(Object::new(Body::new(bytes, length, characters))))
        }
    }

    fn copy_to_buffer(&self, capacity: usize) -> Result<NonNull<Buffer>, Error> {
        let buffer = allocator::try_allocate(size_of::<Buffer>() + capacity).ok_or_else(|| too_long(capacity))?.cast();
        // SAFETY: the block has room for the header and for more than this string.
        unsafe {
            buffer.write(Buffer { strings: 0, used: self.len(), capacity });
            buffer.add(1).cast::<u8>().as_ptr().copy_from_nonoverlapping(self.as_ptr(), self.len());
        }
        Ok(buffer)
    }

    /// Where a code point starts, or for `char_count()` the length. It takes constant time in ASCII, and else
    /// walks from the nearest of the start, the end and the last place that was asked for.
    #[inline]
    pub fn byte_offset(&self, position: usize) -> usize {
        assert!(position <= self.char_count(), "a string's position is in range");
        if self.char_count() == self.len() { position } else { self.walk_to(position) }
    }

    fn walk_to(&self, position: usize) -> usize {
        let (character, byte) = self.body().cursor.get();
        let known = [(0, 0), (character as usize, byte as usize), (self.char_count(), self.len())];
        let (from, mut offset) = known.into_iter().min_by_key(|(from, _)| from.abs_diff(position)).unwrap_or((0, 0));
        let direction = if from < position { 1 } else { -1 };
        for _ in 0..from.abs_diff(position) {
            offset = offset.wrapping_add_signed(direction);
            while !self.is_char_boundary(offset) {
                offset = offset.wrapping_add_signed(direction);
            }
        }
        if let Ok(byte) = u32::try_from(offset) {
            self.body().cursor.set((position as u32, byte));
        }
        offset
    }

    /// The text of a range of code points.
    #[inline]
    pub fn substring(&self, positions: Range<usize>) -> &str {
        &self[self.byte_offset(positions.start)..self.byte_offset(positions.end)]
    }

    /// `text[index]`, where the index may be negative.
    pub fn character(&self, index: i64) -> Result<Str, Error> {
        let position = if index < 0 { index + self.char_count() as i64 } else { index } as usize;
        if position >= self.char_count() {
            return Err(Error::string_index(index, self.char_count()));
        }
        Ok(Str::new(self.substring(position..position + 1)))
    }
}

#[inline]
fn count_characters(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

fn too_long(bytes: usize) -> Error {
    Error::out_of_memory(format_args!("a string of {bytes} bytes"))
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}
