//! Which metric each hardware quantity becomes.

use std::collections::HashSet;
use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

use super::{Family, Section};
use crate::model::{Definition, Kind, Quantity, Time, quantities as q};
use crate::timeline::Current;

/// A metric has the labels of its quantity, and is a counter if the quantity is an increase or a driver's own total.
struct Row {
    quantity: &'static Definition,
    name: &'static str,
    help: &'static str,
    is_counter: bool,
}

const fn row<U, const N: usize>(quantity: &'static Quantity<U, N>, name: &'static str, help: &'static str) -> Row {
    Row { quantity: &quantity.definition, name, help, is_counter: matches!(quantity.definition.kind, Kind::Increase) }
}

const fn total<U, const N: usize>(quantity: &'static Quantity<U, N>, name: &'static str, help: &'static str) -> Row {
    Row { is_counter: true, ..row(quantity, name, help) }
}

struct Table {
    title: &'static str,
    rows: &'static [Row],
}

static TABLES: &[&Table] = &[&DEVICES, &NVIDIA, &CPUS, &SENSORS, &TI];

#[rustfmt::skip]
static DEVICES: Table = Table { title: "Accelerators", rows: &[
    row(&q::DEVICE_INFO, "accel_device_info", "A device, with its kind (gpu, npu, dsp, fpga, vision, video, memory, bus, cpu, mcu or other), driver and model"),
    row(&q::DEVICE_ASLEEP, "accel_device_asleep", "1 while the device is suspended; readings that would wake it are left out"),
    row(&q::DEVICE_UTILIZATION, "accel_device_utilization_ratio", "Share of the last moment in which the engine was busy"),
    row(&q::DEVICE_BUSY, "accel_device_busy_seconds_total", "Time the engine was busy; its rate is the mean utilization"),
    row(&q::DEVICE_APP_BUSY, "accel_device_app_busy_seconds_total", "Time the engine was busy for one app"),
    row(&q::DEVICE_FREQUENCY, "accel_device_frequency_hertz", "Clock now; kernels run on the core clock"),
    row(&q::DEVICE_FREQUENCY_LIMIT, "accel_device_frequency_limit_hertz", "Highest clock allowed now"),
    row(&q::DEVICE_FREQUENCY_MAX, "accel_device_frequency_max_hertz", "Highest clock that the hardware has"),
    row(&q::DEVICE_POWER, "accel_device_power_watts", "Power drawn"),
    row(&q::DEVICE_POWER_LIMIT, "accel_device_power_limit_watts", "Power at which the device lowers its clock"),
    row(&q::DEVICE_ENERGY, "accel_device_energy_joules_total", "Energy used; its rate is the mean power"),
    row(&q::DEVICE_MEMORY_USED, "accel_device_memory_used_bytes", "Device memory in use"),
    row(&q::DEVICE_MEMORY, "accel_device_memory_bytes", "Device memory in all"),
    row(&q::DEVICE_APP_MEMORY, "accel_device_app_memory_bytes", "Device memory that one app uses"),
    row(&q::DEVICE_AWAKE, "accel_device_awake_seconds_total", "Time an Intel GPU was out of deep idle: an upper bound on its busy time that needs no privilege"),
    row(&q::DEVICE_ALARM, "accel_device_alarm", "1 while an FPGA card is at or above this threshold"),
    row(&q::FPGA_STATE, "accel_fpga_state_info", "State of an FPGA's manager; operating once it is programmed"),
    row(&q::FPGA_ERROR, "accel_fpga_error_info", "An error from the last programming of an FPGA"),
]};

#[rustfmt::skip]
static NVIDIA: Table = Table { title: "NVIDIA health and activity", rows: &[
    row(&q::NVIDIA_INFO, "accel_nvidia_info", "The UUID of a GPU or MIG instance, and the driver's version"),
    row(&q::DEVICE_UP, "accel_device_up", "0 for a device that is present, but lost or hung"),
    row(&q::DEVICE_RESET_REQUIRED, "accel_device_reset_required", "1 while the driver asks for the device to be reset"),
    row(&q::DEVICE_XID_ERRORS, "accel_device_xid_errors_total", "Xid errors by code, 999 if unknown; a code has no series before its first error"),
    total(&q::DEVICE_ECC_ERRORS, "accel_device_ecc_errors_total", "Memory errors, correctable or uncorrectable, since the driver last started the device"),
    row(&q::DEVICE_REMAPPED_ROWS, "accel_device_remapped_rows", "Memory rows replaced for correctable or uncorrectable errors; pending is 1 while one awaits a reset, and failure if one could not be"),
    total(&q::DEVICE_PCIE_REPLAYS, "accel_device_pcie_replays_total", "PCIe packets sent again, since the device was last reset"),
    row(&q::DEVICE_PCIE_WIDTH, "accel_device_pcie_width", "PCIe lanes in use"),
    row(&q::DEVICE_PCIE_WIDTH_MAX, "accel_device_pcie_width_max", "Most PCIe lanes that the device can use"),
    row(&q::DEVICE_PCIE_GENERATION, "accel_device_pcie_generation", "PCIe generation now; an idle device lowers it"),
    row(&q::DEVICE_PCIE_GENERATION_MAX, "accel_device_pcie_generation_max", "Highest PCIe generation that both the device and the host have"),
    row(&q::DEVICE_ACTIVITY, "accel_device_activity_ratio", "Share of the last half second in which a unit was active: graphics (any work), sm, tensor, fp16, fp32 or fp64; occupancy is of the SMs' warps, and dram of the peak bandwidth"),
    row(&q::DEVICE_LINK_BYTES, "accel_device_link_bytes_total", "Traffic over pcie or nvlink; transmit is from the device, and receive to it"),
]};

#[rustfmt::skip]
static CPUS: Table = Table { title: "CPUs", rows: &[
    row(&q::CPU_INFO, "accel_cpu_info", "A CPU that is online, with the policy that sets its clock and its kind of core"),
    row(&q::CPU_OFFLINE, "accel_cpu_offline", "1 for a CPU that is present but offline; an online CPU has no series"),
    row(&q::CPU_FREQUENCY, "accel_cpu_frequency_hertz", "Clock now"),
    row(&q::CPU_FREQUENCY_LIMIT, "accel_cpu_frequency_limit_hertz", "Highest clock allowed now"),
    row(&q::CPU_FREQUENCY_MAX, "accel_cpu_frequency_max_hertz", "Highest clock that the hardware has"),
    row(&q::CPU_FREQUENCY_SOURCE, "accel_cpu_frequency_source_info", "Where clocks come from: cpufreq, or cpuinfo, which in a virtual machine is a nominal figure"),
    row(&q::CPU_CYCLES, "accel_cpu_clock_cycles_total", "Clock cycles, busy or idle; the rate is the mean clock"),
    row(&q::CPU_BUSY, "accel_cpu_busy_seconds_total", "Time not idle, waiting for I/O or stolen"),
    row(&q::CPU_PRESSURE, "accel_cpu_pressure_waiting_seconds_total", "Time in which some task waited for a CPU"),
    row(&q::CPU_CORE_THROTTLES, "accel_cpu_core_throttles_total", "Thermal throttles begun on one core of an Intel processor"),
    row(&q::CPU_ENERGY, "accel_cpu_energy_joules_total", "Energy by RAPL zone; a package includes its core and uncore zones"),
    row(&q::CPU_POWER_LIMIT, "accel_cpu_power_limit_watts", "Power limit of a RAPL zone"),
]};

#[rustfmt::skip]
static SENSORS: Table = Table { title: "Temperatures and cooling", rows: &[
    row(&q::TEMPERATURE, "accel_temperature_celsius", "Temperature"),
    row(&q::TEMPERATURE_HEADROOM, "accel_temperature_headroom_celsius", "Degrees left to the first trip that slows or stops; negative above it"),
    row(&q::TEMPERATURE_TRIP, "accel_temperature_trip_celsius", "Lowest trip of each type: active starts a fan, passive slows, hot warns, critical stops"),
    row(&q::SENSOR_COMPONENT, "accel_temperature_component_info", "A component that the sensor lies on, or slows when it trips"),
    row(&q::COOLING_STATE, "accel_cooling_state", "State of a cooling device, 0 when off; component is what it slows, and empty for a fan"),
    row(&q::COOLING_STATE_MAX, "accel_cooling_state_max", "Highest state of a cooling device"),
    row(&q::ANDROID_STATUS, "accel_android_thermal_status", "Android's overall status: 0 none, 1 light, 2 moderate, 3 severe, 4 critical, 5 emergency, 6 shutdown"),
    row(&q::ANDROID_SENSOR_STATUS, "accel_android_thermal_sensor_status", "Android's status for one sensor, which can be above the overall one"),
]};

/// Core loads are in the accelerators' table.
#[rustfmt::skip]
static TI: Table = Table { title: "TI Jacinto", rows: &[
    row(&q::TI_SOC, "accel_ti_soc_info", "The SoC, as the kernel names it or as the cores in the feed suggest"),
    row(&q::TI_REMOTEPROC_STATE, "accel_ti_remoteproc_state", "1 for the state that Linux gives the core; running and attached mean up"),
    row(&q::TI_PEAK_OPERATIONS, "accel_ti_peak_operations_per_second", "Nominal 8-bit peak of a C7x with its MMA; 1e12 is one TOPS"),
    row(&q::TI_DELIVERED_OPERATIONS, "accel_ti_delivered_operations_per_second", "Twice the model's multiply-accumulates, times its frame rate"),
    row(&q::TI_ATTAINABLE_OPERATIONS, "accel_ti_attainable_operations_per_second", "What the model would deliver with the core always busy"),
    row(&q::TI_FRAME_RATE, "accel_ti_frames_per_second", "Frames or inferences that the core handles"),
    row(&q::TI_FRAME_RATE_MAX, "accel_ti_max_frames_per_second", "Frame rate at which the core would be always busy"),
    row(&q::TI_FRAME_RATE_WANTED, "accel_ti_wanted_frames_per_second", "Frame rate given with --ti.wanted-fps"),
    row(&q::TI_HEADROOM, "accel_ti_headroom_ratio", "Share of the core left at the wanted frame rate, or else at the present one; below 0 it is not enough"),
    row(&q::TI_TASK_UTILIZATION, "accel_ti_task_utilization_ratio", "Share of the core taken by the RTOS tasks of this name"),
    row(&q::TI_INTERRUPT_UTILIZATION, "accel_ti_interrupt_utilization_ratio", "Share of the core taken by hardware or software interrupts"),
    row(&q::TI_HEAP, "accel_ti_heap_bytes", "Size of one of the core's heaps"),
    row(&q::TI_HEAP_USED, "accel_ti_heap_used_bytes", "Part of the heap in use"),
    row(&q::TI_PIXEL_RATE, "accel_ti_pixels_per_second", "Pixels through a vision accelerator"),
    row(&q::TI_PIXELS, "accel_ti_pixels_total", "Pixels through a vision accelerator; over RPMsg only"),
    row(&q::TI_DDR_RATE, "accel_ti_ddr_bytes_per_second", "Mean DDR traffic since the reading before"),
    row(&q::TI_DDR_PEAK, "accel_ti_ddr_peak_bytes_per_second", "Highest DDR traffic in one of the firmware's short samples"),
    row(&q::TI_DDR_MAX, "accel_ti_ddr_max_bytes_per_second", "Nominal DDR bandwidth, for reads and writes together"),
    row(&q::TI_DDR_BYTES, "accel_ti_ddr_bytes_total", "DDR traffic; over RPMsg only"),
    row(&q::TI_GRAPH_EXECUTIONS, "accel_ti_graph_executions_total", "Executions of an OpenVX graph"),
    row(&q::TI_NODE_EXECUTIONS, "accel_ti_node_executions_total", "Executions of an OpenVX node: inferences, for a TIDL node"),
    row(&q::TI_NODE_BUSY, "accel_ti_node_busy_seconds_total", "Time the node ran"),
    row(&q::TI_NODE_MEAN, "accel_ti_node_mean_duration_seconds", "Mean execution of the node since the application began"),
    row(&q::TI_NODE_MIN, "accel_ti_node_min_duration_seconds", "Its shortest execution"),
    row(&q::TI_NODE_MAX, "accel_ti_node_max_duration_seconds", "Its longest execution"),
    row(&q::TI_POINT_RATE, "accel_ti_point_frames_per_second", "Rate of one of the application's performance points; TOTAL is the whole frame"),
    row(&q::TI_POINT_MEAN, "accel_ti_point_mean_duration_seconds", "Mean time of the performance point"),
]};

const THROTTLE: &[&str] = &["component", "reason"];
const THROTTLED: Family = Family::gauge(
    "accel_throttled",
    THROTTLE,
    "1 while a policy, package, device or the system is held back for this reason: thermal, power, voltage, quota or cap",
);
const THROTTLED_SECONDS: Family = Family::counter("accel_throttled_seconds_total", THROTTLE, "Time held back");
const THROTTLE_EPISODES: Family = Family::counter("accel_throttle_episodes_total", THROTTLE, "Throttles begun");

const COLLECTOR: &[&str] = &["collector"];
const SUCCESS: Family = Family::gauge(
    "accel_collector_success",
    COLLECTOR,
    "0 if the collector is stuck or could read nothing; one that found no hardware has no series",
);
const DURATION: Family = Family::gauge("accel_collector_duration_seconds", COLLECTOR, "Time its last sample took");
const AGE: Family = Family::gauge("accel_collector_age_seconds", COLLECTOR, "Time since its last sample");

impl Row {
    fn family(&self) -> Family {
        let kind = if self.is_counter { MetricType::Counter } else { MetricType::Gauge };
        Family { name: self.name, kind, labels: self.quantity.labels, help: self.help }
    }

    fn write(&self, current: &Current, now: Time, encoder: &mut DescriptorEncoder) -> fmt::Result {
        // A device that both a driver and OpenCL describe keeps one series, or joins on it would fail.
        let mut described = HashSet::new();
        let values = current.values(self.quantity, now);
        let values = values.filter(|(key, _)| !key.is(&q::DEVICE_INFO) || described.insert(&key.labels()[0]));
        self.family().write_owned(encoder, values.map(|(key, value)| (key.labels(), key.owner(), value)))
    }
}

pub fn sections() -> Vec<Section> {
    let section =
        |table: &&Table| Section { title: table.title, families: table.rows.iter().map(Row::family).collect() };
    let rest = [
        Section { title: "Throttles", families: vec![THROTTLED, THROTTLED_SECONDS, THROTTLE_EPISODES] },
        Section { title: "Collectors", families: vec![SUCCESS, DURATION, AGE] },
    ];
    TABLES.iter().map(section).chain(rest).collect()
}

pub fn write(current: &Current, now: Time, encoder: &mut DescriptorEncoder) -> fmt::Result {
    TABLES.iter().flat_map(|table| table.rows).try_for_each(|row| row.write(current, now, encoder))?;

    THROTTLED.write(encoder, current.values(&q::THROTTLED.definition, now).map(|(key, on)| (key.labels(), on)))?;
    let totals = || current.throttle_totals(now);
    THROTTLED_SECONDS.write(encoder, totals().map(|(key, totals)| (key.labels(), totals.seconds)))?;
    THROTTLE_EPISODES.write(encoder, totals().map(|(key, totals)| (key.labels(), totals.episodes)))?;

    SUCCESS.write(encoder, current.sources().map(|source| ([&source.name], source.is_healthy(now).into())))?;
    DURATION.write(encoder, current.sources().map(|source| ([&source.name], source.took.as_secs_f64())))?;
    AGE.write(encoder, current.sources().map(|source| ([&source.name], now.seconds_since(source.at))))
}
