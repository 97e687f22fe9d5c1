// Small parts that several pages use, and numbers in words.

import { h } from "./dom.js";

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: 1 });
export const counted = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const own = (mapping, key) => (Object.hasOwn(mapping, key) ? mapping[key] : undefined);

export function without(mapping, key) {
  return Object.fromEntries(Object.entries(mapping).filter(([name]) => name !== key));
}

export function amount(value) {
  if (value == null) return "–";
  if (Math.abs(value) >= 1e4) return count(Math.round(value));
  return value === 0 ? "0" : value.toPrecision(4);
}

/** With more digits where fewer would pass a small chance off as none. */
export function percent(share) {
  if (share == null) return "–";
  const nearest = Math.min(share, 1 - share);
  return `${(100 * share).toFixed(nearest > 1e-12 ? Math.max(1, -2 - Math.floor(Math.log10(nearest))) : 0)}%`;
}

/** How a cost differs from the present one. Lower is better. */
export function difference(now, before) {
  if (now == null || Math.abs(now - before) <= 1e-9 * Math.abs(before)) return h("span.same", now != null && "same");
  const gap = Number(Math.abs(now - before).toPrecision(2));
  return h("span", { class: now < before ? "better" : "worse" }, now < before ? `▼ −${gap}` : `▲ +${gap}`);
}

/** A tree's held-out cost, unless that is of other rows or in another unit than the present ones. */
export function heldOut({ held_out_cost: cost, comparable }) {
  return cost == null ? "" : comparable ? amount(cost) : "other setup";
}

export function field(label, control, hint) {
  return h("label.field", h("span.label", label), control, hint && h("span.hint", hint));
}

/** `options` are `[value, words]`, and `choose` gets the value itself. */
export function select(options, chosen, choose, props = {}) {
  return h(
    "select",
    { value: String(options.findIndex(([value]) => value === chosen)), onchange: (e) => choose(options[e.target.value][0]), ...props },
    options.map(([, words], place) => h("option", { value: String(place) }, words)),
  );
}

export function textBox(value, take, props = {}) {
  return h("input", { type: "text", value: value ?? "", autocomplete: "off", spellcheck: "false", onchange: (e) => take(e.target.value.trim()), ...props });
}

/** `take` gets null for an empty box. What is no number is refused by the browser. */
export function numberBox(value, take, props = {}) {
  const onchange = ({ target }) => target.reportValidity() && take(target.value === "" ? null : target.valueAsNumber);
  return h("input", { type: "number", step: "any", value: value ?? "", onchange, ...props });
}

export function checkBox(words, checked, take) {
  return h("label.check", h("input", { type: "checkbox", checked, onchange: (e) => take(e.target.checked) }), words);
}

/** `options` are `[value, title, words]`. */
export function choices(name, options, chosen, choose) {
  return h("div.choices", { role: "radiogroup", "aria-label": name },
    options.map(([value, title, words]) =>
      h("label.choice", { key: value },
        h("input", { type: "radio", name, checked: value === chosen, onchange: () => choose(value) }),
        h("b", title), h("span", words))));
}

export function tabs(name, options, chosen, choose) {
  return h("div.tabs", { role: "group", "aria-label": name },
    options.map(([value, words]) => h("button", { "aria-pressed": value === chosen, onclick: () => choose(value) }, words)));
}

/** C4.5's tables come with a second file that names their columns. */
export function tableFirst(files) {
  const isNames = (file) => /\.names$/i.test(file.name);
  return [files.find((file) => !isNames(file)) ?? files[0], files.find(isNames)];
}

export function fileButton(words, take, style = "") {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) take(...tableFirst(files));
  };
  return h("label.button", { class: style }, words, h("input.unseen", { type: "file", multiple: true, onchange }));
}

/** A message, with a button for each way to put it right. */
export function message(kind, { text, fixes = [] }, fix) {
  return h("div.message", { class: kind, role: kind === "problem" ? "alert" : "status" },
    h("p", text),
    fix && fixes.length > 0 && h("div.row", fixes.map((each) => h("button", { onclick: () => fix(each) }, each.label))));
}

/** A way of reading a file, after one of a message's fixes. */
export function fixed(reading, { name, value }) {
  if (name === "kinds") return { ...reading, kinds: { ...reading.kinds, ...value } };
  if (name === "sheet") return { ...reading, sheet: [value] };
  const listed = ["na", "not_na", "skip_rows"].includes(name);
  return { ...reading, [name]: listed ? [...(reading[name] ?? []), value].flat() : value };
}

export function awaited(answer, show, words = "Working…") {
  if (answer.problem) return message("problem", answer.problem);
  return answer.value === undefined ? h("p.working", words) : show(answer.value);
}

export function empty(title, words, ...buttons) {
  return h("section.empty", h("h2", title), h("p", words), h("div.row", buttons));
}

export function table(headers, lines, props = {}) {
  const cell = (tag, content, place) => h(tag, { class: props.words?.includes(place) ? "words" : "" }, content);
  return h("div.scrolls", { tabindex: "0", role: "group", "aria-label": props.label },
    h("table", h("thead", h("tr", headers.map((name, place) => cell("th", name, place)))),
      h("tbody", lines.map((line) => h("tr", line.map((content, place) => cell("td", content, place)))))));
}

export function cellTable({ columns, rows, numbers }, label) {
  const lines = rows.map((line, place) => [
    ...(numbers ? [h("span.quiet", count(numbers[place]))] : []),
    ...line.map((text) => text ?? h("i.quiet", "missing")),
  ]);
  const headers = numbers ? ["row", ...columns] : columns;
  return h("div.cells", table(headers, lines, { label, words: headers.map((_, place) => place) }));
}

export function shares(counts, colours) {
  const parts = counts.map((n, j) => n > 0 && h("span", { style: { flex: `${n} 0 1px`, background: colours[j] } }));
  return h("span.shares", { "aria-hidden": true }, parts);
}

export function badge(words, colour = "#56606e") {
  return h("span.badge", { style: { "--colour": colour }, title: words }, words);
}
