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
    """Rows that are encoded once. `cost` is the figure of that name in `evaluate`."""

    def __init__(self, table: Table, truth: Targets) -> None:
        self._table, self._truth = table, truth
        self._shares, self._rows = truth.weights / truth.weights.sum(), np.arange(table.n_rows)
        if truth.targets is None:
            self._prices = held_out_prices(truth, [Selection(self._rows)])[0]

    @classmethod
    def of_training(cls, t: TrainingSet) -> Self:
        truth = Targets(t.classes, t.labels, t.row_weights, t.costs, t.row_costs, t.targets)
        return cls(t.table, truth)

    @classmethod
    def of_rows(cls, model: Model, data: Dataset) -> Self:
        X, y = data.X, one_column(data.y)
        with noting([]):  # of unused columns
            table = encode_for_predicting(X, model.schema, model.schema.usable, False, "the tree")
        classes = model.classes.tolist()
        truth = read_targets(data._replace(y=y), table.n_rows, classes, model.costs)
        return cls(table, truth._replace(sizes=None))  # only the rows' whole weights matter

    def cost(self, model: Model, n_jobs: int | None) -> float:
        reached, tree, targets = route(model, self._table, n_jobs), model.tree, self._truth.targets
        if targets is not None:
            return float(self._shares @ (targets - reached.mean_of(tree.values[:, 0])) ** 2)
        cost = self._prices[self._rows, reached.labels(tree, model.rule)].sum()
        if model.feature_costs is not None:
            cost += self._shares @ reached.mean_of(model.feature_costs.path_costs(tree))
        return float(cost)

    def constant_cost(self) -> float:
        """The cost of the best decision that is the same for every row."""
        targets = self._truth.targets
        if targets is not None:
            return float(self._shares @ (targets - self._shares @ targets) ** 2)
        return float(self._prices.sum(axis=0).min())
