"""Dividing rows by a column: its levels, the periods of its dates, or ranges of its numbers."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.data.conversion import as_levels, convert
from skewtree.data.dataset import Dataset
from skewtree.data.inference import column_for, implied_by_text
from skewtree.data.schema import spelling
from skewtree.data.sources import RawColumn, open_source
from skewtree.data.target import open_rows
from skewtree.runtime.arrays import Array, Integers
from skewtree.runtime.errors import SkewtreeError, listing, suggestion

PERIODS = ("day", "week", "month", "quarter", "year")
MOST_SEGMENTS = 5000
#: A column with more different numbers than this can be cut into `_RANGES` ranges.
_FEW_NUMBERS, _RANGES = 12, 5
_DAY = 86_400_000_000


class Division(NamedTuple):
    """Each row's position among the `names`. None names the rows without a value."""

    codes: Integers
    names: list[Any]
    #: Whether the names have an order of their own, which sorting would lose.
    ordered: bool = False


def named_column(X: Any, name: str, option: str) -> RawColumn:
    source = open_source(X)
    if name not in (names := source.names or []):
        raise SkewtreeError(
            f"{option} names the column {name!r}, which the table lacks.{suggestion(name, names)} "
            "Give a name of X, or the column itself."
        )
    return source.column(names.index(name))


def given_column(given: Any, X: Any, n_rows: int, option: str) -> RawColumn:
    """A column of `X` by its name, or one value for each row."""
    if isinstance(given, str):
        return named_column(X, given, option)
    return open_rows(given, option, n_rows)


def check_order(X: Any, name: str, given: Any) -> None:
    """As `Dataset.aligned`, for a column that is no argument of `fit`."""
    try:
        Dataset(X, given).aligned()
    except SkewtreeError:
        raise SkewtreeError(
            f"X and {name} have the same index labels in another order, and rows are matched by "
            f"position. Put them in one order, as with {name}.loc[X.index]."
        ) from None


def check_period(period: str) -> None:
    if period not in PERIODS:
        raise SkewtreeError(f"period must be one of {listing(PERIODS)}, not {period!r}.")


def divided(raw: RawColumn, name: str, period: str, ranges: bool = False) -> Division:
    """Dates go by `period`. With `ranges`, many numbers go by fifths. All else goes by value."""
    if raw.form == "date":
        return _by_period(raw.values.astype("M8[D]"), period)
    if implied_by_text(raw) == ("date", ""):
        days = convert(raw, column_for(raw, name, "date")) // _DAY
        lacking = np.isnan(days)
        dates = np.where(lacking, 0, days).astype(np.int64).view("M8[D]")
        return _by_period(np.where(lacking, np.datetime64("NaT", "D"), dates), period)
    levels = as_levels(raw)
    if ranges and raw.form == "numeric" and len(levels.levels) > _FEW_NUMBERS:
        return _by_range(levels)
    names = [each.item() if isinstance(each, np.generic) else each for each in levels.levels]
    names = [int(n) if isinstance(n, float) and n.is_integer() else n for n in names]
    found = _present(levels.values, names, raw.ordered)
    check_count(len(found.names), name)
    return found


def check_count(count: int, name: str) -> None:
    if count > MOST_SEGMENTS:
        raise SkewtreeError(
            f"{name!r} divides the rows into more than {MOST_SEGMENTS:,} parts. Give a column with "
            "fewer values, or a longer period."
        )


def in_order(name: Any) -> tuple[Any, ...]:
    """A key that sorts numbers, also where they are written as text, then text, and then None."""
    if isinstance(name, str) and name.isascii() and name.isdigit() and len(name) < 19:
        return 0, int(name)
    return (2,) if name is None else (isinstance(name, str), name)


def _present(codes: Array, names: list[Any], ordered: bool) -> Division:
    """Without the names that no row has, and with those that repeat merged. A code may be -1."""
    names, shifted = [None, *names], codes + np.int64(1)
    used = np.flatnonzero(np.bincount(shifted)).tolist()
    kept = list(dict.fromkeys(names[code] for code in used))
    kept.sort(key=(lambda name: name is None) if ordered else in_order)
    place, lookup = {name: i for i, name in enumerate(kept)}, np.zeros(len(names), np.int64)
    lookup[used] = [place[names[code]] for code in used]
    return Division(lookup.take(shifted), kept, ordered)


def _by_period(dates: Array, period: str) -> Division:
    days, lacking = dates.view(np.int64), np.isnat(dates)
    first = int(days.min(where=~lacking, initial=2**62))
    codes = np.where(lacking, -1, days - first) if lacking.any() else days - first
    names: list[Any] = [None] * (int(codes.max(initial=-1)) + 1)
    for code in np.flatnonzero(np.bincount(codes + 1)[1:]).tolist():
        names[code] = _period_name(first + code, period)
    return _present(codes, names, False)


def _period_name(day: int, period: str) -> str:
    """These sort in order of time. A week is named by its Monday; day 0 was a Thursday."""
    date = str(np.datetime64(day - (day + 3) % 7 * (period == "week"), "D"))
    if period == "quarter":
        return f"{date[:-6]}-Q{(int(date[-5:-3]) + 2) // 3}"
    return {"month": date[:-3], "year": date[:-6]}.get(period, date)


def _by_range(levels: RawColumn) -> Division:
    """Each range is named by the least and the greatest number in it."""
    numbers = np.array(levels.levels)
    sizes = np.bincount(levels.values + 1, minlength=len(numbers) + 1)[1:]
    order = np.flatnonzero(sizes)[np.argsort(numbers[sizes > 0])]
    bands, names = bands_of(sizes[order], _RANGES), []
    lookup = np.full(len(numbers) + 1, -1)
    lookup[order] = bands
    for band in range(bands.max(initial=-1) + 1):
        ends = numbers[order[bands == band][[0, -1]]].tolist()
        names.append(" to ".join(dict.fromkeys(spelling(float(f"{end:.8g}")) for end in ends)))
    return _present(lookup[levels.values], names, True)


def bands_of(sizes: Array, count: int) -> Integers:
    """Join neighbours into at most `count` bands of about equal size, numbered from 0."""
    return np.unique(band_places(sizes, count), return_inverse=True)[1]


def band_places(sizes: Array, count: int) -> Integers:
    """Which of `count` equal bands holds the middle of each size, along the last axis."""
    totals = sizes.sum(axis=-1, keepdims=True)
    middles = (sizes.cumsum(axis=-1) - sizes / 2) / np.where(totals > 0, totals, 1)
    return np.minimum(middles * count, count - 1).astype(np.int64)
