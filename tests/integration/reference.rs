use std::collections::HashSet;

use accel_exporter::metrics;

use crate::support;

#[test]
fn reference_page_is_current() {
    support::assert_golden(&support::project_file("docs/metrics.md"), &metrics::reference_page());
}

#[test]
fn each_metric_is_declared_once_and_named_for_its_type() {
    let mut seen = HashSet::new();
    for family in metrics::sections().into_iter().flat_map(|section| section.families) {
        assert!(seen.insert(family.name.trim_end_matches("_total")), "{} is declared twice", family.name);
        assert_eq!(family.name.ends_with("_total"), family.kind.as_str() == "counter", "{}", family.name);
    }
}
