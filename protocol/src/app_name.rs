//! The name that a program goes by. A probe and the exporter both use this rule, so that their series join.

/// Each with its options that take a value.
const INTERPRETERS: [(&str, &[&str]); 9] = [
    ("python", &["-W", "-X"]),
    ("pypy", &["-W", "-X"]),
    ("java", &["-cp", "-classpath", "--class-path", "-p", "--module-path", "--add-modules", "--add-opens"]),
    ("node", &["-r", "--require", "--import"]),
    ("julia", &["-t", "-p", "-J"]),
    ("ruby", &["-I", "-r"]),
    ("perl", &["-I"]),
    ("dotnet", &[]),
    ("mono", &[]),
];

/// The name of a process that does not tell its own.
pub const UNKNOWN: &str = "unknown";

/// What the calling process is named, unless [`env::APP`](crate::env::APP) says otherwise.
pub fn of_this_process() -> String {
    let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    from_command_line(&line).unwrap_or_else(|| UNKNOWN.into())
}

/// The name that [`env::APP`](crate::env::APP) gives, in the contents of a `/proc/PID/environ`. It comes first.
pub fn from_environment(block: &[u8]) -> Option<String> {
    let mut variables = block.split(|byte| *byte == 0);
    let value = variables.find_map(|entry| entry.strip_prefix(crate::env::APP.as_bytes())?.strip_prefix(b"="))?;
    Some(str::from_utf8(value).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
}

/// The name in the contents of a `/proc/PID/cmdline`.
pub fn from_command_line(line: &[u8]) -> Option<String> {
    from_arguments(String::from_utf8_lossy(line).split('\0')).map(str::to_owned)
}

/// The program's file name, or its script's if it is an interpreter.
fn from_arguments<'a>(mut arguments: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // A program that sets its title may have put its arguments in the first one.
    let first = arguments.next().and_then(|first| first.split(" -").next());
    let program = first.and_then(file_name)?;
    let unversioned = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let Some((_, takes_value)) = INTERPRETERS.iter().find(|(name, _)| *name == unversioned) else {
        return Some(program);
    };
    while let Some(argument) = arguments.next() {
        match argument {
            "-" | "-c" | "-e" => break,
            option if takes_value.contains(&option) => drop(arguments.next()),
            option if option.starts_with('-') => {}
            script => return file_name(script).or(Some(program)),
        }
    }
    Some(program)
}

/// Wine gives its programs Windows paths.
fn file_name(path: &str) -> Option<&str> {
    let is_windows = path.get(1..3) == Some(":\\");
    path.rsplit(|letter| letter == '/' || is_windows && letter == '\\').find(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{UNKNOWN, from_arguments, from_environment};

    #[test]
    fn only_the_whole_variable_with_a_value_gives_a_name() {
        assert_eq!(from_environment(b"ACCEL_EXPORTER_APPS=a\0ACCEL_EXPORTER_APP= b=c \0").as_deref(), Some("b=c"));
        assert_eq!(from_environment(b"A=ACCEL_EXPORTER_APP=a\0ACCEL_EXPORTER_APP= \0"), None);
    }

    #[test]
    fn scripts_are_named_and_inline_code_is_not() {
        for (line, name) in [
            ("/opt/cam/pipeline|--frames|9", "pipeline"),
            ("com.example.camera", "com.example.camera"),
            ("/usr/bin/python3.11|-u|-E|-W|ignore|jobs/train.py|data", "train.py"),
            ("python3|-m|package.tool", "package.tool"),
            ("python3|-c|print(1)", "python3"),
            ("python3|", "python3"),
            ("java|-cp|a.jar:b.jar|-Xmx1g|org.Main", "org.Main"),
            ("/opt/app --type=gpu --log=/tmp/1234", "app"),
            ("Z:\\games\\Big Game.exe|-dx11", "Big Game.exe"),
            ("", "unknown"),
        ] {
            assert_eq!(from_arguments(line.split('|')).unwrap_or(UNKNOWN), name);
        }
    }
}
