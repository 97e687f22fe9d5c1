"""The AUC criteria: local, semi-global and global.

A row's score for class `j` is that class's mass share in its leaf. The weighted mean over pairs of
classes is a sum of one two-class AUC per class `j`: its *positives* are the share of class `j`,
and its *negatives* the shares of the other classes, each times the weight of its pair with `j`.

A formula gets the left child's masses and then the right's. A bound gets two such cuts, one after
the other, and is at least the score of every cut between them.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numba import uint64

from skewtree.costs.matrix import Costs
from skewtree.criteria.base import NOISE, CompiledCriterion, Criterion
from skewtree.criteria.separations import total_of
from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import compiled_formula, inlined

#: Shares this close, relatively, are the same score.
_TIE = 1e-12
#: The index of a ranking has this many steps for each leaf, so that most hold no score.
_STEPS = 16


@inlined
def is_above(first: float, second: float) -> float:
    """1 if the first score is higher, 0 if it is lower, and 1/2 for a tie."""
    return 0.5 * (first > second * (1 + _TIE)) + 0.5 * (first >= second * (1 - _TIE))


# The local criterion's parameters are three k x k matrices, for the weight of a pair of classes:
# a constant, a factor for the product of their masses, and a factor for the first one's mass.


@inlined
def _pair_weight(parameters: Floats, k: int, a: int, b: int, mass_a: float, mass_b: float) -> float:
    at, by_mass = a * k + b, 2 * k * k
    weight = parameters[at] + parameters[k * k + at] * mass_a * mass_b
    return weight + parameters[by_mass + at] * mass_a + parameters[by_mass + b * k + a] * mass_b


def local(masses: Floats, k: int, parameters: Floats) -> float:
    left, right = total_of(masses, 0, k), total_of(masses, k, k)
    rise = weights = 0.0
    for a in range(k if left > 0 and right > 0 else 0):
        mass_a = masses[a] + masses[k + a]
        sign = is_above(masses[a] / left, masses[k + a] / right) - 0.5
        for b in range(k if mass_a > 0 else 0):
            mass_b = masses[b] + masses[k + b]
            if b != a and mass_b > 0:
                weight = _pair_weight(parameters, k, a, b, mass_a, mass_b)
                rise += weight * sign * (masses[a] / mass_a - masses[b] / mass_b)
                weights += weight
    return rise / weights if weights > 0 else 0.0


def local_bound(masses: Floats, k: int, parameters: Floats) -> float:
    rise = weights = 0.0
    for a in range(k):
        mass_a = masses[a] + masses[k + a]
        for b in range(a if mass_a > 0 else 0):
            mass_b = masses[b] + masses[k + b]
            if mass_b > 0:
                weight = _pair_weight(parameters, k, a, b, mass_a, mass_b)
                one_way = masses[2 * k + a] / mass_a - masses[b] / mass_b
                rise += weight * max(one_way, masses[2 * k + b] / mass_b - masses[a] / mass_a) / 2
                weights += weight
    return rise / weights if weights > 0 else 0.0


def ranking_of(leaf_masses: Floats, rates: Floats) -> Floats:
    """The parameters of the whole-tree formulas, for a tree whose leaves have these masses.

    `rates[j, l]` turns mass of class `l` into the negatives of class `j`, or for `l = j` into its
    positives. After the number of leaves come `_factors` of the rates, and the rates. Then each
    class has the leaves' scores in ascending order, the negatives below each, the positives from
    each up, and an index: how many scores lie before each of some equal steps of their root.
    """
    (n_leaves, k), classes = leaf_masses.shape, np.arange(len(rates))[:, None]
    scores = shares_of(leaf_masses).T
    order = scores.argsort(axis=1)
    positives, negatives = positives_and_negatives(leaf_masses, rates)
    size, n_steps = n_leaves + 1, _STEPS * (n_leaves + 1)
    packed = np.zeros((k, 3 + _STEPS, size))
    packed[:, 0, :-1], packed[:, 0, -1] = scores[classes, order], np.inf
    packed[:, 1, 1:] = negatives.T[classes, order].cumsum(axis=1)
    packed[:, 2, -2::-1] = positives.T[classes, order[:, ::-1]].cumsum(axis=1)
    after = (np.sqrt(scores) * (n_steps - 2)).astype(np.int64) + 1 + classes * n_steps
    counts = np.bincount(after.ravel(), minlength=k * n_steps).reshape(k, n_steps)
    packed[:, 3:] = counts.cumsum(axis=1).reshape(k, _STEPS, size)
    return np.concatenate(([n_leaves], *_factors(rates), rates.ravel(), packed.ravel()))


def shares_of(masses: Floats) -> Floats:
    return masses / np.maximum(masses.sum(axis=-1, keepdims=True), 1e-300)


def _factors(rates: Floats) -> Floats:
    """`a` and `b` with `rates[j, l] = a[j] * b[l]` off the diagonal, or -1 if there are none.

    Unless pairs are weighted by cost they exist, and one sum over the classes then serves for all.
    """
    k, present = len(rates), np.flatnonzero(rates.diagonal())
    if len(present) >= 3 and rates[np.ix_(present[:3], present[:3])].all():
        first, second, third = present[:3]
        a, b = rates[:, first].copy(), rates[first].copy()
        a[first] = rates[second, first] * rates[first, third] / rates[second, third]
        b[first] = rates[first, third] * rates[second, first] / rates[second, third]
        b /= b[first]
        wrong = np.abs(np.outer(a, b) - rates) > 1e-14 * rates
        if np.count_nonzero(wrong) == np.count_nonzero(wrong.diagonal()):
            return np.array([a, b])
    return np.full((2, k), -1.0)


def positives_and_negatives(masses: Floats, rates: Floats) -> tuple[Floats, Floats]:
    return masses * rates.diagonal(), masses @ (rates * (1 - np.eye(len(rates)))).T


@inlined
def _first_from(ranking: Floats, k: int, j: int, score: float) -> int:
    """The first place in the ranking of class `j` with at least this score. The last holds inf."""
    size = int(ranking[0]) + 1
    start = 1 + (2 + k) * k + (3 + _STEPS) * size * j
    step = start + 3 * size + int(sqrt(min(score, 1.0)) * (_STEPS * size - 2))
    low, high = start + int(ranking[uint64(step)]), start + int(ranking[uint64(step + 1)])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if ranking[uint64(middle)] < score else (low, middle)
    return low + int(ranking[uint64(low)] < score)


@inlined
def _among_others(
    ranking: Floats, k: int, j: int, score: float, own: float, p: float, n: float
) -> tuple[float, float]:
    """The negatives of class `j` below a score and its positives above it, ties counting half.

    Left out is the leaf being split, which has the score `own`, and `p` and `n` of them.
    """
    size, higher = uint64(ranking[0] + 1), is_above(score, own)
    low = high = uint64(_first_from(ranking, k, j, score * (1 - _TIE)))
    if ranking[low] <= score * (1 + _TIE):
        high = uint64(_first_from(ranking, k, j, score * (1 + _TIE) + 1e-300))
    below = (ranking[low + size] + ranking[high + size]) / 2
    above = (ranking[low + size + size] + ranking[high + size + size]) / 2
    return below - n * higher, above - p * (1 - higher)


@inlined
def _factored(ranking: Floats, k: int, masses: Floats, first: int) -> float:
    """The sum of the `k` masses from `first`, each times its factor `b`."""
    total = 0.0
    for j in range(k):
        total += ranking[1 + k + j] * masses[first + j]
    return total


@inlined
def _sides(
    ranking: Floats, k: int, j: int, masses: Floats, first: int, factored: float
) -> tuple[float, float]:
    """The positives and negatives of class `j` among the `k` masses from `first`."""
    rates, own = 1 + (2 + j) * k, masses[first + j]
    if ranking[1] >= 0:
        return ranking[rates + j] * own, ranking[1 + j] * (factored - ranking[1 + k + j] * own)
    negatives = 0.0
    for other in range(k):
        negatives += (other != j) * ranking[rates + other] * masses[first + other]
    return ranking[rates + j] * own, negatives


def whole_tree(masses: Floats, k: int, ranking: Floats) -> float:
    left, right = total_of(masses, 0, k), total_of(masses, k, k)
    of_left, of_right = _factored(ranking, k, masses, 0), _factored(ranking, k, masses, k)
    rise = 0.0
    # With two classes, each one's AUC against the other is the same number.
    for j in range(int(k == 2), k if left > 0 and right > 0 else 0):
        if masses[j] + masses[k + j] == 0:
            continue
        p_left, n_left = _sides(ranking, k, j, masses, 0, of_left)
        p_right, n_right = _sides(ranking, k, j, masses, k, of_right)
        p, n, own = p_left + p_right, n_left + n_right, (masses[j] + masses[k + j]) / (left + right)
        first, second = masses[j] / left, masses[k + j] / right
        below, above = _among_others(ranking, k, j, own, own, p, n)
        left_below, left_above = _among_others(ranking, k, j, first, own, p, n)
        right_below, right_above = _among_others(ranking, k, j, second, own, p, n)
        rise += p_left * (left_below - below) + n_left * (left_above - above)
        rise += p_right * (right_below - below) + n_right * (right_above - above)
        rise += (is_above(first, second) - 0.5) * (p_left * n_right - p_right * n_left)
    return 2 * rise if k == 2 else rise


def whole_tree_bound(masses: Floats, k: int, ranking: Floats) -> float:
    """Each child is given the best standing that any share in its range could have."""
    least_left, most_right = total_of(masses, 0, k), total_of(masses, k, k)
    most_left, least_right = total_of(masses, 2 * k, k), total_of(masses, 3 * k, k)
    of_low, of_high = _factored(ranking, k, masses, 0), _factored(ranking, k, masses, 2 * k)
    of_right = _factored(ranking, k, masses, k)
    rise = 0.0
    for j in range(k):
        if masses[j] + masses[k + j] == 0:
            continue
        p_low, n_low = _sides(ranking, k, j, masses, 0, of_low)
        p_high, n_high = _sides(ranking, k, j, masses, 2 * k, of_high)
        p, n = _sides(ranking, k, j, masses, k, of_right)
        p, n, own = p + p_low, n + n_low, (masses[j] + masses[k + j]) / (least_left + most_right)
        # A share is highest with the most of its class and the least of the others.
        left_least, left_most = masses[j], masses[2 * k + j]
        right_least, right_most = masses[3 * k + j], masses[k + j]
        left_top = _share(left_most, least_left - left_least)
        right_top = _share(right_most, least_right - right_least)
        left_foot = _share(left_least, most_left - left_most)
        right_foot = _share(right_least, most_right - right_most)
        below, above = _among_others(ranking, k, j, own, own, p, n)
        left_below = _at_best(ranking, k, j, left_top, own, n, True) - below
        right_below = _at_best(ranking, k, j, right_top, own, n, True) - below
        left_above = _at_best(ranking, k, j, left_foot, own, p, False) - above
        right_above = _at_best(ranking, k, j, right_foot, own, p, False) - above
        rise += p * right_below + (p_high if left_below > right_below else p_low) * (
            left_below - right_below
        )
        rise += n * right_above + (n_high if left_above > right_above else n_low) * (
            left_above - right_above
        )
        rise += max(p_high * n - p * n_low, p * n_high - p_low * n) / 2
    return rise


@inlined
def _at_best(
    ranking: Floats, k: int, j: int, score: float, own: float, held: float, below: bool
) -> float:
    """One half of `_among_others`, ties counting in full. The leaf being split has `held` of it."""
    size = int(ranking[0]) + 1
    score = score * (1 + 2 * _TIE) + 1e-300 if below else score * (1 - 2 * _TIE)
    place = _first_from(ranking, k, j, score) + (size if below else 2 * size)
    return ranking[uint64(place)] - held * ((own < score) == below)


@inlined
def _share(own: float, others: float) -> float:
    return own / (own + max(others, 0.0)) if own > 0 else 0.0


@dataclass(frozen=True)
class AUC(Criterion):
    """`pairs` weighs the pairs of classes: "plain", "by_size" or "by_cost"."""

    pairs: str = "plain"

    def __post_init__(self) -> None:
        self.require(self.pairs in ("plain", "by_size", "by_cost"), "pairs are by_size or by_cost")

    def pair_factors(self, costs: Costs) -> Floats:
        """The three matrices that `_pair_weight` reads, in terms of masses."""
        k = len(costs.matrix)
        per_mass = 1 / np.where(costs.class_costs > 0, costs.class_costs, np.inf)
        factors = np.zeros((3, k, k))
        if self.pairs == "plain":
            factors[0] = 1
        elif self.pairs == "by_size":
            factors[1] = np.outer(per_mass, per_mass)
        else:
            factors[2] = per_mass[:, None] * costs.regret
        return factors


@dataclass(frozen=True)
class LocalAUC(AUC):
    """The AUC of a split on its own node's rows, less one half.

    Parameters
    ----------
    pairs : {"plain", "by_size", "by_cost"}, default="plain"
        How pairs of classes are weighted, where there are more than two.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.LocalAUC(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "auc_local"

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(local_bound) if len(costs.matrix) > 2 else None
        return CompiledCriterion(
            compiled_formula(local), self.pair_factors(costs), True, True, NOISE, bound
        )


@dataclass(frozen=True)
class WholeTreeAUC(AUC):
    """The rise in the whole table's AUC, with all other rows in their current leaves."""

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(whole_tree_bound) if len(costs.matrix) > 2 else None
        # One row changing places with one other moves a large table's AUC very little.
        return CompiledCriterion(
            compiled_formula(whole_tree), np.empty(0), True, True, NOISE / 100, bound
        )

    def within_a_node(self) -> Criterion:
        return LocalAUC(self.pairs)

    def rates(self, costs: Costs, class_masses: Floats) -> Floats:
        """See `ranking_of`."""
        constant, by_product, by_mass = self.pair_factors(costs)
        by_mass = by_mass * class_masses[:, None]
        weights = constant + by_product * np.outer(class_masses, class_masses) + by_mass + by_mass.T
        weights *= np.outer(class_masses > 0, class_masses > 0) * (1 - np.eye(len(weights)))
        shares = weights / (weights.sum() or 1) + np.eye(len(weights))
        return shares / np.where(class_masses > 0, class_masses, np.inf)


@dataclass(frozen=True)
class SemiGlobalAUC(WholeTreeAUC):
    """The rise in the whole table's AUC, with nodes split depth first, left first.

    Parameters
    ----------
    pairs : {"plain", "by_size", "by_cost"}, default="plain"
        How pairs of classes are weighted, where there are more than two.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.SemiGlobalAUC(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "auc_semi_global"


@dataclass(frozen=True)
class GlobalAUC(WholeTreeAUC):
    """The rise in the whole table's AUC. Each round makes the best split of any leaf.

    Parameters
    ----------
    pairs : {"plain", "by_size", "by_cost"}, default="plain"
        How pairs of classes are weighted, where there are more than two.

    Examples
    --------
    >>> tree = st.TreeClassifier(criterion=st.criteria.GlobalAUC(), max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    name = "auc_global"
