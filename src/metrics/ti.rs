//! Which metric each quantity of a TI Jacinto SoC becomes. Core loads are in the accelerators' table.

use super::hardware::{Table, row};
use crate::model::quantities as q;

#[rustfmt::skip]
pub static TABLE: Table = Table { title: "TI Jacinto", rows: &[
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
