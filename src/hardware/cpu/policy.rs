//! cpufreq. A policy is one clock: a cluster on Arm, a thread on x86.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::governor::{Governor, open_preference};
use super::topology::{MOST_CPUS, Online, cpu_folder, read_list};
use super::turbo::{SwitchFiles, Switches, Turbo};
use crate::hardware::cooling::{CoolingDevice, CoolingTarget};
use crate::hardware::{Attribute, Clock, ClockState, Cooling, Host, Node, Stopwatch, ThrottleState, Throttles};
use crate::model::ThrottleReason::{Cap, Thermal};
use crate::model::quantities::{
    CPU_CYCLES, CPU_FREQUENCY, CPU_FREQUENCY_LIMIT, CPU_FREQUENCY_MAX, CPU_FREQUENCY_SOURCE,
};
use crate::model::units::{Count, Hertz, Present};
use crate::model::{Readings, Signal, Time};

/// The maximum moves only when turbo is switched, which moves the limit too, and then it is read at once.
const MAXIMUM_PERIOD_PER_POLICY: Duration = Duration::from_millis(40);
const SHORTEST_MAXIMUM_PERIOD: Duration = Duration::from_secs(1);

/// A clock can only be held back under a lowered limit. So with very many policies the limits are read in every
/// sample, and the clocks under no limit less often.
const CLOCK_PERIOD_PER_POLICY: Duration = Duration::from_millis(2);
const LONGEST_CLOCK_PERIOD: Duration = Duration::from_millis(500);

/// On x86, `scaling_cur_freq` is measured; elsewhere it is what was asked for.
const X86_DRIVERS: [&str; 6] =
    ["intel_pstate", "intel_cpufreq", "amd-pstate", "amd-pstate-epp", "acpi-cpufreq", "pcc-cpufreq"];

pub struct Policies {
    policies: Vec<Policy>,
    by_cpu: BTreeMap<u32, usize>,
    source: Signal<Present>,
    /// Cooling devices that do not say which CPU they slow.
    unnamed_cooling: Cooling,
    switches: SwitchFiles,
    preference: Attribute,
    stopwatch: Stopwatch,
}

struct Policy {
    name: String,
    members: Vec<PolicyCpu>,
    /// Measured, but fails while the whole policy is idle.
    average: Attribute,
    current: Attribute,
    limit: Attribute,
    max: Attribute,
    last_limit: Option<Hertz>,
    was_limited: bool,
    turbo: Turbo,
    governor: Governor,
    steps: Vec<Hertz>,
    residency: Residency,
    cooling: Cooling,
    throttles: Throttles,
}

struct PolicyCpu {
    cpu: u32,
    clock: Clock,
    cycles: Signal<Count>,
}

impl Policies {
    pub fn discover(host: &Host, cpus: &BTreeSet<u32>) -> Self {
        let folders = host.sys("devices/system/cpu/cpufreq").numbered("policy", "related_cpus");
        let coolers = CoolingDevice::all(host);
        let mut found = Self {
            policies: Vec::with_capacity(folders.len()),
            by_cpu: BTreeMap::new(),
            source: CPU_FREQUENCY_SOURCE.of(["cpufreq"]),
            unnamed_cooling: Cooling::among(&coolers, |_| false, Some(CoolingTarget::SomeCpu)),
            switches: SwitchFiles::new(host),
            preference: folders.first().map(|(_, folder)| open_preference(folder)).unwrap_or_default(),
            stopwatch: Stopwatch::default(),
        };
        for (number, folder) in folders.iter().filter(|(number, _)| *number < MOST_CPUS) {
            found.add(*number, folder, &coolers);
        }
        // Before Linux 4.4 the files were only below each CPU.
        for &cpu in cpus {
            if !found.by_cpu.contains_key(&cpu) {
                found.add(cpu, &cpu_folder(host, cpu).join("cpufreq"), &coolers);
            }
        }
        found.space_out_reads(host.settings().interval);
        found
    }

    fn space_out_reads(&mut self, interval: Duration) {
        let count = self.policies.len() as u32;
        let clock_period = (CLOCK_PERIOD_PER_POLICY * count).min(LONGEST_CLOCK_PERIOD).saturating_sub(interval / 2);
        let maximum_period = (MAXIMUM_PERIOD_PER_POLICY * count).max(SHORTEST_MAXIMUM_PERIOD);
        for policy in &mut self.policies {
            policy.max = std::mem::take(&mut policy.max).every(maximum_period);
            policy.turbo.read_every(maximum_period);
            if clock_period > interval {
                policy.average = std::mem::take(&mut policy.average).every(clock_period);
                policy.current = std::mem::take(&mut policy.current).every(clock_period);
            }
        }
    }

    fn add(&mut self, number: u32, folder: &Node, coolers: &[CoolingDevice]) {
        let current = folder.open("scaling_cur_freq").or_else(|| folder.open("cpuinfo_cur_freq"));
        let (limit, max) = (folder.open("scaling_max_freq"), folder.open("cpuinfo_max_freq"));
        if !(current.exists() || limit.exists() || max.exists()) {
            return;
        }
        let listed = read_list(folder, "related_cpus").or_else(|| read_list(folder, "affected_cpus"));
        let mut cpus = listed.unwrap_or_else(|| [number].into());
        cpus.retain(|cpu| !self.by_cpu.contains_key(cpu));
        self.by_cpu.extend(cpus.iter().map(|cpu| (*cpu, self.policies.len())));
        let name = format!("policy{number}");
        let steps = folder.numbers::<u32>("scaling_available_frequencies");
        let steps: Vec<_> = steps.into_iter().map(|kilohertz| Hertz(f64::from(kilohertz) * 1e3)).collect();
        let (driver, average) = (folder.text("scaling_driver").unwrap_or_default(), folder.open("cpuinfo_avg_freq"));
        let is_x86 = X86_DRIVERS.contains(&&*driver);
        let is_measured = is_x86 || average.exists();
        // It counts the steps asked for, and so misses boost and the firmware's throttles.
        let residency = if is_measured { Attribute::default() } else { folder.open("stats/time_in_state") };
        self.policies.push(Policy {
            members: cpus.iter().map(|cpu| PolicyCpu::new(*cpu)).collect(),
            average,
            current,
            limit,
            max,
            last_limit: None,
            was_limited: false,
            turbo: Turbo::new(folder, is_x86, &steps),
            governor: Governor::new(folder, &driver, is_measured),
            residency: Residency { file: residency, last: None },
            steps,
            cooling: Cooling::among(
                coolers,
                |target| matches!(target, CoolingTarget::Cpu(cpu) if cpus.contains(cpu)),
                None,
            ),
            throttles: Throttles::new(&name, &[Thermal, Cap]),
            name,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.policies.is_empty()
    }

    pub fn cpus(&self) -> impl Iterator<Item = u32> {
        self.by_cpu.keys().copied()
    }

    /// Empty for a CPU with no policy.
    pub fn name_for(&self, cpu: u32) -> &str {
        self.by_cpu.get(&cpu).map_or("", |index| &self.policies[*index].name)
    }

    pub fn put(&mut self, out: &mut Readings, now: Time, online: &Online) {
        out.put(&self.source, (!self.is_empty()).then_some(Present));
        let elapsed = self.stopwatch.lap(now);
        let (switches, preference) = (self.switches.read(), self.preference.text().unwrap_or_default());
        let mut unnamed_states = None;
        for policy in &mut self.policies {
            if !policy.members.iter().any(|member| online.has(member.cpu)) {
                policy.throttles.put(out, ThrottleState::Unthrottled);
                continue;
            }
            policy.governor.put(out, &policy.name, preference);
            let (last_limit, (state, lacks_turbo)) = (policy.last_limit, policy.read(switches));
            if policy.last_limit != last_limit && unnamed_states.is_none() {
                self.unnamed_cooling.expire();
            }
            let mean = policy.residency.mean_clock().or(state.now);
            for member in policy.members.iter().filter(|member| online.has(member.cpu)) {
                member.clock.put(out, state);
                out.put(&member.cycles, mean.map(|mean| Count((mean.0 * elapsed).round())));
            }
            let explains = |steps_down: Option<usize>| {
                let states = unnamed_states.get_or_insert_with(|| self.unnamed_cooling.unnamed_states());
                states.iter().any(|state| steps_down.is_none_or(|steps_down| steps_down == *state))
            };
            let throttle = policy.throttle_state(state, lacks_turbo, explains);
            policy.throttles.put(out, throttle);
        }
    }
}

impl Policy {
    /// Also whether turbo is off.
    fn read(&mut self, switches: Switches) -> (ClockState, bool) {
        let hertz = |file: &mut Attribute| file.scaled(1e3).map(Hertz);
        let limit = hertz(&mut self.limit);
        let has_moved = std::mem::replace(&mut self.last_limit, limit) != limit;
        if has_moved {
            self.max.expire();
            self.cooling.expire();
        }
        if has_moved || self.was_limited {
            self.average.expire();
            self.current.expire();
        }
        let now =
            [&mut self.average, &mut self.current].into_iter().find_map(|file| hertz(file).filter(|now| now.0 > 0.0));
        let read = ClockState { now, limit, max: hertz(&mut self.max) }.checked();
        let (state, lacks_turbo) = self.turbo.correct(read, switches);
        self.was_limited = state.is_limited() == Some(true);
        (state, lacks_turbo)
    }

    /// `explains` says whether an unnamed cooling device accounts for a limit so many steps down, if that is known.
    fn throttle_state(
        &mut self,
        state: ClockState,
        lacks_turbo: bool,
        explains: impl FnOnce(Option<usize>) -> bool,
    ) -> ThrottleState {
        let above_limit = self.steps.iter().filter(|step| state.limit.is_some_and(|limit| **step > limit)).count();
        let steps_down = (!self.steps.is_empty()).then_some(above_limit);
        // The maximum can include boost, which the limit never does with some drivers: the top step is no cap.
        let at_top = steps_down == Some(0);
        let state = if at_top { ClockState { max: state.limit, ..state } } else { state.on_steps(&self.steps) };
        let is_held_back = (if lacks_turbo { state.is_at_limit() } else { state.is_held_back() }) == Some(true);
        let stated = self.cooling.reason().or_else(|| (is_held_back && explains(steps_down)).then_some(Thermal));
        if is_held_back { ThrottleState::Throttled(stated.unwrap_or(Cap)) } else { state.throttle_state(stated) }
    }
}

impl PolicyCpu {
    fn new(cpu: u32) -> Self {
        let label = [&*cpu.to_string()];
        let (now, limit, max) = (CPU_FREQUENCY.of(label), CPU_FREQUENCY_LIMIT.of(label), CPU_FREQUENCY_MAX.of(label));
        Self { cpu, clock: Clock { now, limit, max }, cycles: CPU_CYCLES.of(label) }
    }
}

/// The time spent at each step, which sees the changes between two samples.
struct Residency {
    file: Attribute,
    /// The sums of kilohertz times ticks, and of ticks.
    last: Option<(u128, u128)>,
}

impl Residency {
    fn mean_clock(&mut self) -> Option<Hertz> {
        let add = |(weighted, total): (u128, u128), line: &str| {
            let (kilohertz, ticks) = line.split_once(' ')?;
            let ticks = u128::from(ticks.trim().parse::<u64>().ok()?);
            Some((weighted + u128::from(kilohertz.parse::<u32>().ok()?) * ticks, total + ticks))
        };
        let sums = self.file.text().and_then(|text| text.lines().try_fold((0, 0), add));
        let ((last_weighted, last_total), (weighted, total)) = (std::mem::replace(&mut self.last, sums)?, sums?);
        let ticks = total.checked_sub(last_total).filter(|ticks| *ticks > 0)?;
        Some(Hertz(weighted.checked_sub(last_weighted)? as f64 / ticks as f64 * 1e3))
    }
}
