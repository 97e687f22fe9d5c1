"""What was given to `compare`, as named estimators that share one set of costs."""

import pickle
from collections import Counter
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone, is_classifier

from skewtree.estimators.base import Classifier
from skewtree.estimators.regressor import TreeRegressor
from skewtree.evaluation.learners import innermost
from skewtree.methods import EVERY_METHOD, SHORT_LIST, built
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.parameters import is_word


def named(estimators: Any) -> dict[str, Any]:
    """Names or estimators, by the name of their line in the table."""
    given = SHORT_LIST if estimators is None else estimators
    if isinstance(given, Mapping):
        found = {str(name): each for name, each in given.items()}
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        seen, found = Counter[str](), {}
        for each in (m for e in listed for m in (EVERY_METHOD if is_word(e, "all") else [e])):
            name = each if isinstance(each, str) else type(innermost(each)[0]).__name__
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name} {seen[name]}"] = each
    if not found:
        raise SkewtreeError("There is nothing to compare. Give None for the usual short list.")
    return found


def common_cost(estimators: Mapping[str, Any]) -> Any:
    """The prices that our estimators among them have, or equal costs if they all have those."""
    inner = [innermost(each)[0] for each in estimators.values()]
    costs = [each.cost for each in inner if isinstance(each, Classifier)]
    priced = [cost for cost in costs if not isinstance(cost, str)]
    if any(not _are_alike(cost, priced[0]) for cost in priced):
        raise SkewtreeError("The estimators have different costs. Give cost, to rank them by one.")
    if priced:
        return priced[0]
    return "equal" if costs and all(cost == "equal" for cost in costs) else "balanced"


def _are_alike(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first == second
    return first is second or pickle.dumps(first) == pickle.dumps(second)


def entrant(given: Any, cost: Any, settings: dict[str, Any]) -> Any:
    """A name gets the `settings`. An estimator of ours gets the cost if it has no prices.

    Each gets one thread, since the fits run side by side.
    """
    if isinstance(given, type):
        raise SkewtreeError(f"Pass an estimator and not its class: {given.__name__}().")
    is_name = isinstance(given, str)
    given = TreeRegressor() if is_word(given, "regression") else given  # which is refused below
    given = (
        built(given, settings | {"cost": cost}, "The method") if isinstance(given, str) else given
    )
    if not (hasattr(given, "__sklearn_tags__") and is_classifier(given)):
        raise SkewtreeError(f"compare takes classifiers, and {type(given).__name__} is not one.")
    given = clone(given)
    if isinstance(inner := innermost(given)[0], Classifier):
        inner.set_params(n_jobs=1, **({"progress": False} if hasattr(inner, "progress") else {}))
        if not is_name and is_word(inner.cost, "balanced"):
            inner.cost = cost
    return given
