//! The machine code of pure nodes, which gives just what [`crate::scalar`] does and never traps.

use aner_bytecode::{Comparison, FloatOp, FloatUnaryOp, IntOp};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};

use super::Emitter;
use crate::jit::helpers;
use crate::jit::ir::{Op, Type, Value};

pub(super) fn condition_codes(op: Comparison) -> (IntCC, FloatCC) {
    match op {
        Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
        Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Comparison::LessEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Comparison::GreaterEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}

impl Emitter<'_> {
    pub(super) fn pure(&mut self, op: Op, args: &[Value]) -> clif::Value {
        let x = self.all(args);
        match op {
            Op::Int(op) => match self.tested.get(&(op, args[0], args[1])) {
                Some(&(block, result)) if self.cfg.dominates(block, self.block) => result,
                _ => self.int_operation(op, x[0], x[1], self.graph.known(args[1])),
            },
            Op::Fits(op) => self.fits(op, args, x[0], x[1]),
            Op::Float(op) => self.float_operation(op, x[0], x[1]),
            Op::FloatUnary(op) => self.float_unary(op, x[0]),
            Op::Compare(op) => self.condition(condition_codes(op).0, x[0], x[1]),
            Op::CompareFloats(op) => self.compare_floats(op, x[0], x[1]),
            Op::Below => self.condition(IntCC::UnsignedLessThan, x[0], x[1]),
            Op::Wrap => {
                let negative = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, x[0], 0);
                let from_end = self.builder.ins().iadd(x[0], x[1]);
                self.builder.ins().select(negative, from_end, x[0])
            }
            Op::Step => self.builder.ins().iadd(x[0], x[1]),
            Op::Element(size) => self.element(x[0], args[1], size.into()),
            Op::Select => self.select(args, [x[0], x[1], x[2]]),
            Op::Splat => self.splat(x[0]),
            Op::Held if self.graph[args[0]].ty == Type::Int => self.builder.ins().bor_imm_s(x[0], 0),
            Op::Held => x[0],
            Op::Character => {
                let entry = self.element(x[0], args[1], size_of::<usize>() as i64);
                self.builder.ins().load(types::I64, super::memory::TRUSTED, entry, 0)
            }
            Op::RoundToSingle => {
                let narrow = self.builder.ins().fdemote(types::F32, x[0]);
                self.builder.ins().fpromote(types::F64, narrow)
            }
            Op::IntToFloat => self.builder.ins().fcvt_from_sint(types::F64, x[0]),
            Op::FloatToInt => self.builder.ins().fcvt_to_sint_sat(types::I64, x[0]),
            Op::Bits => self.builder.ins().bitcast(types::I64, MemFlagsData::new(), x[0]),
            other => unreachable!("{other:?} is not computed from its arguments"),
        }
    }

    pub(super) fn condition(&mut self, code: IntCC, a: clif::Value, b: clif::Value) -> clif::Value {
        let holds = self.builder.ins().icmp(code, a, b);
        self.builder.ins().uextend(types::I64, holds)
    }

    /// How much a node adds to its first argument, if that is a constant.
    fn constant_increase(&self, op: IntOp, args: &[Value]) -> Option<i64> {
        match op {
            IntOp::Add => self.graph.known(args[1]),
            IntOp::Subtract => self.graph.known(args[1])?.checked_neg(),
            _ => None,
        }
    }

    /// The constant part of an index goes last, where it can become part of the access.
    fn element(&mut self, base: clif::Value, index: Value, size: i64) -> clif::Value {
        let node = &self.graph[index];
        let shift = if let Op::Int(op) = node.op { self.constant_increase(op, &node.args) } else { None };
        let index = self.value(if shift.is_some() { node.args[0] } else { index });
        let distance = self.scale(index, size);
        let address = self.builder.ins().iadd(base, distance);
        shift.map_or(address, |shift| self.builder.ins().iadd_imm_s(address, shift.wrapping_mul(size)))
    }

    fn scale(&mut self, a: clif::Value, factor: i64) -> clif::Value {
        if factor == 1 {
            return a;
        }
        if factor.count_ones() != 1 {
            return self.builder.ins().imul_imm_s(a, factor);
        }
        let count = self.int(factor.trailing_zeros().into());
        self.builder.ins().ishl(a, count)
    }

    fn fits(&mut self, op: IntOp, args: &[Value], a: clif::Value, b: clif::Value) -> clif::Value {
        // One comparison is cheaper than reading the overflow flag into a register.
        if let Some(increase) = self.constant_increase(op, args) {
            let result = self.int_operation(op, a, b, None);
            self.tested.insert((op, args[0], args[1]), (self.block, result));
            let code = if increase < 0 { IntCC::SignedLessThan } else { IntCC::SignedGreaterThanOrEqual };
            return self.condition(code, result, a);
        }
        let (result, overflowed) = match op {
            IntOp::Add => self.builder.ins().sadd_overflow(a, b),
            IntOp::Subtract => self.builder.ins().ssub_overflow(a, b),
            _ => self.builder.ins().smul_overflow(a, b),
        };
        self.tested.insert((op, args[0], args[1]), (self.block, result));
        let zero = self.builder.ins().iconst(types::I8, 0);
        self.condition(IntCC::Equal, overflowed, zero)
    }

    fn int_operation(&mut self, op: IntOp, a: clif::Value, b: clif::Value, known_b: Option<i64>) -> clif::Value {
        let builder = &mut self.builder;
        match op {
            IntOp::Add | IntOp::WrappingAdd => builder.ins().iadd(a, b),
            IntOp::Subtract => builder.ins().isub(a, b),
            IntOp::Multiply | IntOp::WrappingMultiply => match known_b {
                Some(factor) => self.scale(a, factor),
                None => builder.ins().imul(a, b),
            },
            IntOp::FloorDivide | IntOp::Remainder => {
                let (quotient, remainder) = match known_b {
                    Some(divisor @ 1..) => self.divide_by_positive(a, b, divisor),
                    _ => self.divide(a, b),
                };
                if op == IntOp::FloorDivide { quotient } else { remainder }
            }
            IntOp::ShiftLeft if matches!(known_b, Some(0..64)) => builder.ins().ishl(a, b),
            IntOp::ShiftRight if matches!(known_b, Some(0..64)) => builder.ins().sshr(a, b),
            IntOp::ShiftLeft => {
                let small = builder.ins().icmp_imm_s(IntCC::UnsignedLessThan, b, 64);
                let (shifted, zero) = (builder.ins().ishl(a, b), builder.ins().iconst(types::I64, 0));
                builder.ins().select(small, shifted, zero)
            }
            IntOp::ShiftRight => {
                let most = builder.ins().iconst(types::I64, 63);
                let count = builder.ins().umin(b, most);
                builder.ins().sshr(a, count)
            }
            IntOp::And => builder.ins().band(a, b),
            IntOp::Or => builder.ins().bor(a, b),
            IntOp::Xor => builder.ins().bxor(a, b),
            IntOp::Min => builder.ins().smin(a, b),
            IntOp::Max => builder.ins().smax(a, b),
            IntOp::Power => unreachable!("a power is not a node"),
        }
    }

    /// Rounding down is dividing `a` or `!a`, whichever is not negative, which needs no correction afterwards.
    fn divide_by_positive(&mut self, a: clif::Value, b: clif::Value, divisor: i64) -> (clif::Value, clif::Value) {
        if divisor.count_ones() == 1 {
            let count = self.int(divisor.trailing_zeros().into());
            return (self.builder.ins().sshr(a, count), self.builder.ins().band_imm_s(a, divisor - 1));
        }
        let sign = self.sign(a);
        let magnitude = self.builder.ins().bxor(a, sign);
        // For a number below 2^63, this multiplier is 2^(63 + bits) / divisor, rounded up by too little to matter.
        let bits = divisor.ilog2() + 1;
        let multiplier = self.int((1u128 << (63 + bits)).div_ceil(divisor as u128) as i64);
        let (high, count) = (self.builder.ins().umulhi(magnitude, multiplier), self.int((bits - 1).into()));
        let quotient = self.builder.ins().ushr(high, count);
        let quotient = self.builder.ins().bxor(quotient, sign);
        let whole = self.builder.ins().imul(quotient, b);
        (quotient, self.builder.ins().isub(a, whole))
    }

    fn divide(&mut self, a: clif::Value, b: clif::Value) -> (clif::Value, clif::Value) {
        // The processor traps on a divisor of 0, and may on -1; for those, `-a` is divided by 1.
        let (one, negated) = (self.int(1), self.builder.ins().ineg(a));
        let next = self.builder.ins().iadd(b, one);
        let awkward = self.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, next, one);
        let (a, b) = (self.builder.ins().select(awkward, negated, a), self.builder.ins().select(awkward, one, b));
        let quotient = self.builder.ins().sdiv(a, b);
        let whole = self.builder.ins().imul(quotient, b);
        let rest = self.builder.ins().isub(a, whole);
        let signs = self.builder.ins().bxor(rest, b);
        let opposed = self.sign(signs);
        let correction = self.builder.ins().select(rest, opposed, rest);
        let added = self.builder.ins().band(correction, b);
        (self.builder.ins().iadd(quotient, correction), self.builder.ins().iadd(rest, added))
    }

    /// -1 for a negative number, else 0.
    fn sign(&mut self, a: clif::Value) -> clif::Value {
        let top = self.int(63);
        self.builder.ins().sshr(a, top)
    }

    fn float_operation(&mut self, op: FloatOp, a: clif::Value, b: clif::Value) -> clif::Value {
        match op {
            FloatOp::Add => self.builder.ins().fadd(a, b),
            FloatOp::Subtract => self.builder.ins().fsub(a, b),
            FloatOp::Multiply => self.builder.ins().fmul(a, b),
            FloatOp::Divide => self.builder.ins().fdiv(a, b),
            FloatOp::Min => self.if_less([b, a], [b, a]),
            FloatOp::Max => self.if_less([a, b], [b, a]),
            FloatOp::FloorDivide | FloatOp::Remainder | FloatOp::Power | FloatOp::Atan2 => {
                self.call_rust(helpers::float(op) as *const (), &[a, b], &[Type::Float])[0]
            }
        }
    }

    fn float_unary(&mut self, op: FloatUnaryOp, x: clif::Value) -> clif::Value {
        use FloatUnaryOp::*;
        match op {
            Negate => self.builder.ins().fneg(x),
            Abs => self.builder.ins().fabs(x),
            Sqrt => self.builder.ins().sqrt(x),
            Floor => self.builder.ins().floor(x),
            Ceil => self.builder.ins().ceil(x),
            Round => self.builder.ins().nearest(x),
            Exp | Log | Log2 | Log10 | Sin | Cos | Tan | Asin | Acos | Atan | Tanh | Erf => {
                self.call_rust(helpers::float_unary(op) as *const (), &[x], &[Type::Float])[0]
            }
        }
    }
}
