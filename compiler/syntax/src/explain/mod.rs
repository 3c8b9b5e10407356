//! Says why a statement did not parse: by a habit from another language if one fits, else by what was expected.

mod expected;
mod faults;
mod habits;
mod words;

use aner_source::{Diagnostic, FileId, Span};

use crate::lex::{Lexeme, Token};

pub struct Failure<'a> {
    pub file: FileId,
    pub text: &'a str,
    /// What stands before the `{` of the block that holds the statement, such as `struct Point`.
    pub owner: &'a [Lexeme],
    pub statement: &'a [Lexeme],
    /// The index of the token that could not be accepted. It is the statement's length if the statement ended early.
    pub at: usize,
    /// The grammar's names of the tokens that could have been, in quotes.
    pub expected: Vec<String>,
}

impl Failure<'_> {
    pub fn explain(&self) -> Diagnostic {
        let specific = [Self::slash_comment, Self::foreign_word, Self::fault, Self::keyword_as_name, Self::habit];
        specific.iter().find_map(|explain| explain(self)).unwrap_or_else(|| self.unexpected())
    }

    /// The lexeme `offset` places after the one that failed.
    fn lexeme(&self, offset: isize) -> Option<Lexeme> {
        self.statement.get(self.at.checked_add_signed(offset)?).copied()
    }

    /// Outside the statement, it is `End`.
    fn token(&self, offset: isize) -> Token {
        self.lexeme(offset).map_or(Token::End, |lexeme| lexeme.token)
    }

    fn word(&self, offset: isize) -> &str {
        self.lexeme(offset).map_or("", |lexeme| lexeme.text(self.text))
    }

    /// The offset of the statement's first token.
    fn first(&self) -> isize {
        -(self.at as isize)
    }

    /// Past the end of the statement, it is the statement's last token.
    fn span(&self, offset: isize) -> Span {
        let lexeme = self.lexeme(offset).or(self.statement.last().copied());
        lexeme.map_or(Span { file: self.file, start: 0, end: 0 }, |lexeme| self.span_of(lexeme.start, lexeme.end))
    }

    fn span_of(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    /// Whether nothing stands between this token and the one before it.
    fn touches_previous(&self, offset: isize) -> bool {
        self.lexeme(offset - 1).zip(self.lexeme(offset)).is_some_and(|(left, right)| left.end == right.start)
    }

    fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|name| name.trim_matches('"') == terminal)
    }

    fn expects_expression(&self) -> bool {
        self.expects("match")
    }

    fn expects_pattern(&self) -> bool {
        self.expects("none") && !self.expects_expression()
    }

    fn expects_parameter(&self) -> bool {
        self.expects("self") && !self.expects_expression()
    }

    fn expects_type(&self) -> bool {
        self.expects("fn") && self.expects("(") && !self.expects_expression()
    }

    /// Whether a whole operand has just been read.
    fn follows_operand(&self) -> bool {
        self.expects("**")
    }

    /// The offset of the innermost bracket that is open at the failure.
    fn open_bracket(&self) -> Option<isize> {
        let mut depth = 0;
        (self.first()..0).rev().find(|offset| {
            let token = self.token(*offset);
            depth += isize::from(token.closes()) - isize::from(token.opens());
            depth < 0
        })
    }

    /// The keyword, if the statement is an item of a `struct`, `enum`, `interface` or `match`.
    fn container(&self) -> Option<Token> {
        use Token::*;
        let mut depth = 0;
        let opener = self.owner.iter().rev().map(|lexeme| lexeme.token).find(|token| {
            depth += isize::from(token.closes()) - isize::from(token.opens());
            depth <= 0
                && matches!(
                    token,
                    Struct | Enum | Interface | Match | Fn | If | Else | While | For | Try | Catch | NoGrad
                )
        });
        opener.filter(|token| matches!(token, Struct | Enum | Interface | Match))
    }
}
