//! Which CPUs there are, which are online, and where their files lie.

use std::collections::BTreeSet;

use crate::hardware::{Attribute, Host, Node};

/// More than Linux can be built for.
pub const MOST_CPUS: u32 = 16_384;

pub fn cpu_folder(host: &Host, cpu: u32) -> Node {
    host.sys(format!("devices/system/cpu/cpu{cpu}"))
}

/// The `component` that stands for this CPU's clock.
pub fn policy_of(host: &Host, cpu: u32) -> String {
    let folder = cpu_folder(host, cpu).join("cpufreq").resolve().filter(|folder| folder.name().starts_with("policy"));
    folder.map_or_else(|| format!("policy{cpu}"), |folder| folder.name().to_owned())
}

/// `0-3,6` or `0 1 2 3 6`.
fn parse_list(text: &str) -> Option<BTreeSet<u32>> {
    let mut cpus = BTreeSet::new();
    for range in text.split([',', ' ']).filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u32>().ok()?..=last.parse().ok().filter(|last| *last < MOST_CPUS)?);
    }
    Some(cpus).filter(|cpus| !cpus.is_empty())
}

pub fn read_list(folder: &Node, file: &str) -> Option<BTreeSet<u32>> {
    parse_list(&folder.text(file)?)
}

/// While the list cannot be read, every CPU counts as online.
#[derive(Default)]
pub struct Online {
    file: Attribute,
    text: String,
    by_number: Option<Vec<bool>>,
}

impl Online {
    pub fn new(file: Attribute) -> Self {
        Self { file, ..Self::default() }
    }

    pub fn refresh(&mut self) {
        let text = self.file.text().unwrap_or_default();
        if text != self.text {
            self.text = text.to_owned();
            let flags = |cpus: BTreeSet<u32>| Some((0..=*cpus.last()?).map(|cpu| cpus.contains(&cpu)).collect());
            self.by_number = parse_list(text).and_then(flags);
        }
    }

    pub fn has(&self, cpu: u32) -> bool {
        self.by_number.as_ref().is_none_or(|online| online.get(cpu as usize) == Some(&true))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{prop_assert, proptest};

    use super::{MOST_CPUS, parse_list};

    #[test]
    fn lists_come_as_ranges_or_with_spaces() {
        assert_eq!(parse_list("0-2,6"), Some([0, 1, 2, 6].into()));
        assert_eq!(parse_list("0 1 2 6 "), Some([0, 1, 2, 6].into()));
        assert_eq!(parse_list("0-4294967295"), None);
    }

    proptest! {
        #[test]
        fn no_list_is_unbounded(text in "[0-9, -]{0,24}") {
            prop_assert!(parse_list(&text).is_none_or(|cpus| cpus.iter().all(|cpu| *cpu < MOST_CPUS)));
        }
    }
}
