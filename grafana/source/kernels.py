"""How busy the accelerators are, and with what."""

import health
import ti
from page import HOST, Page, Variable, origin_tile, pod_variables
from panels import About, Column, Query, bars, histogram_heatmap, lines, ranking, tile
from promql import DEVICE_LOAD, PROGRAM, mean, over_range, quantile, range_mean, rate, with_model, with_program

NO_LOAD = "No accelerator on this host reports its load"
NO_KERNELS = "No program is reporting kernels: start one with accel-exporter run"
NO_TRANSFERS = "No program is reporting transfers"
RUN, WAIT = "accel_kernel_duration_seconds", "accel_kernel_wait_seconds"
APP = f"instance, {PROGRAM}"
KERNEL = f"{APP}, device, kernel"
ENGINE = "{{model}} {{device}} {{engine}}" + HOST
NAME = "{{kernel}} ({{program}}, {{device}})" + HOST
DIRECTION = "{{direction}} ({{program}})" + HOST


def costliest(count: int, expr: str) -> str:
    """Keeps the kernels that used most device time in the whole range, so that lines do not come and go."""
    return with_program(f"({expr}) and topk({count}, sum by ({KERNEL}) (increase({RUN}_sum[$__range] @ end())) > 0)")


share_by_driver = f"max by ({APP}, device) ({rate('accel_device_app_busy_seconds_total')})"
share_by_probe = f"sum by ({APP}, device) ({rate(f'{RUN}_sum')})"


NOW = [
    tile(
        About("Busiest engine", "The highest load of any accelerator engine.", "No load", "percentunit", 6, 4),
        Query(f"max({DEVICE_LOAD})"),
        steps=[(None, "text"), (0.95, "orange")],
    ),
    tile(
        About("Kernel launches", "Every launch is counted, timed or not.", "No kernels", "ops", 6, 4),
        Query(f"sum({rate('accel_kernel_launches_total')})"),
    ),
    tile(
        About("Programs", "Programs connected through the probe.", "No probe socket", width=6, height=4),
        Query("sum(accel_probe_programs)"),
    ),
    origin_tile(width=6),
    bars(
        About("Load now", "The share of time that each engine is busy.", NO_LOAD, "percentunit", 8),
        Query(f"sort_desc({with_model(DEVICE_LOAD)})", ENGINE),
        steps=[(None, "blue"), (0.95, "orange")],
    ),
    lines(
        About("Load by device and engine", "Shaded spans are throttles.", NO_LOAD, "percentunit", 16),
        Query(with_model(DEVICE_LOAD), ENGINE),
    ),
    lines(
        About(
            "Load by program",
            "Each program's share of a device, as its driver gives it, or else the time of its kernels.",
            "No driver on this host gives programs' shares, and no program is reporting kernels",
            "percentunit",
            width=24,
        ),
        Query(with_program(f"{share_by_driver} or {share_by_probe}"), "{{program}} on {{device}}" + HOST),
    ),
]

KERNELS = [
    ranking(
        About("Costliest kernels", "The 25 that used most device time in this range.", NO_KERNELS, width=24),
        {"kernel": "Kernel", "program": "Program", "device": "Device", "instance": "Host"},
        [
            Column(title, costliest(25, expr), unit, bar=title == "Device time")
            for title, expr, unit in [
                ("Device time", f"sum by ({KERNEL}) ({over_range(f'{RUN}_sum')})", "s"),
                ("Launches", f"round(sum by ({KERNEL}) ({over_range('accel_kernel_launches_total')}))", "short"),
                ("Mean run", range_mean(RUN, KERNEL), "s"),
                ("p99 run", quantile(0.99, RUN, KERNEL, over_range), "s"),
                ("Mean wait", range_mean(WAIT, KERNEL), "s"),
            ]
        ],
    ),
    lines(
        About("Run time", "The mean from start to end, for the ten costliest kernels.", NO_KERNELS, "s"),
        Query(costliest(10, mean(RUN, KERNEL)), NAME),
    ),
    histogram_heatmap(
        About("Latency distribution", "Launches each second by run time. Choose a kernel above.", NO_KERNELS, "s"), RUN
    ),
    lines(
        About(
            "Wait against run",
            "Wait is from queued to started. If it grows while run time holds, kernels stand behind other work.",
            NO_KERNELS,
            "s",
        ),
        Query(with_program(mean(RUN, APP)), "run ({{program}})" + HOST),
        Query(with_program(mean(WAIT, APP)), "wait ({{program}})" + HOST, dashed=True),
    ),
    lines(
        About("Jitter", "p99 less p50 of run time. Rough unless Prometheus keeps native histograms.", NO_KERNELS, "s"),
        Query(costliest(10, f"{quantile(0.99, RUN, KERNEL)} - {quantile(0.5, RUN, KERNEL)}"), NAME),
    ),
]

MEMORY = [
    lines(
        About("Transfer rate", "Bytes moved each second.", NO_TRANSFERS, "Bps", 8),
        Query(with_program(f"sum by ({APP}, direction) ({rate('accel_transfer_bytes_total')})"), DIRECTION),
    ),
    lines(
        About("Transfer time", "The mean time of one transfer.", NO_TRANSFERS, "s", 8),
        Query(with_program(mean("accel_transfer_duration_seconds", f"{APP}, direction")), DIRECTION),
    ),
    lines(
        About("Device memory", "In use, against the total.", "No device on this host reports its memory", "bytes", 8),
        Query(with_model("accel_device_memory_used_bytes"), "{{model}} {{device}}" + HOST),
        Query("accel_device_memory_bytes", "total of {{device}}" + HOST, dashed=True),
    ),
]

PAGE = Page(
    "accel-kernels",
    "Load by device and engine, the costliest kernels, their latency and jitter, transfers, GPU health, and TI's C7x.",
    {"Now": NOW, "Kernels": KERNELS, "Transfers and memory": MEMORY, "GPU health": health.ROW, "TI Jacinto": ti.ROW},
    [
        Variable("device", "accel_device_info", "Device"),
        *pod_variables("accel_kernel_launches_total"),
        Variable("app", "accel_kernel_launches_total", "Program"),
        Variable("kernel", "accel_kernel_launches_total", "Kernel"),
    ],
    annotated=True,
)
