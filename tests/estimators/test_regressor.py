import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import skewtree as st
from skewtree.criteria.squared_error import SquaredError
from tests.tables import awkward_table, column, groups

PLAIN = {"guard": False, "smoothing": 0, "max_leaves": None}


def table(n_rows=500):
    X, y = awkward_table(0, n_rows, 5)
    return X, y * 2.5 + np.random.default_rng(0).standard_t(3, n_rows)


@pytest.mark.parametrize("limits", [{"max_depth": 7}, {"max_leaves": 40}])
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learn_has_the_same_training_error(limits, weighted):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 6)).round(3).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.exp(X[:, 2]) + random.normal(size=6000)
    weights = random.lognormal(size=6000) if weighted else None
    ours = st.TreeRegressor(**PLAIN | limits).fit(X, y, weights)
    named = {"max_depth": limits.get("max_depth"), "max_leaf_nodes": limits.get("max_leaves")}
    theirs = DecisionTreeRegressor(min_samples_leaf=5, **named).fit(X, y, weights)
    assert ours.score(X, y, weights) == pytest.approx(theirs.score(X, y, weights), rel=1e-12)


@pytest.mark.parametrize(
    "bend", [lambda y: y, lambda y: y**5, lambda y: 1e9 + y, lambda y: y * 1e-30]
)
def test_the_bound_changes_nothing(bend, monkeypatch):
    X, y = table(20_000)
    tree = st.TreeRegressor(**PLAIN, max_depth=6)
    fast = tree.fit(X, bend(y)).model_.tree.splits
    monkeypatch.setattr(
        SquaredError,
        "scorer",
        lambda *args, own=SquaredError.scorer: own(*args)._replace(convex=False),
    )
    assert tree.fit(X, bend(y)).model_.tree.splits == fast
    assert len(fast) > 20


@pytest.mark.parametrize("nominal", ["ordered", "subset", "multiway"])
def test_levels_are_grouped_by_their_means(nominal):
    X, y = column(list("abcdabcd")), np.array([1, 9, 2, 8] * 2)
    tree = st.TreeRegressor(**PLAIN, nominal=nominal, max_depth=1, min_samples_leaf=1).fit(X, y)
    expected = y if nominal == "multiway" else np.where(y > 5, 8.5, 1.5)
    assert tree.predict(X).tolist() == expected.tolist()
    assert tree.model_.tree.gains[0] == pytest.approx(np.var(expected))


def test_a_constant_target_is_one_leaf_and_noise_is_not_learned():
    X, _ = table()
    assert (
        st.TreeRegressor(**PLAIN).fit(X, np.full(500, 0.1), 1.1 + X.index % 7).get_n_leaves() == 1
    )
    noises = np.random.default_rng(0).normal(size=(20, 500))
    assert sum(st.TreeRegressor().fit(X, y).get_n_leaves() <= 2 for y in noises) >= 16


def test_smoothing_shrinks_towards_the_parent():
    tree = st.TreeRegressor(**PLAIN | {"smoothing": 10}).fit(
        column([0] * 5 + [1] * 5), [-2, -1, 0, 1, 2, 6, 7, 8, 9, 10]
    )
    assert tree.predict(column([0, 1])).tolist() == [2, 6]


def test_the_model_file(tmp_path):
    X, y = table()
    tree = st.TreeRegressor(missing="fractional", pruning="cost_complexity").fit(X, y)
    tree.save(tmp_path / "model.json")
    loaded = st.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(X), tree.predict(X))
    assert loaded.describe() == tree.describe()
    assert groups(loaded.predict_frame(X).leaf) == groups(tree.apply(X))


def test_evaluation_and_tuning():
    X, y = table()
    tree = st.TreeRegressor().fit(X[:300], y[:300])
    result, predicted = st.evaluate(tree, X[300:], y[300:]), tree.predict(X[300:])
    for name, metric in (
        ("cost", metrics.mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ):
        assert result[name] == pytest.approx(metric(y[300:], predicted))
    assert (
        st.cross_validate(LinearRegression(), X[["smooth"]].fillna(0), y)["r2"]
        < st.cross_validate(tree, X, y)["r2"]
    )
    tuning = st.tune(tree, {"max_leaves": [1, 8]}, X, y)
    assert tuning.best_params == {"max_leaves": 8}
    assert "mean squared error" in tuning.summary()


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"pruning": "leafcut"}, [1, 2], "goes by labels"),
        ({}, ["a", "b"], "must hold numbers"),
        ({}, [1, np.nan], "row 1"),
    ],
)
def test_bad_input(options, y, message):
    with pytest.raises(st.SkewtreeError, match=message):
        st.TreeRegressor(**options).fit(pd.DataFrame({"x": [1, 2]}), y)


def test_folds_of_a_number_are_not_called_stratified():
    values = np.arange(40.0)
    result = st.cross_validate(st.TreeRegressor(), values[:, None], values, cv=3)
    assert result.method == "3-fold cross-validation"
