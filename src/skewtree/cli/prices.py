"""The options that give the price of mistakes."""

import dataclasses
from typing import Annotated, Any

from cyclopts import Group, Parameter

from skewtree.runtime.errors import SkewtreeError

GROUP = Group("Costs", sort_key=2)
#: Labels and benefits may be negative numbers.
Cells = Annotated[list[tuple[str, str, float]] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class CostOptions:
    """
    Parameters
    ----------
    cost
        `TRUTH PREDICTION COST`, once for each price. Unlisted errors cost 1, and benefits are
        negative.
    costs
        `balanced` (each class counts the same in total) or `equal` (each row does).
    """

    cost: Cells = None
    costs: str | None = None

    def given(self) -> Any:
        """The value for a `cost` parameter, or None to keep the default."""
        if self.cost and self.costs:
            raise SkewtreeError("Give --cost or --costs, not both.")
        return self.costs or nested(self.cost, "--cost")


def nested(
    cells: list[tuple[str, str, float]] | None, option: str
) -> dict[str, dict[str, float]] | None:
    matrix: dict[str, dict[str, float]] = {}
    for truth, prediction, number in cells or ():
        if prediction in matrix.setdefault(truth, {}):
            raise SkewtreeError(f"{option} {truth} {prediction} is given twice.")
        matrix[truth][prediction] = number
    return matrix or None
