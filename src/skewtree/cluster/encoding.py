"""On a worker: an opened partition becomes a part of the training, under the table's schema."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from skewtree.cluster.opening import OpenPartition
from skewtree.cluster.spilling import CODES, VALUES, SpillStore
from skewtree.costs.matrix import NO_COSTS
from skewtree.costs.rows import encode_row_costs
from skewtree.data.encoding import encoded_as
from skewtree.data.schema import Schema
from skewtree.data.table import Table, blank
from skewtree.growth.training import ROW_FIELDS, TrainingSet
from skewtree.runtime.arrays import Array
from skewtree.runtime.threads import Threads
from skewtree.search.binning import Bins, with_codes


class TableClasses(NamedTuple):
    classes: Array
    #: Also those that only rows of weight 0 have. Row costs have a column for each.
    all_classes: list[Any]


def target_facts(opened: OpenPartition) -> tuple[int, float, Array, Array]:
    heaviest = 1.0 if opened.weights is None else float(opened.weights.max(initial=0))
    return opened.n_rows, heaviest, opened.labels.classes, opened.all_classes


def encoded_table(shelf: SpillStore, opened: OpenPartition, schema: Schema) -> Table:
    columns = [
        shelf.kept(encoded_as(opened.column(i), column), VALUES)
        if column.kind != "ignore" and opened.n_rows
        else blank(opened.n_rows)
        for i, column in enumerate(schema.columns)
    ]
    return Table(columns, opened.n_rows)


def binned(shelf: SpillStore, table: Table, chosen: Bins) -> Bins:
    bins = with_codes(chosen, table, Threads())
    return bins._replace(codes=shelf.kept(bins.codes, CODES))


def part_of(
    shelf: SpillStore,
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
        binned(shelf, table, chosen),
        classes,
        NO_COSTS,
        np.arange(table.n_rows, dtype=np.uint32),
        among(classes, own.tolist())[labels] if classes else labels,
        opened.weights,
        row_costs,
        opened.targets,
    )
    return shelved(shelf, part)


def shelved(shelf: SpillStore, part: TrainingSet) -> TrainingSet:
    lines = {name: each for name in ROW_FIELDS if (each := getattr(part, name)) is not None}
    kept: dict[str, Any] = {name: shelf.kept(each, CODES) for name, each in lines.items()}
    return dataclasses.replace(part, **kept)
