"""The options that give the price of mistakes."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import skewtree
from skewtree.runtime.errors import SkewtreeError, listing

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
    cost_file
        A table of prices, with a row for each truth and a column for each prediction, or with the
        columns truth, prediction and cost.
    """

    cost: Cells = None
    costs: str | None = None
    cost_file: Path | None = None

    def given(self) -> Any:
        """The value for a `cost` parameter, or None to keep the default."""
        if sum(map(bool, (self.cost, self.costs, self.cost_file))) > 1:
            raise SkewtreeError("Give only one of --cost, --costs and --cost-file.")
        if self.cost_file:
            return nested(_listed_costs(self.cost_file), f"In {self.cost_file}, the cost")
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


def _listed_costs(path: Path) -> list[tuple[str, str, float]]:
    """The filled cells of a cost file, whether it is a matrix or a list."""
    from skewtree.data.schema import spelling

    try:
        table = skewtree.read_table(
            path, header=True, keep_footer=True, not_na="NA", spellings="keep"
        )
    except SkewtreeError as error:
        raise SkewtreeError(
            f"{error}\nOptions apply to the table, not to --cost-file: correct the file itself."
        ) from error
    names = [name.casefold() for name in table]
    if sorted(names) == ["cost", "prediction", "truth"]:
        table = table.set_axis(names, axis=1)[["truth", "prediction", "cost"]]
    elif len(names) < 2 or names[0].startswith(("pred", "decision")):
        raise SkewtreeError(
            f"{path} must have the true classes in its first column and a column for each "
            f"prediction, but its columns are {listing(table)}."
        )
    else:
        table = (
            table.set_index(table.columns[0]).melt(ignore_index=False).reset_index(names="truth")
        )
    cells = table[table.iloc[:, 2].notna()].itertuples(index=False)
    if not (listed := [(spelling(truth), spelling(said), cost) for truth, said, cost in cells]):
        raise SkewtreeError(f"{path} holds no costs.")
    return listed
