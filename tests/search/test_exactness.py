"""The engine finds the tree that a brute-force search finds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from skewtree import TreeClassifier, TreeRegressor
from skewtree.criteria import Custom
from skewtree.search import row_store, splitter, workspace
from tests import naive
from tests.tables import awkward_table, groups, plain

CRITERIA = [
    "entropy", "gini", "error", "dkm", "renyi:0", "renyi:0.5", "renyi:2", "renyi:3", "renyi:inf",
    "tsallis:0.5", "tsallis:3", "sharma_mittal:0.5,2", "sharma_mittal:3,0.5",
    "sharma_taneja:0.5,2", "sharma_taneja:2,3", "kapur:0.5,1.5", "kapur:2,2",
]  # fmt: skip


def first_unambiguous(attempt, seed):
    for trial in range(20):
        try:
            return attempt(np.random.default_rng([seed, trial]))
        except naive.Ambiguous:
            continue
    pytest.fail("every table was ambiguous")


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("gain_ratio", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_criterion_gives_the_brute_force_tree(criterion, gain_ratio, n_classes):
    def attempt(random):
        X, y = awkward_table(random.integers(2**32), random.integers(60, 220), n_classes)
        weights = [None, random.integers(1, 4, len(y)), random.lognormal(size=len(y))][
            random.integers(3)
        ]
        masses = naive.class_masses(y, np.ones(len(y)) if weights is None else weights)
        cost = random.choice(["equal", "balanced"])
        masses = masses / masses.sum(axis=0) if cost == "balanced" else masses
        min_rows, max_leaves = random.choice([1, 3, 8]), random.choice([None, 5])
        expected = naive.grow(X, masses, criterion, gain_ratio, 3, min_rows, max_leaves)
        tree = plain(
            criterion=criterion, gain_ratio=gain_ratio, cost=cost, max_depth=3,
            min_samples_leaf=min_rows, max_leaves=max_leaves,
        ).fit(X, y, weights)  # fmt: skip
        assert groups(tree.apply(X)) == groups(expected)

    first_unambiguous(attempt, CRITERIA.index(criterion) * 100 + n_classes * 2 + gain_ratio)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_row_costs_give_the_brute_force_tree(n_classes):
    def attempt(random):
        X, y = awkward_table(random.integers(2**32), 200, n_classes)
        right = naive.class_masses(y, np.ones(len(y)))
        regrets = random.lognormal(size=right.shape) * (1 - right)
        weights = random.lognormal(size=len(y))
        expected = naive.grow(
            X, naive.class_masses(y, weights * regrets.sum(axis=1)), "gini", False, 3
        )
        costs = regrets + random.normal(size=(len(y), 1))
        tree = plain(criterion="gini", max_depth=3).fit(X, y, weights, row_costs=costs)
        assert groups(tree.apply(X)) == groups(expected)

    first_unambiguous(attempt, n_classes)


def test_hundreds_of_levels_give_the_brute_force_tree():
    random = np.random.default_rng(0)
    level = random.integers(0, 400, 1500)
    y = random.random(1500) < random.random(400)[level]
    X = pd.DataFrame({"shop": [f"s{code}" if code else None for code in level]})
    expected = naive.grow(X, naive.class_masses(y, np.ones(1500)), "entropy", max_depth=2)
    assert groups(plain(cost="equal", max_depth=2).fit(X, y).apply(X)) == groups(expected)


def gini(p):
    return 1 - (p * p).sum()


@pytest.mark.parametrize("gain_ratio", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_bounds_and_subtraction_change_nothing_on_a_large_table(
    n_classes, weighted, gain_ratio, monkeypatch
):
    monkeypatch.setattr(splitter, "_FIRST_SORTER", 300)
    monkeypatch.setattr(splitter, "_BATCH_BYTES", 4000)
    X, y = awkward_table(n_classes, 30_000, n_classes)
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    options = {"gain_ratio": gain_ratio, "max_depth": 7, "max_leaves": None, "min_samples_leaf": 4}
    bounded = plain(criterion="gini", **options).fit(X, y, weights)
    monkeypatch.setattr(row_store, "_LEAST_KEPT", 10**9)
    exhaustive = plain(criterion=Custom(gini, concave=False), **options).fit(X, y, weights)
    assert bounded.model_.tree.splits == exhaustive.model_.tree.splits


def noise_table(random, n_rows):
    """Smooth, heavy-tailed, lumpy and gappy columns, of which none says anything."""
    X = random.normal(size=(n_rows, 6))
    X[:, 1], X[:, 2] = np.sinh(40 * X[:, 1]), X[:, 2].round(2)
    X[:, 3] = np.where(random.random(n_rows) < 0.3, 0, X[:, 3])
    X[:, 4] = np.where(random.random(n_rows) < 0.3, np.nan, X[:, 4])
    X[:, 5] = np.where(random.random(n_rows) < 0.05, np.inf, 1 + X[:, 5] * 1e-13)
    return X


@pytest.mark.parametrize(
    ("target", "options", "fitting"),
    [
        (2, {}, ""),
        (2, {"missing": "fractional", "gain_ratio": True}, "sample_weight"),
        (2, {"criterion": "auc_global"}, "counts"),
        (3, {"criterion": "gini"}, ""),
        ("number", {}, ""),
        ("number", {"monotone": {0: 1, 3: -1}}, "sample_weight"),
    ],
)
def test_cells_change_nothing_on_a_large_noisy_table(target, options, fitting, monkeypatch):
    random = np.random.default_rng(len(options))
    X, extra = noise_table(random, 120_000), {fitting: random.integers(1, 9, 120_000)}
    y = random.normal(size=len(X)) if target == "number" else random.integers(target, size=len(X))
    kind = TreeRegressor if target == "number" else TreeClassifier
    tree = kind(guard=False, max_depth=4, max_leaves=None, min_samples_leaf=300, **options)
    made, new_cells = [], workspace.new_cells

    def splits(n_rows):
        def cells_for(width, _):
            made.append(cells := new_cells(width, n_rows))
            cells.ceilings[:] = np.nan
            return cells

        monkeypatch.setattr(workspace, "new_cells", cells_for)
        made.clear()
        found = tree.fit(X, y, **extra if fitting else {}).model_.tree.splits
        return found, any((cells.ceilings == -1).any() for cells in made)

    (with_cells, used), (without, unused) = splits(len(X)), splits(0)
    assert (used, unused) == (True, False)
    assert with_cells == without


@pytest.mark.parametrize("n_classes", [2, 5])
def test_scikit_learn_reaches_the_same_impurity(n_classes):
    X, y = make_classification(20_000, 40, n_informative=8, n_classes=n_classes, random_state=0)
    X = X.astype(np.float32).round(3)  # which scikit-learn holds exactly, and can tell apart
    options = {"criterion": "entropy", "max_depth": 5, "min_samples_leaf": 20}
    ours = plain(cost="equal", max_leaves=None, **options).fit(X, y)
    theirs = DecisionTreeClassifier(random_state=0, **options).fit(X, y)
    losses = [-np.log(tree.predict_proba(X)[np.arange(len(y)), y]).sum() for tree in (ours, theirs)]
    assert ours.get_n_leaves() == theirs.get_n_leaves()
    assert losses[0] == pytest.approx(losses[1], rel=1e-9)
