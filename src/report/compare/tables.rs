//! A comparison's tables, as the terminal and the page share them.

use super::sentences::relative;
use crate::explain::compare::{Change, Difference, RunComparison};
use crate::explain::{FrameSummary, Shift};
use crate::report::sentences::phase;
use crate::report::words::{count, duration};

pub struct Table {
    pub heading: &'static str,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    pub seconds: [Option<f64>; 2],
    /// Empty for what is not judged.
    pub verdict: &'static str,
    launches: Option<Shift>,
}

impl Table {
    pub fn columns(&self) -> [String; 6] {
        [self.heading, "before", "after", "change", "", ""].map(String::from)
    }
}

impl Row {
    fn plain(name: &str, seconds: Shift) -> Self {
        Self { name: name.into(), seconds: [Some(seconds.before), Some(seconds.after)], verdict: "", launches: None }
    }

    fn judged(name: &str, time: &Difference, threshold: f64, launches: Option<Shift>) -> Self {
        let verdict = match time.change {
            Change::Slower => "slower",
            Change::Faster => "faster",
            Change::Same if time.added_seconds().abs() > threshold * time.before_seconds.unwrap_or(0.0) => {
                "within noise"
            }
            Change::Same => "same",
            Change::New => "new",
            Change::Gone => "gone",
        };
        Self { name: name.into(), seconds: [time.before_seconds, time.after_seconds], verdict, launches }
    }

    pub fn cells(&self) -> [String; 6] {
        let [before, after] = self.seconds.map(|seconds| seconds.unwrap_or(0.0));
        let [old, new] = self.seconds.map(|seconds| seconds.map_or("-".into(), duration));
        let added = format!("{}{}", if after >= before { "+" } else { "" }, duration(after - before));
        let launches = self.launches.map(|each| [each.before, each.after].map(count)).filter(|[old, new]| old != new);
        let launches = launches.map_or(String::new(), |[old, new]| format!(", {old} to {new} launches"));
        let share = relative(Shift { before, after }).unwrap_or_default();
        [self.name.clone(), old, new, added, share, format!("{}{launches}", self.verdict)]
    }
}

/// Those that have rows.
pub fn of(comparison: &RunComparison) -> Vec<Table> {
    let mut tables = Vec::new();
    if let Some(frames) = &comparison.frames {
        let whole_run = |name, value: fn(&FrameSummary) -> Option<f64>| {
            let (before, after) = (value(&comparison.before.frames)?, value(&comparison.after.frames)?);
            Some(Row::plain(name, Shift { before, after }))
        };
        let has_phases = !frames.phases.is_empty();
        let rows = [
            Some(Row::judged(if has_phases { "work" } else { "interval" }, &frames.work, comparison.threshold, None)),
            has_phases.then(|| Row::plain("interval", frames.interval)),
            whole_run("p99", |frames| frames.p99_seconds),
            whole_run("longest", |frames| frames.max_seconds),
        ];
        tables.push(Table { heading: "Frame", rows: rows.into_iter().flatten().collect() });
        let spent = frames.phases.iter().filter(|(_, seconds)| seconds.before + seconds.after > 0.0);
        tables.push(Table {
            heading: "Phase",
            rows: spent.map(|(each, seconds)| Row::plain(phase(*each), *seconds)).collect(),
        });
    }
    let kernels = comparison.kernels.iter().map(|kernel| {
        let launches = kernel.before_launches.zip(kernel.after_launches).map(|(before, after)| Shift { before, after });
        Row::judged(&kernel.name, &kernel.time, comparison.threshold, launches)
    });
    let heading = if comparison.frames.is_some() { "Kernel, in a frame" } else { "Kernel, in a launch" };
    tables.push(Table { heading, rows: kernels.collect() });
    tables.retain(|table| !table.rows.is_empty());
    tables
}
