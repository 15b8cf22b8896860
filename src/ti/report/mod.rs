//! "Are the TOPS enough?", answered from a saved log of a TI Jacinto board.

mod html;
mod log;
mod model;
mod words;

pub use self::log::TiLog;
pub use self::model::TiReport;

impl TiReport {
    /// In the shape of every report, though TI's text has no single frames and no kernels.
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!({
            "version": 1,
            "frames": {"count": 0, "source": "ti"},
            "kernels": [],
            "slowdowns": [],
            "summary": words::findings(self),
            "ti": self,
        })
    }
}
