"""A comparison as text and as a plot."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skewtree.export.drawing import BLUE, VERMILION
from skewtree.runtime.errors import counted
from skewtree.runtime.output import aligned
from skewtree.tree.wording import printable, quoted

if TYPE_CHECKING:
    from skewtree.comparison.compare import Comparison


_HEADERS = ("above best", "95% interval", "AUC", "kappa", "size", "seconds")
_MUTED, _LONGEST_NAME = "#5f6b78", 40
_KINDS = {
    "tree": (BLUE, "o"),
    "rules": (VERMILION, "s"),
    "scorecard": ("#009E73", "^"),
    "other": (_MUTED, "D"),
}
_BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_KIND_WORDS = {
    "scorecard": "scorecard",
    "tree": "one tree",
    "rules": "a rule set",
    "other": "another model",
}


def measure_words(comparison: "Comparison") -> str:
    is_balanced = comparison.evaluations[comparison.best].costs.kind == "balanced"
    return "balanced error" if is_balanced else "cost per row"


def cost_format(comparison: "Comparison") -> Callable[[float], str]:
    """One number of decimals for all the costs."""
    scale = max(comparison.table["cost"].abs().max(), 1e-12)
    return f"{{:z,.{int(np.clip(3 - np.floor(np.log10(scale)) - (scale < 1), 0, 12))}f}}".format


def size_words(row: Any) -> str:
    if np.isnan(row.size):
        return "-"
    return counted(round(row.size), row.unit.replace("leaves", "leaf").removesuffix("s"), row.unit)


def comparison_text(comparison: "Comparison") -> str:
    best, show = comparison.evaluations[comparison.best], cost_format(comparison)
    ranked = list(comparison.table.head(len(comparison.evaluations)).itertuples())
    lines = [["method", measure_words(comparison), *_HEADERS]]
    for row in ranked:
        against = [show(row.above_best), f"{show(row.low)} to {show(row.high)}"]
        lines.append(
            [
                printable(row.method),
                show(row.cost),
                *(against if row.Index else ["best", ""]),
                *("-" if np.isnan(each) else f"{each:.3f}" for each in (row.auc, row.kappa)),
                size_words(row),
                f"{row.seconds:.2f}",
            ]
        )
    constant = f"always {quoted(best.constant)}"
    lines.append([f"({constant})", show(best["constant_cost"]), *[""] * 6])
    failures = [f"{name} failed: {cause}" for name, cause in comparison.failures.items()]
    remarks = [*_conclusion(ranked, show), *comparison.notes, *failures]
    title = f"{best.method[0].upper()}{best.method[1:]}, cheapest first"
    return "\n\n".join(
        filter(None, [f"{title}\n{aligned(lines)}", "\n".join(map(printable, remarks))])
    )


def _conclusion(ranked: list[Any], show: Callable[[float], str]) -> list[str]:
    """A sentence on whether the cheapest tree is within chance of the cheapest method."""
    tree = next((row for row in ranked if row.kind == "tree"), None)
    if tree is None or len(ranked) == 1:
        return []
    if tree is ranked[0]:
        return [f"Nothing here is cheaper than a tree: {tree.method}."]
    gap = f"The cheapest tree, {tree.method}, is {show(tree.above_best)} above {ranked[0].method}"
    if tree.low > 0:
        return [f"{gap}, which is more than chance explains."]
    return [
        f"{gap}. Chance could explain that, though the gap could be as much as {show(tree.high)}."
    ]


def comparison_figure(comparison: "Comparison") -> Figure:
    table, best = comparison.table, comparison.evaluations[comparison.best]
    measure, show = measure_words(comparison), cost_format(comparison)
    figure = Figure(figsize=(10.5, 1.7 + 0.36 * len(table)), layout="constrained")
    figure.suptitle(f"{best.method[0].upper()}{best.method[1:]}", x=0.01, ha="left", color=_MUTED)
    costs, gaps = figure.subplots(1, 2, sharey=True)
    for place, row in enumerate(table.itertuples()):
        if row.method in comparison.failures:
            costs.annotate("failed", (0, place), (4, 0), textcoords="offset points", va="center")
            continue
        colour, marker = _KINDS[row.kind]
        bars = costs.barh(place, row.cost, 0.62, color=colour, alpha=0.85)
        costs.bar_label(bars, [show(row.cost)], padding=3, fontsize=9, bbox=_BLANK)
        gaps.plot([row.low, row.high], [place, place], color=colour, linewidth=1.6)
        gaps.plot(row.above_best, place, marker, color=colour)
        beside = {"xycoords": ("axes fraction", "data"), "va": "center", "color": _MUTED}
        gaps.annotate(size_words(row), (1.02, place), fontsize=9, **beside)

    guide = {"color": _MUTED, "linestyle": "--", "linewidth": 1, "zorder": 2}
    key = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=_KIND_WORDS[kind])
        for kind, (colour, marker) in _KINDS.items()
        if kind in set(table["kind"].dropna())
    ]
    if abs(best["constant_cost"]) <= 3 * table["cost"].abs().max():
        key.append(costs.axvline(best["constant_cost"], label="best constant decision", **guide))
    gaps.axvline(0, color=_MUTED, linewidth=1, zorder=0)
    names = [printable(name) for name in table["method"]]
    names = [f"{name[:_LONGEST_NAME]}…" if name[_LONGEST_NAME:] else name for name in names]
    costs.set_yticks(range(len(names)), names, parse_math=False)
    costs.set_ylim(len(names) - 0.4, -0.6)
    costs.margins(x=0.14)
    titles = measure.capitalize(), "Above the best, with a 95% interval"
    for axes, title in zip((costs, gaps), titles, strict=True):
        axes.set_title(title, loc="left", fontweight="bold")
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(left=False)
    gaps.grid(alpha=0.2)
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return figure
