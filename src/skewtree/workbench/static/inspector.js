// The panel beside the tree: one node, its candidates, its split and its rows.

import { h } from "./dom.js";
import { apply, focus, hasPreview, isWithin, mayErase, oncePreviewIsSettled, propose, select as selectNode } from "./focus.js";
import { sizePanel } from "./sizes.js";
import { splitPanel } from "./splitting.js";
import { aboutTree, draw, edit, store, treeScope } from "./store.js";
import { amount, awaited, cellTable, checkBox, count, counted, difference, message, numberBox, outcome, percent, select, sum, tabs } from "./widgets.js";

const shown = { tab: "candidates", perColumn: true, top: 5, start: 0, rowsOf: null, budgetOf: null, budget: null };

function set(changes) {
  Object.assign(shown, changes);
  draw();
}

export function inspector(number) {
  const { nodes, editable, question, sizes } = store.tree;
  const node = nodes[number];
  const budgetOf = `${treeScope()}/${node.key}`;
  if (shown.budgetOf !== budgetOf) Object.assign(shown, { budgetOf, budget: null });
  if (shown.tab === "size" && !sizes.length) shown.tab = "candidates";
  const locked = nodes.some((each) => each.locked && isWithin(each.key, node.key));
  const barred = locked ? "A locked node lies here or below. Unlock it to change this split." : question && question.node !== number && "Growth is waiting at another node.";
  const panels = {
    candidates: () => (barred ? h("p.hint", barred) : candidatePanel(number)),
    split: () => splitPanel(number, barred),
    rows: () => rowPanel(number),
    size: sizePanel,
    about: aboutPanel,
  };
  const names = [["candidates", "Candidates"], ["split", "By hand"], ["rows", "Rows"], ...(sizes.length ? [["size", "Size"]] : []), ["about", "History"]];
  return h("aside.inspector", { "aria-label": "The selected node" },
    question && guidance(question, number),
    summary(node, number),
    editable && !question && actions(node, number, locked),
    editable ? [tabs("Views of the node", names, shown.tab, (tab) => set({ tab })), h("div.panel", { key: shown.tab }, panels[shown.tab]())] : h("div.panel", aboutPanel()));
}

function guidance({ node, reason }, number) {
  return h("section.question", { role: "status" },
    h("h2", `How should node ${node} be split?`),
    h("p", `${reason} The rest of the tree shows where this would lead.`),
    h("div.row.tight",
      node !== number && h("button", { onclick: () => selectNode(store.tree.nodes[node].key) }, "Go there"),
      h("button.primary", { key: "accept", onclick: () => (hasPreview() ? apply() : edit("accept", node)) }, focus.preview ? "Take the preview" : "Keep this split"),
      h("button", { key: "leaf", onclick: () => oncePreviewIsSettled(() => edit("collapse", node), false) }, "Make it a leaf"),
      h("button", { key: "finish", onclick: () => oncePreviewIsSettled(() => store.tree.question && edit("finish")) }, "Finish")));
}

function summary(node, number) {
  const { nodes, classes, colours, unit, weight } = store.tree;
  const [rows, isLeaf] = [sum(node.counts), !node.children.length];
  const path = nodes.filter((each) => each.key !== "" && isWithin(node.key, each.key));
  const present = classes.map((_, j) => j).filter((j) => classes.length <= 4 || node.counts[j]).sort((a, b) => (classes.length > 4 ? node.counts[b] - node.counts[a] : 0));
  return h("section.summary",
    h("div.row", h("h2.grows", `${isLeaf ? "Leaf" : "Node"} ${number} `, h("span.quiet", `${counted(rows, unit)} · ${percent(rows / sum(nodes[0].counts))}`)),
      (isLeaf || !classes.length) && outcome(node, 24)),
    path.length > 0 && h("ul.path", path.map((each) => h("li", h("b", each.subject), " ", each.condition))),
    present.slice(0, 6).map((j) =>
      h("div.meter", h("span", classes[j]), h("span.track", h("span", { style: { width: `${(100 * node.counts[j]) / rows}%`, background: colours[j] } })),
        h("span", `${count(node.counts[j])} · chance ${percent(node.values[j])}`))),
    present.length > 6 && h("p.hint", `And ${present.length - 6} smaller classes.`),
    weight && h("p.hint", `The ${unit}s are counted. ${classes.length ? "Chances" : "Means"} and costs are weighted by ${weight}.`));
}

function actions(node, number, locked) {
  const { decisions, nodes, budget } = store.tree;
  const isLeaf = !node.children.length;
  const leaves = nodes.filter((each) => !each.children.length);
  const below = leaves.filter((each) => isWithin(each.key, node.key));
  const elsewhere = leaves.length - below.length;
  const most = shown.budget ?? (budget && Math.max(budget - elsewhere, below.length, 2));
  const replacing = (then) => oncePreviewIsSettled(then, false);
  const decide = (decision) => replacing(() => edit("override", number, { decision }));
  const collapse = () => replacing(async () => (await mayErase(below)) && edit("collapse", number));
  const regrow = () => replacing(async () =>
    (await mayErase(below, true)) && edit("regrow", number, most && most + elsewhere !== budget ? { max_leaves: most + elsewhere } : {}));
  return h("div.row.tight.actions",
    !isLeaf && h("button", { key: "collapse", onclick: collapse, disabled: locked }, "Make a leaf"),
    isLeaf && decisions.length > 0 && select([[null, "As computed"], ...decisions.map((name) => [name, `Always ${name}`])], node.overridden ? decisions[node.decision] : null, decide, { key: "decision", "aria-label": "Decision", disabled: locked }),
    h("button", { key: "lock", onclick: () => oncePreviewIsSettled(() => edit(node.locked ? "unlock" : "lock", number)) }, node.locked ? "Unlock" : "Lock"),
    h("span.row.tight", { key: "regrow" },
      h("button", { onclick: regrow, disabled: isLeaf && locked }, isLeaf ? "Grow" : "Regrow"),
      h("label.budget", "this node into at most", numberBox(most, (n) => set({ budget: n }), { min: 2, whole: true, placeholder: "any", "aria-label": "Most leaves below this node" }), "leaves")));
}

function candidatePanel(node) {
  const { question, cost } = store.tree;
  const answer = aboutTree("candidates", { node, top: shown.top, per_column: shown.perColumn });
  return awaited(answer, (found) => {
    if (!found.length) return h("p.hint", "No split gains anything here: the rows are too few, or all of one class. You can still split by hand.");
    const best = Math.max(...found.map(({ gain }) => gain));
    let waiting = false; // previews are asked for one at a time, so that a click need not queue behind them
    const items = found.map((candidate) => {
      const answered = waiting ? {} : aboutTree("preview", { node, arguments: candidate.arguments });
      const { value: preview, problem } = answered;
      waiting ||= !preview && !problem;
      const priced = (part, title) => preview.cost[part] != null && h("span", `${title} `, h("b", amount(preview.cost[part])), " ", difference(preview.cost[part], cost[part]));
      return h("li", h("button.candidate", { "aria-pressed": focus.wanted === candidate.arguments, disabled: Boolean(problem), onclick: () => propose(candidate.arguments, preview) },
        h("span.words", { title: candidate.branches.join("\n") }, candidate.branches.length > 2 ? `${candidate.arguments.column}: ${candidate.branches.length} branches` : candidate.branches[0]),
        h("span.gain", h("span.track", h("span", { style: { width: `${(100 * candidate.gain) / best}%` } })), `gain ${Number(candidate.gain.toPrecision(3))}`,
          preview && ` · ${counted(preview.leaves, "leaf", "leaves")}`, candidate.current && h("span.tag", question ? "growth’s choice" : "current, regrown"), candidate.by_chance && h("span.tag.warning", "could be chance")),
        h("span.outcomes", preview ? [priced("training", "training"), priced("held_out", "held out")] : (problem?.text ?? "Growing its tree…"))));
    });
    return [
      h("p.hint", "Click one to see the finished tree that it leads to."),
      h("ul.plain.candidates", items),
      !question && h("div.row", checkBox("One for each column", shown.perColumn, (perColumn) => set({ perColumn })),
        found.length === shown.top && shown.top < 50 && h("button.link", { onclick: () => set({ top: shown.top + 5 }) }, "Show more")),
    ];
  }, "Searching…");
}

function rowPanel(node) {
  const rowsOf = `${store.project.key}/${store.tree.revision}/${node}`;
  if (shown.rowsOf !== rowsOf) Object.assign(shown, { rowsOf, start: 0 });
  return awaited(aboutTree("rows", { node, start: shown.start }), (page) => {
    const { start, size, total } = page;
    return [
      h("div.row.tight", h("span.hint.grows", `Training rows ${count(Math.min(total, start + 1))} to ${count(Math.min(total, start + size))} of ${count(total)}`),
        h("button", { disabled: !start, onclick: () => set({ start: start - size }) }, "Previous"),
        h("button", { disabled: start + size >= total, onclick: () => set({ start: start + size }) }, "Next")),
      cellTable(page, "The node’s rows"),
    ];
  });
}

export function aboutPanel() {
  const { edits, edited, nodes, form, about, notices, footnotes } = store.tree;
  const link = (key) => {
    const now = nodes.findIndex((node) => node.key === key);
    return form === "tree" && now >= 0 && [" ", h("button.link", { onclick: () => selectNode(key) }, `Go there (now node ${now})`)];
  };
  return [
    notices.map((text) => message("notice", { text })),
    form !== "rules" && [
      h("h3", "Edits"),
      edits.length ? h("ol", { id: "edits" }, edits.map((words, place) => h("li", words, link(edited[place])))) : h("p.hint", "None yet. Every change that you make is listed here, and saved with the model."),
    ],
    h("h3", "About this model"),
    h("ul", [...about, ...footnotes].map((line) => h("li", line))),
  ];
}
