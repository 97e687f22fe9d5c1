"""Predicting, evaluating and tuning on a cluster agree with doing so in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import skewtree as st
from skewtree.cluster import many_fits
from skewtree.data.dataset import Dataset
from skewtree.runtime.threads import Threads
from tests.cluster.frames import cut, uneven
from tests.tables import awkward_table, credit

pytestmark = pytest.mark.usefixtures("client")
ENDS = uneven(1000)


def lazily(*given):
    return [None if each is None else cut(each, ENDS) for each in given]


def same_figures(there, here, spread=1e-9):
    assert there.method == here.method
    for column, tolerance in (("value", 1e-9), ("spread", spread)):
        pd.testing.assert_series_equal(
            there.overall[column], here.overall[column], rtol=tolerance, atol=1e-12
        )


def test_predictions_are_lazy_and_keep_the_index():
    X, y = credit()
    X.index = X.index * 3
    tree, [lazy] = st.TreeClassifier().fit(X, y), lazily(X)
    for model in (tree, tree.model_):
        decisions, chances, leaves = (
            model.predict(lazy),
            model.predict_proba(lazy),
            model.apply(lazy),
        )
        assert isinstance(decisions, dd.Series) and isinstance(chances, dd.DataFrame)
        assert decisions.compute().tolist() == tree.predict(X).tolist()
        assert leaves.compute().equals(pd.Series(tree.apply(X), X.index))
        assert chances.compute().equals(
            pd.DataFrame(tree.predict_proba(X), X.index, ["bad", "good"])
        )
    frame = tree.model_.predict_frame(lazy).compute()
    pd.testing.assert_frame_equal(frame, tree.model_.predict_frame(X), check_dtype=False)
    tree.predict(lazy.map_partitions(lambda part: 1 / 0, meta=X))  # nothing is computed
    with pytest.raises(st.SkewtreeError, match="lacks columns"):
        tree.predict(lazy[list(X.columns[-1:])])


def test_predictions_for_a_dask_array():
    X = np.random.default_rng(0).normal(size=(500, 3))
    tree, lazy = st.TreeClassifier().fit(X, X[:, 1] > 1), da.from_array(X, (200, 2))
    for method in (tree.predict, tree.predict_proba, tree.apply):
        assert method(lazy).shape == method(X).shape
        assert np.array_equal(method(lazy).compute(), method(X))


def test_evaluate_sums_counts_even_for_labels_and_levels_that_are_new():
    X, y = credit()
    prices = dict.fromkeys(X.columns, 0.01)
    tree = st.TreeClassifier(cost={"bad": {"good": 5}}, test_costs=prices).fit(X, y)
    nominal = next(c for c in tree.model_.tree.used_columns if X.iloc[:, c].dtype != "int64")
    X.iloc[::100, nominal], y = "new", y.where(y.index < 990, "odd")
    with pytest.warns(st.DataNotice) as here_said:
        here, score = st.evaluate(tree, X, y), tree.score(X, y)
    with pytest.warns(st.DataNotice) as there_said:
        there = st.evaluate(tree.model_, *lazily(X, y))
        assert tree.score(*lazily(X, y)) == pytest.approx(score)
    same_figures(there, here)
    assert there.summary() == here.summary() and there.roc().equals(here.roc())
    assert {str(w.message) for w in there_said} == {str(w.message) for w in here_said}


def test_evaluate_with_weights_row_costs_and_spread_rows():
    (X, y), random = awkward_table(0, 1000, 3), np.random.default_rng(0)
    weights = random.lognormal(size=1000) * (random.random(1000) < 0.9)
    costs = pd.DataFrame(random.lognormal(size=(1000, 3)) * (1 - np.eye(3)[y]))
    tree = st.TreeClassifier(missing="fractional").fit(X, y)
    here = st.evaluate(tree, X, y, sample_weight=weights, row_costs=costs)
    X, y, weights, costs = lazily(X, y, weights, costs)
    same_figures(st.evaluate(tree, X, y, sample_weight=weights, row_costs=costs), here, 0.3)


def test_evaluate_a_regression():
    X, y = awkward_table(0, 1000, 4)
    y = 1e6 + y + np.random.default_rng(0).normal(size=1000)
    tree = st.TreeRegressor().fit(X, y)
    same_figures(st.evaluate(tree, *lazily(X, y)), st.evaluate(tree, X, y), 0.3)
    assert tree.score(*lazily(X, y)) == pytest.approx(tree.score(X, y))
    with pytest.raises(st.SkewtreeError, match="no rows to score"):
        st.evaluate(tree, cut(X, [0, 0]), cut(y, [0, 0]))


@pytest.mark.parametrize("kind", [st.TreeClassifier, st.TreeRegressor])
def test_cross_validation_of_a_table_that_stays_on_the_workers(kind):
    (X, y), tree = awkward_table(0, 1000, 3), kind(max_depth=2)
    folds = clone(tree)._prepare(Dataset(X, y), Threads()).training.folds(3, 0)
    folds = [(train.positions, test.positions) for train, test in folds]
    there, here = (
        st.cross_validate(tree, *lazily(X, y), cv=3),
        st.cross_validate(tree, X, y, cv=folds),
    )
    pd.testing.assert_frame_equal(there.overall, here.overall)
    with pytest.raises(st.SkewtreeError, match="cv='time:3' cannot be used on a Dask table"):
        st.cross_validate(tree, *lazily(X, y), cv="time:3")


def test_a_holdout_has_its_share_of_each_class():
    result = st.cross_validate(st.TreeClassifier(max_depth=1), *lazily(*credit()), cv="holdout:0.3")
    assert result.confusion.sum(axis=1).tolist() == [90, 210]


class Witness(LogisticRegression):
    """Fails unless it is fitted on a worker."""

    def fit(self, X, y):
        import distributed

        distributed.get_worker()
        return super().fit(X, y)


def test_fits_are_spread_over_the_workers(client):
    X, y = credit()
    grid, options = {"max_leaves": [2, 8], "criterion": ["gini", "entropy"]}, {"cv": 3, "outer": 2}
    here = st.tune(st.TreeClassifier(), grid, X, y, **options)
    for there in (
        st.tune(st.TreeClassifier(), grid, X, y, **options, client=client),
        st.tune(st.TreeClassifier(), grid, *lazily(X, y), **options),
    ):
        assert there.summary() == here.summary()
    numbers = X.select_dtypes("number").rank(pct=True)
    here = st.cross_validate(LogisticRegression(), numbers, y)
    same_figures(st.cross_validate(Witness(), numbers, y, client=client), here)
    with pytest.raises(st.SkewtreeError, match=r"client must be a dask\.distributed\.Client"):
        st.tune(st.TreeClassifier(), grid, X, y, client="somewhere")


class Unreadable(LogisticRegression):
    def __setstate__(self, state):
        raise ImportError("not installed there")


def test_compare_on_the_workers_goes_on_after_a_failure(client):
    X, y = credit()
    X = X.select_dtypes("number").rank(pct=True)
    here = st.compare({"tree": "tree", "linear": LogisticRegression()}, X, y, cv=2, n_jobs=1)
    methods = {"tree": "tree", "linear": Witness(), "odd": Unreadable()}
    there = st.compare(methods, X, y, cv=2, client=client)
    assert there.failures == {"odd": "ImportError: not installed there"}
    pd.testing.assert_frame_equal(*(own.table[:2].drop(columns="seconds") for own in (there, here)))


def test_other_methods_predict_lazily_but_are_fitted_in_memory():
    X, y = credit()
    for method in (st.baselines.OneR(), st.baselines.NaiveBayes()):
        with pytest.raises(st.SkewtreeError, match=f"{type(method).__name__} cannot be fitted on"):
            method.fit(*lazily(X, y))
        method.fit(X, y)
        assert method.predict(*lazily(X)).compute().tolist() == method.predict(X).tolist()
        assert st.evaluate(method, *lazily(X, y))["auc"] == pytest.approx(
            st.evaluate(method, X, y)["auc"]
        )


def test_a_table_too_large_to_collect(monkeypatch):
    monkeypatch.setattr(many_fits, "MEMORY_LIMIT", 1000)
    with pytest.raises(st.SkewtreeError, match="whole table in memory"):
        st.tune(st.TreeClassifier(), {"max_leaves": [2]}, *lazily(*credit()))
