"""Dask frames and arrays, as far as they can be handled without importing Dask."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from skewtree.data.schema import Schema
from skewtree.runtime.errors import SkewtreeError

#: In a partition's `attrs`: where it was read from, for messages.
ORIGIN = "skewtree_origin"


def is_lazy(table: Any) -> bool:
    return hasattr(type(table), "__dask_graph__") and hasattr(type(table), "ndim")


def is_frame(table: Any) -> bool:
    """Whether a Dask collection is a frame or a series, and not an array."""
    return hasattr(type(table), "map_partitions")


def whole_rows(table: Any) -> Any:
    """The collection with no cut between its columns."""
    return table if is_frame(table) or table.ndim < 2 else table.rechunk({1: -1})


def only_used(table: Any, schema: Schema, used: Collection[int]) -> Any:
    """Without the columns that a tree does not read, so that Dask need not load them."""
    if not (is_frame(table) and table.ndim == 2 and schema.named):
        return table
    names = {schema.columns[i].name for i in used}
    return table[[name for name in table.columns if str(name) in names] or list(table.columns[:1])]


def map_rows(table: Any, function: Callable[[Any], Any], name: str | Sequence[Any] | None) -> Any:
    """`function` of each partition, lazily. It gives an array or a frame of the same length.

    A Dask frame yields a series called `name`, or a frame with those columns, under its own index.
    """
    if table.ndim != 2:
        raise SkewtreeError("X must be a table of rows and columns, not a single Dask column.")
    if is_frame(table):
        from dask.dataframe.utils import make_meta

        labelled = partial(_labelled, function, name)
        example = labelled(make_meta(table))
        return table.map_partitions(labelled, meta=example, enforce_metadata=False)
    import numpy as np

    table, example = whole_rows(table), function(np.empty((0, table.shape[1]), table.dtype))
    if not isinstance(example, np.ndarray):
        raise SkewtreeError(
            "This needs a Dask frame. Make one with dask.dataframe.from_dask_array."
        )
    if example.ndim == 1:
        return table.map_blocks(function, drop_axis=1, meta=example)
    return table.map_blocks(function, chunks=(table.chunks[0], example.shape[1:]), meta=example)


def _labelled(function: Callable[[Any], Any], name: Any, partition: Any) -> Any:
    import pandas as pd

    found = function(partition)
    if isinstance(found, pd.DataFrame):
        return found.astype({key: "string" for key in found if found[key].dtype.kind == "O"})
    if found.ndim == 2:
        return pd.DataFrame(found, partition.index, name)
    # An empty partition has no text to infer the type from.
    return pd.Series(found, partition.index, "string" if found.dtype == object else None, name)


def are_the_same(first: Any, second: Any) -> bool:
    """Whether two Dask series are computed by the same tasks."""
    return bool(first.optimize().__dask_keys__() == second.optimize().__dask_keys__())
