"""Rows as points, and synthetic rows that each mix the columns of a real row and a near one."""

import numpy as np
from numba import uint32, uint64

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


class KernelMap:
    """Nystroem's features for a Gaussian kernel, from a few landmark rows."""

    def __init__(self, landmarks: Floats, stretch: Floats) -> None:
        self._stretch, marks = stretch, landmarks * stretch
        between = _extended(marks) @ (distance_terms := _distance_terms(marks))
        width = np.float32(between.mean() + 1e-6)
        spread, axes = np.linalg.eigh(np.exp(between / -width))
        self._exponents = distance_terms / -width
        #: The features are the result of a call, times this.
        self.whitening = axes[:, spread > 1e-4] / np.sqrt(spread[spread > 1e-4])

    def __call__(self, points: Floats) -> Floats:
        exponents = _extended(points * self._stretch) @ self._exponents
        return np.exp(exponents, out=exponents)


def _extended(points: Floats) -> Floats:
    """Each point with its squared length, and 1."""
    lengths = np.einsum("ij,ij->i", points, points)
    return np.vstack([points.T, lengths, np.ones_like(lengths)]).T


def _distance_terms(points: Floats) -> Floats:
    """What `_extended` points are multiplied by to give their squared distances from these."""
    lengths, ones = _extended(points).T[-2:]
    return np.vstack([-2 * points.T, ones, lengths])


#: Neighbours are sought among at most this many rows, whose places fit in so many bits.
_POOL, _PLACE_BITS = 1000, 10
_NEIGHBOURS = 5
#: How often the partner has the row's own class.
_OWN_CLASS = 0.85
#: How often a column comes from the partner, and from any row of the class.
_SWAPPED, _WILD = 0.3, 0.02
#: A continuous value also moves at random, by this share of the gap to the partner's.
_JITTER = 0.6
#: Distances are found for so many rows at a time, which stay in the cache.
_BLOCK = 256
_NONE = np.empty(0)


def draw(weights: Floats, count: int, random: np.random.Generator) -> Array:
    """Positions in proportion to their weights, by systematic sampling."""
    return np.searchsorted(
        weights.cumsum() / weights.sum(), (np.arange(count) + random.random()) / count * (1 - 1e-12)
    )


def nearest(points: Floats, labels: Array, rows: Array, pool: Array, count: int) -> Array:
    """Each row's nearest others in the pool: of any class, and then of its own if it has enough."""
    found, places = np.empty((len(rows), 2, count), dtype=np.int64), np.full(len(labels), -1)
    places[pool] = np.arange(len(pool))
    extended, terms = _extended(points[rows]), _distance_terms(points[pool])
    labels, distances = labels.astype(np.int32), np.empty((_BLOCK, len(pool)), dtype=np.float32)
    own, theirs, places = labels[rows], labels[pool], places[rows]
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.matmul(extended[block], terms, out=distances[: len(own[block])])
        _least(distances.view(np.uint32), own[block], theirs, places[block], found[block])
    return pool[found]


@kernel
def _least(keys: Array, labels: Array, pool_labels: Array, places: Array, found: Array) -> None:
    """`keys` come as the bits of float32 distances, and `places` are the rows' own in the pool.

    Positive floats sort as their bits do. With its place in the lowest bits, and later a top bit
    for another class, each key is unique, and the next neighbour is a minimum of whole numbers.
    """
    top, place_mask = uint32(1 << 31), uint32((1 << _PLACE_BITS) - 1)
    for i in range(len(labels)):
        line, label = keys[i], labels[i]
        for j in range(len(line)):  # a distance that was rounded below 0 is 0
            line[j] = (uint32(0) if line[j] >= top else uint32(line[j] & ~place_mask)) | uint32(j)
        if places[i] >= 0:
            line[places[i]] = 0xFFFFFFFF
        for kind in range(2):
            floor = uint32(0)
            for rank in range(found.shape[2]):
                least = uint32(0xFFFFFFFF)
                for j in range(len(line)):  # keys below the floor wrap round to the top
                    above = uint32(line[j] - floor)
                    least = above if above < least else least
                found[i, kind, rank] = (floor + least) & place_mask
                floor = uint32(floor + least + uint32(1))
            for j in range(0 if kind else len(line)):
                line[j] |= top if pool_labels[j] != label else uint32(0)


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
    neighbours = nearest(points, labels, distinct, pool, near)
    partners = neighbours[
        place, (random.random(count) < _OWN_CLASS) * 1, random.integers(0, near, count)
    ]

    # Now and then a column comes from any row of the class, which widens a small class.
    by_class = np.argsort(labels[seeds] + random.random(count))
    strangers = np.empty(count, dtype=np.int64)
    strangers[np.argsort(labels[seeds], kind="stable")] = seeds[by_class]
    rows, scratch = np.empty((len(values), count)), np.empty(count, dtype=np.int64)
    for line, own, smooth in zip(
        rows, np.ascontiguousarray(values), continuous.tolist(), strict=True
    ):
        luck, moves, real = random.random(count), _NONE, _NONE
        if smooth:
            moves, real = random.standard_normal(count), np.unique(own[np.isfinite(own)])
        middles = real[:-1] / 2 + real[1:] / 2
        _mix(own, seeds, partners, strangers, luck, moves, real, middles, scratch, line)
    return rows


@kernel
def _mix(
    values: Floats, seeds: Array, partners: Array, strangers: Array, luck: Floats, moves: Floats,
    real: Floats, middles: Floats, below: Array, mixed: Floats,
) -> None:  # fmt: skip
    """One column of the synthetic rows.

    If its `real` values are given, each value also moves and lands on the nearest of those, so
    that no cut rests on impossible ones.
    """
    for i in range(len(mixed)):
        source = seeds[i] if luck[i] < 1 - _SWAPPED else partners[i]
        mixed[i] = values[uint64(strangers[i] if luck[i] < _WILD else source)]
    if not len(middles):
        return
    for i in range(len(mixed)):
        gap = values[uint64(seeds[i])] - values[uint64(partners[i])]
        moves[i], below[i] = mixed[i] + gap * (_JITTER * moves[i]), 0
    size = len(real)
    while size > 1:  # a binary search in which the rows advance together, without branches
        half = size >> 1
        for i in range(len(mixed)):
            below[i] += half * (middles[uint64(below[i] + half - 1)] < moves[i])
        size -= half
    for i in range(len(mixed)):
        mixed[i] = real[uint64(below[i])] if abs(moves[i]) < np.inf else mixed[i]
