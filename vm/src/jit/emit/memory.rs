//! The machine code of loads, stores and counts.

use aner_bytecode::Kind;
use aner_runtime::{interrupt, raw};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};

use super::Emitter;
use crate::heap;
use crate::jit::helpers;
use crate::jit::ir::{Access, Format, Type, Value};

pub(super) const TRUSTED: MemFlagsData = MemFlagsData::trusted();

impl Emitter<'_> {
    pub(super) fn load(&mut self, Access { format, offset, .. }: Access, address: Value) -> clif::Value {
        let address = self.value(address);
        let ins = self.builder.ins();
        match format {
            Format::U8 => ins.uload8(types::I64, TRUSTED, address, offset),
            Format::I8 => ins.sload8(types::I64, TRUSTED, address, offset),
            Format::I16 => ins.sload16(types::I64, TRUSTED, address, offset),
            Format::I32 => ins.sload32(TRUSTED, address, offset),
            Format::I64 => ins.load(types::I64, TRUSTED, address, offset),
            Format::F64 => ins.load(types::F64, TRUSTED, address, offset),
            Format::F32 => {
                let narrow = ins.load(types::F32, TRUSTED, address, offset);
                self.builder.ins().fpromote(types::F64, narrow)
            }
            Format::F32x2 | Format::F64x2 => self.load_pair(format, address, offset),
        }
    }

    pub(super) fn store(&mut self, Access { format, offset, .. }: Access, address: Value, value: Value) {
        let (address, value) = (self.value(address), self.value(value));
        let ins = self.builder.ins();
        match format {
            Format::U8 | Format::I8 => ins.istore8(TRUSTED, value, address, offset),
            Format::I16 => ins.istore16(TRUSTED, value, address, offset),
            Format::I32 => ins.istore32(TRUSTED, value, address, offset),
            Format::I64 | Format::F64 => ins.store(TRUSTED, value, address, offset),
            Format::F32 => {
                let narrow = ins.fdemote(types::F32, value);
                self.builder.ins().store(TRUSTED, narrow, address, offset)
            }
            Format::F32x2 | Format::F64x2 => self.store_pair(format, address, offset, value),
        };
    }

    /// Writes code that runs unless the value is zero.
    fn unless_zero(&mut self, value: Value, body: impl FnOnce(&mut Self, clif::Value)) {
        let tested = self.value(value);
        match self.graph.known(value) {
            Some(0) => {}
            Some(_) => body(self, tested),
            None => {
                let (inside, done) = (self.inner_block(false), self.inner_block(false));
                self.builder.ins().brif(tested, inside, &[], done, &[]);
                self.builder.switch_to_block(inside);
                body(self, tested);
                self.builder.ins().jump(done, &[]);
                self.builder.switch_to_block(done);
            }
        }
    }

    fn increment(&mut self, address: clif::Value, offset: usize) {
        let old = self.builder.ins().load(types::I64, TRUSTED, address, offset as i32);
        let new = self.builder.ins().iadd_imm_s(old, 1);
        self.builder.ins().store(TRUSTED, new, address, offset as i32);
    }

    pub(super) fn retain(&mut self, object: Value) {
        self.unless_zero(object, |emitter, object| emitter.increment(object, 0));
    }

    pub(super) fn release(&mut self, kind: Kind, object: Value) {
        self.unless_zero(object, |emitter, object| {
            let (shared, last, done) =
                (emitter.inner_block(false), emitter.inner_block(true), emitter.inner_block(false));
            let count = emitter.builder.ins().load(types::I64, TRUSTED, object, 0);
            let fewer = emitter.builder.ins().iadd_imm_s(count, -1);
            emitter.builder.ins().brif(fewer, shared, &[], last, &[]);
            emitter.builder.switch_to_block(last);
            let free = helpers::release(kind) as *const ();
            if emitter.spares_registers[emitter.block.0] {
                emitter.call_preserving(free, &[object]);
            } else {
                emitter.call_rust(free, &[object], &[]);
            }
            emitter.builder.ins().jump(done, &[]);
            emitter.builder.switch_to_block(shared);
            emitter.builder.ins().store(TRUSTED, fewer, object, 0);
            emitter.builder.ins().jump(done, &[]);
            emitter.builder.switch_to_block(done);
        });
    }

    pub(super) fn allocate(&mut self, ty: Value) -> clif::Value {
        let ty = self.value(ty);
        self.call_rust(heap::allocate_record as *const (), &[ty], &[Type::Int])[0]
    }

    pub(super) fn bump_version(&mut self, storage: Value, written: Value) {
        let storage = self.value(storage);
        self.unless_zero(written, |emitter, _| emitter.increment(storage, raw::STORAGE_VERSION));
    }

    pub(super) fn not_interrupted(&mut self) -> clif::Value {
        let flag = self.int(interrupt::FLAG.as_ptr() as i64);
        let flag = self.builder.ins().load(types::I8, TRUSTED, flag, 0);
        let zero = self.builder.ins().iconst(types::I8, 0);
        self.condition(IntCC::Equal, flag, zero)
    }
}
