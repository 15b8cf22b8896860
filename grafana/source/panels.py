"""One function for each kind of panel, on the models that Grafana generates from its schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.models import bargauge, common, heatmap, prometheus, stat, statetimeline, table, xychart
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import timeseries as timeseries_model

DATASOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
Format = prometheus.PromQueryFormat
Steps = Sequence[tuple[float | None, str]]

# A throttle reason, cause or phase has one colour on every panel.
COLOURS = {
    "none": "green",
    "thermal": "red",
    "power": "orange",
    "voltage": "purple",
    "quota": "blue",
    "cap": "yellow",
    "governor": "light-blue",
    "firmware": "dark-orange",
    "migration": "light-purple",
    "cpu_contention": "dark-purple",
    "device_contention": "dark-red",
    "more_work": "light-green",
    "kernel_work": "semi-dark-green",
    "communication": "light-yellow",
    "unexplained": "gray",
    "host_work": "semi-dark-blue",
    "host_blocked": "super-light-blue",
    "kernels": "semi-dark-green",
    "transfers": "light-purple",
    "queueing": "light-orange",
    "compilation": "dark-yellow",
    "idle": "#b8bcc4",
}


@dataclass(frozen=True)
class Query:
    expr: str
    legend: str = ""
    dashed: bool = False


@dataclass(frozen=True)
class About:
    """`missing` is what the panel says on a host that has no data for it."""

    title: str
    description: str
    missing: str
    unit: str = "short"
    width: int = 12
    height: int = 8


@dataclass(frozen=True)
class Column:
    title: str
    expr: str
    unit: str
    bar: bool = False


def _panel(
    kind: str,
    about: About,
    queries: Sequence[Query],
    options: object,
    fields: model.FieldConfig,
    instant: bool = False,
    shape: Format = Format.TIME_SERIES,
) -> model.Panel:
    fields.unit, fields.no_value = about.unit, about.missing
    panel = model.Panel(
        type_val=kind,
        title=about.title,
        description=about.description,
        datasource=DATASOURCE,
        grid_pos=model.GridPos(w=about.width, h=about.height),
        targets=[
            prometheus.Dataquery(
                ref_id=ref_id,
                datasource=DATASOURCE,
                editor_mode=prometheus.QueryEditorMode.CODE,
                expr=query.expr,
                legend_format=query.legend or None,
                format_val=shape,
                instant=instant,
                range_val=not instant,
            )
            for ref_id, query in zip(ascii_uppercase, queries, strict=False)
        ],
        options=options,
        field_config=model.FieldConfigSource(defaults=fields, overrides=[]),
    )
    # An empty panel reads the default. Left on the fields, it would also fill each empty cell and each gap's tooltip.
    _override(panel, "byRegexp", "/.*/", {"noValue": "-" if shape == Format.TABLE else None})
    return panel


def _override(panel: model.Panel, matcher: str, match: str, properties: Mapping[str, object]) -> None:
    assert panel.field_config is not None
    panel.field_config.overrides.append(
        model.DashboardFieldConfigSourceOverrides(
            matcher=model.MatcherConfig(id_val=matcher, options=match),
            properties=[model.DynamicConfigValue(id_val=name, value=value) for name, value in properties.items()],
        )
    )


def _fixed(colour: str) -> model.FieldColor:
    return model.FieldColor(mode=model.FieldColorModeId.FIXED, fixed_color=colour)


def _stepped(steps: Steps) -> model.FieldConfig:
    return model.FieldConfig(
        color=model.FieldColor(mode=model.FieldColorModeId.THRESHOLDS),
        thresholds=model.ThresholdsConfig(
            mode=model.ThresholdsMode.ABSOLUTE, steps=[model.Threshold(value, colour) for value, colour in steps]
        ),
    )


def _states(states: Sequence[tuple[str, str]]) -> list[model.ValueMapping]:
    """Maps 0, 1, 2 and so on to a text and a colour."""
    results = {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in enumerate(states)}
    return [model.ValueMap(options=results)]


def _legend(show: bool = True) -> common.VizLegendOptions:
    return common.VizLegendOptions(common.LegendDisplayMode.LIST, common.LegendPlacement.BOTTOM, show_legend=show)


def _tooltip(mode: common.TooltipDisplayMode) -> common.VizTooltipOptions:
    return common.VizTooltipOptions(mode, common.SortOrder.DESCENDING)


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions(values=False, calcs=["lastNotNull"])


def coloured(panel: model.Panel, names: Sequence[str]) -> model.Panel:
    """Gives each series whose legend starts with one of `names` that name's colour."""
    for name in names:
        _override(panel, "byRegexp", rf"/^{name}\b/", {"color": _fixed(COLOURS[name])})
    return panel


def tile(
    about: About,
    query: Query,
    steps: Steps = ((None, "text"),),
    states: Sequence[tuple[str, str]] = (),
    names_only: bool = False,
) -> model.Panel:
    """The value now, in large type.

    With `names_only`, one coloured block for each series' legend. That is blank with no series, whatever `missing` is.
    """
    fields = _stepped(steps)
    fields.mappings = _states(states) if states else None
    options = stat.Options(
        graph_mode=common.BigValueGraphMode.NONE,
        color_mode=common.BigValueColorMode.BACKGROUND if names_only else common.BigValueColorMode.VALUE,
        text_mode=common.BigValueTextMode.NAME if names_only else common.BigValueTextMode.AUTO,
        reduce_options=_latest(),
        orientation=common.VizOrientation.AUTO,
    )
    return _panel("stat", about, [query], options, fields, instant=True)


def bars(about: About, query: Query, steps: Steps = ((None, "blue"),)) -> model.Panel:
    fields = _stepped(steps)
    fields.min_val, fields.max_val = 0, 1 if about.unit == "percentunit" else None
    # Without this, a bar that is alone has no name.
    fields.display_name = "${__field.displayName}"
    options = bargauge.Options(
        display_mode=common.BarGaugeDisplayMode.BASIC,
        name_placement=common.BarGaugeNamePlacement.TOP,
        orientation=common.VizOrientation.HORIZONTAL,
        legend=_legend(show=False),
        reduce_options=_latest(),
    )
    return _panel("bargauge", about, [query], options, fields, instant=True)


def lines(about: About, *queries: Query, stacked: bool = False) -> model.Panel:
    style = common.GraphFieldConfig(
        draw_style=common.GraphDrawStyle.LINE,
        line_width=1 if stacked else 2,
        fill_opacity=70 if stacked else 0,
        show_points=common.VisibilityMode.AUTO,
        axis_soft_min=0,
        axis_soft_max=1 if about.unit == "percentunit" else None,
        stacking=common.StackingConfig(common.StackingMode.NORMAL if stacked else common.StackingMode.NONE),
    )
    fields = model.FieldConfig(color=model.FieldColor(mode=model.FieldColorModeId.PALETTE_CLASSIC), custom=style)
    options = timeseries_model.Options(legend=_legend(), tooltip=_tooltip(common.TooltipDisplayMode.MULTI))
    panel = _panel("timeseries", about, queries, options, fields)
    for ref_id, query in zip(ascii_uppercase, queries, strict=False):
        if query.dashed:
            dashes = {"custom.lineStyle": common.LineStyle("dash", [8, 6]), "custom.lineWidth": 1}
            _override(panel, "byFrameRefID", ref_id, dashes)
    return panel


def timeline(about: About, query: Query, states: Sequence[tuple[str, str]]) -> model.Panel:
    fields = model.FieldConfig(
        color=_fixed("gray"), mappings=_states(states), custom=statetimeline.FieldConfig(fill_opacity=80)
    )
    options = statetimeline.Options(
        show_value=common.VisibilityMode.AUTO,
        merge_values=True,
        legend=_legend(),
        tooltip=_tooltip(common.TooltipDisplayMode.SINGLE),
    )
    return _panel("state-timeline", about, [query], options, fields)


def histogram_heatmap(about: About, histogram: str) -> model.Panel:
    query = Query(f"sum by (le) (rate({histogram}_bucket[$__rate_interval]))", "{{le}}")
    options = heatmap.Options(
        calculate=False,
        color=heatmap.HeatmapColorOptions(heatmap.HeatmapColorMode.SCHEME, "Oranges", "dark-orange", steps=64),
        rows_frame=heatmap.RowsHeatmapOptions(value="Per second", layout=common.HeatmapCellLayout.LE),
        y_axis=heatmap.YAxisConfig(unit=about.unit, axis_placement=common.AxisPlacement.LEFT),
        cell_values=heatmap.CellValues(unit="short"),
        tooltip=heatmap.HeatmapTooltip(common.TooltipDisplayMode.SINGLE, y_histogram=True),
    )
    return _panel("heatmap", about, [query], options, model.FieldConfig(), shape=Format.HEATMAP)


def scatter(about: About, x: Query, x_unit: str, y: Query) -> model.Panel:
    """One point for each moment. Both queries return a single series."""
    series = xychart.XYSeriesConfig(
        frame=xychart.XychartXYSeriesConfigFrame(xychart.MatcherConfig("byIndex", 0)),
        x=xychart.XychartXYSeriesConfigX(xychart.MatcherConfig("byName", x.legend)),
        y=xychart.XychartXYSeriesConfigY(xychart.MatcherConfig("byName", y.legend)),
    )
    options = xychart.Options(
        xychart.SeriesMapping.MANUAL, _legend(show=False), _tooltip(common.TooltipDisplayMode.SINGLE), [series]
    )
    points = xychart.FieldConfig(xychart.XYShowMode.POINTS, xychart.XychartFieldConfigPointSize(fixed=6))
    panel = _panel("xychart", about, [x, y], options, model.FieldConfig(color=_fixed("orange"), custom=points))
    # Without a version, Grafana takes the options for the old panel's and mangles them.
    panel.plugin_version = "11.1.0"
    join = {"byField": "Time", "mode": "inner"}
    panel.transformations = [model.DataTransformerConfig(id_val="joinByField", options=join)]
    _override(panel, "byName", x.legend, {"unit": x_unit, "custom.axisLabel": x.legend})
    return panel


def ranking(about: About, labels: Mapping[str, str], columns: Sequence[Column], host_link: str = "") -> model.Panel:
    """A table, largest first by its first column. The keys of `labels` must tell each column's series apart."""
    options = table.Options(sort_by=[common.TableSortByFieldState(columns[0].title, desc=True)])
    queries = [Query(f"max by ({', '.join(labels)}) ({column.expr})") for column in columns]
    panel = _panel("table", about, queries, options, model.FieldConfig(), instant=True, shape=Format.TABLE)
    values = [f"Value #{ref_id}" for ref_id in ascii_uppercase] if len(columns) > 1 else ["Value"]
    titles = {**labels, **{value: column.title for value, column in zip(values, columns, strict=False)}}
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(titles)},
        "renameByName": titles,
    }
    panel.transformations = [
        model.DataTransformerConfig(id_val="merge", options={}),
        model.DataTransformerConfig(id_val="organize", options=layout),
    ]
    for column in columns:
        properties: dict[str, object] = {"unit": column.unit}
        if column.bar:
            gauge = common.TableBarGaugeCellOptions(common.BarGaugeDisplayMode.BASIC, common.BarGaugeValueMode.TEXT)
            properties |= {"custom.cellOptions": gauge, "color": _fixed("orange"), "min": 0, "fieldMinMax": True}
        _override(panel, "byName", column.title, properties)
    for title in labels.values():
        _override(panel, "byName", title, {"unit": "string"})
    if host_link:
        _override(panel, "byName", labels["instance"], {"links": [{"title": "Open this host", "url": host_link}]})
    return panel
