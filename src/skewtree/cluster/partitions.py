"""A Dask table with its target, weights and row costs, as one task for each partition."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

from skewtree.data.dask_tables import ORIGIN, is_frame, is_lazy, whole_rows
from skewtree.data.dataset import Dataset
from skewtree.io.parquet import Folder
from skewtree.runtime.errors import SkewtreeError


@dataclasses.dataclass
class Partition:
    """Some rows, in memory."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    row_costs: Any = None
    groups: Any = None
    times: Any = None
    counts: Any = None
    #: A column that divides the rows, for monitoring.
    by: Any = None

    def place(self, number: int) -> str:
        """For messages. `X` may be a frame, an array or a piece of a `Folder`."""
        if isinstance(self.X, Folder):
            return self.X.origin
        return getattr(self.X, "attrs", {}).get(ORIGIN) or f"partition {number}"


def located(error: SkewtreeError, place: str) -> SkewtreeError:
    return SkewtreeError(f"In {place}: {error}")


def partitions_of(X: Any, **others: Any) -> list[Any]:
    """Delayed `Partition`s. The `others` are its fields, and must be cut as `X` is."""
    import dask
    import dask.dataframe as dd

    if X.ndim != 2:
        raise SkewtreeError("X must be a table of rows and columns, not a single Dask column.")
    named: dict[tuple[str, Any], Any] = {("X", None): X}
    for name, given in others.items():
        if isinstance(given, Mapping):
            named |= {(name, label): column for label, column in given.items()}
        elif given is not None:
            named[name, None] = given
    for (name, _), given in named.items():
        _check_cut_alike(name, given, X)
    join, collections = partial(_joined, list(named)), list(map(whole_rows, named.values()))
    if not all(map(is_frame, collections)):
        blocks = (each.to_delayed() for each in collections)
        pieces = (each if isinstance(each, list) else each.ravel() for each in blocks)
        return [dask.delayed(join)(*own) for own in zip(*pieces, strict=True)]
    # As one expression, the columns of one file are read once. Tuning would merge the partitions of
    # a narrow read, and so cut it unlike a wide one.
    joined = dd.map_partitions(
        join, *collections, meta=(None, object), enforce_metadata=False, clear_divisions=True
    )
    with dask.config.set({"optimization.tune.active": False}):
        return list(joined.to_delayed())


def _check_cut_alike(name: str, given: Any, X: Any) -> None:
    if not is_lazy(given):
        raise SkewtreeError(
            f"X is a Dask collection, so {name} must be one too, with the same partitions, and "
            f"not {type(given).__name__}. Take both from one Dask frame."
        )
    own, wanted = whole_rows(given).npartitions, whole_rows(X).npartitions
    if own != wanted:
        raise SkewtreeError(
            f"X has {wanted:,} partitions, but {name} has {own:,}. Take both from one Dask frame."
        )


def _joined(names: list[tuple[str, Any]], *pieces: Any) -> Partition:
    fields: dict[str, Any] = {}
    for (name, label), piece in zip(names, pieces, strict=True):
        fields[name] = piece if label is None else fields.get(name, {}) | {label: piece}
    if getattr(y := fields.get("y"), "ndim", 1) == 2 and y.shape[1] == 1:  # type: ignore[union-attr]
        fields["y"] = y.iloc[:, 0] if hasattr(y, "iloc") else y[:, 0]  # type: ignore
    Dataset(*(fields.get(name) for name in Dataset._fields)).aligned()
    return Partition(**fields)
