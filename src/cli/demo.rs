//! `demo`: a simulated phone, played in real time into the real exporter.

use std::process::ExitCode;
use std::time::Duration;

use super::incident_flags::IncidentFlags;
use super::serve::WebFlags;
use crate::exporter::Exporter;
use crate::model::{Input, Time};
use crate::pipeline::Pipeline;
use crate::simulation::{Scenario, Simulation, add_extras};

/// About a minute of each, so that both outlast a dashboard's rate window.
const FAST_FRAMES: u64 = 900;
const SLOW_FRAMES: u64 = 400;
/// Played at once, to a few seconds into the first slowdown, so that the first page a newcomer opens has the verdict.
const HEAD_START: Duration = Duration::from_secs(66);

#[derive(clap::Args)]
pub struct DemoFlags {
    #[command(flatten)]
    web: WebFlags,

    #[command(flatten)]
    incidents: IncidentFlags,
}

pub fn main(flags: &DemoFlags) -> anyhow::Result<ExitCode> {
    let server = flags.web.bind()?;
    let exporter = Exporter::start(Pipeline::live(None))?;
    let _keeping = flags.incidents.start(&exporter)?;
    let mut scenario = Scenario::phone_story(FAST_FRAMES, FAST_FRAMES + SLOW_FRAMES);
    scenario.looping = true;
    let start = Time::now();
    let mut playback =
        Playback { simulation: Simulation::new(scenario, start - HEAD_START), random: fastrand::Rng::with_seed(1) };
    while playback.simulation.now() < start && playback.play_frame(&exporter) {}
    let _ticker = exporter.pipeline.tick()?;
    exporter.set_ready();
    let played_to = exporter.clone();
    crate::vital::spawn("demo", move || while playback.play_frame(&played_to) {})?;
    tracing::info!("all data is simulated: a phone whose frames have just slowed down; /report says why");
    server.run(exporter)?;
    Ok(ExitCode::SUCCESS)
}

struct Playback {
    simulation: Simulation,
    random: fastrand::Rng,
}

impl Playback {
    /// Hands a frame over when it has ended, as a probe would. False once the story is over.
    fn play_frame(&mut self, exporter: &Exporter) -> bool {
        let Some(inputs) = self.simulation.next() else { return false };
        std::thread::sleep(self.simulation.now().since(Time::now()));
        for mut input in inputs {
            if let Input::Hardware(sample) = &mut input {
                add_extras(sample, &mut self.random);
            }
            exporter.pipeline.add(&input);
        }
        true
    }
}
