// Picking an automatic tree's size from its held-out curve.

import { h } from "./dom.js";
import { oncePreviewIsSettled } from "./focus.js";
import { change, store } from "./store.js";
import { amount, message, table } from "./widgets.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, PAD] = [350, 150, 50, 30, 10];

export function sizePanel() {
  const { sizes, measure, edits } = store.tree;
  const job = store.project.job?.kind === "sizes" ? store.project.job : null;
  const send = (action, fields) => change(action, { revision: store.tree.revision, ...fields });
  const isMeasured = "held_out_cost" in sizes[0];
  const lines = sizes.map(({ leaves, held_out_cost: cost, standard_error: error, training_cost: training, chosen }) => [
    leaves,
    isMeasured ? `${amount(cost)} ± ${error.toPrecision(2)}` : "–",
    amount(training),
    chosen ? h("span.tag", "as fitted") : h("button.link", { onclick: () => oncePreviewIsSettled(() => send("resize", { leaves })), "aria-label": `Use ${leaves} leaves` }, "Use"),
  ]);
  return [
    h("p.hint", `${measure} of the best tree of each size. Held-out figures are cross-validated on the training part, ± one standard error. Another size is added to your trees${edits.length ? ", without this one’s edits" : ""}.`),
    job?.failure && message("problem", { text: job.failure }),
    isMeasured ? curve(sizes) : job?.running
      ? h("div.row", h("p.working.grows", "Cross-validating…"), h("button", { onclick: () => change("cancel") }, "Cancel"))
      : h("button.primary", { onclick: () => send("measure_sizes") }, "Draw the held-out curve"),
    table(["Leaves", "Held out", "Training", ""], lines, { label: "Sizes" }),
  ];
}

function curve(sizes) {
  const ends = sizes.flatMap(({ held_out_cost: cost, standard_error: error }) => [cost - error, cost + error]);
  const [low, high, most] = [Math.min(...ends), Math.max(...ends), sizes.at(-1).leaves];
  const x = (leaves) => LEFT + PAD + ((leaves - 1) / Math.max(1, most - 1)) * (WIDTH - LEFT - 2 * PAD);
  const y = (cost) => PAD + ((high - cost) / (high - low || 1)) * (HEIGHT - BOTTOM - 2 * PAD);
  const label = (words, at, level, anchor = "middle") => h("text", { x: at, y: level, "text-anchor": anchor }, words);
  return h("svg.sizes", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Held-out cost against the number of leaves" },
    h("path", { d: `M${LEFT} 0V${HEIGHT - BOTTOM}H${WIDTH}` }),
    h("path", { d: `M${sizes.map((size) => `${x(size.leaves)} ${y(size.held_out_cost)}`).join("L")}` }),
    [low, high].map((cost) => label(amount(cost), LEFT - 4, y(cost) + 4, "end")),
    label("leaves", (LEFT + WIDTH) / 2, HEIGHT - 2),
    sizes.map(({ leaves, held_out_cost: cost, standard_error: error, chosen }, place) => [
      h("line", { x1: x(leaves), x2: x(leaves), y1: y(cost - error), y2: y(cost + error) }),
      h("circle", { cx: x(leaves), cy: y(cost), r: chosen ? 5 : 3, class: chosen && "chosen" }),
      place % Math.ceil(sizes.length / 16) === 0 && label(leaves, x(leaves), HEIGHT - BOTTOM + 13),
    ]));
}
