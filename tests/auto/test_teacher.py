"""The teacher's quick arithmetic against plain NumPy."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from skewtree.auto import ensemble
from skewtree.auto.log_odds import loss_and_gaps
from skewtree.auto.randomized_trees import RandomizedTrees, TreeGrower, TreeParams
from skewtree.auto.synthetic_rows import KernelMap, nearest, synthetic_rows
from skewtree.auto.tasks import Tasks
from skewtree.runtime.threads import Threads


def log_odds(k, n_rows):
    """Scores of two models, from the tiny to the absurd, their probabilities, and the truth."""
    random = np.random.default_rng(k)
    sizes = 10.0 ** random.uniform(-3, 2.5, n_rows)
    scores = (random.normal(size=(2, 1 if k == 2 else k, n_rows)) * sizes).astype(np.float32)
    truth = random.integers(0, k, n_rows) == np.arange(k == 2, k)[:, None]
    chances = expit(scores.astype(float)) if k == 2 else softmax(scores.astype(float), axis=1)
    return scores, chances, truth.astype(np.float32)


@pytest.mark.parametrize("k", [2, 5])
def test_the_log_loss_and_its_gradient(k):
    scores, chances, truth = log_odds(k, 1001)
    weights = np.random.default_rng(0).random((2, 1001), dtype=np.float32)
    loss, gaps = loss_and_gaps(scores, truth, weights, 0.02)
    right = abs(chances - 1 + truth)[:, 0] if k == 2 else (chances * truth).sum(axis=1)
    assert loss == pytest.approx(-(weights * np.log(right + 0.02)).sum(), rel=1e-6)
    assert gaps == pytest.approx((chances - truth) * weights[:, None], abs=1e-6)


@pytest.mark.parametrize("k", [2, 5])
def test_boostings_slopes_and_its_sample(k):
    scores, chances, truth = log_odds(k, 9001)
    random = np.random.default_rng(0)
    weights, trains = random.random(9001, dtype=np.float32), random.random((2, 9001)) < 0.75
    targets, (curvature, seen) = np.empty_like(scores), np.empty((2, 2, 9001), dtype=np.float32)
    ensemble._slopes(scores, truth, weights, trains, True, targets, curvature, seen)
    curved = ((chances * (1 - chances)).sum(axis=1) * 2 / (k - 1) + 0.02) * weights
    sizes = (abs(targets).sum(axis=1) + curved / 2) * trains
    assert targets == pytest.approx((truth - chances) * weights, abs=1e-6)
    assert curvature == pytest.approx(curved, abs=1e-6)
    assert seen == pytest.approx(np.minimum(2500 * sizes.T / sizes.sum(axis=1), 0.7).T, abs=1e-5)


def test_trees_that_are_applied_together_add_up_but_for_skipped_rows():
    random, ones = np.random.default_rng(0), np.ones((1, 900), dtype=np.float32)
    codes = random.integers(0, 64, (5, 900)).astype(np.uint8)
    grower = TreeGrower(codes, np.arange(5) == 0, 2, 2, 0)
    targets = random.normal(size=(1, 2, 900)).astype(np.float32)
    tree_params = [TreeParams(3, 2, 1.0, depth, depth == 3) for depth in (3, 30)]
    trees = grower.grow(0.7 * ones, ones, targets, tree_params)

    def walked(root, row):
        node = 0
        while (child := trees.nodes[root + node, 1]) != node:
            column, _, low, width = trees.nodes[root + node].tolist()
            node = child + ((int(codes[column, row]) - low) % 256 <= width)
        return trees.values[root + node]

    each = np.array([[walked(root, row) for row in range(900)] for root in (0, trees.sizes[0])])
    apart, unseen, twice = (np.zeros((count, 2, 900), np.float32) for count in (2, 1, 1))
    trees.add_to(apart, codes)
    trees.add_to(unseen, codes, grower.seen)
    RandomizedTrees.joined([trees, trees]).add_to(twice, codes)
    assert apart.tolist() == each.swapaxes(1, 2).tolist()
    assert pytest.approx((each * ~grower.seen[:, :, None]).sum(axis=0), abs=1e-6) == unseen[0].T
    assert pytest.approx(2 * each.sum(axis=0), abs=1e-6) == twice[0].T


def test_neighbours_are_the_nearest_others_and_then_those_of_the_class():
    random = np.random.default_rng(0)
    points = random.integers(0, 6, (700, 3)).astype(np.float32)  # with ties and duplicates
    labels = np.where(np.arange(700) < 6, 2, random.integers(0, 2, 700))
    rows, pool = np.arange(700), np.arange(0, 700, 2)
    distances = ((points[:, None] - points[pool]) ** 2).sum(axis=2) + 1e6 * (rows[:, None] == pool)
    found = nearest(points, labels, rows, pool, 5)
    for kind, own in enumerate([distances, distances + 1e3 * (labels[:, None] != labels[pool])]):
        assert found[:, kind].tolist() == pool[own.argsort(axis=1, kind="stable")[:, :5]].tolist()


def test_kernel_features_give_the_gaussian_kernel_of_the_landmarks():
    points = np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32)
    mapped = KernelMap(points, stretch := np.array([1, 2, 3, 0], dtype=np.float32))
    distances = (((points[:, None] - points) * stretch) ** 2).sum(axis=2)
    features = mapped(points) @ mapped.whitening
    assert features @ features.T == pytest.approx(np.exp(-distances / distances.mean()), abs=2e-3)


def test_synthetic_values_are_ones_that_the_column_has_and_spread_like_them():
    random = np.random.default_rng(0)
    values = random.normal(size=(2, 300))
    points, labels = values.T.astype(np.float32), np.arange(300) % 2
    values[0, :30], values[0, 30] = np.nan, np.inf
    rows = synthetic_rows(values, points, labels, np.ones(300), np.ones(2, bool), 9000, random)
    assert all(np.isin(new[new == new], old).all() for new, old in zip(rows, values, strict=True))
    assert np.isnan(rows[0]).mean() == pytest.approx(0.1, abs=0.02)
    quantiles = [np.quantile(each[1], [0.1, 0.5, 0.9]) for each in (rows, values)]
    assert quantiles[0] == pytest.approx(quantiles[1], abs=0.1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_task_runs_once_and_a_failure_reaches_the_caller(n_jobs):
    tasks, calls = Tasks(), []
    first = tasks.add(lambda: calls.append(1) or 20)
    second = tasks.add(lambda: first() + first() + 2)
    tasks.run(Threads(n_jobs))
    assert (second(), calls) == (42, [1])
    tasks.add(tasks.add(lambda: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        tasks.run(Threads(n_jobs))
