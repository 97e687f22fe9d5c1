"""A comparison as a picture."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skewtree.evaluation.comparison_text import cost_format, measure_words, size_words
from skewtree.export.palette import BLUE, VERMILION
from skewtree.tree.wording import printable

if TYPE_CHECKING:
    from skewtree.evaluation.comparison import Comparison

_MUTED, _LONGEST_NAME = "#5f6b78", 40
_KINDS = {"tree": (BLUE, "o"), "rules": (VERMILION, "s"), "other": (_MUTED, "D")}
_BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_KIND_WORDS = {"tree": "one tree", "rules": "a rule set", "other": "another model"}


def comparison_figure(comparison: "Comparison") -> Figure:
    table, best = comparison.table, comparison.evaluations[comparison.best]
    measure, show = measure_words(comparison), cost_format(comparison)
    figure = Figure(figsize=(10.5, 1.7 + 0.36 * len(table)), layout="constrained")
    figure.suptitle(f"{best.method[0].upper()}{best.method[1:]}", x=0.01, ha="left", color=_MUTED)
    costs, gaps = figure.subplots(1, 2, sharey=True)
    for place, line in enumerate(table.itertuples()):
        if line.method in comparison.failures:
            costs.annotate("failed", (0, place), (4, 0), textcoords="offset points", va="center")
            continue
        colour, marker = _KINDS[line.kind]
        bars = costs.barh(place, line.cost, 0.62, color=colour, alpha=0.85)
        costs.bar_label(bars, [show(line.cost)], padding=3, fontsize=9, bbox=_BLANK)
        gaps.plot([line.low, line.high], [place, place], color=colour, linewidth=1.6)
        gaps.plot(line.above_best, place, marker, color=colour)
        beside = {"xycoords": ("axes fraction", "data"), "va": "center", "color": _MUTED}
        gaps.annotate(size_words(line), (1.02, place), fontsize=9, **beside)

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
