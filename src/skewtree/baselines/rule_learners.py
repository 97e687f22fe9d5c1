"""The rule learners. Each fits an ordered rule list with a default rule, held in a `Model`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from skewtree.baselines.base import OnATree
from skewtree.data.encoding import ColumnKinds, encode_for_predicting
from skewtree.estimators.base import ModelEstimator
from skewtree.fitting.estimator import Classifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings, tree_settings
from skewtree.model.fitted_model import route
from skewtree.rules.build import FoundRules, learn_rules
from skewtree.rules.one_r import one_rule
from skewtree.rules.prism import prism
from skewtree.rules.rx import Network, extract, fidelity, train_network
from skewtree.rules.simplify import SimplifyParams, tree_rules
from skewtree.runtime.options import refusal
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet

#: In rows: with two even classes, this is Laplace's estimate.
_AUTO_SMOOTHING = 2.0
MOST_HIDDEN_UNITS = 64


class RuleLearner(Classifier, ModelEstimator):
    """Its leaves are its rules: `apply` gives a row's rule, and `get_n_leaves` their number."""

    def _parsed(self, given: Mapping[str, Any], has_row_costs: bool) -> Settings:
        smoothing = _AUTO_SMOOTHING if given["smoothing"] == "auto" else given["smoothing"]
        return super()._parsed({**given, "smoothing": smoothing}, has_row_costs)

    def _find(self, training: TrainingSet, settings: Settings, threads: Threads) -> FoundRules:
        """Find the rules' conditions, on a training set that is expanded to one row per case."""
        raise NotImplementedError

    def _learn(
        self,
        training: TrainingSet,
        settings: Settings,
        threads: Threads,
        found: FoundRules | None = None,
    ) -> FitResult:
        return learn_rules(
            training, lambda part: self._find(part, settings, threads), settings, threads, found
        )

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        return 10 * super()._work(training, settings)

    def _simplify_params(self) -> SimplifyParams:
        """The settings of rule simplification, for the learners that have it."""
        given = self._parameters()
        return SimplifyParams(given["confidence"], given["penalty"])


class OneR(RuleLearner, method="one_r"):
    """Holte's 1R: a rule for each value of the one column whose rules cost least.

    Missing is a value of its own. Numbers and dates are cut into intervals.

    Parameters
    ----------
    min_bucket : int or "auto", default="auto"
        The fewest rows of its decision's class in an interval. "auto" is the square root of the
        class's rows, or Holte's 6 if that is more.
    smoothing : float or "auto", default="auto"
        How strongly, in rows, a rule's probabilities are pulled towards the whole table's. "auto"
        is 2.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.OneR().fit(X, y).rules()["prediction"].tolist()
    ['bad', 'bad', 'good', 'good', 'good']
    """

    def __init__(
        self,
        min_bucket: int | str = "auto",
        *,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.min_bucket = min_bucket
        self.smoothing = smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one column cannot part three blobs in a plane
        return tags

    def _find(self, training: TrainingSet, settings: Settings, threads: Threads) -> FoundRules:
        least = self._parameters()["min_bucket"]
        return one_rule(training, None if least == "auto" else least, threads)


class Prism(RuleLearner, method="prism"):
    """Cendrowska's PRISM: each class is covered by rules that are as pure as the table allows.

    Where rules conflict, the surest wins: the list is in the order of their Laplace precision.

    Parameters
    ----------
    min_samples_leaf : int, default=1
        The fewest new rows of its class that a rule must cover. As published, 1 makes a rule for
        every exception; raise it on noisy tables.
    bins : int, default=8
        A number or date may be cut at the edges of this many quantiles, and where a guarded tree
        of as many leaves cuts it.
    smoothing : as in `OneR`
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.Prism(min_samples_leaf=30).fit(X, y).model_.is_rule_set
    True
    """

    def __init__(
        self,
        min_samples_leaf: int = 1,
        *,
        bins: int = 8,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.min_samples_leaf = min_samples_leaf
        self.bins = bins
        self.smoothing = smoothing

    def _find(self, training: TrainingSet, settings: Settings, threads: Threads) -> FoundRules:
        bins, cutting = self._parameters()["bins"], tree_settings(min_samples_leaf=1)
        return prism(training, settings.min_samples_leaf, bins, cutting, threads)


class TreeRules(OnATree, RuleLearner, method="tree_rules"):
    """A tree's leaves as rules, without the conditions and rules that do not lower the cost.

    Parameters
    ----------
    tree : TreeClassifier, AutoTreeClassifier, mapping or None, default=None
        How to grow the tree; its own costs and decision are not used. None is an unpruned tree of
        depth 8, and a mapping changes that tree's parameters.
    confidence : float, default=0.25
        Costs are estimated by an upper bound at this level, as in C4.5.
    penalty : float, default=1
        Scales what each condition must save. More gives fewer conditions.
    smoothing : as in `OneR`
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.TreeRules({"max_depth": 3}).fit(X, y).predict(X.head(2)).tolist()
    ['bad', 'bad']
    """

    _usual: ClassVar[dict[str, Any]] = {"max_depth": 8, "max_leaves": None, "guard": False}

    def __init__(
        self,
        tree: Any = None,
        *,
        confidence: float = 0.25,
        penalty: float = 1.0,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.tree = tree
        self.confidence = confidence
        self.penalty = penalty
        self.smoothing = smoothing

    def _find(self, training: TrainingSet, settings: Settings, threads: Threads) -> FoundRules:
        inner = self._inner(settings.seed)
        tree = inner._learn(training, inner._settings(training), threads).tree
        return tree_rules(training, tree, self._simplify_params())


class RX(RuleLearner, method="rx"):
    """Lu, Setiono and Liu's RX: the rules that a small neural network follows.

    Parameters
    ----------
    hidden_units : int or "auto", default="auto"
        "auto" is 3, or one for each class up to 8.
    decay : float, default=1
        The network's L2 penalty.
    tolerance : float, default=0.02
        Activations are clustered as coarsely as changes at most this share of its decisions.
    confidence, penalty, smoothing : as in `TreeRules`
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Attributes
    ----------
    fidelity_ : float
        The share of the training rows on which the rules decide as the network does.

    Examples
    --------
    >>> st.baselines.RX().fit(X[["checking_status", "duration"]], y).model_.is_rule_set
    True
    """

    def __init__(
        self,
        hidden_units: int | str = "auto",
        *,
        decay: float = 1.0,
        tolerance: float = 0.02,
        confidence: float = 0.25,
        penalty: float = 1.0,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.hidden_units = hidden_units
        self.decay = decay
        self.tolerance = tolerance
        self.confidence = confidence
        self.penalty = penalty
        self.smoothing = smoothing

    def _network(self, training: TrainingSet, seed: int) -> Network:
        given = self._parameters()
        if (units := given["hidden_units"]) == "auto":
            units = min(max(len(training.classes), 3), 8)
        if units > MOST_HIDDEN_UNITS:
            raise refusal(given, "hidden_units", f"at most {MOST_HIDDEN_UNITS}")
        return train_network(training, units, given["decay"], seed)

    def _extracted(
        self, training: TrainingSet, network: Network, settings: Settings, threads: Threads
    ) -> FoundRules:
        tolerance = self._parameters()["tolerance"]
        rule, growing = settings.decision.rule(training.costs), tree_settings(max_leaves=32)
        return extract(
            training, network, rule, tolerance, self._simplify_params(), growing, threads
        )

    def _find(self, training: TrainingSet, settings: Settings, threads: Threads) -> FoundRules:
        return self._extracted(training, self._network(training, settings.seed), settings, threads)

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        return 10 * super()._work(training, settings)

    def _learn_whole(self, prepared: Prepared, threads: Threads) -> FitResult:
        """The network is kept, and the rules are measured against it."""
        training, settings, cases = (
            prepared.training,
            prepared.settings,
            prepared.training.expanded(),
        )
        network = self._network(cases, settings.seed)
        found = self._extracted(cases, network, settings, threads)
        learned = self._learn(training, settings, threads, found)
        theirs = network.decisions(training.table.by_row(), learned.rule)
        ours = learned.predict_rows(training, training.rows).predicted
        metrics = fidelity(theirs, ours, training.row_weights)
        self.network_, self.fidelity_ = network, metrics["fidelity"]
        return learned._replace(findings={"fidelity": [found.findings["fidelity"][0] | metrics]})

    def fidelity(self, X: Any) -> float:
        """The share of a table's rows on which the rules decide as the network does.

        Parameters
        ----------
        X : table

        Returns
        -------
        float

        Examples
        --------
        >>> rules = st.baselines.RX().fit(X[["checking_status", "duration"]], y)
        >>> rules.fidelity(X) > 0.8
        True
        """
        model = self._fitted
        table = encode_for_predicting(X, model.schema, model.schema.usable, model.strict, "RX")
        ours = route(model, table, self.n_jobs).labels(model.tree, model.rule)
        return float(np.mean(self.network_.decisions(table.by_row(), model.rule) == ours))
