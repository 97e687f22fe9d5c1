"""C4.5's fractional rows: a row without a value goes to every child, in part."""

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.compiling import kernel
from skewtree.search.ledger import RowSums, add_entry


def spread_missing(
    row_sums: RowSums, spans: Integers, sums: Integers, shared: Integers, shares: Floats
) -> tuple[RowSums, Integers, Integers]:
    """A new ledger in which each leaf has its own span and its share of a `shared` one.

    The leaves' new spans and sums come with it.
    """
    ends = (spans[:, 1] - spans[:, 0] + shared[:, 1] - shared[:, 0]).cumsum()
    size = int(ends[-1])
    larger = row_sums._replace(
        rows=np.empty(size, dtype=row_sums.rows.dtype),
        labels=np.empty(size, dtype=row_sums.labels.dtype),
        amounts=np.empty((len(row_sums.amounts), size), dtype=np.int64),
    )
    _copy_entries(row_sums, spans, shared, shares, larger, sums)
    return larger, np.column_stack([np.append(0, ends[:-1]), ends]), sums


@kernel
def _copy_entries(
    row_sums: RowSums,
    spans: Integers,
    shared: Integers,
    shares: Floats,
    larger: RowSums,
    sums: Integers,
) -> None:
    at, n_terms = 0, len(row_sums.amounts)
    for leaf in range(len(spans)):
        for entry in range(spans[leaf, 0], spans[leaf, 1]):
            larger.rows[at], larger.labels[at] = row_sums.rows[entry], row_sums.labels[entry]
            for term in range(n_terms):
                larger.amounts[term, at] = row_sums.amounts[term, entry]
            at += 1
        for entry in range(shared[leaf, 0], shared[leaf, 1]):
            larger.rows[at], larger.labels[at] = row_sums.rows[entry], row_sums.labels[entry]
            for term in range(n_terms):
                amount = row_sums.amounts[term, entry]
                part = int(np.rint(amount * shares[leaf]))
                larger.amounts[term, at] = 1 if part == 0 and amount > 0 else part
            add_entry(larger, n_terms, at, sums, leaf)
            at += 1
