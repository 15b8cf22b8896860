"""Which hosts lose most. Every query reads recorded series, a few for each host, and returns a bounded number."""

from grafana_foundation_sdk.models.dashboard import Panel

import health
from page import FLEET, REASONS, Page, pod_variables
from panels import About, Column, Query, coloured, lines, ranking, tile
from promql import PROGRAM, with_program

NO_THROTTLES = "No host reports throttles, or Prometheus has not loaded prometheus/rules/"
THROTTLED = "instance:accel_throttled:ratio_rate5m"
BY_REASON = "instance_reason:accel_throttled:ratio_rate5m"
HEADROOM = "instance:accel_temperature_headroom_celsius:min"
LOAD = "instance:accel_device_busy:max_ratio_rate5m"
SLOWDOWN = "instance:accel_throttle_slowdown_seconds:max"
FAILING = "instance:accel_sources_failing:count"
AGAINST_PEERS = "rank:accel_kernel_duration_against_peers:factor"
RANK = f"instance, device, {PROGRAM}"
HOST_LINK = (
    "/d/accel-throttling?${datasource:queryparam}&${job:queryparam}"
    "&var-instance=${__value.raw:percentencode}&${__url_time_range}"
)


def in_range(function: str, series: str) -> str:
    """One figure for each host over the whole time range, so that a ranking holds from edge to edge of a graph."""
    return f"max by (instance) ({function}_over_time({series}[$__range] @ end()))"


def worst(count: int, expr: str) -> str:
    return f"{expr} and on (instance) topk({count}, {in_range('avg', THROTTLED)})"


def hosts(title: str, description: str, condition: str, alarm: str) -> Panel:
    about = About(title, description, "No data", width=5, height=4)
    return tile(about, Query(f"sum({condition})"), steps=[(None, "text"), (1, alarm)])


NOW = [
    hosts("Hosts", "Exporters that answer.", f"{FAILING} >= bool 0", "text"),
    hosts("Throttled", "Hosts throttled for over 1 % of the last 5 minutes.", f"{THROTTLED} > bool 0.01", "red"),
    hosts("Near a trip point", "Hosts with under 5 °C of headroom.", f"{HEADROOM} < bool 5", "orange"),
    hosts("With a failing source", "Hosts whose readings have gaps.", f"{FAILING} > bool 0", "orange"),
    tile(
        About("Simulated", "Hosts that are `accel-exporter demo`.", "0", width=4, height=4),
        Query("sum(accel_simulated)"),
        steps=[(None, "text"), (1, "purple")],
    ),
    ranking(
        About(
            "Hosts that lose most time to throttling",
            "The worst 25 in this time range, by the share of time that their most throttled part was held back. "
            "Click a host to see why.",
            NO_THROTTLES,
            width=24,
            height=11,
        ),
        {"instance": "Host"},
        [
            Column("Time throttled", worst(25, in_range("avg", THROTTLED)), "percentunit", bar=True),
            Column("Most added to a frame", worst(25, in_range("max", SLOWDOWN)), "s"),
            Column("Least headroom", worst(25, in_range("min", HEADROOM)), "celsius"),
            Column("Accelerator load", worst(25, in_range("avg", LOAD)), "percentunit"),
        ],
        host_link=HOST_LINK,
    ),
]

STRAGGLERS = [
    ranking(
        About(
            "Stragglers",
            "Ranks whose kernels have taken longer than their peers' for the last 5 minutes: the worst 25. Peers are "
            "the same program, in the same namespace and Slurm job, on the same model of device. Communication is "
            "left out.",
            "No rank is slower than three or more peers",
            width=14,
        ),
        {"program": "Program", "instance": "Host", "device": "Device", "cause": "Cause"},
        [Column("Slower by", with_program("topk(25, rank_cause:accel_straggler:factor) - 1"), "percentunit", bar=True)],
        host_link=HOST_LINK,
    ),
    lines(
        About(
            "The ten slowest ranks against their peers",
            "How much longer their kernels take than the peers' median.",
            "No program runs on four or more devices of one model",
            "percentunit",
            width=10,
        ),
        Query(
            with_program(
                f"max by ({RANK}) ({AGAINST_PEERS}) - 1 "
                f"and topk(10, max by ({RANK}) (avg_over_time({AGAINST_PEERS}[$__range] @ end())))"
            ),
            "{{program}} on {{instance}} {{device}}",
        ),
    ),
]

TRENDS = [
    coloured(
        lines(
            About("Throttled hosts by reason", "Throttled for over 1 % of 5 minutes.", "No host was throttled"),
            Query(f"count by (reason) ({BY_REASON})", "{{reason}}"),
        ),
        REASONS,
    ),
    lines(
        About("The ten most throttled hosts", "The share of time throttled.", NO_THROTTLES, "percentunit"),
        Query(worst(10, THROTTLED), "{{instance}}"),
    ),
    lines(
        About("The ten hosts nearest a trip point", "Degrees of headroom.", "No host has trip points", "celsius"),
        Query(f"{HEADROOM} and on (instance) bottomk(10, {in_range('min', HEADROOM)})", "{{instance}}"),
    ),
    lines(
        About("Accelerator load across hosts", "Of each host's busiest engine.", "No accelerators", "percentunit"),
        *[Query(f"quantile({percent / 100}, {LOAD})", f"p{percent}") for percent in (10, 50, 90)],
    ),
]

PAGE = Page(
    FLEET,
    "The hosts that lose most time to throttling, and the ranks that hold a job back.",
    {
        "Now": NOW,
        "Stragglers": STRAGGLERS,
        "Trends": TRENDS,
        "GPU health": health.fleet_row(HOST_LINK.replace("throttling", "kernels")),
    },
    pod_variables(AGAINST_PEERS),
)
