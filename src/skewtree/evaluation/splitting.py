"""The ways to hold rows out, as short forms over scikit-learn's splitters."""

import dataclasses
import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection as sk

from skewtree.data.target import open_rows
from skewtree.runtime.arrays import Array, Flags, Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify, rows_named
from skewtree.runtime.strategy import Strategy, parse

Pair = tuple[Integers, Integers]
MOST_FITS = 20_000


class Rows(NamedTuple):
    """What a scheme may know about the rows."""

    labels: Array
    classes: list[Any]
    #: Codes; those of `times` are in time order.
    groups: Array | None
    times: Array | None

    def take(self, rows: Array) -> "Rows":
        groups, times = (None if codes is None else codes[rows] for codes in self[2:])
        return Rows(self.labels[rows], self.classes, groups, times)


@dataclasses.dataclass(frozen=True)
class Scheme(Strategy):
    def __post_init__(self) -> None:
        fields = vars(self)
        self.require(fields.get("folds", 2) >= 2, "it needs at least 2 folds")
        self.require(fields.get("repeats", 1) >= 1, "it needs at least 1 repeat")
        self.require(
            0 < fields.get("share", 0.5) < 1, "the held-out share must lie between 0 and 1"
        )
        self.require(
            fields.get("folds", 1) * fields.get("repeats", 1) <= MOST_FITS, "that is too many fits"
        )

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        raise NotImplementedError

    def words(self) -> str:
        raise NotImplementedError

    def among(self, present: Flags) -> "Scheme":
        """The same scheme for a table that keeps only these rows."""
        return self


@dataclasses.dataclass(frozen=True)
class Stratified(Scheme):
    name = "stratified"
    folds: int = 5

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        return Repeated(self.folds, 1).split(rows, seed)

    def words(self) -> str:
        return f"stratified {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class Repeated(Scheme):
    name = "repeated"
    folds: int = 5
    repeats: int = 3

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        can_stratify = np.bincount(rows.labels).max() >= self.folds
        kind = sk.RepeatedStratifiedKFold if can_stratify else sk.RepeatedKFold
        return kind(n_splits=self.folds, n_repeats=self.repeats, random_state=seed).split(
            *[rows.labels] * 2
        )

    def words(self) -> str:
        return f"{self.repeats} times {Stratified(self.folds).words()}"


@dataclasses.dataclass(frozen=True)
class Holdout(Scheme):
    name = "holdout"
    share: float = 0.3

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        return RepeatedHoldout(self.share, 1).split(rows, seed)

    def words(self) -> str:
        return f"a holdout of {100 * self.share:.3g}%"


@dataclasses.dataclass(frozen=True)
class RepeatedHoldout(Scheme):
    name = "repeated_holdout"
    share: float = 0.3
    repeats: int = 10

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        sizes = np.bincount(rows.labels)
        # A class with a single row cannot be stratified, so it goes with the largest.
        strata = np.where(sizes[rows.labels] < 2, sizes.argmax(), rows.labels)
        splitter = sk.StratifiedShuffleSplit(self.repeats, test_size=self.share, random_state=seed)
        return splitter.split(strata, strata)

    def words(self) -> str:
        return f"{self.repeats} holdouts of {100 * self.share:.3g}%"


@dataclasses.dataclass(frozen=True)
class Grouped(Scheme):
    name = "grouped"
    folds: int = 5

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        self.require(rows.groups is not None, "it needs a group for each row")
        n_groups = len(np.unique(rows.groups))  # type: ignore[arg-type]
        self.require(n_groups >= self.folds, f"there are only {counted(n_groups, 'group')}")
        # Stratifying takes a Python step per group, and thousands of groups balance by themselves.
        kind = sk.StratifiedGroupKFold if n_groups <= 2000 else sk.GroupKFold
        return kind(self.folds, shuffle=True, random_state=seed).split(
            rows.labels, rows.labels, rows.groups
        )

    def words(self) -> str:
        return f"grouped {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class TimeOrdered(Scheme):
    """Each fold is predicted from the rows before it. Rows with one time stay together."""

    name = "time"
    folds: int = 5

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        times = np.arange(len(rows.labels)) if rows.times is None else rows.times
        distinct = np.unique(times)
        self.require(len(distinct) > self.folds, f"there are only {counted(len(distinct), 'time')}")
        for _, test in sk.TimeSeriesSplit(self.folds).split(distinct):
            first, last = distinct[test[0]], distinct[test[-1]]
            yield np.flatnonzero(times < first), np.flatnonzero((times >= first) & (times <= last))

    def words(self) -> str:
        return f"time-ordered {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class LeaveOneOut(Scheme):
    name = "leave_one_out"

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        self.require(len(rows.labels) <= 5000, "it is limited to 5,000 rows; use folds")
        return sk.LeaveOneOut().split(rows.labels)

    def words(self) -> str:
        return "leave-one-out cross-validation"


@dataclasses.dataclass(frozen=True)
class Given(Scheme):
    """A scikit-learn splitter, or pairs of training and test rows."""

    name = "given"
    splitter: Any

    def __str__(self) -> str:
        return "cv"

    def split(self, rows: Rows, seed: int) -> Iterable[Pair]:
        if hasattr(self.splitter, "split"):
            return self.splitter.split(rows.labels, rows.labels, rows.groups)
        everything = np.arange(len(rows.labels))
        return [(everything[train], everything[test]) for train, test in self.splitter]

    def words(self) -> str:
        return "cross-validation on the given splits"

    def among(self, present: Flags) -> Scheme:
        if hasattr(self.splitter, "split") or present.all():
            return self
        # Fixed pairs go only by the number of rows.
        pairs, place = make_splits(self, Rows(present, [], None, None), 0), present.cumsum() - 1
        return Given([tuple(place[part[present[part]]] for part in pair) for pair in pairs])


SCHEMES = (Stratified, Repeated, Holdout, RepeatedHoldout, Grouped, TimeOrdered, LeaveOneOut)


def parse_scheme(cv: Any, rows: Rows, option: str = "cv") -> Scheme:
    """A number of folds respects groups or times, and no named scheme may ignore them."""
    if rows.groups is not None and rows.times is not None:
        raise SkewtreeError("Give groups or times, not both.")
    kind = Grouped if rows.groups is not None else TimeOrdered if rows.times is not None else None
    if isinstance(cv, Integral) or (isinstance(cv, str) and cv.strip().isdecimal()):
        return (kind or Stratified)(int(cv))
    if not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)):
        return Given(cv if hasattr(cv, "split") else list(cv))
    scheme = parse(cv, SCHEMES, option)
    if kind and not isinstance(scheme, kind):
        given = "groups" if kind is Grouped else "times"
        raise SkewtreeError(f"{option}={cv!r} would ignore the {given}. Use {kind.usage()}.")
    return scheme


def describe_rows(labels: Array, classes: list[Any], groups: Any, times: Any) -> Rows:
    return Rows(
        labels, classes, _codes(groups, "groups", len(labels)), _codes(times, "times", len(labels))
    )


def _codes(values: Any, name: str, n_rows: int) -> Array | None:
    if values is None:
        return None
    raw = open_rows(values, name, n_rows)
    if name == "times" and raw.form == "levels" and not raw.ordered:
        raise SkewtreeError(
            f"times must be dates or numbers, not text such as {listing(raw.levels[:1])}."
        )
    codes = raw.values if raw.form == "levels" else pd.factorize(raw.values, sort=True)[0]
    if (absent := (codes < 0) | (raw.missing is not None and raw.missing)).any():
        raise SkewtreeError(f"{name} is missing in {rows_named(np.flatnonzero(absent))}.")
    return codes


def make_splits(scheme: Scheme, rows: Rows, seed: int, quiet: bool = False) -> list[Pair]:
    """Training and test rows, ascending, with a notice if some test part must lack a class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pairs = [(np.sort(train), np.sort(test)) for train, test in scheme.split(rows, seed)]
    except SkewtreeError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise SkewtreeError(
            f"Cannot split {counted(len(rows.labels), 'row')} by {scheme}: {error}"
        ) from error
    pairs = [(train, test) for train, test in pairs if len(train) and len(test)]
    if not pairs:
        raise SkewtreeError(f"{scheme} leaves no rows to train or to test on.")
    if any(np.intersect1d(train, test).size for train, test in pairs if isinstance(scheme, Given)):
        raise SkewtreeError(
            "cv has rows that are in both the training and the test part of a split."
        )
    sizes = np.bincount(rows.labels) * bool(rows.classes)
    scarce = [
        rows.classes[i]
        for i in np.flatnonzero((sizes > 0) & (sizes < vars(scheme).get("folds", 0)))
    ]
    if scarce and not quiet:
        notify(
            f"Some classes have fewer rows than there are folds: {listing(scarce)}. Each row is "
            "still tested, but the figures for those classes are rough."
        )
    return pairs
