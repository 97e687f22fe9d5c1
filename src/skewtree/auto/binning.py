"""Columns as a few dozen codes each: enough detail for an ensemble or a wide search."""

from typing import NamedTuple

import numpy as np

from skewtree.auto.entropy import entropy_mass
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.jit import kernel
from skewtree.runtime.threads import Threads

#: As many as a cut's mask has bits. Code 0 is a missing value.
N_CODES = 64
#: The evidence, in nats, at which a cut is too strong to be luck.
_DECISIVE = 25.0
#: With fewer rows a column's work is mostly Python's, which threads cannot share.
_FEW_ROWS = 10_000
_LARGEST = np.finfo(np.float64).max


class Coding(NamedTuple):
    nominal: Flags
    #: An ordered column's code is one more than the edges below its value. A nominal column has the
    #: code of each level; its rarest levels may share the last.
    tables: list[Array]

    def codes(self, values: Floats) -> Array:
        """`values` has a line per column."""
        lines = zip(values, self.nominal.tolist(), self.tables, strict=True)
        return np.array([coded(*line) for line in lines], dtype=np.uint8).reshape(values.shape)


def coded(values: Floats, nominal: bool, table: Array) -> Array:
    if nominal:
        return table.take(np.fmax(values, -1).astype(np.int64))  # the last is for a missing value
    edges, codes = np.full(N_CODES, np.inf), np.empty(len(values), dtype=np.uint8)
    edges[: len(table)] = table
    _code(np.ascontiguousarray(values), edges, codes)
    return codes


@kernel
def _code(values: Floats, edges: Floats, codes: Array) -> None:
    """A binary search without branches. `edges` is filled up with infinities."""
    for i in range(len(values)):
        value, below = values[i], 0
        for step in (32, 16, 8, 4, 2, 1):
            below += step * (edges[np.uint64(below + step - 1)] < value)
        codes[i] = (below + 1) * (value == value)


def coding_for(
    values: Floats, labels: Array, weights: Floats, n_levels: Array, effect: float, threads: Threads
) -> Coding:
    """`n_levels` is 0 for an ordered column. `effect` rows are worth one independent row."""
    tables: list[Array] = [np.empty(0)] * len(values)

    def task(_: int, start: int, stop: int) -> None:
        for column, own in enumerate(values[start:stop], start):
            if n_levels[column]:
                tables[column] = _level_codes(own, n_levels[column])
            else:
                tables[column] = _snapped(edges_for(own, weights), own, labels, weights, effect)

    threads.share(task, len(values), 5 * values.size if len(labels) > _FEW_ROWS else 0)
    return Coding(n_levels > 0, tables)


def edges_for(values: Floats, weights: Floats) -> Floats:
    """Points between neighbouring values that part the weight about evenly."""
    known = values == values
    distinct = np.unique(values[known])
    gaps = np.arange(max(len(distinct) - 1, 0))
    if len(distinct) >= N_CODES:
        # No one value may take more than a bin's share, or the others would get too few.
        shares = np.bincount(np.unique(values[known], return_inverse=True)[1], weights[known])
        below = np.minimum(shares, shares.sum() / 16).cumsum()
        wanted = np.searchsorted(below, below[-1] * np.arange(1, N_CODES - 1) / (N_CODES - 1))
        heavy = wanted[np.append(False, np.diff(wanted) == 0)]
        gaps = np.unique(np.clip(np.concatenate([wanted, heavy - 1]), 0, len(distinct) - 2))
    return _between(distinct[gaps], distinct[gaps + 1])


def _between(low: Floats, high: Floats) -> Floats:
    middles = np.maximum(low, -_LARGEST) / 2 + np.minimum(high, _LARGEST) / 2
    return np.where((low <= middles) & (middles < high), middles, low)


def _snapped(
    edges: Floats, values: Floats, labels: Array, weights: Floats, effect: float
) -> Floats:
    """If the column has a decisive cut, the edge beside it moves there, to keep a rule sharp."""
    if not len(edges):
        return edges
    known, k = values == values, int(labels.max()) + 1
    values, labels, weights = values[known], labels[known], weights[known]
    weights = weights * (weights.sum() / (weights @ weights))

    def masses(places: Array, rows: Array | slice, count: int) -> Floats:
        return np.bincount(places * k + labels[rows], weights[rows], count * k).reshape(count, k)

    def entropy(parts: Floats) -> Floats:
        return entropy_mass(np.maximum(parts, 0))  # a difference of sums may round below 0

    bins = coded(values, False, edges).astype(np.int64) - 1
    below = masses(bins, slice(None), len(edges) + 1).cumsum(axis=0)
    total = below[-1]
    edge = int(np.argmin(losses := entropy(below[:-1]) + entropy(total - below[:-1])))
    if entropy(total) - losses[edge] < _DECISIVE * effect:
        return edges
    near = np.flatnonzero((bins == edge) | (bins == edge + 1))
    distinct, places = np.unique(values[near], return_inverse=True)
    finer = masses(places, near, len(distinct)).cumsum(axis=0)[:-1] + (edge > 0) * below[edge - 1]
    best = np.argmin(entropy(finer) + entropy(total - finer))
    edges[edge] = _between(distinct[best], distinct[best + 1])
    return edges


def _level_codes(values: Floats, n_levels: int) -> Array:
    """By plain counts: by class weights, a code of its own would give a level's class away."""
    shares = np.bincount(values[values == values].astype(np.int64), minlength=n_levels)
    codes = np.zeros(n_levels + 1, dtype=np.uint8)
    codes[np.argsort(-shares, kind="stable")] = np.minimum(np.arange(1, n_levels + 1), N_CODES - 1)
    return codes
