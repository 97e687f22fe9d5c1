"""What a user passes to `fit` as Dask collections: checked, encoded and binned on the workers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from dask.dataframe.utils import make_meta

from skewtree.cluster.partition_encoding import (
    PartitionPlan,
    TableClasses,
    encoded_table,
    open_partition,
    part_of,
    target_facts,
)
from skewtree.cluster.partitions import partitions_of
from skewtree.cluster.protocol import OPENED, SPILL
from skewtree.cluster.schema import infer_columns
from skewtree.cluster.shards import Shards, shards_on_cluster
from skewtree.cluster.training_set import ClusterTrainingSet, chosen_bins
from skewtree.costs.feature_costs import TestCosts, by_position, parse_test_costs
from skewtree.costs.matrix import NO_COSTS
from skewtree.criteria import Impurity
from skewtree.data.dask_tables import is_frame
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import check_shape, column_position, kinds_by_position
from skewtree.data.inference import wants_levels
from skewtree.data.schema import Schema
from skewtree.data.sources import open_source
from skewtree.data.table import Table
from skewtree.data.target import encode_weights, joined_labels, target_name
from skewtree.fitting.prepare import ClusterTable, Prepared, require_target, with_parameters
from skewtree.growth.settings import Settings
from skewtree.pruning import ErrorBased
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.options import is_word
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads

_IN_ONE_PLACE = "every value of a column in one place"


def check_for_cluster(settings: Settings, n_classes: int = 2) -> None:
    """Ask again once the table is read: some impurities are concave for two classes only."""
    criterion = settings.criterion
    if isinstance(criterion, Impurity) and not criterion.is_concave(max(n_classes, 2)):
        many = f" for {n_classes} classes" if n_classes > 2 else ""
        raise _refusal(
            f"criterion='{criterion}'",
            f"it is not concave{many}, so no bound rules out a bin, and it needs {_IN_ONE_PLACE}",
            "Choose a concave one, such as entropy",
        )
    if settings.gain_ratio == "quinlan":
        raise _refusal(
            "gain_ratio='quinlan'",
            f"to count a node's cuts it needs {_IN_ONE_PLACE}",
            "Use gain_ratio=True",
        )
    if settings.missing == "most_common":
        raise _refusal(
            "missing='most_common'",
            f"to find the most common value it needs {_IN_ONE_PLACE}",
            "Use missing='learn', or fill the gaps first",
        )
    for rule in settings.pruning:
        if isinstance(rule, ErrorBased) and rule.raising == "raise":
            raise _refusal(
                f"pruning='{rule}'",
                "raising subtrees routes the rows again for one node at a time",
                f"Use pruning='error_based:{rule.cf:g},keep'",
            )


def check_roles(data: Dataset) -> None:
    """A group, a period or a row's cases could not be held out without moving rows."""
    for role, option in (("groups", "--group"), ("times", "--time"), ("counts", "--count")):
        if role in data.roles:
            raise _refusal(
                f"{role} ({option})",
                "it needs all the rows in one place",
                "Compute the table, or a sample of it, first",
            )


def _refusal(option: str, reason: str, cure: str) -> SkewtreeError:
    return SkewtreeError(f"{option} cannot be used on a Dask table: {reason}. {cure}.")


@contextmanager
def on_cluster(X: Any, n_jobs: int | None, progress: Shown) -> Iterator[ClusterTable]:
    with shards_on_cluster(n_jobs, progress) as shards:
        yield ClusterTable(partial(_prepare, shards, X))


def _prepare(
    shards: Shards,
    X: Any,
    data: Dataset,
    given: Mapping[str, Any],
    settings: Settings,
    threads: Threads,
) -> Prepared:
    y, sample_weight, row_costs = data.y, data.sample_weight, data.row_costs
    check_for_cluster(settings)
    check_roles(data)
    if settings.actions and row_costs is not None:
        cure = "Give the actions one cost matrix, or compute the table first"
        raise _refusal("row_costs with actions", "it needs all the rows in one place", cure)
    require_target(y)
    partitions = partitions_of(X, y=y, sample_weight=sample_weight, row_costs=row_costs)
    declared = open_source(make_meta(X)).names if is_frame(X) else None
    names = [f"x{i}" for i in range(X.shape[1])] if declared is None else declared
    kinds = kinds_by_position(given["column_kinds"], names)
    _check_column_names(given, parse_test_costs(given["test_costs"]), names)
    ignored = {position for position, kind in kinds.items() if is_word(kind, "ignore")}
    levelled = {position for position, kind in kinds.items() if wants_levels(kind)}
    plan = PartitionPlan(declared, len(names), ignored, levelled, settings.classifies)
    check_shape((sum(shards.load(partitions, partial(open_partition, plan))), len(names)))

    name = target_name(y) if is_frame(y) else None  # an array's name is that of its tasks
    sizes, target = _target(shards, name, plan.classifies)
    n_rows = sum(sizes)
    check_for_cluster(settings, len(target.classes))
    shards.status.show(f"Binning {counted(n_rows, 'row')}")
    columns, notices = infer_columns(shards, names, kinds, settings.guard, n_rows)
    schema = Schema(tuple(columns), named=declared is not None)
    table = shards.keep(encoded_table, SPILL, OPENED, schema)
    bins = chosen_bins(shards, table, schema, sizes)
    parts = shards.keep(part_of, SPILL, OPENED, table, schema, bins, target)
    shards.drop(OPENED)

    def no_rows(kept: bool) -> Any:
        return np.empty(0) if kept else None

    training = ClusterTrainingSet(
        schema, Table([], 0), bins, target.classes.tolist(), NO_COSTS, np.empty(0), np.empty(0),
        *map(no_rows, (sample_weight is not None, row_costs is not None, not plan.classifies)),
        shards=shards, parts=parts, table_sizes=sizes,
    )  # fmt: skip
    read = Prepared(training, settings, target.classes, name, notices)
    prepared = with_parameters(read, given)
    shards.status.show(f"Fitting {counted(n_rows, 'row')}")
    return prepared


def _target(shards: Shards, name: str | None, classifies: bool) -> tuple[list[int], TableClasses]:
    """Each partition's rows of some weight, and the classes of them all."""
    facts = shards.gathered(target_facts, OPENED)
    sizes, heaviest, present, every = map(list, zip(*facts, strict=True))
    encode_weights(heaviest, len(heaviest))
    if not classifies:
        return sizes, TableClasses(np.empty(0), [])
    classes, all_classes = (
        joined_labels(each, name, max(sum(sizes), 1)).classes for each in (present, every)
    )
    return sizes, TableClasses(classes, all_classes.tolist())


def _check_column_names(
    given: Mapping[str, Any], tests: TestCosts | None, names: list[str]
) -> None:
    """A mistyped name should not cost the reading of the table."""
    if tests:
        by_position(tests, names)
    for key in given["monotone"] if isinstance(given["monotone"], Mapping) else ():
        column_position(key, names, "monotone")
