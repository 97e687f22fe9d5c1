"""The figures of a model that predicts a number. Its cost is the squared error."""

from typing import Any, NoReturn

import numpy as np

from skewtree.costs.wording import amount
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.results import Scores, plain_table, resample_count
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


def _errors(truth: Truth, rows: Integers, predicted: Floats, weights: Floats) -> dict[str, float]:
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


def regression_figures(truth: Truth, part: Predictions) -> dict[str, float]:
    return _errors(truth, part.rows, part.predicted, truth.weights[part.rows])


def _resampled(truth: Truth, rows: Integers, random: np.random.Generator) -> Floats:
    """How often a bootstrap sample has each row, or on average each of a line's rows."""
    if truth.sizes is None:
        return np.bincount(random.integers(0, len(rows), len(rows)), minlength=len(rows))
    sizes = truth.sizes[rows]
    return random.multinomial(sizes.sum(), sizes / sizes.sum()) / sizes


class RegressionEvaluation(Scores):
    """A regressor's held-out figures: `overall`, `folds` and `spread` are as in `Evaluation`."""

    def __init__(self, truth: Truth, parts: list[Predictions], method: str, seed: int = 0) -> None:
        rows, predicted = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
        weights = truth.weights[rows]
        whole = _errors(truth, rows, predicted, weights)
        # The schemes' words are for classes, and a number has no strata.
        if self._begin(method.replace("stratified ", ""), parts):
            folds = draws = [regression_figures(truth, part) for part in parts]
        else:
            random = np.random.default_rng(seed)
            factors = (_resampled(truth, rows, random) for _ in range(resample_count(len(rows))))
            folds = [whole]
            draws = [_errors(truth, rows, predicted, weights * each) for each in factors]
        self._tabulate(whole, folds, draws, parts, ())

    def summary(self, brief: bool = False) -> str:
        table = self.overall.dropna(subset="value").head(3 if brief else None)
        lines = [
            [_WORDS[name], amount(value), "" if np.isnan(spread) else f"± {amount(spread)}"]
            for name, value, spread in table.itertuples()
        ]
        return f"{self.title}\n{aligned(lines, (0, 2))}"

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, "spread": self.spread, "overall": plain_table(self.overall)}

    def plot(self, label: Any = None) -> NoReturn:
        raise SkewtreeError("Curves are drawn for classes, and this model predicts a number.")
