// What the user is looking at in the tree: a node, and perhaps a split that is not yet made.

import { question } from "./question.js";
import { ask, draw, edit, idle, store, treeScope } from "./store.js";
import { counted } from "./widgets.js";

const NO_PREVIEW = { wanted: null, preview: null, problem: null };
/** Nodes go by their `key`, the branches that lead to them, which edits elsewhere leave alone. */
export const focus = { tree: null, key: "", revision: null, ...NO_PREVIEW };
/** That of each other tree, so that turning to another one loses no preview. */
const parked = new Map();

export function selected() {
  const { nodes, revision, question: asked } = store.tree;
  if (focus.tree !== treeScope()) {
    parked.set(focus.tree, { ...focus });
    Object.assign(focus, parked.get(treeScope()) ?? { tree: treeScope(), key: "", revision: null });
  }
  if (focus.revision !== revision) {
    Object.assign(focus, { revision, ...NO_PREVIEW });
    if (asked) focus.key = nodes[asked.node].key;
  }
  for (;;) {
    const number = nodes.findIndex((node) => node.key === focus.key);
    if (number >= 0) return number;
    focus.key = parentKey(focus.key);
  }
}

export const parentKey = (key) => key.split(".").slice(0, -1).join(".");
export const isWithin = (key, top) => top === "" || key === top || key.startsWith(`${top}.`);

export function hasPreview() {
  const isCurrent = store.tree && focus.tree === treeScope() && focus.revision === store.tree.revision;
  return Boolean(isCurrent && focus.wanted && !focus.problem);
}

/** Nothing drops a preview unasked. `mayApply` is false if `then` would replace it anyway. */
export async function oncePreviewIsSettled(then, mayApply = true) {
  if (hasPreview()) await Promise.all([previewed, idle()]);
  if (hasPreview()) {
    const words = `The split by ${focus.preview.branches[0]} is only a preview, and not yet part of the tree.`;
    const answers = [...(mayApply ? [["apply", "Apply it"]] : []), ["discard", "Discard it"]];
    const answer = await question(mayApply ? "Apply the preview first?" : "Discard the preview?", words, answers);
    if (answer === "discard") discard();
    else if (answer === null || !(await apply())) return;
  }
  then();
}

/** `then` is called if the user goes through with it. */
export function select(key, then = () => {}) {
  const go = () => {
    selected();
    if (key !== focus.key) discard();
    focus.key = key;
    then();
    draw();
  };
  if (key === focus.key) go();
  else oncePreviewIsSettled(go);
}

export function discard() {
  Object.assign(focus, NO_PREVIEW);
  draw();
}

let previewed = null;

/** Preview a split of the selected node. While one is on its way, only the latest wish waits. */
export function propose(given, ready = null) {
  Object.assign(focus, { wanted: given, problem: null }, ready && { preview: ready });
  draw();
  if (!ready) previewed ??= askForPreviews().finally(() => (previewed = null));
}

async function askForPreviews() {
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
}

export async function apply() {
  await previewed;
  const { wanted, preview } = focus;
  if (!preview) return false;
  const node = selected();
  const setByHand = (nodes) => nodes.filter((each) => each.overridden);
  const [before, after] = [setByHand(store.tree.nodes), setByHand(preview.nodes)];
  const lost = after.length < before.length ? before.filter(({ key }) => !after.some((each) => each.key === key)) : [];
  const made = (await mayErase(lost)) && (await edit("split", node, wanted));
  if (made) discard();
  return made;
}

/** Whether an edit may do away with these leaves. It asks if a decision was set by hand in any. */
export async function mayErase(leaves, canKeep = false) {
  const set = leaves.filter((leaf) => leaf.overridden && !leaf.locked);
  if (!set.length) return true;
  const numbers = set.map(({ key }) => store.tree.nodes.findIndex((node) => node.key === key));
  const it = set.length > 1 ? "them" : "it";
  const keeps = canKeep && set.every(({ key }) => key !== focus.key);
  const answer = await question(`Remove ${counted(set.length, "decision")} that you set?`,
    `This edit replaces ${set.length > 1 ? "leaves" : "leaf"} ${numbers.join(", ")}.${keeps ? " A locked leaf stays, with the splits that lead to it." : ""}`,
    [...(keeps ? [["keep", `Lock and keep ${it}`]] : []), ["remove", `Remove ${it}`]]);
  for (const number of answer === "keep" ? numbers : []) if (!(await edit("lock", number))) return false;
  return answer !== null;
}
