"""Per-row costs and test costs of the wrong shape get our own errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import skewtree as st
from skewtree.costs.feature_costs import parse_test_costs
from skewtree.costs.matrix import encode_row_costs

CLASSES, LABELS = ["a", "b"], np.array([0, 0, 1])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": [0, 0, 1], "b": [1, 1]}, r"3 rows, but row_costs\['b'\] has 2"),
        ({"a": pd.Series([0, 0]), "b": pd.Series([1, 1, 0])}, r"row_costs\['a'\] has 2"),
        ({"a": np.zeros((3, 2)), "b": 0}, r"row_costs\['a'\] should be a 1d"),
        ([[0, 1], [0, 1], [1]], "same number of values"),
        (np.zeros((2, 2)), "3 rows, but"),
        ([1, 2, 3], "row_costs must be a table"),
        (3, "row_costs must be a table"),
    ],
)
def test_row_costs_of_the_wrong_shape(given, message):
    with pytest.raises(st.SkewtreeError, match=message):
        encode_row_costs(given, CLASSES, LABELS)


def test_a_mappings_columns_go_by_position_and_a_number_is_for_every_row():
    given = {"b": pd.Series([2, 3, 0], [7, 8, 9]), "a": pd.Series([0, 0, 5])}
    assert encode_row_costs(given, CLASSES, LABELS).tolist() == [[0, 2], [0, 3], [5, 0]]
    given = {"a": [0, 0, 5], "b": 1}
    assert encode_row_costs(given, CLASSES, LABELS).tolist() == [[0, 1], [0, 1], [5, 1]]


@pytest.mark.parametrize("several", [["x"], ("x", ["y"]), {"x"}, np.array([1, 2])])
def test_several_names_are_no_group_and_no_column(several):
    with pytest.raises(st.SkewtreeError, match="must be one name"):
        st.TestCosts({"a": 1}, {"a": several})
    with pytest.raises(st.SkewtreeError, match="prices one column"):
        parse_test_costs(pd.DataFrame({"feature": [several], "cost": [1]}))


def test_test_costs_come_from_a_polars_table():
    table = pl.DataFrame({"feature": ["a", "b"], "cost": [1, 2], "group": ["blood", None]})
    assert parse_test_costs(table) == st.TestCosts({"a": 1, "b": 2}, {"a": "blood"})
