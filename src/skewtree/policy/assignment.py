"""The cheapest decisions for groups of rows, such as leaves, within each decision's capacity."""

from collections import deque

import numpy as np

from skewtree.policy.plan import Plan
from skewtree.runtime.arrays import Floats, Integers
from skewtree.tree.structure import TIE


def assigned(
    plan: Plan, values: Floats, regrets: Floats, shares: Floats, ordered: bool
) -> Integers:
    """A decision for each group, from its probabilities, its regrets and its share of the weight.

    If it is to be `ordered`, or can be at no loss, each decision gets one range of probabilities.
    """
    capacity, cheapest = plan.capacity * (1 + TIE), regrets.argmin(axis=1)
    if plan.sought >= 0:
        others = np.where(np.arange(regrets.shape[1]) == plan.sought, np.inf, regrets).argmin(
            axis=1
        )
        gains = np.column_stack([values[:, plan.sought] * shares + 1e-15, 0 * shares])
        order = np.array([1, capacity[plan.sought]])
        return np.where(
            _by_probability(values[:, plan.sought], gains, shares, order), plan.sought, others
        )
    fits = (np.bincount(cheapest, shares, len(capacity)) <= capacity).all()
    if values.shape[1] == 2 and (ordered or not (plan.by_row_costs or fits)):
        order = np.argsort(plan.regret[0] - plan.regret[1], kind="stable")
        return order[_by_probability(values[:, 1], regrets[:, order], shares, capacity[order])]
    return cheapest if fits else _by_integer_program(regrets, shares, capacity)


def _by_probability(scores: Floats, regrets: Floats, shares: Floats, capacity: Floats) -> Integers:
    """`in_order` for groups that are in no order yet. Those with one score go together."""
    order = np.argsort(scores, kind="stable")
    is_new = np.append(True, np.diff(scores[order]) > TIE * scores[order][1:])
    starts, labels = np.flatnonzero(is_new), np.empty(len(scores), dtype=np.int64)
    sums = (np.add.reduceat(each[order], starts) for each in (regrets, shares))
    labels[order] = in_order(*sums, capacity)[is_new.cumsum() - 1]  # type: ignore[call-arg]
    return labels


def in_order(regrets: Floats, shares: Floats, capacity: Floats) -> Integers:
    """The cheapest way to give each decision in turn the next run of groups, which may be empty."""
    below, n = np.append(0, shares.cumsum()), len(shares)
    best, starts = np.append(0, np.full(n, np.inf)), []
    for own, most in zip(regrets.T, capacity, strict=True):
        spent = np.append(0, own.cumsum())
        earliest = np.searchsorted(below, below - most - 1e-12).tolist()
        before, window, start = (best - spent).tolist(), deque[int](), []
        for stop in range(n + 1):  # the cheapest start in a window that only moves on
            while window and before[window[-1]] >= before[stop]:
                window.pop()
            window.append(stop)
            while window[0] < earliest[stop]:
                window.popleft()
            start.append(window[0])
        best = np.array(before)[start] + spent
        starts.append(start)
    labels, stop = np.empty(n, dtype=np.int64), n
    for label, start in reversed(list(enumerate(starts))):
        labels[start[stop] : stop], stop = label, start[stop]
    return labels


def _by_integer_program(regrets: Floats, shares: Floats, capacity: Floats) -> Integers:
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import eye, kron

    n, width = regrets.shape
    one_each = LinearConstraint(kron(eye(n), np.ones((1, width))), 1, 1)
    # The solver may pass a limit by its tolerance of 1e-6, so these are in units of a millionth.
    within = LinearConstraint(kron(shares[None] * 1e6, eye(width)), 0, capacity * 1e6)
    costs = (regrets / (abs(regrets).max() or 1)).ravel()
    found = milp(
        costs,
        integrality=1,
        bounds=(0, 1),
        constraints=[one_each, within],
        options={"node_limit": 2000},
    )
    return found.x.reshape(n, width).argmax(axis=1)
