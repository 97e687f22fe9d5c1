"""The reasons that a model can give, in order. `explain` and the exports all read these lists."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import class_position
from skewtree.data.schema import UNSEEN, Schema
from skewtree.explanation.card import band_words
from skewtree.explanation.reason_codes import ReasonCodes
from skewtree.model.fitted_model import FittedModel, risk_position, shown_risk
from skewtree.runtime.arrays import Floats
from skewtree.runtime.options import flag, limit
from skewtree.tree.card import Item, Scorecard
from skewtree.tree.regions import (
    Clause,
    Region,
    RuleList,
    Subject,
    columns_of,
    everything,
    fork,
    nothing,
    paths,
)
from skewtree.tree.wording import subject_words, value_words

#: The subject of a rule list's extra reason: that no earlier rule took the row.
_EARLIER: Subject = ()
NONE_EARLIER = "no earlier rule applies"


class Reason(NamedTuple):
    """It is a reason for the rows that meet all its `tests`."""

    tests: tuple[Clause, ...]
    words: str
    #: On a probability or a predicted number, or on a scorecard in points beyond the average.
    effect: float
    code: str | None = None


class ReasonLists:
    """For each leaf, the reasons that its rows can have, strongest first.

    The arguments are those of `explain`.
    """

    def __init__(
        self,
        model: FittedModel,
        top: int | None = None,
        risk: Any = None,
        both_ways: bool = False,
        codes: Any = None,
    ) -> None:
        self.model, self.top = model, limit({"top": top}, "top", 0)
        self._all = flag({"both_ways": both_ways}, "both_ways") or model.is_regression
        self.codes = None if codes is None else ReasonCodes(codes, model.schema)
        tree, classes = model.tree, model.classes.tolist()
        #: For each node, the class whose probability its effects are on.
        self.watched = np.full(len(tree), risk_position(model))
        if classes and risk is not None:
            self.watched[:] = class_position(risk, classes, "risk")
        elif classes and shown_risk(model) is None:
            self.watched = tree.values.argmax(axis=1) if model.costs.actions else tree.labels
        self._paths = paths(tree, model.schema)
        self._effects = [] if isinstance(tree, Scorecard) else _effects(model)
        if self.codes:
            self.codes.check(self._worded(tree.leaves.tolist()))

    @property
    def width(self) -> int:
        """The most reasons that a row can have."""
        tree = self.model.tree
        most = len(tree.items) if isinstance(tree, Scorecard) else max(map(len, self._effects))
        return len(range(most)[: self.top])

    def groups(self, leaves: Iterable[int]) -> Iterator[tuple[list[int], list[Reason]]]:
        """These leaves, in groups that have the same list."""
        tree = self.model.tree
        if not isinstance(tree, Scorecard):
            yield from (([leaf], self._coded(self._of_leaf(leaf, self._all))) for leaf in leaves)
            return
        by_side: dict[float, list[int]] = {}
        for leaf in leaves:
            towards = self._towards(leaf) @ [-1, 1] * (1 if tree.higher_class else -1)
            by_side.setdefault(0 if self._all else float(np.sign(towards)), []).append(leaf)
        yield from ((own, self._coded(self._of_card(tree, side))) for side, own in by_side.items())

    def of_item(self, item: Item) -> list[Reason]:
        """Every reason that a scorecard's item can give, on either side, in the card's order."""
        return self._coded(list(_of_item(item, self.model.schema)))

    def _worded(self, leaves: list[int]) -> Iterator[tuple[str, list[int]]]:
        tree = self.model.tree
        if isinstance(tree, Scorecard):
            found = self._of_card(tree, 0)
        else:
            found = [reason for leaf in leaves for reason in self._of_leaf(leaf, True)]
        return ((reason.words, _columns(reason)) for reason in found)

    def _coded(self, reasons: list[Reason]) -> list[Reason]:
        if (codes := self.codes) is None:
            return reasons
        found = (codes.of(reason.words, _columns(reason)) for reason in reasons)
        return [r._replace(code=c, words=w) for r, (c, w) in zip(reasons, found, strict=True)]

    def _towards(self, leaf: int) -> Floats:
        """For each class, whether a rise in its probability speaks for the leaf's decision.

        Of two classes, every decision but the most lenient is taken because of the risk.
        """
        model, decision = self.model, int(self.model.tree.labels[leaf])
        k, regret = len(model.classes), model.costs.regret
        if k == 2:
            risk = risk_position(model)
            lenient = int(regret[1 - risk].argmin()) if model.costs.actions else 1 - risk
            return np.eye(2)[1 - risk if decision == lenient else risk]
        return (
            regret.mean(axis=1) - regret[:, decision]
            if model.costs.actions
            else np.eye(k)[decision]
        )

    def _of_leaf(self, leaf: int, every: bool) -> list[Reason]:
        effects, watched, schema = self._effects[leaf], self.watched[leaf], self.model.schema
        pushes = {
            subject: abs(effect[watched]) if every else effect @ self._towards(leaf)
            for subject, effect in effects.items()
        }
        ranked = sorted((s for s in pushes if every or pushes[s] > 1e-12), key=lambda s: -pushes[s])
        return [
            Reason(tests, words, float(effects[subject][watched]))
            for subject in ranked
            for tests, words in _cases(
                self._paths[leaf].get(subject), schema, self.model.tree.spreads
            )
        ]

    def _of_card(self, card: Scorecard, side: float) -> list[Reason]:
        """The bands on one `side` of their item's average points, or with 0 on either."""
        found = (reason for item in card.items for reason in _of_item(item, self.model.schema))
        pushing = (reason for reason in found if not side or reason.effect * side > 1e-9)
        return sorted(pushing, key=lambda reason: -abs(reason.effect))


def _of_item(item: Item, schema: Schema) -> Iterator[Reason]:
    for band in item.bands:
        effect, [clause, *others] = band.points - item.mean_points, band.conditions.values()
        if others:
            yield Reason((clause, *others), band_words(band, schema), effect)
        else:
            yield from (Reason(*case, effect) for case in _cases(clause, schema, exact=True))


def _columns(reason: Reason) -> list[int]:
    return [column for test in reason.tests for column in columns_of(test.region.subject)]


def _cases(
    clause: Clause | None, schema: Schema, spreads: bool = False, exact: bool = False
) -> Iterator[tuple[tuple[Clause, ...], str]]:
    """A clause's words for an ordinary value, a missing one and a new level, each with its test.

    Unless they must be `exact`, the tests are only for rows that are known to meet the clause.
    """
    if clause is None:
        yield (), NONE_EARLIER
        return
    region, subject = clause.region, clause.region.subject
    name, ordinary = (
        subject_words(subject, schema),
        region if exact else everything(subject, schema),
    )
    if ordinary.levels is not None:
        ordinary = ordinary._replace(levels=ordinary.levels - {int(UNSEEN)})
    if not (region.is_empty or ordinary.is_empty):
        words = value_words(Clause(ordinary, False) if exact else clause, schema)
        yield (Clause(ordinary, False),), words.replace(", unseen}", "}")
    if clause.missing or spreads:
        yield (Clause(nothing(subject, schema), True),), f"{name} is missing"
    if UNSEEN in (region.levels or ()):
        yield (
            (Clause(Region(subject, levels=frozenset({int(UNSEEN)})), False),),
            f"{name} is unseen",
        )


def _effects(model: FittedModel) -> list[dict[Subject, Floats]]:
    """For each node, the change in values from the root, divided among the subjects on its path.

    A subject is a column or a weighted sum. Each split's change goes to its own, so they add up.
    """
    tree = model.tree
    if isinstance(tree, RuleList):
        return [{}, *(_rule_effects(tree, rule) for rule in tree.leaves.tolist())]
    effects: list[dict[Subject, Floats]] = [{}]
    for node in np.flatnonzero(tree.n_children).tolist():
        subject, above = fork(tree, node, model.schema).regions[0].subject, effects[node]
        for child in tree.children(node):
            step = tree.values[child] - tree.values[node]
            effects.append(above | {subject: above.get(subject, 0) + step})
    return effects


def _rule_effects(rules: RuleList, rule: int) -> dict[Subject, Floats]:
    """The effect of each clause of a rule in turn, and then of losing rows to earlier rules."""
    subjects, shares = list(rules.conditions[rule]), [rules.values[0]]
    for weights in rules.narrowing[rule]:
        shares.append(weights / weights.sum() if weights.any() else shares[-1])
    if rules.is_overlapped(rule) or not subjects:
        subjects.append(_EARLIER)
    steps = np.diff([*shares[: len(subjects)], rules.values[rule]], axis=0)
    return dict(zip(subjects, steps, strict=True))
