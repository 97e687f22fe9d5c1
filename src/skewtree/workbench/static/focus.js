// What the user is looking at in the tree: a node, and perhaps a split that is not yet made.

import { ask, draw, edit, store } from "./store.js";

/** Nodes go by their `key`, the branches that lead to them, which edits elsewhere leave alone. */
export const focus = { key: "", wanted: null, preview: null, problem: null, revision: null };

export function selected() {
  const { nodes, revision, question } = store.tree;
  if (focus.revision !== revision) {
    Object.assign(focus, { revision, wanted: null, preview: null, problem: null });
    if (question) focus.key = nodes[question.node].key;
  }
  for (;;) {
    const number = nodes.findIndex((node) => node.key === focus.key);
    if (number >= 0) return number;
    focus.key = parentKey(focus.key);
  }
}

export const parentKey = (key) => key.split(".").slice(0, -1).join(".");
export const isWithin = (key, top) => top === "" || key === top || key.startsWith(`${top}.`);

export function select(key) {
  if (key !== focus.key) discard();
  focus.key = key;
  draw();
}

export function discard() {
  Object.assign(focus, { wanted: null, preview: null, problem: null });
  draw();
}

let asking = false;

/** Preview a split of the selected node. While one is on its way, only the latest wish waits. */
export async function propose(given, ready = null) {
  focus.wanted = given;
  if (ready) Object.assign(focus, { preview: ready, problem: null });
  draw();
  if (asking || ready) return;
  asking = true;
  for (let sent = null; focus.wanted && sent !== focus.wanted; ) {
    sent = focus.wanted;
    const [node, revision] = [selected(), focus.revision];
    const outcome = await ask("preview", { revision, node, arguments: sent }).then(
      (preview) => ({ preview, problem: null }),
      (problem) => ({ preview: null, problem }),
    );
    if (focus.wanted && revision === focus.revision && node === selected()) Object.assign(focus, outcome);
    draw();
  }
  asking = false;
}

export function apply() {
  return edit("split", selected(), focus.wanted).then((made) => made && discard());
}
