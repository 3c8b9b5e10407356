//! Reads the numbers in cells, with either decimal mark and with digits in groups.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

pub fn is_missing(cell: &str) -> bool {
    cell.is_empty() || ["NA", "N/A", "#N/A"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether the cell is a number with one decimal mark or the other.
pub fn is_number(cell: &str) -> bool {
    Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell)).is_some()
}

impl Decimal {
    pub fn parse(self, cell: &str) -> Option<f64> {
        let (mark, other) = match self {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        };
        if let Ok(value) = cell.parse()
            && (self == Decimal::Point || !cell.contains('.'))
        {
            return Some(value);
        }
        let (sign, digits) = match cell.strip_prefix(['-', '\u{2212}']) {
            Some(digits) => ("-", digits),
            None => ("+", cell.strip_prefix('+').unwrap_or(cell)),
        };
        if !digits.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
            return None;
        }
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        format!("{sign}{}.{fraction}", ungrouped(whole, other)?).parse().ok()
    }

    /// The mark that the cells prove to be in use. A cell such as `1,234` proves nothing.
    pub fn detect<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Decimal> {
        let mut proven = cells.filter(|cell| cell.contains(['.', ','])).filter_map(|cell| {
            match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
                (Some(_), None) => Some(Decimal::Point),
                (None, Some(_)) => Some(Decimal::Comma),
                _ => None,
            }
        });
        let first = proven.next()?;
        proven.all(|other| other == first).then_some(first)
    }
}

/// The digits of a whole number whose thousands may be set apart by `mark`, a space or an apostrophe.
fn ungrouped(whole: &str, mark: char) -> Option<String> {
    let marks = [mark, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
    let groups: Vec<&str> = whole.split(marks).collect();
    let (first, rest) = groups.split_first()?;
    let leads_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    (rest.is_empty() || leads_well && rest.iter().all(|group| group.len() == 3)).then(|| groups.concat())
}
