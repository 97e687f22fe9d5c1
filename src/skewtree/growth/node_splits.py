"""Turning a cut that the search found into a `Split`, and fitting a `Split` to other rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from skewtree.data.schema import Schema
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.search.binning import Bins
from skewtree.search.row_sums import ROWS
from skewtree.search.scoring import SCORE_TIE
from skewtree.search.splitter import BestCuts
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import SPREAD, SplitRouter
from skewtree.tree.structure import IsMissing, Levels, Linear, Split, Threshold
from skewtree.tree.thresholds import cut_between, short_decimal


class NodeSplit(NamedTuple):
    """A node's best split, which growth may or may not make."""

    split: Split
    #: What the split adds to the whole tree's score.
    gain: float
    #: The same after test costs. Under a budget the highest goes first.
    priority: float
    #: False for a look-ahead split, which is kept only if a convincing one follows it.
    convincing: bool = True
    #: Whether it was scored without some of the node's rows, which have no value for it.
    lacks_values: bool = False


def first_best(scores: Floats, highest: Floats) -> Integers:
    """For each node, the first column whose score ties with the node's `highest`."""
    return (highest * (1 - SCORE_TIE) <= scores.T).argmax(axis=0)


def split_at(found: BestCuts, index: int, position: int, schema: Schema, bins: Bins) -> Split:
    """The cut that was found for a column, as a split."""
    column = schema.columns[position]
    if column.kind == "nominal":
        places = slice(bins.first_level[position], bins.first_level[position + 1])
        sides = found.sides[index, places]
        if not sides.any():  # a child for each level
            present = found.tables[index, places, ROWS] > 0
            sides = present.cumsum() * present
        return _level_split(position, sides)
    _, _, low, high, side, _ = found.cuts.item(index, position)
    if high != high:
        return Split(IsMissing(position))
    return ordered_split(position, low, high, None if side < 0 else int(side), schema)


def ordered_split(
    position: int, low: float, high: float, missing: int | None, schema: Schema
) -> Split:
    """The split of an ordered column between two values."""
    column = schema.columns[position]
    if column.kind == "ordinal":
        levels, count = tuple(range(len(column.levels))), int(low + high) // 2 + 1
        return Split(Levels(position, (levels[:count], levels[count:])), missing)
    return Split(Threshold(position, cut_between(low, high, column)), missing)


def _level_split(position: int, sides: Array) -> Split:
    """`sides` has each level's branch plus one, or 0, and last that of missing values."""
    present, missing = sides[:-1].nonzero()[0], sides.item(-1)
    branches = sides[present].tolist()
    groups: list[list[int]] = [[] for _ in range(max([missing, *branches]))]
    for level, side in zip(present.tolist(), branches, strict=True):
        groups[side - 1].append(level)
    if len(groups) == 2 and not all(groups):
        return Split(IsMissing(position))
    return Split(Levels(position, tuple(map(tuple, groups))), missing - 1 if missing else None)


def linear_split_at(cut: Any, direction: Linear) -> Split | None:
    """None for the cut between rows with and without a sum, which is no oblique split."""
    _, _, low, high, side, _ = cut.item()
    if high != high:
        return None
    condition = msgspec.structs.replace(direction, value=short_decimal(low, high))
    return Split(condition, None if side < 0 else int(side))


def completed(
    splits: Sequence[Split], heaviest: Sequence[int], training: TrainingSet, rows: list[Array]
) -> list[Split]:
    """Splits found on other rows, with any new level or missing value sent to `heaviest`."""
    strays = training.summed(_strays, splits, rows, combine=_all_strays)
    return list(map(_with_branches_for, splits, strays, heaviest, strict=True))


def _strays(part: TrainingSet, splits: Sequence[Split], rows: list[Array]) -> list[set[int]]:
    """For each split, the levels that it has no branch for, and `SPREAD` for a missing value."""
    found = []
    for split, own in zip(splits, rows, strict=True):
        condition, strays = split.condition, set()
        if isinstance(condition, Levels):
            values = part.table.columns[condition.column][own]
            present = np.flatnonzero(np.bincount(values[values >= 0].astype(np.intp))).tolist()
            strays = set(present).difference(*condition.groups)
        if split.missing is None and not split.spread and split.orders_values:
            if isinstance(condition, Linear):
                lacking = (
                    SplitRouter(Split(condition, spread=True)).branches(part.table, own) == SPREAD
                )
            else:
                lacking = np.isnan(part.table.columns[condition.column][own])
            strays |= {SPREAD} if lacking.any() else set()
        found.append(strays)
    return found


def _all_strays(parts: list[list[set[int]]]) -> list[set[int]]:
    return [set().union(*each) for each in zip(*parts, strict=True)]


def _with_branches_for(split: Split, strays: set[int], heaviest: int) -> Split:
    condition, missing = split.condition, heaviest if SPREAD in strays else split.missing
    if isinstance(condition, Levels) and (new := strays - {SPREAD}):
        groups = list(condition.groups)
        groups[heaviest] = tuple(sorted(new.union(groups[heaviest])))
        condition = Levels(condition.column, tuple(groups))
    return msgspec.structs.replace(split, condition=condition, missing=missing)
