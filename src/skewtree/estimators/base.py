"""Estimators whose fit is a `Model`: a tree or a rule set that can be shown, saved and exported."""

import dataclasses
import os
from typing import Any

import numpy as np
import pandas as pd

from skewtree.auto.policies import with_policy
from skewtree.auto.sizes import training_cost
from skewtree.costs import parse_decision
from skewtree.costs.actions import capacities
from skewtree.costs.decisions import RecallFloor
from skewtree.costs.matrix import amount
from skewtree.criteria import Custom
from skewtree.data.dataset import Dataset
from skewtree.data.schema import spelling
from skewtree.estimators.model import Model, Views
from skewtree.fitting.estimator import Estimator
from skewtree.fitting.leaks import leak_notices
from skewtree.fitting.prepare import Prepared
from skewtree.fitting.reference import reference_for
from skewtree.growth.fit import FitResult, learn
from skewtree.growth.settings import Settings
from skewtree.model.next_test import NextTest
from skewtree.model.recipe import Recipe, Roles
from skewtree.parameters import PARAMETERS
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import counted, notify
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import TIE

#: With fewer rows than this, the rows alone are too few to show much.
_FEW_ROWS = 200


class ModelEstimator(Views, Estimator):
    """An estimator with a `model_`. It grows one greedy tree unless `_learn` is overridden."""

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> FitResult:
        return with_policy(learn(training, settings, threads), training, settings, threads)

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        """A rough count of the operations in `_learn`, to budget refits without using a clock."""
        cells = training.n_rows * len(training.schema.usable) * max(len(training.classes), 2) / 2
        depth = min(settings.max_depth, 1.5 * np.log2(settings.max_leaves or training.n_rows))
        return float(settings.n_trees * (1e6 + cells * depth * (1 if settings.max_leaves else 3)))

    def _recorded(self, settings: Settings) -> dict[str, Any]:
        """The parameters for the recipe, with strategies, leaf budget and seed as resolved."""
        criterion = settings.criterion
        values = self._parameters() | {
            "criterion": criterion if isinstance(criterion, Custom) else str(criterion),
            "decision": str(settings.decision),
            "pruning": [str(rule) for rule in settings.pruning],
            "nominal": str(settings.nominal),
            "max_leaves": "auto" if settings.max_leaves == 0 else settings.max_leaves,
            "random_state": settings.seed,
        }
        own = (name for name in PARAMETERS if name in self._parameter_names)
        return {name: values[name] for name in own if PARAMETERS[name].recorded}

    def _recipe(self, data: Dataset, prepared: Prepared) -> Recipe:
        training, settings, risk = prepared.training, prepared.settings, prepared.risk
        parameters = self._recorded(settings)
        if "risk" in parameters:
            parameters["risk"] = None if risk is None else training.classes[risk]
        if "capacity" in parameters:
            names = settings.actions or training.classes
            shares = capacities(settings.capacity, training.classes, settings.actions).tolist()
            parameters["capacity"] = {
                spelling(n): s for n, s in zip(names, shares, strict=True) if s < 1
            } or None
        if "monotone" in parameters:
            signs = () if training.monotone_signs is None else training.monotone_signs.tolist()
            pairs = zip(training.schema.names, signs, strict=False)
            parameters["monotone"] = {n: -s if risk == 0 else s for n, s in pairs if s} or None
        exponents = () if training.feature_costs is None else settings.exponents
        return Recipe(self._method, parameters, Roles.of(data), exponents)

    def _keep(self, data: Dataset, prepared: Prepared, fit: FitResult) -> None:
        training = prepared.training
        model = Model(
            tree=fit.tree,
            schema=training.schema,
            classes=prepared.classes,
            target=prepared.target,
            costs=fit.costs,
            rule=fit.rule,
            strict=self.unseen == "error",
            recipe=self._recipe(data, prepared),
            stops=fit.stops,
            notices=tuple(prepared.notices),
            feature_costs=training.feature_costs,
            findings=fit.findings,
            other_sizes=fit.other_sizes,
            reference=reference_for(training, [fit.tree, *(tree for tree, _ in fit.other_sizes)]),
        )
        notices = leak_notices(training, model) + _weights_meant_as_counts(training, model)
        if notices := notices + _tests_that_do_not_pay(training, model):
            model = dataclasses.replace(model, notices=(*model.notices, *notices))
        self.model_ = model
        self._note_table(training.schema, prepared.classes)
        for notice in notices:
            notify(notice)

    @property
    def _fitted(self) -> Model:
        return self._result("model_")

    @property
    def _predictor(self) -> Model:
        return self._fitted

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the criterion's total gain."""
        return self._fitted.feature_importances

    def apply(self, X: Any) -> Integers:
        """The leaf that each row reaches.

        Parameters
        ----------
        X : table
            It needs only the columns that the model uses.

        Returns
        -------
        ndarray of shape (n_rows,)
            Node numbers, as `to_text` prints them.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=3).fit(X, y)
        >>> tree.apply(X.head(3)).tolist()
        [3, 4, 2]
        """
        return self._fitted.apply(X, self.n_jobs)

    def get_n_leaves(self) -> int:
        """The number of leaves, or of rules in a rule set.

        Returns
        -------
        int

        Examples
        --------
        >>> st.TreeClassifier(max_leaves=3).fit(X, y).get_n_leaves()
        3
        """
        return self._fitted.get_n_leaves()

    def get_depth(self) -> int:
        """The depth of the deepest leaf, or for a rule set the most conditions in one rule.

        Returns
        -------
        int

        Examples
        --------
        >>> st.TreeClassifier(max_depth=2).fit(X, y).get_depth()
        2
        """
        return self._fitted.get_depth()

    def pruning_path(self) -> pd.DataFrame:
        """The subtrees that cost-complexity pruning chose among.

        Returns
        -------
        DataFrame
            One row per subtree, with its alpha, leaves and cost.

        Examples
        --------
        >>> tree = st.TreeClassifier(pruning="cost_complexity").fit(X, y)
        >>> int(tree.pruning_path()["leaves"].min())
        1
        """
        return self._fitted.pruning_path()

    def competition(self) -> pd.DataFrame:
        """With test costs: the trees that were grown, one for each exponent of the test cost.

        Returns
        -------
        DataFrame
            One row per exponent, with the cost before and after pruning, and whether it `won`.

        Examples
        --------
        >>> prices = {"cost": {"bad": {"good": 5}}, "test_costs": {"age": 0.01}}
        >>> st.TreeClassifier(**prices).fit(X, y).competition()["won"].tolist()
        [True]
        """
        return self._fitted.competition()

    def next_test(self, row: Any, unavailable: Any = ()) -> NextTest:
        """Which test to order next for a partly filled row, and what it costs.

        Parameters
        ----------
        row, unavailable
            As in `Model.next_test`.

        Returns
        -------
        NextTest
            As in `Model.next_test`.

        Examples
        --------
        >>> st.TreeClassifier().fit(X, y).next_test({}).test
        'checking_status'
        """
        return self._fitted.next_test(row, unavailable)

    def to_text(self) -> str:
        """The tree, with each node's training counts, probabilities and decision.

        Returns
        -------
        str

        Examples
        --------
        >>> print(st.TreeClassifier(max_leaves=2).fit(X[["duration"]], y).to_text())
          node   rows  bad  good  P(bad)  decision  condition
             0  1,000  300   700   0.300            all rows
             1    431   89   342   0.207  good      |- duration <= 15.5
             2    569  211   358   0.370  bad       `- duration > 15.5 *
        * Also takes missing values and levels that no branch names.
        """
        return self._fitted.to_text()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `skewtree.load`.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> st.TreeClassifier(max_leaves=3).fit(X, y).save("model.json")
        >>> st.load("model.json")
        <Model with 3 leaves, depth 2, for classes ['bad', 'good']>
        """
        self._fitted.save(path)


def _weights_meant_as_counts(training: TrainingSet, model: Model) -> list[str]:
    """A notice if too few rows stopped growth, and whole-number weights look like case counts."""
    if training.weights is None or training.counts is not None:
        return []
    rows, weight = training.n_rows, training.class_weights.sum()
    held_back = model.stops.keys() & {"guard", "min_samples_leaf", "no_signal"}
    is_stunted = model.get_n_leaves() == 1 or (rows < _FEW_ROWS and weight >= 10 * rows)
    if not (held_back and is_stunted and weight >= 2 * rows) or training.summed(_has_fractions):
        return []
    return [
        f"The weights are whole numbers that add up to {weight:,.0f}, but a weight is no evidence: "
        f"the fit had only {counted(rows, 'row')} to go by. If each row stands for that many "
        "cases, give them as counts (--count)."
    ]


def _tests_that_do_not_pay(training: TrainingSet, model: Model) -> list[str]:
    """A notice if the model costs more than no model, even on its own training rows."""
    if training.feature_costs is None or not model.tree.used_columns:
        return []
    costs, weights, flagged = training.decision_costs, training.class_weights, model.rule.flagged
    constants = costs.open_totals(weights @ costs.matrix / weights.sum())
    # Under a floor or a budget, only the constant that keeps to it would do.
    decision = parse_decision(model.recipe.parameters.get("decision", "min_cost"))
    constant = constants[flagged] if isinstance(decision, RecallFloor) else constants.min()
    if (cost := training_cost(model.tree, training)) <= constant + TIE * abs(constant):
        return []
    return [
        f"With its tests the model costs {amount(cost)} a training row, and one decision for every "
        f"row costs only {amount(constant)}. These settings keep tests that do not pay, as the "
        "automatic method and pruning='total_cost' would not."
    ]


def _has_fractions(part: TrainingSet) -> int:
    return int((part.row_weights % 1).any())
