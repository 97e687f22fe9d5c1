// The frame around the steps.

import { costsPage } from "./costs.js";
import { dataPage } from "./data.js";
import { h, patch } from "./dom.js";
import { exportPage, score } from "./export.js";
import { fitPage, watchJob } from "./fit.js";
import { hasPreview, oncePreviewIsSettled } from "./focus.js";
import { openDialogs, questionDialog } from "./question.js";
import { resultsPage } from "./results.js";
import { openModel, openTable, startPage } from "./start.js";
import { ask, change, clearProblem, complain, draw, goTo, merged, paintWith, refresh, setUp, store } from "./store.js";
import { afterTreePaint, treeKeys, treePage } from "./tree.js";
import { empty, fileButton, fixing, heldOut, message, select, tableFirst } from "./widgets.js";

const STEPS = {
  data: ["Data", dataPage],
  costs: ["Costs", costsPage],
  fit: ["Fit", fitPage],
  tree: ["Tree", treePage],
  results: ["Results", resultsPage],
  export: ["Use", exportPage],
};
const FORMS = { rules: "Rules", card: "Card" };
const NEED_TREE = ["tree", "results", "export"];
let dropping = false;

function currentStep() {
  const asked = location.hash.slice(1);
  if (!store.project || asked === "open") return "open";
  return Object.hasOwn(STEPS, asked) ? asked : store.tree ? "tree" : "data";
}

function body(step) {
  const { project, tree } = store;
  if (step === "open") return startPage();
  if (NEED_TREE.includes(step) && !tree) {
    return empty("No tree yet", "Fit one to your table, or load a model that you saved before.",
      h("a.button.primary", { href: "#fit" }, "Fit a tree"), fileButton("Load a saved model", openModel));
  }
  if (!NEED_TREE.includes(step) && !project.has_table) {
    return empty("No table is open", "A saved model can be read, exported and used for scoring without one. To edit it, open its table and then load it again.",
      fileButton("Open a table", openTable, "primary"));
  }
  if (["costs", "fit"].includes(step) && !project.table?.parts) {
    return empty("Choose what to predict", "Costs and trees depend on the target column.", h("a.button.primary", { href: "#data" }, "Choose the target"));
  }
  return STEPS[step][1]();
}

function header(step) {
  const { project, tree } = store;
  const trees = project?.trees.map((each) =>
    [each.number, [`${each.number}. ${each.title}`, each.size, heldOut(each)].filter(Boolean).join(" · ")]);
  return h("header.top",
    h("a.brand", { href: "#open" }, h("img", { src: "icon.svg", alt: "" }), "skewtree"),
    project && h("a.file", { href: "#open", title: "Open another file" }, project.name),
    project && h("nav", { "aria-label": "Steps" }, Object.entries(STEPS).map(([name, [title]], place) =>
      h("a", { href: `#${name}`, "aria-current": name === step ? "step" : null }, h("i", { "aria-hidden": true }, place + 1), (name === "tree" && FORMS[tree?.form]) || title))),
    project?.job?.running && step !== "fit" && h("a.working", { href: "#fit" }, "Fitting…"),
    trees?.length > 0 && select(trees, tree?.number, (number) => change("show", { key: project.key, number }), { id: "trees", "aria-label": "Tree to show" }));
}

function problemBar() {
  const dismiss = () => {
    store.problem = null;
    draw();
  };
  const { refused, key } = store.problem;
  const fix = (each) => setUp(merged(refused, { reading: fixing(merged(store.project.setup, refused).reading, each) }, true));
  return h("div.toast", message("problem", store.problem, refused && key === store.project?.key && fix), h("button", { onclick: dismiss }, "Dismiss"));
}

function scoresDrops() {
  return currentStep() === "export" && store.tree;
}

paintWith(() => {
  if (!store.offers) return;
  const step = currentStep();
  const app = document.getElementById("app");
  patch(app, [
    header(step),
    h("main", { key: step, class: step }, body(step)),
    store.problem && problemBar(),
    dropping && h("div.dropping", scoresDrops() ? "Drop a table to score it" : "Drop a table or a saved model"),
    questionDialog(),
  ]);
  openDialogs();
  app.setAttribute("aria-busy", store.waiting > 0);
  document.title = store.project ? `${store.project.name} · skewtree` : "skewtree workbench";
  if (step === "tree" && store.tree) afterTreePaint();
  watchJob();
});

function showDropping(event, shown) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropping = shown;
  draw();
}

addEventListener("dragover", (event) => showDropping(event, true));
addEventListener("dragleave", (event) => event.relatedTarget || showDropping(event, false));
addEventListener("drop", (event) => {
  showDropping(event, false);
  const [file, names] = tableFirst([...event.dataTransfer.files]);
  if (!file) return;
  const isModel = /\.json$/i.test(file.name);
  if (isModel) openModel(file);
  else if (scoresDrops()) score(file, names);
  else openTable(file, names);
});
addEventListener("hashchange", () => {
  clearProblem();
  draw();
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || currentStep() !== "tree" || link.hash === "#tree" || !hasPreview()) return;
  event.preventDefault();
  oncePreviewIsSettled(() => goTo(link.hash));
});
addEventListener("beforeunload", (event) => hasPreview() && event.preventDefault());
addEventListener("visibilitychange", () => document.hidden || refresh()); // another tab may have changed things
addEventListener("resize", draw);
addEventListener("keydown", (event) => currentStep() === "tree" && store.tree && !document.querySelector("dialog") && treeKeys(event));

const [offers] = await Promise.all([ask("offers").catch(complain), refresh()]);
store.offers = offers ?? { methods: [], settings: {}, dialects: [], folder: "" };
if (!location.hash && store.project) goTo(currentStep());
draw();
