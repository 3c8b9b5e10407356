//! Warns of values that are computed and then dropped, which is nearly always a mistake.

use aner_source::Diagnostic;
use aner_syntax::ast::{self, StmtKind};

use super::Checker;
use crate::hir::{Callee, Expr, ExprKind};
use crate::types::Ty;

const JOIN_LINES: &str =
    "a line that starts with `-` is a statement of its own; to continue one, end the line before it with the `-`";

impl Checker {
    pub(super) fn warn_if_unused(&mut self, written: &ast::Expr, checked: &Expr, next: Option<&ast::Stmt>) {
        use ast::ExprKind::*;
        if matches!(checked.ty, Ty::UNIT | Ty::NEVER | Ty::ERROR) {
            return;
        }
        let before_minus = next.is_some_and(|next| {
            matches!(next.kind, StmtKind::Expr(_)) && self.sources.text(next.span).starts_with('-')
        });
        let help = match written.kind {
            Parenthesized(ref inner) => return self.warn_if_unused(inner, checked, next),
            Name(_) | Field { .. } | Index { .. } | Unary(..) | Binary { .. } => {
                match self.sources.text(written.span) {
                    text if text.starts_with('-') => JOIN_LINES,
                    _ => "use it, or drop it on purpose with `let _ = …`",
                }
            }
            Literal(_) if self.sources.text(written.span).starts_with('-') => JOIN_LINES,
            Call { .. } if before_minus => JOIN_LINES,
            Call { .. } if checked.ty == Ty::TENSOR && self.gives_new_tensor(checked) => {
                "this gives a new tensor and changes nothing; keep the result, or drop it with `let _ = …`"
            }
            _ => return,
        };
        let diagnostic = Diagnostic::warning("unused-value", "this value is never used");
        self.report(
            diagnostic.label(written.span, format!("this {} is dropped", self.describe(checked.ty))).help(help),
        );
    }

    fn gives_new_tensor(&mut self, call: &Expr) -> bool {
        let ExprKind::Call { callee: Callee::Function(function, _), .. } = call.kind else { return false };
        let item = &self.items[function];
        // The prelude's `pop` and its kin only hand back what they were given, and are called for their effect.
        let module = item.place.module;
        self.items[module].is_library
            && module != self.prelude
            && !crate::library::CALLED_FOR_EFFECT.contains(&&*item.name)
    }
}
