// Keeps a live page up to date: it asks for the page again, and takes the parts that changed.

import { all, byId, localizeDates } from "./dom.js";
import { elapsed } from "./words.js";

const SHORTEST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 15000;
/** An update is followed by a pause of this many times its length, so that an open page costs a small board little. */
const PAUSE_FACTOR = 10;
const PATIENCE_MS = 15000;

/** The page anew, or why it could not be had. @returns {Promise<Document | string>} */
async function fetchPage() {
  try {
    const response = await fetch(location.origin + location.pathname + location.search, {
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.status === 404) return "The exporter does not have this program now";
    if (response.status === 429) return "The exporter is busy";
    if (!response.ok) return `The exporter is not answering (HTTP ${response.status})`;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("freshness") ? page : "Something else answers in the exporter's place";
  } catch {
    return "The exporter is not answering";
  }
}

/** @param {Document} page */
export function takeParts(page) {
  localizeDates(page);
  document.title = page.title;
  for (const part of all("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.isEqualNode(part)) continue;
    const focused = part.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    part.replaceChildren(...fresh.childNodes);
    const link = all("a", part).find((each) => each.getAttribute("href") === focused);
    link?.focus({ preventScroll: true });
  }
}

/**
 * @param {(page: Document) => Promise<void> | void} show
 * @param {() => boolean} isInUse Whether an update would pull something from under the reader's hand.
 */
export function keepUpToDate(show, isInUse = () => false) {
  if (!document.getElementById("freshness")) return;
  const button = byId("pause");
  let [shownAt, paused, trouble] = [Date.now(), false, ""];
  const tell = () => {
    const age = elapsed(Math.max(0, Date.now() - shownAt) / 1000, 0);
    byId("age").textContent = `${paused ? "Paused" : trouble || "Live"} · updated ${age} ago`;
    byId("freshness").classList.toggle("gone", trouble !== "" && !paused);
    button.textContent = paused ? "Resume" : "Pause";
  };
  const isWanted = () => !paused && !document.hidden && !isInUse() && getSelection()?.type !== "Range";
  const update = async () => {
    const began = Date.now();
    try {
      if (!isWanted()) return;
      const page = await fetchPage();
      trouble = typeof page === "string" ? page : "";
      if (typeof page === "string" || !isWanted()) return;
      await show(page);
      shownAt = Date.now();
    } finally {
      tell();
      setTimeout(update, Math.min(Math.max((Date.now() - began) * PAUSE_FACTOR, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS));
    }
  };
  button.hidden = false;
  button.onclick = () => {
    paused = !paused;
    tell();
  };
  tell();
  setInterval(tell, 1000);
  setTimeout(update, SHORTEST_PAUSE_MS);
}
