// Picking an automatic tree's or a card's size from its held-out curve.

import { h } from "./dom.js";
import { oncePreviewIsSettled } from "./focus.js";
import { change, store } from "./store.js";
import { amount, message, table } from "./widgets.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, PAD] = [350, 150, 50, 30, 10];

export function sizePanel() {
  const { sizes, measure, edits, form } = store.tree;
  const [noun, title] = form === "card" ? ["questions", "Questions"] : ["leaves", "Leaves"];
  const job = store.project.job?.kind === "sizes" ? store.project.job : null;
  const send = (action, fields) => change(action, { revision: store.tree.revision, ...fields });
  const isMeasured = "held_out_cost" in sizes[0];
  const lines = sizes.map(({ size, held_out_cost: cost, standard_error: error, training_cost: training, chosen }) => [
    size,
    isMeasured ? `${amount(cost)} ± ${error.toPrecision(2)}` : "–",
    amount(training),
    chosen ? h("span.tag", "as fitted") : h("button.link", { onclick: () => oncePreviewIsSettled(() => send("resize", { size })), "aria-label": `Use ${size} ${noun}` }, "Use"),
  ]);
  return [
    h("p.hint", `${measure} of the best ${form} of each size. Held-out figures are cross-validated on the training part, ± one standard error. Another size is added to your trees${edits.length ? ", without this one’s edits" : ""}.`),
    job?.failure && message("problem", { text: job.failure }),
    isMeasured ? curve(sizes, noun) : job?.running
      ? h("div.row", h("p.working.grows", "Cross-validating…"), h("button", { onclick: () => change("cancel") }, "Cancel"))
      : h("button.primary", { onclick: () => send("measure_sizes") }, "Draw the held-out curve"),
    table([title, "Held out", "Training", ""], lines, { label: "Sizes" }),
  ];
}

function curve(sizes, noun) {
  const ends = sizes.flatMap(({ held_out_cost: cost, standard_error: error }) => [cost - error, cost + error]);
  const [low, high, most] = [Math.min(...ends), Math.max(...ends), sizes.at(-1).size];
  const x = (size) => LEFT + PAD + ((size - sizes[0].size) / Math.max(1, most - sizes[0].size)) * (WIDTH - LEFT - 2 * PAD);
  const y = (cost) => PAD + ((high - cost) / (high - low || 1)) * (HEIGHT - BOTTOM - 2 * PAD);
  const label = (words, at, level, anchor = "middle") => h("text", { x: at, y: level, "text-anchor": anchor }, words);
  return h("svg.sizes", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Held-out cost against the number of ${noun}` },
    h("path", { d: `M${LEFT} 0V${HEIGHT - BOTTOM}H${WIDTH}` }),
    h("path", { d: `M${sizes.map((line) => `${x(line.size)} ${y(line.held_out_cost)}`).join("L")}` }),
    [low, high].map((cost) => label(amount(cost), LEFT - 4, y(cost) + 4, "end")),
    label(noun, (LEFT + WIDTH) / 2, HEIGHT - 2),
    sizes.map(({ size, held_out_cost: cost, standard_error: error, chosen }, place) => [
      h("line", { x1: x(size), x2: x(size), y1: y(cost - error), y2: y(cost + error) }),
      h("circle", { cx: x(size), cy: y(cost), r: chosen ? 5 : 3, class: chosen && "chosen" }),
      place % Math.ceil(sizes.length / 16) === 0 && label(size, x(size), HEIGHT - BOTTOM + 13),
    ]));
}
