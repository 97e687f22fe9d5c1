"""Measuring a shift from the training rows, and telling it from chance. See docs/monitoring.md."""

import math
from statistics import NormalDist

import numpy as np

from skewtree.runtime.arrays import Floats

#: The chance of any alarm in one run, if nothing has changed.
FALSE_ALARMS = 0.05


def stability_terms(shares: Floats, sizes: Floats, usual: Floats, usual_size: float) -> Floats:
    """Each cell's part of the population stability index, for `shares` by period and cell.

    An empty cell counts as half a row, or as the other side's share if that is less.
    """
    sizes = np.maximum(sizes, 1)[:, None]
    new = np.where(shares > 0, shares, np.minimum(0.5 / sizes, usual))
    old = np.where(usual > 0, usual, np.minimum(0.5 / max(usual_size, 1), shares))
    return (new - old) * np.log(np.divide(new, old, out=np.ones(new.shape), where=old > 0))


def evidence(share: Floats, size: Floats, usual: Floats, usual_size: Floats | float) -> Floats:
    """How many standard errors apart two samples' shares are: the root of their G statistic.

    Yates's correction keeps it cautious where counts are small. All the arguments broadcast.
    """
    share, size, usual, usual_size = np.broadcast_arrays(share, size, usual, usual_size)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = (share * size + usual * usual_size) / (size + usual_size)
        excess = (share - pooled) * size
        excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        total = np.zeros(share.shape)
        for n, sign in ((size, 1), (usual_size, -1)):
            for expected, more in ((n * pooled, sign * excess), (n * (1 - pooled), -sign * excess)):
                total += np.nan_to_num((expected + more) * np.log1p(more / expected))
    return np.sqrt(2 * np.maximum(total, 0))


def shift_evidence(
    shares: Floats, sizes: Floats, usual: Floats, usual_size: float, n_ordered: int
) -> Floats:
    """By period, the `evidence` of each cell, and of each running total of the ordered ones."""
    runs = slice(1, max(n_ordered - 1, 1))
    new, old = (
        np.concatenate([each, each.cumsum(axis=-1)[..., runs]], axis=-1).clip(0, 1)
        for each in (shares, usual)
    )
    return evidence(new, sizes[:, None], old, usual_size)


def beyond_chance(n_tests: int) -> float:
    """The evidence that none of so many tests should reach by chance, by Bonferroni's bound."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / 2 / n_tests) if n_tests else math.inf
