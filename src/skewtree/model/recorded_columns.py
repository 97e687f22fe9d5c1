"""Finding a model's feature columns, and its columns of weights and other roles, in a table."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.data.sources import open_source
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError, listing

#: Each role in words, with its option on the command line.
ROLE_WORDS = {
    "sample_weight": "weights (sample_weight, --weight)",
    "row_costs": "per-row costs (row_costs, --row-cost)",
    "groups": "groups (--group)",
    "times": "times (--time)",
    "counts": "counts (--count)",
}


def with_recorded_roles(model: FittedModel, data: Dataset) -> tuple[Dataset, list[str]]:
    """Fill in the roles that the fit had from the columns of `X` with the recorded names.

    Also returns, in words, the roles that are neither given nor found.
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


def own_columns(model: FittedModel, X: Any) -> Any:
    """`X` without columns that the fit never had, such as the target, which a refit would use."""
    names = open_source(X).names
    if names is None or not model.schema.named or names == model.schema.names:
        return X
    wanted = [model.schema.columns[i].name for i in model.schema.usable]
    if absent := [name for name in wanted if name not in names]:
        raise SkewtreeError(f"The training table lacks columns of the model: {listing(absent)}.")
    return _frame(X)[:, [names.index(n) for n in model.schema.names if n in names]].to_native()


def _frame(X: Any) -> Any:
    return nw.from_native(pd.DataFrame(X) if isinstance(X, dict) else X, eager_only=True)
