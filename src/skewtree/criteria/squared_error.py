"""The criterion of regression trees. A child is its weight, weighted sum and sum of squares."""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.criteria.base import CompiledCriterion, Criterion
from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import compiled_formula, inlined


@inlined
def _between(left_weight: float, left_sum: float, right_weight: float, right_sum: float) -> float:
    """The fall in variance. It goes by the gap between the means, which loses no digits."""
    if left_weight <= 0 or right_weight <= 0:
        return 0.0
    weight, gap = left_weight + right_weight, left_sum / left_weight - right_sum / right_weight
    return gap * gap * (left_weight / weight) * (right_weight / weight)


def squared_error(sums: Floats, k: int, _: Floats) -> float:
    return _between(sums[0], sums[1], sums[3], sums[4])


def squared_error_multiway(sums: Floats, k: int, _: Floats) -> float:
    weight = total = between = 0.0
    for child in range(int(sums[0])):
        own_weight, own_sum = sums[1 + 3 * child], sums[2 + 3 * child]
        between += (weight + own_weight) * _between(weight, total, own_weight, own_sum)
        weight, total = weight + own_weight, total + own_sum
    return between / weight


def squared_error_bound(sums: Floats, k: int, _: Floats) -> float:
    """The lower of two bounds on a cut that takes some of a range's rows.

    At best those rows cost nothing on either side. And by Cauchy and Schwarz their sum is within
    `sqrt(weight * scatter) / 2` of their share of the range's, so the best is at one of its ends.
    """
    left, inside, right = sums[0], sums[6] - sums[0], sums[9]
    if inside <= 0:
        return inf
    total, whole = sums[7] - sums[1], sums[6] + right
    # The margin covers the rounding of every difference here.
    scatter = max(sums[8] - sums[2] - total * total / inside, 0.0) + 1e-12 * (sums[8] + sums[11])
    # With sums taken about the node's mean, a cut gains its left sum squared over both weights.
    mean = (sums[7] + sums[10]) / whole
    low, high = sums[1] - left * mean, sums[7] - sums[6] * mean
    apart = scatter + (high - low) ** 2 / inside
    apart += (low * low / left if left > 0 else 0.0) + (high * high / right if right > 0 else 0.0)
    if left <= 0 or right <= 0:
        return apart / whole
    reach = sqrt(inside * scatter) / 2
    at_low = (abs(low) + reach) ** 2 / (left * (inside + right))
    return min(apart / whole, max(at_low, (abs(high) + reach) ** 2 / (sums[6] * right)))


@dataclass(frozen=True)
class SquaredError(Criterion):
    """The fall in the variance of the target."""

    name = "squared_error"

    def scorer(self, costs: Costs) -> CompiledCriterion:
        formula, bound = compiled_formula(squared_error), compiled_formula(squared_error_bound)
        return CompiledCriterion(
            formula, np.empty(0), True, True, 0.0, bound, squared_error_multiway
        )
