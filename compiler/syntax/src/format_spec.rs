//! Python's format mini-language, read when compiling and again when a value is formatted.

/// The largest width or precision. It keeps a typing slip from asking for gigabytes.
const MAX_SIZE: usize = 10_000;

/// `[[fill]align][sign][0][width][,][.precision][style]`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSpec {
    /// Without one, the fill is `0` if `zero` is set, and else a space.
    pub fill: Option<char>,
    /// Without one, text goes left; a number goes right, or with `zero` is padded after its sign.
    pub align: Option<Align>,
    pub sign: Option<Sign>,
    /// The width starts with `0`.
    pub zero: bool,
    /// 0 if none was written.
    pub width: usize,
    /// `,` separates thousands.
    pub grouped: bool,
    pub precision: Option<usize>,
    pub style: Option<Style>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// `<`
    Left,
    /// `>`
    Right,
    /// `^`
    Center,
    /// `=`
    AfterSign,
}

/// What stands before a number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// `+`
    Plus,
    /// `-`: nothing.
    Minus,
    /// A space.
    Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `d`
    Decimal,
    /// `x`
    Hexadecimal,
    /// `b`
    Binary,
    /// `f`
    Fixed,
    /// `e`
    Exponent,
    /// `g`
    General,
    /// `%`
    Percent,
    /// `s`
    Text,
}

/// What a format is applied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formatted {
    Int,
    Float,
    /// A string, or any other value as it prints.
    Text,
}

const ALIGNS: [(char, Align); 4] =
    [('<', Align::Left), ('>', Align::Right), ('^', Align::Center), ('=', Align::AfterSign)];
const SIGNS: [(char, Sign); 3] = [('+', Sign::Plus), ('-', Sign::Minus), (' ', Sign::Space)];
const STYLES: [(char, Style); 8] = [
    ('d', Style::Decimal),
    ('x', Style::Hexadecimal),
    ('b', Style::Binary),
    ('f', Style::Fixed),
    ('e', Style::Exponent),
    ('g', Style::General),
    ('%', Style::Percent),
    ('s', Style::Text),
];

impl Style {
    /// Whether it shows a `Float`. An `Int` is converted to one first.
    pub fn is_for_floats(self) -> bool {
        matches!(self, Self::Fixed | Self::Exponent | Self::General | Self::Percent)
    }

    fn letter(self) -> char {
        STYLES.iter().find(|(_, style)| *style == self).map_or('?', |(letter, _)| *letter)
    }
}

impl FormatSpec {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rest = text;
        let (fill, align) = take_fill_and_align(&mut rest);
        let sign = take_one_of(&mut rest, &SIGNS);
        let zero = take(&mut rest, '0');
        let width = take_size(&mut rest, "width")?.unwrap_or(0);
        let grouped = take(&mut rest, ',');
        let precision = match take(&mut rest, '.') {
            true => Some(take_size(&mut rest, "precision")?.ok_or("the `.` of a format needs a number after it")?),
            false => None,
        };
        let style = take_one_of(&mut rest, &STYLES);
        if let Some(extra) = rest.chars().next() {
            return Err(format!("`{extra}` does not belong here in the format `{text}`"));
        }
        if let (true, Some(style @ (Style::Hexadecimal | Style::Binary | Style::Text))) = (grouped, style) {
            return Err(format!("the format `{}` cannot separate thousands with `,`", style.letter()));
        }
        Ok(Self { fill, align, sign, zero, width, grouped, precision, style })
    }

    /// Says why this format does not suit the value, if it does not.
    pub fn check(&self, value: Formatted) -> Result<(), String> {
        let as_float = self.style.is_some_and(Style::is_for_floats);
        let problem = match (value, self.style) {
            (Formatted::Int | Formatted::Float, Some(Style::Text)) => "the format `s` is for text, not a number".into(),
            (Formatted::Int, _) if self.precision.is_some() && !as_float => {
                "an Int takes a precision only with `f`, `e`, `g` or `%`".into()
            }
            (Formatted::Float, Some(style)) if !as_float => {
                format!("the format `{}` is for an Int, not a Float", style.letter())
            }
            (Formatted::Text, Some(style)) if style != Style::Text => {
                format!("the format `{}` is for a number", style.letter())
            }
            (Formatted::Text, _) if self.sign.is_some() => "only a number can be formatted with a sign".into(),
            (Formatted::Text, _) if self.grouped => "only a number can be formatted with `,`".into(),
            (Formatted::Text, _) if self.align == Some(Align::AfterSign) => {
                "only a number can be aligned with `=`".into()
            }
            _ => return Ok(()),
        };
        Err(problem)
    }
}

fn take(rest: &mut &str, wanted: char) -> bool {
    rest.strip_prefix(wanted).inspect(|after| *rest = after).is_some()
}

fn take_one_of<T: Copy>(rest: &mut &str, choices: &[(char, T)]) -> Option<T> {
    choices.iter().find(|(letter, _)| take(rest, *letter)).map(|(_, choice)| *choice)
}

fn take_fill_and_align(rest: &mut &str) -> (Option<char>, Option<Align>) {
    let mut characters = rest.chars();
    let fill = characters.next();
    let mut after_fill = characters.as_str();
    match take_one_of(&mut after_fill, &ALIGNS) {
        Some(align) => {
            *rest = after_fill;
            (fill, Some(align))
        }
        None => (None, take_one_of(rest, &ALIGNS)),
    }
}

fn take_size(rest: &mut &str, role: &str) -> Result<Option<usize>, String> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    match digits.parse() {
        _ if digits.is_empty() => Ok(None),
        Ok(size) if size <= MAX_SIZE => Ok(Some(size)),
        _ => Err(format!("the {role} of a format can be at most {MAX_SIZE}")),
    }
}
