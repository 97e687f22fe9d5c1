// Step 6: scoring another file, and taking the tree away.

import { h } from "./dom.js";
import { openModel } from "./start.js";
import { complain, draw, request, store, upload } from "./store.js";
import { cellTable, count, counted, field, fileButton, fixed, message, select, textBox } from "./widgets.js";

const FILES = [
  ["model.json", "Model", "For “skewtree predict”, and for loading here. It keeps your locks and edits."],
  ["report.html", "Report", "One page for a reviewer, with figures, rules and curves."],
  ["rules.csv", "Rules", "A line for each leaf, for a spreadsheet."],
  ["tree.svg", "Picture", "For slides and documents."],
  ["rebuild.py", "Python that rebuilds this tree", "From your table, edit by edit."],
];
const PROGRAMS = [
  ["score.py", "Python module", "Scores a row, and needs no library."],
  ["model.onnx", "ONNX", "For a model server."],
  ["tree.dot", "Graphviz", "For your own drawing."],
];
const sql = { dialect: "sqlite", table: "data" };
const making = new Set();
let scoring = null;

async function download(name, savedAs = name) {
  making.add(name);
  draw();
  try {
    const response = await request(`download/${name}?${new URLSearchParams({ revision: store.tree.revision, ...sql })}`);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: savedAs });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (problem) {
    complain(problem);
  }
  making.delete(name);
  draw();
}

export async function score(file, reading = {}) {
  const { revision } = store.tree;
  const attempt = (scoring = { file, reading, revision });
  draw();
  await upload("score", file, { revision, reading: JSON.stringify(reading) }).then(
    (result) => (attempt.result = result),
    (problem) => (attempt.problem = problem),
  );
  draw();
}

function offer([name, title, words], ...controls) {
  return h("li.offer", { key: name }, h("div.grows", h("b", title), h("p.hint", words), controls),
    h("button", { onclick: () => making.has(name) || download(name), "aria-label": `Download ${name}` }, making.has(name) ? "Making…" : name));
}

export function exportPage() {
  const { editable } = store.tree;
  const sqlControls = h("div.row",
    field("Database", select(store.offers.dialects, sql.dialect, (dialect) => { sql.dialect = dialect; draw(); }, { id: "dialect" })),
    field("Table", textBox(sql.table, (name) => (sql.table = name), { id: "sql-table" })));
  return h("div.broad",
    h("div.row", h("h1.grows", "Put the tree to work"), fileButton("Load a saved model", openModel)),
    scoreCard(),
    h("div.pair.even",
      h("section.card", h("h2", "Keep and share"), h("ul.plain", FILES.slice(0, editable ? undefined : -1).map((file) => offer(file)))),
      h("section.card", h("h2", "Deploy"), h("ul.plain", offer(["score.sql", "SQL", "One query that gives the same answer for every row."], sqlControls), PROGRAMS.map((file) => offer(file))))));
}

function scoreCard() {
  const { file, reading, result, problem } = scoring?.revision === store.tree.revision ? scoring : {};
  const decisions = result?.decisions.map(([label, n]) => `${count(n)} ${label}`).join(", ");
  return h("section.card",
    h("div.row", h("div.grows", h("h2", "Score another file"), h("p.hint", "Choose or drop a table with the columns that the tree uses. You get it back with each row’s decision, leaf and probabilities.")),
      fileButton("Choose a file to score", (chosen) => score(chosen), result ? "" : "primary")),
    file && !result && !problem && h("p.working", `Scoring ${file.name}…`),
    problem && message("problem", problem, (fix) => score(file, fixed(reading, fix))),
    result && [
      result.notices.map((text) => message("notice", { text })),
      h("div.row", h("p.grows", { role: "status" }, h("b", result.name), `: ${counted(result.n_rows, "row")}${decisions && ` (${decisions})`}.`),
        h("button.primary", { onclick: () => download("scored.csv", `${result.name.replace(/\.[^.]*$/, "")}-scored.csv`) }, "Download the scores")),
      cellTable(result.head, "The first scored rows"),
    ]);
}
