// Step 4: the tree, what it costs, and the history of its edits.

import { canvas, settleView, showsRisk } from "./canvas.js";
import { cardSheet } from "./card.js";
import { h } from "./dom.js";
import { apply, discard, focus, hasPreview, oncePreviewIsSettled, selected } from "./focus.js";
import { aboutPanel, inspector } from "./inspector.js";
import { ruleTable } from "./results.js";
import { sizePanel } from "./sizes.js";
import { aboutTree, change, edit, store, treeScope } from "./store.js";
import { amount, awaited, badge, count, difference, figure, shortened } from "./widgets.js";

const SIZES = { tree: "Leaves", rules: "Rules", card: "Questions" };
let focusedAt = null;
let before = { tree: null, revision: null, cost: null, last: null };

/** An edit may take away the button that made it. The keyboard then goes on from the node. */
export function afterTreePaint() {
  if (store.tree.form !== "tree") return;
  settleView();
  if (focusedAt && focusedAt !== store.tree.revision && document.activeElement === document.body) {
    document.querySelector(".node[aria-selected=true]")?.focus({ preventScroll: true });
  }
  focusedAt = store.tree.revision;
}

export function treePage() {
  const node = selected();
  const { form, sizes } = store.tree;
  if (form !== "tree") {
    const sheet = form === "card" ? cardSheet() : awaited(aboutTree("metrics", { part: null }), (found) => ruleTable(found.rules, found.notes));
    return [
      h("div.stage", figures(), banner(), h("div.sheet", sheet)),
      h("aside.inspector", h("div.panel", aboutPanel(), sizes.length > 0 && [h("h3", "Size"), sizePanel()])),
    ];
  }
  return [h("div.stage", figures(), banner(), canvas(), legend()), inspector(node)];
}

/** The cost before the last edit, so that its effect stays in view. */
function earlierCost() {
  const [{ revision, cost }, tree] = [store.tree, treeScope()];
  if (before.revision !== revision || before.tree !== tree) before = { tree, revision, cost, last: before.tree === tree ? before.cost : null };
  return before.last;
}

function figures() {
  const { measure, cost, constant, size, form, can_undo, can_redo, editable } = store.tree;
  const { preview } = focus;
  const [now, base] = preview ? [preview.cost, cost] : [cost, earlierCost()];
  const priced = (part, title) => now?.[part] != null && figure(`${part}-cost`, `${measure}, ${title}`, amount(now[part]),
    base && base[part] !== now[part] ? difference(now[part], base[part]) : `${amount(constant[part])} without a model`);
  return h("div.figures", { class: preview && "proposed", "aria-live": "polite" },
    priced("training", "training"),
    priced("held_out", "held out"),
    figure("leaves", SIZES[form], count(preview?.leaves ?? size)),
    preview ? verdict(preview) : [
      h("span.grows"),
      editable && h("div.row.tight", { key: "history" },
        h("button", { onclick: () => edit("undo"), disabled: !can_undo, title: "Ctrl+Z" }, "Undo"),
        h("button", { onclick: () => edit("redo"), disabled: !can_redo, title: "Ctrl+Shift+Z" }, "Redo")),
    ]);
}

function verdict({ branches }) {
  return [
    h("p.previewed.grows", h("b", "Preview: "), branches[0]),
    h("div.row.tight", { key: "verdict" },
      h("button.primary", { onclick: apply, title: "Ctrl+Enter" }, "Apply"), h("button", { onclick: discard, title: "Esc" }, "Discard")),
  ];
}

function banner() {
  const { editable, saved, form, parts, outdated, revision } = store.tree;
  const strip = (words, button) => h("div.banner", h("span.grows", words), button);
  if (saved && !editable && form !== "rules" && (parts.length || store.project.table?.parts)) {
    return strip("This saved model is shown as it is. Editing counts a copy of it on your table’s training rows, under the costs that it was saved with.",
      h("button", { onclick: () => change("edit_saved", { revision }) }, "Edit on this table"));
  }
  return outdated && strip("The data or the costs have changed since this tree was fitted. It keeps its own.", h("a.button", { href: "#fit" }, "Fit again"));
}

function legend() {
  const { classes, colours, risk, unit, weight, cost, edits } = store.tree;
  const chance = showsRisk() ? `the chance of ${classes[risk]}` : "its chance";
  return h("div.legend",
    classes.length <= 8 && classes.map((name, j) => badge(shortened(name, 24, classes), colours[j], name)),
    h("span", `Cards show a node’s number and its ${unit}s${weight ? ", unweighted" : ""}.`),
    h("span", classes.length ? `Leaves show the decision and ${chance}.` : "Leaves show the prediction."),
    h("span", "* also takes missing and new values."),
    cost?.held_out != null && edits.length > 0 && h("span", "Held-out figures that guided your edits are optimistic. ", h("a", { href: "#results" }, "Only a final test is honest.")));
}

export function treeKeys(event) {
  if (event.key === "Escape") return discard();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    document.activeElement.blur(); // so that a threshold that is being typed counts
    return focus.wanted && apply();
  }
  if (!(event.ctrlKey || event.metaKey) || event.target.matches("input[type=text]") || !store.tree.editable) return;
  const key = event.key.toLowerCase();
  const action = key === "y" || (key === "z" && event.shiftKey) ? "redo" : key === "z" ? "undo" : null;
  if (!action) return;
  event.preventDefault();
  if (hasPreview() && !store.waiting) oncePreviewIsSettled(() => {}, false); // the preview is the last thing done
  else edit(action);
}
