// Step 5: metrics, the confusion matrix, curves and rules.

import { h } from "./dom.js";
import { tuningTable } from "./fit.js";
import { select as selectNode } from "./focus.js";
import { againstCard, gainsCard, segmentsCard } from "./review.js";
import { aboutTree, change, draw, goTo, keptApart, store } from "./store.js";
import { amount, awaited, count, counted, field, figure, message, outcome, percent, picture, select, sum, table, tabs } from "./widgets.js";

const PARTS = { training: "Training", held_out: "Held out", test: "Final test" };
const MOST_RULES = 300;
const NO_TABLE = "These are the rules with their training counts. Figures need a table with the target.";
const shown = keptApart(() => ({ part: "held_out", label: null, view: "overview" }));

function set(changes) {
  Object.assign(shown(), changes);
  draw();
}

export function resultsPage() {
  const { parts, tested, tuning, classes } = store.tree;
  const part = parts.includes(shown().part) ? shown().part : (parts[0] ?? null);
  const sealed = part === "test" && !tested;
  return h("div.broad",
    h("div.row", h("h1.grows", "How good is the model?"), tabs("Rows to judge on", parts.map((name) => [name, PARTS[name]]), part, (name) => set({ part: name }))),
    sealed ? seal() : [
      message("notice", { text: part ? store.tree.caveats[part] : NO_TABLE }),
      awaited(aboutTree("metrics", { part }), (found) => [
        found.notices.map((text) => message("notice", { text })),
        part ? [headline(found), details(found, part)] : ruleTable(found.rules, found.notes),
      ]),
    ],
    tuning.length > 0 && h("section.card", h("h2", "Settings tried"), h("p.hint", "Cross-validated on the training rows, best first. These folds chose the winner, so they flatter it."), tuningTable(tuning)));
}

function details(found, part) {
  const { classes } = store.tree;
  const overview = () => [
    classes.length > 0 && h("div.pair", { class: classes.length > 4 && "stacked" }, confusion(found), curves(found, part)),
    ruleTable(found.rules, found.notes),
  ];
  const views = [
    ["overview", "Overview", overview],
    classes.length > 0 && ["gains", "Gains", () => gainsCard(part, shownClass(found))],
    ["against", "Against the present policy", () => againstCard(part)],
    ["segments", "Segments", () => segmentsCard(part)],
  ].filter(Boolean);
  const [name, , view] = views.find(([each]) => each === shown().view) ?? views[0];
  return [
    h("p.hint", `± is one ${found.spread}: about how much the figure would change on another sample of this size.`),
    h("div.row.views", tabs("Views of the results", views, name, (chosen) => set({ view: chosen }))),
    view(),
  ];
}

function seal() {
  return h("section.empty", h("h2", "The final test is sealed"),
    h("p", store.tree.caveats.test),
    h("button.primary", { onclick: () => change("final_test", { revision: store.tree.revision }) }, "Test this tree"));
}

function headline(found) {
  const { overall, positive, classes } = found;
  const tile = (id, title, value, note) => figure(id, title, value, note, "card");
  const spread = (name) => overall[name].spread != null && `± ${Number(overall[name].spread.toPrecision(2))}`;
  const cost = [
    tile("cost", store.tree.measure, amount(overall.cost.value), [spread("cost"), ` on ${counted(found.n_rows, store.tree.unit)}`, overall.test_cost && `, of which tests ${amount(overall.test_cost.value)}`]),
    tile("constant", "Without a model", amount(overall.constant_cost.value), classes ? `always ${found.constant}` : "always the mean"),
  ];
  if (!classes) return h("div.tiles", cost, tile("r2", "R squared", amount(overall.r2.value), spread("r2")), tile("mae", "Mean absolute error", amount(overall.mae.value), spread("mae")));
  const at = classes.indexOf(positive);
  return h("div.tiles", cost,
    !store.tree.has_actions && [
      tile("recall", `Recall of ${positive}`, percent(found.recall[at]), "of them are found"),
      tile("precision", `Precision of ${positive}`, percent(found.precision[at]), "of those calls are right"),
    ],
    tile("auc", "AUC", overall.auc.value?.toFixed(3) ?? "–", spread("auc")));
}

function confusion({ classes, decisions, confusion: matrix, recall, precision }) {
  const { weight, unit, has_actions: acts } = store.tree;
  const taken = decisions.map((_, l) => sum(matrix.map((line) => line[l])));
  const cell = (n, line, right) => h("td", { style: { background: `rgb(${right ? "0 114 178" : "213 94 0"} / ${(0.45 * n) / (sum(line) || 1)})` } }, count(n));
  return h("section.card", h("h2", acts ? "Truth against action" : "Confusion matrix"),
    h("p.hint", weight ? `The figures are sums of the weight ${weight}, and not numbers of ${unit}s.` : `The figures are numbers of ${unit}s.`),
    h("div.scrolls", { tabindex: "0", role: "group", "aria-label": "Confusion matrix" }, h("table.grid", { id: "confusion" },
      h("thead", h("tr", h("td"), decisions.map((name) => h("th", { scope: "col" }, h("span.quiet", acts ? "Action" : "Predicted"), name)), !acts && h("th.quiet", "Recall"))),
      h("tbody",
        matrix.map((line, j) => h("tr", h("th", { scope: "row" }, h("span.quiet", "Really"), classes[j]), line.map((n, l) => cell(n, line, acts || j === l)), !acts && h("td.quiet", percent(recall[j])))),
        acts
          ? h("tr", h("th.quiet", "Share"), taken.map((n) => h("td.quiet", percent(n / sum(taken)))))
          : h("tr", h("th.quiet", "Precision"), precision.map((share) => h("td.quiet", percent(share))), h("td"))))));
}

const shownClass = ({ classes, positive }) => (classes.includes(shown().label) ? shown().label : positive);

function curves(found, part) {
  const [{ classes }, label] = [found, shownClass(found)];
  const drawn = (svg) => picture(svg, `Cost, ROC, precision-recall and calibration curves of ${label}`, "curves");
  return h("section.card",
    h("div.row", h("h2.grows", "Curves"), h("span.inline", field("for", select(classes.map((name) => [name, name]), label, (name) => set({ label: name }))))),
    awaited(aboutTree("curves", { part, label }), drawn, "Drawing…"));
}

export function ruleTable(found, notes) {
  const { nodes, classes, risk, form, unit, weight } = store.tree;
  const isTree = form === "tree";
  const [first] = found;
  const measures = [
    ["event_rate", `Rate of ${classes[risk]}`, percent],
    ["saving", "Saving", amount],
    !("event_rate" in first) && ["confidence", "Right", percent],
    !("event_rate" in first) && ["lift", "Lift", (lift) => lift?.toFixed(2) ?? "–"],
    ["mean", "Mean", amount],
  ].filter((measure) => measure && measure[0] in first);
  const visit = (leaf) => selectNode(nodes[leaf].key, () => goTo("tree"));
  const lines = found.toSorted((a, b) => (isTree ? b.rows - a.rows : a.leaf - b.leaf)).slice(0, MOST_RULES).map(({ leaf, clauses, rows, coverage, ...figures }) => [
    isTree ? h("button.link", { onclick: () => visit(leaf), "aria-label": `Show leaf ${leaf}` }, leaf) : leaf,
    h("div.rule", clauses.length ? clauses.map(([main, ending], place) => h("div", place > 0 && h("i.quiet", "and "), main, h("span.quiet", ending))) : form === "rules" ? "otherwise" : "all rows"),
    outcome(nodes[leaf]),
    count(rows), percent(coverage),
    ...measures.map(([name, , show]) => show(figures[name])),
  ]);
  return h("section.card", { id: "rules" }, h("h2", "Rules"),
    found.length > MOST_RULES && h("p.hint", `${MOST_RULES} of ${count(found.length)}. The download has them all.`),
    table([form === "rules" ? "Rule" : "Leaf", "If", "Then", unit === "row" ? "Rows" : "Cases", "Share", ...measures.map(([, title]) => title)], lines, { words: [1, 2], label: "Rules" }),
    "saving" in first && h("p.hint", "A rule’s saving is over the best other decision for its rows."),
    weight && h("p.hint", `The ${unit}s are counted. The other figures are weighted by ${weight}.`),
    notes.map((note) => h("p.hint", note)));
}
