"""The public `Model`, and the views and exports that it shares with a fitted estimator.

Loading, showing and exporting one import neither scikit-learn nor numba.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import skewtree
from skewtree.model.file import model_from_json, model_json, read_model_file, save
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.export.checking import Check
    from skewtree.export.documents import Page, Picture


class Views:
    """Each imports its module on first use, so that none waits for another's libraries."""

    @property
    def _fitted(self) -> "Model":
        raise NotImplementedError

    def rules(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        counts: Any = None,
        view: str = "leaves",
    ) -> "pd.DataFrame":
        """A line per rule, with its prediction, probabilities, counts and measures.

        Parameters
        ----------
        X, y, sample_weight, counts : optional
            A table to count and measure the rules on, in place of the training rows.
        view : "leaves" or "decisions"
            "decisions" merges leaves that lead to the same action.
        """
        from skewtree.explanation.node_counts import node_counts
        from skewtree.explanation.rules import rule_frame

        return rule_frame(
            self._fitted, node_counts(self._fitted, X, y, sample_weight, counts), view
        )

    def explain(self, X: Any, *, top: int | None = None, risk: Any = None) -> "pd.DataFrame":
        """A line per row: its rule, probabilities, expected costs, reasons and nearest way out.

        Parameters
        ----------
        X : table
        top : int, optional
            The most reasons to give for a row; all by default.
        risk : label, optional
            The class whose probability the effects measure. By default it is the model's `risk`.
            With more than two classes and none named or flagged, it is the one predicted.
        """
        from skewtree.explanation.reasons import reason_frame

        return reason_frame(self._fitted, X, top, risk)

    def to_svg(
        self,
        X: Any = None,
        y: Any = None,
        *,
        counts: Any = None,
        view: str = "leaves",
        max_leaves: int | None = 32,
        root: int = 0,
    ) -> "Picture":
        """The tree as SVG text, which shows itself in a notebook and can `save` SVG or PNG.

        Parameters
        ----------
        X, y, counts : optional
            A table whose counts are shown in place of the training rows'.
        view : "leaves" or "decisions"
            "decisions" folds each branch that has one decision throughout.
        max_leaves : int or None, default=32
            Beyond this, the branches with the fewest rows are folded.
        root : int, default=0
            The node to start from, such as one that was folded.
        """
        from skewtree.explanation.node_counts import node_counts
        from skewtree.export.svg import tree_svg

        return tree_svg(
            self._fitted, node_counts(self._fitted, X, y, counts=counts), view, max_leaves, root
        )

    def report(
        self,
        train: Any = None,
        test: Any = None,
        *,
        title: str | None = None,
        refits: int | None = None,
        cv: Any = None,
        groups: Any = None,
        times: Any = None,
        counts: Any = None,
    ) -> "Page":
        """One self-contained HTML page, as text that shows itself and has a `save` method.

        Parameters
        ----------
        train, test : (X, y), or that and more of the arguments of `fit`, optional
            The rows that the tree was fitted on, and rows that it has not seen. Without `test`,
            the held-out figures are cross-validated on `train`. Weights, row costs, groups, times
            and counts that the fit had are taken from the columns of `X` with their names.
        title : str, optional
        refits : int, optional
            The number of bootstrap refits. By default it is 3 to 100, by the table's size.
        cv : as in `cross_validate`, optional
            By default five folds, or those that `skewtree fit` was given.
        groups, times, counts : as in `fit`, optional
            Those of `train`.
        """
        from skewtree.report.page import report_page

        roles = {"groups": groups, "times": times, "counts": counts}
        return report_page(self._fitted, train, test, title, refits, cv, roles)

    def to_sql(
        self, table: str | Sequence[str] = "data", dialect: str = "sqlite", *, prefix: str = ""
    ) -> str:
        """A query for all of a table's columns, with the leaf, prediction and probabilities.

        Parameters
        ----------
        table : str or sequence of str
            Such as "loans" or "risk.loans". Give a sequence of parts if one holds a dot.
        dialect : str, default="sqlite"
            "sqlite", "duckdb", "postgresql", "mysql", "sqlserver", "bigquery", "snowflake" or
            "spark".
        prefix : str, optional
            Goes before the names of the new columns.
        """
        from skewtree.export.sql import tree_sql

        return tree_sql(self._fitted, table, dialect, prefix)

    def to_python(self) -> str:
        """The source of a module with `predict(row)` and `score(row)`, and no dependencies."""
        from skewtree.export.python import tree_python

        return tree_python(self._fitted)

    def to_onnx(self) -> bytes:
        """A serialised ONNX model, with an input for each column that the tree uses."""
        from skewtree.export.onnx import tree_onnx

        return tree_onnx(self._fitted)

    def to_dot(self) -> str:
        """The tree in Graphviz's language."""
        from skewtree.export.dot import tree_dot

        return tree_dot(self._fitted)

    def check_export(
        self,
        X: Any = None,
        to: str = "sql",
        dialect: str = "sqlite",
        *,
        connection: Any = None,
        table: str | Sequence[str] | None = None,
        prefix: str = "",
        **options: Any,
    ) -> "Check":
        """Run an export on a table and compare every row with `predict`. True if none differs.

        Parameters
        ----------
        X : table or path, optional
            For SQL it is loaded into a temporary table, as a user of that database would load it.
        to : "sql", "python" or "onnx"
        dialect : "sqlite", "duckdb", "postgresql" or "mysql"
        connection : an open DB-API connection, optional
            Needed for the last two, and with `table`.
        table : str or sequence of str, optional
            In place of `X`, a table or view that the database has. It is only read.
        prefix : str, optional
            As in `to_sql`.
        **options
            Those of `read_table`, if `X` is a path.
        """
        from skewtree.export.checking import check_export, check_table

        if (X is None) == (table is None):
            raise SkewtreeError("Give either X, or a `table` of the database with a `connection`.")
        if table is not None:
            return check_table(self._fitted, to, dialect, connection, table, prefix)
        return check_export(self._fitted, X, to, dialect, connection, prefix, options)


class Model(FittedModel, Views):
    """A fitted tree or rule set, as `load` gives it and as an estimator keeps it in `model_`."""

    def _repr_svg_(self) -> str:
        return str(self.to_svg())

    @property
    def _fitted(self) -> "Model":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's file, which later releases can read."""
        state = None if self.recipe.as_saved() is self.recipe else {"recipe": self.recipe}
        return skewtree._unpickled_model, (model_json(self),), state

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision."""
        from skewtree.explanation.text import model_text

        return model_text(self)

    def describe(self) -> str:
        """The costs in words, the tree, and why it stopped growing."""
        from skewtree.explanation.summary import summary

        return summary(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only by a complete one."""
        save(self, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote, checking all of it."""
    return model_from_json(Model, read_model_file(path), str(path))
