"""The student's kernels: a node's histogram of soft masses, and each column's best cut of it.

A cut is a *mask*: bit `c` says whether rows with code `c` go to the second child. A line of masses
has one for each class, then 1 for a real row, then padding.
"""

from math import log

import numpy as np
from numba import float32, int64, uint64

from skewtree.auto.binning import N_CODES
from skewtree.auto.lanes import LANES, add_line, aligned_zeros
from skewtree.auto.vector_math import quick_log
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel

#: Columns are counted so many at a time, whose sums stay in the cache.
_TOGETHER = 8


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
    histogram = aligned_zeros(len(codes), N_CODES, masses.shape[1])
    _accumulate(codes, rows, masses, by_position, histogram)
    return histogram


@kernel
def _accumulate(
    codes: Array, rows: Array, masses: Floats, by_position: bool, histogram: Floats
) -> None:
    size, source = masses.strides[0], int64(masses.ctypes.data)
    target, step = int64(histogram.ctypes.data), histogram.strides[0]
    for first in range(0, len(codes), _TOGETHER):
        left, start, lines = len(codes) - first, target + step * first, codes[first:]
        for i in range(len(rows)):
            row = rows[i]
            own = source + size * (i if by_position else int64(row))
            if size == 8 * LANES:  # the usual width, without a loop over it
                for column in range(_TOGETHER):
                    if column < left:
                        add_line(
                            start + 8 * LANES * (N_CODES * column + lines[column, row]),
                            own,
                            8 * LANES,
                        )
                continue
            for column in range(left if left < _TOGETHER else _TOGETHER):
                add_line(start + step * column + size * lines[column, row], own, size)


def divided(line: Array, rows: Array, mask: int) -> tuple[Array, Array]:
    """The rows of a cut's two children, still in their order."""
    sides = np.empty((2, len(rows)), dtype=np.uint32)
    count = _divide(line, rows, mask, sides)
    return sides[0, : len(rows) - count].copy(), sides[1, :count].copy()


@kernel
def _divide(line: Array, rows: Array, mask: int, sides: Array) -> int:
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        sides[0, uint64(i - count)] = sides[1, uint64(count)] = row
        count += (mask >> line[row]) & 1
    return count


@kernel
def add_losses(rows: Array, masses: Floats, rates: Floats, losses: Floats) -> None:
    """Add to each of these rows' `losses` its masses times the `rates` of their classes."""
    for i in range(len(rows)):
        row, loss = rows[i], 0.0
        for j in range(len(rates)):
            loss += masses[row, j] * rates[j]
        losses[row] += loss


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
def keeps_order(
    first: float, second: float, total: Floats, sign: int, low: float, high: float
) -> bool:
    """Whether both children's shares of the second class are in range, and in the right order.

    `first` and `second` are the two classes' masses in the first child.
    """
    before = second / (first + second)
    after = (total[1] - second) / (total[0] + total[1] - first - second)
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


@inlined
def _rough_entropies(firsts: Floats, total: Floats, k: int, count: int, rough: Floats) -> None:
    """`_entropies` of the first `count` columns of `firsts`, in float32, into `rough[0]`."""
    for i in range(count):
        rough[0, i], rough[1, i], rough[2, i] = 0, 1e-20, 1e-20
    for j in range(k):
        whole = total[j]
        for i in range(count):
            rough[1, i] += float32(abs(firsts[j, i]))
            rough[2, i] += float32(abs(whole - firsts[j, i]))
    for j in range(k):
        whole = total[j]
        for i in range(count):
            own, rest = float32(abs(firsts[j, i])), float32(abs(whole - firsts[j, i]))
            rough[0, i] -= own * quick_log(own / rough[1, i]) + rest * quick_log(rest / rough[2, i])


@kernel
def scan(
    histogram: Floats, total: Floats, k: int, nominal: Flags, monotone_signs: Integers,
    low: float, high: float, least: float,
    gains: Floats, masks: Integers, firsts: Floats, order: Integers, keys: Floats, rough: Floats,
) -> None:  # fmt: skip
    """Each column's best cut by entropy with `least` real rows a side. The last 4 are scratch.

    Logarithms are most of the work. So rough ones pick the cut, and only its gain is exact.
    """
    before = _entropies(total, total, k)
    for column in range(len(histogram)):
        sums, count, is_nominal, any_missing = histogram[column], 0, nominal[column], False
        for code in range(N_CODES):
            is_held = sums[code, k] > 0.5
            for j in range(0 if is_held else k):
                is_held |= sums[code, j] > 1e-9
            order[uint64(count)] = code
            if code or is_nominal:
                count += is_held
            else:
                any_missing = is_held
        if is_nominal:
            _order_levels(sums, total, k, count, order, keys)
        # Missing values of an ordered column go first, or else with the second child.
        for side in range(1 + any_missing):
            n_cuts, best, lowest = count - 1 + side, -1, np.inf
            for j in range(k + 1):
                running = 0.0 if side or is_nominal else sums[0, j]
                for i in range(n_cuts):
                    running += sums[uint64(order[i]), j]
                    firsts[j, i] = running
            _rough_entropies(firsts, total, k, n_cuts, rough)
            for i in range(n_cuts):
                if (
                    rough[0, i] < lowest
                    and least <= firsts[k, i] <= total[k] - least
                    and (
                        low < 0
                        or keeps_order(
                            firsts[0, i], firsts[1, i], total, monotone_signs[column], low, high
                        )
                    )
                ):
                    best, lowest = i, rough[0, i]
            if best < 0:
                continue
            for j in range(k):
                keys[j] = firsts[j, best]
            gain = before - _entropies(keys, total, k)
            if gain <= gains[column]:
                continue
            # Codes that no row has are cut in the middle.
            upto = (order[best] + order[best + 1] - 1) >> 1 if best + 1 < count else N_CODES - 1
            mask = -1 if is_nominal else (-2 << upto) | side
            for i in range(best + 1 if is_nominal else 0):
                mask &= ~(1 << order[i])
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
