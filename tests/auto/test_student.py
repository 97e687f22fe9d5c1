"""The student's search and the teacher's trees against their definitions."""

from functools import cache

import numpy as np
import pytest
from scipy.special import entr
from sklearn.tree import DecisionTreeRegressor

from skewtree.auto.binning import coding_for
from skewtree.auto.features import Features
from skewtree.auto.objective import Objective
from skewtree.auto.randomized_trees import TreeParams, grow_rough_tree
from skewtree.auto.split_graph import Limits, SplitGraph, shape_of
from skewtree.auto.student import search
from skewtree.auto.teacher import TeacherOutput


def small_problem(seed, k):
    random = np.random.default_rng(seed)
    values = random.integers(0, 3, (3, 400)).astype(float)
    masses = random.dirichlet(np.full(k, 0.5), (3, 3, 3))[tuple(values.astype(int))]
    coding = coding_for(values, np.zeros(400, dtype=int), np.ones(400), np.zeros(3, dtype=int))
    taught = TeacherOutput(values, coding.codes(values), coding, None, 0, 0, None)
    objective = Objective(masses.sum(axis=0), 1 - np.eye(k), np.ones(k), None)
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

        list(search(graph, np.inf))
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

    for gain, cut in graph.ideas(graph.root):
        line = values[cut.feature]
        best = max(entropy(line >= 0) - entropy(line <= c) - entropy(line > c) for c in (0, 1))
        assert gain == pytest.approx(best / entropy(line >= 0))


def test_a_rough_tree_with_every_column_is_a_regression_tree():
    random = np.random.default_rng(0)
    codes, y = random.integers(1, 40, (4, 500)).astype(np.uint8), random.normal(size=(500, 2))
    tree_params, targets = TreeParams(4, 4, 5, 1e-12, False), np.column_stack([y, np.ones(500)])
    tree = grow_rough_tree(
        codes, np.zeros(4, dtype=bool), targets, np.arange(500), tree_params, 1, np.zeros(4)
    )
    predicted = np.zeros((500, 2))
    tree.add_to(predicted, np.ascontiguousarray(codes.T), tree.sums[:, :2] / tree.sums[:, 2:])
    assert predicted == pytest.approx(
        DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(codes.T, y).predict(codes.T)
    )
