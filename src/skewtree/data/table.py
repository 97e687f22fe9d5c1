"""Encoded columns, laid out so that kernels read them where they already are."""

from collections.abc import Sequence

import numpy as np

from skewtree.runtime.arrays import Floats, Integers


class Table:
    """Float64 columns: the transpose of one matrix, or separate arrays. Nothing is copied.

    `locations[c]` is the address of column `c` and the bytes between its rows. The table keeps
    the arrays alive, so it must outlive every use of its locations.
    """

    __slots__ = ("columns", "locations", "n_rows")

    def __init__(self, columns: Floats | Sequence[Floats], n_rows: int) -> None:
        self.columns = columns
        self.n_rows = n_rows
        self.locations: Integers = np.empty((len(columns), 2), dtype=np.int64)
        if isinstance(columns, np.ndarray):
            across, down = columns.strides
            self.locations[:, 0] = np.arange(len(columns)) * across + columns.ctypes.data
            self.locations[:, 1] = down
        elif columns:
            self.locations[:] = [(values.ctypes.data, values.strides[0]) for values in columns]

    def __reduce__(self) -> tuple[type[Table], tuple[object, int]]:
        return Table, (self.columns, self.n_rows)  # a copy lives at other addresses

    def take(self, rows: Integers) -> Floats:
        """A copy of these rows, in shape (n_columns, n_rows)."""
        if isinstance(self.columns, np.ndarray):
            return np.ascontiguousarray(self.columns[:, rows])
        rows = np.asarray(rows, dtype=np.intp)  # or NumPy converts them for each column
        return np.array([values[rows] for values in self.columns])

    def by_row(self, rows: Integers | None = None) -> Floats:
        """A copy of these rows, or of all, in scikit-learn's shape: (n_rows, n_columns)."""
        return self.take(np.arange(self.n_rows) if rows is None else rows).T


def blank(n_rows: int) -> Floats:
    """A column of missing values that takes no memory."""
    return np.broadcast_to(np.float64(np.nan), n_rows)
