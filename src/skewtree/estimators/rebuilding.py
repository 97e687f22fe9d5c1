"""The estimator that a saved model's record describes, and the columns that it had."""

import inspect
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

import skewtree
from skewtree.costs.testing import TestCosts
from skewtree.data.sources import open_source
from skewtree.estimators.base import BaseTree
from skewtree.model.fitted import Model
from skewtree.runtime.errors import SkewtreeError, listing


def estimator_of(model: Model, X: Any, row_costs: Any) -> BaseTree:
    """For a table with some or all of the model's columns."""
    record, name = model.parameters, str(model.parameters.get("estimator"))
    homes = (skewtree, skewtree.baselines)
    kind = next((getattr(home, name) for home in homes if name in home.__all__), None)
    if not (isinstance(kind, type) and issubclass(kind, BaseTree)):
        raise SkewtreeError("The model does not record an estimator that can be fitted again.")
    classes, columns = model.classes.tolist(), open_source(X).names or model.schema.names
    priced = model.costs.kind == "matrix" or (model.costs.kind == "rows" and row_costs is None)
    given = record | {
        "random_state": record.get("seed", 0),
        "cost": pd.DataFrame(model.costs.matrix, classes, classes)
        if priced
        else model.costs.kind.replace("rows", "balanced"),
        "test_costs": _test_costs(model, columns),
        "column_kinds": {
            column.name: list(column.levels) if column.kind == "ordinal" else column.kind
            for column in model.schema.columns
            if column.name in columns
        },
    }
    accepted = inspect.signature(kind).parameters
    return kind(**{key: value for key, value in given.items() if key in accepted})


def own_columns(model: Model, X: Any) -> Any:
    """Without columns that the tree never had, such as the target, which a refit would seize on."""
    names = open_source(X).names
    if names is None or not model.schema.named or names == model.schema.names:
        return X
    wanted = [model.schema.columns[i].name for i in model.schema.usable]
    if absent := [name for name in wanted if name not in names]:
        raise SkewtreeError(f"The training table lacks columns of the model: {listing(absent)}.")
    frame = nw.from_native(pd.DataFrame(X) if isinstance(X, dict) else X, eager_only=True)
    return frame[:, [names.index(name) for name in model.schema.names if name in names]].to_native()


def _test_costs(model: Model, columns: list[str]) -> TestCosts | None:
    if model.tariff is None:
        return None
    table = pd.DataFrame(dict(zip(("cost", "discounted_cost", "group"), model.tariff, strict=True)))
    table = table.assign(feature=model.schema.names).replace({"group": {-1: np.nan}})
    exponents: Any = model.parameters.get("exponents")
    return TestCosts.from_table(table[table["feature"].isin(columns)], exponents)
