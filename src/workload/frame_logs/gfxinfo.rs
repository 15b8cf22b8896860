//! The output of Android's `dumpsys gfxinfo PACKAGE framestats`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::columns::CsvColumns;
use crate::model::{Event, FrameLog, Time};

/// Real dumps hold completion times that lie years ahead.
const LONGEST_FRAME: Duration = Duration::from_secs(60);
const MAX_PACKAGES: usize = 64;
const UNKNOWN_PACKAGE: &str = "android";

/// From the vsync that it was meant for to its completion: the time to render, not the time between frames.
/// Two frames can share a vsync, so it takes both fields to tell one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GfxinfoFrame {
    pub end: Time,
    pub duration: Duration,
}

impl GfxinfoFrame {
    pub fn event(&self) -> Event {
        Event::Frame { log: FrameLog::Gfxinfo, end: self.end, duration: self.duration }
    }
}

/// One dump, or many that overlap.
#[derive(Default)]
pub struct GfxinfoDump {
    /// Of all of a package's windows, each frame once.
    pub frames: BTreeMap<String, BTreeSet<GfxinfoFrame>>,
    /// Whether anything showed that this is gfxinfo's output.
    pub recognised: bool,
    /// Of the first process in it.
    pub pid: Option<i32>,
    package: Option<String>,
    columns: Option<CsvColumns<3>>,
}

impl GfxinfoDump {
    pub fn line(&mut self, line: &str) {
        if let Some((_, process)) = line.split_once("pid").filter(|(title, _)| title.contains("Graphics")) {
            self.pid = self.pid.or_else(|| process.split_whitespace().find_map(|word| word.parse().ok()));
            let package = process.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
            (self.package, self.recognised) = (package.map(|(package, _)| package.to_owned()), true);
        } else if line.contains("---PROFILEDATA---") {
            (self.columns, self.recognised) = (None, true);
        } else if let Some(columns) = CsvColumns::from_header(line, ["intendedvsync", "framecompleted", "flags"], 3) {
            (self.columns, self.recognised) = (Some(columns), true);
        } else if let Some(frame) = self.frame(line) {
            let package = self.package.as_deref().unwrap_or(UNKNOWN_PACKAGE);
            if self.frames.len() < MAX_PACKAGES || self.frames.contains_key(package) {
                self.frames.entry(package.to_owned()).or_default().insert(frame);
            }
        }
    }

    fn frame(&mut self, line: &str) -> Option<GfxinfoFrame> {
        let (cells, width) = self.columns.as_mut()?.row(line);
        let [start, end, flags] = cells.map(|cell| cell.parse::<u64>().ok());
        let (start, end) = start.filter(|start| *start > 0).zip(end)?;
        let duration = Duration::from_nanos(end.checked_sub(start)?);
        // Flags mark frames that are expected to be slow, such as a window's first, or that were skipped.
        let is_ordinary = width.is_eq() && flags == Some(0) && !duration.is_zero() && duration <= LONGEST_FRAME;
        is_ordinary.then_some(GfxinfoFrame { end: Time(end), duration })
    }
}

#[cfg(test)]
mod tests {
    use super::GfxinfoDump;

    fn parse(text: &str) -> GfxinfoDump {
        let mut dump = GfxinfoDump::default();
        text.split(['\r', '\n']).for_each(|line| dump.line(line));
        dump
    }

    fn block(header: &str, rows: &[&str]) -> String {
        format!("Window: w\n---PROFILEDATA---\n{header},\n{},\n---PROFILEDATA---\n", rows.join(",\n"))
    }

    fn frames(text: &str, package: &str) -> Vec<(u64, u128)> {
        parse(text).frames[package].iter().map(|frame| (frame.end.0, frame.duration.as_nanos())).collect()
    }

    #[test]
    fn only_ordinary_completed_frames_count() {
        let rows = [
            "0,7,1000,1016,1",
            "1,7,2000,2090,1",
            "8,7,3000,3001,1",
            "0,7,4000,0,1",
            "0,7,5000,4990,1",
            "0,7,6000,290000000000000000,1",
            "0,7,7000,-1,1",
            "0,7,8000,8010,1",
            "0,7,8000,8020,1",
            "0,7,9000,9005",
        ];
        let text =
            block("Flags,FrameTimelineVsyncId,IntendedVsync,FrameCompleted,GpuCompleted", &rows) + "0,7,1,2,1,\n";
        assert_eq!(frames(&text, "android"), [(1016, 16), (8010, 10), (8020, 20)]);
    }

    #[test]
    fn windows_and_overlapping_dumps_merge_by_package() {
        let dump = |package: &str, rows: &[&str]| {
            format!("** Graphics info for pid 5 [{package}] **\n{}", block("Flags,IntendedVsync,FrameCompleted", rows))
        };
        let text =
            [dump("a", &["0,10,15", "0,30,0"]), dump("b", &["0,1,2"]), dump("a", &["0,10,15", "0,30,34", "0,20,27"])];
        assert_eq!(frames(&text.concat(), "a"), [(15, 5), (27, 7), (34, 4)]);
        assert_eq!(frames(&text.concat(), "b"), [(2, 1)]);
        assert_eq!(parse(&text.concat()).pid, Some(5));
    }

    #[test]
    fn a_dump_cut_anywhere_gives_only_true_frames() {
        let mut random = fastrand::Rng::with_seed(7);
        let rows: Vec<_> =
            (1..20_u64).map(|n| format!("0,{},{}", n << 24, (n << 24) + random.u64(1..1 << 25))).collect();
        let text = block("Flags,IntendedVsync,FrameCompleted", &rows.iter().map(String::as_str).collect::<Vec<_>>());
        let whole = &parse(&text).frames["android"];
        assert_eq!(whole.len(), rows.len());
        for cut in 0..text.len() {
            assert!(parse(&text[..cut]).frames.values().all(|frames| frames.is_subset(whole)));
        }
    }
}
