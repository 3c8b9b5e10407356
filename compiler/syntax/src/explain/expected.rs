//! The general syntax error, which sums up in a phrase what the parser could have accepted.

use aner_source::Diagnostic;

use super::Failure;
use crate::lex::Token;

/// The punctuation worth naming, by the grammar's names for it.
const LANDMARKS: [(&str, &str); 11] = [
    ("in", "`in`"),
    ("=>", "`=>`"),
    ("catch", "`catch`"),
    (",", "`,`"),
    (")", "`)`"),
    ("]", "`]`"),
    ("hole end", "`}`"),
    ("{", "`{`"),
    ("=", "`=`"),
    ("(", "`(`"),
    ("if", "`if`"),
];

impl Failure<'_> {
    pub(super) fn unexpected(&self) -> Diagnostic {
        let (wanted, help) = self.wanted();
        let error = Diagnostic::error("unexpected-token", format!("expected {wanted}, found {}", self.found()));
        let line_break = self
            .lexeme(-1)
            .zip(self.lexeme(0))
            .is_some_and(|(previous, found)| self.text[previous.end as usize..found.start as usize].contains('\n'));
        let error = if self.lexeme(0).is_none() || line_break {
            error.label(self.span(-1), format!("expected {wanted} after this"))
        } else {
            error.label(self.span(0), format!("expected {wanted}"))
        };
        if line_break { error.label(self.span(0), "found this") } else { error }.maybe_help(help.map(String::from))
    }

    fn found(&self) -> String {
        match self.token(0) {
            Token::End if self.word(0) != ";" => "the end of the statement".into(),
            Token::String | Token::LongString | Token::TemplateStart => "a string".into(),
            Token::Format => "a format".into(),
            token if token.is_keyword() => format!("the keyword `{}`", self.word(0)),
            _ => format!("`{:.40}`", self.word(0)),
        }
    }

    fn wanted(&self) -> (String, Option<&'static str>) {
        let (wanted, help) = match self.container().filter(|_| self.at == 0) {
            Some(Token::Struct) => {
                ("a field or a method", Some("a field starts with `let` or `var`, and a method with `fn`"))
            }
            Some(Token::Enum) => ("a variant or a method", Some("a variant is written `Leaf` or `Scale(by: Float)`")),
            Some(Token::Interface) => ("a method", Some("an interface lists methods: `fn area(self) -> Float`")),
            _ if self.expects("import") => ("a statement", None),
            _ if self.expects_expression() => ("an expression", None),
            _ if self.expects_pattern() && self.container() == Some(Token::Match) => {
                ("a pattern", Some("a pattern is a literal, a name, `_`, a tuple or a variant"))
            }
            _ if self.expects_pattern() => ("a name", None),
            _ if self.expects_type() && self.expects("number") => ("a type or a size", None),
            _ if self.expects_type() => ("a type", None),
            _ if self.expects_parameter() => ("a parameter", Some("a parameter is written `name: Type`")),
            _ if self.expects("name") => ("a name", None),
            _ if self.expects("struct") => {
                ("a declaration", Some("`pub` goes before `let`, `var`, `fn`, `struct`, `enum` or `interface`"))
            }
            _ => return self.wanted_punctuation(),
        };
        (wanted.into(), help)
    }

    fn wanted_punctuation(&self) -> (String, Option<&'static str>) {
        let starts_more = |terminal: &str| self.follows_operand() && matches!(terminal, "in" | "(" | "=");
        let landmarks = LANDMARKS.iter().filter(|(terminal, _)| self.expects(terminal) && !starts_more(terminal));
        let mut shown: Vec<&str> = landmarks.map(|(_, shown)| *shown).collect();
        if shown.len() > 1 {
            shown.retain(|shown| !matches!(*shown, "`(`" | "`if`") || self.token(-1) == Token::Else);
        }
        match shown.as_slice() {
            [] => (
                "the end of the statement".into(),
                Some("separate statements with a new line or `;`, and operands with an operator"),
            ),
            ["`,`"] => ("`,` or a new line".into(), None),
            _ => (shown[..shown.len().min(2)].join(" or "), None),
        }
    }
}
