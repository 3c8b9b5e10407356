//! `if`, `match`, `try` and `return`.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast::{self, Ident, PatternKind};

use super::names::Meaning;
use super::patterns::Binder;
use super::{Checker, Expect};
use crate::hir::{Arm, Conversion, Expr, ExprKind, Pattern, Role};
use crate::types::{Head, Ty};

impl Checker {
    pub(super) fn check_if(
        &mut self,
        binding: Option<&ast::Pattern>,
        condition: &ast::Expr,
        then: &ast::Block,
        otherwise: Option<&ast::Expr>,
        expect: Expect,
        span: Span,
    ) -> Expr {
        let lacks_else = otherwise.is_none() && expect == Expect::Any;
        let expect = if otherwise.is_some() { expect } else { Expect::Discard };
        let subject = match binding {
            Some(_) => self.check(condition, Expect::Any),
            None => self.check_as(condition, Ty::BOOL),
        };
        let (pattern, mut then) = self.in_scope(|checker| {
            let pattern = binding.map(|pattern| checker.unwrapping_pattern(pattern, &subject));
            (pattern, checker.check_block(then, expect))
        });
        if let ExprKind::Block { statements, .. } = &then.kind
            && let Some(last) =
                statements.last().filter(|last| lacks_else && !matches!(last.ty, Ty::UNIT | Ty::NEVER | Ty::ERROR))
        {
            let diagnostic = Diagnostic::error("missing-value", "an `if` has a value only with an `else`");
            return self.fail(span, diagnostic.label(last.span, "this would be dropped").help("add `else { … }`"));
        }
        let mut otherwise = otherwise.map_or(Expr::unit(span), |otherwise| self.check(otherwise, expect));
        let ty = self.unite(&mut [&mut then, &mut otherwise], expect, "branches");
        match pattern {
            Some(pattern) => if_let(pattern, subject, then, otherwise, ty, span),
            None => {
                let (condition, then, otherwise) = (Box::new(subject), Box::new(then), Box::new(otherwise));
                Expr::new(ExprKind::If { condition, then, otherwise }, ty, span)
            }
        }
    }

    /// The pattern of an `if let`, which looks inside an optional.
    fn unwrapping_pattern(&mut self, pattern: &ast::Pattern, subject: &Expr) -> Pattern {
        let can_fail =
            matches!(pattern.kind, PatternKind::Variant { .. } | PatternKind::Literal(_) | PatternKind::Or(_));
        if can_fail {
            return self.bind_pattern(pattern, subject.ty, Binder::refutable());
        }
        let inner = self.types.inside(Head::Optional, subject.ty).unwrap_or_else(|| {
            if subject.ty != Ty::ERROR {
                let diagnostic = Diagnostic::error("not-optional", "`if let` needs an optional value")
                    .label(subject.span, format!("this is {}, which is never `none`", self.describe(subject.ty)))
                    .help("use a plain `let`");
                self.report(diagnostic);
            }
            subject.ty
        });
        let binder = if self.types.head(inner) == Head::List {
            Binder::irrefutable(Role::Bound, None)
        } else {
            Binder::refutable()
        };
        Pattern::Present(Box::new(self.bind_pattern(pattern, inner, binder)))
    }

    pub(super) fn check_match(
        &mut self,
        subject: &ast::Expr,
        written: &[ast::Arm],
        expect: Expect,
        span: Span,
    ) -> Expr {
        let subject = self.check(subject, Expect::Any);
        let mut patterns_are_sound = !self.types.has_error(subject.ty);
        let mut arms = Vec::with_capacity(written.len());
        for arm in written {
            arms.push(self.in_scope(|checker| {
                let reported = checker.diagnostics.len();
                let pattern = checker.bind_pattern(&arm.pattern, subject.ty, Binder::refutable());
                patterns_are_sound &= checker.diagnostics.len() == reported;
                let guard = arm.guard.as_ref().map(|guard| checker.check_as(guard, Ty::BOOL));
                let body = checker.check(&arm.body, expect);
                if expect == Expect::Discard {
                    checker.warn_if_unused(&arm.body, &body, None);
                }
                Arm { pattern, guard, body }
            }));
        }
        if patterns_are_sound {
            self.require_exhaustive(&subject, &arms);
        }
        let ty = self.unite(&mut arms.iter_mut().map(|arm| &mut arm.body).collect::<Vec<_>>(), expect, "arms");
        Expr::new(ExprKind::Match { subject: Box::new(subject), arms }, ty, span)
    }

    pub(super) fn check_try(
        &mut self,
        body: &ast::Block,
        name: &Ident,
        handler: &ast::Block,
        expect: Expect,
        span: Span,
    ) -> Expr {
        let mut body = Box::new(self.check_block(body, expect));
        let Some(Meaning::Type(error_decl)) = self.find_built_in("Error") else { panic!("the prelude lacks `Error`") };
        let error_type = self.own_type(error_decl);
        let (error, mut handler) = self.in_scope(|checker| {
            let error = checker.body.declare(&name.name, name.span, error_type, Role::Bound);
            (error, Box::new(checker.check_block(handler, expect)))
        });
        let ty = self.unite(&mut [&mut body, &mut handler], expect, "blocks");
        Expr::new(ExprKind::Try { body, error, handler }, ty, span)
    }

    /// Gives a closure the common type of what it returns and of the value that it ends with.
    pub(super) fn infer_result(&mut self, result: Ty, last: Ty) {
        let returned = std::mem::take(&mut self.body.frame().returned);
        let Some(&(first, _)) = returned.first() else { return };
        let others = returned.iter().map(|&(ty, _)| ty).chain([last]);
        let common = others.fold(first, |common, ty| self.join(common, ty).unwrap_or(common));
        self.types.unify(result, common);
        for (ty, span) in returned {
            // Only the type is left of the value, so this cannot convert a literal's parts, or find a struct's methods.
            let mut wanted = common;
            while !self.types.unify(ty, wanted) && (ty, wanted) != (Ty::INT, Ty::FLOAT) {
                let Some(inner) = self.types.inside(Head::Optional, wanted) else {
                    let message = format!("expected {}, found {}", self.describe(common), self.describe(ty));
                    let diagnostic = Diagnostic::error("type-mismatch", message).label(span, "returned here");
                    self.report(diagnostic.help("write the closure's result after its parameters, with `->`"));
                    break;
                };
                wanted = inner;
            }
        }
    }

    pub(super) fn check_return(&mut self, value: Option<&ast::Expr>, span: Span) -> Expr {
        let Some(result) = self.body.frame().result else {
            let diagnostic = Diagnostic::error("misplaced-return", "`return` outside a function")
                .label(span, "there is nothing to return from")
                .help("to end the program, use `sys.exit(0)` from `aner.sys`");
            return self.fail(span, diagnostic);
        };
        let value = value.map_or(Expr::unit(span), |value| self.check(value, Expect::Type(result)));
        let value = if self.types.is_unknown(result) && value.ty != Ty::NEVER {
            self.body.frame().returned.push((value.ty, value.span));
            value.converted(Conversion::Widen, result)
        } else if self.types.follow(result) == Ty::UNIT && !matches!(value.ty, Ty::UNIT | Ty::NEVER | Ty::ERROR) {
            let diagnostic = Diagnostic::error("type-mismatch", "this function has no result, but returns a value")
                .label(value.span, format!("this is {}", self.describe(value.ty)))
                .help(format!("add `-> {}` after its parameters", self.show(value.ty)));
            self.fail(span, diagnostic)
        } else {
            self.convert(value, result).with_shape(self.body.frame().result_shape.clone())
        };
        Expr::new(ExprKind::Return(Box::new(value)), Ty::NEVER, span)
    }
}

/// `if let pattern = subject { then } else { otherwise }`
pub(super) fn if_let(pattern: Pattern, subject: Expr, then: Expr, otherwise: Expr, ty: Ty, span: Span) -> Expr {
    let arms = vec![
        Arm { pattern, guard: None, body: then },
        Arm { pattern: Pattern::Wildcard, guard: None, body: otherwise },
    ];
    Expr::new(ExprKind::Match { subject: Box::new(subject), arms }, ty, span)
}
