//! Finds the remote cores of a Jacinto SoC under Linux, and keeps in touch with their firmware.

use std::time::Duration;

use anyhow::{Context, anyhow};

use crate::hardware::{Attribute, Driver, Host, Node, Source, Sources, sources};
use crate::model::quantities::TI_REMOTEPROC_STATE;
use crate::model::{Readings, Time};
use crate::ti::rpmsg::client::{Failure, RpmsgClient};
use crate::ti::rpmsg::endpoint::{Control, Endpoint};
use crate::ti::rpmsg::statistics::Statistics;
use crate::ti::{Soc, TiCore, publish};

pub static DRIVER: Driver =
    Driver::new("ti", "TI Jacinto C7x, C66x and R5F load, vision accelerators and DDR, over RPMsg", discover)
        .every(Duration::from_secs(1))
        .on_own_thread();

const STATES: [&str; 8] = ["offline", "suspended", "running", "crashed", "deleted", "attached", "detached", "invalid"];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

fn discover(host: &Host) -> Sources {
    let processors = host.sys("class/remoteproc").children();
    if processors.is_empty() {
        return Vec::new();
    }
    // Firmware may have registered an SoC of its own first.
    let families = host.sys("devices").numbered("soc", "family");
    let Some(soc) = families.iter().find_map(|(_, node)| identify(node, &processors)) else {
        return Vec::new();
    };
    let cores: Vec<_> = processors.iter().filter_map(|processor| RemoteCore::find(soc, processor)).collect();
    let fed = host.settings().ti.feed.is_some();
    if !fed && cores.iter().all(|core| core.service.is_none()) {
        host.advise(
            format!("no core of this {} offers TI's performance service, so their loads are unknown", soc.name),
            "boot the cores with vision_apps or Edge AI firmware, and run `modprobe rpmsg_ctrl`",
        );
    }
    let mut found = sources(cores);
    found.extend(sources((!fed).then_some(soc)));
    found
}

fn identify(node: &Node, processors: &[Node]) -> Option<&'static Soc> {
    let family = Soc::from_name(&node.text("family")?)?;
    // A container hides the device tree, but `machine` repeats its model.
    let tree = node.host().sys("firmware/devicetree/base");
    let board: String =
        [tree.text("compatible"), tree.text("model"), node.text("machine")].into_iter().flatten().collect();
    let cores: Vec<_> = processors.iter().filter_map(|processor| family.core_at(&processor.text("name")?)).collect();
    Some(family.member(&board, &cores))
}

impl Source for &'static Soc {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        publish::soc(out, self);
        Ok(())
    }
}

fn child(parent: &Node, is_named: impl Fn(&str) -> bool) -> Option<Node> {
    parent.children().into_iter().find(|child| is_named(child.name()))
}

struct RemoteCore {
    core: TiCore,
    state: Attribute,
    service: Option<Service>,
}

impl RemoteCore {
    fn find(soc: &'static Soc, processor: &Node) -> Option<Self> {
        let core = soc.core_at(&processor.text("name")?)?;
        let fed = processor.host().settings().ti.feed.is_some();
        let service = if fed { None } else { Service::find(soc, core, processor) };
        Some(Self { core, state: processor.open("state"), service })
    }
}

impl Source for RemoteCore {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let state = self.state.text().and_then(|text| STATES.into_iter().find(|state| *state == text));
        for each in STATES {
            out.put(&TI_REMOTEPROC_STATE.of([self.core.name(), each]), state.map(|state| state == each));
        }
        let Some(service) = &mut self.service else { return Ok(()) };
        if state.is_some_and(|state| !matches!(state, "running" | "attached")) {
            (service.session, service.trouble) = (None, None);
            return Ok(());
        }
        service.sample(now, out).context(self.core.name())
    }
}

/// One core's performance service.
struct Service {
    host: Host,
    soc: &'static Soc,
    core: TiCore,
    control: Control,
    /// Those that the firmware announced. The first is in use.
    ports: Vec<u32>,
    session: Option<Statistics>,
    trouble: Option<Outage>,
}

struct Outage {
    message: String,
    pause: Duration,
    retry_at: Time,
}

impl Service {
    fn find(soc: &'static Soc, core: TiCore, processor: &Node) -> Option<Self> {
        let buffer = child(processor, |name| name.starts_with("rproc-virtio") || name.ends_with("#vdev0buffer"))?;
        let virtio = child(&buffer, |name| name.starts_with("virtio"))?;
        let channel = |port: u32| virtio.join(format!("{}.rpmsg_chrdev.-1.{port}", virtio.name()));
        let ports: Vec<u32> = soc.ports.iter().copied().filter(|port| channel(*port).exists()).collect();
        // Before Linux 6.1, the control node hung off the channel.
        let parents = [virtio.join(format!("{}.rpmsg_ctrl.0.0", virtio.name())), channel(*ports.first()?)];
        let node =
            parents.iter().find_map(|parent| child(&parent.join("rpmsg"), |name| name.starts_with("rpmsg_ctrl")))?;
        let host = processor.host().clone();
        let control = Control { folder: node.path().to_owned(), devfs: host.settings().ti.devfs.clone() };
        Some(Self { host, soc, core, control, ports, session: None, trouble: None })
    }

    /// A core that fails is asked ever less often: each unanswered request holds one of its message buffers.
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        if let Some(trouble) = self.trouble.as_ref().filter(|trouble| now < trouble.retry_at) {
            return Err(anyhow!(trouble.message.clone()));
        }
        let result = self.read(now, out);
        let last_pause = self.trouble.take().map_or(Duration::from_millis(200), |trouble| trouble.pause);
        let pause = (last_pause * 2).min(LONGEST_PAUSE);
        result.inspect_err(|error| {
            self.trouble = Some(Outage { message: format!("{error:#}"), pause, retry_at: now + pause });
        })
    }

    fn read(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        for _ in 0..self.ports.len() {
            let mut session = self.session.take().map_or_else(|| self.connect(), Ok)?;
            match session.read(&self.host.settings().ti, now, out) {
                Err(Failure::Echoed) => self.ports.rotate_left(1),
                Err(failure @ Failure::Gone(_)) => return Err(failure.into()),
                result => {
                    self.session = Some(session);
                    return Ok(result?);
                }
            }
        }
        Err(Failure::Echoed.into())
    }

    fn connect(&self) -> anyhow::Result<Statistics> {
        let endpoint = Endpoint::open(&self.control, self.ports[0]).inspect_err(|error| {
            let fix = match error.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
                Some(std::io::ErrorKind::ResourceBusy) => "another accel-exporter reads this core: scrape that one",
                _ => "run as root, or as a user who may read and write /dev/rpmsg*",
            };
            self.host.advise(format!("{}: {error:#}", self.core.name()), fix);
        })?;
        Ok(Statistics::new(RpmsgClient::new(endpoint), self.soc, self.core))
    }
}
