//! One program's frames as events and samples.
//!
//! Its clock is the sum of its frame times, since the name and unit of the time column differ by version and flag.

use std::collections::BTreeSet;
use std::time::Duration;

use super::parser::{Present, PresentMonLog, SwapChain, SwapChainId};
use super::throttles;
use crate::model::quantities::DEVICE_APP_BUSY;
use crate::model::units::{Ratio, Seconds};
use crate::model::{Event, FrameLog, Input, ProgramId, Readings, Sample};
use crate::workload::frame_logs::saved::ORIGIN;
use crate::workload::frame_logs::sensors::{CPU, DEVICE, SensorSamples, Sensors};

/// Windows' compositor, which is in every log of a whole desktop.
const COMPOSITOR: &str = "dwm.exe";
const LOG: FrameLog = FrameLog::PresentMon;

impl PresentMonLog {
    /// Replays `wanted`, or else the main program, and only names the others. `None` if the log has no frames.
    pub fn replay(&self, wanted: Option<&str>, unnamed: &str, sink: &mut impl FnMut(Input)) -> Option<Vec<String>> {
        let name = |id: &SwapChainId| if id.app.is_empty() { unnamed.to_owned() } else { id.app.clone() };
        let mut all: Vec<_> = self.swap_chains.iter().filter(|(_, chain)| !chain.frames.is_empty()).collect();
        all.sort_by_cached_key(|(id, chain)| {
            let gpu_busy: f64 = chain.frames.iter().filter_map(|frame| Some(frame.gpu_busy?.0)).sum();
            let is_program = chain.frames.len() > 1 && !id.app.eq_ignore_ascii_case(COMPOSITOR);
            std::cmp::Reverse((wanted == Some(&name(id)), is_program, (gpu_busy * 10.0) as u64, chain.frames.len()))
        });
        let (main, _) = *all.first()?;

        // A process makes a new swap chain when its window changes. One that ran beside it is another window.
        let mut chains: Vec<&SwapChain> = Vec::new();
        for (_, chain) in all.iter().filter(|(id, _)| (&id.app, &id.process) == (&main.app, &main.process)) {
            if chains.iter().all(|own| own.rows.end < chain.rows.start || chain.rows.end < own.rows.start) {
                chains.push(chain);
            }
        }
        chains.sort_by_key(|chain| chain.rows.start);
        let (app, frames) = (name(main), Vec::from_iter(chains.iter().flat_map(|chain| &chain.frames)));
        let mut notes = self.send(&app, &frames, sink);
        for app in all.iter().filter(|(id, _)| id.app != main.app).map(|(id, _)| name(id)).collect::<BTreeSet<_>>() {
            sink(Input::Program(ProgramId::fresh(), vec![Event::Started { app: app.into() }, Event::Ended]));
        }

        let left_out = all.iter().filter(|(id, _)| id.app == main.app).count() - chains.len();
        let generated = chains.iter().map(|chain| chain.generated).sum::<u64>() as usize;
        let dropped = frames.iter().filter(|frame| frame.dropped).count();
        let counts = [
            (format!("Swap chains of {app} that are left out, being of other windows or processes"), left_out),
            ("Generated frames, whose time counts with the rendered frame that follows".into(), generated),
            ("Frames that were rendered, and count, but never reached the screen".into(), dropped),
        ];
        notes.extend(counts.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}.")));
        notes.extend(self.odd_cell.as_ref().map(|cell| {
            format!(
                "Sensor values such as {cell:?} are left out: save the log with no units and no thousands separators."
            )
        }));
        Some(notes)
    }

    fn send(&self, app: &str, frames: &[&Present], sink: &mut impl FnMut(Input)) -> Vec<String> {
        let mut sensors = sensors_of(frames);
        let inferred = throttles::infer(&mut sensors);
        let (mut sensors, mut samples) = (sensors.iter(), SensorSamples::new(LOG));
        let [gpu, cpu] = [DEVICE, CPU].map(|device| DEVICE_APP_BUSY.of([app, device, FrameLog::ENGINE]));
        // Without GPU tracking, some versions write zeros.
        let has_gpu_busy = frames.iter().any(|frame| frame.gpu_busy > Some(Seconds(0.0)));
        let (program, mut end, source) = (ProgramId::fresh(), ORIGIN, std::sync::Arc::<str>::from(FrameLog::ENGINE));
        sink(Input::Program(program, vec![Event::Started { app: app.into() }]));
        for frame in frames {
            end = end + frame.duration;
            let mut readings = Readings::default();
            readings.put(&gpu, frame.gpu_busy.filter(|_| has_gpu_busy));
            readings.put(&cpu, frame.cpu_busy);
            let (source, took, valid_for) = (source.clone(), Duration::ZERO, frame.duration);
            sink(Input::Hardware(Sample { source, at: end, took, valid_for, success: true, readings }));
            let due = frame.sensors.as_ref().and_then(|_| samples.sample(end, self.gpu.as_deref(), sensors.next()?));
            due.into_iter().for_each(|sample| sink(Input::Hardware(sample)));
            sink(Input::Program(program, vec![Event::Frame { log: LOG, end, duration: frame.duration }]));
        }
        sink(Input::Program(program, vec![Event::Ended]));
        inferred.into_iter().chain(samples.caveat()).collect()
    }
}

/// Of the busier GPU. Where the log has no load, the program's own busy time stands for it.
fn sensors_of(frames: &[&Present]) -> Vec<Sensors> {
    let load =
        |gpu: usize| frames.iter().filter_map(|frame| Some(frame.sensors.as_ref()?[gpu].gpu_load?.0)).sum::<f64>();
    let gpu = usize::from(load(1) > load(0));
    let last = |stretch: &[&Present]| {
        let sensors = stretch.last()?.sensors.as_ref()?[gpu];
        let busy: f64 = stretch.iter().filter_map(|frame| Some(frame.gpu_busy?.0)).sum();
        let elapsed: f64 = stretch.iter().map(|frame| frame.duration.as_secs_f64()).sum();
        let own_load = (busy > 0.0).then(|| Ratio((busy / elapsed).min(1.0)));
        Some(Sensors { gpu_load: sensors.gpu_load.or(own_load), ..sensors })
    };
    frames.split_inclusive(|frame| frame.sensors.is_some()).filter_map(last).collect()
}
