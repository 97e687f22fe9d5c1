"""The rule learners. Each gives an ordered list with a default, in a model like a tree's."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from skewtree.baselines.base import Alternative, OnATree, tree_settings
from skewtree.data.encoding import ColumnKinds, encode_for_predicting
from skewtree.data.table import Table
from skewtree.growth.learning import Learned
from skewtree.growth.settings import Settings
from skewtree.growth.training import Training
from skewtree.induction.extraction import extract, fidelity
from skewtree.induction.finishing import Finder, Found, learn_rules
from skewtree.induction.network import Network, train_network
from skewtree.induction.one_rule import one_rule
from skewtree.induction.prism import prism
from skewtree.induction.simplifying import Caution
from skewtree.induction.tree_rules import tree_rules
from skewtree.runtime.arrays import Integers
from skewtree.runtime.parameters import amount, is_word, refusal, whole
from skewtree.runtime.threads import Threads
from skewtree.tree.prediction import decide

#: In rows: with two even classes, this is Laplace's estimate.
_AUTO_SMOOTHING = 2.0
MOST_HIDDEN_UNITS = 64


class RuleLearner(Alternative):
    """Its leaves are its rules: `apply` gives a row's rule, and `get_n_leaves` their number."""

    smoothing: float | str

    def _parameters(self) -> dict[str, Any]:
        smoothing = _AUTO_SMOOTHING if is_word(self.smoothing, "auto") else self.smoothing
        return super()._parameters() | {"smoothing": smoothing}

    def _finder(self, training: Training, settings: Settings) -> Finder:
        """What finds the conditions on any part of these rows."""
        raise NotImplementedError

    def _learner(self, training: Training) -> Callable[[Training, Threads], Learned]:
        settings = self._settings(training)
        find = self._finder(training, settings)
        return lambda part, threads: learn_rules(part, find, settings, threads)

    def _caution(self) -> Caution:
        """Of a learner that simplifies its rules."""
        return Caution(self._share("confidence", 0.5), amount(vars(self), "penalty"))


class OneR(RuleLearner):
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
    cost, decision, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.
    """

    min_bucket: int | str
    _recorded = ("min_bucket", "smoothing")

    def __init__(
        self,
        min_bucket: int | str = "auto",
        *,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._take(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one column cannot part three blobs in a plane
        return tags

    def _finder(self, training: Training, settings: Settings) -> Finder:
        is_auto = is_word(self.min_bucket, "auto")
        least = None if is_auto else whole(vars(self), "min_bucket", 1, " or 'auto'")
        return lambda part, threads: one_rule(part, least, threads)


class Prism(RuleLearner):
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
    cost, decision, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.
    """

    _recorded = ("min_samples_leaf", "bins", "smoothing")

    def __init__(
        self,
        min_samples_leaf: int = 1,
        *,
        bins: int = 8,
        smoothing: float | str = "auto",
        cost: Any = "balanced",
        decision: Any = "min_cost",
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._take(locals())

    def _finder(self, training: Training, settings: Settings) -> Finder:
        least, bins = whole(vars(self), "min_samples_leaf", 1), whole(vars(self), "bins", 2)
        cutting = tree_settings(min_samples_leaf=1)
        return lambda part, threads: prism(part, least, bins, cutting, threads)


class TreeRules(OnATree, RuleLearner):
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
    cost, decision, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.
    """

    _recorded = ("confidence", "penalty", "smoothing")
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
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._take(locals())

    def _finder(self, training: Training, settings: Settings) -> Finder:
        grow, caution = self._inner(settings.seed)._learner(training), self._caution()
        return lambda part, threads: tree_rules(part, grow(part, threads).tree, caution)


class RX(RuleLearner):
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
    cost, decision, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Attributes
    ----------
    fidelity_ : float
        The share of the training rows on which the rules decide as the network does.
    """

    hidden_units: int | str
    _recorded = ("hidden_units", "decay", "tolerance", "confidence", "penalty", "smoothing")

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
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._take(locals())

    def _network(self, training: Training, seed: int) -> Network:
        units = min(max(len(training.classes), 3), 8)
        if not is_word(self.hidden_units, "auto"):
            units = whole(vars(self), "hidden_units", 1, " or 'auto'")
        if units > MOST_HIDDEN_UNITS:
            raise refusal(vars(self), "hidden_units", f"at most {MOST_HIDDEN_UNITS}")
        return train_network(training, units, amount(vars(self), "decay"), seed)

    def _extracted(
        self, training: Training, network: Network, settings: Settings, threads: Threads
    ) -> Found:
        tolerance = self._share("tolerance", 1)
        rule, growing = settings.decision.rule(training.costs), tree_settings(max_leaves=32)
        return extract(training, network, rule, tolerance, self._caution(), growing, threads)

    def _finder(self, training: Training, settings: Settings) -> Finder:
        return lambda part, threads: self._extracted(
            part, self._network(part, settings.seed), settings, threads
        )

    def _fit(self, X: Any, y: Any, sample_weight: Any, row_costs: Any) -> Self:
        with Threads(self.n_jobs) as threads:
            prepared = self._prepare(X, y, sample_weight, row_costs, threads)
            training, settings = prepared.training, prepared.settings
            network, refit = (
                self._network(training, settings.seed),
                self._finder(training, settings),
            )
            found = self._extracted(training, network, settings, threads)
            learned = learn_rules(training, refit, settings, threads, found)
        self._keep(prepared, learned, self._record(settings))
        self.network_ = network
        figures = fidelity(*self._decisions(training.table), training.row_weights)
        self.fidelity_ = figures["fidelity"]
        findings = {"fidelity": [found.findings["fidelity"][0] | figures]}
        self.model_ = dataclasses.replace(self.model_, findings=findings)
        return self

    def _decisions(self, table: Table) -> tuple[Integers, Integers]:
        """The network's and the rules'."""
        model, network = self._fitted, self.network_
        hidden = network.activations(table.by_row())
        return (
            decide(network.probabilities(hidden), model.rule),
            model.route(table, self.n_jobs).labels(model.tree, model.rule),
        )

    def fidelity(self, X: Any) -> float:
        """The share of a table's rows on which the rules decide as the network does."""
        schema = self._fitted.schema
        table = encode_for_predicting(X, schema, schema.usable, self._fitted.strict, "RX")
        return float(np.mean(np.equal(*self._decisions(table))))
