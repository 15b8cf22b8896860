//! Commands, flags and variables.

use std::process::{Command, Output};

use tempfile::TempDir;

use super::{Facts, assert_kept};
use crate::support::{binary, released};

fn exporter() -> Command {
    let mut command = binary();
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ACCEL_EXPORTER_")) {
        command.env_remove(name);
    }
    command
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// From one line of help, such as `-x, --name <VALUE>  Words [env: NAME=] [default: 1]`.
fn facts_of_flag(line: &str) -> Vec<String> {
    let (usage, words) = line.split_once("  ").unwrap_or((line, ""));
    let long = usage.split(' ').find(|word| word.starts_with("--")).unwrap();
    let noted = |opening: &str| Some(words.split_once(opening)?.1.split_once(']')?.0);
    // A default of several words is a description, which may be reworded.
    let default = noted("[default: ").filter(|default| !default.contains(' ') && *default != "inferred");
    let facts = [
        Some(if usage.contains('<') { "takes a value" } else { "is a switch" }.to_owned()),
        usage.split_once(", --").map(|(short, _)| format!("is also {short}")),
        noted("[env: ").map(|variable| format!("reads {}", variable.trim_end_matches('='))),
        default.map(|default| format!("defaults to {default}")),
        (long.starts_with("--collector.") && default.is_none() && !usage.contains('<') && !long.ends_with("defaults"))
            .then(|| "defaults to on".to_owned()),
    ];
    facts.into_iter().flatten().map(|fact| format!("{long} {fact}")).collect()
}

#[test]
fn flags_keep_their_forms_defaults_and_variables() {
    let mut facts = Facts::new();
    for command in ["", "run", "explain", "env", "doctor", "demo", "completions"] {
        // Wide enough for each flag to have one line.
        let help = printed(exporter().args(command.split_terminator(' ')).arg("-h").env("COLUMNS", "9999"));
        let is_flag = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
        let of_flags = help.lines().filter(is_flag).map(str::trim).flat_map(facts_of_flag);
        facts.extend(of_flags.map(|fact| format!("{command} {fact}").trim_start().to_owned()));
    }
    assert_kept("flags.txt", &facts);
}

/// Hidden flags, repeated flags and each form of value, which the help does not show.
#[test]
fn released_command_lines_are_accepted() {
    for line in std::fs::read_to_string(released("command-lines.txt")).unwrap().lines() {
        // The parser has judged all that comes before `--help`, and nothing is started.
        let help = printed(exporter().args(line.split(' ')).arg("--help").current_dir(released("")));
        assert!(help.contains("Usage:"), "{line}");
    }
}

/// Units and pods keep these variables, and a program may bring a probe of another release.
#[test]
fn flags_and_variables_reach_the_probe_under_the_same_names() {
    let folder = TempDir::new().unwrap();
    let mut facts = Facts::new();
    for line in [
        "env",
        "env --export",
        "env --app=camera --timed-per-second=all --no-force-profiling --exporter-address=tcp:127.0.0.1:9",
        "ACCEL_EXPORTER_ADDRESS=@other ACCEL_EXPORTER_TIMED_PER_SECOND=7 env",
    ] {
        let (variables, words): (Vec<_>, Vec<_>) = line.split(' ').partition(|word| word.starts_with("ACCEL_"));
        let mut command = exporter();
        command.envs(variables.iter().filter_map(|variable| variable.split_once('='))).args(words);
        let output = printed(command.arg("--probe-dir").arg(folder.path()));
        let ours = output.lines().filter(|setting| setting.contains("ACCEL_EXPORTER_"));
        facts.extend(ours.map(|setting| format!("{line} prints {setting}")));
    }
    assert_kept("variables.txt", &facts);
}

#[test]
fn exit_statuses_keep_their_meanings() {
    for (line, status) in
        [("--version", 0), ("explain no-such-file", 1), ("--no-such-flag", 2), ("run -- no-such-program", 127)]
    {
        assert_eq!(exporter().args(line.split(' ')).output().unwrap().status.code(), Some(status), "{line}");
    }
}
