"""`Evaluation` and `RegressionEvaluation`: every held-out metric with its spread."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount, class_position, labelled_matrix, risk_class
from skewtree.evaluation import curves
from skewtree.evaluation.against import Against, against_text
from skewtree.evaluation.gains import Gains, gains_table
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
from skewtree.evaluation.segments import segments_text
from skewtree.evaluation.text import evaluation_text, later_sentences
from skewtree.fitting.targets import Targets
from skewtree.runtime import options
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import aligned
from skewtree.tree.structure import Tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure


#: Scores from different models are not on one scale, so these are averaged over folds.
BY_FOLD = ("auc", "auc_by_size", "auc_by_cost", "average_precision", "classes_predicted")
_RESAMPLES = (40, 200)
_RESAMPLING_STEPS = 2e7
_WORDS = {
    "cost": "mean squared error",
    "constant_cost": "best constant (the mean)",
    "r2": "R squared",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "leaves": "leaves",
}


class BaseEvaluation:
    """What the evaluations of classifiers and regressors share.

    `result["cost"]` is one metric, and printing it gives a summary.

    Attributes
    ----------
    overall, folds, spread
        As in `Evaluation`.
    later : dict
        For a tree that splits on a date, by that column: the evaluation of predicting later rows
        from earlier ones, or None if the rows cannot be divided so.
    """

    def __init__(
        self, targets: Targets, parts: list[Predictions], method: str, index: pd.Index | None
    ) -> None:
        self._targets, self._parts, self._index = targets, parts, index
        self.method, self.later = method, dict[str, BaseEvaluation | None]()
        #: From the folds of an automatic model: the figures of each line of its trade-off.
        self._sizes: list[dict[str, float]] = []
        self._against: Against | None = None
        self._segments: dict[str, pd.DataFrame] = {}
        #: The one tree that made all the predictions, if one did.
        self._tree: Tree | None = None
        by_fold = has_folds(parts)
        self.spread = "standard deviation over folds" if by_fold else "bootstrap standard error"
        self.title = f"{method[0].upper()}{method[1:]} (± {self.spread})"

    @property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions, in the table's order and with its index.

        There is one row for each time that a row was held out. It has the `fold`, the `truth`, the
        `prediction` and a `p_` column for each class, or a `score_` column if the model has no
        probabilities. With counts, `count` is how many of the row's cases the fold held out.
        With `against`, `present` is the present policy's decision.
        """
        if self._index is None:
            raise SkewtreeError(
                "The rows of a Dask table stay on the workers, and are only counted."
            )
        frame = prediction_frame(self._targets, self._parts, self._index)
        if self._against is None:
            return frame
        order = np.argsort(np.concatenate([part.rows for part in self._parts]), kind="stable")
        present, decisions = self._against.present[order], self._targets.decisions
        return frame.assign(present=pd.Index(decisions)[present] if decisions else present)

    @property
    def against(self) -> pd.DataFrame:
        """With `against=`: the model and the present policy on the same rows.

        Its rows are `cost`, `present_cost`, the paired `saving` per row, the `total_saving` over
        all held-out rows if there are prices, and the share of decisions `changed`. Each has a
        `value`, and the ends of its 95% interval in `low` and `high`.
        """
        if self._against is None:
            raise SkewtreeError("To compare with the present policy, give it as against=.")
        return self._against.figures

    @property
    def swaps(self) -> pd.DataFrame:
        """With `against=`: a row for each pair of a `present` and a `new` decision.

        It has the pair's `rows` and their classes, its `event_rate` with a 95% interval, and its
        part of the `saving` and `total_saving`. Those that are `changed` come first.
        """
        if self._against is None or self._against.swaps is None:
            raise SkewtreeError("Swap sets need a classifier, and the present policy as against=.")
        return self._against.swaps

    @property
    def segments(self) -> pd.DataFrame:
        """With `by=`: a row for each segment. With several columns the index also names the column.

        It has the `rows`; whether the segment is the `reference`, or `too_small` to judge; for each
        decision a `rate_` and its `ratio_` to the reference's; the `false_positive_rate`,
        `false_negative_rate`, `error_rate` and `cost`; and the `event_rate`, which less the
        `expected_rate` is the `calibration_gap`. `_low` and `_high` are the ends of 95% intervals.
        """
        if not self._segments:
            raise SkewtreeError("To divide the rows into segments, give a column as by=.")
        if len(self._segments) == 1:
            return next(iter(self._segments.values()))
        return pd.concat(self._segments, names=["column", "segment"])

    @property
    def relative_saving(self) -> float:
        """The share of the best constant's cost that is saved. It is NaN if there are benefits."""
        has_a_zero = self["constant_cost"] > 0 and self._targets.costs.matrix.min(initial=0) >= 0
        return 1 - self["cost"] / self["constant_cost"] if has_a_zero else np.nan

    def _with_later(self, text: str) -> str:
        parts = [text, *("\n  ".join(each) for each in later_sentences(self))]
        if self._against is not None:
            is_balanced, event = self._targets.costs.kind == "balanced", vars(self).get("positive")
            parts.append(against_text(self._against, is_balanced, event))
        return "\n\n".join([*parts, *map(segments_text, self._segments.values())])

    def _about(self) -> dict[str, Any]:
        later = {name: own and plain_table(own.overall) for name, own in self.later.items()}
        about: dict[str, Any] = {"method": self.method, "spread": self.spread}
        if self._against is not None:
            about["against"] = plain_table(self.against)
            if self._against.swaps is not None:
                about["swaps"] = list(plain_table(self.swaps.reset_index()).values())
        if self._segments:
            about["segments"] = {name: plain_table(own) for name, own in self._segments.items()}
        return about | ({"later": later} if later else {})

    def _tabulate(
        self,
        whole: dict[str, float],
        folds: list[dict[str, float]],
        draws: list[dict[str, float]],
        parts: list[Predictions],
        averaged: tuple[str, ...],
    ) -> None:
        """Set `folds` and `overall`. The `averaged` metrics are means over folds, not pooled."""
        self.folds = pd.DataFrame(folds).rename_axis("fold")
        leaves = pd.Series([part.leaves for part in parts])
        self.folds["leaves"] = leaves if len(folds) > 1 else leaves.mean()
        values = pd.Series(whole | {"leaves": leaves.mean()})
        values.update(self.folds[list(averaged)].mean())
        spreads = pd.DataFrame(draws).std()
        spreads["leaves"] = leaves.std()
        self.overall = pd.DataFrame({"value": values, "spread": spreads[values.index]})

    def __getitem__(self, metric: str) -> float:
        return float(self.overall["value"][metric])

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, brief: bool = False) -> str:
        """The metrics as text."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The metrics as plain values, with None for those that are undefined."""
        raise NotImplementedError

    def plot(self, label: Any = None) -> "Figure":
        """A classifier's curves. A regressor has none."""
        raise NotImplementedError

    def gains(self, label: Any = None, n_bands: int | None = None) -> Gains:
        """A classifier's gains table. A regressor has none."""
        raise SkewtreeError("Gains are counted for a class, and this model predicts a number.")


def has_folds(parts: list[Predictions]) -> bool:
    """Whether the parts are many and large enough for each to give metrics of its own."""
    return len(parts) > 1 and any(len(p.rows) > 1 or p.counts is not None for p in parts)


def plain_table(table: pd.DataFrame) -> Any:
    """Nested dictionaries, with None for metrics that are undefined."""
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

    `evaluation["auc"]` is one metric, and printing it gives a summary that leads with cost.

    Attributes
    ----------
    overall : DataFrame
        One row per metric, with its `value` and `spread`.
    per_class, per_class_spread : DataFrame
        One row per class.
    confusion : DataFrame
        The weight of each true class (index) and prediction (columns), over all held-out rows.
    folds : DataFrame
        The overall metrics of each fold.
    per_class_folds : DataFrame
        The per-class metrics of each fold.
    spread : str
        What the spreads are: the standard deviation over folds, or a bootstrap standard error
        where there is one fold or one row in each.
    constant : label
        The best constant decision.
    positive : label
        The class that matters, which curves are drawn for unless another is named: the `risk`.
    classes : list
        The labels, in the order of the tables.
    later : dict
        For a tree that splits on a date, by that column: the evaluation on later rows, or None.

    Examples
    --------
    >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
    >>> round(result["auc"], 2)
    0.69
    >>> result.confusion.shape
    (2, 2)
    """

    def __init__(
        self,
        targets: Targets,
        parts: list[Predictions],
        method: str,
        cell_weights: Any = None,
        seed: int = 0,
        risk: int | None = None,
        index: pd.Index | None = None,
    ) -> None:
        super().__init__(targets, parts, method, index)
        self.classes, self.costs = targets.classes, targets.costs
        self.has_cell_weights = cell_weights is not None
        self._pooled = pooled = PooledPredictions(targets, parts)
        context = metric_context(pooled, targets.classes, risk, cell_weights)
        self.constant = targets.decisions[context.constant]
        self.positive = targets.classes[context.positive]
        whole = measure(pooled, pooled.weights, context)

        if has_folds(parts):
            folds = draws = [
                measure(own, own.weights, context)
                for own in (PooledPredictions(targets, [p]) for p in parts)
            ]
        else:
            folds, draws = [whole], _resampled(pooled, context, seed)
        #: With one row per fold, scores are pooled across models. That understates the AUC, because
        #: holding a row out lowers its own class's score.
        self.pools_scores = len(parts) > len(folds) and pooled.scores is not None
        overall = ([each.overall for each in metrics] for metrics in (folds, draws))
        self._tabulate(whole.overall, next(overall), next(overall), parts, BY_FOLD)

        index, names = pd.Index(targets.classes, name="class"), list(whole.per_class)
        self.confusion = pd.DataFrame(
            whole.confusion, index.rename("truth"), pd.Index(targets.decisions, name="prediction")
        )
        self.per_class = pd.DataFrame(whole.per_class, index)
        # A frame's statistics pass over the folds that lack a class.
        spreads = pd.DataFrame(_stacked(draws).reshape(len(draws), -1)).std().to_numpy()
        self.per_class_spread = pd.DataFrame(spreads.reshape(len(index), -1), index, names)
        precisions = pd.DataFrame(_stacked(folds)[:, :, -1])
        self.per_class["average_precision"] = precisions.mean().to_numpy()
        pairs = pd.MultiIndex.from_product([self.folds.index, index])
        self.per_class_folds = pd.DataFrame(_stacked(folds).reshape(len(pairs), -1), pairs, names)

    def summary(self, brief: bool = False) -> str:
        """The metrics as text, with the cost first.

        Parameters
        ----------
        brief : bool, default=False
            Keep only the cost, the AUC, and the recall and precision of the class that matters.

        Returns
        -------
        str

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> result.summary(brief=True).splitlines()[0]
        'Stratified 5-fold cross-validation (± standard deviation over folds)'
        """
        return self._with_later(evaluation_text(self, brief))

    def to_dict(self) -> dict[str, Any]:
        """The metrics as plain values that JSON can hold.

        Returns
        -------
        dict
            The tables as nested dictionaries, with None for metrics that are undefined.

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> round(result.to_dict()["overall"]["auc"]["value"], 2)
        0.69
        """
        tables = ("overall", "per_class", "per_class_spread", "confusion")
        about = self._about() | {"constant": self.constant}
        return about | {name: plain_table(getattr(self, name)) for name in tables}

    def _class(self, label: Any) -> int:
        return class_position(self.positive if label is None else label, self.classes, "The curve")

    def roc(self, label: Any = None) -> pd.DataFrame:
        """The ROC curve of a class against the rest.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.

        Returns
        -------
        DataFrame
            One row per threshold.

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> result.roc("bad").columns.tolist()
        ['threshold', 'false_positive_rate', 'true_positive_rate']
        """
        return curves.roc(self._pooled, self._class(label))

    def precision_recall(self, label: Any = None) -> pd.DataFrame:
        """The precision-recall curve of a class.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.

        Returns
        -------
        DataFrame
            One row per threshold.

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> result.precision_recall("bad").columns.tolist()
        ['threshold', 'recall', 'precision']
        """
        return curves.precision_recall(self._pooled, self._class(label))

    def calibration(self, label: Any = None, n_bins: int = 10) -> pd.DataFrame:
        """The calibration curve of a class: its predicted probability against its observed share.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.
        n_bins : int, default=10
            The most bins, which are of about equal weight.

        Returns
        -------
        DataFrame
            One row per bin.

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> result.calibration("bad", n_bins=3).columns.tolist()
        ['predicted', 'observed', 'weight']
        """
        return curves.calibration(
            self._pooled, self._class(label), options.whole({"n_bins": n_bins}, "n_bins", 1)
        )

    def cost_curve(self, label: Any = None) -> pd.DataFrame:
        """The average cost of predicting a class wherever its probability reaches a threshold.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.

        Returns
        -------
        DataFrame
            One row per threshold, with the share of the weight that is `flagged`.

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> result.cost_curve("bad").columns.tolist()
        ['threshold', 'flagged', 'cost']
        """
        return curves.cost_by_threshold(self._pooled, self._class(label))

    def gains(self, label: Any = None, n_bands: int | None = None) -> Gains:
        """The gains table of a class, by leaf or band of scores, from the riskiest down.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.
        n_bands : int, optional
            The most bands, which are of about equal weight and never divide equal scores. By
            default a tested tree has a line for each of up to 32 leaves, and all else has 10.

        Returns
        -------
        DataFrame
            Each band's `rows`, `events`, `event_rate` and `lift`, and down to it the
            `cumulative_share` of the rows and the `capture` of the events. With prices it has the
            band's `cost`, and the `saving` and `cumulative_saving` of flagging rather than passing
            its rows. The frame also has `ks`, `gini` and `plot()`.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X[:700], y[:700])
        >>> gains = st.evaluate(tree, X[700:], y[700:]).gains()
        >>> len(gains), int(gains["events"].sum()), round(gains.ks, 1)
        (3, 93, 0.4)
        """
        count = options.limit({"n_bands": n_bands}, "n_bands", 1)
        parts, event = self._parts, self._class(label)
        return gains_table(self._targets, parts, event, count, self._tree, has_folds(parts))

    def plot(self, label: Any = None) -> "Figure":
        """Draw a class's cost, ROC, precision-recall and calibration curves.

        Parameters
        ----------
        label : label, optional
            The class to take against the rest; `positive` by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> result = st.cross_validate(st.TreeClassifier(max_leaves=3), X, y)
        >>> len(result.plot().axes)
        4
        """
        from skewtree.evaluation.plots import curves_figure

        return curves_figure(self, self.classes[self._class(label)])


def _stacked(draws: list[Metrics]) -> Floats:
    return np.array([np.transpose(list(each.per_class.values())) for each in draws])


def metric_context(
    pooled: PooledPredictions,
    classes: list[Any],
    risk: int | None,
    cell_weights: Mapping[Any, Any] | None = None,
) -> MetricContext:
    """Choose the constant decision, the positive class and the cell weights from all the rows."""
    class_weights = np.bincount(pooled.labels, pooled.weights, pooled.n_classes)
    totals = pooled.costs.open_totals(pooled.weights @ pooled.prices)
    cheapest = np.isclose(totals, totals.min(), rtol=1e-9, atol=0)
    positive = risk_class(pooled.costs, class_weights, risk)
    matrix = np.ones((len(classes), len(classes)))
    if cell_weights is not None:
        matrix = labelled_matrix(cell_weights, classes, matrix, "cell_weights")
        if (matrix < 0).any():
            raise SkewtreeError("cell_weights cannot be negative. Give benefits as costs instead.")
    constant = np.argmax(cheapest if pooled.costs.actions else cheapest * (1 + class_weights))
    return MetricContext(int(constant), positive, matrix)


def _resampled(pooled: PooledPredictions, context: MetricContext, seed: int) -> list[Metrics]:
    count = resample_count(len(pooled.sizes) * pooled.n_classes)
    random = np.random.default_rng(seed)
    draws = (pooled.resampled(random) for _ in range(count))
    return [measure(pooled, sizes * pooled.row_weights, context) for sizes in draws]


def _errors(
    targets: Targets, rows: Integers, predicted: Floats, weights: Floats
) -> dict[str, float]:
    assert targets.values is not None
    shares, values = weights / weights.sum(), targets.values[rows]
    gaps = values - predicted
    scatter = 0 if targets.scatter is None else shares @ targets.scatter[rows]
    cost = float(shares @ gaps**2 + scatter)
    constant = float(shares @ (values - shares @ values) ** 2 + scatter)
    explained = 1 - cost / constant if constant else np.nan
    return dict(
        zip(_WORDS, (cost, constant, explained, cost**0.5, shares @ np.abs(gaps)), strict=False)
    )


def regression_metrics(targets: Targets, parts: list[Predictions]) -> dict[str, float]:
    """The regression metrics of all the parts' rows, pooled."""
    return _errors(targets, *_pooled(parts), np.multiply(*cases_of(targets, parts)))


def _pooled(parts: list[Predictions]) -> tuple[Integers, Floats]:
    return np.concatenate([p.rows for p in parts]), np.concatenate([p.predicted for p in parts])


class RegressionEvaluation(BaseEvaluation):
    """A regressor's held-out metrics: `overall`, `folds` and `spread` are as in `Evaluation`."""

    def __init__(
        self,
        targets: Targets,
        parts: list[Predictions],
        method: str,
        seed: int = 0,
        index: pd.Index | None = None,
    ) -> None:
        # The schemes' names assume classes, and a numeric target is not stratified.
        super().__init__(targets, parts, method.replace("stratified ", ""), index)
        whole = regression_metrics(targets, parts)
        if has_folds(parts):
            folds = draws = [regression_metrics(targets, [part]) for part in parts]
        else:
            (rows, predicted), (sizes, weights) = _pooled(parts), cases_of(targets, parts)
            groups = None if targets.groups is None else targets.groups[rows]
            random = np.random.default_rng(seed)
            drawn = (
                bootstrap_sizes(sizes, groups, random) for _ in range(resample_count(len(rows)))
            )
            folds = [whole]
            draws = [_errors(targets, rows, predicted, weights * each) for each in drawn]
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
