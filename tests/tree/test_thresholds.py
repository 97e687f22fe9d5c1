import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from skewtree.data.schema import Column
from skewtree.tree.thresholds import round_date, short_decimal
from skewtree.tree.wording import number, threshold_words


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [(30, 31, "30.5"), (21, 24, "22"), (0.1234, 0.2871, "0.2"), (-3, 2, "0"), (980, 1013, "1000"),
     (5, math.inf, "8"), (1e-9, 3e-9, "2e-09")],
)  # fmt: skip
def test_thresholds_are_short(low, high, text):
    assert number(short_decimal(low, high)) == text


@settings(derandomize=True, database=None, max_examples=300)
@given(some.floats(-1.7e308), some.floats(-1.7e308), some.booleans())
def test_the_printed_threshold_separates_its_neighbours(a, b, adjacent):
    low, high = sorted((a, math.nextafter(a, math.inf) if adjacent else b))
    if low < high:
        assert low <= float(number(short_decimal(low, high))) < high


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        ("2024-03-01", "2024-03-11", "2024-03-06"),
        ("2024-03-01", "2024-03-02", "2024-03-01 12:00"),
        ("1960-01-01T10:00:00", "1960-01-01T10:00:30", "1960-01-01 10:00:15"),
        ("2024-03-01T00:00:00.000001", "2024-03-01T00:00:00.000002", "2024-03-01 00:00:00.000001"),
    ],
)
def test_date_thresholds_are_round(low, high, text):
    low, high = np.array([low, high], "M8[us]").astype(float).tolist()
    assert threshold_words(round_date(low, high), Column("x", "date")) == text
