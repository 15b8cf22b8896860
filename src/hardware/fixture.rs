//! A host's files as one text: what `doctor --capture` writes and the tests read.
//!
//! ```text
//! # A comment.
//! [sys/class/thermal/thermal_zone0]     the folder of the lines below; it is created
//! temp = 45000                          a file of one line; `temp =` is an empty file
//! uevent = DRIVER=mali                  further lines follow a bar and one space
//! | OF_NAME=gpu
//! gpu_metrics := 7800 0103              bytes in hexadecimal, which may also go on after bars
//! cdev0 -> ../cooling_device0           a link; a target that starts with sys/ or proc/ is from the root
//! temp !                                removes a file, a link or a folder
//! ---                                   what follows happens a second later
//! ```

use std::fmt::{self, Write};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixtureEntry {
    Folder,
    File(Vec<u8>),
    Link(PathBuf),
    Removed,
}

/// The state of a host, or the changes to it at one moment. Paths are relative to its root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step(pub Vec<(PathBuf, FixtureEntry)>);

pub fn parse(text: &str) -> anyhow::Result<Vec<Step>> {
    let mut parser = FixtureParser::default();
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        parser.take(line).with_context(|| format!("line {}: {line:?}", index + 1))?;
    }
    parser.steps.push(parser.step);
    Ok(parser.steps)
}

#[derive(Default)]
struct FixtureParser {
    steps: Vec<Step>,
    step: Step,
    folder: PathBuf,
    in_hexadecimal: bool,
}

impl FixtureParser {
    fn take(&mut self, line: &str) -> anyhow::Result<()> {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
        } else if line.trim_end() == "---" {
            self.steps.push(std::mem::take(&mut self.step));
            self.folder.clear();
        } else if let Some(more) = line.strip_prefix('|') {
            self.append(more.strip_prefix(' ').unwrap_or(more))?;
        } else if let Some(folder) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            self.folder = folder.into();
            self.push("", FixtureEntry::Folder)?;
        } else {
            let (name, rest) = line.split_once(' ').context("expected a name, a space, and =, :=, -> or !")?;
            let (operator, value) = rest.trim_start().split_once(' ').unwrap_or((rest.trim(), ""));
            self.in_hexadecimal = operator == ":=";
            match operator {
                "=" | ":=" => self.push(name, FixtureEntry::File(Vec::new()))?,
                "->" => return self.push(name, FixtureEntry::Link(value.trim().into())),
                "!" => return self.push(name, FixtureEntry::Removed),
                _ => bail!("expected =, :=, -> or !"),
            }
            if !value.is_empty() {
                self.append(value)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, name: &str, entry: FixtureEntry) -> anyhow::Result<()> {
        let path: PathBuf = self.folder.join(name).components().collect();
        ensure!(path.components().all(|part| matches!(part, Component::Normal(_))), "the path leaves the host");
        self.step.0.push((path, entry));
        Ok(())
    }

    fn append(&mut self, value: &str) -> anyhow::Result<()> {
        let Some((_, FixtureEntry::File(content))) = self.step.0.last_mut() else { bail!("no file to continue") };
        if self.in_hexadecimal {
            let digits: Vec<u8> = value.bytes().filter(|digit| !digit.is_ascii_whitespace()).collect();
            ensure!(digits.len().is_multiple_of(2), "half a byte");
            for pair in digits.chunks(2) {
                content.push(u8::from_str_radix(str::from_utf8(pair)?, 16)?);
            }
        } else {
            content.extend(value.bytes().chain([b'\n']));
        }
        Ok(())
    }
}

impl Step {
    /// Files and links are put in place whole, so that a running sampler never sees half of one.
    pub fn write(&self, root: &Path) -> anyhow::Result<()> {
        fs::create_dir_all(root)?;
        let root = root.canonicalize()?;
        self.0.iter().try_for_each(|(path, entry)| write(&root, path, entry).with_context(|| format!("{path:?}")))
    }
}

fn write(root: &Path, relative: &Path, entry: &FixtureEntry) -> anyhow::Result<()> {
    let path = root.join(relative);
    let folder = if *entry == FixtureEntry::Folder { &path } else { path.parent().context("no name")? };
    // Captures come from strangers, and a link could lead anywhere.
    let existing = folder.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    ensure!(existing.is_some_and(|existing| existing.starts_with(root)), "a link leads out of the host");
    fs::create_dir_all(folder)?;
    let staged = root.join(".staged");
    if staged.symlink_metadata().is_ok() {
        fs::remove_file(&staged)?;
    }
    match entry {
        FixtureEntry::Folder => return Ok(()),
        FixtureEntry::Removed if path.symlink_metadata()?.is_dir() => return Ok(fs::remove_dir_all(path)?),
        FixtureEntry::Removed => return Ok(fs::remove_file(path)?),
        FixtureEntry::File(content) => fs::write(&staged, content)?,
        FixtureEntry::Link(target) if target.starts_with("sys") || target.starts_with("proc") => {
            let up: PathBuf = folder.canonicalize()?.strip_prefix(root)?.iter().map(|_| "..").collect();
            std::os::unix::fs::symlink(up.join(target), &staged)?;
        }
        FixtureEntry::Link(target) => std::os::unix::fs::symlink(target, &staged)?,
    }
    Ok(fs::rename(staged, path)?)
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut last_folder = None;
        for (path, entry) in &self.0 {
            let folder = if *entry == FixtureEntry::Folder { Some(path.as_path()) } else { path.parent() };
            if folder != last_folder {
                writeln!(out, "\n[{}]", folder.unwrap_or(path).display())?;
                last_folder = folder;
            }
            let name = path.file_name().unwrap_or_default().display();
            match entry {
                FixtureEntry::Folder => {}
                FixtureEntry::Removed => writeln!(out, "{name} !")?,
                FixtureEntry::Link(target) => writeln!(out, "{name} -> {}", target.display())?,
                FixtureEntry::File(content) => writeln!(out, "{name} {}", spell(content))?,
            }
        }
        Ok(())
    }
}

fn spell(content: &[u8]) -> String {
    let is_plain = |text: &&str| !text.contains(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'));
    match str::from_utf8(content).ok().filter(is_plain).and_then(|text| text.strip_suffix('\n')) {
        Some(line) if !line.is_empty() && !line.contains('\n') => format!("= {line}"),
        Some(lines) => format!("=\n| {}", lines.replace('\n', "\n| ")),
        None => content.chunks(32).fold(":=".to_owned(), |mut text, row| {
            text.push_str("\n| ");
            row.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
            text
        }),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{Strategy, any, prop_assert_eq, prop_oneof, proptest};

    use super::{FixtureEntry, Step, parse};

    proptest! {
        #[test]
        fn any_file_is_written_and_read_back(
            content in prop_oneof![any::<Vec<u8>>(), "[ |=a#\t\n-]{0,20}\n".prop_map(String::into_bytes)],
        ) {
            let step = Step(vec![("sys/a".into(), FixtureEntry::Folder), ("sys/a/b".into(), FixtureEntry::File(content))]);
            prop_assert_eq!(parse(&step.to_string()).unwrap(), [step]);
        }
    }

    #[test]
    fn nothing_is_written_outside_the_host() {
        assert!(parse("../escape = 1").is_err());
        let scratch = tempfile::tempdir().unwrap();
        assert!(parse("up -> ..\nup/escape = 1").unwrap()[0].write(&scratch.path().join("host")).is_err());
        assert!(!scratch.path().join("escape").exists());
    }
}
