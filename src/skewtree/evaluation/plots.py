"""The curves of an evaluation as a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from skewtree.tree.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.evaluation.results import Evaluation

_LINE, _POINT, _REFERENCE = "#0072B2", "#D55E00", "#8a8a8a"
GUIDE: dict[str, Any] = {"color": _REFERENCE, "linestyle": "--", "linewidth": 1}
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
    for axes, draw in zip(figure.subplots(2, 2).flat, CURVE_PANELS, strict=True):
        draw(axes, evaluation, label)
    return figure


def _roc(axes: Axes, evaluation: "Evaluation", label: Any) -> None:
    curve, rates = evaluation.roc(label), evaluation.per_class.iloc[evaluation.classes.index(label)]
    axes.plot(curve["false_positive_rate"], curve["true_positive_rate"], color=_LINE)
    axes.plot([0, 1], [0, 1], label="chance", **GUIDE)
    if not evaluation.costs.actions:
        axes.plot(1 - rates["specificity"], rates["sensitivity"], **_MARK)
    finish(axes, "ROC", "false positive rate", "true positive rate")


def _precision(axes: Axes, evaluation: "Evaluation", label: Any) -> None:
    curve = evaluation.precision_recall(label)
    rates = evaluation.per_class.iloc[evaluation.classes.index(label)]
    recall, exact = (
        np.append(0, curve["recall"]),
        np.append(curve["precision"][0], curve["precision"]),
    )
    axes.step(recall, exact, where="pre", color=_LINE)
    axes.axhline(rates["prevalence"], label="chance", **GUIDE)
    if not evaluation.costs.actions:
        axes.plot(rates["sensitivity"], rates["precision"], **_MARK)
    axes.set_ylim(0, 1.03)
    finish(axes, "Precision and recall", "recall", "precision")


def _calibration(axes: Axes, evaluation: "Evaluation", label: Any) -> None:
    curve = evaluation.calibration(label)
    top = min(1.0, 1.1 * curve[["predicted", "observed"]].to_numpy().max())
    axes.plot([0, top], [0, top], label="perfect", **GUIDE)
    axes.plot(curve["predicted"], curve["observed"], "o-", color=_LINE)
    finish(axes, "Calibration", "predicted probability", "observed share")


def _cost(axes: Axes, evaluation: "Evaluation", label: Any) -> None:
    curve = evaluation.cost_curve(label)
    thresholds = np.append(np.minimum(curve["threshold"], 1), 0)
    axes.step(
        thresholds, np.append(curve["cost"], curve["cost"].iloc[-1]), where="post", color=_LINE
    )
    if evaluation["constant_cost"] <= 2 * curve["cost"].max():
        axes.axhline(evaluation["constant_cost"], label="best constant decision", **GUIDE)
    own = evaluation.overall["value"].get("misclassification_cost", evaluation["cost"])
    axes.axhline(own, color=_POINT, linewidth=1, label="the model's decisions")
    if evaluation.per_class["prevalence"].iloc[evaluation.classes.index(label)] < 0.1:
        axes.set_xscale("symlog", linthresh=0.01)  # a rare class is decided at low probabilities
        axes.set_xticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
    axes.set_xlim(0, 1)
    measure = "balanced error" if evaluation.costs.kind == "balanced" else "average cost"
    finish(axes, "Cost against threshold", "threshold on the probability", measure)


def tradeoff_figure(sizes: "pd.DataFrame") -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    tradeoff_panel(figure.subplots(), sizes)
    return figure


def tradeoff_panel(axes: Axes, sizes: "pd.DataFrame") -> None:
    leaves, chosen = sizes.iloc[:, 0], sizes[sizes["chosen"]]
    axes.plot(leaves, sizes["training_cost"], label="training rows", **GUIDE)
    if "held_out_cost" in sizes:
        cost, error = sizes["held_out_cost"], sizes["standard_error"]
        axes.fill_between(leaves, cost - error, cost + error, color=_LINE, alpha=0.15, linewidth=0)
        axes.plot(leaves, cost, ".-", color=_LINE, label="held out, ± one standard error")
    own = chosen.get("held_out_cost", chosen["training_cost"])
    axes.plot(chosen.iloc[:, 0], own, **_MARK)[0].set_label("this model")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    finish(axes, "Cost against size", str(leaves.name), "cost per row")


def gains_figure(gains: "pd.DataFrame") -> Figure:
    panels = 3 if "saving" in gains else 2
    figure = Figure(figsize=(3.6 * panels, 3.6), layout="constrained")
    for axes, draw in zip(figure.subplots(1, panels), GAINS_PANELS, strict=False):
        draw(axes, gains)
    return figure


def _capture(axes: Axes, gains: "pd.DataFrame") -> None:
    shares, found = (np.append(0, gains[name]) for name in ("cumulative_share", "capture"))
    words = f"KS {gains.attrs['ks']:.2f}, Gini {gains.attrs['gini']:.2f}"
    axes.plot(shares, found, ".-", color=_LINE, label=words)
    axes.plot([0, 1], [0, 1], label="chance", **GUIDE)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _finish_gains(axes, "Capture", "share of the events found")


def _event_rate(axes: Axes, gains: "pd.DataFrame") -> None:
    shares = np.append(0, gains["cumulative_share"])
    axes.stairs(gains["event_rate"], shares, fill=True, color=_LINE, alpha=0.7)
    axes.axhline(np.diff(shares) @ gains["event_rate"], label="all rows", **GUIDE)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _finish_gains(axes, "Event rate", "event rate in the band")


def _saving(axes: Axes, gains: "pd.DataFrame") -> None:
    shares, saved = (np.append(0, gains[n]) for n in ("cumulative_share", "cumulative_saving"))
    axes.plot(shares, saved, ".-", color=_LINE)
    axes.axhline(0, label="flagging none", **GUIDE)
    _finish_gains(axes, "Saving", "saving of flagging them")


def _finish_gains(axes: Axes, title: str, y: str) -> None:
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    finish(axes, title, "share of the rows, riskiest first", y)


CURVE_PANELS = (_cost, _roc, _precision, _calibration)
GAINS_PANELS = (_capture, _event_rate, _saving)


def finish(axes: Axes, title: str, x: str, y: str, **legend: Any) -> None:
    axes.set_title(title, loc="left", fontweight="bold")
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.legend(frameon=False, fontsize=9, **legend)
