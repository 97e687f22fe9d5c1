"""The figures of a model that predicts a number. Its cost is the squared error."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from skewtree.costs.wording import amount
from skewtree.evaluation.outcomes import Targets
from skewtree.evaluation.predictions import Predictions, bootstrap_sizes, cases_of
from skewtree.evaluation.results import BaseEvaluation, has_folds, plain_table, resample_count
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.layout import aligned

_WORDS = {
    "cost": "mean squared error",
    "constant_cost": "best constant (the mean)",
    "r2": "R squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "leaves": "leaves",
}


def _errors(truth: Targets, rows: Integers, predicted: Floats, weights: Floats) -> dict[str, float]:
    assert truth.targets is not None
    shares, targets = weights / weights.sum(), truth.targets[rows]
    gaps, scatter = (
        targets - predicted,
        0 if truth.scatter is None else shares @ truth.scatter[rows],
    )
    cost = float(shares @ gaps**2 + scatter)
    constant = float(shares @ (targets - shares @ targets) ** 2 + scatter)
    explained = 1 - cost / constant if constant else np.nan
    return dict(
        zip(_WORDS, (cost, constant, explained, cost**0.5, shares @ np.abs(gaps)), strict=False)
    )


def regression_figures(truth: Targets, parts: list[Predictions]) -> dict[str, float]:
    """Of the parts' rows, taken together."""
    return _errors(truth, *_pooled(parts), np.multiply(*cases_of(truth, parts)))


def _pooled(parts: list[Predictions]) -> tuple[Integers, Floats]:
    return np.concatenate([p.rows for p in parts]), np.concatenate([p.predicted for p in parts])


class RegressionEvaluation(BaseEvaluation):
    """A regressor's held-out figures: `overall`, `folds` and `spread` are as in `Evaluation`."""

    def __init__(
        self,
        truth: Targets,
        parts: list[Predictions],
        method: str,
        seed: int = 0,
        index: pd.Index | None = None,
    ) -> None:
        # The schemes' words are for classes, and a number has no strata.
        super().__init__(truth, parts, method.replace("stratified ", ""), index)
        whole = regression_figures(truth, parts)
        if has_folds(parts):
            folds = draws = [regression_figures(truth, [part]) for part in parts]
        else:
            (rows, predicted), (sizes, weights) = _pooled(parts), cases_of(truth, parts)
            groups = None if truth.groups is None else truth.groups[rows]
            random = np.random.default_rng(seed)
            drawn = (
                bootstrap_sizes(sizes, groups, random) for _ in range(resample_count(len(rows)))
            )
            folds = [whole]
            draws = [_errors(truth, rows, predicted, weights * each) for each in drawn]
        self._tabulate(whole, folds, draws, parts, ())

    def summary(self, brief: bool = False) -> str:
        table = self.overall.dropna(subset="value").head(3 if brief else None)
        lines = [
            [_WORDS[name], amount(value), "" if np.isnan(spread) else f"± {amount(spread)}"]
            for name, value, spread in table.itertuples()
        ]
        return self._with_later(f"{self.title}\n{aligned(lines, (0, 2))}")

    def to_dict(self) -> dict[str, Any]:
        return self._about() | {"overall": plain_table(self.overall)}

    def plot(self, label: Any = None) -> NoReturn:
        raise SkewtreeError("Curves are drawn for classes, and this model predicts a number.")
