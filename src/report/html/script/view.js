// What the reader has chosen to see, as the URL's fragment.

/**
 * @typedef {object} View
 * @property {import("./steps.js").Stretch | null} zoom On the clock of the run's origin, which a live run's start is not fixed on.
 * @property {number | null} frame
 * @property {boolean} log
 */

/** @returns {View} */
export function readView() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [from, to, frame] = ["from", "to", "frame"].map((name) => Number.parseFloat(fields.get(name) ?? ""));
  return {
    zoom: from < to && Number.isFinite(to - from) ? { from, to } : null,
    frame: Number.isInteger(frame) ? frame : null,
    log: fields.get("scale") === "log",
  };
}

/** @param {View} view @param {string | null} chosen A query, for a page that could come to be of another program. */
export function writeView({ zoom, frame, log }, chosen) {
  const fields = new URLSearchParams(zoom ? { from: String(zoom.from), to: String(zoom.to) } : {});
  if (frame !== null) fields.set("frame", String(frame));
  if (log) fields.set("scale", "log");
  const query = new URLSearchParams(location.search);
  if (chosen !== null && (zoom || frame !== null)) {
    for (const [label, value] of new URLSearchParams(chosen)) query.set(label, value);
  }
  const [search, hash] = [String(query), String(fields)];
  history.replaceState(null, "", (search ? `?${search}` : location.pathname) + (hash && `#${hash}`));
}
