//! What a list says of an incident. Its recording holds it as a comment, so that the two cannot part.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::explain::{Cause, Onset, Subject, Trouble, longest_bad_hitch};
use crate::model::Owner;
use crate::report::verdict;
use crate::timeline::Join;

/// How far apart two analyses may place one onset.
pub const TOLERANCE: Duration = Duration::from_secs(5);

/// Part of the JSON contract, and stored in files: fields may be added, with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// When it began, in RFC 3339 and UTC, which sorts as text.
    pub time: String,
    pub app: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub kind: Trouble,
    /// The largest.
    pub cause: String,
    pub verdict: String,
    #[serde(default)]
    pub simulated: bool,
}

impl Summary {
    /// What `subject`, a recording, shows of the trouble that began at `onset`. `None` if it shows none.
    pub fn of(subject: &Subject, onset: Onset, date: SystemTime) -> Option<Self> {
        let (report, from) = (subject.explain(), onset.at - TOLERANCE);
        let (causes, verdict) = match onset.trouble {
            Trouble::Slowdown => {
                // One that came back is told by its first time.
                let slowdown =
                    report.slowdowns.iter().find(|slowdown| slowdown.at >= from).or(report.slowdowns.first())?;
                (slowdown.causes.clone(), verdict::of_slowdown(&report, slowdown))
            }
            Trouble::Hitch => {
                let hitch = longest_bad_hitch(&Join::new(&subject.history), subject.program.as_ref()?, from)?;
                (hitch.causes.clone(), verdict::of_hitch(&report, &hitch))
            }
        };
        Some(Self {
            time: humantime::format_rfc3339_millis(date).to_string(),
            app: report.app.clone()?,
            owner: report.owner.clone(),
            kind: onset.trouble,
            cause: causes.first().map_or(Cause::Unexplained, |finding| finding.cause).name().into(),
            verdict,
            simulated: report.simulated,
        })
    }
}
