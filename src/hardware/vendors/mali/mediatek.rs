//! MediaTek: GED measures the load and sets the clock; gpufreq knows the ceiling and who set it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::hardware::clock::highest;
use crate::hardware::formats::gpufreq;
use crate::hardware::vendors::soc::{Scaling, SocDevice, parse_percent};
use crate::hardware::{Attribute, ClockState, Counter, Host, Node};
use crate::model::ThrottleReason;
use crate::model::units::{Hertz, Seconds};

/// A read of `gpufreq_status` takes a lock and queries the GPU's microcontroller, so an idle GPU is asked less often.
const IDLE_STATUS_PERIOD: Duration = Duration::from_secs(1);

/// One of GED's files, which older chips keep in debugfs.
fn open_hal(host: &Host, file: &str) -> Attribute {
    let current = host.sys("kernel/ged/hal");
    if current.exists() {
        return current.open(file);
    }
    let is_mediatek = host.sys("module/ged").exists() || host.proc("gpufreq").exists();
    let older = || if is_mediatek { host.sys("kernel/debug/ged/hal").open(file) } else { Attribute::default() };
    current.open(file).or_else(older)
}

fn open_load(host: &Host) -> Attribute {
    open_hal(host, "gpu_utilization").or_else(|| host.sys("module/ged/parameters").open("gpu_loading"))
}

pub fn is_present(host: &Host) -> bool {
    open_load(host).exists()
        || host.proc("gpufreqv2").open("gpufreq_status").exists()
        || host.sys("kernel/ged").exists()
}

pub fn adapt(device: &Node, gpu: &mut SocDevice) -> bool {
    let host = device.host();
    if !is_present(host) {
        return false;
    }
    let parameters = host.sys("module/ged/parameters");
    if parameters.number("gpu_dvfs_enable") == Some(0) && !open_hal(host, "gpu_utilization").exists() {
        let switch = parameters.join("gpu_dvfs_enable");
        host.advise("GED reports no load while its scaling is off", format!("echo 1 > {}", switch.path().display()));
    } else {
        gpu.gauge_file(open_load(host), parse_percent);
    }
    // Where there is this switch, the log stands still while it is off.
    let is_logging = |_: &Attribute| parameters.number("gpu_opp_logs_enable") != Some(0);
    if let Some(mut log) = open_hal(host, "opp_logs").found().filter(is_logging) {
        let mut total = Counter::wrapping_at(1 << 32);
        gpu.busy_time(move || {
            let text = log.text()?;
            let increase = total.increase(gpufreq::parse_busy_total(text).map(u64::from))?;
            Some(Seconds(increase as f64 * gpufreq::opp_log_unit(text).0))
        });
    }
    gpu.scaling(Gpufreq::new(host));
    true
}

struct Gpufreq {
    steps: Vec<Hertz>,
    limiters: BTreeMap<u32, ThrottleReason>,
    clock: Attribute,
    status: Attribute,
    user_ceiling: Attribute,
}

impl Gpufreq {
    fn new(host: &Host) -> Self {
        let folder = host.proc("gpufreqv2");
        let read = |node: &Node, file: &str| String::from_utf8(node.snapshot(file)?).ok();
        // Chips with two rails are steered by the table of the shader cores, the "stack".
        let tables = [
            (&folder, "stack_working_opp_table"),
            (&folder, "gpu_working_opp_table"),
            (&host.proc("gpufreq"), "gpufreq_opp_dump"),
        ];
        let mut steps = tables.iter().filter_map(|(node, file)| Some(gpufreq::parse_steps(&read(node, file)?)));
        let status = folder.open("gpufreq_status").every(IDLE_STATUS_PERIOD);
        Self {
            steps: steps.find(|steps| !steps.is_empty()).unwrap_or_default(),
            limiters: gpufreq::parse_limiters(&read(&folder, "limit_table").unwrap_or_default()),
            // The driver's own spelling.
            clock: open_hal(host, "current_freqency"),
            user_ceiling: if status.exists() {
                Attribute::default()
            } else {
                open_hal(host, "custom_upbound_gpu_freq")
            },
            status,
        }
    }
}

impl Scaling for Gpufreq {
    fn further_reasons(&self) -> &'static [ThrottleReason] {
        &[ThrottleReason::Power, ThrottleReason::Voltage]
    }

    fn read(&mut self, idle: bool) -> (ClockState, Option<ThrottleReason>) {
        if !idle {
            self.status.expire();
        }
        let status = self.status.text().map(gpufreq::parse_status).unwrap_or_default();
        let ceiling = status.ceiling.or_else(|| self.user_ceiling.text()?.split_whitespace().next()?.parse().ok());
        let state = ClockState {
            now: self.clock.text().and_then(gpufreq::parse_current_frequency).or(status.clock),
            limit: ceiling.and_then(|index| self.steps.get(index as usize).copied()),
            max: highest(&self.steps),
        };
        // Several steps can share the highest clock, and a ceiling among them limits nothing.
        let is_limited = state.is_limited().unwrap_or(ceiling.is_some_and(|index| index > 0));
        (state, status.limiter.filter(|_| is_limited).and_then(|id| self.limiters.get(&id).copied()))
    }
}
