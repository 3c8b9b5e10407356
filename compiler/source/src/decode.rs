//! From a file's bytes to the one form of text that the compiler reads.

use std::fmt;

use crate::Position;

/// Spans are 32 bits wide, and tokens take several times the room of their text.
pub const MAX_SOURCE_BYTES: usize = 256 << 20;

/// Displays as the rest of a sentence that starts with the file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    TooLarge,
    NotUtf8 { byte: u8, at: Position },
    NotUtf16 { at: Position },
    ZeroByte { at: Position },
}

impl DecodeError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::TooLarge => "keep data in files of its own, and read them with `aner.io`",
            _ => "if this is the right file, save it as UTF-8",
        }
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (problem, at) = match self {
            Self::TooLarge => return write!(formatter, "is larger than {} MiB", MAX_SOURCE_BYTES >> 20),
            Self::NotUtf8 { byte, at } => (format!("is not UTF-8 text: it has the byte 0x{byte:02X}"), at),
            Self::NotUtf16 { at } => ("starts as UTF-16 text, but has half a character".into(), at),
            Self::ZeroByte { at } => ("is not text: it has a zero byte".into(), at),
        };
        write!(formatter, "{problem} at line {}, column {}", at.line, at.column)
    }
}

/// Reads UTF-8, or UTF-16 with a byte-order mark. The result has no mark, and its lines end in `\n`.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, DecodeError> {
    if bytes.len() > MAX_SOURCE_BYTES {
        return Err(DecodeError::TooLarge);
    }
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, ..] => from_utf8(bytes.split_off(3))?,
        _ => from_utf8(bytes)?,
    };
    match text.find('\0') {
        Some(at) => Err(DecodeError::ZeroByte { at: position_after(&text[..at]) }),
        None => Ok(unify_line_ends(text)),
    }
}

fn from_utf8(bytes: Vec<u8>) -> Result<String, DecodeError> {
    String::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        DecodeError::NotUtf8 { byte: rest[0], at: position_after(&String::from_utf8_lossy(valid)) }
    })
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    let whole =
        char::decode_utf16(pairs.iter().copied().map(unit)).all(|next| next.map(|next| text.push(next)).is_ok());
    if whole && odd_byte.is_empty() { Ok(text) } else { Err(DecodeError::NotUtf16 { at: position_after(&text) }) }
}

fn unify_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn position_after(text: &str) -> Position {
    let text = unify_line_ends(text.to_owned());
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    Position { line: text.matches('\n').count() + 1, column: last_line.chars().count() + 1 }
}
