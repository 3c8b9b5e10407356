//! How compiled code describes an element-wise expression to the library, which runs it in one pass.

use std::fmt;

use super::TensorOperator;

/// What the compiler may assume about a native of the tensor module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// With this many arguments and defaults for the rest, it can be a step of a formula.
    Elementwise(usize),
    /// With one argument and defaults for the rest, it can be the last step of a formula.
    Total,
    /// It writes to no tensor and calls nothing back, so element-wise work can wait until after it.
    Harmless,
    Opaque,
}

/// A formula is a row of these, in postfix order. It travels as text, with a space after each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step<'a> {
    /// The operand in this slot, as the updates so far have left it.
    Operand(usize),
    /// An operand that the program never uses again. If nothing else holds it, the result may take its memory.
    Temporary(usize),
    Int(i64),
    Float(f64),
    Operator(TensorOperator),
    Function(&'a str),
    /// Writes the value to the tensor in this slot.
    Update(usize),
}

impl<'a> Step<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (sigil, rest) = text.split_at_checked(1)?;
        Some(match sigil {
            "$" => Step::Operand(rest.parse().ok()?),
            "^" => Step::Temporary(rest.parse().ok()?),
            "#" => Step::Int(rest.parse().ok()?),
            "~" => Step::Float(rest.parse().ok()?),
            "@" => Step::Operator(*TensorOperator::ALL.get(rest.parse::<usize>().ok()?)?),
            "=" => Step::Update(rest.parse().ok()?),
            _ => Step::Function(text),
        })
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Step::Operand(slot) => write!(f, "${slot}"),
            Step::Temporary(slot) => write!(f, "^{slot}"),
            Step::Int(value) => write!(f, "#{value}"),
            Step::Float(value) => write!(f, "~{value:e}"),
            Step::Operator(operator) => write!(f, "@{}", operator as usize),
            Step::Function(name) => f.write_str(name),
            Step::Update(slot) => write!(f, "={slot}"),
        }
    }
}
