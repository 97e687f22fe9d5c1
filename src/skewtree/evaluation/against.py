"""A model against the present policy: the paired saving, and the rows whose decision changes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount, digits_for
from skewtree.data.conversion import as_levels, convert, levels_present
from skewtree.data.schema import Column, spelling
from skewtree.data.sources import RawColumn
from skewtree.data.target import finite_numbers
from skewtree.evaluation.held_out import HeldOut, Parts, whole_if_possible
from skewtree.evaluation.metrics import Predictions
from skewtree.explanation.text import percent, row_count
from skewtree.fitting.targets import Targets
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, listing, rows_named
from skewtree.runtime.output import aligned
from skewtree.tree.wording import quoted

_MOST_SWAPS = 20


class Against(NamedTuple):
    """See `Evaluation.against` and `Evaluation.swaps`."""

    figures: pd.DataFrame
    swaps: pd.DataFrame | None
    #: The present policy's prediction for each entry of the `HeldOut`.
    present: Array
    n_cases: float


def decisions_in(raw: RawColumn, targets: Targets) -> Array:
    """A column of decisions as positions in the model's, or of predicted numbers as floats."""
    if targets.values is not None:
        return finite_numbers(
            convert(raw, Column("against", "numeric")), "against", len(raw.values)
        )
    levels = as_levels(raw)
    if (lacking := levels.values < 0).any():
        raise SkewtreeError(
            f"against has no decision in {rows_named(np.flatnonzero(lacking))}. Fill those rows in "
            "or drop them."
        )
    places = {key: i for i, each in enumerate(targets.decisions) for key in (spelling(each), each)}
    found = {each: places.get(each, places.get(spelling(each), -1)) for each in levels.levels}
    if unknown := [each for each in levels_present(levels) if found[each] < 0]:
        raise SkewtreeError(
            f"against holds {listing(unknown, 5)}, but the model's decisions are "
            f"{listing(targets.decisions)}. Say which is which, with `.map` or with "
            "--against-as VALUE DECISION."
        )
    return np.array([found[each] for each in levels.levels], dtype=np.int64)[levels.values]


def compared(held: HeldOut, present: list[Predictions], event: int | None) -> Against:
    """`present` holds the present policy's predictions for the same entries."""
    theirs, costs = np.concatenate([part.predicted for part in present]), held.costs_of(present)
    whole, n_cases = Parts(held, np.zeros(len(costs), np.int64), 1), float(held.cases.sum())
    figures = {
        "cost": np.ravel(whole.mean(held.costs)),
        "present_cost": np.ravel(whole.mean(costs)),
        "saving": np.ravel(whole.mean(costs - held.costs)),
    }
    swaps = None
    if event is not None:
        if held.targets.costs.kind != "balanced":  # which is an error rate, and has no total
            figures["total_saving"] = figures["saving"] * n_cases
        figures["changed"] = np.ravel(whole.rate(theirs != held.predicted))
        swaps = _swaps(held, theirs, costs - held.costs, event)
    table = pd.DataFrame.from_dict(figures, "index", columns=["value", "low", "high"])
    return Against(table, swaps, theirs, n_cases)


def _swaps(held: HeldOut, theirs: Array, savings: Array, event: int) -> pd.DataFrame:
    decisions, classes = held.targets.decisions, held.targets.classes
    pairs, codes = np.unique(theirs * len(decisions) + held.predicted, return_inverse=True)
    parts, (old, new) = Parts(held, codes, len(pairs)), np.divmod(pairs, len(decisions))
    columns: dict[str, Any] = {
        "changed": old != new,
        "rows": whole_if_possible(np.bincount(codes, held.cases)),
        "share": parts.weight / parts.weight.sum(),
    }
    for j, label in enumerate(classes):
        own = np.bincount(codes, held.cases * (held.labels == j))
        columns[f"n_{spelling(label)}"] = whole_if_possible(own)
    columns |= parts.rate(held.labels == event).columns("event_rate")
    columns["saving"] = parts.total(savings) / parts.weight.sum()
    if held.targets.costs.kind != "balanced":
        columns["total_saving"] = parts.total(savings)
    names = [[decisions[i] for i in each] for each in (old, new)]
    table = pd.DataFrame(columns, pd.MultiIndex.from_arrays(names, names=["present", "new"]))
    return table.iloc[np.argsort(old == new, kind="stable")]


def totals(figures: pd.DataFrame) -> list[str]:
    """The total saving and the ends of its interval, with one number of decimals."""
    own = figures.loc["total_saving"]
    return list(map(digits_for(own.abs().max()), own))


def against_sentences(against: Against, is_balanced: bool) -> list[str]:
    figures = against.figures
    ours, theirs = figures["value"][["cost", "present_cost"]]
    saving, low, high = figures.loc["saving"]
    show: Any = "{:z.1%}".format if is_balanced else digits_for(max(abs(ours), abs(theirs)))
    measure = "balanced error" if is_balanced else "cost per row"
    if against.swaps is None:
        measure = "mean squared error"
    found = [
        f"The {measure} is {show(ours)}, against {show(theirs)} under the present policy: a saving "
        f"of {show(saving)} (95% interval {show(low)} to {show(high)})."
    ]
    if "total_saving" in figures.index:
        total, least, most = totals(figures)
        found.append(
            f"Over all {row_count(against.n_cases)} rows that is {total} ({least} to {most})."
        )
    if not low > 0:
        found.append(
            "The present policy does better."
            if high < 0
            else "These rows do not show that either is better."
        )
    return found


def swap_lines(swaps: pd.DataFrame, event: Any) -> list[list[str]]:
    """A header, and a line for each swap set. Of very many, those with the most rows."""
    money = "total_saving" in swaps
    lines = [["present", "new", "rows", "share", f"rate of {quoted(event)}", "95% interval"]]
    lines[0] += ["saving"] * money
    shown = swaps[swaps["rows"].rank(method="first", ascending=False) <= _MOST_SWAPS]
    for (old, new), row in shown.iterrows():
        line = [quoted(old), quoted(new) if row["changed"] else "the same", row_count(row["rows"])]
        line += [percent(row["share"]), percent(row["event_rate"])]
        line += [f"{percent(row['event_rate_low'])} to {percent(row['event_rate_high'])}"]
        lines.append(line + ([amount(row["total_saving"])] if money else []))
    return lines


def against_text(against: Against, is_balanced: bool, event: Any) -> str:
    text = "\n  ".join(["Against the present policy", *against_sentences(against, is_balanced)])
    if against.swaps is None:
        return text
    return f"{text}\n\nSwap sets\n{aligned(swap_lines(against.swaps, event), (0, 1))}"
