//! How long tasks waited for a CPU.

use std::time::Duration;

use crate::hardware::{Attribute, Counter, Driver, Host, Source, Sources, sources};
use crate::model::quantities::CPU_PRESSURE;
use crate::model::units::Seconds;
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver =
    Driver::new("pressure", "Time that tasks waited for a CPU", discover).every(Duration::from_millis(500));

fn discover(host: &Host) -> Sources {
    // A kernel that has it built in but switched off has the file, and fails each read.
    let folder = host.proc("pressure");
    let works = folder.snapshot("cpu").is_some();
    if !works && host.proc("").open("stat").exists() {
        host.advise("The kernel does not track CPU pressure", "boot with psi=1, on a kernel built with CONFIG_PSI");
    }
    sources(works.then(|| Pressure {
        file: folder.open("cpu"),
        waited: Counter::default(),
        signal: CPU_PRESSURE.of([]),
    }))
}

struct Pressure {
    file: Attribute,
    waited: Counter,
    signal: Signal<Seconds>,
}

impl Source for Pressure {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        let total =
            self.file.text().and_then(|text| Some(procfs::parse_pressure_record(text.lines().next()?).ok()?.total));
        out.put(&self.signal, self.waited.increase(total).map(|microseconds| Seconds(microseconds as f64 / 1e6)));
        Ok(())
    }
}
