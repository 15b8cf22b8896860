//! Every driver, on a fixture host in which one file holds the input. The first two bytes choose the file.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use accel_exporter::hardware::fixture::FixtureEntry;
use accel_exporter::hardware::{HardwareSettings, Stepper};
use accel_exporter::metrics::{self, Format};
use accel_exporter::timeline::Current;
use accel_fuzz::{START, check_scrape, fixture_hosts, scratch, seed};

struct File {
    host: PathBuf,
    path: PathBuf,
    content: Vec<u8>,
}

static FILES: LazyLock<Vec<File>> = LazyLock::new(write_hosts);

libfuzzer_sys::fuzz_target!(init: seed("drivers", originals()), |bytes: &[u8]| {
    let Some((choice, content)) = bytes.split_first_chunk() else { return };
    let file = &FILES[usize::from(u16::from_le_bytes(*choice)) % FILES.len()];
    std::fs::write(&file.path, content).unwrap();
    let (mut stepper, mut current, mut now) = (Stepper::new(HardwareSettings::under(&file.host), START), Current::default(), START);
    // There and back, so that counters jump both ways.
    for content in [content, &file.content, content] {
        std::fs::write(&file.path, content).unwrap();
        now = now + Duration::from_secs(1);
        stepper.step(now, |sample| current.apply(sample));
    }
    std::fs::write(&file.path, &file.content).unwrap();
    check_scrape(&metrics::encode(Format::Text, move |encoder| metrics::hardware::write(&current, now, encoder)).unwrap());
});

fn write_hosts() -> Vec<File> {
    let root = scratch("hosts");
    let mut files = Vec::new();
    for (name, first) in fixture_hosts() {
        let host = root.join(name);
        first.write(&host).unwrap();
        files.extend(first.0.into_iter().filter_map(|(path, entry)| match entry {
            FixtureEntry::File(content) => Some(File { path: host.join(path), host: host.clone(), content }),
            _ => None,
        }));
    }
    files
}

fn originals() -> impl Iterator<Item = Vec<u8>> {
    (0_u16..).zip(FILES.iter()).map(|(choice, file)| [&choice.to_le_bytes()[..], &file.content].concat())
}
