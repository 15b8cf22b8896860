//! What the names of a process's control groups say of its container and its job.
//!
//! Components are matched, and never whole paths: from a private cgroup namespace, a path lacks the ancestors that it
//! shares with ours.

use std::path::Path;

const ID_DIGITS: usize = 64;
const SHORTEST_POD_UID: usize = 32;
/// From Slurm 26.05 a job's group has such an id, `sEKNKTV3WPV500`, in place of its number.
const SLURM_ID_BYTES: usize = 14;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// Their ids, the innermost first: containers nest.
    pub containers: Vec<String>,
    pub is_in_a_pod: bool,
    pub job: Option<String>,
}

impl Placement {
    /// `process` is its folder in procfs.
    pub fn read(process: &Path) -> Option<Self> {
        std::fs::read(process.join("cgroup")).ok().map(|text| Self::parse(&String::from_utf8_lossy(&text)))
    }

    /// Every hierarchy counts, since on a hybrid host some say only `/`.
    fn parse(text: &str) -> Self {
        let paths: Vec<Vec<&str>> =
            text.lines().filter_map(|line| Some(line.splitn(3, ':').nth(2)?.split('/').collect())).collect();
        let ids = |path: &Vec<&str>| Vec::from_iter(path.iter().rev().filter_map(|name| container_id(name)));
        Self {
            containers: paths.iter().map(ids).max_by_key(Vec::len).unwrap_or_default(),
            is_in_a_pod: paths.iter().flatten().any(|name| is_of_a_pod(name)),
            job: paths.iter().find_map(|path| slurm_job(path)).map(String::from),
        }
    }
}

/// `ID`, `RUNTIME-ID`, `RUNTIME-ID.scope` or `SLICE:RUNTIME:ID`. conmon watches a container from outside it.
fn container_id(name: &str) -> Option<String> {
    let id = name.trim_end_matches(".scope").rsplit(['-', ':']).next()?;
    (id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit()) && !name.contains("conmon"))
        .then(|| id.into())
}

fn is_of_a_pod(name: &str) -> bool {
    let is_uid = |uid: &str| uid.len() >= SHORTEST_POD_UID && uid.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    name.contains("kubepods") || name.strip_prefix("pod").is_some_and(is_uid)
}

fn slurm_job<'a>(path: &[&'a str]) -> Option<&'a str> {
    let mut below = path.iter().skip_while(|name| !name.starts_with("slurm") && !name.ends_with("slurmstepd.scope"));
    below.find_map(|&name| match (name.strip_prefix("job_"), name.strip_prefix('s')) {
        (Some(number), _) => (number.parse::<u32>().is_ok() && !number.starts_with('+')).then_some(number),
        (_, Some(id)) if name.len() == SLURM_ID_BYTES => {
            id.chars().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase()).then_some(name)
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Placement;

    const UID: &str = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0";

    fn parse(text: &str) -> Placement {
        let text = text.replace("OUTER", &"b".repeat(64)).replace("ID", &"a".repeat(64));
        Placement::parse(&text.replace("DASHED", UID).replace("SCORED", &UID.replace('-', "_")))
    }

    #[test]
    fn every_runtime_and_driver_gives_its_container() {
        for (path, is_in_a_pod) in [
            ("/docker/ID", false),
            ("/system.slice/docker-ID.scope", false),
            ("/../docker-ID.scope", false),
            ("/../ID", false),
            ("/libpod_parent/libpod-ID", false),
            ("/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope/container", false),
            ("/kubepods/burstable/podDASHED/ID", true),
            ("/kubepods/podDASHED/crio-ID", true),
            ("/../../podDASHED/ID", true),
            ("/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podSCORED.slice/crio-ID.scope", true),
            ("/../../kubepods-burstable-podSCORED.slice/cri-containerd-ID.scope", true),
            ("/system.slice/containerd.service/kubepods-burstable-podSCORED.slice:cri-containerd:ID", true),
        ] {
            let expected = Placement { containers: vec!["a".repeat(64)], is_in_a_pod, job: None };
            assert_eq!(parse(&format!("0::{path}\n")), expected, "{path}");
            assert_eq!(parse(&format!("4:rdma:/\n3:cpu,cpuacct:{path}\n0::/\n")), expected, "{path}");
        }
        let nested = parse("2:misc:/docker/OUTER\n1:cpu:/docker/OUTER/kubepods/podDASHED/ID");
        assert_eq!(nested.containers, ["a".repeat(64), "b".repeat(64)]);
    }

    #[test]
    fn slurm_gives_its_job() {
        for (path, job) in [
            ("/slurm/uid_1000/job_4711/step_0/task_0", "4711"),
            ("/slurm_node3/uid_0/job_8", "8"),
            ("/system.slice/node3_slurmstepd.scope/job_4711/step_batch/user/task_0", "4711"),
            ("/../slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", "sEKNKTV3WPV500"),
        ] {
            assert_eq!(parse(&format!("0::{path}")).job.as_deref(), Some(job));
        }
    }

    #[test]
    fn monitors_and_services_are_nobodys() {
        for path in [
            "/",
            "/machine.slice/libpod-conmon-ID.scope",
            "/system.slice/docker.service",
            "/system.slice/podman.service",
            "/system.slice/slurmstepd.scope/system",
            "/batch/job_12",
        ] {
            assert_eq!(parse(&format!("0::{path}")), Placement::default(), "{path}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_name_of_a_group_becomes_a_label_of_its_choosing(text in "(0::|/|slurm|job_|s|ID|-|é|\"|\\+|[0-9A-F]{1,13}|\n){0,24}") {
            let Placement { containers, job, .. } = parse(&text);
            prop_assert!(containers.iter().chain(&job).all(|name| name.chars().all(|c| c.is_ascii_alphanumeric())));
        }
    }
}
