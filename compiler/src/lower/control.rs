//! Branches, `match`, `try`, `no_grad`, and the ways out of them.

use aner_bytecode::{Instruction, IntUnaryOp, Kind, Reg};

use super::Lowered;
use super::assembler::{Label, Regs};
use super::emitter::{Emitter, Scope};
use crate::hir::{Arm, Expr, ExprKind, LocalId};
use crate::library::{Intrinsic, Support};
use crate::types::Ty;

impl Emitter<'_> {
    /// Goes to `target` if the condition equals `when`, without computing `and`, `or` and `not` as values.
    pub fn branch_on(&mut self, condition: &Expr, when: bool, target: Label) -> Lowered<()> {
        match &condition.kind {
            &ExprKind::Int(value) if (value != 0) == when => self.code.jump(target),
            ExprKind::Int(_) => {}
            ExprKind::Intrinsic(Intrinsic::IntUnary(IntUnaryOp::Not), operand) => {
                self.branch_on(&operand[0], !when, target)?
            }
            ExprKind::ShortCircuit { stop_at, left, right } => {
                let after = self.code.label();
                self.branch_on(left, *stop_at, if *stop_at == when { target } else { after })?;
                self.branch_on(right, when, target)?;
                self.code.place(after);
            }
            _ => {
                let value = self.lower(condition)?[0];
                self.code.branch(value, when, target);
            }
        }
        Ok(())
    }

    pub fn short_circuit(&mut self, stop_at: bool, left: &Expr, right: &Expr) -> Lowered<Reg> {
        let (first, end) = (self.lower(left)?[0], self.code.label());
        let result = self.code.copy(first);
        self.code.branch(result, stop_at, end);
        self.lower_into(right, &[result])?;
        self.code.place(end);
        Ok(result)
    }

    /// A branch whose value is dropped has no registers to fill.
    fn lower_into(&mut self, branch: &Expr, result: &[Reg]) -> Lowered<()> {
        let value = self.lower(branch)?;
        self.code.moves(result, &value);
        Ok(())
    }

    pub fn if_else(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr, ty: Ty) -> Lowered<Regs> {
        let (result, second, end) = (self.registers_for(ty)?, self.code.label(), self.code.label());
        self.branch_on(condition, false, second)?;
        self.lower_into(then, &result)?;
        if !(result.is_empty() && matches!(otherwise.kind, ExprKind::Zero)) {
            self.code.jump(end);
        }
        self.code.place(second);
        self.lower_into(otherwise, &result)?;
        self.code.place(end);
        Ok(result)
    }

    pub fn match_arms(&mut self, subject: &Expr, arms: &[Arm], ty: Ty) -> Lowered<Regs> {
        let value = self.lower(subject)?;
        let (value, result, end) = (self.code.stable(&value), self.registers_for(ty)?, self.code.label());
        for arm in arms {
            let next = self.code.label();
            self.test_pattern(&arm.pattern, subject.ty, &value, next)?;
            if let Some(guard) = &arm.guard {
                self.branch_on(guard, false, next)?;
            }
            self.lower_into(&arm.body, &result)?;
            self.code.jump(end);
            self.code.place(next);
        }
        self.code.unreachable();
        self.code.place(end);
        Ok(result)
    }

    /// Lowers code whose errors go to a new handler, and gives that handler's label.
    fn guarded(&mut self, body: &Expr, result: &[Reg]) -> Lowered<Label> {
        let handler = self.code.label();
        let outer = std::mem::replace(&mut self.code.on_error, handler);
        self.lower_into(body, result)?;
        self.code.on_error = outer;
        Ok(handler)
    }

    pub fn try_catch(&mut self, body: &Expr, error: LocalId, handler: &Expr, ty: Ty) -> Lowered<Regs> {
        let (result, end) = (self.registers_for(ty)?, self.code.label());
        let on_error = self.guarded(body, &result)?;
        self.code.jump(end);
        self.code.place(on_error);
        let texts = self.code.registers(&[Kind::Object; 2]);
        self.code.emit(Instruction::Catch { kind: texts[0], message: texts[1] });
        let error_type = self.descriptor(self.local_type(error))?;
        let object = self.new_record(error_type, &texts);
        self.bind(error, &[object]);
        self.lower_into(handler, &result)?;
        self.code.place(end);
        Ok(result)
    }

    pub fn no_grad(&mut self, body: &Expr) -> Lowered<Regs> {
        let (result, end, off) = (self.registers_for(body.ty)?, self.code.label(), self.code.int(0));
        let previous_mode = self.swap_grad_mode(off)?;
        self.scopes.push(Scope::NoGrad { previous_mode });
        let on_error = self.guarded(body, &result)?;
        self.scopes.pop();
        self.swap_grad_mode(previous_mode)?;
        self.code.jump(end);
        self.code.place(on_error);
        self.swap_grad_mode(previous_mode)?;
        self.code.emit(Instruction::Resume);
        self.code.place(end);
        Ok(result)
    }

    fn swap_grad_mode(&mut self, mode: Reg) -> Lowered<Reg> {
        Ok(self.call_support(Support::SwapGradMode, &[], &[&[mode]])?[0])
    }

    /// Restores the mode from before the outermost `no_grad` among the scopes from `first` on.
    fn leave_scopes(&mut self, first: usize) -> Lowered<()> {
        let outermost = self.scopes[first..].iter().find_map(|scope| match scope {
            Scope::NoGrad { previous_mode } => Some(*previous_mode),
            Scope::Loop { .. } => None,
        });
        outermost.map_or(Ok(()), |mode| self.swap_grad_mode(mode).map(drop))
    }

    /// `break` or `continue`.
    pub fn leave_pass(&mut self, is_break: bool) -> Lowered<()> {
        let innermost = self.scopes.iter().enumerate().rev().find_map(|(depth, scope)| match *scope {
            Scope::Loop { exit, next_pass } => Some((depth, if is_break { exit } else { next_pass })),
            Scope::NoGrad { .. } => None,
        });
        let (depth, target) = innermost.expect("the checker found a loop");
        self.leave_scopes(depth)?;
        self.code.jump(target);
        Ok(())
    }

    pub fn return_value(&mut self, value: &Expr) -> Lowered<()> {
        let values = self.lower(value)?[..].into();
        self.leave_scopes(0)?;
        self.code.emit(Instruction::Return { values });
        Ok(())
    }
}
