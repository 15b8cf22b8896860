//! The least-squares fit of a level, a straight climb and another level.

#[derive(Clone, Copy, Debug)]
pub struct Ramp {
    /// The last value on the lower level, and the first on the upper.
    pub foot: usize,
    pub top: usize,
    pub squared_error: f64,
}

/// Candidates for each end in a round; the next round looks around the best.
const GRID: usize = 24;

/// `None` for fewer than three values.
pub fn fit(values: &[f64]) -> Option<Ramp> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let total: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    // Running sums of y and of i·y make each candidate's error a few operations.
    let mut sums = vec![(0.0, 0.0)];
    for (index, value) in values.iter().enumerate() {
        let (plain, weighted) = sums[index];
        sums.push((plain + value - mean, weighted + index as f64 * (value - mean)));
    }
    let ramp = |foot: usize, top: usize| {
        let (length, upper) = ((top - foot) as f64, count - top as f64);
        let sum_x = (length - 1.0) / 2.0 + upper;
        let sum_xx = (length - 1.0) * (2.0 * length - 1.0) / (6.0 * length) + upper;
        let climbing = (sums[top].1 - sums[foot].1 - foot as f64 * (sums[top].0 - sums[foot].0)) / length;
        let sum_xy = climbing - sums[top].0;
        Ramp { foot, top, squared_error: total - sum_xy.max(0.0).powi(2) / (sum_xx - sum_x * sum_x / count) }
    };
    let last = values.len().checked_sub(1).filter(|&last| last >= 2)?;
    let (mut feet, mut tops, mut step) = (0..=last, 0..=last, last.div_ceil(GRID));
    loop {
        let pairs = feet.step_by(step).flat_map(|foot| tops.clone().rev().step_by(step).map(move |top| (foot, top)));
        let fits = pairs.filter(|(foot, top)| foot < top).map(|(foot, top)| ramp(foot, top));
        let best = fits.min_by(|a, b| a.squared_error.total_cmp(&b.squared_error))?;
        if step == 1 {
            return Some(best);
        }
        let around = |middle: usize| middle.saturating_sub(2 * step)..=(middle + 2 * step).min(last);
        (feet, tops, step) = (around(best.foot), around(best.top), step.div_ceil(GRID / 4));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_clean_ramp_is_recovered() {
        for (foot, top, count) in [(100, 300, 500), (0, 49, 50), (700, 701, 4000), (3, 20, 21)] {
            let height = |index: usize| ((index as f64 - foot as f64) / (top - foot) as f64).clamp(0.0, 1.0);
            let ramp = super::fit(&(0..count).map(height).collect::<Vec<_>>()).unwrap();
            assert_eq!((ramp.foot, ramp.top), (foot, top));
            assert!(ramp.squared_error.abs() < 1e-6);
        }
    }
}
