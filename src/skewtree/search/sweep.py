"""The best cut in a sequence of running sums, by branch and bound.

The sequence may be a column's bins, its sorted values or its ordered levels. Any cut between two
lines of it has left-hand masses inside the box that those lines span. A convex score is highest
at a corner of that box, so most ranges are ruled out without being opened.
"""

from math import log2
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.compiling import call_formula, inlined, step
from skewtree.search.labelling import Labelling, label_of
from skewtree.search.ledger import MASSES, ROWS

#: Scores this close, relatively, are equal: the first column wins, then the lowest cut.
SCORE_TIE = 1e-10


class Judge(NamedTuple):
    """How a cut is scored and which cuts are allowed. See `Scorer` for the first six."""

    formula: int
    parameters: int
    direct: bool
    convex: bool
    noise: float
    bound: int
    ratio: bool
    least_rows: int
    mass_units: Floats
    #: Whether children must get different labels, and if so the priors of the nodes searched.
    avoid: bool
    labelling: Labelling
    priors: Floats


class Scratch(NamedTuple):
    #: Lines: the left child's masses then the right's; the node's; a range's two ends.
    masses: Floats
    gains: Floats
    ranges: Integers
    children: Integers
    labelling: Floats


def new_scratch(n_classes: int, width: int, capacity: int) -> Scratch:
    return Scratch(
        np.empty((4, 2 * n_classes)),
        np.empty(capacity + 1),
        np.empty((2 * capacity + 2, 2), dtype=np.int64),
        np.empty((2, width), dtype=np.int64),
        np.empty((3, n_classes)),
    )


@inlined
def _impurity_mass(judge: Judge, k: int, masses: Floats, line: int, first: int) -> float:
    """Mass times impurity. The masses are turned into shares."""
    total = 0.0
    for j in range(k):
        total += masses[line, first + j]
    if total <= 0:
        return 0.0
    for j in range(k):
        masses[line, first + j] /= total
    shares = masses.ctypes.data + line * masses.strides[0] + 8 * first
    return total * call_formula(judge.formula, shares, k, judge.parameters)


@inlined
def _gain(judge: Judge, k: int, masses: Floats, impurity: float, mass: float) -> float:
    """The gain of the children in `masses[0]`, which it uses up."""
    if judge.direct:
        return call_formula(judge.formula, masses.ctypes.data, k, judge.parameters)
    after = _impurity_mass(judge, k, masses, 0, 0) + _impurity_mass(judge, k, masses, 0, k)
    return (impurity - after) / mass


@step
def _split_information(left: float, right: float) -> float:
    if left <= 0 or right <= 0:
        return 0.0
    first, second = left / (left + right), right / (left + right)
    return -first * log2(first) - second * log2(second)


@inlined
def _read_cut(
    judge: Judge,
    k: int,
    sums: Integers,
    at: int,
    held: Integers,
    total: Integers,
    masses: Floats,
    line: int,
) -> float:
    """Put a cut's masses in `masses[line]`, and give what its gain is divided by."""
    left_mass = right_mass = 0.0
    for j in range(k):
        left = sums[at, MASSES + j] - held[MASSES + j]
        masses[line, j] = left * judge.mass_units[j]
        masses[line, k + j] = (total[MASSES + j] - left) * judge.mass_units[j]
        left_mass += masses[line, j]
        right_mass += masses[line, k + j]
    return _split_information(left_mass, right_mass) if judge.ratio else 1.0


@inlined
def _best_inside(judge: Judge, k: int, masses: Floats, impurity: float, mass: float) -> float:
    """A bound on the gain of cuts between the ends in `masses[2]` and `masses[3]`.

    With two classes the ends themselves are left to the caller.
    """
    if judge.bound:
        return call_formula(judge.bound, masses[2].ctypes.data, k, judge.parameters)
    best = -np.inf
    for corner in range(2 if k == 2 else 1):
        for j in range(k):
            # Two classes: the range's rows of one class go left. More: they are all left out.
            moved = k == 2 and j == corner
            masses[0, j] = masses[3 if moved else 2, j]
            masses[0, k + j] = masses[3 if moved or k != 2 else 2, k + j]
        best = max(best, _gain(judge, k, masses, impurity, mass))
    return best


@step
def _labels_differ(judge: Judge, node: int, total: Integers, scratch: Scratch) -> bool:
    """Whether the left child in `scratch.children[0]` and its sibling get different labels."""
    children, prior = scratch.children, judge.priors[node]
    for channel in range(children.shape[1]):
        children[1, channel] = total[channel] - children[0, channel]
    left = label_of(judge.labelling, children[0], prior, scratch.labelling)
    return left != label_of(judge.labelling, children[1], prior, scratch.labelling)


@inlined
def _sweep(
    judge: Judge,
    k: int,
    node: int,
    sums: Integers,
    last: int,
    held: Integers,
    total: Integers,
    floor: float,
    ceilings: Floats,
    scratch: Scratch,
) -> tuple[int, float, float]:
    masses, gains, ranges = scratch.masses, scratch.gains, scratch.ranges
    fewest, most = held[ROWS] + judge.least_rows, held[ROWS] + total[ROWS] - judge.least_rows
    mass = 0.0
    for j in range(k):
        masses[1, j] = total[MASSES + j] * judge.mass_units[j]
        mass += masses[1, j]
    impurity = 0.0 if judge.direct else _impurity_mass(judge, k, masses, 1, 0)
    best, best_score, best_gain = 0, 0.0, 0.0
    floor *= 1 - 2 * SCORE_TIE

    # Ranges are opened widest first, so the floor rises early. The first two are only the ends.
    ranges[0, 0], ranges[0, 1] = 0, 0
    ranges[1, 0], ranges[1, 1] = last, last
    ranges[2, 0], ranges[2, 1] = 0, last
    taken, waiting = 0, 3
    while taken < waiting:
        low, high = ranges[taken, 0], ranges[taken, 1]
        taken += 1
        if low < high:
            if sums[high, ROWS] < fewest or sums[low, ROWS] > most:
                continue
            if sums[high, ROWS] == sums[low, ROWS]:
                continue
            ceiling = np.inf
            if judge.convex and (high - low > (8 if judge.bound else 3) or len(ceilings) > 0):
                divisor = min(
                    _read_cut(judge, k, sums, low, held, total, masses, 2),
                    _read_cut(judge, k, sums, high, held, total, masses, 3),
                )
                ceiling = _best_inside(judge, k, masses, impurity, mass)
                ceiling = max(ceiling, max(gains[low], gains[high]))
                if ceiling <= judge.noise or ceiling + judge.noise < floor * divisor:
                    continue
                ceiling = (ceiling + judge.noise) / divisor
            if high - low == 1:
                if len(ceilings) > 0:
                    ceilings[high] = max(ceilings[high], ceiling)
                continue
        at = (low + high) // 2
        divisor = _read_cut(judge, k, sums, at, held, total, masses, 0)
        gain = gains[at] = _gain(judge, k, masses, impurity, mass)
        if low == high:
            continue
        ranges[waiting, 0], ranges[waiting, 1] = low, at
        ranges[waiting + 1, 0], ranges[waiting + 1, 1] = at, high
        waiting += 2
        score = gain / divisor
        if not (gain > judge.noise and score >= floor and fewest <= sums[at, ROWS] <= most):
            continue
        if score <= best_score * (1 + SCORE_TIE) and (
            at > best or score < best_score * (1 - SCORE_TIE)
        ):
            continue
        if judge.avoid:
            for channel in range(sums.shape[1]):
                scratch.children[0, channel] = sums[at, channel] - held[channel]
            if not _labels_differ(judge, node, total, scratch):
                continue
        best, best_score, best_gain = at, score, gain
        floor = max(floor, score * (1 - 2 * SCORE_TIE))
    return best, best_score, best_gain


@step
def sweep(
    judge: Judge,
    node: int,
    sums: Integers,
    last: int,
    held: Integers,
    total: Integers,
    floor: float,
    ceilings: Floats,
    scratch: Scratch,
) -> tuple[int, float, float]:
    """The best of the lines `1:last`, its score and its gain; line 0 if none reaches `floor`.

    The left child of line `i` is `sums[i] - held`. If `ceilings` is not empty, `ceilings[i]` is
    raised to the best score that a cut between lines `i - 1` and `i` could have, where that
    might reach the floor.
    """
    k = len(judge.mass_units)
    if k == 2:  # the same code, compiled with its loops over classes unrolled
        return _sweep(judge, 2, node, sums, last, held, total, floor, ceilings, scratch)
    return _sweep(judge, k, node, sums, last, held, total, floor, ceilings, scratch)
