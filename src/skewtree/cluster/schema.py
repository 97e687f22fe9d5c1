"""Inferring the schema of a Dask table from summaries of its partitions.

Distinct values are counted in slices by hash: equal values fall in one slice, so the client never
holds more than a slice.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pandas.util import hash_array

from skewtree.cluster.partition_encoding import OpenPartition
from skewtree.cluster.protocol import OPENED, SPILL
from skewtree.cluster.shards import Shards
from skewtree.cluster.spill import VALUES, SpillStore
from skewtree.data import conversion
from skewtree.data.conversion import convert, levels_present, may_merge
from skewtree.data.inference import (
    column_for,
    count_whole,
    identifier_notice,
    implied_by_text,
    known_values,
    nearly_all_differ,
    numbers_the_rows,
    spans_like_a_count,
    starts_like_a_count,
)
from skewtree.data.schema import MOST_LEVELS, Column, Notation, check_levels
from skewtree.data.sources import RawColumn
from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.errors import SkewtreeError

#: About this many values are in a slice.
_SLICE = 1 << 20
_WORDS = {"numeric": "numbers", "boolean": "true or false", "date": "dates", "levels": "text"}


class _Type(NamedTuple):
    form: Any
    zoned: bool
    #: The levels in order, if they have one.
    order: tuple[Any, ...] | None
    #: The last fields of a `RawColumn`.
    about: tuple[bool, str, Notation | None]


class _Seen(NamedTuple):
    """A summary of one column over some partitions."""

    #: Each type, and whether a partition of that type has any value.
    types: set[tuple[_Type, bool]]
    n_known: int
    #: The levels that rows have, or None if they are too many.
    levels: set[Any] | None
    #: The lowest and highest number, or None if the column cannot number the rows.
    span: tuple[float, float] | None
    may_merge: bool
    #: One of the levels, which shows how dates are written.
    example: list[Any]


def infer_columns(
    shards: Shards, names: list[str], kinds: Mapping[int, Any], skip_identifiers: bool, n_rows: int
) -> tuple[list[Column], list[str]]:
    """The columns and notices that `encode_for_fitting` would give."""
    columns, notices = [Column(name, "ignore") for name in names], []
    for position, seen in sorted(shards.summed(_survey, OPENED, combine=_merged).items()):
        name, kind = names[position], kinds.get(position)
        own, n_levels = _type_of(seen, name, kind), len(seen.levels or ())
        stand_in = _stand_in(own, seen)
        if seen.levels is None and kind in (None, "nominal", "ordinal"):
            n_levels = max(count_levels(shards, position, n_rows), MOST_LEVELS + 1)
        if kind is None and skip_identifiers and len(names) > 1 and own.order is None:
            counts = seen.span and spans_like_a_count(seen.span[0], seen.span[1], n_rows, name)
            is_text = nearly_all_differ(n_levels, seen.n_known) and not implied_by_text(stand_in)
            if is_text or (
                counts and numbers_the_rows(count_different(shards, position, n_rows), n_rows)
            ):
                notices.append(identifier_notice(name))
                continue
        if kind in ("nominal", "ordinal") or (kind is None and not implied_by_text(stand_in)):
            check_levels(n_levels, name)
        if kind is None and own.order is None:
            _refuse_stray_text(stand_in.levels, name)
        columns[position] = column_for(stand_in, name, kind)
        if seen.may_merge and not columns[position].has_levels:
            check_nothing_merged(shards, position, columns[position], n_rows)
    return columns, notices


def _survey(opened: OpenPartition) -> dict[int, _Seen]:
    return {i: _seen(opened.column(i)) for i in opened.columns} if opened.n_rows else {}


def _seen(raw: RawColumn) -> _Seen:
    order, values = tuple(raw.levels) if raw.ordered else None, raw.values
    own = _Type(raw.form, raw.zoned, order, (raw.categorical, raw.unit, raw.notation))
    if raw.form == "levels":
        known, present = int(np.count_nonzero(values >= 0)), levels_present(raw)
        levels = _unless_too_many(set(present))
        return _Seen({(own, known > 0)}, known, levels, None, False, present[:1])
    column = Column("", "date" if raw.form == "date" else "numeric", zoned=raw.zoned)
    numbers = convert(raw, column)
    has_value = not (np.isnan(numbers[0]) and np.isnan(numbers).all())
    span = None
    if starts_like_a_count(raw):
        span = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    return _Seen({(own, has_value)}, 0, set(), span, has_value and may_merge(raw, numbers), [])


def _unless_too_many(levels: set[Any]) -> set[Any] | None:
    return levels if len(levels) <= MOST_LEVELS else None


def _merged(parts: list[dict[int, _Seen]]) -> dict[int, _Seen]:
    merged: dict[int, _Seen] = {}
    for position, seen in (item for part in parts for item in part.items()):
        merged[position] = _both(merged[position], seen) if position in merged else seen
    return merged


def _both(first: _Seen, second: _Seen) -> _Seen:
    levels = span = None
    if first.levels is not None and second.levels is not None:
        levels = _unless_too_many(first.levels | second.levels)
    if first.span and second.span:
        span = min(first.span[0], second.span[0]), max(first.span[1], second.span[1])
    types, known = first.types | second.types, first.n_known + second.n_known
    merges = first.may_merge or second.may_merge
    return _Seen(types, known, levels, span, merges, first.example or second.example)


def _type_of(seen: _Seen, name: str, kind: Any) -> _Type:
    """A partition with no value in a column says nothing about its type."""
    types = {own for own, has_value in seen.types if has_value} or {min(seen.types, key=repr)[0]}
    forms, chosen = sorted({own.form for own in types}), min(types, key=repr)
    if kind is None and len(forms) > 1:
        raise SkewtreeError(
            f"Column {name!r} holds {_WORDS[forms[0]]} in some partitions and {_WORDS[forms[1]]} "
            "in others. Give it one type, or a kind."
        )
    if kind in (None, "ordinal") and len({own.order for own in types}) > 1:
        raise SkewtreeError(
            f"Column {name!r} is ordered, but its partitions do not list the same levels. List "
            "them all, in order, as its kind."
        )
    return chosen if kind in (None, "ordinal") else chosen._replace(order=None)


def _stand_in(own: _Type, seen: _Seen) -> RawColumn:
    """A small column with a row for each level, from which the real one's kind is inferred."""
    levels = sorted(seen.levels or seen.example, key=str) if own.order is None else list(own.order)
    ordered = own.order is not None
    return RawColumn(own.form, np.arange(len(levels)), None, levels, ordered, own.zoned, *own.about)


def _refuse_stray_text(levels: Sequence[Any], name: str) -> None:
    if len({isinstance(each, str) for each in levels}) > 1:
        example = next(level for level in levels if isinstance(level, str))
        raise SkewtreeError(
            f"Column {name!r} mixes numbers with text, such as {example!r}. Correct those cells, "
            "or give the column the kind 'nominal'."
        )


def count_levels(shards: Shards, position: int, n_rows: int) -> int:
    """For a column with more levels than a tree may use. Beyond one slice, it is an estimate."""
    n_slices = -(-n_rows // _SLICE)
    return n_slices * len(shards.summed(_level_hashes, OPENED, position, n_slices, combine=_union))


def _level_hashes(opened: OpenPartition, position: int, n_slices: int) -> Array:
    raw = opened.column(position)
    present = conversion.levels_present(raw) if raw.form == "levels" else []
    hashes = hash_array(np.array(list(map(str, present)), dtype=object), categorize=False)
    return hashes[hashes % np.uint64(n_slices) == 0]


def _union(parts: list[Array]) -> Array:
    return np.unique(np.concatenate(parts))


def count_different(shards: Shards, position: int, n_rows: int) -> int:
    """How many different values a numeric column holds, or 0 unless they are all whole."""
    facts = sorted(filter(None, shards.gathered(_span_and_count, OPENED, position)))
    counts = [count for *_, count in facts]
    if not all(counts) or not numbers_the_rows(sum(counts), n_rows):
        return 0
    if all(first[1] < second[0] for first, second in pairwise(facts)):
        return sum(counts)  # row numbers: the partitions do not overlap
    return sum(
        count_whole(raw.values) for raw in _slices(shards, position, Column("", "numeric"), n_rows)
    )


def _span_and_count(opened: OpenPartition, position: int) -> tuple[float, float, int] | None:
    if not opened.n_rows or not len(values := known_values(opened.column(position))):
        return None
    return values.min().item(), values.max().item(), count_whole(values)


def check_nothing_merged(shards: Shards, position: int, column: Column, n_rows: int) -> None:
    for raw in _slices(shards, position, column, n_rows):
        if len(raw.values):
            conversion.check_nothing_merged(raw, conversion.convert(raw, column), column.name)


def _slices(shards: Shards, position: int, column: Column, n_rows: int) -> Iterator[RawColumn]:
    """The column's own values. Those that are the same as floats are in one slice."""
    n_slices = -(-n_rows // _SLICE)
    sliced = shards.keep(_sliced, SPILL, OPENED, position, column, n_slices)
    for number in range(n_slices):
        parts = [own for own in shards.gathered(_slice, sliced, number) if len(own)]
        values = np.concatenate(parts) if parts else np.empty(0)
        yield RawColumn("date" if column.kind == "date" else "numeric", values, zoned=column.zoned)


def _sliced(
    spill: SpillStore, opened: OpenPartition, position: int, column: Column, n_slices: int
) -> tuple[Array, Integers]:
    raw = opened.column(position)
    if raw.form == "levels":
        return np.empty(0), np.zeros(n_slices + 1, dtype=np.int64)
    numbers = conversion.convert(raw, column) + 0.0
    known = ~np.isnan(numbers)
    slices = hash_array(numbers[known]) % np.uint64(n_slices)
    order = np.argsort(slices := slices.astype(np.min_scalar_type(n_slices)), kind="stable")
    starts = slices[order].searchsorted(np.arange(n_slices + 1))
    return spill.kept(raw.values[known][order], VALUES), starts


def _slice(sliced: tuple[Array, Integers], number: int) -> Array:
    values, starts = sliced
    return values[starts[number] : starts[number + 1]]
