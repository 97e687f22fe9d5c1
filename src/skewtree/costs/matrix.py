"""The cost of each prediction for each truth: `matrix[truth, prediction]`."""

import dataclasses
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from skewtree.data.schema import spelling
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, listing, suggestion

CostKind = Literal["balanced", "equal", "matrix", "rows"]
_LARGEST = 1e60


class UnknownLabel(SkewtreeError):
    """A parameter names a class that the target does not have."""


@dataclasses.dataclass(frozen=True, eq=False)
class Costs:
    kind: CostKind
    #: With per-row costs, each class's average row.
    matrix: Floats

    @property
    def regret(self) -> Floats:
        """What each prediction costs beyond the right one."""
        return self.matrix - self.matrix.diagonal()[:, None]

    @property
    def class_costs(self) -> Floats:
        """The mass of one unit of weight in each class."""
        return self.regret.sum(axis=1)

    def for_weights(self, class_weights: Floats) -> "Costs":
        """The same prices for other rows. Only balanced costs depend on the rows."""
        return balanced(class_weights) if self.kind == "balanced" else self


#: What a regression model has in their place.
NO_COSTS = Costs("equal", np.zeros((0, 0)))


def balanced(class_weights: Floats) -> Costs:
    """Prices whose average cost is the balanced error. A class without rows costs nothing."""
    present = class_weights > 0
    each = np.zeros(len(class_weights))
    each[present] = class_weights.sum() / (np.count_nonzero(present) * class_weights[present])
    return Costs("balanced", each[:, None] * (1 - np.eye(len(each))))


def resolve_costs(cost: Any, classes: Sequence[Any], class_weights: Floats) -> Costs:
    """The matrix that a `cost` parameter means for these classes."""
    if isinstance(cost, str) and cost == "balanced":
        return balanced(class_weights)
    matrix = 1 - np.eye(len(classes))
    if isinstance(cost, str) and cost == "equal":
        return Costs("equal", matrix)
    matrix = labelled_matrix(cost, classes, matrix, "cost")
    costs = Costs("matrix", matrix)
    for row, column in np.argwhere(costs.regret < 0)[:1]:
        raise SkewtreeError(
            f"When the truth is {classes[row]!r}, predicting {classes[column]!r} costs "
            f"{matrix[row, column]:g}, less than the right answer's {matrix[row, row]:g}. Costs "
            "are cost[truth][prediction]; benefits are negative, and unlisted errors cost 1."
        )
    if len(classes) > 1 and not costs.regret.any():
        raise SkewtreeError("Under these costs no mistake costs more than the right answer.")
    return costs


def labelled_matrix(given: Any, classes: Sequence[Any], unlisted: Floats, option: str) -> Floats:
    """A nested mapping or a frame, `given[truth][prediction]`, in the order of the classes."""
    matrix, seen = unlisted.copy(), set()
    for truth, numbers in _nested(given, option).items():
        if not isinstance(numbers, Mapping):
            raise SkewtreeError(
                f"{option}[{truth!r}] must map predictions to numbers, as in "
                f"{{{truth!r}: {{prediction: number}}}}, not {numbers!r}."
            )
        row = class_position(truth, classes, option)
        for prediction, number in numbers.items():
            at = row, class_position(prediction, classes, option)
            what = f"{option} for predicting {prediction!r} when the truth is {truth!r}"
            if not isinstance(number, Real) or not abs(float(number)) <= _LARGEST:
                raise SkewtreeError(f"{what} must be a finite number, not {number!r}.")
            if at in seen:
                raise SkewtreeError(f"{what} is given twice.")
            seen.add(at)
            matrix[at] = number
    return matrix


def _nested(given: Any, option: str) -> Mapping[Any, Any]:
    if isinstance(given, Mapping):
        return given
    if hasattr(given, "iterrows"):  # a pandas frame, with the truth in its index
        if not (given.index.is_unique and given.columns.is_unique):
            raise SkewtreeError(f"The {option} frame names a class twice.")
        return {truth: numbers.to_dict() for truth, numbers in given.iterrows()}
    forms = (
        "a mapping, {truth: {prediction: number}}, or a pandas frame with the truth as its index "
        "and the predictions as its columns"
    )
    if isinstance(given, np.ndarray | list | tuple):
        raise SkewtreeError(
            f"{option} cannot be a bare array, because tools disagree on whether its rows are the "
            f"truth. Label it: give {forms}."
        )
    words = "'balanced', 'equal', " if option == "cost" else ""
    raise SkewtreeError(f"{option}={given!r} is not known. Give {words}{forms}.")


def class_position(label: object, classes: Sequence[Any], option: str) -> int:
    """The class that a user means: the same value, or else the only one spelled like it."""
    label = label.item() if isinstance(label, np.generic) else label
    if label in classes:
        return classes.index(label)
    alike = [i for i, name in enumerate(classes) if _folded(name) == _folded(label)]
    if len(alike) == 1:
        return alike[0]
    raise UnknownLabel(
        f"{option} names the label {label!r}, but the classes are {listing(classes)}."
        f"{suggestion(label, classes)}"
    )


def _folded(label: object) -> str:
    return spelling(label).strip().casefold().removesuffix(".0")
