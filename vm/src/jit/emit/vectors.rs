//! The machine code of pairs of floats, and of choosing between floats without a branch.

use aner_bytecode::Comparison;
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};

use super::Emitter;
use super::numbers::condition_codes;
use crate::jit::ir::{Format, Op, Type, Value};

impl Emitter<'_> {
    fn reinterpret(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        self.builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// A pair is aligned only as one of its elements is.
    pub(super) fn load_pair(&mut self, format: Format, address: clif::Value, offset: i32) -> clif::Value {
        let unaligned = MemFlagsData::new().with_notrap();
        if format == Format::F64x2 {
            return self.builder.ins().load(types::F64X2, unaligned, address, offset);
        }
        let both = self.builder.ins().load(types::F64, unaligned, address, offset);
        let both = self.builder.ins().scalar_to_vector(types::F64X2, both);
        let narrow = self.reinterpret(types::F32X4, both);
        self.builder.ins().fvpromote_low(narrow)
    }

    pub(super) fn store_pair(
        &mut self,
        format: Format,
        address: clif::Value,
        offset: i32,
        mut value: clif::Value,
    ) -> clif::Inst {
        if format == Format::F32x2 {
            let narrow = self.builder.ins().fvdemote(value);
            let both = self.reinterpret(types::F64X2, narrow);
            value = self.builder.ins().extractlane(both, 0);
        }
        self.builder.ins().store(MemFlagsData::new().with_notrap(), value, address, offset)
    }

    /// Of pairs, a mask with all bits set where the comparison holds.
    pub(super) fn compare_floats(&mut self, op: Comparison, a: clif::Value, b: clif::Value) -> clif::Value {
        let holds = self.builder.ins().fcmp(condition_codes(op).1, a, b);
        match self.builder.func.dfg.value_type(a).is_vector() {
            true => self.reinterpret(types::F64X2, holds),
            false => self.builder.ins().uextend(types::I64, holds),
        }
    }

    /// `if low < high { yes } else { no }`, in the form that Cranelift knows as a minimum or a maximum.
    pub(super) fn if_less(&mut self, [low, high]: [clif::Value; 2], [yes, no]: [clif::Value; 2]) -> clif::Value {
        let less = self.compare_floats(Comparison::Less, low, high);
        match self.builder.func.dfg.value_type(low).is_vector() {
            true => self.builder.ins().bitselect(less, yes, no),
            false => self.builder.ins().select(less, yes, no),
        }
    }

    /// Cranelift's own `select` of floats is a branch.
    pub(super) fn select(&mut self, args: &[Value], [holds, yes, no]: [clif::Value; 3]) -> clif::Value {
        let condition = &self.graph[args[0]];
        match (self.graph[args[1]].ty, condition.op) {
            (Type::Int, _) => self.builder.ins().select(holds, yes, no),
            (Type::Pair, _) => self.builder.ins().bitselect(holds, yes, no),
            (Type::Float, Op::CompareFloats(op)) => {
                let compared = self.all(&condition.args);
                let [a, b, yes, no] = [compared[0], compared[1], yes, no].map(|x| self.splat(x));
                let mask = self.compare_floats(op, a, b);
                let chosen = self.builder.ins().bitselect(mask, yes, no);
                self.builder.ins().extractlane(chosen, 0)
            }
            (Type::Float, _) => {
                let mask = self.builder.ins().bmask(types::I64, holds);
                let mask = self.reinterpret(types::F64, mask);
                self.builder.ins().bitselect(mask, yes, no)
            }
        }
    }

    pub(super) fn splat(&mut self, x: clif::Value) -> clif::Value {
        self.builder.ins().splat(types::F64X2, x)
    }
}
