//! A short run of every driver that keeps all they looked at and read: the facts behind `doctor`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::host::{Journal, Machine};
use super::{Access, Advice, DRIVERS, Driver, HardwareSettings, Sampler};
use crate::model::Sample;

const LONGEST_START: Duration = Duration::from_secs(8);
/// As between the steps of a fixture.
const STEP: Duration = Duration::from_secs(1);

pub struct Inspection {
    /// With its roots resolved, as they are in every path here.
    pub settings: HardwareSettings,
    pub drivers: Vec<(&'static Driver, Outcome)>,
    /// What each file gave at the start, and a second later.
    pub journals: [Journal; 2],
}

pub enum Outcome {
    Off,
    Stuck,
    Ran(DriverRun),
}

pub struct DriverRun {
    /// `None` if the driver found nothing.
    pub sample: Option<Sample>,
    pub accesses: Vec<Access>,
    pub advice: Vec<Advice>,
    pub error: Option<String>,
}

pub fn inspect(settings: HardwareSettings) -> anyhow::Result<Inspection> {
    let machine = Machine::new(settings, true);
    let samples = Arc::new(Mutex::new(HashMap::new()));
    let sink = samples.clone();
    let keep = move |sample: &Sample| drop(sink.lock().insert(sample.source.clone(), sample.clone()));
    let sampler = Sampler::launch(machine.clone(), Box::new(keep))?;
    sampler.wait_for_first_samples(LONGEST_START);
    let first = machine.files.journal();
    std::thread::sleep(STEP + Duration::from_millis(30));

    let outcome = |driver: &Driver| {
        if !driver.is_on(&machine.settings) {
            return Outcome::Off;
        }
        let between_turns = || {
            sampler.inspect(driver, |collector| DriverRun {
                sample: samples.lock().get(driver.name).filter(|_| !collector.is_empty()).cloned(),
                accesses: collector.host.accesses(),
                advice: collector.host.advice(),
                error: collector.last_error().map(str::to_owned),
            })
        };
        for _ in 0..80 {
            match between_turns() {
                Some(run) => return Outcome::Ran(run),
                None => std::thread::sleep(STEP / 40),
            }
        }
        Outcome::Stuck
    };
    let drivers = DRIVERS.iter().map(|driver| (*driver, outcome(driver))).collect();
    Ok(Inspection { settings: machine.settings.clone(), drivers, journals: [first, machine.files.journal()] })
}
