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
    /// `(k, q)` such that `exp(self)` is `2^k * (1 + q)`.
    fn split_exp(self) -> (i32, Self);
    fn power_of_two(k: i32) -> Self;
    fn simd_exp(self) -> Self;
    fn simd_log(self) -> Self;
    fn simd_log1p(self) -> Self;
    fn simd_tanh(self) -> Self;
    fn simd_erf(self) -> Self;
    fn power(self, exponent: Self) -> Self;
    fn floor_divide(self, divisor: Self) -> Self;
    fn floor_remainder(self, divisor: Self) -> Self;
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
     exp: $exp:tt, log: $log:tt, erf: $erf:tt, erfc: $erfc:tt) => {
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
            fn split_exp(self) -> (i32, Self) {
                // Adding this pushes the fraction out, which leaves the nearest integer in the low bits.
                const ROUNDER: $F = (3u64 << ($F::MANTISSA_DIGITS - 2)) as $F;
                let shifted = self.mul_add(std::$F::consts::LOG2_E, ROUNDER);
                let k = shifted - ROUNDER;
                let r = k.mul_add(-$ln2_low, k.mul_add(-$ln2_high, self));
                (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, (r * r).mul_add(polynomial!($F, r, $exp), r))
            }

            #[inline(always)]
            fn power_of_two(k: i32) -> Self {
                Self::from_bits((k.wrapping_add(Self::MAX_EXP - 1) as u32 as $Bits) << (Self::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn simd_exp(self) -> Self {
                let (k, q) = self.clamp($low, $high).split_exp();
                // Two steps reach both the subnormal results and the largest ones.
                (1.0 + q) * Self::power_of_two(k >> 1) * Self::power_of_two(k.wrapping_sub(k >> 1))
            }

            #[inline(always)]
            fn simd_log(self) -> Self {
                const FRACTION: u32 = $F::MANTISSA_DIGITS - 1;
                let is_subnormal = self < Self::MIN_POSITIVE;
                let bits = (self * if is_subnormal { (1u64 << FRACTION) as $F } else { 1.0 }).to_bits();
                let exponent = bits.wrapping_sub(std::$F::consts::FRAC_1_SQRT_2.to_bits()) as $Signed >> FRACTION;
                let f = Self::from_bits(bits.wrapping_sub((exponent as $Bits) << FRACTION)) - 1.0;
                let k = exponent as i32 as $F - if is_subnormal { FRACTION as $F } else { 0.0 };
                // log(1 + f) is 2 atanh(s).
                let s = f / (2.0 + f);
                let near = f - s * (f - s * s * polynomial!($F, s * s, $log));
                let finite = k.mul_add($ln2_high, k.mul_add($ln2_low, near));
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
                let (k, q) = (2.0 * self.abs().clamp(0.0, $tanh_limit)).split_exp();
                let scale = Self::power_of_two(k);
                let expm1 = scale.mul_add(q, scale - 1.0);
                (expm1 / (expm1 + 2.0)).copysign(self)
            }

            #[inline(always)]
            fn simd_erf(self) -> Self {
                let x = self.abs().clamp(0.0, $erf_limit);
                let near = x * polynomial!($F, x * x, $erf);
                let (k, q) = (-(x * x)).split_exp();
                let far = 1.0 - (1.0 + q) * Self::power_of_two(k) * polynomial!($F, 1.0 / (1.0 + x) - 0.375, $erfc);
                if x < 1.0 { near } else { far }.copysign(self)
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

// `exp` and `log` are Taylor series. `erf` is a Chebyshev fit of erf(x)/x in x², below 1; `erfc` is one of
// erfc(x) exp(x²) in 1/(1 + x) - 3/8, from there on.
real!(f32, u32, i32, index: 0, ln2: (0.693_359_4, -2.121_944_4e-4), exp_range: (-104.0, 89.0), saturation: (10.0, 4.0),
    exp: [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5],
    log: [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0],
    erf: [7.875875062685488e-5, -0.000801686428716587, 0.005189087423433974, -0.026854212010626412, 0.11283594715160218,
        -0.37612626666720334, std::f64::consts::FRAC_2_SQRT_PI],
    erfc: [0.5467057145835812, -0.15970328797036493, -0.43039192211932514, 0.45081388700820196, 1.0009214088966645,
        0.2962874389143122]
);

real!(f64, u64, i64, index: 1, ln2: (std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17), exp_range: (-746.0, 710.0),
    saturation: (20.0, 6.0),
    exp: [1.0 / 6227020800.0, 1.0 / 479001600.0, 1.0 / 39916800.0, 1.0 / 3628800.0, 1.0 / 362880.0, 1.0 / 40320.0,
        1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5],
    log: [2.0 / 21.0, 2.0 / 19.0, 2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0,
        2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0],
    erf: [5.957176147748911e-11, -1.1372848856791674e-9, 1.4659775274047436e-8, -1.6350312701054695e-7,
        1.6461000484121368e-6, -1.4925595266831182e-5, 0.0001205533111164271, -0.000854832698083379,
        0.0052239776248180145, -0.026866170645076792, 0.11283791670954879, -0.3761263890318375,
        std::f64::consts::FRAC_2_SQRT_PI],
    erfc: [81.14094623083139, 44.90443850680826, -10.696447675677394, 3.265615150249848, 0.6633533741515524,
        -3.000437111250666, 2.2998940136935464, -0.5315331332093773, -0.7421394886311659, 0.9506863440618067,
        -0.3756433120668768, -0.30630709460863786, 0.5265530885906734, -0.15296643245632058, -0.4298519073951672,
        0.4507740135113202, 1.0009190580015972, 0.2962874773692113]
);
