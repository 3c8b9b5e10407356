//! Python's rules for slices, which lists and strings share.

use crate::native::{Result, error};

/// The positions that a slice selects.
#[derive(Clone, Copy)]
pub struct Slice {
    start: i64,
    step: i64,
    count: usize,
}

impl Slice {
    pub fn new(length: usize, start: Option<i64>, stop: Option<i64>, step: Option<i64>) -> Result<Slice> {
        let (length, step) = (length as i64, step.unwrap_or(1));
        if step == 0 {
            return Err(error!("value", "the step of a slice cannot be zero"));
        }
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let clamp = |bound: i64| if bound < 0 { bound + length } else { bound }.clamp(low, high);
        let (first, end) = if step > 0 { (low, high) } else { (high, low) };
        let (start, stop) = (start.map_or(first, clamp), stop.map_or(end, clamp));
        let distance = ((stop - start) * step.signum()).max(0) as u64;
        Ok(Slice { start, step, count: distance.div_ceil(step.unsigned_abs()) as usize })
    }

    pub fn positions(self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.count).map(move |taken| (self.start + taken as i64 * self.step) as usize)
    }

    /// The positions, if they are neighbours in order.
    pub fn as_run(self) -> Option<std::ops::Range<usize>> {
        (self.step == 1).then(|| self.start as usize..self.start as usize + self.count)
    }
}
