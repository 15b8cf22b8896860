//! A fixed-size map from keys to small values that is read without a lock. It may forget an
//! entry, so its users keep a slower way to find one.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const WAYS: usize = 4;
const VALUE_MASK: u64 = u16::MAX as u64;

pub struct KeyCache<const SETS: usize> {
    /// A key's tag above its value; 0 when empty.
    sets: [[AtomicU64; WAYS]; SETS],
    evictions: AtomicUsize,
}

impl<const SETS: usize> KeyCache<SETS> {
    pub const fn new() -> Self {
        Self { sets: [const { [const { AtomicU64::new(0) }; WAYS] }; SETS], evictions: AtomicUsize::new(0) }
    }

    /// An odd multiplier maps the low 47 bits one to one, so that plain addresses never share a tag.
    #[inline(always)]
    fn locate(&self, key: u64) -> (&[AtomicU64; WAYS], u64) {
        let mixed = (key ^ key >> 47).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (&self.sets[(mixed >> 47) as usize % SETS], mixed << 17 | (VALUE_MASK + 1))
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<u16> {
        let (set, tag) = self.locate(key);
        let value = |way: &AtomicU64| Some(way.load(Acquire)).filter(|entry| entry & !VALUE_MASK == tag);
        set.iter().find_map(value).map(|entry| entry as u16)
    }

    pub fn insert(&self, key: u64, value: u16) {
        let (set, tag) = self.locate(key);
        // Threads that raced may have left the key in two ways.
        let mut holders = set.iter().filter(|way| way.load(Relaxed) & !VALUE_MASK == tag);
        let way = holders.next().or_else(|| set.iter().find(|way| way.load(Relaxed) == 0));
        holders.for_each(|duplicate| duplicate.store(0, Relaxed));
        way.unwrap_or_else(|| &set[self.evictions.fetch_add(1, Relaxed) % WAYS]).store(tag | u64::from(value), Release);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::KeyCache;

    #[test]
    fn an_answer_is_the_last_value_or_nothing() {
        let (cache, mut truth, mut rng) = (KeyCache::<16>::new(), HashMap::new(), fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            let (key, value) = (0xb400_7f00_0000_0000 + rng.u64(..200) * 64, rng.u16(..));
            assert!(cache.get(key).is_none_or(|held| truth.get(&key) == Some(&held)));
            cache.insert(key, value);
            truth.insert(key, value);
            assert_eq!(cache.get(key), Some(value));
        }
        assert_eq!(truth.keys().filter(|key| cache.get(**key).is_some()).count(), 64);
    }
}
