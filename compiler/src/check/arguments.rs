//! A call's arguments, and which parameter each belongs to.

use aner_source::{Diagnostic, Span};
use aner_syntax::ast::{self, Ident};

use super::describe::{count, listed};
use super::names::Meaning;
use super::overloads::{Call, Candidate};
use super::{Checker, Expect};
use crate::hir::{Callee, Expr, ExprKind};
use crate::items::{Fallback, Parameter, Signature};
use crate::types::Ty;

pub(super) struct Argument<'a> {
    pub label: Option<&'a Ident>,
    pub span: Span,
    pub value: Value<'a>,
}

pub(super) enum Value<'a> {
    Written(&'a ast::Expr),
    Checked(Expr),
}

impl<'a> Argument<'a> {
    pub fn written(argument: &'a ast::Argument) -> Self {
        Argument { label: argument.label.as_ref(), span: argument.value.span, value: Value::Written(&argument.value) }
    }

    pub fn checked(value: Expr) -> Self {
        Argument { label: None, span: value.span, value: Value::Checked(value) }
    }
}

/// Why the arguments cannot be matched to the parameters, whatever their types. Each number is an argument's position.
pub(super) enum Misfit {
    UnknownLabel(usize),
    Repeated(usize),
    PositionalAfterLabel(usize),
    TooMany(usize),
    /// The positions of parameters.
    Missing(Vec<usize>),
}

/// The position of each argument's parameter.
pub(super) fn match_arguments(signature: &Signature, arguments: &[Argument]) -> Result<Vec<usize>, Misfit> {
    let mut positions = Vec::with_capacity(arguments.len());
    let mut given = vec![false; signature.params.len()];
    for (index, argument) in arguments.iter().enumerate() {
        let position = match argument.label {
            Some(label) => {
                signature.params.iter().position(|param| param.name == label.name).ok_or(Misfit::UnknownLabel(index))?
            }
            None if index > 0 && arguments[index - 1].label.is_some() => {
                return Err(Misfit::PositionalAfterLabel(index));
            }
            None if index >= given.len() => return Err(Misfit::TooMany(index)),
            None => index,
        };
        if std::mem::replace(&mut given[position], true) {
            return Err(Misfit::Repeated(index));
        }
        positions.push(position);
    }
    let missing: Vec<usize> =
        (0..given.len()).filter(|&at| !given[at] && signature.params[at].default.is_none()).collect();
    if missing.is_empty() { Ok(positions) } else { Err(Misfit::Missing(missing)) }
}

impl Checker {
    pub(super) fn argument_value(&mut self, argument: Argument, expect: Expect) -> Expr {
        match argument.value {
            Value::Written(written) => self.check(written, expect),
            Value::Checked(value) => value,
        }
    }

    /// Checks an argument now, unless it is a function that cannot be typed before the other arguments are.
    pub(super) fn check_early(&mut self, argument: &mut Argument, expect: Expect) {
        if let Value::Written(written) = argument.value
            && !self.needs_function_type(written)
        {
            argument.value = Value::Checked(self.check(written, expect));
        }
    }

    fn needs_function_type(&mut self, written: &ast::Expr) -> bool {
        let has_defaults = |signature: &Signature| signature.params.iter().any(|param| param.default.is_some());
        if let ast::ExprKind::Closure { signature, .. } = &written.kind {
            return signature.result.is_none() || signature.params.iter().any(|param| param.ty.is_none());
        }
        match self.meaning(written) {
            Some(Meaning::Functions(functions)) => {
                let signature = self.signature(functions[0]);
                functions.len() > 1 || !signature.type_params.is_empty() || has_defaults(&signature)
            }
            Some(Meaning::Local(local)) => {
                self.body.local_functions.get(&local).is_some_and(|signature| has_defaults(signature))
            }
            Some(Meaning::Variant(variant)) => !self.signature(variant).params.is_empty(),
            Some(Meaning::Type(_) | Meaning::Builtin(_)) => true,
            Some(Meaning::Variable(_) | Meaning::Module(_) | Meaning::Broken) | None => false,
        }
    }

    /// The value of a parameter that a call leaves out.
    pub(super) fn default_argument(&mut self, param: &Parameter, ty: Ty, type_arguments: &[Ty], span: Span) -> Expr {
        let kind = match param.default.expect("only a parameter with a default is left out") {
            Fallback::Value(default) => ExprKind::Default { default, type_arguments: type_arguments.into() },
            Fallback::Closure(local) => ExprKind::Call {
                callee: Callee::Value(Box::new(self.body.use_local(local, span))),
                arguments: Vec::new(),
            },
        };
        Expr::new(kind, ty, span)
    }

    pub(super) fn describe_misfit(&mut self, call: &Call, candidate: &Candidate, misfit: &Misfit) -> Diagnostic {
        let (name, params) = (&call.name, &candidate.signature.params);
        let receivers = usize::from(call.has_receiver);
        let label_of = |index: usize| call.arguments[index].label.expect("the misfit is a labelled argument");
        let diagnostic = match *misfit {
            Misfit::UnknownLabel(index) => {
                let label = label_of(index);
                Diagnostic::error("unknown-label", format!("`{name}` has no parameter `{}`", label.name))
                    .label(label.span, "unknown label")
                    .maybe_help(super::hints::for_label(&label.name, params))
            }
            Misfit::Repeated(index) => {
                Diagnostic::error("repeated-argument", format!("`{}` is given twice", label_of(index).name))
                    .label(label_of(index).span, "this parameter already has an argument")
            }
            Misfit::PositionalAfterLabel(index) => {
                Diagnostic::error("argument-order", "labelled arguments must come last")
                    .label(call.arguments[index].span, "this has no label")
            }
            Misfit::TooMany(index) => {
                let takes = count(params.len().saturating_sub(receivers), "argument");
                Diagnostic::error(
                    "extra-argument",
                    format!("`{name}` takes {takes}, but is given {}", call.arguments.len() - receivers),
                )
                .label(call.arguments[index].span, "one too many")
            }
            Misfit::Missing(ref missing) => {
                let names = missing.iter().map(|&at| {
                    if params[at].name.is_empty() { self.show(params[at].ty) } else { params[at].name.to_string() }
                });
                Diagnostic::error("missing-argument", format!("this call of `{name}` lacks {}", listed(names)))
                    .label(call.span, "")
            }
        };
        let help = diagnostic.help.clone().or_else(|| self.call_hint(call, &candidate.signature));
        let diagnostic = diagnostic
            .help(help.unwrap_or_else(|| format!("it is `{}`", self.show_signature(name, &candidate.signature))));
        match candidate.function.and_then(|function| self.user_declaration(function)) {
            Some(declared) => diagnostic.label(declared, "declared here"),
            None => diagnostic,
        }
    }
}
