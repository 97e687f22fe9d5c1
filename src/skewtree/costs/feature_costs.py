"""Test costs: the price of finding out a column's value."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from skewtree.data.encoding import column_position
from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.pickling import PickledByPublicName
from skewtree.tree.card import Scorecard
from skewtree.tree.structure import Tree

#: The exponents among which CC-C4.5 holds its competition.
COMPETITION = tuple(step / 4 for step in range(-16, 1))


@dataclasses.dataclass(frozen=True)
class TestCosts(PickledByPublicName):
    """What each column costs to measure, in the unit of the error costs.

    Parameters
    ----------
    prices : mapping from column to price
        A column that is not listed is free.
    groups : mapping from column to the name of a group, optional
    discounted : mapping from column to price, optional
        What a test costs once another of its group has been paid for.
    exponent : float or sequence of floats, optional
        A split's score is multiplied by its price to this power, which is at most 0. With several,
        a tree is grown for each, and the cheapest on the training rows is kept. By default it
        is -1, except that the preset `cc45` tries -4, -3.75, ..., 0.

    Examples
    --------
    >>> tests = st.TestCosts({"checking_status": 0.05, "savings_status": 2})
    >>> cost = {"bad": {"good": 5}, "good": {"bad": 1}}
    >>> tree = st.TreeClassifier(cost=cost, test_costs=tests, max_leaves=4)
    >>> tree.fit(X, y).get_n_leaves()
    4
    """

    __test__ = False  # pytest would take it for a test class

    prices: Mapping[Any, float]
    groups: Mapping[Any, Any] = dataclasses.field(default_factory=dict)
    discounted: Mapping[Any, float] = dataclasses.field(default_factory=dict)
    exponent: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        for name in ("prices", "groups", "discounted"):
            if not isinstance(getattr(self, name), Mapping):
                raise SkewtreeError(f"The test {name} must be a mapping by column.")
        for column, price in (*self.prices.items(), *self.discounted.items()):
            if not isinstance(price, Real) or not 0 <= float(price) < inf:
                raise SkewtreeError(
                    f"The price of {column!r} must be a number of at least 0, not {price!r}."
                )
        for column, group in self.groups.items():
            if not _is_name(group):
                raise SkewtreeError(f"The group of {column!r} must be one name, not {group!r}.")
        for column, price in self.discounted.items():
            if price > self.prices.get(column, 0):
                raise SkewtreeError(f"The discounted price of {column!r} is above its full price.")
            if price < self.prices.get(column, 0) and column not in self.groups:
                raise SkewtreeError(
                    f"{column!r} has a discounted price but no group, so it would never apply. "
                    "Give it a group."
                )
        if not self.exponents or not all(
            isinstance(e, Real) and -100 <= float(e) <= 0 for e in self.exponents
        ):
            raise SkewtreeError(
                f"The test-cost exponent must lie between -100 and 0, not {self.exponent!r}."
            )

    @property
    def exponents(self) -> tuple[Any, ...]:
        """The exponents to try: the one or several that were given, or else -1."""
        return tuple(
            np.ravel(np.array(-1.0 if self.exponent is None else self.exponent, dtype=object))
        )

    @classmethod
    def from_table(cls, table: Any, exponent: float | Sequence[float] | None = None) -> Self:
        """Test costs from a table with a row for each priced column.

        Parameters
        ----------
        table : DataFrame
            With the columns `feature` and `cost`, and optionally `group` and `discounted_cost`.
        exponent : float or sequence of floats, optional
            As in `TestCosts`.

        Returns
        -------
        TestCosts

        Examples
        --------
        >>> import pandas as pd
        >>> table = pd.DataFrame({"feature": ["age", "job"], "cost": [1.0, 2.5]})
        >>> st.TestCosts.from_table(table).prices
        {'age': 1.0, 'job': 2.5}
        """
        import narwhals.stable.v2 as nw

        table = nw.from_native(table, eager_only=True).to_pandas()
        table = table.rename(columns=lambda name: str(name).strip().lower().replace(" ", "_"))
        known = ["feature", "cost", "group", "discounted_cost"]
        if not {"feature", "cost"} <= set(table.columns):
            raise SkewtreeError(
                f"A table of test costs needs the columns {listing(known[:2])}, and may have "
                f"{listing(known[2:])}. This one has {listing(table.columns)}."
            )
        if several := [feature for feature in table["feature"] if not _is_name(feature)]:
            raise SkewtreeError(f"A line of test costs prices one column, not {several[0]!r}.")
        table = table.reindex(columns=known).set_index("feature")
        if not table.index.is_unique:
            raise SkewtreeError(
                f"The test costs price {listing(table.index[table.index.duplicated()])} twice."
            )
        optional = (table[name].dropna().to_dict() for name in known[2:])
        return cls(table["cost"].to_dict(), *optional, exponent=exponent)  # type: ignore[misc]


def by_position(tests: TestCosts, names: Sequence[str]) -> FeatureCosts:
    """The tests' prices, with an entry for each of these columns."""

    def spread(given: Mapping[Any, Any], start: Any) -> Any:
        values = list(start)
        for column, value in given.items():
            values[column_position(column, names, "test_costs")] = value
        return values

    prices = spread(tests.prices, [0.0] * len(names))
    numbers = {group: number for number, group in enumerate(dict.fromkeys(tests.groups.values()))}
    groups = spread(
        {column: numbers[group] for column, group in tests.groups.items()}, [-1] * len(names)
    )
    return FeatureCosts(
        np.array(prices, dtype=float),
        np.array(spread(tests.discounted, prices), dtype=float),
        np.array(groups),
    )


def _is_name(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Collection)


def parse_test_costs(given: Any) -> TestCosts | None:
    if given is None or isinstance(given, TestCosts):
        return given
    if hasattr(given, "columns"):
        return TestCosts.from_table(given)
    if hasattr(given, "items"):  # a mapping or a pandas series
        return TestCosts(dict(given.items()))
    raise SkewtreeError(
        "test_costs must be a mapping from columns to prices, a TestCosts object, or a table such "
        f"as skewtree.read_table gives for a file of them, not {given!r}."
    )


class FeatureCosts(NamedTuple):
    """Test costs with an entry for each column of the schema."""

    prices: Floats
    discounted: Floats
    #: -1 for none.
    groups: Integers

    def after(self, paid: Collection[int]) -> Floats:
        """What each column costs a row that has already paid for these."""
        listed = list(paid)
        shared: Flags = (self.groups >= 0) & (self.groups[:, None] == self.groups[listed]).any(
            axis=1
        )
        prices = np.where(shared, self.discounted, self.prices)
        prices[listed] = 0
        return prices

    def added(self, paid: Collection[int], columns: Sequence[int]) -> float:
        """What it costs to go on to test these columns, in this order."""
        return sum(
            float(self.after([*paid, *columns[:i]])[column]) for i, column in enumerate(columns)
        )

    def factors(self, prices: Floats, exponent: float) -> Floats:
        """What scores are multiplied by. The cheapest priced test counts 1, as does a free one."""
        cheapest = self.prices[self.prices > 0].min(initial=inf)
        return np.maximum(prices / cheapest, 1) ** exponent

    def path_costs(self, tree: Tree) -> Floats:
        """What a row has paid by the time that it reaches each node."""
        if isinstance(tree, Scorecard):  # every row answers all of it
            return self.added((), tree.used_columns) * (np.arange(len(tree)) > 0)
        costs, paid = np.zeros(len(tree)), {0: frozenset[int]()}
        for node in reversed(tree.bottom_up()):
            split = tree.splits[node]
            assert split is not None
            costs[tree.children(node)] = costs[node] + self.added(paid[node], split.columns)
            paid |= dict.fromkeys(tree.children(node), paid[node].union(split.columns))
        return costs
