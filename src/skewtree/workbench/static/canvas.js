// The picture of the tree, from left to right: pan, zoom, fold and select.

import { h } from "./dom.js";
import { focus, isWithin, parentKey, select } from "./focus.js";
import { draw, store, treeScope } from "./store.js";
import { amount, count, counted, numberBox, outcome, percent, shares, shortened, sum } from "./widgets.js";

const [HEIGHT, GAP, DOWN, TAIL, MARGIN] = [40, 24, 46, 120, 16];
const [NARROWEST, WIDEST_SPLIT, WIDEST_LEAF] = [64, 210, 300];
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const MOST_UNFOLDED = 18;
const READABLE = 0.75;
/** Until the user moves it, the view is fitted to the tree, at a scale no less than `least`. */
const view = { x: 0, y: 0, scale: 1, least: READABLE, tree: null, shown: null };
let folded = new Set();
let placed = [];
let grip = null;
let font = null;

/** Fold the smallest branches of a large tree. */
function firstFolds(nodes) {
  const ends = [nodes[0]];
  for (;;) {
    const [largest] = ends.filter((node) => node.children.length).sort((a, b) => sum(b.counts) - sum(a.counts));
    if (!largest || ends.length >= MOST_UNFOLDED) return new Set(ends.filter((node) => node.children.length).map((node) => node.key));
    ends.splice(ends.indexOf(largest), 1, ...largest.children.map((child) => nodes[child]));
  }
}

function measure(text, weight) {
  ruler.font = `${weight} 13px ${(font ??= getComputedStyle(document.body).fontFamily)}`;
  return ruler.measureText(text).width;
}

/** The width of each of a card's two lines of text, and that of what stands beside it. */
function widthsOf(node, number) {
  const [first, second] = lines(node);
  node.widths ??= [[measure(first, 700), measure(String(number), 400) + 28 + 13 * node.locked], [measure(second, 400), measure(rowsIn(node), 400) + 28]];
  return node.widths;
}

/** A line of a card. A long one keeps whole levels, and what tells it from its siblings'. */
function lineOf(which, { node, number, width, siblings }) {
  const [text, [needed, beside]] = [lines(node)[which], widthsOf(node, number)[which]];
  if (needed + beside <= width) return text;
  const fits = (shorter) => measure(shorter, which ? 400 : 700) + beside <= width;
  const cut = (long, rivals, around) => {
    let most = Math.min(long.length, 60);
    while (most > 8 && !fits(around(shortened(long, most, rivals)))) most -= 1;
    return around(shortened(long, most, rivals));
  };
  const set = levelsIn(text);
  if (!set) return cut(text, siblings.map((each) => lines(each)[which]), (words) => words);
  const listing = (first, shown) => `${set.start}${first}${shown < set.levels.length ? `, +${set.levels.length - shown}` : ""}${set.end}`;
  for (let shown = Math.min(set.levels.length - 1, 12); shown > 0; shown -= 1) {
    const words = listing(set.levels.slice(0, shown).join(", "), shown);
    if (fits(words)) return words;
  }
  return cut(set.levels[0], siblings.map((each) => levelsIn(each.condition)?.levels[0] ?? ""), (level) => listing(level, 1));
}

function levelsIn(condition) {
  const [, start, listed, end] = /^((?:not )?in \{)(.*)(\}[^}]*)$/.exec(condition) ?? [];
  return start && { start, levels: listed.match(/"(?:[^"\\]|\\.)*"|[^,\s][^,]*/g), end };
}

const lines = ({ subject, condition }) => (subject ? [subject, condition] : [condition, ""]);
const rowsIn = (node) => count(Math.round(sum(node.counts)));

/** Each branch has a band of its own, so its cards can be as wide as their words, up to `widest`. */
function laidOut(nodes, widest) {
  const found = [];
  let line = 0;
  const place = (number, depth, x, siblings) => {
    const node = nodes[number];
    const [subject, condition] = widthsOf(node, number).map(sum);
    const most = node.children.length ? widest : (widest * WIDEST_LEAF) / WIDEST_SPLIT;
    const width = Math.ceil(Math.max(NARROWEST, Math.min(subject, WIDEST_LEAF), Math.min(condition, most)));
    const entry = { node, number, depth, x, width, siblings, folded: folded.has(node.key) && node.children.length > 0 };
    found.push(entry);
    entry.below = entry.folded ? [] : node.children.map((child) => place(child, depth + 1, x + width + GAP, node.children.map((each) => nodes[each])));
    entry.y = entry.below.length ? (entry.below[0].y + entry.below.at(-1).y) / 2 : DOWN * line++;
    return entry;
  };
  place(0, 0, 0, []);
  return found;
}

const extent = () => Math.max(...placed.map(({ x, width }) => x + width)) + TAIL;

function toggle(key) {
  const turn = () => folded.delete(key) || folded.add(key);
  if (isWithin(focus.key, key)) select(key, turn);
  else turn();
  draw();
}

function showAll() {
  folded.clear();
  view.least = 0;
  draw();
}

export function canvas() {
  const { tree } = store;
  if (view.tree !== treeScope()) {
    Object.assign(view, { tree: treeScope(), least: READABLE });
    folded = firstFolds(tree.nodes);
  }
  for (let key = focus.key; key !== ""; ) folded.delete((key = parentKey(key)));
  const nodes = focus.preview?.nodes ?? tree.nodes;
  const room = (Math.max(innerWidth - 400, 600) - 2 * MARGIN) / READABLE;
  for (const widest of [WIDEST_SPLIT, 180, 155]) {
    placed = laidOut(nodes, widest);
    if (extent() <= room) break;
  }
  const total = sum(nodes[0].counts);
  const edges = placed.flatMap((from) => from.below.map((to) => {
    const [x, y, end] = [from.x + from.width, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
    const middle = (x + to.x) / 2;
    return h("path", { key: to.node.key, class: isWithin(focus.key, to.node.key) ? "taken" : "", d: `M${x} ${y}C${middle} ${y} ${middle} ${end} ${to.x} ${end}`, "stroke-width": 1 + (5 * sum(to.node.counts)) / total });
  }));
  return h("div.canvas", { id: "canvas", onpointerdown, onpointermove, onpointerup, onpointercancel: onpointerup, onwheel, onkeydown, onscroll: ({ target }) => target.scrollTo(0, 0) },
    h("div.world", { id: "world", role: "tree", "aria-label": "The tree" }, h("svg", { "aria-hidden": true }, edges), placed.map((entry) => card(entry, nodes))),
    h("div.zoom",
      numberBox(null, (number) => number === null || select(nodes[number].key), { min: 0, max: nodes.length - 1, whole: true, placeholder: "Go to node", "aria-label": "Go to node" }),
      h("button", { onclick: () => zoom(1 / 1.25), "aria-label": "Zoom out" }, "−"),
      h("button", { onclick: () => zoom(1.25), "aria-label": "Zoom in" }, "+"),
      h("button", { onclick: showAll }, "Show all")));
}

function card(entry, nodes) {
  const { node, number, depth, x, y, width, folded: isFolded } = entry;
  const { classes, decisions, colours, risk, question, unit } = store.tree;
  const [isLeaf, chosen] = [!node.children.length, node.key === focus.key];
  const answer = classes.length ? decisions[node.decision] : amount(node.values[0]);
  const words = `${node.subject} ${node.condition}`.trim();
  const waiting = question && !focus.preview && number === question.node;
  const hidden = isFolded && nodes.filter((each) => !each.children.length && isWithin(each.key, node.key)).length;
  const label = `Node ${number}: ${words}, ${counted(sum(node.counts), unit)}${isLeaf ? `, ${answer}` : ""}${node.locked ? ", locked" : ""}`;
  return h("div.node",
    {
      key: node.key, role: "treeitem", tabindex: chosen ? "0" : "-1", title: words, "aria-label": label, "aria-level": depth + 1, "aria-selected": chosen,
      "aria-expanded": isLeaf ? null : !isFolded, "data-node": number, style: { width: `${width}px`, transform: `translate(${x}px, ${y}px)` },
      class: [focus.preview && isWithin(node.key, focus.key) && "proposed", waiting && "waiting"], onclick: () => grip?.moved || select(node.key),
    },
    h("span.line", h("b", node.locked && h("span.lock", { title: "Locked" }), lineOf(0, entry)), h("span.numeral", number)),
    h("span.line", h("span.condition", lineOf(1, entry)), h("span.quiet", rowsIn(node))),
    classes.length > 0 && shares(node.counts, colours),
    isLeaf
      ? h("span.outcome", outcome(node, 14), classes.length > 0 && h("span", percent(node.values[showsRisk() ? risk : node.decision])))
      : h("button.fold", { tabindex: "-1", "aria-label": `${isFolded ? "Unfold" : "Fold"} node ${number}`, onclick: (event) => { event.stopPropagation(); toggle(node.key); } }, isFolded ? "+" : "−"),
    hidden && h("span.outcome.quiet", counted(hidden, "leaf", "leaves")));
}

/** Whether leaves show the chance of the class that matters, or else that of their decision. */
export function showsRisk() {
  const { classes, has_actions: hasActions } = store.tree;
  return classes.length === 2 || hasActions;
}

const frame = () => document.getElementById("canvas").getBoundingClientRect();

function show() {
  document.getElementById("world").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
}

/** As much of the tree as can be shown no smaller than `least`. */
function fit(least) {
  const { width, height } = frame();
  const [wide, tall] = [extent(), Math.max(...placed.map(({ y }) => y)) + HEIGHT];
  view.scale = Math.max(least, Math.min(1.1, (width - 2 * MARGIN) / wide, (height - 2 * MARGIN) / tall));
  view.x = Math.max(MARGIN, (width - wide * view.scale) / 2);
  const spare = height - tall * view.scale;
  view.y = spare >= MARGIN ? spare / 2 : Math.min(MARGIN, Math.max(spare - MARGIN, height / 2 - placed[0].y * view.scale));
}

const selectedEntry = () => placed.find(({ node }) => node.key === focus.key);

/** About the pointer, or else about the selected node, which then stays in view. */
function zoom(factor, at = null) {
  const entry = selectedEntry();
  const [x, y] = at ?? [view.x + (entry.x + entry.width / 2) * view.scale, view.y + (entry.y + HEIGHT / 2) * view.scale];
  const scale = Math.min(3, Math.max(0.05, view.scale * factor));
  Object.assign(view, { x: x - ((x - view.x) * scale) / view.scale, y: y - ((y - view.y) * scale) / view.scale, scale, least: null, shown: at && focus.key });
  settleView();
}

/** Keep the tree fitted until the user moves it, and bring a newly selected node into view. */
export function settleView() {
  if (view.least !== null) fit(view.least);
  const entry = selectedEntry();
  if (entry && (view.least !== null || view.shown !== focus.key)) {
    const { width, height } = frame();
    const within = (start, at, size, room) => Math.max(MARGIN - at * view.scale, Math.min(start, room - MARGIN - (at + size) * view.scale));
    Object.assign(view, { x: within(view.x, entry.x, entry.width + TAIL, width), y: within(view.y, entry.y, HEIGHT, height), shown: focus.key });
  }
  show();
}

function onpointerdown(event) {
  grip = event.button || event.target.closest("button, input") ? null : { x: event.clientX - view.x, y: event.clientY - view.y, held: true };
}

function onpointermove(event) {
  if (!grip?.held || !event.buttons) return;
  const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
  if (!grip.moved && Math.hypot(x - view.x, y - view.y) < 4) return;
  grip.moved = true;
  event.currentTarget.setPointerCapture(event.pointerId);
  Object.assign(view, { x, y, least: null });
  show();
}

function onpointerup() {
  if (grip) grip.held = false;
}

function onwheel(event) {
  event.preventDefault();
  const { left, top } = frame();
  zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : event.deltaMode ? 0.05 : 0.0015)), [event.clientX - left, event.clientY - top]);
}

function onkeydown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("button, input")) return;
  const place = placed.findIndex(({ node }) => node.key === focus.key);
  const { node, below, folded: isFolded } = placed[place];
  const go = (entry) => entry && select(entry.node.key);
  const action = {
    ArrowDown: () => go(placed[place + 1]),
    ArrowUp: () => go(placed[place - 1]),
    ArrowLeft: () => select(parentKey(node.key)),
    ArrowRight: () => (isFolded ? toggle(node.key) : go(below[0])),
    Home: () => select(""),
    " ": () => toggle(node.key),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(1 / 1.25),
    0: showAll,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
  queueMicrotask(() => document.querySelector("dialog") || document.querySelector(".node[aria-selected=true]")?.focus({ preventScroll: true }));
}
