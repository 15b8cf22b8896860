//! Fixture hosts on disk, and their scrapes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use accel_exporter::hardware::{HardwareSettings, Stepper, fixture};
use accel_exporter::metrics::{self, Format};
use accel_exporter::model::Time;
use accel_exporter::timeline::Current;
use tempfile::TempDir;

use super::{Scrape, Server, project_file};

pub struct FixtureHost(TempDir);

impl FixtureHost {
    /// From text in the fixture format.
    pub fn new(text: &str) -> Self {
        let host = Self(TempDir::new().unwrap());
        host.change("[sys]\n[proc]");
        host.change(text);
        host
    }

    /// The first step of `tests/hosts/NAME.host`.
    pub fn named(name: &str) -> Self {
        Self::new(&std::fs::read_to_string(project_file(&format!("tests/hosts/{name}.host"))).unwrap())
    }

    pub fn change(&self, text: &str) {
        fixture::parse(text).unwrap()[0].write(self.root()).unwrap();
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// The flags that point the binary at this host alone.
    pub fn flags(&self) -> Vec<String> {
        let root = self.root().display();
        vec![format!("--path.sysfs={root}/sys"), format!("--path.procfs={root}/proc")]
    }

    /// Samples as if a program ran.
    pub fn serve(&self) -> Server {
        self.serve_with("--sample-interval=100ms")
    }

    pub fn serve_with(&self, flag: &str) -> Server {
        Server::start(self.flags().into_iter().chain([flag.into()]))
    }
}

/// Samples `steps` times, a second apart on a made-up clock, and scrapes. `change` runs before each step but the first.
pub fn stepped_scrape(settings: HardwareSettings, steps: usize, change: impl FnMut(usize)) -> Scrape {
    scrape_after_steps_of(Duration::from_secs(1), settings, steps, change)
}

pub fn scrape_after_steps_of(
    period: Duration,
    settings: HardwareSettings,
    steps: usize,
    mut change: impl FnMut(usize),
) -> Scrape {
    let (mut now, mut current) = (Time(1_000_000_000_000), Current::default());
    let mut stepper = Stepper::new(settings, now);
    for step in 0..steps {
        if step > 0 {
            change(step);
            now = now + period;
        }
        stepper.step(now, |sample| current.apply(sample));
    }
    let text = metrics::encode(Format::Text, move |encoder| metrics::hardware::write(&current, now, encoder));
    Scrape::parse(String::from_utf8(text.unwrap()).unwrap())
}
