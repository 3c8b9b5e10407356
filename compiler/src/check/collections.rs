//! Literals of tuples, lists and maps, and comprehensions.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast;

use super::{Checker, Expect};
use crate::hir::{Clause, Expr, ExprKind};
use crate::types::{Head, Ty, Tys};

/// Each clause nests the rest, and the cost of compiling nested loops grows with the square of their depth.
const MAX_CLAUSES: usize = 100;

impl Checker {
    /// What the context expects of one part of a literal with this head.
    fn expected_part(&self, expect: Expect, head: Head, index: usize) -> Expect {
        let Expect::Type(ty) = expect else { return Expect::Any };
        match self.types.without_optionals(ty) {
            Ty::ERROR => Expect::Type(Ty::ERROR),
            Ty::INTS if head == Head::List => Expect::Type(Ty::INT),
            ty if self.types.head(ty) == head => {
                self.types.arguments(ty).get(index).map_or(Expect::Any, |&ty| Expect::Type(ty))
            }
            _ => Expect::Any,
        }
    }

    pub(super) fn tuple_of(&mut self, elements: Vec<Expr>, span: Span) -> Expr {
        let types: Tys = elements.iter().map(|element| element.ty).collect();
        Expr::new(ExprKind::Tuple(elements), self.types.tuple(&types), span)
    }

    pub(super) fn check_tuple(&mut self, written: &[ast::Expr], expect: Expect, span: Span) -> Expr {
        let check = |(index, element)| self.check(element, self.expected_part(expect, Head::Tuple, index));
        let elements = written.iter().enumerate().map(check).collect();
        self.tuple_of(elements, span)
    }

    pub(super) fn check_list(&mut self, written: &[ast::Expr], expect: Expect, span: Span) -> Expr {
        let expect = self.expected_part(expect, Head::List, 0);
        let mut elements: Vec<Expr> = written.iter().map(|element| self.check(element, expect)).collect();
        let element = self.unite(&mut elements.iter_mut().collect::<Vec<_>>(), expect, "elements");
        Expr::new(ExprKind::List(elements), self.types.list(element), span)
    }

    pub(super) fn check_map(&mut self, written: &[(ast::Expr, ast::Expr)], expect: Expect, span: Span) -> Expr {
        let (of_key, of_value) = (self.expected_part(expect, Head::Map, 0), self.expected_part(expect, Head::Map, 1));
        let mut parts: Vec<Expr> =
            written.iter().flat_map(|(key, value)| [self.check(key, of_key), self.check(value, of_value)]).collect();
        let key = self.unite(&mut parts.iter_mut().step_by(2).collect::<Vec<_>>(), of_key, "keys");
        let value = self.unite(&mut parts.iter_mut().skip(1).step_by(2).collect::<Vec<_>>(), of_value, "values");
        if let (Some((first, _)), Expect::Any) = (written.first(), of_key) {
            self.require_key(key, first.span);
        }
        Expr::new(ExprKind::Map(parts), self.types.make(Head::Map, &[key, value]), span)
    }

    pub(super) fn check_comprehension(
        &mut self,
        element: &ast::Expr,
        written: &[ast::Clause],
        expect: Expect,
        span: Span,
    ) -> Expr {
        if written.len() > MAX_CLAUSES {
            let message = format!("a comprehension can have at most {MAX_CLAUSES} clauses");
            return self.fail(span, Diagnostic::error("too-deep", message).label(span, ""));
        }
        let expect = self.expected_part(expect, Head::List, 0);
        self.in_scope(|checker| {
            let check_clause = |clause: &ast::Clause| match clause {
                ast::Clause::For { pattern, iterable } => Clause::For(checker.check_iteration(pattern, iterable)),
                ast::Clause::If(condition) => Clause::If(checker.check_as(condition, Ty::BOOL)),
            };
            let clauses = written.iter().map(check_clause).collect();
            let mut element = Box::new(checker.check(element, expect));
            let ty = checker.unite(&mut [&mut element], expect, "elements");
            Expr::new(ExprKind::Comprehension { clauses, element }, checker.types.list(ty), span)
        })
    }
}
