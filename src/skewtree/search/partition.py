"""Moving a node's ledger entries to its children."""

from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.compiling import kernel
from skewtree.search.ledger import Ledger, add_entry
from skewtree.tree.routing import Routes, branch_of


@kernel
def partition(
    routes: Routes,
    locations: Integers,
    ledger: Ledger,
    jobs: Integers,
    first: int,
    last: int,
    spans: Integers,
    sums: Integers,
    spare: Ledger,
    branches: Array,
) -> None:
    """Apply the splits `first:last`, keeping the order of entries within each child.

    A line of `jobs` is a node, its first child and its number of children. The children's `spans`
    and `sums` start at zero and are filled in.
    """
    n_terms = len(ledger.amounts)
    for split in range(first, last):
        node, child, n_children = jobs[split, 0], jobs[split, 1], jobs[split, 2]
        start, stop = spans[node, 0], spans[node, 1]
        rows, labels, taken = ledger.rows[start:stop], ledger.labels[start:stop], branches[start:stop]
        old_rows, old_labels = spare.rows[start:stop], spare.labels[start:stop]
        for i in range(len(rows)):
            taken[i] = branch_of(routes, split, locations, rows[i])
        own_spans, own_sums = spans[child : child + n_children], sums[child : child + n_children]
        for i in range(len(rows)):
            old_rows[i], old_labels[i] = rows[i], labels[i]
            own_spans[taken[i], 1] += 1
            add_entry(ledger, n_terms, start + i, own_sums, taken[i])
        at = start
        for branch in range(n_children):
            size = own_spans[branch, 1]
            own_spans[branch, 0] = own_spans[branch, 1] = at
            at += size
        for term in range(n_terms):
            for i in range(start, stop):
                spare.amounts[term, i] = ledger.amounts[term, i]
        for i in range(len(rows)):
            place = own_spans[taken[i], 1]
            own_spans[taken[i], 1] = place + 1
            ledger.rows[place], ledger.labels[place] = old_rows[i], old_labels[i]
            for term in range(n_terms):
                ledger.amounts[term, place] = spare.amounts[term, start + i]
