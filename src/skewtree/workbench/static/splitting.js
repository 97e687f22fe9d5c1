// Splitting a node by hand: the classes along a column, with a threshold to drag or levels to regroup.

import { h } from "./dom.js";
import { discard, focus, propose } from "./focus.js";
import { aboutTree, draw, store } from "./store.js";
import { amount, awaited, checkBox, count, counted, field, message, numberBox, percent, select, shares, shortened, sum, tabs, textBox } from "./widgets.js";

const CHART_HEIGHT = 132;
const MOST_IDLE = 20;
const ORDINALS = ["first", "second"];
const chosen = { at: null, column: null, regrow: false };

const isSum = (column) => typeof column === "object" && column !== null;
const same = (one, other) => one === other || (isSum(one) && isSum(other));

export function splitPanel(number, barred) {
  const { nodes, columns, revision, question, routes_missing: routesMissing } = store.tree;
  const { split: present, children } = nodes[number];
  const at = `${store.project.key}/${revision}/${number}`;
  if (chosen.at !== at) Object.assign(chosen, { at, column: null });
  const stated = focus.wanted?.at !== undefined || focus.wanted?.missing ? focus.wanted : (focus.preview?.arguments ?? present);
  const column = focus.wanted?.column ?? chosen.column ?? stated?.column ?? columns[0].name;
  const split = same(stated?.column, column) ? stated : null;
  const wish = (given) => barred || propose({ column, regrow: chosen.regrow || !same(given.column ?? column, present?.column), ...given });
  const choose = (name) => {
    chosen.column = isSum(name) ? null : name;
    discard();
    if (!same(name, present?.column)) wish({ column: name });
  };
  const side = routesMissing && Number.isInteger(split?.missing) ? split.missing : null;
  const move = (to, more = {}) => wish({ at: to, missing: side, ...more });
  const setRegrow = (regrow) => {
    chosen.regrow = regrow;
    if (focus.wanted) wish({ ...focus.wanted, regrow });
    draw();
  };
  const weighted = [column, present?.column].find(isSum);
  const controls = (spread) => [
    spread.kind === "nominal" ? levelList(spread, split, move, side, barred) : [chart(spread, split, move, barred), !barred && thresholdBox(spread, split, move)],
    spread.missing && routesMissing && !barred && missingChoice(spread, split, wish),
  ];
  return [
    field("Column", select([...(weighted ? [[weighted, "A weighted sum"]] : []), ...columns.map(({ name }) => [name, name])], column, choose, { id: "column" })),
    isSum(column) ? sumBoxes(split, move, barred) : awaited(aboutTree("distribution", { node: number, column }), controls),
    focus.problem && message("problem", focus.problem),
    barred ? h("p.hint", barred) : !question && children.length > 0 && same(column, present.column) && checkBox("Regrow the splits below, instead of keeping them", chosen.regrow, setRegrow),
  ];
}

function missingChoice(spread, split, wish) {
  const branches = spread.kind === "nominal" && split?.at ? split.at : ORDINALS;
  const options = branches.map((_, place) => [place, branches.length > 2 ? `Take branch ${place + 1}` : `Take the ${ORDINALS[place]} branch`]);
  const choose = (missing) => wish(missing === "alone" ? { missing } : { at: split?.at ?? spread.bars[0]?.at, missing });
  return field(`${counted(sum(spread.missing.counts), store.tree.unit)} with no value`,
    select([[null, "Take the better branch"], ...options, ["alone", "Form a branch of their own"]], split?.missing, choose, { id: "missing" }));
}

function sumBoxes({ column: terms, at }, move, barred) {
  const disabled = Boolean(barred);
  return [
    h("ul.plain", Object.entries(terms).map(([name, factor]) =>
      h("li.row.tight", { key: name },
        numberBox(factor, (n) => move(at, { column: { ...terms, [name]: n ?? 0 } }), { disabled, "aria-label": `Factor of ${name}` }), h("span.grows", `× ${name}`)))),
    field("The first branch takes sums up to", numberBox(at, (n) => n === null || move(n), { id: "threshold", disabled })),
  ];
}

/** How many bars lie to the left of a threshold, with a part of the one that it falls in. */
function placeOf(at, { bars, kind }) {
  if (kind === "ordinal") return bars.findIndex((bar) => bar.at === at) + 1;
  const whole = bars.filter((bar) => bar.at <= at).length;
  const [low, high] = [bars[whole - 1]?.at, bars[whole]?.at];
  return kind === "numeric" && low != null && high != null ? whole + (at - low) / (high - low) : whole;
}

/** Each class has its own scale, or a rare one would not be seen. */
function strips(bars) {
  const { classes, colours } = store.tree;
  if (!classes.length) {
    const least = Math.min(...bars.filter((bar) => bar.counts[0]).map((bar) => bar.mean), 0);
    return [["rows", "#8a94a3", bars.map((bar) => bar.counts[0])], ["mean", "#0072b2", bars.map((bar) => (bar.counts[0] ? bar.mean - least : 0))]];
  }
  const all = classes.map((name, j) => [name, colours[j], bars.map((bar) => bar.counts[j])]);
  return all.filter(([, , sizes]) => sum(sizes)).sort((a, b) => sum(b[2]) - sum(a[2])).slice(0, 6);
}

function chart(spread, split, move, barred) {
  const { bars } = spread;
  if (!bars.length) return h("p.hint", "No row here has a value in this column.");
  const place = split?.at == null ? null : placeOf(split.at, spread);
  const cutAfter = (wanted) => {
    const { at } = bars[Math.max(1, Math.min(bars.length - 1, wanted)) - 1];
    if (at !== split?.at && bars.length > 1) move(at);
  };
  const follow = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    cutAfter(Math.round(((event.clientX - left) / width) * bars.length));
  };
  const onkeydown = (event) => {
    const wanted = { ArrowLeft: Math.ceil(place) - 1, ArrowDown: Math.ceil(place) - 1, ArrowRight: Math.floor(place) + 1, ArrowUp: Math.floor(place) + 1, Home: 1, End: bars.length }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    cutAfter(wanted);
  };
  const slider = !barred && {
    role: "slider", tabindex: "0", "aria-label": `Threshold of ${spread.column}`, "aria-valuemin": 1, "aria-valuemax": bars.length - 1, "aria-valuenow": place ?? 1, "aria-valuetext": String(split?.at ?? "none"), onkeydown,
    onpointerdown: (event) => { event.currentTarget.setPointerCapture(event.pointerId); follow(event); },
    onpointermove: (event) => event.currentTarget.hasPointerCapture(event.pointerId) && follow(event),
  };
  const lines = strips(bars);
  return [
    h("div.chart", { id: "chart", ...slider },
      lines.map(([name, colour, sizes]) => {
        const most = Math.max(...sizes) || 1;
        return h("div.strip", { style: { height: `${Math.max(34, CHART_HEIGHT / lines.length)}px` } }, h("span.name", shortened(name, 26, store.tree.classes)),
          sizes.map((size, i) => h("span.bar", { title: bars[i].label && `${bars[i].label}: ${name === "mean" ? amount(bars[i].mean) : count(size)} ${name}` },
            size > 0 && h("span", { style: { height: `${Math.max(2, (100 * size) / most)}%`, background: colour } }))));
      }),
      place !== null && h("div.handle", { style: { left: `${(100 * place) / bars.length}%` } }, h("span", String(split.at)))),
    h("div.axis", h("span", bars[0].label.split(" to ")[0]), h("span.quiet.clipped", barred ? "" : "Drag, or use the arrow keys"), h("span", bars.at(-1).label.split(" to ").at(-1))),
  ];
}

function thresholdBox({ kind, bars }, split, move) {
  const props = { id: "threshold" };
  const take = (at) => at !== null && at !== "" && move(at);
  const control = {
    numeric: () => numberBox(split?.at, take, props),
    date: () => textBox(split?.at, take, props),
    ordinal: () => select(bars.slice(0, -1).map(({ at, label }) => [at, label]), split?.at, take, props),
  }[kind];
  return control && field("The first branch takes values up to", control());
}

/** Every level that can reach the node is named, so that moving one cannot move another. */
function levelList({ bars, hidden, idle, kind, default_branch: usual }, split, move, side, barred) {
  const { classes, colours, risk } = store.tree;
  const every = [...bars.map((bar) => bar.at), ...hidden, ...idle];
  const named = Array.isArray(split?.at) ? split.at : [split?.at == null ? [] : [split.at], []];
  const rest = named === split?.at ? (focus.preview?.default_branch ?? usual) : split?.missing === "alone" ? 0 : 1;
  const unnamed = every.filter((level) => !named.some((group) => group.includes(level)));
  const groups = named.map((group, place) => (place === rest ? [...group, ...unnamed] : group));
  const rate = (bar) => (classes.length ? bar.counts[risk] / sum(bar.counts) : bar.mean);
  const send = (level, branch) => {
    const moved = groups.map((group, place) => group.filter((each) => each !== level).concat(place === branch ? [level] : []));
    const kept = moved.filter((group, place) => group.length || moved.length === 2 || place === side);
    move(kept, { missing: side === null ? null : kept.indexOf(moved[side]) });
  };
  const chooser = (level, label) => {
    const branch = groups.findIndex((group) => group.includes(level));
    const take = (place) => place !== branch && send(level, place);
    return groups.length > 2
      ? select(groups.map((_, place) => [place, `Branch ${place + 1}`]), branch, take, { "aria-label": `Branch of ${label}` })
      : tabs(`Branch of ${label}`, [[0, "1st"], [1, "2nd"]], branch, take);
  };
  const line = (level, label, bar) =>
    h("li", { key: label }, h("span", label), bar && classes.length > 0 ? shares(bar.counts, colours) : h("span"),
      h("span.quiet", bar ? `${classes.length ? percent(rate(bar)) : amount(bar.mean)} of ${count(sum(bar.counts))}` : "no rows here"),
      !barred && chooser(level, label));
  const unlisted = hidden.length + Math.max(0, idle.length - MOST_IDLE);
  return [
    h("p.hint", classes.length ? `Levels by their share of ${classes[risk]}. Send each to a branch.` : "Levels by their mean."),
    h("ul.plain.levels", { key: kind },
      bars.toSorted((a, b) => rate(b) - rate(a)).map((bar) => line(bar.at, bar.label, bar)),
      idle.slice(0, MOST_IDLE).map((level) => line(level, String(level), null))),
    unlisted > 0 && h("p.hint", `${counted(unlisted, "rarer level")} stay where they are.`),
  ];
}
