"""Rows as points, and synthetic rows that each mix the columns of a real row and a near one."""

import numpy as np

from skewtree.auto.binning import N_CODES, Coding
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.jit import kernel

_REACH = 4


class Geometry:
    """An ordered column has an axis by rank and one by value; a level or a gap has its own."""

    def __init__(self, values: Floats, codes: Array, coding: Coding, weights: Floats) -> None:
        shares = weights / weights.sum()
        by_code = np.array([np.bincount(line, shares, N_CODES) for line in codes])
        self._ordered = np.flatnonzero(~coding.nominal)
        own = by_code[self._ordered] * (np.arange(N_CODES) > 0)
        own /= np.maximum(own.sum(axis=1, keepdims=True), 1e-300)
        ranks = (own.cumsum(axis=1) - own / 2 - 0.5) * (np.arange(N_CODES) > 0)
        self._ranks = (ranks / np.sqrt((own * ranks**2).sum(axis=1, keepdims=True) + 0.01)).astype(
            np.float32
        )

        known = np.isfinite(values[self._ordered])
        plain, counted = (
            np.where(known, np.clip(values[self._ordered], -1e100, 1e100), 0),
            known * shares,
        )
        counted /= np.maximum(counted.sum(axis=1, keepdims=True), 1e-300)
        self._means = (plain * counted).sum(axis=1, keepdims=True)
        self._scales = (
            np.sqrt(((plain - self._means) ** 2 * counted).sum(axis=1, keepdims=True)) + 1e-100
        )

        counts = np.array([np.bincount(line, minlength=N_CODES) for line in codes])
        marked = (np.minimum(counts, len(weights) - counts) >= max(2, len(weights) / 1000)) & (
            coding.nominal[:, None] | (np.arange(N_CODES) == 0)
        )
        self._marks = np.nonzero(marked)
        #: The column behind each axis.
        self.columns = np.concatenate([self._ordered, self._ordered, self._marks[0]])

    def points(self, values: Floats, codes: Array) -> Floats:
        ordered = self._ordered
        with np.errstate(over="ignore"):
            plain = np.nan_to_num(
                np.clip((values[ordered] - self._means) / self._scales, -_REACH, _REACH)
            )
        ranks = np.take_along_axis(self._ranks, codes[ordered], axis=1)
        marks = codes[self._marks[0]] == self._marks[1][:, None].astype(np.uint8)
        return np.concatenate([ranks * 0.7, plain * 0.7, marks], dtype=np.float32).T


def squared_distances(first: Floats, second: Floats) -> Floats:
    distances = first @ (-2 * second.T)
    distances += (first * first).sum(axis=1)[:, None]
    distances += (second * second).sum(axis=1)
    return distances


class KernelMap:
    """Nystroem's features for a Gaussian kernel, from a few landmark rows."""

    def __init__(self, landmarks: Floats, stretch: Floats) -> None:
        self.stretch, self._landmarks = stretch, landmarks * stretch
        between = squared_distances(self._landmarks, self._landmarks)
        self._width = np.float32(between.mean() + 1e-6)
        spread, axes = np.linalg.eigh(np.exp(between / -self._width))
        #: The features are the result of a call, times this.
        self.whitening = axes[:, spread > 1e-4] / np.sqrt(spread[spread > 1e-4])

    def __call__(self, points: Floats) -> Floats:
        distances = squared_distances(points * self.stretch, self._landmarks)
        distances /= -self._width
        return np.exp(distances, out=distances)


#: Neighbours are sought among at most this many rows.
_POOL = 1000
_NEIGHBOURS = 5
#: How often the partner has the row's own class.
_OWN_CLASS = 0.85
#: How often a column comes from the partner, and from any row of the class.
_SWAPPED, _WILD = 0.3, 0.02
#: A continuous value also moves at random, by this share of the gap to the partner's.
_JITTER = 0.6


def draw(weights: Floats, count: int, random: np.random.Generator) -> Array:
    """Positions in proportion to their weights, by systematic sampling."""
    return np.searchsorted(
        weights.cumsum() / weights.sum(), (np.arange(count) + random.random()) / count * (1 - 1e-12)
    )


@kernel
def _nearest(
    products: Floats, lengths: Floats, rows: Array, pool: Array, labels: Array, pool_labels: Array,
    best: Floats, found: Array,
) -> None:  # fmt: skip
    """Each row's nearest others in the pool: of any class, and then of its own if it has enough.

    `products + lengths` is the squared distance, but for a constant of the row.
    """
    for i in range(len(rows)):
        line, label = products[i], labels[rows[i]]
        for kind in range(2):
            nearest, places, far = best[kind], found[i, kind], np.float32(1e3 * kind)
            for j in range(len(line)):
                line[j] += far * (pool_labels[j] != label) if kind else lengths[j]
            for j in range(len(nearest)):
                nearest[j], places[j] = np.inf, pool[0]
            worst = np.float32(np.inf)
            for j in range(len(line)):
                if line[j] < worst and pool[j] != rows[i]:
                    at = len(nearest) - 1
                    while at and nearest[at - 1] > line[j]:
                        nearest[at], places[at] = nearest[at - 1], places[at - 1]
                        at -= 1
                    nearest[at], places[at] = line[j], pool[j]
                    worst = nearest[len(nearest) - 1]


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
    others, lengths = -2 * points[pool].T, (points[pool] ** 2).sum(axis=1)
    scratch = np.empty((2, near), dtype=np.float32)
    for start in range(0, len(distinct), 256):
        own, found = distinct[start : start + 256], neighbours[start : start + 256]
        _nearest(points[own] @ others, lengths, own, pool, labels, labels[pool], scratch, found)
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
            # It lands on a value that the column has, so that no cut rests on impossible ones.
            if len(real := np.unique(own[np.isfinite(own)])):
                nearest = np.searchsorted(real[:-1] / 2 + real[1:] / 2, moved)
                np.copyto(line, real.take(nearest), where=np.isfinite(moved))
    return rows
