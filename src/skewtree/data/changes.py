"""How a new table differs from training: its units, types, levels and missing values."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.conversion import as_levels, levels_present, number_in, refuse_rows
from skewtree.data.schema import UNKNOWN_UNIT, UNSEEN, Column, Schema, spelling
from skewtree.data.sources import RawColumn
from skewtree.data.units import TIMES, are_one_unit, unit_changed
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify

_SHOWN = 5
#: A column is counted in full only if about this many of its rows, evenly spaced, have a gap.
_SCREENED = 256


class _Gaps(NamedTuple):
    n_missing: int
    n_rows: int
    in_training: float

    @property
    def are_many(self) -> bool:
        """Whether far more values are missing than in training.

        The share must be 0.1 higher, and either double or halfway to 1, and beyond chance.
        """
        count, n_rows, usual = self
        least = max(usual + 0.1, min(2 * usual, (1 + usual) / 2)) * n_rows
        return count >= max(least, n_rows * usual + 4 * math.sqrt(n_rows * usual * (1 - usual)) + 3)


@dataclasses.dataclass
class Changes:
    #: By column: how many rows have new levels, and the first few of those in sorted order.
    unseen: dict[str, tuple[int, list[Any]]] = dataclasses.field(default_factory=dict)
    gaps: dict[str, _Gaps] = dataclasses.field(default_factory=dict)

    def add_unseen(self, name: str, n_rows: int, levels: list[Any]) -> None:
        count, earlier = self.unseen.get(name, (0, []))
        self.unseen[name] = count + n_rows, sorted({*earlier, *levels}, key=str)[: _SHOWN + 1]

    def count_missing(
        self, schema: Schema, used: list[int], values: Floats | Sequence[Floats]
    ) -> None:
        """`values` has each of the schema's columns."""
        is_part = _POOL.get() is not None
        for i in used:
            column, own = schema.columns[i], values[i]
            if column.missing_share is None:
                continue
            if is_part or np.isnan(own[:: len(own) // _SCREENED + 1]).any():
                gaps = _Gaps(int(np.isnan(own).sum()), len(own), column.missing_share)
                self.gaps[column.name] = gaps

    def include(self, other: Changes) -> None:
        for name, (n_rows, levels) in other.unseen.items():
            self.add_unseen(name, n_rows, levels)
        for name, (n_missing, n_rows, usual) in other.gaps.items():
            before = self.gaps.get(name, (0, 0))
            self.gaps[name] = _Gaps(before[0] + n_missing, before[1] + n_rows, usual)

    def report(self, strict: bool) -> None:
        """`strict` makes new levels an error."""
        parts = (
            f"{counted(n_rows, 'row')} in column {name!r} "
            f"({listing(levels[:_SHOWN])}{' and more' if levels[_SHOWN:] else ''})"
            for name, (n_rows, levels) in sorted(self.unseen.items())
        )
        found = self.unseen and f"Levels that training never saw: {'; '.join(parts)}."
        if found and strict:
            raise SkewtreeError(f"{found} This model was fitted with unseen='error'.")
        if (pool := _POOL.get()) is not None:
            pool.include(self)
            return
        if found:
            notify(f"{found} In a tree, each follows the branch with the most training weight.")
        for name, gaps in sorted(self.gaps.items()):
            if gaps.are_many:
                notify(
                    f"Column {name!r} is missing in {gaps.n_missing:,} of "
                    f"{counted(gaps.n_rows, 'row')}, against {gaps.in_training:.0%} in training. "
                    "Those rows are decided without it."
                )


_POOL: ContextVar[Changes | None] = ContextVar("changes", default=None)


@contextmanager
def changes_gathered() -> Iterator[Changes]:
    """What all the predictions in the block found, in place of their notices."""
    token = _POOL.set(pool := Changes())
    try:
        yield pool
    finally:
        _POOL.reset(token)


@contextmanager
def one_notice_of_changes() -> Iterator[None]:
    """Count over all the predictions in the block, for a table that is scored in chunks."""
    with changes_gathered() as pool:
        yield
    pool.report(strict=False)


def check_meaning(raw: RawColumn, values: Floats, column: Column) -> None:
    """`values` are `raw` as the column encodes it. Text for a number was checked as it was read."""
    if column.has_levels:
        _check_levels(raw, values, column)
    elif column.kind == "numeric" and raw.form != "levels":
        if raw.form == "boolean" and column.notation and not column.notation.binary:
            refuse_rows(~np.isnan(values), raw, column)
        if (found := _other_unit(raw, values, column)) and not np.isnan(values).all():
            raise unit_changed(column, *found)


def _other_unit(raw: RawColumn, values: Floats, column: Column) -> tuple[str, str] | None:
    """The unit that the values have instead, and what to do."""
    if raw.unit != UNKNOWN_UNIT:
        cure = "Convert them." + " If you have, clear the frame's attrs." * (raw.unit not in TIMES)
        return None if are_one_unit([column.unit, raw.unit]) else (raw.unit, cure)
    if column.unit in TIMES:
        return "", "If they are seconds, convert them with pandas.to_timedelta(x, unit='s')."
    largest = column.notation and column.notation.largest
    if largest and (np.abs(values) > largest).sum() > (np.abs(values) <= largest).sum():
        return "", "They are too large for fractions. Give 12% as 0.12."
    return None


def _check_levels(raw: RawColumn, codes: Floats, column: Column) -> None:
    """Numbers, dates or booleans, none of which is a level, cannot stand for words."""
    if (unseen := codes == UNSEEN).any() and not (codes >= 0).any():
        found = levels_present(as_levels(raw))
        are_values = raw.form != "levels" or (found[1:] and None not in map(number_in, found))
        if are_values and not any(spelling(level)[:1].isdigit() for level in column.levels):
            refuse_rows(unseen, raw, column)
