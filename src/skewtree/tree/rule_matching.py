"""Finding the first rule that each row meets.

Rows go in blocks of 64, a bit each. A clause that many rules share is tested once for a block.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import cell, inlined, kernel, step
from skewtree.runtime.threads import Threads
from skewtree.tree.regions import Conjunction, values_of

_BLOCK = 64
_NOTHING = np.empty(0)
_TEST = np.dtype(
    [
        ("low", np.float64),  # NaN is no bound
        ("high", np.float64),
        ("subject", np.int64),
        ("missing", np.int64),
        ("start", np.int64),  # its part of `_Packed.levels`, or -1 for numbers
        ("stop", np.int64),
    ]
)


class _Packed(NamedTuple):
    #: The distinct clauses, and their sorted levels.
    tests: Array
    levels: Floats
    #: The rules' clauses end to end, as positions in `tests`, and where each rule starts.
    slots: Integers
    starts: Integers


class Matcher:
    """Rules packed for the kernel. A row that meets none gets the number after the last."""

    def __init__(self, rules: Sequence[Conjunction]) -> None:
        clauses: dict[Any, int] = {}
        slots = [clauses.setdefault(c, len(clauses)) for rule in rules for c in rule.values()]
        self._subjects: dict[Any, int] = {}
        tests: list[tuple[Any, ...]] = []
        listed: list[int] = []
        for (subject, low, high, levels), missing, *_ in clauses:
            start = -1 if levels is None else len(listed)
            listed += sorted(levels or ())
            bounds = (np.nan if bound is None else bound for bound in (low, high))
            place = self._subjects.setdefault(subject, len(self._subjects))
            tests.append((*bounds, place, missing, start, len(listed)))
        self._packed = _Packed(
            np.array(tests, dtype=_TEST),
            np.array(listed, dtype=np.float64),
            np.array(slots, dtype=np.int64),
            np.cumsum([0, *map(len, rules)]),
        )

    def first_met(self, table: Table, rows: Array | None, n_jobs: int | None = 1) -> Integers:
        """Each row's rule, counting from 0."""
        rows = np.arange(table.n_rows) if rows is None else rows.astype(np.int64, copy=False)
        found, subjects = np.empty(len(rows), dtype=np.int64), self._read(table)

        def task(_: int, start: int, stop: int) -> None:
            self._run(subjects, rows[start:stop], _NOTHING, found[start:stop], _NOTHING)

        with Threads(n_jobs) as threads:
            threads.share(task, len(rows), len(rows) * (5 + len(self._packed.tests)))
        return found

    def narrowing(
        self, table: Table, rows: Array, labels: Array, weights: Floats | None, n_classes: int
    ) -> list[Floats]:
        """For each rule and clause, the class weights that meet that clause and those before it."""
        totals, subjects = np.zeros((n_classes, len(self._packed.slots))), self._read(table)
        for label in range(n_classes):
            own = np.flatnonzero(labels == label)
            given = _NOTHING if weights is None else weights[own]
            self._run(subjects, rows[own].astype(np.int64), given, own, totals[label])
        return np.split(totals.T, self._packed.starts[1:])[:-1]

    def _read(self, table: Table) -> Table:
        return Table([values_of(subject, table) for subject in self._subjects], table.n_rows)

    def _run(
        self, subjects: Table, rows: Integers, weights: Floats, found: Integers, totals: Floats
    ) -> None:
        n_tests = len(self._packed.tests)
        masks, stamps = np.empty(n_tests, dtype=np.uint64), np.full(n_tests, -1)
        _match(self._packed, subjects.locations, rows, weights, found, totals, masks, stamps)


@step
def _passing(test: Any, levels: Floats, locations: Integers, block: Integers) -> Any:
    mask = uint64(0)
    for i in range(len(block)):
        value = cell(locations, test.subject, block[i])
        if test.start < 0:
            passes = (not value <= test.low) & (not value > test.high)
        else:
            at, size = test.start, test.stop - test.start
            while size > 1:
                half = size >> 1
                at += half * (levels[at + half] <= value)
                size -= half
            passes = size > 0 and levels[at] == value
        mask |= uint64(passes if value == value else test.missing != 0) << uint64(i)
    return mask


@inlined
def _bit_count(mask: Any) -> Any:
    mask -= (mask >> uint64(1)) & uint64(0x5555555555555555)
    mask = (mask & uint64(0x3333333333333333)) + ((mask >> uint64(2)) & uint64(0x3333333333333333))
    mask = (mask + (mask >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (mask * uint64(0x0101010101010101)) >> uint64(56)


@inlined
def _lowest_bit(mask: Any) -> Any:
    return _bit_count(~mask & (mask - uint64(1)))


@kernel
def _match(
    packed: _Packed,
    locations: Integers,
    rows: Integers,
    weights: Floats,
    found: Integers,
    totals: Floats,
    masks: Array,
    stamps: Integers,
) -> None:
    """Fill `found`, and `totals` by slot unless it is empty. Without `weights`, rows weigh 1."""
    n_rules, counting = len(packed.starts) - 1, len(totals) > 0
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        waiting = whole = ~uint64(0) >> uint64(_BLOCK - len(block))
        for i in range(len(block)):
            found[start + i] = n_rules
        for rule in range(n_rules):
            met = whole if counting else waiting
            for slot in range(packed.starts[rule], packed.starts[rule + 1]):
                test = uint64(packed.slots[uint64(slot)])
                if stamps[test] != start:
                    masks[test] = _passing(packed.tests[test], packed.levels, locations, block)
                    stamps[test] = start
                met &= masks[test]
                if not met:
                    break
                if counting and len(weights) == 0:
                    totals[uint64(slot)] += _bit_count(met)
                elif counting:
                    left = met
                    while left:
                        totals[slot] += weights[uint64(start) + _lowest_bit(left)]
                        left &= left - uint64(1)
            met &= waiting
            waiting ^= met
            while met:
                found[uint64(start) + _lowest_bit(met)] = rule
                met &= met - uint64(1)
            if not (waiting or counting):
                break
