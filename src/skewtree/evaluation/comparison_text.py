"""A comparison as text."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from skewtree.runtime.errors import counted
from skewtree.runtime.layout import aligned
from skewtree.tree.wording import printable, quoted

if TYPE_CHECKING:
    from skewtree.evaluation.comparison import Comparison


_HEADERS = ("above best", "95% interval", "AUC", "kappa", "size", "seconds")


def measure_words(comparison: "Comparison") -> str:
    is_balanced = comparison.evaluations[comparison.best].costs.kind == "balanced"
    return "balanced error" if is_balanced else "cost per row"


def cost_format(comparison: "Comparison") -> Callable[[float], str]:
    """One number of decimals for all the costs."""
    scale = max(comparison.table["cost"].abs().max(), 1e-12)
    return f"{{:z,.{int(np.clip(3 - np.floor(np.log10(scale)) - (scale < 1), 0, 12))}f}}".format


def size_words(line: Any) -> str:
    if np.isnan(line.size):
        return "-"
    return counted(
        round(line.size), line.unit.replace("leaves", "leaf").removesuffix("s"), line.unit
    )


def comparison_text(comparison: "Comparison") -> str:
    best, show = comparison.evaluations[comparison.best], cost_format(comparison)
    ranked = list(comparison.table.head(len(comparison.evaluations)).itertuples())
    lines = [["method", measure_words(comparison), *_HEADERS]]
    for line in ranked:
        against = [show(line.above_best), f"{show(line.low)} to {show(line.high)}"]
        lines.append(
            [
                printable(line.method),
                show(line.cost),
                *(against if line.Index else ["best", ""]),
                *("-" if np.isnan(each) else f"{each:.3f}" for each in (line.auc, line.kappa)),
                size_words(line),
                f"{line.seconds:.2f}",
            ]
        )
    constant = f"always {quoted(best.constant)}"
    lines.append([f"({constant})", show(best["constant_cost"]), *[""] * 6])
    failures = [f"{name} failed: {cause}" for name, cause in comparison.failures.items()]
    remarks = [*_verdict(ranked, show), *comparison.notes, *failures]
    title = f"{best.method[0].upper()}{best.method[1:]}, cheapest first"
    return "\n\n".join(
        filter(None, [f"{title}\n{aligned(lines)}", "\n".join(map(printable, remarks))])
    )


def _verdict(ranked: list[Any], show: Callable[[float], str]) -> list[str]:
    """Whether a tree is good enough."""
    tree = next((line for line in ranked if line.kind == "tree"), None)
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
