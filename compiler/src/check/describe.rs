//! Spells types and signatures as a user writes them.

use aner_source::{Origin, Span};

use super::Checker;
use crate::items::{FnId, FunctionKind, Signature};
use crate::types::{Head, Ty};

const MAX_SHOWN_DEPTH: u32 = 12;

impl Checker {
    pub fn show(&self, ty: Ty) -> String {
        self.show_within(ty, MAX_SHOWN_DEPTH)
    }

    fn show_within(&self, ty: Ty, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return "…".to_owned() };
        let arguments = self.types.arguments(ty);
        let list = |types: &[Ty]| types.iter().map(|&ty| self.show_within(ty, depth)).collect::<Vec<_>>().join(", ");
        let name = match self.types.head(ty) {
            Head::Error | Head::Variable(_) => "_",
            Head::Never => "Never",
            Head::Unit => "Unit",
            Head::Bool => "Bool",
            Head::Int => "Int",
            Head::Float => "Float",
            Head::String => "String",
            Head::Tensor => "Tensor",
            Head::Range => "Range",
            Head::Ints => "Ints",
            Head::Scalar => "Scalar",
            Head::Operand => "Operand",
            Head::Handle => "Handle",
            Head::Ellipsis => "...",
            Head::List => "List",
            Head::Map => "Map",
            Head::Named(decl) => self.items[decl].name(),
            Head::Param(param) => &self.items[param].name,
            Head::Tuple if arguments.len() == 1 => return format!("({},)", list(&arguments)),
            Head::Tuple => return format!("({})", list(&arguments)),
            Head::Optional => {
                return match self.types.head(arguments[0]) {
                    Head::Optional | Head::Function => format!("({})?", list(&arguments)),
                    _ => format!("{}?", list(&arguments)),
                };
            }
            Head::Function => {
                let (params, result) = arguments.split_at(arguments.len() - 1);
                return format!("fn({}){}", list(params), self.show_result(result[0], depth));
            }
        };
        if arguments.is_empty() { name.to_owned() } else { format!("{name}[{}]", list(&arguments)) }
    }

    fn show_result(&self, result: Ty, depth: u32) -> String {
        if self.types.follow(result) == Ty::UNIT {
            String::new()
        } else {
            format!(" -> {}", self.show_within(result, depth))
        }
    }

    /// A type within a sentence.
    pub(super) fn describe(&self, ty: Ty) -> String {
        match self.types.head(ty) {
            Head::Scalar => "a number".to_owned(),
            Head::Operand => "a tensor or a number".to_owned(),
            Head::Ints => "an `Int` or a `List[Int]`".to_owned(),
            Head::Optional if self.types.is_unknown(self.types.argument(ty, 0)) => "`none`".to_owned(),
            _ => format!("`{}`", self.show(ty)),
        }
    }

    pub(super) fn show_signature(&self, name: &str, signature: &Signature) -> String {
        let params: Vec<String> = (signature.params.iter())
            .map(|param| match (&*param.name, param.default.is_some()) {
                ("self", _) if matches!(self.types.head(param.ty), Head::Named(_)) => "self".to_owned(),
                ("", _) => self.show(param.ty),
                (name, false) => format!("{name}: {}", self.show(param.ty)),
                (name, true) => format!("{name}: {} = …", self.show(param.ty)),
            })
            .collect();
        format!("{name}({}){}", params.join(", "), self.show_result(signature.result, MAX_SHOWN_DEPTH))
    }

    /// Where a function is declared, if that is in the user's code.
    pub(super) fn user_declaration(&self, function: FnId) -> Option<Span> {
        let function = &self.items[function];
        let is_written = !matches!(function.kind, FunctionKind::Native(_));
        (is_written && self.sources.file(function.span.file).origin == Origin::User).then_some(function.span)
    }

    /// The source text, if it is short enough to quote in a hint.
    pub(super) fn quote(&self, span: Span) -> &str {
        let text = self.sources.text(span);
        if text.len() <= 40 && !text.contains('\n') { text } else { "…" }
    }
}

/// `1 argument`, `2 arguments`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `` `a`, `b` and `c` ``
pub(super) fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}
