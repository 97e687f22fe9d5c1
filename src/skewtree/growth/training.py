"""The rows to learn from: an encoded, binned table that many fits can share.

The rows may be in many parts, on other machines. So growth reads them only by giving `per_part`,
`gathered` or `summed` a function of one part, and makes sure that the outcome does not depend on
where the table is cut. Here, in memory, there is one part: the training itself.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.costs.rows import averaged, row_regret, total_costs
from skewtree.costs.testing import Tariff
from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins, unbinned
from skewtree.search.ledger import Layout, Ledger, rounded_up, units_for
from skewtree.search.nodes import Store
from skewtree.search.store import RowStore
from skewtree.tree.structure import Tree

Result = TypeVar("Result")
#: The fields with a line for each row in use.
ROW_FIELDS = ("rows", "labels", "weights", "row_costs", "targets")


class ByPart(NamedTuple):
    """An argument of which each part gets its own item."""

    items: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Training:
    schema: Schema
    table: Table
    bins: Bins
    #: Empty for regression, where every label is 0.
    classes: list[Any]
    #: The prices as given, which `costs` adapts to these rows.
    prices: Costs
    #: The table's rows in use, ascending. The next four have a line for each.
    rows: Array
    labels: Array
    weights: Floats | None
    row_costs: Floats | None = None
    targets: Floats | None = None
    #: Each column's test cost, and the sign of its monotone constraint.
    tariff: Tariff | None = None
    directions: Integers | None = None

    def per_part(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(part, *arguments)`. The results stay with their parts, as later arguments.

        A part knows the costs of the whole only after `at_these_prices`.
        """
        return function(self, *(a.items[0] if type(a) is ByPart else a for a in arguments))

    def gathered(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Each part's result, in the order of the table."""
        return [self.per_part(function, *arguments)]

    def summed(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        combine: Callable[[list[Any]], Any] = sum,
    ) -> Result:
        """One result for all the parts. `combine` makes one from several, in any order."""
        return self.per_part(function, *arguments)

    def ledger(
        self, build: Callable[..., tuple[Ledger, Layout]], *arguments: Any
    ) -> tuple[Ledger, Layout]:
        """`build(part, whole, *arguments)`, where `whole` is as in `Terms`."""
        return self.per_part(build, None, *arguments)

    def store(
        self,
        ledger: Ledger,
        layout: Layout,
        width: int,
        threads: Threads,
        ends: list[int] | None = None,
    ) -> Store:
        return RowStore(self.bins, ledger, layout, width, threads, ends)

    def other_columns(self, table: Table, n_columns: int) -> Bins:
        """A result of `per_part` with numbers for each row, made ready for one search."""
        return unbinned(table)

    def middle_target(self) -> float:
        assert self.targets is not None
        return float(np.partition(self.targets, self.n_rows // 2)[self.n_rows // 2])

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @cached_property
    def class_counts(self) -> Integers:
        """A line per part. For regression it has one number."""
        return np.array(self.gathered(_count_classes))

    @cached_property
    def class_weights(self) -> Floats:
        """Summed in fixed point, so that costs do not depend on the order of the rows."""
        if self.weights is None:
            return self.class_counts.sum(axis=0).astype(np.float64)
        units = units_for(self.summed(_weigh_roughly))
        return self.summed(_weigh_in_units, units) * units

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    @cached_property
    def costs(self) -> Costs:
        if self.row_costs is not None:
            return averaged(self.summed(_total_costs), self.class_weights)
        if self.prices.kind != "balanced":
            return self.prices
        return self.prices.for_weights(self.class_weights)

    @property
    def average_right_cost(self) -> float:
        """What a row costs when it is predicted rightly. Regrets are counted from here."""
        if self.targets is not None:
            return 0.0
        return float(self.costs.matrix.diagonal() @ self.class_weights / self.class_weights.sum())

    def regrets(self) -> Floats:
        """What each label would cost each row, unweighted, beyond the right one."""
        if self.row_costs is not None:
            return row_regret(self.row_costs, self.labels)
        return self.costs.regret[self.labels]

    def weighted_regrets(self) -> Floats:
        return self.regrets() * self.row_weights[:, None]

    def row_masses(self) -> Floats:
        """Each row's weight, times what all the mistakes on it would cost."""
        if self.row_costs is None:
            return self.row_weights * self.costs.class_costs[self.labels]
        return self.row_weights * self.regrets().sum(axis=1)

    def losses(self, tree: Tree, positions: Array, nodes: Integers) -> Floats:
        """The weighted regret or squared error of giving rows the answers of these nodes."""
        if self.targets is not None:
            each = (self.targets[positions] - tree.values[nodes, 0]) ** 2
        elif self.row_costs is None:
            each = self.costs.regret[self.labels[positions], tree.labels[nodes]]
        else:
            each = (
                self.row_costs[positions, tree.labels[nodes]]
                - self.row_costs[positions, self.labels[positions]]
            )
        return each * self.row_weights[positions]

    def positions(self, rows: Array) -> Array:
        """Where some of the table's rows are among these."""
        return rows if len(self.rows) == self.table.n_rows else np.searchsorted(self.rows, rows)

    def subset(self, positions: Array) -> "Training":
        """Some of these rows, by their position among them."""
        return dataclasses.replace(
            self,
            **{
                name: each[positions]
                for name in ROW_FIELDS
                if (each := getattr(self, name)) is not None
            },
        )

    def only_column(self, position: int) -> "Training":
        """The same rows, with no other column to split on."""
        kinds = self.bins.kinds * (np.arange(len(self.bins.kinds)) == position)
        return dataclasses.replace(self, bins=self.bins._replace(kinds=kinds))

    def at_these_prices(self) -> "Training":
        """The same rows, with costs that a subset of them will not balance anew."""
        return dataclasses.replace(self, prices=Costs("matrix", self.costs.matrix))

    def dealt(self, n_folds: int, seed: int) -> Array:
        """Each row's fold, as a result of `per_part`."""
        counts = self.class_counts
        before = ByPart(counts.cumsum(axis=0) - counts)
        return self.per_part(_deal, n_folds, seed, before, counts.sum(axis=0))

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """Stratified training and held-out positions, however few rows a class has."""
        dealt = self.dealt(n_folds, seed)
        for held in range(min(n_folds, self.n_rows) if self.n_rows > 1 else 0):
            yield self.split_by(dealt, np.arange(n_folds) == held)

    def split_by(self, dealt: Array, held: Array) -> tuple[Array, Array]:
        """The positions outside the folds that `held` marks, and those inside them."""
        return self.per_part(_in_folds, dealt, ~held), self.per_part(_in_folds, dealt, held)


def _count_classes(part: Training) -> Integers:
    return np.bincount(part.labels, minlength=len(part.classes) or 1)


def _weigh_roughly(part: Training) -> Floats:
    return np.bincount(part.labels, part.weights, len(part.classes) or 1)


def _weigh_in_units(part: Training, units: Floats) -> Integers:
    sums, labels = np.zeros(len(units), dtype=np.int64), part.labels.astype(np.intp)
    np.add.at(sums, labels, rounded_up(part.row_weights / units[labels]))
    return sums


def _total_costs(part: Training) -> Floats:
    assert part.row_costs is not None
    return total_costs(part.row_costs, part.labels, part.row_weights)


def _deal(part: Training, n_folds: int, seed: int, before: Integers, sizes: Integers) -> Array:
    """Deal each class's rows like cards. A whole round starts at a random fold.

    The last, short rounds of the classes follow on from each other, so no fold is left out.
    """
    from pandas.util import hash_array

    order, counts = np.argsort(part.labels, kind="stable"), _count_classes(part)
    labels = part.labels[order].astype(np.int64)
    ranks = np.arange(len(order)) + (before - (counts.cumsum() - counts))[labels]
    rounds, left_over = ranks // n_folds, sizes % n_folds
    random = hash_array((rounds * len(sizes) + labels) ^ (seed << 30)) % np.uint64(n_folds)
    starts = np.where(
        rounds < (sizes // n_folds)[labels],
        random.astype(np.int64),
        (left_over.cumsum() - left_over)[labels],
    )
    folds = np.empty(len(order), dtype=np.int64)
    folds[order] = (ranks + starts) % n_folds
    return folds


def _in_folds(_: Training, dealt: Array, marked: Array) -> Array:
    return np.flatnonzero(marked[dealt])
