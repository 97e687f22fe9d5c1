// Whether a new file's rows have drifted from those that the model learned from.

import { h } from "./dom.js";
import { download, onThisTree, useOn } from "./files.js";
import { merged } from "./store.js";
import { field, fileButton, fixing, message, picture, select, table } from "./widgets.js";

const PERIODS = ["day", "week", "month", "quarter", "year"];
const shown = onThisTree(() => ({ last: null, columns: [] }));

function monitor(given) {
  const { by, period } = given;
  shown().last = useOn("monitor", given, { period, ...(by !== null && { by }) });
}

export function monitorCard() {
  const { last } = shown();
  const { given, result, problem } = last ?? {};
  const again = (changes) => monitor({ ...given, ...changes });
  const fix = (each) => again({ reading: merged(given.reading, fixing(given.reading, each)) });
  const start = (file, names) => {
    shown().columns = [];
    monitor({ file, names, reading: {}, by: null, period: "month" });
  };
  const columns = (shown().columns = result?.columns ?? shown().columns);
  return h("section.card", { id: "monitoring" },
    h("div.row", h("div.grows", h("h2", "Monitor a new file"), h("p.hint", "See whether its rows have drifted from the training rows. If it has the outcomes, they are judged too.")),
      fileButton("Choose a file to monitor", start)),
    columns.length > 0 && h("div.fields",
      field("Periods by", select([[null, "None: the whole file"], ...columns.map((name) => [name, name])], given.by, (by) => again({ by }))),
      result?.is_dated && field("Length of a period", select(PERIODS.map((name) => [name, name]), given.period, (period) => again({ period })))),
    last && !result && !problem && h("p.working", `Reading ${given.file.name}…`),
    problem && message("problem", problem, fix),
    result && [
      result.notices.map((notice) => message("notice", notice, fix)),
      h("div.row", h("p.grows", { role: "status", class: result.alarm ? "worse" : "better" }, h("b", `${result.name}: ${result.verdict}`)),
        h("button", { onclick: () => download("monitoring.html", "monitoring.html", { ticket: result.ticket }) }, "Download the page")),
      h("ul", result.findings.map((line) => h("li", line))),
      result.picture && picture(result.picture, "Stability, decisions and outcomes, period by period", "gains"),
      table(result.lines[0], result.lines.slice(1), { words: [0], label: "Periods" }),
    ]);
}
