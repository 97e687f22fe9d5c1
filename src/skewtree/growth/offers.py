"""The split that a node offers: the best column's cut, as a condition on the schema."""

from typing import NamedTuple

import numpy as np

from skewtree.data.schema import Schema
from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.binning import Bins
from skewtree.search.store import Found
from skewtree.search.sweep import SCORE_TIE
from skewtree.tree.conditions import IsMissing, Levels, Split, Threshold
from skewtree.tree.thresholds import round_date, short_decimal


class Offer(NamedTuple):
    split: Split
    #: What the split adds to the whole tree's score. Under a budget the highest goes first.
    priority: float
    #: False for a split that is made only for the sake of those that may follow it.
    convincing: bool = True


def first_best(scores: Floats) -> Integers:
    """In each line, the first column that ties with the best."""
    return (scores >= scores.max(axis=1, keepdims=True) * (1 - SCORE_TIE)).argmax(axis=1)


def split_at(found: Found, line: int, position: int, schema: Schema, bins: Bins) -> Split:
    """The cut that was found for a column, as a split."""
    _, _, low, high, side, _ = found.cuts.item(line, position)
    column, missing = schema.columns[position], None if side < 0 else int(side)
    if column.kind == "nominal":
        sides = found.sides[line, bins.first_level[position] : bins.first_level[position + 1]]
        groups = tuple(tuple(np.flatnonzero(sides == side).tolist()) for side in (1, 2))
        return (
            Split(Levels(position, groups), missing) if all(groups) else Split(IsMissing(position))
        )
    if high != high:
        return Split(IsMissing(position))
    if column.kind == "ordinal":
        levels, count = tuple(range(len(column.levels))), int(low + high) // 2 + 1
        return Split(Levels(position, (levels[:count], levels[count:])), missing)
    between = round_date if column.kind == "date" else short_decimal
    return Split(Threshold(position, between(low, high)), missing)
