"""The words and figures of each part of a report. The template escapes and arranges them."""

import base64
import io
from collections import Counter
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from scipy.stats import binomtest

from skewtree.costs.wording import amount
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.validation import scored
from skewtree.explanation.merging import groups
from skewtree.explanation.tally import tally
from skewtree.export.palette import BLUE, class_colours, tint
from skewtree.export.text import percent, row_count
from skewtree.model.fitted import Model
from skewtree.report.evidence import Evidence
from skewtree.report.refitting import HeldOut, Resampled, columns_at, mean_by_leaf
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.wording import clause_words, quoted

_Z = 1.96
_TOP, _MOST_COLUMNS, _FEW_REFITS, _MOST_CLASSES = range(2), 12, 20, 20


class Card(NamedTuple):
    name: str
    value: str
    detail: str


def share(value: float) -> str:
    return "–" if np.isnan(value) else percent(value)


def headline(result: Any, held_out: HeldOut, model: Model) -> dict[str, Any]:
    """The intervals resample the held-out rows, taken together."""
    rows, predicted = (np.concatenate([part[i] for part in held_out.parts]) for i in (0, 1))
    paid = [part.test_costs for part in held_out.parts if part.test_costs is not None]
    pooled = Predictions(
        rows, predicted, None, False, test_costs=np.concatenate(paid) if paid else None
    )
    spreads = scored(held_out.truth, [pooled], held_out.method).overall["spread"]

    def interval(name: str, show: Any, low: float = -np.inf, high: float = np.inf) -> str:
        ends = np.clip(result[name] + _Z * spreads[name] * np.array([-1, 1]), low, high)
        return f"95% interval {show(ends[0])} to {show(ends[1])}"

    tenths = "{:.1%}".format
    if model.is_regression:
        error, constant = amount(result["rmse"]), amount(result["constant_cost"] ** 0.5)
        sentence = (
            f"On rows that it has not seen, its typical error is {error}, against {constant} for "
            "always predicting the mean."
        )
        cards = [
            Card("Variance explained", tenths(result["r2"]), interval("r2", tenths, high=1)),
            Card("Root mean squared error", error, interval("rmse", amount, 0)),
            Card("Mean absolute error", amount(result["mae"]), interval("mae", amount, 0)),
        ]
        return {"sentence": sentence, "cards": cards}
    cost, constant, saving = (result[name] for name in ("cost", "constant_cost", "saving"))
    if result.costs.kind == "balanced":
        sentence = (
            f"On rows that it has not seen, its balanced error is {tenths(cost)}, against "
            f"{tenths(constant)} for any constant decision."
        )
        cards = [Card("Balanced error", tenths(cost), interval("cost", tenths, 0, 1))]
    else:
        relative = constant > 0 and result.costs.matrix.min() >= 0
        sentence = (
            f"On rows that it has not seen, it costs {amount(cost)} a row, against "
            f"{amount(constant)} for always deciding {quoted(result.constant)}"
        ) + (
            f": {abs(saving) / constant:.0%} {'less' if saving >= 0 else 'more'}."
            if relative
            else "."
        )
        cards = [Card("Saving per row", brief(saving), interval("saving", brief))]
    if saving <= _Z * spreads["saving"]:
        sentence += " These rows do not show that it beats a constant decision."
    name, rates = (
        quoted(result.positive),
        result.per_class.iloc[result.classes.index(result.positive)],
    )
    if len(result.classes) > 2 and model.rule.flagged < 0:
        cards.append(Card("Accuracy", share(result["accuracy"]), "of all rows are decided rightly"))
    else:
        cards.append(Card("Recall", share(rates["sensitivity"]), f"of the {name} rows are found"))
        cards.append(Card("Precision", share(rates["precision"]), f"of {name} decisions are right"))
    if not np.isnan(result["auc"]):
        cards.append(Card("AUC", f"{result['auc']:.3f}", "0.5 is chance, and 1 is perfect"))
    return {"sentence": sentence, "cards": cards}


def brief(value: float) -> str:
    return amount(float(f"{value:.3g}"))


def rule_lines(model: Model, evidence: Evidence, most: int) -> list[dict[str, Any]]:
    """In reading order. Of more than `most`, those with the most rows."""
    tree, own, colours = model.tree, tally(model), class_colours(model)
    assert own.weights is not None
    held, lines = _held_out_by_leaf(model, evidence), []
    largest = set(tree.leaves[np.argsort(-own.rows[tree.leaves], kind="stable")[:most]].tolist())
    for (leaf,), path in groups(model, "leaves"):
        if leaf not in largest:
            continue
        label = tree.labels[leaf]
        right = own.weights[leaf, label] / (own.weight[leaf] or np.nan)
        line = {
            "leaf": leaf,
            "clauses": [_marked(clause_words(c, model.schema)) for c in path.values()],
            "answer": amount(tree.values[leaf, 0])
            if model.is_regression
            else quoted(model.answers[leaf]),
            "colour": colours[label],
            "fill": tint(colours[label], 0.16),
            "figures": [
                row_count(own.rows[leaf]),
                amount(right) if model.is_regression else share(right),
            ],
            "held": held.get(leaf, []),
        }
        if evidence.resampled and not model.is_regression:
            line["kept"] = share(evidence.resampled.kept[leaf])
        lines.append(line)
    return lines


def _marked(words: str) -> tuple[str, str]:
    """A clause, and its ending about missing and unseen values, which is set more quietly."""
    main = words.removesuffix(" or missing").removesuffix(" or unseen")
    return main, words[len(main) :]


def _held_out_by_leaf(model: Model, evidence: Evidence) -> dict[int, list[str]]:
    """Each rule's held-out rows, and how the trees that had not seen them did there."""
    if evidence.held_out is None or evidence.leaves is None:
        return {}
    truth, parts, _ = evidence.held_out
    rows, predicted = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    leaves, weights = evidence.leaves[rows], truth.weights[rows]
    if truth.targets is None:
        outcomes = predicted == truth.labels[rows]
    else:
        outcomes = truth.targets[rows] if evidence.tested else predicted
    means = mean_by_leaf(model, leaves, outcomes, weights)
    sizes = np.bincount(evidence.leaves[np.unique(rows)], minlength=len(model.tree))
    sums, squares = (mean_by_leaf(model, leaves, weights**n, np.ones(len(rows))) for n in (1, 2))
    effective = sizes * sums**2 / squares  # unequal weights count as fewer rows
    found = {}
    for leaf in model.tree.leaves.tolist():
        if truth.targets is not None:
            found[leaf] = [row_count(sizes[leaf]), amount(means[leaf]) if sizes[leaf] else "–"]
        else:
            found[leaf] = [
                row_count(sizes[leaf]),
                share(means[leaf]),
                _wilson(means[leaf], effective[leaf]),
            ]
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
    lines = [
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
    return {"names": [] if wide else names, "lines": lines}


def curves(result: Any) -> dict[str, str] | None:
    """As an image of its own, in which no text of the user's can act."""
    try:
        figure = result.plot()
    except SkewtreeError:  # the rows have one class
        return None
    figure.suptitle("")
    figure.set_size_inches(9.5, 6.2)
    with matplotlib.rc_context({"svg.hashsalt": "skewtree"}):
        figure.savefig(
            stream := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
        )
    return {"label": quoted(result.positive), "image": base64.b64encode(stream.getvalue()).decode()}


def importances(model: Model, resampled: Resampled | None) -> list[dict[str, Any]]:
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
            "uses": [share(count[name] / len(trees)) for count in uses if trees],
        }
        for name in sorted(shown, key=lambda name: (-gains[name], -uses[-1][name]))[:_MOST_COLUMNS]
    ]


def stability(model: Model, resampled: Resampled) -> dict[str, Any]:
    trees, names, changes, _ = resampled

    def same(depths: range) -> str:
        ours = columns_at(model.tree, model.schema.names, depths)
        return f"{sum(columns_at(tree, names, depths) == ours for tree in trees)} of {len(trees)}"

    show = brief if model.is_regression else percent
    sizes = [len(tree.leaves) for tree in trees]
    cards = [
        Card(
            "Predictions move by" if model.is_regression else "Decisions that change",
            show(float(np.mean(changes))),
            f"on average; from {show(min(changes))} to {show(max(changes))}",
        ),
        Card("Same first split", same(range(1)), "refits start with the same column"),
        Card("Same top splits", same(_TOP), "use the same columns in the top two levels"),
        Card("Leaves", f"{np.median(sizes):.0f}", f"typically; from {min(sizes)} to {max(sizes)}"),
    ]
    return {"count": len(trees), "rough": len(trees) < _FEW_REFITS, "cards": cards}
