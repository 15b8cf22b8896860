//! A small fixed kernel on every OpenCL device, so that a slowdown shows with no program under the
//! probe. It runs in a child process, which reports like any other program and can be killed.

pub mod child;

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use accel_protocol::Address;
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::launcher::{self, ProbeSettings};
use crate::model::{Readings, Sample, Time};

const APP: &str = "accel-canary";
const COLLECTOR: &str = "canary";
const TICK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Settings {
    pub interval: Duration,
    /// How late a device may be before it counts as hung, and how long a failure lasts before a new start.
    pub timeout: Duration,
}

/// One line of the child's output.
#[derive(Serialize, Deserialize)]
enum News {
    Devices(Vec<String>),
    Ran { device: usize, took: Duration },
    Failed(String),
}

/// The child ends with this process.
pub fn start(settings: Settings, address: &Address, sink: impl Fn(&Sample) + Send + 'static) -> anyhow::Result<()> {
    ensure!(launcher::can_inject(), "the canary needs a build with the probe embedded, and does not run on Android");
    let probe = ProbeSettings { address: Some(address.clone()), app: Some(APP.into()), ..ProbeSettings::default() };
    let supervise = move || {
        let mut last_trouble = None;
        loop {
            let mut attempt = Attempt::start(settings, &probe);
            while !attempt.is_over(Time::now()) {
                attempt.listen();
                let Some(sample) = attempt.sample(Time::now()) else { continue };
                let trouble = attempt.trouble.as_ref().map(|(_, why)| why.clone());
                if let Some(why) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                    tracing::warn!(collector = COLLECTOR, "{}", why.escape_debug());
                }
                last_trouble = trouble;
                sink(&sample);
            }
        }
    };
    std::thread::Builder::new().name(COLLECTOR.into()).spawn(supervise).context("cannot start the canary")?;
    Ok(())
}

struct Device {
    name: String,
    /// When it last ran, and how long that took.
    ran: Option<(Time, Duration)>,
}

/// The life of one child.
struct Attempt {
    settings: Settings,
    started: Time,
    child: Option<Child>,
    news: Option<Receiver<News>>,
    devices: Vec<Device>,
    trouble: Option<(Time, String)>,
}

impl Attempt {
    fn start(settings: Settings, probe: &ProbeSettings) -> Self {
        let started = Time::now();
        let mut attempt = Self { settings, started, child: None, news: None, devices: Vec::new(), trouble: None };
        if let Err(error) = attempt.spawn(probe) {
            attempt.fail(format!("cannot start: {error:#}"));
        }
        attempt
    }

    fn spawn(&mut self, probe: &ProbeSettings) -> anyhow::Result<()> {
        // Not the binary's path, which an upgrade may have given to another version.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(APP).arg("canary").arg(humantime::format_duration(self.settings.interval).to_string());
        command.envs(launcher::environment(probe)?).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let output = self.child.insert(command.spawn()?).stdout.take().context("no pipe")?;
        let (sender, receiver) = sync_channel(64);
        std::thread::Builder::new().name("canary-news".into()).spawn(move || {
            // Drivers print to standard output too.
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).try_for_each(|news| sender.send(news))
        })?;
        self.news = Some(receiver);
        Ok(())
    }

    fn fail(&mut self, why: String) {
        self.trouble.get_or_insert((Time::now(), why));
    }

    fn listen(&mut self) {
        let Some(news) = &self.news else { return std::thread::sleep(TICK) };
        match news.recv_timeout(TICK) {
            Ok(News::Devices(names)) => {
                self.devices = names.into_iter().map(|name| Device { name, ran: None }).collect()
            }
            Ok(News::Ran { device, took }) => {
                if let Some(device) = self.devices.get_mut(device) {
                    device.ran = Some((Time::now(), took));
                }
            }
            Ok(News::Failed(why)) => self.fail(why),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                self.news = None;
                self.fail("its process ended: a driver may have crashed".into());
            }
        }
        self.check_deadlines(Time::now());
    }

    fn check_deadlines(&mut self, now: Time) {
        let Settings { interval, timeout } = self.settings;
        let due = |device: &Device| device.ran.map_or(self.started, |(at, _)| at + interval);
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
