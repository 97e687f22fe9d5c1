import itertools

import numpy as np
import pytest
from scipy.stats import binomtest

from skewtree.pruning.rules import cuts_for_budget
from tests.tables import awkward_table, column, plain


def test_leafcut_says_why_a_tree_is_one_leaf():
    X, y = column([0] * 70 + [1] * 30), [1] * 5 + [0] * 65 + [1] * 10 + [0] * 20
    merged = plain(cost="equal", pruning="leafcut").fit(X, y)
    assert merged.get_n_leaves() == 1
    assert "same decision, so they were merged (leafcut)" in merged.describe()
    assert plain(cost={1: {0: 5}}, pruning="leafcut").fit(X, y).get_n_leaves() == 2


def test_leafcut_changes_no_decision():
    X, y = awkward_table(0, 500, 3)
    trees = [plain(max_leaves=None, max_depth=5, pruning=p).fit(X, y) for p in (None, "leafcut")]
    assert trees[1].get_n_leaves() < trees[0].get_n_leaves()
    assert np.array_equal(trees[0].predict(X), trees[1].predict(X))


@pytest.mark.parametrize("cf", [0.01, 0.25])
def test_pessimistic_uses_the_wilson_bound(cf):
    X, y = awkward_table(1, 400, 2)
    options = {"cost": "equal", "max_leaves": None, "max_depth": 6}
    full = plain(**options).fit(X, y).model_.tree

    def best(node):
        n, wrong = int(full.counts[node].sum()), int(full.counts[node].min())
        own = n * binomtest(wrong, n).proportion_ci(1 - 2 * cf, "wilson").high
        below = np.sum([best(child) for child in full.children(node)] or [(np.inf, 0)], axis=0)
        return (own, 1) if own <= below[0] else below

    pruned = plain(pruning=f"pessimistic:{cf}", **options).fit(X, y)
    assert 1 < pruned.get_n_leaves() == best(0)[1] < len(full.leaves)


def test_with_pruning_the_budget_goes_to_splits_that_survive():
    X, y = awkward_table(2, 2000, 2)
    first_grown = plain(cost="equal", max_leaves=8).fit(X, y)
    cut_back = plain(cost="equal", max_leaves=8, pruning="leafcut").fit(X, y)
    assert cut_back.get_n_leaves() <= 8
    assert cut_back.score(X, y) > first_grown.score(X, y)


@pytest.mark.parametrize("budget", [1, 2, 4, 7, 20])
def test_the_best_subtree_within_a_budget(budget):
    tree = plain(max_leaves=10).fit(*awkward_table(3, 300, 3)).model_.tree
    merits = np.random.default_rng(budget).normal(0.5, 1, len(tree))

    def total(cut):
        smaller, kept = tree.collapsed(cut)
        return merits[kept[smaller.n_children > 0]].sum() if len(smaller.leaves) <= budget else -1e9

    inner = tree.bottom_up()
    choices = itertools.chain(*(itertools.combinations(inner, size) for size in range(6)))
    best = max(total(np.isin(np.arange(len(tree)), choice)) for choice in choices)
    assert total(cuts_for_budget(tree, merits, budget)) == pytest.approx(best)
