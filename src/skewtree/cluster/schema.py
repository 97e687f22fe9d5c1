"""Each column's meaning, from what all the partitions hold: the schema of the table as a whole."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skewtree.cluster import repeats
from skewtree.cluster.messages import OPENED
from skewtree.cluster.opening import OpenPartition
from skewtree.cluster.shards import Shards
from skewtree.data.conversion import convert, levels_present, may_merge
from skewtree.data.identifiers import (
    identifier_notice,
    nearly_all_differ,
    numbers_the_rows,
    spans_like_a_count,
    starts_like_a_count,
)
from skewtree.data.limits import MOST_LEVELS, check_levels
from skewtree.data.meanings import column_for, implied_by_text
from skewtree.data.schema import Column, Notation
from skewtree.data.sources import RawColumn
from skewtree.runtime.errors import SkewtreeError

_WORDS = {"numeric": "numbers", "boolean": "true or false", "date": "dates", "levels": "text"}


class _Type(NamedTuple):
    form: Any
    zoned: bool
    #: The levels in order, if they have one.
    order: tuple[Any, ...] | None
    #: The last fields of a `RawColumn`.
    about: tuple[bool, str, Notation | None]


class _Seen(NamedTuple):
    """One column in some partitions."""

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
            n_levels = max(repeats.count_levels(shards, position, n_rows), MOST_LEVELS + 1)
        if kind is None and skip_identifiers and len(names) > 1 and own.order is None:
            counts = seen.span and spans_like_a_count(seen.span[0], seen.span[1], n_rows, name)
            is_text = nearly_all_differ(n_levels, seen.n_known) and not implied_by_text(stand_in)
            if is_text or (
                counts
                and numbers_the_rows(repeats.count_different(shards, position, n_rows), n_rows)
            ):
                notices.append(identifier_notice(name))
                continue
        if kind in ("nominal", "ordinal") or (kind is None and not implied_by_text(stand_in)):
            check_levels(n_levels, name)
        if kind is None and own.order is None:
            _refuse_stray_text(stand_in.levels, name)
        columns[position] = column_for(stand_in, name, kind)
        if seen.may_merge and not columns[position].has_levels:
            repeats.check_nothing_merged(shards, position, columns[position], n_rows)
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
    """A column with a row for each level, which is given the meaning of the real one."""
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
