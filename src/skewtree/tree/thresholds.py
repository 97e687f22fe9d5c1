"""Choosing a threshold that is short to print, from the middle of a gap between two values."""

import math
import sys

from skewtree.data.schema import Column
from skewtree.runtime.errors import SkewtreeError

DAY = 86_400e6
#: In microseconds, from the roundest: a day, 12 hours, an hour, 10 minutes, a minute, a second.
_DATE_STEPS = (DAY, DAY / 2, 3600e6, 600e6, 60e6, 1e6, 1e3, 1.0)


def cut_between(low: float, high: float, column: Column) -> float:
    """A threshold in the gap between two of a column's values."""
    return (round_date if column.kind == "date" else short_decimal)(float(low), float(high))


def short_decimal(low: float, high: float) -> float:
    """The number with the fewest digits in the middle half of the gap: `low <= it < high`."""
    if low == -math.inf or high == math.inf:
        return _beside_infinity(low, high)
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    if reach > 0:
        # Only one multiple of ten times the reach fits, so no coarser rounding need be tried.
        coarsest = -math.floor(math.log10(reach)) - 1
        for digits in range(max(coarsest, -307), coarsest + 3):
            rounded = round(middle, digits)
            if abs(rounded - middle) <= reach and low <= rounded < high:
                return rounded + 0.0  # never -0.0
    return middle if low <= middle < high else low


def _beside_infinity(low: float, high: float) -> float:
    """An infinite gap has no middle, so stay near its finite end."""
    largest = sys.float_info.max
    if low == -math.inf and high == math.inf:
        return 0.0
    if high == -largest:
        raise SkewtreeError("No threshold lies between -inf and the lowest float. Merge the two.")
    if high == math.inf:
        return short_decimal(low, min(low + max(abs(low), 1.0), largest))
    return short_decimal(max(high - max(abs(high), 1.0), -largest), high)


def round_date(low: float, high: float) -> float:
    """The roundest instant in the middle half of a gap, in microseconds."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    for step in _DATE_STEPS:
        rounded = round(middle / step) * step
        if abs(rounded - middle) <= reach and low <= rounded < high:
            return rounded
    return low
