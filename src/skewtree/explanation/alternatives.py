"""What would have to be different for a row to get another decision."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewtree.data.table import Table
from skewtree.explanation.card import band_words
from skewtree.explanation.reason_lists import NONE_EARLIER
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Floats, Integers, cells_of
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import are_disjoint, columns_of, paths
from skewtree.tree.structure import Tree
from skewtree.tree.wording import value_words


class Alternatives(NamedTuple):
    #: For each row, the leaf that it would reach, or -1 if there is none.
    leaves: Integers
    #: The changes in words, and each row's place among them.
    texts: list[str | None]
    at: Integers


def nearest_leaves(
    model: FittedModel, table: Table, leaves: Integers, labels: Integers, fixed: set[int]
) -> Alternatives:
    """For each row, the nearest leaf with another decision that needs no `fixed` column changed.

    That is the one of whose clauses the row fails fewest, and of those the closest in the tree.
    """
    tree, lineage, found = model.tree, _lineage(model.tree), paths(model.tree, model.schema)
    fails = lru_cache(256)(lambda clause: ~clause.holds(table))
    nearest, least = np.full(table.n_rows, -1), np.full(table.n_rows, np.inf)
    for leaf in sorted(tree.leaves.tolist(), key=lambda leaf: -tree.counts[leaf].sum()):
        shared = (lineage[:, : tree.depth[leaf] + 1] == lineage[leaf, : tree.depth[leaf] + 1]).sum(
            1
        )
        if model.is_rule_set:
            shared = len(tree) - np.abs(np.arange(len(tree)) - leaf)
        failed = np.zeros(table.n_rows, dtype=np.int16)
        is_open = labels != tree.labels[leaf]
        for subject, clause in found[leaf].items():
            failed += fails(clause)
            if fixed.intersection(columns_of(subject)):
                is_open &= ~fails(clause)
        # A row that meets a later rule must still escape its own. The fraction only settles ties.
        distance = np.maximum(failed, model.is_rule_set) + (1 / (1 + shared))[leaves]
        better = (distance < least) & is_open
        nearest[better], least[better] = leaf, distance[better]

    texts: list[str | None] = [None]
    at = np.zeros(table.n_rows, dtype=np.int64)
    for leaf in np.unique(nearest[nearest >= 0]).tolist():
        rows = np.flatnonzero(nearest == leaf)
        pattern = pd.factorize(leaves[rows] * model.is_rule_set)[0]
        for clause in found[leaf].values():
            pattern = pd.factorize(2 * pattern + fails(clause)[rows])[0]
        at[rows] = len(texts) + pattern
        for row in rows[np.unique(pattern, return_index=True)[1]]:
            unmet = (clause for clause in found[leaf].values() if fails(clause)[row])
            words, own = [value_words(clause, model.schema) for clause in unmet], leaves[row]
            if model.is_rule_set and own < leaf and not are_disjoint(found[own], found[leaf]):
                words.append(NONE_EARLIER)
            texts.append(" and ".join(words))
    return Alternatives(nearest, texts, at)


def _lineage(tree: Tree) -> Integers:
    """One row per node: its ancestor at each depth, then itself, padded with -1."""
    lineage = np.full((len(tree), tree.depth[-1] + 1), -1)
    for node, (parent, depth) in enumerate(zip(tree.parent, tree.depth, strict=True)):
        lineage[node, :depth], lineage[node, depth] = lineage[parent, :depth], node
    return lineage


def other_bands(
    model: FittedModel, bands: list[Integers], totals: Integers, fixed: set[int]
) -> Alternatives:
    """For each row of a scorecard, few changes of band that give it another decision.

    Columns move to their furthest band, the strongest first, and the last only as far as it must.
    A change counts as if every pair on its column then went the wrong way, so it is always enough.
    """
    card, schema = model.tree, model.schema
    assert isinstance(card, Scorecard)
    if not bands:
        return Alternatives(np.full(len(totals), -1), [None], np.zeros_like(totals))
    cell, example = cells_of([totals, *bands])
    totals, own = totals[example], [places[example] for places in bands]
    leaf = 1 + np.searchsorted(card.edges, totals)
    turns = [
        edge for at, edge in enumerate(card.edges, 1) if card.labels[at] != card.labels[at + 1]
    ]
    ends = np.array([-np.inf, *turns, np.inf])
    place = np.searchsorted(turns, totals)
    best = np.full(len(totals), np.inf), np.zeros((len(bands), len(totals)), dtype=np.int64) - 1
    reached = np.full(len(totals), -1)
    for sign, needed in ((-1, totals - ends[place]), (1, ends[place + 1] + 1 - totals)):
        gains = _gains(card, own, sign, fixed)
        order = np.argsort(-gains.max(axis=1), axis=0, kind="stable")
        chosen, gained = np.full_like(best[1], -1), np.zeros(len(totals))
        rows = np.arange(len(totals))
        for item in order:
            options = gains[item, :, rows].astype(np.float64)
            is_enough = options >= (needed - gained)[:, None]
            band = np.where(is_enough, options - 1e9, -options).argmin(axis=1)
            moves = (gained < needed) & (options[rows, band] > 0)
            chosen[item[moves], rows[moves]] = band[moves]
            gained += options[rows, band] * moves
        count = np.where(gained >= needed, (chosen >= 0).sum(axis=0), np.inf)
        better = count < best[0]
        best[0][better], best[1][:, better] = count[better], chosen[:, better]
        reached[better] = 1 + np.searchsorted(card.edges, (totals + sign * gained)[better])
    reached[card.labels[reached] == card.labels[leaf]] = -1
    pattern, first = cells_of([reached < 0, *best[1]])
    texts: list[str | None] = [
        " and ".join(
            band_words(item.bands[band], schema).removesuffix(" or unseen")
            for item, band in zip(card.items, best[1][:, row].tolist(), strict=True)
            if band >= 0
        )
        if reached[row] >= 0
        else None
        for row in first.tolist()
    ]
    return Alternatives(reached[cell], texts, pattern[cell])


def _gains(card: Scorecard, bands: list[Integers], sign: int, fixed: set[int]) -> Floats:
    """By item, band and row: the points that a move to that band is sure to add, times `sign`."""
    most = max(len(item.bands) for item in card.items)
    gains = np.zeros((len(bands), most, len(bands[0])), dtype=np.float32)
    held = [sign * item.points[places] for item, places in zip(card.items, bands, strict=True)]
    for place, item in enumerate(card.items):
        if len(item.columns) > 1 or item.columns[0] in fixed:
            continue
        at_risk = sum(
            own - (sign * pair.points).min()
            for pair, own in zip(card.items, held, strict=True)
            if len(pair.columns) > 1 and item.columns[0] in pair.columns
        )
        for number, band in enumerate(item.bands):
            if not band.conditions[item.columns[0]].region.is_empty:  # nobody is told to go missing
                gains[place, number] = np.maximum(sign * band.points - held[place] - at_risk, 0)
    return gains
