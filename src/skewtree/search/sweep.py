"""The best cut in a sequence of cumulative sums, by branch and bound.

The sequence may be a column's bins, its sorted values or its ordered levels. Any cut between two
positions has left-hand masses inside the box that the sums at those positions span. A convex score
is highest at a corner of that box, so most ranges are ruled out without scoring their cuts.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import call_formula, inlined, step
from skewtree.search.row_sums import ROWS
from skewtree.search.scoring import (
    SCORE_TIE,
    SplitParams,
    added_entropy,
    allowed,
    gain_of,
    impurity_mass,
    node_impurity,
    read_cut,
)

_LOW, _HIGH = 1, 2


class SweepScratch(NamedTuple):
    #: Three cuts, each as left masses and then right: the one being scored, and a range's two ends.
    masses: Floats
    gains: Floats
    ranges: Integers
    children: Integers
    labelling: Floats


class Cuts(NamedTuple):
    """Cut `i` has the left child `sums[i] - held`; the right one is the rest of `total`."""

    sums: Integers
    last: int
    held: Integers
    total: Integers
    node: int
    least_rows: int
    #: The sign of the column's monotone constraint.
    sign: int


def new_scratch(n_classes: int, width: int, capacity: int) -> SweepScratch:
    return SweepScratch(
        np.empty((3, 2 * n_classes)),
        np.empty(capacity + 1),
        np.empty((2 * capacity + 2, 2), dtype=np.int64),
        np.empty((2, width), dtype=np.int64),
        np.empty((3, n_classes)),
    )


@inlined
def _best_inside(
    split_params: SplitParams, k: int, masses: Floats, impurity: float, mass: float
) -> float:
    """A bound on the gain of cuts between a range's ends, which are left to the caller."""
    if split_params.bound:
        return call_formula(
            split_params.bound, masses[_LOW].ctypes.data, k, split_params.parameters
        )
    best = -np.inf
    for corner in range(2 if k == 2 else 1):
        for j in range(k):
            # Two classes: the range's rows of one class go left. More: they are all left out.
            moved = k == 2 and j == corner
            masses[0, j] = masses[_HIGH if moved else _LOW, j]
            masses[0, k + j] = masses[_HIGH if moved or k != 2 else _LOW, k + j]
        best = max(best, gain_of(split_params, k, masses, impurity, mass))
    return best


@step
def _best_by_class(
    split_params: SplitParams, masses: Floats, impurity: float, mass: float
) -> float:
    """A tighter bound for many classes, at the price of two impurities for each.

    Mass times a concave impurity is superadditive. So the children can be taken apart into a share
    for each class of the range, holding that class's rows, which do best all on one side.
    """
    k, inside, after = len(split_params.mass_units), 0.0, 0.0
    left_mass = right_mass = 0.0
    for j in range(k):
        masses[0, j], masses[0, k + j] = masses[_LOW, j], masses[_HIGH, k + j]
        inside += masses[_HIGH, j] - masses[_LOW, j]
        left_mass, right_mass = left_mass + masses[0, j], right_mass + masses[0, k + j]
    left, right = (
        impurity_mass(split_params, k, masses, 0, 0),
        impurity_mass(split_params, k, masses, 0, k),
    )
    entropy_table, to_left, to_right = split_params.entropy_table, 0.0, 0.0
    if entropy_table.logs:  # entropy is a sum over classes, of which only one changes
        to_left = left + right + added_entropy(entropy_table, left_mass, 0, inside)
        to_right = left + right + added_entropy(entropy_table, right_mass, 0, inside)
    for added in range(k):
        share = (masses[_HIGH, added] - masses[_LOW, added]) / inside
        if share > 0 and entropy_table.logs:
            after += share * min(
                to_left - added_entropy(entropy_table, masses[_LOW, added], added, inside),
                to_right - added_entropy(entropy_table, masses[_HIGH, k + added], added, inside),
            )
        elif share > 0:
            for j in range(k):
                masses[0, j] = masses[_LOW, j] + inside * (j == added)
                masses[0, k + j] = masses[_HIGH, k + j] + inside * (j == added)
            to_left = impurity_mass(split_params, k, masses, 0, 0) + right
            after += share * min(to_left, left + impurity_mass(split_params, k, masses, 0, k))
    return (impurity - after) / mass


@inlined
def _sweep(
    split_params: SplitParams,
    k: int,
    cuts: Cuts,
    floor: float,
    ceilings: Floats,
    scratch: SweepScratch,
) -> tuple[int, float, float]:
    sums, last, held, total = cuts.sums, cuts.last, cuts.held, cuts.total
    masses, gains, ranges = scratch.masses, scratch.gains, scratch.ranges
    fewest, most = held[ROWS] + cuts.least_rows, held[ROWS] + total[ROWS] - cuts.least_rows
    impurity, mass = node_impurity(split_params, k, total, masses)
    best, best_score, best_gain = 0, 0.0, 0.0
    floor *= 1 - 2 * SCORE_TIE

    # A range this short is quicker to go through than to bound. Bins must each get a ceiling.
    short = (
        1
        if len(ceilings) > 0
        else last
        if not split_params.convex
        else 12
        if split_params.bound
        else 4
    )
    crowded = 4 if split_params.entropy_table.logs else 8 * k

    # Ranges are opened widest first, so the floor rises early. The first two are only the ends.
    ranges[0, 0], ranges[0, 1] = 0, 0
    ranges[1, 0], ranges[1, 1] = last, last
    ranges[2, 0], ranges[2, 1] = 0, last
    taken, waiting = 2 * int(short == last > 1), 3
    while taken < waiting:
        low, high = ranges[uint64(taken), 0], ranges[uint64(taken), 1]
        taken += 1
        first, stop = low, low + 1
        if low < high:
            below, up_to = sums[uint64(low), ROWS], sums[uint64(high), ROWS]
            if up_to < fewest or below > most or up_to == below:
                continue
            first, stop, ceiling = low + 1, high, np.inf
            if split_params.convex and (high - low > short or len(ceilings) > 0):
                divisor = min(
                    read_cut(split_params, k, sums, low, held, total, masses, _LOW),
                    read_cut(split_params, k, sums, high, held, total, masses, _HIGH),
                )
                ceiling = _best_inside(split_params, k, masses, impurity, mass)
                # A bin with many rows is worth a closer look before it is sorted.
                closer = (
                    k > 2
                    and not split_params.direct
                    and high - low == 1
                    and up_to - below > crowded
                )
                if closer and ceiling >= floor * divisor:
                    ceiling = min(ceiling, _best_by_class(split_params, masses, impurity, mass))
                ceiling = max(ceiling, max(gains[uint64(low)], gains[uint64(high)]))
                if ceiling <= split_params.noise or ceiling + split_params.noise < floor * divisor:
                    continue
                ceiling = (ceiling + split_params.noise) / divisor
            if high - low > short:
                first = (low + high) >> 1
                stop = first + 1
                ranges[uint64(waiting), 0], ranges[uint64(waiting), 1] = low, first
                ranges[uint64(waiting + 1), 0], ranges[uint64(waiting + 1), 1] = first, high
                waiting += 2
            elif len(ceilings) > 0:
                ceilings[high] = max(ceilings[high], ceiling)
        for at in range(first, stop):
            divisor = read_cut(split_params, k, sums, at, held, total, masses, 0)
            gain = gains[uint64(at)] = gain_of(split_params, k, masses, impurity, mass)
            if not (gain >= floor * divisor and gain > split_params.noise and low < high):
                continue
            score = gain / divisor
            lower_tie = at < best and score >= best_score * (1 - SCORE_TIE)
            if score <= best_score * (1 + SCORE_TIE) and not lower_tie:
                continue
            if not fewest <= sums[at, ROWS] <= most:
                continue
            if split_params.avoid or len(split_params.monotone_signs):
                children = scratch.children
                for channel in range(sums.shape[1]):
                    children[0, channel] = sums[at, channel] - held[channel]
                    children[1, channel] = total[channel] - children[0, channel]
                if not allowed(split_params, cuts.node, cuts.sign, children, scratch.labelling):
                    continue
            best, best_score, best_gain = at, score, gain
            floor = max(floor, score * (1 - 2 * SCORE_TIE))
    return best, best_score, best_gain


@inlined
def sweep(
    split_params: SplitParams, cuts: Cuts, floor: float, ceilings: Floats, scratch: SweepScratch
) -> tuple[int, float, float]:
    """The best of the cuts `1:last`, its score and its gain; cut 0 if none reaches `floor`.

    If `ceilings` is not empty, `ceilings[i]` is raised to the best score that a cut between `i - 1`
    and `i` could have, where that might reach the floor.
    """
    k = len(split_params.mass_units)
    if k == 2:  # the same code, compiled with its loops over classes unrolled
        return _sweep(split_params, 2, cuts, floor, ceilings, scratch)
    return _sweep(split_params, k, cuts, floor, ceilings, scratch)
