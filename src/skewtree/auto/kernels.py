"""The student's kernels: a node's histogram of soft masses, and each column's best cut of it.

A cut is a *mask*: bit `c` says whether rows with code `c` go to the second child. A line of masses
has one for each class, then 1 for a real row, then padding.
"""

from math import log

import numpy as np
from numba import int64

from skewtree.auto.binning import N_CODES
from skewtree.auto.lanes import LANES, add_line
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel


def padded(*columns: Floats) -> Floats:
    """The columns side by side, with zeros to a multiple of the lanes."""
    parts = [each[:, None] if each.ndim == 1 else each for each in columns]
    ends = np.cumsum([each.shape[1] for each in parts]).tolist()
    block = np.zeros((len(parts[0]), ends[-1] + -ends[-1] % LANES))
    for each, end in zip(parts, ends, strict=True):
        block[:, end - each.shape[1] : end] = each
    return block


def histogram_of(codes: Array, rows: Array, masses: Floats, by_position: bool = False) -> Floats:
    """`codes` has a line per column; `masses` one per row or, `by_position`, per item of `rows`."""
    histogram = np.zeros((len(codes), N_CODES, masses.shape[1]))
    _accumulate(codes, rows, masses, by_position, histogram)
    return histogram


@kernel
def _accumulate(
    codes: Array, rows: Array, masses: Floats, by_position: bool, histogram: Floats
) -> None:
    size, source = masses.strides[0], int64(masses.ctypes.data)
    target, step = int64(histogram.ctypes.data), histogram.strides[0]
    for first in range(0, len(codes), 8):  # a few columns at a time, whose sums stay in the cache
        lines = codes[first : first + 8]
        for i in range(len(rows)):
            row = rows[i]
            own = source + size * (i if by_position else int64(row))
            for column in range(len(lines)):
                add_line(target + step * (first + column) + size * lines[column, row], own, size)


def divided(line: Array, rows: Array, mask: int) -> tuple[Array, Array]:
    sides = np.empty((2, len(rows)), dtype=np.uint32)
    count = _divide(line, rows, mask, sides)
    return sides[0, : len(rows) - count].copy(), sides[1, :count].copy()


@kernel
def _divide(line: Array, rows: Array, mask: int, sides: Array) -> int:
    count = 0
    for i in range(len(rows)):
        sides[0, i - count] = sides[1, count] = rows[i]
        count += (mask >> line[rows[i]]) & 1
    return count


@inlined
def _x_log_x(x: float) -> float:
    return x * log(x) if x > 1e-12 else 0.0


@inlined
def _entropies(first: Floats, total: Floats, k: int) -> float:
    """Mass times entropy, summed over a child and its sibling."""
    own = rest = value = 0.0
    for j in range(k):
        part, other = first[j], total[j] - first[j]
        own, rest = own + part, rest + other
        value -= _x_log_x(part) + _x_log_x(other)
    return value + _x_log_x(own) + _x_log_x(rest)


@kernel
def leaf_loss(
    masses: Floats, regret: Floats, weight: Floats, spent: float, by_cost: float, by_entropy: float
) -> float:
    """See `Objective.leaf`. `regret` has a line for each class and a column for each decision."""
    least, paid = np.inf, 0.0
    for decision in range(regret.shape[1]):
        cost = 0.0
        for j in range(len(weight)):
            cost += masses[j] * regret[j, decision]
        least = min(least, cost)
    for j in range(len(weight)):
        paid += spent * masses[j] * weight[j]
    return by_entropy * _entropies(masses, masses, len(weight)) + by_cost * (least + paid)


@kernel
def side_sums(histogram: Floats, mask: int, total: Floats, sides: Floats) -> None:
    """The sums of a cut's two children, from its feature's histogram."""
    for j in range(len(total)):
        second = 0.0
        for code in range(N_CODES):
            second += histogram[code, j] * (mask >> code & 1)
        sides[0, j], sides[1, j] = max(total[j] - second, 0.0), max(second, 0.0)


@kernel
def keeps_order(first: Floats, total: Floats, sign: int, low: float, high: float) -> bool:
    """Whether both children's shares of the second class are in range, and in the right order."""
    before = first[1] / (first[0] + first[1])
    after = (total[1] - first[1]) / (total[0] + total[1] - first[0] - first[1])
    return low <= before <= high and low <= after <= high and sign * (after - before) >= 0


@inlined
def _order_levels(
    sums: Floats, total: Floats, k: int, count: int, order: Integers, keys: Floats
) -> None:
    """Sort levels along the way in which the most telling one differs from the node."""
    node_mass, anchor, anchor_mass, furthest = 0.0, 0, 1.0, -1.0
    for j in range(k):
        node_mass += total[j]
    for turn in range(2):
        for i in range(count):
            mass = score = 0.0
            for j in range(k):
                mass += sums[order[i], j]
            mass += 1e-12
            for j in range(k):
                gap = sums[order[i], j] / mass - total[j] / node_mass
                score += gap * (
                    sums[anchor, j] / anchor_mass - total[j] / node_mass if turn else gap * mass
                )
            if turn == 0 and score > furthest:
                anchor, anchor_mass, furthest = order[i], mass, score
            at, code = i, order[i]
            while turn and at and keys[at - 1] > score:
                keys[at], order[at] = keys[at - 1], order[at - 1]
                at -= 1
            keys[at], order[at] = score, code


@kernel
def scan(
    histogram: Floats, total: Floats, k: int, nominal: Flags, monotone_signs: Integers,
    low: float, high: float, least: float,
    gains: Floats, masks: Integers, first: Floats, order: Integers, keys: Floats,
) -> None:  # fmt: skip
    """Each column's best cut by entropy with `least` real rows a side. The last 3 are scratch."""
    before = _entropies(total, total, k)
    for column in range(len(histogram)):
        sums, count = histogram[column], 0
        for code in range(0 if nominal[column] else 1, N_CODES):
            mass = 0.0
            for j in range(k + 1):
                mass += sums[code, j]
            order[count] = code
            count += mass > 1e-9
        any_missing = False
        for j in range(k + 1):
            any_missing |= sums[0, j] > 1e-9
        if nominal[column]:
            _order_levels(sums, total, k, count, order, keys)
        for side in range(2 if not nominal[column] and any_missing else 1):
            # Missing values of an ordered column go first, or else with the second child.
            mask = -1 if side or nominal[column] else -2
            for j in range(k + 1):
                first[j] = sums[0, j] * (mask == -2)
            for i in range(count if side else count - 1):
                for j in range(k + 1):
                    first[j] += sums[order[i], j]
                mask &= ~(1 << order[i])
                if not nominal[column]:  # codes that no row has are cut in the middle
                    upto = (order[i] + order[i + 1] - 1) // 2 if i + 1 < count else N_CODES - 1
                    mask = (-2 << upto) | side
                if first[k] < least or total[k] - first[k] < least:
                    continue
                gain = before - _entropies(first, total, k)
                if gain > gains[column] and (
                    low < 0 or keeps_order(first, total, monotone_signs[column], low, high)
                ):
                    gains[column], masks[column] = gain, mask


@kernel
def combine(first: Floats, second: Floats, choice: int, losses: Floats, choices: Integers) -> None:
    """Lower `losses[i]`, the best with `i + 1` leaves, to what two children can reach together."""
    for a in range(min(len(losses) - 1, len(first))):
        if first[a] == np.inf:
            break
        for b in range(min(len(losses) - 1 - a, len(second))):
            if first[a] + second[b] < losses[a + b + 1] - 1e-9:
                losses[a + b + 1] = first[a] + second[b]
                choices[a + b + 1, 0], choices[a + b + 1, 1] = choice, a + 1
