//! Any amount of data, reduced to a fixed number of columns so that the page's size does not grow with the run.

use std::ops::Range;

use crate::model::{Span, Time};
use crate::timeline::Track;

pub const COLUMNS: usize = 600;

/// Where `at` lies in `window`, from 0 at its start to 1 at its end.
pub fn share(window: Span, at: Time) -> f64 {
    (at.seconds_since(window.start) / window.seconds().max(1e-9)).min(1.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    pub low: f64,
    pub high: f64,
    sum: f64,
    weight: f64,
}

impl Column {
    pub fn mean(self) -> f64 {
        self.sum / self.weight
    }
}

/// A column with no data is `None`, and is drawn as a gap.
#[derive(Clone, Debug)]
pub struct Columns {
    window: Span,
    columns: Vec<Option<Column>>,
}

impl Columns {
    pub fn new(window: Span) -> Self {
        Self { window, columns: vec![None; COLUMNS] }
    }

    /// Several tracks give their mean, and the range that they cover.
    pub fn of_tracks<'a>(window: Span, tracks: impl IntoIterator<Item = &'a Track>) -> Self {
        let mut columns = Self::new(window);
        let steps = tracks.into_iter().flat_map(|track| track.steps(window));
        steps.for_each(|(during, value)| columns.add_level(during, value));
        columns
    }

    /// A value that held for `during`; it counts for as long as it held.
    pub fn add_level(&mut self, during: Span, value: f64) {
        self.add(during, value, 1.0);
    }

    /// The mean value of `count` things that took `during`; each counts once, however long it took.
    pub fn add_events(&mut self, during: Span, value: f64, count: f64) {
        self.add(during, value, count / during.seconds());
    }

    fn add(&mut self, during: Span, value: f64, weight: f64) {
        let [left, right] = [during.start, during.end].map(|at| share(self.window, at) * COLUMNS as f64);
        if left >= right || !value.is_finite() {
            return;
        }
        for index in left as usize..right.ceil() as usize {
            let weight = weight * (right.min(index as f64 + 1.0) - left.max(index as f64));
            let column = self.columns[index].get_or_insert(Column { low: value, high: value, sum: 0.0, weight: 0.0 });
            column.low = column.low.min(value);
            column.high = column.high.max(value);
            column.sum += value * weight;
            column.weight += weight;
        }
    }

    /// Carries each value over a short gap, so that things which happen only now and then still draw a line.
    pub fn bridged(mut self) -> Self {
        for pair in self.runs().windows(2).filter(|pair| pair[1].start - pair[0].end <= COLUMNS / 20) {
            let last = self.columns[pair[0].end - 1];
            self.columns[pair[0].end..pair[1].start].fill(last);
        }
        self
    }

    /// The mean over `seconds` around each column. Samples beat against frames, and this takes the beat out.
    pub fn smoothed(mut self, seconds: f64) -> Self {
        let reach = ((seconds / self.window.seconds() * COLUMNS as f64 / 2.0) as usize).min(COLUMNS / 40);
        let raw = self.columns.clone();
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| column.is_some()) {
            let (mut sum, mut weight) = (0.0, 0.0);
            for (near, column) in raw.iter().enumerate().take(index + reach + 1).skip(index.saturating_sub(reach)) {
                let Some(column) = column else { continue };
                let nearness = (reach + 1 - near.abs_diff(index)) as f64;
                (sum, weight) = (sum + column.sum * nearness, weight + column.weight * nearness);
            }
            *column = Some(Column { low: sum / weight, high: sum / weight, sum, weight });
        }
        self
    }

    pub fn as_slice(&self) -> &[Option<Column>] {
        &self.columns
    }

    pub fn present(&self) -> impl Iterator<Item = Column> + '_ {
        self.columns.iter().flatten().copied()
    }

    pub fn highest(&self) -> Option<f64> {
        self.present().map(|column| column.high).reduce(f64::max)
    }

    pub fn lowest(&self) -> Option<f64> {
        self.present().map(|column| column.low).reduce(f64::min)
    }

    /// The stretches of columns that have data.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in (0..COLUMNS).filter(|&index| self.columns[index].is_some()) {
            match runs.last_mut() {
                Some(run) if run.end == index => run.end += 1,
                _ => runs.push(index..index + 1),
            }
        }
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::{COLUMNS, Columns, Span, Time};

    const WINDOW: Span = Span { start: Time(1000), end: Time(1000 + 100 * COLUMNS as u64) };

    #[test]
    fn a_spike_survives_and_counts_as_one_frame() {
        let mut columns = Columns::new(WINDOW);
        for (start, end) in [(1000, 1010), (1010, 1020), (1020, 1090)] {
            columns.add_events(Span::new(Time(start), Time(end)), (end - start) as f64, 1.0);
        }
        let column = columns.as_slice()[0].unwrap();
        assert_eq!((column.low, column.mean().round(), column.high), (10.0, 30.0, 70.0));
    }

    #[test]
    fn gaps_stay_and_what_lies_outside_is_dropped() {
        let mut columns = Columns::new(WINDOW);
        for (start, end) in [(0, 900), (900, 1250), (1510, 1520), (1700, 1700), (60_950, u64::MAX), (70_000, 80_000)] {
            columns.add_level(Span::new(Time(start), Time(end)), 1.0);
        }
        assert_eq!(columns.runs(), [0..3, 5..6, COLUMNS - 1..COLUMNS]);
        assert_eq!(columns.bridged().runs(), [0..6, COLUMNS - 1..COLUMNS]);
    }
}
