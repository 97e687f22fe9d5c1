"""Some rows of a table or a column, in the form in which the user gave it."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa

from skewtree.runtime.arrays import Integers


def take_rows(given: Any, rows: Integers) -> Any:
    """By position, from a frame or series of any library, an array, a sparse matrix or a list."""
    if isinstance(given, pd.DataFrame | pd.Series | pd.Index | pa.Array):
        return given.take(rows)
    if isinstance(given, list | tuple | range):
        return [given[row] for row in rows]
    wrapped = nw.from_native(given, pass_through=True, allow_series=True)
    return nw.to_native(wrapped[rows], pass_through=True)
