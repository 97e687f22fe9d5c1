"""The text and numbers of each section of a report. The template escapes and arranges them."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np

from skewtree.costs.matrix import amount
from skewtree.evaluation.against import against_sentences, swap_lines
from skewtree.evaluation.gains import gains_lines, gains_sentences
from skewtree.evaluation.held_out import HeldOut, Parts
from skewtree.evaluation.plots import CURVE_PANELS, GAINS_PANELS
from skewtree.evaluation.segments import Figure, segment_lines, segment_notes
from skewtree.explanation.card import (
    adding_words,
    cut_off_words,
    item_name,
    short_band_words,
    total_words,
)
from skewtree.explanation.merging import ends, groups
from skewtree.explanation.node_counts import node_counts
from skewtree.explanation.rules import outcome_columns, rated_class, saved_by
from skewtree.explanation.text import arrival, footnotes, percent, row_count
from skewtree.export.drawing import BLUE, decision_colours, tint
from skewtree.export.svg import tree_svg, unfolded
from skewtree.model.fitted_model import FittedModel, risk_position
from skewtree.report.headline import Card, share
from skewtree.report.html import plot
from skewtree.report.measure import Measurements, Resampled, columns_at
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import OneLevel
from skewtree.tree.wording import STAR, clause_parts, printable, quoted

_TOP, _MOST_COLUMNS, _FEW_REFITS, _MOST_CLASSES = range(2), 12, 20, 20
_MOST_DRAWN, _ALL = 32, range(2**31)
#: The room for a picture, in CSS pixels, on both A4 and Letter paper.
_PORTRAIT, _LANDSCAPE = (680, 860), (1000, 630)


def badge(model: FittedModel, decision: int) -> dict[str, str]:
    colour = decision_colours(model)[decision]
    words = quoted(model.decisions.tolist()[decision])
    return {"prediction": words, "colour": colour, "fill": tint(colour, 0.16)}


def _leaf_badge(model: FittedModel, leaf: int) -> dict[str, str]:
    if not model.is_regression:
        return badge(model, model.tree.labels[leaf])
    words = f"{model.node_predictions[leaf]:.6g}"
    return {"prediction": words, "colour": BLUE, "fill": tint(BLUE, 0.16)}


def picture(model: FittedModel) -> dict[str, Any]:
    """The tree at its own size. Where paper is too small for that, it is printed as an outline."""
    svg = tree_svg(model, node_counts(model), "leaves", _MOST_DRAWN, 0)
    size = np.array(re.findall(r'viewBox="0 0 (\d+) (\d+)"', svg)[0], dtype=int)
    papers = {"portrait": _PORTRAIT, "landscape": _LANDSCAPE}
    paper = next((name for name, room in papers.items() if (size <= room).all()), None)
    lines = [] if paper or isinstance(model.tree, OneLevel) else _outline(model)
    notes = footnotes(model.tree, any(STAR in line["words"] for line in lines))
    return {
        "svg": svg,
        "paper": paper,
        "outline": lines,
        "notes": notes,
        "card": None if paper else _card(model),
    }


def _card(model: FittedModel) -> dict[str, Any] | None:
    if not isinstance(card := model.tree, Scorecard):
        return None
    lines = [["column", "band", "points", "rows", quoted(model.risk)]]
    for item in card.items:
        name = printable(item_name(item, model.schema))
        for band, counts in zip(item.bands, item.counts, strict=False):
            figures = map(row_count, (counts.sum(), counts[risk_position(model)]))
            lines.append([name, short_band_words(band, model.schema), str(band.points), *figures])
            name = ""
    return {"lines": lines, "words": f"{adding_words(card)} {cut_off_words(model)}"}


def _outline(model: FittedModel) -> list[dict[str, Any]]:
    tree, rows, risk = model.tree, model.tree.counts.sum(axis=1), rated_class(model)
    shown = unfolded(tree, rows, ends(model, "leaves"), _MOST_DRAWN, 0)
    sizes = tree.summed_up(1.0 * (tree.n_children == 0))
    return [
        {
            "node": node,
            "depth": min(int(tree.depth[node]), 20),
            "words": arrival(tree, node, model.schema),
            "rows": row_count(rows[node]),
            "rate": ""
            if risk is None
            else share(tree.weights[node, risk] / (tree.weights[node].sum() or math.nan)),
            "badge": None if tree.n_children[node] else _leaf_badge(model, node),
            "folded": counted(int(sizes[node]), "leaf", "leaves")
            if tree.n_children[node] and not shown[node]
            else "",
        }
        for node in tree.preorder()
        if node in shown
    ]


def rule_table(model: FittedModel, measured: Measurements, most: int) -> dict[str, Any]:
    """The rules in reading order, and groups of columns of figures by node.

    Beyond `most`, only the rules with the most rows.
    """
    tree, rows = model.tree, model.tree.counts.sum(axis=1)
    largest = set(tree.leaves[np.argsort(-rows[tree.leaves], kind="stable")[:most]].tolist())
    rules: list[dict[str, Any]] = [
        _leaf_badge(model, leaf)
        | {"leaf": leaf, "clauses": [clause_parts(c, model.schema) for c in path.values()]}
        for (leaf,), path in groups(model, "leaves")
        if leaf in largest
    ]
    figures = {"Training": _in_training(model)}
    if isinstance(tree, Scorecard):  # whose probabilities are not its leaves' own rates
        for rule in rules:
            rule["clauses"] = [(total_words(tree, rule["leaf"]), "")]
        expected = list(map(percent, tree.values[:, risk_position(model)]))
        figures = {"Card": {f"P({quoted(model.risk)})": expected}} | figures
    if measured.held_out is not None and measured.leaves is not None:
        figures["Held out"] = _held_out_by_leaf(model, measured)
    if measured.resampled and not model.is_regression:
        figures["Refits"] = {"kept": list(map(share, measured.resampled.kept))}
    return {"rules": rules, "figures": figures}


def rate_title(model: FittedModel) -> str:
    return "of that class" if rated_class(model) is None else f"rate of {quoted(model.risk)}"


def _in_training(model: FittedModel) -> dict[str, list[Any]]:
    own, nodes = node_counts(model), np.arange(len(model.tree))
    rows = list(map(row_count, own.rows))
    if own.weights is None:
        return {"rows": rows, "share": list(map(share, own.weight / own.weight[0]))}
    found = outcome_columns(model, own, nodes[:, None].tolist())
    if (rates := found.get("event_rate")) is None:
        rates = own.weights[nodes, model.tree.labels] / np.where(own.weight > 0, own.weight, np.nan)
    money = {"saving": list(map(amount, found["saving"]))} if "saving" in found else {}
    return {rate_title(model): list(map(share, rates))} | money | {"rows": rows}


def _held_out_by_leaf(model: FittedModel, measured: Measurements) -> dict[str, list[Any]]:
    """How each rule does on test rows. Folds cannot say, since their rows helped to choose it."""
    assert measured.held_out is not None and measured.leaves is not None
    held, risk = HeldOut(measured.held_out._targets, measured.held_out._parts), rated_class(model)
    leaves, n_nodes = measured.leaves[held.rows], len(model.tree)
    parts, found = Parts(held, leaves, n_nodes), dict[str, list[Any]]()
    rows = list(map(row_count, np.bincount(leaves, held.cases, n_nodes)))
    if (values := held.targets.values) is not None:
        means = parts.mean(values[held.rows]).value
        return {"rows": rows, "mean": ["–" if np.isnan(each) else f"{each:.6g}" for each in means]}
    rates = parts.rate(held.labels == (held.predicted if risk is None else risk))
    found[rate_title(model)] = [
        "–" if np.isnan(rate) else Figure(share(rate), f"{percent(low)} to {percent(high)}")
        for rate, low, high in zip(*rates, strict=True)
    ]
    if held.targets.costs.kind in ("matrix", "rows") and len(model.decisions) > 1:
        costs = np.column_stack([parts.total(each) for each in held.prices.T])
        found["saving"] = list(
            map(amount, saved_by(costs, model.tree.labels, held.targets.costs.limited))
        )
    return found | {"rows": rows}


def against(result: Any) -> dict[str, Any] | None:
    if (found := result._against) is None:
        return None
    swaps = found.swaps is not None and swap_lines(found.swaps, result.positive)
    sentences = against_sentences(found, result._targets.costs.kind == "balanced")
    return {"sentences": sentences, "swaps": swaps}


def gains(result: Any) -> dict[str, Any] | None:
    try:
        table = result.gains()
    except SkewtreeError:  # the rows have one class
        return None
    panels = GAINS_PANELS[: 3 if "saving" in table else 2]
    plots = [plot(draw, table) for draw in panels]
    return {"lines": gains_lines(table), "sentences": gains_sentences(table), "plots": plots}


def segments(result: Any) -> list[dict[str, Any]]:
    return [
        {"name": quoted(name), "tables": segment_lines(table), "notes": segment_notes(table)}
        for name, table in result._segments.items()
    ]


def confusion(result: Any) -> dict[str, Any]:
    """With very many classes, only each one's rates."""
    counts, rates = result.confusion.to_numpy(), result.per_class
    names, wide = [quoted(label) for label in result.classes], len(counts) > _MOST_CLASSES
    rated = () if result.costs.actions else ("sensitivity", "precision")
    wide = wide and bool(rated)
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    decisions = [quoted(each) for each in result.confusion.columns]
    table = [
        {
            "name": name,
            "cells": []
            if wide
            else [
                (amount(n), tint(BLUE, 0.45 * shade))
                for n, shade in zip(counts[i], shades[i], strict=True)
            ],
            "rates": [share(rates[rate].iloc[i]) for rate in rated],
        }
        for i, name in enumerate(names)
    ]
    return {"names": [] if wide else decisions, "rows": table, "rated": bool(rated)}


def curves(result: Any, label: Any) -> dict[str, Any] | None:
    try:
        return {
            "label": quoted(label),
            "plots": [plot(draw, result, label) for draw in CURVE_PANELS],
        }
    except SkewtreeError:  # the rows have one class
        return None


def importances(model: FittedModel, resampled: Resampled | None) -> list[dict[str, Any]]:
    """The tree's columns, and any that many refits chose in their place."""
    gains = dict(zip(model.schema.names, model.feature_importances.tolist(), strict=True))
    trees, names = (resampled.trees, resampled.names) if resampled else ([], [])
    uses = [
        sum((columns_at(tree, names, depths) for tree in trees), Counter[str]())
        for depths in (range(1), _TOP, _ALL)[-1 if model.is_scorecard else 0 :]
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
    if model.is_scorecard:
        kept = [
            len(
                {*model.tree.used_columns}
                & {model.schema.names.index(n) for n in columns_at(tree, names, _ALL)}
            )
            for tree in trees
        ]
        n_columns = len(model.tree.used_columns)
        cards[1:] = [
            Card(
                "Same columns",
                f"{np.mean(kept):.1f} of {n_columns}",
                "are on a refit’s card, on average",
            )
        ]
    return {"count": len(trees), "rough": len(trees) < _FEW_REFITS, "cards": cards}
