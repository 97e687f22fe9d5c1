"""A fitted model: light enough to load, show and export without scikit-learn or numba."""

import dataclasses
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from skewtree.costs.decisions import Rule
from skewtree.costs.matrix import Costs
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.schema import Schema, spelling
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.tree.structure import Tree

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.tree.routing import Router


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tree with everything needed to use it on a new table. It holds no training rows."""

    tree: Tree
    schema: Schema
    #: The labels in sorted order, which is the order of the probabilities.
    classes: Array
    #: The name of the target, if it had one.
    target: str | None
    costs: Costs
    rule: Rule
    #: Whether a level that training never saw is an error.
    strict: bool
    #: How the tree was fitted, in short forms. They are only a record.
    parameters: dict[str, Any]
    #: How many leaves each limit or pruning rule is the reason for.
    stops: dict[str, int]
    notices: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Model with {self.get_n_leaves()} leaves, for classes {self.classes.tolist()}>"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @cached_property
    def _router(self) -> "Router":
        from skewtree.tree.routing import Router

        return Router(self.tree)

    @cached_property
    def _decisions(self) -> Array:
        return self.classes[self.tree.labels]

    def apply(self, X: Any, n_jobs: int | None = None) -> Integers:
        """The number of the leaf that each row reaches, as `to_text` prints it."""
        owner = self.parameters.get("estimator", "the model")
        table = encode_for_predicting(X, self.schema, self.tree.used_columns, self.strict, owner)
        return self._router.descend(table, n_jobs)

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        """The decision for each row, in the labels' own type."""
        return self._decisions.take(self.apply(X, n_jobs))

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        """The probability of each class in `classes`. Costs do not tilt them."""
        return self.tree.values.take(self.apply(X, n_jobs), axis=0)

    def predict_frame(self, X: Any, n_jobs: int | None = None) -> "pd.DataFrame":
        """A line per row, with its `prediction`, its `leaf` and a `p_` column for each class."""
        import pandas as pd

        leaves = self.apply(X, n_jobs)
        columns = {"prediction": self._decisions.take(leaves), "leaf": leaves}
        for label, values in zip(self.classes.tolist(), self.tree.values.T, strict=True):
            columns[f"p_{spelling(label)}"] = values.take(leaves)
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def get_n_leaves(self) -> int:
        return len(self.tree.leaves)

    def get_depth(self) -> int:
        return int(self.tree.depth[-1])

    @property
    def feature_importances(self) -> Floats:
        """Each column's share of the criterion's total gain; all 0 for a single leaf."""
        totals = np.zeros(len(self.schema.columns))
        for split, gain in zip(self.tree.splits, self.tree.gains.tolist(), strict=True):
            if split is not None:
                totals[list(split.columns)] += gain / len(split.columns)
        return totals / (totals.sum() or 1)

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision."""
        from skewtree.export.text import tree_text

        return tree_text(self.tree, self.schema, self.classes.tolist())

    def describe(self) -> str:
        """The costs in words, the tree, and why it stopped growing."""
        from skewtree.model.summary import summary

        return summary(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only by a complete one."""
        from skewtree.model.file import save

        save(self, path)
