//! Loops over one tile for the functions that take more than a single pass.

use std::mem::MaybeUninit;
use std::slice;

use super::math::{Real, Staged, is_nan};
use super::simd::vectorized;
use super::tile::{Aligned, TILE, each};

/// A `TileFn` with a pass for each stage. In one pass, the chain of dependent instructions is so long that the
/// processor cannot look far enough ahead to stay busy.
pub(crate) unsafe fn in_stages<F: Real, S: Staged<F>>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    let (source, output) = (inputs[0].cast::<F>(), output.cast::<F>());
    assert!(count <= TILE);
    vectorized(
        #[inline(always)]
        move || {
            let scales = &mut Aligned([MaybeUninit::<F>::uninit(); TILE]).0;
            // SAFETY: the promise of a `TileFn`'s caller; each pass reads what the one before it wrote.
            unsafe {
                for (at, scale) in scales[..count].iter_mut().enumerate() {
                    let reduced = S::exponent(source.add(at).read()).reduce_exp();
                    scale.write(reduced[0]);
                    output.add(at).write(reduced[1]);
                }
                for (at, scale) in scales[..count].iter().enumerate() {
                    let (k, q) = F::expand_exp([scale.assume_init(), output.add(at).read()]);
                    output.add(at).write(S::middle(k, q));
                }
                for at in 0..count {
                    output.add(at).write(S::end(source.add(at).read(), output.add(at).read()));
                }
            }
        },
    );
}

/// The body of a `TileFn` whose vectorised form covers the usual arguments only, and gives NaN for the others.
#[inline(always)]
unsafe fn mended<F: Real, const N: usize>(
    (output, inputs, count): (*mut u8, [*const u8; 3], usize),
    usual: impl Fn([F; N]) -> F,
    exact: fn([F; N]) -> F,
) {
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe {
        each(output, inputs, count, usual);
        let results = slice::from_raw_parts_mut(output.cast::<F>(), count);
        if has_nan(results) {
            for (at, result) in results.iter_mut().enumerate().filter(|(_, result)| is_nan(**result)) {
                *result = exact(std::array::from_fn(|input| inputs[input].cast::<F>().add(at).read()));
            }
        }
    }
}

fn has_nan<F: Real>(values: &[F]) -> bool {
    vectorized(
        #[inline(always)]
        move || values.iter().fold(false, |found, &x| found | is_nan(x)),
    )
}

/// The sine, `QUARTERS` of a turn ahead: 1 gives the cosine. It is a `TileFn`.
pub(crate) unsafe fn wave<F: Real, const QUARTERS: u32>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe {
        mended(
            (output, inputs, count),
            #[inline(always)]
            |[x]: [F; 1]| x.simd_wave(QUARTERS),
            |[x]| F::from_f64(if QUARTERS == 0 { x.cast::<f64>().sin() } else { x.cast::<f64>().cos() }),
        );
    }
}

/// A `TileFn`. Only `f32` is vectorised, as only it has a wider type to carry the logarithm.
pub(crate) unsafe fn power<F: Real>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    #[inline(always)]
    fn widely([base, exponent]: [f32; 2]) -> f32 {
        let size = (f64::from(base.abs()).simd_log() * f64::from(exponent)).simd_exp() as f32;
        let (is_whole, is_even) = (exponent.trunc() == exponent, (exponent * 0.5).trunc() == exponent * 0.5);
        let signed = if is_whole & !is_even { size.copysign(base) } else { size };
        if (base < 0.0) & !is_whole { f32::NAN } else { signed }
    }
    // SAFETY: the promise of a `TileFn`'s caller.
    unsafe {
        match size_of::<F>() {
            4 => mended((output, inputs, count), widely, |[base, exponent]| base.powf(exponent)),
            _ => each(output, inputs, count, |[base, exponent]: [F; 2]| base.power(exponent)),
        }
    }
}

/// A `TileFn` whose exponents are all the same, and are at least one in number.
pub(crate) unsafe fn power_of_number<F: Real>(output: *mut u8, inputs: [*const u8; 3], count: usize) {
    let one = F::from_i64(1);
    macro_rules! by_exponent {
        ($x:ident, $($exponent:pat => $meaning:expr),*) => {
            // SAFETY: the promise of a `TileFn`'s caller.
            unsafe {
                match inputs[1].cast::<F>().read().cast::<f64>() {
                    $($exponent => each(output, inputs, count, #[inline(always)] move |[$x]: [F; 1]| $meaning),)*
                    _ => power::<F>(output, inputs, count),
                }
            }
        };
    }
    by_exponent!(x, 1.0 => x, 2.0 => x.times(x), 3.0 => x.times(x).times(x), 0.5 => x.root(), -0.5 => one / x.root(),
        -1.0 => one / x, -2.0 => one / x.times(x));
}
