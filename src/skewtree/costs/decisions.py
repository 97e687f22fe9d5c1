"""Turning probabilities into a label: least cost, tuned thresholds, a recall floor, a budget."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from skewtree.costs.matrix import Costs, class_position
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import Strategy
from skewtree.tree.structure import TIE, DecisionRule
from skewtree.tree.thresholds import short_decimal
from skewtree.tree.wording import number, quoted

#: A threshold that no probability reaches.
_NOBODY = 2.0
_NO_LEAF = "no leaf is small enough, so no row is flagged. Allow more leaves or more alerts."
#: Thresholds are sought within this factor, in logarithms, of the theoretical ones.
_REACH = 7.0


class ScoredRows(NamedTuple):
    """Some training rows, with one model's probabilities for them."""

    scores: Floats
    #: Whether the leaf behind each row's scores had rows of each class.
    supported: Array
    labels: Array
    weights: Floats
    #: The weighted cost of giving each row each label.
    costs: Floats

    @classmethod
    def joined(cls, parts: Sequence[ScoredRows]) -> ScoredRows:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class OutOfFoldPredictions(NamedTuple):
    """The predictions from which a decision rule is set."""

    #: The model's own, for all the training rows.
    fitted: ScoredRows
    #: For each fold, those of a model that did not see the rows. Without folds, just `fitted`.
    held_out: list[ScoredRows]
    #: Those of each fold's model for its own training rows, if the folds can test the rule.
    fitted_by_fold: list[ScoredRows]
    #: For each class, how many independent rows of equal weight its rows are worth.
    class_rows: Floats


@dataclasses.dataclass(frozen=True)
class Decision(Strategy):
    """The base class of the values of the `decision` parameter. `str` gives the short form.

    Examples
    --------
    >>> isinstance(st.costs.MinCost(), st.costs.Decision)
    True
    >>> str(st.costs.RecallFloor("bad", 0.9))
    'recall:bad,0.9'
    """

    def rule(self, costs: Costs) -> DecisionRule:
        """The rule that labels nodes while the tree grows, and after it unless it is fitted."""
        return DecisionRule(costs.regret)

    def flagged(self, classes: Sequence[Any]) -> int:
        """The position of the class that it is there to find, or -1."""
        return -1

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        """The same decision, checked against the table and made to suit any part of it."""
        return self


@dataclasses.dataclass(frozen=True)
class MinCost(Decision):
    """The label with the lowest expected cost.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.MinCost())
    >>> int((tree.fit(X, y).predict(X) == "bad").sum())
    397
    """

    name = "min_cost"


@dataclasses.dataclass(frozen=True)
class MostLikely(Decision):
    """The class with the highest probability, whatever mistakes cost.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.MostLikely())
    >>> int((tree.fit(X, y).predict(X) == "bad").sum())
    241
    """

    name = "most_likely"

    def rule(self, costs: Costs) -> DecisionRule:
        return DecisionRule(-np.eye(len(costs.matrix)))


@dataclasses.dataclass(frozen=True)
class Theoretical(Decision):
    """The class furthest above its threshold, which is inversely proportional to its costs.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.Theoretical())
    >>> int((tree.fit(X, y).predict(X) == "bad").sum())
    397
    """

    name = "theoretical"

    def rule(self, costs: Costs) -> DecisionRule:
        return DecisionRule(-np.diag(costs.class_costs))


@dataclasses.dataclass(frozen=True)
class FittedDecision(Decision):
    """A rule that is set from predictions. Its last field, `on`, is "folds" or "training"."""

    def __post_init__(self) -> None:
        self.require(vars(self)["on"] in ("folds", "training"), "`on` is folds or training")

    @property
    def out_of_fold(self) -> bool:
        return bool(vars(self)["on"] == "folds")

    def fit(
        self, predictions: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Policy(FittedDecision):
    """A recall floor or an alert budget for the class `label`.

    Rows are flagged from the most probable down. The rest get the cheapest other label.
    """

    label: Any

    @classmethod
    def arguments_in(cls, text: str) -> list[str]:
        """They are counted from the end, because a label may hold commas."""
        ends_in_a_word = text.rpartition(",")[2].strip().isalpha()
        label, *rest = text.rsplit(",", 2 if ends_in_a_word else 1)
        return [label, *(word.strip() for word in rest)]

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        raise NotImplementedError

    def stricter(self, first: float, second: float) -> float:
        """Of two sets of rows' thresholds, the one that meets the floor or budget on both."""
        raise NotImplementedError

    def promise(self) -> str:
        raise NotImplementedError

    def aimed(self, n_rows: float) -> Self:
        """The policy that so many rows of the class must meet, for this one to hold."""
        return self

    def cheapest(self, threshold: float, rows: ScoredRows, flagged: int, costs: Costs) -> float:
        """Of the thresholds that keep the promise as `threshold` does, the one to use."""
        return threshold

    def sureness(self, recall: float, n_rows: float) -> str:
        """What a held-out recall on so many rows says about the promise."""
        return ""

    def flagged(self, classes: Sequence[Any]) -> int:
        return class_position(self.label, classes, "decision")

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        self.require(len(classes) > 1, "the table has only one class")
        return dataclasses.replace(self, label=classes[self.flagged(classes)])

    def fit(
        self, predictions: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        flagged, name = classes.index(self.label), quoted(self.label)
        fitted, held_out, fitted_by_fold, class_rows = predictions
        aim = self.aimed(class_rows[flagged])

        def set_on(held_out: list[ScoredRows], fitted: ScoredRows) -> float:
            first, second = (
                aim.threshold(rows.scores[:, flagged], rows.weights, 1.0 * (rows.labels == flagged))
                for rows in (ScoredRows.joined(held_out or [fitted]), fitted)
            )
            return self.cheapest(self.stricter(first, second), fitted, flagged, costs)

        def reached(alerts: Flags, rows: ScoredRows) -> str:
            own = rows.weights * (rows.labels == flagged)
            share, recall = (
                rows.weights @ alerts / rows.weights.sum(),
                own @ alerts / (own.sum() or 1),
            )
            return f"that flags {share:.1%} of all rows and finds {recall:.1%} of {name}"

        threshold = set_on(held_out, fitted)
        alerts = fitted.scores[:, flagged] >= threshold
        account = [
            f"{self.promise()}: "
            + (f"{name} where P({name}) >= {number(threshold)}." if alerts.any() else _NO_LEAF),
            f"On the training rows {reached(alerts, fitted)}.",
        ]
        if fitted_by_fold and alerts.any() and not alerts.all():
            # Each fold is tested with a threshold that the other folds set, in the same way.
            by_fold = [
                held_out[i].scores[:, flagged] >= set_on(held_out[:i] + held_out[i + 1 :], own)
                for i, own in enumerate(fitted_by_fold)
            ]
            alerts, rows = np.concatenate(by_fold), ScoredRows.joined(held_out)
            account.append(f"Cross-validated, on held-out rows, {reached(alerts, rows)}.")
            own = rows.weights * (rows.labels == flagged)
            account += filter(
                None, [self.sureness(own @ alerts / (own.sum() or 1), class_rows[flagged])]
            )
        return DecisionRule(costs.regret, flagged, threshold, tuple(account))


@dataclasses.dataclass(frozen=True)
class RecallFloor(Policy):
    """The cheapest decisions that find this share of the class `label`.

    Parameters
    ----------
    label : class label
        The class to flag.
    recall : float
        Above 0 and at most 1.
    on : {"folds", "training"}, default="folds"
        Whether to go by out-of-fold predictions, or by those for the training rows.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.RecallFloor("bad", 0.9))
    >>> bool((tree.fit(X, y).predict(X)[y == "bad"] == "bad").mean() >= 0.9)
    True
    """

    name = "recall"
    recall: float
    on: str = "folds"
    confidence: float = 0.0

    @classmethod
    def arguments_in(cls, text: str) -> list[str]:
        rest, named, confidence = text.rpartition(",confidence=")
        if not named:
            return super().arguments_in(text)
        return [*[*super().arguments_in(rest), "folds"][:3], confidence]

    def __str__(self) -> str:
        plain = Strategy.__str__(
            dataclasses.replace(self, confidence=0.0) if 0 < self.confidence < 1 else self
        )
        return plain + f",confidence={self.confidence}" * (0 < self.confidence < 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_numbers(self.recall)
        self.require(0 < self.recall <= 1, "the recall must be above 0 and at most 1")
        self.require_numbers(self.confidence)
        self.require(0 <= self.confidence < 1, "the confidence must be a share below 1")
        self.require(not self.confidence or self.out_of_fold, "a confidence needs held-out rows")

    def aimed(self, n_rows: float) -> Self:
        """If the true recall were just at the floor, so many would be found only that rarely."""
        if not self.confidence:
            return self
        from scipy.stats import binom

        count = max(round(n_rows), 1)
        needed = (binom.ppf(self.confidence, count, self.recall) + 1) / count
        if needed > 1:
            least = math.ceil(math.log1p(-self.confidence) / math.log(min(self.recall, 1 - 1e-9)))
            raise SkewtreeError(
                f"No threshold can be {self.confidence:.4g} sure of a recall of {self.recall:.4g} "
                f"from {count:,} rows of {quoted(self.label)}: that takes {least:,}."
            )
        return dataclasses.replace(self, recall=float(needed))

    def cheapest(self, threshold: float, rows: ScoredRows, flagged: int, costs: Costs) -> float:
        """Flagging more rows keeps the floor too, and may cost less."""
        expected = (
            rows.costs
            if costs.kind == "rows"
            else rows.scores @ costs.regret * rows.weights[:, None]
        )
        others = np.delete(rows.scores @ costs.regret, flagged, axis=1).argmin(axis=1)
        passed = np.delete(expected, flagged, axis=1)[np.arange(len(others)), others]
        scores, savings = rows.scores[:, flagged], passed - expected[:, flagged]
        distinct, saved = _running_sums(scores, savings * (scores < threshold))
        best = int(saved.argmax())
        return _below(distinct, best) if saved[best] > TIE * abs(expected).sum() else threshold

    def sureness(self, recall: float, n_rows: float) -> str:
        from scipy.special import betainc, betaincinv

        shape = recall * n_rows + 0.5, (1 - recall) * n_rows + 0.5  # Jeffreys' posterior
        return (
            f"From {n_rows:,.0f} rows of {quoted(self.label)}, that makes it "
            f"{min(1 - betainc(*shape, self.recall), 0.99):.0%} sure that the floor holds on new "
            f"rows, and 95% sure of a recall of {betaincinv(*shape, 0.05):.1%}."
        )

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        distinct, recalls = _running_shares(scores, weights * is_label)
        return _below(distinct, int(np.searchsorted(recalls, self.recall * (1 - TIE))))

    def stricter(self, first: float, second: float) -> float:
        return min(first, second)

    def promise(self) -> str:
        sure = f", with a confidence of {self.confidence:.4g}" * bool(self.confidence)
        return f"A recall of at least {self.recall:.4g}{sure}"


@dataclasses.dataclass(frozen=True)
class AlertBudget(Policy):
    """Flag at most so many rows as `label`, from the most probable down.

    Parameters
    ----------
    label : class label
        The class to flag.
    alerts : float
        A share of the rows if below 1, or else a count of the training rows.
    on : {"folds", "training"}, default="folds"
        Whether to go by out-of-fold predictions, or by those for the training rows.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.AlertBudget("bad", 100))
    >>> bool(0 < (tree.fit(X, y).predict(X) == "bad").sum() <= 100)
    True
    """

    name = "budget"
    alerts: float
    on: str = "folds"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_numbers(self.alerts)
        self.require(self.alerts > 0, "the budget must be a share or a count above 0")

    def for_table(self, classes: Sequence[Any], n_rows: int) -> Self:
        self.require(self.alerts < max(n_rows, 1), f"the table has only {n_rows:,} rows")
        share = self.alerts / n_rows if self.alerts >= 1 else self.alerts
        return dataclasses.replace(super().for_table(classes, n_rows), alerts=share)

    def threshold(self, scores: Floats, weights: Floats, is_label: Floats) -> float:
        distinct, shares = _running_shares(scores, weights)
        return _below(distinct, int(np.searchsorted(shares, self.alerts * (1 + TIE))) - 1)

    def stricter(self, first: float, second: float) -> float:
        return max(first, second)

    def promise(self) -> str:
        return f"An alert budget of {100 * self.alerts:.4g}% of rows"


@dataclasses.dataclass(frozen=True)
class Tuned(FittedDecision):
    """The class furthest above its threshold, with the thresholds that cost least.

    Parameters
    ----------
    on : {"folds", "training"}, default="folds"
        Whether to go by out-of-fold predictions, or by those for the training rows.

    Examples
    --------
    >>> tree = st.TreeClassifier(decision=st.costs.Tuned())
    >>> int((tree.fit(X, y).predict(X) == "bad").sum())
    515
    """

    name = "tuned"
    on: str = "folds"

    def fit(
        self, predictions: OutOfFoldPredictions, costs: Costs, classes: Sequence[Any], seed: int
    ) -> DecisionRule:
        # No threshold can give a leaf a class that it lacks, so such a class scores 0.
        rows = ScoredRows.joined(predictions.held_out)
        scores = rows.scores * rows.supported
        scores /= scores.sum(axis=1, keepdims=True)
        thresholds = cheapest_thresholds(scores, rows.costs, costs.class_costs, seed)
        listed = ", ".join(f"{quoted(c)} {t:.4g}" for c, t in zip(classes, thresholds, strict=True))
        source = "out of fold" if self.out_of_fold else "on the training rows"
        account = f"The class furthest above its threshold, tuned {source}: {listed}."
        return DecisionRule(-np.diag(1 / thresholds), account=(account,))


def _running_sums(scores: Floats, amounts: Floats) -> tuple[Floats, Floats]:
    """The distinct scores from the highest down, and the amount at or above each."""
    distinct, place = np.unique(-scores, return_inverse=True)
    last_of_tie = np.append(np.diff(distinct) > TIE * -distinct[:-1], True)
    return -distinct[last_of_tie], np.bincount(place, amounts).cumsum()[last_of_tie]


def _running_shares(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    distinct, sums = _running_sums(scores, weights)
    return distinct, sums / (weights.sum() or 1)


def _below(distinct: Floats, last: int) -> float:
    """A short threshold that flags the scores up to position `last`."""
    if last < 0:
        return _NOBODY
    return short_decimal(*distinct[[last + 1, last]].tolist()) if last + 1 < len(distinct) else 0.0


def cheapest_thresholds(
    scores: Floats, row_costs: Floats, class_costs: Floats, seed: int
) -> Floats:
    """Exact for two classes, annealed for more. Ties stay near the theoretical thresholds."""
    # A tree gives few different predictions, so rows are pooled by prediction first.
    probabilities, pool = np.unique(scores, axis=0, return_inverse=True)
    costs = np.array([np.bincount(pool.ravel(), column) for column in row_costs.T]).T
    start = 1 / np.maximum(class_costs, 1e-9 * (class_costs.max() or 1.0))
    start /= start.sum()
    if len(start) == 1:
        return start
    if len(start) == 2:
        first = _best_cut(probabilities[:, 0], costs, start[0])
        return np.array([first, 1 - first])
    return _annealed(probabilities, costs, start, seed)


def _best_cut(first_class: Floats, costs: Floats, start: float) -> float:
    """Pools are in ascending order; those above the cut get the first class."""
    edges = np.concatenate(([0.0], first_class, [1.0]))
    low, high = edges[:-1], edges[1:]
    extra = np.concatenate(([0.0], np.cumsum(costs[:, 1] - costs[:, 0])))
    extra[high - low <= 4 * TIE * high] = np.inf  # no threshold separates these
    cuts = np.where(
        (low < start * (1 - 4 * TIE)) & (start * (1 + 4 * TIE) < high), start, (low + high) / 2
    )
    cheapest = cuts[extra <= extra.min() + TIE * np.abs(costs).sum()]
    return float(cheapest[np.argmin(np.abs(cheapest - start))])


def _annealed(probabilities: Floats, costs: Floats, start: Floats, seed: int) -> Floats:
    from scipy.optimize import dual_annealing

    pools = np.arange(len(costs))
    scale = np.ptp(costs, axis=1).sum() or 1.0
    tilted = probabilities / start

    def cost(shift: Floats) -> float:
        labels = (tilted * np.exp(-shift)).argmax(axis=1)
        return float(costs[pools, labels].sum() / scale + TIE * (shift @ shift))

    bounds = [(-_REACH, _REACH)] * len(start)
    found = dual_annealing(
        cost, bounds, x0=np.zeros(len(start)), maxfun=4000, no_local_search=True, rng=seed
    )
    thresholds = start * np.exp(found.x)
    return thresholds / thresholds.sum()
