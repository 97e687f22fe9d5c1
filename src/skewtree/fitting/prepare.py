"""What a user passes to `fit`, checked, encoded and binned once."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.utils import column_or_1d

from skewtree.costs.actions import capacities, idle_action_notices
from skewtree.costs.feature_costs import by_position, parse_test_costs
from skewtree.costs.matrix import (
    NO_COSTS,
    UnknownLabel,
    class_position,
    encode_row_costs,
    require_prices,
    resolve_costs,
)
from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.encoding import encode_for_fitting
from skewtree.data.schema import MOST_ROWS, Schema
from skewtree.data.sources import open_source
from skewtree.data.target import Labels, encode_labels, encode_numbers, target_name
from skewtree.fitting.monotone import constrained_class, monotone_signs, opposed_constraints
from skewtree.growth.missing import complete_rows
from skewtree.growth.oblique import MOST_COLUMNS, combinable_columns
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MISSING, bin_table
from skewtree.search.row_sums import DIVISIBLE
from skewtree.training.training_set import TrainingSet

#: With `missing="fractional"`, more rows than this could overflow a node's fixed-point sums.
_MOST_DIVISIBLE = 2**62 // DIVISIBLE


class Prepared(NamedTuple):
    """An encoded, binned table with the settings to fit it by."""

    training: TrainingSet
    settings: Settings
    classes: Array
    target: str | None
    notices: list[str]
    #: The position of the class that was given as `risk`, or that a constraint is about.
    risk: int | None = None


class ClusterTable(NamedTuple):
    """A table whose rows stay on a cluster."""

    #: Has the signature of this module's `prepare`.
    prepare: Callable[..., Prepared]


def placed(
    X: Any, may_stay: bool, n_jobs: int | None, progress: Shown
) -> AbstractContextManager[Any]:
    """A context that gives a Dask table as a `ClusterTable` if it `may_stay` on the workers.

    Any other table is given unchanged.
    """
    if not (may_stay and is_lazy(X)):
        return nullcontext(X)
    return dask_backend().on_cluster(X, n_jobs, progress)


def require_target(y: Any) -> None:
    if y is None:
        raise SkewtreeError("This estimator requires y to be passed, but the target y is None.")


def one_column(y: Any) -> Any:
    """The target as a vector, warning as scikit-learn does if it came as a one-column table."""
    require_target(y)
    if is_lazy(y):
        raise SkewtreeError("y is a Dask collection, but X is not. Give both in the same form.")
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
        return column_or_1d(np.asarray(y), warn=True)
    return y


def prepare(
    data: Dataset, given: Mapping[str, Any], settings: Settings, threads: Threads
) -> Prepared:
    """Validate, encode and bin a table in memory. `given` holds the estimator's parameters."""
    source = open_source(data.aligned().X)
    n_rows, y, row_costs = source.shape[0], one_column(data.y), data.row_costs
    if n_rows > MOST_ROWS:
        raise SkewtreeError(f"The table has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")
    targets = None if settings.classifies else encode_numbers(y, n_rows)
    labels = (
        encode_labels(y, n_rows)
        if targets is None
        else Labels(np.empty(0), np.zeros(n_rows, np.uint16))
    )
    roles = RowRoles.of(data, n_rows)
    if row_costs is not None:
        row_costs = encode_row_costs(
            row_costs, labels.classes.tolist(), labels.codes, settings.actions
        )
    if (kept := roles.present()) is not None:
        if row_costs is not None:
            row_costs = row_costs[kept]
            row_costs = (
                row_costs if settings.actions else row_costs[:, np.unique(labels.codes[kept])]
            )
        labels = labels.take(kept) if targets is None else labels._replace(codes=labels.codes[kept])
        targets = None if targets is None else targets[kept]
    roles = roles.take(kept)

    schema, table, notices = encode_for_fitting(
        source, given["column_kinds"], settings.guard, kept, threads.n_jobs
    )
    training = TrainingSet(
        schema,
        table,
        bin_table(table, schema, threads),
        labels.classes.tolist(),
        NO_COSTS,
        np.arange(table.n_rows, dtype=np.uint32),
        labels.codes,
        row_costs=row_costs,
        targets=targets,
        **roles._asdict(),
    )
    read = Prepared(training, settings, labels.classes, target_name(y), notices)
    with recoding_explained(y):
        return with_parameters(read, given)


@contextmanager
def recoding_explained(y: Any) -> Iterator[None]:
    """Where a parameter names a class that `y` lacks, say if scikit-learn may have renamed it."""
    try:
        yield
    except UnknownLabel as error:
        is_bare = type(y) is np.ndarray and y.dtype.kind == "i"
        if is_bare and np.array_equal(found := np.unique(y), np.arange(len(found))):
            raise UnknownLabel(
                f"{error} scikit-learn's cross_val_predict recodes the classes as 0, 1, ... in "
                "sorted order when it is asked for probabilities. Name them by those numbers, or "
                "take the out-of-fold probabilities from skewtree.cross_validate(...).predictions."
            ) from None
        raise


def with_parameters(read: Prepared, given: Mapping[str, Any]) -> Prepared:
    """Resolve the costs, risk class and constraints against a table's classes and columns."""
    training, notices, tests = read.training, read.notices, parse_test_costs(given["test_costs"])
    schema, classes, n_rows = training.schema, training.classes, training.n_rows
    settings = read.settings.for_table(classes, training.n_cases)
    training = dataclasses.replace(
        training,
        schema=_with_missing_shares(training),
        prices=resolve_costs(given["cost"], classes, np.ones(len(classes)), settings.actions)
        if classes
        else NO_COSTS,
        feature_costs=by_position(tests, schema.names) if tests else None,
    )
    require_prices(training.prices, training.row_costs)
    if settings.capacity:
        capacities(settings.capacity, classes, settings.actions)  # for its errors
        prices = training.prices.within(dict(settings.capacity), classes)
        training = dataclasses.replace(training, prices=prices)
    if settings.actions:
        notices += idle_action_notices(training.decision_costs, bool(settings.capacity))
    risk = None if given["risk"] is None else class_position(given["risk"], classes, "risk")
    if (signs := monotone_signs(given["monotone"], schema, classes)) is not None:
        risk = constrained_class(training, settings.decision, risk) if classes else None
        # The search orders the probability of the second class.
        training = dataclasses.replace(training, monotone_signs=-signs if risk == 0 else signs)
        notices += opposed_constraints(training, signs, risk)
    if settings.max_split_columns > 1 and len(combinable_columns(training)) > MOST_COLUMNS:
        raise SkewtreeError(
            f"Oblique splits take at most {MOST_COLUMNS} numeric columns. Drop some."
        )
    if settings.missing == "fractional" and training.n_cases > _MOST_DIVISIBLE:
        raise SkewtreeError(
            f"missing='fractional' takes at most {_MOST_DIVISIBLE:,} rows or cases, not "
            f"{training.n_cases:,}."
        )
    if len(classes) == 1:
        notices.append(f"Every row has the class {classes[0]!r}, so there is nothing to learn.")
    if settings.missing == "drop" and (dropped := n_rows - complete_rows(training).n_rows):
        notices.append(f"missing='drop' leaves out {counted(dropped, 'row')} of {n_rows:,}.")
    return read._replace(training=training, settings=settings, risk=risk)


def _with_missing_shares(training: TrainingSet) -> Schema:
    shares = (training.summed(_count_missing) / training.n_cases).round(3).tolist()
    columns = zip(training.schema.columns, shares, strict=True)
    own = (
        c if c.missing_share == share else replace(c, missing_share=share) for c, share in columns
    )
    return replace(training.schema, columns=tuple(own))


def _count_missing(part: TrainingSet) -> Integers:
    """Missing cases per column. The bins, which are quicker to scan, rule out most columns."""
    counts, is_binned = np.zeros(len(part.schema.columns), np.int64), part.bins.n_bins > 0
    is_whole = is_binned & (part.bins.codes.min(axis=1, initial=1) != MISSING)
    for i in part.schema.usable:
        if not is_whole[i]:
            counts[i] = part.row_counts @ np.isnan(part.table.columns[i])
    return counts
