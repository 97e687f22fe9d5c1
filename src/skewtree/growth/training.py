"""The rows to learn from: an encoded, binned table that many fits can share."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.costs.rows import average_costs, row_regret
from skewtree.costs.testing import Tariff
from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.search.binning import Bins
from skewtree.tree.structure import Tree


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

    @cached_property
    def class_weights(self) -> Floats:
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    @cached_property
    def costs(self) -> Costs:
        if self.row_costs is not None:
            return average_costs(self.row_costs, self.labels, self.weights)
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
        lines = ("rows", "labels", "weights", "row_costs", "targets")
        return dataclasses.replace(
            self,
            **{
                name: each[positions] for name in lines if (each := getattr(self, name)) is not None
            },
        )

    def at_these_prices(self) -> "Training":
        """The same rows, with costs that a subset of them will not balance anew."""
        return dataclasses.replace(self, prices=Costs("matrix", self.costs.matrix))

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """Stratified training and held-out positions, however few rows a class has."""
        shuffled = np.random.default_rng(seed).permutation(len(self.rows))
        fold = np.empty(len(self.rows), dtype=np.int64)
        fold[shuffled[np.argsort(self.labels[shuffled], kind="stable")]] = (
            np.arange(len(fold)) % n_folds
        )
        for held in range(min(n_folds, len(fold)) if len(fold) > 1 else 0):
            yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)
