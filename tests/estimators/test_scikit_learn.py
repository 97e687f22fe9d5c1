import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skewtree import AutoTreeClassifier, TreeClassifier, TreeRegressor
from skewtree.criteria import Renyi
from tests.shared import needs_shared, shared_table
from tests.tables import credit, plain


def exceptions(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "scaling all weights changes nothing, so a weight is not a repeated row"
        ),
    }


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@parametrize_with_checks(
    [
        TreeClassifier(),
        TreeClassifier(guard=False, cost="equal"),
        TreeRegressor(),
        AutoTreeClassifier(4),
    ],
    expected_failed_checks=exceptions,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_pickle_and_clone():
    X, y = credit()
    scale = ColumnTransformer([("age", StandardScaler(), ["age"])], remainder="passthrough")
    tree = TreeClassifier(Renyi(2), cost={"bad": {"good": 5}})
    pipeline = make_pipeline(scale.set_output(transform="pandas"), clone(tree)).fit(X, y)
    expected = tree.fit(X, y).predict_proba(X)
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline)).predict_proba(X), expected)


def test_score_is_accuracy_or_balanced_accuracy():
    X, y = credit()
    weights = np.arange(400) % 3 + 0.5
    for cost, metric in (("equal", accuracy_score), ("balanced", balanced_accuracy_score)):
        tree = TreeClassifier(cost=cost).fit(X[400:], y[400:])
        expected = metric(y[:400], tree.predict(X[:400]), sample_weight=weights)
        assert tree.score(X[:400], y[:400], weights) == pytest.approx(expected)


def test_score_counts_from_the_cost_of_right_answers():
    cost = {"a": {"a": -2, "b": 1}, "b": {"a": 4, "b": 3}}
    tree = plain(cost=cost).fit([[0], [1]], ["a", "b"])
    assert tree.score([[0], [0], [1]], ["a", "b", "b"]) == pytest.approx(1 - 1 / (3 + 1 + 1))


def assert_grid_search_picks_the_cheapest(X, y, rare, common, price):
    tree, depths = TreeClassifier(cost={rare: {common: price}}, max_leaves=None), [0, 1, 3, 5]
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    search = GridSearchCV(tree, {"max_depth": depths}, cv=folds).fit(X, y)
    wrong = [cross_val_predict(tree.set_params(max_depth=d), X, y, cv=folds) != y for d in depths]
    cheapest = np.argmin([(mistakes * np.where(y == rare, price, 1)).sum() for mistakes in wrong])
    assert search.best_index_ == cheapest != np.argmin(np.sum(wrong, axis=1))


def test_grid_search_minimises_cost():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    y = (random.random(4000) < 0.12 / (1 + np.exp(-3 * X[:, 0]))).astype(int)
    assert_grid_search_picks_the_cheapest(X, y, 1, 0, 14)


@needs_shared
def test_grid_search_minimises_cost_on_bank_marketing():
    X, y = shared_table("bank_marketing")
    assert_grid_search_picks_the_cheapest(X, y, "subscribed", "not_subscribed", 7)


def test_importances_are_shares_of_the_gain():
    X = np.array([[a, b, 7] for a in (0, 1) for b in (0, 1)] * 4)
    tree = plain(cost="equal").fit(X, np.where(X[:, 0] == 0, 0, 1 + X[:, 1]))
    assert tree.feature_importances_ == pytest.approx([1 / 1.5, 0.5 / 1.5, 0])


def test_an_unfitted_tree_says_so():
    with pytest.raises(NotFittedError, match="call fit"):
        TreeClassifier().to_text()
