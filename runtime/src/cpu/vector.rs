//! Explicit vectors, for the kernels whose values must stay in registers.

use super::math::Lane;

/// Every method needs the instructions of its type, and addresses that hold the elements it touches.
pub(super) trait Vector<L: Lane>: Copy {
    const LANES: usize;
    /// How many make a row of a block of sums that fills the registers: 2 or 4.
    const WIDTH: usize;
    unsafe fn splat(x: L) -> Self;
    unsafe fn load(source: *const L) -> Self;
    unsafe fn store(self, target: *mut L);
    unsafe fn plus(self, other: Self) -> Self;
    unsafe fn times_plus(self, factor: Self, addend: Self) -> Self;
    /// The even lanes of both vectors, and the odd ones.
    unsafe fn unzip(self, other: Self) -> (Self, Self);
    /// Loads the first `count` lanes, or all if there are no more, and zeros the rest.
    unsafe fn load_first(source: *const L, count: usize) -> Self;
    unsafe fn store_first(self, target: *mut L, count: usize);
    /// `winner` in the lanes where this is NaN or above `best`, and `loser` in the others.
    unsafe fn if_beats(self, best: Self, winner: Self, loser: Self) -> Self;
    /// Any address will do.
    #[inline(always)]
    unsafe fn prefetch(_: *const L) {}

    /// Transposes a square of `LANES` by `LANES` elements.
    #[inline(always)]
    unsafe fn transpose(source: *const L, source_stride: usize, target: *mut L, target_stride: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let mut rows = [Self::splat(L::default()); 16];
            for (index, row) in rows.iter_mut().enumerate().take(Self::LANES) {
                *row = Self::load(source.add(index * source_stride));
            }
            // Each round rotates the bits of an element's position by one place.
            for _ in 0..Self::LANES.ilog2() {
                let before = rows;
                for pair in 0..Self::LANES / 2 {
                    (rows[pair], rows[Self::LANES / 2 + pair]) = before[2 * pair].unzip(before[2 * pair + 1]);
                }
            }
            for (index, row) in rows.iter().enumerate().take(Self::LANES) {
                row.store(target.add(index * target_stride));
            }
        }
    }
}

/// Work that is generic in its vector type.
pub(super) trait Vectorized<L: Lane> {
    /// Must be `#[inline(always)]`. The processor has the instructions of `V`.
    unsafe fn run<V: Vector<L>>(self);
}

/// Declares functions, generic in `L`, that each call an `#[inline(always)]` one with the widest vectors there are.
macro_rules! dispatched {
    ($($(#[$doc:meta])* $access:vis unsafe fn $name:ident = $inner:ident($($argument:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        $access unsafe fn $name<L: Lane>($($argument: $type),*) {
            struct Work<T>(T);
            impl<L: Lane> $crate::cpu::vector::Vectorized<L> for Work<($($type,)*)> {
                #[inline(always)]
                unsafe fn run<V: Vector<L>>(self) {
                    let ($($argument,)*) = self.0;
                    // SAFETY: the promises of both callers.
                    unsafe { $inner::<L, V>($($argument),*) }
                }
            }
            $crate::cpu::vector::dispatch::<L>(Work(($($argument,)*)));
        }
    )*};
}
pub(super) use dispatched;

/// Runs `work` with the widest vectors there are.
pub(super) fn dispatch<L: Lane>(work: impl Vectorized<L>) {
    #[cfg(target_arch = "x86_64")]
    let Some(work) = x86::dispatch(work) else { return };
    // SAFETY: arrays need no particular instructions.
    unsafe { if size_of::<L>() == 4 { work.run::<[L; 4]>() } else { work.run::<[L; 2]>() } }
}

/// Sixteen bytes, which the compiler maps to NEON or SSE.
impl<L: Lane, const N: usize> Vector<L> for [L; N] {
    const LANES: usize = N;
    const WIDTH: usize = if cfg!(target_arch = "aarch64") { 4 } else { 2 };

    #[inline(always)]
    unsafe fn splat(x: L) -> Self {
        [x; N]
    }

    #[inline(always)]
    unsafe fn load(source: *const L) -> Self {
        // SAFETY: the caller's promise.
        unsafe { source.cast::<Self>().read() }
    }

    #[inline(always)]
    unsafe fn store(self, target: *mut L) {
        // SAFETY: the caller's promise.
        unsafe { target.cast::<Self>().write(self) }
    }

    #[inline(always)]
    unsafe fn load_first(source: *const L, count: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            match count >= N {
                true => Self::load(source),
                false => std::array::from_fn(|lane| if lane < count { source.add(lane).read() } else { L::default() }),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_first(self, target: *mut L, count: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match count >= N {
                true => self.store(target),
                false => (0..N).filter(|&lane| lane < count).for_each(|lane| target.add(lane).write(self[lane])),
            }
        }
    }

    #[inline(always)]
    unsafe fn if_beats(self, best: Self, winner: Self, loser: Self) -> Self {
        let beats = |lane: usize| (self[lane] > best[lane]) | super::math::is_nan(self[lane]);
        std::array::from_fn(|lane| if beats(lane) { winner[lane] } else { loser[lane] })
    }

    #[inline(always)]
    unsafe fn plus(self, other: Self) -> Self {
        std::array::from_fn(|lane| self[lane].plus(other[lane]))
    }

    #[inline(always)]
    unsafe fn times_plus(self, factor: Self, addend: Self) -> Self {
        // The baseline of x86 has no fused instruction, and emulating one is far too slow.
        std::array::from_fn(|lane| match cfg!(target_arch = "x86_64") {
            true => self[lane].times(factor[lane]).plus(addend[lane]),
            false => self[lane].times_plus(factor[lane], addend[lane]),
        })
    }

    #[inline(always)]
    unsafe fn unzip(self, other: Self) -> (Self, Self) {
        let pick = |at: usize| if at < N { self[at] } else { other[at - N] };
        (std::array::from_fn(|lane| pick(2 * lane)), std::array::from_fn(|lane| pick(2 * lane + 1)))
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute_copy;

    use super::super::simd::{Level, level};
    use super::{Lane, Vector, Vectorized};

    /// Gives the work back if there is nothing better than the baseline for it.
    pub(super) fn dispatch<L: Lane, W: Vectorized<L>>(work: W) -> Option<W> {
        #[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw")]
        fn avx512<L: Lane>(work: impl Vectorized<L>) {
            // SAFETY: the features are enabled, and the vector's lanes are as wide as `L`, which is a float.
            unsafe { if const { size_of::<L>() == 4 } { work.run::<__m512>() } else { work.run::<__m512d>() } }
        }
        #[target_feature(enable = "avx2,fma")]
        fn avx2<L: Lane>(work: impl Vectorized<L>) {
            // SAFETY: as above.
            unsafe { if const { size_of::<L>() == 4 } { work.run::<__m256>() } else { work.run::<__m256d>() } }
        }
        match level() {
            _ if const { L::INDEX == i64::INDEX } => return Some(work),
            Level::Baseline => return Some(work),
            // SAFETY: `level` found these features.
            Level::Avx512 => unsafe { avx512(work) },
            // SAFETY: as above.
            Level::Avx2 => unsafe { avx2(work) },
        }
        None
    }

    /// Each is only ever used with `L` as its own float type.
    macro_rules! vectors {
        ($($V:ident: $lanes:expr, $width:expr, $splat:ident $load:ident $store:ident $add:ident $fma:ident,
            $masks:ident!($($masked:tt)*),
            |$a:ident, $b:ident| $unzip:expr;)*) => {$(
            #[allow(unsafe_op_in_unsafe_fn)]
            impl<L: Lane> Vector<L> for $V {
                const LANES: usize = $lanes;
                const WIDTH: usize = $width;
                #[inline(always)]
                unsafe fn splat(x: L) -> Self { $splat(x.cast()) }
                #[inline(always)]
                unsafe fn load(source: *const L) -> Self { $load(source.cast()) }
                #[inline(always)]
                unsafe fn store(self, target: *mut L) { $store(target.cast(), self) }
                #[inline(always)]
                unsafe fn plus(self, other: Self) -> Self { $add(self, other) }
                #[inline(always)]
                unsafe fn times_plus(self, factor: Self, addend: Self) -> Self { $fma(self, factor, addend) }
                #[inline(always)]
                unsafe fn unzip(self, $b: Self) -> (Self, Self) { let $a = self; $unzip }
                $masks!($($masked)*);
                #[inline(always)]
                unsafe fn prefetch(address: *const L) { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
            }
        )*};
    }

    /// The methods that choose lanes, for AVX-512.
    macro_rules! bit_masks {
        ($load:ident $store:ident $compare:ident $blend:ident) => {
            #[inline(always)]
            unsafe fn load_first(source: *const L, count: usize) -> Self {
                $load(FIRST_BITS[count.min(16)] as _, source.cast())
            }
            #[inline(always)]
            unsafe fn store_first(self, target: *mut L, count: usize) {
                $store(target.cast(), FIRST_BITS[count.min(16)] as _, self)
            }
            #[inline(always)]
            unsafe fn if_beats(self, best: Self, winner: Self, loser: Self) -> Self {
                $blend($compare::<_CMP_GT_OQ>(self, best) | $compare::<_CMP_UNORD_Q>(self, self), loser, winner)
            }
        };
    }

    /// The same for AVX2, whose masked accesses are slower than plain ones.
    macro_rules! lane_masks {
        ($load:ident $store:ident $compare:ident $blend:ident $or:ident) => {
            #[inline(always)]
            unsafe fn load_first(source: *const L, count: usize) -> Self {
                match count >= 32 / size_of::<L>() {
                    true => <Self as Vector<L>>::load(source),
                    false => $load(source.cast(), first_bytes(count * size_of::<L>())),
                }
            }
            #[inline(always)]
            unsafe fn store_first(self, target: *mut L, count: usize) {
                match count >= 32 / size_of::<L>() {
                    true => self.store(target),
                    false => $store(target.cast(), first_bytes(count * size_of::<L>()), self),
                }
            }
            #[inline(always)]
            unsafe fn if_beats(self, best: Self, winner: Self, loser: Self) -> Self {
                $blend(loser, winner, $or($compare::<_CMP_GT_OQ>(self, best), $compare::<_CMP_UNORD_Q>(self, self)))
            }
        };
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn first_bytes(count: usize) -> __m256i {
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28))
    }

    const FIRST_BITS: [u16; 17] =
        [0, 1, 3, 7, 0xf, 0x1f, 0x3f, 0x7f, 0xff, 0x1ff, 0x3ff, 0x7ff, 0xfff, 0x1fff, 0x3fff, 0x7fff, 0xffff];
    const EVEN_32: [i32; 16] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];
    const ODD_32: [i32; 16] = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31];
    const EVEN_64: [i64; 8] = [0, 2, 4, 6, 8, 10, 12, 14];
    const ODD_64: [i64; 8] = [1, 3, 5, 7, 9, 11, 13, 15];
    /// Swaps the two middle quarters of 256 bits.
    const MIDDLE: i32 = 0b11_01_10_00;

    #[inline]
    #[target_feature(enable = "avx2")]
    fn swap_middle(x: __m256) -> __m256 {
        _mm256_castpd_ps(_mm256_permute4x64_pd::<MIDDLE>(_mm256_castps_pd(x)))
    }

    vectors! {
        __m512: 16, 4, _mm512_set1_ps _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_fmadd_ps,
            bit_masks!(_mm512_maskz_loadu_ps _mm512_mask_storeu_ps _mm512_cmp_ps_mask _mm512_mask_blend_ps),
            |a, b| (
                _mm512_permutex2var_ps(a, transmute_copy(&EVEN_32), b),
                _mm512_permutex2var_ps(a, transmute_copy(&ODD_32), b),
            );
        __m512d: 8, 4, _mm512_set1_pd _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_fmadd_pd,
            bit_masks!(_mm512_maskz_loadu_pd _mm512_mask_storeu_pd _mm512_cmp_pd_mask _mm512_mask_blend_pd),
            |a, b| (
                _mm512_permutex2var_pd(a, transmute_copy(&EVEN_64), b),
                _mm512_permutex2var_pd(a, transmute_copy(&ODD_64), b),
            );
        __m256: 8, 2, _mm256_set1_ps _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_fmadd_ps,
            lane_masks!(_mm256_maskload_ps _mm256_maskstore_ps _mm256_cmp_ps _mm256_blendv_ps _mm256_or_ps),
            |a, b| (
                swap_middle(_mm256_shuffle_ps::<0b10_00_10_00>(a, b)),
                swap_middle(_mm256_shuffle_ps::<0b11_01_11_01>(a, b)),
            );
        __m256d: 4, 2, _mm256_set1_pd _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_fmadd_pd,
            lane_masks!(_mm256_maskload_pd _mm256_maskstore_pd _mm256_cmp_pd _mm256_blendv_pd _mm256_or_pd),
            |a, b| (
                _mm256_permute4x64_pd::<MIDDLE>(_mm256_unpacklo_pd(a, b)),
                _mm256_permute4x64_pd::<MIDDLE>(_mm256_unpackhi_pd(a, b)),
            );
    }
}
