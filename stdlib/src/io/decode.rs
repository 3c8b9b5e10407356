//! Turns the bytes of a text file into text, whichever common encoding it was saved in.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How files that are taken for text begin, and what to say about each.
const SIGNATURES: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"),
    (b"\xD0\xCF\x11\xE0", "it is an Excel workbook; save it as CSV"),
    (b"\x1F\x8B", "it is compressed with gzip; unpack it first"),
    (b"\xFF\xFE\0\0", "it is UTF-32; save it as UTF-8"),
];

/// The text without its byte-order mark, or why the bytes are not text.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if let Some((_, advice)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err((*advice).into());
    }
    let text = match Encoding::for_bom(&bytes).or_else(|| unmarked_utf16(&bytes)) {
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .ok_or_else(|| format!("it starts as {}, but is damaged further on", encoding.name()))?
            .into_owned(),
        None => String::from_utf8(bytes).or_else(|error| windows_text(error.as_bytes()))?,
    };
    if text.contains('\0') { Err("it holds binary data, not text".into()) } else { Ok(text) }
}

/// Digits, separators and line ends have a zero for one of their two bytes.
fn unmarked_utf16(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    let pairs = || bytes.chunks_exact(2).take(512);
    let is_often_zero = |side: usize| pairs().filter(|pair| pair[side] == 0).count() * 4 > pairs().count();
    match (is_often_zero(0), is_often_zero(1)) {
        (false, true) => Some((UTF_16LE, 0)),
        (true, false) => Some((UTF_16BE, 0)),
        _ => None,
    }
}

/// Text that is mostly UTF-8 would be garbled by reading all of it as Windows-1252.
fn windows_text(bytes: &[u8]) -> Result<String, String> {
    let valid: usize = bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    let invalid = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    if valid >= invalid {
        let line = 1 + bytes.utf8_chunks().next().map_or(0, |chunk| chunk.valid().matches('\n').count());
        return Err(format!("it is UTF-8, but line {line} is damaged or in another encoding"));
    }
    Ok(WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
}
