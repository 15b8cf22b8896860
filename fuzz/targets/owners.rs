//! What says which program a process is and whose: its command line, environment and control groups, the names of the
//! kubelet's logs, and a URL's query.
#![no_main]

#[path = "../../src/workload/cgroup_tree.rs"]
mod cgroup_tree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, PathBuf};
use std::sync::LazyLock;

use accel_exporter::model::{AppId, Owner, Selector};
use accel_exporter::owner::{Owners, Placement};
use accel_fuzz::{scratch, seed};
use accel_protocol::{MAX_NAME_BYTES, app_name, shorten};

static FOLDERS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| ["process", "logs"].map(scratch));

libfuzzer_sys::fuzz_target!(init: seed("owners", texts()), |bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for name in [app_name::from_command_line(bytes), app_name::from_environment(bytes)].into_iter().flatten() {
        assert!(!name.is_empty() && text.contains(&name) && shorten(&name).len() <= MAX_NAME_BYTES, "{name:?}");
    }

    let chosen = Selector::from_query(&text);
    assert_eq!(Selector::from_query(&chosen.query()[1..]), chosen);
    let app = AppId::new("app", &owner_of(bytes));
    let link = Selector::only(&app, &["app".into()]).query();
    assert!(Selector::from_query(&link[1..]).matches(&app.name, &app.owner), "{link}");

    let (own, other) = text.split_once('\n').unwrap_or(("/", &text));
    // The kernel names the reader's own group from the root of its namespace, and so never with `..`.
    if !own.contains("..") {
        let mount = &FOLDERS[0];
        for folder in cgroup_tree::CgroupTree::new(mount.clone(), own, 1).folders(other) {
            assert!(folder.starts_with(mount) && folder.components().all(|step| step != Component::ParentDir));
        }
    }
});

/// The first line names a log, and the rest is a process's `cgroup`.
fn owner_of(bytes: &[u8]) -> Owner {
    let [process, logs] = &*FOLDERS;
    let (log, groups) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    std::fs::write(process.join("cgroup"), groups).unwrap();
    let placement = Placement::read(process).unwrap();
    let mut labels = placement.containers.iter().chain(&placement.job);
    assert!(labels.all(|label| label.chars().all(|each| each.is_ascii_alphanumeric())), "{placement:?}");
    let log = (!log.contains(&b'/')).then(|| logs.join(OsStr::from_bytes(log)));
    let log = log.filter(|log| std::fs::write(log, "").is_ok());
    let (owner, _) = Owners::new(logs.clone()).of(&placement);
    log.inspect(|log| std::fs::remove_file(log).unwrap());
    assert!(owner.pod.is_none() || !placement.containers.is_empty(), "{owner:?}");
    owner
}

fn texts() -> [Vec<u8>; 7] {
    let id = "0123456789abcdef".repeat(4);
    let pod = format!("trainer-0_ml_main-{id}.log\n0::/kubepods.slice/cri-containerd-{id}.scope\n");
    assert_eq!(owner_of(pod.as_bytes()).values(), ["ml", "trainer-0", "main", ""], "a seed is not understood");
    [
        &pod,
        "\n3:cpu,cpuacct:/slurm/uid_1000/job_4711/step_0\n0::/../slurmstepd.scope/sEKNKTV3WPV500/step_0",
        "/kubepods/pod1/a\n/../../pod2/b",
        "app=a%20b&namespace=ml&pod=-&container=main&hpc_job=7",
        "/usr/bin/python3.12\0-X\0dev\0-u\0jobs/train.py\0",
        "C:\\Games\\game.exe -windowed\0",
        "HOME=/\0ACCEL_EXPORTER_APP=camera\0",
    ]
    .map(Into::into)
}
