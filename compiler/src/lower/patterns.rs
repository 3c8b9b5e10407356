//! Tests a value against a pattern, and binds its names.

use aner_bytecode::{Comparison, Reg};

use super::Lowered;
use super::assembler::{Label, Regs};
use super::emitter::Emitter;
use crate::hir::{LocalId, Pattern};
use crate::library::Support;
use crate::types::Ty;

impl Emitter<'_> {
    /// For a pattern that every value fits.
    pub fn destructure(&mut self, pattern: &Pattern, ty: Ty, value: &[Reg]) -> Lowered<()> {
        let never = self.code.label();
        self.test_pattern(pattern, ty, value, never)
    }

    pub fn test_pattern(&mut self, pattern: &Pattern, ty: Ty, value: &[Reg], mismatch: Label) -> Lowered<()> {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Local(local) => self.bind(*local, value),
            Pattern::Variable(variable) => self.declare_global(*variable, value)?,
            Pattern::Equals(literal) => {
                let literal = self.lower(literal)?;
                let equal = self.compare(Comparison::Equal, ty, value, &literal)?;
                self.code.branch(equal, false, mismatch);
            }
            Pattern::None => self.code.branch(value[0], true, mismatch),
            Pattern::Present(inner) => {
                self.code.branch(value[0], false, mismatch);
                self.test_pattern(inner, self.checker.types.argument(ty, 0), &value[1..], mismatch)?;
            }
            Pattern::Tuple(parts) => {
                for (part, (ty, value)) in parts.iter().zip(self.tuple_parts(ty, value)?) {
                    self.test_pattern(part, ty, &value, mismatch)?;
                }
            }
            Pattern::Unpack(parts, span) => {
                let outer = std::mem::replace(&mut self.code.span, *span);
                self.unpack(parts, self.checker.types.argument(ty, 0), value[0])?;
                self.code.span = outer;
            }
            Pattern::Variant(index, fields) => self.test_variant(*index, fields, ty, value[0], mismatch)?,
            Pattern::Or(alternatives, locals) => self.test_alternatives(alternatives, locals, ty, value, mismatch)?,
        }
        Ok(())
    }

    fn unpack(&mut self, parts: &[Pattern], element: Ty, list: Reg) -> Lowered<()> {
        let count = self.code.int(parts.len() as i64);
        self.call_support(Support::CheckUnpack, &[element], &[&[list, count]])?;
        for (position, part) in (0..).zip(parts) {
            let position = self.code.int(position);
            let value = self.load_element(list, position, element)?;
            self.destructure(part, element, &value)?;
        }
        Ok(())
    }

    fn test_variant(&mut self, index: usize, fields: &[Pattern], ty: Ty, object: Reg, mismatch: Label) -> Lowered<()> {
        let (tag, wanted) = (self.variant_tag(object), self.code.int(index as i64));
        let is_variant = self.compare_ints(Comparison::Equal, tag, wanted);
        self.code.branch(is_variant, false, mismatch);
        let variant = self.variant_type(ty, index)?;
        for (position, (field, ty)) in fields.iter().zip(self.checker.field_types(ty, index)).enumerate() {
            if !matches!(field, Pattern::Wildcard) {
                let (word, kinds) = (self.lowering.record(variant).fields[position].word, self.words(ty)?);
                let value = self.load_fields(object, word, &kinds, false);
                self.test_pattern(field, ty, &value, mismatch)?;
            }
        }
        Ok(())
    }

    /// Whichever alternative fits, its names end up in the same registers.
    fn test_alternatives(
        &mut self,
        alternatives: &[Pattern],
        locals: &[LocalId],
        ty: Ty,
        value: &[Reg],
        mismatch: Label,
    ) -> Lowered<()> {
        let shared =
            locals.iter().map(|&local| self.registers_for(self.local_type(local))).collect::<Lowered<Vec<Regs>>>()?;
        let fits = self.code.label();
        for alternative in alternatives {
            let next = self.code.label();
            self.test_pattern(alternative, ty, value, next)?;
            for (local, shared) in locals.iter().zip(&shared) {
                self.code.moves(shared, &self.locals[local]);
            }
            self.code.jump(fits);
            self.code.place(next);
        }
        self.code.jump(mismatch);
        self.code.place(fits);
        self.locals.extend(locals.iter().copied().zip(shared));
        Ok(())
    }
}
