//! A GPU's own counters as evidence.

use std::time::Duration;

use accel_exporter::explain::{ActivityLimit, Cause, Report};
use accel_exporter::model::units::{Hertz, Present, Ratio};
use accel_exporter::model::{Event, ProgramId, Readings, Sample, Time, quantities as q};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::report::{json, text};
use accel_protocol::{DeviceKind, OperationKind, PciAddress, Record};

const GPU: &str = "0000:3b:00.0";
const HALF: u64 = 6_000_000_000;

/// Milliseconds of host work and of the kernel, and the activity of `graphics`, `sm`, `tensor` and `dram`.
type Half = ([u64; 2], [f64; 4]);

fn report(halves: [Half; 2]) -> Report {
    let pipeline = Pipeline::whole_run(None);
    let add = |records: Vec<Record>| {
        pipeline.add_events(ProgramId(1), &records.into_iter().map(Event::from).collect::<Vec<_>>());
    };
    pipeline.add_events(ProgramId(1), &[Event::Started { app: "train".into() }]);
    let pci = Some(PciAddress { domain: 0, bus: 0x3b, device: 0, function: 0 });
    add(vec![
        Record::Device { id: 0, name: "H100".into(), vendor: "NVIDIA".into(), kind: DeviceKind::Gpu, pci },
        Record::Operation { id: 0, device: 0, kind: OperationKind::Kernel("gather".into()) },
    ]);
    let (mut now, mut sampled, mut random) = (1, 0, fastrand::Rng::with_seed(1));
    while now < 2 * HALF {
        if now > sampled {
            sampled += 500_000_000;
            // A reading is of the time before it.
            let activity = halves[usize::from(sampled > HALF + 500_000_000)].1;
            let mut readings = Readings::default();
            readings.put(&q::DEVICE_INFO.of([GPU, "gpu", "nvidia", "H100"]), Present);
            readings.put(&q::DEVICE_FREQUENCY.of([GPU, "core"]), Hertz(1.98e9));
            for (unit, share) in ["graphics", "sm", "tensor", "dram"].into_iter().zip(activity) {
                readings.put(&q::DEVICE_ACTIVITY.of([GPU, unit]), Ratio(share));
            }
            let (source, took, valid_for) = ("nvml".into(), Duration::ZERO, Duration::from_secs(2));
            pipeline.add_sample(&Sample { source, at: Time(now), took, valid_for, success: true, readings });
        }
        let [cpu, duration] = halves[usize::from(now >= HALF)].0.map(|ms| ms * 1_000_000 + random.u64(..20_000));
        let at = now + cpu;
        now = at + duration;
        let (wait, device_start) = (Some(0), None);
        add(vec![
            Record::Launches { operation: 0, at, exact: true, count: 1, work: 1 },
            Record::Timing {
                operation: 0,
                enqueued_at: at,
                wait,
                duration: Some(duration),
                device_start,
                weight: 1,
                work: 1,
            },
            Record::Host { at: now, waiting: duration, cpu },
        ]);
    }
    pipeline.add_sample(&Sample::stale_marker("clock".into(), Time(now)));
    pipeline.finish().explain()
}

fn words(report: &Report) -> String {
    text::render(report).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_steady_run_is_told_what_limits_it() {
    for (activity, limit, sentence) in [
        ([0.9, 0.88, 0.02, 0.72], Some(ActivityLimit::Memory), "memory-bound: while it had work, it used 80 %"),
        ([0.9, 0.2, 0.0, 0.05], Some(ActivityLimit::SmallKernels), "It had work 90 % of the time, so the kernels"),
        ([0.9, 0.88, 0.8, 0.6], None, "idle 12 % of the time, and it used its tensor cores for 80 %"),
        ([0.42, 0.4, 0.1, 0.1], None, "The SMs of the H100 were idle 60 % of the time"),
        ([0.02, 0.0, 0.0, 0.02], None, "idle 100 %"),
    ] {
        let report = report([([1, 9], activity); 2]);
        assert_eq!((report.activity[0].limit, report.slowdowns.len()), (limit, 0), "{activity:?}");
        assert!(words(&report).contains(sentence), "{}", words(&report));
        let json: serde_json::Value = serde_json::from_str(&json::render(&report)).unwrap();
        assert_eq!(json["activity"][0]["device"], GPU);
    }
}

#[test]
fn a_slower_host_leaves_the_sms_idle() {
    let report = report([([1, 8], [0.89, 0.89, 0.5, 0.2]), ([12, 8], [0.4, 0.4, 0.2, 0.1])]);
    assert_eq!(report.slowdowns[0].causes[0].cause, Cause::HostWork);
    let words = words(&report);
    assert!(words.contains("The SMs of the H100 are idle 60 % of the time, against 11 % before."), "{words}");
    assert!(!words.contains("memory-bound"), "{words}");
}

#[test]
fn a_slower_kernel_is_memory_bound() {
    let report = report([([1, 9], [0.9, 0.9, 0.0, 0.27]), ([1, 19], [1.0, 0.95, 0.0, 0.85])]);
    assert_eq!(report.slowdowns[0].causes[0].cause, Cause::KernelWork);
    let words = words(&report);
    assert!(
        words.contains("is memory-bound: while it had work, its use of its peak bandwidth went from 30 % to 85 %."),
        "{words}"
    );
    assert!(!words.contains("are idle"), "{words}");
}
