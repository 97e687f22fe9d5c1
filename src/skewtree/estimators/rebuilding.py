"""The estimator that a model's recipe describes, and the columns that it was given."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skewtree.costs.testing import TestCosts
from skewtree.data.dataset import Dataset
from skewtree.data.lazy import is_lazy
from skewtree.data.sources import open_source
from skewtree.estimators.modelling import ModelEstimator
from skewtree.methods import METHODS
from skewtree.model.fitted import Model
from skewtree.runtime.errors import SkewtreeError, listing

#: Each role in words, with its option on the command line.
ROLE_WORDS = {
    "sample_weight": "weights (sample_weight, --weight)",
    "row_costs": "per-row costs (row_costs, --row-cost)",
    "groups": "groups (--group)",
    "times": "times (--time)",
    "counts": "counts (--count)",
}


def estimator_of(model: Model, columns: list[str] | None = None) -> ModelEstimator:
    """For a table with these of the model's columns, or all of them."""
    recipe, classes = model.recipe, model.classes.tolist()
    method, columns = METHODS.get(recipe.method), columns or model.schema.names
    if method is None or method.kind == "baseline":
        raise SkewtreeError(
            f"The model's method, {recipe.method!r}, is not one that can be fitted."
        )
    if "criterion" in recipe.gaps:
        raise SkewtreeError(
            "The model's criterion was a function of your own, which a file does not hold. Use "
            "the fitted estimator, or fit it again."
        )
    is_priced = model.costs.kind in ("matrix", "rows")
    given = {
        "cost": pd.DataFrame(model.costs.matrix, classes, classes)
        if is_priced
        else model.costs.kind,
        "unseen": "error" if model.strict else "default",
        "test_costs": _test_costs(model, columns),
        "column_kinds": {each.name: each for each in model.schema.columns if each.name in columns},
    }
    if model.costs.kind == "rows" and model.tariff is None:  # which the row costs replace
        given["cost"] = "balanced"
    known = method.parameters
    if unknown := recipe.parameters.keys() - known:
        raise SkewtreeError(
            f"The model's recipe has {listing(sorted(unknown))}, which its method lacks."
        )
    return method.constructor(**{k: v for k, v in given.items() if k in known} | recipe.parameters)


def with_recorded_roles(model: Model, data: Dataset) -> tuple[Dataset, list[str]]:
    """The data with the roles that the fit had, from the columns of `X` that have their names.

    Any that are neither given nor there are listed, in words.
    """
    names = [] if is_lazy(data.X) else open_source(data.X).names or []
    found, lacking = {}, []
    for role, recorded in model.recipe.roles.given.items():
        wanted = list(recorded.values()) if isinstance(recorded, dict) else [recorded]
        if role in data.roles:
            continue
        if not (wanted and all(wanted)):
            lacking.append(ROLE_WORDS[role])
        elif not set(wanted) <= set(names):
            lacking.append(f"{ROLE_WORDS[role]} from {listing(wanted)}")
        else:
            frame = _frame(data.X)
            columns = [frame[:, names.index(name)].to_native() for name in wanted]
            by_class = isinstance(recorded, dict)
            found[role] = dict(zip(recorded, columns, strict=True)) if by_class else columns[0]
    return data._replace(**found), lacking


def own_columns(model: Model, X: Any) -> Any:
    """Without columns that the tree never had, such as the target, which a refit would seize on."""
    names = open_source(X).names
    if names is None or not model.schema.named or names == model.schema.names:
        return X
    wanted = [model.schema.columns[i].name for i in model.schema.usable]
    if absent := [name for name in wanted if name not in names]:
        raise SkewtreeError(f"The training table lacks columns of the model: {listing(absent)}.")
    return _frame(X)[:, [names.index(n) for n in model.schema.names if n in names]].to_native()


def _frame(X: Any) -> Any:
    return nw.from_native(pd.DataFrame(X) if isinstance(X, dict) else X, eager_only=True)


def _test_costs(model: Model, columns: list[str]) -> TestCosts | None:
    if model.tariff is None:
        return None
    table = pd.DataFrame(dict(zip(("cost", "discounted_cost", "group"), model.tariff, strict=True)))
    table = table.assign(feature=model.schema.names).replace({"group": {-1: np.nan}})
    return TestCosts.from_table(
        table[table["feature"].isin(columns)], model.recipe.exponents or None
    )
