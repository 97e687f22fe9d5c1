"""Missing values without a learned branch: dropped rows, filled values and surrogates.

Surrogates are found by the ordinary search, with the branch that the split gives a row as its
class.
"""

import dataclasses
from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np

from skewtree.data.table import Table
from skewtree.growth.node_splits import split_at
from skewtree.runtime.arrays import Array, Floats, Integers, batches
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.jit import compiled_formula
from skewtree.runtime.threads import Threads
from skewtree.search.binning import IGNORED, bin_table
from skewtree.search.leaf_values import without_labels
from skewtree.search.row_sums import RowSums, SumLayout, class_row_sums
from skewtree.search.scoring import SplitParams
from skewtree.search.splitter import SearchRequest
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import SPREAD, SplitRouter
from skewtree.tree.structure import TIE, Levels, Split, Surrogate, Threshold

MOST_SURROGATES = 5
#: A surrogate on an ordered column must send at least this many rows each way.
_LEAST_ROWS = 2
#: Nodes are searched together until they hold this many rows.
_BATCH_ROWS = 1 << 20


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


def agreement(masses: Floats, k: int, _: Floats) -> float:
    """The share of rows that a cut sends the same way, with its branches in the better order."""
    same, crossed = masses[0] + masses[3], masses[1] + masses[2]
    return max(same, crossed) / (same + crossed) if same + crossed > 0 else 0.0


def with_surrogates(
    splits: Sequence[Split], rows: Sequence[Array], training: TrainingSet, threads: Threads
) -> list[Split]:
    """The splits with their surrogates, and with the majority's branch for rows that have none."""
    done: list[Split] = []
    for start, stop in batches(training.summed(_sizes, list(rows)), _BATCH_ROWS) if splits else ():
        done += _search(list(splits[start:stop]), list(rows[start:stop]), training, threads)
    return done


def _sizes(_: TrainingSet, rows: list[Array]) -> Integers:
    return np.array([len(own) for own in rows])


def _routed(part: TrainingSet, splits: list[Split], rows: list[Array]) -> list[tuple[Array, Array]]:
    """For each split, the rows that it has an answer for, and their branches."""
    routed = []
    for split, own in zip(splits, rows, strict=True):
        branches = SplitRouter(Split(split.condition, spread=True)).branches(part.table, own)
        routed.append((own[branches != SPREAD], branches[branches != SPREAD]))
    return routed


def _branch_weights(part: TrainingSet, routed: list[tuple[Array, Array]]) -> Floats:
    weights = (part.row_weights[part.positions(rows)] for rows, _ in routed)
    return np.array(
        [np.bincount(own[1], each, 2) for own, each in zip(routed, weights, strict=True)]
    )


def _branch_row_sums(
    part: TrainingSet,
    whole: Floats | None,
    routed: list[tuple[Array, Array]],
    majorities: list[int],
) -> tuple[RowSums, SumLayout]:
    """The majority's branch is class 1, so that it gets the levels that tie."""
    entries = np.concatenate([rows for rows, _ in routed])
    labels = [own[1] == majority for own, majority in zip(routed, majorities, strict=True)]
    weights, cases = (
        None if each is None else each[part.positions(entries)]
        for each in (part.weights, part.counts)
    )
    branches = np.concatenate(labels, dtype=np.uint16)
    return class_row_sums(entries, branches, np.ones(2), weights, None, whole=whole, cases=cases)


def _ends(_: TrainingSet, routed: list[tuple[Array, Array]]) -> list[int]:
    return np.cumsum([len(rows) for rows, _ in routed]).tolist()


def _search(
    splits: list[Split], rows: list[Array], training: TrainingSet, threads: Threads
) -> list[Split]:
    routed = training.per_part(_routed, splits, rows)
    weights = training.summed(_branch_weights, routed)
    majorities = (weights[:, 1] > weights[:, 0] * (1 + TIE)).astype(int).tolist()
    row_sums, layout = training.row_sums(_branch_row_sums, routed, majorities)
    ends = training.per_part(_ends, routed)
    store = training.store(row_sums, layout, layout.masses.stop, threads, ends)

    masses = layout.masses.read(store.sums)
    by_majority = masses[:, 1] / masses.sum(axis=1) * (1 + TIE)
    split_params = SplitParams(
        compiled_formula(agreement).address, 0, True, True, 1e-12, 0, 0,
        layout.masses.units, 1, without_labels(layout.masses.units),
        known_only=True, least_share=1.0, least_cap=_LEAST_ROWS,
    )  # fmt: skip
    request = SearchRequest(split_params, np.arange(len(training.bins.kinds)), floors=by_majority)
    done = []
    for found in store.search(range(len(splits)), request):
        for index, node in enumerate(found.nodes.tolist()):
            scores, split = found.cuts["score"][index], splits[node]
            surrogates: list[Surrogate] = []
            better = np.flatnonzero(scores > by_majority[node])
            for column in better[np.argsort(-scores[better].round(10), kind="stable")].tolist():
                if column not in split.columns and len(surrogates) < MOST_SURROGATES:
                    condition = split_at(
                        found, index, column, training.schema, training.bins
                    ).condition
                    assert isinstance(condition, Threshold | Levels)
                    left, right = layout.masses.read(found.children[index, column])
                    majority_goes_right = left[0] + right[1] >= left[1] + right[0]
                    surrogates.append(
                        Surrogate(condition, bool(majority_goes_right != majorities[node]))
                    )
            done.append(Split(split.condition, majorities[node], tuple(surrogates)))
    return done
