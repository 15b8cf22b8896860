// The state of the charts (zoom, cursor and chosen frame), and what changes it.

import { Charts } from "./charts.js";
import { byId } from "./dom.js";
import { describe, frameAtIndex, frameNear, frameNumbered, when } from "./frame.js";
import { readView, writeView } from "./view.js";
import { quantity } from "./words.js";

const NARROWEST_SECONDS = 0.001;
/** On each side of a frame that a link names. */
const FRAMES_AROUND = 20;
/** How far a pointer may be from the long frame that it means. */
const REACH_PIXELS = 4;
/** Presses of an arrow key to cross the view, unless there are fewer frames. */
const STEPS_ACROSS = 100;

export class Explorer {
  /** @param {import("./unpack.js").Run} run */
  constructor(run) {
    this.run = run;
    this.view = readView();
    /** @type {number | null} */
    this.cursor = null;
    this.charts = new Charts(byId("charts"), run, this.view.log);
    this.followLink();
  }

  /** In seconds since the run's origin. */
  get stretch() {
    const { zoom } = this.view;
    const { origin, seconds } = this.run;
    return zoom && !this.isLost ? { from: zoom.from - origin, to: zoom.to - origin } : { from: 0, to: seconds };
  }

  get isLost() {
    const { zoom } = this.view;
    return zoom !== null && (zoom.to <= this.run.origin || zoom.from >= this.run.origin + this.run.seconds);
  }

  get length() {
    return this.stretch.to - this.stretch.from;
  }

  get chosen() {
    return frameNumbered(this.run, this.view.frame);
  }

  /** After an update, or a change of size or colours. */
  rebuild(run = this.run) {
    if (this.cursor !== null) this.cursor += this.run.origin - run.origin;
    this.run = run;
    this.charts.destroy();
    this.charts = new Charts(byId("charts"), run, this.view.log);
    this.draw();
  }

  /** Shows what the URL says. */
  followLink() {
    const wasLog = this.view.log;
    this.view = readView();
    if (this.view.log !== wasLog) this.rebuild();
    const frame = this.chosen;
    if (frame && !this.view.zoom) {
      const from = frameAtIndex(this.run, frame.index - FRAMES_AROUND)?.from ?? 0;
      this.zoomTo(from, frameAtIndex(this.run, frame.index + FRAMES_AROUND)?.to ?? this.run.seconds);
    } else this.draw();
    if (frame || this.view.zoom) document.querySelector(".chart")?.scrollIntoView();
  }

  draw() {
    const frame = this.chosen;
    this.charts.draw(this.stretch, frame);
    /** @type {HTMLInputElement} */ (byId("log")).checked = this.view.log;
    byId("frame").hidden = this.view.frame === null;
    const details = frame ? describe(this.run, frame) : [`${this.run.noun} ${this.view.frame} is not kept.`];
    byId("details").replaceChildren(...details);
    this.point(this.cursor);
  }

  /** @param {Partial<import("./view.js").View>} change */
  change(change) {
    Object.assign(this.view, change);
    if ("log" in change) this.rebuild();
    else this.draw();
    writeView(this.view, document.getElementById("freshness") && this.run.query);
  }

  /** @param {number | null} cursor */
  point(cursor) {
    this.cursor = cursor;
    const at = cursor ?? this.chosen?.middle ?? null;
    this.charts.read(at);
    const frame = at === null ? null : frameNear(this.run, at);
    const { from, to } = this.stretch;
    const moment = at === null ? when(this.run, from, to) : when(this.run, at);
    // A screen reader follows the cursor, but not every update of a live page.
    byId("moment").ariaLive = cursor === null ? "off" : "polite";
    byId("moment").textContent =
      this.isLost && at === null
        ? "The time in this link is not kept; this is all that is."
        : moment + (frame ? ` · ${frame.name}: ${quantity(frame.seconds, "seconds")}` : "");
  }

  /** The moment that a pointer means. @param {number} at */
  snapped(at) {
    const frame = frameNear(this.run, at, (REACH_PIXELS * this.length) / this.charts.width);
    return frame && (at < frame.from || at >= frame.to) ? frame.middle : at;
  }

  /** Keeps the length, and stays within the run. @param {number} from @param {number} to */
  zoomTo(from, to) {
    const { origin, seconds } = this.run;
    const length = Math.max(to - from, NARROWEST_SECONDS);
    const start = origin + Math.max(0, Math.min(from, seconds - length));
    this.change({ zoom: length < seconds ? { from: start, to: start + length } : null });
  }

  /** @param {number} factor */
  zoomBy(factor) {
    const { from, to } = this.stretch;
    const isShown = (/** @type {number | null | undefined} */ at) => at != null && at >= from && at <= to;
    const fixed = [this.cursor, this.chosen?.middle].find(isShown) ?? (from + to) / 2;
    this.zoomTo(fixed - (fixed - from) * factor, fixed + (to - fixed) * factor);
  }

  /** @param {number} share Of the view. */
  pan(share) {
    const { from, to } = this.stretch;
    if (this.view.zoom) this.zoomTo(from + share * this.length, to + share * this.length);
  }

  /** Moves the cursor, and the view with it if need be. @param {number} at */
  goTo(at) {
    const { from, to } = this.stretch;
    if (at < from || at > to) this.pan((at - (from + to) / 2) / this.length);
    this.point(at);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const at = this.cursor ?? this.chosen?.middle;
    if (at === undefined) return this.point(this.stretch.from + this.length / 2);
    const stride = this.length / STEPS_ACROSS;
    const here = frameNear(this.run, at);
    const next = here && frameAtIndex(this.run, here.index + direction);
    const goal = next && Math.abs(next.middle - at) > stride ? next.middle : at + direction * stride;
    this.goTo(Math.max(0, Math.min(goal, this.run.seconds - 1e-6)));
  }

  /** Opens the frame at the cursor. */
  choose() {
    this.change({ frame: this.cursor === null ? null : (frameNear(this.run, this.cursor)?.number ?? null) });
  }

  /** @param {1 | -1} direction */
  chooseNeighbour(direction) {
    const next = this.chosen && frameAtIndex(this.run, this.chosen.index + direction);
    if (!next) return;
    this.goTo(next.middle);
    this.change({ frame: next.number });
  }
}
