//! Checks that `init` sets each field once on every path, before anything can read it.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast;

use super::Checker;
use super::describe::listed;
use crate::hir::{Expr, ExprKind, LocalId};
use crate::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Set {
    No,
    OnSomePaths,
    Yes,
}

/// How far each field is set at one point, or `None` where no path leads.
type State = Option<Vec<Set>>;

struct Analysis<'a> {
    fields: &'a [ast::Field],
    this: LocalId,
    state: State,
    /// The innermost construct around this point whose parts may run any number of times.
    inside: Option<&'static str>,
    in_closure: bool,
    diagnostics: Vec<Diagnostic>,
}

impl Checker {
    pub(super) fn check_initialisation(&mut self, syntax: &ast::Function, body: &Expr) {
        let Some((decl, this)) = self.body.initialising else { return };
        if let Some(result) = &syntax.signature.result {
            self.report(Diagnostic::error("init-result", "`init` has no result").label(result.span, "remove this"));
        }
        // A faulty expression may have been meant to set a field.
        if !body.is_small_and_all(&mut { u32::MAX }, &|kind| !matches!(kind, ExprKind::Error)) {
            return;
        }
        let fields = self.items[decl].fields();
        let state = fields.iter().map(|field| if field.param.default.is_some() { Set::Yes } else { Set::No }).collect();
        let mut analysis =
            Analysis { fields, this, state: Some(state), inside: None, in_closure: false, diagnostics: Vec::new() };
        analysis.walk(body);
        analysis.require_all(syntax.name.span, "`init` can end without setting");
        self.diagnostics.extend(analysis.diagnostics);
    }
}

impl Analysis<'_> {
    fn own_field(&self, expr: &Expr) -> Option<usize> {
        match &expr.kind {
            ExprKind::Field(object, index) if matches!(object.kind, ExprKind::Local(id) if id == self.this) => {
                Some(*index)
            }
            _ => None,
        }
    }

    fn walk(&mut self, expr: &Expr) {
        let children = expr.children();
        match &expr.kind {
            ExprKind::Assign { target, value } if let Some(field) = self.own_field(target) => {
                self.walk(value);
                self.set(field, target.span);
            }
            ExprKind::Field(..) if let Some(field) = self.own_field(expr).filter(|_| !self.in_closure) => {
                if self.state.as_ref().is_some_and(|state| state[field] != Set::Yes) {
                    let message = format!("`{}` is read before it is set", self.fields[field].param.name.name);
                    self.diagnostics.push(Diagnostic::error("unset-field", message).label(expr.span, ""));
                }
            }
            &ExprKind::Local(id) if id == self.this => {
                self.require_all(expr.span, "`self` is used here before `init` has set")
            }
            ExprKind::Return(value) if !self.in_closure => {
                self.walk(value);
                self.require_all(expr.span, "this returns without setting");
            }
            ExprKind::If { .. } => self.branches(children[0], children[1..].iter().map(|&branch| (None, Some(branch)))),
            ExprKind::ShortCircuit { left, right, .. } => {
                self.branches(left, [(None, Some(&**right)), (None, None)].into_iter())
            }
            ExprKind::Match { subject, arms } => {
                self.branches(subject, arms.iter().map(|arm| (arm.guard.as_ref(), Some(&arm.body))))
            }
            ExprKind::Closure(_) => {
                let outer = std::mem::replace(&mut self.in_closure, true);
                self.repeated("a closure", &children);
                self.in_closure = outer;
            }
            ExprKind::Try { .. } => self.repeated("a `try`", &children),
            ExprKind::While { .. } | ExprKind::For(..) | ExprKind::Comprehension { .. } => {
                self.repeated("a loop", &children)
            }
            _ => children.iter().for_each(|child| self.walk(child)),
        }
        if expr.ty == Ty::NEVER {
            self.state = None;
        }
    }

    fn branches<'e>(&mut self, first: &Expr, branches: impl Iterator<Item = (Option<&'e Expr>, Option<&'e Expr>)>) {
        self.walk(first);
        let (before, mut merged): (State, State) = (self.state.clone(), None);
        for (guard, body) in branches {
            self.state.clone_from(&before);
            self.repeated("a guard", guard.as_slice());
            body.into_iter().for_each(|body| self.walk(body));
            merged = match (merged, self.state.take()) {
                (Some(these), Some(those)) => {
                    Some(these.into_iter().zip(those).map(|(a, b)| if a == b { a } else { Set::OnSomePaths }).collect())
                }
                (these, those) => these.or(those),
            };
        }
        self.state = merged;
    }

    /// Walks parts that can set nothing, since they may not run, or run twice.
    fn repeated(&mut self, construct: &'static str, parts: &[&Expr]) {
        let (before, outer) = (self.state.clone(), self.inside.replace(construct));
        for part in parts {
            self.walk(part);
            self.state.clone_from(&before);
        }
        self.inside = outer;
    }

    fn set(&mut self, field: usize, span: Span) {
        let Some(state) = &mut self.state else { return };
        let ast::Field { mutable, param } = &self.fields[field];
        let name = &param.name.name;
        let diagnostic = match (std::mem::replace(&mut state[field], Set::Yes), self.inside) {
            (Set::Yes, _) if *mutable && self.in_closure => {
                return self.require_all(span, "`self` is used here before `init` has set");
            }
            (Set::Yes, _) if *mutable => return,
            (Set::No, None) => return,
            (Set::No, Some(construct)) => {
                Diagnostic::error("init-field", format!("`{name}` cannot be set inside {construct}"))
                    .help(format!("compute the value in a variable, and set `self.{name}` afterwards"))
            }
            (Set::Yes | Set::OnSomePaths, _) => Diagnostic::error("init-field", format!("`{name}` may be set twice"))
                .help("`init` sets each field exactly once on every path"),
        };
        self.diagnostics.push(diagnostic.label(span, "set here"));
    }

    fn require_all(&mut self, span: Span, problem: &str) {
        let Some(state) = self.state.as_ref().filter(|_| self.diagnostics.is_empty()) else { return };
        let unset: Vec<&ast::Ident> = self
            .fields
            .iter()
            .zip(state)
            .filter(|(_, set)| **set != Set::Yes)
            .map(|(field, _)| &field.param.name)
            .collect();
        if let Some(first) = unset.first() {
            let diagnostic = Diagnostic::error(
                "unset-field",
                format!("{problem} {}", listed(unset.iter().map(|name| &name.name))),
            )
            .label(span, "")
            .label(first.span, "this field has no default")
            .help("until every field is set, on every path, `self` can only be used as `self.field`, outside closures");
            self.diagnostics.push(diagnostic);
        }
    }
}
