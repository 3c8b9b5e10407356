//! Subscripts on lists, strings, maps, tuples and tensors.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast::{self, Literal, Subscript};

use super::describe::count;
use super::names::Meaning;
use super::{Checker, Expect};
use crate::hir::{Expr, ExprKind};
use crate::library::Support;
use crate::types::{Head, Ty};

impl Checker {
    pub(super) fn check_index(&mut self, target: &ast::Expr, subscripts: &[Subscript], span: Span) -> Expr {
        let container = match (self.meaning(target), &target.kind) {
            (Some(Meaning::Type(_) | Meaning::Functions(_) | Meaning::Builtin(_)), _) => {
                let diagnostic = Diagnostic::error("not-indexable", format!("cannot index `{}`", self.quote(target.span)))
                    .label(span, "")
                    .help("arguments go in parentheses; type arguments are never written at a call, but `let x: Type = …` can settle them");
                return self.fail(span, diagnostic);
            }
            (Some(meaning), _) => self.value_of(meaning, Expect::Any, target.span),
            (None, ast::ExprKind::Field { target: object, name }) => {
                match (self.check(object, Expect::Any), &*name.name) {
                    (tensor, "at") if tensor.ty == Ty::TENSOR => {
                        return self.tensor_element(tensor, subscripts, Ty::FLOAT, span);
                    }
                    (tensor, "int_at") if tensor.ty == Ty::TENSOR => {
                        return self.tensor_element(tensor, subscripts, Ty::INT, span);
                    }
                    (object, _) => self.field(object, name, target.span),
                }
            }
            (None, _) => self.check(target, Expect::Any),
        };
        self.index(container, subscripts, span)
    }

    fn index(&mut self, container: Expr, subscripts: &[Subscript], span: Span) -> Expr {
        let arguments = self.types.arguments(container.ty);
        let help = match (self.types.head(container.ty), subscripts) {
            (Head::Error, _) => return Expr::error(span),
            (Head::Tensor, _) => {
                let subscripts = subscripts.iter().map(|subscript| self.tensor_subscript(subscript)).collect();
                let subscripts = Box::new(self.tuple_of(subscripts, span));
                return Expr::new(ExprKind::TensorIndex { tensor: Box::new(container), subscripts }, Ty::TENSOR, span);
            }
            (Head::List, [Subscript::Value(index)]) => {
                let index = Box::new(self.check_as(index, Ty::INT));
                return Expr::new(ExprKind::ListElement { list: Box::new(container), index }, arguments[0], span);
            }
            (Head::String, [Subscript::Value(index)]) => {
                let index = self.check_as(index, Ty::INT);
                return self.call_support(Support::StringIndex, &[], vec![container, index], span);
            }
            (head @ (Head::List | Head::String), [Subscript::Slice { start, stop, step, .. }]) => {
                let operands = [container].into_iter().chain(self.slice_bounds([start, stop, step], span)).collect();
                let support = if head == Head::List { Support::ListSlice } else { Support::StringSlice };
                return self.call_support(support, &arguments, operands, span);
            }
            (Head::Map, [Subscript::Value(key)]) => {
                let key = Box::new(self.check_as(key, arguments[0]));
                return Expr::new(ExprKind::MapEntry { map: Box::new(container), key }, arguments[1], span);
            }
            (Head::Tuple, [Subscript::Value(index)]) => return self.tuple_element(container, index, span),
            (Head::List, _) => "a list takes one index or slice at a time, as in `xs[i][j]`",
            (Head::Map, _) => "a map takes one key; a tuple as the key needs its own parentheses, as in `m[(i, j)]`",
            (Head::String, _) => "a string takes one index or one slice",
            (Head::Tuple, _) => "a tuple takes one literal index, as in `pair[0]`",
            (Head::Optional, _) => super::hints::UNWRAP,
            (Head::Range, _) => "`to_list()` turns a range into a list",
            _ => "lists, strings, maps, tuples and tensors can be indexed",
        };
        let diagnostic =
            Diagnostic::error("not-indexable", format!("cannot index {} like this", self.describe(container.ty)));
        self.fail(span, diagnostic.label(span, "").help(help))
    }

    fn slice_bounds(&mut self, bounds: [&Option<ast::Expr>; 3], span: Span) -> Vec<Expr> {
        let ty = self.types.optional(Ty::INT);
        let check = |bound: &Option<ast::Expr>| match bound {
            Some(bound) => self.check_as(bound, ty),
            None => Expr::new(ExprKind::Zero, ty, span),
        };
        bounds.into_iter().map(check).collect()
    }

    fn tuple_element(&mut self, tuple: Expr, index: &ast::Expr, span: Span) -> Expr {
        let (types, index) = (self.types.arguments(tuple.ty), self.check_as(index, Ty::INT));
        let length = types.len() as i64;
        let diagnostic = match index.kind {
            ExprKind::Error => return index,
            ExprKind::Int(position) if (-length..length).contains(&position) => {
                let position = position.rem_euclid(length) as usize;
                return Expr::new(ExprKind::TupleElement(Box::new(tuple), position), types[position], span);
            }
            ExprKind::Int(position) => {
                let message =
                    format!("index {position} is out of range for a tuple of {}", count(types.len(), "element"));
                Diagnostic::error("tuple-index", message).label(index.span, "")
            }
            _ => Diagnostic::error("tuple-index", "a tuple's index must be a literal number")
                .label(index.span, "not known when compiling")
                .help("its elements may differ in type; use a list to index by a variable"),
        };
        self.fail(span, diagnostic)
    }

    fn tensor_subscript(&mut self, subscript: &Subscript) -> Expr {
        let written = match subscript {
            Subscript::Ellipsis(span) => return Expr::new(ExprKind::Zero, Ty::ELLIPSIS, *span),
            Subscript::Slice { start, stop, step, span } => {
                let bounds = self.slice_bounds([start, stop, step], *span);
                return self.tuple_of(bounds, *span);
            }
            Subscript::Value(ast::Expr { kind: ast::ExprKind::Literal(Literal::None), span }) => {
                return Expr::unit(*span);
            }
            Subscript::Value(written) => written,
        };
        let value = self.check(written, Expect::Any);
        let allowed = [Ty::INT, Ty::TENSOR, self.types.list(Ty::INT), self.types.list(Ty::BOOL)];
        if allowed.into_iter().any(|ty| self.types.unify(value.ty, ty)) {
            return value;
        }
        let help = self.conversion_hint(&value, Ty::INT);
        let diagnostic =
            Diagnostic::error("type-mismatch", format!("cannot index a tensor with {}", self.describe(value.ty)))
                .label(value.span, "")
                .help("a subscript is an `Int`, a slice, `none`, `...`, a tensor or a `List[Int]`");
        self.fail(value.span, diagnostic.maybe_help(help))
    }

    fn tensor_element(&mut self, tensor: Expr, subscripts: &[Subscript], ty: Ty, span: Span) -> Expr {
        let check = |subscript: &Subscript| match subscript {
            Subscript::Value(index) => self.check_as(index, Ty::INT),
            Subscript::Slice { span, .. } | Subscript::Ellipsis(span) => {
                let diagnostic =
                    Diagnostic::error("not-indexable", "a single element takes one `Int` for each dimension");
                self.fail(
                    *span,
                    diagnostic.label(*span, "").help("to take several elements, index the tensor itself: `t[…]`"),
                )
            }
        };
        let indices = subscripts.iter().map(check).collect();
        Expr::new(ExprKind::TensorElement { tensor: Box::new(tensor), indices }, ty, span)
    }
}
