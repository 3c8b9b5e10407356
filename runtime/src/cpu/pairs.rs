//! Loops that do two arithmetic steps at once, so that the first result never leaves its register.

use std::ops::{Add, Div, Mul, Sub};

use super::tile::{TileFn, each};
use crate::DType;
use crate::expr::Op;
use crate::expr::primitives::{ADD, DIV, MUL, SQUARE, SUB};

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The first operand from the second.
    SubtractFrom,
}

trait Number: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {}
impl Number for f32 {}
impl Number for f64 {}

impl Arithmetic {
    const ALL: [Self; 5] = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::SubtractFrom];

    /// A step repeats its last input, which makes a square a product.
    pub(super) fn of(op: &Op) -> Option<Self> {
        let table = [(&ADD, Self::Add), (&SUB, Self::Subtract), (&MUL, Self::Multiply), (&DIV, Self::Divide)];
        table.into_iter().chain([(&SQUARE, Self::Multiply)]).find(|row| row.0 == op).map(|row| row.1)
    }

    #[inline(always)]
    fn apply<F: Number>(self, a: F, b: F) -> F {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::SubtractFrom => b - a,
        }
    }
}

/// The loop for `second(first(a, b), c)` in a float lane, or for `second(c, first(a, b))` if it is `swapped`.
pub(super) fn pair(lane: DType, first: Arithmetic, second: Arithmetic, swapped: bool) -> Option<TileFn> {
    fn row<F: Number, const FIRST: usize>() -> [TileFn; 5] {
        [both::<F, FIRST, 0>, both::<F, FIRST, 1>, both::<F, FIRST, 2>, both::<F, FIRST, 3>, both::<F, FIRST, 4>]
    }
    fn table<F: Number>() -> [[TileFn; 5]; 4] {
        [row::<F, 0>(), row::<F, 1>(), row::<F, 2>(), row::<F, 3>()]
    }
    let second = match second {
        Arithmetic::Subtract if swapped => Arithmetic::SubtractFrom,
        Arithmetic::Divide if swapped => return None,
        same => same,
    };
    let table = if lane == DType::Float32 { table::<f32>() } else { table::<f64>() };
    Some(table.get(first as usize)?[second as usize])
}

/// A [`TileFn`].
unsafe fn both<F: Number, const FIRST: usize, const SECOND: usize>(
    output: *mut u8,
    inputs: [*const u8; 3],
    count: usize,
) {
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe {
        each(
            output,
            inputs,
            count,
            #[inline(always)]
            |[a, b, c]: [F; 3]| Arithmetic::ALL[SECOND].apply(Arithmetic::ALL[FIRST].apply(a, b), c),
        );
    }
}
