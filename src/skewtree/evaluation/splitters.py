"""The ways to hold rows out: cross-validation schemes."""

import dataclasses
import warnings
from collections.abc import Iterable
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as sk

from skewtree.runtime.arrays import Array, Flags, Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify
from skewtree.runtime.options import Strategy, parse
from skewtree.training.folds import Fold, Selection, case_folds, held_out_cases, time_folds

MOST_FITS = 20_000


class SplittableRows(NamedTuple):
    """What a scheme may know about the rows."""

    labels: Array
    classes: list[Any]
    #: As in `RowRoles`.
    groups: Integers | None = None
    times: Integers | None = None
    counts: Integers | None = None

    def take(self, part: Selection) -> SplittableRows:
        groups, times, counts = (
            None if each is None else each[part.positions] for each in self[2:]
        )
        counts = counts if part.counts is None else part.counts
        return SplittableRows(self.labels[part.positions], self.classes, groups, times, counts)

    def count(self, part: Selection | None = None) -> int:
        """The number of cases in a part, or in all."""
        own = self if part is None else self.take(part)
        return len(own.labels) if own.counts is None else int(own.counts.sum())


def _as_folds(pairs: Iterable[tuple[Array, Array]]) -> list[Fold]:
    folds = [Fold(Selection(np.sort(train)), Selection(np.sort(test))) for train, test in pairs]
    if any(part.positions.ndim != 1 for fold in folds for part in fold):
        raise ValueError("each part of a split must be one list of rows")
    return folds


@dataclasses.dataclass(frozen=True)
class Scheme(Strategy):
    """A way to make folds, with a short form such as "stratified:5"."""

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

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        raise NotImplementedError

    def words(self) -> str:
        raise NotImplementedError

    def among(self, present: Flags) -> Scheme:
        """The same scheme for a table that keeps only these rows."""
        return self


@dataclasses.dataclass(frozen=True)
class Stratified(Scheme):
    name = "stratified"
    folds: int = 5

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        return Repeated(self.folds, 1).split(rows, seed)

    def words(self) -> str:
        return f"stratified {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class Repeated(Scheme):
    name = "repeated"
    folds: int = 5
    repeats: int = 3

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        if rows.counts is not None:
            self.require(rows.count() >= self.folds, "there are fewer cases than folds")
            random = np.random.default_rng(seed)
            rounds = (
                case_folds(rows.labels, rows.counts, self.folds, random)
                for _ in range(self.repeats)
            )
            return chain.from_iterable(rounds)
        can_stratify = np.bincount(rows.labels).max() >= self.folds
        kind = sk.RepeatedStratifiedKFold if can_stratify else sk.RepeatedKFold
        splitter = kind(n_splits=self.folds, n_repeats=self.repeats, random_state=seed)
        return _as_folds(splitter.split(rows.labels, rows.labels))

    def words(self) -> str:
        return f"{self.repeats} times {Stratified(self.folds).words()}"


@dataclasses.dataclass(frozen=True)
class Holdout(Scheme):
    name = "holdout"
    share: float = 0.3

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        return RepeatedHoldout(self.share, 1).split(rows, seed)

    def words(self) -> str:
        return f"a holdout of {100 * self.share:.3g}%"


@dataclasses.dataclass(frozen=True)
class RepeatedHoldout(Scheme):
    name = "repeated_holdout"
    share: float = 0.3
    repeats: int = 10

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        if rows.counts is not None:
            random = np.random.default_rng(seed)
            rounds = (
                held_out_cases(rows.labels, rows.counts, [self.share], random)
                for _ in range(self.repeats)
            )
            return chain.from_iterable(rounds)
        sizes = np.bincount(rows.labels)
        # A class with a single row cannot be stratified, so it goes with the largest.
        strata = np.where(sizes[rows.labels] < 2, sizes.argmax(), rows.labels)
        splitter = sk.StratifiedShuffleSplit(self.repeats, test_size=self.share, random_state=seed)
        return _as_folds(splitter.split(strata, strata))

    def words(self) -> str:
        return f"{self.repeats} holdouts of {100 * self.share:.3g}%"


@dataclasses.dataclass(frozen=True)
class Grouped(Scheme):
    name = "grouped"
    folds: int = 5

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        self.require(rows.groups is not None, "it needs a group for each row")
        n_groups = len(np.unique(rows.groups))  # type: ignore[arg-type]
        self.require(n_groups >= self.folds, f"there are only {counted(n_groups, 'group')}")
        # Stratifying takes a Python step per group, and thousands of groups balance by themselves.
        kind = sk.StratifiedGroupKFold if n_groups <= 2000 else sk.GroupKFold
        splitter = kind(self.folds, shuffle=True, random_state=seed)
        return _as_folds(splitter.split(rows.labels, rows.labels, rows.groups))

    def words(self) -> str:
        return f"grouped {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class TimeOrdered(Scheme):
    """Each fold is predicted from the rows before it. See `time_folds`."""

    name = "time"
    folds: int = 5

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        times = np.arange(len(rows.labels)) if rows.times is None else rows.times
        distinct = np.unique(times)
        self.require(len(distinct) > self.folds, f"there are only {counted(len(distinct), 'time')}")
        folds = time_folds(times, rows.groups, self.folds)
        self.require(
            bool(folds),
            "every group has rows in the first period, so none is both new and later. Give groups "
            "to judge on new groups, or times to judge on later rows",
        )
        return folds

    def words(self) -> str:
        return f"time-ordered {self.folds}-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class LeaveOneOut(Scheme):
    name = "leave_one_out"

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        self.require(len(rows.labels) <= 5000, "it is limited to 5,000 rows; use folds")
        self.require(rows.counts is None, "it cannot divide the cases of a row; use folds")
        return _as_folds(sk.LeaveOneOut().split(rows.labels))

    def words(self) -> str:
        return "leave-one-out cross-validation"


@dataclasses.dataclass(frozen=True)
class Given(Scheme):
    """A scikit-learn splitter, or pairs of training and test rows."""

    name = "given"
    splitter: Any

    def __str__(self) -> str:
        return "cv"

    def split(self, rows: SplittableRows, seed: int) -> Iterable[Fold]:
        if hasattr(self.splitter, "split"):
            return _as_folds(self.splitter.split(rows.labels, rows.labels, rows.groups))
        everything = np.arange(len(rows.labels))
        return _as_folds((everything[train], everything[test]) for train, test in self.splitter)

    def words(self) -> str:
        return "cross-validation on the given splits"

    def among(self, present: Flags) -> Scheme:
        if hasattr(self.splitter, "split") or present.all():
            return self
        # Fixed pairs go only by the number of rows.
        folds, place = make_splits(self, SplittableRows(present, []), 0), present.cumsum() - 1
        return Given([tuple(place[rows[present[rows]]] for rows, _ in fold) for fold in folds])


SCHEMES = (Stratified, Repeated, Holdout, RepeatedHoldout, Grouped, TimeOrdered, LeaveOneOut)


def parse_scheme(cv: Any, rows: SplittableRows, option: str = "cv") -> Scheme:
    """Parse `cv`. A number of folds respects groups or times, and no scheme may ignore them."""
    kind = TimeOrdered if rows.times is not None else Grouped if rows.groups is not None else None
    if isinstance(cv, Integral) or (isinstance(cv, str) and cv.strip().isdecimal()):
        return (kind or Stratified)(int(cv))
    if not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)):
        return Given(cv if hasattr(cv, "split") else list(cv))
    scheme = parse(cv, SCHEMES, option)
    if kind and not isinstance(scheme, kind):
        given = "groups" if kind is Grouped else "times"
        raise SkewtreeError(f"{option}={cv!r} would ignore the {given}. Use {kind.usage()}.")
    return scheme


def make_splits(scheme: Scheme, rows: SplittableRows, seed: int, quiet: bool = False) -> list[Fold]:
    """The folds, with a notice if some test part must lack a class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            folds = list(scheme.split(rows, seed))
    except SkewtreeError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise SkewtreeError(
            f"Cannot split {counted(len(rows.labels), 'row')} by {scheme}: {error}"
        ) from error
    folds = [fold for fold in folds if all(len(part.positions) for part in fold)]
    if not folds:
        raise SkewtreeError(f"{scheme} leaves no rows to train or to test on.")
    given = folds if isinstance(scheme, Given) else ()
    if any(np.intersect1d(train.positions, test.positions).size for train, test in given):
        raise SkewtreeError(
            "cv has rows that are in both the training and the test part of a split."
        )
    sizes = np.bincount(rows.labels, rows.counts) * bool(rows.classes)
    scarce = [
        rows.classes[i] for i in np.flatnonzero((sizes > 0) & (sizes < getattr(scheme, "folds", 0)))
    ]
    if scarce and not quiet:
        notify(
            f"Some classes have fewer rows than there are folds: {listing(scarce)}. Each row is "
            "still tested, but the figures for those classes are rough."
        )
    return folds
