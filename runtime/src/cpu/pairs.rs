//! Loops for arithmetic on floats. They can do two steps at once, so that the first result never leaves its register,
//! and unlike other loops they may write over one of their inputs.

use std::ops::{Add, Div, Mul, Sub};
use std::sync::atomic::{Ordering, compiler_fence};

use super::simd::vectorized;
use super::tile::TileFn;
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

/// The loop for one step in a float lane.
pub(super) fn single(lane: DType, step: Arithmetic) -> TileFn {
    fn row<F: Number>() -> [TileFn; 5] {
        [one::<F, 0>, one::<F, 1>, one::<F, 2>, one::<F, 3>, one::<F, 4>]
    }
    (if lane == DType::Float32 { row::<f32>() } else { row::<f64>() })[step as usize]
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
unsafe fn one<F: Number, const STEP: usize>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe { in_blocks(output, &inputs, count, |a: F, b, _| Arithmetic::ALL[STEP].apply(a, b)) }
}

/// A [`TileFn`].
unsafe fn both<F: Number, const FIRST: usize, const SECOND: usize>(
    output: *mut u8,
    inputs: [*const u8; 3],
    count: usize,
) {
    let meaning = |a: F, b, c| Arithmetic::ALL[SECOND].apply(Arithmetic::ALL[FIRST].apply(a, b), c);
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe { in_blocks(output, &inputs, count, meaning) }
}

/// Reads a whole block before it writes any of it, so it vectorises with no test for overlap.
#[inline(always)]
unsafe fn in_blocks<F: Number>(
    output: *mut u8,
    inputs: &[*const u8; 3],
    count: usize,
    meaning: impl Fn(F, F, F) -> F + Copy,
) {
    #[inline(always)]
    unsafe fn block<F: Number, const N: usize>(places: [*mut F; 4], at: usize, meaning: impl Fn(F, F, F) -> F) {
        // SAFETY: the caller's promise.
        unsafe {
            let read = |input: usize| places[input].add(at).cast::<[F; N]>().read();
            let (mut a, b, c) = (read(1), read(2), read(3));
            for lane in 0..N {
                a[lane] = meaning(a[lane], b[lane], c[lane]);
            }
            places[0].add(at).cast::<[F; N]>().write(a);
        }
    }
    let places =
        move || [output, inputs[0].cast_mut(), inputs[1].cast_mut(), inputs[2].cast_mut()].map(<*mut u8>::cast);
    let whole = count / 16 * 16;
    // SAFETY: the blocks cover the `count` elements, once.
    unsafe {
        if whole > 0 {
            vectorized(
                #[inline(always)]
                move || {
                    let places = places();
                    for index in 0..whole / 16 {
                        block::<F, 16>(places, 16 * index, meaning);
                        // Keeps the compiler from vectorising across blocks, with gathers, rather than within each.
                        compiler_fence(Ordering::SeqCst);
                    }
                },
            );
        }
        if count & 8 != 0 {
            block::<F, 8>(places(), whole, meaning);
        }
        if count & 4 != 0 {
            block::<F, 4>(places(), count & !7, meaning);
        }
        if count & 2 != 0 {
            block::<F, 2>(places(), count & !3, meaning);
        }
        if count & 1 != 0 {
            block::<F, 1>(places(), count & !1, meaning);
        }
    }
}
