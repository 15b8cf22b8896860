//! Keeps a list of timed items within an age and a length.

use foldhash::HashSet;

use crate::model::{Time, Timed};

/// A list this short costs nothing to keep, so it is never thinned and takes no share of a budget.
pub const SHORT: usize = 16;
/// One of this many parts of a list is slack: the newest items, which keep their detail, or the expired ones.
pub const PARTS: usize = 8;

/// Drops what ended before `horizon`. If more than `most` remain, merges neighbours into about half as many.
pub fn bound<T: Timed>(items: &mut Vec<T>, horizon: Time, most: usize) {
    bound_sparing(items, horizon, most, &[]);
}

/// `spared` are the starts of items to keep as they are, of which the first come first if there are too many.
pub fn bound_sparing<T: Timed>(items: &mut Vec<T>, horizon: Time, most: usize, spared: &[Time]) {
    let expired = items.partition_point(|item| item.span().end < horizon);
    // Dropping from the front moves the rest, so wait until it is worth it.
    if expired * PARTS > items.len() || items.len() > most {
        items.drain(..expired);
    }
    if items.len() <= most.max(2) {
        return;
    }
    let mut newest = items.split_off(items.len() - most / PARTS);
    let (first, last) = (items[0].span().start, items[items.len() - 1].span().start);
    let width = last.0.saturating_sub(first.0) / (most as u64 / 2).max(1) + 1;
    let slot = |item: &T| item.span().start.0.saturating_sub(first.0) / width;
    let spared: HashSet<u64> = spared.iter().take(most / PARTS / 2).map(|start| start.0).collect();
    let is_spared = |item: &T| spared.contains(&item.span().start.0);
    items.dedup_by(|next, kept| {
        let merge = slot(next) <= slot(kept) && !is_spared(next) && !is_spared(kept);
        if merge {
            kept.absorb(next);
        }
        merge
    });
    items.append(&mut newest);
    // Only if its share has fallen: many lists that shrink and grow by turns leave the heap full of holes.
    if items.capacity() > 3 * most {
        items.shrink_to(2 * most);
    }
}

#[cfg(test)]
mod tests {
    use super::bound;
    use crate::model::{Span, Time, within};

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
