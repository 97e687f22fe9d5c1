// Step 1: the columns, the target, and the rows to set aside.

import { h } from "./dom.js";
import { ask, complain, draw, setUp, store } from "./store.js";
import { cellTable, checkBox, count, counted, field, fixed, message, numberBox, own, percent, select, sum, table, textBox, without } from "./widgets.js";

const KINDS = [["numeric", "Number"], ["nominal", "Category"], ["ordinal", "Ordered category"], ["boolean", "Yes or no"], ["date", "Date"], ["ignore", "Do not use"]];
const MOST_COLUMNS = 200;
let ordering = null;
let filter = "";

const read = (changes) => setUp({ reading: { ...store.project.setup.reading, ...changes } });
const fix = (each) => read(fixed(store.project.setup.reading, each));
const setKind = (name, kind) => read({ kinds: { ...store.project.setup.reading.kinds, [name]: kind } });

export function dataPage() {
  const { problem, notices, table: found, name } = store.project;
  if (!found) {
    return h("div.narrow", h("h1", `${name} needs your help`), message("problem", problem, fix), readingOptions(true));
  }
  return h("div.split",
    h("div",
      h("h1", "Check the columns"),
      h("p.lead", `${counted(found.n_rows, "row")} and ${counted(found.columns.length, "column")}. Correct any kind that was guessed wrongly.`),
      problem && message("problem", problem),
      /\.(data|test)$/i.test(name) && !found.parts && message("notice", { text: "If this table has a .names file, choose or drop the two together." }),
      notices.map((notice) => message("notice", notice, fix)),
      h("details.card", h("summary", "First rows"), cellTable(found.head, "First rows")),
      readingOptions(false),
      columnTable(found.columns)),
    h("aside", targetCard(found), partsCard(found),
      h("a.button.primary.wide", { href: "#costs", "aria-disabled": !found.parts }, "Next: costs")),
    ordering && orderDialog());
}

function columnTable(columns) {
  const { target, weight, reading } = store.project.setup;
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const lines = matching.slice(0, MOST_COLUMNS).map((column) => {
    const { name, kind } = column;
    const role = name === target ? "target" : name === weight ? "weight" : "";
    const choose = (chosen) => (chosen === "ordinal" && kind !== "numeric" ? startOrdering(name) : setKind(name, chosen));
    return [
      [h("b.clipped", { title: name }, name), role && h("span.tag", role),
        column.identifier && h("span.tag.warning", "looks like an ID"),
        column.suspect && h("span.tag.warning", { title: "It predicts the target almost alone. Do not use it if it is known only afterwards." }, "suspiciously good")],
      h("div.row.tight", select(KINDS, kind, choose, { "aria-label": `Kind of ${name}` }),
        kind === "ordinal" && h("button.link", { onclick: () => startOrdering(name), "aria-label": `Order of ${name}` }, "order"),
        own(reading.kinds, name) && h("button.link", { onclick: () => read({ kinds: without(reading.kinds, name) }), "aria-label": `Reset ${name}` }, "reset")),
      column.missing ? percent(column.missing) : "",
      count(column.distinct),
      h("span.quiet.clipped", { title: column.values }, column.values),
    ];
  });
  const oninput = (event) => {
    filter = event.target.value;
    draw();
  };
  return h("section.card.columns",
    columns.length > 40 && field("Find a column", h("input", { type: "text", value: filter, oninput }),
      matching.length > MOST_COLUMNS && `The first ${MOST_COLUMNS} of ${count(matching.length)} are shown.`),
    table(["Column", "Kind", "Missing", "Distinct", "Values"], lines, { words: [0, 1, 4], label: "Columns" }));
}

function targetCard({ columns, classes, parts, n_rows: total }) {
  const { target, weight } = store.project.setup;
  const names = (some) => some.map(({ name }) => [name, name]);
  const labelled = parts ? sum(Object.values(parts)) : total;
  return h("section.card",
    field("Column to predict", select([[null, "Choose…"], ...names(columns)], target, (name) => setUp({ target: name }), { id: "target" })),
    classes.slice(0, 8).map(([label, n]) =>
      h("div.meter", h("span.clipped", label), h("span.track", h("span", { style: { width: `${(100 * n) / labelled}%` } })), h("span", `${count(n)} · ${percent(n / labelled)}`))),
    classes.length > 8 && h("p.hint", `And ${classes.length - 8} smaller classes.`),
    target !== null && !classes.length && h("p.hint", "This is a quantity, so the tree will predict a number."),
    labelled < total && h("p.hint", `${counted(total - labelled, "row")} without a target will be left out.`),
    field("Weight of each row", select([[null, "None: rows count the same"], ...names(columns.filter((c) => c.kind === "numeric" && c.name !== target))], weight, (name) => setUp({ weight: name }), { id: "weight" })));
}

function partsCard({ parts }) {
  const { setup } = store.project;
  const share = (name, label, hint) =>
    field(label, h("span.row.tight", numberBox(Math.round(1000 * setup[name]) / 10, (n) => setUp({ [name]: (n ?? 0) / 100 }), { id: name, min: 0, max: 90 }), "%", parts && h("span.quiet", counted(parts[name], "row"))), hint);
  return h("section.card",
    h("h2", "Rows to set aside"),
    share("held_out", "Held out", "Their cost is shown as you edit. Once it guides your edits, it is optimistic."),
    share("test", "Final test", "Hidden until you ask, for one honest figure at the end. Try 15% if you plan to edit."),
    parts && h("p.hint", `The tree learns from the other ${counted(parts.training, "row")}.`));
}

function readingOptions(open) {
  const { reading } = store.project.setup;
  const list = (name, label, hint, parse = String) =>
    field(label, textBox(reading[name].join("; "), (text) => read({ [name]: text.split(";").map((w) => w.trim()).filter(Boolean).map(parse) })), hint);
  const word = (name, label, hint) => field(label, textBox(reading[name], (text) => read({ [name]: text || null }), { placeholder: "Detect" }), hint);
  const pick = (name, label, options) => field(label, select([[null, "Detect"], ...options], reading[name], (value) => read({ [name]: value })));
  return h("details.card", { open }, h("summary", "How the file is read"),
    h("div.fields",
      list("sheet", "Sheets", "Names or numbers; separate with ;"),
      field("Header row", numberBox(reading.header === false ? 0 : reading.header, (n) => read({ header: n === 0 ? false : n }), { placeholder: "Detect", min: 0, step: 1 }), "0 if there is none"),
      list("skip_rows", "Rows to skip", "Separate with ;", Number),
      word("delimiter", "Separator", "One character, tab or space"),
      word("encoding", "Encoding", "Such as utf-8 or cp1250"),
      pick("decimal", "Decimal mark", [[".", "Point"], [",", "Comma"]]),
      pick("date_order", "Dates", [["dmy", "Day first"], ["mdy", "Month first"]]),
      pick("spellings", "Similar spellings", [["merge", "Merge"], ["keep", "Keep apart"]]),
      list("na", "Words for missing", "Separate with ;"),
      list("not_na", "Words that are values", "Such as NA for Namibia")),
    h("div.row", checkBox("Read the last rows even if they look like totals", reading.keep_footer, (on) => read({ keep_footer: on })),
      Object.keys(reading.kinds).length > 0 && h("button", { onclick: () => read({ kinds: {} }) }, "Reset all kinds")));
}

async function startOrdering(name) {
  try {
    ordering = { name, levels: await ask("levels", { column: name }) };
    draw();
    queueMicrotask(() => document.querySelector("dialog").showModal());
  } catch (problem) {
    complain(problem);
  }
}

function orderDialog() {
  const { name, levels } = ordering;
  const close = () => {
    ordering = null;
    draw();
  };
  const mover = (place, step, sign, words) => {
    const onclick = ({ target }) => {
      if (levels[place + step] === undefined) return;
      levels.splice(place + step, 0, ...levels.splice(place, 1));
      draw();
      queueMicrotask(() => target.focus());
    };
    return h("button", { onclick, "aria-label": `Move ${levels[place]} ${words}` }, sign);
  };
  return h("dialog", { oncancel: close, "aria-label": "Order of levels" },
    h("h2", `Put ${name} in order`), h("p.hint", "From lowest to highest."),
    h("ol.plain", levels.map((level, place) => h("li.row", { key: level }, h("span.grows", level), mover(place, -1, "↑", "up"), mover(place, 1, "↓", "down")))),
    h("div.row", h("button.primary", { onclick: () => { setKind(name, levels); close(); } }, "Use this order"), h("button", { onclick: close }, "Cancel")));
}
