//! Whether programs in containers would get their pods' names and their CPU quotas. It tries each step on the processes
//! that are there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use procfs::{FromRead, ProcessCGroups};

use super::{Diagnosis, Status};
use crate::hardware::{Advice, HardwareSettings};
use crate::model::Time;
use crate::owner::{Placement, Unnamed};
use crate::workload::Quotas;

/// The kernel gives the first PID namespace this number.
const HOSTS_PID_NAMESPACE: &str = "pid:[4026531836]";

/// One process of each container and each job.
type Found = Vec<(Placement, PathBuf)>;

pub fn examine(settings: &HardwareSettings) -> [Diagnosis; 2] {
    let entries = settings.procfs.read_dir().into_iter().flatten().flatten();
    let processes = entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
    let mut found = BTreeMap::new();
    for process in processes.map(|entry| entry.path()) {
        if let Some(at) = Placement::read(&process).filter(|at| !at.containers.is_empty() || at.job.is_some()) {
            found.entry((at.containers.clone(), at.job.clone())).or_insert((at, process));
        }
    }
    let found = found.into_values().collect();
    [names(settings, &found), quotas(settings, &found)]
}

fn advice(problem: String, fix: &str) -> Advice {
    Advice { problem, fix: fix.into() }
}

fn names(settings: &HardwareSettings, found: &Found) -> Diagnosis {
    let (owners, logs) = (&settings.owners, settings.owners.logs().display());
    let answers: Vec<_> = found.iter().map(|(placement, _)| owners.of(placement)).collect();
    let count = |label| answers.iter().filter(|(owner, _)| owner.labels().any(|(own, _)| own == label)).count();
    let mut problems = Vec::new();
    if settings.procfs.join("self/ns/pid").read_link().is_ok_and(|own| own.as_os_str() != HOSTS_PID_NAMESPACE) {
        problems.push(advice(
            "from this PID namespace, programs in other containers have no process, and so no owner, threads or quota"
                .into(),
            "set hostPID: true, or --pid=host",
        ));
    }
    // Each pod also has a container that only holds its namespaces, and that one has no log.
    match answers.iter().find_map(|(_, unnamed)| *unnamed) {
        Some(Unnamed::LogsUnreadable(why)) => problems.push(advice(
            format!("there are pods, but their names are unknown: cannot list {logs}: {why}"),
            "mount the node's /var/log/containers there, read-only, or name the folder with --path.container-logs",
        )),
        Some(Unnamed::NotListed) if count("pod") == 0 => problems.push(advice(
            format!("there are pods, but no file in {logs} is named POD_NAMESPACE_CONTAINER-ID.log for any of them"),
            "mount the node's own /var/log/containers there, or name the folder with --path.container-logs",
        )),
        _ => {}
    }
    let (containers, pods, jobs) = (count("container"), count("pod"), count("hpc_job"));
    let (status, details) = match (found.is_empty(), problems.is_empty()) {
        (true, _) => (Status::Absent, vec!["no process's cgroup is that of a container or a Slurm job".into()]),
        (false, is_fine) => (
            if is_fine { Status::Found } else { Status::Failed },
            vec![
                format!("containers: {containers}, with a pod's name: {pods}; in Slurm jobs: {jobs}"),
                "reports name them; metrics do with --workload-labels".into(),
            ],
        ),
    };
    Diagnosis { name: "containers", status, details, advice: problems }
}

fn quotas(settings: &HardwareSettings, found: &Found) -> Diagnosis {
    let mut quotas = Quotas::new(&settings.sysfs);
    let groups = found.iter().filter_map(|(_, process)| ProcessCGroups::from_file(process.join("cgroup")).ok());
    let states: Vec<_> = groups.map(|groups| quotas.is_throttled(&groups.0, Time::now())).collect();
    let (all, unseen) = (states.len(), states.iter().filter(|state| state.is_none()).count());
    let problem = (unseen > 0).then(|| {
        let root = settings.sysfs.join("fs/cgroup");
        advice(
            format!("a CPU limit would be missed in {unseen}: no cpu.stat of theirs is under {}", root.display()),
            "mount the host's /sys with the mounts below it, and name it with --path.sysfs",
        )
    });
    let (status, detail) = match (all, unseen) {
        (0, _) => (Status::Absent, "no container or job to try it on".into()),
        (_, 0) => (Status::Found, format!("the CPU limits of all {all} containers and jobs can be seen")),
        _ => (Status::Failed, format!("the CPU limits of {} of {all} containers and jobs can be seen", all - unseen)),
    };
    Diagnosis { name: "quota", status, details: vec![detail], advice: problem.into_iter().collect() }
}
