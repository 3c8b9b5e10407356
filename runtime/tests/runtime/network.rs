//! The network ops' kernels against their composed forms.

use aner_runtime::backend::{DropoutMask, Window};
use aner_runtime::{DType, Device, Generator, Pooling, Result, Tensor, manual_seed};

use crate::{sample, values};

#[test]
fn the_maxima_of_windows_match_their_composed_form() -> Result<()> {
    // Rounding makes ties, and the logarithm makes NaN and negative infinity.
    let input = sample(&[40, 3, 21, 21], 1).add(2)?.round()?.log()?;
    let pooling = Pooling { kernel_size: &[3], stride: &[2], padding: &[1], ceil_mode: false };
    let window =
        |at: usize| Window { first: (2 * at).max(1) - 1, count: if at.is_multiple_of(10) { 2 } else { 3 }, step: 1 };
    let windows: Vec<_> = (0..11).map(window).collect();
    assert_eq!(
        values(&input.max_pool2d_with_indices(pooling, &[1])?.1),
        values(&input.composed_window_maxima([&windows; 2])?)
    );
    Ok(())
}

#[test]
fn the_mask_of_dropout_matches_its_composed_form() -> Result<()> {
    for seed in 0..4 {
        manual_seed(seed);
        let kept = Tensor::ones(&[301, 1001], DType::Float32)?.dropout(0.3, true)?.ne(0)?;
        let mask = DropoutMask::new(Generator::new(seed).next_u64(), 0.3);
        assert!(values(&kept) == values(&mask.composed(kept.shape(), Device::Cpu)?));
    }
    Ok(())
}
