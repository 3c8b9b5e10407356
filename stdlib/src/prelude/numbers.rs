//! The built-in functions of numbers, and reading numbers from text.

use std::num::IntErrorKind;

use aner_bytecode::{FloatOp, FloatUnaryOp, IntOp, IntUnaryOp};
use aner_compiler::library::Intrinsic;

use crate::native::{Result, error, native};
use crate::text::quoted;

/// The smaller number.
#[native(name = "min", sig = "(a: Int, b: Int) -> Int")]
const MIN_INT: Intrinsic = Intrinsic::Int(IntOp::Min);

/// The smaller number, or `a` if either is `nan`.
#[native(name = "min", sig = "(a: Float, b: Float) -> Float")]
const MIN_FLOAT: Intrinsic = Intrinsic::Float(FloatOp::Min);

/// The larger number.
#[native(name = "max", sig = "(a: Int, b: Int) -> Int")]
const MAX_INT: Intrinsic = Intrinsic::Int(IntOp::Max);

/// The larger number, or `a` if either is `nan`.
#[native(name = "max", sig = "(a: Float, b: Float) -> Float")]
const MAX_FLOAT: Intrinsic = Intrinsic::Float(FloatOp::Max);

/// The number without its sign.
#[native(name = "abs", sig = "(x: Int) -> Int")]
const ABS_INT: Intrinsic = Intrinsic::IntUnary(IntUnaryOp::Abs);

/// The number without its sign.
#[native(name = "abs", sig = "(x: Float) -> Float")]
const ABS_FLOAT: Intrinsic = Intrinsic::FloatUnary(FloatUnaryOp::Abs);

#[native(private, sig = "(text: String) -> Int")]
fn parse_int(text: &str) -> Result<i64> {
    bare_number(text).parse().map_err(|cause: std::num::ParseIntError| match cause.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
            error!("value", "{} does not fit in an Int, which has 64 bits", quoted(text))
        }
        _ if parse_float(text).is_ok_and(f64::is_finite) => {
            error!("value", "{} is not an integer", quoted(text)).with_help("`Int(Float(text))` drops the fraction")
        }
        _ => error!("value", "{} is not an integer", quoted(text)),
    })
}

#[native(private, sig = "(text: String) -> Float")]
fn parse_float(text: &str) -> Result<f64> {
    bare_number(text).parse().map_err(|_| error!("value", "{} is not a number", quoted(text)))
}

/// As in Python, a number may have spaces around it, and single underscores between its digits.
fn bare_number(text: &str) -> std::borrow::Cow<'_, str> {
    let text = text.trim();
    let is_digit = |c: char| c.is_ascii_digit();
    let is_between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    if text.contains('_') && text.match_indices('_').all(is_between_digits) {
        text.replace('_', "").into()
    } else {
        text.into()
    }
}
