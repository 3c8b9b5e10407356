//! Writes floats with exactly the digits that Python writes.

/// The shortest text that reads back as `value`.
pub fn shortest(value: f64) -> String {
    match non_finite(value) {
        Some(name) => format!("{}{name}", if value < 0.0 { "-" } else { "" }),
        None => {
            let sign = if value.is_sign_negative() { "-" } else { "" };
            format!("{sign}{}", Digits::shortest(value.abs()).general(16, true))
        }
    }
}

pub fn non_finite(value: f64) -> Option<&'static str> {
    if value.is_nan() { Some("nan") } else { value.is_infinite().then_some("inf") }
}

/// The `e` format of a finite magnitude.
pub fn scientific(magnitude: f64, precision: usize) -> String {
    Digits::rounded(magnitude, precision).scientific()
}

/// The `g` format of a finite magnitude. With `keep_point`, the format that has a precision and no letter.
pub fn general(magnitude: f64, precision: usize, keep_point: bool) -> String {
    let precision = precision.max(1);
    let mut rounded = Digits::rounded(magnitude, precision - 1);
    rounded.digits.truncate(rounded.digits.trim_end_matches('0').len().max(1));
    rounded.general(precision as i64 - i64::from(keep_point), keep_point)
}

/// The number `d.ddd * 10 ** exponent`.
struct Digits {
    digits: String,
    exponent: i64,
}

impl Digits {
    /// Where two texts of the shortest length are equally near, Rust takes the larger and Python the even one.
    fn shortest(magnitude: f64) -> Digits {
        let shortest = Digits::of(&format!("{magnitude:e}"));
        if shortest.digits.len() < f64::DIGITS as usize {
            return shortest;
        }
        let nearest = format!("{magnitude:.0$e}", shortest.digits.len() - 1);
        if nearest.parse() == Ok(magnitude) { Digits::of(&nearest) } else { shortest }
    }

    fn rounded(magnitude: f64, decimals: usize) -> Digits {
        Digits::of(&format!("{magnitude:.decimals$e}"))
    }

    /// From Rust's `e` format.
    fn of(text: &str) -> Digits {
        let (mantissa, exponent) = text.split_once('e').expect("the `e` format of a finite number has an exponent");
        Digits { digits: mantissa.replace('.', ""), exponent: exponent.parse().expect("an exponent is an integer") }
    }

    fn scientific(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        format!("{first}{}{rest}e{:+03}", if rest.is_empty() { "" } else { "." }, self.exponent)
    }

    /// Has an exponent only if that is below -4, or reaches `limit`.
    fn general(&self, limit: i64, keep_point: bool) -> String {
        let digits = &self.digits;
        if !(-4..limit).contains(&self.exponent) {
            return self.scientific();
        }
        if self.exponent < 0 {
            return format!("0.{}{digits}", "0".repeat((-1 - self.exponent) as usize));
        }
        let whole = self.exponent as usize + 1;
        match whole.checked_sub(digits.len()) {
            Some(zeros) => format!("{digits}{}{}", "0".repeat(zeros), if keep_point { ".0" } else { "" }),
            None => format!("{}.{}", &digits[..whole], &digits[whole..]),
        }
    }
}
