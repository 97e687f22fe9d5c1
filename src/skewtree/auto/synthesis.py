"""Synthetic rows, each mixing the columns of a real row and one near it."""

import numpy as np

from skewtree.auto.geometry import squared_distances
from skewtree.runtime.arrays import Array, Flags, Floats

#: Neighbours are sought among at most this many rows.
_POOL = 1500
_NEIGHBOURS = 5
#: How often the partner has the row's own class.
_OWN_CLASS = 0.85
#: How often a column comes from the partner, and from any row of the class.
_SWAPPED, _WILD = 0.4, 0.02
#: A continuous value also moves at random, by this share of the gap to the partner's.
_JITTER = 0.5


def draw(weights: Floats, count: int, random: np.random.Generator) -> Array:
    """Positions in proportion to their weights, by systematic sampling."""
    return np.searchsorted(
        weights.cumsum() / weights.sum(), (np.arange(count) + random.random()) / count * (1 - 1e-12)
    )


def synthetic_rows(
    values: Floats,
    points: Floats,
    labels: Array,
    weights: Floats,
    continuous: Flags,
    count: int,
    random: np.random.Generator,
) -> Floats:
    """The rows, with a line per column."""
    seeds = random.permutation(draw(weights, count, random))
    pool = (
        np.arange(len(labels))
        if len(labels) <= _POOL
        else np.unique(draw(np.sqrt(weights), _POOL, random))
    )
    distinct, place = np.unique(seeds, return_inverse=True)
    near = min(_NEIGHBOURS, len(pool) - 1)
    neighbours = np.empty((len(distinct), 2, near), dtype=np.int64)
    for start in range(0, len(distinct), 1000):
        own = distinct[start : start + 1000]
        distances = squared_distances(points[own], points[pool])
        distances[own[:, None] == pool] = np.inf
        for kind in range(2):  # of any class, and then of the row's own if it has enough
            neighbours[start : start + 1000, kind] = pool[
                np.argpartition(distances, near - 1, axis=1)[:, :near]
            ]
            distances += np.float32(1e3) * (labels[own, None] != labels[pool])
    partners = neighbours[
        place, (random.random(count) < _OWN_CLASS) * 1, random.integers(0, near, count)
    ]

    # Now and then a column comes from any row of the class, which widens a small class.
    by_class = np.argsort(labels[seeds] + random.random(count))
    strangers = np.empty(count, dtype=np.int64)
    strangers[np.argsort(labels[seeds], kind="stable")] = seeds[by_class]
    rows = np.empty((len(values), count))
    for line, own, smooth in zip(rows, values, continuous.tolist(), strict=True):
        luck = random.random(count)
        first, second = own[seeds], own[partners]
        line[:] = np.where(
            luck < _WILD, own[strangers], np.where(luck < 1 - _SWAPPED, first, second)
        )
        if smooth:
            with np.errstate(invalid="ignore", over="ignore"):
                moved = line + (first - second) * (_JITTER * random.standard_normal(count))
            np.copyto(line, moved, where=np.isfinite(moved))
    return rows
