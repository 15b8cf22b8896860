//! Data flows one way: the parts of `src/` are in layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::support::project_file;

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned())),
    }
}

/// Each part's code, without its comments.
fn parts() -> BTreeMap<String, String> {
    let code = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<String>()
    };
    let paths = project_file("src").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().into(), sources(&path).iter().map(code).collect()))
        .collect()
}

fn imports(code: &str) -> BTreeSet<&str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| path.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
        .collect()
}

#[test]
fn no_parts_import_each_other() {
    let parts = parts();
    let mut left: BTreeMap<&str, _> = parts.iter().map(|(name, code)| (name.as_str(), imports(code))).collect();
    while let Some((&leaf, _)) =
        left.iter().find(|(name, uses)| uses.iter().all(|used| used == *name || !left.contains_key(used)))
    {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "a cycle among {left:#?}");
}

#[test]
fn the_analysis_knows_no_input_no_output_and_no_clock() {
    let parts = parts();
    let allowed: [(&str, &[&str]); 4] = [
        ("model", &[]),
        ("timeline", &["model", "limits"]),
        ("explain", &["model", "timeline"]),
        ("report", &["model", "timeline", "explain"]),
    ];
    for (part, allowed) in allowed {
        let others: Vec<_> =
            imports(&parts[part]).into_iter().filter(|used| *used != part && !allowed.contains(used)).collect();
        assert!(others.is_empty(), "{part} uses {others:?}");
        assert!(!parts[part].contains("std::fs") && (part == "model" || !parts[part].contains("::now()")), "{part}");
    }
}
