//! Pairs brackets before parsing, so that one missing bracket is one error, shown where the group opens.

use aner_source::{Diagnostic, FileId, Span};

use super::{Fault, Lexeme, Token};

const MAX_NESTING: usize = 1_000;

/// Leaves the brackets balanced: each group that is not becomes one invalid token.
pub fn balance(file: FileId, text: &str, lexemes: &mut Vec<Lexeme>) -> Result<(), Diagnostic> {
    let too_deep = |at: Lexeme| {
        Diagnostic::error("nested-too-deeply", format!("brackets are nested more than {MAX_NESTING} deep"))
            .label(Span { file, start: at.start, end: at.end }, "this one is past the limit")
            .help("give the inner parts names of their own, with `let` or `fn`")
    };
    if !is_balanced(lexemes).map_err(too_deep)? {
        let places = places(text, lexemes);
        let partners = pair(lexemes, &places).map_err(too_deep)?;
        *lexemes = Damaged { lexemes, places, partners }.repair();
    }
    Ok(())
}

fn is_balanced(lexemes: &[Lexeme]) -> Result<bool, Lexeme> {
    let mut awaited = Vec::new();
    for lexeme in lexemes {
        if let Some(closer) = lexeme.token.closer() {
            if awaited.len() == MAX_NESTING {
                return Err(*lexeme);
            }
            awaited.push(closer);
        } else if lexeme.token.closes() && awaited.pop() != Some(lexeme.token) {
            return Ok(false);
        }
    }
    Ok(awaited.is_empty())
}

/// Indentation means nothing to the language, but it tells which bracket the author left open.
#[derive(Clone, Copy)]
struct Place {
    indentation: usize,
    starts_line: bool,
}

fn places(text: &str, lexemes: &[Lexeme]) -> Vec<Place> {
    let mut place = Place { indentation: 0, starts_line: true };
    let place_of = |lexeme: &Lexeme| {
        if place.starts_line {
            place.indentation = super::indentation(text, lexeme.start);
        }
        let here = Place { starts_line: place.starts_line && lexeme.token != Token::Newline, ..place };
        place.starts_line = lexeme.token == Token::Newline;
        here
    };
    lexemes.iter().map(place_of).collect()
}

/// For each bracket, the index of its partner.
fn pair(lexemes: &[Lexeme], places: &[Place]) -> Result<Vec<Option<usize>>, Lexeme> {
    let mut partners = vec![None; lexemes.len()];
    let mut open: Vec<usize> = Vec::new();
    for (index, lexeme) in lexemes.iter().enumerate() {
        if lexeme.token.opens() {
            if open.len() == MAX_NESTING {
                return Err(*lexeme);
            }
            open.push(index);
        } else if lexeme.token.closes() {
            let place = places[index];
            let fits = |opener: &usize| lexemes[*opener].token.closer() == Some(lexeme.token);
            let aligned = |opener: &usize| fits(opener) && places[*opener].indentation == place.indentation;
            let by_layout = if place.starts_line { open.iter().rposition(aligned) } else { None };
            if let Some(depth) = by_layout.or_else(|| open.iter().rposition(fits)) {
                partners[index] = Some(open[depth]);
                partners[open[depth]] = Some(index);
                open.truncate(depth);
            }
        } else if places[index].starts_line && only_starts_statement(&lexemes[index..]) {
            while open
                .pop_if(|opener| matches!(lexemes[*opener].token, Token::OpenParen | Token::OpenBracket))
                .is_some()
            {}
        }
    }
    Ok(partners)
}

/// Such words cannot stand right inside `( )` or `[ ]`, so those should have been closed before them.
fn only_starts_statement(lexemes: &[Lexeme]) -> bool {
    use Token::*;
    match lexemes[0].token {
        Fn => lexemes.get(1).is_some_and(|next| next.token == Name),
        token => matches!(token, Let | Var | While | Return | Import | Pub | Struct | Enum | Interface),
    }
}

struct Damaged<'a> {
    lexemes: &'a [Lexeme],
    places: Vec<Place>,
    partners: Vec<Option<usize>>,
}

impl Damaged<'_> {
    fn repair(&self) -> Vec<Lexeme> {
        let mut repaired = Vec::with_capacity(self.lexemes.len());
        let mut index = 0;
        while let Some(&lexeme) = self.lexemes.get(index) {
            let (lexeme, next) = match self.partners[index] {
                None if lexeme.token.opens() => self.unclosed_group(index),
                None if lexeme.token.closes() => {
                    (Lexeme { token: Token::Invalid(Fault::UnopenedBracket), ..lexeme }, index + 1)
                }
                _ => (lexeme, index + 1),
            };
            repaired.push(lexeme);
            index = next;
        }
        repaired
    }

    /// The token that replaces a group that is never closed, and the index after the group.
    /// The group is taken to hold the rest of its line, and the lines indented under it.
    fn unclosed_group(&self, opener: usize) -> (Lexeme, usize) {
        let mut last = opener;
        let mut mismatch = None;
        let mut index = opener + 1;
        while let Some(lexeme) = self.lexemes.get(index) {
            let stray = lexeme.token.closes() && self.partners[index].is_none();
            let place = self.places[index];
            let outside = place.starts_line && place.indentation <= self.places[opener].indentation;
            if stray {
                mismatch = mismatch.or(Some(index));
            } else if outside || lexeme.token.closes() {
                break;
            }
            index = self.partners[index].unwrap_or(index);
            if lexeme.token != Token::Newline {
                last = index;
            }
            index += 1;
        }
        let group = |fault, last: usize| Lexeme {
            token: Token::Invalid(fault),
            start: self.lexemes[opener].start,
            end: self.lexemes[last].end,
        };
        // A broken string swallows the bracket that follows it, and is then the real cause.
        let cause =
            self.lexemes[opener..=last].iter().find(|lexeme| matches!(lexeme.token, Token::Invalid(_))).copied();
        let replacement = cause
            .or(mismatch.map(|closer| group(Fault::MismatchedBracket, closer)))
            .unwrap_or(group(Fault::UnclosedBracket, last));
        (replacement, last + 1)
    }
}
