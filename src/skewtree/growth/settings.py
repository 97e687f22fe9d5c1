"""An estimator's parameters, checked and parsed."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from skewtree.costs import Decision, MinCost, parse_decision
from skewtree.costs.testing import TestCosts, parse_test_costs
from skewtree.criteria import Criterion, parse_criterion
from skewtree.criteria.squared_error import SquaredError
from skewtree.pruning import Avoid, Pruning, parse_pruning
from skewtree.pruning.significance import Stopping
from skewtree.runtime.parameters import amount, choice, flag, is_word, limit, refusal, seed, whole
from skewtree.runtime.strategy import Strategy, parse
from skewtree.search.groupings import GROUPINGS, Grouping, Multiway, Ordered

MOST_DEPTH = 1000
AUTO_LEAVES = 16
AUTO_SMOOTHING = 10.0
MISSING = ("learn", "surrogate", "fractional", "most_common", "drop")


@dataclasses.dataclass(frozen=True)
class Settings:
    criterion: Criterion
    gain_ratio: bool | Literal["quinlan"]
    decision: Decision
    #: None is no limit. Until the table is known, 0 is "auto".
    max_leaves: int | None
    max_depth: int
    min_samples_leaf: int
    cp: float
    min_gain: float
    guard: bool
    pruning: tuple[Pruning, ...]
    smoothing: float
    nominal: Grouping
    missing: str
    max_split_columns: int
    #: The exponents of the test costs. Each of several gets a tree of its own.
    exponents: tuple[float, ...]
    seed: int

    @property
    def exponent(self) -> float:
        return self.exponents[0]

    @property
    def avoids(self) -> bool:
        return Avoid() in self.pruning

    @property
    def stopping_rules(self) -> list[Stopping]:
        return [rule for rule in self.pruning if isinstance(rule, Stopping) and rule.during_growth]

    @property
    def prunes(self) -> bool:
        """Whether anything is cut after growth."""
        return any(not rule.during_growth for rule in self.pruning)

    @property
    def looks_ahead(self) -> bool:
        """The guard's look-ahead makes splits that any of these limits would refuse."""
        return self.guard and not (
            self.cp or self.min_gain or any(rule.during_growth for rule in self.pruning)
        )

    def for_table(self, classes: Sequence[Any], n_rows: int) -> "Settings":
        leaves = max(AUTO_LEAVES, len(classes)) if self.max_leaves == 0 else self.max_leaves
        return dataclasses.replace(
            self, max_leaves=leaves, decision=self.decision.for_table(classes, n_rows)
        )

    def for_one_cut(self) -> "Settings":
        """The plain search for a two-way cut of one column."""
        return dataclasses.replace(
            self, guard=False, criterion=self.criterion.within_a_node(), gain_ratio=False,
            nominal=Ordered(), missing="learn", max_split_columns=1,
        )  # fmt: skip

    def of_the_search(self) -> "Settings":
        """Only what decides a node's split. Trees that agree on this can share one grower."""
        labels: dict[str, Any] = {} if self.avoids else {"decision": MinCost(), "smoothing": 0.0}
        pruning = tuple(rule for rule in self.pruning if rule.during_growth)
        leaves = self.max_leaves if isinstance(self.nominal, Multiway) else None
        return dataclasses.replace(self, max_leaves=leaves, max_depth=0, pruning=pruning, **labels)

    def record(self) -> dict[str, Any]:
        """The settings as JSON values, with strategies in their short forms."""
        return {name: _short_form(value) for name, value in vars(self).items()}


def _short_form(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_short_form(each) for each in value]
    return str(value) if isinstance(value, Strategy) else value


def parse_settings(given: Mapping[str, Any]) -> tuple[Settings, TestCosts | None]:
    """A regressor's parameters lack those that only classes give meaning to."""
    choice(given, "unseen", ("default", "error"))
    depth, tests = limit(given, "max_depth", 0), parse_test_costs(given.get("test_costs"))
    if depth is not None and depth > MOST_DEPTH:
        raise refusal(given, "max_depth", f"at most {MOST_DEPTH:,}")
    classifies = "criterion" in given
    settings = Settings(
        criterion=parse_criterion(given["criterion"]) if classifies else SquaredError(),
        gain_ratio=_gain_ratio(given) if classifies else False,
        decision=parse_decision(given["decision"]) if classifies else MinCost(),
        max_leaves=0 if is_word(given["max_leaves"], "auto") else limit(given, "max_leaves", 1),
        max_depth=MOST_DEPTH if depth is None else depth,
        min_samples_leaf=whole(given, "min_samples_leaf", 1),
        cp=amount(given, "cp"),
        min_gain=amount(given, "min_gain"),
        guard=flag(given, "guard"),
        pruning=parse_pruning(given["pruning"]),
        smoothing=AUTO_SMOOTHING
        if is_word(given["smoothing"], "auto")
        else amount(given, "smoothing", " or 'auto'"),
        nominal=parse(given["nominal"], GROUPINGS, "nominal"),
        missing=choice(given, "missing", MISSING),
        max_split_columns=whole(given, "max_split_columns", 1),
        exponents=tuple(map(float, tests.exponents)) if tests else (0.0,),
        seed=seed(given["random_state"]),
    )
    return settings, tests


def _gain_ratio(given: Mapping[str, Any]) -> bool | Literal["quinlan"]:
    return (
        "quinlan"
        if is_word(given["gain_ratio"], "quinlan")
        else flag(given, "gain_ratio", " or 'quinlan'")
    )
