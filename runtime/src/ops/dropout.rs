//! Dropout, whose mask is a hash of each element's position in 32-bit arithmetic, and so the same on every device.

use crate::backend::{DropoutMask, Fused};
use crate::expr::Expr;
use crate::{DType, Device, Options, Result, Tensor, with_global_generator};

impl DropoutMask {
    /// The hash has three rounds, each of which folds the high half into the low one and multiplies by one of these.
    const MULTIPLIERS: [u32; 3] = [0x21f0_aaad, 0x735a_2d97, 0x2c1b_3c6d];
    /// The hash's highest bits, this many, are compared with the threshold.
    const BITS: u32 = 24;

    pub fn new(seed: u64, p: f64) -> Self {
        Self { keys: [seed as u32, (seed >> 32) as u32], threshold: (p * f64::from(1 << Self::BITS)).round() as u32 }
    }

    /// A mask with one seed from the global stream, and the factor of the elements that it keeps.
    pub(super) fn draw(p: f64) -> (Self, f64) {
        (Self::new(with_global_generator(|stream| stream.next_u64()), p), if p < 1.0 { 1.0 / (1.0 - p) } else { 0.0 })
    }

    /// Whether the element at this row-major position is kept.
    #[inline(always)]
    pub fn keeps(&self, position: u32) -> bool {
        let round = |bits: u32, round: usize| (bits ^ (bits >> 16)).wrapping_mul(Self::MULTIPLIERS[round]);
        round(round(round(position ^ self.keys[0], 0) ^ self.keys[1], 1), 2) >> (32 - Self::BITS) >= self.threshold
    }

    /// `keeps` for every element, composed of `Int32` ops: what a kernel for [`Fused::DropoutMask`] must agree with.
    pub fn composed(&self, shape: &[usize], device: Device) -> Result<Tensor> {
        fn high_bits(bits: Expr<'_>, count: u32) -> Expr<'_> {
            bits.shift_right(32 - i64::from(count)).bitwise_and((1i64 << count) - 1)
        }
        fn round(bits: Expr<'_>, round: usize) -> Expr<'_> {
            bits.bitwise_xor(high_bits(bits, 16)) * i64::from(DropoutMask::MULTIPLIERS[round])
        }
        let count = Tensor::bytes_for(shape, DType::Bool)? as i64;
        let positions = Tensor::arange(0, count, 1, Options { dtype: Some(DType::Int32), device: Some(device) })?;
        let keeps = program!("dropout", |position, first, second, threshold| {
            let hash = round(round(round(position.bitwise_xor(first), 0).bitwise_xor(second), 1), 2);
            high_bits(hash, DropoutMask::BITS).ge(threshold)
        });
        let [first, second, threshold] = [self.keys[0], self.keys[1], self.threshold].map(|n| n.cast_signed().into());
        keeps.with(|keeps| keeps.run(&[(&positions).into(), first, second, threshold]))?.with_shape(shape)
    }
}

pub(super) fn check_probability(op: &str, name: &str, p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), Value, "{op}: {name} must be from 0 to 1, not {p}");
    Ok(())
}

impl Tensor {
    /// Zeroes each element with probability `p` and scales up the rest, with one seed from the global stream.
    pub fn dropout(&self, p: f64, training: bool) -> Result<Tensor> {
        check_probability("dropout", "p", p)?;
        if !training || p == 0.0 || self.numel() == 0 {
            return Ok(self.clone());
        }
        self.require_float("dropout")?;
        self.thinned(DropoutMask::draw(p))
    }

    pub(super) fn thinned(&self, (mask, scale): (DropoutMask, f64)) -> Result<Tensor> {
        let mut kept = Tensor::uninit(self.shape(), DType::Bool, self.device())?;
        if !self.ran(Fused::DropoutMask { mask, output: &kept })? {
            kept = mask.composed(self.shape(), self.device())?;
        }
        let operands = [self.into(), (&kept).into(), scale.into()];
        program!("dropout", |x, kept, scale| x * (kept.to(x.dtype()) * scale)).with(|apply| apply.run(&operands))
    }
}
