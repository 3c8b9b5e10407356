//! Maps that keep insertion order: entries in a row, and a hash table of their positions.
//!
//! Removal leaves a hole in the row, and the holes are closed once they outnumber the entries.

use std::cell::RefCell;
use std::hash::Hasher;

use aner_bytecode::Kind;
use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::{Header, Object, Reference, Str, Word};
use crate::value::{Owned, Store, Value};
use crate::{Error, Form, Ty};

/// In place of a hash, marks a removed entry.
const HOLE: Word = 0;

#[derive(Clone)]
#[repr(transparent)]
pub struct Map(Object);

#[repr(C)]
pub(super) struct Body {
    header: Header,
    table: RefCell<Table>,
}

#[derive(Default)]
struct Table {
    /// Each entry is a hash, the key's words and the value's words.
    entries: Vec<Word>,
    /// Where each entry starts.
    starts: HashTable<usize>,
}

/// The text of a key's word, if it is a string. A key holds no other object.
#[inline]
fn text(kind: Kind, word: &Word) -> Option<&str> {
    // SAFETY: `Map::new` has checked that a key's objects are strings.
    (kind == Kind::Object).then(|| unsafe { Str::borrow_word(word) }.as_str())
}

fn is_key(ty: Ty) -> bool {
    match ty.form() {
        Form::Tuple(members) => members.iter().all(|member| is_key(member.ty)),
        form => matches!(form, Form::Int | Form::Bool | Form::String | Form::Unit),
    }
}

/// The kinds of a key's words, and those words.
type Key<'a> = (&'a [Kind], &'a [Word]);

#[inline]
fn parts(key: Value) -> Key {
    (key.ty().words(), key.words())
}

#[inline(always)]
fn hash((kinds, words): Key) -> Word {
    let mut hasher = FxHasher::default();
    for (&kind, word) in kinds.iter().zip(words) {
        match text(kind, word) {
            Some(text) => hasher.write(text.as_bytes()),
            None => hasher.write_u64(*word),
        }
    }
    // Folding spreads keys that differ only in their high bits.
    let product = u128::from(hasher.finish()) * 0x9E37_79B9_7F4A_7C15;
    (product as u64 ^ (product >> 64) as u64).max(HOLE + 1)
}

#[inline(always)]
fn has_key(entry: &[Word], hash: Word, (kinds, words): Key) -> bool {
    let mut words = kinds.iter().zip(words).zip(&entry[1..]);
    entry[0] == hash && words.all(|((&kind, a), b)| a == b || text(kind, a).is_some_and(|a| Some(a) == text(kind, b)))
}

impl Table {
    #[inline(always)]
    fn find(&self, hash: Word, key: Key) -> Option<usize> {
        self.starts
            .find(
                hash,
                #[inline(always)]
                |&start| has_key(&self.entries[start..], hash, key),
            )
            .copied()
    }

    fn close_holes(&mut self, stride: usize) {
        let Table { entries, starts } = self;
        let live = starts.len();
        *starts = HashTable::with_capacity(live);
        for from in (0..entries.len()).step_by(stride) {
            if entries[from] != HOLE {
                let to = starts.len() * stride;
                entries.copy_within(from..from + stride, to);
                starts.insert_unique(entries[to], to, |&start| entries[start]);
            }
        }
        entries.truncate(live * stride);
    }

    fn live_entries(&self, stride: usize) -> impl Iterator<Item = *const Word> {
        self.entries.chunks_exact(stride).filter(|entry| entry[0] != HOLE).map(|entry| entry[1..].as_ptr())
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        let contents = self.header.ty.contents();
        // SAFETY: the map owns its entries.
        self.table.get_mut().live_entries(contents.width + 1).for_each(|entry| unsafe { contents.release(entry) });
    }
}

impl Map {
    /// An empty map. `ty` is the map's type.
    pub fn new(ty: Ty) -> Map {
        assert!(matches!(ty.form(), Form::Map(key, _) if is_key(*key)), "{ty:?} is not a map");
        // SAFETY: this is the body of a map.
        Map(unsafe { Object::new(Body { header: Header::new(ty), table: RefCell::default() }) })
    }

    #[inline]
    fn table(&self) -> &RefCell<Table> {
        // SAFETY: the object is a live map.
        &unsafe { self.0.0.cast::<Body>().as_ref() }.table
    }

    #[inline]
    pub fn ty(&self) -> Ty {
        self.0.ty()
    }

    /// The types of the keys and of the values.
    #[inline]
    pub fn entry_types(&self) -> (Ty, Ty) {
        let Form::Map(key, value) = self.ty().form() else { unreachable!("a map has a map's type") };
        (*key, *value)
    }

    fn stride(&self) -> usize {
        self.ty().contents().width + 1
    }

    /// Identifies the object while it lives.
    pub fn id(&self) -> u64 {
        self.0.word()
    }

    pub fn len(&self) -> usize {
        self.table().borrow().starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn hash(&self, key: Value) -> Word {
        assert!(key.ty() == self.entry_types().0, "{:?} is not a key of {:?}", key.ty(), self.ty());
        hash(parts(key))
    }

    pub fn contains(&self, key: Value) -> bool {
        self.table().borrow().find(self.hash(key), parts(key)).is_some()
    }

    #[inline]
    pub fn get(&self, key: Value) -> Option<Owned> {
        let table = self.table().borrow();
        let value = table.find(self.hash(key), parts(key))? + 1 + key.words().len();
        // SAFETY: the value follows its key.
        Some(unsafe { Value::at(self.entry_types().1, table.entries[value..].as_ptr()) }.to_owned())
    }

    /// Where a key's value lies until the map next changes, or null.
    ///
    /// # Safety
    /// The kinds and the words are those of a key of this map.
    #[inline(always)]
    pub(crate) unsafe fn slot(&self, kinds: &[Kind], words: &[Word]) -> *mut Word {
        let (mut table, key) = (self.table().borrow_mut(), (kinds, words));
        let start = table.find(hash(key), key);
        start.map_or(std::ptr::null_mut(), |start| table.entries.as_mut_ptr().wrapping_add(start + 1 + words.len()))
    }

    /// A key that is there keeps its place. Fails when memory runs out (`limit`).
    pub fn insert(&self, key: Value, value: impl Store) -> Result<(), Error> {
        self.insert_owned(key, Owned::new(self.entry_types().1, value))
    }

    fn insert_owned(&self, key: Value, value: Owned) -> Result<(), Error> {
        let (hash, mut table) = (self.hash(key), self.table().borrow_mut());
        if let Some(start) = table.find(hash, parts(key)) {
            // SAFETY: the map owns a value after the key.
            let old = unsafe { value.replace(table.entries[start + 1 + key.words().len()..].as_mut_ptr()) };
            drop((table, old));
            return Ok(());
        }
        let Table { entries, starts } = &mut *table;
        if starts.try_reserve(1, |&start| entries[start]).is_err() || entries.try_reserve(self.stride()).is_err() {
            return Err(Error::out_of_memory(format_args!("a map of {} entries", starts.len() + 1)));
        }
        starts.insert_unique(hash, entries.len(), |&start| entries[start]);
        entries.push(hash);
        entries.extend_from_slice(&key.to_owned().into_words());
        entries.extend_from_slice(&value.into_words());
        Ok(())
    }

    pub fn remove(&self, key: Value) -> Option<Owned> {
        let (hash, mut table) = (self.hash(key), self.table().borrow_mut());
        let Table { entries, starts } = &mut *table;
        let (start, _) = starts.find_entry(hash, |&start| has_key(&entries[start..], hash, parts(key))).ok()?.remove();
        entries[start] = HOLE;
        let entry = entries[start + 1..].as_ptr();
        // SAFETY: the key and the value move out of what is now a hole.
        let (_key, value) =
            unsafe { (Owned::read(key.ty(), entry), Owned::read(self.entry_types().1, entry.add(key.words().len()))) };
        if entries.len() > (2 * starts.len() + 8) * self.stride() {
            table.close_holes(self.stride());
        }
        Some(value)
    }

    /// The keys and values in insertion order. The map may change meanwhile, though a removal may skip entries.
    pub fn iter(&self) -> impl Iterator<Item = (Owned, Owned)> {
        let ((key, value), stride) = (self.entry_types(), self.stride());
        let mut next = 0;
        std::iter::from_fn(move || {
            let table = self.table().borrow();
            while *table.entries.get(next)? == HOLE {
                next += stride;
            }
            let entry = table.entries[next + 1..].as_ptr();
            next += stride;
            // SAFETY: a live entry holds a key and then a value.
            Some(unsafe {
                (Value::at(key, entry).to_owned(), Value::at(value, entry.add(key.words().len())).to_owned())
            })
        })
    }

    /// A new map that shares this one's keys and values.
    pub fn copy(&self) -> Result<Map, Error> {
        let copy = Map::new(self.ty());
        self.iter().try_for_each(|(key, value)| copy.insert_owned(key.value(), value))?;
        Ok(copy)
    }
}
