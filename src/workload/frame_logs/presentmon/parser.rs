//! From rows to the frames of each swap chain.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::model::ThrottleReason;
use crate::model::units::{Celsius, Hertz, Ratio, Seconds, Watts};
use crate::workload::frame_logs::columns::{BadRows, CsvColumns, Numbers, TOO_WIDE};
use crate::workload::frame_logs::mangohud::LONGEST_FRAME;
use crate::workload::frame_logs::sensors::{self, Sensors};

const COLUMNS: [&str; 32] = [
    // Any of these makes it PresentMon's.
    "msbetweenpresents|msbetweenappstart|cpubusy|swapchainaddress",
    "msuntildisplayed|displayedtime",
    "dropped",
    "application",
    "processid",
    "swapchainaddress",
    "gpu",
    "frametype",
    "framegenmultiplier",
    "msbetweenpresents",
    "msbetweenappstart|frametime|msframetime",
    "mscpubusy|cpubusy",
    "mscpuwait|cpuwait|msinpresentapi",
    "msgpubusy|gpubusy|msgpuactive|gpuduration",
    // The sensors, in the order of `sensors_of`.
    "cpufrequency|cpuclk(mhz)",
    "cputemperature|cpupackagetemp(c)",
    "gpupower|nvpwr(w)(api)|gpuonlypwr(w)(api)",
    "amdpwr(w)(api)",
    "gpusustainedpowerlimit|gpupowerlimit",
    "gputemperaturelimited",
    "gpupowerlimited",
    "gpucurrentlimited",
    "gpuutilization|gpu0util(%)",
    "gpufrequency|gpu0clk(mhz)",
    "gpumemoryfrequency|vramfrequency|gpu0memclk(mhz)",
    "gputemperature|gpu0temp(c)",
    "gpu1util(%)",
    "gpu1clk(mhz)",
    "gpu1memclk(mhz)",
    "gpu1temp(c)",
    "pcatpowertotal(w)",
    "gpuonlypwr(w)(api)",
];
/// A desktop has a few dozen.
const MAX_SWAP_CHAINS: usize = 1024;
const MAX_NAME_CHARS: usize = 100;
/// Less is a thousands separator, taken for a decimal one.
const LOWEST_MEGAHERTZ: f64 = 20.0;

/// A frame that the program rendered.
pub struct Present {
    pub duration: Duration,
    pub gpu_busy: Option<Seconds>,
    /// Outside `Present()`.
    pub cpu_busy: Option<Seconds>,
    pub dropped: bool,
    /// Now and then. FrameView logs two GPUs, and does not say which one drew the frame.
    pub sensors: Option<Box<[Sensors; 2]>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SwapChainId {
    pub app: String,
    pub process: String,
    address: String,
}

#[derive(Default)]
pub struct SwapChain {
    pub frames: Vec<Present>,
    /// From its first row to its last.
    pub rows: Range<u64>,
    /// Frames that a driver or an upscaler made.
    pub generated: u64,
    /// Of those, the ones since the last rendered frame, and the milliseconds that they pass on to the next.
    pending: (u32, f64),
    until_sensors: Duration,
}

#[derive(Default)]
pub struct PresentMonLog {
    pub(super) swap_chains: BTreeMap<SwapChainId, SwapChain>,
    pub(super) gpu: Option<String>,
    /// The first sensor's cell that has digits, but is not a number that a sensor gives.
    pub(super) odd_cell: Option<String>,
    columns: Option<CsvColumns<32>>,
    rows: u64,
    bad_rows: BadRows,
}

impl PresentMonLog {
    pub fn has_header(&self) -> bool {
        self.columns.is_some()
    }

    pub fn bad_rows(&self) -> Option<(u64, &str)> {
        self.bad_rows.get()
    }

    pub fn line(&mut self, line: &str) {
        // CapFrameX's notes.
        if let Some(note) = line.trim_start_matches('"').strip_prefix("//") {
            let gpu = note.strip_prefix("GPU=").map(|gpu| name(gpu.trim_end_matches([',', ';', '"', '\t', ' '])));
            self.gpu = gpu.or(self.gpu.take()).filter(|gpu| !gpu.is_empty());
        } else if let Some(columns) = CsvColumns::from_header(line, COLUMNS, 1) {
            self.columns = Some(columns);
        } else if line.contains(|character: char| character.is_ascii_digit())
            && let Err(cause) = self.row(line)
        {
            self.bad_rows.add(line, cause);
        }
    }

    fn row(&mut self, line: &str) -> Result<(), &'static str> {
        let Some(columns) = &mut self.columns else { return Ok(()) };
        let (numbers, [_, has_displayed, has_dropped, ..]) = (columns.numbers, columns.present());
        // OCAT fills its last columns in the first row only, so a row may be narrow.
        let ([_, displayed, dropped, app, process, address, gpu, frame_type, multiplier, rest @ ..], width) =
            columns.row(line);
        let [between_presents, between_starts, cpu_busy, cpu_wait, gpu_busy, sensors @ ..] = rest;
        if width.is_gt() {
            return Err(TOO_WIDE);
        }
        let number = |cell| numbers.parse(cell).filter(|value| value.is_finite() && *value >= 0.0);
        let (cpu_busy, cpu_wait) = (number(cpu_busy), number(cpu_wait));
        let own_time = number(between_starts).or(cpu_busy.zip(cpu_wait).map(|(busy, wait)| busy + wait));
        let is_generated = ["afmf", "xess", "xefg"].iter().any(|kind| frame_type.to_ascii_lowercase().contains(kind));
        let Some(mut milliseconds) = number(between_presents).or(own_time).or(is_generated.then_some(0.0)) else {
            let is_absent = [between_presents, between_starts].iter().any(|cell| cell.eq_ignore_ascii_case("NA"));
            return if is_absent { Ok(()) } else { Err("has no frame time that is a plain number") };
        };

        let id = SwapChainId { app: name(app), process: name(process), address: name(address) };
        if self.swap_chains.len() >= MAX_SWAP_CHAINS && !self.swap_chains.contains_key(&id) {
            return Err("is of one swap chain too many");
        }
        self.gpu = self.gpu.take().or_else(|| gpu.contains(' ').then(|| name(gpu)));
        self.rows += 1;
        let chain =
            self.swap_chains.entry(id).or_insert_with(|| SwapChain { rows: self.rows..0, ..Default::default() });
        chain.rows.end = self.rows;

        // Generated frames are presented in bursts, which would pass for stutter. FrameView gives only their number.
        let (generated, carried) = std::mem::take(&mut chain.pending);
        if is_generated || number(multiplier).is_some_and(|multiplier| f64::from(generated) + 1.0 < multiplier) {
            chain.generated += 1;
            chain.pending = (generated.saturating_add(1), carried + milliseconds);
            return Ok(());
        }
        if generated > 0 {
            milliseconds = own_time.unwrap_or(carried + milliseconds);
        }
        let duration = Duration::try_from_secs_f64(milliseconds / 1e3).unwrap_or_default();
        if duration.is_zero() || duration > LONGEST_FRAME {
            return Ok(());
        }
        chain.until_sensors = chain.until_sensors.saturating_sub(duration);
        let sensors = chain.until_sensors.is_zero().then(|| {
            chain.until_sensors = sensors::PERIOD;
            Box::new(sensors_of(sensors, numbers, &mut self.odd_cell))
        });
        let seconds = |milliseconds: f64| Seconds(milliseconds / 1e3);
        chain.frames.push(Present {
            duration,
            gpu_busy: number(gpu_busy).map(seconds),
            cpu_busy: cpu_busy.or(cpu_wait.map(|wait| (milliseconds - wait).max(0.0))).map(seconds),
            dropped: if has_dropped { is_set(dropped, numbers) } else { has_displayed && number(displayed).is_none() },
            sensors,
        });
        Ok(())
    }
}

fn name(cell: &str) -> String {
    cell.chars().take(MAX_NAME_CHARS).collect()
}

fn is_set(flag: &str, numbers: Numbers) -> bool {
    numbers.sensed(flag).is_some() || flag.eq_ignore_ascii_case("true")
}

fn sensors_of(cells: [&str; 18], numbers: Numbers, odd_cell: &mut Option<String>) -> [Sensors; 2] {
    let [cpu_clock, cpu_temperature, power, amd_power, power_limit, for_heat, for_power, for_current, rest @ ..] =
        cells;
    let [load_0, clock_0, memory_0, heat_0, load_1, clock_1, memory_1, heat_1, board_power, chip_power] = rest;
    let is_no_number = |cell: &&str| cell.contains(|c: char| c.is_ascii_digit()) && numbers.parse(cell).is_none();
    let is_too_low = |cell: &&str| numbers.sensed(cell).is_some_and(|clock| clock < LOWEST_MEGAHERTZ);
    let odd = cells.into_iter().find(is_no_number).or([cpu_clock, clock_0, clock_1].into_iter().find(is_too_low));
    *odd_cell = odd_cell.take().or(odd.map(name));
    let megahertz =
        |cell| numbers.sensed(cell).filter(|clock| *clock >= LOWEST_MEGAHERTZ).map(|clock| Hertz(clock * 1e6));
    let celsius = |cell| numbers.sensed(cell).and_then(Celsius::sensed);
    let watts = |cell| numbers.sensed(cell).map(Watts);
    let flags =
        [(for_heat, ThrottleReason::Thermal), (for_power, ThrottleReason::Power), (for_current, ThrottleReason::Power)];
    [[load_0, clock_0, memory_0, heat_0], [load_1, clock_1, memory_1, heat_1]].map(|[load, clock, memory, heat]| {
        Sensors {
            gpu_load: numbers.sensed(load).map(|percent| Ratio(percent.min(100.0) / 100.0)),
            gpu_clock: megahertz(clock),
            gpu_memory_clock: megahertz(memory),
            gpu_power: [power, amd_power, board_power, chip_power].into_iter().find_map(watts),
            gpu_power_limit: watts(power_limit),
            gpu_memory_used: None,
            gpu_temperature: celsius(heat),
            gpu_throttle: flags.into_iter().find(|(flag, _)| is_set(flag, numbers)).map(|(_, reason)| reason),
            cpu_temperature: celsius(cpu_temperature),
            cpu_clock: megahertz(cpu_clock),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::{LONGEST_FRAME, PresentMonLog};

    fn microseconds(text: &str) -> Vec<u128> {
        let mut log = PresentMonLog::default();
        text.lines().for_each(|line| log.line(line));
        let frames = log.swap_chains.iter().filter(|(id, _)| id.app == "game").flat_map(|(_, chain)| &chain.frames);
        frames.map(|frame| (frame.duration.as_nanos() + 500) / 1000).collect()
    }

    #[test]
    fn every_layout_gives_the_same_frames() {
        for text in [
            "Application,msBetweenPresents,msInPresentAPI\ngame,12.5,1\ngame,NA,1\ngame,20,1",
            "Application,CPUBusy,CPUWait\ngame,12,0.5\ngame,19,1",
            "Application;SwapChainAddress;FrameTime\ngame;0x1;12,5\n;;\ngame;0x1;20",
            "//GPU=Some GPU\nApplication,MsBetweenPresents,Dropped,OS,RAM\ngame,12.5,0,W,8\ngame,20,0\ngame,1",
            "Application,MsBetweenPresents,Frame Gen Multiplier\ngame,0.5,2\ngame,12,2\ngame,1,2\ngame,19,2",
            "Application,FrameType,MsBetweenPresents,MsBetweenAppStart\n\
             game,Application,12.5,12.5\ngame,AMD AFMF,20,0\ngame,Application,20,20",
        ] {
            assert_eq!(microseconds(text), [12_500, 20_000], "{text}");
        }
    }

    #[test]
    fn a_damaged_row_costs_no_other() {
        let (header, row) = ("Application,MsBetweenPresents,MsGPUBusy,GPUFrequency", "game,12.5,11.25,2100.5");
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let mut damaged = row.as_bytes().to_vec();
            for _ in 0..random.usize(1..6) {
                damaged[random.usize(..row.len())] = random.choice(*b"09.,;e-\"\0\xff ").unwrap();
            }
            let frames = microseconds(&format!("{header}\n{row}\n{}\n{row}", String::from_utf8_lossy(&damaged)));
            assert!(frames.len() >= 2 && [frames[0], frames[frames.len() - 1]] == [12_500; 2]);
            assert!(frames.iter().all(|frame| *frame <= LONGEST_FRAME.as_micros()));
        }
    }
}
