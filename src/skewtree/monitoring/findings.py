"""From a tally to the tables of a `Monitoring`, its alarms, and what they mean in words."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from skewtree.costs.matrix import balanced, decision_position
from skewtree.data.schema import spelling
from skewtree.data.segments import bands_of
from skewtree.evaluation.gains import separation
from skewtree.evaluation.held_out import whole_if_possible
from skewtree.explanation.card import total_words
from skewtree.explanation.text import percent
from skewtree.model.fitted_model import FittedModel, risk_position
from skewtree.monitoring.cells import Watched, watched_columns
from skewtree.monitoring.shifts import beyond_chance, evidence, shift_evidence, stability_terms
from skewtree.monitoring.tally import Tally
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.errors import listing
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import TOTAL, columns_of, paths
from skewtree.tree.wording import quoted

#: With more leaves than this, they are joined into `_BANDS` bands by their prediction.
_MOST_LEAVES, _BANDS = 32, 10
#: An alarm needs odds of the event this many times those expected, or as many times less.
_ODDS_OVERALL, _ODDS_IN_A_LEAF = 1.25, 2.0
#: The search chose the leaves for their training rows, which so count as this many times fewer.
#: That grows by as much again with every `_FREEDOM` choices that it had in making a leaf.
_CHOSEN_SHARES, _CHOSEN_RATES, _FREEDOM = 2, 4, 32
#: And a decision's share must be this many times its capacity.
_OVER_CAPACITY = 1.1
NO_PERIOD = "(missing)"


class Signal(NamedTuple):
    """One thing that is watched. The arrays have a row for each period."""

    name: str
    #: How far it has moved: a PSI, or for outcomes the logarithm of an odds ratio.
    size: Floats
    #: For each test, its evidence, which is 0 if the move is too small to matter.
    tests: Floats
    #: For each period, what moved.
    words: list[str]
    kind: Literal["shift", "outcomes", "capacity"] = "shift"


def leaf_nouns(model: FittedModel) -> tuple[str, str]:
    if model.is_scorecard:
        return "total", "totals"
    return ("rule", "rules") if model.is_rule_set else ("leaf", "leaves")


def _ratio(above: Any, below: Any) -> Floats:
    above, below = np.broadcast_arrays(above, below)
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)


def _effective(sizes: Floats) -> Floats:
    """Kish's number of rows, from the weight and the squares in `Sums.sizes`."""
    return np.nan_to_num(_ratio(sizes[:, 1] ** 2, sizes[:, 2]))


def _log_odds_ratio(rate: Floats, expected: Floats) -> Floats:
    rate, expected = (np.clip(each, 1e-9, 1 - 1e-9) for each in (rate, expected))
    return np.nan_to_num(np.abs(np.log(rate / (1 - rate) * (1 - expected) / expected)))


class Findings:
    """`limit` is the least PSI that raises an alarm."""

    def __init__(self, model: FittedModel, tally: Tally, limit: float) -> None:
        self.model, self._sums, self._limit = model, tally.sums, limit
        self._unseen, self._has_outcomes = tally.changes.unseen, "y" in tally.given
        self.index = pd.Index([NO_PERIOD if p is None else p for p in tally.periods], name="period")
        tree, reference, sizes = model.tree, model.reference, tally.sums.sizes
        self._clumping = reference.clumping if reference else 1.0
        self._trained = (reference.rows if reference else tree.counts[0].sum()) / self._clumping
        self._cases, self._weight = sizes[:, 0].sum(axis=1), sizes[:, 1].sum(axis=1)
        self._effective = _effective(sizes.sum(axis=2)) / self._clumping
        self._known = sizes[:, :, :-1].sum(axis=2)
        self._event = risk_position(model)

        self._leaves = tree.leaves[
            np.argsort(-tree.values[tree.leaves, self._event], kind="stable")
        ]
        self._usual = tree.weights[self._leaves] / tree.weights[0].sum()
        self._by_leaf = tally.sums.leaves[:, self._leaves]
        bands = np.arange(len(self._leaves))
        if len(bands) > (_BANDS if model.is_scorecard else _MOST_LEAVES):
            bands = bands_of(self._usual.sum(axis=1), _BANDS)
        #: 1 where a leaf, in the rows, is in a band.
        self._bands = np.eye(bands[-1] + 1)[bands]

        self._chosen = 1 + (self._bands.T * _freedom(model)[self._leaves]).max(axis=1) / _FREEDOM

        self.watched = watched_columns(model)
        self.leaf_signal = self._leaf_shift()
        self.column_signals = {c.column.name: self._shift(c) for c in self.watched if c.reference}
        self.signals = [self.leaf_signal, *self.column_signals.values(), *self._outcome_signals()]
        self.signals += self._capacity_signals()
        self._enough = beyond_chance(sum(signal.tests.size for signal in self.signals))

    def alarms(self, signal: Signal) -> Flags:
        return np.asarray((signal.tests > self._enough).any(axis=1))

    def _band_words(self) -> list[str]:
        one, several = leaf_nouns(self.model)
        members = (self._leaves[each > 0].tolist() for each in self._bands.T)
        if isinstance(card := self.model.tree, Scorecard):
            return [f"the totals {total_words(card, min(own), max(own))}" for own in members]
        return [f"{several if own[1:] else one} {listing(own, 3)}" for own in members]

    def _signal(
        self, name: str, weights: Floats, usual: Floats, trained: float, ordered: int, words: Any
    ) -> Signal:
        shares = weights / self._weight[:, None]
        terms = stability_terms(shares, self._effective, usual, self._trained)
        psi, tests = (
            terms.sum(axis=1),
            shift_evidence(shares, self._effective, usual, trained, ordered),
        )
        # The cell to name is the one that moved most, by Hellinger's measure, or else that grew.
        moves = (np.sqrt(shares) - np.sqrt(usual)) ** 2 * np.where(shares > usual, 1.5, 1)
        moved = [
            f"the share of rows {words[cell]} went from {percent(usual[cell])} to "
            f"{percent(own[cell])}"
            for cell, own in zip(moves.argmax(axis=1), shares, strict=True)
        ]
        return Signal(name, psi, tests * (psi >= self._limit)[:, None], moved)

    def _leaf_shift(self) -> Signal:
        weights, usual = (w.sum(axis=-1) @ self._bands for w in (self._by_leaf, self._usual))
        name, words = leaf_nouns(self.model)[1], self._band_words()
        trained = self._trained * counts_all_rows(self.model) / _CHOSEN_SHARES / self._chosen.max()
        return self._signal(name, weights, usual, trained, len(usual), [f"in {w}" for w in words])

    def _shift(self, watched: Watched) -> Signal:
        assert watched.reference is not None
        name, words = watched.column.name, [f"where {each}" for each in watched.words]
        usual, weights = np.array(watched.reference.shares), self._sums.cells[:, watched.cells]
        trained, ordered = self._trained, len(usual) - 1
        if watched.column.has_levels:
            # Which levels count as rare was chosen by the training rows.
            trained, ordered = trained / (_CHOSEN_SHARES if usual[-3:-1].any() else 1), 0
            # Fewer new levels than expected is no shift: the training rows themselves have none.
            lack = (usual[-2] * self._weight - weights[:, -2]).clip(0, weights[:, -3])
            weights = weights + np.outer(lack, [0] * (len(usual) - 3) + [-1, 1, 0])
            if name in self._unseen:
                words[-2] += f", such as {listing(self._unseen[name][1][:2])},"
        return self._signal(f"column {quoted(name)}", weights, usual, trained, ordered, words)

    def _outcome_signals(self) -> Iterator[Signal]:
        """The event's rate against the training rows', in all and in each leaf or band."""
        model, event = self.model, self._event
        if model.is_regression or not self._has_outcomes:
            return
        known, actual = self._by_leaf[:, :, :-1].sum(axis=2), self._by_leaf[:, :, event]
        expected = known * (probabilities := model.tree.values[self._leaves, event])
        usual, usual_events = self._usual.sum(axis=1), self._usual[:, event]
        effective = (_effective(self._known) / self._clumping)[:, None]
        trained, label = self._trained * counts_all_rows(model), quoted(model.risk)

        def signal(
            name: str, joined: Floats, then: Floats, worth: Any, odds: float, at: Any
        ) -> Signal:
            rate, promised = (_ratio(each @ joined, known @ joined) for each in (actual, expected))
            sizes = effective * _ratio(known @ joined, known.sum(axis=1, keepdims=True))
            gaps = _log_odds_ratio(rate, promised)
            tests = evidence(rate, sizes, then, worth) * (gaps >= np.log(odds))
            worst = list(enumerate(tests.argmax(axis=1)))
            words = [
                f"{at[j]}the rate of {label} was {percent(rate[i, j])}, against "
                f"{percent(promised[i, j])} expected"
                if sizes[i, j] > 0
                else ""
                for i, j in worst
            ]
            return Signal(name, np.array([gaps[each] for each in worst]), tests, words, "outcomes")

        # Smoothing moves the probabilities, so they are first put on the training rows' scale.
        scale = _ratio(usual_events.sum(), usual @ probabilities)
        then = (scale * _ratio(expected.sum(axis=1), known.sum(axis=1)))[:, None].clip(0, 1)
        whole = np.ones((len(usual), 1))
        yield signal("outcomes", whole, then, trained / _CHOSEN_SHARES, _ODDS_OVERALL, [""])
        shares, members = usual @ self._bands, self._bands.sum(axis=0)
        joined = 0 if model.is_scorecard else members - 1  # each was put there for its own rate
        worth = trained * shares / (_CHOSEN_RATES * self._chosen + joined)
        then, places = _ratio(usual_events @ self._bands, shares), self._band_words()
        name = f"outcomes by {leaf_nouns(model)[0]}"
        yield signal(name, self._bands, then, worth, _ODDS_IN_A_LEAF, [f"in {p} " for p in places])

    def _capacity_signals(self) -> Iterator[Signal]:
        model, decided = self.model, self._sums.decisions.sum(axis=2) / self._weight[:, None]
        trained = self._trained * counts_all_rows(model) / _CHOSEN_SHARES
        for name, limit in (model.recipe.parameters.get("capacity") or {}).items():
            place = decision_position(name, model.classes.tolist(), model.costs.actions, "capacity")
            shares = decided[:, place]
            tests = evidence(shares, self._effective, np.array(min(limit, 1)), trained)
            words = [f"{percent(each)} of the rows, against {percent(limit)}" for each in shares]
            tests *= shares > _OVER_CAPACITY * limit
            yield Signal(f"decision {quoted(name)}", shares, tests[:, None], words, "capacity")

    def table(self) -> pd.DataFrame:
        model, decided = self.model, self._sums.decisions.sum(axis=2) / self._weight[:, None]
        columns: dict[str, Any] = {
            "rows": whole_if_possible(self._cases),
            "psi": self.leaf_signal.size,
            "alarm": np.any([self.alarms(signal) for signal in self.signals], axis=0),
        }
        for decision, shares in zip(model.decisions.tolist(), decided.T, strict=False):
            columns[f"share_{spelling(decision)}"] = shares
        if model.is_regression:
            predictions = model.node_predictions[self._leaves]
            columns["prediction"] = self._by_leaf.sum(axis=2) @ predictions / self._weight
        if self._has_outcomes:
            columns["outcomes"] = whole_if_possible(self._known[:, 0])
            columns |= {name: own.sum(axis=1) for name, own in self._events().items()}
            columns |= self._performance()
        for watched in self.watched:
            figures = self._column_figures(watched).items()
            columns |= {
                f"{key}_{watched.column.name}": own for key, own in figures if key != "alarm"
            }
        return pd.DataFrame(columns, self.index)

    def _events(self) -> dict[str, Floats]:
        """By period and leaf, with weights that average 1. For a numeric target, its total."""
        scale = np.nan_to_num(_ratio(self._known[:, 0], self._known[:, 1]))[:, None]
        known, values = self._by_leaf[:, :, :-1].sum(axis=2), self.model.tree.values
        actual = self._by_leaf[:, :, self._event]
        actual = self._sums.values[:, self._leaves] if self.model.is_regression else actual
        expected = known * values[self._leaves, self._event]
        return {"expected": expected * scale, "actual": whole_if_possible(actual * scale)}

    def _performance(self) -> dict[str, Floats]:
        model, weight, losses = self.model, self._known[:, 1], self._sums.losses
        if model.is_regression:
            return {"cost": _ratio(losses[:, 0], weight)}
        known = self._by_leaf[:, :, :-1].sum(axis=2)
        if not losses.size:
            losses = np.array([self._losses(own[:, :-1].T) for own in self._sums.decisions])
        cost, limited = losses[:, 0], list(model.costs.limited)
        if model.feature_costs is not None and model.costs.kind not in ("balanced", "equal"):
            cost = cost + known @ model.feature_costs.path_costs(model.tree)[self._leaves]
        ranks = np.unique(-model.tree.values[self._leaves, self._event], return_inverse=True)[1]
        events = self._by_leaf[:, :, self._event]
        ginis = [separation(ranks, *own)[1] for own in zip(events, known - events, strict=True)]
        return {
            "cost": _ratio(cost, weight),
            "constant_cost": _ratio(np.delete(losses[:, 1:], limited, axis=1).min(axis=1), weight),
            "auc": (np.array(ginis) + 1) / 2,
        }

    def _losses(self, confusion: Floats) -> list[float]:
        """As in `Sums.losses`, from the cost matrix."""
        costs, weights = self.model.costs, confusion.sum(axis=1)
        matrix = (balanced(weights) if costs.kind == "balanced" else costs).matrix
        return [(confusion * matrix).sum(), *(weights @ matrix)]

    def _column_figures(self, watched: Watched) -> dict[str, Array]:
        shares = self._sums.cells[:, watched.cells] / self._weight[:, None]
        signal, nothing = self.column_signals.get(watched.column.name), np.zeros(len(shares))
        figures = {"psi": signal.size if signal else nothing + np.nan, "missing": shares[:, -1]}
        figures |= {"unseen": shares[:, -2]} if watched.column.has_levels else {}
        return figures | {"alarm": self.alarms(signal) if signal else nothing > 0}

    def columns(self) -> pd.DataFrame:
        figures = [self._column_figures(watched) for watched in self.watched]
        names = [watched.column.name for watched in self.watched]
        none = np.zeros(len(self.index))
        columns = {
            key: np.transpose([own.get(key, none) for own in figures]).ravel()
            for key in ("psi", "missing", "unseen", "alarm")
        }
        return pd.DataFrame(columns, self._crossed(names, "column"))

    def leaves(self) -> pd.DataFrame:
        shares = self._by_leaf.sum(axis=2) / self._weight[:, None]
        columns = {"rows": shares * self._cases[:, None], "share": shares}
        columns["training_share"] = np.broadcast_to(self._usual.sum(axis=1), shares.shape)
        if self._has_outcomes:
            known = self._by_leaf[:, :, :-1].sum(axis=2)
            scale = np.nan_to_num(_ratio(self._known[:, 0], self._known[:, 1]))[:, None]
            columns |= {"outcomes": whole_if_possible(known * scale)} | self._events()
        columns["rows"] = whole_if_possible(columns["rows"])
        flat = {name: own.ravel() for name, own in columns.items()}
        return pd.DataFrame(flat, self._crossed(self._leaves, "leaf"))

    def _crossed(self, inner: Any, name: str) -> pd.MultiIndex:
        """Levels in their own order, since periods may mix numbers with text."""
        codes = np.indices((len(self.index), len(inner))).reshape(2, -1)
        return pd.MultiIndex([self.index, inner], codes, names=["period", name])


def _freedom(model: FittedModel) -> Floats:
    """By node, the choices in its conditions: two for a range, and one for each nominal level."""
    tree, columns = model.tree, model.schema.columns
    read = [
        [i for s in path if s != TOTAL for i in columns_of(s)] for path in paths(tree, model.schema)
    ]
    return np.array(
        [
            sum(len(columns[i].levels) if columns[i].kind == "nominal" else 2 for i in own)
            for own in ([tree.used_columns] * len(tree) if model.is_scorecard else read)
        ]
    )


def counts_all_rows(model: FittedModel) -> bool:
    """Whether the leaves' counts stand for the whole training table, as they do unless some rows
    were left out for a missing value."""
    is_complete = all(model.schema.columns[i].missing_share == 0 for i in model.schema.usable)
    return model.recipe.parameters.get("missing") != "drop" or is_complete
