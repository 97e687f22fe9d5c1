"""A setup and a method as an estimator, and as the Python that makes the same tree."""

from collections.abc import Callable, Iterator
from typing import Any

import skewtree
from skewtree.data.schema import spelling
from skewtree.methods import METHODS
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.records import Attempt, MethodChoice

#: The methods that the page offers, and the parameters that it may set.
OFFERED = {name: method for name, method in METHODS.items() if method.kind == "tree"}
SETTINGS = {name: parameter for name, parameter in PARAMETERS.items() if parameter.label}


def maker(name: str) -> Callable[..., Any]:
    if name not in OFFERED:
        raise SkewtreeError(f"The method {name!r} is not known. Choose from {listing(OFFERED)}.")
    return OFFERED[name].constructor


def defaults(name: str) -> dict[str, Any]:
    """The parameters that a method has, with its own values."""
    own = maker(name)(**{"test_costs": {}} if name == "cc45" else {}).get_params()
    return {key: own[key] for key in SETTINGS if key in own}


def cost_given(table: ProjectTable) -> Any:
    """The `cost` parameter, without any cells that were typed for another target's classes."""
    setup = table.setup
    if setup.costs != "matrix":
        return setup.costs
    classes = {spelling(label) for label in table.inspection.classes.index.tolist()}
    return {
        truth: {said: cost for said, cost in costs.items() if said in classes}
        for truth, costs in setup.matrix.items()
        if truth in classes
    }


def keywords(method: MethodChoice, table: ProjectTable) -> dict[str, Any]:
    setup, given = table.setup, dict(method.parameters)
    if unknown := (given.keys() | method.grid.keys()) - defaults(method.name).keys():
        raise SkewtreeError(
            f"{METHODS[method.name].title} has no setting {listing(sorted(unknown))}."
        )
    if kinds := {name: kind for name, kind in table.kinds.items() if name not in table.roles}:
        given["column_kinds"] = kinds
    if method.name == "regression":
        return given
    given["cost"] = cost_given(table)
    priced = {n: p for n, p in setup.prices.items() if p.price and n not in table.roles}
    if priced and setup.costs != "matrix":
        raise SkewtreeError(
            "The tests have prices, so mistakes need prices in the same unit. Under Costs, choose "
            "“My own costs”."
        )
    if priced:
        given["test_costs"] = skewtree.TestCosts(
            {name: each.price for name, each in priced.items()},
            {name: each.group for name, each in priced.items() if each.group},
            {name: each.discounted for name, each in priced.items() if each.discounted is not None},
        )
    elif method.name == "cc45":
        raise SkewtreeError("CC-C4.5 weighs the prices of tests. Enter some under Costs.")
    return given


def script(attempt: Attempt, table: ProjectTable) -> str:
    """Python that rebuilds the tree. Names and values are written as literals, never as code."""
    return "\n".join(_lines(attempt, table)) + "\n"


def _lines(attempt: Attempt, table: ProjectTable) -> Iterator[str]:
    setup = attempt.setup
    weighted = ", weights.iloc[{}]" * (setup.weight is not None)
    yield '"""Rebuilds a tree from the skewtree workbench. Run it in the folder of the table."""\n'
    yield "import skewtree as st\n"
    yield f"table = {_call('st.read_table', [table.name], setup.reading.given())}"
    yield f"X, y = table.drop(columns={table.roles!r}), table[{setup.target!r}]"
    if weighted:
        yield f"weights = table[{setup.weight!r}]"
    shares = f"held_out={setup.held_out!r}, test={setup.test!r}"
    yield f"training, held_out, test = st.split_rows(y, {shares})"
    yield f"rows = X.iloc[training], y.iloc[training]{weighted.format('training')}\n"
    if attempt.method is None:
        yield f"tree = st.load({attempt.source!r})"
    else:
        made = _call(
            f"st.{METHODS[attempt.method.name].maker}", [], keywords(attempt.method, table)
        )
        yield f"tree = {made}.fit(*rows)"
    yield "editor = st.Editor(tree, *rows)"
    for edit in attempt.edits[: attempt.n_done]:
        yield _call(f"editor.{edit.action}", [edit.node], edit.arguments)
    yield "model = editor.model\n"
    yield "print(model.describe())"
    if table.has("held_out"):
        weights = ", sample_weight=weights.iloc[held_out]" * bool(weighted)
        yield f"print(st.evaluate(model, X.iloc[held_out], y.iloc[held_out]{weights}))"


def _call(function: str, arguments: list[Any], named: dict[str, Any]) -> str:
    parts = [
        *map(repr, arguments),
        *(f"{n}={'st.' * isinstance(v, skewtree.TestCosts)}{v!r}" for n, v in named.items()),
    ]
    line = f"{function}({', '.join(parts)})"
    return (
        line if len(line) <= 80 else f"{function}(\n" + "".join(f"    {p},\n" for p in parts) + ")"
    )
