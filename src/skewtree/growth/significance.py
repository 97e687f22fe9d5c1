"""The test for a link between a split's branches and the target. It gives `-ln p`.

That cannot underflow, as `p` does on a large table.
"""

from math import erfc, lgamma, log, sqrt
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import inlined, step
from skewtree.search.row_sums import Channels, SumLayout

_TINY = 1e-300
#: From here `erfc(sqrt(x))` is close to underflow, and its asymptote is right to five digits.
_FAR = 600.0


class LinkTest(NamedTuple):
    """Where the test finds its quantities among a node's sums."""

    regression: bool
    masses: Channels
    squares: Channels
    counts: Channels

    @classmethod
    def of(cls, layout: SumLayout, regression: bool) -> LinkTest:
        return cls(regression, layout.masses, layout.squared_masses, layout.counts)

    def scratch(self) -> Floats:
        return np.empty((2, len(self.masses.units)))


@inlined
def _read(channels: Channels, sums: Integers, j: int) -> float:
    return sums[channels.start + j] * channels.units[j]


@step
def chi_square_neg_log_p(statistic: float, freedom: int) -> float:
    """With `a = freedom / 2` and `x = statistic / 2`, the tail is a finite sum.

    Its terms are `exp(-x) x^(b - 1) / Gamma(b)` for `b = a, a - 1, ...` down to 1 or 3/2, and for
    an odd freedom also `erfc(sqrt(x))`. They are added up as multiples of the first.
    """
    x, a = max(statistic / 2, _TINY), freedom / 2
    if freedom == 1 and x < _FAR:
        return -log(erfc(sqrt(x)))
    first, term, total = (a - 1) * log(x) - x - lgamma(a), 1.0, 0.0
    while a >= 1:
        total += term
        a -= 1
        term *= a / x if a else 0.0
    if a:  # `term` is now the leading term of erfc's asymptote
        ratio = erfc(sqrt(x)) * np.exp(x) * sqrt(np.pi * x) if x < _FAR else 1 - 0.5 / x
        total += term * ratio
    return max(-first - log(total), 0.0)


@inlined
def _of_classes(
    test: LinkTest, children: Integers, node: Integers, effect: float, scratch: Floats
) -> float:
    """The likelihood-ratio test of independence, or G-test."""
    k, rows_a_unit, class_rows = len(test.masses.units), scratch[0], scratch[1]
    n_rows, n_classes, n_branches, statistic = 0.0, 0, 0, 0.0
    for j in range(k):
        # A class counts as the equal rows that would be as informative as its unequal masses.
        mass = _read(test.masses, node, j)
        rows_a_mass = min(
            mass / max(_read(test.squares, node, j), _TINY),
            _read(test.counts, node, j) / max(mass, _TINY),
        )
        rows_a_unit[j], class_rows[j] = test.masses.units[j] * rows_a_mass / effect, 0.0
        for child in range(len(children)):
            class_rows[j] += children[child, test.masses.start + j] * rows_a_unit[j]
        n_rows, n_classes = n_rows + class_rows[j], n_classes + (class_rows[j] > 0)
    for child in range(len(children)):
        size = 0.0
        for j in range(k):
            size += children[child, test.masses.start + j] * rows_a_unit[j]
        n_branches += size > 0
        for j in range(k):
            rows = children[child, test.masses.start + j] * rows_a_unit[j]
            if rows > 0:
                statistic += 2 * rows * log(rows / max(size * class_rows[j] / n_rows, _TINY))
    return chi_square_neg_log_p(statistic, max((n_classes - 1) * (n_branches - 1), 1))


@inlined
def _of_means(test: LinkTest, children: Integers, node: Integers, effect: float) -> float:
    """The likelihood-ratio test of equal means, for normal errors."""
    weight = total = squares = within = 0.0
    n_branches = 0
    for child in range(len(children)):
        own_weight = _read(test.masses, children[child], 0)
        own_total = _read(test.masses, children[child], 1)
        own_squares = _read(test.masses, children[child], 2)
        if own_weight > 0:
            within += max(own_squares - own_total * own_total / own_weight, 0.0)
            weight, total, squares = weight + own_weight, total + own_total, squares + own_squares
            n_branches += 1
    rows = _read(test.masses, node, 0) * weight / _read(test.squares, node, 0)
    left = within / max(squares - total * total / max(weight, _TINY), _TINY)
    freedom = max(n_branches - 1, 1)
    statistic = -max(rows / effect - freedom - 1, 0.0) * log(min(max(left, 1e-12), 1.0))
    return chi_square_neg_log_p(statistic, freedom)


@step
def neg_log_p(
    test: LinkTest, children: Integers, node: Integers, effect: float, scratch: Floats
) -> float:
    """For one split, from its children's sums and all the sums of its node.

    `effect` is the design effect: how many of the rows are worth one independent row.
    """
    if test.regression:
        return _of_means(test, children, node, effect)
    return _of_classes(test, children, node, effect, scratch)
