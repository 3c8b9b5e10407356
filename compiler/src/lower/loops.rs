//! `while`, `for` and comprehensions.

use aner_bytecode::{Comparison, Instruction, IntOp, Reg, Sequence};
use smallvec::smallvec;

use super::Lowered;
use super::assembler::{Label, Regs};
use super::emitter::{Emitter, Scope};
use crate::hir::{Clause, Expr, ExprKind, Iteration, LocalId};
use crate::library::{Intrinsic, Support};
use crate::types::{Head, Ty};

/// Emits one pass of a loop, given the item.
pub(super) type Pass<'p, 'e> = &'p mut dyn FnMut(&mut Emitter<'e>, &[Reg], Scope) -> Lowered<()>;

impl<'e> Emitter<'e> {
    fn loop_head(&mut self) -> Label {
        let head = self.code.label();
        self.code.place(head);
        self.code.emit(Instruction::Loop);
        head
    }

    fn loop_body(&mut self, body: &Expr, scope: Scope) -> Lowered<()> {
        self.scopes.push(scope);
        self.lower(body)?;
        self.scopes.pop();
        Ok(())
    }

    /// A loop that tests at its top. `fetch` gives the next item, or goes to the label that it is given.
    fn tested_loop(
        &mut self,
        fetch: impl FnOnce(&mut Self, Label) -> Lowered<Regs>,
        pass: Pass<'_, 'e>,
    ) -> Lowered<()> {
        let (exit, next_pass, head) = (self.code.label(), self.code.label(), self.loop_head());
        let item = fetch(self, exit)?;
        pass(self, &item, Scope::Loop { exit, next_pass })?;
        self.code.place(next_pass);
        self.code.jump(head);
        self.code.place(exit);
        Ok(())
    }

    /// Counts from `start` to `last`, if `is_entered` holds. Testing for the last number never overflows.
    fn counted_loop(&mut self, is_entered: Reg, [start, last, step]: [Reg; 3], pass: Pass<'_, 'e>) -> Lowered<()> {
        let (exit, next_pass) = (self.code.label(), self.code.label());
        self.code.branch(is_entered, false, exit);
        let (counter, head) = (self.code.variable(start), self.loop_head());
        pass(self, &[counter], Scope::Loop { exit, next_pass })?;
        self.code.place(next_pass);
        self.code.emit(Instruction::ForNext { counter, last, step, target: head.into() });
        self.code.place(exit);
        Ok(())
    }

    fn count_up(&mut self, start: Reg, end: Reg, inclusive: bool, pass: Pass<'_, 'e>) -> Lowered<()> {
        let is_entered =
            self.compare_ints(if inclusive { Comparison::LessEqual } else { Comparison::Less }, start, end);
        let last = if inclusive {
            self.code.stable(&[end])[0]
        } else {
            let minus_one = self.code.int(-1);
            self.int_op(IntOp::WrappingAdd, end, minus_one)
        };
        let step = self.code.int(1);
        self.counted_loop(is_entered, [start, last, step], pass)
    }

    pub fn while_loop(&mut self, condition: &Expr, body: &Expr) -> Lowered<()> {
        let test = |this: &mut Self, exit| this.branch_on(condition, false, exit).map(|()| Regs::new());
        self.tested_loop(test, &mut |this, _, scope| this.loop_body(body, scope))
    }

    pub fn for_loop(&mut self, iteration: &Iteration, body: &Expr) -> Lowered<()> {
        self.iterate(iteration, &mut |this, scope| this.loop_body(body, scope))
    }

    fn iterate(&mut self, iteration: &Iteration, body: &mut dyn FnMut(&mut Self, Scope) -> Lowered<()>) -> Lowered<()> {
        let Iteration { pattern, source, next } = iteration;
        let types = &self.checker.types;
        let (head, item_type) = match (types.head(source.ty), next) {
            (head, Some((_, next))) => (head, types.argument(next.ty, 0)),
            (Head::List, None) => (Head::List, types.argument(source.ty, 0)),
            (Head::Range, None) => (Head::Range, Ty::INT),
            (head, None) => (head, source.ty),
        };
        let pass: Pass = &mut |this, item, scope| {
            this.destructure(pattern, item_type, item)?;
            body(this, scope)
        };
        if let ExprKind::Range { start, end, inclusive } = &source.kind {
            let bounds = self.joined_operands([&**start, end])?;
            return self.count_up(bounds[0], bounds[1], *inclusive, pass);
        }
        let value = self.lower(source)?;
        let value = self.code.stable(&value);
        match (head, next) {
            (_, Some((iterator, next))) => self.each_next(*iterator, &value, next, pass),
            (Head::List, None) => self.each_element(value[0], item_type, pass),
            (Head::Range, None) => {
                let last = self.call_support(Support::RangeLast, &[], &[&value])?;
                self.counted_loop(last[0], [value[0], last[1], value[2]], pass)
            }
            (Head::String, None) => self.each_character(value[0], pass),
            (_, None) => self.each_row(value[0], pass),
        }
    }

    /// Reads the length on every pass, since the body may change it.
    pub fn each_element(&mut self, list: Reg, element: Ty, pass: Pass<'_, 'e>) -> Lowered<()> {
        let zero = self.code.int(0);
        let position = self.code.variable(zero);
        let fetch = |this: &mut Self, exit| {
            let length = this.intrinsic(Intrinsic::Length(Sequence::List), &[list])[0];
            let has_more = this.compare_ints(Comparison::Less, position, length);
            this.code.branch(has_more, false, exit);
            let (item, one) = (this.load_element(list, position, element)?, this.code.int(1));
            let following = this.int_op(IntOp::WrappingAdd, position, one);
            this.code.moves(&[position], &[following]);
            Ok(item)
        };
        self.tested_loop(fetch, pass)
    }

    fn each_next(&mut self, iterator: LocalId, value: &[Reg], next: &Expr, pass: Pass<'_, 'e>) -> Lowered<()> {
        self.bind(iterator, value);
        let fetch = |this: &mut Self, exit| {
            let mut optional = this.lower(next)?;
            this.code.branch(optional.remove(0), false, exit);
            Ok(optional)
        };
        self.tested_loop(fetch, pass)
    }

    fn each_character(&mut self, text: Reg, pass: Pass<'_, 'e>) -> Lowered<()> {
        let (zero, length) = (self.code.int(0), self.intrinsic(Intrinsic::Length(Sequence::String), &[text])[0]);
        self.count_up(zero, length, false, &mut |this, index, scope| {
            let character = this.call_support(Support::StringIndex, &[], &[&[text], index])?;
            pass(this, &character, scope)
        })
    }

    fn each_row(&mut self, tensor: Reg, pass: Pass<'_, 'e>) -> Lowered<()> {
        let (zero, rows) = (self.code.int(0), self.call_support(Support::TensorRows, &[], &[&[tensor]])?[0]);
        let subscripts = self.checker.types.tuple(&[Ty::INT]);
        self.count_up(zero, rows, false, &mut |this, index, scope| {
            let row = this.call_support(Support::TensorIndex, &[subscripts], &[&[tensor], index])?;
            pass(this, &row, scope)
        })
    }

    pub fn comprehension(&mut self, clauses: &[Clause], element: &Expr, ty: Ty) -> Lowered<Regs> {
        let list = self.empty_list(ty)?;
        self.clauses(clauses, list, element)?;
        Ok(smallvec![list])
    }

    fn clauses(&mut self, clauses: &[Clause], list: Reg, element: &Expr) -> Lowered<()> {
        match clauses {
            [] => self.push(list, element),
            [Clause::For(iteration), rest @ ..] => {
                self.iterate(iteration, &mut |this, _| this.clauses(rest, list, element))
            }
            [Clause::If(condition), rest @ ..] => {
                let skip = self.code.label();
                self.branch_on(condition, false, skip)?;
                self.clauses(rest, list, element)?;
                self.code.place(skip);
                Ok(())
            }
        }
    }
}
