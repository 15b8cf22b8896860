//! The quantities that drivers share.

use super::Kind::{Increase, Level};
use super::units::{Bytes, Celsius, Count, Hertz, Joules, Margin, PerSecond, Present, Ratio, Seconds, Watts};
use super::{Definition, Quantity};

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
    /// `preference` is the energy preference, if there is one; `slows` is the name of a `Slows`.
    CPU_GOVERNOR: Level Present ["policy", "governor", "preference", "slows"];
    CPU_CYCLES: Increase Count ["cpu"];
    CPU_BUSY: Increase Seconds ["cpu"];
    CPU_OFFLINE: Level Present ["cpu"];
    /// `source` is `cpufreq`, or `cpuinfo` where that is all there is.
    CPU_FREQUENCY_SOURCE: Level Present ["source"];
    /// Time in which some task waited for a CPU.
    CPU_PRESSURE: Increase Seconds [];
    CPU_CORE_THROTTLES: Increase Count ["package", "core_id"];
    CPU_ENERGY: Increase Joules ["zone", "name"];
    CPU_POWER_LIMIT: Level Watts ["zone", "name", "constraint"];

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
    DEVICE_APP_MEMORY: Level Bytes ["app", "device"];
    DEVICE_POWER_LIMIT: Level Watts ["device"];
    DEVICE_ENERGY: Increase Joules ["device"];
    DEVICE_ASLEEP: Level bool ["device"];
    /// Time out of deep idle, which is an upper bound on busy time.
    DEVICE_AWAKE: Increase Seconds ["device"];
    DEVICE_ALARM: Level bool ["device", "alarm"];
    /// False for a device that is present, but lost or hung.
    DEVICE_UP: Level bool ["device"];
    DEVICE_RESET_REQUIRED: Level bool ["device"];
    DEVICE_XID_ERRORS: Increase Count ["device", "xid"];
    /// The driver's own totals, so that errors from before the exporter's start show.
    DEVICE_ECC_ERRORS: Level Count ["device", "kind"];
    DEVICE_PCIE_REPLAYS: Level Count ["device"];
    DEVICE_REMAPPED_ROWS: Level Count ["device", "kind"];
    DEVICE_PCIE_WIDTH: Level Count ["device"];
    DEVICE_PCIE_WIDTH_MAX: Level Count ["device"];
    DEVICE_PCIE_GENERATION: Level Count ["device"];
    DEVICE_PCIE_GENERATION_MAX: Level Count ["device"];
    DEVICE_ACTIVITY: Level Ratio ["device", "unit"];
    DEVICE_LINK_BYTES: Increase Bytes ["device", "link", "direction"];
    NVIDIA_INFO: Level Present ["device", "uuid", "driver_version"];
    FPGA_STATE: Level Present ["device", "state"];
    FPGA_ERROR: Level Present ["device", "error"];

    // Sensors.
    TEMPERATURE: Level Celsius ["sensor", "name"];
    TEMPERATURE_HEADROOM: Level Celsius ["sensor", "name"];
    /// The lowest trip of each type: `active`, `passive`, `hot` or `critical`.
    TEMPERATURE_TRIP: Level Celsius ["sensor", "name", "type"];
    /// Which component a sensor lies on, or slows when it trips.
    SENSOR_COMPONENT: Level Present ["sensor", "component"];
    /// `component` is what it slows, and empty for a fan.
    COOLING_STATE: Level Count ["cooler", "name", "component"];
    COOLING_STATE_MAX: Level Count ["cooler", "name", "component"];
    /// From 0 (none) to 6 (shutdown).
    ANDROID_STATUS: Level Count [];
    ANDROID_SENSOR_STATUS: Level Count ["sensor", "name"];

    // Throttles. `component` is a policy, a package, a device, `system`, or `app:NAME` for a quota.
    /// Reported as false too, so that counters exist before their first event.
    THROTTLED: Level bool ["component", "reason"];
    /// Only where the driver counts the time itself; otherwise it follows from `THROTTLED`.
    THROTTLED_TIME: Increase Seconds ["component", "reason"];
    /// Only where the driver counts episodes itself.
    THROTTLE_EVENTS: Increase Count ["component", "reason"];

    // TI Jacinto. `device` is a core, such as `c7x_1`, or a vision accelerator; their loads are `DEVICE_*`.
    TI_SOC: Level Present ["soc"];
    TI_REMOTEPROC_STATE: Level bool ["device", "state"];
    TI_PEAK_OPERATIONS: Level PerSecond ["device"];
    TI_DELIVERED_OPERATIONS: Level PerSecond ["device"];
    TI_ATTAINABLE_OPERATIONS: Level PerSecond ["device"];
    TI_FRAME_RATE: Level PerSecond ["device"];
    TI_FRAME_RATE_MAX: Level PerSecond ["device"];
    TI_FRAME_RATE_WANTED: Level PerSecond ["device"];
    TI_HEADROOM: Level Margin ["device"];
    TI_TASK_UTILIZATION: Level Ratio ["device", "task"];
    TI_INTERRUPT_UTILIZATION: Level Ratio ["device", "interrupt"];
    TI_HEAP: Level Bytes ["device", "heap"];
    TI_HEAP_USED: Level Bytes ["device", "heap"];
    TI_PIXEL_RATE: Level PerSecond ["device"];
    TI_PIXELS: Increase Count ["device"];
    TI_DDR_RATE: Level PerSecond ["direction"];
    TI_DDR_PEAK: Level PerSecond ["direction"];
    TI_DDR_MAX: Level PerSecond [];
    TI_DDR_BYTES: Increase Bytes ["direction"];
    TI_GRAPH_EXECUTIONS: Increase Count ["graph"];
    TI_NODE_EXECUTIONS: Increase Count ["graph", "node", "device"];
    TI_NODE_BUSY: Increase Seconds ["graph", "node", "device"];
    TI_NODE_MEAN: Level Seconds ["graph", "node", "device"];
    TI_NODE_MIN: Level Seconds ["graph", "node", "device"];
    TI_NODE_MAX: Level Seconds ["graph", "node", "device"];
    TI_POINT_RATE: Level PerSecond ["point"];
    TI_POINT_MEAN: Level Seconds ["point"];
}
