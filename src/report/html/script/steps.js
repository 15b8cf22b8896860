// Looks values up by time, and reduces any number of them to a column for each pixel.

/**
 * @typedef {import("./unpack.js").Run} Run
 * @typedef {import("./unpack.js").Steps} Steps
 * @typedef {{from: number, to: number}} Stretch
 * @typedef {Record<"mean" | "low" | "high", (number | null)[]>} Columns
 */

/** The first index below `length` of which `holds` is true. @param {number} length @param {(index: number) => boolean} holds */
export function firstWhere(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The indexes of the spans that touch a stretch, as a half-open range. @param {Float64Array} spans @param {Stretch} stretch */
export function touching(spans, { from, to }) {
  const count = spans.length / 2;
  return [
    firstWhere(count, (index) => spans[2 * index + 1] > from),
    firstWhere(count, (index) => spans[2 * index] > to),
  ];
}

/** The mean of those that have a value then, or NaN. @param {Run} run @param {Steps[]} tracks @param {number} at */
export function valueAt(run, tracks, at) {
  const values = tracks.flatMap((track) => {
    const [first, end] = touching(run.spans(track.spans), { from: at, to: at });
    return first < end ? [run.floats(track.values)[first]] : [];
  });
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * A column keeps its lowest and highest value, so that no zoom hides a long frame.
 * @param {Run} run @param {Steps[]} tracks @param {Stretch} stretch @param {number} width @returns {Columns}
 */
export function reduce(run, tracks, stretch, width, smoothing = 0) {
  const [sums, weights] = [new Float64Array(width), new Float64Array(width)];
  const [lows, highs] = [new Float64Array(width).fill(Infinity), new Float64Array(width).fill(-Infinity)];
  const scale = width / (stretch.to - stretch.from);
  for (const track of tracks) {
    const [spans, values] = [run.spans(track.spans), run.floats(track.values)];
    const counts = track.counts && run.integers(track.counts);
    const peaks = track.peaks ? run.floats(track.peaks) : values;
    const [first, end] = touching(spans, stretch);
    for (let index = first; index < end; index++) {
      const value = values[index];
      if (!Number.isFinite(value)) continue;
      const left = (spans[2 * index] - stretch.from) * scale;
      const right = Math.max((spans[2 * index + 1] - stretch.from) * scale, left + 1e-6);
      const density = counts ? counts[index] / (right - left) : 1;
      for (let column = Math.max(0, Math.floor(left)); column < right && column < width; column++) {
        const weight = density * (Math.min(right, column + 1) - Math.max(left, column));
        sums[column] += value * weight;
        weights[column] += weight;
        if (value < lows[column]) lows[column] = value;
        if (peaks[index] > highs[column]) highs[column] = peaks[index];
      }
    }
  }
  const reach = Math.floor(Math.min((smoothing * scale) / 2, width / 40));
  /** @param {number} column */
  const mean = (column) => {
    let [sum, weight] = [0, 0];
    for (let near = Math.max(0, column - reach); near <= column + reach && near < width; near++) {
      const nearness = reach + 1 - Math.abs(near - column);
      sum += sums[near] * nearness;
      weight += weights[near] * nearness;
    }
    return sum / weight;
  };
  /** @param {(column: number) => number} value */
  const each = (value) => Array.from(weights, (weight, column) => (weight > 0 ? value(column) : null));
  const means = each(mean);
  if (smoothing > 0) return { mean: means, low: means, high: means };
  return { mean: means, low: each((column) => lows[column]), high: each((column) => highs[column]) };
}
