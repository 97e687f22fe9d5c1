"""The result of an evaluation: every figure with its spread, and the curves."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import class_position, labelled_matrix
from skewtree.evaluation import curves
from skewtree.evaluation.figures import Figures, Frame, measure
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.predictions import Cells, Predictions
from skewtree.runtime import parameters
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Scores from different models are not on one scale, so these are averaged over folds.
_BY_FOLD = ("auc", "auc_by_size", "auc_by_cost", "average_precision", "classes_predicted")
_RESAMPLES = (40, 200)
_RESAMPLING_STEPS = 2e7


class Scores:
    """Figures with their spreads. `scores["cost"]` is one of them, and printing gives a summary."""

    def _begin(self, method: str, parts: list[Predictions]) -> bool:
        """Whether the folds are many and large enough to give the spread."""
        by_fold = len(parts) > 1 and max(len(part.rows) for part in parts) > 1
        self.method = method
        self.spread = "standard deviation over folds" if by_fold else "bootstrap standard error"
        self.title = f"{method[0].upper()}{method[1:]} (± {self.spread})"
        return by_fold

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


class Evaluation(Scores):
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
        The class that curves are drawn for unless another is named: the dearest to miss.
    """

    def __init__(
        self,
        truth: Truth,
        parts: list[Predictions],
        method: str,
        cell_weights: Any = None,
        seed: int = 0,
    ) -> None:
        self.classes, self.costs = truth.classes, truth.costs
        self.has_cell_weights = cell_weights is not None
        self._cells = cells = Cells(truth, parts)
        frame = frame_for(cells, truth.classes, cell_weights)
        self.constant, self.positive = (truth.classes[i] for i in frame[:2])
        whole = measure(cells, cells.weights, frame)

        if self._begin(method, parts):
            folds = draws = [
                measure(own, own.weights, frame) for own in (Cells(truth, [p]) for p in parts)
            ]
        else:
            folds, draws = [whole], _resampled(cells, frame, seed)
        #: With one row a fold, holding a row out lowers its own class's score.
        self.pools_scores = len(parts) > len(folds) and cells.scores is not None
        overall = ([each.overall for each in figures] for figures in (folds, draws))
        self._tabulate(whole.overall, next(overall), next(overall), parts, _BY_FOLD)

        index, names = pd.Index(truth.classes, name="class"), list(whole.per_class)
        self.confusion = pd.DataFrame(
            whole.confusion, index.rename("truth"), index.rename("prediction")
        )
        self.per_class = pd.DataFrame(whole.per_class, index)
        with warnings.catch_warnings(action="ignore"):  # a class may be in one fold only
            self.per_class_spread = pd.DataFrame(
                np.nanstd(_stacked(draws), 0, ddof=1), index, names
            )
            self.per_class["average_precision"] = np.nanmean(_stacked(folds)[:, :, -1], axis=0)
        lines = pd.MultiIndex.from_product([self.folds.index, index])
        self.per_class_folds = pd.DataFrame(_stacked(folds).reshape(len(lines), -1), lines, names)

    def summary(self, brief: bool = False) -> str:
        """The figures as text. `brief` keeps only the cost and the rare class's rates."""
        from skewtree.evaluation.summary import evaluation_text

        return evaluation_text(self, brief)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, with None for those that are undefined."""
        tables = ("overall", "per_class", "per_class_spread", "confusion")
        about = {"method": self.method, "spread": self.spread, "constant": self.constant}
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
            self._cells, self._class(label), parameters.whole({"n_bins": n_bins}, "n_bins", 1)
        )

    def cost_curve(self, label: Any = None) -> pd.DataFrame:
        """The average cost of predicting a class wherever its probability reaches a threshold."""
        return curves.cost_by_threshold(self._cells, self._class(label))

    def plot(self, label: Any = None) -> "Figure":
        """The four curves of a class as one matplotlib figure."""
        from skewtree.evaluation.plots import curves_figure

        return curves_figure(self, self.classes[self._class(label)])


def _stacked(draws: list[Figures]) -> Floats:
    return np.array([np.transpose(list(each.per_class.values())) for each in draws])


def frame_for(
    cells: Cells, classes: list[Any], cell_weights: Mapping[Any, Any] | None = None
) -> Frame:
    class_weights = np.bincount(cells.labels, cells.weights, cells.n_classes)
    totals = cells.weights @ cells.prices
    cheapest = np.isclose(totals, totals.min(), rtol=1e-9, atol=0)
    dearest = np.lexsort(
        (-np.arange(len(classes)), class_weights, -cells.costs.class_costs, class_weights == 0)
    )
    matrix = np.ones((len(classes), len(classes)))
    if cell_weights is not None:
        matrix = labelled_matrix(cell_weights, classes, matrix, "cell_weights")
        if (matrix < 0).any():
            raise SkewtreeError("cell_weights cannot be negative. Give benefits as costs instead.")
    return Frame(int(np.argmax(cheapest * (1 + class_weights))), int(dearest[0]), matrix)


def _resampled(cells: Cells, frame: Frame, seed: int) -> list[Figures]:
    count = resample_count(len(cells.sizes) * cells.n_classes)
    random, n_rows = np.random.default_rng(seed), cells.sizes.sum()
    draws = (random.multinomial(n_rows, cells.sizes / n_rows) for _ in range(count))
    return [measure(cells, sizes * cells.row_weights, frame) for sizes in draws]
