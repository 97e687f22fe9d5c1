"""What all the alternatives to a tree have in common, and what each thin pipeline computes."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import skewtree as st
from skewtree import baselines as b
from skewtree.methods import EVERY_METHOD, METHODS, built
from tests.estimators.test_scikit_learn import exceptions
from tests.export.awkward import table
from tests.tables import awkward_table, column, credit

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
QUICK = {"forest": "forest:n_trees=8", "boosting": "boosting:n_trees=12,learning_rate=0.5"}
QUICK |= {"network": "network:max_iter=30", "rx": "rx:hidden_units=2"}
NAMES = [QUICK.get(n, n) for n in EVERY_METHOD if METHODS[n].kind != "tree"]


def method(name, **given):
    return built(name, given | {"n_jobs": 1}, "name")


@pytest.mark.parametrize(
    "estimator",
    [*{type(e): e for e in map(method, NAMES)}.values(), b.Wrapped(LogisticRegression())],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_checks(estimator):
    skipped = exceptions(estimator)
    for each, check in estimator_checks_generator(estimator):
        if check.func.__name__ not in (*skipped, "check_array_api_input"):
            check(each)


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_column_and_costs(name):
    X, signal = table(np.random.default_rng(1), 240)
    X = X.assign(wild=[np.inf, -1e308, 0.0] * 80, empty=np.nan)
    y = np.where(signal > np.quantile(signal, 0.7), "bad", "ok")
    plain, wary = (method(name, cost=cost).fit(X, y) for cost in ("equal", {"bad": {"ok": 8}}))
    assert st.evaluate(wary, X, y)["auc"] > 0.55
    assert (wary.predict(X) == "bad").sum() > (plain.predict(X) == "bad").sum() or name == "prism"
    assert st.evaluate(wary, X, y).costs.matrix[0, 1] == 8
    odd = X.mask(np.eye(*X.shape, dtype=bool))[X.columns[::-1]]
    again = pickle.loads(pickle.dumps(wary)).predict_proba(odd)
    assert np.array_equal(again, wary.predict_proba(odd)) and np.allclose(again.sum(axis=1), 1)


@pytest.mark.parametrize("name", NAMES)
def test_tiny_tables(name):
    for x, y in (([1.0, 1.0, 1.0], "aab"), (["u", "v", None], "abc"), ([1.0, 2.0], "aa")):
        if name == "scorecard" and len(set(y)) != 2:
            with pytest.raises(st.SkewtreeError, match="for two classes"):
                method(name).fit(column(x), list(y))
            continue
        assert set(method(name).fit(column(x), list(y)).predict(column(x))) <= set(y)
    ignored = method(name, column_kinds={"x": "ignore"}, cost="equal").fit(
        column([1, 2, 3]), list("abb")
    )
    assert ignored.predict(column([1])) == ["b"]


@pytest.mark.parametrize("name", ["naive_bayes", "logistic", "smote", "one_r"])
def test_policies_and_folds_that_lack_a_class(name):
    X, y = credit()
    budget = method(name, decision="budget:bad,0.3").fit(X, y)
    assert 0.1 < (budget.predict(X) == "bad").mean() <= 0.3
    assert "alert budget" in budget.describe()
    y = y.mask(y.index == 0, "rare")
    result = st.cross_validate(method(name, cost={"bad": {"good": 5}}), X, y, cv=2)
    assert result.costs.kind == "matrix" and result["cost"] < result["constant_cost"]


@pytest.fixture(scope="module")
def blobs():
    random = np.random.default_rng(0)
    y = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    return scale(random.normal(np.eye(3)[y], 0.8)), y


def test_neighbours_centroids_and_medoids(blobs):
    X, y = blobs
    theirs = KNeighborsClassifier(7).fit(X, y).predict_proba(X)
    assert b.NearestNeighbours(7).fit(X, y).predict_proba(X) == pytest.approx(theirs)
    assert (
        b.NearestCentroid().fit(X, y).predict(X) == NearestCentroid().fit(X, y).predict(X)
    ).all()
    medoids = [own[cdist(own, own).sum(axis=1).argmin()] for own in (X[y == j] for j in range(3))]
    assert (b.NearestCentroid("medoid").fit(X, y).predict(X) == cdist(X, medoids).argmin(1)).all()


def test_the_three_regressions(blobs):
    X, y = blobs
    theirs = LogisticRegression().fit(X, y).predict_proba(X)
    assert b.Regression().fit(X, y).predict_proba(X) == pytest.approx(theirs, abs=1e-6)
    lighter = LogisticRegression().fit(X, y, np.full(len(y), 1 / 20)).predict_proba(X)
    assert b.Regression(penalty=20).fit(X, y).predict_proba(X) == pytest.approx(lighter, abs=1e-5)
    lines = LinearRegression().fit(X, np.eye(3)[y]).predict(X)
    ours, inside = b.Regression("membership", penalty=0).fit(X, y), (lines > 0).all(axis=1)
    assert ours.predict_proba(X)[inside] == pytest.approx(lines[inside], abs=1e-6)
    rare = y == 2
    line = LinearRegression().fit(X, rare, np.where(rare, 1 / rare.mean(), 1 / (1 - rare.mean())))
    assert (
        b.Regression("boundary", penalty=0).fit(X, rare).predict(X) == (line.predict(X) > 0.5)
    ).all()


@pytest.mark.parametrize("classifier", [SVC(), Perceptron(), KNeighborsClassifier()])
def test_any_classifier_can_be_wrapped(classifier):
    X, y = awkward_table(0, 300, 2)
    wrapped = b.Wrapped(classifier).fit(X, y)
    assert wrapped.score(X, y) > 0.55 and not hasattr(classifier, "classes_")
    assert wrapped.pipeline_[0].transform(wrapped.scorer_.values(X)).shape[1] > X.shape[1]


@pytest.mark.parametrize("sampler", ["over", "under", "smote"])
def test_a_resampled_tree_is_counted_on_the_real_rows(sampler, tmp_path):
    X, y = credit()
    fitted = b.ResampledTree(sampler, st.TreeClassifier(max_leaves=6)).fit(X, y)
    tree = fitted.model_.tree
    assert tree.counts[0].tolist() == [300, 700] and tree.values[0] == pytest.approx([0.3, 0.7])
    assert fitted.rules().equals(fitted.rules(X, y)) and fitted.check_export(X)
    assert f"Grown on {600 if sampler == 'under' else '1,400'} resampled rows" in fitted.describe()
    fitted.save(tmp_path / "tree.json")
    record = st.load(tmp_path / "tree.json").recipe.parameters
    assert b.ResampledTree(sampler, record["tree"]).fit(X, y).to_text() == fitted.to_text()


def test_resampling_stays_inside_each_fold():
    """Copies of a held-out row among the training rows would make noise look learnable."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 4)), random.random(600) < 0.1
    deep = {"guard": False, "max_leaves": None, "min_samples_leaf": 1}
    for sampler in ("over", "smote"):
        assert st.cross_validate(b.ResampledTree(sampler, deep), X, y)["auc"] < 0.6


def test_resampling_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn.over_sampling", None)
    with pytest.raises(st.SkewtreeError, match=r"\[resampling\]"):
        b.ResampledTree().fit(*credit())


def test_a_baseline_has_nothing_to_show():
    fitted = b.NaiveBayes().fit(*credit())
    for name in ("feature_importances_", "to_sql", "to_text", "rules", "save", "report", "apply"):
        assert not hasattr(fitted, name)
    assert "a baseline, with no tree or rules" in fitted.describe()


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (b.OneR(0), "min_bucket"),
        (b.Prism(bins=1), "bins"),
        (b.Prism(smoothing=-1), "smoothing"),
        (b.TreeRules(confidence=0.9), "confidence"),
        (b.TreeRules(SVC()), "tree must be"),
        (b.TreeRules({"depth": 3}), "'depth'"),
        (b.TreeRules({"monotone": {"x": 1}}), "monotone"),
        (b.RX(500), "hidden_units"),
        (b.NaiveBayes("lots"), "smoothing"),
        (b.NearestCentroid("middle"), "centre"),
        (b.Regression("cubic"), "form"),
        (b.GradientBoosting(learning_rate=0), "learning_rate"),
        (b.ResampledTree("adasyn"), "sampler"),
        (b.Wrapped(LinearRegression()), "classifier must be"),
    ],
)
def test_a_bad_parameter_is_named(estimator, words):
    with pytest.raises(st.SkewtreeError, match=words):
        clone(estimator).fit(pd.DataFrame({"x": [1, 2, 3, 4.5]}), [0, 0, 1, 1])
