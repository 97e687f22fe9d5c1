// What a committee asks of the results: gains, segments, and the comparison with the present policy.

import { h } from "./dom.js";
import { aboutTree, change, merged, store } from "./store.js";
import { awaited, cleared, field, message, own, picture, select, table } from "./widgets.js";

function setReview(changes) {
  store.project.review = merged(store.project.review, changes);
  change("set_review", { key: store.project.key, changes });
}

const columns = () => store.tree.table_columns.map((name) => [name, name]);

export function gainsCard(part, label) {
  return h("section.card", { id: "gains" }, h("h2", `Gains for ${label}`),
    awaited(aboutTree("gains", { part, label }), ({ lines: [header, ...lines], sentences, picture: svg }) => [
      h("p.hint", `From the riskiest rows down. ${sentences.join(" ")}`),
      picture(svg, `Capture, lift and saving against the share of rows, for ${label}`, "gains"),
      table(header, lines, { words: [0], label: "Gains" }),
    ], "Drawing…"));
}

export function segmentsCard(part) {
  const { by, reference } = store.project.review;
  const chosen = store.tree.table_columns.includes(by) ? by : null;
  const answer = chosen !== null && aboutTree("segments", { part, review: { by, reference } });
  const names = answer.value?.names ?? (reference ? [reference] : []);
  const cell = ([value, interval]) => [value, interval && h("div.hint", interval)];
  return h("section.card", { id: "segments" }, h("h2", "Segments"),
    h("p.hint", "How the model treats each kind of row, with 95% intervals. It need not use the column. Your choice goes into the report."),
    h("div.fields",
      field("Divide the rows by", select([[null, "Nothing"], ...columns()], chosen, (name) => setReview({ by: name, reference: null }))),
      chosen !== null && field("Reference segment", select([[null, "The largest"], ...names.map((name) => [name, name])], reference, (name) => setReview({ reference: name })))),
    answer && awaited(answer, ({ tables, notes }) => [
      Object.entries(tables).map(([title, [header, ...lines]]) =>
        [h("h3", title), table(header.map(([name]) => name), lines.map((line) => line.map(cell)), { words: [0], label: `${title} by segment` })]),
      notes.map((note) => h("p.hint", note)),
    ]));
}

export function againstCard(part) {
  const { review: { column, tree, meanings }, trees } = store.project;
  const options = [
    ...trees.filter(({ number }) => number !== store.tree.number).map(({ number, title }) => [number, `Model ${number}. ${title}`]),
    ...columns().map(([name]) => [name, `Column ${name}`]),
  ];
  const [chosen] = options.find(([value]) => value === (tree ?? column)) ?? [null];
  const choose = (value) => setReview({ tree: typeof value === "number" ? value : null, column: typeof value === "string" ? value : null, meanings: cleared(meanings) });
  const { value: values = [] } = typeof chosen === "string" ? aboutTree("values_to_match", { column }) : {};
  const decisions = [[null, "Choose…"], ...store.tree.decisions.map((name) => [name, name])];
  const meaning = (value) => (store.tree.decisions.includes(own(meanings, value)) ? meanings[value] : null);
  return h("section.card", { id: "against" }, h("h2", "Against the present policy"),
    h("p.hint", "That is a column with today’s decisions, or another model, such as one that you load. Your choice goes into the report."),
    h("div.fields",
      field("Present policy", select([[null, "None"], ...options], chosen, choose)),
      values.map((value) => field(`“${value}” stands for`, select(decisions, meaning(value), (decision) => setReview({ meanings: { [value]: decision } }))))),
    chosen !== null && values.every(meaning) && awaited(aboutTree("against", { part, review: { column, tree, meanings } }), ({ sentences, swaps, notices }) => [
      notices.map((text) => message("notice", { text })),
      h("p", sentences.join(" ")),
      swaps && table(swaps[0], swaps.slice(1), { words: [0, 1], label: "Swap sets" }),
    ]));
}
