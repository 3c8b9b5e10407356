//! Arithmetic on one element. The `simd_` functions have no calls or branches, so loops over them vectorise; they are
//! within a few units in the last place.

use std::ops::{Div, Sub};

use crate::Element;

/// A type that kernels compute in. Integers wrap.
pub(crate) trait Lane: Element {
    /// Its place in a table with one entry for each lane.
    const INDEX: usize;
    const LOWEST: Self;
    const HIGHEST: Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn times_plus(self, factor: Self, addend: Self) -> Self;
}

impl Lane for i64 {
    const INDEX: usize = 2;
    const LOWEST: Self = Self::MIN;
    const HIGHEST: Self = Self::MAX;
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.times(factor).plus(addend)
    }
}

#[inline(always)]
pub(crate) fn flag<L: Lane>(holds: bool) -> L {
    if holds { L::from_i64(1) } else { L::default() }
}

#[inline(always)]
pub(crate) fn is_nan<L: Lane>(x: L) -> bool {
    x.partial_cmp(&x).is_none()
}

/// The larger one, or NaN if either is.
#[inline(always)]
pub(crate) fn larger<L: Lane>(a: L, b: L) -> L {
    if (b > a) | is_nan(b) { b } else { a }
}

#[inline(always)]
pub(crate) fn smaller<L: Lane>(a: L, b: L) -> L {
    if (b < a) | is_nan(b) { b } else { a }
}

/// `b` is not zero.
pub(crate) fn floor_divide(a: i64, b: i64) -> i64 {
    a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0))
}

pub(crate) fn power(mut base: i64, mut exponent: i64) -> i64 {
    if exponent < 0 {
        return if base.unsigned_abs() == 1 { base.pow((exponent & 1) as u32) } else { 0 };
    }
    let mut result = 1;
    while exponent > 0 {
        result = if exponent & 1 == 1 { base.times(result) } else { result };
        (base, exponent) = (base.times(base), exponent >> 1);
    }
    result
}

pub(crate) trait Real: Lane + Sub<Output = Self> + Div<Output = Self> {
    /// The first half of `split_exp`: `k` in the low bits of a float, and what is left of `self` after `k * log(2)`.
    fn reduce_exp(self) -> [Self; 2];
    fn expand_exp(reduced: [Self; 2]) -> (i32, Self);
    /// `(k, q)` such that `exp(self)` is `2^k * (1 + q)`.
    #[inline(always)]
    fn split_exp(self) -> (i32, Self) {
        Self::expand_exp(self.reduce_exp())
    }
    fn power_of_two(k: i32) -> Self;
    fn simd_exp(self) -> Self;
    fn simd_expm1(self) -> Self;
    /// `combine(k, l)`, where `log(self)` is `k * log(2) + l`; or what every logarithm gives at the edges.
    fn logarithm(self, combine: impl Fn(Self, Self) -> Self) -> Self;
    fn simd_log(self) -> Self;
    fn simd_log2(self) -> Self;
    fn simd_log10(self) -> Self;
    /// The sine, some quarters of a turn ahead. NaN where the angle is too large for this method.
    fn simd_wave(self, quarters: u32) -> Self;
    fn root(self) -> Self;
    fn simd_log1p(self) -> Self;
    fn simd_tanh(self) -> Self;
    fn power(self, exponent: Self) -> Self;
    fn floor_divide(self, divisor: Self) -> Self;
    fn floor_remainder(self, divisor: Self) -> Self;
}

/// A function that is built around one exponential, in three stages.
pub(crate) trait Staged<F: Real> {
    fn exponent(x: F) -> F;
    /// Takes the `split_exp` of the exponent.
    fn middle(k: i32, q: F) -> F;
    fn end(x: F, middle: F) -> F;

    #[inline(always)]
    fn whole(x: F) -> F {
        let (k, q) = Self::exponent(x).split_exp();
        Self::end(x, Self::middle(k, q))
    }
}

pub(crate) struct Exp;
pub(crate) struct Sigmoid;
pub(crate) struct Tanh;
pub(crate) struct Erf;

macro_rules! staged {
    ($F:ident, $($Name:ident: |$x:ident| $exponent:expr, |$k:ident, $q:ident| $middle:expr,
        |$input:pat_param, $m:ident| $end:expr;)*) => {$(
        impl Staged<$F> for $Name {
            #[inline(always)]
            fn exponent($x: $F) -> $F { $exponent }
            #[inline(always)]
            fn middle($k: i32, $q: $F) -> $F { $middle }
            #[inline(always)]
            fn end($input: $F, $m: $F) -> $F { $end }
        }
    )*};
}

/// The size of `x`, but no more than `limit`. NaN stays.
macro_rules! at_most {
    ($x:expr, $limit:expr) => {
        if $x.abs() > $limit { $limit } else { $x.abs() }
    };
}

/// Adding this pushes the fraction out of a float with so many digits, and leaves the nearest integer in the low bits.
const fn rounder(digits: u32) -> u64 {
    3 << (digits - 2)
}

/// Horner's rule on coefficients from the highest power down.
macro_rules! polynomial {
    ($F:ident, $x:expr, [$first:expr $(, $rest:expr)* $(,)?]) => {{
        let (x, sum) = ($x, const { $first as f64 as $F });
        $(let sum = sum.mul_add(x, const { $rest as f64 as $F });)*
        sum
    }};
}

macro_rules! real {
    ($F:ident, $Bits:ident, $Signed:ident, index: $index:expr, ln2: ($ln2_high:expr, $ln2_low:expr),
     exp_range: ($low:expr, $high:expr), saturation: ($tanh_limit:expr, $erf_limit:expr),
     quarter_turn: $quarter_turn:expr, largest_angle: $largest_angle:expr,
     exp: $exp:tt, log: $log:tt, sin: $sin:tt, cos: $cos:tt, erf: $erf:tt, erfc: |$x:ident| $factor:expr, exp($exponent:expr)) => {
        staged! { $F,
            // Two steps reach both the subnormal results and the largest ones.
            Exp: |x| x.clamp($low, $high),
                |k, q| (1.0 + q) * $F::power_of_two(k >> 1) * $F::power_of_two(k.wrapping_sub(k >> 1)),
                |_, exp| exp;
            Sigmoid: |x| (-x).clamp(-4.0 * $tanh_limit, $high),
                |k, q| (1.0 + q).mul_add($F::power_of_two(k), 1.0),
                |_, sum| 1.0 / sum;
            Tanh: |x| at_most!(x + x, 2.0 * $tanh_limit),
                |k, q| $F::power_of_two(k).mul_add(q, $F::power_of_two(k) - 1.0),
                |x, expm1| (expm1 / (expm1 + 2.0)).copysign(x);
            Erf: |x| {
                    let $x = at_most!(x, $erf_limit);
                    $exponent
                },
                |k, q| $F::power_of_two(k).mul_add(q, $F::power_of_two(k)),
                |x, exp| {
                    let $x = at_most!(x, $erf_limit);
                    let (near, far) = ($x * polynomial!($F, $x * $x, $erf), 1.0 - exp * $factor);
                    if $x < 1.0 { near } else { far }.copysign(x)
                };
        }

        impl Lane for $F {
            const INDEX: usize = $index;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }
            #[inline(always)]
            fn times_plus(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }

        #[allow(clippy::unnecessary_cast)]
        impl Real for $F {
            #[inline(always)]
            fn reduce_exp(self) -> [Self; 2] {
                const ROUNDER: $F = rounder($F::MANTISSA_DIGITS) as $F;
                let shifted = self.mul_add(std::$F::consts::LOG2_E, ROUNDER);
                let k = shifted - ROUNDER;
                [shifted, k.mul_add(-$ln2_low, k.mul_add(-$ln2_high, self))]
            }

            #[inline(always)]
            fn expand_exp([shifted, r]: [Self; 2]) -> (i32, Self) {
                const ROUNDER: $F = rounder($F::MANTISSA_DIGITS) as $F;
                (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, (r * r).mul_add(polynomial!($F, r, $exp), r))
            }

            #[inline(always)]
            fn power_of_two(k: i32) -> Self {
                Self::from_bits((k.wrapping_add(Self::MAX_EXP - 1) as u32 as $Bits) << (Self::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn simd_exp(self) -> Self {
                Exp::whole(self)
            }

            #[inline(always)]
            fn simd_expm1(self) -> Self {
                let (k, q) = self.clamp(-4.0 * $tanh_limit, $high).split_exp();
                // Half of the scale is finite even where the result is nearly infinite.
                let half = Self::power_of_two(k.wrapping_sub(1));
                if k == 0 { q } else { 2.0 * half.mul_add(q, half - 0.5) }.copysign(self)
            }

            #[inline(always)]
            fn simd_log(self) -> Self {
                self.logarithm(|k, near| k.mul_add($ln2_high, k.mul_add($ln2_low, near)))
            }

            #[inline(always)]
            fn simd_log2(self) -> Self {
                self.logarithm(|k, near| near.mul_add(std::$F::consts::LOG2_E, k))
            }

            #[inline(always)]
            fn simd_log10(self) -> Self {
                use std::$F::consts::{LOG10_2, LOG10_E};
                const REST: $F = (std::f64::consts::LOG10_2 - LOG10_2 as f64 - 2.803_728_127_785_170_4e-18) as $F;
                self.logarithm(|k, near| k.mul_add(LOG10_2, near.mul_add(LOG10_E, k * REST)))
            }

            #[inline(always)]
            fn simd_wave(self, quarters: u32) -> Self {
                const ROUNDER: $F = rounder($F::MANTISSA_DIGITS) as $F;
                let shifted = self.mul_add(std::$F::consts::FRAC_2_PI, ROUNDER);
                let (k, [high, middle, low]) = (ROUNDER - shifted, $quarter_turn);
                let r = k.mul_add(low, k.mul_add(middle, k.mul_add(high, self)));
                let sin = if self == 0.0 { self } else { (r * r * r).mul_add(polynomial!($F, r * r, $sin), r) };
                let quarter = shifted.to_bits().wrapping_add(quarters.into());
                let wave = if quarter & 1 == 0 { sin } else { polynomial!($F, r * r, $cos) };
                let signed = Self::from_bits(wave.to_bits() ^ ((quarter & 2) << ($Bits::BITS - 2)));
                if self.abs() <= $largest_angle { signed } else { Self::NAN }
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn logarithm(self, combine: impl Fn(Self, Self) -> Self) -> Self {
                const FRACTION: u32 = $F::MANTISSA_DIGITS - 1;
                let is_subnormal = self < Self::MIN_POSITIVE;
                let bits = (self * if is_subnormal { (1u64 << FRACTION) as $F } else { 1.0 }).to_bits();
                let exponent = bits.wrapping_sub(std::$F::consts::FRAC_1_SQRT_2.to_bits()) as $Signed >> FRACTION;
                let f = Self::from_bits(bits.wrapping_sub((exponent as $Bits) << FRACTION)) - 1.0;
                let k = exponent as i32 as $F - if is_subnormal { FRACTION as $F } else { 0.0 };
                // log(1 + f) is 2 atanh(s).
                let s = f / (2.0 + f);
                let near = f - s * (f - s * s * polynomial!($F, s * s, $log));
                let finite = combine(k, near);
                let edge = if self == 0.0 {
                    Self::NEG_INFINITY
                } else if self < 0.0 {
                    Self::NAN
                } else {
                    self
                };
                if (self > 0.0) & (self < Self::INFINITY) { finite } else { edge }
            }

            #[inline(always)]
            fn simd_log1p(self) -> Self {
                let sum = 1.0 + self;
                let corrected = sum.simd_log() * (self / (sum - 1.0));
                if (sum == 1.0) | (sum == Self::INFINITY) { self } else { corrected }
            }

            #[inline(always)]
            fn simd_tanh(self) -> Self {
                Tanh::whole(self)
            }

            #[inline(always)]
            fn power(self, exponent: Self) -> Self {
                match exponent {
                    1.0 => self,
                    2.0 => self * self,
                    3.0 => self * self * self,
                    _ => self.powf(exponent),
                }
            }

            fn floor_divide(self, divisor: Self) -> Self {
                if divisor == 0.0 {
                    return self / divisor;
                }
                let truncated = self % divisor;
                let borrows = truncated != 0.0 && (divisor < 0.0) != (truncated < 0.0);
                let quotient = (self - truncated) / divisor - flag::<Self>(borrows);
                if quotient == 0.0 {
                    quotient.copysign(self / divisor)
                } else {
                    quotient.floor() + flag::<Self>(quotient - quotient.floor() > 0.5)
                }
            }

            fn floor_remainder(self, divisor: Self) -> Self {
                let truncated = self % divisor;
                if truncated != 0.0 && (divisor < 0.0) != (truncated < 0.0) { truncated + divisor } else { truncated }
            }
        }
    };
}

// The series with fractions are Taylor's; the others are fits. `erf` is erf(x)/x in x², below 1, and `erfc` takes over
// from there.
real!(f32, u32, i32, index: 0, ln2: (0.693_359_4, -2.121_944_4e-4), exp_range: (-104.0, 89.0), saturation: (10.0, 4.0),
    quarter_turn: [std::f32::consts::FRAC_PI_2, -4.371_139e-8, -1.715_124_5e-15], largest_angle: 1e5,
    exp: [0.001388252156037273, 0.008366520682192322, 0.041667199861738474, 0.16666543620221436, 0.4999999815403169],
    log: [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0],
    sin: [1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0],
    cos: [-1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0],
    erf: [7.875875062685488e-5, -0.000801686428716587, 0.005189087423433974, -0.026854212010626412, 0.11283594715160218,
        -0.37612626666720334, std::f64::consts::FRAC_2_SQRT_PI],
    erfc: |x| 1.0, exp(polynomial!(f32, x - 1.0, [-0.0011572209283037121, 0.009045741794749734, -0.0410445537979412,
        -0.8432203606859001, -2.638959273632241, -1.849605596515896]))
);

real!(f64, u64, i64, index: 1, ln2: (std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17), exp_range: (-746.0, 710.0),
    saturation: (20.0, 6.0),
    quarter_turn: [std::f64::consts::FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33],
    largest_angle: 1e9,
    exp: [1.0 / 6227020800.0, 1.0 / 479001600.0, 1.0 / 39916800.0, 1.0 / 3628800.0, 1.0 / 362880.0, 1.0 / 40320.0,
        1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5],
    log: [2.0 / 21.0, 2.0 / 19.0, 2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0,
        2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0],
    sin: [1.0 / 355687428096000.0, -1.0 / 1307674368000.0, 1.0 / 6227020800.0, -1.0 / 39916800.0, 1.0 / 362880.0,
        -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0],
    cos: [1.0 / 20922789888000.0, -1.0 / 87178291200.0, 1.0 / 479001600.0, -1.0 / 3628800.0, 1.0 / 40320.0,
        -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0],
    erf: [5.957176147748911e-11, -1.1372848856791674e-9, 1.4659775274047436e-8, -1.6350312701054695e-7,
        1.6461000484121368e-6, -1.4925595266831182e-5, 0.0001205533111164271, -0.000854832698083379,
        0.0052239776248180145, -0.026866170645076792, 0.11283791670954879, -0.3761263890318375,
        std::f64::consts::FRAC_2_SQRT_PI],
    erfc: |x| polynomial!(f64, 1.0 / (1.0 + x) - 0.375,
        [81.14094623083139, 44.90443850680826, -10.696447675677394, 3.265615150249848, 0.6633533741515524,
        -3.000437111250666, 2.2998940136935464, -0.5315331332093773, -0.7421394886311659, 0.9506863440618067,
        -0.3756433120668768, -0.30630709460863786, 0.5265530885906734, -0.15296643245632058, -0.4298519073951672,
        0.4507740135113202, 1.0009190580015972, 0.2962874773692113]), exp(-(x * x))
);
