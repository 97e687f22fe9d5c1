"""Dividing rows into folds: by class, by group, by time, or case by case."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Integers

#: NumPy draws without replacement only from fewer cases than this.
_MOST_DRAWN_FROM = 10**9


class Selection(NamedTuple):
    """Some rows of a table, by ascending position."""

    positions: Array
    #: How many of each row's cases are meant. None is all of them.
    counts: Integers | None = None


class Fold(NamedTuple):
    train: Selection
    test: Selection


def folds_of(dealt: Integers) -> list[Fold]:
    """From each row's fold number. Rows that all have one number give no fold."""
    numbers = np.unique(dealt)
    return [
        Fold(Selection(np.flatnonzero(dealt != held)), Selection(np.flatnonzero(dealt == held)))
        for held in (numbers if len(numbers) > 1 else ())
    ]


def deal_rows(labels: Array, n_folds: int, seed: int, before: Integers, sizes: Integers) -> Array:
    """Each row's stratified fold: each class is dealt out in rounds of one row per fold.

    A whole round starts at a random fold. The last, short rounds of the classes follow on from each
    other, so no fold is left out. The table has `sizes` rows of each class, of which `before` are
    in earlier partitions.
    """
    from pandas.util import hash_array

    order, counts = np.argsort(labels, kind="stable"), np.bincount(labels, minlength=len(sizes))
    labels = labels[order].astype(np.int64)
    ranks = np.arange(len(order)) + (before - (counts.cumsum() - counts))[labels]
    rounds, left_over = ranks // n_folds, sizes % n_folds
    random = hash_array((rounds * len(sizes) + labels) ^ (seed << 30)) % np.uint64(n_folds)
    starts = np.where(
        rounds < (sizes // n_folds)[labels],
        random.astype(np.int64),
        (left_over.cumsum() - left_over)[labels],
    )
    folds = np.empty(len(order), dtype=np.int64)
    folds[order] = (ranks + starts) % n_folds
    return folds


def deal_groups(labels: Array, groups: Integers, n_folds: int, seed: int) -> Integers:
    """Each row's fold, from dealing out whole groups, stratified by the rarest class in each."""
    distinct, place = np.unique(groups, return_inverse=True)
    rarity = np.bincount(labels).argsort(kind="stable").argsort()
    strata = np.full(len(distinct), len(rarity))
    np.minimum.at(strata, place, rarity[labels])
    order = np.argsort(strata + np.random.default_rng(seed).random(len(distinct)))
    return (order.argsort() % n_folds)[place]


def periods(times: Integers, count: int) -> Integers:
    """Each row's place among up to `count` consecutive periods of about equally many rows."""
    return np.searchsorted(np.sort(times), times) * count // len(times)


def short_periods(times: Integers) -> Integers:
    """Each row's period, out of `sqrt(n)`, so that periods grow both in number and in length."""
    return periods(times, math.isqrt(len(times)))


def time_folds(times: Array, groups: Integers | None, n_folds: int) -> list[Fold]:
    """Later periods, each to be predicted from all rows before it. Equal times stay together.

    With groups, only those that first appear in a period are tested. Where that leaves nothing to
    test, or there are too few times, there are fewer folds.
    """
    distinct, found = np.unique(times), []
    n_folds = min(n_folds, len(distinct) - 1)
    length = len(distinct) // (n_folds + 1)
    for start in range(len(distinct) - n_folds * length, len(distinct), length):
        earlier = times < distinct[start]
        tested = ~earlier & (times <= distinct[start + length - 1])
        if groups is not None:
            tested &= ~np.isin(groups, groups[earlier])
        if tested.any():
            found.append(Fold(*(Selection(np.flatnonzero(each)) for each in (earlier, tested))))
    return found


def case_folds(
    labels: Array, counts: Integers, n_folds: int, random: np.random.Generator
) -> list[Fold]:
    """Stratified folds of a table whose rows stand for many cases, which they divide at random."""
    return list(held_out_cases(labels, counts, np.arange(1, n_folds + 1) / n_folds, random))


def held_out_cases(
    labels: Array, counts: Integers, shares: Sequence[float] | Array, random: np.random.Generator
) -> Iterator[Fold]:
    """Disjoint test folds of cases. `shares` are the cumulative shares of each class held out."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    sizes = np.array([counts[rows].sum() for rows in classes])
    left, roundings = counts.copy(), random.random(len(classes))
    for share in shares:
        held = np.zeros_like(counts)
        to_stay = (sizes * (1 - share) + roundings).astype(np.int64).clip(0, sizes)
        for rows, staying in zip(classes, to_stay.tolist(), strict=True):
            total = int(left[rows].sum())
            if total < _MOST_DRAWN_FROM:
                held[rows] = random.multivariate_hypergeometric(left[rows], total - staying)
            else:  # with so many cases, a binomial draw is as good
                held[rows] = random.binomial(left[rows], 1 - staying / total)
        left -= held
        if 0 < held.sum() < sizes.sum():
            parts = (counts - held, held)
            yield Fold(*(Selection(np.flatnonzero(each), each[each > 0]) for each in parts))
