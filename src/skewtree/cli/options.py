"""The options that several commands share: method, costs, folds and cluster."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import skewtree
from skewtree import methods
from skewtree.data.schema import spelling
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.options import typed

_FOLD_GROUP = Group("Held-out rows", sort_key=4)
_METHOD_GROUP = Group("Tree", sort_key=3)
_OPTIONS = {name: each for name, each in PARAMETERS.items() if each.option}
_METHOD_HELP = (
    "A tree: {}. Points: {}. A rule set: {}. A tree on resampled rows: {}. A baseline, which "
    "cannot be saved: "
    "{}. The options below change its settings, and others follow its name, as in "
    "`rx:hidden_units=5`. The default is `auto`, or `tree` or `scorecard` if an option is given "
    "that only it has, "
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
_COST_GROUP = Group("Costs", sort_key=2)
#: Labels and benefits may be negative numbers.
Cells = Annotated[list[tuple[str, str, float]] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group=Group("Cluster", sort_key=8))
@dataclasses.dataclass(kw_only=True)
class ClusterOptions:
    """
    Parameters
    ----------
    scheduler
        The address of a Dask scheduler, or `local` for worker processes on this machine. That is
        the default when the table is a folder of Parquet files.
    """

    scheduler: str | None = None


@contextmanager
def cluster_for(
    data: Path, options: ClusterOptions | None, jobs: int | None = None
) -> Iterator[Any]:
    """A Dask client, or None if the command is to work in this process."""
    scheduler = options.scheduler if options else None
    if scheduler is None and not data.is_dir():
        yield None
        return
    backend = dask_backend()
    with backend.connected(backend.LOCAL if scheduler is None else scheduler, jobs) as client:
        yield client


@Parameter(name="*", group=_FOLD_GROUP)
@dataclasses.dataclass(kw_only=True)
class FoldOptions:
    """
    Parameters
    ----------
    cv
        A number of folds (5 by default), or stratified:FOLDS, repeated:FOLDS,REPEATS,
        holdout:SHARE, repeated_holdout:SHARE,REPEATS, grouped:FOLDS, time:FOLDS or leave_one_out.
        For `fit`, `none` skips the estimate.
    group
        A column, such as a patient's ID, whose rows are held out together and do not count as
        independent evidence. The tree does not split on it.
    time
        A column of dates or numbers, so that rows are predicted only from earlier ones. The tree
        does not split on it.
    """

    cv: str | None = None
    group: str | None = None
    time: str | None = None

    @property
    def scheme(self) -> str:
        return self.cv or "5"

    @property
    def columns(self) -> dict[str, str | None]:
        """By role, for `read_rows`."""
        return {"groups": self.group, "times": self.time}


@Parameter(name="*", group=_METHOD_GROUP)
@dataclasses.dataclass(kw_only=True)
class MethodOptions(_Settings):
    """
    Parameters
    ----------
    rising
        A column with which the prediction, or the probability of the `--risk` class, may only rise.
    falling
        A column with which it may only fall.
    action
        Something to decide that is no class, such as `refer`. Repeat it for each action, and price
        every one for every class.
    capacity
        `ACTION SHARE`: the largest share of the rows that may get an action, or a class.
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
    action: list[str] | None = None
    capacity: list[tuple[str, float]] | None = None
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
            "actions": self.action,
            "capacity": dict(self.capacity or ()) or None,
            "monotone": self._monotone(),
            "test_costs": self._tests(),
            "n_jobs": self.jobs,
            "random_state": self.seed,
        }
        given |= {name: value for name, value in others.items() if value is not None}
        is_foreign = given.keys() - methods.METHODS[usual].parameters
        other = "tree" if is_foreign <= methods.METHODS["tree"].parameters else "scorecard"
        name = self.method or (other if is_foreign or self.exponent else usual)
        method = methods.method_named(name, "--method")
        given = method.routed(given)
        for key in sorted(given.keys() - method.parameters):
            option = "action" if key == "actions" else key.replace("_", "-")
            raise SkewtreeError(f"--{option} cannot be used with --method {name}.")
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


@Parameter(name="*", group=_COST_GROUP)
@dataclasses.dataclass(kw_only=True)
class CostOptions:
    """
    Parameters
    ----------
    cost
        `TRUTH PREDICTION COST`, once for each price. Unlisted errors cost 1, and benefits are
        negative.
    costs
        `balanced` (each class counts the same in total) or `equal` (each row does).
    cost_file
        A table of prices, with a row for each truth and a column for each prediction, or with the
        columns truth, prediction and cost.
    """

    cost: Cells = None
    costs: str | None = None
    cost_file: Path | None = None

    def given(self) -> Any:
        """The value for a `cost` parameter, or None to keep the default."""
        if sum(map(bool, (self.cost, self.costs, self.cost_file))) > 1:
            raise SkewtreeError("Give only one of --cost, --costs and --cost-file.")
        if self.cost_file:
            return nested(_listed_costs(self.cost_file), f"In {self.cost_file}, the cost")
        return self.costs or nested(self.cost, "--cost")


def nested(
    cells: list[tuple[str, str, float]] | None, option: str
) -> dict[str, dict[str, float]] | None:
    """`TRUTH PREDICTION NUMBER` triples as a mapping `[truth][prediction]`."""
    matrix: dict[str, dict[str, float]] = {}
    for truth, prediction, number in cells or ():
        if prediction in matrix.setdefault(truth, {}):
            raise SkewtreeError(f"{option} {truth} {prediction} is given twice.")
        matrix[truth][prediction] = number
    return matrix or None


def _listed_costs(path: Path) -> list[tuple[str, str, float]]:
    """The filled cells of a cost file, whether it is a matrix or a list."""

    try:
        table = skewtree.read_table(
            path, header=True, keep_footer=True, not_na="NA", spellings="keep"
        )
    except SkewtreeError as error:
        raise SkewtreeError(
            f"{error}\nOptions apply to the table, not to --cost-file: correct the file itself."
        ) from error
    names = [name.casefold() for name in table]
    names = ["prediction" if name == "action" and "truth" in names else name for name in names]
    if sorted(names) == ["cost", "prediction", "truth"]:
        table = table.set_axis(names, axis=1)[["truth", "prediction", "cost"]]
    elif len(names) < 2 or names[0].startswith(("pred", "decision")):
        raise SkewtreeError(
            f"{path} must have the true classes in its first column and a column for each "
            f"prediction, but its columns are {listing(table)}."
        )
    else:
        table = (
            table.set_index(table.columns[0]).melt(ignore_index=False).reset_index(names="truth")
        )
    cells = table[table.iloc[:, 2].notna()].itertuples(index=False)
    if not (listed := [(spelling(truth), spelling(said), cost) for truth, said, cost in cells]):
        raise SkewtreeError(f"{path} holds no costs.")
    return listed
