//! What each operation on numbers means. The interpreter, the JIT's slow paths and its constant folding all use these.

use aner_bytecode::{Comparison, FloatOp, FloatUnaryOp, IntOp, IntUnaryOp};

use crate::Error;

/// The result, or nothing where [`int_error`] says why.
#[inline(always)]
pub fn int(op: IntOp, a: i64, b: i64) -> Option<i64> {
    match op {
        IntOp::Add => a.checked_add(b),
        IntOp::Subtract => a.checked_sub(b),
        IntOp::Multiply => a.checked_mul(b),
        IntOp::FloorDivide => a.checked_div(b).map(|quotient| quotient - i64::from(a % b != 0 && (a ^ b) < 0)),
        IntOp::Remainder => {
            let rest = (b != 0).then(|| a.wrapping_rem(b))?;
            Some(if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest })
        }
        IntOp::Power => power(a, b),
        IntOp::ShiftLeft => (b >= 0).then(|| if b < 64 { a << b } else { 0 }),
        IntOp::ShiftRight => (b >= 0).then(|| a >> b.min(63)),
        IntOp::And => Some(a & b),
        IntOp::Or => Some(a | b),
        IntOp::Xor => Some(a ^ b),
        IntOp::Min => Some(a.min(b)),
        IntOp::Max => Some(a.max(b)),
        IntOp::WrappingAdd => Some(a.wrapping_add(b)),
        IntOp::WrappingMultiply => Some(a.wrapping_mul(b)),
    }
}

fn power(base: i64, exponent: i64) -> Option<i64> {
    // Past 64, only 0, 1 and -1 have a power that fits, and only the exponent's parity matters to them.
    base.checked_pow(u32::try_from(exponent.min(64 + (exponent & 1))).ok()?)
}

#[cold]
pub fn int_error(op: IntOp, a: i64, b: i64) -> Error {
    let symbol = match op {
        IntOp::Add => "+",
        IntOp::Subtract => "-",
        IntOp::Multiply => "*",
        IntOp::FloorDivide => "//",
        IntOp::Remainder => "%",
        IntOp::Power => "**",
        IntOp::ShiftLeft => "<<",
        IntOp::ShiftRight => ">>",
        _ => unreachable!("{op:?} never fails"),
    };
    let expression = if a < 0 && op == IntOp::Power { format!("({a}) ** {b}") } else { format!("{a} {symbol} {b}") };
    match op {
        IntOp::FloorDivide | IntOp::Remainder if b == 0 => Error::new("value", format!("{expression} divides by zero")),
        IntOp::Power if b < 0 => Error::new("value", format!("{expression} raises an Int to a negative power"))
            .with_help("make the base a Float"),
        IntOp::ShiftLeft | IntOp::ShiftRight => Error::new("value", format!("{expression} shifts by a negative count")),
        _ => overflow(&expression),
    }
}

fn overflow(expression: &str) -> Error {
    Error::new("overflow", format!("{expression} overflows an Int"))
        .with_help("an Int has 64 bits; a Float holds larger numbers")
}

#[inline(always)]
pub fn int_unary(op: IntUnaryOp, a: i64) -> Option<i64> {
    match op {
        IntUnaryOp::Negate => a.checked_neg(),
        IntUnaryOp::Abs => a.checked_abs(),
        IntUnaryOp::Invert => Some(!a),
        IntUnaryOp::Not => Some(a ^ 1),
    }
}

#[cold]
pub fn int_unary_error(op: IntUnaryOp, a: i64) -> Error {
    overflow(&if op == IntUnaryOp::Abs { format!("abs({a})") } else { format!("-({a})") })
}

/// The floats that truncate to an `Int`.
pub const INT_RANGE: std::ops::Range<f64> = i64::MIN as f64..-(i64::MIN as f64);

#[inline(always)]
pub fn float_to_int(x: f64) -> Option<i64> {
    INT_RANGE.contains(&x).then_some(x as i64)
}

#[cold]
pub fn float_to_int_error(x: f64) -> Error {
    if x.is_nan() {
        Error::new("value", "nan cannot be converted to an Int")
    } else {
        Error::new("overflow", format!("{x:e} is out of range for an Int"))
    }
}

#[inline(always)]
pub fn float(op: FloatOp, a: f64, b: f64) -> f64 {
    match op {
        FloatOp::Add => a + b,
        FloatOp::Subtract => a - b,
        FloatOp::Multiply => a * b,
        FloatOp::Divide => a / b,
        FloatOp::FloorDivide => floor_divide(a, b),
        FloatOp::Remainder => remainder(a, b),
        FloatOp::Power if b == 2.0 => a * a,
        FloatOp::Power => a.powf(b),
        FloatOp::Min => std::hint::select_unpredictable(b < a, b, a),
        FloatOp::Max => std::hint::select_unpredictable(b > a, b, a),
        FloatOp::Atan2 => a.atan2(b),
    }
}

fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        0.0 => 0f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    }
}

/// Starts from the exact remainder, since `(a / b).floor()` is wrong where the division rounds up.
fn floor_divide(a: f64, b: f64) -> f64 {
    if b == 0.0 {
        return a / b;
    }
    let rest = a % b;
    let quotient = (a - rest) / b - f64::from(rest != 0.0 && (rest < 0.0) != (b < 0.0));
    if quotient == 0.0 {
        return 0f64.copysign(a / b);
    }
    let whole = quotient.floor();
    if quotient - whole > 0.5 { whole + 1.0 } else { whole }
}

#[inline(always)]
pub fn float_unary(op: FloatUnaryOp, x: f64) -> f64 {
    match op {
        FloatUnaryOp::Negate => -x,
        FloatUnaryOp::Abs => x.abs(),
        FloatUnaryOp::Sqrt => x.sqrt(),
        FloatUnaryOp::Floor => x.floor(),
        FloatUnaryOp::Ceil => x.ceil(),
        FloatUnaryOp::Round => x.round_ties_even(),
        FloatUnaryOp::Exp => x.exp(),
        FloatUnaryOp::Log => x.ln(),
        FloatUnaryOp::Log2 => x.log2(),
        FloatUnaryOp::Log10 => x.log10(),
        FloatUnaryOp::Sin => x.sin(),
        FloatUnaryOp::Cos => x.cos(),
        FloatUnaryOp::Tan => x.tan(),
        FloatUnaryOp::Asin => x.asin(),
        FloatUnaryOp::Acos => x.acos(),
        FloatUnaryOp::Atan => x.atan(),
        FloatUnaryOp::Tanh => x.tanh(),
        FloatUnaryOp::Erf => libm::erf(x),
    }
}

#[inline(always)]
pub fn compare<T: PartialOrd>(op: Comparison, a: T, b: T) -> bool {
    match op {
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
        Comparison::Less => a < b,
        Comparison::LessEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterEqual => a >= b,
    }
}
