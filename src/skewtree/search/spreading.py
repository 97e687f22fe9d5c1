"""C4.5's fractional rows: a row without a value goes to every child, in part."""

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.compiling import kernel
from skewtree.search.ledger import Ledger, add_entry


def spread_missing(
    ledger: Ledger, spans: Integers, sums: Integers, shared: Integers, shares: Floats
) -> tuple[Ledger, Integers, Integers]:
    """A new ledger in which each leaf has its own span and its share of a `shared` one.

    The leaves' new spans and sums come with it.
    """
    ends = (spans[:, 1] - spans[:, 0] + shared[:, 1] - shared[:, 0]).cumsum()
    size = int(ends[-1])
    larger = ledger._replace(
        rows=np.empty(size, dtype=ledger.rows.dtype),
        labels=np.empty(size, dtype=ledger.labels.dtype),
        amounts=np.empty((len(ledger.amounts), size), dtype=np.int64),
    )
    _copy_entries(ledger, spans, shared, shares, larger, sums)
    return larger, np.column_stack([np.append(0, ends[:-1]), ends]), sums


@kernel
def _copy_entries(
    ledger: Ledger,
    spans: Integers,
    shared: Integers,
    shares: Floats,
    larger: Ledger,
    sums: Integers,
) -> None:
    at, n_terms = 0, len(ledger.amounts)
    for leaf in range(len(spans)):
        for entry in range(spans[leaf, 0], spans[leaf, 1]):
            larger.rows[at], larger.labels[at] = ledger.rows[entry], ledger.labels[entry]
            for term in range(n_terms):
                larger.amounts[term, at] = ledger.amounts[term, entry]
            at += 1
        for entry in range(shared[leaf, 0], shared[leaf, 1]):
            larger.rows[at], larger.labels[at] = ledger.rows[entry], ledger.labels[entry]
            for term in range(n_terms):
                amount = ledger.amounts[term, entry]
                part = int(np.rint(amount * shares[leaf]))
                larger.amounts[term, at] = 1 if part == 0 and amount > 0 else part
            add_entry(larger, n_terms, at, sums, leaf)
            at += 1
