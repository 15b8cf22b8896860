//! `explain --app`: which of a file's programs the report is about.

use std::collections::BTreeSet;

use anyhow::bail;

use crate::explain::{Note, Subject};
use crate::report::text::printable;
use crate::report::words::list;
use crate::timeline::Program;

/// Leaves out the other programs' kernels if `app` is named, and else says which programs there are.
pub fn narrowed(mut subject: Subject, app: Option<&str>) -> anyhow::Result<Subject> {
    let mut names: BTreeSet<String> = subject.apps.iter().map(|each| each.name.to_string()).collect();
    let listed = |names: BTreeSet<String>| list(&Vec::from_iter(names));
    match (app, &subject.program) {
        (Some(app), _) if names.is_empty() => bail!("it has no program named {app:?}, nor any other"),
        (Some(app), _) if !names.contains(app) => {
            bail!("it has no program named {app:?}, only {}", printable(&listed(names)))
        }
        (Some(app), _) => subject.apps.retain(|each| *each.name == *app),
        (None, Some(Program { app: chosen, .. })) if names.remove(&*chosen.name) && !names.is_empty() => {
            let (chosen, others) = (&chosen.name, listed(names));
            let text = format!("These are the frames of {chosen}. The file also has {others}: choose with --app NAME.");
            subject.notes.push(Note::Input(text));
        }
        (None, _) => {}
    }
    Ok(subject)
}
