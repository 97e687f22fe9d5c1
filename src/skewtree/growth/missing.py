"""Missing values that are dealt with before growth: dropping their rows, or filling them in."""

import dataclasses
from functools import cache

import msgspec
import numpy as np

from skewtree.data.table import Table
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.search.binning import IGNORED, bin_table
from skewtree.tree.conditions import Levels, Split, Threshold


def complete_rows(training: TrainingSet) -> TrainingSet:
    """The rows that have a value in every column that has any."""
    searched = np.flatnonzero(training.bins.kinds != IGNORED)
    filled = searched[training.summed(_have_values, searched) > 0]
    positions = training.per_part(_complete, filled)
    count = training.summed(_count, positions)
    if not count:
        raise SkewtreeError(
            "missing='drop' leaves no rows: each lacks a value. Use missing='learn'."
        )
    return training if count == training.n_rows else training.subset(positions)


def _have_values(part: TrainingSet, columns: Integers) -> Integers:
    def has_value(values: Floats) -> bool:
        return any(not np.isnan(values[rows]).all() for rows in (part.rows[:64], part.rows))

    return np.array([has_value(part.table.columns[column]) for column in columns], dtype=np.int64)


def _complete(part: TrainingSet, columns: Integers) -> Integers:
    lacking = np.zeros(part.table.n_rows, dtype=bool)
    for column in columns:
        lacking |= np.isnan(part.table.columns[column])
    return np.flatnonzero(~lacking[part.rows])


def _count(_: TrainingSet, positions: Integers) -> int:
    return len(positions)


class Filling:
    """Each column's most common training value stands in for its missing ones."""

    def __init__(self, training: TrainingSet, threads: Threads) -> None:
        self._original, self._most_common = training, cache(self._find_most_common)
        columns = [
            np.where(absent, self._most_common(i), values)
            if (absent := np.isnan(values)).any()
            else values
            for i, values in enumerate(training.table.columns)
        ]
        table = Table(columns, training.table.n_rows)
        self.training = dataclasses.replace(
            training, table=table, bins=bin_table(table, training.schema, threads)
        )

    def _find_most_common(self, column: int) -> float:
        """Of values that are equally common, the middle one: the median, if none repeats."""
        values = self._original.table.columns[column][self._original.rows]
        known = ~np.isnan(values)
        if not known.any():
            return np.nan
        distinct, place = np.unique(values[known], return_inverse=True)
        weights = np.bincount(place, self._original.row_weights[known])
        tied = distinct[weights >= weights.max() * (1 - 1e-9)]
        return float(tied[(len(tied) - 1) // 2])

    def routed(self, split: Split) -> Split:
        """The split, sending a missing value where the value that stands in for it goes."""
        condition, value = split.condition, self._most_common(split.columns[0])
        if isinstance(condition, Threshold):
            return msgspec.structs.replace(split, missing=int(value > condition.value))
        assert isinstance(condition, Levels)
        holders = (branch for branch, group in enumerate(condition.groups) if value in group)
        return msgspec.structs.replace(split, missing=next(holders, None))
