"""On a worker: opening a partition, and encoding it under the table's schema.

The schema depends on all the partitions. Each is kept in its opened form until that is known, so
that the table is read only once.
"""

import dataclasses
import pickle
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from skewtree.cluster.partitions import Partition
from skewtree.cluster.protocol import Checksum
from skewtree.cluster.spill import CODES, VALUES, SpillStore
from skewtree.costs.matrix import NO_COSTS, encode_row_costs
from skewtree.data.conversion import as_levels, convert
from skewtree.data.encoding import encoded_as, only_rows
from skewtree.data.schema import MOST_ROWS, Column, Schema
from skewtree.data.sources import RawColumn, open_source
from skewtree.data.table import Table, blank
from skewtree.data.target import Labels, encode_labels, encode_numbers, open_rows, some_weights
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins, with_codes
from skewtree.training.training_set import ROW_FIELDS, TrainingSet

#: A checksum is made from about this many values of each column.
_DIGESTED = 64


class PartitionPlan(NamedTuple):
    """What is known of the table before any of it is read."""

    #: None for an array.
    names: list[str] | None
    n_columns: int
    #: The positions of columns that are not opened, and of those whose values are levels.
    ignored: Collection[int]
    levelled: Collection[int]
    classifies: bool


class OpenPartition(NamedTuple):
    """The rows whose weight is not 0."""

    n_rows: int
    #: Each without its levels, which are pickled so that an ID's many can be spilled.
    columns: dict[int, tuple[RawColumn, Array]]
    labels: Labels
    #: Also those of the rows of weight 0.
    all_classes: Array
    targets: Floats | None
    weights: Floats | None
    #: A column for each class, and their names if they have any.
    row_costs: Floats | None
    priced: list[str] | None

    def column(self, position: int) -> RawColumn:
        raw, levels = self.columns[position]
        return raw._replace(levels=pickle.loads(levels.data))


def open_partition(
    plan: PartitionPlan, spill: SpillStore, partition: Partition
) -> tuple[OpenPartition | None, Checksum]:
    source = open_source(partition.X)
    n_rows = source.shape[0]
    if n_rows == 0:
        open_rows(partition.y, "y", 0)
        return None, Checksum(0, 0)
    if n_rows > MOST_ROWS:
        raise SkewtreeError(f"It has {n_rows:,} rows, and a partition's limit is {MOST_ROWS:,}.")
    if (source.names, source.shape[1]) != plan[:2]:
        raise SkewtreeError(
            f"The columns are {listing(source.names or ())}, but the Dask table declares "
            f"{listing(plan.names or ())}."
        )
    labels, targets = Labels(np.empty(0), np.zeros(n_rows, np.uint16)), None
    if plan.classifies:
        labels = encode_labels(partition.y, n_rows, among=np.inf)
    else:
        targets = encode_numbers(partition.y, n_rows)
    weights, all_classes = None, labels.classes
    rows: Any = slice(None)
    if partition.sample_weight is not None:
        weights = some_weights(partition.sample_weight, n_rows)
    row_costs, priced = _row_costs(partition.row_costs, n_rows)
    if weights is not None and not weights.all():
        source = only_rows(source, rows := np.flatnonzero(weights))
        labels = labels.take(rows) if plan.classifies else labels._replace(codes=labels.codes[rows])

    def kept(arrays: Any) -> Any:
        return None if arrays is None else spill.kept(arrays[rows], CODES)

    columns, digest = {}, _digest(labels.codes if targets is None else targets, 0)
    for position in set(range(plan.n_columns)).difference(plan.ignored):
        raw = source.column(position)
        raw = as_levels(raw) if position in plan.levelled else raw
        columns[position], digest = _stored_column(raw, spill), _digest(raw.values, digest)
    labels = labels._replace(codes=spill.kept(labels.codes, CODES))
    arrays = map(kept, (targets, weights, row_costs))
    opened = OpenPartition(source.shape[0], columns, labels, all_classes, *arrays, priced)  # type: ignore
    return opened, Checksum(n_rows, digest)


def _row_costs(given: Any, n_rows: int) -> tuple[Floats | None, list[str] | None]:
    if given is None:
        return None, None
    source = open_source(given)
    if source.shape[0] != n_rows:
        raise SkewtreeError(
            f"The table has {n_rows:,} rows, but row_costs has {source.shape[0]:,}."
        )
    columns = (source.column(i) for i in range(source.shape[1]))
    numbers = [convert(raw, Column("row_costs", "numeric")) for raw in columns]
    return np.column_stack(numbers), source.names


def _stored_column(raw: RawColumn, spill: SpillStore) -> tuple[RawColumn, Array]:
    values, missing = raw.values, None if raw.missing is None else spill.kept(raw.missing, VALUES)
    if raw.form == "levels":
        values = values.astype(np.min_scalar_type(-1 - len(raw.levels)), copy=False)
    levels = np.frombuffer(pickle.dumps(raw.levels), dtype=np.uint8)
    bare = raw._replace(values=spill.kept(values, VALUES), missing=missing, levels=())
    return bare, spill.kept(levels, VALUES)


def _digest(values: Array, so_far: int) -> int:
    return zlib.crc32(values[:: len(values) // _DIGESTED + 1].tobytes(), so_far)


class TableClasses(NamedTuple):
    classes: Array
    #: Also those that only rows of weight 0 have. Row costs have a column for each.
    all_classes: list[Any]


def target_facts(opened: OpenPartition) -> tuple[int, float, Array, Array]:
    heaviest = 1.0 if opened.weights is None else float(opened.weights.max(initial=0))
    return opened.n_rows, heaviest, opened.labels.classes, opened.all_classes


def encoded_table(spill: SpillStore, opened: OpenPartition, schema: Schema) -> Table:
    columns = [
        spill.kept(encoded_as(opened.column(i), column), VALUES)
        if column.kind != "ignore" and opened.n_rows
        else blank(opened.n_rows)
        for i, column in enumerate(schema.columns)
    ]
    return Table(columns, opened.n_rows)


def binned(spill: SpillStore, table: Table, chosen: Bins) -> Bins:
    bins = with_codes(chosen, table, Threads())
    return bins._replace(codes=spill.kept(bins.codes, CODES))


def part_of(
    spill: SpillStore,
    opened: OpenPartition,
    table: Table,
    schema: Schema,
    chosen: Bins,
    target: TableClasses,
) -> TrainingSet:
    classes, (own, labels), row_costs = target.classes.tolist(), opened.labels, opened.row_costs

    def among(listed: list[Any], labels: list[Any]) -> Array:
        return np.array(list(map(listed.index, labels)), dtype=np.uint16)

    if row_costs is not None:
        given = dict(zip(opened.priced, row_costs.T, strict=True)) if opened.priced else row_costs
        truths = among(target.all_classes, own.tolist())[labels]
        row_costs = encode_row_costs(given, target.all_classes, truths)
        row_costs = row_costs[:, among(target.all_classes, classes)]
    part = TrainingSet(
        schema,
        table,
        binned(spill, table, chosen),
        classes,
        NO_COSTS,
        np.arange(table.n_rows, dtype=np.uint32),
        among(classes, own.tolist())[labels] if classes else labels,
        opened.weights,
        row_costs,
        opened.targets,
    )
    return stored_part(spill, part)


def stored_part(spill: SpillStore, part: TrainingSet) -> TrainingSet:
    """The part with its arrays in the `SpillStore`."""
    arrays = {name: each for name in ROW_FIELDS if (each := getattr(part, name)) is not None}
    kept: dict[str, Any] = {name: spill.kept(each, CODES) for name, each in arrays.items()}
    return dataclasses.replace(part, **kept)
