//! What a recording may expand to.

use std::io::Write;

use accel_exporter::recording::MAGIC;
use accel_protocol::Record;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use crate::support::binary;

/// An entry of format 1: its variant's position, then its fields.
fn entry(variant: u8, fields: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(variant, fields)).unwrap()
}

fn member(entries: &[u8]) -> Vec<u8> {
    let mut member = GzEncoder::new(Vec::new(), Compression::new(2));
    member.write_all(entries).unwrap();
    member.finish().unwrap()
}

/// What `explain` complains of, given `chunk` so many times.
fn complaint(first: &[u8], chunk: &[u8], times: usize) -> String {
    let start = member(&[&entry(0, None::<&str>), &entry(3, (1_u64, "app")), first].concat());
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&[MAGIC, &[1], &start, &member(chunk).repeat(times), &member(&entry(8, ()))].concat()).unwrap();
    let output = binary().arg("explain").arg(file.path()).output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stdout).contains("cut short"), "{output:?}");
    assert_eq!(output.status.success(), output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_small_file_that_would_take_much_memory_is_refused() {
    let mut mark = Vec::new();
    Record::FrameMark { at: 1 }.encode(&mut mark);
    for repeated in [
        entry(1, ("cpu_info", vec!["x".repeat(1024); 4])),
        entry(1, ("cpu_info", vec![""; 100_000])),
        entry(4, (1_u64, mark.repeat(1000))),
        entry(6, (1_u64, [1_u64; 4], vec![(0_u32, 1_u64); 1024])),
        entry(3, (2_u64, "app")),
    ] {
        let complaint = complaint(&[], &repeated.repeat(1_000_000 / repeated.len()), 200);
        assert!(complaint.contains("expands to far more"), "{:?}: {complaint}", &repeated[..4]);
    }
}

/// Nothing real compresses better: readings that never change, at the shortest `--sample-interval`.
#[test]
fn an_idle_host_sampled_every_millisecond_is_within_the_limit() {
    let signals: Vec<u8> = (0..200).flat_map(|cpu| entry(1, ("a later quantity", vec![cpu.to_string()]))).collect();
    let readings: Vec<(u32, f64)> = (0..200).map(|signal| (signal, 0.0)).collect();
    let sample = |at: u64| entry(2, ("cpu", at * 1_000_000, 1000_u64, 3_000_000_u64, true, &readings));
    // Past what any file may expand to.
    assert_eq!(complaint(&signals, &(0..500).flat_map(sample).collect::<Vec<_>>(), 80), "");
}
