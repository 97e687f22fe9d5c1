"""Rows that are alike, as one cell."""

from collections.abc import Sequence

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers


def cells_of(keys: Sequence[Array]) -> tuple[Integers, Integers]:
    """Each row's cell, numbered by first appearance, and a row of each cell."""
    import pandas as pd

    cell = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        cell = pd.factorize(cell * len(distinct) + codes)[0] if len(distinct) > 1 else cell
    example = np.empty(cell.max(initial=-1) + 1, dtype=np.int64)
    example[cell] = np.arange(len(cell))
    return cell, example


def summed_by_cell(cell: Integers, amounts: Floats) -> Floats:
    """`amounts` has a number or a line for each row."""
    if amounts.ndim == 1:
        return np.bincount(cell, amounts).astype(np.float64, copy=False)
    return np.column_stack([summed_by_cell(cell, column) for column in amounts.T])
