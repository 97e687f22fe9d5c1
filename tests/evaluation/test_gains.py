import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import skewtree as st
from tests.tables import column, credit, plain

COST = {"bad": {"good": 5}}


def test_a_table_worked_by_hand():
    X = column(np.repeat([1, 2, 3], [10, 30, 60]))
    y = np.repeat(["bad", "good"] * 3, [6, 4, 9, 21, 5, 55])
    gains = st.evaluate(plain(cost=COST).fit(X, y), X, y).gains()
    expected = {
        "rows": [10, 30, 60],
        "events": [6, 9, 5],
        "event_rate": [0.6, 0.3, 5 / 60],
        "lift": [3, 1.5, 25 / 60],
        "cumulative_share": [0.1, 0.4, 1],
        "capture": [0.3, 0.75, 1],
        "cost": [4, 21, 25],
        "saving": [26, 24, -30],
        "cumulative_saving": [26, 50, 20],
    }
    for name, values in expected.items():
        assert gains[name].tolist() == pytest.approx(values), name
    assert gains.ks == pytest.approx(0.75 - 25 / 80) == gains["gap"].max()
    assert len(gains.plot().axes) == 3


def test_lines_name_their_leaves():
    X, y = credit()
    tree = st.TreeClassifier(max_leaves=5).fit(X[:600], y[:600])
    gains = st.evaluate(tree, X[600:], y[600:]).gains()
    sizes = pd.Series(tree.apply(X[600:])).astype(str).value_counts()
    assert dict(zip(gains["leaves"], gains["rows"], strict=True)) == sizes.to_dict()
    assert "saving" not in gains  # there are no prices


def test_any_models_scores_are_cut_into_bands_and_ks_and_gini_use_them_all():
    X, y = credit()
    X = X[["duration", "age"]]
    model = LogisticRegression().fit(X, y)
    result, scores = st.evaluate(model, X, y, risk="bad"), model.predict_proba(X)[:, 0]
    gains = result.gains()
    assert gains["rows"].between(90, 110).all() and len(result.gains(n_bands=4)) == 4
    assert (gains["lowest"][:-1].to_numpy() > gains["highest"][1:]).all()
    assert gains.ks == pytest.approx(ks_2samp(scores[y == "bad"], scores[y == "good"]).statistic)
    assert gains.gini == pytest.approx(2 * roc_auc_score(y == "bad", scores) - 1)


def test_over_folds_gini_agrees_with_the_auc():
    result = st.cross_validate(st.TreeClassifier(cost=COST), *credit(), cv="repeated:3,2")
    gains = result.gains()
    assert gains.gini == pytest.approx(2 * result["auc"] - 1)
    assert gains[["rows", "events"]].sum().tolist() == pytest.approx([1000, 300])
    assert gains["cost"].sum() == pytest.approx(1000 * result["cost"])


def test_refusals():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    with pytest.raises(st.SkewtreeError, match="both of their class and of others"):
        st.evaluate(tree, X[y == "bad"], y[y == "bad"]).gains()
    with pytest.raises(st.SkewtreeError, match="n_bands"):
        st.evaluate(tree, X, y).gains(n_bands=0)
    with pytest.raises(st.SkewtreeError, match="predicts a number"):
        st.evaluate(st.TreeRegressor().fit(X[["age"]], X["duration"]), X, X["duration"]).gains()
