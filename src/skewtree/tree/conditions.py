"""What a node asks of a row. Columns and levels are positions in the schema."""

from msgspec import Struct


class Threshold(Struct, frozen=True):
    """Branch 0 takes values up to and including `value`; branch 1 takes the rest."""

    column: int
    value: float


class Levels(Struct, frozen=True):
    """Branch `i` takes the levels in `groups[i]`. A level in no group gives no answer.

    A group is empty if its branch is only for missing values.
    """

    column: int
    groups: tuple[tuple[int, ...], ...]


class IsMissing(Struct, frozen=True):
    """Branch 0 takes rows that have a value; branch 1 takes those that do not."""

    column: int


class Linear(Struct, frozen=True):
    """A threshold on a weighted sum, added from left to right in float64.

    The sum is missing if any of its columns is.
    """

    columns: tuple[int, ...]
    coefficients: tuple[float, ...]
    value: float


Condition = Threshold | Levels | IsMissing | Linear


class Surrogate(Struct, frozen=True):
    """A two-way condition that stands in for another; `flipped` swaps its branches."""

    condition: Threshold | Levels
    flipped: bool = False


class Split(Struct, frozen=True):
    """A condition, and what happens to rows for which it has no answer.

    A level that the condition does not list follows the branch with the most training weight.
    A missing value follows the first of these that applies: the first surrogate with an answer;
    every branch at once, by their shares of the weight, if `spread`; the branch `missing`; the
    branch with the most weight.
    """

    condition: Condition
    missing: int | None = None
    surrogates: tuple[Surrogate, ...] = ()
    spread: bool = False

    @property
    def n_branches(self) -> int:
        return len(self.condition.groups) if type(self.condition) is Levels else 2

    @property
    def orders_values(self) -> bool:
        """False if it asks only whether there is a value."""
        return not isinstance(self.condition, IsMissing)

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns that the condition reads; surrogates may read others."""
        condition = self.condition
        return condition.columns if isinstance(condition, Linear) else (condition.column,)
