"""Evaluating and cross-validating on a Dask table, which stays on the workers."""

import dataclasses
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skewtree.cluster.client import current_client, mapped
from skewtree.cluster.partitions import Partition, partitions_of
from skewtree.cluster.prepare import check_roles, on_cluster
from skewtree.costs.matrix import NO_COSTS, Costs, encode_row_costs
from skewtree.data.changes import Changes, changes_gathered
from skewtree.data.dask_tables import only_used
from skewtree.data.dataset import Dataset
from skewtree.data.sources import open_source
from skewtree.data.target import Labels, encode_labels, encode_numbers, open_rows, some_weights
from skewtree.estimators.model import Model
from skewtree.evaluation.adapters import actions_of, classes_of, predict_with
from skewtree.evaluation.fold_runner import predictions_of
from skewtree.evaluation.leaf_counts import counts_as_predictions, grouped_counts, merged_counts
from skewtree.evaluation.metrics import Predictions
from skewtree.evaluation.size_costs import FoldSizes, SizeSums, added_sums, size_sums, trees_by_size
from skewtree.evaluation.splitters import (
    Holdout,
    Repeated,
    RepeatedHoldout,
    Scheme,
    SplittableRows,
    Stratified,
    parse_scheme,
)
from skewtree.fitting.estimator import Estimator, Fit
from skewtree.fitting.prepare import require_target
from skewtree.fitting.targets import Targets, label_positions
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Fold, Selection
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Tree

#: A held-out share is made of whole folds, of which there are at most this many.
_MOST_FOLDS = 1000


def scheme_for_cluster(cv: Any) -> Scheme:
    scheme = None
    if isinstance(cv, int | np.integer | str | Scheme):
        scheme = parse_scheme(cv, SplittableRows(np.empty(0, dtype=np.int64), []))
    if not isinstance(scheme, Stratified | Repeated | Holdout | RepeatedHoldout):
        raise SkewtreeError(
            f"cv={cv!r} cannot be used on a Dask table, which is split into stratified folds or "
            "holdouts only. Fit on one part of the table, and evaluate on another."
        )
    return scheme


def counts_by_fold(
    estimator: Estimator,
    data: Dataset,
    scheme: Scheme,
    seed: int,
    threads: Threads,
    progress: Shown,
    sized: FittedModel | None,
) -> tuple[list[Any], list[pd.DataFrame], list[FoldSizes]]:
    """The classes, and for each fold the grouped counts of its held-out rows.

    With a `sized` model, each fold also tests each line of its trade-off.
    """
    with on_cluster(data.X, threads.count, progress) as table:
        training, settings = estimator._prepare(data._replace(X=table), threads)[:2]
        priced, summaries, sizes = training.with_fixed_costs(), [], []
        learn: Any = estimator._learn_every_size if sized else estimator._learn
        for train, test in _splits(training, scheme, seed):
            fit = learn(training.subset(train), settings, threads)
            if sized:
                trees, fit = trees_by_size(fit, sized), fit._replace(other_sizes=(), teaching=None)
                sums = priced.summed(
                    _size_sums, trees, test, training.decision_costs, combine=added_sums
                )
                sizes.append(FoldSizes.of(trees, sums))
            summaries.append(priced.summed(_fold_counts, fit, test, combine=merged_counts))
        return training.classes, summaries, sizes


def _splits(training: TrainingSet, scheme: Scheme, seed: int) -> Iterator[Fold]:
    fields = vars(scheme)
    share = Fraction(fields.get("share", 0)).limit_denominator(_MOST_FOLDS)
    n_folds = fields.get("folds", share.denominator)
    if not 2 <= n_folds <= training.n_rows:
        raise SkewtreeError(f"Cannot split {training.n_rows:,} rows by {scheme}.")
    for repeat in range(seed, seed + fields.get("repeats", 1)):
        if share:  # its folds are evenly spaced
            held = np.arange(n_folds) * share.numerator % n_folds < share.numerator
            yield training.split_by(training.dealt(n_folds, repeat), held)
        else:
            yield from training.folds(n_folds, repeat)


def _fold_counts(part: TrainingSet, fit: Fit, rows: Selection) -> pd.DataFrame:
    held = part.subset(rows)
    targets = Targets(
        held.classes, held.labels, held.row_weights, held.prices, held.row_costs, held.targets
    )
    return grouped_counts(targets, predictions_of(fit, part, held.rows))


def _size_sums(
    part: TrainingSet, trees: list[Tree], rows: Selection, costs: Costs
) -> list[SizeSums]:
    targets = Targets(part.classes, part.labels, part.row_weights, costs, part.row_costs)
    in_table = part.rows[rows.positions]
    return size_sums(trees, part.table, in_table, targets, rows, part.feature_costs)


def counts_on_cluster(model: Any, data: Dataset) -> pd.DataFrame:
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
        for counts, new in mapped(client, partial(_partition_counts, model), partitions, "Scoring"):
            total = merged_counts([total, counts]) if len(counts) else total
            changes.include(new)
    changes.report(strict=False)
    return total


def _partition_counts(model: Any, partition: Partition) -> tuple[pd.DataFrame, Changes]:
    n_rows, classes = len(partition.X), classes_of(model)
    if n_rows == 0:
        open_rows(partition.y, "y", 0)
        return pd.DataFrame(), Changes()
    given, none = partition.sample_weight, np.zeros(n_rows, dtype=np.int64)
    weights = np.ones(n_rows) if given is None else some_weights(given, n_rows)
    values = None if classes else encode_numbers(partition.y, n_rows)
    costs = dataclasses.replace(NO_COSTS, actions=actions_of(model))
    targets = Targets(classes, none, weights, costs, None, values)
    with changes_gathered() as changes:
        predictions = predict_with(model, partition.X, np.arange(n_rows), targets)
    return grouped_counts(
        _labelled(targets, partition) if classes else targets, predictions
    ), changes


def _labelled(targets: Targets, partition: Partition) -> Targets:
    """With the model's classes first, and then any that only the test rows have."""
    classes, costs = list(targets.classes), partition.row_costs
    actions = targets.costs.actions
    if (
        costs is not None
        and not actions
        and len(names := open_source(costs).names or ()) > len(classes)
    ):
        label_positions(Labels(np.array(names, dtype=object), targets.labels), classes)
    labels = label_positions(encode_labels(partition.y, len(targets.labels), np.inf), classes)
    costs = None if costs is None else encode_row_costs(costs, classes, labels, actions)
    return targets._replace(classes=classes, labels=labels, row_costs=costs)


def each_partition(
    function: Callable[[Partition], Any], X: Any, others: dict[str, Any]
) -> Iterator[Any]:
    """`function` of each partition, on the workers. The `others` are fields of a `Partition`."""
    partitions = partitions_of(X, **others)
    with current_client() as client:
        yield from mapped(client, function, partitions, "Counting", few=True)


def tested_on_cluster(model: Any, data: Dataset, costs: Costs) -> tuple[Targets, Predictions]:
    """The targets and predictions of a Dask table, with one entry for each kind of row."""
    targets, [predictions] = counts_as_predictions(
        [counts_on_cluster(model, data)], classes_of(model), costs
    )
    return targets, predictions
