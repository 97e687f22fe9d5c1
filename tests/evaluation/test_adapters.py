"""Rows are taken by position, and come back in the form that they had."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from skewtree.evaluation.adapters import take_rows

VALUES = [10, 11, 12]


@pytest.mark.parametrize(
    "given",
    [
        VALUES,
        np.array(VALUES),
        csr_array(np.c_[VALUES]),
        pd.Series(VALUES, [2, 1, 0]),
        pd.Categorical(VALUES),
        pd.DataFrame({"x": VALUES}, [2, 1, 0]),
        pl.Series(VALUES),
        pl.DataFrame({"x": VALUES}),
        pa.array(VALUES),
        pa.chunked_array([VALUES]),
        pa.table({"x": VALUES}),
    ],
    ids=lambda given: type(given).__name__,
)
def test_rows_are_taken_by_position(given):
    taken = take_rows(given, np.array([2, 0, 0], dtype=np.uint32))
    assert type(taken) is type(given)
    dense = taken.toarray() if hasattr(taken, "toarray") else taken
    assert np.ravel(dense).tolist() == [
        12,
        10,
        10,
    ]
