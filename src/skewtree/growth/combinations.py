"""Settings that make no sense together, refused by name before any work starts."""

from collections.abc import Iterator, Mapping
from typing import Any

from skewtree.criteria import Entropy, Hellinger, Impurity, SymmetricGini
from skewtree.criteria.auc import WholeTreeAUC
from skewtree.criteria.squared_error import SquaredError
from skewtree.growth.settings import Settings
from skewtree.pruning import ErrorBased, TotalCost
from skewtree.runtime.errors import SkewtreeError
from skewtree.search.groupings import Multiway


def check_combination(settings: Settings, given: Mapping[str, Any], has_row_costs: bool) -> None:
    for clashes, first, second, reason in _rules(settings, given, has_row_costs):
        if clashes:
            raise SkewtreeError(f"{first} cannot be used with {second}: {reason}.")


def _rules(
    settings: Settings, given: Mapping[str, Any], has_row_costs: bool
) -> Iterator[tuple[object, str, str, str]]:
    kind, multiway = settings.criterion, isinstance(settings.nominal, Multiway)
    criterion, missing = f"criterion='{kind}'", f"missing='{settings.missing}'"
    oblique, quinlan = settings.max_split_columns > 1, settings.gain_ratio == "quinlan"
    surrogate, fractional = settings.missing == "surrogate", settings.missing == "fractional"
    priced, monotone = given["test_costs"] is not None, bool(given["monotone"])
    impurity = isinstance(kind, Impurity | SymmetricGini)

    yield settings.gain_ratio and not impurity, "gain_ratio", criterion, "it needs an impurity"
    yield (
        quinlan and kind != Entropy(),
        "gain_ratio='quinlan'",
        criterion,
        "its charge for cuts is in bits of entropy",
    )
    yield (
        quinlan and oblique,
        "gain_ratio='quinlan'",
        "max_split_columns",
        "it compares single columns",
    )
    yield kind.reads_weights and has_row_costs, criterion, "row_costs", "it needs one cost matrix"
    two_way = not impurity and not isinstance(kind, Hellinger | SquaredError)
    yield (
        multiway and two_way,
        "nominal='multiway'",
        criterion,
        "that criterion scores two children",
    )
    yield (
        multiway and surrogate,
        "nominal='multiway'",
        missing,
        "a surrogate copies a two-way split",
    )
    whole_tree = isinstance(kind, WholeTreeAUC)
    yield (
        whole_tree and (surrogate or fractional),
        criterion,
        missing,
        "it must score all of a leaf's rows",
    )
    yield (
        oblique and fractional,
        "max_split_columns",
        missing,
        "a row would need a sum in each of its leaves",
    )
    yield (
        oblique and settings.missing == "most_common",
        "max_split_columns",
        missing,
        "a filled-in sum has no one branch",
    )
    yield (
        settings.avoids and (surrogate or fractional),
        "pruning='avoid'",
        missing,
        "rows that join a child later can change its label",
    )
    yield (
        monotone and (surrogate or fractional),
        "monotone",
        missing,
        "rows that join a child later can break the order",
    )
    yield (
        priced and surrogate,
        "test_costs",
        missing,
        "a surrogate would be a test that nobody paid for",
    )
    unpriced = isinstance(given.get("cost"), str) and not has_row_costs
    yield (
        priced and unpriced,
        "test_costs",
        f"cost={given.get('cost')!r}",
        "mistakes need prices in the same unit as the tests",
    )
    for rule in settings.pruning:
        pruning = f"pruning='{rule}'"
        yield (
            isinstance(kind, SquaredError) and not rule.for_regression,
            pruning,
            "a numeric target",
            "it goes by labels",
        )
        yield (
            isinstance(rule, TotalCost) and not priced,
            pruning,
            "test_costs=None",
            "it weighs tests against mistakes",
        )
        raises = isinstance(rule, ErrorBased) and rule.raising == "raise"
        yield (
            raises and monotone,
            pruning,
            "monotone",
            "a raised subtree can break the order; use error_based:cf,keep",
        )
