//! The shape of `probe/src`, read from its source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::project_file;

/// Each file's text by its module's path, which starts with `crate`.
type Sources = BTreeMap<String, String>;

fn sources() -> Sources {
    fn read(folder: &Path, module: &str, sources: &mut Sources) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let module = if ["lib", "mod"].contains(&name) { module.to_owned() } else { format!("{module}::{name}") };
            if path.is_dir() {
                read(&path, &module, sources);
            } else {
                sources.insert(module, std::fs::read_to_string(path).unwrap());
            }
        }
    }
    let mut sources = Sources::new();
    read(&project_file("probe/src"), "crate", &mut sources);
    sources
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Every path in `code`, with `a::{b, c}` spelt out.
fn paths(code: &str) -> Vec<String> {
    let (mut paths, mut groups) = (Vec::new(), Vec::<String>::new());
    let is_end = |letter| !is_in_word(letter) && letter != ':';
    for piece in code.split_inclusive(is_end) {
        let word = piece.trim_end_matches(is_end);
        let path = groups.last().cloned().unwrap_or_default() + word;
        if piece.ends_with("::{") {
            groups.push(path);
            continue;
        }
        if !word.is_empty() {
            paths.push(path);
        }
        if piece.ends_with('}') {
            groups.pop();
        }
    }
    paths
}

/// The other files that `module` names or declares, leaving out its comments and unit tests.
fn imports<'a>(module: &str, sources: &'a Sources) -> BTreeSet<&'a str> {
    let lines = sources[module].lines().take_while(|line| *line != "#[cfg(test)]");
    let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    let resolve = |path: String| {
        let mut parts: Vec<_> = module.split("::").collect();
        for part in path.split("::") {
            match part {
                "crate" => parts.truncate(1),
                "super" => drop(parts.pop()),
                "self" => {}
                name => parts.push(name),
            }
        }
        (1..=parts.len()).rev().find_map(|length| sources.get_key_value(&parts[..length].join("::")))
    };
    paths(&code.join("\n").replace("pub(crate)", "").replace("pub(super)", ""))
        .into_iter()
        .filter_map(resolve)
        .map(|(name, _)| &**name)
        .filter(|name| *name != module)
        .collect()
}

/// The files that are in a cycle or lead to one.
fn tangled(sources: &Sources) -> Vec<&str> {
    let mut left: BTreeMap<_, _> = sources.keys().map(|module| (&**module, imports(module, sources))).collect();
    while let Some(leaf) = left.keys().copied().find(|module| left[module].iter().all(|used| !left.contains_key(used)))
    {
        left.remove(leaf);
    }
    left.into_keys().collect()
}

#[test]
fn no_files_import_each_other() {
    let mut sources = sources();
    assert_eq!(tangled(&sources), [""; 0]);
    for import in ["use super::{lock, pending::{self, Event}};", "fn f() { crate::core::lifecycle::start() }"] {
        sources.insert("crate::core::outbox".into(), import.into());
        assert!(tangled(&sources).contains(&"crate::core::outbox"), "a cycle through `{import}` went unseen");
    }
}

#[test]
fn an_api_uses_only_the_core_and_the_core_only_the_os() {
    let sources = sources();
    let folder = |module: &str| module.split("::").nth(1).map(str::to_owned);
    for module in sources.keys() {
        let Some(own) = folder(module) else { continue };
        for used in imports(module, &sources) {
            let other = folder(used).unwrap_or_default();
            assert!(other == own || other == "os" || (other == "core" && own != "os"), "{module} uses {used}");
        }
    }
}

#[test]
fn the_core_has_no_opencl_word() {
    for (module, text) in sources().iter().filter(|(module, _)| module.starts_with("crate::core")) {
        for word in ["opencl", "icd", "profiling", "command buffer", "native kernel", "ndrange"] {
            assert!(!text.to_lowercase().contains(word), "{module} says {word}");
        }
        let is_api_name = |word: &&str| {
            let rest = word.strip_prefix("cl").or(word.strip_prefix("CL")).unwrap_or_default();
            rest.starts_with('_') || (word.starts_with("cl") && rest.starts_with(char::is_uppercase))
        };
        assert_eq!(text.split(|letter| !is_in_word(letter)).find(is_api_name), None, "in {module}");
    }
}
