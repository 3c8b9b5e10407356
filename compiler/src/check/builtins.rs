//! The built-ins that no signature can describe: `print`, the explicit conversions, `id` and f-strings.

use aner_bytecode::Comparison;
use aner_source::{Diagnostic, Span};
use aner_syntax::Formatted;
use aner_syntax::ast::{self, TextPart};

use super::arguments::Argument;
use super::{Checker, Expect};
use crate::hir::{Conversion, Expr, ExprKind};
use crate::library::Support;
use crate::types::{Head, Ty};

#[derive(Clone, Copy)]
pub(super) enum Builtin {
    Print { to_standard_error: bool },
    Convert(Ty),
    Id,
}

pub(super) const BUILTINS: &[(&str, Builtin)] = &[
    ("print", Builtin::Print { to_standard_error: false }),
    ("eprint", Builtin::Print { to_standard_error: true }),
    ("Int", Builtin::Convert(Ty::INT)),
    ("Float", Builtin::Convert(Ty::FLOAT)),
    ("Bool", Builtin::Convert(Ty::BOOL)),
    ("String", Builtin::Convert(Ty::STRING)),
    ("id", Builtin::Id),
];

impl Builtin {
    pub fn named(name: &str) -> Option<Builtin> {
        BUILTINS.iter().find(|row| row.0 == name).map(|row| row.1)
    }
}

impl Checker {
    pub(super) fn builtin_value(&mut self, builtin: Builtin, wanted: Option<Ty>, span: Span) -> Expr {
        let (params, _) = wanted.and_then(|ty| self.types.function_parts(ty)).expect("a function is expected");
        self.adapter(&params, span, |checker, arguments| {
            checker.call_builtin(builtin, arguments.into_iter().map(Argument::checked).collect(), (span, span))
        })
    }

    pub(super) fn call_builtin(
        &mut self,
        builtin: Builtin,
        mut arguments: Vec<Argument>,
        (name_span, span): (Span, Span),
    ) -> Expr {
        if let Builtin::Print { to_standard_error } = builtin {
            return self.call_print(arguments, to_standard_error, span);
        }
        if !matches!(arguments[..], [Argument { label: None, .. }]) {
            let code = if arguments.is_empty() { "missing-argument" } else { "extra-argument" };
            let message = format!("`{}` takes one argument, without a label", self.quote(name_span));
            return self.abandon_call(arguments, Some(Diagnostic::error(code, message).label(span, "")), span);
        }
        let value = self.argument_value(arguments.remove(0), Expect::Any);
        let converted = match builtin {
            Builtin::Convert(target) => self.convert_explicitly(value, target, span),
            _ => self.identity(value, span),
        };
        Expr { span, ..converted }
    }

    fn call_print(&mut self, mut arguments: Vec<Argument>, to_standard_error: bool, span: Span) -> Expr {
        let end = arguments.pop_if(|last| last.label.is_some_and(|label| &*label.name == "end"));
        if let Some(label) = arguments.iter().find_map(|argument| argument.label) {
            let help = match &*label.name {
                "end" => "`end:` comes last, and once",
                "sep" | "separator" => "values are separated by spaces; for anything else, use an f-string or `join`",
                "file" => "`eprint` writes to standard error",
                _ => "the only label is `end:`",
            };
            let diagnostic = Diagnostic::error("unknown-label", format!("`{}:` cannot be used here", label.name));
            return self.abandon_call(arguments, Some(diagnostic.label(label.span, "").help(help)), span);
        }
        let values = arguments.into_iter().map(|argument| self.argument_value(argument, Expect::Any)).collect();
        let values = self.tuple_of(values, span);
        let end = end.map_or(Expr::string("\n", span), |end| self.argument_value(end, Expect::Any));
        let end = self.convert(end, Ty::STRING);
        self.call_support(Support::Print, &[values.ty], vec![values, end, Expr::bool(to_standard_error, span)], span)
    }

    fn convert_explicitly(&mut self, value: Expr, target: Ty, span: Span) -> Expr {
        let support = match (value.ty, target) {
            (source, _) if source == target => return value,
            (Ty::ERROR | Ty::NEVER, _) | (Ty::INT, Ty::FLOAT) => return self.convert(value, target),
            (source, Ty::STRING) => return self.call_support(Support::ToString, &[source], vec![value], span),
            (Ty::BOOL, _) => return self.convert(value.converted(Conversion::SameBits, Ty::INT), target),
            (Ty::FLOAT, Ty::INT) => return value.converted(Conversion::FloatToInt, target),
            (source @ (Ty::INT | Ty::FLOAT), Ty::BOOL) => {
                let zero = Box::new(self.convert(Expr::int(0, span), source));
                return Expr::new(ExprKind::Compare(Comparison::NotEqual, Box::new(value), zero), target, span);
            }
            (Ty::STRING, Ty::INT) => Support::ParseInt,
            (Ty::STRING, Ty::FLOAT) => Support::ParseFloat,
            (Ty::TENSOR, Ty::INT) => Support::TensorToInt,
            (Ty::TENSOR, Ty::FLOAT) => Support::TensorToFloat,
            (Ty::TENSOR, Ty::BOOL) => Support::TensorToBool,
            (source, _) => {
                let message = format!("cannot convert {} to {}", self.describe(source), self.describe(target));
                let diagnostic = Diagnostic::error("bad-conversion", message).label(value.span, "");
                let help = self.conversion_hint(&value, target);
                return self.fail(span, diagnostic.maybe_help(help));
            }
        };
        self.call_support(support, &[], vec![value], span)
    }

    fn identity(&mut self, value: Expr, span: Span) -> Expr {
        let has_identity = match self.types.head(value.ty) {
            Head::Named(decl) => self.items[decl].variants().is_none(),
            head => matches!(head, Head::List | Head::Map | Head::Tensor | Head::Error),
        };
        if has_identity {
            return value.converted(Conversion::Address, Ty::INT);
        }
        let diagnostic = Diagnostic::error("type-mismatch", "`id` takes a list, a map, a struct or a tensor");
        self.fail(span, diagnostic.label(value.span, format!("this is {}", self.describe(value.ty))))
    }

    pub(super) fn check_interpolation(&mut self, written: &[TextPart], span: Span) -> Expr {
        let mut parts = Vec::with_capacity(written.len());
        for part in written {
            parts.push(match part {
                TextPart::Text(text) => Expr::string(text.clone(), span),
                TextPart::Hole { value, format } => {
                    let value = self.check(value, Expect::Any);
                    match (format, value.ty) {
                        (Some(format), _) => self.formatted(value, format),
                        (None, Ty::INT | Ty::FLOAT | Ty::BOOL | Ty::STRING) => value,
                        // A later hole might change this value before the parts are joined.
                        (None, _) => self.interpolate(vec![value], span),
                    }
                }
            });
        }
        self.interpolate(parts, span)
    }

    fn interpolate(&mut self, mut parts: Vec<Expr>, span: Span) -> Expr {
        match parts[..] {
            [] => Expr::string("", span),
            [Expr { ty: Ty::STRING, .. }] => parts.remove(0),
            _ => {
                let parts = self.tuple_of(parts, span);
                self.call_support(Support::Interpolate, &[parts.ty], vec![parts], span)
            }
        }
    }

    fn formatted(&mut self, value: Expr, format: &ast::Format) -> Expr {
        let problem = match value.ty {
            Ty::TENSOR | Ty::ERROR => None,
            Ty::INT => format.spec.check(Formatted::Int).err(),
            Ty::FLOAT => format.spec.check(Formatted::Float).err(),
            _ => format.spec.check(Formatted::Text).err(),
        };
        if let Some(problem) = problem {
            let help = (self.types.head(value.ty) == Head::Optional).then(|| super::hints::UNWRAP.to_owned());
            let diagnostic = Diagnostic::error("bad-format", problem).label(format.span, "this format");
            self.report(diagnostic.label(value.span, format!("this is {}", self.describe(value.ty))).maybe_help(help));
        }
        let span = value.span.to(format.span);
        self.call_support(Support::Format, &[value.ty], vec![value, Expr::string(format.text.clone(), span)], span)
    }
}
