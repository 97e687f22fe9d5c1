"""Dates as people write them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.conversion import has_zone

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.{0,24})?$"
_YEAR = r"\d\d(?:\d\d)?"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = rf"(?:\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d)"
_NAMED = rf"(?:\d\d?[-/. ]*{_MONTH}[-/, ]*{_YEAR}|{_MONTH}(?: \d\d?,? |[- ])\d{{4}})"
SHAPE = rf"^(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_TIME}"
_SHORT_YEAR = (
    rf"^(?P<day>\d\d?[-/.]\d\d?[-/.]|\d\d?[-/. ]*{_MONTH}[-/, ]*)(?P<year>\d\d)(?P<time>{_TIME})"
)
#: The first of the hundred years that two digits usually stand for.
USUAL_FIRST_YEAR = 1969
_IS_DATE = re.compile(SHAPE)

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%b %Y", "%B %Y")
#: One column keeps to one order. Where a spreadsheet took only some of its cells for dates, those
#: have day and month swapped, so a mixture is refused.
ORDERS = {
    "ymd": ("%Y %m %d", *_MONTH_NAMED),
    "dmy": ("%d %m %Y", *_MONTH_NAMED),
    "mdy": ("%m %d %Y", *_MONTH_NAMED),
}


def looks_like_date(cell: str) -> bool:
    return _IS_DATE.match(cell) is not None


def zoned(words: Any) -> Any:
    """Which of these ISO dates end in a time zone."""
    text = _iso_text(words)
    return pa.array(has_zone(text) & text.str.match(rf"{_YEAR_FIRST}[T ]"), pa.bool_())


def short_years(words: Any) -> Any:
    """Each cell's year if it has only two digits, and otherwise null."""
    return pc.struct_field(pc.extract_regex(words, _SHORT_YEAR), "year").cast(pa.int64())


def first_year_for(years: Sequence[int]) -> int:
    """The century for these two-digit years. Those that run on from each other stay together."""
    usual = np.unique((np.array(years) - USUAL_FIRST_YEAR) % 100) + USUAL_FIRST_YEAR
    gaps = np.diff(usual, prepend=usual[-1] - 100)  # the first is that between 68 and 69
    at = int(gaps.argmax()) if gaps.max() > 2 * gaps[0] else 0
    start = usual[at] - 100 * (at > 0 or usual[0] >= 2035)
    return int(start - gaps[at] // 2)


def with_century(words: Any, first_year: int) -> Any:
    years, parts = short_years(words), pc.extract_regex(words, _SHORT_YEAR)
    full = pa.array([str(first_year + (year - first_year) % 100) for year in range(100)])
    day, time = (pc.struct_field(parts, name) for name in ("day", "time"))
    return pc.coalesce(pc.binary_join_element_wise(day, full.take(years), time, ""), words)


def shapes(words: Any) -> list[str]:
    """The forms of those that are not ISO dates, as `Notation.date_shapes` has them."""
    others = words.filter(pc.invert(pc.match_substring_regex(words, r"^\d{4}-\d\d-\d\d")))
    lettered = pc.replace_substring_regex(others, r"\pL", "a")
    return sorted(pc.unique(pc.replace_substring_regex(lettered, r"\d", "9")).to_pylist())


def dates_in_order(words: Any, order: str) -> Any:
    """Distinct cells as dates (in UTC if they have a zone), with null where they are none."""
    words = pc.if_else(pc.match_substring_regex(words, SHAPE), words, "")
    dates = pd.Series(pd.NaT, index=range(len(words)), dtype="M8[us]")
    if order == "ymd":
        iso = pd.to_datetime(_iso_text(words), format="ISO8601", errors="coerce", utc=True)
        if (iso.dt.nanosecond > 0).any():
            return pa.array(iso.dt.tz_convert(None))
        dates = iso.dt.tz_convert(None).dt.as_unit("us")
    spaced = pc.replace_substring_regex(words, r"(:\d\d\.\d+)|[-/.,]", r"\1 ")
    text = pd.Series(spaced.to_pylist(), dtype=object).str.split().str.join(" ")
    for form in (day + clock for clock in _CLOCKS for day in ORDERS[order]):
        left = text[dates.isna() & (text != "")]
        if left.empty:
            break
        fitting = left[(left.str.count(":") == form.count(":"))]
        found = pd.to_datetime(fitting, format=form, errors="coerce")
        dates = dates.fillna(found.dt.as_unit("us"))
    return pa.array(dates)


def _iso_text(words: Any) -> Any:
    text = pc.replace_substring_regex(pc.fill_null(words, ""), " UTC$", "Z")
    return pd.Series(text.to_pylist(), dtype=str)
