"""The rows to learn from: an encoded, binned table that many fits can share.

The rows may be in many *parts*, the partitions of a Dask table. So growth reads them only by giving
`per_part`, `gathered` or `summed` a function of one part, whose combined result must not depend on
how the table is partitioned. In memory there is one part: the `TrainingSet` itself.
"""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.feature_costs import FeatureCosts
from skewtree.costs.matrix import Costs, averaged, row_regret, total_costs
from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.search.binning import NOMINAL, Bins, unbinned, with_codes
from skewtree.search.row_store import RowStore, Store
from skewtree.search.row_sums import RowSums, SumLayout, rounded_up, units_for
from skewtree.training.design_effect import Dependence
from skewtree.training.folds import (
    Fold,
    Selection,
    case_folds,
    deal_groups,
    deal_rows,
    folds_of,
    time_folds,
)
from skewtree.tree.structure import Tree

#: The fields with an item for each row in use.
ROW_FIELDS = ("rows", "labels", "weights", "row_costs", "targets", "counts", "groups", "times")
#: A method that needs a row for each case gets at most so many more rows than the table has.
MOST_EXPANDED = 200_000


class ByPart(NamedTuple):
    """An argument of which each part gets its own item."""

    items: Any


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingSet:
    schema: Schema
    table: Table
    bins: Bins
    #: Empty for regression, where every label is 0.
    classes: list[Any]
    #: The prices as given, which `costs` adapts to these rows.
    prices: Costs
    #: The table's rows in use, ascending. The other `ROW_FIELDS` have an item for each.
    rows: Array
    labels: Array
    #: Weights and row costs are those of one case, however many the row stands for.
    weights: Floats | None
    row_costs: Floats | None = None
    targets: Floats | None = None
    #: Each column's test cost, and the sign of its monotone constraint.
    feature_costs: FeatureCosts | None = None
    monotone_signs: Integers | None = None
    #: How many identical cases each row stands for.
    counts: Integers | None = None
    #: Each row's group as a code, and its time as a rank.
    groups: Integers | None = None
    times: Integers | None = None

    def per_part[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(part, *arguments)`. The results stay with their parts, as later arguments.

        A part knows the costs of the whole only after `with_fixed_costs`.
        """
        return function(self, *(a.items[0] if type(a) is ByPart else a for a in arguments))

    def gathered[Result](self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Each part's result, in the order of the table."""
        return [self.per_part(function, *arguments)]

    def summed[Result](
        self,
        function: Callable[..., Result],
        *arguments: Any,
        combine: Callable[[list[Any]], Any] = sum,
    ) -> Result:
        """One result for all the parts. `combine` makes one from several, in any order."""
        return self.per_part(function, *arguments)

    def row_sums(
        self, build: Callable[..., tuple[RowSums, SumLayout]], *arguments: Any
    ) -> tuple[RowSums, SumLayout]:
        """`build(part, whole, *arguments)`, where `whole` is as in `RowSumsBuilder`."""
        return self.per_part(build, None, *arguments)

    def store(
        self,
        row_sums: RowSums,
        layout: SumLayout,
        width: int,
        threads: Threads,
        ends: list[int] | None = None,
    ) -> Store:
        return RowStore(self.bins, row_sums, layout, width, threads, ends)

    def other_columns(self, table: Table, n_columns: int) -> Bins:
        """Derived columns, such as oblique projections from `per_part`, ready for one search."""
        return unbinned(table)

    def middle_target(self) -> float:
        assert self.targets is not None
        return float(np.partition(self.targets, self.n_rows // 2)[self.n_rows // 2])

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_cases(self) -> int:
        return self.n_rows if self.counts is None else int(self.counts.sum())

    @cached_property
    def row_counts(self) -> Integers:
        return np.ones(len(self.rows), dtype=np.int64) if self.counts is None else self.counts

    @cached_property
    def dependence(self) -> Dependence | None:
        """How alike the outcomes of one group or period are. None if rows are independent."""
        if self.groups is None and self.times is None:
            return None
        return Dependence.estimate(
            self.groups,
            self.times,
            self.labels if self.targets is None else self.targets,
            self.row_counts,
        )

    @cached_property
    def column_effects(self) -> Floats:
        """For each column, the design effect of a split at its middle. See `Dependence`."""
        if self.dependence is None:
            return np.ones(len(self.schema.columns))
        return self.dependence.of_columns(
            (values[self.rows] for values in self.table.columns), self.bins.kinds == NOMINAL
        )

    @property
    def design_effect(self) -> float:
        """The mean over columns: how many rows are worth one independent row."""
        usable = self.dependence and self.schema.usable
        return float(self.column_effects[usable].mean()) if usable else 1.0

    @cached_property
    def class_counts(self) -> Integers:
        """The cases, in shape (n_parts, n_classes). Regression counts as one class."""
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
        """The weight of all of each row's cases."""
        each = np.ones(len(self.rows)) if self.weights is None else self.weights
        return each if self.counts is None else each * self.counts

    @cached_property
    def decision_costs(self) -> Costs:
        """What the model's decisions cost on these rows: its actions, or else the classes."""
        if self.row_costs is not None:
            costs = averaged(self.summed(_total_costs), self.class_weights, self.prices.actions)
        elif self.prices.kind == "balanced":
            costs = self.prices.for_weights(self.class_weights)
        else:
            return self.prices
        return dataclasses.replace(costs, limited=self.prices.limited)

    @cached_property
    def costs(self) -> Costs:
        """The costs by which growth weighs the classes. It knows nothing of actions."""
        return self.decision_costs.by_classes()

    @property
    def average_right_cost(self) -> float:
        """What a row costs when it is decided rightly. Regrets are counted from here."""
        if self.targets is not None:
            return 0.0
        return float(self.decision_costs.best @ self.class_weights / self.class_weights.sum())

    def regrets(self) -> Floats:
        """What each class would cost each row as its label, unweighted, beyond the right one."""
        if self.row_costs is None:
            return self.costs.regret[self.labels]
        if self.prices.actions:
            others = (1 - np.eye(k := len(self.classes)))[self.labels] / max(k - 1, 1)
            return np.ptp(self.row_costs, axis=1)[:, None] * others
        return row_regret(self.row_costs, self.labels)

    def decision_regrets(self) -> Floats:
        """The same for each of the model's decisions, and weighted."""
        costs = self.decision_costs
        if not costs.actions:
            return self.weighted_regrets()
        own = costs.matrix[self.labels] if self.row_costs is None else self.row_costs
        return (own - costs.best[self.labels, None]) * self.row_weights[:, None]

    def weighted_regrets(self) -> Floats:
        return self.regrets() * self.row_weights[:, None]

    def row_masses(self) -> Floats:
        """Each row's weight, times what all the mistakes on it would cost."""
        if self.row_costs is None:
            return self.row_weights * self.costs.class_costs[self.labels]
        return self.row_weights * self.regrets().sum(axis=1)

    def losses(self, tree: Tree, positions: Array, nodes: Integers) -> Floats:
        """The weighted regret or squared error of predicting each row by its node."""
        if self.targets is not None:
            each = (self.targets[positions] - tree.values[nodes, 0]) ** 2
        elif self.row_costs is None:
            each = self.costs.regret[self.labels[positions], tree.labels[nodes]]
        elif self.prices.actions:
            each = self.regrets()[positions, tree.labels[nodes]]
        else:
            each = (
                self.row_costs[positions, tree.labels[nodes]]
                - self.row_costs[positions, self.labels[positions]]
            )
        return each * self.row_weights[positions]

    def positions(self, rows: Array) -> Array:
        """Where some of the table's rows are among these."""
        return rows if len(self.rows) == self.table.n_rows else np.searchsorted(self.rows, rows)

    def subset(self, chosen: Array | Selection) -> TrainingSet:
        """Some of these rows, by their position among them, or some of their cases."""
        positions, counts = chosen if isinstance(chosen, Selection) else (chosen, None)
        fields = {
            name: each[positions]
            for name in ROW_FIELDS
            if (each := getattr(self, name)) is not None
        }
        if counts is not None:
            fields["counts"] = counts
        return dataclasses.replace(self, **fields)

    def expanded(self) -> TrainingSet:
        """A table with a row for each case, for methods that cannot count.

        Beyond `MOST_EXPANDED` cases, a row has fewer copies, which share its weight.
        """
        if self.counts is None:
            return self
        copies, weights = fewer_copies(self.counts, self.weights)
        positions = np.arange(self.n_rows).repeat(copies)
        repeated = self.subset(positions)
        table = Table(self.table.take(repeated.rows), len(positions))
        return dataclasses.replace(
            repeated,
            table=table,
            bins=with_codes(self.bins, table, Threads()),
            rows=np.arange(len(positions), dtype=np.uint32),
            weights=None if weights is None else weights[positions],
            counts=None,
        )

    def only_column(self, position: int) -> TrainingSet:
        """The same rows, with no other column to split on."""
        kinds = self.bins.kinds * (np.arange(len(self.bins.kinds)) == position)
        return dataclasses.replace(self, bins=self.bins._replace(kinds=kinds))

    def with_fixed_costs(self) -> TrainingSet:
        """The same rows, with a cost matrix that a subset of them will not balance anew."""
        return dataclasses.replace(
            self, prices=dataclasses.replace(self.decision_costs, kind="matrix")
        )

    def folds(self, n_folds: int, seed: int) -> list[Fold]:
        """A fit's inner folds. Their selections are results of `per_part`.

        They keep to time order and keep groups together. Otherwise they are stratified, however
        few rows a class has.
        """
        found: list[Fold] = []
        if self.times is not None:
            found = time_folds(self.times, self.groups, n_folds)[::-1]
        if self.groups is not None and not found:
            found = folds_of(deal_groups(self.labels, self.groups, n_folds, seed))
        if self.counts is not None and not found:
            found = case_folds(self.labels, self.counts, n_folds, np.random.default_rng(seed))
        if found or self.n_rows < 2:
            return found
        dealt, numbers = self.dealt(n_folds, seed), np.arange(n_folds)
        return [self.split_by(dealt, numbers == held) for held in range(min(n_folds, self.n_rows))]

    def dealt(self, n_folds: int, seed: int) -> Array:
        """Each row's stratified fold, as a result of `per_part`."""
        counts = self.class_counts
        before = ByPart(counts.cumsum(axis=0) - counts)
        return self.per_part(_deal, n_folds, seed, before, counts.sum(axis=0))

    def split_by(self, dealt: Array, held: Array) -> Fold:
        """The rows outside the folds that `held` marks, and those inside them."""
        return Fold(self.per_part(_in_folds, dealt, ~held), self.per_part(_in_folds, dealt, held))


def fewer_copies(counts: Integers, weights: Floats | None) -> tuple[Integers, Floats | None]:
    """How many copies of each row stand for its cases, and the weight of one copy."""
    if (total := int(counts.sum())) <= MOST_EXPANDED:
        return counts, weights
    copies = np.ceil(counts * (MOST_EXPANDED / total)).astype(np.int64)
    return copies, counts / copies * (1 if weights is None else weights)


def _count_classes(part: TrainingSet) -> Integers:
    return np.bincount(part.labels, part.counts, len(part.classes) or 1).astype(np.int64)


def _weigh_roughly(part: TrainingSet) -> Floats:
    return np.bincount(part.labels, part.row_weights, len(part.classes) or 1)


def _weigh_in_units(part: TrainingSet, units: Floats) -> Integers:
    sums, labels = np.zeros(len(units), dtype=np.int64), part.labels.astype(np.intp)
    np.add.at(sums, labels, rounded_up(part.row_weights / units[labels]))
    return sums


def _total_costs(part: TrainingSet) -> Floats:
    assert part.row_costs is not None
    return total_costs(part.row_costs, part.labels, part.row_weights, len(part.classes))


def _deal(part: TrainingSet, n_folds: int, seed: int, before: Integers, sizes: Integers) -> Array:
    return deal_rows(part.labels, n_folds, seed, before, sizes)


def _in_folds(_: TrainingSet, dealt: Array, marked: Array) -> Selection:
    return Selection(np.flatnonzero(marked[dealt]))
