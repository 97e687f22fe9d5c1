import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import skewtree as st
from skewtree.baselines import NaiveBayes
from tests.lecture import cards, loans, row, weather
from tests.tables import awkward_table, column


def joint(table, *values, smoothing=0):
    fitted = NaiveBayes(smoothing, cost="equal").fit(*table)
    asked = row(table[0], *values)
    found = np.exp(fitted.predict_joint_log_proba(asked))[0]
    return dict(zip(fitted.classes_, found, strict=True)), fitted.predict(asked)[0]


def test_the_lectures_weather():
    found, decision = joint(weather(), "rain", "hot", "high", "f")
    assert found == pytest.approx({"P": 0.010582, "N": 0.018286}, abs=5e-7) and decision == "N"


def test_the_lectures_loans():
    found, decision = joint(loans(), "Delhi", "many", "medium")
    assert found == pytest.approx({"defaults": 0.25, "pays": 0}) and decision == "defaults"
    assert joint(loans(), "Delhi", "many", "high")[0] == {"defaults": 0, "pays": 0}
    found, decision = joint(loans(), "Delhi", "many", "high", smoothing=1)
    assert found == pytest.approx({"defaults": 0.075, "pays": 0.05}) and decision == "defaults"
    X, y = loans()
    assert NaiveBayes(0).fit(X, y).predict_proba(row(X, "Delhi", "many", "high")).tolist() == [
        [0.5, 0.5]
    ]


def test_the_lectures_cards():
    found, decision = joint(cards(), "medium", "good")
    assert found.pop("authorize") == pytest.approx(0.1) and decision == "authorize"
    assert set(found.values()) == {0}


def test_it_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    y, weights = random.integers(0, 3, 300), random.uniform(0.5, 1.5, 300)
    numbers, codes = (
        random.normal(y[:, None], size=(300, 3)),
        random.integers(0, 3 + y[:, None], (300, 2)),
    )
    ours = NaiveBayes(0).fit(numbers, y, weights).predict_proba(numbers)
    assert ours == pytest.approx(
        GaussianNB(var_smoothing=0).fit(numbers, y, weights).predict_proba(numbers)
    )
    ours = NaiveBayes(column_kinds={0: "nominal", 1: "nominal"}).fit(codes, y).predict_proba(codes)
    assert ours == pytest.approx(CategoricalNB().fit(codes, y).predict_proba(codes))


def test_missing_values_and_unseen_levels_are_skipped():
    X, y = awkward_table(0, 400, 3)
    fitted, rest = NaiveBayes().fit(X, y), X.drop(columns=["smooth", "colour"])
    with pytest.warns(st.DataNotice):
        found = fitted.predict_proba(X.assign(smooth=np.nan, colour="new"))
    assert found == pytest.approx(NaiveBayes().fit(rest, y).predict_proba(rest))


def test_constant_and_extreme_columns_do_no_harm():
    X = pd.DataFrame(
        {"same": 0.1, "flat": [0, 0, 0, 1, 2, 3], "wild": [1e308, -1e308, np.inf, 0, 1, 2]}
    )
    fitted = NaiveBayes().fit(X, [0, 0, 0, 1, 1, 1])
    assert fitted.predict(X.assign(same=5)).tolist() == [0, 0, 0, 1, 1, 1]


def test_batches_give_what_one_fit_does():
    """The first batch lacks a class and some levels, and has nothing in one column."""
    X, y = awkward_table(2, 500, 3)
    order = np.lexsort((X["colour"].fillna("a"), y))
    X, y, weights = X.iloc[order].assign(note=["u", "v", "w", "w"] * 125), y[order], order % 3 + 0.5
    X["note"] = X["note"].astype(object).where(np.arange(500) >= 40, None)
    fitted = NaiveBayes()
    for part in (slice(40), slice(40, 41), slice(41, 300), slice(300, None)):
        fitted.partial_fit(
            X[part][X.columns[:: -1 if part.start else 1]], y[part], None, weights[part]
        )
    whole = NaiveBayes().fit(X, y, weights)
    assert fitted.predict_proba(X) == pytest.approx(whole.predict_proba(X))
    assert (fitted.predict(X) == whole.predict(X)).all()


def test_batches_with_costs_and_bad_batches():
    X = column(["a", "b"])
    fitted = NaiveBayes(cost={"bad": {"ok": 9}}).partial_fit(X, ["ok", "ok"], ["bad", "ok"])
    assert fitted.predict(X).tolist() == ["ok", "ok"]
    assert fitted.partial_fit(X[:1], ["bad"]).predict(X[:1]) == ["bad"]
    for words, call in {
        "classes leaves out": lambda: fitted.partial_fit(X, ["ok", "odd"], ["bad", "ok"]),
        "all text or all numbers": lambda: fitted.partial_fit(X, [0, 1]),
        "lacks columns": lambda: fitted.partial_fit(X.add_prefix("z"), ["ok", "ok"]),
        "all rows at once": lambda: NaiveBayes(decision="tuned").partial_fit(X, [0, 1]),
    }.items():
        with pytest.raises(st.SkewtreeError, match=words):
            call()
