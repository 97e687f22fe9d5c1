"""The text and numbers of each section of a report. The template escapes and arranges them."""

import base64
import io
from collections import Counter
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest

from skewtree.costs.matrix import amount
from skewtree.explanation.merging import groups
from skewtree.explanation.node_counts import node_counts
from skewtree.explanation.text import percent, row_count
from skewtree.export.drawing import BLUE, class_colours, tint
from skewtree.model.fitted_model import FittedModel
from skewtree.report.headline import Card, share
from skewtree.report.measure import Measurements, Resampled, columns_at, mean_by_leaf
from skewtree.runtime.arrays import cells_of
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.wording import clause_parts, quoted

_TOP, _MOST_COLUMNS, _FEW_REFITS, _MOST_CLASSES = range(2), 12, 20, 20


def rule_rows(model: FittedModel, measured: Measurements, most: int) -> list[dict[str, Any]]:
    """The table of rules, in reading order. Beyond `most`, only those with the most rows."""
    tree, own, colours = model.tree, node_counts(model), class_colours(model)
    held, table = _held_out_by_leaf(model, measured), []
    largest = set(tree.leaves[np.argsort(-own.rows[tree.leaves], kind="stable")[:most]].tolist())
    for (leaf,), path in groups(model, "leaves"):
        if leaf not in largest:
            continue
        label, prediction = tree.labels[leaf], model.node_predictions[leaf]
        if own.weights is None:
            prediction, colour, part = f"{prediction:.6g}", BLUE, own.weight[leaf] / own.weight[0]
        else:
            prediction, colour = quoted(prediction), colours[label]
            part = own.weights[leaf, label] / (own.weight[leaf] or np.nan)
        row = {
            "leaf": leaf,
            "clauses": [clause_parts(c, model.schema) for c in path.values()],
            "prediction": prediction,
            "colour": colour,
            "fill": tint(colour, 0.16),
            "training": [row_count(own.rows[leaf]), share(part)],
            "held": held.get(leaf, []),
        }
        if measured.resampled and not model.is_regression:
            row["kept"] = share(measured.resampled.kept[leaf])
        table.append(row)
    return table


def _held_out_by_leaf(model: FittedModel, measured: Measurements) -> dict[int, list[str]]:
    """How each rule does on test rows. Folds cannot say, since their rows helped to choose it."""
    if measured.held_out is None or measured.leaves is None:
        return {}
    targets, [predictions] = measured.held_out._targets, measured.held_out._parts
    rows, n_nodes = predictions.rows, len(model.tree)
    leaves, (cases, each) = measured.leaves[rows], targets.cases(rows)
    outcomes = (
        predictions.predicted == targets.labels[rows]
        if targets.values is None
        else targets.values[rows]
    )
    means, sizes = (
        mean_by_leaf(model, leaves, outcomes, cases * each),
        np.bincount(leaves, cases, n_nodes),
    )
    # Unequal weights count as fewer rows, and the rows of a group as one heavy row.
    squares = np.bincount(leaves, cases * each**2, n_nodes)
    if targets.groups is not None:
        cell, example = cells_of([leaves, targets.groups[rows]])
        squares = np.bincount(leaves[example], np.bincount(cell, cases * each) ** 2, n_nodes)
    effective = np.bincount(leaves, cases * each, n_nodes) ** 2 / np.maximum(squares, 1e-300)
    found = {}
    for leaf in model.tree.leaves.tolist():
        if targets.values is not None:
            found[leaf] = [row_count(sizes[leaf]), f"{means[leaf]:.6g}" if sizes[leaf] else "–"]
        else:
            interval = _wilson(means[leaf], effective[leaf])
            found[leaf] = [row_count(sizes[leaf]), share(means[leaf]), interval]
    return found


def _wilson(right: float, n_rows: float) -> str:
    if np.isnan(right):
        return ""
    count = max(round(n_rows), 1)
    low, high = binomtest(round(right * count), count).proportion_ci(method="wilson")
    return f"{100 * low:.0f}–{high:.0%}"


def confusion(result: Any) -> dict[str, Any]:
    """With very many classes, only each one's rates."""
    counts, rates = result.confusion.to_numpy(), result.per_class
    names, wide = [quoted(label) for label in result.classes], len(counts) > _MOST_CLASSES
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    table = [
        {
            "name": name,
            "cells": []
            if wide
            else [
                (amount(n), tint(BLUE, 0.45 * shade))
                for n, shade in zip(counts[i], shades[i], strict=True)
            ],
            "rates": [share(rates[rate].iloc[i]) for rate in ("sensitivity", "precision")],
        }
        for i, name in enumerate(names)
    ]
    return {"names": [] if wide else names, "rows": table}


def curves(result: Any, label: Any) -> dict[str, str] | None:
    """The curves as a separate base64 image, so that no text of the user's can act as markup."""
    try:
        figure = result.plot(label)
    except SkewtreeError:  # the rows have one class
        return None
    figure.suptitle("")
    figure.set_size_inches(11, 6.8)
    figure.get_layout_engine().set(hspace=0.08, wspace=0.06)
    return {"label": quoted(label), "image": image(figure)}


def image(figure: Figure) -> str:
    """SVG in base64, the same every time."""
    with matplotlib.rc_context({"svg.hashsalt": "skewtree"}):
        figure.savefig(
            stream := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
        )
    return base64.b64encode(stream.getvalue()).decode()


def importances(model: FittedModel, resampled: Resampled | None) -> list[dict[str, Any]]:
    """The tree's columns, and any that many refits chose in their place."""
    gains = dict(zip(model.schema.names, model.feature_importances.tolist(), strict=True))
    trees, names = (resampled.trees, resampled.names) if resampled else ([], [])
    uses = [
        sum((columns_at(tree, names, depths) for tree in trees), Counter[str]())
        for depths in (range(1), _TOP, range(2**31))
    ]
    shown = [name for name, gain in gains.items() if gain or 2 * uses[-1][name] > len(trees)]
    return [
        {
            "name": quoted(name),
            "gain": share(gains[name]),
            "width": round(100 * gains[name] / (max(gains.values()) or 1), 1),
            "uses": [f"{count[name] / len(trees):.0%}" for count in uses if trees],
        }
        for name in sorted(shown, key=lambda name: (-gains[name], -uses[-1][name]))[:_MOST_COLUMNS]
    ]


def stability(model: FittedModel, resampled: Resampled) -> dict[str, Any]:
    trees, names, changes, _ = resampled

    def same(depths: range) -> str:
        ours = columns_at(model.tree, model.schema.names, depths)
        return f"{sum(columns_at(tree, names, depths) == ours for tree in trees)} of {len(trees)}"

    part, first, tiers = (
        ("rule", "columns", "rules") if model.is_rule_set else ("split", "column", "levels")
    )
    show = amount if model.is_regression else percent
    cards = [
        Card(
            "Predictions move by" if model.is_regression else "Decisions that change",
            show(float(np.mean(changes))),
            f"on average; from {show(min(changes))} to {show(max(changes))}",
        ),
        Card(f"Same first {part}", same(range(1)), f"refits start with the same {first}"),
        Card(f"Same top {part}s", same(_TOP), f"use the same columns in the top two {tiers}"),
    ]
    return {"count": len(trees), "rough": len(trees) < _FEW_REFITS, "cards": cards}
