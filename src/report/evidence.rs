//! Evidence as sentences.

use accel_protocol::OperationKind;

use super::words::{alternatives, bytes, capitalized, count, duration, frequency, moment, percent};
use crate::explain::{
    ClockFall, Component, CoreSpeed, Evidence, Finding, Missing, Part, SensorPeak, Shift, Slowdown, ThrottleSummary,
    ThrottledClock,
};
use crate::model::ThrottleReason;

/// A throttle that held for less of the run is given by its length.
const LEAST_SHARE_SHOWN: f64 = 0.1;

/// What a slowdown's figures are for.
pub fn unit(slowdown: &Slowdown) -> &'static str {
    if slowdown.kernel.is_some() { "launch" } else { "frame" }
}

pub fn sentences(finding: &Finding, unit: &str) -> Vec<String> {
    finding.evidence.iter().map(|evidence| sentence(evidence, unit)).collect()
}

fn sentence(evidence: &Evidence, unit: &str) -> String {
    use Evidence::*;
    let fixed =
        |shift: &Shift, decimals: usize| format!("from {:.decimals$} to {:.decimals$}", shift.before, shift.after);
    let each_frame = |subject: &str, seconds: &Shift| format!("{subject} went {} a {unit}", change(seconds, duration));
    match evidence {
        Throttled { component, reason, fall, at_seconds } => {
            let when = at_seconds.map_or(String::new(), |at| format!(" at {}", moment(at)));
            let fall = fall.as_ref().map(clock_fall).unwrap_or_default();
            format!("{} was {}{fall}{when}.", capitalized(&name(component)), held_back(*reason))
        }
        NearTrip(peak) => near_trip(peak),
        CapNearTrip(peak) => format!("The driver gave no reason, but it may be heat. {}", near_trip(peak)),
        CapFarFromTrips => {
            "No sensor was near a trip point, so this looks like the vendor's power policy, not overheating.".into()
        }
        CapWithTripsUnread => "The driver gave no reason, and no trip point could be read to rule out heat.".into(),
        PeakPower(watts) => format!("It drew up to {:.0} W.", watts.0),
        AtPowerLimit(watts) => format!("Its power stayed at its limit of {:.0} W.", watts.0),
        Governor { component, fall, idle_share } => {
            let why = idle_share.map(|share| format!("as it is idle {} of the time", percent(share)));
            let why = why.as_deref().unwrap_or("with no limit in force");
            format!("The governor lowered {}{}, {why}.", name(component), clock_fall(fall))
        }
        ClockFell { component, fall } => format!("The clock of {} fell{}.", name(component), clock_fall(fall)),
        FullSpeedAsked { governor, load } => {
            let why = load.map_or(String::new(), |load| format!(" of a core that was {} busy", percent(load)));
            format!(
                "Linux ({governor}) asked for full speed{why} and set no limit that low, so the firmware lowered it."
            )
        }
        CpuPowerUnread => {
            "Could not read the CPU's power, which needs root, to tell whether it was at its limit.".into()
        }
        LimitsUnread => {
            "Could not read its clock limits, which would tell heat from a power limit or the governor.".into()
        }
        Temperature { celsius } => format!("Its temperature went {}.", change(celsius, |at| format!("{at:.0} °C"))),
        Migration { to_core, share } => {
            let kind = to_core.as_deref().unwrap_or("slower");
            format!("Its threads moved to {kind} cores, whose share of its CPU time went {}.", change(share, percent))
        }
        CpusUsed(cpus) => format!("The CPUs that it used went {}.", fixed(cpus, 2)),
        RunQueue { seconds } => {
            each_frame("The time that its threads were ready but had no CPU", seconds) + ", summed over them."
        }
        OthersOnCpus { cpus_used, cpus } => {
            format!("Other programs' load went {} of the {cpus} CPUs.", fixed(cpus_used, 1))
        }
        NoOthersOnCpus => "Other programs' load did not grow: it waits behind its own extra work.".into(),
        OtherAppOnDevice { app, device, share } => {
            format!("{app}'s use of {} went {}.", name(device), change(share, percent))
        }
        DeviceLoad { device, load, own_share } => {
            let [load, own] = [load, own_share].map(|share| change(share, percent));
            format!("The load on {} went {load}, while this program's share went {own}.", name(device))
        }
        MemoryBound { device, bandwidth } => {
            let (device, share) = (capitalized(&name(device)), change(bandwidth, percent));
            format!("{device} is memory-bound: while it had work, its use of its peak bandwidth went {share}.")
        }
        SmsIdle { device, idle } => {
            let (before, after) = (percent(idle.before), percent(idle.after));
            format!("The SMs of {} are idle {after} of the time, against {before} before.", name(device))
        }
        NewOperation { operation, seconds } => {
            format!("{} had not run before, and adds {} a {unit}.", subject(operation), duration(*seconds))
        }
        Launches { operation, count: launches } => {
            format!("{} went {} launches a {unit}.", subject(operation), change(launches, count))
        }
        Work { operation: kernel @ OperationKind::Kernel(_), items_or_bytes } => {
            format!("{} went {} work items a {unit}.", subject(kernel), change(items_or_bytes, count))
        }
        Work { operation, items_or_bytes } => {
            format!("{} went {} a {unit}.", subject(operation), change(items_or_bytes, bytes))
        }
        SameWorkSlower { operation, seconds } => each_frame(&subject(operation), seconds) + ", for the same work.",
        SlowerWithOthersWork { operation, seconds, factor } => {
            let (slower, more) = (each_frame(&subject(operation), seconds), percent(factor - 1.0));
            format!("{slower}, as other kernels' work items grew by {more}.")
        }
        OtherKernelsHeld => "Some kernels kept their speed, so the device is no slower.".into(),
        ClockHeld => "The reported clock held steady.".into(),
        Commands { count: commands } => format!("Commands went {} a {unit}.", change(commands, count)),
        Queueing { seconds } => each_frame("Waiting while none of its commands ran", seconds) + ".",
        OverlapLost => "The program now waits for device work that used to run beside its own.".into(),
        HostBlocked { host_seconds, cpu_seconds, with_waits } => {
            let (host, cpu) =
                (each_frame("Time outside the device's calls", host_seconds), change(cpu_seconds, duration));
            let what = if *with_waits { "CPU time, with that in those calls," } else { "CPU time" };
            format!("{host} while {what} went {cpu}, so the program was asleep, in I/O or on a lock.")
        }
        IrregularGaps => "The waits are irregular: if they are for requests, those only came less often.".into(),
        HostWork { cpu_seconds, cores } => {
            let cores = match cores {
                CoreSpeed::Same => "with no fall in the cores' reported clocks",
                CoreSpeed::Slower => "more than slower cores explain",
                CoreSpeed::Unread => "though the CPU's clocks could not be read to rule out slower cores",
            };
            format!("{}, {cores}.", each_frame("The CPU time of all threads together", cpu_seconds))
        }
        Thread { id, name, cpu_seconds } => {
            each_frame(
                &format!("The thread {name} ({id}) limits it: its CPU time, with that in the driver,"),
                cpu_seconds,
            ) + "."
        }
        HostWorkWithDeviceWork { cpu_seconds } => {
            each_frame("CPU time", cpu_seconds) + " along with the work given to the device."
        }
        Busy(busy) => super::busy_times::sentence(busy),
        Collective { operation, seconds } => {
            each_frame(&subject(operation), seconds) + ", which includes waiting for the slowest peer."
        }
        CopiesBetweenDevices { seconds } => each_frame("Copies between devices", seconds) + ".",
        Compiling { seconds } => {
            each_frame("Building programs or pipelines on the thread that submits work", seconds) + "."
        }
        NoPhasesInLog { device_load } => {
            let load = device_load.map(|load| format!(" The device's load went {}.", change(&load, percent)));
            format!("A frame log does not say which part of the frame grew.{}", load.unwrap_or_default())
        }
        Unread(readings) if readings.is_empty() => {
            "No clock, throttle or load changed with it; memory bandwidth and the data itself are not measured.".into()
        }
        Unread(readings) => format!("Could not read {}.", alternatives(&missing(readings))),
    }
}

pub fn of_throttle(throttle: &ThrottleSummary) -> Vec<String> {
    let &ThrottleSummary { share, seconds, reason, .. } = throttle;
    let length = if share >= LEAST_SHARE_SHOWN { format!("{} of the run", percent(share)) } else { duration(seconds) };
    let clock = throttle.clock.map_or(String::new(), |clock| match clock {
        ThrottledClock::AtItsHighest => ", by the driver's word, though its clock stayed at its highest".into(),
        ThrottledClock::Lowered { mean, max } => format!(", at {} of its {}", frequency(mean.0), frequency(max.0)),
    });
    let mut fact = format!("{} was {} for {length}{clock}.", capitalized(&name(&throttle.name)), held_back(reason));
    if let Some((during, outside)) = throttle.frame_seconds.zip(throttle.other_frame_seconds) {
        fact += &format!(" Frames took {} then, and {} otherwise.", duration(during), duration(outside));
    }
    [fact].into_iter().chain(throttle.sensors.as_ref().map(|sensors| sentence(sensors, "frame"))).collect()
}

/// Also a value of the JSON report, so the words are fixed.
pub fn parts(finding: &Finding) -> String {
    let part = |part: &Part| match part {
        Part::HostWork => "CPU work".into(),
        Part::HostBlocked => "Host, not running".into(),
        Part::Kernels { device_kind: Some(kind) } => format!("{} kernels", kind.to_uppercase()),
        Part::Kernels { device_kind: None } => "Kernels".into(),
        Part::Transfers => "Transfers".into(),
        Part::Queueing => "Queueing".into(),
        Part::Compilation => "Compiling".into(),
        Part::WholeFrame => "Frame".into(),
    };
    finding.parts.iter().map(part).collect::<Vec<String>>().join(", ")
}

pub fn missing(readings: &[Missing]) -> Vec<String> {
    let phrase = |reading: &Missing| match reading {
        Missing::CpuClocks => "the CPU's clocks".into(),
        Missing::CpuLimits => "the CPU's clock limits".into(),
        Missing::Temperatures => "any temperature".into(),
        Missing::Threads => "the program's threads".into(),
        Missing::Clock(device) => format!("the clock of {}", name(device)),
        Missing::Limits(device) => format!("the clock limits of {}", name(device)),
        Missing::Load(device) => format!("the load of {}", name(device)),
        Missing::Collector(source) => format!("part of the {source} collector"),
    };
    readings.iter().map(phrase).collect()
}

pub(super) fn name(component: &Component) -> String {
    match component {
        Component::System => "the system".into(),
        Component::Program => "the program".into(),
        Component::Model(model) => format!("the {model}"),
        Component::Cluster(core) => format!("the {core} cluster"),
        Component::Cpu(id) if id == "cpu" => "the CPU".into(),
        Component::Cpu(id) => format!("the CPU ({id})"),
        Component::Device(id) => format!("the device {id}"),
    }
}

fn subject(operation: &OperationKind) -> String {
    match operation {
        OperationKind::Kernel(name) => format!("The kernel {name}"),
        OperationKind::Transfer(direction) => format!("Transfers ({})", direction.name()),
    }
}

/// Completes "the Cortex-X3 was …".
pub(super) fn held_back(reason: ThrottleReason) -> &'static str {
    match reason {
        ThrottleReason::Thermal => "slowed for heat",
        ThrottleReason::Power => "slowed by its power limit",
        ThrottleReason::Voltage => "slowed for low supply voltage",
        ThrottleReason::Quota => "paused by its CPU quota",
        ThrottleReason::Cap => "capped",
    }
}

pub(super) fn change(shift: &Shift, unit: fn(f64) -> String) -> String {
    format!("from {} to {}", unit(shift.before), unit(shift.after))
}

fn clock_fall(ClockFall { hertz, clock }: &ClockFall) -> String {
    format!(
        " {}{}",
        change(hertz, frequency),
        clock.as_ref().map_or(String::new(), |clock| format!(" ({clock} clock)"))
    )
}

fn near_trip(SensorPeak { name, temperature, headroom }: &SensorPeak) -> String {
    // What would be shown as 0 °C is no headroom.
    let place = if headroom.0 > 0.5 { format!("{:.0} °C below", headroom.0) } else { "at or past".into() };
    format!("The sensor {name} reached {:.0} °C, {place} its trip point.", temperature.0)
}
