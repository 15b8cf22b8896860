use std::collections::HashSet;

use accel_exporter::metrics;

use crate::support;

#[test]
fn reference_page_is_current() {
    support::assert_golden(&support::project_file("docs/metrics.md"), &metrics::reference_page());
}

#[test]
fn the_readme_opens_with_what_the_command_prints() {
    let readme = std::fs::read_to_string(support::project_file("README.md")).unwrap();
    let example = readme.split("```console\n$ accel-exporter ").nth(1).and_then(|rest| rest.split("```").next());
    let (line, shown) = example.unwrap().split_once('\n').unwrap();
    let output = support::binary().args(line.split(' ')).current_dir(support::project_file("")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap().split("\n\n").next(), Some(shown.trim_end()));
}

#[test]
fn each_metric_is_declared_once_and_named_for_its_type() {
    let mut seen = HashSet::new();
    for family in metrics::sections().into_iter().flat_map(|section| section.families) {
        assert!(seen.insert(family.name.trim_end_matches("_total")), "{} is declared twice", family.name);
        assert_eq!(family.name.ends_with("_total"), family.kind.as_str() == "counter", "{}", family.name);
    }
}
