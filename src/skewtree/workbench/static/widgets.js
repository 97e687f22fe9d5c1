// Small parts that several pages use, and numbers in words.

import { h } from "./dom.js";
import { numberIn, typedForm } from "./numbers.js";
import { complain, store } from "./store.js";

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: 1 });
export const counted = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const own = (mapping, key) => (Object.hasOwn(mapping, key) ? mapping[key] : undefined);

/** A patch that removes all of a mapping's entries. */
export const cleared = (mapping) => Object.fromEntries(Object.keys(mapping).map((name) => [name, null]));

/** At most about `most` characters of a text, which include where it first differs from its rivals. */
export function shortened(text, most, rivals = []) {
  if (text.length <= most) return text;
  const shared = (rival) => (rival === text ? 0 : text.split("").findIndex((letter, place) => letter !== rival[place]));
  const differs = Math.max(0, ...rivals.map(shared));
  const head = Math.ceil(most / 2);
  if (differs < head || differs > text.length - most + head) return `${text.slice(0, head)}…${text.slice(head + 1 - most)}`;
  const start = Math.floor(most / 4);
  return `${text.slice(0, start)}…${text.slice(differs - 2, differs + Math.max(1, most - start - 4))}…`;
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
export function heldOut({ held_out_cost: cost, apart }) {
  return apart ? `not comparable: ${apart}` : cost == null ? "" : amount(cost);
}

export function field(label, control, hint) {
  return h("label.field", h("span.label", label), control, hint && h("span.hint", hint));
}

/** `options` are `[value, words]`, and `choose` gets the value itself. */
export function select(options, chosen, choose, props = {}) {
  return h(
    "select",
    { value: String(options.findIndex(([value]) => value === (chosen ?? null))), onchange: (e) => choose(options[e.target.value][0]), ...props },
    options.map(([, words], place) => h("option", { value: String(place) }, words)),
  );
}

export function textBox(value, take, props = {}) {
  return h("input", { type: "text", value: value ?? "", autocomplete: "off", spellcheck: "false", onchange: (e) => take(e.target.value.trim()), ...props });
}

/** Say why what was typed is not taken, and show the value that stands. */
export function refuse(box, text) {
  box.value = box.described.value;
  complain({ text, typed: true });
}

export function accept() {
  if (store.problem?.typed) store.problem = null;
}

/** `take` gets null for an empty box. A browser's own number box drops a comma without a word. */
export function numberBox(value, take, { min = -Infinity, max = Infinity, whole = false, ...props } = {}) {
  const onchange = ({ target }) => {
    const text = target.value.trim();
    const { number, doubt } = text === "" ? { number: null } : numberIn(text);
    const range = `a ${whole ? "whole " : ""}number${min > -Infinity ? ` from ${min}` : ""}${max < Infinity ? ` to ${max}` : ""}`;
    const fits = number === null || (number >= min && number <= max && (!whole || Number.isInteger(number)));
    if (!fits) return refuse(target, `“${text}” was not taken. ${doubt ?? `Type ${range}.`}`);
    accept();
    take(number);
  };
  return h("input.number", { type: "text", inputmode: min >= 0 ? "decimal" : null, autocomplete: "off", value: typedForm(value), onchange, ...props });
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

/** The change to a way of reading a file that one of a message's fixes asks for. */
export function fixing(reading, { name, value }) {
  if (name === "sheet") return { sheet: [value] };
  const listed = ["na", "not_na", "skip_rows", "same_unit"].includes(name);
  return { [name]: listed ? [...(reading[name] ?? []), value].flat() : value };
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

export function badge(words, colour = "#56606e", title = words) {
  return h("span.badge", { style: { "--colour": colour }, title }, words);
}

/** A node's decision, or its number. A long name is cut to `most` characters. */
export function outcome(node, most = 40) {
  const { decisions, decision_colours: colours } = store.tree;
  const name = decisions.length ? decisions[node.decision] : amount(node.values[0]);
  return badge(shortened(name, most, decisions) + (node.overridden ? " ✎" : ""), colours[node.decision], name);
}

export function figure(id, title, value, note, style = "") {
  return h("div.figure", { id, class: style }, h("span.label", title), h("b", value), h("span.note", note));
}

export function picture(svg, alt, style) {
  return h("img", { class: style, alt, src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
}
