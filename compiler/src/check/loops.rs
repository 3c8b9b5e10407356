//! `while`, `for`, and what can be looped over.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast;

use super::patterns::Binder;
use super::{Checker, Expect};
use crate::hir::{Expr, ExprKind, Iteration, LocalId, Role};
use crate::types::{Head, Ty};

impl Checker {
    pub(super) fn check_while(&mut self, condition: &ast::Expr, body: &ast::Block, span: Span) -> Expr {
        let condition = Box::new(self.check_as(condition, Ty::BOOL));
        let (body, has_break) = self.check_loop_body(body);
        let ty = if matches!(condition.kind, ExprKind::Int(1)) && !has_break { Ty::NEVER } else { Ty::UNIT };
        Expr::new(ExprKind::While { condition, body }, ty, span)
    }

    pub(super) fn check_for(
        &mut self,
        pattern: &ast::Pattern,
        iterable: &ast::Expr,
        body: &ast::Block,
        span: Span,
    ) -> Expr {
        self.in_scope(|checker| {
            let iteration = checker.check_iteration(pattern, iterable);
            Expr::new(ExprKind::For(iteration, checker.check_loop_body(body).0), Ty::UNIT, span)
        })
    }

    fn check_loop_body(&mut self, body: &ast::Block) -> (Box<Expr>, bool) {
        self.body.frame().loops.push(false);
        let body = self.check_block(body, Expect::Discard);
        (Box::new(body), self.body.frame().loops.pop() == Some(true))
    }

    pub(super) fn check_loop_exit(&mut self, exit: ExprKind, span: Span) -> Expr {
        let in_closure = self.body.frames.iter().any(|frame| !frame.loops.is_empty());
        let Some(has_break) = self.body.frame().loops.last_mut() else {
            let diagnostic = Diagnostic::error("misplaced-loop-exit", format!("`{}` outside a loop", self.quote(span)))
                .label(span, "there is no loop around this")
                .maybe_help(in_closure.then(|| "a closure cannot leave the loop that it is written in".to_owned()));
            return self.fail(span, diagnostic);
        };
        *has_break |= matches!(exit, ExprKind::Break);
        Expr::new(exit, Ty::NEVER, span)
    }

    /// Declares the pattern's names in the current scope.
    pub(super) fn check_iteration(&mut self, pattern: &ast::Pattern, iterable: &ast::Expr) -> Box<Iteration> {
        let mut source = self.check(iterable, Expect::Any);
        if matches!(self.types.head(source.ty), Head::Named(_)) && !self.methods_named(source.ty, "iter").is_empty() {
            source = self.call_plain_method(source, "iter");
        }
        source = match self.types.head(source.ty) {
            Head::Map => self.call_plain_method(source, "items"),
            _ => source,
        };
        let (item, next) = match self.types.head(source.ty) {
            Head::Range => (Ty::INT, None),
            Head::List => (self.types.argument(source.ty, 0), None),
            Head::String | Head::Tensor | Head::Error => (source.ty, None),
            _ => self.iterator_step(&source),
        };
        let pattern = self.bind_pattern(pattern, item, Binder::irrefutable(Role::Bound, None));
        Box::new(Iteration { pattern, source, next })
    }

    fn iterator_step(&mut self, source: &Expr) -> (Ty, Option<(LocalId, Expr)>) {
        if !self.methods_named(source.ty, "next").is_empty() {
            let iterator = self.body.temporary(source.ty, source.span);
            let receiver = self.body.use_local(iterator, source.span);
            let next = self.call_plain_method(receiver, "next");
            if let Some(item) =
                self.types.inside(Head::Optional, next.ty).or((next.ty == Ty::ERROR).then_some(Ty::ERROR))
            {
                return (item, Some((iterator, next)));
            }
        }
        let help = match self.types.head(source.ty) {
            Head::Int => format!("to count, use a range: `0..{}`", self.quote(source.span)),
            Head::Tuple => "use a list, in square brackets".to_owned(),
            Head::Optional => super::hints::UNWRAP.to_owned(),
            _ => "`for` takes a range, a list, a string, a map, a tensor, or a struct with `fn next(self) -> T?`"
                .to_owned(),
        };
        let message = format!("cannot loop over {}", self.describe(source.ty));
        self.report(Diagnostic::error("not-iterable", message).label(source.span, "").help(help));
        (Ty::ERROR, None)
    }
}
