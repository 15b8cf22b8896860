//! "Are the TOPS enough?", answered from a saved log or the latest readings of a TI Jacinto board.

mod html;
mod live;
mod log;
mod model;
mod words;

use serde_json::{Value, json};

pub use self::log::TiLog;
pub use self::model::TiReport;

impl TiReport {
    /// In the shape of every report, though TI's text has no single frames and no kernels.
    pub fn json(&self) -> Value {
        let mut whole = json!({"version": 1, "frames": {"count": 0, "source": "ti"}, "kernels": [], "slowdowns": []});
        self.add_to(&mut whole);
        whole
    }

    /// Adds its fields to a JSON report.
    pub fn add_to(&self, report: &mut Value) {
        report["summary"] = words::findings(self).into();
        report["ti"] = json!(self);
    }
}
