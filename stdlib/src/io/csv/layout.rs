//! Works out how a table is laid out: its separator, where it starts, and whether it has a header.

use super::number::{is_missing, is_number};
use super::rows::Rows;

/// How many rows the guesses look at.
const SAMPLE: usize = 200;

/// Commas come last, as they also occur inside numbers and sentences.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];

/// The separator that splits the most rows into the same number of cells.
pub fn detect_separator(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(1 << 20)];
    let mut best = (0.0, b',');
    for separator in SEPARATORS {
        let Ok(rows) = Rows::split(sample, separator, 1, SAMPLE) else { continue };
        let width = usual_width(&rows);
        let fitting = (0..rows.len()).filter(|&row| rows.width(row) == width).count();
        let share = fitting as f64 / rows.len() as f64;
        if width > 1 && share > best.0 {
            best = (share, separator);
        }
    }
    best.1
}

/// The commonest width, or the widest of several.
fn usual_width(rows: &Rows) -> usize {
    let mut widths: Vec<usize> = (0..rows.len().min(SAMPLE)).map(|row| rows.width(row)).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

pub struct Layout {
    /// The row of names.
    pub header: Option<usize>,
    pub first_row: usize,
    /// The cells of a row that belong to the table. A margin of empty columns does not.
    pub columns: std::ops::Range<usize>,
}

impl Layout {
    /// There must be a row.
    pub fn detect(rows: &Rows, header: Option<bool>) -> Result<Layout, String> {
        let top = first_table_row(rows, header)?;
        let has_header = header.unwrap_or_else(|| names_numbers(rows, top) || !rows.cells(top).any(is_number));
        let is_used = |column: &usize| (top..rows.len()).any(|row| !rows.cell(row, *column).is_empty());
        let mut columns = 0..rows.width(top);
        if has_header {
            columns = columns.clone().find(is_used).unwrap_or(0)..columns.end;
        }
        columns.end = columns.clone().rfind(is_used).map_or(columns.end, |last| last + 1);
        for row in top..rows.len() {
            if rows.width(row) < columns.end || rows.cells(row).skip(columns.end).any(|cell| !cell.is_empty()) {
                let (line, width) = (rows.line(row), rows.width(row));
                return Err(format!(
                    "line {line} has {width} cell{}, but line {} has {}; mend the row, or give `separator:` if the \
                     cells were split wrongly",
                    if width == 1 { "" } else { "s" },
                    rows.line(top),
                    rows.width(top),
                ));
            }
        }
        Ok(Layout { header: has_header.then_some(top), first_row: top + usize::from(has_header), columns })
    }
}

/// Skips titles: rows at the top that fill only a little of the table's width, or stand apart and do not fit it.
fn first_table_row(rows: &Rows, header: Option<bool>) -> Result<usize, String> {
    let filled = |row: usize| rows.cells(row).filter(|cell| !cell.is_empty()).count();
    let sample = 0..rows.len().min(SAMPLE);
    let (width, most_filled) = (usual_width(rows), sample.clone().map(filled).max().unwrap_or(0));
    let is_lone_text = |row: usize| filled(row) == 1 && !rows.cells(row).any(is_number);
    let is_title = |row: usize| {
        let is_set_apart = row + 1 < rows.len() && rows.line(row + 1) > rows.line(row) + 1;
        let is_short = rows.width(row) < width || filled(row) * 2 <= most_filled;
        is_short
            || is_lone_text(row) && most_filled > 1
            || is_set_apart && (is_lone_text(row) || rows.width(row) > width)
    };
    let top = sample.clone().find(|&row| !is_title(row)).unwrap_or(0);
    if top == 0 || names_numbers(rows, top) && header != Some(false) {
        return Ok(top);
    }
    // Nothing shows that a header follows, so only what cannot be a row of this table is skipped.
    let cannot_be_row =
        |row: usize| is_lone_text(row) && (rows.width(row) < width || width > 2 && !rows.cell(row, 0).is_empty());
    let top = (0..top).find(|&row| !cannot_be_row(row)).unwrap_or(top);
    if top > 0 && header.is_none() && rows.cells(top).any(is_number) {
        return Err(format!(
            "line {} could be a title, or the name of the only column; give `header:` to skip it as a title, or \
             `separator: \";\"` to read one column",
            rows.line(top - 1),
        ));
    }
    Ok(top)
}

/// Whether the row has a word above a column of numbers.
fn names_numbers(rows: &Rows, top: usize) -> bool {
    rows.cells(top).enumerate().any(|(column, name)| {
        let below = || (top + 1..rows.len().min(top + SAMPLE)).map(|row| rows.cell(row, column));
        let numbers = below().filter(|cell| is_number(cell)).count();
        !is_missing(name) && !is_number(name) && numbers * 2 > below().filter(|cell| !is_missing(cell)).count()
    })
}
