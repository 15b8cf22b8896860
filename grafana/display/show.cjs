// Reads panels with Prometheus's answers from standard input, and prints what Grafana would show of each.
// Transformations, overrides, reductions and units are Grafana's own code. The rest is not in that package, and
// follows its source: the data source's frames, the list of field options, variables, and when a name is hidden.

const { window } = new (require("jsdom").JSDOM)("", { url: "http://localhost/" });
Object.assign(globalThis, { window, document: window.document });
// Node has its own from version 21.
globalThis.navigator ??= window.navigator;
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

/**
 * @typedef {import("@grafana/data").DataFrame} DataFrame
 * @typedef {{metric: Record<string, string>, value?: [number, string], values?: [number, string][]}} Series
 * @typedef {{refId: string, legendFormat?: string, format: string}} Target
 * @typedef {{type: string, targets: Target[], options: any, fieldConfig: any, transformations?: any[]}} Panel
 * @typedef {{panel: Panel, instance: string, answers: Series[][]}} Case
 */

const theme = grafana.createTheme();
const { time, number, string } = grafana.FieldType;

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map(
    (each) => /** @type {any} */ ({ id: each.id, name: each.name, transformation: async () => each }),
  ),
);

const processors = {
  displayName: grafana.displayNameOverrideProcessor,
  unit: grafana.stringOverrideProcessor,
  noValue: grafana.stringOverrideProcessor,
  min: grafana.numberOverrideProcessor,
  max: grafana.numberOverrideProcessor,
  thresholds: grafana.thresholdsOverrideProcessor,
  mappings: grafana.valueMappingsOverrideProcessor,
  color: grafana.identityOverrideProcessor,
};
const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() =>
  Object.entries(processors).map(([id, process]) => {
    const settings = { expandTemplateVars: id === "displayName" };
    return /** @type {any} */ ({ id, path: id, name: id, process, settings, shouldApply: () => true });
  }),
);

/** @param {Series} series */
function points(series) {
  return series.value ? [series.value] : (series.values ?? []);
}

/** One frame for each series, or for a table one in all. @type {(target: Target, answer: Series[], only: boolean) => DataFrame[]} */
function frames({ refId, legendFormat, format }, answer, only) {
  /** @type {(all: [number, string][], value: object, labels: object[]) => DataFrame} */
  const frame = (all, value, labels) => {
    const times = { name: "Time", type: time, values: all.map(([at]) => at * 1000) };
    const values = { name: "Value", type: number, values: all.map(([, text]) => Number(text)), ...value };
    return grafana.createDataFrame({ refId, fields: [times, ...labels, values] });
  };
  if (answer.length === 0 && (format !== "table" || only)) return [grafana.createDataFrame({ refId, fields: [] })];
  if (format === "table") {
    const names = new Set(answer.flatMap(({ metric }) => Object.keys(metric)));
    const cells = (/** @type {string} */ name) => answer.map(({ metric }) => metric[name] ?? "");
    const labels = [...names].map((name) => ({ name, type: string, values: cells(name) }));
    return [frame(answer.flatMap(points), { name: only ? "Value" : `Value #${refId}` }, labels)];
  }
  return answer.map((series) => {
    const displayNameFromDS = legendFormat?.replace(/{{(\w+)}}/g, (_, label) => series.metric[label] ?? "");
    return frame(points(series), { labels: series.metric, config: { displayNameFromDS } }, []);
  });
}

/** @type {import("@grafana/data").InterpolateFunction} */
function replaceVariables(text, scope) {
  const { field, frame, data } = scope?.__dataContext?.value ?? {};
  return field ? text.replace(/\${__field\.displayName}/, () => grafana.getFieldDisplayName(field, frame, data)) : text;
}

/** @param {Case} input */
async function show({ panel, instance, answers }) {
  const { type, targets, options, fieldConfig } = panel;
  const answered = targets.flatMap((target, index) => frames(target, answers[index], targets.length === 1));
  const steps = JSON.stringify(panel.transformations ?? []).replace(/\${instance:raw}/g, instance);
  const transformed = await lastValueFrom(grafana.transformDataFrame(JSON.parse(steps), answered));
  // JSON has no minus infinity, so Grafana puts it in as it loads a dashboard.
  for (const step of fieldConfig.defaults.thresholds?.steps ?? []) step.value ??= -Infinity;
  const shared = { fieldConfig, replaceVariables, theme };
  const data = grafana.applyFieldOverrides({ ...shared, data: transformed, fieldConfigRegistry });

  if (type === "stat" || type === "bargauge") {
    const values = grafana.getFieldDisplayValues({ ...shared, data, reduceOptions: options.reduceOptions });
    const named = values.length > 1 || fieldConfig.defaults.displayName || options.textMode === "name";
    return values.map(({ display }) => ({
      name: (named && display.title) || "",
      texts: [options.textMode === "name" ? (display.title ?? "") : grafana.formattedValueToString(display)],
    }));
  }
  // A table's columns with their cells, or a graph's series with what its tooltip has in a gap.
  return data.flatMap((frame) =>
    frame.fields
      .filter((field) => type === "table" || field.type !== time)
      .map((field) => ({
        name: grafana.getFieldDisplayName(field, frame, data),
        texts: (type === "table" ? field.values : [null]).map((value) =>
          field.display ? grafana.formattedValueToString(field.display(value)) : "",
        ),
      })),
  );
}

/** @type {Case[]} */
const cases = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
Promise.all(cases.map(show)).then((shown) => console.log(JSON.stringify(shown)));
