//! MangoHud's CSV log.

use std::path::Path;
use std::time::Duration;

use super::columns::{BadRows, CsvColumns, TOO_WIDE};
use super::sensors::Sensors;
use crate::model::units::{Bytes, Celsius, Hertz, Ratio, Watts};

const COLUMNS: [&str; 11] = [
    "fps",
    "frametime",
    "elapsed",
    "gpu_load",
    "gpu_core_clock",
    "gpu_mem_clock",
    "gpu_power",
    "gpu_vram_used",
    "gpu_temp",
    "cpu_temp",
    "cpu_mhz",
];
/// A longer one is no frame: the first row can hold the time since boot.
pub(super) const LONGEST_FRAME: Duration = Duration::from_secs(300);
/// `fps * frametime` is near 1e3 where frames are in milliseconds, and near 1e6 in the microseconds of 0.6.8.
const MICROSECONDS_ABOVE: f64 = 3e4;
/// As titles and rules are, so it is a fault only in a line that begins with a number.
const TOO_NARROW: &str = "has fewer cells than the header";
const ROWS_TO_JUDGE_SAMPLING: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MangoHudRow {
    /// From the start of logging to the end of the frame.
    pub elapsed: Duration,
    pub frame: Duration,
    pub sensors: Sensors,
}

#[derive(Default)]
pub struct MangoHudParser {
    /// The header of the one row that describes the system, until that row has come.
    system: Option<CsvColumns<3>>,
    gpu: Option<String>,
    columns: Option<CsvColumns<11>>,
    seconds_a_unit: Option<f64>,
    last_elapsed: Option<Duration>,
    steps: u64,
    steps_over_a_frame: u64,
    bad_rows: BadRows,
}

impl MangoHudParser {
    pub fn line(&mut self, line: &str) -> Option<MangoHudRow> {
        let first_word = line.trim_start_matches(|character: char| !character.is_alphanumeric());
        let is_numeric = first_word.starts_with(|character: char| character.is_ascii_digit());
        if first_word.is_empty() || (!is_numeric && self.header(line)) {
            return None;
        }
        if let Some(mut system) = self.system.take() {
            let ([_, _, gpu], width) = system.row(line);
            // Its cells are not quoted, so a comma in any of them shifts the rest.
            self.gpu = (width.is_le() && !gpu.is_empty()).then(|| gpu.chars().take(100).collect());
            return None;
        }
        self.columns.as_ref()?;
        match self.row(line) {
            Ok(row) => row.inspect(|row| self.note_step(row)),
            Err(cause) if is_numeric || cause != TOO_NARROW => {
                self.bad_rows.add(line, cause);
                None
            }
            Err(_) => None,
        }
    }

    fn header(&mut self, line: &str) -> bool {
        if let Some(columns) = CsvColumns::from_header(line, COLUMNS, 3) {
            (self.columns, self.system, self.seconds_a_unit) = (Some(columns), None, None);
        } else if let Some(system) = CsvColumns::from_header(line, ["os", "cpu", "gpu"], 3) {
            self.system = Some(system);
        } else {
            return false;
        }
        true
    }

    /// `Ok(None)` for a sound row with no frame in it.
    fn row(&mut self, line: &str) -> Result<Option<MangoHudRow>, &'static str> {
        let Some(columns) = &mut self.columns else { return Ok(None) };
        let numbers = columns.numbers;
        let ([fps, frame, elapsed, load, clock, memory_clock, power, memory, gpu_temp, cpu_temp, cpu_clock], width) =
            columns.row(line);
        match width {
            std::cmp::Ordering::Less => return Err(TOO_NARROW),
            std::cmp::Ordering::Greater => return Err(TOO_WIDE),
            std::cmp::Ordering::Equal => {}
        }
        let frame =
            numbers.parse(frame).filter(|frame| !frame.is_nan()).ok_or("has a frametime that is no plain number")?;
        let elapsed = whole(elapsed).ok_or("has an elapsed that is not whole nanoseconds in plain digits")?;
        if self.seconds_a_unit.is_none() {
            let product = numbers.parse(fps).ok_or("has no fps, which tells the unit of frametime")? * frame;
            self.seconds_a_unit = product.is_normal().then_some(if product > MICROSECONDS_ABOVE { 1e-6 } else { 1e-3 });
        }
        let Some(unit) = self.seconds_a_unit else { return Ok(None) };
        let frame =
            Duration::try_from_secs_f64(frame * unit).ok().filter(|frame| !frame.is_zero() && *frame <= LONGEST_FRAME);

        let sensed = |cell| numbers.sensed(cell);
        let megahertz = |cell| whole(cell).filter(|clock| *clock > 0).map(|clock| Hertz(clock as f64 * 1e6));
        let sensors = Sensors {
            gpu_load: sensed(load).filter(|percent| *percent <= 100.0).map(|percent| Ratio(percent / 100.0)),
            gpu_clock: megahertz(clock),
            gpu_memory_clock: megahertz(memory_clock),
            gpu_power: sensed(power).map(Watts),
            gpu_memory_used: sensed(memory).map(|gibibytes| Bytes(gibibytes * f64::from(1 << 30))),
            gpu_temperature: sensed(gpu_temp).and_then(Celsius::sensed),
            cpu_temperature: sensed(cpu_temp).and_then(Celsius::sensed),
            cpu_clock: megahertz(cpu_clock),
            ..Sensors::default()
        };
        Ok(frame.map(|frame| MangoHudRow { elapsed: Duration::from_nanos(elapsed), frame, sensors }))
    }

    fn note_step(&mut self, row: &MangoHudRow) {
        if let Some(last) = self.last_elapsed.replace(row.elapsed) {
            self.steps += 1;
            self.steps_over_a_frame += u64::from(row.elapsed.saturating_sub(last) > row.frame.mul_f64(1.4));
        }
    }

    pub fn has_header(&self) -> bool {
        self.columns.is_some()
    }

    pub fn gpu(&self) -> Option<&str> {
        self.gpu.as_deref()
    }

    /// What to tell the user, if the rows are samples and not every frame.
    pub fn sampling_caveat(&self) -> Option<String> {
        (self.steps >= ROWS_TO_JUDGE_SAMPLING && self.steps_over_a_frame * 2 > self.steps).then(|| {
            "MangoHud logged samples, not every frame, so hitches are missed and frames are counted in rows: \
             log with log_interval=0."
                .to_owned()
        })
    }

    /// How many rows could not be read, and the first of them with the cause.
    pub fn bad_rows(&self) -> Option<(u64, &str)> {
        self.bad_rows.get()
    }
}

/// Takes the `.0` that data tools add, but no other fraction: `3.121` may be thousands.
fn whole(cell: &str) -> Option<u64> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().ok()
}

/// The program in `PROGRAM_YYYY-MM-DD_HH-MM-SS.csv`, or else the file's stem.
pub fn app_of(path: &Path) -> String {
    const STAMP: &[u8] = b"_0000-00-00_00-00-00";
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let shape = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte };
    let split = stem.len().checked_sub(STAMP.len()).and_then(|at| stem.split_at_checked(at));
    let stamped =
        split.filter(|(program, stamp)| !program.is_empty() && stamp.bytes().map(shape).eq(STAMP.iter().copied()));
    stamped.map_or(&*stem, |(program, _)| program).to_owned()
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use super::{Bytes, Celsius, Hertz, LONGEST_FRAME, MangoHudParser, MangoHudRow, Ratio, Sensors, Watts, app_of};

    const SYSTEM: &str = "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,Some CPU,Some GPU,16000000,6.1,,\n";
    const HEADER: &str = "fps,frametime,cpu_load,cpu_power,gpu_load,cpu_temp,gpu_temp,gpu_core_clock,gpu_mem_clock,\
                          gpu_vram_used,gpu_power,ram_used,swap_used,process_rss,cpu_mhz,elapsed\n";
    const ROW: &str = "80,12.5,20.5,0,75,0,61,2100,900,1.5,180,9.5,0,0,4000,500000000\n";

    fn expected() -> MangoHudRow {
        let sensors = Sensors {
            gpu_load: Some(Ratio(0.75)),
            gpu_clock: Some(Hertz(2.1e9)),
            gpu_memory_clock: Some(Hertz(9e8)),
            gpu_power: Some(Watts(180.0)),
            gpu_memory_used: Some(Bytes(1_610_612_736.0)),
            gpu_temperature: Some(Celsius(61.0)),
            cpu_temperature: None,
            cpu_clock: Some(Hertz(4e9)),
            ..Sensors::default()
        };
        MangoHudRow { elapsed: Duration::from_millis(500), frame: Duration::from_micros(12_500), sensors }
    }

    fn parse(text: &str) -> Vec<MangoHudRow> {
        let mut parser = MangoHudParser::default();
        text.split(['\r', '\n']).filter_map(|line| parser.line(line)).collect()
    }

    fn parser_after(text: &str) -> MangoHudParser {
        let mut parser = MangoHudParser::default();
        text.lines().for_each(|line| _ = parser.line(line));
        parser
    }

    #[test]
    fn every_version_and_spelling_gives_the_same_row() {
        let clean = format!("{SYSTEM}{HEADER}{ROW}");
        let in_microseconds = "fps,frametime,cpu_load,gpu_load,cpu_temp,gpu_temp,gpu_core_clock,gpu_mem_clock,\
                               gpu_vram_used,gpu_power,ram_used,elapsed\n80,12500,20.5,75,0,61,2100,900,1.5,180,9.5,500000000";
        for text in [
            &clean,
            &format!("v1\n0.8.2\n-----SYSTEM INFO-----\n{SYSTEM}-----FRAME METRICS-----\n{HEADER}{ROW}"),
            &clean.to_uppercase().replace('\n', ",\r\n,,,\r\n"),
            &clean.replace(',', ";").replace('.', ","),
            &clean.replace(',', "\t"),
            &clean.replace("00,", "00.0,").replace("00\n", "00.0\n"),
            &clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect::<String>(),
        ] {
            assert_eq!(parse(text), [expected()], "{text}");
        }
        let without_cpu_clock = Sensors { cpu_clock: None, ..expected().sensors };
        assert_eq!(parse(in_microseconds), [MangoHudRow { sensors: without_cpu_clock, ..expected() }]);
        assert_eq!(parser_after(&clean).gpu(), Some("Some GPU"));
    }

    #[test]
    fn rows_with_no_frame_are_passed_over_and_damaged_ones_are_named() {
        let no_frames = ["inf,0,1", "0,0,2", "60,-16,3", "1e-6,1e9,4"].join("\n");
        let text = format!("fps,frametime,elapsed\n{no_frames}\n60,16,7,5\n60,16.7,3.3E+08\nx,n/a,8\nn/a,16.7,9");
        assert_eq!(parse(&text).len(), 1);
        let parser = parser_after(&text);
        let (count, first) = parser.bad_rows().unwrap();
        assert!(count == 3 && first.contains("60,16,7,5") && first.contains("decimal commas"), "{first}");
    }

    #[test]
    fn sampled_logs_are_told_from_complete_ones() {
        let caveat = |step: u64| {
            let rows: String = (1..30).map(|row| format!("100,10,{}\n", row * step * 1_000_000)).collect();
            parser_after(&format!("fps,frametime,elapsed\n{rows}")).sampling_caveat()
        };
        assert_eq!(caveat(10), None);
        assert!(caveat(100).unwrap().contains("log_interval=0"));
    }

    #[test]
    fn the_app_is_the_name_before_the_time_stamp() {
        assert_eq!(app_of(Path::new("/logs/my_game.exe_2026-01-02_03-04-05.csv")), "my_game.exe");
        assert_eq!(app_of(Path::new("é_is_a_rather_long_name.csv")), "é_is_a_rather_long_name");
    }

    #[test]
    fn a_damaged_row_costs_no_other() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let mut damaged = ROW.trim().as_bytes().to_vec();
            for _ in 0..random.usize(1..6) {
                let at = random.usize(..damaged.len());
                damaged[at] = random.choice(*b"09.,;e-\"\0\xff ").unwrap();
            }
            let rows = parse(&format!("{HEADER}{ROW}{}\n{ROW}", String::from_utf8_lossy(&damaged)));
            assert_eq!((rows.first(), rows.last()), (Some(&expected()), Some(&expected())));
            assert!(rows.len() >= 2 && rows.iter().all(|row| !row.frame.is_zero() && row.frame <= LONGEST_FRAME));
        }
    }
}
