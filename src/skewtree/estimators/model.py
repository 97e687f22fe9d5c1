"""The public `Model`, and the views and exports that it shares with a fitted estimator.

Loading, showing and exporting one import neither scikit-learn nor numba.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import skewtree
from skewtree.data.dask_tables import is_lazy
from skewtree.explanation.reason_lists import ReasonLists
from skewtree.explanation.summary import summary
from skewtree.explanation.text import model_text
from skewtree.model.file import model_from_json, model_json, read_model_file, save
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.options import whole

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.export.checking import Check
    from skewtree.export.documents import Page, Picture

_PMML_REASONS = 4


class Views:
    """The explanations and exports of a model or a fitted estimator.

    Each method imports its module when called, so that none pays for another's libraries.
    """

    @property
    def _fitted(self) -> Model:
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
        """The model's rules as a table.

        Parameters
        ----------
        X, y, sample_weight, counts : optional
            A table to count and measure the rules on, in place of the training rows.
        view : "leaves" or "decisions"
            "decisions" merges leaves that lead to the same decision.

        Returns
        -------
        DataFrame
            One row per rule, with its prediction, the `event_rate` of the class that matters, the
            `saving` over the best other decision and the `cost` if there is a cost matrix, its
            probabilities and counts, and measures such as confidence and lift.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.rules()[["leaf", "prediction", "rows"]]
           leaf prediction  rows
        0     3        bad   306
        1     4        bad   237
        2     2       good   457
        """
        from skewtree.explanation.node_counts import node_counts
        from skewtree.explanation.rules import rule_frame

        return rule_frame(
            self._fitted, node_counts(self._fitted, X, y, sample_weight, counts), view
        )

    def queue(
        self, X: Any, n: int, *, action: Any = None, amount: Any = None, prices: Any = None
    ) -> "pd.DataFrame":
        """A work queue: the `n` rows on which an action is expected to save most.

        Ties go to the row that is likelier to be of the `risk` class, then to the riskier total on
        a scorecard, and then to the earlier row.

        Parameters
        ----------
        X : table
        n : int
        action : optional
            By default the one with a capacity, or else the best for the `risk` class.
        amount : one number per row, optional
            What is at stake if the row is of the `risk` class. That class's prices are multiplied
            by it.
        prices : mapping, optional
            `prices[truth][decision]` has one price for each row, in place of the model's.

        Returns
        -------
        DataFrame
            The columns of `predict_frame`, the `saving` over the row's next best decision, its
            `row` in the table counting from 1, and its `rank`.

        Examples
        --------
        >>> tree = st.TreeClassifier(cost={"bad": {"good": 5}}).fit(X, y)
        >>> tree.queue(X, 3, amount=X["credit_amount"])["rank"].tolist()
        [1, 2, 3]
        """
        from skewtree.model.queue import queued_action, top_rows, with_savings

        model = self._fitted
        if is_lazy(X):
            raise SkewtreeError(
                "queue takes a table in memory. For files of any size, use `skewtree predict "
                "--top`."
            )
        saved = with_savings(model, X, queued_action(model, action), amount, prices)
        return top_rows(model, [saved], n)

    def points(self) -> "pd.DataFrame":
        """A scorecard's points. Its table of totals is in `rules`.

        Returns
        -------
        DataFrame
            One row per band: its `item` and its number in that, its `condition`, its `points`, and
            the training rows in it.

        Examples
        --------
        >>> card = st.ScorecardClassifier(1).fit(X, y)
        >>> card.points()["item"].unique().tolist()
        ['checking_status']
        """
        from skewtree.explanation.card import points_frame

        return points_frame(self._fitted)

    def explain(
        self,
        X: Any,
        *,
        top: int | None = None,
        risk: Any = None,
        both_ways: bool = False,
        codes: Any = None,
        fixed: str | Sequence[str] = (),
    ) -> "pd.DataFrame":
        """Explain the prediction for each row, by the reasons that pushed towards its decision.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.
        top : int, optional
            The most reasons to give for a row; all by default.
        risk : label, optional
            The class whose probability the effects measure. By default it is the model's `risk`.
            With more than two classes and none named or flagged, it is the one predicted.
        both_ways : bool, default=False
            Also give what spoke against the decision, all ranked by the size of their effects.
        codes : DataFrame or mapping, optional
            Your own `code` and `wording` for a `column`, or for a `condition` as a reason words it.
            A mapping takes each column or condition to a code, or to a code and its wording.
        fixed : str or sequence of str, optional
            Columns that a person cannot change, which `other_if` then avoids.

        Returns
        -------
        DataFrame
            Each row's prediction, rule, probabilities and expected costs, its reasons with their
            effects, and what would give it another decision. A scorecard adds each item's points.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.explain(X.head(1), top=1)["reason_1"].tolist()
        ['checking_status in {0<=X<200, <0}']
        """
        from skewtree.explanation.reasons import reason_frame

        return reason_frame(ReasonLists(self._fitted, top, risk, both_ways, codes), X, fixed)

    def _reason_lists(self, reasons: int, codes: Any, to: str = "") -> ReasonLists | None:
        """For an export. A scorecard's PMML always has some."""
        if to == "pmml" and self._fitted.is_scorecard:
            reasons = reasons or _PMML_REASONS
        if not whole({"reasons": reasons}, "reasons", 0):
            if codes is not None:
                raise SkewtreeError("codes need reasons: say how many to give, such as reasons=3.")
            return None
        return ReasonLists(self._fitted, reasons, codes=codes)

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

        Returns
        -------
        Picture
            A `str` with a `save` method.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.to_svg().save("tree.svg")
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
        against: Any = None,
        by: Any = None,
        reference: Any = None,
        about_test: str | None = None,
    ) -> "Page":
        """One self-contained HTML page, as text that shows itself and has a `save` method.

        Parameters
        ----------
        train, test : (X, y), or that and more of the arguments of `fit`, optional
            The rows that the tree was fitted on, and rows that it has not seen. Without `test`,
            the held-out metrics are cross-validated on `train`. Weights, row costs, groups, times
            and counts that the fit had are taken from the columns of `X` with their names.
        title : str, optional
        refits : int, optional
            The number of bootstrap refits. By default it is 3 to 100, by the table's size.
        cv : as in `cross_validate`, optional
            By default five folds, or those that `skewtree fit` was given.
        groups, times, counts : as in `fit`, optional
            Those of `train`.
        against, by, reference : as in `evaluate`, optional
            They belong to the rows of `test`, or without it to those of `train`.
        about_test : str, optional
            Which rows `test` has and how they were used before. The first page says this in place
            of calling them unseen.

        Returns
        -------
        Page
            A `str` with a `save` method.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.report((X, y), refits=3).save("report.html")
        """
        from skewtree.evaluation.review import Review
        from skewtree.report.page import report_page

        roles = {"groups": groups, "times": times, "counts": counts}
        review = Review(against, by, reference)
        return report_page(self._fitted, train, test, title, refits, cv, roles, review, about_test)

    def to_sql(
        self,
        table: str | Sequence[str] = "data",
        dialect: str = "sqlite",
        *,
        prefix: str = "",
        reasons: int = 0,
        codes: Any = None,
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
        reasons : int, default=0
            Also give so many of each row's reasons, as `explain` does.
        codes : optional
            As in `explain`.

        Returns
        -------
        str

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> 'FROM "loans"' in tree.to_sql("loans", "postgresql")
        True
        """
        from skewtree.export.sql import tree_sql

        return tree_sql(self._fitted, table, dialect, prefix, self._reason_lists(reasons, codes))

    def to_python(self, *, reasons: int = 0, codes: Any = None) -> str:
        """The source of a module with `predict(row)` and `score(row)`, and no dependencies.

        Parameters
        ----------
        reasons, codes : optional
            As in `to_sql`.

        Returns
        -------
        str

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> module = {}
        >>> exec(tree.to_python(), module)
        >>> module["predict"](X.iloc[0].to_dict())
        'bad'
        """
        from skewtree.export.python import tree_python

        return tree_python(self._fitted, self._reason_lists(reasons, codes))

    def to_onnx(self) -> bytes:
        """A serialised ONNX model, with an input for each column that the tree uses.

        Returns
        -------
        bytes

        Examples
        --------
        >>> from pathlib import Path
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> size = Path("model.onnx").write_bytes(tree.to_onnx())
        """
        from skewtree.export.onnx import tree_onnx

        return tree_onnx(self._fitted)

    def to_excel(self, rows: int = 1000) -> bytes:
        """An Excel workbook with the rules or the card, and formulas that score pasted rows.

        Parameters
        ----------
        rows : int, default=1000
            How many rows it has formulas for. Its user can fill them further down.

        Returns
        -------
        bytes
            The content of an .xlsx file.

        Examples
        --------
        >>> from pathlib import Path
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> size = Path("model.xlsx").write_bytes(tree.to_excel(rows=50))
        """
        from skewtree.export.excel import workbook

        return workbook(self._fitted, rows)

    def to_pmml(self, *, reasons: int = 0, codes: Any = None) -> str:
        """PMML 4.4: a TreeModel, a RuleSetModel, or a Scorecard with reason codes.

        Parameters
        ----------
        reasons : int, optional
            For a scorecard: how many reason codes to give; four by default.
        codes : optional
            As in `explain`. Without them a reason's code is its condition in words.

        Returns
        -------
        str
            XML, to be saved as UTF-8.

        Examples
        --------
        >>> "<TreeModel" in st.TreeClassifier(max_leaves=3).fit(X, y).to_pmml()
        True
        """
        from skewtree.export.pmml import tree_pmml

        return tree_pmml(self._fitted, self._reason_lists(reasons, codes, "pmml"))

    def to_dot(self) -> str:
        """The tree in Graphviz's DOT language.

        Returns
        -------
        str

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.to_dot().splitlines()[0]
        'digraph tree {'
        """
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
        reasons: int = 0,
        codes: Any = None,
        **options: Any,
    ) -> "Check":
        """Run an export on a table and compare every row with `predict`. True if none differs.

        Parameters
        ----------
        X : table or path, optional
            For SQL it is loaded into a temporary table, as a user of that database would load it.
        to : "sql", "python", "onnx", "excel" or "pmml"
            A workbook needs LibreOffice, and PMML needs Java and the extra `pmml`.
        dialect : "sqlite", "duckdb", "postgresql" or "mysql"
        connection : an open DB-API connection, optional
            Needed for the last two, and with `table`.
        table : str or sequence of str, optional
            In place of `X`, a table or view that the database has. It is only read.
        prefix, reasons, codes : optional
            As in `to_sql`. The reasons are compared with `explain`'s.
        **options
            Those of `read_table`, if `X` is a path.

        Returns
        -------
        Check
            True if no row differs. Its `differing` lists the rows that do, and printing it says
            what was run.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> bool(tree.check_export(X, "sql", "sqlite"))
        True
        """
        from skewtree.export.checking import check_export, check_table

        if (X is None) == (table is None):
            raise SkewtreeError("Give either X, or a `table` of the database with a `connection`.")
        if (lists := self._reason_lists(reasons, codes, to)) and to not in (
            "sql",
            "python",
            "pmml",
        ):
            raise SkewtreeError("Only the SQL, Python and PMML exports take reasons and codes.")
        if table is not None:
            return check_table(self._fitted, to, dialect, connection, table, prefix, lists)
        return check_export(self._fitted, X, to, dialect, connection, prefix, options, lists)


class Model(FittedModel, Views):
    """A fitted tree or rule set, as `load` returns it and as an estimator keeps it in `model_`.

    It is immutable, and has all that is needed to predict on a new table, but no training rows. Get
    one from a fit, `load` or an `Editor`, rather than by calling this class. A rule set's leaves
    are its rules, numbered from 1 in the order in which they are tried.

    Attributes
    ----------
    classes : ndarray
        The labels in sorted order, which is the order of the probabilities. Empty for regression.
    target : str or None
        The name of the target column, if it had one.
    risk : label or None
        The class that matters. None for regression.
    schema : Schema
        The `names` of the training columns, and in `columns` the kind and levels of each.
    tree : Tree
        Arrays indexed by node number, such as `counts`, `values` and `labels`, and the `splits`.
    decisions : ndarray
        What `predict` can return: the actions, or else the classes.
    is_scorecard : bool
    n_questions : int
        Its size in tests: a card's questions, a tree's splits or a rule set's conditions.
    node_predictions : ndarray
        The predicted label or number of each node.
    feature_importances : ndarray
        Each column's share of the criterion's total gain.
    is_regression, is_rule_set : bool
    costs : Costs
        The `kind` of costs, and the `matrix` of true class by predicted class.
    feature_costs : FeatureCosts or None
        What each column costs to measure, if `test_costs` was given.
    rule : DecisionRule
        How probabilities become decisions.
    strict : bool
        Whether a level that training never saw is an error.
    recipe : Recipe
        The `method`, `parameters` and column `roles` of the fit, which `cross_validate` repeats.
    notices : tuple of str
        The warnings that the fit gave.
    stops : dict
        For each limit or pruning rule, the number of leaves at which it stopped growth.
    findings : dict
        The tables behind `pruning_path`, `competition` and `tradeoff`.
    other_sizes : tuple of (Tree, DecisionRule)
        The automatic method's trees of other sizes, which `with_leaves` chooses from.
    edits : tuple of Edit
        What an `Editor` changed, in order.
    locked, overridden : frozenset of int
        The nodes that an `Editor` locked, and the leaves whose decision it set.
    reference : Reference or None
        The training rows' shares in a few bins of each used column, which `monitor` compares with.

    Examples
    --------
    >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
    >>> model
    <Model with 3 leaves, depth 2, for classes ['bad', 'good']>
    >>> model.target, model.risk
    ('class', 'bad')
    """

    def _repr_svg_(self) -> str:
        return str(self.to_svg())

    @property
    def _fitted(self) -> Model:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's file, which later releases can read."""
        state = None if self.recipe.as_saved() is self.recipe else {"recipe": self.recipe}
        return skewtree._unpickled_model, (model_json(self),), state

    def tradeoff(self, X: Any = None, y: Any = None, **options: Any) -> "pd.DataFrame":
        """For an automatic model: the cost and AUC of the best tree of each size.

        Parameters
        ----------
        X, y : optional
            The training table, on which each size is cross-validated. Without it, the held-out
            figures are those that `skewtree fit`, or the estimator's `tradeoff`, left in the model.
        **options
            As in `cross_validate`.

        Returns
        -------
        DataFrame
            As `AutoTreeClassifier.tradeoff` returns it.

        Examples
        --------
        >>> model = st.AutoTreeClassifier(max_leaves=2).fit(X, y).model_
        >>> model.tradeoff(X, y, cv=3)["held_out_cost"].round(1).tolist()
        [0.5, 0.3]
        """
        from skewtree.evaluation.size_costs import with_held_out_sizes
        from skewtree.evaluation.tradeoff import Tradeoff

        self._finding("tradeoff", "the automatic method")
        lines = [] if X is None else skewtree.cross_validate(self, X, y, **options)._sizes
        return Tradeoff(with_held_out_sizes(self, lines).findings["tradeoff"])

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision.

        Returns
        -------
        str

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=2).fit(X[["duration"]], y).model_
        >>> print(model.to_text())
          node   rows  bad  good  P(bad)  decision  condition
             0  1,000  300   700   0.300            all rows
             1    431   89   342   0.207  good      |- duration <= 15.5
             2    569  211   358   0.370  bad       `- duration > 15.5 *
        * Also takes missing values and levels that no branch names.
        """
        return model_text(self)

    def describe(self) -> str:
        """The costs in words, the tree, and why it stopped growing.

        Returns
        -------
        str

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> "Tree for class: 3 leaves, depth 2" in model.describe()
        True
        """
        return summary(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only by a complete one.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.save("model.json")
        """
        save(self, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote. The whole file is validated, and no code in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Examples
    --------
    >>> st.TreeClassifier(max_leaves=3).fit(X, y).save("model.json")
    >>> st.load("model.json").predict(X.head(3)).tolist()
    ['bad', 'bad', 'good']
    """
    return model_from_json(Model, read_model_file(path), str(path))
