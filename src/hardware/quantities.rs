//! The quantities that drivers share.

use super::Kind::{Increase, Level};
use super::{Definition, Quantity};
use crate::units::{Bytes, Celsius, Count, Hertz, Present, Ratio, Seconds, Watts};

macro_rules! quantities {
    ($($(#[$doc:meta])* $name:ident: $kind:ident $unit:ident [$($label:literal),*];)*) => {
        $(
            $(#[$doc])*
            pub static $name: Quantity<$unit, { <[&str]>::len(&[$($label),*]) }> =
                Quantity::new(stringify!($name), $kind, &[$($label),*]);
        )*
        /// Recordings store these names, so a quantity is never renamed.
        pub static ALL: &[&Definition] = &[$(&$name.definition),*];
    };
}

quantities! {
    // CPUs. `cpu` is the bare number; `policy` is `policy7`; `package` is `package0`.
    CPU_INFO: Level Present ["cpu", "policy", "core"];
    CPU_PACKAGE: Level Present ["cpu", "package"];
    /// Work done at the highest clock, against the fastest core's.
    CPU_CAPACITY: Level Ratio ["cpu"];
    CPU_FREQUENCY: Level Hertz ["cpu"];
    CPU_FREQUENCY_LIMIT: Level Hertz ["cpu"];
    CPU_FREQUENCY_MAX: Level Hertz ["cpu"];
    CPU_CYCLES: Increase Count ["cpu"];
    CPU_BUSY: Increase Seconds ["cpu"];

    // Accelerators. `device` is the PCI address where there is one. The clock that kernels run on is `core`.
    DEVICE_INFO: Level Present ["device", "kind", "driver", "model"];
    DEVICE_UTILIZATION: Level Ratio ["device", "engine"];
    DEVICE_BUSY: Increase Seconds ["device", "engine"];
    DEVICE_APP_BUSY: Increase Seconds ["app", "device", "engine"];
    DEVICE_FREQUENCY: Level Hertz ["device", "clock"];
    DEVICE_FREQUENCY_LIMIT: Level Hertz ["device", "clock"];
    DEVICE_FREQUENCY_MAX: Level Hertz ["device", "clock"];
    DEVICE_POWER: Level Watts ["device"];
    DEVICE_MEMORY_USED: Level Bytes ["device"];
    DEVICE_MEMORY: Level Bytes ["device"];

    // Sensors.
    TEMPERATURE: Level Celsius ["sensor", "name"];
    TEMPERATURE_HEADROOM: Level Celsius ["sensor", "name"];

    // Throttles. `component` is a policy, a package, a device, `system`, or `app:NAME` for a quota.
    /// Reported as false too, so that counters exist before their first event.
    THROTTLED: Level bool ["component", "reason"];
    /// Only where the driver counts the time itself; otherwise it follows from `THROTTLED`.
    THROTTLED_TIME: Increase Seconds ["component", "reason"];
}
