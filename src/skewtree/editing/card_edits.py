"""Changing a scorecard's points or cuts, and making its table of totals again."""

import dataclasses
from numbers import Integral
from typing import Any

import msgspec
import numpy as np

from skewtree.editing.automatic import AutomaticGrowth
from skewtree.editing.user_splits import split_stated
from skewtree.estimators.model import Model
from skewtree.explanation.card import band_words, card_of, item_names
from skewtree.fitting.reference import reference_for
from skewtree.growth.fit import fit_decision
from skewtree.growth.settings import Settings
from skewtree.model.recipe import Roles
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.options import whole
from skewtree.scorecard.counting import Counter
from skewtree.scorecard.fit import decided, provisional
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Band, Item, Scorecard
from skewtree.tree.regions import Clause
from skewtree.tree.structure import Threshold
from skewtree.tree.wording import quoted, threshold_words

_MOST_POINTS = 10_000


class CardBuilder:
    def __init__(
        self, training: TrainingSet, settings: Settings, roles: Roles, automatic: AutomaticGrowth
    ) -> None:
        self._training, self._settings = training, settings
        self._roles, self._automatic = roles, automatic

    def built(self, before: Model, items: tuple[Item, ...]) -> Model:
        """The model with these items, counted on the rows, with a new table."""
        card, training, teaching = card_of(before), self._training, self._automatic.teaching
        sign, soft = 1 if card.higher_class else -1, teaching.soft_labels(2) if teaching else None
        self._check_order(items, sign)

        def on_part(part: TrainingSet) -> Scorecard:
            return provisional(
                Counter(part, soft, sign).totals(card.base, items, card.n_questions), part
            )

        totals = Counter(training, soft, sign).totals(card.base, items, card.n_questions)
        rule = fit_decision(
            training, self._settings, provisional(totals, training), on_part, refits_afresh=False
        )
        tree, rule = decided(totals, rule, training, self._settings)
        return dataclasses.replace(
            before,
            tree=tree,
            schema=training.schema,
            costs=training.decision_costs,
            rule=rule,
            recipe=msgspec.structs.replace(before.recipe, roles=self._roles, edited=True),
            stops={"edited": len(tree.leaves)},
            findings={},
            other_sizes=(),
            reference=reference_for(training, [tree]),
        )

    def _check_order(self, items: tuple[Item, ...], sign: int) -> None:
        signs, names = self._training.monotone_signs, self._training.schema.names
        for item in items if signs is not None else ():
            # The last band is for missing values, which have no place in the order.
            steps = np.diff(item.points[:-2]) * sign
            if signs is not None and (steps * signs[item.columns[0]] < 0).any():
                raise SkewtreeError(
                    f"That would break the card's monotone constraint on "
                    f"{names[item.columns[0]]!r}."
                )

    def with_points(
        self, model: Model, item: Any, band: Any, points: Any
    ) -> tuple[Model, int, str]:
        """The edited model, the item's number, and the edit in words."""
        items, place = list(card_of(model).items), _item_number(model, item)
        bands, points = list(items[place].bands), whole({"points": points}, "points", -_MOST_POINTS)
        if points > _MOST_POINTS:
            raise SkewtreeError(f"A band may have at most {_MOST_POINTS:,} points, not {points:,}.")
        old = bands[_band_number(items[place], band)]
        bands[band] = old._replace(points=points)
        items[place] = items[place]._replace(bands=tuple(bands))
        words = (
            f"Changed the points of {band_words(old, model.schema)} from {old.points} to {points}."
        )
        return self.built(model, tuple(items)), place, words

    def with_cut(self, model: Model, item: Any, band: Any, at: Any) -> tuple[Model, int, str]:
        """As `with_points`. Pairs that build on the cut follow it."""
        items, place, training = card_of(model).items, _item_number(model, item), self._training
        own = items[place].bands[_band_number(items[place], band)]
        column, [clause, *others] = items[place].columns[0], own.conditions.values()
        old, described = clause.region.high, model.schema.columns[column]
        if others or old is None or clause.region.is_empty or described.kind == "boolean":
            raise SkewtreeError(
                f"The band {band_words(own, model.schema)!r} has no upper cut of its own to move."
            )
        stated = split_stated(described.name, at, None, model.schema, training.table, training.rows)
        low, high = clause.region.low, items[place].bands[band + 1].conditions[column].region.high
        if not isinstance(stated.condition, Threshold):
            raise SkewtreeError(f"A cut of {described.name!r} is one value, not {at!r}.")
        new = stated.condition.value
        if (low is not None and new <= low) or (high is not None and new >= high):
            raise SkewtreeError(f"A cut cannot pass the one beside it, as {at!r} would.")

        def moved(clause: Clause) -> Clause:
            if clause.region.subject != column or clause.region.is_empty:
                return clause
            ends = {end: new for end in ("low", "high") if getattr(clause.region, end) == old}
            return clause._replace(region=clause.region._replace(**ends))  # type: ignore[arg-type]

        def changed(band: Band) -> Band:
            return Band({s: moved(clause) for s, clause in band.conditions.items()}, band.points)

        edited = tuple(each._replace(bands=tuple(map(changed, each.bands))) for each in items)
        before, after = (threshold_words(each, described) for each in (old, new))
        words = f"Moved the cut of {quoted(described.name)} from {before} to {after}."
        return self.built(model, edited), place, words


def _item_number(model: Model, item: Any) -> int:
    names = item_names(card_of(model), model.schema)
    if isinstance(item, Integral) and 0 <= int(item) < len(names):
        return int(item)
    if item not in names:
        raise SkewtreeError(
            f"The card has no item {item!r}, but {listing(names)}.{suggestion(item, names)}"
        )
    return names.index(item)


def _band_number(item: Item, band: Any) -> int:
    if not isinstance(band, Integral) or not 0 <= int(band) < len(item.bands):
        raise SkewtreeError(f"There is no band {band!r}. They run from 0 to {len(item.bands) - 1}.")
    return int(band)
