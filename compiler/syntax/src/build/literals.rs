//! The values of numbers, strings and formats.

use std::borrow::Cow;
use std::num::IntErrorKind;
use std::rc::Rc;

use aner_source::{Diagnostic, Span};

use super::Builder;
use crate::FormatSpec;
use crate::ast::{Format, Literal, TextPart, Type, TypeKind};

enum Number {
    Whole(u64),
    Float(f64),
}

pub fn too_large(span: Span) -> Diagnostic {
    Diagnostic::error("number-too-large", "this number does not fit in an Int")
        .label(span, format!("the largest Int is {}", i64::MAX))
        .help("for a Float, add `.0` or an exponent")
}

fn read_number(text: &str, span: Span) -> Result<Number, Diagnostic> {
    let malformed = |help: &str| {
        Diagnostic::error("malformed-number", format!("`{text:.40}` is not a number")).label(span, "").help(help)
    };
    let (body, radix) = text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |body| (body, 16));
    let mut digits = Cow::Borrowed(body);
    if body.contains('_') {
        let is_digit = |character: char| character.is_digit(radix);
        let between_digits = |at: usize| body[..at].ends_with(is_digit) && body[at + 1..].starts_with(is_digit);
        if !body.match_indices('_').all(|(at, _)| between_digits(at)) {
            return Err(malformed("a `_` in a number stands between two digits, as in `1_000`"));
        }
        digits = Cow::Owned(body.replace('_', ""));
    }
    if radix == 10 && !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return match digits.parse::<f64>() {
            Ok(value) => Ok(Number::Float(value)),
            Err(_) if text.starts_with("0b") || text.starts_with("0o") => {
                Err(malformed("write it in decimal, or in hexadecimal as in `0xFF`"))
            }
            Err(_) => {
                Err(malformed("a number has no suffix, a name cannot start with a digit, and a product needs `*`"))
            }
        };
    }
    match u64::from_str_radix(&digits, radix) {
        Ok(1..) if radix == 10 && digits.starts_with('0') => Err(malformed("leave out the leading zeros")),
        Ok(value) => Ok(Number::Whole(value)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large(span)),
        Err(_) => Err(malformed("after `0x` come the digits `0` to `9` and `A` to `F`")),
    }
}

/// The character that an escape stands for, or advice; and the escape's length. `text` starts after the backslash.
fn read_escape(text: &str) -> (Result<char, &'static str>, usize) {
    let letter = text.chars().next().unwrap_or_default();
    let meaning = match letter {
        'n' => Ok('\n'),
        't' => Ok('\t'),
        'r' => Ok('\r'),
        '0' => Ok('\0'),
        '\\' | '"' => Ok(letter),
        'u' if text[1..].starts_with('{') => return read_code_point(text),
        'u' | 'U' | 'x' => Err("write a code point in braces, as in `\\u{E9}`"),
        '\'' => Err("a `'` needs no backslash"),
        _ => Err(r#"write `\\` for a backslash; the other escapes are `\n \t \r \0 \" \u{1F600}`"#),
    };
    (meaning, letter.len_utf8().min(text.len()))
}

fn read_code_point(text: &str) -> (Result<char, &'static str>, usize) {
    let end = 2 + text[2..].bytes().take_while(u8::is_ascii_alphanumeric).count();
    if !text[end..].starts_with('}') {
        return (Err("close the code point with `}`, as in `\\u{1F600}`"), end);
    }
    let character = u32::from_str_radix(&text[2..end], 16).ok().and_then(char::from_u32);
    (character.ok_or("a code point is hexadecimal, at most 10FFFF, and not from D800 to DFFF"), end + 1)
}

impl Builder<'_> {
    fn read_number(&mut self, start: u32, end: u32) -> Number {
        read_number(self.slice(start, end), self.span(start, end)).unwrap_or_else(|error| {
            self.errors.push(error);
            Number::Whole(0)
        })
    }

    fn fit_int(&mut self, value: i128, start: u32, end: u32) -> i64 {
        i64::try_from(value).unwrap_or_else(|_| {
            self.errors.push(too_large(self.span(start, end)));
            0
        })
    }

    pub fn number(&mut self, start: u32, end: u32) -> Literal {
        match self.read_number(start, end) {
            Number::Whole(value) if value == i64::MIN.unsigned_abs() => {
                self.unnegated.push(self.span(start, end));
                Literal::Int(0)
            }
            Number::Whole(value) => Literal::Int(self.fit_int(value.into(), start, end)),
            Number::Float(value) => Literal::Float(value),
        }
    }

    pub fn negative_number(&mut self, start: u32, end: u32) -> Literal {
        match self.read_number(start, end) {
            Number::Whole(value) => Literal::Int(self.fit_int(-i128::from(value), start, end)),
            Number::Float(value) => Literal::Float(-value),
        }
    }

    /// A number in a shape.
    pub fn size(&mut self, start: u32, end: u32) -> Box<Type> {
        let size = match self.read_number(start, end) {
            Number::Whole(value) => self.fit_int(value.into(), start, end),
            Number::Float(_) => {
                let error = Diagnostic::error("malformed-number", "a size in a shape is a whole number");
                self.errors.push(error.label(self.span(start, end), "this is a Float"));
                0
            }
        };
        self.ty(TypeKind::Size(size), start, end)
    }

    pub fn string(&mut self, start: u32, end: u32) -> Literal {
        Literal::String(self.unescape(start + 1, end - 1, &['\\']))
    }

    pub fn long_string(&self, start: u32, end: u32) -> Literal {
        Literal::String(self.slice(start + 3, end - 3).into())
    }

    pub fn template_text(&mut self, start: u32, end: u32) -> TextPart {
        TextPart::Text(self.unescape(start, end, &['\\', '{', '}']))
    }

    pub fn long_template_text(&mut self, start: u32, end: u32) -> TextPart {
        TextPart::Text(self.unescape(start, end, &['{', '}']))
    }

    /// Resolves what `special` characters start: a backslash an escape, and a brace its own double.
    fn unescape(&mut self, start: u32, end: u32, special: &[char]) -> Rc<str> {
        let mut rest = self.slice(start, end);
        let mut value = String::new();
        let mut reported = false;
        while let Some(at) = rest.find(special) {
            value.push_str(&rest[..at]);
            let (meaning, length) = match rest.as_bytes()[at] {
                b'\\' => read_escape(&rest[at + 1..]),
                brace => (Ok(brace.into()), usize::from(rest.as_bytes().get(at + 1) == Some(&brace))),
            };
            let (escape, after) = rest[at..].split_at(1 + length);
            rest = after;
            match meaning {
                Ok(character) => value.push(character),
                Err(_) if reported => {}
                Err(help) => {
                    let escape_end = end - rest.len() as u32;
                    let error = Diagnostic::error("unknown-escape", format!("`{escape:.20}` is not an escape"));
                    self.errors
                        .push(error.label(self.span(escape_end - escape.len() as u32, escape_end), "").help(help));
                    reported = true;
                }
            }
        }
        if value.is_empty() { rest.into() } else { (value + rest).into() }
    }

    pub fn format(&mut self, start: u32, end: u32) -> Option<Format> {
        let (text, span) = (self.slice(start, end), self.span(start, end));
        let (message, help) = match FormatSpec::parse(text) {
            _ if text.contains('{') => {
                ("a format cannot hold a hole".into(), "write the width and the precision as numbers, as in `{x:8.3f}`")
            }
            Ok(spec) => return (!text.is_empty()).then(|| Format { spec, text: text.into(), span }),
            Err(message) => {
                (message, "a format is `[[fill]align][sign][0][width][,][.precision]`, then one of `d x b f e g % s`")
            }
        };
        self.errors.push(Diagnostic::error("bad-format", message).label(span, "").help(help));
        None
    }
}
