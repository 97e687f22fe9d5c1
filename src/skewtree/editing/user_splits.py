"""A split as a person states it, by names and values, and where it sends missing values."""

import datetime
from collections.abc import Callable, Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from skewtree.data.conversion import convert
from skewtree.data.encoding import column_position
from skewtree.data.schema import UNSEEN, Column, Schema
from skewtree.data.sources import open_vector
from skewtree.data.table import Table
from skewtree.data.units import TIMES
from skewtree.growth.grower import Grower
from skewtree.growth.missing import with_surrogates
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.tree.routing import SPREAD, SplitRouter
from skewtree.tree.structure import Condition, IsMissing, Levels, Linear, Split, Threshold
from skewtree.tree.wording import threshold_words

#: As `missing`, it asks for the split between rows with and without a value.
ALONE = "alone"
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray, pd.Series, pd.Index)


def usable_column(key: Any, schema: Schema) -> int:
    position = column_position(key, schema.names, "The edit")
    if schema.columns[position].kind == "ignore":
        raise SkewtreeError(
            f"The tree ignores the column {key!r}. To use it, give it a kind and fit again."
        )
    return position


def stated(split: Split, schema: Schema, with_missing: bool) -> dict[str, Any]:
    """The arguments from which `split_stated` makes this split, as JSON values."""
    condition, column = split.condition, schema.columns[split.columns[0]]
    arguments: dict[str, Any] = {"column": column.name}
    if isinstance(condition, IsMissing):
        return arguments | {"missing": ALONE}
    if isinstance(condition, Linear):
        names = (schema.columns[position].name for position in condition.columns)
        terms = dict(zip(names, condition.coefficients, strict=True))
        arguments = {"column": terms, "at": condition.value}
    elif isinstance(condition, Levels):
        groups = [[column.levels[level] for level in group] for group in condition.groups]
        arguments["at"] = groups[0][-1] if column.kind == "ordinal" else groups
    elif column.kind == "date":
        arguments["at"] = threshold_words(condition.value, column)
    else:
        arguments["at"] = condition.value
    if with_missing and split.missing is not None:
        arguments["missing"] = split.missing
    return arguments


def split_stated(
    key: Any, at: Any, missing: Any, schema: Schema, table: Table, rows: Array
) -> Split:
    """The split that the arguments of `Editor.split` describe. `rows` are the node's."""
    if isinstance(missing, str) and missing == ALONE:
        if at is not None:
            raise SkewtreeError(f"missing={ALONE!r} asks only for a value, so it takes no `at`.")
        return Split(IsMissing(usable_column(key, schema)))
    split = Split(_condition(key, at, schema, table, rows))
    if missing is not None and not (
        isinstance(missing, Integral) and 0 <= int(missing) < split.n_branches
    ):
        raise SkewtreeError(
            f"missing must be a branch from 0 to {split.n_branches - 1}, or {ALONE!r}, not "
            f"{missing!r}."
        )
    groups = split.condition.groups if isinstance(split.condition, Levels) else ()
    if any(not group and branch != missing for branch, group in enumerate(groups)):
        raise SkewtreeError("Every branch needs a level that this node's rows have.")
    return Split(split.condition, None if missing is None else int(missing))


def _condition(key: Any, at: Any, schema: Schema, table: Table, rows: Array) -> Condition:
    if isinstance(key, Mapping):
        columns = tuple(usable_column(name, schema) for name in key)
        if not columns or any(schema.columns[c].kind != "numeric" for c in columns):
            raise SkewtreeError(f"A weighted sum takes numeric columns, not {listing(key)}.")
        factors = tuple(_number(factor, f"The coefficient of {n!r}") for n, factor in key.items())
        return Linear(columns, factors, _number(at, "The threshold"))
    position = usable_column(key, schema)
    column = schema.columns[position]
    if column.kind == "nominal":
        return Levels(position, _groups(at, column, table.columns[position][rows]))
    if column.kind == "ordinal":
        if isinstance(at, _SEQUENCES):
            raise SkewtreeError(
                f"{column.name!r} is ordered, so give the last level of the first branch."
            )
        levels, count = tuple(range(len(column.levels))), _codes([at], column)[0] + 1
        return Levels(position, (levels[:count], levels[count:]))
    if column.kind == "date":
        return Threshold(position, _instant(at, column))
    if column.unit in TIMES and not isinstance(at, Real):
        at = convert(open_vector([at], column.name), column)[0]
    return Threshold(position, _number(at, f"The threshold of {column.name!r}"))


def _number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not isfinite(value):
        raise SkewtreeError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def _instant(at: Any, column: Column) -> float:
    if not isinstance(at, str | datetime.date | np.datetime64) or pd.isna(at) or at == "":
        raise SkewtreeError(f"The threshold of {column.name!r} must be a date, not {at!r}.")
    text = at.replace(" UTC", "Z") if isinstance(at, str) else pd.Timestamp(at).isoformat()
    try:
        return float(convert(open_vector([text], column.name), column)[0])
    except SkewtreeError as error:
        zone = " 00:00 UTC" * column.zoned
        raise SkewtreeError(
            f"Write the threshold of {column.name!r} like 2024-12-31{zone}, not {at!r}."
        ) from error


def _codes(levels: list[Any], column: Column) -> list[int]:
    given = np.fromiter(levels, dtype=object, count=len(levels))
    codes = convert(open_vector(given, column.name), column) if levels else np.empty(0)
    for place in np.flatnonzero(~(codes > UNSEEN))[:1]:
        raise SkewtreeError(
            f"Column {column.name!r} has no level {levels[place]!r}."
            f"{suggestion(levels[place], column.levels)} It has {listing(column.levels)}."
        )
    return codes.astype(int).tolist()


def _groups(at: Any, column: Column, values: Array) -> tuple[tuple[int, ...], ...]:
    """One level or a list of them goes against the rest. A list of lists names every branch."""
    given = list(at) if isinstance(at, _SEQUENCES) else [at]
    nested = bool(given) and all(isinstance(group, _SEQUENCES) for group in given)
    groups = [_codes(list(group), column) for group in (given if nested else [given])]
    listed = [code for group in groups for code in group]
    if len(set(listed)) < len(listed):
        twice = {column.levels[code] for code in listed if listed.count(code) > 1}
        raise SkewtreeError(f"The groups name {listing(sorted(twice))} twice.")
    present = np.flatnonzero(np.bincount(values[values >= 0].astype(np.intp))).tolist()
    rest = sorted(set(present).difference(listed))
    if len(groups) == 1:
        groups.append(rest)
    elif rest:
        raise SkewtreeError(
            f"The groups leave out {listing(column.levels[code] for code in rest)}, which this "
            "node's rows have."
        )
    return tuple(tuple(sorted(group)) for group in groups)


def with_missing_routed(
    split: Split, grower: Grower, node: int, gain: Callable[[Split], float]
) -> Split:
    """Add routing for missing values to a split of the leaf `node`, by the tree's `missing`.

    `gain` scores a split, to choose the better branch.
    """
    training, way, rows = grower.training, grower.settings.missing, grower.store.rows_of(node)
    if split.missing is not None or not split.orders_values:
        if way != "learn":
            raise SkewtreeError(
                f"This tree has missing={way!r}, which settles where missing values go."
            )
        return split
    if isinstance(split.condition, Linear) and way in ("fractional", "most_common"):
        raise SkewtreeError(f"A tree with missing={way!r} cannot split on a weighted sum.")
    if split.n_branches > 2 and way == "surrogate":
        raise SkewtreeError("A tree with missing='surrogate' takes only two-way splits.")
    spread = Split(split.condition, spread=True)
    branches = SplitRouter(spread).branches(training.table, rows)
    if way != "learn" and len(set(branches[branches != SPREAD].tolist())) < split.n_branches:
        raise no_rows()
    if way == "fractional":
        return spread
    if way == "surrogate":
        return with_surrogates([split], [rows], training, grower.store.threads)[0]
    if way != "learn" or not (branches == SPREAD).any():
        return split
    sides = (msgspec.structs.replace(split, missing=side) for side in range(split.n_branches))
    return max(sides, key=gain)


def no_rows() -> SkewtreeError:
    return SkewtreeError("That split leaves a branch without rows. Move it, or regroup the levels.")
