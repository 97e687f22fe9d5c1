// Step 2: the prices of mistakes and of tests, and what the model must keep to.

import { h } from "./dom.js";
import { setUp, store } from "./store.js";
import { choices, field, message, numberBox, own, select, table, textBox } from "./widgets.js";

const MOST_CLASSES = 30;
const MOST_COLUMNS = 500;
const WAYS = [
  ["balanced", "Balanced", "I have no prices. Each class counts the same in total, however rare."],
  ["equal", "Equal", "Every mistake counts the same. A rare class may never be predicted."],
  ["matrix", "My own costs", "I know roughly what each kind of mistake costs."],
  ["rows", "Costs in columns", "Each row has its own costs, such as the amount of a loan."],
];

export function costsPage() {
  const { setup, table: found } = store.project;
  const classes = found.classes.map(([label]) => label);
  const decisions = setup.actions.length ? setup.actions : classes;
  const usable = found.columns.filter(({ name, kind }) => kind !== "ignore" && !found.roles.includes(name)).slice(0, MOST_COLUMNS);
  const { lines, problem } = found.costs;
  return h("div.split",
    h("div",
      h("h1", classes.length ? "What do mistakes cost?" : "No costs to set"),
      classes.length
        ? [
          choices("Costs", WAYS, setup.costs, (costs) => setUp({ costs })),
          setup.costs === "matrix" && grid(classes, decisions, setup),
          setup.costs === "rows" && costColumns(decisions, found.columns, setup),
          capacities(decisions, setup),
          testPrices(usable, setup),
        ]
        : h("p.lead", "The target is a quantity, so a mistake costs its square."),
      constraints(classes, usable, setup)),
    h("aside",
      classes.length > 0 && h("section.card", { id: "cost-words", "aria-live": "polite" }, h("h2", "In words"),
        problem ? message("problem", { text: problem }) : h("ul", lines.map((line) => h("li", line)))),
      h("a.button.primary.wide", { href: "#fit" }, "Next: fit")));
}

function actionsField({ actions }) {
  const { label, hint } = store.offers.settings.actions;
  const take = (text) => setUp({ actions: text.split(/[,;]/).map((name) => name.trim()).filter(Boolean) });
  return field(label, textBox(actions.join(", "), take, { placeholder: "None" }), hint);
}

function grid(classes, decisions, setup) {
  const [{ matrix }, acts] = [setup, setup.actions.length > 0];
  if (classes.length > MOST_CLASSES) {
    return message("notice", { text: `The grid takes up to ${MOST_CLASSES} classes. For more, use “skewtree fit --cost-file”.` });
  }
  const cell = (truth, said) =>
    h("td", { class: truth === said && !acts ? "right" : "" },
      numberBox(own(own(matrix, truth) ?? {}, said) ?? (acts ? null : Number(truth !== said)), (cost) => setUp({ matrix: { [truth]: { [said]: cost } } }), { "aria-label": `Cost of ${acts ? said : `predicting ${said}`} when the truth is ${truth}` }));
  return h("section.card",
    h("div.scrolls", h("table.grid",
      h("thead", h("tr", h("td"), decisions.map((said) => h("th", { scope: "col" }, h("span.quiet", acts ? "We choose" : "We predict"), said)))),
      h("tbody", classes.map((truth) => h("tr", h("th", { scope: "row" }, h("span.quiet", "It really is"), truth), decisions.map((said) => cell(truth, said))))))),
    h("p.hint", "Use any one unit, such as euros. A right answer usually costs 0; type a gain as a negative cost."),
    actionsField(setup));
}

function costColumns(decisions, columns, setup) {
  const { row_costs: chosen, target, actions } = setup;
  const options = [[null, "Choose…"], ...columns.filter(({ name, kind }) => kind === "numeric" && name !== target).map(({ name }) => [name, name])];
  return h("section.card",
    h("div.fields", decisions.slice(0, MOST_CLASSES).map((said) =>
      field(`Column with the cost of ${actions.length ? said : `predicting ${said}`}`, select(options, own(chosen, said), (name) => setUp({ row_costs: { [said]: name } }))))),
    h("p.hint", "Each holds what that answer would cost for the row, given its true class. The model does not ask about these columns."),
    actionsField(setup));
}

function capacities(decisions, { capacity }) {
  const { label, hint } = store.offers.settings.capacity;
  const given = Object.keys(capacity).length;
  const box = (said) => {
    const share = own(capacity, said);
    return numberBox(share && Math.round(1e8 * share) / 1e6, (n) => setUp({ capacity: { [said]: n && n / 100 } }), { min: 0, max: 100, placeholder: "No limit" });
  };
  return h("details.card",
    h("summary", label, h("span.quiet", given ? ` · ${given} set` : " · optional")),
    h("p.hint", `${hint}, such as the cases that a team can review.`),
    h("div.fields", decisions.slice(0, MOST_CLASSES).map((said) => field(`Most % of rows for ${said}`, box(said)))));
}

function testPrices(usable, { prices, costs }) {
  const priced = Object.values(prices).filter(({ price }) => price).length;
  const ungrouped = Object.keys(prices).find((name) => prices[name].discounted != null && !prices[name].group);
  const lines = usable.map(({ name }) => {
    const set = (key) => (value) => setUp({ prices: { [name]: { [key]: value } } });
    const { price, group, discounted } = own(prices, name) ?? {};
    return [
      name,
      numberBox(price || null, set("price"), { min: 0, placeholder: "Free", "aria-label": `Price of ${name}` }),
      textBox(group, set("group"), { "aria-label": `Group of ${name}` }),
      numberBox(discounted, set("discounted"), { min: 0, "aria-label": `Later price of ${name}` }),
    ];
  });
  return h("details.card.prices",
    h("summary", "Prices of tests", h("span.quiet", priced ? ` · ${priced} priced` : " · optional")),
    h("p.hint", "If a column costs something to find out, such as a lab test, the tree asks for it only where it pays. Tests of one group, such as those on one blood sample, can be cheaper after the first."),
    table(["Column", "Price", "Group", "Price after another of its group"], lines, { words: [0, 1, 2, 3], label: "Prices of tests" }),
    priced > 0 && ["balanced", "equal"].includes(costs) && message("notice", { text: "Choose “My own costs” above, so that mistakes and tests are in one unit." }),
    ungrouped && message("notice", { text: `${ungrouped} has a later price, so it needs a group.` }));
}

function constraints(classes, usable, { risk, monotone, target }) {
  const { settings } = store.offers;
  const ordered = classes.length > 2 ? [] : usable.filter(({ kind }) => kind !== "nominal");
  const given = Object.keys(monotone).length;
  // A constraint is about the class that matters, which is then fixed so that new costs cannot turn it.
  const about = risk ?? store.project.table.costs.risk;
  const subject = classes.length ? `The chance of ${about}` : target;
  const constrain = (name, sign) => setUp({ monotone: { [name]: sign }, ...(sign && classes.length && { risk: about }) });
  const lines = ordered.map(({ name }) =>
    [name, select([[null, "may go either way"], [1, "may only rise"], [-1, "may only fall"]], own(monotone, name), (sign) => constrain(name, sign), { "aria-label": `Constraint on ${name}` })]);
  return h("details.card",
    h("summary", classes.length ? `${settings.risk.label}, and ${settings.monotone.label.toLowerCase()}` : settings.monotone.label, h("span.quiet", given ? ` · ${given} set` : " · optional")),
    classes.length > 0 && field(settings.risk.label, select([...(given ? [] : [[null, "The dearer to miss"]]), ...classes.map((name) => [name, name])], risk, (name) => setUp({ risk: name }), { id: "risk" })),
    lines.length > 0 && [h("p.hint", `${settings.monotone.hint}.`), table(["As this column rises", subject], lines, { words: [0, 1], label: settings.monotone.label })]);
}
