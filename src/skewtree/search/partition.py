"""Moving a node's rows to its children, whole or in fractions."""

import numpy as np
from numba import uint64

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import inlined, kernel, will_write
from skewtree.search.binning import MISSING, NOMINAL, Bins
from skewtree.search.row_sums import RowSums, add_entry
from skewtree.tree.routing import IS_MISSING, LINEAR, THRESHOLD, Routes, branch_of

_UNKNOWN = -2
_AHEAD = 4096


@inlined
def _find_branches(
    routes: Routes, split: int, bins: Bins, rows: Array, branches: Array, by_code: Integers
) -> None:
    """Route the rows. Where a whole bin must go one way, only its first row's value is read."""
    test = routes.tests[split]
    codes, edges = bins.codes[test.column], bins.edges[test.column]
    n_bins = bins.n_bins[test.column]
    if test.kind == LINEAR or test.surrogate or n_bins == 0 or len(rows) < n_bins:
        for i in range(len(rows)):
            branches[i] = branch_of(routes, split, bins.locations, rows[i])
        return
    for code in range(n_bins + 1):
        by_code[code] = _UNKNOWN
    for i in range(len(rows)):
        code = codes[rows[i]]
        branch = by_code[code]
        if branch == _UNKNOWN:
            branch = branch_of(routes, split, bins.locations, rows[i])
            if code == MISSING or test.kind == IS_MISSING or bins.kinds[test.column] == NOMINAL:
                by_code[code] = branch
            elif test.kind == THRESHOLD:
                if edges[code - 1] <= test.value or (code > 1 and edges[code - 2] >= test.value):
                    by_code[code] = branch
            elif not np.isnan(bins.only_value[test.column, code]):
                by_code[code] = branch
        branches[i] = branch


@inlined
def _divide_in_two(values: Array, spare: Array, taken: Array) -> int:
    """Move the values of branch 0 to the front, by branchless code; give their number."""
    left = right = uint64(0)
    ahead = np.int64(values.ctypes.data) + _AHEAD
    for i in range(len(values)):
        if i % 8 == 0:  # other cores have just read this memory, and must first give it up
            will_write(ahead + i * values.itemsize)
        values[left] = spare[right] = values[i]
        left, right = left + uint64(1 - taken[i]), right + uint64(taken[i])
    behind = values[np.int64(left) :]
    for i in range(len(behind)):
        behind[i] = spare[i]
    return len(values) - len(behind)


@kernel
def partition(
    routes: Routes,
    bins: Bins,
    row_sums: RowSums,
    jobs: Integers,
    parents: Integers,
    totals: Integers,
    first: int,
    last: int,
    spans: Integers,
    sums: Integers,
    spare: RowSums,
    branches: Array,
    by_code: Integers,
    own: Integers,
) -> None:
    """Apply the splits `first:last`, keeping the order of entries within each child.

    For each split, `jobs` has its node, its first slot in `spans` and `sums`, and its number of
    slots; `parents` has the node's span, and `totals` its sums. The slots must start at zero. A row
    that is spread has the branch -1, and so lands in its node's last slot. `own` is this thread's
    accumulator, which avoids false sharing.
    """
    n_terms = len(row_sums.amounts)
    for split in range(first, last):
        child, n_children = jobs[split, 1], jobs[split, 2]
        start, stop = parents[split, 0], parents[split, 1]
        rows, labels, taken = (
            row_sums.rows[start:stop],
            row_sums.labels[start:stop],
            branches[start:stop],
        )
        old_rows, old_labels = spare.rows[start:stop], spare.labels[start:stop]
        _find_branches(routes, split, bins, rows, taken, by_code)
        own_spans, own_sums = spans[child : child + n_children], sums[child : child + n_children]
        if n_children == 2:  # the usual case, in which only the smaller child need be summed
            middle = start + _divide_in_two(rows, old_rows, taken)
            _divide_in_two(labels, old_labels, taken)
            for term in range(n_terms):
                _divide_in_two(
                    row_sums.amounts[term, start:stop], spare.amounts[term, start:stop], taken
                )
            own_spans[0, 0], own_spans[0, 1], own_spans[1, 0], own_spans[1, 1] = (
                start,
                middle,
                middle,
                stop,
            )
            smaller = int(stop - middle < middle - start)
            for entry in range(own_spans[smaller, 0], own_spans[smaller, 1]):
                add_entry(row_sums, n_terms, entry, own, 0)
            for channel in range(sums.shape[1]):
                own_sums[smaller, channel], own[0, channel] = own[0, channel], 0
                own_sums[1 - smaller, channel] = totals[split, channel] - own_sums[smaller, channel]
            continue
        for i in range(len(rows)):
            old_rows[i], old_labels[i] = rows[i], labels[i]
            own_spans[taken[i], 1] += 1
            add_entry(row_sums, n_terms, start + i, own_sums, taken[i])
        at = start
        for branch in range(n_children):
            size = own_spans[branch, 1]
            own_spans[branch, 0] = own_spans[branch, 1] = at
            at += size
        for term in range(n_terms):
            for i in range(start, stop):
                spare.amounts[term, i] = row_sums.amounts[term, i]
        for i in range(len(rows)):
            place = own_spans[taken[i], 1]
            own_spans[taken[i], 1] = place + 1
            row_sums.rows[place], row_sums.labels[place] = old_rows[i], old_labels[i]
            for term in range(n_terms):
                row_sums.amounts[term, place] = spare.amounts[term, start + i]


def spread_missing(
    row_sums: RowSums, spans: Integers, sums: Integers, shared: Integers, shares: Floats
) -> tuple[RowSums, Integers, Integers]:
    """A new `RowSums` in which each leaf has its own span and its share of a `shared` one.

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
