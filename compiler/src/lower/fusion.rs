//! Emits a formula, followed by the same ops one by one.
//!
//! The library declines a formula that fails or would not pay. The ops then run singly on the operands that are
//! already evaluated, so an error has its own op's place and words, and earlier updates stay done.

use aner_bytecode::Reg;

use super::Lowered;
use super::assembler::Regs;
use super::emitter::Emitter;
use crate::fuse::Formula;
use crate::hir::Expr;
use crate::library::Support;
use crate::types::{Ty, Tys};

impl Emitter<'_> {
    /// Gives nothing if the expression is no formula.
    pub fn fused_expression(&mut self, expr: &Expr) -> Lowered<Option<Regs>> {
        let is_candidate = expr.ty == Ty::TENSOR && self.evaluated.is_empty();
        let Some(formula) = is_candidate.then(|| Formula::of_expression(self.checker, expr)).flatten() else {
            return Ok(None);
        };
        let (result, declined, end) = (self.registers_for(Ty::TENSOR)?, self.code.label(), self.code.label());
        let fused = self.offer(&formula, Support::RunFormula)?;
        self.code.branch(fused[0], false, declined);
        self.code.moves(&result, &fused[1..]);
        self.code.jump(end);
        self.code.place(declined);
        let single = self.lower(expr)?;
        self.code.moves(&result, &single);
        self.code.place(end);
        self.evaluated.clear();
        Ok(Some(result))
    }

    pub fn statements(&mut self, mut statements: &[Expr]) -> Lowered<()> {
        while let Some(first) = statements.first() {
            self.mark_line(first.span);
            let count = match Formula::of_updates(self.checker, statements) {
                Some((formula, count)) => self.fused_updates(&formula, &statements[..count]).map(|()| count)?,
                None => self.lower(first).map(|_| 1)?,
            };
            statements = &statements[count..];
        }
        Ok(())
    }

    fn fused_updates(&mut self, formula: &Formula, updates: &[Expr]) -> Lowered<()> {
        let outer = std::mem::replace(&mut self.code.span, updates[0].span);
        let (is_done, end) = (self.offer(formula, Support::UpdateByFormula)?[0], self.code.label());
        self.code.branch(is_done, true, end);
        for update in updates {
            self.lower(update)?;
        }
        self.code.place(end);
        self.evaluated.clear();
        self.code.span = outer;
        Ok(())
    }

    /// Evaluates the operands, notes them for the single ops, and calls the library.
    fn offer(&mut self, formula: &Formula, support: Support) -> Lowered<Regs> {
        let values = self.operands(formula.operands.iter().copied())?;
        let types: Tys = formula.operands.iter().map(|operand| operand.ty).collect();
        let words: Vec<Reg> = values.iter().flatten().copied().collect();
        let slots = formula.operands.iter().copied().zip(0..).chain(formula.repeats.iter().copied());
        self.evaluated.extend(slots.map(|(operand, slot)| (std::ptr::from_ref(operand), values[slot].clone())));
        let (text, tuple) = (self.string(formula.text.as_str().into()), self.checker.types.tuple(&types));
        self.call_support(support, &[tuple], &[&[text], &words])
    }
}
