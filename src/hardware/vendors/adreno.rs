//! Qualcomm Adreno GPUs, under Qualcomm's driver, kgsl, or the mainline one, msm.

use std::time::Duration;

use super::drm::msm_gpu;
use super::soc::{ScaledDevice, Scaling, SocDevice, parse_percent};
use crate::hardware::clock::{highest, lowest};
use crate::hardware::{Attribute, ClockState, Counter, Driver, Host, Node, Sensor, Source, Sources, sources};
use crate::model::quantities::DEVICE_MEMORY_USED;
use crate::model::units::{Bytes, Celsius, Hertz, Ratio, Seconds};
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("adreno", "Qualcomm Adreno GPUs", discover);

const SLOW_PERIOD: Duration = Duration::from_secs(1);

fn discover(host: &Host) -> Sources {
    let mainline = |device: Node| {
        let model = device.uevent("OF_COMPATIBLE_0").unwrap_or_else(|| "Adreno".into());
        SocDevice::new(&device, "gpu", "msm", &model)
    };
    Kgsl::new(host).map_or_else(|| sources(msm_gpu(host).map(mainline)), |kgsl| sources([kgsl]))
}

/// The sum of `gpu_clock_stats`, which has the microseconds busy at each clock.
pub fn parse_busy_total(text: &str) -> Option<u64> {
    text.split_whitespace().try_fold(0u64, |sum, word| sum.checked_add(word.parse().ok()?))
}

/// `gpubusy`: the busy and the whole time of the last window, both 0 while the GPU is off.
pub fn parse_window(text: &str) -> Option<Ratio> {
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u32>().ok().map(f64::from));
    let (busy, whole) = (numbers.next()??, numbers.next()??);
    (busy <= whole).then(|| Ratio(busy / whole.max(1.0)))
}

struct Kgsl {
    gpu: SocDevice,
    temperature: (Sensor, Attribute),
    memory: (Signal<Bytes>, Attribute),
}

impl Kgsl {
    fn new(host: &Host) -> Option<Self> {
        // Android lets some of these open, but not the folder be listed.
        let node = host.sys("class/kgsl/kgsl-3d0");
        let witnesses = ["gpu_model", "gpuclk", "max_gpuclk", "gpu_clock_stats", "gpubusy"];
        witnesses.iter().find(|file| node.open(file).exists())?;
        let scaled =
            ScaledDevice::find(host, &["3d00000.qcom,kgsl-3d0"], |scaled| scaled.node.name().ends_with("kgsl-3d0"));
        let device = node.join("device").resolve().or_else(|| Some(scaled.as_ref()?.device.clone()));
        let device = device.unwrap_or_else(|| node.clone());
        let mut gpu = SocDevice::new(&device, "gpu", "kgsl", node.text("gpu_model").as_deref().unwrap_or("Adreno"));
        gpu.or_devfreq(&scaled.map_or_else(|| node.join("devfreq"), |scaled| scaled.node));
        gpu.scaling(PowerLevels::new(&node));
        add_load(&node, &mut gpu);
        let temperature = Sensor::new(&format!("kgsl/{}", gpu.id), "GPU", [&gpu.id]);
        let memory = host.sys("class/kgsl/kgsl").open("page_alloc");
        Some(Self {
            temperature: (temperature, node.open("temp").every(SLOW_PERIOD)),
            memory: (DEVICE_MEMORY_USED.of([&gpu.id]), memory.every(SLOW_PERIOD)),
            gpu,
        })
    }
}

fn add_load(node: &Node, gpu: &mut SocDevice) {
    let host = node.host();
    if node.number("pwrscale") == Some(0) {
        let fix = format!("echo 1 > {}", node.join("pwrscale").path().display());
        return host.advise("kgsl counts no busy time while its scaling is off", fix);
    }
    if let Some(mut file) = node.open("gpu_clock_stats").found() {
        let mut total = Counter::default();
        return gpu.busy_time(move || Some(Seconds(total.increase(parse_busy_total(file.text()?))? as f64 / 1e6)));
    }
    // While the GPU is off, a read of either of these clears the last window for every reader.
    let (window, percent) = (node.open("gpubusy"), node.open("gpu_busy_percentage"));
    if !host.settings().clearing_reads {
        if window.exists() || percent.exists() {
            let problem = format!("reading the load of {} would clear it for other tools, so it is left out", gpu.id);
            host.advise(problem, "add --allow-clearing-reads");
        }
    } else if window.exists() {
        gpu.gauge_file(window.every(SLOW_PERIOD), parse_window);
    } else {
        gpu.gauge_file(percent.every(SLOW_PERIOD), parse_percent);
    }
}

impl Source for Kgsl {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let (sensor, file) = &mut self.temperature;
        // 0 means that no zone could be read.
        sensor.put(out, file.number().filter(|value| *value != 0).and_then(Celsius::from_millidegrees));
        let (signal, file) = &mut self.memory;
        out.put(signal, file.scaled(1.0).map(Bytes));
        self.gpu.sample(now, out)
    }
}

struct PowerLevels {
    /// Fastest first, so that a level is an index.
    steps: Vec<Hertz>,
    clock: Attribute,
    clock_megahertz: Attribute,
    /// The limit, despite its name.
    max_gpuclk: Attribute,
    levels: [Attribute; 2],
}

impl PowerLevels {
    fn new(node: &Node) -> Self {
        Self {
            steps: node.numbers::<u64>("gpu_available_frequencies").iter().map(|step| Hertz(*step as f64)).collect(),
            clock: node.open("gpuclk"),
            clock_megahertz: node.open("clock_mhz"),
            max_gpuclk: node.open("max_gpuclk"),
            levels: ["thermal_pwrlevel", "max_pwrlevel"].map(|file| node.open(file)),
        }
    }
}

impl Scaling for PowerLevels {
    /// States no reason: anyone who writes `max_gpuclk` moves `thermal_pwrlevel` too.
    fn read(&mut self, _idle: bool) -> (ClockState, Option<ThrottleReason>) {
        let [thermal, user] = self.levels.each_mut().map(|level| self.steps.get(level.number::<usize>()?).copied());
        let state = ClockState {
            now: self.clock.scaled(1.0).or_else(|| self.clock_megahertz.scaled(1e6)).map(Hertz),
            limit: lowest([self.max_gpuclk.scaled(1.0).map(Hertz), thermal, user]),
            max: highest(&self.steps),
        };
        (state, None)
    }
}
