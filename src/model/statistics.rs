//! Estimates that a few wild values cannot move.

/// Makes the median absolute deviation of normal noise equal its standard deviation.
const NORMAL_SCALE: f64 = 1.4826;

/// The value at `share` of the way through the sorted values; NaN if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.is_empty() {
        return f64::NAN;
    }
    let index = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values.iter().copied(), 0.5)
}

/// The median absolute deviation.
pub fn deviation(values: &[f64]) -> f64 {
    let middle = median(values);
    NORMAL_SCALE * quantile(values.iter().map(|value| (value - middle).abs()), 0.5)
}

/// The same from differences between neighbours, which steps and drift do not inflate.
pub fn jitter(values: &[f64]) -> f64 {
    NORMAL_SCALE * quantile(values.windows(2).map(|pair| (pair[1] - pair[0]).abs()), 0.5) / std::f64::consts::SQRT_2
}

/// `None` when the weights add up to nothing.
pub fn weighted_mean(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, weight) =
        pairs.into_iter().fold((0.0, 0.0), |(sum, all), (value, weight)| (sum + value * weight, all + weight));
    (weight > 0.0).then(|| sum / weight)
}
