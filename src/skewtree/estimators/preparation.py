"""What a user passes to `fit`, checked, encoded and binned once."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import column_or_1d

from skewtree.costs.matrix import resolve_costs
from skewtree.costs.rows import encode_row_costs
from skewtree.data.encoding import ColumnKinds, encode_for_fitting
from skewtree.data.sources import open_source
from skewtree.data.target import encode_labels, encode_weights, target_name
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads
from skewtree.search.binning import bin_table

MOST_ROWS = 2**31 - 1


class Prepared(NamedTuple):
    training: Training
    classes: Array
    target: str | None
    notices: list[str]


def one_column(y: Any) -> Any:
    """The target as a vector, warning as scikit-learn does if it came as a one-column table."""
    if y is None:
        raise SkewtreeError("This estimator requires y to be passed, but the target y is None.")
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
        return column_or_1d(np.asarray(y), warn=True)
    return y


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any,
    row_costs: Any,
    *,
    cost: Any,
    column_kinds: ColumnKinds | None,
    skip_identifiers: bool,
    threads: Threads,
) -> Prepared:
    source = open_source(X)
    n_rows = source.shape[0]
    if n_rows > MOST_ROWS:
        raise SkewtreeError(f"The table has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")
    labels = encode_labels(one_column(y), n_rows)
    weights = encode_weights(sample_weight, n_rows) if n_rows else None
    if row_costs is not None:
        row_costs = encode_row_costs(row_costs, labels.classes.tolist(), labels.codes)

    kept = None
    if weights is not None and not weights.all():  # a row of weight 0 is as if absent
        kept = np.flatnonzero(weights)
        if row_costs is not None:
            row_costs = row_costs[kept][:, np.unique(labels.codes[kept])]
        labels, weights = labels.take(kept), weights[kept]

    schema, table, notices = encode_for_fitting(source, column_kinds, skip_identifiers, kept)
    classes = labels.classes.tolist()
    if len(classes) == 1:
        notices.append(f"Every row has the class {classes[0]!r}, so there is nothing to learn.")
    training = Training(
        schema,
        table,
        bin_table(table, schema, threads),
        classes,
        resolve_costs(cost, classes, np.bincount(labels.codes, weights).astype(np.float64)),
        np.arange(table.n_rows, dtype=np.uint32),
        labels.codes,
        weights,
        row_costs,
    )
    return Prepared(training, labels.classes, target_name(y), notices)
