//! Scores explanations against what was planted.

use std::io::{self, Write};
use std::ops::Range;

use super::{Fault, Rhythm, Scenario, Simulation};
use crate::explain::{Cause, Shape, Subject};
use crate::model::ThrottleReason::{Cap, Power, Thermal, Voltage};
use crate::model::{Time, WallClock};
use crate::pipeline::Pipeline;

const START: Time = Time(1_000_000_000);
const ONSET_TOLERANCE_FRAMES: u64 = 5;

/// Counts of runs.
#[derive(Clone, Debug, Default)]
pub struct Score {
    pub runs: u64,
    /// Any slowdown was reported.
    pub reported: u64,
    /// Of the largest slowdown: its largest cause, its shape, and its first frame to within five.
    pub right_cause: u64,
    pub right_shape: u64,
    pub right_onset: u64,
    /// The seeds of the runs with a wrong cause, or with a slowdown where none was planted.
    pub misses: Vec<u64>,
}

impl Fault {
    /// A step for every cause that a phone can have, the phone's story, and the drifts and spikes that happen in practice.
    pub fn all() -> Vec<Self> {
        let thermal = Cause::Throttle(Thermal);
        let drifts = [thermal, Cause::MoreWork, Cause::HostWork].map(|cause| Self::One(cause, Shape::Drift));
        let spikes =
            [Cause::HostBlocked, Cause::HostWork, Cause::MoreWork].map(|cause| Self::One(cause, Shape::Spikes));
        Cause::all()
            .filter(|cause| !matches!(cause, Cause::Communication | Cause::Firmware))
            .map(|cause| Self::One(cause, Shape::Step))
            .chain([Self::PhoneStory])
            .chain(drifts)
            .chain(spikes)
            .collect()
    }

    /// Those that only hardware has, which no benchmark of real programs can plant.
    pub fn of_hardware() -> impl Iterator<Item = Self> {
        let causes = [Thermal, Power, Voltage, Cap].map(Cause::Throttle).into_iter();
        causes.chain([Cause::Governor, Cause::Migration]).map(|cause| Self::One(cause, Shape::Step))
    }

    pub fn shape(self) -> Shape {
        if let Self::One(_, shape) = self { shape } else { Shape::Step }
    }
}

impl Scenario {
    /// The whole run, ready to be explained.
    pub fn subject(&self) -> Subject {
        let pipeline = Pipeline::whole_run(None);
        Simulation::new(self.clone(), START).flatten().for_each(|input| pipeline.add(&input));
        pipeline.finish()
    }

    /// Writes the run as `run --record` would.
    pub fn record(&self, file: &mut impl Write) -> io::Result<()> {
        let pipeline = Pipeline::whole_run(None).starting(WallClock { at: START, ..WallClock::now() }, true);
        let mut write = || pipeline.take_recording().iter().try_for_each(|chunk| chunk.write_to(file));
        let (mut simulation, mut written_at) = (Simulation::new(self.clone(), START), START);
        while let Some(inputs) = simulation.next() {
            inputs.iter().for_each(|input| pipeline.add(input));
            if simulation.now().seconds_since(written_at) >= 0.5 {
                written_at = simulation.now();
                write()?;
            }
        }
        pipeline.finish();
        write()
    }
}

pub fn score(fault: Fault, rhythm: Rhythm, seeds: Range<u64>) -> Score {
    let mut score = Score::default();
    for seed in seeds {
        let mut scenario = Scenario::random(fault, seed);
        scenario.rhythm = rhythm;
        let report = scenario.subject().explain();
        let largest = report.slowdowns.first();
        score.runs += 1;
        if largest.map(|slowdown| slowdown.causes[0].cause) == scenario.largest_cause() {
            score.right_cause += 1;
        } else {
            score.misses.push(seed);
        }
        if let Some(slowdown) = largest {
            score.reported += 1;
            score.right_shape += u64::from(slowdown.shape == fault.shape());
            score.right_onset += u64::from(slowdown.first_frame.abs_diff(scenario.onset) <= ONSET_TOLERANCE_FRAMES);
        }
    }
    score
}
