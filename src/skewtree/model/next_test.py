"""Which test a partly filled row needs next."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from skewtree.data.encoding import column_position, encode_for_predicting
from skewtree.data.schema import Schema
from skewtree.data.sources import open_source
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.structure import Split

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.model.fitted_model import FittedModel


class NextTest(NamedTuple):
    """The next step for a partly filled row."""

    #: The column to measure, or None if the row already reaches a leaf.
    test: str | None
    #: Its price, given the tests that the row has had.
    cost: float
    #: The node that the row has reached, and the prediction if testing stopped there.
    node: int
    prediction: Any


def one_row(row: Any, schema: Schema) -> dict[str, list[Any]]:
    """A mapping from some columns to values, as a table that has every column."""
    if not hasattr(row, "items") or getattr(row, "ndim", 1) != 1:
        raise SkewtreeError(
            f"next_test takes one row as a mapping from columns to values, not "
            f"{type(row).__name__}. For a table, use the model's next_tests."
        )
    table: dict[str, list[Any]] = {name: [None] for name in schema.names}
    for key, value in row.items():
        name = str(key) if schema.named else schema.names[column_position(key, schema.names, "row")]
        table[name] = [value]
    return table


def next_tests(model: "FittedModel", X: Any, unavailable: Collection[Any]) -> "pd.DataFrame":
    """A `NextTest` for each row. A column that is absent or empty has not been tested."""
    import pandas as pd

    from skewtree.tree.routing import SplitRouter

    schema, tree, source = model.schema, model.tree, open_source(X)
    given = [
        i for i, name in enumerate(schema.names) if source.names is None or name in source.names
    ]
    priced = (
        []
        if model.feature_costs is None
        else np.flatnonzero(model.feature_costs.groups >= 0).tolist()
    )
    read = [
        i
        for i in given
        if schema.columns[i].kind != "ignore" and (i in tree.used_columns or i in priced)
    ]
    table = encode_for_predicting(X, schema, read, model.strict, "the model")
    known = np.zeros((table.n_rows, len(schema.columns)), dtype=bool)
    for column in read:
        known[:, column] = ~np.isnan(table.columns[column])
    settled = known.copy()
    settled[:, [column_position(name, schema.names, "unavailable") for name in unavailable]] = True

    nodes, tests = np.zeros(table.n_rows, dtype=np.int64), np.full(table.n_rows, -1)
    pending = [(0, np.arange(table.n_rows))]
    for node, rows in pending:
        nodes[rows], split = node, tree.splits[node]
        if split is None or not len(rows):
            continue
        for column in reversed(split.columns):
            tests[rows[~settled[rows, column]]] = column
        rows, heaviest = rows[tests[rows] < 0], int(tree.heaviest_branch[node])
        # An unavailable test is routed as a missing value. Where that would spread the row, it
        # takes the heaviest branch.
        branches = SplitRouter(
            Split(split.condition) if split.spread else split, heaviest
        ).branches(table, rows)
        pending += [
            (child, rows[branches == branch]) for branch, child in enumerate(tree.children(node))
        ]

    costs = np.zeros(table.n_rows)
    for row in np.flatnonzero(tests >= 0) if model.feature_costs is not None else ():
        costs[row] = model.feature_costs.after(np.flatnonzero(known[row]).tolist())[tests[row]]  # type: ignore[union-attr]
    names = pd.Series(np.array([*schema.names, None], dtype=object)[tests], dtype=object)
    return pd.DataFrame(
        dict(
            zip(NextTest._fields, (names, costs, nodes, model.node_predictions[nodes]), strict=True)
        )
    )
