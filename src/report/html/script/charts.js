// Draws a run's charts into the page's figures.

import { all } from "./dom.js";
import { frameNumbered } from "./frame.js";
import { firstWhere, reduce, valueAt } from "./steps.js";
import { elapsed, quantity, tick, timeOfDay } from "./words.js";

/**
 * @typedef {import("./unpack.js").Run} Run
 * @typedef {import("./unpack.js").Chart} Chart
 * @typedef {import("./steps.js").Stretch} Stretch
 */

/** Pixels beside every plot, as in style.css. */
export const MARGIN = { left: 60, right: 12 };
const FONT = "11px system-ui, sans-serif";
const TIME_STEPS = [1e-4, 1e-3, 0.01, 0.1, 1]
  .flatMap((power) => [power, 2 * power, 5 * power])
  .concat([10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400, 604800]);
/** A narrower scale would make a sensor's noise look like a trend. */
const LEAST_DEGREES = 10;
/** First frames compile and fill caches. They may leave the scale if they are this many times as long as any other. */
const WARM_UP = { frames: 5, factor: 3 };

/** @param {string} name @param {Element} of */
function cssValue(name, of = document.body) {
  return getComputedStyle(of).getPropertyValue(`--${name}`).trim();
}

/** The highest of a plot's values, but for a warm-up that would flatten the rest. @param {Run} run @param {uPlot} plot @param {number} high */
function highestTime(run, { data: [times, ...series] }, high) {
  const [warmUp, next] = [WARM_UP.frames, 2 * WARM_UP.frames].map((number) => frameNumbered(run, number));
  if (!warmUp || !next || next.to > times[times.length - 1]) return high;
  const first = firstWhere(times.length, (column) => times[column] > warmUp.to) + 1;
  const rest = Math.max(...series.map((values) => Math.max(...Array.from(values.slice(first), Number))));
  return rest > 0 && high > WARM_UP.factor * rest ? rest : high;
}

/** @param {Run} run @param {Chart} chart @param {boolean} log @returns {uPlot.Scale} */
function valueScale(run, { unit }, log) {
  if (log) return { distr: 3, range: (_, low, high) => [Math.max(low ?? 0, 1e-7) / 1.3, (high || 1) * 1.3] };
  if (unit === "ratio") return { range: [0, 1] };
  if (unit === "celsius") return { range: (_, low, high) => [low - 1, Math.max(high, low + LEAST_DEGREES) + 1] };
  return { range: (plot, _, high) => [0, ((unit === "seconds" ? highestTime(run, plot, high) : high) || 1) * 1.08] };
}

/** @param {Run} run @param {Chart} chart @param {boolean} log @returns {uPlot.Axis[]} */
function axes(run, { unit, main }, log) {
  const look = {
    font: FONT,
    stroke: cssValue("soft"),
    grid: { stroke: cssValue("rule"), width: 1 },
    ticks: { show: false },
  };
  const isDated = run.dated && (main || !run.charts.some((chart) => chart.main));
  /** @type {uPlot.Axis.Values} */
  const times = (_plot, splits, _axis, _space, step) => {
    const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
    return splits.map((at) => elapsed(at, decimals) + (isDated ? `\n${timeOfDay(run.origin + at, decimals)}` : ""));
  };
  /** @type {uPlot.Axis.Values} */
  const values = (plot, splits) =>
    splits.map((value) => (value === null ? null : tick(value, unit, log ? value : (plot.scales.y.max ?? 1))));
  /** @type {uPlot.Axis.Filter} */
  const round = (plot, splits) => {
    const decades = Math.log10((plot.scales.y.max ?? 1) / (plot.scales.y.min ?? 1));
    const digits = decades > 3 ? /^1.000/ : decades > 0.7 ? /^[125].000/ : /^..000/;
    return splits.map((value) => (digits.test(value.toExponential(3)) ? value : null));
  };
  return [
    { ...look, size: isDated ? 36 : 20, gap: 4, space: 100, incrs: TIME_STEPS, values: times },
    { ...look, size: MARGIN.left, gap: 5, space: 26, values, ...(log && { filter: round }) },
  ];
}

/** A line takes three series, for its band. Stacks are drawn from the top down, each over the last. @param {Chart} chart */
function seriesOf({ layers }) {
  /** @type {uPlot.Series[]} */
  const series = [{}];
  /** @type {uPlot.Band[]} */
  const bands = [];
  for (const { colour, style, tracks } of [...layers].reverse()) {
    const stroke = cssValue(`c${colour}`);
    // Things that happen only now and then still draw a line.
    const plain = { points: { show: false }, spanGaps: style === "line" && tracks[0].counts !== null };
    if (style === "line") {
      bands.push({ series: [series.length, series.length + 1], fill: `${stroke}55` });
      series.push({ ...plain, stroke: `${stroke}55`, width: 1 }, { ...plain, stroke: `${stroke}55`, width: 1 });
    }
    const dash = style === "dashed" ? [5 * devicePixelRatio, 4 * devicePixelRatio] : [];
    series.push(style === "stacked" ? { ...plain, fill: stroke, width: 0 } : { ...plain, stroke, width: 1.5, dash });
  }
  return { series, bands };
}

/** In the order of `seriesOf`. @param {Run} run @param {Chart} chart @param {Stretch} stretch @param {number} width */
function dataOf(run, chart, stretch, width) {
  const stack = new Float64Array(width);
  const layers = chart.layers.map(({ style, tracks }) => {
    const { mean, low, high } = reduce(run, tracks, stretch, width, chart.smoothing);
    if (style !== "stacked") return style === "line" ? [high, low, mean] : [mean];
    for (let column = 0; column < width; column++) stack[column] += mean[column] ?? 0;
    return [mean.map((value, column) => (value === null ? null : stack[column]))];
  });
  const times = Array.from(stack, (_, column) => stretch.from + ((column + 0.5) / width) * (stretch.to - stretch.from));
  return /** @type {uPlot.AlignedData} */ ([times, ...layers.reverse().flat()]);
}

export class Charts {
  /** @param {HTMLElement} holder @param {Run} run @param {boolean} log */
  constructor(holder, run, log) {
    this.holder = holder;
    this.run = run;
    this.width = Math.max(1, holder.clientWidth - MARGIN.left - MARGIN.right);
    /** @type {Stretch} */
    this.stretch = { from: 0, to: run.seconds };
    /** @type {Stretch | null} */
    this.chosen = null;
    this.shading = document.createElement("canvas");
    this.plots = all(".chart .plot", holder).map((place, index) => {
      const chart = run.charts[index];
      /** @type {uPlot.Options} */
      const options = {
        width: holder.clientWidth,
        height: place.clientHeight,
        padding: [chart.main ? 20 : 8, MARGIN.right, 0, 0],
        // uPlot's own cursor knows neither touch nor the keyboard.
        cursor: { show: false },
        legend: { show: false },
        scales: {
          x: { time: false, range: () => [this.stretch.from, this.stretch.to] },
          y: valueScale(run, chart, log && chart.main),
        },
        axes: axes(run, chart, log && chart.main),
        ...seriesOf(chart),
        hooks: { drawClear: [(plot) => this.shade(plot)], draw: [(plot) => this.mark(plot, chart.main)] },
      };
      return new uPlot(options, undefined, place);
    });
  }

  destroy() {
    for (const plot of this.plots) plot.destroy();
  }

  /** @param {Stretch} stretch @param {Stretch | null} chosen */
  draw(stretch, chosen) {
    this.stretch = stretch;
    this.chosen = chosen;
    this.drawThrottles();
    for (const [index, plot] of this.plots.entries()) {
      plot.setData(dataOf(this.run, this.run.charts[index], stretch, this.width));
    }
  }

  drawThrottles() {
    const size = { width: this.width, height: 1 };
    const shading = Object.assign(this.shading, size).getContext("2d");
    // Where throttles overlap, the foremost is on top.
    for (const [index, strip] of [...all(".strip canvas", this.holder).entries()].reverse()) {
      const { tracks, felt } = this.run.throttles[index];
      const context = Object.assign(/** @type {HTMLCanvasElement} */ (strip), size).getContext("2d");
      if (!context) continue;
      context.fillStyle = cssValue("c", strip);
      for (const [column, value] of reduce(this.run, tracks, this.stretch, this.width).mean.entries()) {
        if (value !== null) context.fillRect(column, 0, 1, 1);
      }
      if (felt) shading?.drawImage(context.canvas, 0, 0);
    }
  }

  /** @param {uPlot} plot */
  shade({ ctx, bbox }) {
    ctx.save();
    ctx.globalAlpha = Number(cssValue("shade"));
    ctx.drawImage(this.shading, bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.restore();
  }

  /** Slowdowns' onsets, hitches and the chosen frame. @param {uPlot} plot @param {boolean} main */
  mark(plot, main) {
    const { ctx, bbox } = plot;
    const pixel = devicePixelRatio;
    /** @param {number} at */
    const x = (at) => plot.valToPos(at, "x", true);
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
    ctx.clip();
    if (this.chosen) {
      ctx.fillStyle = `${cssValue("ink")}30`;
      const width = Math.max(x(this.chosen.to) - x(this.chosen.from), 2 * pixel);
      ctx.fillRect(x(this.chosen.from), bbox.top, width, bbox.height);
    }
    ctx.fillStyle = cssValue("bad");
    ctx.font = `600 ${11 * pixel}px system-ui, sans-serif`;
    ctx.textBaseline = "bottom";
    for (const [index, { at, label }] of this.run.onsets.entries()) {
      for (let y = 0; y < bbox.height; y += 6 * pixel) ctx.fillRect(x(at), bbox.top + y, pixel, 3 * pixel);
      ctx.textAlign = x(at) > bbox.left + bbox.width / 2 ? "right" : "left";
      if (main && index === 0) ctx.fillText(label, x(at), bbox.top - 5 * pixel);
    }
    ctx.textAlign = "center";
    for (const hitch of main ? (this.run.frames?.hitches ?? []) : []) {
      const frame = frameNumbered(this.run, hitch.frame);
      if (frame) ctx.fillText("▼", x(frame.middle), plot.valToPos(frame.longest, "y", true));
    }
    ctx.restore();
  }

  /** Puts the values at a moment beside their names. @param {number | null} at */
  read(at) {
    const { from, to } = this.stretch;
    this.holder.style.setProperty("--cursor", at === null ? null : `${((at - from) / (to - from)) * 100}%`);
    for (const [index, figure] of all(".chart", this.holder).entries()) {
      const { layers, unit } = this.run.charts[index];
      for (const [layer, value] of all(".key b", figure).entries()) {
        value.textContent = at === null ? "" : quantity(valueAt(this.run, layers[layer].tracks, at), unit);
      }
    }
    for (const [index, mark] of all(".row b", this.holder).entries()) {
      mark.classList.toggle("on", at !== null && valueAt(this.run, this.run.throttles[index].tracks, at) > 0);
    }
  }
}
