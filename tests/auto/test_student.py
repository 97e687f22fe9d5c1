"""The student's search and the teacher's trees against their definitions."""

from functools import cache

import numpy as np
import pytest
from scipy.special import entr
from sklearn.tree import DecisionTreeRegressor

from skewtree.auto.binning import coded, coding_for
from skewtree.auto.features import Features
from skewtree.auto.objective import Objective
from skewtree.auto.randomized_trees import TreeGrower, TreeParams
from skewtree.auto.split_graph import Limits, SplitGraph, shape_of
from skewtree.auto.student import Search
from skewtree.auto.teacher import TeacherOutput
from skewtree.runtime.threads import Threads


def small_problem(seed, k):
    random = np.random.default_rng(seed)
    values = random.integers(0, 3, (3, 400)).astype(float)
    masses = random.dirichlet(np.full(k, 0.5), (3, 3, 3))[tuple(values.astype(int))]
    coding = coding_for(
        values, np.zeros(400, dtype=int), np.ones(400), np.zeros(3, dtype=int), 1.0, Threads()
    )
    taught = TeacherOutput(values, coding.codes(values), coding, None, 0, 0, None)
    objective = Objective(masses.sum(axis=0), 1 - np.eye(k), np.ones(k), None, 0.85)
    features = Features(taught, np.zeros(3, dtype=np.int64), np.arange(3), 1)
    return values, masses, SplitGraph(features, masses, 400, objective, Limits(6, 10, 1))


@pytest.mark.parametrize("k", [2, 5])
def test_the_search_comes_close_to_the_optimal_tree(k):
    shortfalls = []
    for seed in range(4):
        values, masses, graph = small_problem(seed, k)

        @cache
        def optimum(rows, leaves, values=values, masses=masses, graph=graph):
            rows = np.array(rows)
            sides = [values[c, rows] <= cut for c in range(3) for cut in (0, 1)]
            return min(
                [graph.objective.leaf(masses[rows].sum(axis=0), 0)]
                + [
                    optimum(tuple(rows[left]), share) + optimum(tuple(rows[~left]), leaves - share)
                    for left in sides
                    if left.any() and not left.all()
                    for share in range(1, leaves)
                ]
            )

        list(Search(graph, np.inf).for_ranking())
        found = shape_of(graph.root, 6)
        leaves = [
            masses[shape.node.rows].sum(axis=0) for shape in found.walk() if shape.cut is None
        ]
        assert graph.root.losses[5] == pytest.approx(
            sum(graph.objective.leaf(each, 0) for each in leaves)
        )
        shortfalls.append(
            (graph.root.losses[5] - optimum(tuple(range(400)), 6)) / (1 - graph.root.losses[5])
        )
    assert -1e-9 < min(shortfalls) <= np.mean(shortfalls) < 0.03


def test_each_columns_idea_is_its_best_cut_by_entropy():
    values, masses, graph = small_problem(0, 3)

    def entropy(rows):
        return entr(masses[rows].sum(axis=0)).sum() - entr(masses[rows].sum())

    for gain, feature, _ in graph.ideas(graph.root):
        line = values[feature]
        best = max(entropy(line >= 0) - entropy(line <= c) - entropy(line > c) for c in (0, 1))
        assert gain == pytest.approx(best / entropy(line >= 0))


def grown(codes, y, tree_params, chance=1.0, nominal=False):
    ones, targets = np.ones((1, len(y)), dtype=np.float32), np.array([y.T], dtype=np.float32)
    grower = TreeGrower(codes, np.full(len(codes), nominal), y.shape[1], 1, 1)
    tree = grower.grow(chance * ones, ones, targets, [tree_params])
    predicted = np.zeros_like(targets)
    tree.add_to(predicted, codes)
    return tree, np.flatnonzero(grower.seen), predicted[0].T


@pytest.mark.parametrize(("depth", "n_targets"), [(4, 1), (4, 7), (9, 2)])
def test_a_randomized_tree_with_every_column_is_a_regression_tree(depth, n_targets):
    random = np.random.default_rng(0)
    codes = random.integers(0, 64, (35, 1500)).astype(np.uint8)
    y = random.normal(size=(1500, n_targets)) + np.sin(codes[:n_targets].T / 3)
    tree, _, predicted = grown(codes, y, TreeParams(35, 8, 1e-12, depth, False, 1e9))
    reference = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=8).fit(codes.T, y)
    assert (len(tree.nodes) > 127) == (depth == 9)  # each way of applying a tree is used
    assert predicted == pytest.approx(reference.predict(codes.T).reshape(y.shape), abs=1e-4)


@pytest.mark.parametrize("nominal", [False, True])
def test_a_tree_with_random_cuts_gives_each_leaf_the_mean_of_its_drawn_rows(nominal):
    random = np.random.default_rng(1)
    codes, y = random.integers(0, 64, (3, 4000)).astype(np.uint8), random.normal(size=(4000, 1))
    _, drawn, predicted = grown(codes, y, TreeParams(2, 5, 1e-12, 5, True, 1e9), 0.25, nominal)
    leaves = predicted[drawn, 0]
    assert 900 < len(drawn) < 1100
    assert len(set(leaves)) > 5
    for leaf in set(leaves):
        assert predicted[drawn[leaves == leaf]] == pytest.approx(
            y[drawn[leaves == leaf]].mean(), abs=1e-5
        )


def test_codes_are_a_binary_search():
    values = np.append(
        np.random.default_rng(0).normal(size=500).round(1), [np.nan, np.inf, -np.inf]
    )
    for edges in (np.empty(0), np.array([0.0]), np.linspace(-3, 3.1, 62).round(1)):
        expected = (np.searchsorted(edges, values) + 1) * ~np.isnan(values)
        assert coded(values, False, edges).tolist() == expected.tolist()
