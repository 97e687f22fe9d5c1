"""Dividing a table once, into a training part, a held-out part and a final test."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewtree.data.conversion import as_levels
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.sources import open_vector
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import amount, seed
from skewtree.training.folds import held_out_cases

_TEST, _HELD_OUT, _TRAINING, _LEFT_OUT = range(4)


class Parts(NamedTuple):
    """An array for each part."""

    training: Integers
    held_out: Integers
    test: Integers


def split_rows(
    y: Any,
    held_out: float = 0.25,
    test: float = 0.0,
    random_state: Any = 0,
    *,
    groups: Any = None,
    times: Any = None,
) -> Parts:
    """Split rows at random into training, held-out and test parts, stratified by class.

    Every class keeps at least one row for training, unless the rows are split by time.

    Parameters
    ----------
    y : one label or number per row
        A numeric target is stratified by its quantiles. Rows without a target are in no part.
    held_out : float, default=0.25
        The share of rows for judging trees while you work on them.
    test : float, default=0
        The share of rows for a final test.
    random_state : int, RandomState or None, default=0
    groups : one value per row, optional
        Each group stays in one part, and the shares are then of groups.
    times : one date or number per row, optional
        The latest rows are the test, and those before them are held out. With `groups`, rows of a
        group that began in an earlier part are in no part.

    Returns
    -------
    training, held_out, test : ndarray
        Row positions in ascending order, as a named tuple.

    Examples
    --------
    >>> training, held_out, test = st.split_rows(y, held_out=0.2, test=0.1)
    >>> len(training), len(held_out), len(test)
    (700, 200, 100)
    """
    ends, strata = _ends(held_out, test), _strata(y)
    random, rows = np.random.default_rng(seed(random_state)), np.flatnonzero(strata >= 0)
    roles = RowRoles.of(Dataset(None, y, groups=groups, times=times), len(strata)).take(rows)
    if roles.times is not None:
        part = _by_time(roles.times, roles.groups, ends)
    elif roles.groups is not None:
        part = _by_group(strata[rows], roles.groups, ends, random)
    else:
        part = _at_random(strata[rows], ends, random)
    return Parts(*(rows[part == number] for number in (_TRAINING, _HELD_OUT, _TEST)))


def split_cases(
    y: Any, counts: Any, held_out: float = 0.25, test: float = 0.0, random_state: Any = 0
) -> Parts:
    """As `split_rows`, for a table whose rows stand for many cases. A row's cases are shared out.

    Parameters
    ----------
    y, held_out, test, random_state
        As in `split_rows`.
    counts : one whole number per row

    Returns
    -------
    training, held_out, test : ndarray
        How many of each row's cases the part has, to give as its `counts`.

    Examples
    --------
    >>> parts = st.split_cases(["bad", "good"], counts=[100, 900], held_out=0.2)
    >>> parts.training.tolist(), parts.held_out.tolist()
    ([80, 720], [20, 180])
    """
    ends, strata = _ends(held_out, test), _strata(y)
    cases = RowRoles.of(Dataset(None, y, counts=counts), len(strata)).counts
    if cases is None:
        raise SkewtreeError("split_cases needs counts. Without any, use split_rows.")
    left, taken = cases * (strata >= 0), []
    random = np.random.default_rng(seed(random_state))
    for share in (ends[0], (ends[1] - ends[0]) / (1 - ends[0])):
        taken.append(np.zeros_like(left))
        for _, (rows, held) in held_out_cases(strata, left, [share], random):
            taken[-1][rows] = held
        left = left - taken[-1]
    return Parts(left, *reversed(taken))


def _ends(held_out: float, test: float) -> list[float]:
    """Where the test and the held-out part end, on a scale from 0 to 1."""
    given = {"test": test, "held_out": held_out}
    ends = np.cumsum([amount(given, name) for name in given]).tolist()
    if ends[1] >= 1:
        raise SkewtreeError("held_out and test are shares, and must leave some rows for training.")
    return ends


def _strata(y: Any) -> Integers:
    """Each row's class or quantile, or -1 without a target."""
    raw = as_levels(open_vector(y, "y"))
    strata, known = raw.values.astype(np.int64), raw.values >= 0
    if len(raw.levels) > 50 and not any(isinstance(level, str) for level in raw.levels):
        values = np.array(raw.levels)[strata[known]]
        strata[known] = pd.qcut(values, 10, labels=False, duplicates="drop")
    return strata


def _at_random(strata: Integers, ends: list[float], random: np.random.Generator) -> Integers:
    order = random.permutation(len(strata))
    order, sizes = order[np.argsort(strata[order], kind="stable")], np.bincount(strata)
    # Each row's place within its class, from 0 to 1. The last is always for training.
    ranks = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    part = np.searchsorted(ends, (ranks + 0.5) / sizes.repeat(sizes), side="right")
    part[sizes.cumsum()[sizes > 0] - 1] = _TRAINING
    return part[order.argsort()]


def _by_group(
    strata: Integers, groups: Integers, ends: list[float], random: np.random.Generator
) -> Integers:
    """Groups are stratified by the rarest class in each."""
    distinct, place = np.unique(groups, return_inverse=True)
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    rarest = np.full(len(distinct), len(rarity))
    np.minimum.at(rarest, place, rarity[strata])
    return _at_random(rarest, ends, random)[place]


def _by_time(times: Integers, groups: Integers | None, ends: list[float]) -> Integers:
    """Equal times stay together, in the part where their middle falls."""
    _, place, sizes = np.unique(-times, return_inverse=True, return_counts=True)
    by_time = np.searchsorted(ends, (sizes.cumsum() - sizes / 2) / len(times), side="right")
    by_time[-1:] = _TRAINING
    part = by_time[place]
    if groups is not None:
        first = np.full(groups.max(initial=0) + 1, _TEST)
        np.maximum.at(first, groups, part)
        part[part != first[groups]] = _LEFT_OUT
    return part
