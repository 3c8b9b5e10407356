//! Applies the format of an f-string's hole, as Python does.

use aner_runtime::Scalar;
use aner_syntax::{Align, FormatSpec, Formatted, Sign, Style};
use aner_vm::{Error, Value, View};

use super::{float, scalar_of, show};
use crate::native::{Result, error};

pub fn format(value: Value, format: &str) -> Result<String> {
    let spec = FormatSpec::parse(format).map_err(|problem| Error::new("value", problem))?;
    let number = match value.view() {
        View::Int(number) => Some(Scalar::Int(number)),
        View::Float(number) => Some(Scalar::Float(number)),
        View::Tensor(tensor) if tensor.ndim() == 0 => Some(scalar_of(tensor)?),
        _ => None,
    };
    let kind = match number {
        Some(Scalar::Int(_)) => Formatted::Int,
        Some(Scalar::Float(_)) => Formatted::Float,
        _ => Formatted::Text,
    };
    spec.check(kind).map_err(|problem| unsuited(value, format, &problem))?;
    Ok(match number {
        Some(Scalar::Int(number)) => format_int(number, &spec),
        Some(Scalar::Float(number)) => format_float(number, &spec),
        Some(Scalar::Bool(truth)) => format_text(&truth.to_string(), &spec),
        None => format_text(&show(value)?, &spec),
    })
}

fn unsuited(value: Value, format: &str, problem: &str) -> Error {
    match value.view() {
        View::Tensor(tensor) if tensor.ndim() == 0 => {
            error!("dtype", "cannot format a {} tensor with `{format}`: {problem}", tensor.dtype())
        }
        View::Tensor(tensor) => error!("shape", "cannot format a tensor of shape {:?} with `{format}`", tensor.shape())
            .with_help("only a zero-dimensional tensor is a number; reduce it first, as with `mean()`"),
        _ => error!("value", "cannot format a {} with `{format}`: {problem}", value.ty().name()),
    }
}

fn format_text(text: &str, spec: &FormatSpec) -> String {
    let end = spec.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |(end, _)| end);
    pad("", &text[..end], spec, Align::Left)
}

fn format_int(number: i64, spec: &FormatSpec) -> String {
    let magnitude = number.unsigned_abs();
    let digits = match spec.style {
        Some(style) if style.is_for_floats() => return format_float(number as f64, spec),
        Some(Style::Hexadecimal) => format!("{magnitude:x}"),
        Some(Style::Binary) => format!("{magnitude:b}"),
        _ => magnitude.to_string(),
    };
    lay_out_number(number < 0, digits, spec)
}

fn format_float(number: f64, spec: &FormatSpec) -> String {
    let is_percent = spec.style == Some(Style::Percent);
    let magnitude = number.abs() * if is_percent { 100.0 } else { 1.0 };
    let precision = spec.precision.unwrap_or(6);
    let digits = match (float::non_finite(magnitude), spec.style) {
        (Some(name), _) => name.into(),
        (None, Some(Style::Fixed | Style::Percent)) => format!("{magnitude:.precision$}"),
        (None, Some(Style::Exponent)) => float::scientific(magnitude, precision),
        (None, Some(Style::General)) => float::general(magnitude, precision, false),
        (None, _) if spec.precision.is_some() => float::general(magnitude, precision, true),
        (None, _) => float::shortest(magnitude),
    };
    lay_out_number(number.is_sign_negative() && !number.is_nan(), digits + if is_percent { "%" } else { "" }, spec)
}

fn lay_out_number(is_negative: bool, mut digits: String, spec: &FormatSpec) -> String {
    let sign = match spec.sign {
        _ if is_negative => "-",
        Some(Sign::Plus) => "+",
        Some(Sign::Space) => " ",
        Some(Sign::Minus) | None => "",
    };
    let align = spec.align.unwrap_or(if spec.zero { Align::AfterSign } else { Align::Right });
    let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
    if spec.grouped && whole > 0 {
        // Zeros that pad a number are grouped like its other digits.
        let is_zero_padded = fill(spec) == '0' && align == Align::AfterSign;
        let width = if is_zero_padded { spec.width.saturating_sub(sign.len() + digits.len() - whole) } else { 0 };
        digits = grouped(&digits[..whole], width) + &digits[whole..];
    }
    pad(sign, &digits, spec, align)
}

fn grouped(digits: &str, width: usize) -> String {
    let mut reversed = Vec::new();
    for (count, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
        if count >= digits.len() && reversed.len() >= width {
            break;
        }
        reversed.extend((count > 0 && count % 3 == 0).then_some(','));
        reversed.push(digit);
    }
    reversed.into_iter().rev().collect()
}

fn fill(spec: &FormatSpec) -> char {
    spec.fill.unwrap_or(if spec.zero { '0' } else { ' ' })
}

fn pad(sign: &str, body: &str, spec: &FormatSpec, default_align: Align) -> String {
    let missing = spec.width.saturating_sub(sign.len() + body.chars().count());
    let (before, between) = match spec.align.unwrap_or(default_align) {
        Align::Left => (0, 0),
        Align::Right => (missing, 0),
        Align::Center => (missing / 2, 0),
        Align::AfterSign => (0, missing),
    };
    let padding = |count| std::iter::repeat_n(fill(spec), count);
    let start = padding(before).chain(sign.chars()).chain(padding(between));
    start.chain(body.chars()).chain(padding(missing - before - between)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected texts are Python's.
    #[test]
    fn floats_have_pythons_digits() {
        for (number, format, expected) in [
            (1e16, "", "1e+16"),
            (1e15, "", "1000000000000000.0"),
            (5e-324, "", "5e-324"),
            (-0.0, "", "-0.0"),
            (2.5, ".0f", "2"),
            (0.125, ".1e", "1.2e-01"),
            (99.96, ".3", "1e+02"),
            (12.0, ".3", "12.0"),
            (999999.5, "g", "1e+06"),
            (0.0, "g", "0"),
            (-1234.5, "011,.1f", "-0,001,234.5"),
            (1234567.0, ",", "1,234,567.0"),
            (f64::INFINITY, "06,.1%", "00inf%"),
            (-f64::NAN, "*^+6", "*+nan*"),
        ] {
            assert_eq!(format_float(number, &FormatSpec::parse(format).unwrap()), expected, "{number} with `{format}`");
        }
    }
}
