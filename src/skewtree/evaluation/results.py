"""The result of an evaluation: every metric with its spread."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount, class_position, labelled_matrix, risk_class
from skewtree.evaluation import curves
from skewtree.evaluation.metrics import (
    MetricContext,
    Metrics,
    PooledPredictions,
    Predictions,
    bootstrap_sizes,
    cases_of,
    measure,
    prediction_frame,
)
from skewtree.evaluation.text import later_sentences
from skewtree.fitting.targets import Targets
from skewtree.runtime import options
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


#: Scores from different models are not on one scale, so these are averaged over folds.
BY_FOLD = ("auc", "auc_by_size", "auc_by_cost", "average_precision", "classes_predicted")
_RESAMPLES = (40, 200)
_RESAMPLING_STEPS = 2e7


class BaseEvaluation:
    """Figures with their spreads. `scores["cost"]` is one of them, and printing gives a summary.

    Attributes
    ----------
    later : dict
        For a tree that splits on a date, by that column: the figures from predicting later rows
        from earlier ones, or None if the rows cannot be divided so.
    """

    def __init__(
        self, truth: Targets, parts: list[Predictions], method: str, index: pd.Index | None
    ) -> None:
        self._truth, self._parts, self._index = truth, parts, index
        self.method, self.later = method, dict[str, BaseEvaluation | None]()
        by_fold = has_folds(parts)
        self.spread = "standard deviation over folds" if by_fold else "bootstrap standard error"
        self.title = f"{method[0].upper()}{method[1:]} (± {self.spread})"

    @property
    def predictions(self) -> pd.DataFrame:
        """A line for each time that a row was held out, in the table's order and with its index.

        It has the `fold`, the `truth`, the `prediction` and a `p_` column for each class, or a
        `score_` column if the model has no probabilities. With counts, `count` is how many of the
        row's cases the fold held out.
        """
        if self._index is None:
            raise SkewtreeError(
                "The rows of a Dask table stay on the workers, and are only counted."
            )
        return prediction_frame(self._truth, self._parts, self._index)

    @property
    def relative_saving(self) -> float:
        """The share of the best constant's cost that is saved. It is NaN if there are benefits."""
        has_a_zero = self["constant_cost"] > 0 and self._truth.costs.matrix.min(initial=0) >= 0
        return 1 - self["cost"] / self["constant_cost"] if has_a_zero else np.nan

    def _with_later(self, text: str) -> str:
        return "\n\n".join([text, *("\n  ".join(each) for each in later_sentences(self))])

    def _about(self) -> dict[str, Any]:
        later = {name: own and plain_table(own.overall) for name, own in self.later.items()}
        return {"method": self.method, "spread": self.spread} | ({"later": later} if later else {})

    def _tabulate(
        self,
        whole: dict[str, float],
        folds: list[dict[str, float]],
        draws: list[dict[str, float]],
        parts: list[Predictions],
        averaged: tuple[str, ...],
    ) -> None:
        """The `averaged` figures are means over folds; the others are those of the `whole`."""
        self.folds = pd.DataFrame(folds).rename_axis("fold")
        leaves = pd.Series([part.leaves for part in parts])
        self.folds["leaves"] = leaves if len(folds) > 1 else leaves.mean()
        values = pd.Series(whole | {"leaves": leaves.mean()})
        values.update(self.folds[list(averaged)].mean())
        spreads = pd.DataFrame(draws).std()
        spreads["leaves"] = leaves.std()
        self.overall = pd.DataFrame({"value": values, "spread": spreads[values.index]})

    def __getitem__(self, figure: str) -> float:
        return float(self.overall["value"][figure])

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, brief: bool = False) -> str:
        raise NotImplementedError


def has_folds(parts: list[Predictions]) -> bool:
    """Whether the parts are many and large enough for each to give figures of its own."""
    return len(parts) > 1 and any(len(p.rows) > 1 or p.counts is not None for p in parts)


def plain_table(table: pd.DataFrame) -> Any:
    """Nested dictionaries, with None for figures that are undefined."""
    return (
        table.astype(object)
        .where(table.notna(), None)
        .rename(index=str, columns=str)
        .to_dict("index")
    )


def resample_count(steps: int) -> int:
    """Fewer bootstrap resamples where each takes many steps."""
    return int(np.clip(_RESAMPLING_STEPS / steps, *_RESAMPLES))


class Evaluation(BaseEvaluation):
    """How a classifier did on rows that it was not fitted on.

    `evaluation["auc"]` is one figure, and printing it gives a summary that leads with cost.

    Attributes
    ----------
    overall : DataFrame
        A line per figure, with its `value` and `spread`.
    per_class, per_class_spread : DataFrame
        A line per class.
    confusion : DataFrame
        The weight of each truth (index) and prediction (columns), over all held-out rows.
    folds : DataFrame
        The overall figures of each fold.
    per_class_folds : DataFrame
        The per-class figures of each fold.
    spread : str
        What the spreads are: the standard deviation over folds, or a bootstrap standard error
        where there is one fold or one row in each.
    constant : label
        The best constant decision.
    positive : label
        The class that matters, which curves are drawn for unless another is named: the `risk`.
    """

    def __init__(
        self,
        truth: Targets,
        parts: list[Predictions],
        method: str,
        cell_weights: Any = None,
        seed: int = 0,
        risk: int | None = None,
        index: pd.Index | None = None,
    ) -> None:
        super().__init__(truth, parts, method, index)
        self.classes, self.costs = truth.classes, truth.costs
        self.has_cell_weights = cell_weights is not None
        self._cells = cells = PooledPredictions(truth, parts)
        frame = frame_for(cells, truth.classes, risk, cell_weights)
        self.constant, self.positive = (truth.classes[i] for i in frame[:2])
        whole = measure(cells, cells.weights, frame)

        if has_folds(parts):
            folds = draws = [
                measure(own, own.weights, frame)
                for own in (PooledPredictions(truth, [p]) for p in parts)
            ]
        else:
            folds, draws = [whole], _resampled(cells, frame, seed)
        #: With one row a fold, holding a row out lowers its own class's score.
        self.pools_scores = len(parts) > len(folds) and cells.scores is not None
        overall = ([each.overall for each in figures] for figures in (folds, draws))
        self._tabulate(whole.overall, next(overall), next(overall), parts, BY_FOLD)

        index, names = pd.Index(truth.classes, name="class"), list(whole.per_class)
        self.confusion = pd.DataFrame(
            whole.confusion, index.rename("truth"), index.rename("prediction")
        )
        self.per_class = pd.DataFrame(whole.per_class, index)
        # A frame's statistics pass over the folds that lack a class.
        spreads = pd.DataFrame(_stacked(draws).reshape(len(draws), -1)).std().to_numpy()
        self.per_class_spread = pd.DataFrame(spreads.reshape(len(index), -1), index, names)
        precisions = pd.DataFrame(_stacked(folds)[:, :, -1])
        self.per_class["average_precision"] = precisions.mean().to_numpy()
        lines = pd.MultiIndex.from_product([self.folds.index, index])
        self.per_class_folds = pd.DataFrame(_stacked(folds).reshape(len(lines), -1), lines, names)

    def summary(self, brief: bool = False) -> str:
        """The figures as text. `brief` keeps only the cost and the rare class's rates."""
        from skewtree.evaluation.text import evaluation_text

        return self._with_later(evaluation_text(self, brief))

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, with None for those that are undefined."""
        tables = ("overall", "per_class", "per_class_spread", "confusion")
        about = self._about() | {"constant": self.constant}
        return about | {name: plain_table(getattr(self, name)) for name in tables}

    def _class(self, label: Any) -> int:
        return class_position(self.positive if label is None else label, self.classes, "The curve")

    def roc(self, label: Any = None) -> pd.DataFrame:
        """The true and false positive rates of a class against the rest, at each threshold."""
        return curves.roc(self._cells, self._class(label))

    def precision_recall(self, label: Any = None) -> pd.DataFrame:
        """A class's precision and recall at each threshold."""
        return curves.precision_recall(self._cells, self._class(label))

    def calibration(self, label: Any = None, n_bins: int = 10) -> pd.DataFrame:
        """A class's predicted and observed share, in bins of about equal weight."""
        return curves.calibration(
            self._cells, self._class(label), options.whole({"n_bins": n_bins}, "n_bins", 1)
        )

    def cost_curve(self, label: Any = None) -> pd.DataFrame:
        """The average cost of predicting a class wherever its probability reaches a threshold."""
        return curves.cost_by_threshold(self._cells, self._class(label))

    def plot(self, label: Any = None) -> "Figure":
        """The four curves of a class as one matplotlib figure."""
        from skewtree.evaluation.plots import curves_figure

        return curves_figure(self, self.classes[self._class(label)])


def _stacked(draws: list[Metrics]) -> Floats:
    return np.array([np.transpose(list(each.per_class.values())) for each in draws])


def frame_for(
    cells: PooledPredictions,
    classes: list[Any],
    risk: int | None,
    cell_weights: Mapping[Any, Any] | None = None,
) -> MetricContext:
    class_weights = np.bincount(cells.labels, cells.weights, cells.n_classes)
    totals = cells.weights @ cells.prices
    cheapest = np.isclose(totals, totals.min(), rtol=1e-9, atol=0)
    positive = risk_class(cells.costs, class_weights, risk)
    matrix = np.ones((len(classes), len(classes)))
    if cell_weights is not None:
        matrix = labelled_matrix(cell_weights, classes, matrix, "cell_weights")
        if (matrix < 0).any():
            raise SkewtreeError("cell_weights cannot be negative. Give benefits as costs instead.")
    return MetricContext(int(np.argmax(cheapest * (1 + class_weights))), positive, matrix)


def _resampled(cells: PooledPredictions, frame: MetricContext, seed: int) -> list[Metrics]:
    count = resample_count(len(cells.sizes) * cells.n_classes)
    random = np.random.default_rng(seed)
    draws = (cells.resampled(random) for _ in range(count))
    return [measure(cells, sizes * cells.row_weights, frame) for sizes in draws]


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
