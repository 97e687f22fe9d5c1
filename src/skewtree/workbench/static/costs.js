// Step 2: the prices of mistakes and of tests.

import { h } from "./dom.js";
import { setUp, store } from "./store.js";
import { choices, empty, message, numberBox, own, table, textBox } from "./widgets.js";

const MOST_CLASSES = 30;
const WAYS = [
  ["balanced", "Balanced", "I have no prices. Each class counts the same in total, however rare."],
  ["equal", "Equal", "Every mistake counts the same. A rare class may never be predicted."],
  ["matrix", "My own costs", "I know roughly what each kind of mistake costs."],
];

export function costsPage() {
  const { setup, table: found } = store.project;
  const next = h("a.button.primary.wide", { href: "#fit" }, "Next: fit");
  if (!found.classes.length) return empty("No costs to set", "The target is a quantity, so a mistake costs its square.", next);
  const { lines, problem } = found.costs;
  return h("div.split",
    h("div",
      h("h1", "What do mistakes cost?"),
      choices("Costs", WAYS, setup.costs, (costs) => setUp({ costs })),
      setup.costs === "matrix" && grid(found.classes.map(([label]) => label), setup.matrix),
      testPrices(found.columns, setup)),
    h("aside",
      h("section.card", { id: "cost-words", "aria-live": "polite" }, h("h2", "In words"),
        problem ? message("problem", { text: problem }) : h("ul", lines.map((line) => h("li", line)))),
      next));
}

function grid(classes, matrix) {
  if (classes.length > MOST_CLASSES) {
    return message("notice", { text: `The grid takes up to ${MOST_CLASSES} classes. For more, use “skewtree fit --cost-file”.` });
  }
  const cell = (truth, said) => {
    const usual = truth === said ? 0 : 1;
    const take = (cost) => {
      const now = store.project.setup.matrix;
      setUp({ matrix: { ...now, [truth]: { ...own(now, truth), [said]: cost ?? usual } } });
    };
    return h("td", { class: truth === said ? "right" : "" },
      numberBox(own(own(matrix, truth) ?? {}, said) ?? usual, take, { "aria-label": `Cost of predicting ${said} when the truth is ${truth}` }));
  };
  return h("section.card",
    h("div.scrolls", h("table.grid",
      h("thead", h("tr", h("td"), classes.map((said) => h("th", { scope: "col" }, h("span.quiet", "We predict"), said)))),
      h("tbody", classes.map((truth) => h("tr", h("th", { scope: "row" }, h("span.quiet", "It really is"), truth), classes.map((said) => cell(truth, said))))))),
    h("p.hint", "Use any one unit, such as euros. A right answer usually costs 0; type a gain as a negative cost."));
}

function testPrices(columns, { prices, target, weight, costs }) {
  const usable = columns.filter(({ name, kind }) => kind !== "ignore" && name !== target && name !== weight);
  const priced = Object.values(prices).filter(({ price }) => price).length;
  const lines = usable.slice(0, 500).map(({ name }) => {
    const set = (key, blank) => (value) => {
      const now = store.project.setup.prices;
      setUp({ prices: { ...now, [name]: { ...own(now, name), [key]: value ?? blank } } });
    };
    const { price, group, discounted } = own(prices, name) ?? {};
    return [
      name,
      numberBox(price || null, set("price", 0), { min: 0, placeholder: "Free", "aria-label": `Price of ${name}` }),
      textBox(group, set("group", ""), { "aria-label": `Group of ${name}` }),
      numberBox(discounted, set("discounted", null), { min: 0, disabled: !group, "aria-label": `Later price of ${name}` }),
    ];
  });
  return h("details.card",
    h("summary", "Prices of tests", h("span.quiet", priced ? ` · ${priced} priced` : " · optional")),
    h("p.hint", "If a column costs something to find out, such as a lab test, the tree asks for it only where it pays. Tests of one group, such as those on one blood sample, can be cheaper after the first."),
    priced > 0 && costs !== "matrix" && message("notice", { text: "Choose “My own costs” above, so that mistakes and tests are in one unit." }),
    table(["Column", "Price", "Group", "Price after another of its group"], lines, { words: [0, 1, 2, 3], label: "Prices of tests" }));
}
