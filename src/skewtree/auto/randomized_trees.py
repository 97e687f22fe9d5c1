"""Quick randomised trees on codes, with a vector in each leaf, for the teacher's ensembles.

They are never shown, so they give up exactness for speed: each is grown in one compiled call, in
float32, on a weighted sample of the rows.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint8, uint16, uint64

from skewtree.auto.binning import N_CODES
from skewtree.auto.lanes import LANES, add_single_line, lowest_bit
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel

_COLUMN, _CHILD, _LOW, _WIDTH = range(4)
#: A line of sums has the rows, their weight, and then their weighted targets.
_ROWS, _WEIGHT, _TARGETS = range(3)
#: In a node with fewer rows, it pays to note which codes they have.
_FEW_ROWS = 48
#: A tree with at most so many nodes is applied a node at a time, to all rows at once.
_FEW_NODES = 127
#: A node's number has 16 bits, so no tree grows on more rows than this.
_MOST_DRAWN = 32_000
_ALL = np.empty(0, dtype=bool)


class TreeParams(NamedTuple):
    """How a tree grows."""

    columns_tried: int
    max_depth: int
    least_rows: int
    #: Added to a leaf's weight, so that light leaves say little.
    ridge: float
    #: Whether each column offers one cut drawn at random, rather than its best.
    random_cuts: bool


class CodedRows(NamedTuple):
    """The same codes, with a line per column and with a line per row."""

    by_column: Array
    by_row: Array

    @classmethod
    def of(cls, by_column: Array) -> "CodedRows":
        return cls(np.ascontiguousarray(by_column), np.ascontiguousarray(by_column.T))


class RandomizedTree(NamedTuple):
    #: A row goes to the second child if `code - low`, wrapped to a byte, is at most `width`.
    nodes: Array
    #: A line for each target, with each node's weighted mean.
    values: Floats

    def leaves(self, rows: CodedRows) -> Array:
        found = np.zeros(len(rows.by_row), dtype=np.uint16)
        if len(self.nodes) <= _FEW_NODES:
            _sweep(self.nodes, rows.by_column, found)
        else:
            _descend(self.nodes, rows.by_row, found)
        return found

    def add_to(self, totals: Floats, rows: CodedRows, counted: Flags = _ALL) -> None:
        """Add each row's values, or those of the `counted` rows. There is a line per target."""
        _add_values(self.values, self.leaves(rows), counted, totals)


class TreeGrower:
    """Grows any number of trees on one table, in the same scratch space."""

    def __init__(self, rows: CodedRows, nominal: Flags, n_targets: int, seed: int) -> None:
        (n_rows, n_columns), width = rows.by_row.shape, -(-(n_targets + _TARGETS) // LANES) * LANES
        self._codes, self._nominal, self._n_targets = rows.by_row, nominal, n_targets
        self._state = np.array([seed], dtype=np.int64)
        self._lines, self._rows = np.zeros((n_rows, width), np.float32), np.empty(n_rows, np.uint32)
        self._nodes = np.empty((2 * n_rows + 1, 4), dtype=np.uint32)
        self._sums = np.empty((2 * n_rows + 2, width), dtype=np.float32)
        self._spans = np.empty((2 * n_rows + 1, 3), dtype=np.int64)
        self._histograms = np.zeros((min(n_columns, 32), N_CODES, width), dtype=np.float32)
        self._columns, self._present = np.arange(n_columns), np.zeros(32, dtype=np.int64)
        #: What each column's splits have gained, over all the trees.
        self.importances = np.zeros(n_columns)

    def draw(self, chances: Floats, weights: Floats, targets: Floats) -> Array:
        """Take each row into the next tree by its chance, and return those taken.

        `targets` has a line per target, and is already weighted.
        """
        count = _draw(chances, weights, targets, self._state, self._rows, self._lines)
        self._drawn = self._rows[: min(count, _MOST_DRAWN)]
        return self._drawn

    def grow(self, tree_params: TreeParams, most_value: float, rate: float) -> RandomizedTree:
        """A tree on the rows last drawn. Its values are limited, and then scaled by `rate`."""
        count = _grow(
            self._codes, self._nominal, self._lines, self._n_targets, self._drawn, *tree_params,
            self._state, self._nodes, self._sums, self._spans, self._histograms, self._present,
            self._columns, self.importances,
        )  # fmt: skip
        values = np.empty((self._n_targets, count), dtype=np.float32)
        _means(self._sums, tree_params.ridge, most_value, rate, values)
        return RandomizedTree(self._nodes[:count].copy(), values)


@inlined
def _next(state: int) -> int:
    """A linear congruential generator; its high bits are used."""
    return state * 6364136223846793005 + 1442695040888963407


@inlined
def _below(state: int, limit: int) -> int:
    return ((state >> 33) & 0x7FFFFFFF) * limit >> 31


@kernel
def _draw(
    chances: Floats, weights: Floats, targets: Floats, states: Integers, rows: Array, lines: Floats
) -> int:
    state, count = states[0], 0
    for row in range(len(chances)):
        state = _next(state)
        rows[uint64(count)] = row
        count += float32(_below(state, 1 << 24)) < chances[row] * float32(1 << 24)
    for row in rows[:count]:
        scale = float32(1) / chances[row]
        lines[row, _ROWS], lines[row, _WEIGHT] = 1, weights[row] * scale
        for j in range(len(targets)):
            lines[row, _TARGETS + j] = targets[j, row] * scale
    states[0] = state
    return count


@kernel
def _means(sums: Floats, ridge: float, most: float, rate: float, values: Floats) -> None:
    for j in range(len(values)):
        for node in range(values.shape[1]):
            mean = sums[node, _TARGETS + j] / (sums[node, _WEIGHT] + ridge)
            values[j, node] = rate * min(max(mean, -most), most)


@inlined
def _merit(part: Floats, total: Floats, n_targets: int, ridge: float) -> float:
    own = rest = 0.0
    for j in range(uint64(_TARGETS), uint64(_TARGETS + n_targets)):
        own += part[j] * part[j]
        rest += (total[j] - part[j]) ** 2
    first, second = part[_WEIGHT] + ridge, max(total[_WEIGHT] - part[_WEIGHT], 0.0) + ridge
    return (own * second + rest * first) / (first * second)


@inlined
def _count(
    codes: Array, lines: Floats, rows: Array, columns: Integers, histograms: Floats,
    present: Integers,
) -> None:  # fmt: skip
    """Fill a histogram for each of `columns`, and set the bit of each code that is `present`."""
    size, source, target = lines.strides[0], int64(lines.ctypes.data), int64(histograms.ctypes.data)
    if len(rows) < _FEW_ROWS:
        for place in range(len(columns)):
            bits, column = 0, uint64(columns[place])
            for row in rows:
                code = int64(codes[row, column])
                bits |= 1 << code
                add_single_line(target + size * (N_CODES * place + code), source + size * row, size)
            present[place] = bits
        return
    for row in rows:
        own, line = codes[row], source + size * row
        for place in range(len(columns)):
            code = int64(own[uint64(columns[place])])
            add_single_line(target + size * (N_CODES * place + code), line, size)
    for place in range(len(columns)):
        bits = 0
        for code in range(N_CODES):
            bits |= int64(histograms[place, code, _ROWS] > 0) << code
        present[place] = bits


@inlined
def _best_cut(
    histogram: Floats, bits: int, is_nominal: bool, drawn: int, total: Floats, part: Floats,
    n_targets: int, least_rows: int, ridge: float,
) -> tuple[float, int]:  # fmt: skip
    """Its merit and lowest code; the histogram is emptied. A `drawn` cut is the only one offered.

    An ordered column is cut in the middle of a gap, and a nominal one sets a code against the rest.
    """
    best, low, previous, size = 0.0, 0, -1, histogram.strides[0]
    for j in range(len(part)):
        part[j] = 0
    while bits:
        code = lowest_bit(bits)
        bits &= bits - 1
        line = histogram[uint64(code)]
        side = line if is_nominal else part
        offered = is_nominal or drawn < 0 or previous <= drawn < code
        if offered and least_rows <= side[_ROWS] <= total[_ROWS] - least_rows:
            merit = _merit(side, total, n_targets, ridge)
            if merit > best:
                middle = (previous + code) // 2 if drawn < 0 else drawn
                best, low = merit, code if is_nominal else middle + 1
        add_single_line(int64(part.ctypes.data), int64(line.ctypes.data), size)
        for j in range(LANES):
            line[j] = 0
        for j in range(LANES, len(line)):
            line[j] = 0
        previous = code
    return best, low


@kernel
def _grow(
    codes: Array, nominal: Flags, lines: Floats, n_targets: int, rows: Array,
    columns_tried: int, max_depth: int, least_rows: int, ridge: float, random_cuts: bool,
    states: Integers, nodes: Array, sums: Floats, spans: Integers, histograms: Floats,
    present: Integers, columns: Integers, importances: Floats,
) -> int:  # fmt: skip
    state, part, size = states[0], sums[len(sums) - 1], lines.strides[0]
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    node, count = -1, 1
    while node + 1 < count:
        node += 1
        own, total = rows[spans[node, 0] : spans[node, 1]], sums[node]
        for j in range(len(total)):
            total[j] = 0
        for row in own:
            add_single_line(int64(total.ctypes.data), int64(lines.ctypes.data) + size * row, size)
        # A leaf is its own first child, and no code takes its second.
        nodes[node, _COLUMN], nodes[node, _CHILD] = 0, node
        nodes[node, _LOW], nodes[node, _WIDTH] = 255, 0
        if spans[node, 2] == max_depth or len(own) < 2 * least_rows:
            continue
        before = _merit(total, total, n_targets, ridge)
        if max_depth > 10 and before > total[_WEIGHT] * (1 - 1e-5):  # a forest's node is pure
            continue
        best, tried, used = before * (1 + 1e-5) + 1e-12, 0, 0
        while tried < columns_tried and used < len(columns):  # a constant column is no try
            batch = columns[used : used + min(columns_tried - tried, len(histograms))]
            for place in range(used, used + len(batch)):
                state = _next(state)
                other = place + _below(state, len(columns) - place)
                columns[place], columns[other] = columns[other], columns[place]
            used += len(batch)
            _count(codes, lines, own, batch, histograms, present)
            for place in range(len(batch)):
                bits, column, drawn = present[place], batch[place], -1
                tried += bits & (bits - 1) != 0
                if random_cuts:
                    lowest, highest, state = lowest_bit(bits), N_CODES - 1, _next(state)
                    for half in (32, 16, 8, 4, 2, 1):
                        highest -= half * (uint64(bits) >> uint64(highest - half + 1) == 0)
                    drawn = lowest + _below(state, highest - lowest)
                merit, low = _best_cut(
                    histograms[place], bits, nominal[column], drawn, total, part, n_targets,
                    least_rows, ridge,
                )  # fmt: skip
                if merit > best:
                    best, nodes[node, _COLUMN], nodes[node, _CHILD] = merit, column, count
                    nodes[node, _LOW], nodes[node, _WIDTH] = low, 0 if nominal[column] else N_CODES
        if nodes[node, _CHILD] == node:
            continue
        chosen, start, reach = nodes[node, _COLUMN], nodes[node, _LOW], nodes[node, _WIDTH]
        importances[chosen] += best - before
        first = 0
        for i in range(len(own)):
            row = own[i]
            own[i], own[uint64(first)] = own[uint64(first)], row
            first += uint8(codes[row, chosen] - start) > reach
        for side in range(2):
            spans[count + side, 0] = spans[node, 0] + first * side
            spans[count + side, 1] = spans[node, 1] if side else spans[node, 0] + first
            spans[count + side, 2] = spans[node, 2] + 1
        count += 2
    states[0] = state
    return count


@kernel
def _sweep(nodes: Array, codes: Array, at: Array) -> None:
    """Each node in turn moves its rows on. The loop over rows becomes vector instructions."""
    for node in range(len(nodes)):
        own, child = uint16(node), uint16(nodes[node, _CHILD])
        line, low = codes[nodes[node, _COLUMN]], uint8(nodes[node, _LOW])
        width = uint8(nodes[node, _WIDTH])
        for i in range(len(at) if child != own else 0):
            moved = uint16(child + uint16(uint8(line[i] - low) <= width))
            at[i] = moved if at[i] == own else at[i]


@kernel
def _descend(nodes: Array, codes: Array, leaves: Array) -> None:
    for start in range(0, len(codes), 32):
        block, at, moved = codes[start : start + 32], leaves[start : start + 32], uint64(1)
        while moved:
            moved = uint64(0)
            for i in range(len(block)):  # rows advance together, so that their reads overlap
                node = at[i]
                beyond = uint8(block[i, nodes[node, _COLUMN]] - nodes[node, _LOW])
                at[i] = nodes[node, _CHILD] + uint64(beyond <= nodes[node, _WIDTH])
                moved |= at[i] ^ node


@kernel
def _add_values(values: Floats, leaves: Array, counted: Flags, totals: Floats) -> None:
    for j in range(len(values)):
        line, sums = values[j], totals[j]
        for i in range(0 if len(counted) else len(leaves)):
            sums[i] += line[leaves[i]]
        for i in range(len(counted)):
            sums[i] += line[leaves[i]] * counted[i]
