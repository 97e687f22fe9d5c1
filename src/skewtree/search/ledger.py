"""What each row adds to a node's sums.

Sums are integers: counts, or weights in fixed point. They do not depend on the order of the rows,
and a child's histogram can be subtracted from its parent's without leaving crumbs.

A node's sums are one line of *channels*: its rows, then a block with a channel per class for the
masses, then further blocks as the weights and costs need them.
"""

import math
from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.compiling import inlined

ROWS, MASSES = 0, 1


class Ledger(NamedTuple):
    """One entry per training row. A node owns a range of entries."""

    rows: Array
    labels: Array
    #: A line per term. Without terms, an entry adds 1 to `ROWS` and to its class's mass.
    amounts: Integers
    #: A term goes to channel `channels[term] + label * by_class[term]`.
    channels: Integers
    by_class: Integers


class Block(NamedTuple):
    """Consecutive channels, and what one unit is worth in each."""

    start: int
    units: Floats

    def read(self, sums: Integers) -> Floats:
        return sums[..., self.start : self.start + len(self.units)] * self.units


class Layout(NamedTuple):
    """Where each quantity is. Blocks that would be equal share their channels."""

    #: Units include the class costs, so the block reads as masses.
    masses: Block
    weights: Block
    counts: Block
    squared_masses: Block
    squared_weights: Block
    #: With per-row costs, what each label would cost beyond the right ones.
    regrets: Block | None
    width: int

    def effective_rows(self, sums: Integers) -> Floats:
        """Per class, how many equal rows would be as informative as these unequal masses."""
        squares = self.squared_masses.read(sums)
        effective = self.masses.read(sums) ** 2 / np.where(squares > 0, squares, 1)
        return np.minimum(effective, self.counts.read(sums))


@inlined
def add_entry(ledger: Ledger, n_terms: int, entry: int, sums: Integers, line: int) -> None:
    label = ledger.labels[entry]
    if n_terms == 0:
        sums[line, ROWS] += 1
        sums[line, MASSES + label] += 1
    for term in range(n_terms):
        channel = ledger.channels[term] + label * ledger.by_class[term]
        sums[line, channel] += ledger.amounts[term, entry]


class _Terms:
    """Collects terms, giving each the next free channels."""

    def __init__(self, labels: Array, n_classes: int) -> None:
        self.labels, self.n_classes = labels, n_classes
        self.amounts = [np.ones(len(labels), dtype=np.int64)]
        self.channels, self.by_class, self.width = [ROWS], [0], 1

    def per_class(self, values: Floats) -> Block:
        units = _units(np.bincount(self.labels, values, self.n_classes))
        return Block(self._add(values, units[self.labels], self.n_classes, 1), units)

    def per_label(self, values: Floats) -> Block:
        units = _units(np.full(self.n_classes, values.sum(axis=0).max()))
        starts = [self._add(column, units[0], 1, 0) for column in values.T]
        return Block(starts[0], units)

    def _add(self, values: Floats, units: Floats, size: int, by_class: int) -> int:
        # However small a weight is, its row's class must stay present.
        self.amounts.append(np.maximum(np.rint(values / units), values > 0).astype(np.int64))
        self.channels.append(self.width)
        self.by_class.append(by_class)
        self.width += size
        return self.channels[-1]


def _units(totals: Floats) -> Floats:
    """Powers of two, so that whole weights are exact, that leave each total under 2^62."""
    return np.array([math.ldexp(1, max(math.frexp(total)[1] - 61, -1022)) for total in totals])


def write_ledger(
    rows: Array, labels: Array, class_costs: Floats, weights: Floats | None, regrets: Floats | None
) -> tuple[Ledger, Layout]:
    """`regrets` are per-row costs beyond the right answer's; they replace `class_costs`."""
    n_classes = len(class_costs)
    if weights is None and regrets is None:
        counts, none = Block(MASSES, np.ones(n_classes)), np.empty(0, dtype=np.int64)
        masses, squares = Block(MASSES, class_costs), Block(MASSES, class_costs**2)
        amounts = np.empty((0, len(rows)), dtype=np.int64)
        layout = Layout(masses, counts, counts, squares, counts, None, 1 + n_classes)
        return Ledger(rows.astype(np.uint32), labels.copy(), amounts, none, none), layout

    # The search reads a prefix of the terms: masses always, weights and regrets to label children.
    terms = _Terms(labels, n_classes)
    weights = np.ones(len(rows)) if weights is None else weights
    if regrets is None:
        weighed, by_label = terms.per_class(weights), None
        squared_weights = terms.per_class(weights**2)
        masses = Block(weighed.start, weighed.units * class_costs)
        squares = Block(squared_weights.start, squared_weights.units * class_costs**2)
    else:
        row_masses = weights * regrets.sum(axis=1)
        masses, weighed = terms.per_class(row_masses), terms.per_class(weights)
        by_label = terms.per_label(regrets * weights[:, None])
        squares, squared_weights = terms.per_class(row_masses**2), terms.per_class(weights**2)
    counts = terms.per_class(np.ones(len(rows)))
    ledger = Ledger(
        rows.astype(np.uint32),
        labels.copy(),
        np.array(terms.amounts),
        np.array(terms.channels),
        np.array(terms.by_class),
    )
    return ledger, Layout(masses, weighed, counts, squares, squared_weights, by_label, terms.width)
