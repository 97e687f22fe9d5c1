"""A node's running sums over the bins of each column.

`histogram[column, code]` holds the sums of the rows with that code or a lower one, so line 0 has
the missing values and a column's last bin has the whole node.
"""

from numba import uint64

from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.compiling import kernel, merged
from skewtree.search.binning import Bins
from skewtree.search.ledger import MASSES, ROWS, Ledger


@merged
def count_codes(
    codes: Array, ledger: Ledger, n_terms: int, start: int, stop: int, sums: Integers
) -> None:
    """Add the entries `start:stop` to the lines of their codes. Plain counts leave out `ROWS`."""
    rows, labels = ledger.rows[start:stop], ledger.labels[start:stop]
    if n_terms == 0:
        for i in range(len(rows)):
            sums[codes[rows[i]], uint64(MASSES) + uint64(labels[i])] += 1
    for term in range(n_terms):
        amounts = ledger.amounts[term, start:stop]
        base, by_class = uint64(ledger.channels[term]), uint64(ledger.by_class[term])
        for i in range(len(rows)):
            sums[codes[rows[i]], base + by_class * uint64(labels[i])] += amounts[i]


@kernel
def fill_histogram(
    bins: Bins, ledger: Ledger, n_terms: int, start: int, stop: int, first: int, histogram: Integers
) -> None:
    """Fill `histogram` for the entries `start:stop` and the columns from `first` on."""
    width = histogram.shape[2]
    for place in range(len(histogram)):
        n_bins = bins.n_bins[first + place]
        if n_bins == 0:
            continue
        codes, sums = bins.codes[first + place], histogram[place]
        for code in range(n_bins + 1):
            for channel in range(width):
                sums[code, channel] = 0
        count_codes(codes, ledger, n_terms, start, stop, sums)
        for channel in range(width):
            running = 0
            for code in range(n_bins + 1):
                running += sums[code, channel]
                sums[code, channel] = running
                if n_terms == 0 and channel != ROWS:
                    sums[code, ROWS] += running
