"""A cluster grows the tree that one machine grows."""

import numpy as np
import pandas as pd
import pytest

from skewtree import (
    AutoTreeClassifier,
    ScorecardClassifier,
    TreeClassifier,
    TreeRegressor,
    cross_validate,
    evaluate,
    presets,
)
from skewtree.auto import sample
from skewtree.cluster import refine, row_store
from tests.cluster.frames import both, cut, same_model, uneven
from tests.tables import awkward_table, plain

pytestmark = pytest.mark.usefixtures("client", "as_if_large")
PRICES = {0: {1: 40}, 1: {0: 150}}
TESTS = {"smooth": 3, "tied": 1, "spike": 2, "colour": 0.5, "size": 1, "flag": 1}


def weights_for(y, seed=0):
    return np.random.default_rng(seed).lognormal(size=len(y))


def own_gini(shares):
    return 1 - (shares * shares).sum()


@pytest.mark.parametrize("ends", [[0, 3000], [0, 1, 2, 2999, 3000], uneven(3000, 1, 12)])
def test_the_defaults_for_any_partitioning(ends):
    X, y = awkward_table(1, 3000, 2)
    order = np.lexsort((X.colour.fillna(""), y))  # so that partitions lack classes and levels
    assert (
        same_model(
            TreeClassifier(), X.iloc[order].reset_index(drop=True), y[order], ends
        ).get_n_leaves()
        > 8
    )


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [
        ("entropy", 5), ("gini", 3), ("error", 2), ("dkm", 3), ("renyi:2", 2), ("renyi:0.5", 3),
        ("tsallis:3", 4), ("sharma_mittal:2,2", 2), ("sharma_taneja:0.5,2", 3), (own_gini, 3),
        ("symmetric_gini", 2), ("hellinger", 2), ("hellinger", 4), ("twoing", 4), ("auc_local", 3),
        ("auc_global", 2), ("auc_global:by_cost", 3), ("auc_semi_global", 2),
    ],
)  # fmt: skip
def test_every_criterion_with_a_bound(criterion, n_classes):
    X, y = awkward_table(n_classes + 10, 2500, n_classes)
    tree = TreeClassifier(criterion, max_leaves=6, max_depth=3, guard=n_classes % 2 == 0)
    assert same_model(tree, X, y, sample_weight=weights_for(y)).get_n_leaves() > 1


@pytest.mark.parametrize(
    "options",
    [
        {"gain_ratio": True},
        {"nominal": "subset", "guard": False},
        {"nominal": "multiway", "cp": 0.002},
        {"missing": "fractional", "nominal": "multiway:two"},
        {"missing": "surrogate"},
        {"missing": "drop"},
        {"pruning": "avoid", "cost": "equal"},
        {"pruning": ["pessimistic", "leafcut"], "max_leaves": 3},
        {"pruning": ["mdl", "chi_square:0.01", "error_based:0.25,keep"], "max_depth": 4},
        {"pruning": "reduced_error", "max_depth": 4},
        {"monotone": {"smooth": 1, "tied": -1, "spike": 1}, "risk": 1},
        {"monotone": {"smooth": -1, "tied": 1, "spike": -1}, "risk": 1},
        {"max_split_columns": 2, "max_depth": 2},
        {"cost": PRICES, "test_costs": TESTS, "pruning": "total_cost", "max_depth": 4},
        {"decision": "recall:1,0.9", "max_depth": 2},
        {"decision": "budget:1,300,training"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:missing='drop'")
def test_options(options):
    X, y = awkward_table(7, 3000, 2)
    assert same_model(TreeClassifier(**options), X, y, uneven(3000, 2)).get_n_leaves() > 1


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "fractional"}, {"monotone": {"smooth": -1, "tied": 1}, "guard": False}],
    ids=str,
)
def test_regression(options):
    X, y = awkward_table(3, 3000, 4)
    target = -1e6 + y + X.smooth.fillna(0) + np.random.default_rng(0).normal(size=len(y))
    tree = same_model(TreeRegressor(**options), X, target, sample_weight=weights_for(y))
    assert tree.get_n_leaves() > 4


def test_a_tree_without_limits(monkeypatch):
    monkeypatch.setattr(row_store, "_BATCH_BYTES", 200_000)
    monkeypatch.setattr(row_store, "_KEPT_BYTES", 100_000)
    X, y = awkward_table(5, 1000, 3)
    assert same_model(plain(max_leaves=None, max_depth=9), X, y).get_n_leaves() > 100


def test_weights_of_zero_and_weights_that_add_up_to_one():
    X, y = awkward_table(4, 3000, 4)
    weights = weights_for(y) * (y != 1) * (X.colour != "g") * (np.arange(3000) >= 500)
    weights /= np.maximum(np.bincount(y, weights), 1)[y]
    tree = same_model(TreeClassifier(), X, y, [0, 500, 1700, 3000], sample_weight=weights)
    assert tree.classes_.tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("estimator", "per_row"),
    [
        (TreeClassifier(), True),
        (TreeClassifier(pruning="avoid"), True),
        (TreeClassifier(decision="tuned", max_depth=2), False),
        (presets.cart(cost="balanced", max_depth=3, pruning="cost_complexity:-1,3"), False),
    ],
    ids=["row costs", "row costs and avoid", "tuned", "cart"],
)
def test_where_only_last_digits_of_recorded_costs_may_differ(estimator, per_row):
    X, y = awkward_table(8, 2000, 2)
    extras = {"sample_weight": weights_for(y)}
    if per_row:
        extras["row_costs"] = pd.DataFrame({0: y * 4 * weights_for(y, 1), 1: 1.0 - y})
    here, there = both(estimator, X, y, **extras)
    assert there.describe() == here.describe() and there.get_n_leaves() > 1
    assert np.array_equal(there.predict_proba(X), here.predict_proba(X))
    assert np.array_equal(there.predict(X), here.predict(X))


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_the_look_ahead_finds_xor(kind):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 5)), columns=list("abcde"))
    tree = same_model(kind(), X, ((X.b > 0) ^ (X.d > 0)).astype(int))
    assert set(np.flatnonzero(tree.feature_importances_)) == {1, 3}


@pytest.mark.parametrize("seed", range(3))
def test_values_that_defeat_even_cells(seed, monkeypatch):
    monkeypatch.setattr(refine, "_TRIP_NUMBERS", 64 << seed)
    random, n = np.random.default_rng(seed), 1500
    X = pd.DataFrame(
        {
            "wide": np.exp(random.uniform(-700, 700, n)) * random.choice([-1, 1], n),
            "close": 1 + random.integers(0, 600, n) * 2.0**-52,
            "ends": random.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1e308, np.inf, np.nan], n),
            "rare": np.where(random.random(n) < 0.03, random.normal(size=n), 0),
        }
    )
    y = X.rank(pct=True).fillna(0).sum(axis=1) + random.normal(size=n) / 4 > 2
    assert same_model(plain(max_leaves=5), X, y).get_n_leaves() == 5


def test_more_columns_than_a_block_and_more_levels_than_bins():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 40))).add_prefix("x")
    X["shop"] = (shops := random.integers(0, 400, 4000)).astype(str)
    X.loc[::17, "shop"] = None
    y = X.x3 + X.x37 + (shops % 3) + random.normal(size=4000) > 1
    tree = same_model(plain(max_leaves=8), X, y)
    assert {3, 37, 40} <= set(tree.model_.tree.used_columns)


def test_the_automatic_method_samples_but_counts_every_row(monkeypatch):
    monkeypatch.setattr(sample, "_LEAST_ROWS", 600)
    monkeypatch.setattr(sample, "MOST_ROWS", 600)
    X, y = awkward_table(2, 6000, 2)
    y = np.where((X.smooth > 2.2) & (y == 1), "rare", np.where(y == 1, "one", "none"))
    tree = same_model(AutoTreeClassifier(max_leaves=4), X, y, sample_weight=weights_for(y))
    counts = pd.crosstab(tree.apply(X), y)
    assert np.array_equal(tree.model_.tree.counts[counts.index], counts)
    assert "rare" in tree.predict(X)


@pytest.mark.parametrize("method", [ScorecardClassifier, AutoTreeClassifier])
def test_a_card_and_a_capacity(method):
    X, y = awkward_table(2, 1500, 2)
    prices = {0: {"pass": 0, "look": 1, "stop": 3}, 1: {"pass": 5, "look": 1, "stop": 0}}
    here, there = both(method(4, cost=prices, actions=[*prices[0]], capacity={"look": 0.1}), X, y)
    assert there.to_text() == here.to_text()
    lazy = cut(X, [0, 700, 1500]), cut(y, [0, 700, 1500])
    assert evaluate(there, *lazy)["cost"] == pytest.approx(evaluate(here, X, y)["cost"])
    sizes = there.tradeoff(*lazy, cv=2)
    assert sizes["held_out_cost"][sizes["chosen"]].item() == pytest.approx(
        cross_validate(there, *lazy, cv=2)["cost"]
    )
