//! Owners in scrapes, reports and recordings, from made-up hosts and inputs.

use std::sync::Arc;
use std::time::Duration;

use accel_exporter::explain::{Bound, Cause, Report, Shape};
use accel_exporter::metrics::{self, Format};
use accel_exporter::model::quantities::{DEVICE_APP_BUSY, THROTTLED};
use accel_exporter::model::units::Seconds;
use accel_exporter::model::{
    AppId, Event, Input, Owner, ProgramId, Readings, Sample, ThreadUsage, ThrottleReason, Time, WallClock,
};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::report;
use accel_exporter::simulation::{Fault, Scenario, Simulation};
use accel_protocol::{DeviceKind, OperationKind, Record};

use crate::support::{FixtureHost, Scrape, Server, binary};

const MEMORY: &str = "accel_device_app_memory_bytes";

fn pod(name: &str) -> Owner {
    Owner::from_values(["ml", name, "main", ""])
}

/// `train.py` holds 1 KiB of a GPU in each of two pods, a Docker container and a Slurm job, and on the host.
fn shared_gpu() -> FixtureHost {
    let [a, b, c] = ["a", "b", "c"].map(|digit| digit.repeat(64));
    let groups = [
        format!("/kubepods/pod{}/{a}", &a[..32]),
        format!("/../../kubepods-burstable-pod1.slice/cri-containerd-{b}.scope"),
        format!("/system.slice/docker-{c}.scope"),
        "/system.slice/slurmstepd.scope/job_42/step_0".into(),
        "/user.slice".into(),
    ];
    let process = |(id, group)| {
        format!(
            "[proc/{id}]\ncomm = train.py\ncgroup = 0::{group}\nfd/3 -> /dev/dri/card0\nfdinfo/3 = drm-driver: panfrost\n\
             | drm-client-id: {id}\n| drm-engine-fragment: 0 ns\n| drm-resident-memory: 1 KiB\n"
        )
    };
    let host = FixtureHost::new(&format!(
        "[sys/class/drm]\ncard0/device -> sys/devices/gpu\n[sys/devices/gpu]\nuevent = DRIVER=panfrost\n{}",
        String::from_iter((1..).zip(groups).map(process)),
    ));
    std::fs::create_dir(host.path("logs")).unwrap();
    for log in [format!("logs/one_ml_main-{a}.log"), format!("logs/two_ml_main-{b}.log")] {
        std::fs::write(host.path(&log), "").unwrap();
    }
    host
}

fn flags(host: &FixtureHost, logs: &str) -> Vec<String> {
    [host.flags(), vec![format!("--path.container-logs={}", host.path(logs).display())]].concat()
}

#[test]
fn a_shared_gpu_is_split_by_owner_only_with_the_flag() {
    let host = shared_gpu();
    let series = |flag: Option<&str>| {
        let server = Server::start(flags(&host, "logs").into_iter().chain(flag.map(String::from)));
        let scrape = server.scrape_until("all five", |now| now.value(MEMORY, &[]) == Some(5.0 * 1024.0));
        Vec::from_iter(scrape.text.lines().filter_map(|line| line.strip_prefix(MEMORY)).map(String::from))
    };
    assert_eq!(series(None), [r#"{app="train.py",device="gpu"} 5120"#]);
    let mut labelled = series(Some("--workload-labels"));
    labelled.sort();
    let owners = [
        r#",container="cccccccccccc""#,
        r#",hpc_job="42""#,
        r#",namespace="ml",pod="one",container="main""#,
        r#",namespace="ml",pod="two",container="main""#,
        "",
    ];
    assert_eq!(labelled, owners.map(|owner| format!(r#"{{app="train.py",device="gpu"{owner}}} 1024"#)));
}

#[test]
fn doctor_says_which_step_failed() {
    let host = shared_gpu();
    let doctor = |logs| {
        let mut command = binary();
        command.args(["doctor", "--collector.disable-defaults", "--exporter-address=@accel-test-nobody"]);
        let output = command.args(flags(&host, logs)).env("OCL_ICD_VENDORS", host.path("sys")).output().unwrap();
        Vec::from_iter(String::from_utf8(output.stdout).unwrap().split_whitespace()).join(" ")
    };
    let report = doctor("logs");
    assert!(report.contains("containers found containers: 3, with a pod's name: 2; in Slurm jobs: 1"), "{report}");
    assert!(report.contains("a CPU limit would be missed in 4"), "{report}");
    std::fs::create_dir_all(host.path("proc/self/ns")).unwrap();
    std::os::unix::fs::symlink("pid:[4026532999]", host.path("proc/self/ns/pid")).unwrap();
    let report = doctor("sys");
    assert!(report.contains("there are pods, but no file in") && report.contains("hostPID"), "{report}");
}

/// A simulated run with `cause`, of the pod `own`. Its quota's readings are of `of_the_quota`.
fn recorded(cause: Cause, of_the_quota: &Owner) -> Vec<u8> {
    let pipeline = Pipeline::whole_run(None).starting(WallClock::now(), true);
    for mut input in Simulation::new(Scenario::random(Fault::One(cause, Shape::Step), 1), Time(1_000_000_000)).flatten()
    {
        match &mut input {
            Input::Program(_, events) => {
                if let Some(Event::Started { app }) = events.first_mut() {
                    app.owner = pod("own");
                }
            }
            Input::Hardware(sample) => {
                for reading in std::mem::take(&mut sample.readings).as_slice() {
                    match reading.key.labels_as(&THROTTLED) {
                        Some(labels @ [_, "quota"]) => {
                            sample.readings.put(&THROTTLED.of(labels).owned_by(of_the_quota), reading.value > 0.0);
                        }
                        _ => sample.readings.put_number(&reading.key, reading.value),
                    }
                }
            }
        }
        pipeline.add(&input);
    }
    pipeline.finish();
    let mut file = Vec::new();
    pipeline.take_recording().iter().for_each(|chunk| chunk.write_to(&mut file).unwrap());
    file
}

#[test]
fn a_recording_keeps_its_pod_and_is_not_blamed_for_anothers_quota() {
    let quota = Cause::Throttle(ThrottleReason::Quota);
    let subject = |owner| Pipeline::replay(&recorded(quota, &pod(owner))[..], None).unwrap();
    let own = subject("own");
    let report = own.explain();
    assert_eq!((&report.owner, report.slowdowns[0].causes[0].cause), (&pod("own"), quota));
    for text in [report::text::render(&report), report::html::render(&report, &own)] {
        assert!(text.contains(" in pod ml/own, container main"), "{text}");
    }
    assert!(!report::json::render(&subject("other").explain()).contains("\"quota\""));
}

fn scrape(pipeline: &Arc<Pipeline>, now: Time) -> Scrape {
    let pipeline = pipeline.clone();
    let text = metrics::encode(Format::Text, move |encoder| {
        pipeline.with_current(|current| metrics::hardware::write(current, now, encoder)).unwrap()?;
        metrics::workload::write(&pipeline.with_timeline(|timeline| timeline.totals().clone()), &[], encoder)
    });
    Scrape::parse(String::from_utf8(text.unwrap()).unwrap())
}

/// Starts `train.py` in a pod, which launches each of `kernels` once.
fn start(pipeline: &Pipeline, number: u64, kernels: u32) {
    let device = Record::Device { id: 0, name: "GPU".into(), vendor: String::new(), kind: DeviceKind::Gpu, pci: None };
    let kernel = |id| {
        let declared = Record::Operation { id, device: 0, kind: OperationKind::Kernel(format!("k{id}")) };
        [declared, Record::Launches { operation: id, at: 1, exact: true, count: 1, work: 1 }]
    };
    let records = [device].into_iter().chain((0..kernels).flat_map(kernel)).map(Event::from);
    let started = Event::Started { app: AppId::new("train.py", &pod(&format!("p{number}"))) };
    pipeline.add_events(ProgramId(number), &Vec::from_iter([started].into_iter().chain(records)));
}

/// At `second`, the pods `running` use the GPU and are held back.
fn sample(pipeline: &Pipeline, second: u64, running: &[u64]) -> Time {
    let (at, mut readings) = (Time(second * 1_000_000_000), Readings::default());
    for owner in running.iter().map(|number| pod(&format!("p{number}"))) {
        readings.put(&DEVICE_APP_BUSY.of(["train.py", "gpu", "core"]).owned_by(&owner), Seconds(0.25));
        readings.put(&THROTTLED.of(["app:train.py", "quota"]).owned_by(&owner), owner.pod.as_deref() != Some("p0"));
    }
    pipeline.add_sample(&Sample {
        valid_for: Duration::from_secs(9),
        readings,
        ..Sample::stale_marker("s".into(), at)
    });
    at
}

#[test]
fn a_thousand_short_lived_pods_leave_series_and_memory_bounded() {
    for (labelled, most_series) in [(true, 256), (false, 1)] {
        let pipeline = Arc::new(Pipeline::live(None).labelling_owners(labelled));
        start(&pipeline, 0, 1);
        let mut now = Time(0);
        for number in 1..=1000 {
            start(&pipeline, number, 1);
            now = sample(&pipeline, number, &[0, number]);
            pipeline.add_events(ProgramId(number), &[Event::Ended]);
        }
        let last = scrape(&pipeline, now);
        assert_eq!(last.matching("accel_kernel_launches_total", &[("app", "train.py")]).len(), most_series);
        assert_eq!(last.matching("accel_throttled", &[]).len(), 1);
        assert_eq!(last.value("accel_throttle_episodes_total", &[]), Some(1.0));
        assert_eq!(last.value("accel_device_app_busy_seconds_total", &[]), Some(if labelled { 250.25 } else { 500.0 }));
        for pod in ["p0", "p1000"] {
            assert_eq!(last.value("accel_kernel_launches_total", &[("pod", pod)]), labelled.then_some(1.0));
        }
        assert!(pipeline.with_timeline(|timeline| timeline.programs().len()) <= 129);

        let now = (1001..2000).map(|second| sample(&pipeline, second, &[0])).max().unwrap();
        assert_eq!(scrape(&pipeline, now).matching("accel_kernel_launches_total", &[]).len(), 1);
        let kept = pipeline.with_timeline(|timeline| {
            (timeline.programs().len(), timeline.history().app_shares().len(), timeline.history().throttles().count())
        });
        assert_eq!(kept, (1, 1, 0));
    }
}

#[test]
fn after_a_redeploy_the_new_pods_get_the_series_of_the_old() {
    let pipeline = Arc::new(Pipeline::live(None).labelling_owners(true));
    for old in 1..=10 {
        start(&pipeline, old, 200);
        pipeline.add_events(ProgramId(old), &[Event::Ended]);
    }
    start(&pipeline, 11, 200);
    let series_at = |second| {
        let scrape = scrape(&pipeline, sample(&pipeline, second, &[]));
        ["p1", "p11"].map(|pod| scrape.matching("accel_kernel_launches_total", &[("pod", pod)]).len())
    };
    // With `(other)`.
    assert_eq!([series_at(30), series_at(61)], [[200, 9], [0, 201]]);
}

/// Requests take 4 ms and come at random. From the 300th on, the scheduler says that each waited 30 ms for a CPU.
fn service(limited: &Owner) -> Report {
    const MS: u64 = 1_000_000;
    let (pipeline, mut random) = (Pipeline::whole_run(None), fastrand::Rng::with_seed(1));
    start(&pipeline, 1, 0);
    let (mut now, mut since, mut waited) = (1000 * MS, Time(1000 * MS), 0);
    for request in 0..600 {
        let pause = if request < 300 { 0 } else { 30 * MS };
        let records =
            [Record::FrameMark { at: now }, Record::Host { at: now + 4 * MS + pause, waiting: 0, cpu: 4 * MS }];
        pipeline.add_events(ProgramId(1), &records.map(Event::from));
        (now, waited) = (now + 4 * MS + pause + random.u64(..60 * MS), waited + pause);
        if now >= since.0 + 100 * MS {
            let (at, mut readings) = (Time(now), Readings::default());
            readings.put(&THROTTLED.of(["app:train.py", "quota"]).owned_by(limited), waited > 0);
            let valid_for = Duration::from_secs(1);
            pipeline.add_sample(&Sample { valid_for, readings, ..Sample::stale_marker("s".into(), at) });
            let (since, run_queue) =
                (std::mem::replace(&mut since, at), Duration::from_nanos(std::mem::take(&mut waited)));
            pipeline.add_events(
                ProgramId(1),
                &[Event::Threads(ThreadUsage { since, at, run_queue, ..Default::default() })],
            );
        }
    }
    pipeline.finish().explain()
}

#[test]
fn a_quotas_pauses_are_not_taken_for_the_gaps_between_requests() {
    let report = service(&pod("p1"));
    assert_eq!(report.frames.bound_by, Some(Bound::Demand));
    let [slowdown] = report.slowdowns.as_slice() else { panic!("{:#?}", report.slowdowns) };
    assert_eq!(slowdown.causes[0].cause, Cause::Throttle(ThrottleReason::Quota));
    assert!(
        (slowdown.added_seconds() - 0.030).abs() < 0.003 && slowdown.first_frame.abs_diff(300) <= 5,
        "{slowdown:#?}"
    );
    assert!(!report::json::render(&service(&pod("p2"))).contains("\"quota\""));
}
