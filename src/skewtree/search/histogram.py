"""A node's running sums over the bins of each column.

`histogram[column, code]` holds the sums of the rows with that code or a lower one, so line 0 has
the missing values and a column's last bin has the whole node.
"""

from numba import uint64

from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.compiling import inlined, kernel, merged
from skewtree.search.binning import Bins
from skewtree.search.ledger import MASSES, ROWS, RowSums


@merged
def count_codes(
    codes: Array, row_sums: RowSums, n_terms: int, start: int, stop: int, sums: Integers
) -> None:
    """Add the entries `start:stop` to the lines of their codes. Plain counts leave out `ROWS`."""
    rows, labels = row_sums.rows[start:stop], row_sums.labels[start:stop]
    if n_terms == 0:
        for i in range(len(rows)):
            sums[codes[rows[i]], uint64(MASSES) + uint64(labels[i])] += 1
    for term in range(0, n_terms, 2):  # two at a time, as finding a row's code is the dear part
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
        for i in range((n_bins + 1) * width):  # the lines follow on from each other
            sums[0, i] = 0
        count_codes(codes, row_sums, n_terms, start, stop, sums)
        if width == 3:  # two classes, with the loop over channels unrolled
            _accumulate(sums, n_bins, 3, n_terms == 0)
        else:
            _accumulate(sums, n_bins, width, n_terms == 0)
