"""What every dashboard has: variables, links, throttle annotations and a layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models import prometheus

from panels import DATASOURCE, About, Query, tile
from promql import rate, scoped, with_part

GRID_WIDTH = 24
REASONS = ["cap", "quota", "power", "voltage", "thermal"]
TITLES = {
    "accel-throttling": "Throttling",
    "accel-frames": "Frame time",
    "accel-kernels": "Accelerators and kernels",
    "accel-fleet": "Fleet",
}
FLEET = "accel-fleet"
# Ends the legend of a series that belongs to one host, and is hidden while only one host is chosen.
HOST = " · {{instance}}"


@dataclass(frozen=True)
class Variable:
    """A drop-down list of the values that a label has on a metric."""

    label: str
    metric: str
    title: str
    everything: bool = True


@dataclass(frozen=True)
class Page:
    uid: str
    description: str
    rows: Mapping[str, Sequence[model.Panel]]
    variables: Sequence[Variable] = field(default_factory=list)
    annotated: bool = False


def pod_variables(metric: str) -> list[Variable]:
    return [Variable("namespace", metric, "Namespace"), Variable("pod", metric, "Pod")]


def origin_tile(width: int) -> model.Panel:
    return tile(
        About("Data", "Whether these figures come from `accel-exporter demo`.", "No exporter", width=width, height=4),
        Query("max(accel_simulated) or 0 * max(accel_exporter_build_info)"),
        states=[("Measured", "text"), ("Simulated", "purple")],
    )


def _variables(page: Page) -> list[model.VariableModel]:
    fleet = page.uid == FLEET
    hosts = "instance:accel_sources_failing:count" if fleet else "accel_exporter_build_info"
    # A host's page opens on one host, so that it stays quick in a large fleet.
    wanted = [Variable("job", hosts, "Job"), Variable("instance", hosts, "Instance", fleet), *page.variables]
    variables = [
        model.VariableModel(
            type_val=model.VariableType.DATASOURCE,
            name="datasource",
            label="Data source",
            query="prometheus",
            refresh=model.VariableRefresh.ON_DASHBOARD_LOAD,
        )
    ]
    for variable in wanted:
        earlier = [earlier.name for earlier in variables]
        query = f"label_values({scoped(variable.metric, earlier).removesuffix('{}')}, {variable.label})"
        variables.append(
            model.VariableModel(
                type_val=model.VariableType.QUERY,
                name=variable.label,
                label=variable.title,
                datasource=DATASOURCE,
                query={"query": query, "refId": variable.label},
                definition=query,
                refresh=model.VariableRefresh.ON_TIME_RANGE_CHANGED,
                sort=model.VariableSort.NATURAL_ASC,
                multi=True,
                include_all=variable.everything,
                all_value=".+" if variable.metric == hosts else ".*",
                current=model.VariableOption(text=["All"], value=["$__all"]) if variable.everything else None,
            )
        )
    return variables


def _links(page: Page) -> list[model.DashboardLink]:
    def url(uid: str) -> str:
        carried = ["datasource", "job"]
        if FLEET not in (uid, page.uid):
            carried += ["instance", *(each.label for each in page.variables if each.label in ("namespace", "pod"))]
        return f"/d/{uid}?" + "&".join(f"${{{name}:queryparam}}" for name in carried)

    links = [
        model.DashboardLink(title, model.DashboardLinkType.LINK, icon="dashboard", url=url(uid), keep_time=True)
        for uid, title in TITLES.items()
        if uid != page.uid
    ]
    if page.uid != FLEET:
        tip = "The slowdowns and hitches that this host's exporter has kept. Choose one instance, named HOST:PORT."
        address = "http://${instance:raw}/incidents"
        kind = model.DashboardLinkType.LINK
        links.append(model.DashboardLink("Incidents", kind, icon="doc", tooltip=tip, url=address, target_blank=True))
    for link in links:
        # The schema makes this optional, but the model always sets it, which hides the link in a menu.
        link.placement = None  # type: ignore[assignment]
    return links


def _throttles(variables: Sequence[str]) -> model.AnnotationQuery:
    # Grafana takes `step` for the scrape interval, so the rate's window may hold too few scrapes. The last two
    # then stand in, for as long as the host answers.
    counter = "accel_throttled_seconds_total"
    throttled = f"max by (instance, component, reason) ({rate(counter)} or (irate({counter}[5m]) and {counter})) > 0"
    return model.AnnotationQuery(
        name="Throttles",
        datasource=DATASOURCE,
        icon_color="red",
        expr=scoped(with_part(throttled), variables),
        # A floor: Grafana widens the step to suit the time range. Left out, it is a minute in older releases.
        step="5s",
        title_format="Throttled: {{reason}}",
        text_format="{{part}} {{component}} on {{instance}}",
        tag_keys="reason,component",
    )


def _finish(panel: model.Panel, variables: Sequence[str]) -> None:
    targets = [target for target in panel.targets or [] if isinstance(target, prometheus.Dataquery)]
    for target in targets:
        target.expr = scoped(target.expr, variables)
    if any((target.legend_format or "").endswith(HOST) for target in targets):
        # Several hosts expand to "a,b", which no legend ends in.
        rename = {"regex": "(.*) · ${instance:raw}", "renamePattern": "$1"}
        panel.transformations = [model.DataTransformerConfig(id_val="renameByRegex", options=rename)]


def _layout(page: Page, variables: Sequence[str]) -> list[model.Panel | model.RowPanel]:
    placed: list[model.Panel | model.RowPanel] = []
    bottom = 0
    for title, panels in page.rows.items():
        placed.append(model.RowPanel(title=title, grid_pos=model.GridPos(h=1, w=GRID_WIDTH, x=0, y=bottom)))
        x, y = 0, bottom + 1
        for panel in panels:
            place = panel.grid_pos
            assert place is not None
            if x + place.w > GRID_WIDTH:
                x, y = 0, bottom
            place.x, place.y = x, y
            x, bottom = x + place.w, max(bottom, y + place.h)
            _finish(panel, variables)
            placed.append(panel)
    for number, item in enumerate(placed, start=1):
        item.id_val = number
    return placed


def dashboard(page: Page) -> model.Dashboard:
    variables = _variables(page)
    names = [variable.name for variable in variables]
    fleet = page.uid == FLEET
    return model.Dashboard(
        uid=page.uid,
        title=f"accel-exporter / {TITLES[page.uid]}",
        description=page.description,
        tags=["accel-exporter"],
        editable=False,
        graph_tooltip=model.DashboardCursorSync.CROSSHAIR,
        time=model.DashboardDashboardTime("now-1h" if fleet else "now-15m", "now"),
        refresh="1m" if fleet else "10s",
        links=_links(page),
        templating=model.DashboardDashboardTemplating(variables),
        annotations=model.AnnotationContainer([_throttles(names)] if page.annotated else []),
        panels=_layout(page, names),
    )
