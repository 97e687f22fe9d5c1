import numpy as np
import pytest

from skewtree import TreeClassifier
from tests import naive
from tests.tables import awkward_table, column, groups, plain

X, Y = awkward_table(0, 600, 3)


def least_gain(tree):
    masses = (tree.counts / tree.counts[0]).mean(axis=1)
    return (tree.gains / masses)[tree.bottom_up()].min()


@pytest.mark.parametrize(
    ("parameters", "holds"),
    [
        ({"max_leaves": 7}, lambda tree: len(tree.leaves) == 7),
        ({"max_leaves": 1}, lambda tree: len(tree) == 1),
        ({"max_depth": 2}, lambda tree: tree.depth.max() == 2),
        ({"min_samples_leaf": 70}, lambda tree: tree.counts.sum(axis=1).min() >= 70),
        ({"min_gain": 0.1, "max_leaves": None}, lambda tree: least_gain(tree) > 0.1),
    ],
)
def test_each_limit_holds_and_is_named(parameters, holds):
    fitted = plain(**parameters).fit(X, Y)
    assert holds(fitted.model_.tree)
    assert "({}={})".format(*next(iter(parameters.items()))) in fitted.describe()


def test_the_automatic_budget_has_a_leaf_for_every_class():
    y = np.arange(400) % 20
    assert TreeClassifier().fit(column(y), y).get_n_leaves() == 20


@pytest.mark.parametrize(("cp", "leaves"), [(0.49, 2), (0.5, 1)])
def test_cp_is_the_share_of_the_roots_error_removed(cp, leaves):
    tree = plain(cp=cp, cost="equal").fit(
        column([0] * 5 + [1] * 5), [0] * 5 + [0, 0, 1, 1, 1], [1] * 5 + [0.75] * 2 + [1] * 3
    )
    assert tree.get_n_leaves() == leaves


@pytest.mark.parametrize("smoothing", [0, 30])
def test_avoid_takes_the_best_split_whose_labels_differ(smoothing):
    X, y = awkward_table(5, 400, 2)
    y = y & (np.arange(400) % 3 > 0)
    masses = naive.class_masses(y, np.ones(400))

    def label(rows):
        return y.mean() + (y[rows].mean() - y.mean()) / (1 + smoothing / 400) > 0.5

    score = naive.impurity_score("entropy", masses, False)
    left = naive.best_split(X, masses, score, 1, lambda left: label(left) != label(~left))[2]
    assert not np.array_equal(left, naive.best_split(X, masses, score, 1)[2])
    tree = plain(pruning="avoid", cost="equal", max_depth=1, smoothing=smoothing).fit(X, y)
    assert groups(tree.apply(X)) == groups(left)
