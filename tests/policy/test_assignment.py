"""Decisions within a capacity, against trying every assignment."""

from itertools import product

import numpy as np
import pytest

from skewtree.policy.assignment import assigned, in_order
from skewtree.policy.plan import Plan


def problem(seed):
    random = np.random.default_rng(seed)
    capacity = random.permutation([1.0, random.uniform(0.1, 0.5), random.uniform(0, 0.9)])
    return random.random((7, 3)), random.dirichlet(np.ones(7)), capacity


def least(regrets, shares, capacity, allowed=lambda _: True):
    ways = (np.array(each) for each in product(range(3), repeat=7) if allowed(each))
    fitting = (way for way in ways if (np.bincount(way, shares, 3) <= capacity + 1e-12).all())
    return min(regrets[np.arange(7), way].sum() for way in fitting)


@pytest.mark.parametrize("seed", range(6))
def test_runs_in_order_are_the_cheapest_that_fit(seed):
    regrets, shares, capacity = problem(seed)
    labels = in_order(regrets, shares, capacity)
    assert (np.diff(labels) >= 0).all()
    assert (np.bincount(labels, shares, 3) <= capacity + 1e-12).all()
    best = least(regrets, shares, capacity, lambda way: list(way) == sorted(way))
    assert regrets[np.arange(7), labels].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_leaves_in_no_order_get_the_cheapest_decisions_that_fit(seed):
    regrets, shares, capacity = problem(seed)
    labels = assigned(Plan(np.eye(3), capacity, True), np.ones((7, 3)) / 3, regrets, shares, False)
    assert regrets[np.arange(7), labels].sum() == pytest.approx(
        least(regrets, shares, capacity), rel=1e-3
    )
