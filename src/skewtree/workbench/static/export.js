// Step 6: scoring another file, and taking the tree away.

import { h } from "./dom.js";
import { download, making, onThisTree, useOn } from "./files.js";
import { monitorCard } from "./monitoring.js";
import { openModel } from "./start.js";
import { change, draw, merged, open, store } from "./store.js";
import { cellTable, checkBox, count, counted, field, fileButton, fixing, message, numberBox, select, textBox } from "./widgets.js";

const FILES = [
  ["model.json", "Model", "For “skewtree predict”, and for loading here. It keeps your locks and edits."],
  ["report.html", "Report", "One page for a reviewer, with figures, rules and curves."],
  ["rules.csv", "Rules", "A line for each leaf, for a spreadsheet."],
  ["points.csv", "Points", "A line for each band of the card.", ({ form }) => form === "card"],
  ["tree.txt", "Text", "The costs and the model, as “skewtree show” prints them."],
  ["tree.svg", "Picture", "For documents. It stays sharp at any size."],
  ["tree.png", "Picture as pixels", "For slides and mail."],
  ["rebuild.py", "Python that rebuilds this model", "From your table, edit by edit.", ({ cost }) => cost],
];
const PROGRAMS = [
  ["score.py", "Python module", "Scores a row, and needs no library."],
  ["score.xlsx", "Excel workbook", "Its formulas score the rows that you paste in."],
  ["model.pmml", "PMML", "For SAS, SPSS, KNIME and Java scoring engines."],
  ["model.onnx", "ONNX", "For a model server."],
  ["tree.dot", "Graphviz", "For your own drawing.", ({ form }) => form !== "card"],
];
const options = { dialect: "sqlite", table: "data", prefix: "", reasons: false };
const scoring = onThisTree(() => ({ wanted: { reasons: false, top: null, action: null, amount: null }, columns: [], last: null }));

/** Without a `file`, it scores the table that is open. */
export function score(file, names = null, reading = {}) {
  scoring().last = useOn("score", { file, names, reading }, { wanted: JSON.stringify(scoring().wanted) });
}

function set(changes) {
  Object.assign(options, changes);
  draw();
}

function offer([name, title, words], ...controls) {
  return h("li.offer", { key: name }, h("div.grows", h("b", title), h("p.hint", words), controls),
    h("button", { onclick: () => making.has(name) || download(name, name, options), "aria-label": `Download ${name}` }, making.has(name) ? "Making…" : name));
}

export function exportPage() {
  const offers = (files) => files.filter(([, , , suits]) => !suits || suits(store.tree)).map((file) => offer(file));
  const sqlControls = h("div.row",
    field("Database", select(store.offers.dialects, options.dialect, (dialect) => set({ dialect }), { id: "dialect" })),
    field("Table", textBox(options.table, (table) => set({ table }), { id: "sql-table" })),
    field("Prefix of new columns", textBox(options.prefix, (prefix) => set({ prefix }))));
  return h("div.broad",
    h("div.row", h("h1.grows", "Put the model to work"), fileButton("Load a saved model", openModel)),
    scoreCard(),
    h("div.pair.even",
      h("section.card", h("h2", "Keep and share"), h("ul.plain", offers(FILES))),
      h("section.card", h("h2", "Deploy"),
        h("div.row", checkBox("The exports also give three reasons", options.reasons, (reasons) => set({ reasons }))),
        h("ul.plain", offer(["score.sql", "SQL", "One query that gives the same answer for every row."], sqlControls), offers(PROGRAMS)))),
    codesCard(),
    monitorCard());
}

function codesCard() {
  const { key, codes } = store.project;
  const rescore = (changed) => {
    const { file, names, reading } = scoring().last?.given ?? {};
    if (changed && reading) score(file, names, reading);
  };
  return h("section.card",
    h("div.row",
      h("div.grows", h("h2", "Reason codes"),
        h("p.hint", codes ? `${counted(codes.n_lines, "line")} from ${codes.name} word the reasons in scored files, SQL, Python and a card’s PMML.` : "To give reasons in your own words, choose a table with the columns code, wording, and column or condition.")),
      codes && h("button", { onclick: () => change("drop_codes", { key }).then(rescore) }, "Remove the codes"),
      fileButton("Choose a table of reason codes", (file) => open("codes", file, null, { revision: store.tree.revision }).then(rescore))));
}

function scoreCard() {
  const { last, wanted } = scoring();
  const { given: { file, names, reading } = {}, result, problem } = last ?? {};
  const decisions = result?.decisions.map(([label, n]) => `${count(n)} ${label}`).join(", ");
  const fix = (each) => score(file, names, merged(reading, fixing(reading, each)));
  const want = (changes) => {
    Object.assign(wanted, changes);
    if (last) score(file, names, reading);
    draw();
  };
  const columns = (scoring().columns = result?.columns ?? scoring().columns);
  const named = (some) => some.map((name) => [name, name]);
  return h("section.card",
    h("div.row", h("div.grows", h("h2", "Score a file"), h("p.hint", "Choose or drop a table with the columns that the model uses. You get it back with each row’s decision, leaf and probabilities. Your own table also gets the part that each row was in.")),
      store.project.table && h("button", { onclick: () => score(null) }, "Score this table"),
      fileButton("Choose a file to score", (chosen, described) => score(chosen, described), result ? "" : "primary")),
    checkBox("Add each row’s three main reasons", wanted.reasons, (reasons) => want({ reasons })),
    last && store.tree.decisions.length > 0 && h("div.fields",
      field("Length of a work queue", numberBox(wanted.top, (top) => want({ top }), { min: 1, whole: true, placeholder: "All rows" }), "The rows where acting saves most"),
      wanted.top && [
        field("Action of the queue", select([[null, "The usual"], ...named(store.tree.decisions)], wanted.action, (action) => want({ action })), "That with a capacity, or against the risk"),
        field("Amount at stake", select([[null, "The same for all"], ...named(columns)], wanted.amount, (amount) => want({ amount }))),
      ]),
    last && !result && !problem && h("p.working", `Scoring ${file?.name ?? store.project.name}…`),
    problem && message("problem", problem, fix),
    result && [
      result.notices.map((notice) => message("notice", notice, fix)),
      h("div.row", h("p.grows", { role: "status" }, h("b", result.name), `: ${counted(result.n_rows, "row")}${decisions && ` (${decisions})`}.`),
        h("button.primary", { onclick: () => download("scored.csv", `${result.name.replace(/\.[^.]*$/, "")}-scored.csv`, { ticket: result.ticket }) }, "Download the scores")),
      cellTable(result.head, "The first scored rows"),
    ]);
}
