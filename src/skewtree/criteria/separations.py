"""Criteria that score how far apart a split puts the classes: Hellinger distance and twoing.

A formula gets the left child's masses and then the right's. A bound gets two such cuts, and is at
least the score of every cut between them. A multiway formula gets the number of children first.
"""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.criteria.base import NOISE, CompiledCriterion, Criterion
from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import compiled_formula, inlined, step


@inlined
def total_of(masses: Floats, first: int, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += masses[first + j]
    return total


@inlined
def _gap(own: float, all_own: float, others: float, all_others: float) -> float:
    return (sqrt(own / all_own) - sqrt(max(others, 0.0) / all_others)) ** 2


@step
def _hellinger(masses: Floats, first: int, k: int, n_children: int) -> float:
    """The distance for the class that is best told from the rest."""
    best = 0.0
    for j in range(1 if k == 2 else k):
        own = others = distance = 0.0
        for child in range(n_children):
            own += masses[first + child * k + j]
            others += _without(masses, first + child * k, k, j)
        for child in range(n_children if own > 0 and others > 0 else 0):
            at = first + child * k
            distance += _gap(masses[at + j], own, _without(masses, at, k, j), others)
        best = max(best, distance)
    return sqrt(best)


@inlined
def _without(masses: Floats, first: int, k: int, j: int) -> float:
    """Summed afresh: a difference would leave rounding error, which the root magnifies."""
    return total_of(masses, first, j) + total_of(masses, first + j + 1, k - j - 1)


def hellinger(masses: Floats, k: int, _: Floats) -> float:
    return _hellinger(masses, 0, k, 2)


def hellinger_multiway(masses: Floats, k: int, _: Floats) -> float:
    return _hellinger(masses, 1, k, int(masses[0]))


def hellinger_bound(masses: Floats, k: int, _: Floats) -> float:
    best = 0.0
    for j in range(k):
        own, others = (
            masses[j] + masses[k + j],
            _without(masses, 0, k, j) + _without(masses, k, k, j),
        )
        for corner in range(2 if own > 0 and others > 0 else 0):
            mine, theirs = 2 * k * corner, 2 * k * (1 - corner)
            left = _gap(masses[mine + j], own, _without(masses, theirs, k, j), others)
            best = max(
                best,
                left + _gap(masses[mine + k + j], own, _without(masses, theirs + k, k, j), others),
            )
    return sqrt(best)


def twoing(masses: Floats, k: int, _: Floats) -> float:
    left, right, spread = total_of(masses, 0, k), total_of(masses, k, k), 0.0
    for j in range(k if left > 0 and right > 0 else 0):
        spread += abs(masses[j] / left - masses[k + j] / right)
    return left * right / (left + right) ** 2 * spread * spread / 4 if spread else 0.0


def twoing_bound(masses: Floats, k: int, _: Floats) -> float:
    """Twoing is `(sum |left_j - share_j left|)^2 / (4 left right)`; each part takes its extreme."""
    least, most = total_of(masses, 0, k), total_of(masses, 2 * k, k)
    product = min(least * total_of(masses, k, k), most * total_of(masses, 3 * k, k))
    mass, spread = least + total_of(masses, k, k), 0.0
    for j in range(k):
        share, inside = (masses[j] + masses[k + j]) / mass, masses[2 * k + j] - masses[j]
        spread += max(
            masses[2 * k + j] - share * (least + inside), share * (most - inside) - masses[j]
        )
    return spread * spread / (4 * product) if product > 0 else inf


@dataclass(frozen=True)
class Hellinger(Criterion):
    """The distance between how two classes divide among the children. Class skew cannot move it.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.Hellinger(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "hellinger"
    priority_power = 2

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(hellinger_bound) if len(costs.matrix) > 2 else None
        return CompiledCriterion(
            compiled_formula(hellinger), np.empty(0), True, True, NOISE, bound, hellinger_multiway
        )


@dataclass(frozen=True)
class Twoing(Criterion):
    """The best split for the two superclasses into which it best sorts the classes.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.Twoing(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "twoing"

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(twoing_bound) if len(costs.matrix) > 2 else None
        return CompiledCriterion(compiled_formula(twoing), np.empty(0), True, True, NOISE, bound)
