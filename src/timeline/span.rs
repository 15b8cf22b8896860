//! Stretches of time.

use crate::units::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl Span {
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    pub fn seconds(self) -> f64 {
        self.end.seconds_since(self.start)
    }

    /// In seconds.
    pub fn overlap(self, other: Self) -> f64 {
        self.end.min(other.end).seconds_since(self.start.max(other.start))
    }
}

/// Something that took a stretch of time, kept in order with others that do not overlap it.
pub trait Timed: Sized {
    fn span(&self) -> Span;

    /// Becomes the sum of itself and the one that follows it.
    fn absorb(&mut self, next: &Self);
}

impl Timed for Span {
    fn span(&self) -> Span {
        *self
    }

    fn absorb(&mut self, next: &Self) {
        self.end = next.end;
    }
}

/// The items that touch `span`, each with the share of it that lies inside.
pub fn within<T: Timed>(items: &[T], span: Span) -> impl Iterator<Item = (&T, f64)> {
    let first = items.partition_point(|item| item.span().end <= span.start);
    items[first..].iter().take_while(move |item| item.span().start < span.end).map(move |item| {
        let whole = item.span().seconds();
        (item, if whole > 0.0 { item.span().overlap(span) / whole } else { 1.0 })
    })
}

/// Drops what ended before `horizon`. If more than `most` remain, merges neighbours into about half as many.
pub fn bound<T: Timed>(items: &mut Vec<T>, horizon: Time, most: usize) {
    let expired = items.partition_point(|item| item.span().end < horizon);
    // Dropping from the front moves the rest, so wait until it is worth it.
    if expired * 8 > items.len() || items.len() > most {
        items.drain(..expired);
    }
    if items.len() <= most.max(2) {
        return;
    }
    // The newest keep their detail.
    let mut newest = items.split_off(items.len() - most / 8);
    let (first, last) = (items[0].span().start, items[items.len() - 1].span().start);
    let width = last.0.saturating_sub(first.0) / (most as u64 / 2).max(1) + 1;
    let slot = |item: &T| item.span().start.0.saturating_sub(first.0) / width;
    items.dedup_by(|next, kept| {
        let merge = slot(next) <= slot(kept);
        if merge {
            kept.absorb(next);
        }
        merge
    });
    items.append(&mut newest);
    items.shrink_to(most + most / 8);
}

#[cfg(test)]
mod tests {
    use super::{Span, Time, bound, within};

    fn seconds(start: u64, end: u64) -> Span {
        Span::new(Time(start * 1_000_000_000), Time(end * 1_000_000_000))
    }

    #[test]
    fn items_at_the_edges_count_in_part() {
        let items = [seconds(0, 4), seconds(4, 6), seconds(6, 10), seconds(10, 11)];
        let shares: Vec<f64> = within(&items, seconds(3, 8)).map(|(_, share)| share).collect();
        assert_eq!(shares, [0.25, 1.0, 0.5]);
    }

    #[test]
    fn thinning_keeps_the_whole_time_and_the_newest_detail() {
        let mut items: Vec<Span> = (0..1000).map(|second| seconds(second, second + 1)).collect();
        bound(&mut items, Time(0), 100);
        assert!((40..=100).contains(&items.len()), "{}", items.len());
        assert_eq!(items.iter().map(|item| item.seconds()).sum::<f64>(), 1000.0);
        assert_eq!(items.last(), Some(&seconds(999, 1000)));
    }
}
