"""The rows to learn from: an encoded, binned table that many fits can share."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.costs.rows import average_costs, row_regret
from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Floats
from skewtree.search.binning import Bins


@dataclasses.dataclass(frozen=True, eq=False)
class Training:
    schema: Schema
    table: Table
    bins: Bins
    classes: list[Any]
    #: The prices as given, which `costs` adapts to these rows.
    prices: Costs
    #: The table's rows in use, ascending. `labels`, `weights` and `row_costs` have a line for each.
    rows: Array
    labels: Array
    weights: Floats | None
    row_costs: Floats | None

    @cached_property
    def class_weights(self) -> Floats:
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def costs(self) -> Costs:
        if self.row_costs is not None:
            return average_costs(self.row_costs, self.labels, self.weights)
        return self.prices.for_weights(self.class_weights)

    @property
    def fixed_costs(self) -> Costs:
        """The costs of these rows, in a form that a subset of them will not rebalance."""
        return Costs("matrix", self.costs.matrix)

    def regrets(self) -> Floats:
        """What each label would cost each row, unweighted, beyond the right one."""
        if self.row_costs is not None:
            return row_regret(self.row_costs, self.labels)
        return self.costs.regret[self.labels]

    def subset(self, positions: Array) -> "Training":
        """Some of these rows, by their position among them."""
        return dataclasses.replace(
            self,
            rows=self.rows[positions],
            labels=self.labels[positions],
            weights=None if self.weights is None else self.weights[positions],
            row_costs=None if self.row_costs is None else self.row_costs[positions],
        )

    def folds(self, n_folds: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """Stratified training and held-out positions, however few rows a class has."""
        shuffled = np.random.default_rng(seed).permutation(len(self.rows))
        fold = np.empty(len(self.rows), dtype=np.int64)
        fold[shuffled[np.argsort(self.labels[shuffled], kind="stable")]] = (
            np.arange(len(fold)) % n_folds
        )
        for held in range(min(n_folds, len(fold))):
            yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)
