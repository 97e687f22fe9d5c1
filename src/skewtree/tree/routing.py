"""Sending rows down a tree. Training and prediction both take each step with `branch_of`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.jit import cell, inlined, kernel, step
from skewtree.runtime.threads import Threads
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import OneLevel, RuleList
from skewtree.tree.rule_matching import Matcher
from skewtree.tree.scoring import Scorer
from skewtree.tree.structure import Condition, IsMissing, Levels, Split, Threshold, Tree

LEAF, THRESHOLD, LEVELS, IS_MISSING, LINEAR = range(5)
#: In place of a branch: the row takes all of them.
SPREAD = -1
_MISSING, _UNLISTED = -1, -2
#: Rows that advance together, so that the processor overlaps their memory reads.
_BLOCK, _NARROW_BLOCK = 64, 16
_FEW_ROWS = 2000
_ALL_ROWS = np.empty(0, dtype=np.int64)

_TEST = np.dtype(
    [
        ("value", np.float64),
        ("kind", np.int32),
        ("column", np.uint32),
        ("start", np.uint32),  # the test's part of `Routes.keys` and `Routes.entries`
        ("stop", np.uint32),
        ("flipped", np.int32),
        ("surrogate", np.int32),  # the test to try when this one has no answer, or 0
        ("child", np.int32),
        ("missing", np.int32),
        ("heaviest", np.int32),
    ],
    align=True,
)


class Routes(NamedTuple):
    """Splits packed for kernels: test `i` is split `i`, and surrogates follow at the end."""

    tests: Array
    #: Sorted levels with their branches, or the columns of a sum with their coefficients.
    keys: Integers
    entries: Floats


def pack(
    splits: Sequence[Split | None], children: Sequence[int], heaviest: Sequence[int]
) -> Routes:
    keys: list[int] = []
    entries: list[float] = []

    def packed(condition: Condition) -> tuple[float, int, int, int, int]:
        if isinstance(condition, Threshold):
            return condition.value, THRESHOLD, condition.column, 0, 0
        if isinstance(condition, IsMissing):
            return 0.0, IS_MISSING, condition.column, 0, 0
        start = len(keys)
        if isinstance(condition, Levels):
            branch = {level: i for i, group in enumerate(condition.groups) for level in group}
            keys.extend(sorted(branch))
            entries.extend(map(branch.__getitem__, keys[start:]))
            return 0.0, LEVELS, condition.column, start, len(keys)
        keys.extend(condition.columns)
        entries.extend(condition.coefficients)
        return condition.value, LINEAR, 0, start, len(keys)

    tests: list[tuple[Any, ...]] = []
    surrogates: list[tuple[Any, ...]] = []
    for split, child, default in zip(splits, children, heaviest, strict=True):
        if split is None:
            tests.append((np.inf, LEAF, 0, 0, 0, 0, 0, len(tests), 0, 0))  # which leads to itself
            continue
        following = 0
        for surrogate in reversed(split.surrogates):
            surrogates.append((*packed(surrogate.condition), surrogate.flipped, following, 0, 0, 0))
            following = len(splits) + len(surrogates) - 1
        missing = SPREAD if split.spread else default if split.missing is None else split.missing
        tests.append((*packed(split.condition), 0, following, child, missing, default))
    return Routes(
        np.array(tests + surrogates, dtype=_TEST),
        np.array(keys, dtype=np.int64),
        np.array(entries, dtype=np.float64),
    )


@inlined
def _answer(routes: Routes, test: Any, locations: Integers, row: int) -> int:
    if test.kind == LINEAR:
        value = 0.0
        for i in range(test.start, test.stop):
            value += routes.entries[i] * cell(locations, routes.keys[i], row)
    else:
        value = cell(locations, test.column, row)
    if test.kind == IS_MISSING:
        return int(value != value)
    if value != value:
        return _MISSING
    if test.kind != LEVELS:
        return int(value > test.value)
    level, at, size = int(value), int(test.start), int(test.stop) - int(test.start)
    while size > 1:
        half = size >> 1
        at += half * (routes.keys[uint64(at + half)] <= level)
        size -= half
    return int(routes.entries[at]) if routes.keys[at] == level else _UNLISTED


@step
def _general_branch(routes: Routes, split: int, locations: Integers, row: int) -> int:
    at = split
    while True:
        test = routes.tests[at]
        answer = _answer(routes, test, locations, row)
        if answer >= 0:
            return answer ^ test.flipped
        if answer == _UNLISTED and at == split:
            return test.heaviest
        at = test.surrogate
        if at == 0:
            return routes.tests[split].missing


@inlined
def _threshold_branch(test: Any, value: float) -> int:
    return int(value > test.value) + int(value != value) * test.missing


@inlined
def branch_of(routes: Routes, split: int, locations: Integers, row: int) -> int:
    """The branch of a split that a row takes, or `SPREAD`."""
    test = routes.tests[uint64(split)]
    if test.kind == THRESHOLD:  # the common case, without a call
        value = cell(locations, test.column, row)
        if test.surrogate == 0 or value == value:
            return _threshold_branch(test, value)
    return _general_branch(routes, split, locations, row)


@kernel
def _descend(
    tests: Array,
    keys: Integers,
    entries: Floats,
    locations: Integers,
    rows: Integers,
    first: int,
    nodes: Integers,
) -> None:
    """Move each row from its node in `nodes` to a leaf, or to a split that spreads it.

    With empty `rows`, the rows are those from `first` on.
    """
    routes = Routes(tests, keys, entries)
    for start in range(0, len(nodes), _BLOCK):
        block = nodes[start : start + _BLOCK]
        moved = True
        while moved:
            moved = False
            for i in range(len(block)):
                test = tests[uint64(block[i])]
                if test.kind != LEAF:
                    row = first + start + i
                    branch = branch_of(routes, block[i], locations, rows[row] if len(rows) else row)
                    if branch != SPREAD:
                        block[i] = test.child + branch
                        moved = True


@kernel
def _descend_by_thresholds(tests: Array, locations: Integers, first: int, nodes: Integers) -> None:
    """`_descend` for consecutive rows, where every split is a threshold with one answer for each.

    Rows at leaves take steps too. That avoids branches that the processor would mispredict.
    """
    for start in range(0, len(nodes), _NARROW_BLOCK):
        block, moved = nodes[start : start + _NARROW_BLOCK], 1
        while moved:
            moved = 0
            for i in range(len(block)):
                node = block[i]
                test = tests[uint64(node)]
                value = cell(locations, test.column, first + start + i)
                block[i] = child = test.child + _threshold_branch(test, value)
                moved |= child ^ node


class SplitRouter:
    """Routes rows through one split."""

    def __init__(self, split: Split, heaviest: int = 0) -> None:
        unused = [0] * split.n_branches
        self._routes = pack([split, *[None] * len(unused)], [1, *unused], [heaviest, *unused])

    def branches(self, table: Table, rows: Array) -> Integers:
        """The branch of each row, or `SPREAD`."""
        nodes = np.zeros(len(rows), dtype=np.int64)
        _descend(*self._routes, table.locations, rows.astype(np.int64), 0, nodes)
        return nodes - 1


class Router:
    """Routes rows through a tree, a rule list or a scorecard."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._matcher = Matcher(tree.conditions[1:-1]) if isinstance(tree, RuleList) else None
        self.scorer = Scorer(tree.base, tree.items) if isinstance(tree, Scorecard) else None
        if not isinstance(tree, OneLevel):
            children, heaviest = tree.first_child.tolist(), tree.heaviest_branch.tolist()
            self._routes = pack(tree.splits, children, heaviest)

    @cached_property
    def _only_thresholds(self) -> bool:
        return not self.tree.spreads and all(
            type(split.condition) is Threshold and not split.surrogates
            for split in filter(None, self.tree.splits)
        )

    def leaves_of(self, totals: Integers) -> Integers:
        """For a scorecard."""
        assert isinstance(self.tree, Scorecard)
        return 1 + np.searchsorted(self.tree.edges, totals)

    def descend(
        self,
        table: Table,
        n_jobs: int | None = 1,
        rows: Array | None = None,
        start: Integers | int = 0,
    ) -> Integers:
        """The leaf that each row reaches from `start`, or the node that spreads it."""
        if self._matcher is not None:
            return 1 + self._matcher.first_met(table, rows, n_jobs)
        if self.scorer is not None:
            return self.leaves_of(self.scorer.totals(table, rows, n_jobs))
        listed = _ALL_ROWS if rows is None else rows.astype(np.int64)
        nodes = np.full(table.n_rows if rows is None else len(rows), start, dtype=np.int64)
        if len(nodes) <= _FEW_ROWS:
            _descend(*self._routes, table.locations, listed, 0, nodes)
            return nodes

        def task(_: int, first: int, stop: int) -> None:
            if rows is None and self._only_thresholds:
                _descend_by_thresholds(
                    self._routes.tests, table.locations, first, nodes[first:stop]
                )
            else:
                _descend(*self._routes, table.locations, listed, first, nodes[first:stop])

        with Threads(n_jobs) as threads:
            threads.share(task, len(nodes), 10 * len(nodes))
        return nodes
