"""Each further kind of split against a search by its definition."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from skewtree import SkewtreeError, TreeClassifier, TreeRegressor
from skewtree.criteria import Hellinger, Twoing
from skewtree.tree.structure import Linear
from tests import naive
from tests.search.test_exactness import first_unambiguous
from tests.tables import awkward_table, column, groups, plain


def hellinger(children):
    return max(
        np.linalg.norm(np.sqrt(own / own.sum()) - np.sqrt(rest / rest.sum()))
        for j, own in enumerate(children.T)
        for rest in [np.delete(children, j, axis=1).sum(axis=1)]
        if own.any() and rest.any()
    )


def twoing(children):
    sizes = children.sum(axis=1)
    return (
        (sizes / sizes.sum()).prod()
        / 4
        * np.abs(np.diff(children / sizes[:, None], axis=0)).sum() ** 2
    )


def gain(measure):
    return lambda children: (
        measure(children.sum(axis=0)) - sum(c.sum() * measure(c) for c in children) / children.sum()
    )


def two_way(score, masses):
    return lambda left: (
        (score(np.array([masses[left].sum(axis=0), masses[~left].sum(axis=0)])),) * 2
    )


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize("criterion", ["hellinger", "twoing", "symmetric_gini"])
@pytest.mark.parametrize("seed", range(3))
def test_further_criteria(criterion, n_classes, seed):
    def attempt(random):
        X, y = awkward_table(random.integers(2**32), 400, n_classes)
        y, weights = np.unique(y, return_inverse=True)[1], random.lognormal(size=400)
        cost = random.integers(1, 9, (y.max() + 1,) * 2) * (1 - np.eye(y.max() + 1))
        masses = naive.class_masses(
            y, weights * (1 if criterion == "symmetric_gini" else cost.sum(axis=1)[y])
        )
        score = {"hellinger": hellinger, "twoing": twoing}.get(
            criterion, gain(lambda m: m @ cost @ m / m.sum() ** 2)
        )
        expected = naive.best_split(X, masses, two_way(score, masses), 3)
        tree = plain(
            criterion=criterion, cost=pd.DataFrame(cost), max_depth=1, min_samples_leaf=3
        ).fit(X, y, weights)
        assert groups(tree.apply(X)) == groups(expected[2])
        assert tree.model_.tree.gains[0] == pytest.approx(
            expected[0] ** (1 + (criterion == "hellinger"))
        )

    first_unambiguous(attempt, seed)


@pytest.mark.parametrize("kind", [Hellinger, Twoing])
def test_their_bounds_change_nothing(kind, monkeypatch):
    X, y = awkward_table(0, 8000, 5)
    fast = plain(criterion=kind(), max_leaves=50).fit(X, y).model_.tree.splits
    monkeypatch.setattr(
        kind, "scorer", lambda *args, own=kind.scorer: own(*args)._replace(convex=False)
    )
    assert plain(criterion=kind(), max_leaves=50).fit(X, y).model_.tree.splits == fast


def test_hellinger_is_blind_to_class_skew():
    X, y = awkward_table(1, 500, 2)
    trees = [
        plain(criterion="hellinger", cost=cost, max_leaves=None, max_depth=4).fit(X, y)
        for cost in ("equal", {1: {0: 50}})
    ]
    assert trees[0].model_.tree.splits == trees[1].model_.tree.splits


def test_twoing_shows_its_superclasses():
    tree = plain(criterion="twoing").fit(column([1, 2, 3, 4]), list("dabc"))
    assert tree.model_.superclasses(0) == (["a", "d"], ["b", "c"])
    assert "Node 0: {a, d} against {b, c}" in tree.describe()


def levels_table(seed, n_levels):
    random = np.random.default_rng(seed)
    codes = random.integers(0, n_levels, 300)
    y = (
        random.dirichlet(np.ones(5), n_levels)[codes].cumsum(axis=1) < random.random((300, 1))
    ).sum(axis=1)
    return column([f"v{code}" if code else None for code in codes]), codes, y


def test_subset_tries_every_partition():
    beaten = 0
    for seed in range(12):
        X, codes, y = levels_table(seed, 8)
        score = two_way(gain(naive.impurity("gini")), naive.class_masses(y, np.ones(300)))
        lefts = (
            np.isin(codes, some) for size in range(1, 8) for some in combinations(range(8), size)
        )
        best = max(score(left)[0] for left in lefts if 135 <= left.sum() <= 165)
        gains = [
            plain(
                criterion="gini", cost="equal", nominal=nominal, max_depth=1, min_samples_leaf=135
            )
            .fit(X, y)
            .model_.tree.gains[0]
            for nominal in ("subset", "subset:7", "ordered")
        ]
        assert gains[0] == pytest.approx(best)
        assert gains[1] == gains[2]
        beaten += gains[0] > gains[2] * 1.001
    assert beaten


@pytest.mark.parametrize(
    ("criterion", "score"),
    [("entropy", gain(naive.impurity("entropy"))), ("hellinger", lambda c: hellinger(c) ** 2)],
)
@pytest.mark.parametrize("n_levels", [5, 280])
def test_multiway_gives_each_level_a_child(criterion, score, n_levels):
    X, codes, y = levels_table(1, n_levels)
    tree = plain(criterion=criterion, cost="equal", nominal="multiway", max_leaves=None).fit(X, y)
    assert groups(tree.apply(X)) == groups(codes)
    assert tree.model_.tree.gains[0] == pytest.approx(score(pd.crosstab(codes, y).to_numpy()))
    assert "x is missing" in tree.to_text() or codes.all()


def test_multiway_keeps_to_the_limits():
    X, y = column(list("aaabbbc")), [0, 0, 0, 1, 1, 1, 0]
    for options, leaves in [
        ({}, 3),
        ({"max_leaves": 2}, 1),
        ({"min_samples_leaf": 2}, 1),
        ({"min_samples_leaf": 2, "nominal": "multiway:two"}, 3),
    ]:
        assert plain(**{"nominal": "multiway", **options}).fit(X, y).get_n_leaves() == leaves


@pytest.mark.parametrize(
    "options",
    [
        {"nominal": "multiway", "max_leaves": None, "min_samples_leaf": 1},
        {"nominal": "subset"},
        {"max_split_columns": 3},
    ],
)
def test_the_guard_covers_every_kind(options):
    small = 0
    for random in map(np.random.default_rng, range(20)):
        X = pd.DataFrame(random.normal(size=(600, 8))).add_prefix("x")
        X = X.assign(**{f"of_{k}": random.integers(0, k, 600).astype(str) for k in (3, 10, 200)})
        small += TreeClassifier(**options).fit(X, random.integers(0, 2, 600)).get_n_leaves() <= 2
    assert small >= 16


@pytest.mark.parametrize("make", [TreeClassifier, TreeRegressor])
def test_an_oblique_split_has_short_coefficients_in_the_columns_units(make):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": random.normal(50e3, 10e3, 2000),
            "debt": random.normal(10, 2, 2000),
            "noise": random.normal(size=2000),
        }
    )
    y = (X.income - 4000 * X.debt > 12_000).astype(int)
    X.loc[::40, "debt"] = np.nan
    tree = make(max_split_columns=3, max_leaves=2).fit(X, y)
    root = tree.model_.tree.splits[0].condition
    assert root.columns == (0, 1)
    assert root.coefficients == pytest.approx((1, -4000), rel=0.06)
    assert root.coefficients[1] % 100 == 0
    assert "income - " in tree.to_text()
    assert (
        np.bincount(tree.apply(X)).tolist()[1:] == tree.model_.tree.counts.sum(axis=1)[1:].tolist()
    )
    assert tree.score(X, y) > make(max_leaves=2).fit(X, y).score(X, y) + 0.15


@pytest.mark.parametrize("most", [2, 3])
def test_oblique_splits_use_at_most_so_many_columns(most):
    X = np.random.default_rng(0).normal(size=(1500, 6))
    tree = (
        TreeClassifier(max_split_columns=most)
        .fit(X, np.digitize(X[:, :5].sum(axis=1), [-1, 1]))
        .model_.tree
    )
    assert {len(s.columns) for s in tree.splits if s and isinstance(s.condition, Linear)} <= set(
        range(2, most + 1)
    )
    assert len(tree.splits[0].columns) == most


@pytest.mark.parametrize("make", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smoothing": 0, "nominal": "multiway"},
        {"max_split_columns": 2},
        {"pruning": "reduced_error", "nominal": "subset"},
    ],
)
def test_monotone_constraints_hold_everywhere(make, options):
    X, y = awkward_table(6, 1500, 2)
    X["other"] = np.random.default_rng(0).normal(size=1500) + y

    def worst_steps(monotone):
        tree = make(guard=False, max_leaves=60, monotone=monotone, **options).fit(
            X, y, 1 + X.index % 3
        )
        predict = (
            (lambda rows: tree.predict_proba(rows)[:, 1])
            if make is TreeClassifier
            else tree.predict
        )
        assert tree.get_n_leaves() > 1
        return [
            (
                sign
                * np.diff([predict(X[:200].assign(**{name: value})) for value in values], axis=0)
            ).min()
            for name, sign, values in (
                ("smooth", 1, np.linspace(-3, 3, 40)),
                ("size", -1, X["size"].cat.categories),
            )
        ]

    assert min(worst_steps(None)) < -1e-3
    assert min(worst_steps({"smooth": 1, "size": -1})) > -1e-12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"nominal": "multiway", "criterion": "twoing"},
            "nominal='multiway' cannot be used with criterion='twoing'",
        ),
        ({"nominal": "multiway", "missing": "surrogate"}, "two-way split"),
        ({"criterion": "auc_global", "missing": "fractional"}, "all of a leaf's rows"),
        ({"criterion": "gini", "gain_ratio": "quinlan"}, "bits of entropy"),
        ({"max_split_columns": 2, "missing": "fractional"}, "max_split_columns cannot be used"),
        ({"monotone": {"x": 1}, "missing": "surrogate"}, "monotone cannot be used"),
        ({"monotone": {"x": 1}, "pruning": "error_based"}, "raised subtree"),
        ({"test_costs": {"x": 1}}, "cost='balanced': mistakes need prices"),
        ({"pruning": "total_cost"}, "test_costs=None"),
        ({"missing": "mean"}, "missing must be one of"),
        ({"max_depth": 5000}, "at most 1,000"),
    ],
)
def test_senseless_combinations_are_refused_before_the_table_is_read(options, message):
    with pytest.raises(SkewtreeError, match=message):
        TreeClassifier(**options).fit("not a table", None)


@pytest.mark.parametrize(
    ("monotone", "n_classes", "message"),
    [
        ({"smooth": 1}, 3, "3 classes"),
        ({"colour": 1}, 2, "no order"),
        ({"smooth": 2}, 2, "1 for rising"),
    ],
)
def test_bad_constraints(monotone, n_classes, message):
    with pytest.raises(SkewtreeError, match=message):
        TreeClassifier(monotone=monotone).fit(*awkward_table(0, 200, n_classes))


@pytest.mark.parametrize("seed", range(8))
def test_a_monotone_tree_pruned_on_held_out_rows_counts_them_too(seed):
    random = np.random.default_rng(seed)
    X = random.random((300, 2))
    y = X.sum(axis=1) + random.normal(size=300) / 2
    tree = TreeRegressor(
        guard=False, max_leaves=None, min_samples_leaf=2, smoothing=0, pruning="reduced_error",
        monotone={0: 1, 1: 1},
    ).fit(X, y)  # fmt: skip
    nodes = tree.model_.tree
    assert (
        nodes.counts[nodes.leaves, 0].tolist() == np.bincount(tree.apply(X))[nodes.leaves].tolist()
    )
    surface = tree.predict(np.mgrid[0:1:40j, 0:1:40j].reshape(2, -1).T).reshape(40, 40)
    assert min(np.diff(surface, axis=axis).min() for axis in (0, 1)) >= 0
    assert tree.get_n_leaves() > 2
