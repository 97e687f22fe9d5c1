"""Quick randomised trees on codes, with a vector in each leaf, for the teacher's ensembles.

They are never shown, so they give up exactness for being grown whole in one compiled call.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.auto.binning import N_CODES
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel

_COLUMN, _CHILD, _LOW, _WIDTH = range(4)


class TreeParams(NamedTuple):
    """How a tree grows."""

    columns_tried: int
    max_depth: int
    least_rows: int
    #: Added to a leaf's weight, so that light leaves say little.
    ridge: float
    #: Whether each column offers one cut drawn at random, rather than its best.
    random_cuts: bool


class RandomizedTree(NamedTuple):
    #: A row goes to the second child if `code - low`, wrapped to a byte, is at most `width`.
    nodes: Array
    #: Each node's sums of the targets, and last its weight.
    sums: Floats
    depth: int

    def add_to(self, totals: Floats, codes: Array, values: Floats) -> None:
        """Add the line of `values` for each row's leaf. `codes` has a line per row."""
        _add_leaf_values(
            self.nodes, self.depth, codes, values, totals, np.empty(64, dtype=np.uint32)
        )


def grow_rough_tree(
    codes: Array,
    nominal: Flags,
    targets: Floats,
    rows: Array,
    tree_params: TreeParams,
    seed: int,
    importances: Floats,
) -> RandomizedTree:
    """`codes` has a line per column. `targets` holds a row's weighted targets, then its weight."""
    size = min(2 * len(rows) // tree_params.least_rows, 2 << min(tree_params.max_depth, 30)) + 2
    nodes, sums = np.zeros((size, 4), dtype=np.uint32), np.zeros((size, targets.shape[1]))
    spans, histogram = (
        np.empty((size, 3), dtype=np.int64),
        np.zeros((N_CODES + 1, targets.shape[1])),
    )
    counts, columns = np.zeros(N_CODES, dtype=np.int64), np.arange(len(codes))
    count = _grow(
        codes,
        nominal,
        targets,
        rows.astype(np.uint32),
        tree_params,
        seed,
        nodes,
        sums,
        spans,
        histogram,
        counts,
        columns,
        importances,
    )
    return RandomizedTree(nodes[:count], sums[:count], int(spans[count - 1, 2]))


@inlined
def _next(state: int) -> int:
    """A linear congruential generator; its high bits are used."""
    return state * 6364136223846793005 + 1442695040888963407


@inlined
def _below(state: int, limit: int) -> int:
    return ((state >> 33) & 0x7FFFFFFF) * limit >> 31


@inlined
def _merit(part: Floats, total: Floats, ridge: float) -> float:
    last, own, rest = len(total) - 1, 0.0, 0.0
    for j in range(last):
        own += part[j] * part[j]
        rest += (total[j] - part[j]) ** 2
    return own / (part[last] + ridge) + rest / (max(total[last] - part[last], 0.0) + ridge)


@kernel
def _grow(
    codes: Array, nominal: Flags, targets: Floats, rows: Array, tree_params: TreeParams, state: int,
    nodes: Array, sums: Floats, spans: Integers, histogram: Floats, counts: Integers,
    columns: Integers, importances: Floats,
) -> int:  # fmt: skip
    width, part = targets.shape[1], histogram[N_CODES]
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    node, count = -1, 1
    while node + 1 < count:
        node += 1
        own, total = rows[spans[node, 0] : spans[node, 1]], sums[node]
        for row in own:
            for j in range(width):
                total[j] += targets[row, j]
        nodes[node, _CHILD], nodes[node, _LOW] = node, 255  # a leaf is its own first child
        if spans[node, 2] == tree_params.max_depth or len(own) < 2 * tree_params.least_rows:
            continue
        before = _merit(total, total, tree_params.ridge)
        best, tried = before * (1 + 1e-9) + 1e-300, 0
        for draw in range(len(columns)):
            if tried == tree_params.columns_tried:
                break
            state = _next(state)
            other = draw + _below(state, len(columns) - draw)
            columns[draw], columns[other] = columns[other], columns[draw]
            column = columns[draw]
            line, lowest, highest = codes[column], N_CODES, 0
            for row in own:
                code = line[row]
                counts[code] += 1
                lowest, highest = min(lowest, code), max(highest, code)
                for j in range(width):
                    histogram[code, j] += targets[row, j]
            tried += lowest < highest
            state = _next(state)
            drawn, previous, taken = lowest + _below(state, highest - lowest), -1, 0
            for code in range(lowest, highest + 1):
                if counts[code] == 0:
                    continue
                # An ordered column is cut in the middle of the gap before this code; a nominal one
                # sets this code against the rest.
                if nominal[column] or previous < 0:
                    taken = counts[code] * nominal[column]
                    for j in range(width):
                        part[j] = histogram[code, j] * nominal[column]
                offered = nominal[column] or not tree_params.random_cuts or previous <= drawn < code
                if offered and tree_params.least_rows <= taken <= len(own) - tree_params.least_rows:
                    merit = _merit(part, total, tree_params.ridge)
                    if merit > best:
                        best, low = (
                            merit,
                            code
                            if nominal[column]
                            else drawn + 1
                            if tree_params.random_cuts
                            else (previous + code) // 2 + 1,
                        )
                        nodes[node, _COLUMN], nodes[node, _CHILD] = column, count
                        nodes[node, _LOW], nodes[node, _WIDTH] = (
                            low,
                            0 if nominal[column] else N_CODES,
                        )
                taken, previous, counts[code] = taken + counts[code], code, 0
                for j in range(width):
                    part[j] += histogram[code, j]
                    histogram[code, j] = 0.0
        if nodes[node, _CHILD] == node:
            continue
        line, low, reach, first = (
            codes[nodes[node, _COLUMN]],
            nodes[node, _LOW],
            nodes[node, _WIDTH],
            0,
        )
        importances[nodes[node, _COLUMN]] += best - before
        for i in range(len(own)):
            row = own[i]
            own[i], own[first] = own[first], row
            first += ((line[row] - low) & 255) > reach
        for side in range(2):
            spans[count + side, 0] = spans[node, 0] + first * side
            spans[count + side, 1] = spans[node, 1] if side else spans[node, 0] + first
            spans[count + side, 2] = spans[node, 2] + 1
        count += 2
    return count


@kernel
def _add_leaf_values(
    nodes: Array, depth: int, codes: Array, values: Floats, totals: Floats, at: Array
) -> None:
    for start in range(0, len(codes), len(at)):
        block, sums = codes[start : start + len(at)], totals[start : start + len(at)]
        for i in range(len(block)):
            at[i] = 0
        for _ in range(depth):
            moved = uint64(0)
            for i in range(len(block)):  # rows advance together, so that their reads overlap
                node = at[i]
                beyond = (block[i, nodes[node, _COLUMN]] - nodes[node, _LOW]) & uint64(255)
                at[i] = nodes[node, _CHILD] + uint64(beyond <= nodes[node, _WIDTH])
                moved |= at[i] ^ node
            if not moved:
                break
        for i in range(len(block)):
            for j in range(sums.shape[1]):
                sums[i, j] += values[at[i], j]
