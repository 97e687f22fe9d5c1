"""A setup and a method as an estimator."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

import skewtree
from skewtree.methods import METHODS
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.records import Guiding, MethodChoice, Mode, Setup

#: The methods that the page offers, and the parameters that it may set for one fit.
OFFERED = {name: each for name, each in METHODS.items() if each.kind in ("tree", "card", "rules")}
SETTINGS = [n for n, each in PARAMETERS.items() if each.label and n not in Setup.__struct_fields__]
_FIRST_GRID = {"max_leaves": [4, 8, 16], "min_samples_leaf": [5, 20]}


def maker(name: str) -> Callable[..., Any]:
    if name not in OFFERED:
        raise SkewtreeError(f"The method {name!r} is not known. Choose from {listing(OFFERED)}.")
    return OFFERED[name].constructor


def defaults(name: str) -> dict[str, Any]:
    """The settings that a method has, with its own values."""
    own = maker(name)(**{"test_costs": {}} if name == "cc45" else {}).get_params()
    # Those that only this kind of method has are its main ones.
    shared = METHODS["tree"].parameters if METHODS[name].kind != "tree" else set()
    return {key: own[key] for key in sorted(SETTINGS, key=shared.__contains__) if key in own}


def methods_for(table: ProjectTable) -> dict[Mode, list[str]]:
    """The ways to fit that suit the target, each with its methods. The first is the default."""
    is_number = table.inspection.columns.at[table.setup.target, "kind"] == "numeric"
    trees = [n for n, m in OFFERED.items() if m.kind == "tree" and n not in ("auto", "regression")]
    trees = trees * bool(table.classes) + ["regression"] * (is_number or not table.classes)
    by_hand: dict[Mode, list[str]] = {"manual": trees, "tuned": trees, "guided": trees}
    if not table.classes:
        return by_hand
    rules = [name for name, each in OFFERED.items() if each.kind == "rules"]
    cards: dict[Mode, list[str]] = {"scorecard": ["scorecard"]} if len(table.classes) == 2 else {}
    return {
        "automatic": ["auto"],
        **cards,
        "rules": sorted(rules, key="tree_rules".__ne__),
        **by_hand,
    }


def first_choice(mode: Mode) -> MethodChoice:
    return MethodChoice(mode, "", grid=_FIRST_GRID if mode == "tuned" else {})


def suited(method: MethodChoice, table: ProjectTable) -> MethodChoice:
    """The choice as far as it suits the target and the mode. Nothing applies that is not shown."""
    offered = methods_for(table)
    mode = method.mode if method.mode in offered else next(iter(offered))
    name = method.name if method.name in offered[mode] else offered[mode][0]
    known, guiding = defaults(name), method.guiding or Guiding()
    parameters = {key: each for key, each in method.parameters.items() if key in known}
    watch = {label: share for label, share in guiding.watch.items() if label in table.classes}
    return MethodChoice(
        mode,
        name,
        # In a merge patch null is taken, so the page writes "none".
        {key: None if each == "none" else each for key, each in parameters.items()},
        {key: each for key, each in method.grid.items() if key in known and mode == "tuned"},
        replace(guiding, watch=watch) if mode == "guided" else None,
    )


def keywords(method: MethodChoice, table: ProjectTable) -> dict[str, Any]:
    setup, chosen, classifies = table.setup, METHODS[method.name], method.name != "regression"
    own: dict[str, Any] = {"column_kinds": table.kinds, "monotone": setup.monotone}
    if classifies:
        own |= {"risk": setup.risk, "test_costs": _test_costs(setup)}
        own |= {"actions": setup.actions, "capacity": setup.capacity}
    if method.name == "cc45" and not own["test_costs"]:
        raise SkewtreeError("CC-C4.5 weighs the prices of tests. Enter some under Costs.")
    own = {name: value for name, value in own.items() if value}
    for name in own.keys() - chosen.parameters:
        raise SkewtreeError(
            f"{name} cannot be used with “{chosen.title}”. Clear that under Costs, or choose "
            "another way to fit."
        )
    return method.parameters | own | ({"cost": table.cost} if classifies else {})


def _test_costs(setup: Setup) -> "skewtree.TestCosts | None":
    if not (priced := {name: each for name, each in setup.prices.items() if each.price}):
        return None
    if setup.costs in ("balanced", "equal"):
        raise SkewtreeError(
            "The tests have prices, so mistakes need prices in the same unit. Under Costs, choose "
            "“My own costs”."
        )
    return skewtree.TestCosts(
        {name: each.price for name, each in priced.items()},
        {name: each.group for name, each in priced.items() if each.group},
        {name: each.discounted for name, each in priced.items() if each.discounted is not None},
    )
