"""The cost of each prediction for each truth: `matrix[truth, prediction]`."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from skewtree.data.schema import spelling
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, listing, suggestion

CostKind = Literal["balanced", "equal", "matrix", "rows"]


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
    given = set()
    for truth, prices in _nested(cost).items():
        if not isinstance(prices, Mapping):
            raise SkewtreeError(
                f"cost[{truth!r}] must map predictions to their costs, as in "
                f"{{{truth!r}: {{prediction: cost}}}}, not {prices!r}."
            )
        row = class_position(truth, classes, "cost")
        for prediction, price in prices.items():
            at = row, class_position(prediction, classes, "cost")
            what = f"The cost of predicting {prediction!r} when the truth is {truth!r}"
            if not isinstance(price, Real) or not math.isfinite(price):
                raise SkewtreeError(f"{what} must be a finite number, not {price!r}.")
            if at in given:
                raise SkewtreeError(f"{what} is given twice.")
            given.add(at)
            matrix[at] = price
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


def _nested(cost: Any) -> Mapping[Any, Any]:
    if isinstance(cost, Mapping):
        return cost
    if hasattr(cost, "iterrows"):  # a pandas frame, with the truth in its index
        if not (cost.index.is_unique and cost.columns.is_unique):
            raise SkewtreeError("The cost frame names a class twice.")
        return {truth: prices.to_dict() for truth, prices in cost.iterrows()}
    if isinstance(cost, np.ndarray | list | tuple):
        raise SkewtreeError(
            "cost cannot be a bare array, because tools disagree on whether its rows are the "
            "truth. Label it: cost={truth: {prediction: cost}}, or a pandas frame with the truth "
            "as its index and the predictions as its columns."
        )
    raise SkewtreeError(
        f"cost={cost!r} is not known. Give 'balanced', 'equal', a mapping such as "
        "{truth: {prediction: cost}}, or a pandas frame with the truth as its index."
    )


def class_position(label: object, classes: Sequence[Any], option: str) -> int:
    """The class that a user means: the same value, or else the only one spelled like it."""
    label = label.item() if isinstance(label, np.generic) else label
    if label in classes:
        return classes.index(label)
    alike = [i for i, name in enumerate(classes) if _folded(name) == _folded(label)]
    if len(alike) == 1:
        return alike[0]
    raise SkewtreeError(
        f"{option} names the label {label!r}, but the classes are {listing(classes)}."
        f"{suggestion(label, classes)}"
    )


def _folded(label: object) -> str:
    return spelling(label).strip().casefold().removesuffix(".0")
