//! A small fixed kernel on every OpenCL device, so that a slowdown shows with no program under the
//! probe. It runs in a child process, which reports like any other program and can be killed.

pub mod child;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use accel_protocol::Address;
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::launcher::{self, ProbeSettings};
use crate::model::{Readings, Sample, Time};
use crate::text::messages_of;

const APP: &str = "accel-canary";
const COLLECTOR: &str = "canary";
const TICK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct CanarySettings {
    pub interval: Duration,
    /// How late a device may be before it counts as hung, and how long a failure lasts before a new start.
    pub timeout: Duration,
}

/// One line of the child's output.
#[derive(Serialize, Deserialize)]
enum ChildMessage {
    Devices(Vec<String>),
    Ran { device: usize, took: Duration },
    Failed(String),
}

/// The child ends with this process.
pub fn start(
    settings: CanarySettings,
    address: &Address,
    sink: impl Fn(&Sample) + Send + 'static,
) -> anyhow::Result<()> {
    ensure!(launcher::can_inject(), "the canary needs a build with the probe embedded, and does not run on Android");
    let probe = ProbeSettings { address: Some(address.clone()), app: Some(APP.into()), ..ProbeSettings::default() };
    let supervise = move || {
        let mut last_trouble = None;
        loop {
            let mut run = ChildRun::start(settings, &probe);
            while !run.is_over(Time::now()) {
                run.listen();
                let Some(sample) = run.sample(Time::now()) else { continue };
                let trouble = run.trouble.as_ref().map(|(_, why)| why.clone());
                if let Some(why) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                    tracing::warn!(collector = COLLECTOR, "{}", why.escape_debug());
                }
                last_trouble = trouble;
                sink(&sample);
            }
        }
    };
    crate::vital::spawn(COLLECTOR, supervise).context("cannot start the canary")?;
    Ok(())
}

struct CanaryDevice {
    name: String,
    /// When it last ran, and how long that took.
    ran: Option<(Time, Duration)>,
}

/// The life of one child.
struct ChildRun {
    settings: CanarySettings,
    started: Time,
    child: Option<Child>,
    messages: Option<Receiver<ChildMessage>>,
    devices: Vec<CanaryDevice>,
    trouble: Option<(Time, String)>,
}

impl ChildRun {
    fn start(settings: CanarySettings, probe: &ProbeSettings) -> Self {
        let started = Time::now();
        let mut run = Self { settings, started, child: None, messages: None, devices: Vec::new(), trouble: None };
        if let Err(error) = run.spawn(probe) {
            run.fail(format!("cannot start: {error:#}"));
        }
        run
    }

    fn spawn(&mut self, probe: &ProbeSettings) -> anyhow::Result<()> {
        // Not the binary's path, which an upgrade may have given to another version.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(APP).arg("canary").arg(humantime::format_duration(self.settings.interval).to_string());
        command.envs(launcher::environment(probe)?).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        self.messages = Some(messages_of(self.child.insert(command.spawn()?))?);
        Ok(())
    }

    fn fail(&mut self, why: String) {
        self.trouble.get_or_insert((Time::now(), why));
    }

    fn listen(&mut self) {
        let Some(messages) = &self.messages else { return std::thread::sleep(TICK) };
        match messages.recv_timeout(TICK) {
            Ok(ChildMessage::Devices(names)) => {
                self.devices = names.into_iter().map(|name| CanaryDevice { name, ran: None }).collect()
            }
            Ok(ChildMessage::Ran { device, took }) => {
                if let Some(device) = self.devices.get_mut(device) {
                    device.ran = Some((Time::now(), took));
                }
            }
            Ok(ChildMessage::Failed(why)) => self.fail(why),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                self.messages = None;
                self.fail("its process ended: a driver may have crashed".into());
            }
        }
        self.check_deadlines(Time::now());
    }

    fn check_deadlines(&mut self, now: Time) {
        let CanarySettings { interval, timeout } = self.settings;
        let due = |device: &CanaryDevice| device.ran.map_or(self.started, |(at, _)| at + interval);
        let late = match self.devices.iter().min_by_key(|device| due(device)) {
            Some(device) => (now.since(due(device)) > timeout).then_some(device.name.as_str()),
            None => (now.since(self.started) > timeout).then_some("the OpenCL loader"),
        };
        if let Some(name) = late {
            self.fail(format!("{name} gave no answer in {}", humantime::format_duration(timeout)));
        }
    }

    /// `None` while it is too early to say.
    fn sample(&self, at: Time) -> Option<Sample> {
        let runs: Option<Vec<_>> = self.devices.iter().map(|device| Some(device.ran?.1)).collect();
        let slowest = runs.and_then(|runs| runs.into_iter().max());
        let took = slowest.or(self.trouble.as_ref().map(|_| Duration::ZERO))?;
        let (success, readings) = (self.trouble.is_none(), Readings::default());
        Some(Sample { source: COLLECTOR.into(), at, took, valid_for: TICK * 10, success, readings })
    }

    /// Kills a child that has been failing for long enough. One that is stuck in the kernel gets no successor.
    fn is_over(&mut self, now: Time) -> bool {
        let is_due = self.trouble.as_ref().is_some_and(|(since, _)| now.since(*since) >= self.settings.timeout);
        is_due
            && self.child.as_mut().is_none_or(|child| {
                let _ = child.kill();
                !matches!(child.try_wait(), Ok(None))
            })
    }
}
