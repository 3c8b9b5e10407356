//! Splits text into rows of trimmed cells, all kept in one buffer.

use std::borrow::Cow;

/// The rows that are not blank.
#[derive(Default)]
pub struct Rows {
    text: String,
    /// Where each cell ends in `text`.
    cell_ends: Vec<usize>,
    rows: Vec<Row>,
}

struct Row {
    first_cell: usize,
    line: usize,
}

impl Rows {
    /// Reads at most `limit` rows. `first_line` is the number of the text's first line in its file.
    pub fn split(text: &str, separator: u8, first_line: usize, limit: usize) -> Result<Rows, String> {
        let text = without_padding_before_quotes(text, separator);
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        let (mut rows, mut record) = (Rows::default(), csv::StringRecord::new());
        let (mut start, mut line) = (0, first_line);
        while rows.len() < limit && reader.read_record(&mut record).map_err(|error| error.to_string())? {
            let rest = text[start..].trim_start_matches(['\r', '\n']);
            let written =
                text[text.len() - rest.len()..reader.position().byte() as usize].trim_end_matches(['\r', '\n']);
            line += count_lines(&text[start..text.len() - rest.len()]);
            let inner_lines = count_lines(written);
            if inner_lines > 0 && !quotes_close(written, separator) {
                return Err(format!("a quote on line {line} is never closed"));
            }
            rows.push(&record, line);
            line += inner_lines;
            start = text.len() - rest.len() + written.len();
        }
        Ok(rows)
    }

    fn push(&mut self, record: &csv::StringRecord, line: usize) {
        let (first_cell, length) = (self.cell_ends.len(), self.text.len());
        for cell in record {
            self.text.push_str(cell.trim());
            self.cell_ends.push(self.text.len());
        }
        if self.text.len() == length {
            self.cell_ends.truncate(first_cell);
        } else {
            self.rows.push(Row { first_cell, line });
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, row: usize) -> usize {
        self.rows[row].line
    }

    pub fn width(&self, row: usize) -> usize {
        self.rows.get(row + 1).map_or(self.cell_ends.len(), |next| next.first_cell) - self.rows[row].first_cell
    }

    /// A cell past the end of its row is empty.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        if column >= self.width(row) {
            return "";
        }
        let index = self.rows[row].first_cell + column;
        let start = index.checked_sub(1).map_or(0, |previous| self.cell_ends[previous]);
        &self.text[start..self.cell_ends[index]]
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column))
    }

    pub fn has_comma(&self) -> bool {
        self.text.contains(',')
    }
}

fn count_lines(text: &str) -> usize {
    match text.bytes().filter(|&byte| byte == b'\n').count() {
        0 => text.bytes().filter(|&byte| byte == b'\r').count(),
        count => count,
    }
}

/// The csv crate lets a stray quote swallow the rows after it, up to the next quote or the end of the file.
fn quotes_close(row: &str, separator: u8) -> bool {
    let separator = char::from(separator);
    let mut rest = row;
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            let Some(after) = after_closing_quote(quoted) else { return false };
            rest = after.trim_start_matches(|c| c == ' ' && c != separator);
            if !rest.is_empty() && !rest.starts_with(separator) {
                return false;
            }
        }
        match rest.split_once(separator) {
            Some((_, next)) => rest = next,
            None => return true,
        }
    }
}

fn after_closing_quote(mut quoted: &str) -> Option<&str> {
    loop {
        let (_, after) = quoted.split_once('"')?;
        match after.strip_prefix('"') {
            Some(more) => quoted = more,
            None => return Some(after),
        }
    }
}

/// The csv crate sees a quote only at the very start of a cell.
fn without_padding_before_quotes(text: &str, separator: u8) -> Cow<'_, str> {
    if separator == b' ' || !text.contains(" \"") {
        return text.into();
    }
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, quoted)) = rest.split_once('"') {
        let trimmed = before.trim_end_matches(' ');
        let opens_cell =
            trimmed.ends_with([char::from(separator), '\n', '\r']) || trimmed.is_empty() && result.is_empty();
        rest = if opens_cell { after_closing_quote(quoted).unwrap_or("") } else { quoted };
        result.extend([if opens_cell { trimmed } else { before }, "\"", &quoted[..quoted.len() - rest.len()]]);
    }
    (result + rest).into()
}
