"""The plots of a monitoring run. Each has the periods along its foot."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from skewtree.data.schema import spelling
from skewtree.evaluation.plots import GUIDE, finish
from skewtree.export.drawing import BLUE, VERMILION, shortened
from skewtree.monitoring.findings import Findings
from skewtree.monitoring.text import cost_name, period_names
from skewtree.tree.wording import quoted

_COLOURS = (BLUE, "#E69F00", "#009E73", "#CC79A7")
_MOST_TICKS, _MOST_DOTS, _LABEL_ROOM = 6, 40, 110


def panels(found: Findings, table: pd.DataFrame, limit: float) -> list[Callable[[Axes], None]]:
    model, leaves, columns = found.model, found.leaf_signal, found.column_signals
    draw = partial(partial, _panel, table)
    psi = {"limit": limit, "y": "PSI"}
    drawn: list[Callable[[Axes], None]] = [
        draw(f"Stability of the {leaves.name}", {"PSI": leaves.size}, found.alarms(leaves), **psi)
    ]
    if columns:
        names = sorted(columns, key=lambda name: -columns[name].size.max())[: len(_COLOURS)]
        lines = {quoted(name): columns[name].size for name in names}
        drawn.append(draw("Columns that moved most", lines, **psi))
    if model.is_regression:
        drawn.append(draw("Predictions", {"mean": table["prediction"]}, y="prediction"))
    else:
        shares = {quoted(d): table[f"share_{spelling(d)}"] for d in model.decisions.tolist()}
        largest = sorted(shares, key=lambda name: -shares[name].mean())[: len(_COLOURS)]
        lines = {name: shares[name] for name in largest}
        drawn.append(draw("Decisions", lines, y="share of the rows", is_share=True))
    if "outcomes" not in table:
        return drawn
    known = table["outcomes"].where(table["outcomes"] > 0)
    rates = {name: table[name] / known for name in ("actual", "expected")}
    alarms = [found.alarms(each) for each in found.signals if each.kind == "outcomes"]
    y = "mean" if model.is_regression else f"rate of {quoted(model.risk)}"
    marks = np.any(alarms, axis=0) if alarms else None
    drawn.append(draw("Outcomes", rates, marks, y=y, is_share=not model.is_regression))
    costs = {"the model": table["cost"], "best constant": table.get("constant_cost")}
    drawn.append(
        draw("Cost", {n: c for n, c in costs.items() if c is not None}, y=cost_name(found))
    )
    if "auc" in table:
        drawn.append(draw("Ranking", {"AUC": table["auc"]}, y="AUC", least=0.5))
    return drawn


def _plain(words: str) -> str:
    """Short enough for a plot, and never read as mathematics or as a hidden label."""
    words = shortened(words, 12, _LABEL_ROOM).replace("$", r"\$")
    return f" {words}" if words.startswith("_") else words


def _panel(
    table: pd.DataFrame,
    title: str,
    lines: Mapping[str, Any],
    *rest: Any,
    y: str,
    limit: float | None = None,
    is_share: bool = False,
    least: float = 0,
) -> None:
    """`rest` is the axes, after any flags for the periods where the first line has an alarm."""
    *marks, axes = rest
    places, style = np.arange(len(table)), ".-" if len(table) <= _MOST_DOTS else "-"
    for (name, values), colour in zip(lines.items(), _COLOURS, strict=False):
        axes.plot(places, np.asarray(values), style, color=colour, label=_plain(name))
    if marks and marks[0] is not None and marks[0].any():
        first = np.asarray(next(iter(lines.values())))[marks[0]]
        axes.plot(places[marks[0]], first, "o", color=VERMILION, label="alarm", markersize=5)
    if limit is not None:
        axes.axhline(limit, label="limit", **GUIDE)
    low, high = axes.get_ylim()
    low = min(low, least) if low < least - 0.1 * (high - low) else least
    axes.set_ylim(low, high + 0.3 * (high - low))  # the legend goes above the lines
    if is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_yticks([tick for tick in axes.get_yticks() if low <= tick <= 1.001][:7])
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    names = map(_plain, period_names(table.index[ticks]))
    axes.set_xticks(ticks, names, rotation=30, ha="right", rotation_mode="anchor")
    finish(axes, title, "", _plain(y), loc="upper left", ncols=2, columnspacing=1, handlelength=1.2)


def monitoring_figure(found: Findings, table: pd.DataFrame, limit: float) -> Figure:
    drawn = panels(found, table, limit)
    n_rows = -(-len(drawn) // 3)
    figure = Figure(figsize=(12, 3.6 * n_rows), layout="constrained")
    for place, draw in enumerate(drawn, 1):
        draw(figure.add_subplot(n_rows, 3, place))
    return figure
