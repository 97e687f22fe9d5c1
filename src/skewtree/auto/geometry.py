"""Rows as points, for the teacher's smooth members and for finding neighbours."""

import numpy as np

from skewtree.auto.coding import N_CODES, Coding
from skewtree.runtime.arrays import Array, Floats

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
        self._whitening = axes[:, spread > 1e-4] / np.sqrt(spread[spread > 1e-4])

    def __call__(self, points: Floats) -> Floats:
        distances = squared_distances(points * self.stretch, self._landmarks)
        return np.exp(distances / -self._width) @ self._whitening
