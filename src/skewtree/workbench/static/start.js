// Opening a file, or earlier work.

import { h } from "./dom.js";
import { change, forgetAnswers, goTo, known, open, store } from "./store.js";
import { counted, fileButton } from "./widgets.js";

function arrive(succeeded) {
  forgetAnswers();
  if (succeeded) goTo(store.tree ? "tree" : "data");
}

export const openModel = (file) => open("model", file).then(arrive);
export const openTable = (file, names) => open("table", file, names).then(arrive);

function forget({ key, name, trees }) {
  if (confirm(`Delete the workbench’s copy of ${name}, with its ${counted(trees, "tree")}? Your own file stays.`)) {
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
          h("button.link.grows", { onclick: () => change("resume", { key: each.key }).then(arrive) }, each.name),
          h("span.quiet", `${counted(each.trees, "tree")} · ${new Date(1000 * each.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`),
          h("button", { onclick: () => forget(each), "aria-label": `Delete ${each.name}` }, "Delete"))))));
}
