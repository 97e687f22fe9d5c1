"""The costs of mistakes: a matrix or per-row costs, in numbers and in words."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from skewtree.data.conversion import convert
from skewtree.data.schema import Column, spelling
from skewtree.data.sources import Source, as_array, open_source
from skewtree.data.target import finite_numbers, open_rows
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.errors import SkewtreeError, listing, rows_named, suggestion
from skewtree.tree.wording import quoted

CostKind = Literal["balanced", "equal", "matrix", "rows"]
_LARGEST = 1e60
_MOST_LINES = 12


class UnknownLabel(SkewtreeError):
    """A parameter names a class that the target does not have."""


@dataclasses.dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[truth, prediction]`, and the form in which the user gave it."""

    kind: CostKind
    #: With per-row costs, each class's average row.
    matrix: Floats
    #: The matrix's columns, if they are actions and not the classes.
    actions: tuple[Any, ...] = ()
    #: The decisions that have a capacity, and so cannot be the one decision for every row.
    limited: tuple[int, ...] = ()

    def within(self, capacity: Mapping[Any, float] | None, classes: Sequence[Any]) -> Costs:
        """With the decisions that a `capacity` limits."""
        names = (name for name, share in (capacity or {}).items() if share < 1)
        limited = (decision_position(name, classes, self.actions, "capacity") for name in names)
        return dataclasses.replace(self, limited=tuple(limited))

    def open_totals(self, totals: Floats) -> Floats:
        """The costs of giving every row each decision, with infinity for those that are limited."""
        return np.where(np.isin(np.arange(totals.shape[-1]), self.limited), np.inf, totals)

    @property
    def best(self) -> Floats:
        """For each class, the cost of the right answer, or of its cheapest action."""
        return self.matrix.min(axis=1) if self.actions else self.matrix.diagonal()

    @property
    def regret(self) -> Floats:
        """What each decision costs beyond the best one."""
        return self.matrix - self.best[:, None]

    @property
    def class_costs(self) -> Floats:
        """The mass of one unit of weight in each class."""
        return self.regret.max(axis=1) if self.actions else self.regret.sum(axis=1)

    def by_classes(self) -> Costs:
        """Prices for predicting classes, under which each class matters as much as under these."""
        if not self.actions:
            return self
        others = 1 - np.eye(len(self.matrix))
        return Costs(self.kind, self.class_costs[:, None] * others / max(len(others) - 1, 1))

    def for_weights(self, class_weights: Floats) -> Costs:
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


def resolve_costs(
    cost: Any, classes: Sequence[Any], class_weights: Floats, actions: Sequence[Any] = ()
) -> Costs:
    """The matrix that a `cost` parameter means for these classes, and any actions."""
    if actions:
        return _priced_actions(cost, classes, tuple(actions))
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


def _priced_actions(cost: Any, classes: Sequence[Any], actions: tuple[Any, ...]) -> Costs:
    """Without prices the matrix is of NaN, which only per-row costs can make good."""
    matrix = np.full((len(classes), len(actions)), np.nan)
    if cost is None or isinstance(cost, str):
        return Costs("rows", matrix, actions)
    matrix = labelled_matrix(cost, classes, matrix, "cost", actions)
    if lacking := [(classes[i], actions[j]) for i, j in np.argwhere(np.isnan(matrix))]:
        raise SkewtreeError(
            "With actions, cost must price every action for every class. It lacks "
            f"{listing(lacking)}, each a truth and an action."
        )
    if not np.ptp(matrix, axis=1).any():
        raise SkewtreeError("Under these costs no action costs more than another.")
    return Costs("matrix", matrix, actions)


def require_prices(costs: Costs, row_costs: Any) -> None:
    if row_costs is None and np.isnan(costs.matrix).any():
        raise SkewtreeError("Actions need prices: give cost[truth][action], or row_costs.")


def decision_position(
    label: object, classes: Sequence[Any], actions: Sequence[Any], option: str
) -> int:
    """As `class_position`, but among the actions if there are any."""
    if actions:
        return class_position(label, actions, option, "actions")
    return class_position(label, classes, option)


def labelled_matrix(
    given: Any, classes: Sequence[Any], unlisted: Floats, option: str, actions: Sequence[Any] = ()
) -> Floats:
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
            at = row, decision_position(prediction, classes, actions, option)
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


def class_position(
    label: object, classes: Sequence[Any], option: str, noun: str = "classes"
) -> int:
    """The class that a user means: the same value, or else the only one spelled like it."""
    label = label.item() if isinstance(label, np.generic) else label
    if label in classes:
        return classes.index(label)
    alike = [i for i, name in enumerate(classes) if _folded(name) == _folded(label)]
    if len(alike) == 1:
        return alike[0]
    raise UnknownLabel(
        f"{option} names the label {label!r}, but the {noun} are {listing(classes)}."
        f"{suggestion(label, classes)}"
    )


def _folded(label: object) -> str:
    return spelling(label).strip().casefold().removesuffix(".0")


def encode_row_costs(
    row_costs: Any, classes: Sequence[Any], labels: Array, actions: Sequence[Any] = ()
) -> Floats:
    """A frame or mapping with a column per class or action, or an array with them in order."""
    source, decisions = _cost_source(row_costs, len(labels)), actions or classes
    names = source.names or [str(label) for label in decisions]
    positions = [decision_position(name, classes, actions, "row_costs") for name in names]
    if source.shape[1] != len(decisions) or len(set(positions)) != len(decisions):
        raise SkewtreeError(
            f"row_costs needs one column for each {'action' if actions else 'class'} "
            f"({listing(decisions)}), holding the cost of predicting it, but has "
            f"{source.shape[1]} columns."
        )
    costs = np.empty((len(labels), len(decisions)))
    for i, position in enumerate(positions):
        name = f"row_costs[{names[i]!r}]"
        values = convert(source.column(i), Column(name, "numeric"))
        costs[:, position] = finite_numbers(values, name, len(labels))
    if not actions and (cheaper := (row_regret(costs, labels) < 0).any(axis=1)).any():
        raise SkewtreeError(
            "In row_costs a wrong answer is cheaper than the right one in "
            f"{rows_named(np.flatnonzero(cheaper))}. Each column is the cost of predicting that "
            f"class, in the order {listing(classes)} unless the columns are named."
        )
    return costs


def _cost_source(row_costs: Any, n_rows: int) -> Source:
    """A mapping's columns are matched by position, and a single number stands for every row."""
    if not isinstance(row_costs, Mapping):
        if len(getattr(row_costs, "shape", ())) != 2 and as_array(row_costs).ndim != 2:
            raise SkewtreeError(
                "row_costs must be a table with a column for each class, or a mapping from each "
                "class to the rows' costs of predicting it."
            )
        return open_source(row_costs)
    columns = [
        open_rows([costs] * n_rows if np.isscalar(costs) else costs, f"row_costs[{key!r}]", n_rows)
        for key, costs in row_costs.items()
    ]
    return Source((n_rows, len(columns)), list(map(str, row_costs)), columns.__getitem__)


def row_regret(row_costs: Floats, labels: Array) -> Floats:
    """What each prediction costs beyond the right one."""
    return row_costs - row_costs[np.arange(len(labels)), labels][:, None]


def average_costs(
    row_costs: Floats, labels: Array, weights: Floats, n_classes: int, actions: tuple[Any, ...] = ()
) -> Costs:
    """The matrix that charges each class what its rows cost on average."""
    totals = total_costs(row_costs, labels, weights, n_classes)
    return averaged(totals, np.bincount(labels, weights, n_classes), actions)


def total_costs(row_costs: Floats, labels: Array, weights: Floats, n_classes: int) -> Floats:
    """By truth and decision."""
    return np.array([np.bincount(labels, weights * costs, n_classes) for costs in row_costs.T]).T


def averaged(totals: Floats, class_weights: Floats, actions: tuple[Any, ...] = ()) -> Costs:
    return Costs("rows", totals / np.where(class_weights > 0, class_weights, 1)[:, None], actions)


def risk_class(costs: Costs, class_weights: Floats, named: int | None, flagged: int = -1) -> int:
    """The class that the user `named` or the decision `flagged`, or else the costliest to miss.

    Of classes that cost the same it is the rarest, and then the last.
    """
    if named is not None or flagged >= 0:
        return flagged if named is None else named
    later = -np.arange(len(class_weights))
    return int(np.lexsort((later, class_weights, -costs.class_costs, class_weights == 0))[0])


def amount(value: float) -> str:
    """A cost or a weight, to about four digits, without an exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def cost_sentences(costs: Costs, classes: Sequence[Any]) -> list[str]:
    names = [quoted(label) for label in classes]
    if costs.kind == "equal" or len(classes) == 1:
        return ["Every mistake costs 1."]
    if costs.kind == "balanced":
        each = costs.matrix.max(axis=1)
        base = int(np.argmin(np.where(each > 0, each, np.inf)))
        lines = ["Balanced, as no prices were given: each class counts the same in total."]
        lines += [
            f"Missing a row of {names[i]} counts {each[i] / each[base]:.3g} times as much as "
            f"missing one of {names[base]}."
            for i in np.argsort(-each, kind="stable")
            if i != base
        ]
        return _shortened(lines)
    average = " on average" if costs.kind == "rows" else ""
    usual = 1 - np.eye(len(classes))
    listed = (costs.matrix != usual) | ((usual == 1) & (len(classes) == 2))
    lines = ["Each row has its own costs."] if average else []
    for truth, prediction in sorted(
        np.argwhere(listed).tolist(), key=lambda at: -costs.matrix[*at]
    ):
        price = costs.matrix[truth, prediction]
        effect = f"earns {amount(-price)}" if price < 0 else f"costs {amount(price)}"
        case = "rightly" if truth == prediction else f"when the truth is {names[truth]}"
        lines.append(f"Predicting {names[prediction]} {case} {effect}{average}.")
    if (~listed & (usual == 1)).any():
        return [*_shortened(lines), f"Every {'other ' if lines else ''}mistake costs 1."]
    return _shortened(lines)


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return lines
    return [*lines[:_MOST_LINES], f"({len(lines) - _MOST_LINES} smaller costs are not shown.)"]


def digits_for(scale: float) -> Callable[[float], str]:
    """One number of decimals for all the metrics of this size."""
    if not 1e-9 < scale < 1e15:
        return amount
    return f"{{:z,.{max(0, 2 - int(np.floor(np.log10(scale))))}f}}".format
