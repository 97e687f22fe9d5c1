"""A monitoring run as one HTML page."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount
from skewtree.explanation.card import total_words
from skewtree.explanation.text import percent, row_count
from skewtree.export.documents import Page
from skewtree.model.fitted_model import size_words
from skewtree.monitoring.findings import Findings, leaf_nouns
from skewtree.monitoring.plots import panels
from skewtree.monitoring.text import period_lines, period_names, shown, verdict
from skewtree.report.html import plot, rendered
from skewtree.tree.card import Scorecard
from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    from skewtree.monitoring.monitor import Monitoring

#: Tables with a column for each period show the last few, in blocks that fit a printed page.
_MOST_PERIODS, _BLOCK, _MOST_LEAVES = 24, 6, 40


def monitoring_page(result: "Monitoring", title: str | None) -> Page:
    found, table = result._found, result.table
    model, periods = found.model, period_lines(found, table)
    return rendered(
        "monitoring/page.html",
        title=title
        or "Monitoring" + f" the model for “{quoted(model.target)}”" * bool(model.target),
        size=size_words(model),
        n_rows=row_count(model.tree.counts[0].sum()),
        verdict=verdict(table),
        alarm=result.alarm,
        findings=result.findings,
        notices=result._notices,
        limit=f"{result._limit:g}",
        plots=[plot(draw) for draw in panels(found, table, result._limit)]
        if len(table) > 1
        else [],
        periods=periods,
        alarms={(i, len(periods[0]) - 1) for i in np.flatnonzero(table["alarm"]).tolist()},
        n_shown=_MOST_PERIODS if len(table) > _MOST_PERIODS else 0,
        sections=_sections(result),
    )


def _sections(result: "Monitoring") -> list[dict[str, Any]]:
    found, n_periods = result._found, len(result.table)
    sections, names = [], [quoted(each.column.name) for each in found.watched]

    def grid(frame: pd.DataFrame, name: str) -> Any:
        return frame[name].to_numpy().reshape(n_periods, -1).T

    def by_column(name: str, title: str, about: str, show: Callable[[float], str]) -> None:
        values = grid(result.columns, name)
        kept = np.flatnonzero(
            np.nan_to_num(values).any(axis=1)
            | (name == "psi" and found.model.reference is not None)
        )
        lines = [
            [names[i], _in_training(found, int(i), name), *shown(values[i], show)] for i in kept
        ]
        marks = grid(result.columns, "alarm")[kept] & (name == "psi")
        if lines:
            sections.append(
                {"title": title, "about": about, "blocks": _blocks(found, "column", lines, marks)}
            )

    if names:
        by_column(
            "psi", "Stability of each column", "Its PSI. Alarms are in bold.", "{:.3f}".format
        )
        by_column("missing", "Missing values", "In the columns that have any.", percent)
        by_column(
            "unseen", "Levels that training never saw", "In the columns that have any.", percent
        )

    leaves, noun = result.leaves, leaf_nouns(found.model)[0]
    usual, numbers = grid(leaves, "training_share")[:, 0], leaves.index.levels[1]
    if isinstance(card := found.model.tree, Scorecard):
        numbers, noun = [total_words(card, leaf) for leaf in numbers], "range of the total"
    kept = np.sort(np.argsort(-usual, kind="stable")[:_MOST_LEAVES])
    some = f" These are the {_MOST_LEAVES} largest of {len(usual):,}." * (len(kept) < len(usual))
    shares = grid(leaves, "share")
    lines = [[str(numbers[i]), percent(usual[i]), *shown(shares[i], percent)] for i in kept]
    about = f"From the highest prediction down.{some}"
    sections.append(
        {
            "title": f"Share of the rows in each {noun}",
            "about": about,
            "blocks": _blocks(found, noun, lines),
        }
    )
    if "actual" in leaves:
        show = amount if found.model.is_regression else "{:,.0f}".format
        pairs = np.stack([grid(leaves, "actual"), grid(leaves, "expected")], axis=2)
        lines = [
            [str(numbers[i]), "", *(f"{show(a)} / {show(e)}" for a, e in pairs[i])] for i in kept
        ]
        what = (
            "The target's total"
            if found.model.is_regression
            else f"Rows of {quoted(found.model.risk)}"
        )
        about = f"{what}: actual / expected, where the outcome is known.{some}"
        sections.append(
            {
                "title": f"Outcomes in each {noun}",
                "about": about,
                "blocks": _blocks(found, noun, lines),
            }
        )
    return sections


def _in_training(found: Findings, place: int, name: str) -> str:
    share = found.watched[place].column.missing_share
    return percent(share) if name == "missing" and share is not None else ""


def _blocks(found: Findings, noun: str, lines: list[list[str]], marks: Any = None) -> list[Any]:
    """Each line has a name, its figure in training or "", and one for each period."""
    header, blocks = [noun, "training", *period_names(found.index)], []
    leading = [0, 1] if any(line[1] for line in lines) else [0]
    periods = range(len(found.index))[-_MOST_PERIODS:]
    for start in range(0, len(periods), _BLOCK):
        own = periods[start : start + _BLOCK]
        cells = [[line[i] for i in (*leading, *(p + 2 for p in own))] for line in (header, *lines)]
        marked = [] if marks is None else np.argwhere(marks[:, own]).tolist()
        blocks.append((cells, {(line, len(leading) + place) for line, place in marked}))
    return blocks
