"""Changing a setup without losing any of it, and comparing two."""

from collections.abc import Container
from typing import Any

import pandas as pd
from msgspec.structs import replace

from skewtree.data.schema import spelling
from skewtree.estimators.model import Model
from skewtree.workbench.records import Price, ReadSettings, Setup, patched

#: The fields that name a column with a role, by the argument of `fit` that it becomes.
ROLE_FIELDS = {"sample_weight": "weight", "groups": "group", "times": "time", "counts": "count"}
#: The fields that mean something only for one target.
OF_THE_TARGET = ("costs", "actions", "capacity", "matrix", "row_costs", "risk", "monotone")


def changed(old: Setup, changes: dict[str, Any], others: list[Setup]) -> Setup:
    """`old` with the changes. Turning to another sheet or target takes up what that one had."""
    new, sheets = patched(old, changes), old.reading.sheet
    known = [each for each in others if each.reading.sheet == new.reading.sheet]
    if new.reading.sheet != sheets:
        if known:
            old = known[-1]
        elif set(sheets).isdisjoint(new.reading.sheet):
            old = replace(old, reading=replace(old.reading, header=None, skip_rows=[], kinds={}))
    elif new.target != old.target:
        own = [each for each in known if each.target == new.target] or [Setup(ReadSettings())]
        old = replace(old, **{name: getattr(own[-1], name) for name in OF_THE_TARGET})
    return patched(old, changes)


def with_put_aside(others: list[Setup], old: Setup, new: Setup) -> list[Setup]:
    """The setups to keep for later, once `old` has given way to `new`."""

    def subject(setup: Setup) -> tuple[list[str], str | None]:
        return setup.reading.sheet, setup.target

    kept = [each for each in others if subject(each) != subject(old)]
    return [each for each in (*kept, old) if subject(each) != subject(new)]


def relabelled(setup: Setup, before: pd.DataFrame, after: pd.DataFrame) -> Setup:
    """The setup for a table that is now read in another way, which may spell its classes anew."""
    name = setup.target
    if name not in before or name not in after or len(before) != len(after):
        return setup
    pairs = pd.DataFrame({"old": before[name], "new": after[name]}).dropna().drop_duplicates()
    if not pairs["old"].is_unique:
        return setup
    new = dict(zip(*(map(spelling, pairs[side].tolist()) for side in pairs), strict=True))

    def renamed(by_label: dict[str, Any]) -> dict[str, Any]:
        return {new.get(label, label): each for label, each in by_label.items()}

    def decided(by_decision: dict[str, Any]) -> dict[str, Any]:
        return by_decision if setup.actions else renamed(by_decision)

    return replace(
        setup,
        matrix=renamed({truth: decided(costs) for truth, costs in setup.matrix.items()}),
        row_costs=decided(setup.row_costs),
        capacity=decided(setup.capacity),
        risk=setup.risk and new.get(setup.risk, setup.risk),
    )


def with_costs_of(model: Model, setup: Setup) -> Setup:
    """The setup with the costs that a saved model carries, and is judged by."""
    classes, decisions = (list(map(spelling, e.tolist())) for e in (model.classes, model.decisions))
    rows = zip(classes, model.costs.matrix.tolist(), strict=True)
    matrix = {truth: dict(zip(decisions, costs, strict=True)) for truth, costs in rows}
    tests = model.feature_costs
    listed = zip(model.schema.names, *(each.tolist() for each in tests or ()), strict=True)
    return replace(
        setup,
        costs=setup.costs if model.is_regression else model.costs.kind,
        actions=list(model.costs.actions),
        matrix=matrix,
        row_costs=model.recipe.roles.row_costs or setup.row_costs,
        prices={
            name: Price(price, str(group) * (group >= 0), later)
            for name, price, later, group in (listed if tests else ())
        },
    )


def with_only_what_applied(model: Model, setup: Setup) -> Setup:
    """A fit's setup without costs of other targets, or of columns that it could not use."""
    classes, decisions = (set(map(spelling, e.tolist())) for e in (model.classes, model.decisions))
    return replace(
        setup,
        matrix={truth: only(own, decisions) for truth, own in only(setup.matrix, classes).items()},
        prices=only(setup.prices, {model.schema.names[i] for i in model.schema.usable}),
    )


def only(given: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    return {name: each for name, each in given.items() if name in names}


def plain(setup: Setup) -> Setup:
    """The setup without what has no effect, so that two which mean the same are equal."""
    cells = {
        truth: {said: n for said, n in costs.items() if setup.actions or n != (said != truth)}
        for truth, costs in setup.matrix.items()
    }
    priced = [(name, each) for name, each in sorted(setup.prices.items()) if each.price]
    first = {each.group: name for name, each in reversed(priced)}

    def price(each: Price) -> Price:
        later = each.discounted if each.group and each.discounted != each.price else None
        return Price(each.price, each.group and first[each.group], later)

    return replace(
        setup,
        matrix={truth: own for truth, own in cells.items() if own and setup.costs == "matrix"},
        row_costs=setup.row_costs if setup.costs == "rows" else {},
        prices={name: price(each) for name, each in priced},
    )


def read_the_same_rows(one: Setup, other: Setup) -> bool:
    return replace(one.reading, kinds=other.reading.kinds) == other.reading


def divide_alike(one: Setup, other: Setup) -> bool:
    """Whether the rows of both are set aside in the same order."""
    return read_the_same_rows(one, other) and all(
        getattr(one, name) == getattr(other, name) for name in ("target", "group", "time", "count")
    )


def may_share_rows(one: Setup, other: Setup) -> bool:
    sheets = one.reading.sheet, other.reading.sheet
    return not all(sheets) or not set(sheets[0]).isdisjoint(sheets[1])


def hold_out_alike(one: Setup, other: Setup) -> bool:
    names = ("held_out", "test", "weight")
    return divide_alike(one, other) and all(getattr(one, n) == getattr(other, n) for n in names)


def price_alike(one: Setup, other: Setup) -> bool:
    one, other = plain(one), plain(other)
    names = ("costs", "actions", "matrix", "row_costs", "prices")
    return all(getattr(one, name) == getattr(other, name) for name in names)
