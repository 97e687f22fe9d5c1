"""The options that choose and set up an estimator."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import skewtree
from skewtree import methods
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.words import typed

GROUP = Group("Tree", sort_key=3)
_OPTIONS = {name: each for name, each in PARAMETERS.items() if each.option}
_METHOD_HELP = (
    "A tree: {}. A rule set: {}. A tree on resampled rows: {}. A baseline, which cannot be saved: "
    "{}. The options below change its settings, and others follow its name, as in "
    "`rx:hidden_units=5`. The default is `auto`, or `tree` if an option is given that only it has, "
    "such as `--criterion`."
).format(*(", ".join(methods.names_of(kind)) for kind in methods.KINDS))

#: `--method`, and an option for each parameter that has one.
_Settings: Any = dataclasses.make_dataclass(
    "_Settings",
    [
        (
            name,
            Annotated[kind | None, Parameter(help=words, allow_leading_hyphen=name == "risk")],
            None,
        )
        for name, kind, words in (
            ("method", str, _METHOD_HELP),
            *((each.name, each.option, each.help) for each in _OPTIONS.values()),
        )
    ],
    kw_only=True,
)


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class MethodOptions(_Settings):
    """
    Parameters
    ----------
    rising
        A column with which the prediction, or the probability of the `--risk` class, may only rise.
    falling
        A column with which it may only fall.
    test_costs
        A table of what each column costs to measure, with the columns feature and cost, and
        perhaps group and discounted_cost.
    exponent
        The power of the test cost that multiplies a split's score: -1 by default. Repeat it to
        grow a tree for each and keep the cheapest.
    jobs
        Threads; all cores by default.
    seed
        Seeds the folds.
    """

    rising: list[str] | None = None
    falling: list[str] | None = None
    test_costs: Path | None = None
    exponent: list[float] | None = None
    jobs: int | None = None
    seed: int = 0

    def estimator(self, cost: Any, kinds: dict[str, Any] | None, usual: str = "auto") -> Any:
        words = {name: getattr(self, name) for name in _OPTIONS}
        given = {name: typed(word) for name, word in words.items() if word is not None}
        others = {
            "risk": self.risk,  # a label, however much it looks like a number or a keyword
            "cost": cost,
            "column_kinds": kinds,
            "monotone": self._monotone(),
            "test_costs": self._tests(),
            "n_jobs": self.jobs,
            "random_state": self.seed,
        }
        given |= {name: value for name, value in others.items() if value is not None}
        is_foreign = given.keys() - methods.METHODS[usual].parameters
        name = self.method or ("tree" if is_foreign or self.exponent else usual)
        method = methods.method_named(name, "--method")
        given = method.routed(given)
        for key in sorted(given.keys() - method.parameters):
            raise SkewtreeError(f"--{key.replace('_', '-')} cannot be used with --method {name}.")
        return methods.built(name, given, "--method")

    def _monotone(self) -> dict[str, int] | None:
        for column in set(self.rising or ()) & set(self.falling or ()):
            raise SkewtreeError(f"Column {column!r} cannot be both --rising and --falling.")
        return dict.fromkeys(self.rising or (), 1) | dict.fromkeys(self.falling or (), -1) or None

    def _tests(self) -> Any:
        if self.test_costs is not None:
            return skewtree.TestCosts.from_table(
                skewtree.read_table(self.test_costs), self.exponent
            )
        if self.exponent:
            raise SkewtreeError("--exponent needs --test-costs.")
        return None
