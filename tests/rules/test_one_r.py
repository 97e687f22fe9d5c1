import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.baselines import OneR
from tests.lecture import weather
from tests.tables import awkward_table, column


def listed(fitted):
    return list(fitted.rules()[["rule", "prediction"]].itertuples(index=False, name=None))


def test_the_weather():
    assert listed(OneR(cost="equal").fit(*weather())) == [
        ("outlook = sunny", "N"),
        ("outlook = overcast", "P"),
        ("outlook = rain", "P"),
        ("otherwise", "P"),
    ]


def test_holtes_buckets_on_the_textbooks_temperatures():
    X = column([64, 65, 68, 69, 70, 71, 72, 72, 75, 75, 80, 81, 83, 85])
    fitted = OneR(3, cost="equal").fit(X, list("ynyyynnyyynyyn"))
    assert listed(fitted)[:2] == [("x <= 78", "y"), ("x > 78", "n")]


def test_missing_is_a_value_and_an_unseen_level_gets_the_default():
    numbers = OneR(2, cost="equal").fit(column([1, 2, 8, 9, np.nan, np.nan]), list("aabbcc"))
    assert listed(numbers)[:3] == [("x <= 5", "a"), ("x > 5", "b"), ("x is missing", "c")]
    levels = OneR(cost="equal").fit(column(["u", "u", "u", "v", None]), list("bbbac"))
    with pytest.warns(st.DataNotice, match="never saw"):
        assert levels.predict(column([None, "v", "new"])).tolist() == ["c", "a", "b"]


@pytest.mark.parametrize("seed", range(6))
def test_no_other_nominal_column_costs_less(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.choice(["a", "b", "c", None], (200, 5))).add_prefix("x")
    y, weights = random.integers(0, 3, 200), random.uniform(0.1, 3, 200)
    prices = random.uniform(1, 9, (200, 3)) * (y[:, None] != np.arange(3))
    costs = pd.DataFrame(prices * weights[:, None])
    least = min(costs.groupby(X[name].fillna("?")).sum().min(axis=1).sum() for name in X)
    predicted = OneR().fit(X, y, weights, prices).predict(X)
    assert weights @ prices[np.arange(200), predicted] == pytest.approx(least)


def test_costs_choose_the_column():
    X = pd.DataFrame({"wide": list("aaaaaabbbb"), "sharp": list("aaaaaaabab")})
    y = ["ok"] * 4 + ["bad"] * 1 + ["ok"] * 2 + ["bad", "ok", "bad"]
    assert OneR(cost="equal").fit(X, y).model_.tree.used_columns == (1,)
    dear = OneR(cost={"bad": {"ok": 20}}).fit(X, y)
    assert set(dear.predict(X)) == {"bad"}


def test_intervals_are_few_on_noise_and_do_not_depend_on_row_order():
    X, y = awkward_table(0, 5000, 2)
    fitted, order = OneR().fit(X[["smooth"]], y), np.random.default_rng(0).permutation(5000)
    assert fitted.get_n_leaves() < OneR(6).fit(X[["smooth"]], y).get_n_leaves() / 4
    assert listed(OneR().fit(X[["smooth"]].iloc[order], y[order])) == listed(fitted)


def test_an_id_is_not_the_one_column():
    X = pd.DataFrame({"id": [f"c{i}" for i in range(60)], "x": ["a", "b"] * 30})
    with pytest.warns(st.DataNotice, match="'id'"):
        assert OneR().fit(X, [0, 1] * 29 + [1, 0]).model_.tree.used_columns == (1,)
