"""Systematic samples of nodes: every n-th row of each class, in the order of the table.

A numeric target makes two classes here: the rows up to their node's mean, and those above it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skewtree.growth.tasks import RegressionTask, Task
from skewtree.runtime.arrays import Array, Floats, Integers, batches
from skewtree.search.row_store import Store
from skewtree.search.row_sums import ROWS
from skewtree.training.training_set import ByPart, TrainingSet

#: Nodes are sampled together until that makes this many values.
_BATCH_VALUES = 1 << 21


class Subsample(NamedTuple):
    """A node's chosen rows, one class after another."""

    #: Shape (n_columns, n_rows).
    values: Floats
    labels: Integers
    #: Each row's mass, scaled up for the rows that were left out.
    masses: Floats


def subsamples(
    training: TrainingSet, task: Task, store: Store, nodes: Sequence[int], most: int, least: int = 1
) -> Iterator[Subsample | None]:
    """For each node, up to `most` rows of each class that has `least`. None without two such."""
    k, sums = max(len(training.classes), 2), store.sums[list(nodes)]
    sizes = np.minimum(sums[:, ROWS] / task.layout.row, most * k) * len(training.schema.columns)
    for start, stop in batches(sizes, _BATCH_VALUES):
        means = task.targets_mean(sums[start:stop]) if isinstance(task, RegressionTask) else None
        rows = [store.rows_of(node) for node in nodes[start:stop]]
        classed = training.per_part(_classed, rows, means, task.layout.row > 1)
        by_part = np.array(training.gathered(_counts, classed, k))
        counts = by_part.sum(axis=0)
        steps = (counts // most + 1) * (counts >= least)
        steps *= (steps > 0).sum(axis=1, keepdims=True) > 1
        if not steps.any():
            yield from [None] * len(rows)
            continue
        before = ByPart(by_part.cumsum(axis=0) - by_part)
        groups, masses, values = _in_order(
            training.gathered(_chosen, classed, means, steps, before)
        )
        labels = groups % k
        masses *= counts.ravel()[groups] / np.bincount(groups)[groups]
        masses *= training.costs.class_costs[labels] if means is None else 1
        ends = groups.searchsorted(np.arange(len(rows) + 1) * k).tolist()
        for own in map(slice, ends, ends[1:], strict=False):
            found = Subsample(np.ascontiguousarray(values[:, own]), labels[own], masses[own])
            yield found if len(found.labels) else None


def _classed(
    part: TrainingSet, rows: list[Array], means: Floats | None, unsorted: bool
) -> list[tuple[Array, Array]]:
    """Each node's rows, ascending, and their classes."""
    rows = [np.sort(own) for own in rows] if unsorted else rows
    if part.targets is None or means is None:
        return [(own, part.labels[part.positions(own)]) for own in rows]
    return [
        (own, (part.targets[part.positions(own)] > mean).view(np.uint8))
        for own, mean in zip(rows, means, strict=True)
    ]


def _counts(part: TrainingSet, classed: list[tuple[Array, Array]], k: int) -> Integers:
    return np.array(
        [np.bincount(labels, _cases(part, rows), k) for rows, labels in classed], dtype=np.int64
    )


def _cases(part: TrainingSet, rows: Array) -> Integers | None:
    return None if part.counts is None else part.counts[part.positions(rows)]


def every_nth(part: TrainingSet, rows: Array, step: int, passed: int) -> Array:
    """The row of every `step`-th case, when `passed` cases have gone before these rows."""
    if (cases := _cases(part, rows)) is None:
        return rows[-passed % step :: step]
    return rows[cases.cumsum().searchsorted(np.arange(-passed % step, cases.sum(), step), "right")]


def _chosen(
    part: TrainingSet,
    classed: list[tuple[Array, Array]],
    means: Floats | None,
    steps: Integers,
    before: Integers,
) -> tuple[Integers, Floats, Floats]:
    """For each chosen row: its node and class as one number, its weight, and its values."""
    wanted, picks, k = np.flatnonzero(steps), [], steps.shape[1]
    fields = (each.ravel()[wanted].tolist() for each in (steps, before))
    for group, step, passed in zip(wanted.tolist(), *fields, strict=True):
        rows, labels = classed[group // k]
        picks.append(every_nth(part, rows[labels == group % k], step, passed))
    groups, rows = wanted.repeat(list(map(len, picks))), np.concatenate(picks)
    positions = part.positions(rows)
    weights = np.ones(len(rows)) if part.weights is None else part.weights[positions]
    if part.targets is not None and means is not None:
        weights *= np.abs(part.targets[positions] - means[groups // k])
    return groups, weights, part.table.take(rows)


def _in_order(parts: list[tuple[Integers, Floats, Floats]]) -> Sequence[Array]:
    if len(parts) == 1:
        return parts[0]
    joined = [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)]
    order = joined[0].argsort(kind="stable")
    return [each[..., order] for each in joined]
