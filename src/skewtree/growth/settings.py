"""An estimator's parameters, checked and parsed. Those that make no sense together are refused."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from skewtree.costs import Decision, MinCost, parse_decision
from skewtree.costs.actions import parse_actions, parse_capacity
from skewtree.costs.decisions import FittedDecision
from skewtree.costs.feature_costs import parse_test_costs
from skewtree.criteria import (
    Criterion,
    Entropy,
    Hellinger,
    Impurity,
    SymmetricGini,
    parse_criterion,
)
from skewtree.criteria.auc import WholeTreeAUC
from skewtree.criteria.squared_error import SquaredError
from skewtree.parameters import MOST_DEPTH, checked
from skewtree.pruning import Avoid, ErrorBased, LeafCut, Pruning, TotalCost, parse_pruning
from skewtree.pruning.significance import Stopping
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import parse
from skewtree.search.categorical import GROUPINGS, Grouping, Multiway, Ordered

AUTO_LEAVES = 16
AUTO_SMOOTHING = 10.0
#: A tuned threshold, recall floor or alert budget is set on so many folds.
DECISION_FOLDS = 5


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
    #: The size that the user picked among the automatic method's trees.
    leaves: int | None = None
    #: What the automatic method's tree is for: "decisions" or "ranking".
    goal: str = "decisions"
    #: What is decided, if not the classes, and the largest share of the rows for some decisions.
    actions: tuple[str, ...] = ()
    capacity: tuple[tuple[Any, float], ...] = ()

    @property
    def classifies(self) -> bool:
        return not isinstance(self.criterion, SquaredError)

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

    def for_table(self, classes: Sequence[Any], n_cases: int) -> Settings:
        leaves = max(AUTO_LEAVES, len(classes)) if self.max_leaves == 0 else self.max_leaves
        return dataclasses.replace(
            self, max_leaves=leaves, decision=self.decision.for_table(classes, n_cases)
        )

    def before_deciding(self) -> Settings:
        """For the trees from whose probabilities a `FittedDecision` is then set."""
        if not isinstance(self.decision, FittedDecision):
            return self
        # `leafcut` never changes a decision, and here it would go by the wrong labels.
        pruning = tuple(rule for rule in self.pruning if rule != LeafCut())
        return dataclasses.replace(self, decision=MinCost(), pruning=pruning)

    def for_one_cut(self) -> Settings:
        """The plain search for a two-way cut of one column."""
        return dataclasses.replace(
            self, guard=False, criterion=self.criterion.within_a_node(), gain_ratio=False,
            nominal=Ordered(), missing="learn", max_split_columns=1,
        )  # fmt: skip

    def of_the_search(self) -> Settings:
        """Only what decides a node's split. Trees that agree on this can share one grower."""
        labels: dict[str, Any] = {} if self.avoids else {"decision": MinCost(), "smoothing": 0.0}
        pruning = tuple(rule for rule in self.pruning if rule.during_growth)
        leaves = self.max_leaves if isinstance(self.nominal, Multiway) else None
        return dataclasses.replace(self, max_leaves=leaves, max_depth=0, pruning=pruning, **labels)

    @property
    def n_trees(self) -> int:
        """How many trees one fit grows, with those on its own folds."""
        pruned = 1 + sum(rule.n_regrown for rule in self.pruning)
        decided = isinstance(self.decision, FittedDecision) and self.decision.out_of_fold
        return pruned * (1 + DECISION_FOLDS * decided) * len(self.exponents)


def parse_settings(given: Mapping[str, Any], classifies: bool = True) -> Settings:
    """From parameters that `skewtree.parameters.checked` has passed."""
    tests, depth = parse_test_costs(given["test_costs"]), given["max_depth"]
    return Settings(
        criterion=parse_criterion(given["criterion"]) if classifies else SquaredError(),
        gain_ratio=given["gain_ratio"],
        decision=parse_decision(given["decision"]),
        max_leaves=0 if given["max_leaves"] == "auto" else given["max_leaves"],
        max_depth=MOST_DEPTH if depth is None else depth,
        min_samples_leaf=given["min_samples_leaf"],
        cp=given["cp"],
        min_gain=given["min_gain"],
        guard=given["guard"],
        # Unless the user prunes in another way, a test that does not pay is dropped.
        pruning=(TotalCost(),)
        if tests and given["pruning"] is None
        else parse_pruning(given["pruning"]),
        smoothing=AUTO_SMOOTHING if given["smoothing"] == "auto" else given["smoothing"],
        nominal=parse(given["nominal"], GROUPINGS, "nominal"),
        missing=given["missing"],
        max_split_columns=given["max_split_columns"],
        exponents=tuple(map(float, tests.exponents)) if tests else (0.0,),
        seed=given["random_state"],
        leaves=given["leaves"],
        goal=given["goal"],
        actions=parse_actions(given["actions"]),
        capacity=parse_capacity(given["capacity"]),
    )


def tree_settings(**changes: Any) -> Settings:
    """For a tree that a method grows for its own use: the usual settings, but for these."""
    return parse_settings(checked(changes))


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

    for name in (name for name in ("actions", "capacity") if getattr(settings, name)):
        decision = f"decision='{settings.decision}'"
        yield settings.decision != MinCost(), name, decision, "it decides by the least cost"
        yield fractional, name, missing, "each row must reach one leaf"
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
