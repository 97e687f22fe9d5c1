"""Lines of a track in which `avoid` or a monotone constraint allows no cut.

A ceiling knows only the criterion. So a column whose best cuts are all forbidden would stay open
down to its single values, and all of them would travel to the client.
"""

import numpy as np

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.search.labelling import label_each
from skewtree.search.ledger import MASSES, ROWS
from skewtree.search.scoring import SplitParams

#: Far above rounding, so that no allowed cut is ever barred.
_MARGIN = 1e-7
#: Labels are tried at two to the power of the classes corners.
_MOST_CLASSES = 6


def barred(split_params: SplitParams, column: int, sums: Integers, lines: Integers) -> Flags:
    """`split_params` is for one node. `sums` has the missing values, and then each line's own."""
    running, inside = sums.cumsum(axis=0), sums[lines]
    everywhere = np.ones(len(lines), dtype=bool)
    for moved in (0, sums[0]) if sums[0, ROWS] else (0,):  # missing values go left, or right
        # The least that each child has. It may also have any of the line's rows.
        children = running[lines - 1] - moved, running[-1] - running[lines] + moved
        here = np.zeros(len(lines), dtype=bool)
        with np.errstate(all="ignore"):  # an empty child has NaN, which bars nothing
            if len(split_params.directions):
                here |= _out_of_order(split_params, column, children, inside)
            if split_params.avoid:
                left, right = (_sure_labels(split_params, least, inside) for least in children)
                here |= (left >= 0) & (left == right)
        everywhere &= here
    return everywhere


def _out_of_order(
    split_params: SplitParams, column: int, children: tuple[Integers, Integers], inside: Integers
) -> Flags:
    (lowest, highest), sign = split_params.limits[0], split_params.directions[column]
    left, right = (_range_of_means(split_params, least, inside) for least in children)
    outside = (np.minimum(left[1], right[1]) < lowest) | (np.maximum(left[0], right[0]) > highest)
    return outside | (sign > 0) & (right[1] < left[0]) | (sign < 0) & (left[1] < right[0])


def _range_of_means(
    split_params: SplitParams, least: Integers, inside: Integers
) -> tuple[Floats, Floats]:
    if split_params.regression:
        own, added = (
            each[:, MASSES : MASSES + 3] * split_params.mass_units for each in (least, inside)
        )
        # Some of the line's rows stray this far at most from their share of its sum.
        reach = np.sqrt(np.abs(added[:, 0] * added[:, 2] * (1 + _MARGIN) - added[:, 1] ** 2)) / 2
        ends = [
            (each[:, 1] + stray) / each[:, 0]
            for each in (own, own + added)
            for stray in (-reach, reach)
        ]
    else:
        at, units = split_params.labelling.weights_at, split_params.labelling.weight_units
        (first, second), added = ((each[:, at : at + 2] * units).T for each in (least, inside))
        ends = [second / (first + second + added[0]), 1 - first / (first + second + added[1])]
    low, high = np.min(ends, axis=0), np.max(ends, axis=0)
    margin = _MARGIN * (np.abs(low) + np.abs(high))
    return low - margin, high + margin


def _sure_labels(split_params: SplitParams, least: Integers, inside: Integers) -> Integers:
    """The label that a child has whichever of the line's rows it takes, or -1."""
    labelling, k, lines = (
        split_params.labelling,
        len(split_params.labelling.loss),
        np.arange(len(least)),
    )
    if (at := labelling.regrets_at) >= 0:
        regrets = least[:, at : at + k]
        labels = regrets.argmin(axis=1)
        most = regrets[lines, labels] + inside[lines, at + labels]
        return np.where(most * (1 + _MARGIN) < np.sort(regrets, axis=1)[:, 1], labels, -1)
    if k > _MOST_CLASSES:
        return np.full(len(least), -1)
    # The weights that get one label are a convex set, so the corners of their box decide. That
    # holds for plain smoothing, which a flagged class asks for; this one does not exist.
    at, plain = labelling.weights_at, labelling._replace(flagged=k)
    corners = np.repeat(least[:, None], 2**k, axis=1)
    corners[..., at : at + k] += inside[:, None, at : at + k] * (
        np.arange(2**k)[:, None] >> np.arange(k) & 1
    )
    corners = corners.reshape(-1, least.shape[1])
    labels = label_each(plain, corners, split_params.priors.repeat(len(corners), 0)).reshape(
        len(least), -1
    )
    sure = (labels == labels[:, :1]).all(axis=1) & (least[lines, at + labels[:, 0]] > 0)
    return np.where(sure, labels[:, 0], -1)
