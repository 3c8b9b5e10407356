//! Calls of the library. What a native is known to leave alone stays in registers, and the commonest cases of a few
//! natives are inline.

use aner_bytecode::{Behaviour, Call, Comparison, IntOp, Kind};

use super::Builder;
use super::memory::Place;
use crate::heap::{Word, list, string};
use crate::jit::helpers::Helper;
use crate::jit::ir::{Block, Format, Op, Region, Regions, Target, Value};
use crate::native::Import;
use crate::{Form, Ty};

const WORD: usize = size_of::<Word>();

fn writes(behaviour: Behaviour) -> Regions {
    match behaviour {
        Behaviour::Unknown => Regions::ALL,
        Behaviour::Reads | Behaviour::StringIndex | Behaviour::StringJoin | Behaviour::Equal => Regions::NONE,
        Behaviour::MapContains | Behaviour::MapGet | Behaviour::MapIndex => Regions::NONE,
        Behaviour::ChangesMaps | Behaviour::MapStore => Regions::of(&[Region::MapValue]),
        Behaviour::ChangesLists | Behaviour::ListRemove => {
            let elements = [Kind::Int, Kind::Float, Kind::Object, Kind::Tensor].map(Region::ListElement);
            Regions::of(&[&elements[..], &[Region::ListHeader]].concat())
        }
    }
}

impl Builder<'_> {
    /// `args` start with the budget.
    pub(super) fn call_native(&mut self, import: &Import, call: &Call, args: &[Value]) {
        let (general, done) = (self.graph.new_block(), self.graph.new_block());
        match import.behaviour {
            Behaviour::StringIndex => self.ascii_character(call, [args[1], args[2]], general),
            Behaviour::Equal if matches!(import.parameters[0].ty.form(), Form::String) => {
                self.short_strings_equal(call, [args[1], args[2]], general, done);
            }
            Behaviour::StringJoin => {
                let joined = self.ask_rust(Helper::Join, 0, &args[1..]);
                self.require_nonzero(joined, general);
                self.write(call.results[0], joined);
            }
            Behaviour::MapContains | Behaviour::MapGet | Behaviour::MapIndex | Behaviour::MapStore
                if import.parameters[1].ty.words().len() == 1 =>
            {
                let kind = self.kind_of(call.arguments[1]);
                let slot = self.ask_rust(Helper::FindInMap, kind as u64, &args[1..3]);
                self.use_map_slot(import.behaviour, call, slot, general, done);
            }
            Behaviour::ListRemove => self.remove_last(call, [args[1], args[2]], import.result == Ty::BOOL, general),
            _ => return self.call_rust(import, call, args),
        }
        self.jump(done);
        self.block = general;
        self.call_rust(import, call, args);
        self.jump(done);
        self.block = done;
    }

    fn call_rust(&mut self, import: &Import, call: &Call, args: &[Value]) {
        let span = &self.scope.function.bytecode.sites[self.scope.pc].span;
        let data = [std::ptr::from_ref(import) as u64, std::ptr::from_ref(span) as u64];
        let writes = writes(import.behaviour);
        let target = Target::Helper { helper: Helper::Native, data, writes, releases: writes != Regions::NONE };
        self.call_and_check(target, args, &call.results);
    }

    /// Calls a helper that changes nothing, and answers with its status.
    fn ask_rust(&mut self, helper: Helper, data: u64, args: &[Value]) -> Value {
        self.call(Target::Helper { helper, data: [data; 2], writes: Regions::NONE, releases: false }, args, Vec::new())
            .0
    }

    fn require_nonzero(&mut self, value: Value, otherwise: Block) {
        let is_nonzero = self.compare(Comparison::NotEqual, value, 0);
        self.guard(is_nonzero, otherwise);
    }

    /// `slot` is the address of the key's value, or zero.
    fn use_map_slot(&mut self, behaviour: Behaviour, call: &Call, slot: Value, general: Block, done: Block) {
        let (is_found, pinned) = (self.compare(Comparison::NotEqual, slot, 0), self.int(0));
        let place = |word: usize| Place {
            region: Region::MapValue,
            address: slot,
            offset: word * WORD,
            safe: pinned,
            packed: false,
        };
        let mut loaded = &call.results[..];
        match behaviour {
            Behaviour::MapContains => return self.write(call.results[0], is_found),
            Behaviour::MapGet => {
                loaded = &call.results[1..];
                self.write(call.results[0], is_found);
                for &reg in loaded {
                    let zero = self.graph.constant(0, self.type_of(reg));
                    self.write(reg, zero);
                }
                self.branch(is_found, done);
            }
            Behaviour::MapStore => {
                self.branch(is_found, general);
                call.arguments[2..].iter().for_each(|&reg| self.retain(reg));
                call.arguments[2..].iter().enumerate().for_each(|(word, &reg)| self.overwrite(place(word), reg));
            }
            _ => self.guard(is_found, general),
        }
        for (word, &reg) in loaded.iter().enumerate() {
            self.load_place(reg, place(word));
            self.retain(reg);
        }
    }

    fn string_word(&mut self, text: Value, offset: usize) -> Value {
        self.load_from(Region::Fixed, Format::I64, text, offset)
    }

    /// The byte at a position, which is in range wherever the load runs, and also wherever `safe` holds.
    fn string_byte(&mut self, text: Value, position: Value, safe: Value) -> Value {
        let bytes = self.string_word(text, string::BYTES_OFFSET);
        let address = self.node(Op::Element(1), &[bytes, position]);
        self.load(Region::Fixed, Format::U8, address, 0, safe)
    }

    fn character(&mut self, byte: Value) -> Value {
        let table = self.address(self.tables.ascii().as_ptr());
        self.node(Op::Character, &[table, byte])
    }

    /// A constant object. The passes see what a string of one character holds.
    pub(super) fn constant_object(&mut self, word: Word) -> Value {
        match self.tables.ascii().iter().position(|character| character.word() == word) {
            Some(byte) => {
                let byte = self.int(byte as i64);
                self.character(byte)
            }
            None => self.int(word as i64),
        }
    }

    fn ascii_character(&mut self, call: &Call, [text, index]: [Value; 2], general: Block) {
        let sizes = [string::LENGTH_OFFSET, string::BYTE_LENGTH_OFFSET].map(|offset| self.string_word(text, offset));
        let (is_ascii, zero) = (self.node(Op::Compare(Comparison::Equal), &sizes), self.int(0));
        // No index is in range unless each character is one byte.
        let size = self.node(Op::Select, &[is_ascii, sizes[0], zero]);
        let position = self.node(Op::Wrap, &[index, size]);
        let in_range = self.node(Op::Below, &[position, size]);
        self.guard(in_range, general);
        let byte = self.string_byte(text, position, in_range);
        let character = self.character(byte);
        self.node(Op::Retain, &[character]);
        self.write(call.results[0], character);
    }

    fn short_strings_equal(&mut self, call: &Call, texts: [Value; 2], general: Block, done: Block) {
        let sizes = texts.map(|text| self.string_word(text, string::BYTE_LENGTH_OFFSET));
        let same_size = self.node(Op::Compare(Comparison::Equal), &sizes);
        self.write(call.results[0], same_size);
        self.branch(same_size, done);
        let (is_one_byte, start) = (self.compare(Comparison::Equal, sizes[0], 1), self.int(0));
        self.guard(is_one_byte, general);
        let bytes = [0, 1].map(|side| {
            let has_a_byte = self.compare(Comparison::NotEqual, sizes[side], 0);
            self.string_byte(texts[side], start, has_a_byte)
        });
        let equal = self.node(Op::Compare(Comparison::Equal), &bytes);
        self.write(call.results[0], equal);
    }

    fn remove_last(&mut self, call: &Call, [list, index]: [Value; 2], packed: bool, general: Block) {
        let (length, one, pinned) = (self.list_header(list, list::LENGTH_OFFSET), self.int(1), self.int(0));
        let is_last = self.compare(Comparison::Equal, index, -1);
        self.branch(is_last, general);
        self.require_nonzero(length, general);
        let shorter = self.node(Op::Int(IntOp::Subtract), &[length, one]);
        let slot = self.list_element(list, shorter, call.results.len(), packed);
        for (word, &reg) in call.results.iter().enumerate() {
            let region = Region::ListElement(self.kind_of(reg));
            self.load_place(reg, Place { region, address: slot, offset: word * WORD, safe: pinned, packed });
        }
        self.store_word(Region::ListHeader, list, list::LENGTH_OFFSET, shorter);
    }
}
