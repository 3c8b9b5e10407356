//! Splits text into tokens. The holes of an f-string are code, so their tokens join the same stream.

use aner_source::{FileId, Span};
use logos::{Lexer, Logos};

use super::{Fault, Lexed, Lexeme, Token};

pub fn scan(file: FileId, text: &str) -> Lexed {
    let output = Lexed { lexemes: Vec::with_capacity(text.len() / 4), comments: Vec::new() };
    let mut scanner = Scanner { file, lexer: Token::lexer(text), output, templates: Vec::new() };
    while let Some(token) = scanner.lexer.next() {
        let range = scanner.lexer.span();
        let token = token.unwrap_or_else(Token::Invalid);
        if let Err(fault) = scanner.accept(Lexeme { token, start: range.start as u32, end: range.end as u32 }) {
            scanner.abandon_templates(fault);
        }
    }
    if let Some(template) = scanner.templates.last() {
        scanner.abandon_templates(template.unclosed_hole());
    }
    scanner.output
}

struct Scanner<'text> {
    file: FileId,
    lexer: Lexer<'text, Token>,
    output: Lexed,
    /// The f-strings around the current place, outermost first.
    templates: Vec<Template>,
}

#[derive(Clone, Copy)]
struct Template {
    /// The index of its opening quote among the lexemes.
    first: usize,
    long: bool,
    hole_start: u32,
    open_brackets: usize,
}

impl Template {
    fn quote(self) -> &'static str {
        if self.long { "\"\"\"" } else { "\"" }
    }

    fn unclosed_hole(self) -> Lexeme {
        invalid(Fault::UnclosedHole, self.hole_start, 1)
    }
}

fn invalid(fault: Fault, start: u32, length: usize) -> Lexeme {
    Lexeme { token: Token::Invalid(fault), start, end: start + length as u32 }
}

impl Scanner<'_> {
    fn offset(&self) -> u32 {
        self.lexer.span().end as u32
    }

    /// Takes the next `length` bytes as one token.
    fn take(&mut self, token: Token, length: usize) {
        let start = self.offset();
        self.lexer.bump(length);
        self.output.lexemes.push(Lexeme { token, start, end: self.offset() });
    }

    fn skip_line(&mut self) {
        let rest = self.lexer.remainder();
        self.lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    }

    /// An error is a fault that spoils the f-strings around it.
    fn accept(&mut self, mut lexeme: Lexeme) -> Result<(), Lexeme> {
        match lexeme.token {
            Token::Comment => {
                self.output.comments.push(Span { file: self.file, start: lexeme.start, end: lexeme.end });
                return Ok(());
            }
            Token::TemplateStart => {
                let (first, long) = (self.output.lexemes.len(), self.lexer.slice().len() > 2);
                self.output.lexemes.push(lexeme);
                return self.template_text(Template { first, long, hole_start: 0, open_brackets: 0 });
            }
            Token::Name if !self.lexer.slice().is_ascii() => lexeme = self.check_name(lexeme),
            Token::SlashSlash if self.starts_statement() => {
                self.skip_line();
                lexeme.token = Token::Invalid(Fault::ForeignComment);
            }
            _ => {}
        }
        match self.templates.pop() {
            Some(template) => self.accept_in_hole(template, lexeme),
            None => {
                self.output.lexemes.push(lexeme);
                Ok(())
            }
        }
    }

    /// Whether the last token leaves no operand for an operator to follow.
    fn starts_statement(&self) -> bool {
        self.output.lexemes.last().is_none_or(|last| matches!(last.token, Token::End | Token::OpenBrace))
    }

    fn check_name(&self, name: Lexeme) -> Lexeme {
        let fits = |(at, character): &(usize, char)| match at {
            0 => *character == '_' || unicode_ident::is_xid_start(*character),
            _ => unicode_ident::is_xid_continue(*character),
        };
        let misfit = self.lexer.slice().char_indices().find(|place| !fits(place));
        misfit.map_or(name, |(at, character)| invalid(Fault::Character, name.start + at as u32, character.len_utf8()))
    }

    fn accept_in_hole(&mut self, mut template: Template, lexeme: Lexeme) -> Result<(), Lexeme> {
        let outermost = template.open_brackets == 0;
        let mut result = Ok(());
        match lexeme.token {
            Token::CloseBrace if outermost => {
                self.output.lexemes.push(Lexeme { token: Token::HoleEnd, ..lexeme });
                return self.template_text(template);
            }
            Token::Colon if outermost => result = self.format(template),
            Token::Newline if outermost && !template.long => {
                self.templates.push(template);
                self.replace_templates(template.unclosed_hole());
                self.output.lexemes.push(lexeme);
                return Ok(());
            }
            Token::Invalid(Fault::UnclosedString) => result = Err(template.unclosed_hole()),
            Token::Invalid(_) => result = Err(lexeme),
            token => {
                template.open_brackets += usize::from(token.opens());
                template.open_brackets = template.open_brackets.saturating_sub(usize::from(token.closes()));
                self.output.lexemes.push(lexeme);
            }
        }
        self.templates.push(template);
        result
    }

    /// Reads up to the `}` that ends the hole.
    fn format(&mut self, template: Template) -> Result<(), Lexeme> {
        let rest = self.lexer.remainder();
        let mut depth = 0;
        for (at, byte) in rest.bytes().enumerate() {
            match byte {
                b'}' if depth == 0 => {
                    self.take(Token::Format, at);
                    return Ok(());
                }
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'\n' | b'"' => break,
                _ => {}
            }
        }
        Err(template.unclosed_hole())
    }

    /// Reads an f-string's text up to its next hole, or to its end.
    fn template_text(&mut self, template: Template) -> Result<(), Lexeme> {
        let length = text_length(self.lexer.remainder().as_bytes(), template.long);
        if length > 0 {
            self.take(if template.long { Token::LongText } else { Token::Text }, length);
        }
        let here = self.offset();
        let next = self.lexer.remainder().bytes().next();
        if next == Some(b'"') {
            self.take(Token::TemplateEnd, template.quote().len());
            return Ok(());
        }
        self.templates.push(Template { hole_start: here, ..template });
        match next {
            Some(b'{') => {
                self.take(Token::HoleStart, 1);
                Ok(())
            }
            Some(b'}') => Err(invalid(Fault::LoneBrace, here, 1)),
            _ => {
                let start = self.output.lexemes[template.first].start;
                Err(invalid(Fault::UnclosedString, start, (here - start) as usize))
            }
        }
    }

    /// After a fault it is unclear which quote ends an f-string, so the rest of its line is skipped.
    fn abandon_templates(&mut self, fault: Lexeme) {
        if self.templates[0].long {
            let rest = self.lexer.remainder();
            self.lexer.bump(rest.find("\"\"\"").map_or(0, |at| at + 3));
        }
        self.skip_line();
        self.replace_templates(fault);
    }

    fn replace_templates(&mut self, fault: Lexeme) {
        self.output.lexemes.truncate(self.templates[0].first);
        self.output.lexemes.push(fault);
        self.templates.clear();
    }
}

fn text_length(text: &[u8], long: bool) -> usize {
    let mut at = 0;
    loop {
        at += match &text[at..] {
            [b'{', b'{', ..] | [b'}', b'}', ..] => 2,
            [] | [b'{' | b'}', ..] | [b'"', b'"', b'"', ..] => return at,
            _ if long => 1,
            [b'"' | b'\n', ..] => return at,
            [b'\\', b'"' | b'\\', ..] => 2,
            [b'\\', b'u', b'{', rest @ ..] => {
                let digits = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                3 + digits + usize::from(rest.get(digits) == Some(&b'}'))
            }
            _ => 1,
        };
    }
}
