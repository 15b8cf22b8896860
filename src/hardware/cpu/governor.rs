//! A policy's governor, and when it lowers the clock that we read.

use std::time::Duration;

use crate::hardware::{Attribute, Node};
use crate::model::quantities::CPU_GOVERNOR;
use crate::model::units::Present;
use crate::model::{Readings, Signal, Slows};

const PERIOD: Duration = Duration::from_secs(1);

/// Each read interrupts the policy's CPU, and power daemons set all policies alike, so one is read for all.
pub fn open_preference(folder: &Node) -> Attribute {
    folder.open("energy_performance_preference").every(PERIOD)
}

pub struct Governor {
    file: Attribute,
    /// With these drivers `powersave` follows the load; with the others it is the lowest clock.
    driver_follows_load: bool,
    clock_is_measured: bool,
    /// The governor and the preference that the signal stands for.
    last: Option<(String, String, Signal<Present>)>,
}

impl Governor {
    pub fn new(folder: &Node, driver: &str, clock_is_measured: bool) -> Self {
        Self {
            file: folder.open("scaling_governor").every(PERIOD),
            driver_follows_load: matches!(driver, "intel_pstate" | "amd-pstate-epp"),
            clock_is_measured,
            last: None,
        }
    }

    pub fn put(&mut self, out: &mut Readings, policy: &str, preference: &str) {
        let Some(name) = self.file.text() else { return };
        self.last.take_if(|(governor, preferred, _)| governor != name || preferred != preference);
        let (.., signal) = self.last.get_or_insert_with(|| {
            let slows = match name {
                "performance" => Slows::Never,
                // A clock that is not measured is the governor's own request.
                _ if !self.clock_is_measured => Slows::AtAnyLoad,
                "schedutil" | "ondemand" | "conservative" => Slows::WhenIdle,
                "powersave" if self.driver_follows_load && preference != "power" => Slows::WhenIdle,
                _ => Slows::AtAnyLoad,
            };
            (name.to_owned(), preference.to_owned(), CPU_GOVERNOR.of([policy, name, preference, slows.name()]))
        });
        out.put(signal, Present);
    }
}
