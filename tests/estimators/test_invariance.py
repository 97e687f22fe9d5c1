"""What must not change the tree."""

import dataclasses
import multiprocessing

import numpy as np
import pytest

from skewtree import TreeClassifier
from skewtree.model.file import model_json
from skewtree.runtime import threads
from tests.tables import awkward_table, groups, plain


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_row_order_threads_and_a_twin_column(guard, n_classes, monkeypatch):
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 100)
    monkeypatch.setattr(threads, "thread_count", lambda n_jobs: n_jobs)
    X, y = awkward_table(1, 12_000, n_classes)
    X["twin"] = X.smooth
    weights = np.random.default_rng(0).lognormal(size=len(y))
    order = np.random.default_rng(1).permutation(len(y))
    files = set()
    for n_jobs, rows in ((1, np.arange(len(y))), (2, order), (5, order[::-1])):
        tree = TreeClassifier(guard=guard, cost="equal", max_leaves=60, n_jobs=n_jobs)
        model = tree.fit(X.iloc[rows], y[rows], weights[rows]).model_
        # The bands that monitoring compares are placed by a sample of the rows.
        files.add(model_json(dataclasses.replace(model, reference=None)))
        assert tree.feature_importances_[-1] == 0
    assert len(files) == 1


@pytest.mark.parametrize("factor", [1e-9, 0.1, 7, 1e12])
def test_scaling_weights_or_costs(factor):
    X, y = awkward_table(2, 600, 3)
    weights = np.random.default_rng(0).lognormal(size=len(y))

    def fitted(weight_factor, cost_factor):
        cost = {
            j: {i: cost_factor * (i != j) * (1 + i + 3 * j) for i in range(3)} for j in range(3)
        }
        return TreeClassifier(cost=cost, pruning="pessimistic").fit(X, y, weight_factor * weights)

    base = fitted(1, 1)
    for other in (fitted(factor, 1), fitted(1, factor)):
        assert other.model_.tree.splits == base.model_.tree.splits
        assert np.array_equal(other.predict(X), base.predict(X))
        assert other.predict_proba(X) == pytest.approx(base.predict_proba(X))


def test_a_row_of_weight_zero_is_absent():
    X, y = awkward_table(3, 500, 4)
    weights = (np.arange(500) % 3) * (y != 1) * (X.colour != "g")
    kept = (weights > 0).to_numpy()
    zeroed = TreeClassifier().fit(X, y, weights)
    dropped = TreeClassifier().fit(X[kept], y[kept], weights[kept])
    assert model_json(zeroed.model_) == model_json(dropped.model_)


def test_monotone_transforms_of_columns():
    X, y = awkward_table(4, 800, 3)
    bent = X.assign(smooth=np.exp(3 * X.smooth), tied=X.tied**3 - 5, spike=np.arcsinh(X.spike))
    assert groups(plain().fit(X, y).apply(X)) == groups(plain().fit(bent, y).apply(bent))


def leaves_of_a_large_fit():
    return TreeClassifier(n_jobs=2).fit(*awkward_table(5, 80_000, 2)).get_n_leaves()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_fitting_works_after_a_fork():
    expected = leaves_of_a_large_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(leaves_of_a_large_fit).get(120) == expected
