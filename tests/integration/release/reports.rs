//! The JSON reports, and the recordings of format 1.

use std::path::Path;

use serde_json::Value;

use super::{Facts, assert_kept, assert_kept_once_settled};
use crate::support::{Server, assert_golden, binary, project_file, released, rounded};

const RECORDINGS: [&str; 5] =
    ["v1-every-entry", "v1-no-frames", "v1-h100-memory-bound", "v1-h100-power-cap", "v1-h100-rival"];
/// Sentences and judgements, which may get better. The other fields are measurements, which may not change.
const JUDGED: [&str; 7] = ["slowdowns", "throttles", "phase_seconds", "spread", "summary", "notes", "unreadable"];

fn explain(file: &Path, flags: &[&str]) -> String {
    let output = binary().arg("explain").arg(file).args(flags).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn report(file: &Path, flags: &[&str]) -> Value {
    serde_json::from_str(&explain(file, &[flags, &["--json=-"]].concat())).unwrap()
}

/// Each field's path and type. A `null` says only that the field is there.
fn add_fields(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Null => return facts.extend([path.to_owned()]),
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a number",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(&format!("{path}[]"), item, facts));
            "a list"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| add_fields(&format!("{path}.{name}"), field, facts));
            "an object"
        }
    };
    facts.extend([path.to_owned(), format!("{path} is {kind}")]);
}

fn add_measurements(path: &str, value: &Value, facts: &mut Facts) {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, item)| add_measurements(&format!("{path}[{index}]"), item, facts));
        }
        Value::Object(fields) => {
            let measured = fields.iter().filter(|(name, _)| !JUDGED.contains(&name.as_str()));
            measured.for_each(|(name, field)| add_measurements(&format!("{path}.{name}"), field, facts));
        }
        Value::Number(number) if number.is_f64() => {
            facts.insert(format!("{path} = {}", rounded(number.as_f64().unwrap())));
        }
        other => _ = facts.insert(format!("{path} = {other}")),
    }
}

fn facts_of(report: &Value) -> Facts {
    let mut facts = Facts::new();
    add_measurements("report", report, &mut facts);
    facts
}

/// Without the last digits of fractions, which depend on the order of sums and on the maths library.
fn tidy(json: &str) -> String {
    let tidy_line = |line: &str| {
        let fraction = line.rsplit_once("\": ").and_then(|(name, value)| {
            let number = value.trim_end_matches(',');
            let parsed = number.parse().ok().filter(|_| number.contains(['.', 'e']))?;
            Some(format!("{name}\": {:?}{}", rounded(parsed), &value[number.len()..]))
        });
        fraction.unwrap_or_else(|| line.to_owned()) + "\n"
    };
    json.lines().map(tidy_line).collect()
}

#[test]
fn recordings_open_whole_with_the_same_fields_and_measurements() {
    let mut fields = Facts::new();
    for name in RECORDINGS {
        let report = report(&project_file(&format!("tests/recordings/{name}.rec")), &[]);
        assert!(!report["notes"].to_string().contains("damaged"), "{name}: {}", report["notes"]);
        assert_kept(&format!("reports/{name}.txt"), &facts_of(&report));
        add_fields("report", &report, &mut fields);
    }
    assert_kept("reports/fields.txt", &fields);
}

/// Unlike the promises, these follow the analysis: they show what a change does to whole reports.
#[test]
fn golden_reports() {
    for name in RECORDINGS {
        let recording = project_file(&format!("tests/recordings/{name}.rec"));
        let json = tempfile::NamedTempFile::new().unwrap();
        let text = explain(&recording, &["--json", json.path().to_str().unwrap()]);
        assert_golden(&recording.with_extension("txt"), &text);
        assert_golden(&recording.with_extension("json"), &tidy(&std::fs::read_to_string(json).unwrap()));
    }
}

#[test]
fn logs_give_the_same_fields_and_measurements() {
    let ti_flags = ["--ti.model-gmacs=20", "--ti.wanted-fps=80"];
    for (log, flags, pinned) in
        [("ti-console.txt", &ti_flags[..], "reports/ti.txt"), ("mangohud.csv", &[], "reports/mangohud.txt")]
    {
        let report = report(&released(log), flags);
        let mut facts = facts_of(&report);
        add_fields("report", &report, &mut facts);
        assert_kept(pinned, &facts);
    }
}

#[test]
fn the_live_report_has_the_same_fields() {
    let demo = Server::start(["demo"]);
    assert_kept_once_settled("reports/live.txt", || {
        let mut facts = Facts::new();
        add_fields("report", &serde_json::from_str(&demo.get("/report.json").unwrap()).unwrap(), &mut facts);
        facts
    });
}
