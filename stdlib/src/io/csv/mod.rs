//! Reads CSV files as people really save them, and refuses to guess where a guess could change a number.

mod layout;
mod number;
mod rows;
#[cfg(test)]
mod tests;

use aner_runtime::Tensor;
use aner_vm::{Handle, NativeCall, Str};

use crate::Environment;
use crate::native::{Held, Result, error, native};
use layout::Layout;
use number::{Decimal, is_missing, is_number};
use rows::Rows;

struct Table {
    path: String,
    names: Vec<String>,
    rows: Rows,
    layout: Layout,
    /// Absent if the file allows either mark.
    decimal: Option<Decimal>,
}

#[native(private, sig = "(path: String, separator: String?, header: Bool?, decimal: String?) -> Handle")]
fn read_table(
    call: &NativeCall,
    path: &str,
    separator: Option<&str>,
    header: Option<bool>,
    decimal: Option<&str>,
) -> Result<Handle> {
    let separator = separator.map(|text| match text.as_bytes() {
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err(error!("value", "read_csv: the separator must be one character such as \";\", but it is {text:?}")),
    });
    let decimal = decimal.map(|text| match text {
        "." => Ok(Decimal::Point),
        "," => Ok(Decimal::Comma),
        _ => Err(error!("value", "read_csv: decimal must be \".\" or \",\", but it is {text:?}")),
    });
    let (separator, decimal) = (separator.transpose()?, decimal.transpose()?);
    let table = Table::parse(path, &super::read_text(path)?, separator, header, decimal);
    let table = table.map_err(|cause| error!("io", "cannot read {path} as a table: {cause}"))?;
    if let Some(line) = table.line_of_totals() {
        let warning =
            format!("line {line} of {path} looks like a row of totals, but is read as data; `[:-1]` leaves it out");
        Environment::of(call).host.warn(&warning, None);
    }
    Ok(Handle::new(table))
}

#[native(private, sig = "(table: Handle) -> List[String]")]
fn table_columns(Held(table): Held<Table>) -> Vec<String> {
    table.names.clone()
}

#[native(private, sig = "(table: Handle) -> Int")]
fn table_rows(Held(table): Held<Table>) -> usize {
    table.body().len()
}

#[native(private, sig = "(table: Handle, name: String) -> List[String]")]
fn table_strings<'a>(Held(table): Held<'a, Table>, name: &str) -> Result<Vec<&'a str>> {
    let column = table.column(name)?;
    Ok(table.body().map(|row| table.cell(row, column)).collect())
}

#[native(private, sig = "(table: Handle, columns: List[String]?) -> Tensor")]
fn table_tensor(Held(table): Held<Table>, names: Option<Vec<Str>>) -> Result<Tensor> {
    let columns: Vec<usize> = match names {
        Some(names) => names.into_iter().map(|name| table.column(&name)).collect::<Result<_>>()?,
        None => (0..table.names.len()).collect(),
    };
    let mut outcome = Ok(());
    let tensor = Tensor::build(&[table.body().len(), columns.len()], |values| {
        let cells = table.body().flat_map(|row| columns.iter().map(move |&column| (row, column)));
        outcome =
            cells.zip(values).try_for_each(|((row, column), value)| table.number(row, column).map(|x| *value = x));
    })?;
    outcome.map(|()| tensor)
}

impl Table {
    fn parse(
        path: &str,
        text: &str,
        separator: Option<u8>,
        header: Option<bool>,
        decimal: Option<Decimal>,
    ) -> Result<Table, String> {
        let (declared, text) = declared_separator(text.trim_end_matches('\u{1a}'));
        let separator = separator.or(declared).unwrap_or_else(|| layout::detect_separator(text));
        let rows = Rows::split(text, separator, 1, usize::MAX)?;
        if rows.len() == 0 {
            return Err("it is empty".into());
        }
        let layout = Layout::detect(&rows, header)?;
        let names = layout.columns.clone().enumerate().map(|(position, column)| match layout.header {
            Some(row) if !rows.cell(row, column).is_empty() => rows.cell(row, column).to_owned(),
            _ => position.to_string(),
        });
        let decimal = decimal.or_else(|| detect_decimal(&rows, layout.first_row, separator));
        Ok(Table { path: path.into(), names: names.collect(), rows, layout, decimal })
    }

    fn body(&self) -> std::ops::Range<usize> {
        self.layout.first_row..self.rows.len()
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        self.rows.cell(row, self.layout.columns.start + column)
    }

    /// A spreadsheet often ends with one.
    fn line_of_totals(&self) -> Option<usize> {
        let row = self.body().next_back()?;
        let label = self.rows.cells(row).find(|cell| !cell.is_empty())?.trim_end_matches(':').to_lowercase();
        ["total", "totals", "grand total", "sum"].contains(&label.as_str()).then(|| self.rows.line(row))
    }

    fn column(&self, name: &str) -> Result<usize> {
        let mut found = (0..self.names.len()).filter(|&column| self.names[column] == name);
        match (found.next(), found.next()) {
            (Some(column), None) => Ok(column),
            (Some(_), Some(_)) => Err(error!("value", "{} has several columns named {name:?}", self.path)),
            (None, _) => {
                Err(error!("index", "{} has no column named {name:?}", self.path).with_help(self.name_advice(name)))
            }
        }
    }

    fn name_advice(&self, name: &str) -> String {
        if self.layout.header.is_none() {
            return "the first row was read as data, so the names are 0, 1 and so on; give `header: true`".into();
        }
        match aner_source::nearest_name(name, self.names.iter().map(String::as_str)) {
            Some(nearest) => format!("did you mean {nearest:?}?"),
            None if self.names.len() > 12 => format!("its columns begin with {:?}", &self.names[..12]),
            None => format!("its columns are {:?}", self.names),
        }
    }

    fn number(&self, row: usize, column: usize) -> Result<f64> {
        let cell = self.cell(row, column);
        let value = match self.decimal {
            Some(decimal) => decimal.parse(cell),
            None if cell.contains(['.', ',']) => None,
            None => Decimal::Point.parse(cell),
        };
        value.or_else(|| is_missing(cell).then_some(f64::NAN)).ok_or_else(|| {
            let place = format!("{}, line {}, column {:?}", self.path, self.rows.line(row), self.names[column]);
            if is_number(cell) {
                error!("value", "{place}: it is unclear which decimal mark {cell:?} is written with")
                    .with_help("give `read_csv` either `decimal: \".\"` or `decimal: \",\"`")
            } else {
                error!("value", "{place}: {cell:?} is not a number")
                    .with_help("choose the columns of numbers with `columns:`, and read text with `strings`")
            }
        })
    }
}

/// Excel reads a first line such as `sep=;`. The line's end stays, so that lines keep their numbers.
fn declared_separator(text: &str) -> (Option<u8>, &str) {
    match text.as_bytes() {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (Some(*separator), &text[5..]),
        _ => (None, text),
    }
}

/// Semicolons are the separator where the decimal mark is a comma, so with them a point needs proof too.
fn detect_decimal(rows: &Rows, first_row: usize, separator: u8) -> Option<Decimal> {
    let cells = || (first_row..rows.len()).flat_map(|row| rows.cells(row));
    if separator != b';' && !(rows.has_comma() && cells().any(|cell| cell.contains(',') && is_number(cell))) {
        return Some(Decimal::Point);
    }
    Decimal::detect(cells())
}
