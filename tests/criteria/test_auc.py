"""The AUC criteria against a search that compares every pair of rows."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from skewtree import SkewtreeError, TreeClassifier, cross_validate
from skewtree.costs.matrix import balanced
from skewtree.criteria import auc
from skewtree.criteria.auc_drift import most_added, most_drift
from skewtree.criteria.base import evaluate
from skewtree.growth import expansion
from skewtree.runtime.jit import compiled_formula
from tests import naive
from tests.search.test_exactness import first_unambiguous
from tests.tables import awkward_table, groups, plain


def pairwise_auc(leaf_of_row, y, weights, cost, pairs):
    masses = (y[:, None] == np.arange(len(cost))) * (weights * cost.sum(axis=1)[y])[:, None]
    by_leaf = np.array([masses[leaf_of_row == leaf].sum(axis=0) for leaf in leaf_of_row])
    scores = (by_leaf / by_leaf.sum(axis=1, keepdims=True)).round(12)
    values, pair_weights = [], []
    for a, b in permutations(np.unique(y), 2):
        wins = np.sign(scores[y == a, a, None] - scores[y == b, a]) / 2 + 0.5
        first, second = weights[y == a], weights[y == b]
        values.append(first @ wins @ second / (first.sum() * second.sum()))
        by_cost = first.sum() * cost[a, b] + second.sum() * cost[b, a]
        pair_weights.append(
            {"": 1, ":by_size": first.sum() * second.sum(), ":by_cost": by_cost}[pairs]
        )
    return np.average(values, weights=pair_weights)


def naive_tree(X, y, weights, cost, kind, pairs, max_depth, min_rows, max_leaves):
    leaf_of_row, depths = np.zeros(len(y), dtype=int), [0]
    masses = naive.class_masses(y, weights * cost.sum(axis=1)[y])

    def best(leaf):
        rows = np.flatnonzero(leaf_of_row == leaf)
        if depths[leaf] == max_depth or len(set(y[rows])) == 1:
            return None
        scope = rows if kind == "local" else slice(None)
        before = pairwise_auc(leaf_of_row[scope], y[scope], weights[scope], cost, pairs)

        def score(left):
            after = leaf_of_row.copy()
            after[rows[left]] = -1
            return (pairwise_auc(after[scope], y[scope], weights[scope], cost, pairs) - before,) * 2

        found = naive.best_split(X.iloc[rows], masses[rows], score, min_rows)
        return found and (found[0], leaf, rows[found[2]], rows[~found[2]])

    def split(_, leaf, *children):
        for rows in children:
            leaf_of_row[rows] = len(depths)
            depths.append(depths[leaf] + 1)
        return [len(depths) - 1, len(depths) - 2]

    pending = [0]
    while kind != "global" and pending:
        found = best(pending.pop())
        pending += split(*found) if found else []
    while kind == "global" and len(set(leaf_of_row)) != max_leaves:
        candidates = sorted(filter(None, map(best, set(leaf_of_row))), key=lambda each: -each[0])
        if not candidates:
            break
        if candidates[1:] and candidates[1][0] > candidates[0][0] * (1 - 1e-9):
            raise naive.Ambiguous
        split(*candidates[0])
    return leaf_of_row


@pytest.mark.parametrize("pairs", ["", ":by_size", ":by_cost"])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("kind", ["local", "semi_global", "global"])
def test_the_pairwise_search_gives_the_same_tree(kind, n_classes, pairs):
    def attempt(random):
        X, y = awkward_table(random.integers(2**32), 70, n_classes)
        X, y = (
            X.assign(smooth=X.smooth.round(1), spike=X.spike.round()),
            np.unique(y, return_inverse=True)[1],
        )
        weights = random.integers(1, 4, 70) if random.random() < 0.5 else np.ones(70)
        cost = random.integers(1, 4, (y.max() + 1,) * 2) * (1 - np.eye(y.max() + 1))
        max_leaves = 6 if kind == "global" else None
        expected = naive_tree(X, y, weights, cost, kind, pairs, 3, 4, max_leaves)
        tree = plain(
            criterion=f"auc_{kind}{pairs}", cost=pd.DataFrame(cost), max_depth=3,
            min_samples_leaf=4, max_leaves=max_leaves,
        )  # fmt: skip
        for rows in (np.arange(70), random.permutation(70)):
            assert groups(tree.fit(X.iloc[rows], y[rows], weights[rows]).apply(X)) == groups(
                expected
            )

    first_unambiguous(attempt, len(kind) * 100 + n_classes * 10 + len(pairs))


@pytest.mark.parametrize("options", [{}, {"guard": True}, {"cp": 0.002}, {"pruning": "avoid"}])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("criterion", ["auc_local:by_cost", "auc_semi_global", "auc_global"])
def test_bounds_and_ceilings_change_nothing(criterion, n_classes, options, monkeypatch):
    X, y = awkward_table(n_classes, 4000, n_classes)
    tree = plain(criterion=criterion, max_leaves=24, min_samples_leaf=10, **options)
    fast = tree.fit(X, y).model_.tree.splits

    for kind in (auc.LocalAUC, auc.WholeTreeAUC):
        scorer = kind.scorer
        monkeypatch.setattr(
            kind, "scorer", lambda *args, own=scorer: own(*args)._replace(convex=False)
        )
    monkeypatch.setattr(expansion._Contest, "_rivals", lambda _, nodes, enough: nodes)
    searched = expansion._Contest._searched
    monkeypatch.setattr(expansion._Contest, "_searched", lambda *args: searched(*args[:3]))
    assert tree.fit(X, y).model_.tree.splits == fast


@pytest.mark.parametrize("pairs", ["plain", "by_size", "by_cost"])
@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_no_cut_drifts_beyond_its_bounds(n_classes, even, pairs):
    """Small whole counts make many scores tie."""
    random, formula = np.random.default_rng(n_classes), compiled_formula(auc.whole_tree)
    counts = [random.integers(20, 200, n_classes)]
    costs = balanced(counts[0] if even else random.uniform(1, 9, n_classes))
    rates = auc.GlobalAUC(pairs).rates(costs, counts[0] * costs.class_costs)
    first_child, watched = {}, {}

    def scores(leaf, lefts):
        leaves = [masses[node] for node in range(len(masses)) if node not in first_child]
        ranking = auc.ranking_of(np.array(leaves), rates)
        cuts = np.hstack([lefts, counts[leaf] - lefts]) * np.tile(costs.class_costs, 2)
        return np.array([evaluate(formula, ranking, cut, n_classes) for cut in cuts])

    for _ in range(25):
        node = random.choice(
            [n for n, c in enumerate(counts) if n not in first_child and sum(c) > 5]
        )
        left = random.binomial(counts[node], random.beta(2, 2, n_classes))
        if not 0 < left.sum() < counts[node].sum():
            continue
        first_child[node], counts = len(counts), [*counts, left, counts[node] - left]
        masses = np.array(counts) * costs.class_costs
        children = np.array([first_child.get(n, len(counts)) for n in range(len(counts))])
        watched.pop(node, None)
        for leaf, (since, lefts, first, last) in watched.items():
            now = scores(leaf, lefts)
            assert (now - last).max() <= most_added(masses[[leaf]], masses[-2:], rates)[0]
            drift = most_drift(masses, children, rates, np.array([leaf]), np.array([since]))
            assert (now - first).max() <= drift[0]
            last[:] = now
        for leaf in (len(counts) - 2, len(counts) - 1):
            lefts = random.binomial(counts[leaf], random.beta(0.3, 0.3, (12, n_classes)))
            watched[leaf] = len(counts), lefts, scores(leaf, lefts), scores(leaf, lefts)


@pytest.mark.parametrize("criterion", ["auc_semi_global", "auc_global"])
def test_gains_add_up_to_the_trees_auc(criterion):
    X, y = awkward_table(0, 300, 3)
    tree = plain(criterion=criterion, cost="equal", max_leaves=None, max_depth=4).fit(X, y)
    expected = pairwise_auc(tree.apply(X), y, np.ones(300), 1 - np.eye(3), "")
    assert 0.5 + tree.model_.tree.gains.sum() == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"max_leaves": 5},
        {"min_gain": 0.002},
        {"pruning": ["pessimistic", "leafcut"]},
        {"decision": "tuned"},
    ],
)
@pytest.mark.parametrize("criterion", ["auc_local", "auc_semi_global", "auc_global"])
def test_stopping_and_pruning_apply(criterion, options):
    X, y = awkward_table(1, 900, 3)
    tree, row_costs = (
        TreeClassifier(criterion, **options),
        (1 - np.eye(3))[y] * (1 + X.index.to_numpy()[:, None] % 3),
    )
    result = cross_validate(tree, X, y, cv=3, row_costs=row_costs)
    assert 1 < result["leaves"] <= options.get("max_leaves", 16)
    assert result["saving"] > 0


@pytest.mark.parametrize("criterion", ["auc_local", "auc_semi_global", "auc_global"])
def test_the_guard_still_finds_xor(criterion):
    X = np.random.default_rng(0).normal(size=(1000, 6))
    y = (X[:, 1] > 0) ^ (X[:, 4] > 0)
    assert TreeClassifier(criterion).fit(X, y).score(X, y) > 0.95


def test_gain_ratio_is_refused():
    with pytest.raises(SkewtreeError, match="needs an impurity"):
        plain(criterion="auc_global", gain_ratio=True).fit([[0], [1]], [0, 1])
