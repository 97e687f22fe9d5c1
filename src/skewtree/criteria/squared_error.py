"""The criterion of regression trees. A child is its weight, weighted sum and sum of squares."""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.criteria.base import Criterion, Scorer
from skewtree.runtime.arrays import Floats
from skewtree.runtime.compiling import compiled_formula, inlined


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
    `sqrt(weight * scatter) / 2` of their share of the range's, which leaves four corners to try.
    """
    left_weight, left_sum, right_weight, right_sum = sums[0], sums[1], sums[9], sums[10]
    weight, total = sums[6] - sums[0], sums[7] - sums[1]
    if weight <= 0:
        return inf
    # The margin covers the rounding of both differences.
    scatter = max(sums[8] - sums[2] - total * total / weight, 0.0) + 1e-12 * (sums[8] + sums[11])
    apart = (left_weight + weight) * _between(left_weight, left_sum, weight, total) + scatter
    bound = apart / (sums[6] + right_weight) + _between(sums[6], sums[7], right_weight, right_sum)
    if left_weight <= 0 or right_weight <= 0:
        return bound
    reach, best = sqrt(weight * scatter) / 2, 0.0
    for corner in range(4):
        taken, shift = corner & 1, reach if corner & 2 else -reach
        moved = taken * total + shift
        best = max(
            best,
            _between(
                left_weight + taken * weight,
                left_sum + moved,
                right_weight + (1 - taken) * weight,
                right_sum + total - moved,
            ),
        )
    return min(bound, best)


@dataclass(frozen=True)
class SquaredError(Criterion):
    """The fall in the variance of the target."""

    name = "squared_error"

    def scorer(self, costs: Costs) -> Scorer:
        formula, bound = compiled_formula(squared_error), compiled_formula(squared_error_bound)
        return Scorer(formula, np.empty(0), True, True, 0.0, bound, squared_error_multiway)
