"""What a user passes to `fit`, checked, encoded and binned once."""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import column_or_1d

from skewtree.costs.matrix import NO_COSTS, resolve_costs
from skewtree.costs.rows import encode_row_costs
from skewtree.costs.testing import TestCosts
from skewtree.data.encoding import column_position, encode_for_fitting
from skewtree.data.lazy import is_lazy
from skewtree.data.limits import MOST_ROWS
from skewtree.data.schema import Schema
from skewtree.data.sources import open_source
from skewtree.data.target import Labels, encode_labels, encode_numbers, encode_weights, target_name
from skewtree.growth.missing import complete_rows
from skewtree.growth.oblique import MOST_COLUMNS, combinable_columns
from skewtree.growth.settings import Settings
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.extras import optional
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads
from skewtree.search.binning import bin_table


class Prepared(NamedTuple):
    training: Training
    settings: Settings
    classes: Array
    target: str | None
    notices: list[str]


class Elsewhere(NamedTuple):
    """A table whose rows stay on a cluster."""

    #: Takes the arguments of the function `prepare` that follow `X`.
    prepare: Callable[..., Prepared]


def placed(X: Any, n_jobs: int | None, progress: Shown = None) -> AbstractContextManager[Any]:
    """A table in memory as it is, or a Dask one as `Elsewhere` until the block ends."""
    if not is_lazy(X):
        return nullcontext(X)
    optional("distributed", "dask")
    from skewtree.cluster.preparation import on_cluster

    return on_cluster(X, n_jobs, progress)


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
    X: Any,
    y: Any,
    sample_weight: Any,
    row_costs: Any,
    given: Mapping[str, Any],
    settings: Settings,
    test_costs: TestCosts | None,
    threads: Threads,
) -> Prepared:
    """`given` are the estimator's parameters. Those of a regressor have no `cost`."""
    source = open_source(X)
    n_rows, y = source.shape[0], one_column(y)
    if n_rows > MOST_ROWS:
        raise SkewtreeError(f"The table has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")
    targets = None if "cost" in given else encode_numbers(y, n_rows)
    labels = (
        encode_labels(y, n_rows)
        if targets is None
        else Labels(np.empty(0), np.zeros(n_rows, np.uint16))
    )
    weights = encode_weights(sample_weight, n_rows) if n_rows else None
    if row_costs is not None:
        row_costs = encode_row_costs(row_costs, labels.classes.tolist(), labels.codes)

    kept = None
    if weights is not None and not weights.all():  # a row of weight 0 is as if absent
        kept = np.flatnonzero(weights)
        if row_costs is not None:
            row_costs = row_costs[kept][:, np.unique(labels.codes[kept])]
        labels = labels.take(kept) if targets is None else labels._replace(codes=labels.codes[kept])
        weights, targets = weights[kept], None if targets is None else targets[kept]

    schema, table, notices = encode_for_fitting(
        source, given["column_kinds"], settings.guard, kept, threads.count
    )
    training = Training(
        schema,
        table,
        bin_table(table, schema, threads),
        labels.classes.tolist(),
        NO_COSTS,
        np.arange(table.n_rows, dtype=np.uint32),
        labels.codes,
        weights,
        row_costs,
        targets,
    )
    read = Prepared(training, settings, labels.classes, target_name(y), notices)
    return with_parameters(read, given, test_costs)


def with_parameters(
    read: Prepared, given: Mapping[str, Any], test_costs: TestCosts | None
) -> Prepared:
    """A table that has been read, with the prices and limits that name its classes and columns."""
    settings, notices = read.settings, read.notices
    schema, classes, n_rows = read.training.schema, read.training.classes, read.training.n_rows
    training = dataclasses.replace(
        read.training,
        prices=resolve_costs(given["cost"], classes, np.ones(len(classes)))
        if classes
        else NO_COSTS,
        tariff=test_costs.by_position(schema.names) if test_costs else None,
        directions=_directions(given["monotone"], schema, classes),
    )
    if settings.max_split_columns > 1 and len(combinable_columns(training)) > MOST_COLUMNS:
        raise SkewtreeError(
            f"Oblique splits take at most {MOST_COLUMNS} numeric columns. Drop some."
        )
    if len(classes) == 1:
        notices.append(f"Every row has the class {classes[0]!r}, so there is nothing to learn.")
    if settings.missing == "drop" and (dropped := n_rows - complete_rows(training).n_rows):
        notices.append(f"missing='drop' leaves out {counted(dropped, 'row')} of {n_rows:,}.")
    return read._replace(training=training, settings=settings.for_table(classes, n_rows))


def _directions(monotone: Any, schema: Schema, classes: list[Any]) -> Integers | None:
    if monotone is not None and not isinstance(monotone, Mapping):
        raise SkewtreeError(f"monotone must map columns to 1 or -1, not {monotone!r}.")
    if not monotone or len(classes) == 1:
        return None
    if len(classes) > 2:
        raise SkewtreeError(
            f"monotone cannot be used with {len(classes)} classes: it orders one probability."
        )
    directions = np.zeros(len(schema.columns), dtype=np.int64)
    for key, sign in monotone.items():
        position = column_position(key, schema.names, "monotone")
        if np.ndim(sign) or sign not in (1, 0, -1):
            raise SkewtreeError(
                f"monotone[{key!r}] must be 1 for rising or -1 for falling, not {sign!r}."
            )
        if sign and schema.columns[position].kind == "nominal":
            raise SkewtreeError(
                f"monotone cannot be used with the nominal column {key!r}: it has no order."
            )
        directions[position] = sign
    return directions
