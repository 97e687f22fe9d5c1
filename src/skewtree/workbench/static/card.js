// A scorecard: its points and cuts, which can be typed over, and its table of totals.

import { h } from "./dom.js";
import { edit, store } from "./store.js";
import { count, numberBox, outcome, percent, sum, table, textBox } from "./widgets.js";

/** What was typed stays in its box while the edit is on its way. */
const sent = new Map();

export function cardSheet() {
  const { card, classes, risk, nodes, unit } = store.tree;
  if (!store.waiting) sent.clear();
  const cases = unit === "row" ? "Rows" : "Cases";
  const totals = nodes.slice(1).map((node, place) => [card.totals[place], count(sum(node.counts)), percent(node.values[risk]), outcome(node, 24)]);
  return h("div.scorecard",
    h("section.card", { id: "points" }, h("h2", "Points"),
      h("p.hint", card.adding, store.tree.editable && " Type over a band’s points or its cut to change them."),
      card.items.length > 0 && h("div.scrolls", h("table",
        h("thead", h("tr", h("th.words", "If"), h("th", "Points"), h("th", "Cut"), h("th", cases), h("th", `Rate of ${classes[risk]}`))),
        card.items.map(itemLines)))),
    h("section.card", { id: "totals" }, h("h2", "Totals"), h("p", card.cut_off),
      table(["Total", cases, `Chance of ${classes[risk]}`, "Decision"], totals, { words: [0, 3], label: "Totals" })));
}

function itemLines({ name, bands }, item) {
  const { editable, risk } = store.tree;
  const lines = bands.map(({ words, rule, points, cut, counts }, band) => {
    const box = (action, key, value, make, props) => {
      const id = `${action}/${item}/${band}`;
      const take = (typed) => {
        if (typed === null || typed === "") return;
        sent.set(id, typed);
        edit(action, item, { band, [key]: typed });
      };
      return editable ? make(sent.get(id) ?? value, take, props) : value;
    };
    return h("tr",
      h("td.words.rule", words),
      h("td", box("set_points", "points", points, numberBox, { whole: true, "aria-label": `Points of ${rule}` })),
      h("td", cut !== null && box("move_cut", "at", cut, typeof cut === "number" ? numberBox : textBox, { "aria-label": `Cut of ${rule}` })),
      h("td", count(sum(counts))),
      h("td", sum(counts) ? percent(counts[risk] / sum(counts)) : "–"));
  });
  return h("tbody", { key: item }, h("tr", h("th.words", { colspan: 5, scope: "rowgroup" }, name)), lines);
}
