"""`Tally`: sums over rows by period, which add up over the chunks or partitions of a table."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.matrix import encode_row_costs
from skewtree.data.changes import Changes, changes_gathered
from skewtree.data.conversion import as_levels, convert, levels_present
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.schema import UNSEEN, Column
from skewtree.data.segments import Division, check_count, divided, given_column, in_order
from skewtree.data.target import finite_numbers, some_weights, target_name
from skewtree.model.fitted_model import FittedModel, route
from skewtree.monitoring.cells import count_cells, watched_columns
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing, noting
from skewtree.runtime.threads import Threads
from skewtree.tree.prediction import Reach

WHOLE = "all rows"


class Sums(NamedTuple):
    """Each has a row for each period. An outcome is a class, or last of all "not known yet".

    A numeric target counts as one class.
    """

    #: By outcome: the cases, their weight, and the sum of the squares of their weights.
    sizes: Floats
    #: The weight in each cell of each watched column.
    cells: Floats
    #: The weight by node and outcome, and by decision and outcome.
    leaves: Floats
    decisions: Floats
    #: By node, the weighted sum of a numeric target.
    values: Floats
    #: The total of the row costs, or squared errors, that the model's predictions incur, and then
    #: of the row costs of each constant decision.
    losses: Floats


class Tally(NamedTuple):
    periods: list[Any]
    sums: Sums
    #: Whether the periods have an order of their own.
    ordered: bool
    changes: Changes
    #: The names of the fields of the `Dataset` that were given.
    given: frozenset[str]


def tallied(
    model: FittedModel, data: Dataset, by: Any, period: str, n_jobs: int | None = None
) -> Tally | None:
    """None if there are no rows. `by` is a column, or its name in `data.X`."""
    used = model.tree.used_columns
    # Changes are what is counted, and no cause for a notice. Only new levels' names are wanted.
    has_levels = any(model.schema.columns[column].has_levels for column in used)
    with noting([]), changes_gathered() if has_levels else nullcontext(Changes()) as changes:
        table = encode_for_predicting(data.X, model.schema, used, False, "skewtree", n_jobs)
    if not (n_rows := table.n_rows):
        return None
    division = Division(np.zeros(n_rows, np.int64), [WHOLE])
    if by is not None:
        name = by if isinstance(by, str) else target_name(by) or "by"
        division = divided(given_column(by, data.X, n_rows, "by"), name, period)
    periods, count = division.codes, len(division.names)
    cases, weights = _cases_and_weights(data, n_rows)
    with Threads(n_jobs) as threads:
        cells = count_cells(watched_columns(model), table, periods, count, weights, threads)
    rows = _Rows(
        model, route(model, table, n_jobs), periods, count, weights, _outcomes(model, data, n_rows)
    )
    leaves, decisions, values = rows.by_leaf_and_decision()
    weight = decisions.sum(axis=1)
    sizes = [weight] * 3
    if data.sample_weight is not None:
        assert weights is not None
        each = weights if cases is None else weights / np.maximum(cases, 1)
        present = (weights > 0) * (1.0 if cases is None else cases)
        sizes = [rows.by_outcome(present), weight, rows.by_outcome(weights * each)]
    sums = Sums(np.stack(sizes, axis=1), cells, leaves, decisions, values, rows.losses(data))
    given = frozenset(data.roles) | ({"y"} if data.y is not None else set())
    return Tally(division.names, sums, division.ordered, changes, given)


def _cases_and_weights(data: Dataset, n_rows: int) -> tuple[Floats | None, Floats | None]:
    """Each row's number of cases, and the weight of all of them. None stands for 1."""
    weights = None if data.sample_weight is None else some_weights(data.sample_weight, n_rows)
    if data.counts is None:
        return None, weights
    cases = finite_numbers(data.counts, "counts", n_rows)
    if ((cases < 0) | (cases % 1 != 0)).any():
        raise SkewtreeError(
            "Counts must be whole numbers of at least 0. Give fractions as weights."
        )
    return cases, cases if weights is None else cases * weights


def _outcomes(model: FittedModel, data: Dataset, n_rows: int) -> Floats | None:
    """Each row's class as a position, or its number. It is NaN where it is not known."""
    if data.y is None:
        return None
    raw, name = given_column(data.y, data.X, n_rows, "y"), target_name(data.y) or "y"
    if model.is_regression:
        return convert(raw, Column(name, "numeric"))
    classes = model.classes.tolist()
    found = convert(levels := as_levels(raw), Column(name, "nominal", tuple(classes)))
    if (stray := found == UNSEEN).any():
        labels = levels_present(levels._replace(values=levels.values[stray]))
        raise SkewtreeError(
            f"The outcome {name!r} has {listing(labels, 5)}, but the model's classes are "
            f"{listing(classes)}. Leave an outcome that is not known yet empty, or name its word "
            "with --na."
        )
    return found


class _Rows:
    """Routed rows, each with its period, weight and outcome."""

    def __init__(
        self,
        model: FittedModel,
        reached: Reach,
        periods: Integers,
        count: int,
        weights: Floats | None,
        truth: Floats | None,
    ) -> None:
        self.model, self.reached, self.weights, self.truth = model, reached, weights, truth
        self.periods, self.count = periods, count
        self.unknown = max(len(model.classes), 1)
        self.outcomes: Any = self.unknown
        if truth is not None:
            positions = np.isnan(truth) if model.is_regression else np.fmin(truth, self.unknown)
            self.outcomes = positions.astype(np.int64)

    def _summed(self, places: Any, size: int, amounts: Floats | None, rows: Any = ...) -> Floats:
        """By period, place and outcome."""
        shape = (self.count, size, self.unknown + 1)
        index = (
            places if self.count == 1 and np.ndim(places) else self.periods[rows] * size + places
        )
        if self.truth is not None:
            index = index * shape[2] + self.outcomes[rows]
            return np.bincount(index, amounts, np.prod(shape)).astype(np.float64).reshape(shape)
        sums = np.zeros(shape)
        sums[:, :, -1] = np.bincount(index, amounts, self.count * size).reshape(shape[:2])
        return sums

    def by_outcome(self, amounts: Floats) -> Floats:
        return self._summed(0, 1, amounts)[:, 0]

    def by_leaf_and_decision(self) -> tuple[Floats, Floats, Floats]:
        """`leaves`, `decisions` and `values` of `Sums`. A spread row is in its leaves in shares."""
        model, tree, n_decisions = self.model, self.model.tree, max(len(self.model.decisions), 1)
        rows: Any = ...
        nodes, weights = self.reached.leaves, self.weights
        if is_spread := len(self.reached.spread):
            rows, nodes, shares = self.reached.parts()
            weights = shares if weights is None else shares * weights[rows]
        leaves = self._summed(nodes, len(tree), weights, rows)
        if is_spread and not model.is_regression:
            labels = self.reached.labels(tree, model.rule)
            decisions = self._summed(labels, n_decisions, self.weights)
        else:
            decisions = np.eye(n_decisions)[tree.labels].T @ leaves
        values = np.zeros((self.count, 0))
        if model.is_regression and self.truth is not None:
            amounts = np.nan_to_num(self.truth[rows]) * (1 if weights is None else weights)
            values = self._summed(nodes, len(tree), amounts, rows)[:, :, 0]
        return leaves, decisions, values

    def losses(self, data: Dataset) -> Floats:
        model, amounts = self.model, list[Array]()
        if self.truth is not None and model.is_regression:
            amounts = [(self.truth - self.reached.mean_of(model.node_predictions)) ** 2]
        elif self.truth is not None and data.row_costs is not None:
            known = np.flatnonzero(self.outcomes < self.unknown)
            prices = np.zeros((len(self.truth), len(model.decisions)))
            prices[known] = _row_costs(model, data.row_costs, self.outcomes, known)
            labels = self.reached.labels(model.tree, model.rule)
            amounts = [prices[np.arange(len(prices)), labels], *prices.T]
        weights = 1 if self.weights is None else self.weights
        totals = [self.by_outcome(each * weights)[:, :-1].sum(axis=1) for each in amounts]
        return np.reshape(totals, (len(totals), self.count)).T


def _row_costs(model: FittedModel, given: Any, outcomes: Integers, known: Integers) -> Floats:
    """Those of the `known` rows. The others may have none yet."""
    if len(known) < len(outcomes):
        import pandas as pd

        frame = pd.DataFrame(
            {key: np.broadcast_to(each, len(outcomes)) for key, each in given.items()}
            if hasattr(given, "items")
            else np.asarray(given)
        ).iloc[known]
        given = frame if hasattr(given, "items") else frame.to_numpy()
    return encode_row_costs(given, model.classes.tolist(), outcomes[known], model.costs.actions)


def added(tallies: Iterable[Tally | None]) -> Tally:
    """One tally for all. It holds one set of sums for each period, however many come."""
    sums: dict[Any, list[Floats]] = {}
    changes, last = Changes(), None
    for last in filter(None, tallies):
        changes.include(last.changes)
        for name, *own in zip(last.periods, *last.sums, strict=True):
            sums[name] = list(map(np.add, sums[name], own, strict=True)) if name in sums else own
        check_count(len(sums), "by")
    if last is None or not (names := [name for name, own in sums.items() if own[0].any()]):
        raise SkewtreeError("There are no rows to monitor, or none with a weight above zero.")
    names.sort(key=(lambda name: name is None) if last.ordered else in_order)
    stacked = (np.array(each) for each in zip(*(sums[name] for name in names), strict=True))
    return Tally(names, Sums(*stacked), last.ordered, changes, last.given)
