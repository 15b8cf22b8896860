"""Why frames got slower."""

from grafana_foundation_sdk.models.dashboard import Panel

from page import HOST, REASONS, Page, Variable, origin_tile, pod_variables
from panels import About, Query, bars, coloured, histogram_heatmap, lines, scatter, tile
from promql import (
    CPU_CLOCK,
    DEVICE_CLOCK,
    PROGRAM,
    averaged,
    mean,
    over_range,
    per,
    quantile,
    range_mean,
    rate,
    with_program,
    with_text,
)

NO_FRAMES = "No program is reporting frames: start one with accel-exporter run"
FRAME, WORK = "accel_frame_duration_seconds", "accel_frame_work_seconds"
PHASES = ["host_work", "host_blocked", "kernels", "transfers", "queueing", "compilation", "idle"]
CAUSES = [
    *REASONS,
    *("governor", "firmware", "migration", "cpu_contention", "device_contention", "more_work", "kernel_work"),
    *("host_work", "host_blocked", "compilation", "communication", "unexplained"),
]
APP = f"instance, {PROGRAM}"

frames = rate(f"{FRAME}_count")
hitches = f"60 * sum by ({APP}, cause) ({rate('accel_frame_hitches_total')}) > 0"
no_hitches = with_text(f"0 * sum by ({APP}) ({frames})", "cause", "none")
free_frames = over_range(f'{FRAME}_count{{throttle="none"}}')
throttled_frames = over_range(f'{FRAME}_count{{throttle!="none"}}')
no_slowdown = with_text(f"max by ({APP}) (accel_slowdown_seconds) == 0", "cause", "none")
fastest_cores = "accel_cpu_frequency_max_hertz == scalar(max(accel_cpu_frequency_max_hertz))"


def of_program(expr: str, name: str = "", dashed: bool = False, order: str = "") -> Query:
    legend = name + " ({{program}})" if name else "{{program}}"
    return Query(f"{order}({with_program(expr)})" if order else with_program(expr), legend + HOST, dashed)


def against(name: str, expr: str, unit: str, reading: str) -> Panel:
    description = f"One point for each moment in the time range. {reading}"
    about = About(f"Frame time against {name}", description, f"Needs both frames and a {name}", "s", width=8, height=9)
    return scatter(about, Query(expr, name), unit, Query(mean(FRAME, ""), "Frame time"))


NOW = [
    tile(
        About("Frame time", "The mean of the latest frames.", "No frames", "s", 6, 4),
        of_program(mean(FRAME, APP)),
    ),
    tile(
        About("Frame rate", "Frames finished each second.", "No frames", "suffix:fps", 6, 4),
        of_program(f"sum by ({APP}) ({frames})"),
    ),
    tile(
        About("Throttled frames", "Their share of all frames in this time range.", "No frames", "percentunit", 6, 4),
        of_program(f"{per(throttled_frames, over_range(f'{FRAME}_count'), APP)} or 0 * sum by ({APP}) ({free_frames})"),
        steps=[(None, "green"), (0.01, "orange"), (0.25, "red")],
    ),
    origin_tile(width=6),
    coloured(
        bars(
            About(
                "Why frames are slower now",
                "The time that each cause adds to every frame. The exporter's `/report` page gives the evidence and "
                "what to try.",
                NO_FRAMES,
                "s",
                width=8,
                height=9,
            ),
            of_program(f"accel_slowdown_seconds > 0 or {no_slowdown}", "{{cause}}", order="sort_desc"),
        ),
        ["none", *CAUSES],
    ),
    lines(
        About(
            "Frame time",
            "Shaded spans are throttles. Work is the frame less its idle time. Means are exact; quantiles are "
            "estimated from buckets.",
            NO_FRAMES,
            "s",
            width=16,
            height=9,
        ),
        of_program(mean(FRAME, APP), "mean"),
        of_program(mean(WORK, APP), "work"),
        *[of_program(quantile(percent / 100, FRAME, APP), f"p{percent}", dashed=True) for percent in (50, 90, 99)],
    ),
]

PARTS = [
    coloured(
        lines(
            About(
                "The frame's parts",
                "Host work, host blocked (asleep or in I/O), waiting on the device for kernels, transfers and "
                "queueing, compiling, and idle until the next frame. They add up to the frame.",
                "No program is reporting frames through the probe",
                "s",
            ),
            of_program(
                f"sum by ({APP}, phase) ({rate('accel_frame_phase_seconds_total')}) "
                f"/ ignoring (phase) group_left () (sum by ({APP}) ({frames}) > 0)",
                "{{phase}}",
            ),
            stacked=True,
        ),
        PHASES,
    ),
    coloured(
        lines(
            About("Causes over time", "The time that each cause added to every frame.", "No slowdown", "s"),
            of_program(
                "accel_slowdown_seconds and max_over_time(accel_slowdown_seconds[$__range] @ end()) > 0", "{{cause}}"
            ),
            stacked=True,
        ),
        CAUSES,
    ),
    histogram_heatmap(
        About("Distribution", "Frames each second by duration. Two bands at once mean stutter.", NO_FRAMES, "s", 16),
        FRAME,
    ),
    coloured(
        bars(
            About(
                "Throttled against unthrottled frames",
                "The mean frame time in this range, by the throttle in force during each frame.",
                NO_FRAMES,
                "s",
                width=8,
            ),
            of_program(range_mean(FRAME, f"{APP}, throttle"), "{{throttle}}", order="sort"),
        ),
        ["none", *REASONS],
    ),
    lines(
        About(
            "Work against pace",
            "A frame's work as a share of the mean interval. A paced program holds its rate until this reaches 100 %, "
            "so growth shows here first. One that runs flat out is always there.",
            NO_FRAMES,
            "percentunit",
        ),
        of_program(f"{mean(WORK, APP)} / ({mean(FRAME, APP)} > 0)", "mean"),
        of_program(f"{quantile(0.99, WORK, APP)} / ({mean(FRAME, APP)} > 0)", "p99", dashed=True),
    ),
    coloured(
        lines(
            About("Hitches", "Single long frames each minute, by their largest cause.", NO_FRAMES),
            of_program(f"{hitches} or {no_hitches}", "{{cause}}"),
            stacked=True,
        ),
        ["none", *CAUSES],
    ),
]

CORRELATION = [
    against(
        "CPU clock",
        f"avg({CPU_CLOCK} and on (instance, cpu) {fastest_cores})",
        "hertz",
        "The clock is that of the fastest cores. A slope means that frames follow it.",
    ),
    against(
        "device clock",
        f"avg({averaged(DEVICE_CLOCK)})",
        "hertz",
        "A slope may be cause or effect: governors slow a device that waits for the CPU.",
    ),
    against(
        "temperature",
        f"max({averaged('accel_temperature_celsius')})",
        "celsius",
        "The temperature is the hottest sensor's. Slow frames only at the hot end point to heat.",
    ),
]

PAGE = Page(
    "accel-frames",
    "How long frames take, where the time goes, and which cause added how much.",
    {"Now": NOW, "Where the time goes": PARTS, "What frame time follows": CORRELATION},
    [*pod_variables(f"{FRAME}_count"), Variable("app", f"{FRAME}_count", "Program")],
    annotated=True,
)
