"""Actions that are not classes, and limits on how often one is taken: their checks and words."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs, amount, decision_position
from skewtree.data.schema import spelling
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.output import aligned
from skewtree.tree.wording import quoted

MOST_ACTIONS = 100


def parse_actions(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    listed = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(listed, list | tuple) or not all(isinstance(a, str) and a for a in listed):
        raise SkewtreeError(f"actions must be a list of names, not {given!r}.")
    if not 2 <= len({each.strip().casefold() for each in listed}) == len(listed) <= MOST_ACTIONS:
        raise SkewtreeError(
            f"actions must be from 2 to {MOST_ACTIONS} different names, not {listing(listed)}."
        )
    return tuple(listed)


def parse_capacity(given: Any) -> tuple[tuple[Any, float], ...]:
    if not isinstance(given, Mapping | None):
        raise SkewtreeError(f"capacity must map actions to shares of the rows, not {given!r}.")
    for name, share in (given or {}).items():
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise SkewtreeError(
                f"capacity[{name!r}] must be a share from 0 to 1, not {share!r}. For 200 cases of "
                "a day's 5,000, give 0.04."
            )
    return tuple((name, float(share)) for name, share in (given or {}).items())


def capacities(
    capacity: Sequence[tuple[Any, float]], classes: Sequence[Any], actions: Sequence[Any]
) -> Floats:
    """The largest share of the rows for each decision."""
    shares = np.ones(len(actions or classes))
    for name, share in capacity:
        shares[decision_position(name, classes, actions, "capacity")] = share
    if shares.max() < 1:
        raise SkewtreeError(
            "capacity limits every decision. Leave one free to take the other rows."
        )
    return shares


def price_table(costs: Costs, classes: Sequence[Any]) -> list[list[str]]:
    """A header, and a line for each class."""
    cells = [[quoted(c), *map(amount, own)] for c, own in zip(classes, costs.matrix, strict=True)]
    return [["truth \\ action", *map(quoted, costs.actions)], *cells]


def action_lines(costs: Costs, classes: Sequence[Any], risk: int) -> list[str]:
    """The prices as a table, and with two classes the probabilities at which each action wins."""
    names = [quoted(action) for action in costs.actions]
    table = aligned(price_table(costs, classes), {0}).splitlines()
    lines = ["Each row has its own costs. On average:"] * (costs.kind == "rows")
    lines += [line.removeprefix("  ") for line in table]
    if len(classes) != 2:
        return lines
    ranges = sorted(zip(*winning_ranges(costs, risk), names, strict=True))
    subject = f"P({quoted(classes[risk])})"
    for low, high, name in (each for each in ranges if each[0] < each[1]):
        span = f"between {low:.3g} and {high:.3g}"
        span = f"below {high:.3g}" if low == 0 else f"above {low:.3g}" if high == 1 else span
        where = "everywhere" if (low, high) == (0, 1) else f"where {subject} is {span}"
        lines.append(f"{name} is cheapest {where}.")
    return lines


def winning_ranges(costs: Costs, risk: int) -> tuple[Floats, Floats]:
    """For two classes: between which probabilities of `risk` each action is the cheapest."""
    start, slope = costs.matrix[1 - risk], costs.matrix[risk] - costs.matrix[1 - risk]
    ahead, gaining = start[:, None] - start, slope[:, None] - slope
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = -ahead / gaining
    low = np.where(gaining < 0, crossing, np.where((gaining == 0) & (ahead > 0), 1, 0)).max(axis=1)
    return np.maximum(low, 0), np.where(gaining > 0, crossing, 1).min(axis=1).clip(max=1)


def idle_action_notices(costs: Costs, has_capacity: bool) -> list[str]:
    """A notice for each action that is the cheapest under no probabilities."""
    from scipy.optimize import linprog

    regret, notices = costs.regret / (costs.regret.max() or 1), []
    for place, action in enumerate(costs.actions if costs.kind != "rows" else ()):
        # The most by which it can beat all the others, over all probabilities.
        behind = regret[:, place] - np.delete(regret, place, axis=1).T
        k, ones = len(regret), np.ones((len(behind), 1))
        limits = [*[(0, 1)] * k, (None, None)]
        found = linprog(
            [0] * k + [-1], np.hstack([behind, ones]), 0 * ones[:, 0], [[1] * k + [0]], [1], limits
        )
        if -found.fun <= 1e-9:
            then = "is taken only where a capacity runs out" if has_capacity else "is never taken"
            notices.append(
                f"Under these costs {spelling(action)!r} is never the cheapest action, whatever "
                f"the "
                f"probabilities, so it {then}."
            )
    return notices
