"""The pruning rules that estimate how a subtree will do on new rows."""

from math import comb, log2

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from skewtree import TreeClassifier, TreeRegressor, cross_validate
from skewtree.data.dataset import Dataset
from skewtree.pruning import ErrorBased
from skewtree.runtime.threads import Threads
from tests.tables import awkward_table, column, plain

X, Y = awkward_table(0, 500, 2)
FULL = {"cost": {1: {0: 3}}, "max_leaves": None, "min_samples_leaf": 3}


def best_subtree(tree, costs, alpha, node=0):
    """The least cost plus alpha per leaf, and the fewest leaves that reach it."""
    own = costs[node] + alpha
    below = np.sum(
        [best_subtree(tree, costs, alpha, child) for child in tree.children(node)] or [(np.inf, 0)],
        axis=0,
    )
    return (own, 1) if own <= below[0] + 1e-12 else below


@pytest.mark.parametrize("nominal", ["ordered", "multiway"])
def test_the_cost_complexity_path(nominal):
    options = FULL | {"nominal": nominal}
    full = plain(**options).fit(X, Y).model_.tree
    costs = np.minimum(full.counts[:, 0], 3 * full.counts[:, 1]) / 500
    path = plain(pruning="cost_complexity:0", **options).fit(X, Y).pruning_path()
    assert path.leaves.iloc[-1] == 1
    assert path.leaves.is_monotonic_decreasing
    for alpha, leaves, cost in path.itertuples(index=False):
        assert best_subtree(full, costs, alpha) == pytest.approx((cost + alpha * leaves, leaves))
        assert not alpha or best_subtree(full, costs, alpha * 0.999)[1] > leaves
        assert (
            plain(pruning=f"cost_complexity:{alpha}", **options).fit(X, Y).get_n_leaves() == leaves
        )


def test_alpha_is_chosen_by_cross_validation_on_the_users_costs():
    tree = plain(pruning="cost_complexity", **FULL).fit(X, Y)
    path = tree.pruning_path()
    best = path.loc[path.held_out_cost.idxmin()]
    assert (
        tree.get_n_leaves()
        == path.leaves[path.held_out_cost <= best.held_out_cost + best.standard_error].min()
    )

    training = tree._prepare(Dataset(X, Y), Threads()).training
    step = len(path) // 2
    fixed = plain(
        pruning=f"cost_complexity:{np.sqrt(path.alpha[step] * path.alpha[step + 1])}", **FULL
    )
    folds = [(train.positions, test.positions) for train, test in training.folds(10, 0)]
    assert cross_validate(fixed, X, Y, cv=folds)["cost"] == pytest.approx(path.held_out_cost[step])


@pytest.mark.parametrize("make", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    "pruning",
    [
        "cost_complexity",
        "reduced_error",
        "chi_square:0.0001",
        "chi_square:0.0001,stop",
        "mdl",
        "mdl:stop",
    ],
)
def test_a_signal_is_kept_and_most_noise_cut(make, pruning):
    random = np.random.default_rng(0)
    values = random.normal(size=(1500, 3))
    y = ((values[:, 0] > 0) ^ (random.random(1500) < 0.15)).astype(int)
    full, pruned = (
        make(guard=False, max_leaves=None, min_samples_leaf=15, pruning=p).fit(values, y)
        for p in (None, pruning)
    )
    assert 2 <= pruned.get_n_leaves() < full.get_n_leaves() / 4
    assert pruned.model_.tree.splits[0].columns == (0,)
    assert pruned.model_.tree.counts[0].sum() == 1500


@pytest.mark.parametrize("when", ["prune", "stop"])
def test_chi_square_is_pearsons_test(when):
    table = np.array([[12, 5, 3], [6, 9, 8]])
    values, y = (
        np.repeat([0, 0, 0, 1, 1, 1], table.ravel()),
        np.repeat([0, 1, 2] * 2, table.ravel()),
    )
    p = chi2_contingency(table).pvalue
    leaves = [
        plain(pruning=f"chi_square:{p * factor},{when}").fit(column(values), y).get_n_leaves()
        for factor in (0.99, 1.01)
    ]
    assert leaves == [1, 2]


@pytest.mark.parametrize("rule", ["chi_square:0.01,{}", "mdl:{}"])
def test_pruning_keeps_a_weak_split_above_strong_ones_and_stopping_does_not(rule):
    values = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [52, 48, 50, 50], axis=0)
    y = values[:, 0] ^ values[:, 1]
    assert [
        plain(pruning=rule.format(when)).fit(values, y).get_n_leaves() for when in ("prune", "stop")
    ] == [4, 1]


@pytest.mark.parametrize("when", ["prune", "stop"])
@pytest.mark.parametrize("wrong", range(3, 10))
def test_mdl_counts_bits(wrong, when):
    def leaf(n, errors):
        return 1 + 1 + log2(n + 1) + log2(comb(n, errors))

    y = [1] * wrong + [0] * (30 - wrong) + [0] * wrong + [1] * (30 - wrong)
    tree = plain(pruning=f"mdl:{when}").fit(column(np.arange(60) // 30), y)
    assert tree.get_n_leaves() == 1 + (1 + log2(59) + 2 * leaf(30, wrong) < leaf(60, 30))


def test_the_error_estimates_of_c45():
    """The values for 6, 9 and 1 rows without errors are those of Quinlan's book."""
    estimates = ErrorBased().estimate(np.array([0.0, 0, 0, 0.5, 1]), np.array([6.0, 9, 1, 16, 16]))
    assert estimates[:3] / [6, 9, 1] == pytest.approx([0.206, 0.143, 0.75], abs=5e-4)
    assert estimates[3] == pytest.approx((16 * (1 - 0.25 ** (1 / 16)) + estimates[4]) / 2)


def test_a_subtree_is_raised():
    """The root splits off four rows that the split below it would also get right."""
    rows = [[0, 0, 0]] * 10 + [[0, 1, 1]] * 10 + [[0, 0, 1]] * 4 + [[0, 1, 0]] * 4 + [[1, 1, 1]] * 9
    values, y = np.array(rows)[:, :2], np.array(rows)[:, 2]
    kept, raised = (
        plain(cost="equal", gain_ratio=True, pruning=f"error_based:0.25,{r}")
        .fit(values, y)
        .model_.tree
        for r in ("keep", "raise")
    )
    assert [split.columns for split in kept.splits if split] == [(0,), (1,)]
    assert [split.columns for split in raised.splits if split] == [(1,)]
    assert raised.counts.tolist() == [[14, 23], [10, 4], [4, 19]]
