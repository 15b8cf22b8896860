// Mouse, touch, keys and buttons, turned into the explorer's actions.

import { MARGIN } from "./charts.js";
import { byId } from "./dom.js";

/** A shorter drag is a click. */
const LEAST_DRAG_PIXELS = 8;

/** @param {import("./explorer.js").Explorer} explorer */
function listenToPointer(explorer) {
  const holder = byId("charts");
  /** @type {number | null} */
  let pressedAt = null;
  /** From 0 at the plots' left edge to 1 at their right. @param {MouseEvent} event */
  const shareOf = (event) => {
    const pixels = event.clientX - holder.getBoundingClientRect().left - MARGIN.left;
    return Math.max(0, Math.min(pixels / explorer.charts.width, 1 - 1e-9));
  };
  /** @param {number} share */
  const timeAt = (share) => explorer.stretch.from + share * explorer.length;
  /** @param {MouseEvent} event */
  const isOnPlot = ({ target }) => target instanceof Element && target.closest(".plot") !== null;
  const release = () => {
    pressedAt = null;
    holder.classList.remove("dragged");
    holder.style.removeProperty("--drag-width");
  };
  holder.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary || !isOnPlot(event)) return;
    pressedAt = shareOf(event);
    holder.classList.add("dragged");
    holder.setPointerCapture(event.pointerId);
  };
  holder.onpointermove = (event) => {
    const share = shareOf(event);
    explorer.point(explorer.snapped(timeAt(share)));
    if (pressedAt === null) return;
    holder.style.setProperty("--drag-from", `${Math.min(share, pressedAt) * 100}%`);
    holder.style.setProperty("--drag-width", `${Math.abs(share - pressedAt) * 100}%`);
  };
  holder.onpointerup = (event) => {
    if (pressedAt === null) return;
    const [from, to] = [pressedAt, shareOf(event)].sort((a, b) => a - b);
    release();
    if ((to - from) * explorer.charts.width >= LEAST_DRAG_PIXELS) {
      explorer.point(null);
      explorer.zoomTo(timeAt(from), timeAt(to));
    } else {
      explorer.point(explorer.snapped(timeAt(shareOf(event))));
      explorer.choose();
    }
  };
  holder.onpointercancel = release;
  // A finger leaves as soon as it has tapped.
  holder.onpointerleave = (event) => event.pointerType === "mouse" && explorer.point(null);
  holder.ondblclick = () => explorer.change({ zoom: null, frame: null });
}

/** @param {import("./explorer.js").Explorer} explorer */
export function listen(explorer) {
  listenToPointer(explorer);
  const buttons = {
    earlier: () => explorer.pan(-0.5),
    later: () => explorer.pan(0.5),
    "zoom-in": () => explorer.zoomBy(0.5),
    "zoom-out": () => explorer.zoomBy(2),
    reset: () => explorer.change({ zoom: null }),
    log: () => explorer.change({ log: !explorer.view.log }),
    previous: () => explorer.chooseNeighbour(-1),
    next: () => explorer.chooseNeighbour(1),
    close: () => explorer.change({ frame: null }),
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ArrowLeft: () => explorer.step(-1),
    ArrowRight: () => explorer.step(1),
    Enter: () => explorer.choose(),
    Escape: buttons.close,
    "+": buttons["zoom-in"],
    "=": buttons["zoom-in"],
    "-": buttons["zoom-out"],
    0: buttons.reset,
  };
  byId("timeline").onkeydown = (event) => {
    const isForControl = event.key === "Enter" && event.target !== byId("charts");
    const action = keys[event.key];
    if (!action || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  addEventListener("hashchange", () => explorer.followLink());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => explorer.rebuild());
  new ResizeObserver(() => {
    const width = byId("charts").clientWidth - MARGIN.left - MARGIN.right;
    if (width > 0 && width !== explorer.charts.width) explorer.rebuild();
  }).observe(byId("controls"));
}
