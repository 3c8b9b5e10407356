//! Errors for text that is no token at all, and for brackets that do not pair.

use aner_source::Diagnostic;

use super::Failure;
use crate::lex::{Fault, Token};

const QUOTES: &str = "a string goes in straight double quotes: `\"text\"`";

impl Failure<'_> {
    /// `//` is floor division, so a comment after code fails somewhere among its own words.
    pub(super) fn slash_comment(&self) -> Option<Diagnostic> {
        let slashes = (self.first()..=0).rev().find(|offset| self.token(*offset) == Token::SlashSlash)?;
        let prose = |offset| {
            matches!(self.token(offset), Token::Name | Token::Number | Token::Comma) || self.token(offset).is_keyword()
        };
        let reads_as_prose =
            slashes < -1 && (slashes + 1..0).all(prose) && !self.token(0).closes() && self.token(0) != Token::End;
        let starts_line = self.span(slashes).start as usize == self.line_content_start(slashes);
        let more_words = matches!(self.token(0), Token::Name | Token::Number | Token::Invalid(Fault::Character));
        (slashes == 0 || starts_line && slashes >= -2 || reads_as_prose && (more_words || self.token(0).is_keyword()))
            .then(|| self.foreign_comment(slashes))
    }

    fn line_content_start(&self, offset: isize) -> usize {
        let start = self.span(offset).start;
        self.text[..start as usize].rfind('\n').map_or(0, |newline| newline + 1)
            + crate::lex::indentation(self.text, start)
    }

    fn foreign_comment(&self, offset: isize) -> Diagnostic {
        let start = self.span(offset).start;
        let label = if self.word(offset) == "//" { "this is floor division" } else { "not a comment" };
        Diagnostic::error("foreign-comment", "a comment starts with `#`")
            .label(self.span_of(start, start + 2), label)
            .help("write `# comment`, on each line of it")
    }

    pub(super) fn fault(&self) -> Option<Diagnostic> {
        let Token::Invalid(fault) = self.token(0) else { return None };
        let (span, word) = (self.span(0), self.word(0));
        Some(match fault {
            Fault::Character => self.stray_character(word.chars().next()?),
            Fault::Reserved => self.reserved_word(),
            Fault::ForeignOperator => self.foreign_operator(),
            Fault::ForeignComment => self.foreign_comment(0),
            Fault::ForeignQuotes => Diagnostic::error("foreign-quotes", "these quotes do not make a string")
                .label(span, "")
                .help(if word.starts_with("'''") {
                    "text of several lines goes in `\"\"\"`, and a comment after `#`"
                } else {
                    QUOTES
                }),
            Fault::BarePoint => self.bare_point(span, &word.replacen('.', ".0", 1)),
            Fault::UnclosedString => self.unclosed_string(),
            Fault::UnclosedHole => Diagnostic::error("unclosed-delimiter", "this `{` in an f-string is never closed")
                .label(span, "the hole opens here")
                .help("end the hole with `}`, or write `{{` for a brace in the text"),
            Fault::LoneBrace => Diagnostic::error("unopened-delimiter", "this `}` in an f-string closes no hole")
                .label(span, "")
                .help("write `}}` for a brace in the text"),
            Fault::UnclosedBracket | Fault::MismatchedBracket => self.unpaired_bracket(fault),
            Fault::UnopenedBracket => Diagnostic::error("unopened-delimiter", format!("this `{word}` closes nothing"))
                .label(span, "no bracket of this kind is open here"),
        })
    }

    pub(super) fn bare_point(&self, span: aner_source::Span, fixed: &str) -> Diagnostic {
        Diagnostic::error("malformed-number", "the `.` in a number needs a digit on both sides")
            .label(span, "")
            .help(format!("write `{fixed:.40}`"))
    }

    fn stray_character(&self, character: char) -> Diagnostic {
        let help = match character {
            '“' | '”' | '„' | '‘' | '’' | '«' | '»' | '\'' | '`' => Some(QUOTES),
            '−' | '–' | '—' => Some("write the ASCII minus sign, `-`"),
            '×' | '·' | '∗' => Some("write `*`"),
            '÷' => Some("write `/`"),
            '≤' | '≥' | '≠' => Some("write `<=`, `>=` or `!=`"),
            '²' | '³' => Some("write a power with `**`"),
            '\\' => Some("a line continues after an operator and inside `( )`, and quotes in a hole need no backslash"),
            '\u{200B}'..='\u{200F}' | '\u{FEFF}' => Some("it is invisible; delete it"),
            _ if character.is_whitespace() => Some("it looks like a space; replace it with one"),
            _ => None,
        };
        let code = format!("U+{:04X}", u32::from(character));
        let shown = match character {
            _ if character.is_ascii_graphic() => format!("`{character}`"),
            _ if character.is_whitespace() || character.escape_debug().len() > 1 => code,
            _ => format!("`{character}` ({code})"),
        };
        Diagnostic::error("unexpected-character", format!("the character {shown} cannot be used here"))
            .label(self.span(0), "")
            .maybe_help(help.map(String::from))
    }

    fn reserved_word(&self) -> Diagnostic {
        let starts_statement = self.at == 0 && self.token(1) != Token::Assign;
        let help = match self.word(0) {
            "with" if self.statement.iter().any(|lexeme| lexeme.token == Token::NoGrad) => "write `no_grad { … }`",
            "with" if starts_statement => "there is no `with` statement: a value is released when nothing refers to it",
            "yield" if starts_statement => "for an iterator, write a struct with `fn next(self) -> T?`",
            _ => "choose another name",
        };
        Diagnostic::error("reserved-word", format!("`{}` is a reserved word", self.word(0)))
            .label(self.span(0), "")
            .help(help)
    }

    fn foreign_operator(&self) -> Diagnostic {
        let help = match self.word(0) {
            "&&" => "write `and`; for Bool tensors, `&`",
            "||" if self.expects_expression() => "a closure is written `fn() { … }`",
            "||" => "write `or`; for Bool tensors, `|`",
            "!" if self.expects_expression() => "write `not`; for a Bool tensor, `~`",
            "!" if ["r}", "s}", "r:", "s:"]
                .iter()
                .any(|flag| self.text[self.span(0).end as usize..].starts_with(flag)) =>
            {
                "a hole takes no `!r` or `!s`: write `{value}`"
            }
            "!" if self.token(1).opens() => {
                "there are no macros: print with `print(f\"x is {x}\")`, and write a list as `[1, 2]`"
            }
            "!" => "`!` is only part of `!=`; to take the value out of an optional, call `.unwrap()`",
            "===" => "write `==`",
            "@=" => "write `a = a @ b`",
            "??=" => "write `a = a ?? b`",
            _ => "write `!=`",
        };
        Diagnostic::error("foreign-operator", format!("Aner has no `{}` operator", self.word(0)))
            .label(self.span(0), "")
            .help(help)
    }

    fn unclosed_string(&self) -> Diagnostic {
        let (start, word) = (self.span(0).start, self.word(0));
        let prefix = u32::from(word.starts_with('f'));
        let long = word[prefix as usize..].starts_with("\"\"\"");
        Diagnostic::error("unclosed-string", "this string is never closed")
            .label(self.span_of(start, start + prefix + if long { 3 } else { 1 }), "it starts here")
            .help(if long {
                "end it with `\"\"\"`"
            } else {
                "end it with `\"` on the same line; text of several lines goes in `\"\"\"`"
            })
    }

    fn unpaired_bracket(&self, fault: Fault) -> Diagnostic {
        let (span, group) = (self.span(0), self.word(0));
        let (opener, closer) = match group.as_bytes()[0] {
            b'(' => ("(", ")"),
            b'[' => ("[", "]"),
            b'{' => ("{", "}"),
            _ => ("f", "\""),
        };
        let first = self.span_of(span.start, span.start + 1);
        let last = self.span_of(span.start + group.floor_char_boundary(group.len() - 1) as u32, span.end);
        if fault == Fault::MismatchedBracket {
            let wrong = &self.text[last.start as usize..last.end as usize];
            return Diagnostic::error("mismatched-delimiter", format!("this `{opener}` is closed by `{wrong}`"))
                .label(first, "it opens here")
                .label(last, format!("expected `{closer}`"));
        }
        let error = Diagnostic::error("unclosed-delimiter", format!("this `{opener}` is never closed"))
            .label(first, "it opens here");
        if last == first { error } else { error.label(last, format!("a `{closer}` may be missing after this")) }
    }
}
