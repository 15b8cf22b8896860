"""Whether NVIDIA GPUs are well, and what their units do."""

from grafana_foundation_sdk.models.dashboard import Panel

from page import HOST
from panels import About, Column, Query, lines, ranking, tile, timeline
from promql import rate

NO_NVIDIA = "No NVIDIA GPU on this host"
NO_GPM = "Needs an NVIDIA GPU from Hopper on"
NO_ECC = "No GPU on this host has ECC memory"
ALARM = [(None, "green"), (1, "red")]

ROW = [
    tile(
        About("Lost or hung", "GPUs that are present and do not answer.", NO_NVIDIA, width=6, height=4),
        Query("sum(1 - accel_device_up)"),
        steps=ALARM,
    ),
    tile(
        About("Awaiting a reset", "GPUs that the driver asks to have reset.", NO_NVIDIA, width=6, height=4),
        Query("sum(accel_device_reset_required)"),
        steps=ALARM,
    ),
    tile(
        About("Uncorrectable errors", "In memory, since each GPU was last reset.", NO_ECC, width=6, height=4),
        Query('sum(accel_device_ecc_errors_total{kind="uncorrectable"})'),
        steps=ALARM,
    ),
    tile(
        About("Narrowed links", "GPUs on fewer PCIe lanes than they can use.", NO_NVIDIA, width=6, height=4),
        Query("sum(accel_device_pcie_width < bool accel_device_pcie_width_max)"),
        steps=[(None, "green"), (1, "orange")],
    ),
    timeline(
        About("GPUs", "There is a gap while the exporter lets go for a reset.", NO_NVIDIA, width=8),
        Query("accel_device_up", "{{device}}" + HOST),
        states=[("down", "red"), ("up", "green")],
    ),
    lines(
        About("Xid errors", "Since the exporter started. Programs cause 13, 31, 43 and 45.", "No Xid errors", width=8),
        Query("accel_device_xid_errors_total", "Xid {{xid}} on {{device}}" + HOST),
    ),
    lines(
        About("Memory errors", "Errors since the last reset, and rows replaced in the card's life.", NO_ECC, width=8),
        Query("accel_device_ecc_errors_total", "{{kind}} errors on {{device}}" + HOST),
        Query("accel_device_remapped_rows", "{{kind}} rows on {{device}}" + HOST, dashed=True),
    ),
    lines(
        About(
            "SM, tensor and memory activity",
            "High dram means memory-bound. Low sm under a high load means kernels too small to fill the GPU.",
            NO_GPM,
            "percentunit",
            width=8,
        ),
        Query('accel_device_activity_ratio{unit=~"sm|occupancy|tensor|dram"}', "{{unit}} of {{device}}" + HOST),
    ),
    lines(
        About("Link traffic", "Transmit is from the GPU.", NO_GPM, "Bps", width=8),
        Query(rate("accel_device_link_bytes_total"), "{{link}} {{direction}} of {{device}}" + HOST),
    ),
    lines(
        About("PCIe link", "An idle GPU lowers its generation. Steady replays mean a bad contact.", NO_NVIDIA, width=8),
        Query("accel_device_pcie_width", "lanes of {{device}}" + HOST),
        Query("accel_device_pcie_generation", "generation of {{device}}" + HOST),
        Query(rate("accel_device_pcie_replays_total"), "replays a second of {{device}}" + HOST, dashed=True),
    ),
]

FAULTS = {
    "Lost or hung": "instance:accel_devices_down:count",
    "Awaiting a reset": "instance:accel_devices_to_reset:count",
    "With uncorrectable errors": "instance:accel_devices_with_memory_errors:count",
    "Narrowed links": "instance:accel_device_links_narrowed:count",
}


def fleet_row(host_link: str) -> list[Panel]:
    worst = "topk(25, sum by (instance) (instance:accel_device_faults:count))"
    about = About("GPU faults", "The 25 hosts with the most, now.", "No host has an NVIDIA GPU", width=24)
    columns = [Column(title, f"sum by (instance) ({count}) and {worst}", "short") for title, count in FAULTS.items()]
    return [ranking(about, {"instance": "Host"}, [Column("Faults", worst, "short"), *columns], host_link)]
