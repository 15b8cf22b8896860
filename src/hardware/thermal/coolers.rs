//! The states of cooling devices. The clocks that they lower report the throttle themselves.

use crate::hardware::cooling::{CoolingDevice, CoolingTarget};
use crate::hardware::{Attribute, Source, Sources, Throttles, sources};
use crate::model::quantities::{COOLING_STATE, COOLING_STATE_MAX};
use crate::model::units::Count;
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub fn discover(devices: &[CoolingDevice]) -> Sources {
    let cooler = |device: &CoolingDevice| {
        let labels = [device.node.name(), &device.kind, &device.component().unwrap_or_default()];
        let slows_all = device.target == CoolingTarget::AllCpus;
        Some(Cooler {
            file: device.state().found()?,
            state: COOLING_STATE.of(labels),
            max_state: (COOLING_STATE_MAX.of(labels), device.node.number::<u32>("max_state")),
            system: slows_all.then(|| Throttles::new("system", &[ThrottleReason::Thermal])),
        })
    };
    sources(devices.iter().filter_map(cooler))
}

struct Cooler {
    file: Attribute,
    state: Signal<Count>,
    max_state: (Signal<Count>, Option<u32>),
    /// Forced idle time lowers no clock, so it is reported here.
    system: Option<Throttles>,
}

impl Source for Cooler {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        // intel_powerclamp gives -1 while it is off.
        let state = self.file.number::<i32>().filter(|state| *state >= -1).map(|state| state.max(0));
        out.put(&self.state, state.map(|state| Count(state.into())));
        out.put(&self.max_state.0, self.max_state.1.map(|state| Count(state.into())));
        self.system.iter().for_each(|system| system.put_each(out, |_| state.map(|state| state > 0)));
        Ok(())
    }
}
