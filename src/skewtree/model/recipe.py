"""A model's recipe: everything that is needed, besides the rows, to fit it again.

A cross-validated metric describes a model only if each fold repeats the model's recipe.
"""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from skewtree.data.dask_tables import are_the_same, is_frame, is_lazy
from skewtree.data.dataset import ROLES, Dataset
from skewtree.data.schema import spelling
from skewtree.data.sources import open_source, open_vector
from skewtree.data.target import target_name
from skewtree.runtime.options import Strategy

#: What a recipe can lack. A criterion that is the user's own function is not saved, nor is a search
#: with folds or values that have no short form. Format 1 recorded no roles and no search.
Gap = Literal["criterion", "search", "roles"]


class _Part(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Roles(_Part, frozen=True):
    """The name of the column in each role: None if the role was not given, and "" if unnamed."""

    sample_weight: str | None = None
    #: By predicted class. It is empty if the columns had no names.
    row_costs: dict[str, str] | None = None
    groups: str | None = None
    times: str | None = None
    counts: str | None = None

    @classmethod
    def of(cls, data: Dataset) -> Roles:
        roles = data.roles
        names: dict[str, Any] = {role: _name(given, data) for role, given in roles.items()}
        if isinstance(costs := roles.get("row_costs"), Mapping):
            by_class = {spelling(label): _name(column, data) for label, column in costs.items()}
            are_apart = len(set(by_class.values()) - {""}) == len(by_class)
            names["row_costs"] = by_class if are_apart else {}
        elif costs is not None:
            names["row_costs"] = {}
        return cls(**names)

    @property
    def given(self) -> dict[str, Any]:
        return {role: name for role in ROLES if (name := getattr(self, role)) is not None}


def _name(column: Any, data: Dataset) -> str:
    """The name by which a column can be found again, or "".

    A series that was computed from another, such as `np.log(X["amount"])`, still has that one's
    name, which would find the wrong values. A Dask array's name is that of its tasks.
    """
    if (is_lazy(column) and not is_frame(column)) or not (name := target_name(column)):
        return ""
    if name == target_name(data.y):
        return ""
    if is_lazy(data.X):
        has_namesake = is_frame(data.X) and name in data.X.columns
        return "" if has_namesake and not are_the_same(data.X[name], column) else name
    if name not in ((source := open_source(data.X)).names or ()):
        return name
    own, namesake = open_vector(column, name), source.column((source.names or []).index(name))
    same_levels = list(own.levels) == list(namesake.levels)
    return name if same_levels and np.array_equal(own.values, namesake.values) else ""


class Search(_Part, frozen=True):
    """The call of `tune` that chose some of the parameters."""

    grid: list[dict[str, list[Any]]]
    cv: str
    by: str
    seed: int


class Recipe(_Part, frozen=True):
    """The method, parameters and column roles of a fit."""

    #: A name in `skewtree.methods`.
    method: str
    #: Those that `skewtree.parameters` marks as recorded, with strategies in their short forms.
    parameters: dict[str, Any]
    roles: Roles = Roles()
    #: The exponents of the test costs. The costs themselves are stored in the model.
    exponents: tuple[float, ...] = ()
    search: Search | None = None
    #: The folds of the estimate that the `fit` or `tune` command printed, if not the default.
    cv: str | None = None
    #: Whether an `Editor` changed or recounted the tree, which no refit would repeat.
    edited: bool = False
    gaps: tuple[Gap, ...] = ()

    @property
    def seed(self) -> Any:
        """The seed of its cross-validation folds."""
        return self.search.seed if self.search else self.parameters.get("random_state", 0)

    def changed(self, **parameters: Any) -> Recipe:
        """A copy with these parameters fixed, so that a repeated search no longer varies them."""
        search = self.search
        if search and any(part.keys() & parameters for part in search.grid):
            grid = [{k: v for k, v in part.items() if k not in parameters} for part in search.grid]
            search = replace(search, grid=grid) if any(grid) else None
        return replace(self, parameters=self.parameters | parameters, search=search)

    def as_saved(self) -> Recipe:
        """The recipe for a file, which holds only the name of a user's own criterion function."""
        named = _with_names(self.parameters)
        if named == self.parameters:
            return self
        return replace(self, parameters=named, gaps=(*self.gaps, "criterion"))


def _with_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_names(each) for name, each in value.items()}
    return str(value) if isinstance(value, Strategy) else value
