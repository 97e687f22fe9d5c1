"""Validation of monotone constraints: their signs, their class, and whether the data agrees."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skewtree.costs.decisions import Decision
from skewtree.costs.matrix import risk_class
from skewtree.data.encoding import column_position
from skewtree.data.schema import Schema
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.search.binning import MOST_BINS
from skewtree.training.training_set import TrainingSet
from skewtree.tree.wording import quoted

#: The data must oppose a constraint by this many standard errors to cause a notice.
_CLEARLY = 2.5


def monotone_signs(monotone: Any, schema: Schema, classes: list[Any]) -> Integers | None:
    """Each column's sign, or None if no column is constrained."""
    if monotone is not None and not isinstance(monotone, Mapping):
        raise SkewtreeError(f"monotone must map columns to 1 or -1, not {monotone!r}.")
    if not monotone or len(classes) == 1:
        return None
    if len(classes) > 2:
        raise SkewtreeError(
            f"monotone cannot be used with {len(classes)} classes: it orders one probability."
        )
    signs = np.zeros(len(schema.columns), dtype=np.int64)
    for key, sign in monotone.items():
        position = column_position(key, schema.names, "monotone")
        if np.ndim(sign) or sign not in (1, 0, -1):
            raise SkewtreeError(
                f"monotone[{key!r}] must be 1 for rising or -1 for falling, not {sign!r}."
            )
        if sign and schema.columns[position].kind == "nominal":
            raise SkewtreeError(
                f"monotone cannot be used with the nominal column {key!r}: it has no order."
            )
        signs[position] = sign
    return signs if signs.any() else None


def constrained_class(training: TrainingSet, decision: Decision, named: int | None) -> int:
    """The position of the class that the constraints are about, which is the risk class.

    If that is the first class it must be `named`, since a user could well mean the second.
    """
    classes = training.classes
    risk = risk_class(training.costs, training.class_weights, named, decision.flagged(classes))
    if named is None and risk != 1:
        first, second = classes
        raise SkewtreeError(
            f"Say which class the monotone constraints are about. With risk={first!r} (--risk), "
            f"the class that matters here, 1 or --rising means that P({quoted(first)}) may only "
            f"rise. With risk={second!r}, the second class, it means that P({quoted(second)}) may."
        )
    return risk


def opposed_constraints(training: TrainingSet, signs: Integers, risk: int | None) -> list[str]:
    """A notice for each column whose ranks clearly run against its constraint."""
    subject = "the target" if risk is None else f"P({quoted(training.classes[risk])})"
    centre, notices = 0.0 if risk is not None else training.middle_target(), []
    for column in np.flatnonzero(signs).tolist():
        trend = _trend(training.summed(_sums_by_bin, column, risk, centre))
        if trend * signs[column] < -_CLEARLY * np.sqrt(training.column_effects[column]):
            allowed, found = ("rise", "falls") if signs[column] > 0 else ("fall", "rises")
            notices.append(
                f"The constraint lets {subject} only {allowed} as "
                f"{training.schema.names[column]!r} rises, but in the training rows it {found}. "
                "The tree may leave that column out. Is the constraint the right way round?"
            )
    return notices


def _sums_by_bin(part: TrainingSet, column: int, risk: int | None, centre: float) -> Floats:
    """For each bin of the rows that have a value: their cases, outcomes and squared outcomes."""
    codes = part.bins.codes[column][part.rows]
    outcomes = part.labels == risk if part.targets is None else part.targets - centre
    powers = (part.row_counts * (1.0 * outcomes) ** power for power in range(3))
    return np.array([np.bincount(codes, each, MOST_BINS + 1)[1:] for each in powers])


def _trend(sums: Floats) -> float:
    """The correlation of the outcome with the column's ranks, in standard errors."""
    cases, outcomes, squares = sums
    total = cases.sum() or 1
    ranks = cases.cumsum() - cases / 2 - total / 2
    variance = (squares.sum() - outcomes.sum() ** 2 / total) / total * (cases @ ranks**2)
    return float(ranks @ outcomes / np.sqrt(variance)) if variance > 0 else 0.0
