"""`FittedModel`: a fitted tree or rule set with its schema and costs, and prediction with it.

Importing this loads none of pandas, scikit-learn and numba. The public `Model` adds the views and
exports. The functions below are for the other packages, and are not part of that public class.
"""

import dataclasses
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skewtree.costs.feature_costs import FeatureCosts
from skewtree.costs.matrix import Costs, risk_class
from skewtree.data.dask_tables import is_lazy, map_rows, only_used
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.schema import Level, Schema, spelling
from skewtree.data.table import Table
from skewtree.model.format import Edit, Reference
from skewtree.model.next_test import NextTest, next_tests, one_row
from skewtree.model.recipe import Recipe
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.options import whole
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import OneLevel, RuleList, columns_of
from skewtree.tree.structure import DecisionRule, Tree

if TYPE_CHECKING:
    import pandas as pd

    from skewtree.tree.prediction import Reach
    from skewtree.tree.routing import Router


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A tree or a rule set, with everything needed to use it on a new table, and no training rows.

    A rule set's leaves are its rules, numbered from 1 in the order in which they are tried.
    """

    #: A `RuleList` if `is_rule_set`.
    tree: Tree
    schema: Schema
    #: The labels in sorted order, which is the order of the probabilities. Empty for regression.
    classes: Array
    #: The name of the target, if it had one.
    target: str | None
    costs: Costs
    rule: DecisionRule
    #: Whether a level that training never saw is an error.
    strict: bool
    #: How it was fitted. Reports and edits use this, and prediction does not.
    recipe: Recipe
    #: For each limit or pruning rule, the number of leaves at which it stopped growth.
    stops: dict[str, int]
    notices: tuple[str, ...]
    feature_costs: FeatureCosts | None = None
    #: Tables that the fit produced, such as the pruning path.
    findings: dict[str, list[dict[str, float]]] = dataclasses.field(default_factory=dict)
    #: The automatic method's best trees with other numbers of leaves, each with its rule.
    other_sizes: tuple[tuple[Tree, DecisionRule], ...] = ()
    #: The edits that were made, the locked nodes, and the leaves whose decision was set by hand.
    edits: tuple[Edit, ...] = ()
    locked: frozenset[int] = frozenset()
    overridden: frozenset[int] = frozenset()
    #: How the training rows were spread over the used columns. Files of format 1 lack it.
    reference: Reference | None = None

    def __repr__(self) -> str:
        kind = "regression" if self.is_regression else f"classes {self.classes.tolist()}"
        return f"<Model with {size_words(self)}, for {kind}>"

    @cached_property
    def _router(self) -> "Router":
        from skewtree.tree.routing import Router

        return Router(self.tree)

    @property
    def is_regression(self) -> bool:
        """Whether it predicts a number rather than a class."""
        return len(self.classes) == 0

    @property
    def is_rule_set(self) -> bool:
        """Whether it is an ordered list of rules, which has no splits, rather than a tree."""
        return isinstance(self.tree, RuleList)

    @property
    def is_scorecard(self) -> bool:
        """Whether it adds up points. Its leaves are then ranges of the total, from the lowest."""
        return isinstance(self.tree, Scorecard)

    @property
    def n_questions(self) -> int:
        """Its size in tests: a card's questions, a tree's splits or a rule set's conditions."""
        if isinstance(self.tree, RuleList):
            return self.tree.n_conditions
        return self.tree.size if self.is_scorecard else len(self.tree.bottom_up())

    @property
    def risk(self) -> Level | None:
        """The class that matters: given as `risk`, flagged by the decision, or dearest to miss."""
        return None if self.is_regression else self.classes.tolist()[risk_position(self)]

    @cached_property
    def decisions(self) -> Array:
        """What `predict` can return: the actions if it was fitted with any, or else the classes."""
        return np.array(self.costs.actions, dtype=object) if self.costs.actions else self.classes

    @cached_property
    def node_predictions(self) -> Array:
        """The predicted label or number of each node, indexed by the numbers that `apply` gives."""
        return self.tree.values[:, 0] if self.is_regression else self.decisions[self.tree.labels]

    def apply(self, X: Any, n_jobs: int | None = None) -> Integers:
        """The leaf that each row reaches.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.
        n_jobs : int, optional
            Threads; all cores by default.

        Returns
        -------
        ndarray of shape (n_rows,)
            Node numbers, as `to_text` prints them. A row that `missing="fractional"` spreads over
            several leaves gets the one with its largest share.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.apply(X.head(3)).tolist()
        [3, 4, 2]
        """
        if is_lazy(X):
            return self._lazily(self.apply, X, "leaf")
        return reach(self, X, n_jobs).leaves

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        """Predict the class of each row by the model's decision rule, or its number.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.
        n_jobs : int, optional
            Threads; all cores by default.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels have the type that they had in training. For a Dask table, this and the other
            predictions are lazy Dask collections.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.predict(X.head(3)).tolist()
        ['bad', 'bad', 'good']
        """
        if is_lazy(X):
            return self._lazily(self.predict, X, "prediction")
        return self._predictions(reach(self, X, n_jobs))

    def _lazily(self, method: Any, X: Any, name: Any) -> Any:
        """Map a prediction method over a Dask table, with one thread for each partition."""
        used = only_used(X, self.schema, self.tree.used_columns)
        return map_rows(used, partial(method, n_jobs=1), name)

    def _predictions(self, reached: "Reach") -> Array:
        if self.is_regression or not len(reached.spread):
            return reached.mean_of(self.node_predictions)
        return self.classes[reached.labels(self.tree, self.rule)]

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Predict class probabilities. Costs affect the decisions, and not these.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.
        n_jobs : int, optional
            Threads; all cores by default.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes`.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.predict_proba(X.head(2)).round(2).tolist()
        [[0.35, 0.65], [0.56, 0.44]]
        """
        if self.is_regression:
            raise SkewtreeError("A regression tree has no probabilities.")
        if is_lazy(X):
            return self._lazily(self.predict_proba, X, self.classes.tolist())
        return reach(self, X, n_jobs).mean_of(self.tree.values)

    def predict_frame(self, X: Any, n_jobs: int | None = None) -> "pd.DataFrame":
        """Predict decisions, leaves and probabilities together.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.
        n_jobs : int, optional
            Threads; all cores by default.

        Returns
        -------
        DataFrame
            Each row's `prediction`, its `leaf`, and a `p_` column for each class.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.predict_frame(X.head(2)).round(2)
          prediction  leaf  p_bad  p_good
        0        bad     3   0.35    0.65
        1        bad     4   0.56    0.44
        """
        import pandas as pd

        if is_lazy(X):
            return self._lazily(self.predict_frame, X, None)
        columns = prediction_columns(self, reach(self, X, n_jobs))
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def test_costs(self, X: Any) -> Floats:
        """What each row pays for the tests on its path.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.

        Returns
        -------
        ndarray of shape (n_rows,)
            All 0 if the model was fitted without `test_costs`.

        Examples
        --------
        >>> prices = {"cost": {"bad": {"good": 5}}, "test_costs": {"checking_status": 0.01}}
        >>> model = st.TreeClassifier(**prices).fit(X[["checking_status"]], y).model_
        >>> model.test_costs(X.head(2)).tolist()
        [0.01, 0.01]
        """
        paid = (
            np.zeros(len(self.tree))
            if self.feature_costs is None
            else self.feature_costs.path_costs(self.tree)
        )
        return reach(self, X).mean_of(paid)

    def next_test(self, row: Any, unavailable: Any = ()) -> NextTest:
        """Which test to order next for a partly filled row, and what it costs.

        Parameters
        ----------
        row : mapping from column to value
            A column that is absent or empty has not been tested.
        unavailable : str or list of str, optional
            Columns that cannot be measured. They are treated as missing values.

        Returns
        -------
        NextTest
            The `test`, which is None once the row reaches a leaf, and its `cost`; the `node` that
            the row has reached, and the `prediction` if testing stopped there.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.next_test({}).test
        'checking_status'
        """
        return NextTest(
            *self.next_tests(one_row(row, self.schema), unavailable).astype(object).iloc[0]
        )

    def next_tests(self, X: Any, unavailable: Any = ()) -> "pd.DataFrame":
        """`next_test` for each row of a table.

        Parameters
        ----------
        X : table
            A column that is absent, or an empty cell, has not been tested.
        unavailable : str or list of str, optional
            As in `next_test`.

        Returns
        -------
        DataFrame
            With the columns `test`, `cost`, `node` and `prediction`.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.next_tests(X[["age"]].head(2))["test"].tolist()
        ['checking_status', 'checking_status']
        """
        if isinstance(self.tree, OneLevel):
            raise SkewtreeError(
                "A rule set or scorecard puts its columns in no order. Only a tree has a next test."
            )
        return next_tests(self, X, [unavailable] if isinstance(unavailable, str) else unavailable)

    def pruning_path(self) -> "pd.DataFrame":
        """The subtrees that cost-complexity pruning chose among.

        Returns
        -------
        DataFrame
            One row per subtree, with its alpha, leaves and cost.

        Examples
        --------
        >>> model = st.TreeClassifier(pruning="cost_complexity").fit(X, y).model_
        >>> model.pruning_path().columns.tolist()
        ['alpha', 'leaves', 'cost', 'held_out_cost', 'standard_error']
        """
        return self._finding("pruning_path", "pruning='cost_complexity'")

    def competition(self) -> "pd.DataFrame":
        """With test costs: the trees that were grown, one for each exponent of the test cost.

        Returns
        -------
        DataFrame
            One row per exponent, with the cost before and after pruning, and whether it `won`.

        Examples
        --------
        >>> prices = {"cost": {"bad": {"good": 5}}, "test_costs": {"age": 0.01}}
        >>> model = st.TreeClassifier(**prices).fit(X, y).model_
        >>> model.competition()["won"].tolist()
        [True]
        """
        return self._finding("competition", "test_costs")

    def with_leaves(self, leaves: int) -> Self:
        """For an automatic model: the best tree with at most so many leaves, without a refit.

        Parameters
        ----------
        leaves : int

        Returns
        -------
        Model

        Examples
        --------
        >>> st.AutoTreeClassifier().fit(X, y).model_.with_leaves(2).get_n_leaves()
        2
        """
        return self._with_size("leaves", whole({"leaves": leaves}, "leaves", 1))

    def with_questions(self, questions: int) -> Self:
        """For a scorecard: the best card with at most so many questions, without a refit.

        Parameters
        ----------
        questions : int

        Returns
        -------
        Model

        Examples
        --------
        >>> st.ScorecardClassifier().fit(X, y).model_.with_questions(2).n_questions
        2
        """
        return self._with_size("questions", whole({"questions": questions}, "questions", 0))

    def _with_size(self, name: str, size: int) -> Self:
        if name != self.tree.SIZE_NAME:
            raise SkewtreeError(f"This model is sized by its {self.tree.SIZE_NAME}, not by {name}.")
        if self.edits:
            raise SkewtreeError("Another size would lose the model's edits. Resize before editing.")
        self._finding("tradeoff", "the automatic method")
        trees = sorted(((self.tree, self.rule), *self.other_sizes), key=lambda each: each[0].size)
        small_enough = [each for each in trees if each[0].size <= size]
        if not small_enough:
            raise SkewtreeError("The model's file has no smaller tree. Fit it again.")
        tree, rule = small_enough[-1]
        lines = [
            line | {"chosen": line.get(name) == tree.size} for line in self.findings["tradeoff"]
        ]
        return dataclasses.replace(
            self,
            tree=tree,
            rule=rule,
            recipe=self.recipe.changed(**{name: size}),
            other_sizes=tuple(other for other in trees if other[0] is not tree),
            stops={"resized": len(tree.leaves)},
            findings=self.findings | {"tradeoff": lines},
        )

    def _finding(self, name: str, needs: str) -> "pd.DataFrame":
        import pandas as pd

        if name not in self.findings:
            raise SkewtreeError(f"Only a tree fitted with {needs} has a {name.replace('_', ' ')}.")
        return pd.DataFrame(self.findings[name])

    def superclasses(self, node: int) -> tuple[list[Any], list[Any]]:
        """The two groups of classes that a two-way split separates, as in the twoing criterion.

        Parameters
        ----------
        node : int
            Its number, as `to_text` prints it.

        Returns
        -------
        left, right : list of labels
            Each class is on the side where it has the larger share of the mass.

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.superclasses(0)
        (['bad'], ['good'])
        """
        masses = self.tree.weights[self.tree.children(node)] * self.costs.class_costs
        if len(masses) != 2 or isinstance(self.tree, OneLevel):
            raise SkewtreeError(f"Node {node} is not a two-way split.")
        left, right = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
        return self.classes[(left >= right) & (left > 0)].tolist(), self.classes[
            left < right
        ].tolist()

    def get_n_leaves(self) -> int:
        """The number of leaves, or of rules in a rule set.

        Returns
        -------
        int

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.get_n_leaves()
        3
        """
        return len(self.tree.leaves)

    def get_depth(self) -> int:
        """The depth of the deepest leaf, or for a rule set the most conditions in one rule.

        Returns
        -------
        int

        Examples
        --------
        >>> model = st.TreeClassifier(max_leaves=3).fit(X, y).model_
        >>> model.get_depth()
        2
        """
        if isinstance(self.tree, RuleList):
            return max(map(len, self.tree.conditions))
        return int(self.tree.depth[-1])

    @property
    def feature_importances(self) -> Floats:
        """Each column's share of the criterion's total gain; all 0 for a single leaf.

        A rule's gain is the information in its rows' classes, which its conditions share equally.
        On a scorecard, a column's gain is the variance of its points.
        """
        totals = np.zeros(len(self.schema.columns))
        if isinstance(self.tree, RuleList):
            gains = _information(self.tree.weights * self.costs.class_costs).tolist()
            for path, gain in zip(self.tree.conditions, gains, strict=True):
                for columns in map(columns_of, path):
                    totals[columns] += gain / len(path) / len(columns)
        for item in self.tree.items if isinstance(self.tree, Scorecard) else ():
            masses = item.weights @ self.costs.class_costs
            spread = masses @ (item.points - item.points @ masses / (masses.sum() or 1)) ** 2
            totals[item.columns] += spread / len(item.columns)
        for split, gain in zip(self.tree.splits, self.tree.gains.tolist(), strict=True):
            for column in (own := split.columns if split else ()):
                totals[column] += gain / len(own)
        return totals / (totals.sum() or 1)


def given_risk(model: FittedModel) -> int | None:
    """The position of the class that the user gave as `risk`."""
    label = model.recipe.parameters.get("risk")
    return None if label is None else model.classes.tolist().index(label)


def risk_position(model: FittedModel) -> int:
    """The position of the class that matters. For regression, 0: the only column of values."""
    if model.is_regression:
        return 0
    return risk_class(model.costs, model.tree.weights[0], given_risk(model), model.rule.flagged)


def shown_risk(model: FittedModel) -> int | None:
    """`risk_position`, or None if there are over two classes and none is named or flagged."""
    stands_out = len(model.classes) == 2 or given_risk(model) is not None or model.rule.flagged >= 0
    return risk_position(model) if stands_out else None


def size_words(model: FittedModel) -> str:
    if model.is_scorecard:
        columns = counted(len(model.tree.used_columns), "column")
        return f"{counted(model.n_questions, 'question')} on {columns}"
    if isinstance(model.tree, RuleList):
        rules = counted(model.get_n_leaves(), "rule")
        return f"{rules}, {counted(model.tree.n_conditions, 'condition')}"
    return f"{counted(model.get_n_leaves(), 'leaf', 'leaves')}, depth {model.get_depth()}"


def reach(model: FittedModel, X: Any, n_jobs: int | None = None) -> "Reach":
    """The leaves that each row reaches: several, if a missing value spreads it."""
    return route(model, encode_table(model, X, n_jobs), n_jobs)


def encode_table(model: FittedModel, X: Any, n_jobs: int | None = 1) -> Table:
    """Encode the columns that the tree uses, by the model's schema."""
    return encode_for_predicting(
        X, model.schema, model.tree.used_columns, model.strict, "skewtree", n_jobs
    )


def route(model: FittedModel, table: Table, n_jobs: int | None = None) -> "Reach":
    """Send the rows of an encoded table down the tree."""
    from skewtree.tree.prediction import reach as reach_of

    return reach_of(model._router, table, n_jobs)


def output_names(model: FittedModel) -> list[str]:
    probabilities = (f"p_{spelling(label)}" for label in model.classes.tolist())
    return ["prediction", "leaf", *probabilities, *["total"] * model.is_scorecard]


def prediction_columns(model: FittedModel, reached: "Reach") -> dict[str, Any]:
    """The columns of `predict_frame`."""
    probabilities = map(reached.mean_of, model.tree.values.T[: len(model.classes)])
    columns = [model._predictions(reached), reached.leaves, *probabilities]
    columns += [] if reached.totals is None else [reached.totals]
    return dict(zip(output_names(model), columns, strict=True))


def _information(masses: Floats) -> Floats:
    """Each node's mass, times the divergence of its class shares from the root's."""
    expected = np.outer(masses.sum(axis=1), masses[0] / (masses[0].sum() or 1))
    ratios = np.divide(masses, expected, out=np.ones(masses.shape), where=masses * expected > 0)
    return np.maximum((masses * np.log2(ratios)).sum(axis=1), 0)
