"""Whether a TDA4's TOPS are enough."""

from page import HOST
from panels import About, Query, bars, lines

NO_TI = "This host is not a TI Jacinto and reads no TI feed"
NO_MODEL = "Needs a TI C7x and the model's GMACs: see docs/ti-jacinto.md"

ROW = [
    bars(
        About(
            "Headroom",
            "The share of each core that is left at the wanted frame rate. Below zero, it is not enough.",
            NO_TI,
            "percentunit",
            width=8,
        ),
        Query("accel_ti_headroom_ratio", "{{device}}" + HOST),
        steps=[(None, "red"), (0, "orange"), (0.15, "green")],
    ),
    lines(
        About(
            "TOPS",
            "Attainable is what this model would get from a fully busy core. No real model reaches the peak.",
            NO_MODEL,
            "si:OPS",
            width=8,
        ),
        Query("accel_ti_delivered_operations_per_second", "delivered by {{device}}" + HOST),
        Query("accel_ti_attainable_operations_per_second", "attainable on {{device}}" + HOST),
        Query("accel_ti_peak_operations_per_second", "peak of {{device}}" + HOST, dashed=True),
    ),
    lines(
        About("Inference rate", "Now, at full load, and wanted.", NO_TI, "suffix:fps", width=8),
        Query("accel_ti_frames_per_second", "{{device}}" + HOST),
        Query("accel_ti_max_frames_per_second", "highest on {{device}}" + HOST),
        Query("accel_ti_wanted_frames_per_second", "wanted of {{device}}" + HOST, dashed=True),
    ),
    lines(
        About("DDR bandwidth", "All cores share it, so it can run out before the TOPS do.", NO_TI, "Bps"),
        Query("accel_ti_ddr_bytes_per_second", "{{direction}}" + HOST),
        Query("accel_ti_ddr_max_bytes_per_second", "maximum" + HOST, dashed=True),
    ),
    lines(
        About("OpenVX node time", "The mean time of each node, as TI's statistics give it.", NO_TI, "s"),
        Query("accel_ti_node_mean_duration_seconds", "{{node}} on {{device}}" + HOST),
    ),
]
