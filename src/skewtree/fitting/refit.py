"""The estimator that a model's recipe describes, with its costs and columns."""

import numpy as np
import pandas as pd

from skewtree.costs.feature_costs import TestCosts
from skewtree.fitting.estimator import Estimator
from skewtree.methods import METHODS
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError, listing


def estimator_of(model: FittedModel, columns: list[str] | None = None) -> Estimator:
    """An unfitted estimator that repeats the recipe, on these of the model's columns or on all."""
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
        "cost": pd.DataFrame(model.costs.matrix, classes, model.decisions.tolist())
        if is_priced
        else model.costs.kind,
        "actions": list(model.costs.actions) or None,
        "unseen": "error" if model.strict else "default",
        "test_costs": _test_costs(model, columns),
        "column_kinds": {each.name: each for each in model.schema.columns if each.name in columns},
    }
    if model.costs.kind == "rows" and model.feature_costs is None:  # which the row costs replace
        given["cost"] = "balanced"
    known = method.parameters
    if unknown := recipe.parameters.keys() - known:
        raise SkewtreeError(
            f"The model's recipe has {listing(sorted(unknown))}, which its method lacks."
        )
    return method.constructor(**{k: v for k, v in given.items() if k in known} | recipe.parameters)


def _test_costs(model: FittedModel, columns: list[str]) -> TestCosts | None:
    if model.feature_costs is None:
        return None
    table = pd.DataFrame(
        dict(zip(("cost", "discounted_cost", "group"), model.feature_costs, strict=True))
    )
    table = table.assign(feature=model.schema.names).replace({"group": {-1: np.nan}})
    return TestCosts.from_table(
        table[table["feature"].isin(columns)], model.recipe.exponents or None
    )
