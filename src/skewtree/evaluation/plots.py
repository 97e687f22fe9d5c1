"""The curves of an evaluation as a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.evaluation.results import Evaluation

_LINE, _POINT, _REFERENCE = "#0072B2", "#D55E00", "#8a8a8a"
_GUIDE: dict[str, Any] = {"color": _REFERENCE, "linestyle": "--", "linewidth": 1}
_MARK: dict[str, Any] = {
    "color": _POINT,
    "marker": "o",
    "linestyle": "",
    "label": "the model's decisions",
    "zorder": 3,
    "clip_on": False,
}


def curves_figure(evaluation: "Evaluation", label: Any) -> Figure:
    figure = Figure(figsize=(9.5, 7.5), layout="constrained")
    figure.suptitle(f"{quoted(label)} against the rest ({evaluation.method})", parse_math=False)
    cost, roc, precision, calibration = figure.subplots(2, 2).flat
    rates = evaluation.per_class.iloc[evaluation.classes.index(label)]
    _cost(cost, evaluation, label)

    curve = evaluation.roc(label)
    roc.plot(curve["false_positive_rate"], curve["true_positive_rate"], color=_LINE)
    roc.plot([0, 1], [0, 1], label="chance", **_GUIDE)
    roc.plot(1 - rates["specificity"], rates["sensitivity"], **_MARK)
    _finish(roc, "ROC", "false positive rate", "true positive rate")

    curve = evaluation.precision_recall(label)
    recall, exact = (
        np.append(0, curve["recall"]),
        np.append(curve["precision"][0], curve["precision"]),
    )
    precision.step(recall, exact, where="pre", color=_LINE)
    precision.axhline(rates["prevalence"], label="chance", **_GUIDE)
    precision.plot(rates["sensitivity"], rates["precision"], **_MARK)
    precision.set_ylim(0, 1.03)
    _finish(precision, "Precision and recall", "recall", "precision")

    curve = evaluation.calibration(label)
    top = min(1.0, 1.1 * curve[["predicted", "observed"]].to_numpy().max())
    calibration.plot([0, top], [0, top], label="perfect", **_GUIDE)
    calibration.plot(curve["predicted"], curve["observed"], "o-", color=_LINE)
    _finish(calibration, "Calibration", "predicted probability", "observed share")
    return figure


def _cost(axes: Axes, evaluation: "Evaluation", label: Any) -> None:
    curve = evaluation.cost_curve(label)
    thresholds = np.append(np.minimum(curve["threshold"], 1), 0)
    axes.step(
        thresholds, np.append(curve["cost"], curve["cost"].iloc[-1]), where="post", color=_LINE
    )
    if evaluation["constant_cost"] <= 2 * curve["cost"].max():
        axes.axhline(evaluation["constant_cost"], label="best constant decision", **_GUIDE)
    own = evaluation.overall["value"].get("misclassification_cost", evaluation["cost"])
    axes.axhline(own, color=_POINT, linewidth=1, label="the model's decisions")
    if evaluation.per_class["prevalence"].iloc[evaluation.classes.index(label)] < 0.1:
        axes.set_xscale("symlog", linthresh=0.01)  # a rare class is decided at low probabilities
        axes.set_xticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
    axes.set_xlim(0, 1)
    measure = "balanced error" if evaluation.costs.kind == "balanced" else "average cost"
    _finish(axes, "Cost against threshold", "threshold on the probability", measure)


def tradeoff_figure(sizes: "pd.DataFrame") -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, leaves, chosen = figure.subplots(), sizes.iloc[:, 0], sizes[sizes["chosen"]]
    axes.plot(leaves, sizes["training_cost"], label="training rows", **_GUIDE)
    if "held_out_cost" in sizes:
        cost, error = sizes["held_out_cost"], sizes["standard_error"]
        axes.fill_between(leaves, cost - error, cost + error, color=_LINE, alpha=0.15, linewidth=0)
        axes.plot(leaves, cost, ".-", color=_LINE, label="held out, ± one standard error")
    own = chosen.get("held_out_cost", chosen["training_cost"])
    axes.plot(chosen.iloc[:, 0], own, **_MARK)[0].set_label("this model")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _finish(axes, "Cost against size", str(leaves.name), "cost per row")
    return figure


def _finish(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold")
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.legend(frameon=False, fontsize=9)
