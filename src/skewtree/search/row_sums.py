"""What each row adds to a node's sums, and histograms of those sums.

Sums are integers: counts, or weights in fixed point. So they do not depend on the order of the
rows, and a child's histogram can be subtracted from its parent's exactly.

A node's sums are a vector of *channels*: its row count, then its mass in each class, then further
blocks as the weights and costs need them. A *term* is one amount that a row adds to one channel.

Histograms are cumulative: `histogram[column, code]` holds the sums of the rows with that bin code
or a lower one. So code 0 has the missing values, and a column's last bin has the whole node.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import inlined, kernel
from skewtree.search.binning import Bins

ROWS, MASSES = 0, 1
#: What a whole row adds to `ROWS` under `missing="fractional"`, where rows are divided.
DIVISIBLE = 2**30


class RowSums(NamedTuple):
    """What each *entry*, a training row or a fraction of one, adds. A node owns a range of them."""

    rows: Array
    labels: Array
    #: Shape (n_terms, n_entries). Without terms, an entry adds 1 to `ROWS` and to its class's mass.
    amounts: Integers
    #: A term goes to channel `channels[term] + label * by_class[term]`.
    channels: Integers
    by_class: Integers

    def terms_below(self, width: int) -> int:
        """How many of the terms go to the first `width` channels."""
        return int(self.channels.searchsorted(width))


class Channels(NamedTuple):
    """Consecutive channels, and what one unit is worth in each."""

    start: int
    units: Floats

    @property
    def stop(self) -> int:
        return self.start + len(self.units)

    def read(self, sums: Integers) -> Floats:
        return sums[..., self.start : self.start + len(self.units)] * self.units


class SumLayout(NamedTuple):
    """Which channels hold each quantity. Quantities that would be equal share their channels."""

    #: Units include the class costs, so the block reads as masses.
    masses: Channels
    weights: Channels
    counts: Channels
    squared_masses: Channels
    squared_weights: Channels
    #: With per-row costs, what each label would cost beyond the right ones.
    regrets: Channels | None
    width: int
    #: What a whole row adds to `ROWS`.
    row: int
    #: These rows' part of the totals from which the units were chosen. Empty for plain counts.
    totals: Floats = np.empty(0)


@inlined
def add_entry(row_sums: RowSums, n_terms: int, entry: int, sums: Integers, index: int) -> None:
    label = row_sums.labels[entry]
    if n_terms == 0:
        sums[index, ROWS] += 1
        sums[index, MASSES + label] += 1
    for term in range(n_terms):
        channel = row_sums.channels[term] + label * row_sums.by_class[term]
        sums[index, channel] += row_sums.amounts[term, entry]


@kernel
def _add_entries(row_sums: RowSums, start: int, stop: int, sums: Integers) -> None:
    for entry in range(start, stop):
        add_entry(row_sums, len(row_sums.amounts), entry, sums, 0)


def sums_of(row_sums: RowSums, start: int, stop: int, width: int) -> Integers:
    sums = np.zeros((1, width), dtype=np.int64)
    _add_entries(row_sums, start, stop, sums)
    return sums[0]


class RowSumsBuilder:
    """Collects the terms of a `RowSums`, giving each the next free channels.

    If the rows are one partition of a table, `whole` is the sum of all the partitions' `totals`. If
    a row stands for several `cases`, values are given for one case and multiplied.
    """

    def __init__(
        self, labels: Array, n_classes: int, row: int, whole: Floats | None, cases: Integers | None
    ) -> None:
        self._labels, self._n_classes, self._whole, self._cases = labels, n_classes, whole, cases
        self.totals = np.empty(0)
        self._amounts = [np.full(len(labels), row) if cases is None else cases * row]
        self._channels, self._by_class, self.width = [ROWS], [0], 1

    def per_class(self, values: Floats) -> Channels:
        """Each row's value goes to the channel of its class."""
        values = self._of_all_cases(values)
        units = units_for(self._of_whole(np.bincount(self._labels, values, self._n_classes)))
        return Channels(self._add(values / units[self._labels], self._n_classes, 1), units)

    def per_column(self, columns: list[Floats], one_unit: bool = False) -> Channels:
        """A channel for each column of values."""
        columns = list(map(self._of_all_cases, columns))
        totals = self._of_whole(np.array([np.abs(values).sum() for values in columns]))
        units = units_for(np.full(len(totals), totals.max()) if one_unit else totals)
        starts = [
            self._add(values / unit, 1, 0) for values, unit in zip(columns, units, strict=True)
        ]
        return Channels(starts[0], units)

    def _of_all_cases(self, values: Floats) -> Floats:
        return values if self._cases is None else values * self._cases

    def _of_whole(self, own: Floats) -> Floats:
        start, self.totals = len(self.totals), np.concatenate((self.totals, own))
        return own if self._whole is None else self._whole[start : len(self.totals)]

    def _add(self, scaled: Floats, size: int, by_class: int) -> int:
        self._amounts.append(rounded_up(scaled))
        self._channels.append(self.width)
        self._by_class.append(by_class)
        self.width += size
        return self._channels[-1]

    def row_sums(self, rows: Array) -> RowSums:
        terms = map(np.array, (self._amounts, self._channels, self._by_class))
        return RowSums(rows.astype(np.uint32), self._labels.astype(np.uint16), *terms)


def units_for(totals: Floats) -> Floats:
    """Powers of two, so that whole weights are exact, that leave each total under 2^62.

    Weights often add up to 1, give or take a last digit that depends on their order. The factor
    keeps such a total away from the point where the unit changes.
    """
    exponents = (math.frexp(total * 1.000123)[1] for total in totals.tolist())
    return np.array([math.ldexp(1, max(exponent - 61, -1022)) for exponent in exponents])


def rounded_up(scaled: Floats) -> Integers:
    """Up, so that however small a weight is, its class stays present. Overwrites `scaled`."""
    return np.ceil(scaled, out=scaled).astype(np.int64)


def class_row_sums(
    rows: Array,
    labels: Array,
    class_costs: Floats,
    weights: Floats | None,
    regrets: Floats | None,
    row: int = 1,
    whole: Floats | None = None,
    cases: Integers | None = None,
) -> tuple[RowSums, SumLayout]:
    """`regrets` are per-row costs beyond the right answer's; they replace `class_costs`."""
    n_classes = len(class_costs)
    if weights is None and regrets is None and row == 1:
        counts = Channels(MASSES, np.ones(n_classes))
        masses, squares = Channels(MASSES, class_costs), Channels(MASSES, class_costs**2)
        layout = SumLayout(masses, counts, counts, squares, counts, None, 1 + n_classes, row)
        if cases is None:
            amounts, channels = np.empty((0, len(rows)), dtype=np.int64), np.empty(0, np.int64)
        else:
            amounts, channels = np.array([cases, cases]), np.array([ROWS, MASSES])
        entries = rows.astype(np.uint32), labels.astype(np.uint16)
        return RowSums(*entries, amounts, channels, (channels == MASSES).astype(np.int64)), layout

    # The search reads a prefix of the terms: masses always, weights and regrets to label children.
    terms, ones = RowSumsBuilder(labels, n_classes, row, whole, cases), np.ones(len(rows))
    each = ones if weights is None else weights
    by_label = None
    if regrets is not None:
        masses = terms.per_class(row_masses := each * regrets.sum(axis=1))
    weighed = terms.per_class(each)
    if regrets is not None:
        by_label = terms.per_column(list(regrets.T * each), one_unit=True)
        squares = terms.per_class(row_masses**2)
    squared = weighed if weights is None else terms.per_class(weights**2)
    counts = weighed if weights is None else terms.per_class(ones)
    if regrets is None:
        masses = Channels(weighed.start, weighed.units * class_costs)
        squares = Channels(squared.start, squared.units * class_costs**2)
    return terms.row_sums(rows), SumLayout(
        masses, weighed, counts, squares, squared, by_label, terms.width, row, terms.totals
    )


def regression_row_sums(
    rows: Array,
    values: Floats,
    weights: Floats | None,
    row: int,
    whole: Floats | None,
    cases: Integers | None = None,
) -> tuple[RowSums, SumLayout]:
    """For regression the "masses" are the weight, the weighted sum and the sum of squares."""
    terms = RowSumsBuilder(np.zeros(len(rows), dtype=np.uint16), 1, row, whole, cases)
    each = np.ones(len(rows)) if weights is None else weights
    moments = terms.per_column([each, each * values, each * values * values])
    weighed = Channels(MASSES, moments.units[:1])
    squared = weighed if weights is None else terms.per_column([weights**2])
    counts = Channels(ROWS, np.array([1 / row]))
    return terms.row_sums(rows), SumLayout(
        moments, weighed, counts, squared, squared, None, terms.width, row, terms.totals
    )


@inlined
def count_codes(
    codes: Array, row_sums: RowSums, n_terms: int, start: int, stop: int, sums: Integers
) -> None:
    """Add each of the entries `start:stop` to `sums[its bin]`. Plain counts leave out `ROWS`."""
    rows, labels = row_sums.rows[start:stop], row_sums.labels[start:stop]
    if n_terms == 0:
        for i in range(len(rows)):
            sums[codes[rows[i]], uint64(MASSES) + uint64(labels[i])] += 1
    for term in range(0, n_terms, 2):  # two at a time, as finding a row's code is the slow part
        other = min(term + 1, n_terms - 1)
        firsts, seconds = row_sums.amounts[term, start:stop], row_sums.amounts[other, start:stop]
        base, by_class = uint64(row_sums.channels[term]), uint64(row_sums.by_class[term])
        other_base, other_by_class = (
            uint64(row_sums.channels[other]),
            uint64(row_sums.by_class[other]),
        )
        for i in range(len(rows)):
            code, label = codes[rows[i]], uint64(labels[i])
            sums[code, base + by_class * label] += firsts[i]
            sums[code, other_base + other_by_class * label] += seconds[i] * (other - term)


@inlined
def _accumulate(sums: Integers, n_bins: int, width: int, plain: bool) -> None:
    for code in range(n_bins + 1):
        rows = 0
        for channel in range(width):
            if code:
                sums[code, channel] += sums[uint64(code - 1), channel]
            rows += sums[code, channel] if channel != ROWS else 0
        if plain:
            sums[code, ROWS] = rows


@kernel
def fill_histogram(
    bins: Bins,
    row_sums: RowSums,
    n_terms: int,
    start: int,
    stop: int,
    first: int,
    histogram: Integers,
) -> None:
    """Fill `histogram` for the entries `start:stop` and the columns from `first` on."""
    width = histogram.shape[2]
    for place in range(len(histogram)):
        n_bins = bins.n_bins[first + place]
        if n_bins == 0:
            continue
        codes, sums = bins.codes[first + place], histogram[place]
        for i in range((n_bins + 1) * width):  # as one run, which is quicker than bin by bin
            sums.flat[i] = 0
        count_codes(codes, row_sums, n_terms, start, stop, sums)
        if width == 3:  # two classes, with the loop over channels unrolled
            _accumulate(sums, n_bins, 3, n_terms == 0)
        else:
            _accumulate(sums, n_bins, width, n_terms == 0)
