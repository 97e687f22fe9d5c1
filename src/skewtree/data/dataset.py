"""A table with the columns that have a role in a fit: the target, weights, counts and so on."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.schema import MOST_CASES, spelling
from skewtree.data.target import encode_weights, finite_numbers, open_rows
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing, rows_named


class Dataset(NamedTuple):
    """The arguments of `fit`, in its order, as the user gave them."""

    X: Any
    y: Any
    sample_weight: Any = None
    row_costs: Any = None
    groups: Any = None
    times: Any = None
    counts: Any = None

    @classmethod
    def of(cls, rows: Any, name: str) -> Dataset:
        """From a tuple that a user gave as the argument `name`."""
        if not isinstance(rows, tuple | list) or not 2 <= len(rows) <= len(cls._fields):
            raise SkewtreeError(
                f"{name} must be (X, y), or that and more of the arguments of fit in their order "
                f"({', '.join(ROLES)}), not {type(rows).__name__}."
            )
        return cls(*rows).aligned()

    @property
    def roles(self) -> dict[str, Any]:
        """The arguments after `X` and `y` that are given, as keywords for `fit`."""
        return {name: each for name, each in zip(ROLES, self[2:], strict=True) if each is not None}

    def aligned(self) -> Dataset:
        """Itself, unless its pandas objects list the same rows in different orders.

        Rows are matched by position, so a table that was sorted without its target would be paired
        with the wrong labels.
        """
        first = None
        for name, index in self._indexes():
            first = first or (name, index)
            if not index.equals(first[1]) and _holds_the_same(index, first[1]):
                raise SkewtreeError(
                    f"{first[0]} and {name} have the same index labels in another order, and rows "
                    f"are matched by position. Put them in one order, as with {name}.loc"
                    f"[{first[0]}.index]. If they already match, pass {name}.to_numpy()."
                )
        return self

    def _indexes(self) -> Iterator[tuple[str, Any]]:
        if (pd := sys.modules.get("pandas")) is None:
            return
        for name, given in zip(self._fields, self, strict=True):
            if isinstance(given, pd.Series | pd.DataFrame):
                yield name, given.index
            elif isinstance(given, Mapping):
                columns = (item for item in given.items() if isinstance(item[1], pd.Series))
                yield from ((f"{name}[{key!r}]", column.index) for key, column in columns)


ROLES = Dataset._fields[2:]


def _holds_the_same(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels:
        return False
    codes = index.append(other).factorize(use_na_sentinel=False)[0]
    return bool(np.array_equal(np.sort(codes[: len(index)]), np.sort(codes[len(index) :])))


class RowRoles(NamedTuple):
    """A dataset's roles as arrays, with an entry for each row. Those not given are None."""

    #: The weight of one case.
    weights: Floats | None
    counts: Integers | None
    #: Codes. Those of the times are in time order.
    groups: Integers | None
    times: Integers | None

    @classmethod
    def of(cls, data: Dataset, n_rows: int) -> RowRoles:
        return cls(
            encode_weights(data.sample_weight, n_rows) if n_rows else None,
            encode_counts(data.counts, n_rows) if n_rows else None,
            _codes(data.groups, "groups", n_rows),
            _codes(data.times, "times", n_rows),
        )

    def present(self) -> Integers | None:
        """The rows that have a weight and a count, or None if all do. The others are absent."""
        given = [each > 0 for each in (self.weights, self.counts) if each is not None]
        if all(each.all() for each in given):
            return None
        if not len(rows := np.flatnonzero(np.logical_and.reduce(given))):
            raise SkewtreeError("No row has both a weight and a count above zero.")
        return rows

    def take(self, rows: Array | None) -> RowRoles:
        """Counts that are all 1 there say nothing, and are left out."""
        found = RowRoles(*(each if each is None or rows is None else each[rows] for each in self))
        is_plain = found.counts is not None and (found.counts == 1).all()
        return found._replace(counts=None) if is_plain else found


def encode_counts(counts: Any, n_rows: int) -> Integers | None:
    if counts is None:
        return None
    numbers = finite_numbers(counts, "counts", n_rows)
    if (odd := (numbers < 0) | (numbers != np.round(numbers))).any():
        raise SkewtreeError(
            f"Counts must be whole numbers of at least 0, but are not in "
            f"{rows_named(np.flatnonzero(odd))}. Give fractions as weights."
        )
    if not 0 < numbers.sum() <= MOST_CASES:
        raise SkewtreeError(
            f"The counts add up to {numbers.sum():,.0f} cases. There must be 1 to {MOST_CASES:,}."
        )
    return numbers.astype(np.int64)


def _codes(values: Any, name: str, n_rows: int) -> Integers | None:
    if values is None:
        return None
    import pandas as pd

    raw = open_rows(values, name, n_rows)
    if name == "times" and raw.form == "levels" and not raw.ordered:
        raise SkewtreeError(
            f"times must be dates or numbers, not text such as {listing(raw.levels[:1])}."
        )
    codes = raw.values if raw.form == "levels" else pd.factorize(raw.values, sort=True)[0]
    if (absent := (codes < 0) | (raw.missing is not None and raw.missing)).any():
        raise SkewtreeError(f"{name} is missing in {rows_named(np.flatnonzero(absent))}.")
    if (
        raw.form == "levels" and not raw.ordered
    ):  # whose order depends on the library that holds them
        codes = pd.factorize(np.array(list(map(spelling, raw.levels))), sort=True)[0][codes]
    return codes.astype(np.int64)
