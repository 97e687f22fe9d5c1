"""A monitoring run in words: what moved most, and a line for each period."""

from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount, digits_for
from skewtree.data.schema import spelling
from skewtree.explanation.text import percent, row_count
from skewtree.monitoring.findings import Findings, Signal
from skewtree.monitoring.tally import WHOLE
from skewtree.runtime.errors import counted
from skewtree.runtime.output import aligned
from skewtree.tree.wording import printable, quoted

_MOST_FINDINGS, _MOST_NAMED, _MOST_DECISIONS = 10, 4, 4


def period_names(periods: Any) -> list[str]:
    return [printable(spelling(each)) for each in periods]


def sentences(found: Findings, table: pd.DataFrame) -> list[str]:
    """One for each signal that has an alarm, and for the largest shift even if it has none."""
    raised = [each for each in found.signals if found.alarms(each).any()]
    shifts = [each for each in raised if each.kind == "shift"]
    shifts.sort(key=lambda each: -each.size[found.alarms(each)].max())
    lines = [
        _sentence(found, each) for each in (*shifts, *(s for s in raised if s.kind != "shift"))
    ]
    if "constant_cost" in table:
        is_dearer = table["alarm"] & (table["cost"] > table["constant_cost"] + 1e-9)
        if names := period_names(table.index[is_dearer]):
            when = "" if names == [WHOLE] else f" in {_periods(names)}"
            lines.append(f"The best constant decision, in hindsight, did better{when}.")
    return lines if shifts else lines + _largest_shift(found)


def _periods(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names):,} periods"


def _largest_shift(found: Findings) -> list[str]:
    most = max((each for each in found.signals if each.kind == "shift"), key=lambda s: s.size.max())
    if not most.size.max() >= 0.0005:
        return ["Nothing in the rows has shifted."]
    at = int(most.size.argmax())
    when = "" if list(found.index) == [WHOLE] else f" in {period_names(found.index)[at]}"
    return [
        f"The largest shift is in {'the ' * (most is found.leaf_signal)}{most.name}{when} "
        f"(PSI {most.size[at]:.3f}): {most.words[at]}. It is too small to matter, or within chance."
    ]


def _sentence(found: Findings, signal: Signal) -> str:
    alarms, names = np.flatnonzero(found.alarms(signal)), period_names(found.index)
    strength = signal.size if signal.kind == "shift" else signal.tests.max(axis=1)
    at = alarms[strength[alarms].argmax()]
    when = "" if names == [WHOLE] else f" in {names[at]}"
    if len(alarms) > 1:
        when = f" in {_periods([names[i] for i in alarms])}, most in {names[at]}"
    if signal.kind == "shift":
        return f"The {signal.name} shifted{when} (PSI {signal.size[at]:.2f}): {signal.words[at]}."
    if signal.kind == "capacity":
        return f"The {signal.name} went over its capacity{when}: {signal.words[at]}."
    return f"The {signal.name} were not as expected{when}: {signal.words[at]}."


def verdict(table: pd.DataFrame) -> str:
    rows, alarms = f"{row_count(table['rows'].sum())} rows", int(table["alarm"].sum())
    if list(table.index) == [WHOLE]:
        return f"{'Alarm' if alarms else 'No alarm'}, on {rows}."
    periods = counted(len(table), "period")
    return (
        f"Alarm in {alarms:,} of {periods}, on {rows}."
        if alarms
        else f"No alarm in {periods}, on {rows}."
    )


def shown(values: Any, show: Any) -> list[str]:
    return ["-" if np.isnan(value) else show(value) for value in values]


def period_lines(found: Findings, table: pd.DataFrame) -> list[list[str]]:
    """A header, and a line for each period."""
    model, columns = found.model, {"period": period_names(table.index)}
    columns |= {
        "rows": shown(table["rows"], row_count),
        "PSI": shown(table["psi"], "{:.3f}".format),
    }
    if signals := found.column_signals:
        sizes = np.array([each.size for each in signals.values()])
        names = [quoted(name) for name in signals]
        worst = zip(sizes.argmax(axis=0), sizes.max(axis=0), strict=True)
        columns["highest column PSI"] = [f"{names[i]} {size:.3f}" for i, size in worst]
    decisions = model.decisions.tolist()
    for each in decisions if len(decisions) <= _MOST_DECISIONS else ():
        columns[f"decided {quoted(each)}"] = shown(table[f"share_{spelling(each)}"], percent)
    if model.is_regression:
        columns["mean prediction"] = shown(table["prediction"], amount)
    if "outcomes" in table:
        known = table["outcomes"].where(table["outcomes"] > 0)
        if (table["outcomes"] != table["rows"]).any():
            columns["outcomes"] = shown(table["outcomes"], row_count)
        if model.is_regression:
            columns["mean"] = shown(table["actual"] / known, amount)
        else:
            for name in ("expected", "actual"):
                title = f"{name} {quoted(model.risk)}"
                columns[title] = shown(table[name].where(known > 0), "{:,.0f}".format)
            columns["AUC"] = shown(table["auc"], "{:.3f}".format)
        columns[cost_name(found)] = shown(table["cost"], digits_for(table["cost"].abs().max()))
    columns["alarm"] = ["yes" if each else "" for each in table["alarm"]]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def cost_name(found: Findings) -> str:
    if found.model.is_regression:
        return "squared error"
    return "balanced error" if found.model.costs.kind == "balanced" else "cost per row"


def monitoring_text(found: Findings, table: pd.DataFrame, findings: list[str]) -> str:
    lines = [verdict(table), *findings[:_MOST_FINDINGS]]
    if rest := findings[_MOST_FINDINGS:]:
        lines.append(f"And {len(rest):,} more.")
    return "\n  ".join(lines) + f"\n\n{aligned(period_lines(found, table))}"
