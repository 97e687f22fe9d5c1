// Step 4: the tree, what it costs, and the history of its edits.

import { canvas, settleView } from "./canvas.js";
import { h } from "./dom.js";
import { apply, discard, focus, selected } from "./focus.js";
import { inspector } from "./inspector.js";
import { change, edit, store } from "./store.js";
import { amount, badge, count, difference } from "./widgets.js";

let focusedAt = null;
let before = { tree: null, revision: null, cost: null, last: null };

/** An edit may take away the button that made it. The keyboard then goes on from the node. */
export function afterTreePaint() {
  settleView();
  if (focusedAt && focusedAt !== store.tree.revision && document.activeElement === document.body) {
    document.querySelector(".node[aria-selected=true]")?.focus({ preventScroll: true });
  }
  focusedAt = store.tree.revision;
}

export function treePage() {
  const node = selected();
  return [h("div.stage", figures(), banner(), canvas(), legend()), inspector(node)];
}

/** The cost before the last edit, so that its effect stays in view. */
function earlierCost() {
  const { number, revision, cost } = store.tree;
  const tree = `${store.project.key}/${number}`;
  if (before.revision !== revision || before.tree !== tree) before = { tree, revision, cost, last: before.tree === tree ? before.cost : null };
  return before.last;
}

function figures() {
  const { measure, cost, constant, nodes, edits, can_undo, can_redo, editable } = store.tree;
  const { preview } = focus;
  const [now, base] = preview ? [preview.cost, cost] : [cost, earlierCost()];
  const figure = (id, title, value, note) => h("div.figure", { id }, h("span.label", title), h("b", value), h("span.note", note));
  const priced = (part, title) => now?.[part] != null && figure(`${part}-cost`, `${measure}, ${title}`, amount(now[part]),
    base && base[part] !== now[part] ? difference(now[part], base[part]) : `${amount(constant[part])} without a tree`);
  return h("div.figures", { class: preview && "proposed", "aria-live": "polite" },
    priced("training", "training"),
    priced("held_out", "held out"),
    figure("leaves", "Leaves", count((preview?.nodes ?? nodes).filter((node) => !node.children.length).length)),
    preview ? verdict(preview) : [
      now?.held_out != null && edits.length > 0
        ? h("p.hint.grows", "Held-out figures that guided your edits are optimistic. ", h("a", { href: "#results" }, "Only a final test is honest."))
        : h("span.grows"),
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
  const { editable, outdated, revision } = store.tree;
  const strip = (words, button) => h("div.banner", h("span.grows", words), button);
  if (!editable && store.project.table?.parts) {
    return strip("This saved model is shown as it is. Editing counts a copy of it on your table’s training rows, under the costs that it was saved with.",
      h("button", { onclick: () => change("edit_saved", { revision }) }, "Edit on this table"));
  }
  return outdated && strip("The data or the costs have changed since this tree was fitted. It keeps its own.", h("a.button", { href: "#fit" }, "Fit again"));
}

function legend() {
  const { classes, colours, risk } = store.tree;
  const chance = classes.length === 2 ? `the chance of ${classes[risk]}` : "its chance";
  return h("div.legend",
    classes.length <= 8 && classes.map((name, j) => badge(name, colours[j])),
    h("span", classes.length ? `Leaves show the decision and ${chance}.` : "Leaves show the prediction."),
    h("span", "* also takes missing and new values."));
}

export function treeKeys(event) {
  if (event.key === "Escape") return discard();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    document.activeElement.blur(); // so that a threshold that is being typed counts
    return focus.wanted && apply();
  }
  if (!(event.ctrlKey || event.metaKey) || event.target.matches("input[type=text], input[type=number]")) return;
  const key = event.key.toLowerCase();
  const action = key === "y" || (key === "z" && event.shiftKey) ? "redo" : key === "z" ? "undo" : null;
  if (!action) return;
  event.preventDefault();
  if (store.tree[`can_${action}`]) edit(action);
}
