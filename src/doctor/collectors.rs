//! From what each collector looked at and read, to a diagnosis in words.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::io::Errno;

use super::{Diagnosis, Status};
use crate::hardware::inspection::{DriverRun, Inspection, Outcome};
use crate::hardware::{Access, AccessKind, Advice, Driver};
use crate::model::quantities::{CPU_INFO, DEVICE_ASLEEP, DEVICE_INFO, DEVICE_RESET_REQUIRED, TEMPERATURE, THROTTLED};
use crate::model::{Reading, Sample};

/// Those that need attention or found something come first.
pub fn collectors(inspection: &Inspection) -> Vec<Diagnosis> {
    let mut diagnoses: Vec<_> =
        inspection.drivers.iter().map(|(driver, outcome)| diagnosis(inspection, driver, outcome)).collect();
    diagnoses.sort_by_key(|diagnosis| matches!(diagnosis.status, Status::Absent | Status::Off));
    diagnoses
}

fn diagnosis(inspection: &Inspection, driver: &Driver, outcome: &Outcome) -> Diagnosis {
    let name = driver.name;
    let plain = |status, detail: String| Diagnosis { name, status, details: vec![detail], advice: Vec::new() };
    let run = match outcome {
        Outcome::Off => return plain(Status::Off, format!("--collector.{name} turns it on")),
        Outcome::Stuck => {
            return plain(Status::Failed, format!("it does not answer; --no-collector.{name} turns it off"));
        }
        Outcome::Ran(run) => run,
    };
    let failures = failures(inspection, run);
    let refused: Vec<_> = failures.iter().filter(|(_, error)| is_refusal(**error)).map(|(path, _)| *path).collect();
    let mut advice = run.advice.clone();
    advice.extend(refusal_advice(&refused));

    let sample = run.sample.as_ref().filter(|sample| !sample.readings.as_slice().is_empty());
    let mut details = sample.map(describe).unwrap_or_default();
    details.extend(run.error.clone().filter(|error| advice.iter().all(|advice| advice.problem != *error)));
    let status = match &run.sample {
        _ if sample.is_some_and(|sample| sample.success) => Status::Found,
        _ if !refused.is_empty() => Status::Refused,
        Some(sample) if sample.success => Status::Found,
        Some(_) => Status::Failed,
        None => Status::Absent,
    };
    if status == Status::Absent {
        details.push(format!("{} ({})", driver.about, absence(run)));
    } else {
        details.extend(details.is_empty().then(|| driver.about.to_owned()).filter(|_| status == Status::Found));
        details.extend(unreadable(&failures));
    }
    Diagnosis { name, status, details, advice }
}

/// The collector's files that could not be opened or read, other than for not being there.
fn failures<'a>(inspection: &Inspection, run: &'a DriverRun) -> BTreeMap<&'a Path, Errno> {
    let [_, journal] = &inspection.journals;
    let errors = run.accesses.iter().filter_map(|access| {
        let on_read = || {
            journal
                .get(&access.path)?
                .as_ref()
                .map_or_else(|error| Some(*error), |content| content.is_empty().then_some(Errno::NODATA))
        };
        Some((&*access.path, access.answer.err().or_else(|| on_read().filter(|_| access.kind == AccessKind::Opens))?))
    });
    // A folder that cannot be listed costs nothing if its children were tried by name.
    let was_entered = |folder: &Path| {
        run.accesses.iter().any(|access| {
            *access.path != *folder && access.path.starts_with(folder) && access.answer != Err(Errno::ACCESS)
        })
    };
    errors.filter(|(path, error)| ![Errno::NOENT, Errno::NOTDIR].contains(error) && !was_entered(path)).collect()
}

fn is_refusal(error: Errno) -> bool {
    error == Errno::ACCESS
}

fn some_of(paths: &[&Path]) -> String {
    let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
    format!("{}{more}", paths[0].display())
}

fn unreadable(failures: &BTreeMap<&Path, Errno>) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (path, error) in failures.iter().filter(|(_, error)| !is_refusal(**error)) {
        let cause = if *error == Errno::TIMEDOUT { "the read blocks".into() } else { error.to_string() };
        by_cause.entry(cause).or_default().push(*path);
    }
    by_cause.iter().map(|(cause, paths)| format!("no value from {}: {cause}", some_of(paths))).collect()
}

/// One piece of advice for each fix.
fn refusal_advice(refused: &[&Path]) -> Vec<Advice> {
    let mut by_remedy = BTreeMap::<_, Vec<_>>::new();
    refused.iter().for_each(|path| by_remedy.entry(remedy(path)).or_default().push(*path));
    let advise = |(remedy, paths): (Remedy, Vec<&Path>)| {
        let fix = match remedy {
            Remedy::Capability => "run as root, or with CAP_DAC_READ_SEARCH (systemd: AmbientCapabilities=)".into(),
            Remedy::Group(id) => format!("sudo usermod -aG {} $USER, and log in again", group_name(id)),
            Remedy::Mode => {
                let quote = |path: &&Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
                let paths: Vec<_> = paths.iter().map(quote).collect();
                format!("run as root, or after each boot: sudo chmod o+rX {}", paths.join(" "))
            }
            Remedy::Policy => "a security policy such as SELinux denies it: on Android use `adb shell`, or root".into(),
        };
        Advice { problem: format!("permission denied: {}", some_of(&paths)), fix }
    };
    by_remedy.into_iter().map(advise).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    Group(u32),
    Mode,
    /// A folder above the file is closed, as debugfs is.
    Capability,
    Policy,
}

fn remedy(path: &Path) -> Remedy {
    let is_closed = |folder: &Path| folder.metadata().is_ok_and(|metadata| metadata.mode() & 0o001 == 0);
    match path.metadata() {
        Ok(metadata) if metadata.mode() & 0o004 != 0 => Remedy::Policy,
        Ok(metadata) if metadata.mode() & 0o040 != 0 && metadata.gid() != 0 => Remedy::Group(metadata.gid()),
        Ok(_) => Remedy::Mode,
        Err(_) if path.ancestors().skip(1).any(is_closed) => Remedy::Capability,
        Err(_) => Remedy::Policy,
    }
}

fn group_name(id: u32) -> String {
    let (groups, id) = (std::fs::read_to_string("/etc/group").unwrap_or_default(), id.to_string());
    let line = groups.lines().find(|line| line.split(':').nth(2) == Some(&id));
    line.and_then(|line| line.split(':').next()).unwrap_or(&id).to_owned()
}

fn absence(run: &DriverRun) -> String {
    let is_lead = |access: &&Access| access.answer.is_err() || access.kind == AccessKind::Children;
    match run.accesses.iter().find(is_lead) {
        Some(access) if access.answer.is_err() => format!("there is no {}", access.path.display()),
        Some(access) => format!("none in {}", access.path.display()),
        None => "not on this machine".into(),
    }
}

fn describe(sample: &Sample) -> Vec<String> {
    let readings = sample.readings.as_slice();
    let mut lines = Vec::new();
    let mut cores = BTreeMap::<_, usize>::new();
    for Reading { key, value } in readings {
        if let Some([device, kind, driver, model]) = key.labels_as(&DEVICE_INFO) {
            lines.push(format!("{kind} {device} ({driver}) {model}").trim_end().to_owned());
        } else if let Some([_, _, core]) = key.labels_as(&CPU_INFO) {
            *cores.entry(if core.is_empty() { "CPU" } else { core }).or_default() += 1;
        } else if let Some([device]) = key.labels_as(&DEVICE_ASLEEP).filter(|_| *value > 0.0) {
            lines.push(format!("{device} is asleep, so most of its readings are left out"));
        } else if let Some([device]) = key.labels_as(&DEVICE_RESET_REQUIRED).filter(|_| *value > 0.0) {
            lines.push(format!("{device} needs a reset: end its programs, then nvidia-smi --gpu-reset -i {device}"));
        } else if let Some([component, reason]) = key.labels_as(&THROTTLED).filter(|_| *value > 0.0) {
            lines.push(format!("{component} is throttled now: {reason}"));
        }
    }
    if !cores.is_empty() {
        lines.insert(0, cores.iter().map(|(core, count)| format!("{count} × {core}")).collect::<Vec<_>>().join(", "));
    }
    let sensors: Vec<_> = readings.iter().filter(|reading| reading.key.is(&TEMPERATURE)).collect();
    if let Some(Reading { key, value }) = sensors.iter().max_by(|one, other| one.value.total_cmp(&other.value)) {
        lines.push(format!("sensors: {}, the hottest {} at {value:.1} °C", sensors.len(), key.labels()[1]));
    }
    let names = readings.iter().map(|reading| reading.key.definition().name);
    let plain =
        |name: &str| name.trim_start_matches("DEVICE_").trim_start_matches("CPU_").to_lowercase().replace('_', " ");
    let is_measured =
        |name: &&str| !["_INFO", "_SOURCE", "_PACKAGE", "_COMPONENT"].iter().any(|end| name.ends_with(end));
    let quantities: BTreeSet<_> = names.filter(is_measured).map(plain).collect();
    lines.extend((!quantities.is_empty()).then(|| format!("reads {}", Vec::from_iter(quantities).join(", "))));
    lines
}
