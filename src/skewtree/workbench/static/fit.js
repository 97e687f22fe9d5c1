// Step 3: choosing a method, and watching it run.

import { h } from "./dom.js";
import { ask, change, draw, goTo, refresh, store } from "./store.js";
import { amount, checkBox, choices, count, field, heldOut, message, numberBox, own, select, table, textBox, without } from "./widgets.js";

const MODES = [
  ["automatic", "Automatic", "The best small tree that skewtree can find. Start here."],
  ["manual", "By a method", "A greedy tree, or a published method such as CART."],
  ["tuned", "Tuned", "Try a grid of settings by cross-validation, and keep the best."],
  ["guided", "Guided", "Growth pauses at splits, and you choose among the best."],
];
/** So many of the settings are always shown. */
const MAIN = 7;
const FIRST_GRID = { max_leaves: [4, 8, 16], min_samples_leaf: [5, 20] };
const FIRST_GUIDING = { ambiguity: null, watch: {}, top: 5, per_column: true };
const WORDS = { none: null, true: true, false: false };

const typed = (word) => (Object.hasOwn(WORDS, word.toLowerCase()) ? WORDS[word.toLowerCase()] : Number.isFinite(Number(word)) ? Number(word) : word);
const spelled = (value) => String(value ?? "none");
const offered = (name) => store.offers.methods.find((each) => each.name === name);

/** The method with what does not suit its mode or the target put right. */
function sound(method) {
  const { classes, columns } = store.project.table;
  const isNumber = columns.find(({ name }) => name === store.project.setup.target)?.kind === "numeric";
  const mode = !classes.length && method.mode === "automatic" ? "manual" : method.mode;
  const suits = method.name !== "auto" && (method.name !== "regression" || isNumber);
  const name = !classes.length ? "regression" : mode === "automatic" ? "auto" : suits ? method.name : "tree";
  const known = (given) => Object.fromEntries(Object.entries(given).filter(([key]) => key in offered(name).defaults));
  const watched = Object.entries(method.guiding?.watch ?? {}).filter(([label]) => classes.some(([known]) => known === label));
  const guiding = { ...FIRST_GUIDING, ...method.guiding, watch: Object.fromEntries(watched) };
  const parameters = classes.some(([label]) => label === method.parameters.risk) ? method.parameters : without(method.parameters, "risk");
  return { mode, name, parameters: known(parameters), grid: known(method.grid), guiding };
}

function setMethod(changes) {
  store.project.method = sound({ ...store.project.method, ...changes });
  change("set_method", { key: store.project.key, method: store.project.method });
}

export function fitPage() {
  const { table: found, job, trees } = store.project;
  const method = sound(store.project.method);
  const { mode, name } = method;
  const chooseMode = (chosen) => setMethod({ mode: chosen, grid: Object.keys(method.grid).length ? method.grid : FIRST_GRID });
  const methods = store.offers.methods.filter((each) => each.name !== "auto" && sound({ ...method, name: each.name }).name === each.name);
  const names = Object.keys(store.offers.settings).filter((key) => key in offered(name).defaults);
  const shown = mode === "automatic" ? 1 : mode === "guided" ? 3 : MAIN;
  const setting = (key) => (mode === "tuned" && key !== "risk" ? gridField(key, method) : settingField(key, method));
  return h("div.split",
    h("div",
      h("h1", "How should the tree be grown?"),
      choices("Way to fit", MODES.slice(found.classes.length ? 0 : 1), mode, chooseMode),
      h("section.card",
        mode === "tuned" && h("p.hint", "Type the values to try, separated by spaces. Every combination is cross-validated on the training rows."),
        h("div.fields",
          mode !== "automatic" && field("Method", select(methods.map((each) => [each.name, each.title]), name, (chosen) => setMethod({ name: chosen, parameters: {} }), { id: "method" })),
          names.slice(0, shown).map(setting)),
        h("details", h("summary", "More settings"), h("div.fields", names.slice(shown).map(setting)))),
      mode === "guided" && guidingCard(method.guiding, found.classes)),
    h("aside", jobCard(job, method, found), trees.length > 0 && treeList(trees)));
}

function settingField(key, { name, parameters }) {
  const { label, hint, values: usual, closed } = store.offers.settings[key];
  const take = (text) => {
    const now = store.project.method.parameters;
    setMethod({ parameters: text === "" ? without(now, key) : { ...now, [key]: typed(text) } });
  };
  if (key === "risk") {
    const classes = store.project.table.classes.map(([known]) => [known, known]);
    const choose = (risk) => setMethod({ parameters: risk === null ? without(store.project.method.parameters, key) : { ...store.project.method.parameters, risk } });
    return field(label, select([[null, "The dearer to miss"], ...classes], parameters.risk ?? null, choose, { id: key }));
  }
  if (closed) {
    const values = [...new Set([spelled(offered(name).defaults[key]), ...usual])];
    return field(label, select(values.map((value) => [value, value]), spelled(parameters[key] ?? values[0]), take, { id: key }));
  }
  const box = textBox(key in parameters ? spelled(parameters[key]) : "", take, { id: key, list: `${key}-values`, placeholder: spelled(offered(name).defaults[key]) });
  return field(label, [box, h("datalist", { id: `${key}-values` }, usual.map((value) => h("option", { value })))], name !== "auto" || key !== "max_leaves" ? hint : "auto is 16. Fewer are easier to read.");
}

function gridField(key, { name, parameters, grid }) {
  const { label, values: usual } = store.offers.settings[key];
  const take = (text) => {
    const now = store.project.method.grid;
    setMethod({ grid: text === "" ? without(now, key) : { ...now, [key]: text.split(text.includes(":") ? /,?\s+/ : /[,;\s]+/).filter(Boolean).map(typed) } });
  };
  const placeholder = spelled(key in parameters ? parameters[key] : offered(name).defaults[key]);
  return field(label, textBox(grid[key]?.map(spelled).join(" "), take, { id: `grid-${key}`, placeholder }), usual.length > 2 && `Such as ${usual.slice(0, 3).join(" ")}`);
}

function guidingCard(guiding, classes) {
  const set = (changes) => setMethod({ guiding: { ...sound(store.project.method).guiding, ...changes } });
  const [[label, share] = [null, 0.25]] = Object.entries(guiding.watch);
  const watch = (chosen, limit) => set({ watch: chosen === null ? {} : { [chosen]: limit } });
  return h("section.card", h("h2", "When to pause"),
    h("p.hint", "At every split, unless you narrow it down here."),
    h("div.fields",
      classes.length > 0 && [
        field("Where it is ambiguous", numberBox(guiding.ambiguity, (ambiguity) => set({ ambiguity }), { min: 0, max: 1, placeholder: "0 to 1" }), "No candidate puts every branch’s likeliest class this far ahead"),
        field("Where much is left of", select([[null, "No class"], ...classes.map(([name]) => [name, name])], label, (chosen) => watch(chosen, share))),
        label !== null && field("More than this % of its rows", numberBox(Math.round(1000 * share) / 10, (n) => watch(label, (n ?? 0) / 100), { min: 0, max: 100 })),
      ],
      field("Candidates to offer", numberBox(guiding.top, (top) => set({ top: top ?? 5 }), { min: 1, max: 50, step: 1 }))),
    checkBox("One candidate for each column", guiding.per_column, (on) => set({ per_column: on })));
}

function jobCard(job, method, { parts }) {
  if (job?.running) {
    return h("section.card", { role: "status" },
      h("h2", method.mode === "tuned" ? "Tuning…" : "Fitting…"),
      h("progress", job.done == null ? { key: "unknown" } : { key: "known", max: 1, value: job.done }),
      h("p.hint", `${Math.floor(job.seconds)} s. The first fit after installing also compiles the search.`),
      h("button.wide", { key: "cancel", onclick: () => change("cancel") }, "Cancel"));
  }
  const start = () => change("fit", { key: store.project.key, method: sound(store.project.method) }).then((begun) => {
    following ||= begun;
    draw();
  });
  return h("section.card",
    job?.failure && message("problem", { text: job.failure }),
    job?.cancelled && message("notice", { text: "The fit was cancelled." }),
    h("button.primary.wide", { key: "fit", id: "fit", onclick: start }, { tuned: "Tune", guided: "Start growing" }[method.mode] ?? "Fit the tree"),
    h("p.hint", `On ${count(parts.training)} training rows. Earlier trees are kept.`));
}

function treeList(trees) {
  const show = (number) => change("show", { key: store.project.key, number }).then((shown) => shown && goTo("tree"));
  const lines = trees.toReversed().map((each) =>
    [h("button.link", { onclick: () => show(each.number) }, `${each.number}. ${each.title}${each.n_done ? ", edited" : ""}`), count(each.leaves), heldOut(each)]);
  return h("section.card", h("h2", "Your trees"), table(["Tree", "Leaves", "Held out"], lines, { words: [0], label: "Your trees" }));
}

export function tuningTable(lines) {
  const keys = Object.keys(lines[0]).filter((key) => own(store.offers.settings, key));
  return table([...keys.map((key) => store.offers.settings[key].label), "Cost", "Spread", "Leaves"],
    lines.map((line) => [...keys.map((key) => spelled(line[key])), amount(line.cost), amount(line.spread), count(line.leaves)]), { label: "Settings tried" });
}

let following = false;
let polling = false;

/** While a fit runs, ask how far it is. Once it has made a tree, turn to that. */
export function watchJob() {
  const job = store.project?.job;
  if (following && !job?.running && !store.waiting) {
    following = false;
    if (job && !job.failure && !job.cancelled && location.hash === "#fit") goTo("tree");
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
