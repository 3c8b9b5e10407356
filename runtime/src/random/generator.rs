//! The Mersenne Twister, and the way PyTorch's CPU generator turns its words into numbers.

use std::f64::consts::TAU;

use crate::cpu::simd::vectorized;
use crate::{DType, Result, Tensor};

const WORDS: usize = 624;
const REACH: usize = 397;
/// The words, the position, whether there is a spare normal sample, and that sample.
const STATE_BYTES: usize = 4 * (WORDS + 4);

/// A stream of random numbers.
#[derive(Clone)]
pub struct Generator {
    words: [u32; WORDS],
    position: usize,
    /// Normal samples come in pairs.
    spare_normal: Option<f64>,
}

#[inline(always)]
fn twisted(word: u32, next: u32, far: u32) -> u32 {
    let joined = (word & 0x8000_0000) | (next & 0x7fff_ffff);
    far ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df)
}

#[inline(always)]
fn tempered(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

#[inline(always)]
fn fraction(word: u32) -> f32 {
    (word & 0xff_ffff) as i32 as f32 / (1 << 24) as f32
}

impl Generator {
    /// As in PyTorch, only the seed's low 32 bits count.
    pub fn new(seed: u64) -> Self {
        let mut words = [seed as u32; WORDS];
        for at in 1..WORDS {
            words[at] = (words[at - 1] ^ (words[at - 1] >> 30)).wrapping_mul(1_812_433_253).wrapping_add(at as u32);
        }
        Self { words, position: WORDS, spare_normal: None }
    }

    #[inline(never)]
    fn twist(&mut self) {
        let words = &mut self.words;
        vectorized(
            #[inline(always)]
            move || {
                for at in 0..WORDS - REACH {
                    words[at] = twisted(words[at], words[at + 1], words[at + REACH]);
                }
                for at in WORDS - REACH..WORDS - 1 {
                    words[at] = twisted(words[at], words[at + 1], words[at + REACH - WORDS]);
                }
                words[WORDS - 1] = twisted(words[WORDS - 1], words[0], words[REACH - 1]);
            },
        );
        self.position = 0;
    }

    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        if self.position >= WORDS {
            self.twist();
        }
        self.position += 1;
        tempered(self.words[self.position - 1])
    }

    /// What `next_f32` would give for each, many times faster.
    pub(super) fn fill_f32(&mut self, mut values: &mut [f32]) {
        while !values.is_empty() {
            if self.position >= WORDS {
                self.twist();
            }
            let words = &self.words[self.position..WORDS.min(self.position + values.len())];
            let (now, later) = values.split_at_mut(words.len());
            vectorized(
                #[inline(always)]
                move || now.iter_mut().zip(words).for_each(|(value, &word)| *value = fraction(tempered(word))),
            );
            (self.position, values) = (self.position + words.len(), later);
        }
    }

    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        (u64::from(self.next_u32()) << 32) | u64::from(self.next_u32())
    }

    /// In `[0, 1)`, from one word.
    #[inline]
    pub fn next_f32(&mut self) -> f32 {
        fraction(self.next_u32())
    }

    /// In `[0, 1)`, from two words.
    #[inline]
    pub fn next_f64(&mut self) -> f64 {
        (self.next_u64() & ((1 << 53) - 1)) as f64 / (1u64 << 53) as f64
    }

    /// A standard normal sample.
    pub fn next_normal(&mut self) -> f64 {
        self.spare_normal.take().unwrap_or_else(|| {
            let (sin, cos) = (TAU * self.next_f64()).sin_cos();
            let radius = (-2.0 * (-self.next_f64()).ln_1p()).sqrt();
            self.spare_normal = Some(radius * sin);
            radius * cos
        })
    }

    /// All that decides the numbers to come, as bytes.
    pub fn state(&self) -> Result<Tensor> {
        let spare = self.spare_normal.unwrap_or_default().to_bits();
        let rest = [self.position as u32, self.spare_normal.is_some().into(), spare as u32, (spare >> 32) as u32];
        let bytes: Vec<u8> = self.words.iter().chain(&rest).flat_map(|word| word.to_le_bytes()).collect();
        Tensor::from_slice(&bytes, &[STATE_BYTES])
    }

    pub fn set_state(&mut self, state: &Tensor) -> Result<()> {
        let (dtype, shape) = (state.dtype(), state.shape());
        ensure!(dtype == DType::UInt8, Dtype, "a random state is UInt8, not {dtype}");
        ensure!(shape == [STATE_BYTES], Value, "a random state has shape [{STATE_BYTES}], not {shape:?}");
        let words: Vec<u32> =
            state.to_vec::<u8>()?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        let (words, rest) = words.split_at(WORDS);
        let is_valid = rest[0] as usize <= WORDS && rest[1] <= 1 && words.iter().any(|&word| word != 0);
        ensure!(is_valid, Value, "the tensor is not a random state");
        self.words.copy_from_slice(words);
        self.position = rest[0] as usize;
        self.spare_normal = (rest[1] == 1).then(|| f64::from_bits(u64::from(rest[2]) | u64::from(rest[3]) << 32));
        Ok(())
    }
}
