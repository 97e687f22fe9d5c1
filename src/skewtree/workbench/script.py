"""The Python that makes a tree again. Names and values are written as literals, never as code."""

from collections.abc import Iterator
from typing import Any

import skewtree
from skewtree.estimators.model import Model
from skewtree.methods import METHODS
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.recipes import defaults, keywords
from skewtree.workbench.records import Attempt


def script(attempt: Attempt, model: Model, table: ProjectTable) -> str:
    lines = [
        '"""Rebuilds a tree from the skewtree workbench. Run it in the folder of the table."""\n',
        "import skewtree as st\n",
        *_table(table),
        *_model(attempt, model, table),
        "print(model.describe())",
    ]
    if table.has("held_out"):
        lines += ["rows = part(held_out)", *["del rows['times']"] * bool(table.setup.time)]
        lines += ["print(st.evaluate(model, **rows))"]
    return "\n".join(lines) + "\n"


def _table(table: ProjectTable) -> Iterator[str]:
    setup, roles = table.setup, table.role_columns
    yield f"table = {_call('st.read_table', [table.path.name], setup.reading.given())}"
    yield f"X, y = table.drop(columns={table.roles!r}), table[{setup.target!r}]"
    given = [f"held_out={setup.held_out!r}", f"test={setup.test!r}"]
    dividing = ("counts",) if table.divides_cases else ("groups", "times")
    given += [f"{role}=table[{roles[role]!r}]" for role in dividing if role in roles]
    function = "split_cases" if table.divides_cases else "split_rows"
    yield f"training, held_out, test = st.{function}(y, {', '.join(given)})\n\n"
    yield "def part(chosen):"
    if table.divides_cases:
        yield f"    rows = table.assign(**{{{setup.count!r}: chosen}})[chosen > 0]"
    else:
        yield "    rows = table.iloc[chosen]"
    yield "    return {"
    yield f"        'X': rows[X.columns],\n        'y': rows[{setup.target!r}],"
    for role, name in roles.items():
        column = f"rows[{name!r}]"
        if isinstance(name, dict):
            column = f"{{{', '.join(f'{said!r}: rows[{own!r}]' for said, own in name.items())}}}"
        yield f"        {role!r}: {column},"
    yield "    }\n\n"


def _model(attempt: Attempt, model: Model, table: ProjectTable) -> Iterator[str]:
    if (method := attempt.method) is None:
        yield f"tree = st.load({attempt.source!r})"
    else:
        given = keywords(method, table)
        if "roles" in model.recipe.gaps:
            yield "# Release 0.1.0 fitted this tree, and a fit by a later one may differ."
            if (goal := model.recipe.parameters.get("goal")) != defaults(method.name).get("goal"):
                given["goal"] = goal
        yield f"tree = {_call(f'st.{METHODS[method.name].maker}', [], given)}.fit(**part(training))"
    if attempt.size is not None:
        yield f"tree = tree.with_{model.tree.SIZE_NAME}({attempt.size})"
    if not attempt.editable:
        yield "model = tree.model_\n"
        return
    yield "editor = st.Editor(tree, **part(training))"
    for edit in attempt.edits[: attempt.n_done]:
        yield _call(f"editor.{edit.action}", [edit.node], edit.arguments)
    yield "model = editor.model\n"


def _call(function: str, arguments: list[Any], named: dict[str, Any]) -> str:
    parts = [
        *map(repr, arguments),
        *(f"{n}={'st.' * isinstance(v, skewtree.TestCosts)}{v!r}" for n, v in named.items()),
    ]
    line = f"{function}({', '.join(parts)})"
    return (
        line if len(line) <= 80 else f"{function}(\n" + "".join(f"    {p},\n" for p in parts) + ")"
    )
