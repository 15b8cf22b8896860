// Starts the report.

import { byId, localizeDates } from "./dom.js";
import { Explorer } from "./explorer.js";
import { listen } from "./input.js";
import { keepUpToDate, takeParts } from "./live.js";
import { unpack } from "./unpack.js";

/** @type {Explorer | undefined} */
let explorer;

/** @param {Document} page This one, or an update. */
async function show(page) {
  const run = await unpack(page);
  if (page !== document) takeParts(page);
  document.body.classList.add("scripted");
  byId("timeline").hidden = !run;
  if (!run) return;
  if (explorer) return explorer.rebuild(run);
  explorer = new Explorer(run);
  listen(explorer);
}

localizeDates(document);
await show(document);
keepUpToDate(show, () => byId("charts").classList.contains("dragged"));
