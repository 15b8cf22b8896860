// Starts the list of programs.

import { byId } from "./dom.js";
import { keepUpToDate, takeParts } from "./live.js";

// In place of an unknown program's report, the list stands still: an update could only be that report.
if (location.pathname.endsWith("/")) keepUpToDate(takeParts);
else byId("freshness").remove();
