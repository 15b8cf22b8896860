//! The properties that a queue is created with.

use std::sync::LazyLock;

use accel_protocol::{Budget, env};
use opencl_sys::{CL_QUEUE_ON_DEVICE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES};

use crate::core::settings;

const CL_QUEUE_RECORDABLE_QCOM: u64 = 1 << 30;
const FLAGS_KEY: u64 = CL_QUEUE_PROPERTIES as u64;
const MAX_PAIRS: usize = 64;

pub static FORCE_PROFILING: LazyLock<bool> =
    LazyLock::new(|| is_forced(&std::env::var(env::FORCE_PROFILING).unwrap_or_default(), settings::get().budget));

fn is_forced(setting: &str, budget: Budget) -> bool {
    let refused = ["0", "false", "no", "off"].iter().any(|word| setting.trim().eq_ignore_ascii_case(word));
    !refused && budget != Budget::PerSecond(0)
}

/// An on-device queue takes no commands from the host, and on a recordable one an enqueue only records.
pub fn is_left_alone(flags: u64) -> bool {
    flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_RECORDABLE_QCOM) != 0
}

pub fn should_force(flags: u64) -> bool {
    flags & CL_QUEUE_PROFILING_ENABLE == 0 && !is_left_alone(flags) && *FORCE_PROFILING
}

/// Keys and values and then a zero, as the program gave them; empty if it gave no list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PropertyList(Vec<u64>);

impl PropertyList {
    /// `None` if the list does not seem to end.
    pub fn read(item: Option<impl Fn(usize) -> u64>) -> Option<Self> {
        let Some(item) = item else { return Some(Self::default()) };
        let pairs = (0..MAX_PAIRS).find(|pair| item(pair * 2) == 0)?;
        Some(Self((0..=pairs * 2).map(item).collect()))
    }

    pub fn as_slice(&self) -> &[u64] {
        &self.0
    }

    fn flags_position(&self) -> Option<usize> {
        self.0.chunks_exact(2).position(|pair| pair[0] == FLAGS_KEY).map(|pair| pair * 2 + 1)
    }

    pub fn flags(&self) -> u64 {
        self.flags_position().map_or(0, |position| self.0[position])
    }

    pub fn with_profiling(&self) -> Vec<u64> {
        let mut list = self.0.clone();
        match self.flags_position() {
            Some(position) => list[position] |= CL_QUEUE_PROFILING_ENABLE,
            None => {
                list.pop();
                list.extend([FLAGS_KEY, CL_QUEUE_PROFILING_ENABLE, 0]);
            }
        }
        list
    }
}

#[cfg(test)]
mod tests {
    use super::{Budget, FLAGS_KEY, PropertyList, is_forced};

    fn forced(list: &[u64]) -> Vec<u64> {
        PropertyList::read(Some(|index| list[index])).unwrap().with_profiling()
    }

    #[test]
    fn profiling_is_forced_unless_refused_or_useless() {
        assert!(is_forced("", Budget::default()));
        assert!(!is_forced("False", Budget::default()) && !is_forced("", Budget::PerSecond(0)));
    }

    #[test]
    fn the_flag_joins_what_is_there() {
        assert_eq!(PropertyList::default().with_profiling(), [FLAGS_KEY, 2, 0]);
        assert_eq!(forced(&[0]), [FLAGS_KEY, 2, 0]);
        assert_eq!(forced(&[7, 0, FLAGS_KEY, 1, 0]), [7, 0, FLAGS_KEY, 3, 0]);
        assert_eq!(forced(&[7, FLAGS_KEY, 0]), [7, FLAGS_KEY, FLAGS_KEY, 2, 0]);
        assert_eq!(PropertyList::read(Some(|_| 1)), None);
    }
}
