//! Runs the grammar on one top-level statement at a time, and recovers from errors.
//!
//! Brackets are balanced by now, so the statement around an error is known exactly. It is cut out, and the top-level
//! statement that held it is parsed again. No guess is made about what was meant, so no error follows from another.

use std::borrow::Cow;
use std::ops::Range;

use aner_source::{Diagnostic, FileId, Span};
use lalrpop_util::ParseError;

use crate::ast::{Module, Signature, Stmt, StmtKind};
use crate::build::{Builder, Parsed};
use crate::explain::Failure;
use crate::grammar::UnitParser;
use crate::lex::{self, Lexeme, Token};

/// More would bury the first, which is the likeliest to matter.
const MAX_ERRORS: usize = 20;

/// Parses a file. After a syntax error it goes on at the next statement, so the tree is never absent.
pub fn parse_module(file: FileId, text: &str) -> (Module, Vec<Diagnostic>) {
    let lexed = match lex::lex(file, text) {
        Ok(lexed) => lexed,
        Err(error) => return (Module::default(), vec![error]),
    };
    let mut parser = Parser::new(file, text);
    let mut statements = Vec::new();
    let mut rest = lexed.lexemes.as_slice();
    while !rest.is_empty() {
        let length = statement_end(text, rest, 0);
        statements.push(parser.statement(&rest[..length]));
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    parser.errors.sort_by_key(|error| error.labels[0].span.start);
    parser.errors.truncate(MAX_ERRORS);
    (Module { statements, comments: lexed.comments }, parser.errors)
}

/// Parses a native function's signature, such as `[T](self: List[T], index: Int = -1) -> T`.
pub fn parse_signature(file: FileId, text: &str) -> Result<Signature, Vec<Diagnostic>> {
    let mut lexemes = lex::lex(file, text).map_err(|error| vec![error])?.lexemes;
    lexemes.insert(0, Lexeme { token: Token::SignatureStart, start: 0, end: 0 });
    let mut parser = Parser::new(file, text);
    match parser.attempt(&lexemes) {
        Ok(Parsed::Signature(signature)) if parser.errors.is_empty() => Ok(*signature),
        _ => Err(parser.errors),
    }
}

struct Parser<'text> {
    file: FileId,
    text: &'text str,
    builder: Builder<'text>,
    errors: Vec<Diagnostic>,
}

impl<'text> Parser<'text> {
    fn new(file: FileId, text: &'text str) -> Self {
        Self { file, text, builder: Builder::new(file, text), errors: Vec::new() }
    }

    fn statement(&mut self, whole: &[Lexeme]) -> Stmt {
        let mut lexemes = Cow::Borrowed(whole);
        loop {
            match self.attempt(&lexemes) {
                Ok(Parsed::Statement(statement)) => return *statement,
                Err(broken) if broken.start > 0 && !broken.is_empty() && self.errors.len() < MAX_ERRORS => {
                    let (start, end) = (lexemes[broken.start].start, lexemes[broken.end - 1].end);
                    lexemes.to_mut().splice(broken, [Lexeme { token: Token::Skipped, start, end }]);
                }
                _ => {
                    let span = Span { file: self.file, start: whole[0].start, end: whole[whole.len() - 1].end };
                    return Stmt { kind: StmtKind::Error, span };
                }
            }
        }
    }

    /// Reports an error if there is one, and then gives the range of the innermost statement around it.
    fn attempt(&mut self, lexemes: &[Lexeme]) -> Result<Parsed, Range<usize>> {
        let mut consumed = 0;
        let tokens = lexemes.iter().inspect(|_| consumed += 1).map(|lexeme| (lexeme.start, lexeme.token, lexeme.end));
        let result = UnitParser::new().parse(&mut self.builder, tokens);
        let mistakes = self.builder.finish();
        let (at, expected) = match result {
            Ok(parsed) => {
                self.errors.extend(mistakes);
                return Ok(parsed);
            }
            Err(ParseError::UnrecognizedEof { expected, .. }) => (lexemes.len(), expected),
            Err(ParseError::UnrecognizedToken { expected, .. }) => (consumed - 1, expected),
            Err(ParseError::ExtraToken { .. } | ParseError::InvalidToken { .. }) => (consumed - 1, Vec::new()),
        };
        let start = statement_start(lexemes, at);
        let end = statement_end(self.text, lexemes, start);
        if self.errors.len() < MAX_ERRORS {
            let brace = enclosing_brace(lexemes, start).unwrap_or(0);
            let owner = &lexemes[statement_start(lexemes, brace)..brace];
            let statement = &lexemes[start..end];
            let failure = Failure { file: self.file, text: self.text, owner, statement, at: at - start, expected };
            self.errors.push(failure.explain());
        }
        Err(start..end)
    }
}

/// Walks left from `index` over whole groups, to the nearest token that `stops`.
fn search_back(lexemes: &[Lexeme], index: usize, stops: impl Fn(Token) -> bool) -> Option<usize> {
    let mut depth = 0_usize;
    lexemes[..index].iter().rposition(|lexeme| {
        let found = depth == 0 && stops(lexeme.token);
        depth = (depth + usize::from(lexeme.token.closes())).saturating_sub(usize::from(lexeme.token.opens()));
        found
    })
}

fn enclosing_brace(lexemes: &[Lexeme], index: usize) -> Option<usize> {
    search_back(lexemes, index, |token| token == Token::OpenBrace)
}

fn statement_start(lexemes: &[Lexeme], index: usize) -> usize {
    search_back(lexemes, index, |token| matches!(token, Token::End | Token::OpenBrace)).map_or(0, |before| before + 1)
}

/// The index of the `End` or `}` after the statement at `start`. A line that ends in `:` is Python's way to open a
/// block, so the lines indented under it go with it.
fn statement_end(text: &str, lexemes: &[Lexeme], start: usize) -> usize {
    let mut depth = 0;
    let mut python_block = None;
    for (index, lexeme) in lexemes.iter().enumerate().skip(start) {
        match lexeme.token {
            token if token.opens() => depth += 1,
            token if token.closes() && depth == 0 => return index,
            token if token.closes() => depth -= 1,
            Token::End if depth == 0 => {
                if python_block.is_none() && index > start && lexemes[index - 1].token == Token::Colon {
                    python_block = Some(lex::indentation(text, lexemes[start].start));
                }
                let next = lexemes.get(index + 1);
                if python_block.zip(next).is_none_or(|(header, next)| lex::indentation(text, next.start) <= header) {
                    return index;
                }
            }
            _ => {}
        }
    }
    lexemes.len()
}
