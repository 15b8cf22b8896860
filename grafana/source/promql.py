"""Pieces of PromQL that the dashboards share."""

import re
from collections.abc import Callable, Collection

# What tells one program on a host from another. All but `app` are absent where they are not known.
PROGRAM = "app, namespace, pod, container, hpc_job"
OWNER = ["namespace", "pod", "app"]
# The dashboard variables, besides job and instance, that narrow the metrics with each prefix.
FILTERS = {
    "accel_frame_": OWNER,
    "accel_slowdown_": OWNER,
    "accel_kernel_": [*OWNER, "device", "kernel"],
    "accel_transfer_": [*OWNER, "device"],
    "accel_device_app_": OWNER,
    "accel_device_": ["device"],
    "rank": OWNER,
}
SELECTOR = re.compile(r"([\w:]*accel_[\w:]+)(?:\{([^}]*)\})?")


def scoped(expr: str, variables: Collection[str]) -> str:
    """Narrows every selector to the chosen variables, so that no query has to spell them out."""

    def narrow(selector: re.Match[str]) -> str:
        metric, own = selector.groups()
        extra = [label for prefix, labels in FILTERS.items() if metric.startswith(prefix) for label in labels]
        matchers = [f'{label}=~"${label}"' for label in ["job", "instance", *extra] if label in variables]
        return metric + "{" + ", ".join([*matchers, own] if own else matchers) + "}"

    return SELECTOR.sub(narrow, expr)


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def averaged(gauge: str) -> str:
    """Over the same window as a rate, so that the two can be compared."""
    return f"avg_over_time({gauge}[$__rate_interval])"


def over_range(counter: str) -> str:
    """What a counter gained in the dashboard's time range."""
    return f"increase({counter}[$__range])"


def per(amount: str, count: str, by: str) -> str:
    """Absent, and not NaN, where nothing was counted."""
    return f"sum by ({by}) ({amount}) / (sum by ({by}) ({count}) > 0)"


def mean(histogram: str, by: str) -> str:
    return per(rate(f"{histogram}_sum"), rate(f"{histogram}_count"), by)


def range_mean(histogram: str, by: str) -> str:
    return per(over_range(f"{histogram}_sum"), over_range(f"{histogram}_count"), by)


def quantile(share: float, histogram: str, by: str, window: Callable[[str], str] = rate) -> str:
    """From the native histogram where Prometheus keeps it, since its buckets are much finer."""
    native = f"histogram_quantile({share}, sum by ({by}) ({window(histogram)}))"
    classic = f"histogram_quantile({share}, sum by ({by}, le) ({window(f'{histogram}_bucket')}))"
    return f"({native} >= 0 or {classic} >= 0)"


def copy_label(expr: str, source: str, target: str) -> str:
    return f'label_replace({expr}, "{target}", "$1", "{source}", "(.*)")'


def with_text(expr: str, label: str, text: str) -> str:
    return f'label_replace({expr}, "{label}", "{text}", "", "")'


def with_program(expr: str) -> str:
    """Adds `program`: the app, then as much as is known of whose it is."""
    labels = ", ".join(f'"{label}"' for label in PROGRAM.split(", "))
    return f'label_replace(label_join({expr}, "program", " ", {labels}), "program", "$1", "program", "(.*?) *")'


def joined(expr: str, info: str, key: str, label: str) -> str:
    """Adds `label` from an info metric, and keeps the series that it does not describe."""
    on = f"on (instance, {key})"
    names = f"topk by (instance, {key}) (1, {info})"
    return f"(({expr}) * {on} group_left ({label}) {names} or {on} ({expr}))"


def with_model(expr: str) -> str:
    return joined(expr, "accel_device_info", "device", "model")


def with_part(expr: str) -> str:
    """Says what a throttled component is: policy7 is a Cortex-X3, 0000:01:00.0 an H100."""
    cores = copy_label(copy_label("accel_cpu_info", "policy", "component"), "core", "part")
    devices = copy_label(copy_label("accel_device_info", "device", "component"), "model", "part")
    return joined(expr, f"{cores} or {devices}", "component", "part")


def throttled_for(reason: str) -> str:
    return rate(f'accel_throttled_seconds_total{{reason="{reason}"}}')


DEVICE_CLOCK = 'accel_device_frequency_hertz{clock="core"}'
# Counters hold what happened between scrapes; the gauges stand in where a host has no counter.
CPU_CLOCK = f"max by (instance, cpu) ({rate('accel_cpu_clock_cycles_total')} or accel_cpu_frequency_hertz)"
DEVICE_LOAD = (
    f"max by (instance, device, engine) ({rate('accel_device_busy_seconds_total')} or accel_device_utilization_ratio)"
)
