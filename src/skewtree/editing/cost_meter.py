"""What a tree costs on some rows, quickly enough to follow every edit."""

from typing import Self

import numpy as np

from skewtree.data.dataset import Dataset
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.table import Table
from skewtree.estimators.model import Model
from skewtree.evaluation.grid_search import held_out_prices
from skewtree.fitting.prepare import one_column
from skewtree.fitting.targets import Targets, read_targets
from skewtree.model.fitted_model import route
from skewtree.runtime.errors import noting
from skewtree.training.folds import Selection
from skewtree.training.training_set import TrainingSet


class CostMeter:
    """Rows that are encoded once, to score many trees. `cost` is that metric of `evaluate`."""

    def __init__(self, table: Table, targets: Targets) -> None:
        self._table, self._targets = table, targets
        self._shares, self._rows = targets.weights / targets.weights.sum(), np.arange(table.n_rows)
        if targets.values is None:
            self._prices = held_out_prices(targets, [Selection(self._rows)])[0]

    @classmethod
    def of_training(cls, t: TrainingSet) -> Self:
        targets = Targets(
            t.classes, t.labels, t.row_weights, t.decision_costs, t.row_costs, t.targets
        )
        return cls(t.table, targets)

    @classmethod
    def of_rows(cls, model: Model, data: Dataset) -> Self:
        X, y = data.X, one_column(data.y)
        with noting([]):  # drops notices about columns that the tree does not use
            table = encode_for_predicting(X, model.schema, model.schema.usable, False, "the tree")
        classes = model.classes.tolist()
        targets = read_targets(data._replace(y=y), table.n_rows, classes, model.costs)
        return cls(table, targets._replace(sizes=None))  # only the rows' whole weights matter

    def cost(self, model: Model, n_jobs: int | None) -> float:
        reached, tree, values = route(model, self._table, n_jobs), model.tree, self._targets.values
        if values is not None:
            return float(self._shares @ (values - reached.mean_of(tree.values[:, 0])) ** 2)
        cost = self._prices[self._rows, reached.labels(tree, model.rule)].sum()
        if model.feature_costs is not None:
            cost += self._shares @ reached.mean_of(model.feature_costs.path_costs(tree))
        return float(cost)

    def constant_cost(self) -> float:
        """The cost of the best decision that is the same for every row."""
        values = self._targets.values
        if values is not None:
            return float(self._shares @ (values - self._shares @ values) ** 2)
        return float(self._targets.costs.open_totals(self._prices.sum(axis=0)).min())
