"""The units of numbers: which may stand for each other, and times written as text."""

import datetime
import re
from collections.abc import Iterable

from skewtree.data.schema import CLOCK, DURATION, UNKNOWN_UNIT, Column
from skewtree.runtime.errors import SkewtreeError

TIMES = (DURATION, CLOCK)
_SYMBOLS = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "JPY": "¥", "PLN": "zł", "kr.": "kr"}
_WORDS = {"": "bare numbers", "%": "percentages", DURATION: "durations", CLOCK: "times of day"}
_TIME = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?\+?)?(?P<minus>-)?(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[AaPp])[Mm])?|(?P<only>-?\d+) days?"
)


def unit_words(unit: str) -> str:
    return _WORDS.get(unit, f"numbers in {unit}")


def are_one_unit(units: Iterable[str]) -> bool:
    """A currency or a measure may go unwritten. A percent sign or a time may not."""
    found = {DURATION if unit in TIMES else _SYMBOLS.get(unit, unit) for unit in units}
    return UNKNOWN_UNIT in found or len(found if found & {"%", DURATION} else found - {""}) <= 1


def unit_changed(column: Column, unit: str, cure: str) -> SkewtreeError:
    return SkewtreeError(
        f"Column {column.name!r} held {unit_words(column.unit)} in training, but holds "
        f"{unit_words(unit)} here. {cure}"
    )


def seconds_in(text: str) -> float | None:
    """Of `20:03`, `8:03 PM`, `36:10:00` or `2 days 01:00:00`. None for anything else."""
    if not (found := _TIME.fullmatch(text.strip())):
        return None
    days, hours, minutes = (
        int(each or 0)
        for each in (found["days"] or found["only"], *found.group("hours", "minutes"))
    )
    if found["half"]:
        hours = hours % 12 + 12 * (found["half"] in "Pp")
    span = datetime.timedelta(hours=hours, minutes=minutes, seconds=float(found["seconds"] or 0))
    return (datetime.timedelta(days) + (-span if found["minus"] else span)).total_seconds()


def time_unit(texts: Iterable[object]) -> str | None:
    """`CLOCK` or `DURATION` if these are all times, and there is one at least."""
    unit = None
    for text in texts:
        if not isinstance(text, str) or (seconds := seconds_in(text)) is None:
            return None
        is_clock = unit != DURATION and 0 <= seconds <= 86_400 and "day" not in text
        unit = CLOCK if is_clock else DURATION
    return unit
