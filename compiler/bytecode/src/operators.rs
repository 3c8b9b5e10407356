//! The operations on numbers that instructions carry as data.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    /// This and the next two fail on overflow.
    Add,
    Subtract,
    Multiply,
    /// Rounds toward minus infinity. Fails on a zero divisor (`value`) and on `MIN // -1` (`overflow`).
    FloorDivide,
    /// Has the divisor's sign. Fails on a zero divisor (`value`).
    Remainder,
    /// Fails on a negative exponent (`value`) and on overflow.
    Power,
    /// Both shifts fail on a negative count (`value`); 64 or more shifts every bit out.
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
    WrappingAdd,
    WrappingMultiply,
}

impl IntOp {
    pub fn can_fail(self) -> bool {
        use IntOp::*;
        !matches!(self, And | Or | Xor | Min | Max | WrappingAdd | WrappingMultiply)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntUnaryOp {
    /// This and `Abs` fail on the smallest `Int` (`overflow`).
    Negate,
    Abs,
    Invert,
    /// Of a `Bool`.
    Not,
}

impl IntUnaryOp {
    pub fn can_fail(self) -> bool {
        matches!(self, Self::Negate | Self::Abs)
    }
}

/// None of these fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// As in Python, except that a zero divisor gives `a / b` here and NaN for `Remainder`.
    FloorDivide,
    Remainder,
    Power,
    /// `if b < a { b } else { a }`
    Min,
    /// `if b > a { b } else { a }`
    Max,
    Atan2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatUnaryOp {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// Ties go to even.
    Round,
    Exp,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Tanh,
    Erf,
}

/// With a NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

/// What has a length that an instruction can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sequence {
    List,
    /// In code points.
    String,
}
