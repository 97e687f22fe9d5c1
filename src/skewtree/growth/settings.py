"""An estimator's parameters, checked and parsed."""

import dataclasses
from collections.abc import Mapping, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from skewtree.costs import Decision, MinCost, parse_decision
from skewtree.criteria import Criterion, Impurity, parse_criterion
from skewtree.pruning import Avoid, Pruning, parse_pruning
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.strategy import Strategy

MOST_DEPTH = 1000
AUTO_LEAVES = 16
AUTO_SMOOTHING = 10.0


@dataclasses.dataclass(frozen=True)
class Settings:
    criterion: Criterion
    gain_ratio: bool
    decision: Decision
    #: None is no limit.
    max_leaves: int | None
    max_depth: int
    min_samples_leaf: int
    cp: float
    min_gain: float
    guard: bool
    pruning: tuple[Pruning, ...]
    smoothing: float
    seed: int

    @property
    def avoids(self) -> bool:
        return Avoid() in self.pruning

    @property
    def prunes(self) -> bool:
        """Whether anything is cut after growth."""
        return any(rule != Avoid() for rule in self.pruning)

    def of_the_search(self) -> "Settings":
        """Only what decides a node's split. Trees that agree on this can share one grower."""
        labels = {} if self.avoids else {"decision": MinCost(), "smoothing": 0.0}
        pruning = (Avoid(),) if self.avoids else ()
        return dataclasses.replace(self, max_leaves=None, max_depth=0, pruning=pruning, **labels)  # type: ignore[arg-type]

    def record(self) -> dict[str, Any]:
        """The settings as JSON values, with strategies in their short forms."""
        return {name: _short_form(value) for name, value in vars(self).items()}


def _short_form(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_short_form(each) for each in value]
    return str(value) if isinstance(value, Strategy) else value


def parse_settings(given: Mapping[str, Any], classes: Sequence[Any], n_rows: int) -> Settings:
    auto_leaves, auto_smoothing = (_is(given[name], "auto") for name in ("max_leaves", "smoothing"))
    choice(given, "unseen", ("default", "error"))
    depth = limit(given, "max_depth", 0)
    if depth is not None and depth > MOST_DEPTH:
        raise _refusal(given, "max_depth", f"at most {MOST_DEPTH:,}")
    settings = Settings(
        criterion=parse_criterion(given["criterion"]),
        gain_ratio=flag(given, "gain_ratio"),
        decision=parse_decision(given["decision"]).for_table(classes, n_rows),
        max_leaves=max(AUTO_LEAVES, len(classes)) if auto_leaves else limit(given, "max_leaves", 1),
        max_depth=MOST_DEPTH if depth is None else depth,
        min_samples_leaf=whole(given, "min_samples_leaf", 1),
        cp=amount(given, "cp"),
        min_gain=amount(given, "min_gain"),
        guard=flag(given, "guard"),
        pruning=parse_pruning(given["pruning"]),
        smoothing=AUTO_SMOOTHING if auto_smoothing else amount(given, "smoothing", " or 'auto'"),
        seed=seed(given["random_state"]),
    )
    if settings.gain_ratio and not isinstance(settings.criterion, Impurity):
        raise SkewtreeError(f"gain_ratio needs an impurity, and {settings.criterion} is not one.")
    return settings


def _is(value: object, word: str) -> bool:
    return isinstance(value, str) and value == word


def _refusal(given: Mapping[str, Any], name: str, wanted: str) -> SkewtreeError:
    return SkewtreeError(f"{name} must be {wanted}, not {given[name]!r}.")


def flag(given: Mapping[str, Any], name: str) -> bool:
    if not isinstance(given[name], bool | np.bool_):
        raise _refusal(given, name, "True or False")
    return bool(given[name])


def whole(given: Mapping[str, Any], name: str, least: int, also: str = "") -> int:
    value = given[name]
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise _refusal(given, name, f"a whole number of at least {least}{also}")
    return min(int(value), 2**32)


def limit(given: Mapping[str, Any], name: str, least: int) -> int | None:
    return None if given[name] is None else whole(given, name, least, ", or None for no limit")


def amount(given: Mapping[str, Any], name: str, also: str = "") -> float:
    value = given[name]
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < inf:
        raise _refusal(given, name, f"a number of at least 0{also}")
    return float(value)


def choice(given: Mapping[str, Any], name: str, options: tuple[str, ...]) -> str:
    if not any(_is(given[name], option) for option in options):
        raise _refusal(given, name, f"one of {listing(options)}")
    return str(given[name])


def seed(random_state: Any) -> int:
    """scikit-learn's three forms: a number, a generator to draw one from, or None for any."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return whole({"random_state": random_state}, "random_state", 0) % 2**32
