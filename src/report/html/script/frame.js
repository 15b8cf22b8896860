// Finds frames, and says what one was made of.

import { element } from "./dom.js";
import { firstWhere, touching, valueAt } from "./steps.js";
import { elapsed, quantity, timeOfDay } from "./words.js";

/** @typedef {import("./unpack.js").Run} Run */

const MOST_OPERATIONS = 30;
/** Among more frames than this, a pointer cannot mean one in particular. */
const FEW_FRAMES = 2;

/** One frame, or the mean of `count` that were not kept apart. @param {Run} run @param {number} index */
export function frameAtIndex(run, index) {
  if (!run.frames || index < 0 || index >= run.frames.numbers.length) return null;
  const { times, numbers } = run.frames;
  const [from, to] = run.spans(times.spans).subarray(2 * index);
  const [number, count] = [run.integers(numbers)[index], run.integers(times.counts)[index]];
  const [seconds, longest] = [run.floats(times.values)[index], run.floats(times.peaks)[index]];
  const name = count > 1 ? `${run.noun}s ${number} to ${number + count - 1}` : `${run.noun} ${number}`;
  return { index, number, count, name, from, to, middle: (from + to) / 2, seconds, longest };
}

/** @typedef {NonNullable<ReturnType<typeof frameAtIndex>>} Frame */

/** @param {Run} run @param {number | null} number */
export function frameNumbered(run, number) {
  if (!run.frames || number === null) return null;
  const numbers = run.integers(run.frames.numbers);
  const frame = frameAtIndex(run, firstWhere(numbers.length, (index) => numbers[index] > number) - 1);
  return frame && number < frame.number + frame.count ? frame : null;
}

/** The frame at a moment, or the longest within `reach` seconds if there are many. @param {Run} run @param {number} at @returns {Frame | null} */
export function frameNear(run, at, reach = 0) {
  if (!run.frames) return null;
  const [spans, peaks] = [run.spans(run.frames.times.spans), run.floats(run.frames.times.peaks)];
  const [first, end] = touching(spans, { from: at - reach, to: at + reach });
  if (first >= end) return null;
  let longest = first;
  for (let index = first; index < end; index++) if (peaks[index] > peaks[longest]) longest = index;
  const exact = reach > 0 && end - first <= FEW_FRAMES ? frameNear(run, at) : null;
  return exact ?? frameAtIndex(run, longest);
}

/** A moment, or from one to another. @param {Run} run @param {number[]} moments */
export function when(run, ...moments) {
  const since = moments.map((at) => elapsed(at, 3)).join(" to ");
  const clock = moments.map((at) => timeOfDay(run.origin + at, 3)).join(" to ");
  return run.dated ? `${since} in · ${clock}` : `${since} in`;
}

/** @param {string[]} titles @param {(Node | string)[][]} rows */
function table(titles, rows) {
  /** @param {string} tag @param {(Node | string)[]} cells */
  const row = (tag, cells) => element("tr", [...cells.map((cell) => element(tag, [cell]))]);
  return rows.length > 0 ? element("table", [row("th", titles), ...rows.map((cells) => row("td", cells))]) : "";
}

/** What ran in a frame, costliest first. @param {Run} run @param {Frame} frame */
function operationsIn(run, frame) {
  const found = (run.frames?.operations ?? []).map(({ name, ...columns }) => {
    const spans = run.spans(columns.spans);
    const [first, end] = touching(spans, frame);
    let [launches, seconds, isSpread] = [0, 0, false];
    for (let index = first; index < end; index++) {
      const [from, to] = spans.subarray(2 * index);
      const share = to > from ? (Math.min(to, frame.to) - Math.max(from, frame.from)) / (to - from) : 1;
      const own = (run.floats(columns.launches)[index] * share) / frame.count;
      if (own <= 0) continue;
      launches += own;
      seconds += own * run.floats(columns.each)[index];
      isSpread ||= share < 1;
    }
    return { name, launches, seconds, isSpread };
  });
  return found.filter(({ launches }) => launches > 0).sort((a, b) => (b.seconds || 0) - (a.seconds || 0));
}

/** @param {Run} run @param {Frame} frame @returns {(Node | string)[]} */
export function describe(run, frame) {
  /** @param {number} seconds */
  const time = (seconds) => quantity(seconds, "seconds");
  const phases = (run.frames?.phases ?? []).flatMap(({ name, colour, values }) => {
    const seconds = run.floats(values)[frame.index];
    const share = `${Math.round((seconds / frame.seconds) * 100)} %`;
    return seconds > 0 ? [[element("span", [name], `key c${colour}`), time(seconds), share]] : [];
  });
  const operations = operationsIn(run, frame);
  const rows = operations.map(({ name, launches, seconds }) => [name, time(seconds), `${Number(launches.toFixed(1))}`]);
  const throttles = run.throttles.filter(({ felt, tracks }) => felt && valueAt(run, tracks, frame.middle) > 0);
  const remarks = [
    ...(run.frames?.hitches.find((hitch) => hitch.frame === frame.number)?.sentences ?? []),
    ...throttles.map(({ part, reason }) => `${part} was throttled (${reason}).`),
  ];
  const notes = [
    frame.count > 1 && `These are kept as their mean; the longest took ${time(frame.longest)}.`,
    operations.some(({ isSpread }) => isSpread) &&
      "Kernels are kept less finely here, so theirs are means over a longer time.",
    rows.length > MOST_OPERATIONS && `${rows.length - MOST_OPERATIONS} cheaper kernels are not shown.`,
    phases.length === 0 && "Only its length is known.",
  ];
  return [
    element("h3", [`${frame.name}: ${time(frame.seconds)}`]),
    element("p", [when(run, frame.from)], "note"),
    ...remarks.map((remark) => element("p", [remark])),
    element(
      "div",
      [
        table(["Phase", "Time", "Share"], phases),
        table(["Kernel", "Time", "Launches"], rows.slice(0, MOST_OPERATIONS)),
      ],
      "tables",
    ),
    ...notes.map((note) => (note ? element("p", [note], "note") : "")),
  ];
}
