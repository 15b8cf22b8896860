//! The flags that say where incidents are kept.

use std::ffi::OsString;
use std::sync::Arc;

use crate::exporter::Exporter;
use crate::incidents::{Folder, Keeper};

#[derive(clap::Args)]
#[command(next_help_heading = "Incidents")]
pub struct IncidentFlags {
    /// Keep a recording of each slowdown and bad hitch in this folder, and list them at /incidents. Empty, or left out, keeps none
    #[arg(long = "incidents.dir", value_name = "DIR", overrides_with = "dir")]
    dir: Option<OsString>,

    /// The most that they may take, in bytes or with a unit such as MB or GiB. The oldest go, of the app that takes most
    #[arg(long = "incidents.max-bytes", value_name = "SIZE", default_value = "256MiB", value_parser = size, requires = "dir")]
    max_bytes: u64,
}

impl IncidentFlags {
    /// Call it before the first input. Keeps incidents until the result is dropped.
    pub fn start(&self, exporter: &Exporter) -> anyhow::Result<Option<impl Sized + use<>>> {
        let Some(dir) = self.dir.as_ref().filter(|dir| !dir.is_empty()) else { return Ok(None) };
        let folder = Arc::new(Folder::open(dir.as_ref(), self.max_bytes)?);
        let _ = exporter.incidents.set(folder.clone());
        Ok(Some(Keeper::new(exporter.pipeline.clone(), folder).start()?))
    }
}

fn size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|each: char| !each.is_ascii_digit()).unwrap_or(text.len()));
    let units = [("", 1), ("B", 1), ("kB", 1000), ("MB", 1_000_000), ("GB", 1_000_000_000)];
    let mut units = units.into_iter().chain([("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)]);
    let factor = units.find(|(name, _)| name.eq_ignore_ascii_case(unit.trim())).map(|(_, factor)| factor);
    let bytes = factor.zip(number.parse::<u64>().ok()).and_then(|(factor, number)| number.checked_mul(factor));
    bytes.filter(|bytes| *bytes > 0).ok_or("must be a size above 0, such as 268435456, 500MB or 1GiB")
}
