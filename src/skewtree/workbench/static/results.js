// Step 5: metrics, the confusion matrix, curves and rules.

import { h } from "./dom.js";
import { tuningTable } from "./fit.js";
import { select as selectNode } from "./focus.js";
import { aboutTree, change, draw, goTo, store } from "./store.js";
import { amount, awaited, badge, count, counted, field, message, percent, select, sum, table, tabs } from "./widgets.js";

const PARTS = { training: "Training", held_out: "Held out", test: "Final test" };
const SEEN = "These rows were set aside after earlier trees had used them. Whatever you learned from those trees makes this test optimistic.";
const MOST_RULES = 300;
const shown = { part: "held_out", label: null };

function set(changes) {
  Object.assign(shown, changes);
  draw();
}

export function resultsPage() {
  const { parts, tested, tuning, classes } = store.tree;
  const part = parts.includes(shown.part) ? shown.part : (parts[0] ?? null);
  const sealed = part === "test" && !tested;
  return h("div.broad",
    h("div.row", h("h1.grows", "How good is the tree?"), tabs("Rows to judge on", parts.map((name) => [name, PARTS[name]]), part, (name) => set({ part: name }))),
    sealed ? seal() : [
      message("notice", { text: caveat(part) }),
      awaited(aboutTree("metrics", { part }), (found) => [
        found.notices.map((text) => message("notice", { text })),
        part && headline(found),
        part && classes.length > 0 && h("div.pair", { class: classes.length > 4 && "stacked" }, confusion(found), curves(found, part)),
        rules(found.rules, found.notes),
      ]),
    ],
    tuning.length > 0 && h("section.card", h("h2", "Settings tried"), h("p.hint", "Cross-validated on the training rows, best first. These folds chose the winner, so they flatter it."), tuningTable(tuning)));
}

function caveat(part) {
  const { edits, parts, saved, n_tested: tested, test_was_seen: seen } = store.tree;
  if (!part) return "These are the rules with their training counts. Figures need a table with the target.";
  if (saved) return "This model was loaded from a file. If it was fitted on some of these rows, the figures are optimistic.";
  if (part === "training") return "The tree was fitted on these rows, so it does better here than it will on new ones.";
  if (part === "test") {
    if (seen) return SEEN;
    return tested > 1 ? `The final test has now judged ${tested} trees. If it helped you choose among them, this figure is optimistic too.` : "These rows played no part in fitting or editing, so this is an honest estimate.";
  }
  const way = parts.includes("test") ? "The final test gives an honest figure." : "An honest figure needs rows that you have not looked at: a final test part that was set aside before the first fit, or new data.";
  const guided = edits.length || store.project.trees.length > 1;
  return guided ? `You saw the held-out cost while ${edits.length ? "editing" : "choosing among trees"}, so these figures are optimistic. ${way}` : "The tree has not seen these rows. Once they guide your edits or your choice of tree, their figures become optimistic.";
}

function seal() {
  return h("section.empty", h("h2", "The final test is sealed"),
    h("p", store.tree.test_was_seen ? SEEN : "No tree and no edit has seen these rows. Use them once, when you have finished: if you change the tree after looking, they are no longer an honest test."),
    h("button.primary", { onclick: () => change("final_test", { revision: store.tree.revision }) }, "Test this tree"));
}

function headline(found) {
  const { overall, positive, classes } = found;
  const figure = (id, title, value, note) => h("div.figure.card", { id }, h("span.label", title), h("b", value), h("span.note", note));
  const spread = (name) => overall[name].spread != null && `± ${Number(overall[name].spread.toPrecision(2))}`;
  const cost = [
    figure("cost", store.tree.measure, amount(overall.cost.value), [spread("cost"), ` on ${counted(found.n_rows, "row")}`, overall.test_cost && `, of which tests ${amount(overall.test_cost.value)}`]),
    figure("constant", "Without a tree", amount(overall.constant_cost.value), classes ? `always ${found.constant}` : "always the mean"),
  ];
  if (!classes) return h("div.tiles", cost, figure("r2", "R squared", amount(overall.r2.value), spread("r2")), figure("mae", "Mean absolute error", amount(overall.mae.value), spread("mae")));
  const at = classes.indexOf(positive);
  return h("div.tiles", cost,
    figure("recall", `Recall of ${positive}`, percent(found.recall[at]), "of them are found"),
    figure("precision", `Precision of ${positive}`, percent(found.precision[at]), "of those calls are right"),
    figure("auc", "AUC", overall.auc.value?.toFixed(3) ?? "–", spread("auc")));
}

function confusion({ classes, confusion: matrix, recall, precision }) {
  const cell = (n, line, right) => h("td", { style: { background: `rgb(${right ? "0 114 178" : "213 94 0"} / ${(0.45 * n) / (sum(line) || 1)})` } }, count(n));
  return h("section.card", h("h2", "Confusion matrix"),
    h("div.scrolls", { tabindex: "0", role: "group", "aria-label": "Confusion matrix" }, h("table.grid", { id: "confusion" },
      h("thead", h("tr", h("td"), classes.map((name) => h("th", { scope: "col" }, h("span.quiet", "Predicted"), name)), h("th.quiet", "Recall"))),
      h("tbody",
        matrix.map((line, j) => h("tr", h("th", { scope: "row" }, h("span.quiet", "Really"), classes[j]), line.map((n, l) => cell(n, line, j === l)), h("td.quiet", percent(recall[j])))),
        h("tr", h("th.quiet", "Precision"), precision.map((share) => h("td.quiet", percent(share))), h("td"))))));
}

function curves({ classes, positive }, part) {
  const label = classes.includes(shown.label) ? shown.label : positive;
  const picture = (svg) => h("img.curves", { alt: `Cost, ROC, precision-recall and calibration curves of ${label}`, src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  return h("section.card",
    h("div.row", h("h2.grows", "Curves"), h("span.inline", field("for", select(classes.map((name) => [name, name]), label, (name) => set({ label: name }))))),
    awaited(aboutTree("curves", { part, label }), picture, "Drawing…"));
}

function rules(found, notes) {
  const { nodes, classes, colours } = store.tree;
  const visit = (leaf) => {
    selectNode(nodes[leaf].key);
    goTo("tree");
  };
  const lines = found.toSorted((a, b) => b.rows - a.rows).slice(0, MOST_RULES).map(({ leaf, clauses, rows, coverage, confidence, lift, mean }) => [
    h("button.link", { onclick: () => visit(leaf), "aria-label": `Show leaf ${leaf}` }, leaf),
    h("div.rule", clauses.length ? clauses.map(([main, ending], place) => h("div", place > 0 && h("i.quiet", "and "), main, h("span.quiet", ending))) : "all rows"),
    badge(classes.length ? classes[nodes[leaf].decision] : amount(nodes[leaf].values[0]), colours[nodes[leaf].decision]),
    count(rows), percent(coverage),
    ...(classes.length ? [percent(confidence), lift?.toFixed(2) ?? "–"] : [amount(mean)]),
  ]);
  return h("section.card", { id: "rules" }, h("h2", "Rules"),
    found.length > MOST_RULES && h("p.hint", `The ${MOST_RULES} largest of ${count(found.length)}. The download has them all.`),
    table(["Leaf", "If", "Then", "Rows", "Share", ...(classes.length ? ["Right", "Lift"] : ["Mean"])], lines, { words: [1, 2], label: "Rules" }),
    notes.map((note) => h("p.hint", note)));
}
