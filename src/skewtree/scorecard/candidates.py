"""The cuts that a card could ask about, with sums over the rows that would answer yes."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from skewtree.auto.binning import N_CODES
from skewtree.auto.features import BITS
from skewtree.auto.lanes import LANES, add_line
from skewtree.auto.split_graph import FREE_LEVELS, MOST_LEVELS, SplitGraph
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.runtime.jit import kernel
from skewtree.scorecard.regression import Model

#: A line of sums has the gradient, the number of real rows, and then the curvature times each line
#: of answers. The first of those is all ones.
GRADIENT, REAL_ROWS, CURVATURE = range(3)


class Candidates(NamedTuple):
    features: Integers
    masks: Integers
    #: A line of sums for each.
    sums: Floats
    #: What each is charged for a long list of levels.
    charges: Floats


def row_lines(model: Model, n_real: int, n_answers: int) -> Floats:
    """Each row's line of sums, as far as so many of the model's lines of answers."""
    width = CURVATURE + n_answers
    lines = np.empty((len(model.scores), width + -width % LANES))
    _fill_lines(model.answers[:n_answers], model.gradient, model.curvature, n_real, lines)
    return lines


@kernel
def _fill_lines(
    answers: Floats, gradient: Floats, curvature: Floats, n_real: int, lines: Floats
) -> None:
    for start in range(0, len(lines), 128):  # a block's lines stay in the cache
        block, slopes, curved = lines[start : start + 128], gradient[start:], curvature[start:]
        for i in range(len(block)):
            block[i, GRADIENT], block[i, REAL_ROWS] = slopes[i], start + i < n_real
        for j in range(uint64(CURVATURE), uint64(lines.shape[1])):
            is_padding = int64(j) - CURVATURE >= len(answers)
            own = answers[0 if is_padding else int64(j) - CURVATURE][start:]
            for i in range(len(block)):
                block[i, j] = 0.0 if is_padding else own[i] * curved[i]


class CutLister:
    """Reads cuts off histograms of lines of sums."""

    def __init__(self, graph: SplitGraph, ridge: float) -> None:
        features = graph.features
        self._nominal, self._limits, self._ridge = features.nominal, graph.limits, ridge
        #: By column and code, how many levels of a nominal column it stands for.
        self._levels = np.zeros((len(features), N_CODES), dtype=np.int64)
        for feature in np.flatnonzero(features.nominal).tolist():
            self._levels[feature] = features.levels_by_code(feature)

    def cuts(self, histogram: Floats, columns: Integers, effects: Floats | None) -> Candidates:
        """Those with enough real rows on both sides. Their `features` are places in `columns`.

        Each cut takes the codes from some place on, in an order of the column's codes: their own
        with missing values first or last, or for a nominal column that of their log-odds. Those
        include the `effects` that each code already has on the card.
        """
        nominal, orders = self._nominal[columns], np.tile(BITS, (len(columns), 1))
        if nominal.any():
            own = histogram[nominal]
            odds = own[:, :, GRADIENT] / (own[:, :, CURVATURE] + self._ridge * 10)
            odds += 0 if effects is None else effects[nominal]
            orders[nominal] = np.argsort(odds, axis=1, kind="stable")
        most = 2 * N_CODES * len(columns)
        found, sums = np.empty((3, most), np.int64), np.empty((most + 1, histogram.shape[2]))
        least = self._limits.rows - 0.5
        count = _list_cuts(histogram, nominal, orders, self._levels[columns], least, found, sums)
        places, masks, listed = found[:, :count]
        charges = self._limits.level_price * np.maximum(listed - FREE_LEVELS, 0)
        return Candidates(places, masks, sums[:count], charges)


@kernel
def _list_cuts(
    histogram: Floats, nominal: Flags, orders: Array, levels: Integers, least: float,
    found: Integers, sums: Floats,
) -> int:  # fmt: skip
    """`found` gets each cut's column, its mask, and the levels on its shorter side."""
    count, running = 0, sums[len(sums) - 1]
    for column in range(len(histogram)):
        own, all_rows, all_levels = histogram[column], 0.0, 0
        for code in range(N_CODES):
            all_rows += own[code, REAL_ROWS]
            all_levels += levels[column, code] * (own[code, REAL_ROWS] > 0.5)
        for missing_last in range(2 if own[0, REAL_ROWS] > 0.5 and not nominal[column] else 1):
            mask = n_levels = 0
            for j in range(len(running)):
                running[j] = 0
            for place in range(N_CODES - 1, -1, -1):
                code = orders[column, uint64((place + missing_last) & (N_CODES - 1))]
                mask |= 1 << code
                line = own[uint64(code)]
                if line[CURVATURE] <= 1e-12:
                    continue
                add_line(int64(running.ctypes.data), int64(line.ctypes.data), sums.strides[0])
                n_levels += levels[column, code] * (line[REAL_ROWS] > 0.5)
                listed = n_levels if 2 * n_levels < all_levels else all_levels - n_levels
                if least <= running[REAL_ROWS] <= all_rows - least and listed <= MOST_LEVELS:
                    found[0, count], found[1, count], found[2, count] = column, mask, listed
                    for j in range(len(running)):
                        sums[count, j] = running[j]
                    count += 1
    return count
