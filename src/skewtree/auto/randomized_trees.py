"""Quick randomised trees on codes, with a vector in each leaf, for the teacher's ensembles.

They are never shown, so they give up exactness for speed: they are grown in float32, each on a
weighted sample of the rows. One compiled call grows or applies several, since every return to
Python has to wait for the other threads to let go of the interpreter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint8, uint64

from skewtree.auto.binning import N_CODES
from skewtree.auto.lanes import LANES, add_single_line, highest_bit, lowest_bit
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import inlined, kernel, step

_COLUMN, _CHILD, _LOW, _WIDTH = range(4)
#: A line of sums has the rows, their weight, and then their weighted targets.
_ROWS, _WEIGHT, _TARGETS = range(3)
#: In a node with fewer rows, it pays to note which codes they have.
_FEW_ROWS = 48
#: A tree with at most so many nodes is applied a node at a time, to all rows at once.
_FEW_NODES = 127
_NO_ROWS = np.empty((0, 0), dtype=bool)


class TreeParams(NamedTuple):
    """How a tree grows."""

    columns_tried: int
    least_rows: int
    #: Added to a leaf's weight, so that light leaves say little.
    ridge: float
    max_depth: int
    #: Whether each column offers one cut drawn at random, rather than its best.
    random_cuts: bool
    #: A leaf's mean is limited to the first, and then multiplied by the second.
    most_value: float = 1.0
    rate: float = 1.0


class RandomizedTrees(NamedTuple):
    """Several trees end to end. Each numbers its own nodes from 0, breadth first."""

    #: A row goes to the second child if `code - low`, wrapped to a byte, is at most `width`.
    nodes: Array
    #: By node and target, the weighted mean.
    values: Floats
    sizes: Integers

    @classmethod
    def joined(cls, parts: Sequence[RandomizedTrees]) -> RandomizedTrees:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def add_to(self, totals: Floats, codes: Array, skipped: Flags = _NO_ROWS) -> None:
        """Add the trees' values to `totals`, which are by tree, target and row.

        If `totals` has room for one tree only, all add to that. `codes` has a line per column, and
        `skipped` one per tree, with the rows that get nothing from it.
        """
        rows = np.empty((2, codes.shape[1]), dtype=np.uint32)
        spans = np.empty((self.sizes.max(), 3), dtype=np.int64)
        _add_values(*self, codes, skipped, totals, np.empty(codes.shape[1], np.uint8), rows, spans)


class TreeGrower:
    """Grows up to so many trees `at_once`, on `codes` with a line per column."""

    def __init__(
        self, codes: Array, nominal: Flags, n_targets: int, at_once: int, seed: int
    ) -> None:
        (n_columns, n_rows), width = codes.shape, -(-(n_targets + _TARGETS) // LANES) * LANES
        most_nodes = 2 * n_rows + 1
        self._codes, self._nominal = codes, nominal
        self._nodes = np.empty((at_once * most_nodes, 4), dtype=np.uint32)
        self._values = np.empty((at_once * most_nodes, n_targets), dtype=np.float32)
        self._scratch = (
            np.array([seed], dtype=np.int64),
            np.empty((2, n_rows), np.uint32),
            np.zeros((n_rows, width), np.float32),
            np.empty((2, width), dtype=np.float32),
            np.empty((most_nodes, 3), dtype=np.int64),
            np.zeros((min(n_columns, 32), N_CODES, width), dtype=np.float32),
            np.zeros(32, dtype=np.int64),
            np.arange(n_columns),
        )
        #: By tree and row, whether the trees last grown saw it.
        self.seen = np.empty((at_once, n_rows), dtype=bool)
        #: What each column's splits have gained, over all the trees.
        self.importances = np.zeros(n_columns)

    def grow(
        self, chances: Floats, weights: Floats, targets: Floats, tree_params: Sequence[TreeParams]
    ) -> RandomizedTrees:
        """A tree for each of `tree_params`, which takes each row by its chance.

        The arrays have an entry for each tree, or one for all. In that of `targets` is a line per
        target, already weighted.
        """
        sizes = np.empty(len(tree_params), dtype=np.int64)
        count = _grow(
            self._codes, self._nominal, chances, weights, targets,
            np.array(tree_params, dtype=np.float64), self._nodes, self._values, sizes, self.seen,
            self.importances, *self._scratch,
        )  # fmt: skip
        return RandomizedTrees(self._nodes[:count].copy(), self._values[:count].copy(), sizes)


@inlined
def _next(state: int) -> int:
    """A linear congruential generator; its high bits are used."""
    return state * 6364136223846793005 + 1442695040888963407


@inlined
def _below(state: int, limit: int) -> int:
    return ((state >> 33) & 0x7FFFFFFF) * limit >> 31


@step
def _draw(
    chances: Floats, weights: Floats, targets: Floats, states: Integers, seen: Flags, rows: Array,
    lines: Floats,
) -> int:  # fmt: skip
    """List the rows that a tree sees, and fill in their lines, scaled up to stand for all."""
    state, count = states[0], 0
    for row in range(len(chances)):
        state = _next(state)
        is_seen = float32(_below(state, 1 << 24)) < chances[row] * float32(1 << 24)
        rows[uint64(count)], seen[row] = row, is_seen
        count += is_seen
    for i in range(count):
        row = rows[i]
        scale = float32(1) / chances[row]
        lines[row, _ROWS], lines[row, _WEIGHT] = 1, weights[row] * scale
        for j in range(len(targets)):
            lines[row, _TARGETS + j] = targets[j, row] * scale
    states[0] = state
    return count


@step
def _divide(
    line: Array, low: int, width: int, source: Array, target: Array, start: int, stop: int
) -> int:
    """Copy a span of rows, those of a node's first child first. Returns where the others start."""
    first, last = uint64(start), uint64(stop - 1)
    for i in range(uint64(start), uint64(stop)):
        row = source[i]
        is_first = uint64(uint8(line[row] - low) > width)
        target[first] = target[last] = row
        first, last = first + is_first, last + is_first - uint64(1)
    return int64(first)


@inlined
def _add_up(lines: Floats, rows: Array, total: Floats) -> None:
    """Four sums at a time, in variables, since a sum in memory waits for its last addition."""
    for j in range(uint64(0), uint64(len(total)), uint64(LANES)):
        a = b = c = d = float32(0)
        for i in range(len(rows)):
            row = rows[i]
            a, b = a + lines[row, j], b + lines[row, j + uint64(1)]
            c, d = c + lines[row, j + uint64(2)], d + lines[row, j + uint64(3)]
        total[j], total[j + uint64(1)], total[j + uint64(2)], total[j + uint64(3)] = a, b, c, d


@step
def _count(
    codes: Array, lines: Floats, rows: Array, columns: Integers, histograms: Floats,
    present: Integers,
) -> None:  # fmt: skip
    """Fill a histogram for each of `columns`, and set the bit of each code that is `present`."""
    size, source, target = lines.strides[0], int64(lines.ctypes.data), int64(histograms.ctypes.data)
    if len(rows) < _FEW_ROWS:
        for place in range(len(columns)):
            bits, column = 0, uint64(columns[place])
            for i in range(len(rows)):
                row = rows[i]
                code = int64(codes[column, row])
                bits |= 1 << code
                add_single_line(target + size * (N_CODES * place + code), source + size * row, size)
            present[place] = bits
        return
    for i in range(len(rows)):
        row = rows[i]
        for place in range(len(columns)):
            code = int64(codes[uint64(columns[place]), row])
            add_single_line(target + size * (N_CODES * place + code), source + size * row, size)
    for place in range(len(columns)):
        bits = 0
        for code in range(N_CODES):
            bits |= int64(histograms[place, code, _ROWS] > 0) << code
        present[place] = bits


@inlined
def _best_cut(
    histogram: Floats, bits: int, is_nominal: bool, drawn: int, total: Floats, part: Floats,
    n_targets: int, least_rows: float, ridge: float,
) -> tuple[float, int]:  # fmt: skip
    """Its merit and lowest code; the histogram is emptied. A `drawn` cut is the only one offered.

    An ordered column is cut in the middle of a gap, and a nominal one sets a code against the rest.
    The sums of the first side are in variables, but those of further targets are in `part`.
    """
    best, low, previous = 0.0, 0, -1
    further = range(uint64(_TARGETS + 1), uint64(_TARGETS + n_targets))
    all_rows, all_weight, all_first = total[_ROWS], total[_WEIGHT], total[_TARGETS]
    rows = weight = first = zero = float32(0)
    for j in further:
        part[j] = 0
    while bits:
        code = lowest_bit(bits)
        bits &= bits - 1
        line = histogram[uint64(code)]
        if is_nominal:
            rows, weight, first = line[_ROWS], line[_WEIGHT], line[_TARGETS]
        if is_nominal or drawn < 0 or previous <= drawn < code:
            own, rest = first * first, (all_first - first) * (all_first - first)
            for j in further:
                side = line[j] if is_nominal else part[j]
                own, rest = own + side * side, rest + (total[j] - side) * (total[j] - side)
            near = weight + ridge
            far = (all_weight - weight if all_weight > weight else zero) + ridge
            merit = (own * far + rest * near) / (near * far)
            if (merit > best) & (rows >= least_rows) & (all_rows - rows >= least_rows):
                middle = (previous + code) >> 1 if drawn < 0 else drawn
                best, low = merit, code if is_nominal else middle + 1
        rows, weight, first = rows + line[_ROWS], weight + line[_WEIGHT], first + line[_TARGETS]
        line[_ROWS] = line[_WEIGHT] = line[_TARGETS] = 0
        for j in further:
            part[j], line[j] = part[j] + line[j], 0
        previous = code
    return best, low


@kernel
def _grow(
    codes: Array, nominal: Flags, chances: Floats, weights: Floats, targets: Floats,
    tree_params: Floats, all_nodes: Array, values: Floats, sizes: Integers, seen: Flags,
    importances: Floats, states: Integers, rows: Array, lines: Floats, sums: Floats,
    spans: Integers, histograms: Floats, present: Integers, columns: Integers,
) -> int:  # fmt: skip
    """Returns the number of nodes. The two lines of `rows` serve even and odd depths."""
    total, part, n_targets, root = sums[0], sums[1], values.shape[1], 0
    for tree in range(len(sizes)):
        given, nodes = tree_params[tree], all_nodes[root:]
        columns_tried, least_rows, ridge, max_depth = int64(given[0]), given[1], given[2], given[3]
        random_cuts, most, rate = given[4], given[5], given[6]
        spans[0, 0] = spans[0, 2] = 0
        spans[0, 1] = _draw(
            chances[tree % len(chances)], weights[tree % len(weights)],
            targets[tree % len(targets)], states, seen[tree], rows[0], lines,
        )  # fmt: skip
        state, node, count = states[0], -1, 1
        while node + 1 < count:
            node += 1
            start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            own, before = rows[depth & 1][start:stop], 0.0
            _add_up(lines, own, total)
            for j in range(n_targets):
                mean = total[_TARGETS + j] / (total[_WEIGHT] + ridge)
                before += mean * total[_TARGETS + j]
                values[root + node, j] = rate * (
                    most if mean > most else -most if mean < -most else mean
                )
            # A leaf is its own first child, and no code takes its second.
            nodes[node, _COLUMN], nodes[node, _CHILD] = 0, node
            nodes[node, _LOW], nodes[node, _WIDTH] = 255, 0
            if depth == max_depth or len(own) < 2 * least_rows:
                continue
            if max_depth > 10 and before > total[_WEIGHT] * (1 - 1e-5):  # a forest's node is pure
                continue
            best, tried, used = before * (1 + 1e-5) + 1e-12, 0, 0
            while tried < columns_tried and used < len(columns):  # a constant column is no try
                batch = columns[used : used + columns_tried - tried][: len(histograms)]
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
                        state = _next(state)
                        drawn = lowest_bit(bits) + _below(
                            state, highest_bit(bits) - lowest_bit(bits)
                        )
                    merit, low = _best_cut(
                        histograms[place], bits, nominal[column], drawn, total, part, n_targets,
                        least_rows, ridge,
                    )  # fmt: skip
                    if merit > best:
                        best, nodes[node, _COLUMN], nodes[node, _CHILD] = merit, column, count
                        nodes[node, _LOW] = low
                        nodes[node, _WIDTH] = 0 if nominal[column] else N_CODES
            if nodes[node, _CHILD] == node:
                continue
            importances[nodes[node, _COLUMN]] += best - before
            middle = _divide(
                codes[nodes[node, _COLUMN]], nodes[node, _LOW], nodes[node, _WIDTH],
                rows[depth & 1], rows[~depth & 1], start, stop,
            )  # fmt: skip
            spans[count, 0], spans[count + 1, 1] = start, stop
            spans[count, 1] = spans[count + 1, 0] = middle
            spans[count, 2] = spans[count + 1, 2] = depth + 1
            count += 2
        states[0], sizes[tree] = state, count
        root += count
    return root


@kernel
def _add_values(
    nodes: Array, values: Floats, sizes: Integers, codes: Array, skipped: Flags, totals: Floats,
    at: Array, rows: Array, spans: Integers,
) -> None:  # fmt: skip
    """A large tree parts the rows node by node, as in growing. The last 3 are scratch."""
    root = 0
    for tree in range(len(sizes)):
        own, means = nodes[root : root + sizes[tree]], values[root:]
        sums = totals[tree % len(totals)]
        root += len(own)
        if len(own) <= _FEW_NODES and not len(skipped):
            _sweep(own, codes, at)
            for j in range(len(sums)):
                for i in range(len(at)):
                    sums[j, i] += means[at[i], j]
            continue
        count = 0
        for row in range(len(at)):
            rows[0, uint64(count)] = row
            count += not (len(skipped) and skipped[tree, row])
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
        for node in range(len(own)):
            start, stop, side = spans[node, 0], spans[node, 1], spans[node, 2]
            source, child = rows[side], own[node, _CHILD]
            if child == node:
                for j in range(len(sums)):
                    mean = means[node, j]
                    for i in range(uint64(start), uint64(stop)):
                        sums[j, source[i]] += mean
                continue
            middle = _divide(
                codes[own[node, _COLUMN]], own[node, _LOW], own[node, _WIDTH], source,
                rows[1 - side], start, stop,
            )  # fmt: skip
            spans[child, 0], spans[child + 1, 1] = start, stop
            spans[child, 1] = spans[child + 1, 0] = middle
            spans[child, 2] = spans[child + 1, 2] = 1 - side


@inlined
def _sweep(nodes: Array, codes: Array, at: Array) -> None:
    """Each node in turn moves its rows on. The loop over rows becomes vector instructions.

    With an `if` in place of the product, it would do so only on processors with AVX-512.
    """
    for i in range(len(at)):
        at[i] = 0
    for node in range(len(nodes)):
        own, child = uint8(node), uint8(nodes[node, _CHILD])
        line, low = codes[nodes[node, _COLUMN]], uint8(nodes[node, _LOW])
        width = uint8(nodes[node, _WIDTH])
        for i in range(len(at) if child != own else 0):
            onward = uint8(child - own + uint8(uint8(line[i] - low) <= width))
            at[i] += uint8(onward * uint8(at[i] == own))
