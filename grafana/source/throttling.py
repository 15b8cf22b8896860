"""What is held back, and why."""

from page import HOST, REASONS, Page, Variable, origin_tile
from panels import COLOURS, About, Query, bars, coloured, lines, tile, timeline
from promql import CPU_CLOCK, DEVICE_CLOCK, averaged, over_range, rate, throttled_for, with_model, with_part, with_text

NO_THROTTLES = "This host reports no clock limits or throttle flags"
NO_CPU_CLOCKS = "This host reports no CPU clocks"
NO_TRIPS = "No sensor on this host has a trip point"
PART = "{{reason}}: {{part}} {{component}}" + HOST
BY_PART = "max by (instance, component, reason)"

held_back = with_part(f"{BY_PART} (accel_throttled) == 1")
all_clear = with_text(
    with_text("max by (instance) (accel_throttled) == 0", "reason", "OK"), "part", "nothing throttled"
)
no_flags = "-1 * max by (instance) (accel_exporter_build_info) unless on (instance) accel_throttled"
unknown = with_text(with_text(no_flags, "reason", "Unknown"), "part", "no clock limits or throttle flags")
worst_reason = " or ".join(f"{code} * ({throttled_for(reason)} > bool 0)" for code, reason in enumerate(REASONS, 1))
throttled_in_range = f"{BY_PART} ({over_range('accel_throttled_seconds_total')}) > 0"


def of_core_type(expr: str) -> str:
    return f'{expr} and on (instance, cpu) accel_cpu_info{{core=~"$core"}}'


core_clocks = lines(
    About(
        "$core: clock against its limit",
        "A clock that sits on a lowered limit is throttled. One below its limit is the governor saving power.",
        NO_CPU_CLOCKS,
        "hertz",
        width=24,
    ),
    Query(of_core_type(CPU_CLOCK), "cpu{{cpu}}" + HOST),
    Query(
        f"min by (instance) ({of_core_type(averaged('accel_cpu_frequency_limit_hertz'))})", "limit" + HOST, dashed=True
    ),
    Query(f"max by (instance) ({of_core_type('accel_cpu_frequency_max_hertz')})", "maximum" + HOST, dashed=True),
)
core_clocks.repeat, core_clocks.max_per_row = "core", 3

NOW = [
    tile(
        About(
            "Held back now",
            "Each throttled part, with the reason. `cap` is a lowered limit that nothing explains, such as a vendor's "
            "power policy.",
            NO_THROTTLES,
            height=4,
        ),
        Query(f"{held_back} or {all_clear} or {unknown}", PART),
        steps=[(None, "gray"), (0, "green"), (1, "red")],
        names_only=True,
    ),
    tile(
        About("Hottest sensor", "The highest temperature on the host.", "No sensors", "celsius", 4, 4),
        Query("max(accel_temperature_celsius)"),
    ),
    tile(
        About("Least headroom", "How far the nearest sensor is from its trip point.", "No trips", "celsius", 4, 4),
        Query("min(accel_temperature_headroom_celsius)"),
        steps=[(None, "red"), (5, "orange"), (10, "green")],
    ),
    origin_tile(width=4),
]

HISTORY = [
    timeline(
        About(
            "Throttle state",
            "The gravest reason in force on each part. Throttles that began and ended between scrapes show too.",
            NO_THROTTLES,
            width=24,
        ),
        Query(with_part(f"max by (instance, component) ({worst_reason})"), "{{part}} {{component}}" + HOST),
        states=[("free", COLOURS["none"]), *[(reason, COLOURS[reason]) for reason in REASONS]],
    ),
    coloured(
        lines(
            About("Share of time throttled", "Parts that were throttled in this range.", "None", "percentunit", 16),
            Query(
                with_part(
                    f"{BY_PART} ({rate('accel_throttled_seconds_total')}) and "
                    f"{BY_PART} (increase(accel_throttled_seconds_total[$__range] @ end())) > 0"
                ),
                PART,
            ),
        ),
        REASONS,
    ),
    coloured(
        bars(
            About("Time throttled", "The total in this time range, for the ten worst parts.", "None", "s", 8),
            Query(f"sort_desc(topk(10, {with_part(throttled_in_range)}))", PART),
        ),
        REASONS,
    ),
]

CLOCKS = [
    core_clocks,
    lines(
        About(
            "Accelerator clock against its limit",
            "The clock that kernels run on.",
            "No accelerator on this host reports its clock",
            "hertz",
        ),
        Query(with_model(DEVICE_CLOCK), "{{model}} {{device}}" + HOST),
        Query('accel_device_frequency_limit_hertz{clock="core"}', "limit of {{device}}" + HOST, dashed=True),
    ),
    lines(
        About(
            "Load by core type",
            "Load that moves from fast cores to slow ones is the scheduler migrating threads.",
            "This host reports no CPU load",
            "percentunit",
        ),
        Query(
            f"avg by (instance, core) ({rate('accel_cpu_busy_seconds_total')} "
            "* on (job, instance, cpu) group_left (core) accel_cpu_info)",
            "{{core}}" + HOST,
        ),
    ),
]

HEAT = [
    lines(
        About("Temperature", "Every sensor.", "This host has no temperature sensors", "celsius", 8),
        Query("accel_temperature_celsius", "{{name}} ({{sensor}})" + HOST),
    ),
    lines(
        About("Headroom", "Degrees left to the first trip point that slows or stops.", NO_TRIPS, "celsius", 8),
        Query("accel_temperature_headroom_celsius", "{{name}} ({{sensor}})" + HOST),
    ),
    lines(
        About("Power", "What each device and CPU zone draws.", "Nothing on this host reports its power", "watt", 8),
        Query(with_model("accel_device_power_watts"), "{{model}} {{device}}" + HOST),
        Query("accel_device_power_limit_watts", "limit of {{device}}" + HOST, dashed=True),
        Query(rate("accel_cpu_energy_joules_total"), "CPU {{name}} ({{zone}})" + HOST),
    ),
]

SOURCES = [
    timeline(
        About(
            "Sources",
            "A failing source leaves gaps in the panels above. `accel-exporter doctor` says why it fails.",
            "No exporter",
            width=24,
            height=6,
        ),
        Query("accel_collector_success", "{{collector}}" + HOST),
        states=[("failing", "red"), ("ok", "green")],
    )
]

PAGE = Page(
    "accel-throttling",
    "What is held back now and why, with clocks against their limits, temperatures and power.",
    {"Now": NOW, "Throttles": HISTORY, "Clocks": CLOCKS, "Heat and power": HEAT, "Exporter": SOURCES},
    [Variable("core", "accel_cpu_info", "Core type")],
)
