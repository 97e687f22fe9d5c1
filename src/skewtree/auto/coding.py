"""Columns as a few dozen codes each, all the detail that an ensemble or a wide search needs."""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Flags, Floats

#: As many as a cut's mask has bits. Code 0 is a missing value.
N_CODES = 64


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
        return table[np.nan_to_num(values, nan=-1).astype(np.int64)]
    return (np.searchsorted(table, values) + 1) * (values == values)


def coding_for(values: Floats, weights: Floats, n_levels: Array) -> Coding:
    """`n_levels` is 0 for an ordered column."""
    tables = [
        _level_codes(own, count) if count else edges_for(own, weights)
        for own, count in zip(values, n_levels.tolist(), strict=True)
    ]
    return Coding(n_levels > 0, tables)


def edges_for(values: Floats, weights: Floats) -> Floats:
    """Points between neighbouring values that part the weight about evenly."""
    known = values == values
    distinct, place = np.unique(values[known], return_inverse=True)
    gaps = np.arange(max(len(distinct) - 1, 0))
    if len(distinct) >= N_CODES:
        # No one value may take more than a bin's share, or the others would get too few.
        shares = np.bincount(place, weights[known])
        below = np.minimum(shares, shares.sum() / 16).cumsum()
        wanted = np.searchsorted(below, below[-1] * np.arange(1, N_CODES - 1) / (N_CODES - 1))
        heavy = wanted[np.append(False, np.diff(wanted) == 0)]
        gaps = np.unique(np.clip(np.concatenate([wanted, heavy - 1]), 0, len(distinct) - 2))
    low, high = distinct[gaps], distinct[gaps + 1]
    middles = np.nan_to_num(low) / 2 + np.nan_to_num(high) / 2
    return np.where((low <= middles) & (middles < high), middles, low)


def _level_codes(values: Floats, n_levels: int) -> Array:
    """By plain counts: by class weights, a code of its own would give a level's class away."""
    shares = np.bincount(values[values == values].astype(np.int64), minlength=n_levels)
    codes = np.zeros(n_levels + 1, dtype=np.uint8)
    codes[np.argsort(-shares, kind="stable")] = np.minimum(np.arange(1, n_levels + 1), N_CODES - 1)
    return codes
