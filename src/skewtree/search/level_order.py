"""Ordering a nominal column's levels, so that the best grouping can be sought among prefixes."""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import inlined
from skewtree.search.row_sums import MASSES
from skewtree.search.sorting import Sorter, sort_pairs

#: Scores are compared to 12 decimals, so that levels which tie are sorted by name.
_PRECISION = 1e12
_SQUARINGS = 60


class LevelScratch(NamedTuple):
    #: For each level: its class shares less the node's, then the square root of its mass share.
    deviations: Floats
    products: Floats
    axis: Floats


def new_level_scratch(n_classes: int, n_levels: int) -> LevelScratch:
    size = min(n_classes, n_levels)
    return LevelScratch(
        np.empty((n_levels, n_classes + 1)), np.empty((2, size, size)), np.empty(n_classes)
    )


@inlined
def _leading_row(products: Floats, size: int) -> int:
    """Square `products[0]` until its rows lie along its leading eigenvector; give the longest."""
    matrix, square = products[0], products[1]
    for _ in range(_SQUARINGS):
        trace = change = 0.0
        for a in range(size):
            for b in range(size):
                total = 0.0
                for c in range(size):
                    total += matrix[a, c] * matrix[b, c]
                square[a, b] = total
            trace += square[a, a]
        if trace == 0:
            break
        for a in range(size):
            for b in range(size):
                change = max(change, abs(square[a, b] / trace - matrix[a, b]))
                matrix[a, b] = square[a, b] / trace
        if change < 1e-11:
            break
    longest = 0
    for a in range(size):
        if matrix[a, a] > matrix[longest, longest] * (1 + 1e-6):
            longest = a
    return longest


@inlined
def _principal_axis(scratch: LevelScratch, n_levels: int) -> None:
    """The leading eigenvector of the covariance of the levels' shares, first component positive."""
    deviations, products, axis = scratch
    k = len(axis)
    by_level = n_levels < k  # the same eigenvalues, from the smaller of the two products
    size = n_levels if by_level else k
    for a in range(size):
        for b in range(size):
            total = 0.0
            if by_level:
                for j in range(k):
                    total += deviations[a, j] * deviations[b, j]
                total *= deviations[a, k] * deviations[b, k]
            else:
                for i in range(n_levels):
                    total += deviations[i, a] * deviations[i, b] * deviations[i, k] ** 2
            products[0, a, b] = total
    leading = products[0, _leading_row(products, size)]
    largest = 0.0
    for j in range(k):
        axis[j] = 0.0 if by_level else leading[j]
        for i in range(n_levels if by_level else 0):
            axis[j] += leading[i] * deviations[i, k] * deviations[i, j]
        largest = max(largest, abs(axis[j]))
    factor = 0.0
    for j in range(k):
        if factor == 0 and abs(axis[j]) > 1e-9 * largest:
            factor = (1 if axis[j] > 0 else -1) / largest
    for j in range(k):
        axis[j] *= factor


@inlined
def order_levels(
    sums: Integers,
    n_levels: int,
    units: Floats,
    by_mean: bool,
    sorter: Sorter,
    scratch: LevelScratch,
) -> None:
    """Sort the levels, whose sums are the rows of `sums`. The order is in `sorter.pairs[1]`."""
    deviations, axis = scratch.deviations, scratch.axis
    k, node_mass = len(units), 0.0
    for j in range(k):
        axis[j] = 0.0
        for i in range(n_levels):
            axis[j] += sums[i, MASSES + j] * units[j]
        node_mass += axis[j]
    for i in range(n_levels):
        mass = 0.0
        for j in range(1 if by_mean else k):
            mass += sums[i, MASSES + j] * units[j]
        for j in range(k):
            share = sums[i, MASSES + j] * units[j] / mass
            deviations[i, j] = share - axis[j] / node_mass if mass > 0 else 0.0
        deviations[i, k] = np.sqrt(mass / node_mass)
        if by_mean:  # in standard units, so that 12 decimals mean the same for any target
            mean = sums[i, MASSES + 1] * units[1] / mass
            deviations[i, 1] = min(max(mean / np.sqrt(axis[2] / axis[0] + 1e-300), -1e6), 1e6)
    if k == 2 or by_mean:
        for j in range(k):
            axis[j] = j == 1
    else:
        _principal_axis(scratch, n_levels)
    for i in range(n_levels):
        score = 0.0
        for j in range(k):
            score += deviations[i, j] * axis[j] if axis[j] else 0.0
        sorter.pairs[0, i], sorter.pairs[1, i] = int(np.floor(score * _PRECISION + 0.5)), i
    sort_pairs(sorter, n_levels)
