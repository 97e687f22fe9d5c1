// Step 1: the columns, the target, and the rows to set aside.

import { h } from "./dom.js";
import { ask, complain, draw, keptApart, setUp, store } from "./store.js";
import { accept, cellTable, checkBox, cleared, count, counted, field, fixing, message, numberBox, own, percent, refuse, select, table, tabs, textBox } from "./widgets.js";

const KINDS = [["numeric", "Number"], ["nominal", "Category"], ["ordinal", "Ordered category"], ["boolean", "Yes or no"], ["date", "Date"], ["ignore", "Do not use"]];
const MOST_COLUMNS = 200;
const shown = keptApart(() => ({ ordering: null, filter: "" }));

const read = (changes) => setUp({ reading: changes });
const fix = (each) => read(fixing(store.project.setup.reading, each));
const setKind = (name, kind) => read({ kinds: { [name]: kind } });

export function dataPage() {
  const { problem, notices, table: found, name } = store.project;
  if (!found) {
    return h("div.narrow", h("h1", `${name} needs your help`), message("problem", problem, fix), sheetButtons(), readingOptions(true));
  }
  return h("div.split",
    h("div",
      h("h1", "Check the columns"),
      h("p.lead", `${counted(found.n_rows, "row")} and ${counted(found.columns.length, "column")}. Correct any kind that was guessed wrongly.`),
      sheetButtons(),
      problem && message("problem", problem),
      /\.(data|test)$/i.test(name) && !found.parts && message("notice", { text: "If this table has a .names file, choose or drop the two together." }),
      notices.map((notice) => message("notice", notice, fix)),
      h("details.card", h("summary", "First rows"), cellTable(found.head, "First rows")),
      readingOptions(false),
      columnTable(found.columns)),
    h("aside", targetCard(found), partsCard(found),
      h("a.button.primary.wide", { href: "#costs", "aria-disabled": !found.parts }, "Next: costs")),
    shown().ordering && orderDialog());
}

function sheetButtons() {
  const { sheets, setup: { reading } } = store.project;
  const chosen = reading.sheet.length === 1 ? reading.sheet[0] : null;
  return sheets.length > 1 && h("div.row.sheets", h("span.label", "Sheet"), tabs("Sheets", sheets.map((name) => [name, name]), chosen, (name) => read({ sheet: [name] })));
}

function columnTable(columns) {
  const { setup, table: { roles } } = store.project;
  const [{ reading }, searchable] = [setup, columns.length > 40];
  const filter = searchable ? shown().filter : "";
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const lines = matching.slice(0, MOST_COLUMNS).map((column) => {
    const { name, kind } = column;
    const role = ["target", "weight", "group", "time", "count"].find((each) => setup[each] === name) ?? (roles.includes(name) && "cost");
    const choose = (chosen) => (chosen === "ordinal" && kind !== "numeric" ? startOrdering(name) : setKind(name, chosen));
    return [
      [h("b", name), role && h("span.tag", role),
        column.identifier && h("span.tag.warning", "looks like an ID"),
        column.suspect && h("span.tag.warning", { title: "It predicts the target almost alone. Do not use it if it is known only afterwards." }, "suspiciously good")],
      h("div.row.tight", select(KINDS, kind, choose, { "aria-label": `Kind of ${name}` }),
        kind === "ordinal" && h("button.link", { onclick: () => startOrdering(name), "aria-label": `Order of ${name}` }, "order"),
        own(reading.kinds, name) && h("button.link", { onclick: () => setKind(name, null), "aria-label": `Reset ${name}` }, "reset")),
      column.missing ? percent(column.missing) : "",
      count(column.distinct),
      h("span.quiet.clipped", { title: column.values }, column.values),
    ];
  });
  const oninput = (event) => {
    shown().filter = event.target.value;
    draw();
  };
  return h("section.card.columns",
    searchable && field("Find a column", h("input", { type: "text", value: filter, oninput }),
      matching.length > MOST_COLUMNS && `The first ${MOST_COLUMNS} of ${count(matching.length)} are shown.`),
    table(["Column", "Kind", "Missing", "Distinct", "Values"], lines, { words: [0, 1, 4], label: "Columns" }));
}

function targetCard({ columns, classes, n_rows: total, n_labelled: labelled }) {
  const { setup, priced_targets: priced } = store.project;
  const names = (some) => some.map(({ name }) => [name, name]);
  const role = (name, label, none, kinds, hint) =>
    field(label, select([[null, none], ...names(columns.filter((c) => c.name !== setup.target && (!kinds || kinds.includes(c.kind) || c.name === setup[name])))], setup[name], (column) => setUp({ [name]: column }), { id: name }), hint);
  const given = ["group", "time", "count"].filter((name) => setup[name]).length;
  return h("section.card",
    field("Column to predict", select([[null, "Choose…"], ...names(columns)], setup.target, (name) => setUp({ target: name }), { id: "target" })),
    classes.slice(0, 8).map(([label, n]) =>
      h("div.meter", h("span", label), h("span.track", h("span", { style: { width: `${(100 * n) / labelled}%` } })), h("span", `${count(n)} · ${percent(n / labelled)}`))),
    classes.length > 8 && h("p.hint", `And ${classes.length - 8} smaller classes.`),
    setup.count && classes.length > 0 && h("p.hint", "These count the table’s rows, and not their cases."),
    setup.target && !classes.length && h("p.hint", "This is a quantity, so the tree will predict a number."),
    labelled < total && h("p.hint", `${counted(total - labelled, "row")} without a target will be left out.`),
    classes.length > 0 && priced.length > 0 && message("notice", { text: `The costs that you typed stay with ${priced.at(-1)}. What do mistakes about ${setup.target} cost? Say so in the next step.` }),
    role("weight", "Weight of each row", "None: rows count the same", ["numeric"]),
    h("details", h("summary", "Groups, times and counts", h("span.quiet", given ? ` · ${given} set` : " · optional")),
      role("group", "Group of each row", "None: rows are independent", null, "Such as a patient or a customer. A group is set aside whole."),
      role("time", "Time of each row", "None", ["date", "numeric", "ordinal"], "The latest rows are set aside."),
      role("count", "Cases in each row", "One", ["numeric"], "For a table of totals.")));
}

function partsCard({ parts, unit, n_labelled: labelled, n_divided: divided }) {
  const { setup } = store.project;
  const share = (name, label, hint) =>
    field(label, h("span.row.tight", numberBox(Math.round(1e6 * setup[name]) / 1e4, (n) => setUp({ [name]: (n ?? 0) / 100 }), { id: name, min: 0, max: 90 }), "%", parts && h("span.quiet", counted(parts[name], unit))), hint);
  return h("section.card",
    h("h2", "Rows to set aside"),
    share("held_out", "Held out", "Their cost is shown as you edit. Once it guides your edits, it is optimistic."),
    share("test", "Final test", "Hidden until you ask, for one honest figure at the end. Try 15% if you plan to edit."),
    parts && h("p.hint", `The tree learns from the other ${counted(parts.training, unit)}.`),
    parts && divided < labelled && h("p.hint", `${counted(labelled - divided, "later row")} of groups that began in an earlier part will be left out.`));
}

/** Row numbers such as `2, 3` or `2-5; 9`. */
function takeRowsToSkip({ target }) {
  const ranges = target.value.split(/[,;\s]+/).filter(Boolean).map((word) => /^([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?$/.exec(word));
  const lengths = ranges.map((range) => range && (range[2] ?? range[1]) - range[1] + 1);
  if (!lengths.every((length) => length >= 1 && length <= 1000)) return refuse(target, `“${target.value}” was not taken. Type row numbers, such as 2, 3, 7-9.`);
  accept();
  read({ skip_rows: ranges.flatMap((range, place) => Array.from({ length: lengths[place] }, (_, step) => Number(range[1]) + step)) });
}

function readingOptions(open) {
  const { reading } = store.project.setup;
  const list = (name, label, hint) =>
    field(label, textBox(reading[name].join("; "), (text) => read({ [name]: text.split(";").map((w) => w.trim()).filter(Boolean) })), hint);
  const word = (name, label, hint) => field(label, textBox(reading[name], (text) => read({ [name]: text || null }), { placeholder: "Detect" }), hint);
  const pick = (name, label, options) => field(label, select([[null, "Detect"], ...options], reading[name], (value) => read({ [name]: value })));
  return h("details.card", { open }, h("summary", "How the file is read"),
    h("div.fields",
      list("sheet", "Sheets", "To join several, separate with ;"),
      field("Header row", numberBox(reading.header === false ? 0 : reading.header, (n) => read({ header: n === 0 ? false : n }), { placeholder: "Detect", min: 0, whole: true }), "0 if there is none"),
      field("Rows to skip", textBox(reading.skip_rows.join(", "), null, { onchange: takeRowsToSkip }), "Such as 2, 3, 7-9"),
      word("delimiter", "Separator", "One character, tab or space"),
      word("encoding", "Encoding", "Such as utf-8 or cp1250"),
      pick("decimal", "Decimal mark", [[".", "Point"], [",", "Comma"]]),
      pick("date_order", "Dates", [["dmy", "Day first"], ["mdy", "Month first"]]),
      field("Two-digit years from", numberBox(reading.first_year, (year) => read({ first_year: year }), { placeholder: "Detect", min: 1000, max: 9899, whole: true })),
      pick("spellings", "Similar spellings", [["merge", "Merge"], ["keep", "Keep apart"]]),
      list("na", "Words for missing", "Separate with ;"),
      list("not_na", "Words that are values", "Such as NA for Namibia"),
      list("same_unit", "Columns whose units do not matter", "Separate with ;")),
    checkBox("Leave out rows with too many or too few cells", reading.skip_uneven, (on) => read({ skip_uneven: on })),
    h("div.row", checkBox("Read the last rows even if they look like totals", reading.keep_footer, (on) => read({ keep_footer: on })),
      Object.keys(reading.kinds).length > 0 && h("button", { onclick: () => read({ kinds: cleared(reading.kinds) }) }, "Reset all kinds")));
}

async function startOrdering(name) {
  try {
    shown().ordering = { name, levels: await ask("levels", { column: name }) };
    draw();
  } catch (problem) {
    complain(problem);
  }
}

function orderDialog() {
  const { name, levels } = shown().ordering;
  const close = () => {
    shown().ordering = null;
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
