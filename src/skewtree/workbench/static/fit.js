// Step 3: choosing a method, and watching it run.

import { h } from "./dom.js";
import { numberIn } from "./numbers.js";
import { ask, change, draw, goTo, merged, refresh, store } from "./store.js";
import { amount, checkBox, choices, cleared, count, counted, field, heldOut, message, numberBox, own, select, table, textBox } from "./widgets.js";

/** Each with how many of its settings are always shown. */
const MODES = [
  ["automatic", "Automatic", "The best small tree that skewtree can find. Start here.", 2],
  ["scorecard", "Scorecard", "A few questions whose points add up to a score.", 3],
  ["rules", "Rule set", "A list of rules, tried in order.", 3],
  ["manual", "By a method", "A greedy tree, or a published method such as CART.", 7],
  ["tuned", "Tuned", "Try a grid of settings by cross-validation, and keep the best.", 7],
  ["guided", "Guided", "Growth pauses at splits, and you choose among the best.", 3],
];
const WORDS = { none: "none", true: true, false: false };

const typed = (word) => own(WORDS, word.toLowerCase()) ?? numberIn(word).number ?? word;
const spelled = (value) => String(value ?? "none");
const offered = (name) => store.offers.methods.find((each) => each.name === name);

/** Each way to fit has its own settings, which the server keeps. */
function setMethod(changes, mode = store.project.method.mode) {
  const { key, method, modes } = store.project;
  store.project.method = merged(mode === method.mode ? method : { mode, name: modes[mode][0], parameters: {}, grid: {} }, changes);
  change("set_method", { key, mode, changes });
}

export function fitPage() {
  const { table: found, job, trees, method, modes } = store.project;
  const { mode, name } = method;
  const names = Object.keys(offered(name).defaults);
  const shown = MODES.find(([each]) => each === mode)[3];
  const setting = (key) => (mode === "tuned" ? gridField(key, method) : settingField(key, method));
  const changed = names.slice(shown).filter((key) => key in method.parameters || key in method.grid).length;
  return h("div.split",
    h("div",
      h("h1", "How should the model be made?"),
      choices("Way to fit", MODES.filter(([each]) => each in modes), mode, (chosen) => setMethod({}, chosen)),
      h("section.card", { key: mode },
        mode === "tuned" && h("p.hint", "Type the values to try, separated by spaces. Every combination is cross-validated on the training rows."),
        h("div.fields",
          (modes[mode].length > 1 || name === "regression") && field("Method", select(modes[mode].map((each) => [each, offered(each).title]), name, (chosen) => setMethod({ name: chosen, parameters: cleared(method.parameters) }), { id: "method" })),
          names.slice(0, shown).map(setting)),
        names.length > shown && h("details", h("summary", "More settings", changed > 0 && h("span.tag", `${changed} changed`)), h("div.fields", names.slice(shown).map(setting)))),
      method.guiding && guidingCard(method.guiding, found.classes)),
    h("aside", jobCard(job, method, found), trees.length > 0 && treeList(trees)));
}

function settingField(key, { name, parameters }) {
  const { label, hint, values: usual, closed } = store.offers.settings[key];
  const first = spelled(offered(name).defaults[key]);
  const take = (text) => setMethod({ parameters: { [key]: text === "" || (closed && text === first) ? null : typed(text) } });
  if (closed) return field(label, select([...new Set([first, ...usual])].map((value) => [value, value]), spelled(parameters[key] ?? first), take, { id: key }), hint);
  const box = textBox(key in parameters ? spelled(parameters[key]) : "", take, { id: key, list: `${key}-values`, placeholder: first });
  return field(label, [box, h("datalist", { id: `${key}-values` }, usual.map((value) => h("option", { value })))], name !== "auto" || key !== "max_leaves" ? hint : "auto is 16. Fewer are easier to read.");
}

/** A comma that has no space after it is a decimal mark, unless there are several in one word. */
const listed = (text) => text.split(/[,;]?\s+|;/).flatMap((word) => (word.includes(":") || /^\d*,\d+$/.test(word) ? [word] : word.split(","))).filter(Boolean);

function gridField(key, { name, parameters, grid }) {
  const { label, values: usual } = store.offers.settings[key];
  const take = (text) => setMethod({ parameters: { [key]: null }, grid: { [key]: text === "" ? null : listed(text).map(typed).map((value) => (value === "none" ? null : value)) } });
  const [values, placeholder] = [grid[key] ?? (key in parameters ? [parameters[key]] : []), spelled(offered(name).defaults[key])];
  return field(label, textBox(values.map(spelled).join(" "), take, { id: `grid-${key}`, placeholder }), usual.length > 2 && `Such as ${usual.slice(0, 3).join(" ")}`);
}

function guidingCard(guiding, classes) {
  const set = (changes) => setMethod({ guiding: changes });
  const [[label, share] = [null, 0.25]] = Object.entries(guiding.watch);
  const watch = (chosen, limit) => set({ watch: { ...cleared(guiding.watch), ...(chosen !== null && { [chosen]: limit }) } });
  return h("section.card", h("h2", "When to pause"),
    h("p.hint", "At every split, unless you narrow it down here."),
    h("div.fields",
      classes.length > 0 && [
        field("Where it is ambiguous", numberBox(guiding.ambiguity, (ambiguity) => set({ ambiguity }), { min: 0, max: 1, placeholder: "0 to 1" }), "No candidate puts every branch’s likeliest class this far ahead"),
        field("Where much is left of", select([[null, "No class"], ...classes.map(([name]) => [name, name])], label, (chosen) => watch(chosen, share))),
        label !== null && field("More than this % of its rows", numberBox(Math.round(1000 * share) / 10, (n) => watch(label, (n ?? 0) / 100), { min: 0, max: 100 })),
      ],
      field("Candidates to offer", numberBox(guiding.top, (top) => set({ top: top ?? 5 }), { min: 1, max: 50, whole: true }))),
    checkBox("One candidate for each column", guiding.per_column, (on) => set({ per_column: on })));
}

function jobCard(job, method, { parts, unit, costs }) {
  if (job?.running) {
    return h("section.card", { role: "status" },
      h("h2", method.mode === "tuned" ? "Tuning…" : "Fitting…"),
      h("progress", job.done == null ? { key: "unknown" } : { key: "known", max: 1, value: job.done }),
      h("p.hint", `${Math.floor(job.seconds)} s. The first fit after installing also compiles the search.`),
      h("button.wide", { key: "cancel", onclick: () => change("cancel") }, "Cancel"));
  }
  const { key } = store.project;
  const start = () => change("fit", ({ project }) => ({ key, method: project.method })).then((begun) => {
    following ||= begun;
    draw();
  });
  return h("section.card",
    costs.problem ? message("problem", { text: costs.problem }) : job?.failure && message("problem", { text: job.failure }),
    job?.cancelled && message("notice", { text: "The fit was cancelled." }),
    h("button.primary.wide", { key: "fit", id: "fit", onclick: start }, { tuned: "Tune", guided: "Start growing", rules: "Fit the rules", scorecard: "Fit the card" }[method.mode] ?? "Fit the tree"),
    h("p.hint", `On ${counted(parts.training, `training ${unit}`)}. Earlier trees are kept.`));
}

function treeList(trees) {
  const show = (number) => change("show", { key: store.project.key, number }).then((shown) => shown && goTo("tree"));
  const lines = trees.toReversed().map((each) =>
    [h("button.link", { onclick: () => show(each.number) }, `${each.number}. ${each.title}${each.n_done ? ", edited" : ""}`), each.size, h("span", { class: each.apart && "hint" }, heldOut(each))]);
  return h("section.card", h("h2", "Your trees"), table(["Model", "Size", "Held out"], lines, { words: [0], label: "Your trees" }));
}

export function tuningTable(lines) {
  const keys = Object.keys(lines[0]).filter((key) => own(store.offers.settings, key));
  return table([...keys.map((key) => store.offers.settings[key].label), "Cost", "Standard deviation over folds", "Leaves"],
    lines.map((line) => [...keys.map((key) => spelled(line[key])), amount(line.cost), amount(line.spread), count(line.leaves)]), { label: "Settings tried" });
}

let following = false;
let polling = false;

/** While a fit runs, ask how far it is. Once it has made a tree, turn to that. */
export function watchJob() {
  const job = store.project?.job;
  if (following && !job?.running && !store.waiting) {
    following = false;
    if (job?.kind === "fit" && !job.failure && !job.cancelled && location.hash === "#fit") goTo("tree");
  }
  if (!job?.running || polling) return;
  polling = following = true;
  setTimeout(async () => {
    const now = await ask("progress").catch(() => null);
    if (now?.running && store.project) store.project.job = now;
    else if (!(await refresh()) && store.project) store.project.job = null;
    polling = false;
    draw();
  }, 120);
}
