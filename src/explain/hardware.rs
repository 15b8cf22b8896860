//! What the readings say of a component, and which of them are missing.

use std::collections::BTreeSet;

use super::{Component, Missing};
use crate::model::{AppId, SYSTEM, Span, quantities as q};
use crate::timeline::{History, Join, Method, Program};

/// Boost clocks dither by a step of 15 MHz or so.
const SHARE_OF_HIGHEST_CLOCK: f64 = 0.985;
/// Where a process is known by its `comm`, as in recordings of format 1, its name is cut to this.
const COMM_BYTES: usize = 15;
const RUN_NO_KERNELS: [&str; 3] = ["memory", "encoder", "decoder"];

/// Whether a driver means `program` by this app. Either may have failed to learn its owner, as over TCP.
pub fn is_own_app(program: &Program, AppId { name, owner }: &AppId) -> bool {
    (*name == program.app.name || (name.len() == COMM_BYTES && program.app.name.starts_with(&**name)))
        && (*owner == program.owner || !owner.is_known() || !program.owner.is_known())
}

pub fn is_at_its_highest(clock: f64, max: f64) -> bool {
    clock > SHARE_OF_HIGHEST_CLOCK * max
}

pub fn model<'a>(history: &'a History, device: &str) -> Option<&'a str> {
    let described = history.tracks(&q::DEVICE_INFO).into_iter();
    described.map(|([id, .., model], _)| (id, model)).find(|&(id, model)| id == device && !model.is_empty()).unzip().1
}

pub fn component(join: &Join, id: &str) -> Component {
    let cores: Vec<_> = join.cores.values().filter(|core| core.is_part_of(id)).collect();
    let kind = cores.first().map(|core| core.name);
    let kind = kind.filter(|kind| !kind.is_empty() && cores.iter().all(|core| core.name == *kind));
    let alike = join.cores.values().filter(|core| Some(core.name) == kind).count();
    match kind {
        _ if id == SYSTEM => Component::System,
        Some(kind) if alike == 1 => Component::Model(kind.into()),
        Some(kind) if alike < join.cores.len() => Component::Cluster(kind.into()),
        _ if !cores.is_empty() => Component::Cpu(id.into()),
        _ if id.starts_with("app:") => Component::Program,
        _ => model(join.history, id).map_or(Component::Device(id.into()), |model| Component::Model(model.into())),
    }
}

/// Its busiest engine's.
pub fn load(history: &History, device: &str, spans: &[Span]) -> Option<f64> {
    let tracks = [history.tracks(&q::DEVICE_BUSY), history.tracks(&q::DEVICE_UTILIZATION)].concat();
    let own = tracks.into_iter().filter(|([id, engine], _)| {
        *id == device && !RUN_NO_KERNELS.contains(engine) && !Method::APIS.contains(engine)
    });
    own.filter_map(|(_, track)| track.mean(spans)).reduce(f64::max).map(|load| load.min(1.0))
}

pub fn limits_are_known(history: &History, device: &str) -> bool {
    history.watches_throttles_of(device)
        || history.tracks(&q::DEVICE_FREQUENCY_LIMIT).iter().any(|([id, _], _)| *id == device)
}

/// The devices that a program ran commands on, other than the host's own CPU.
pub fn devices(program: &Program) -> BTreeSet<&str> {
    program.operations().iter().filter(|each| !each.is_on_the_cpu()).map(|each| &*each.name().device).collect()
}

/// The readings that are missing for the hardware that the program used.
pub fn unreadable(join: &Join, program: &Program) -> Vec<Missing> {
    let history = join.history;
    let mut missing = Vec::new();
    let mut lacks = |absent: bool, reading| missing.extend(absent.then_some(reading));
    lacks(join.cores.values().all(|core| core.frequency.is_none()), Missing::CpuClocks);
    lacks(join.cores.values().all(|core| core.limit.is_none()), Missing::CpuLimits);
    lacks(history.tracks(&q::TEMPERATURE).is_empty(), Missing::Temperatures);
    lacks(program.threads.is_empty(), Missing::Threads);
    for id in devices(program) {
        let has_clock = history.tracks(&q::DEVICE_FREQUENCY).iter().any(|([own, _], _)| *own == id);
        lacks(!has_clock, Missing::Clock(component(join, id)));
        lacks(has_clock && !limits_are_known(history, id), Missing::Limits(component(join, id)));
        lacks(load(history, id, program.span().as_slice()).is_none(), Missing::Load(component(join, id)));
    }
    history.failing_sources().for_each(|source| lacks(true, Missing::Collector(source.into())));
    missing
}
