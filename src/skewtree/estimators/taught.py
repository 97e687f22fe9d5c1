"""What the automatic tree and the scorecard share: a teacher, and a model of every size."""

import copy
from typing import Any, Self

import pandas as pd

from skewtree.auto.fit import MOST_COLUMNS
from skewtree.auto.sample import sample_size
from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.estimators.base import ModelEstimator
from skewtree.estimators.model import Model
from skewtree.evaluation.size_costs import with_held_out_sizes
from skewtree.evaluation.validate import cross_validate
from skewtree.explanation.node_counts import has_training_counts
from skewtree.fitting.estimator import Classifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet

#: What an estimator keeps of its table while it is in memory, for `tradeoff` and for an `Editor`.
_ROWS = ("_table", "_teaching")


class TaughtClassifier(Classifier, ModelEstimator):
    """A classifier that is fitted to a teacher, and finds the best model of each size."""

    _fits_on_cluster = True

    def _prepare(self, data: Dataset, threads: Threads) -> Prepared:
        prepared = super()._prepare(data, threads)
        if (columns := len(prepared.training.schema.columns)) > MOST_COLUMNS:
            raise SkewtreeError(
                f"This method takes at most {MOST_COLUMNS:,} columns, not {columns:,}. "
                "Drop some, or use TreeClassifier, or --method tree."
            )
        return prepared

    def _keep(self, data: Dataset, prepared: Prepared, fit: FitResult) -> None:
        super()._keep(data, prepared, fit)
        self._teaching = fit.teaching

    def _fit(self, data: Dataset) -> Self:
        super()._fit(data)
        self._table = data
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        return {name: each for name, each in super().__getstate__().items() if name not in _ROWS}

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        width = len(training.schema.usable) + 5 * len(training.classes)
        search = 3e7 * max(1, (settings.max_leaves or 1) / 16)
        return settings.n_trees * (search + 250 * sample_size(training) * width)

    def _resized(self, model: Model, **size: int) -> Self:
        other = copy.copy(self)
        other.__dict__.update(vars(self), model_=model, **size)
        return other

    def tradeoff(self, X: Any = None, y: Any = None, **options: Any) -> pd.DataFrame:
        """The cost and AUC of the best model of each size, on held-out and on training rows.

        The first call cross-validates on the table of the fit, and keeps the figures in `model_`.

        Parameters
        ----------
        X, y : optional
            The training table. It is needed only after the estimator has been pickled.
        **options
            As in `cross_validate`.

        Returns
        -------
        DataFrame
            One row per size, with its `leaves` or `questions`, `held_out_cost`, `standard_error`,
            `held_out_auc`, `training_cost`, `training_auc`, and whether it is the `chosen` one. Its
            `plot()` draws cost against size.

        Examples
        --------
        >>> sizes = st.AutoTreeClassifier(max_leaves=2).fit(X, y).tradeoff()
        >>> sizes["held_out_cost"].round(1).tolist()
        [0.5, 0.3]
        """
        model, table = self._fitted, getattr(self, "_table", None)
        is_known = "held_out_cost" in model.findings["tradeoff"][0]
        if X is None and table and (options or not is_known):
            if not is_lazy(table.X) and not has_training_counts(model, table):
                raise SkewtreeError("The table has changed since the fit. Give it as X and y.")
            X, y, options = table.X, table.y, table.roles | options
        if X is not None:
            options.setdefault("n_jobs", self.n_jobs)
            lines = cross_validate(model, X, y, **options)._sizes
            self.model_ = with_held_out_sizes(model, lines)
        return self._fitted.tradeoff()
