//! Comparisons: inline where the words alone decide, and through the library otherwise.

use aner_bytecode::{Comparison, Instruction, IntOp, IntUnaryOp, Kind, Reg, TypeKind};

use super::Lowered;
use super::emitter::Emitter;
use crate::library::{Intrinsic, Support};
use crate::types::{Head, Ty};

impl Emitter<'_> {
    pub fn compare_ints(&mut self, op: Comparison, left: Reg, right: Reg) -> Reg {
        self.code.define(Kind::Int, |dst| Instruction::CompareInts { op, dst, left, right })
    }

    pub fn compare(&mut self, op: Comparison, ty: Ty, left: &[Reg], right: &[Reg]) -> Lowered<Reg> {
        let ty = self.concrete(ty);
        Ok(match (ty, op) {
            (Ty::INT | Ty::BOOL, _) => self.compare_ints(op, left[0], right[0]),
            (Ty::FLOAT, _) => self.code.define(Kind::Int, |dst| Instruction::CompareFloats {
                op,
                dst,
                left: left[0],
                right: right[0],
            }),
            (_, Comparison::Equal) => self.equal(ty, left, right)?,
            (_, Comparison::NotEqual) => {
                let equal = self.equal(ty, left, right)?;
                self.intrinsic(Intrinsic::IntUnary(IntUnaryOp::Not), &[equal])[0]
            }
            (_, Comparison::Greater) => self.compare(Comparison::Less, ty, right, left)?,
            (_, Comparison::GreaterEqual) => self.compare(Comparison::LessEqual, ty, right, left)?,
            // Values without an order give 2, which is neither less than zero nor equal to it.
            (_, Comparison::Less | Comparison::LessEqual) => {
                let (order, zero) = (self.call_support(Support::Compare, &[ty], &[left, right])?[0], self.code.int(0));
                self.compare_ints(op, order, zero)
            }
        })
    }

    fn equal(&mut self, ty: Ty, left: &[Reg], right: &[Reg]) -> Lowered<Reg> {
        let id = self.descriptor(ty)?;
        let info = self.lowering.info(id);
        // Ranges that are written differently can hold the same numbers.
        if info.words.iter().all(|&kind| kind == Kind::Int)
            && !self.checker.types.mentions(ty, &|head| head == Head::Range)
        {
            let mut all_equal = self.code.int(1);
            for (&left, &right) in left.iter().zip(right) {
                let equal = self.compare_ints(Comparison::Equal, left, right);
                all_equal = self.int_op(IntOp::And, all_equal, equal);
            }
            return Ok(all_equal);
        }
        if let TypeKind::Enum(variants) = &info.kind
            && variants.iter().all(|&variant| self.lowering.record(variant).fields.is_empty())
        {
            let (left, right) = (self.variant_tag(left[0]), self.variant_tag(right[0]));
            return Ok(self.compare_ints(Comparison::Equal, left, right));
        }
        Ok(self.call_support(Support::Equal, &[ty], &[left, right])?[0])
    }

    pub fn variant_tag(&mut self, variant: Reg) -> Reg {
        self.load_fields(variant, 0, &[Kind::Int], false)[0]
    }
}
