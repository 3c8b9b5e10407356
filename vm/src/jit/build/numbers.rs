//! Splits each integer instruction that can fail into its checks and a total operation.

use aner_bytecode::{Comparison, IntOp, IntUnaryOp, Reg};

use super::Builder;
use crate::jit::ir::{Op, Type, Value};
use crate::scalar::INT_RANGE;

impl Builder<'_> {
    pub(super) fn int_operation(&mut self, op: IntOp, dst: Reg, left: Reg, right: Reg) {
        let (a, b) = (self.read(left), self.read(right));
        let result = match op {
            IntOp::Add | IntOp::Subtract | IntOp::Multiply => self.checked(op, a, b),
            IntOp::Power if self.graph.known(b) == Some(2) => self.checked(IntOp::Multiply, a, a),
            IntOp::Power => return self.run_in_rust(&[]),
            IntOp::FloorDivide | IntOp::Remainder => {
                let nonzero = self.compare(Comparison::NotEqual, b, 0);
                self.require(nonzero);
                if op == IntOp::FloorDivide {
                    let either = [(a, i64::MIN), (b, -1)].map(|(x, bad)| self.compare(Comparison::NotEqual, x, bad));
                    let fits = self.node(Op::Int(IntOp::Or), &either);
                    self.require(fits);
                }
                self.node(Op::Int(op), &[a, b])
            }
            IntOp::ShiftLeft | IntOp::ShiftRight => {
                let valid = self.compare(Comparison::GreaterEqual, b, 0);
                self.require(valid);
                self.node(Op::Int(op), &[a, b])
            }
            IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Min | IntOp::Max => self.node(Op::Int(op), &[a, b]),
            IntOp::WrappingAdd => self.node(Op::Int(IntOp::Add), &[a, b]),
            IntOp::WrappingMultiply => self.node(Op::Int(IntOp::Multiply), &[a, b]),
        };
        self.write(dst, result);
    }

    fn checked(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let fits = self.node(Op::Fits(op), &[a, b]);
        self.require(fits);
        self.node(Op::Int(op), &[a, b])
    }

    pub(super) fn int_unary(&mut self, op: IntUnaryOp, dst: Reg, src: Reg) {
        let (a, zero) = (self.read(src), self.int(0));
        let result = match op {
            IntUnaryOp::Negate => self.checked(IntOp::Subtract, zero, a),
            IntUnaryOp::Abs => {
                let negated = self.checked(IntOp::Subtract, zero, a);
                self.node(Op::Int(IntOp::Max), &[a, negated])
            }
            IntUnaryOp::Invert => {
                let ones = self.int(-1);
                self.node(Op::Int(IntOp::Xor), &[a, ones])
            }
            IntUnaryOp::Not => self.compare(Comparison::Equal, a, 0),
        };
        self.write(dst, result);
    }

    pub(super) fn float_to_int(&mut self, dst: Reg, src: Reg) {
        let (x, failure) = (self.read(src), self.failure());
        for (op, bound) in [(Comparison::GreaterEqual, INT_RANGE.start), (Comparison::Less, INT_RANGE.end)] {
            let bound = self.graph.constant(bound.to_bits(), Type::Float);
            let within = self.node(Op::CompareFloats(op), &[x, bound]);
            self.guard(within, failure);
        }
        self.compute(dst, Op::FloatToInt, &[src]);
    }
}
