//! Globals, records and lists, as loads and stores in their regions.

use aner_bytecode::{Comparison, GlobalId, IntOp, Kind, Reg, Sequence, TypeId};

use super::Builder;
use crate::heap::{RECORD_WORDS_OFFSET, Word, list, string};
use crate::jit::ir::{Access, Format, Op, Region, Type, Value};

const WORD: usize = size_of::<Word>();

/// One word in memory, with the condition under which it can be read.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub region: Region,
    pub address: Value,
    pub offset: usize,
    pub safe: Value,
    /// Whether it is a `Bool` that takes one byte.
    pub packed: bool,
}

impl Place {
    fn format(&self, ty: Type) -> Format {
        if self.packed { Format::U8 } else { Format::word(ty) }
    }
}

impl Builder<'_> {
    pub(super) fn kind_of(&self, reg: Reg) -> Kind {
        self.scope.function.bytecode.registers[reg.index()]
    }

    pub(super) fn load_place(&mut self, dst: Reg, place: Place) {
        let value = self.load(place.region, place.format(self.type_of(dst)), place.address, place.offset, place.safe);
        self.write(dst, value);
    }

    pub(super) fn retain(&mut self, reg: Reg) {
        if self.kind_of(reg).is_counted() {
            let object = self.read(reg);
            self.node(Op::Retain, &[object]);
        }
    }

    fn store_place(&mut self, place: Place, src: Reg) {
        let (format, value) = (place.format(self.type_of(src)), self.read(src));
        let access = Access { region: place.region, format, offset: place.offset as i32 };
        self.node(Op::Store(access), &[place.address, value]);
    }

    /// Stores a register, and releases the reference that was there.
    pub(super) fn overwrite(&mut self, place: Place, src: Reg) {
        let (kind, Place { region, address, offset, safe, .. }) = (self.kind_of(src), place);
        let old = kind.is_counted().then(|| self.load(region, Format::I64, address, offset, safe));
        self.store_place(place, src);
        if let Some(old) = old {
            self.node(Op::Release(kind), &[old]);
        }
    }

    fn global(&mut self, word: u32, region: Region) -> Place {
        let address = self.address(self.tables.globals[word as usize].as_ptr());
        Place { region, address, offset: 0, safe: self.int(1), packed: false }
    }

    pub(super) fn load_global(&mut self, dst: Reg, word: u32, mutable: bool) {
        // The function that declares a variable also has code from before it was written.
        let declared_here = |index: &u32| {
            let function = &self.tables.functions[*index as usize];
            function.compiled.outline(function).stored_globals.contains(&word)
        };
        let changes = mutable || self.callers.iter().chain([&self.scope.function.index]).any(declared_here);
        let place = self.global(word, if changes { Region::Global(word) } else { Region::Fixed });
        self.load_place(dst, place);
    }

    pub(super) fn store_global(&mut self, word: u32, src: Reg) {
        let place = self.global(word, Region::Global(word));
        self.overwrite(place, src);
    }

    pub(super) fn mark_declared(&mut self, global: GlobalId) {
        let (flag, one) = (self.address(self.tables.declared[global.index()].as_ptr()), self.int(1));
        self.store_word(Region::Declared, flag, 0, one);
    }

    pub(super) fn check_declared(&mut self, global: GlobalId) {
        let flag = &self.tables.declared[global.index()];
        if flag.get() == 0 {
            let (flag, always) = (self.address(flag.as_ptr()), self.int(1));
            let declared = self.load(Region::Declared, Format::I64, flag, 0, always);
            self.require(declared);
        }
    }

    pub(super) fn new_record(&mut self, dst: Reg, ty: TypeId, words: &[Reg]) {
        let ty = self.int(self.tables.types[ty.index()].address() as i64);
        let is_plain = !words.iter().any(|&word| self.kind_of(word).is_counted());
        let record = self.node(Op::Allocate { is_plain }, &[ty]);
        for (index, value) in self.read_all(words).into_iter().enumerate() {
            self.store_word(Region::Fixed, record, RECORD_WORDS_OFFSET + index * WORD, value);
        }
        self.write(dst, record);
    }

    fn field(&mut self, object: Reg, word: u32, region: Region) -> Place {
        let address = self.read(object);
        let safe = self.compare(Comparison::NotEqual, address, 0);
        Place { region, address, offset: RECORD_WORDS_OFFSET + word as usize * WORD, safe, packed: false }
    }

    pub(super) fn load_field(&mut self, dst: Reg, object: Reg, word: u32, mutable: bool) {
        let mut place = self.field(object, word, if mutable { Region::Field(word) } else { Region::Fixed });
        // A variant's field must stay under the test of its tag, and the instruction does not say whose field it is.
        let may_be_variant = self.tables.variant_words.contains(&(word as usize, self.kind_of(dst)));
        if !mutable && word > 0 && may_be_variant && self.scope.outline.reads_tags {
            place.safe = self.int(0);
        }
        self.load_place(dst, place);
    }

    pub(super) fn store_field(&mut self, object: Reg, word: u32, src: Reg) {
        let place = self.field(object, word, Region::Field(word));
        self.overwrite(place, src);
    }

    pub(super) fn list_header(&mut self, list: Value, offset: usize) -> Value {
        self.load_from(Region::ListHeader, Format::I64, list, offset)
    }

    pub(super) fn length(&mut self, of: Sequence, dst: Reg, object: Reg) {
        let object = self.read(object);
        let length = match of {
            Sequence::List => self.list_header(object, list::LENGTH_OFFSET),
            Sequence::String => self.load_from(Region::Fixed, Format::I64, object, string::LENGTH_OFFSET),
        };
        self.write(dst, length);
    }

    pub(super) fn list_position(&mut self, dst: Reg, list: Reg, index: Reg) {
        let (list, index) = (self.read(list), self.read(index));
        let length = self.list_header(list, list::LENGTH_OFFSET);
        let position = self.node(Op::Wrap, &[index, length]);
        let in_range = self.node(Op::Below, &[position, length]);
        self.require(in_range);
        self.write(dst, position);
    }

    pub(super) fn list_element(&mut self, list: Value, position: Value, width: usize, packed: bool) -> Value {
        let elements = self.list_header(list, list::ELEMENTS_OFFSET);
        self.node(Op::Element(if packed { 1 } else { (width * WORD) as u32 }), &[elements, position])
    }

    pub(super) fn list_word(
        &mut self,
        list: Reg,
        position: Reg,
        [word, width]: [u16; 2],
        packed: bool,
        kind: Kind,
    ) -> Place {
        let (list, position) = (self.read(list), self.read(position));
        let length = self.list_header(list, list::LENGTH_OFFSET);
        let safe = self.node(Op::Below, &[position, length]);
        let address = self.list_element(list, position, width.into(), packed);
        Place { region: Region::ListElement(kind), address, offset: usize::from(word) * WORD, safe, packed }
    }

    pub(super) fn list_push(&mut self, list: Reg, words: &[Reg], packed: bool) {
        let (list, done) = (self.read(list), self.graph.new_block());
        let mut writes: Vec<Region> = words.iter().map(|&reg| Region::ListElement(self.kind_of(reg))).collect();
        writes.push(Region::ListHeader);
        let grow = self.slow_path(&writes, done);
        let [length, capacity] = [list::LENGTH_OFFSET, list::CAPACITY_OFFSET].map(|at| self.list_header(list, at));
        let has_room = self.node(Op::Below, &[length, capacity]);
        self.guard(has_room, grow);
        let slot = self.list_element(list, length, words.len(), packed);
        for (index, &src) in words.iter().enumerate() {
            let place = Place { region: writes[index], address: slot, offset: index * WORD, safe: has_room, packed };
            self.store_place(place, src);
        }
        let one = self.int(1);
        let longer = self.node(Op::Int(IntOp::Add), &[length, one]);
        self.store_word(Region::ListHeader, list, list::LENGTH_OFFSET, longer);
        self.jump(done);
        self.block = done;
    }
}
