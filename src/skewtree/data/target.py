"""The target and the row weights, checked and encoded."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.conversion import as_levels, convert
from skewtree.data.schema import Column
from skewtree.data.sources import RawColumn, open_vector
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, rows_named

MOST_CLASSES = 500
#: So many different numbers are always taken for classes.
_FEW_NUMBERS = 50


class Labels(NamedTuple):
    #: Sorted, in the labels' own type.
    classes: Array
    #: Each row's position in `classes`.
    codes: Array

    def take(self, rows: Array) -> Labels:
        """These rows' labels, without the classes that none of them has."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels(self.classes[present], codes.astype(np.uint16))


def target_name(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def encode_labels(y: Any, n_rows: int, among: float | None = None) -> Labels:
    """If these are only some rows of a table, `among` is how many it has."""
    if isinstance(y, Labels):
        return y
    name = target_name(y) or "y"
    opened = open_rows(y, name, n_rows)
    if (counted := _small_integers(opened)) is not None:
        return counted
    raw = as_levels(opened)
    if raw.values.min(initial=0) < 0:
        raise SkewtreeError(
            f"The target {name!r} is missing (empty or NaN) in "
            f"{rows_named(np.flatnonzero(raw.values < 0))}. Fill those rows in or drop them."
        )
    present = np.arange(len(raw.levels))
    if opened.form == "levels" or opened.missing is not None:  # which may list unused ones
        present = np.flatnonzero(np.bincount(raw.values, minlength=len(raw.levels)))
    levels = [raw.levels[i] for i in present.tolist()]
    _check_classes(levels, raw, name, among or n_rows)
    text = bool(levels) and isinstance(levels[0], str)
    own_type = opened.values.dtype if opened.form == "numeric" else None
    classes = np.array(levels, dtype=object if text else own_type)
    order = np.argsort(classes)
    code_of = np.zeros(len(raw.levels), dtype=np.uint16)
    code_of[present[order]] = np.arange(len(order))
    return Labels(classes[order], code_of.take(raw.values))


def _small_integers(raw: RawColumn) -> Labels | None:
    """The commonest kind of target needs no hashing, and passes every check."""
    values = raw.values
    if raw.form != "numeric" or raw.missing is not None or values.dtype.kind != "i":
        return None
    if not (len(values) and 0 <= np.bitwise_or.reduce(values) < _FEW_NUMBERS):
        return None
    is_present = np.bincount(values) > 0
    codes = is_present.cumsum(dtype=np.uint16) - is_present
    return Labels(is_present.nonzero()[0].astype(values.dtype), codes.take(values))


def joined_labels(parts: Sequence[Array], name: str | None, n_rows: float) -> Labels:
    """The labels of several arrays of classes, one after another, from a table of `n_rows`."""
    import pandas as pd

    joined = pd.Series(np.concatenate(parts), name=name)
    if len({isinstance(label, str) for label in joined}) > 1:
        raise SkewtreeError(
            f"The target {name or 'y'!r} is text in some partitions and numbers in others. Give "
            "all labels one type."
        )
    return encode_labels(joined, len(joined), n_rows)


def _check_classes(levels: list[Any], raw: RawColumn, name: str, n_rows: float) -> None:
    numbers = [level for level in levels if not isinstance(level, str)]
    if numbers and len(numbers) < len(levels):
        is_text = np.array([isinstance(level, str) for level in raw.levels])[raw.values]
        raise SkewtreeError(
            f"The target {name!r} mixes text, in {rows_named(np.flatnonzero(is_text))}, with "
            f"numbers, in {rows_named(np.flatnonzero(~is_text))}. Give all labels one type."
        )
    fraction = next((value for value in numbers if not float(value).is_integer()), None)
    if fraction is not None or len(numbers) > max(_FEW_NUMBERS, n_rows / 2):
        sign = (
            f"{len(numbers):,} different numbers" if fraction is None else f"the value {fraction}"
        )
        raise SkewtreeError(
            f"Unknown label type: the target {name!r} looks continuous, with {sign}. A classifier "
            "needs classes: choose another column, or cut this one into ranges."
        )
    if len(levels) > MOST_CLASSES:
        raise SkewtreeError(
            f"The target {name!r} has {len(levels):,} classes, and the limit is {MOST_CLASSES}. "
            "Is it continuous, or an ID?"
        )


def open_rows(values: Any, name: str, n_rows: int) -> RawColumn:
    """A column that must have one value for each row of the table."""
    raw = open_vector(values, name)
    if len(raw.values) != n_rows:
        raise SkewtreeError(
            f"The table has {n_rows:,} rows, but {name} has {len(raw.values):,} values."
        )
    return raw


def finite_numbers(values: Any, name: str, n_rows: int) -> Floats:
    numbers = convert(open_rows(values, name, n_rows), Column(name, "numeric"))
    if not (finite := np.isfinite(numbers)).all():
        raise SkewtreeError(
            f"{name} is missing (NaN) or infinite in {rows_named(np.flatnonzero(~finite))}. "
            "Every row needs a finite number."
        )
    return numbers


def encode_numbers(y: Any, n_rows: int) -> Floats:
    name = target_name(y) or "y"
    values = finite_numbers(y, name, n_rows)
    if np.abs(values).max(initial=0) > 1e60:
        raise SkewtreeError(
            f"The target {name!r} must lie within ±1e60, so that it can be squared."
        )
    return values


def some_weights(sample_weight: Any, n_rows: int) -> Floats:
    """The weights of only some rows of a table, which may all be zero."""
    weights = finite_numbers(sample_weight, "sample_weight", n_rows)
    if (weights < 0).any():
        raise SkewtreeError(
            f"Weights cannot be negative, but are in {rows_named(np.flatnonzero(weights < 0))}."
        )
    return weights


def encode_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = some_weights(sample_weight, n_rows)
    if not weights.any():
        raise SkewtreeError("Every weight is zero, so there are no rows to use.")
    if weights.max() > 1e60 or weights.max() < 1e-60:
        raise SkewtreeError("The largest weight must lie between 1e-60 and 1e60. Rescale them.")
    return weights
