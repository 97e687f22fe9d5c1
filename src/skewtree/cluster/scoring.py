"""Testing a model on a Dask table: each partition sends its tally, and the client adds them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skewtree.cluster.connecting import current_client
from skewtree.cluster.partitions import Partition, partitions_of
from skewtree.cluster.refusals import check_roles
from skewtree.cluster.tasks import mapped
from skewtree.costs.matrix import NO_COSTS, Costs
from skewtree.costs.rows import encode_row_costs
from skewtree.data.changes import Changes, changes_gathered
from skewtree.data.dataset import Dataset
from skewtree.data.lazy import only_used
from skewtree.data.sources import open_source
from skewtree.data.target import Labels, encode_labels, encode_numbers, open_rows, some_weights
from skewtree.estimators.model import Model
from skewtree.estimators.preparation import require_target
from skewtree.evaluation.learners import ask, classes_of
from skewtree.evaluation.outcomes import Targets, label_positions
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.tallies import added, as_rows, tally
from skewtree.runtime.errors import SkewtreeError


def tally_on_cluster(model: Any, data: Dataset) -> pd.DataFrame:
    X, y, sample_weight, row_costs = data[:4]
    check_roles(data)
    require_target(y)
    if row_costs is not None and not classes_of(model):
        raise SkewtreeError("row_costs cannot be used with a numeric target.")
    if isinstance(own := getattr(model, "model_", model), Model):
        X = only_used(X, own.schema, own.tree.used_columns)
    partitions = partitions_of(X, y=y, sample_weight=sample_weight, row_costs=row_costs)
    total, changes = pd.DataFrame(), Changes()
    with current_client() as client:
        for lines, new in mapped(client, partial(_tally, model), partitions, "Scoring"):
            total = added([total, lines]) if len(lines) else total
            changes.include(new)
    changes.report(strict=False)
    return total


def _tally(model: Any, partition: Partition) -> tuple[pd.DataFrame, Changes]:
    n_rows, classes = len(partition.X), classes_of(model)
    if n_rows == 0:
        open_rows(partition.y, "y", 0)
        return pd.DataFrame(), Changes()
    given, none = partition.sample_weight, np.zeros(n_rows, dtype=np.int64)
    weights = np.ones(n_rows) if given is None else some_weights(given, n_rows)
    targets = None if classes else encode_numbers(partition.y, n_rows)
    truth = Targets(classes, none, weights, NO_COSTS, None, targets)
    with changes_gathered() as changes:
        answers = ask(model, partition.X, np.arange(n_rows), truth)
    return tally(_labelled(truth, partition) if classes else truth, answers), changes


def _labelled(truth: Targets, partition: Partition) -> Targets:
    """With the model's classes first, and then any that only the test rows have."""
    classes, costs = list(truth.classes), partition.row_costs
    if costs is not None and len(names := open_source(costs).names or ()) > len(classes):
        label_positions(Labels(np.array(names, dtype=object), truth.labels), classes)
    labels = label_positions(encode_labels(partition.y, len(truth.labels), np.inf), classes)
    costs = None if costs is None else encode_row_costs(costs, classes, labels)
    return truth._replace(classes=classes, labels=labels, row_costs=costs)


def tested_on_cluster(model: Any, data: Dataset, costs: Costs) -> tuple[Targets, Predictions]:
    """The targets and predictions of a Dask table, with one entry for each kind of row."""
    truth, [answers] = as_rows([tally_on_cluster(model, data)], classes_of(model), costs)
    return truth, answers
