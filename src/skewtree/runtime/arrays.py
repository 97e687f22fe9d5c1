"""Names for array types, and small operations on arrays that many packages share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# float64 and int64. NumPy's stubs call a weighted `bincount` an integer array, so the checker is
# not told.
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[np.bool_]


def batches(sizes: Floats, room: float) -> list[tuple[int, int]]:
    """The start and stop of each batch of items. Apart from its first item, one fits in `room`."""
    turns = sizes.cumsum() // room
    starts = (turns[1:] != turns[:-1]).nonzero()[0] + 1
    return list(pairwise([0, *starts.tolist(), len(sizes)])) if len(sizes) else []


def cells_of(keys: Sequence[Array]) -> tuple[Integers, Integers]:
    """Group rows by `keys`: each row's group, numbered by first appearance, and a row of each."""
    import pandas as pd

    cell = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        cell = pd.factorize(cell * len(distinct) + codes)[0] if len(distinct) > 1 else cell
    example = np.empty(cell.max(initial=-1) + 1, dtype=np.int64)
    example[cell] = np.arange(len(cell))
    return cell, example


def summed_by_cell(cell: Integers, amounts: Floats) -> Floats:
    """Sum `amounts` along its first axis, within each group from `cells_of`."""
    if amounts.ndim == 1:
        return np.bincount(cell, amounts).astype(np.float64, copy=False)
    return np.column_stack([summed_by_cell(cell, column) for column in amounts.T])
