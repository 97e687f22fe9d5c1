// Opening a file, or earlier work.

import { h } from "./dom.js";
import { question } from "./question.js";
import { change, forgetAnswers, goTo, known, open, refresh, store } from "./store.js";
import { counted, fileButton } from "./widgets.js";

function arrive(succeeded) {
  forgetAnswers();
  if (succeeded) goTo(store.tree ? "tree" : "data");
}

export const openModel = (file) => open("model", file).then(arrive);
export const openTable = (file, names) => leaving(() => open("table", file, names));

/** Only one table is open at a time, so turning to another ends a fit, even that of another tab. */
async function leaving(turn) {
  await refresh();
  const { job, name } = store.project ?? {};
  if (job?.running && !(await question("Stop the fit?", `A fit of ${name} is running. Opening another table stops it.`, [[true, "Stop it and open"]]))) return;
  arrive(await turn());
}

function resume(key) {
  return key === store.project?.key ? arrive(true) : leaving(() => change("resume", { key }));
}

async function forget({ key, name, trees }) {
  if (await question(`Delete the work on ${name}?`, `That is the workbench’s copy, with its ${counted(trees, "tree")}. Your own file stays.`, [[true, "Delete"]])) {
    change("forget", { key }).then(forgetAnswers).then(() => known("projects"));
  }
}

export function startPage() {
  const earlier = known("projects", {}).value ?? [];
  return h("div.narrow",
    h("section.drop",
      h("h1", "Start with a table"),
      h("p", "Drop a CSV, Excel, Parquet or ARFF file anywhere on this page. It needs a row for each case, and a column with the outcome to predict."),
      store.waiting > 0
        ? h("p.working", "Reading…")
        : h("div.row", fileButton("Open a table", openTable, "primary"), fileButton("Load a saved model", openModel)),
      h("p.hint", `Nothing leaves this computer. Your work and a copy of the table are kept in ${store.offers.folder}.`)),
    earlier.length > 0 && h("section.card", h("h2", "Earlier work"),
      h("ul.plain", earlier.map((each) =>
        h("li.row", { key: each.key },
          h("button.link.grows", { onclick: () => resume(each.key) }, each.name),
          h("span.quiet", `${counted(each.trees, "tree")} · ${new Date(1000 * each.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`),
          h("button", { onclick: () => forget(each), "aria-label": `Delete ${each.name}` }, "Delete"))))));
}
