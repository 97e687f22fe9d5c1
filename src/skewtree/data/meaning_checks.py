"""Refusing a column whose unit or type is not the one that it had in training."""

import numpy as np

from skewtree.data.conversion import as_levels, levels_present, number_in, refuse_rows
from skewtree.data.schema import UNKNOWN_UNIT, UNSEEN, Column, spelling
from skewtree.data.sources import RawColumn
from skewtree.data.units import TIMES, are_one_unit, unit_changed
from skewtree.runtime.arrays import Floats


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
