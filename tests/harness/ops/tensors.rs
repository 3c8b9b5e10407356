//! Compares lists of tensors written as `dtype [sizes] values;…`, to the rounding of their dtypes.

/// An expected error is `!kind`, and a found one is followed by its message.
pub fn results_agree(found: &str, expected: &str) -> bool {
    if expected.starts_with('!') { found.split(' ').next() == Some(expected) } else { agree(found, expected, 0.0) }
}

/// A gradient is no more exact than the least exact tensor that it passed through, and is rounded more often.
pub fn gradients_agree(found: &str, expected: &str, results: &str) -> bool {
    let coarsest = expected.split(';').chain(results.split(';')).map(tolerance).fold(0.0, f64::max);
    agree(found, expected, 4.0 * coarsest)
}

fn tolerance(tensor: &str) -> f64 {
    match tensor.split(' ').next() {
        Some("f64") => 1e-10,
        Some("f32") => 3e-6,
        Some("f16") => 2e-3,
        Some("bf16") => 1.6e-2,
        _ => 0.0,
    }
}

fn agree(found: &str, expected: &str, least_tolerance: f64) -> bool {
    let tensors_agree = |(found, expected): (&str, &str)| {
        let tolerance = tolerance(expected).max(least_tolerance);
        let [found, expected] = [found, expected].map(|tensor| tensor.split(' ').collect::<Vec<_>>());
        if tolerance == 0.0 || found.len() != expected.len() || found.len() < 2 {
            return found == expected;
        }
        found[..2] == expected[..2] && found[2..].iter().zip(&expected[2..]).all(|(a, b)| is_close(a, b, tolerance))
    };
    found.split(';').count() == expected.split(';').count()
        && found.split(';').zip(expected.split(';')).all(tensors_agree)
}

fn is_close(found: &str, expected: &str, tolerance: f64) -> bool {
    let [found, expected] = [found, expected].map(|number| number.parse::<f64>().unwrap());
    if expected.is_finite() {
        (found - expected).abs() <= tolerance * (1.0 + expected.abs())
    } else {
        found == expected || (found.is_nan() && expected.is_nan())
    }
}
