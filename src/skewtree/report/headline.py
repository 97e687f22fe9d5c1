"""A report's headline: the saving over a constant decision, with confidence intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import digits_for
from skewtree.evaluation.against import totals
from skewtree.evaluation.evaluate import standard_errors
from skewtree.explanation.text import percent
from skewtree.model.fitted_model import FittedModel, shown_risk
from skewtree.tree.wording import quoted

_Z, _MOST_ACTIONS = 1.96, 4
_TENTHS = "{:.1%}".format


class Card(NamedTuple):
    name: str
    value: str
    detail: str


def share(value: float) -> str:
    return "–" if np.isnan(value) else percent(value)


def headline(result: Any, model: FittedModel) -> tuple[str, list[Card]]:
    """A sentence and the main metrics. Intervals resample the held-out rows, taken together."""
    spreads = standard_errors(result)

    def card(title: str, name: str, show: Callable[[float], str], *bounds: float) -> Card:
        ends = result[name] + _Z * spreads[name] * np.array([-1, 1])
        low, high = map(show, ends.clip(*bounds) if bounds else ends)
        return Card(title, show(result[name]), f"95% interval {low} to {high}")

    cost, constant = result["cost"], result["constant_cost"]
    if model.is_regression:
        show = digits_for(constant**0.5)
        return (
            f"its typical error is {show(cost**0.5)}, against {show(constant**0.5)} for always "
            "predicting the mean.",
            [
                card("Variance explained", "r2", _TENTHS, -np.inf, 1),
                card("Root mean squared error", "rmse", show, 0, np.inf),
                card("Mean absolute error", "mae", show, 0, np.inf),
            ],
        )
    if result.costs.kind == "balanced":
        first = card("Balanced error", "cost", _TENTHS, 0, 1)
        words = f"its balanced error is {first.value}, against {_TENTHS(constant)} for any constant"
        words += " decision"
    else:
        show = digits_for(max(abs(cost), abs(constant)))
        first = card("Saving per row" + " over a constant" * bool(result._against), "saving", show)
        words = f"it costs {show(cost)} a row, against {show(constant)} for always deciding "
        words += f"“{quoted(result.constant)}”" + " within capacity" * bool(result.costs.limited)
        if not np.isnan(result.relative_saving):
            words += f": {abs(result.relative_saving):.0%} {'less' if cost <= constant else 'more'}"
    if result["saving"] <= _Z * spreads["saving"] + 1e-12 * abs(constant):
        words += ". These rows do not show that it beats a constant decision"
    cards = [first, *_rates(result, model)]
    if result._against is not None:
        cards.insert(0, _over_the_present_policy(result))
    return f"{words}.", cards


def _over_the_present_policy(result: Any) -> Card:
    if "total_saving" in result.against.index:
        name, (value, low, high) = "Saving over the present policy", totals(result.against)
    else:
        name = "Error less than the present policy's by"
        value, low, high = map(_TENTHS, result.against.loc["saving"])
    return Card(name, value, f"95% interval {low} to {high}")


def _rates(result: Any, model: FittedModel) -> list[Card]:
    if actions := result.costs.actions:
        taken = result.confusion.sum() / result.confusion.to_numpy().sum()
        cards = [Card(f"“{quoted(name)}”", share(taken[name]), "of the rows") for name in actions]
        cards = cards[:_MOST_ACTIONS]
    elif len(result.classes) > 2 and shown_risk(model) is None:
        cards = [Card("Accuracy", share(result["accuracy"]), "of all rows are decided rightly")]
    else:
        label = result.positive
        name, rates = quoted(label), result.per_class.iloc[result.classes.index(label)]
        cards = [
            Card("Recall", share(rates["sensitivity"]), f"of “{name}” rows are found"),
            Card("Precision", share(rates["precision"]), f"of “{name}” decisions are right"),
        ]
    if not np.isnan(result["auc"]):
        cards.append(Card("AUC", f"{result['auc']:.3f}", "0.5 is chance, and 1 is perfect"))
    return cards
