"""Costs in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.tree.wording import quoted

_MOST_LINES = 12


def amount(value: float) -> str:
    """A cost or a weight, to about four digits, without an exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def cost_sentences(costs: Costs, classes: Sequence[Any]) -> list[str]:
    names = [quoted(label) for label in classes]
    if costs.kind == "equal" or len(classes) == 1:
        return ["Every mistake costs 1."]
    if costs.kind == "balanced":
        each = costs.matrix.max(axis=1)
        base = int(np.argmin(np.where(each > 0, each, np.inf)))
        lines = ["Balanced, as no prices were given: each class counts the same in total."]
        lines += [
            f"Missing a row of {names[i]} counts {each[i] / each[base]:.3g} times as much as "
            f"missing one of {names[base]}."
            for i in np.argsort(-each, kind="stable")
            if i != base
        ]
        return _shortened(lines)
    average = " on average" if costs.kind == "rows" else ""
    usual = 1 - np.eye(len(classes))
    listed = (costs.matrix != usual) | ((usual == 1) & (len(classes) == 2))
    lines = ["Each row has its own costs."] if average else []
    for truth, prediction in sorted(
        np.argwhere(listed).tolist(), key=lambda at: -costs.matrix[*at]
    ):
        price = costs.matrix[truth, prediction]
        effect = f"earns {amount(-price)}" if price < 0 else f"costs {amount(price)}"
        case = "rightly" if truth == prediction else f"when the truth is {names[truth]}"
        lines.append(f"Predicting {names[prediction]} {case} {effect}{average}.")
    if (~listed & (usual == 1)).any():
        return [*_shortened(lines), f"Every {'other ' if lines else ''}mistake costs 1."]
    return _shortened(lines)


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return lines
    return [*lines[:_MOST_LINES], f"({len(lines) - _MOST_LINES} smaller costs are not shown.)"]
