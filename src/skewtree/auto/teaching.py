"""What the teacher said about a table, and the search that the settings ask of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skewtree.auto.features import Features
from skewtree.auto.finish import SoftLabels
from skewtree.auto.objective import Objective
from skewtree.auto.sample import TeacherSample, class_shares, relative_costs
from skewtree.auto.sizes import leaf_price
from skewtree.auto.split_graph import MOST_LEAVES, Limits, SplitGraph
from skewtree.auto.student import Search
from skewtree.auto.teacher import TeacherFolds, TeacherOutput, blocks_of, teach
from skewtree.costs.decisions import AlertBudget, MinCost, Policy
from skewtree.data.table import Table
from skewtree.growth.oblique import combinable_columns
from skewtree.growth.settings import Settings
from skewtree.policy.filling import Evidence
from skewtree.policy.plan import plan_for, shadow_regret
from skewtree.runtime.arrays import Floats
from skewtree.runtime.threads import Threads
from skewtree.search.binning import NOMINAL
from skewtree.training.training_set import TrainingSet

_LEAST_ROWS = 8
#: Synthetic rows. Ranking needs the most, and very many classes get fewer, to save memory.
_ROWS_A_CLASS, _MOST_SYNTHETIC, _MOST_CELLS = 5000, 32_000, 800_000
#: Where rows are alike within groups, a leaf needs the worth of about so many independent ones.
_LEAST_INDEPENDENT = 2
#: The share of entropy in the loss, for ranking and at the start of a search for decisions. Tests
#: are paid for in money, so with them it counts for less.
_RANKING_ENTROPY, _DECISION_ENTROPY, ENTROPY_WITH_TESTS = 0.85, 0.3, 0.1
#: As shares of a leaf's price: that of listing a level, and the most that rounding a cut may cost.
_LEVEL_PRICE, ROUNDING_PRICE = 0.25, 0.5

#: Under a limit, a leaf's price is a share of this much of what the teacher saves, and at most so
#: many times its usual price.
_OF_THE_SAVING, _MOST_DEARER = 2 / 3, 2
#: Nor is it worth shaving off fewer rows than this share of the limit, or than so many.
_LEAST_OF_A_LIMIT, _FEW_ROWS = 0.25, 20
#: A limit brings no class's weight below this share of the heaviest's.
_LEAST_WEIGHT = 0.1


class Teaching(NamedTuple):
    """What the teacher said about a table's rows. Any number of searches can start from it."""

    output: TeacherOutput
    sample: TeacherSample
    folds: TeacherFolds | None
    #: Each real and synthetic row's share of each of the sample's classes.
    shares: Floats

    @property
    def effect(self) -> float:
        return self.folds.effect if self.folds else 1.0

    def soft_labels(self, n_classes: int) -> SoftLabels:
        shares = np.zeros((len(self.shares), n_classes))
        shares[:, self.sample.classes] = self.shares
        return SoftLabels(Table(self.output.values, len(shares)), shares)

    def synthetic_weights(self, training: TrainingSet) -> Floats:
        """Each synthetic row's weight in each class."""
        shares = self.soft_labels(len(training.classes)).shares
        return shares[len(self.sample.labels) :] * training.class_weights

    def evidence(self, training: TrainingSet) -> Evidence:
        table, shares = self.soft_labels(len(training.classes))
        if training.row_costs is None:
            return Evidence(table, shares * training.class_weights)
        dearness = np.ones_like(shares)
        dearness[:, self.sample.classes] = relative_costs(self.output, self.sample)
        return Evidence(table, shares * training.class_weights, dearness)


def seeks_decisions(settings: Settings) -> bool:
    """A rule that is set afterwards may fall anywhere, so it needs leaves that rank the rows."""
    is_known = settings.decision == MinCost() or isinstance(settings.decision, AlertBudget)
    return settings.goal == "decisions" and is_known


def can_split(sample: TeacherSample, training: TrainingSet, settings: Settings) -> bool:
    assert settings.max_leaves is not None
    return bool(
        min(settings.max_leaves, len(sample.classes), settings.max_depth + 1) >= 2
        and len(sample.labels) >= _LEAST_ROWS
        and (training.class_weights * training.costs.class_costs).any()
    )


def taught(
    training: TrainingSet, settings: Settings, threads: Threads, sample: TeacherSample
) -> Teaching | None:
    """None if there is nothing to learn."""
    if not can_split(sample, training, settings):
        return None
    n_levels = np.maximum(np.diff(training.bins.first_level) - 1, training.bins.kinds == NOMINAL)
    stepped = np.array([column.has_levels for column in training.schema.columns])
    values, labels, seed = sample.values, sample.labels, settings.seed
    folds = blocks_of(values, labels, n_levels > 0, sample.groups, sample.times, seed)
    count = min(_ROWS_A_CLASS * len(sample.classes), _MOST_SYNTHETIC)
    # A limit or a floor is decided among few rows, and ranking everywhere.
    count *= 2 if settings.capacity or isinstance(settings.decision, Policy) else 1
    count = _MOST_SYNTHETIC if settings.goal == "ranking" else min(count, _MOST_SYNTHETIC)
    count = min(count, max(_MOST_CELLS // len(sample.classes), 2 * _ROWS_A_CLASS))
    output = teach(values, labels, sample.weights, n_levels, stepped, count, seed, threads, folds)
    effect = folds.effect if folds else 1.0
    return output and Teaching(output, sample, folds, class_shares(output, sample, effect))


def tree_graph(
    teaching: Teaching, training: TrainingSet, settings: Settings
) -> tuple[SplitGraph, float]:
    """The search for a tree, and what a leaf must lower its loss by."""
    has_tests, for_decisions = training.feature_costs is not None, seeks_decisions(settings)
    price = leaf_price(teaching.sample, teaching.effect, for_decisions, has_tests)
    plan, regret = plan_for(training, settings), priced_regret(teaching, training, settings)
    if for_decisions and not has_tests and plan and plan.is_limited:
        # Under a tight limit even the teacher saves little, and a leaf must add its share of that.
        # The search counts in shares of a constant's cost with the limits priced in.
        joint = teaching.synthetic_weights(training)
        priced, real = joint @ regret, joint @ plan.regret
        constant = priced.sum(axis=0).argmin()
        saving = (real[:, constant] - real[np.arange(len(real)), priced.argmin(axis=1)]).sum()
        at_stake = saving * _OF_THE_SAVING / max(priced[:, constant].sum(), 1e-300)
        price *= float(np.clip(at_stake, 0.01, _MOST_DEARER))
    return graph_for(teaching, training, settings, regret, price), price


def _decides_together(settings: Settings) -> bool:
    return bool(settings.actions or settings.capacity or isinstance(settings.decision, Policy))


def priced_regret(teaching: Teaching, training: TrainingSet, settings: Settings) -> Floats:
    """By class and decision, with any limits priced in."""
    if not _decides_together(settings):
        return training.costs.regret
    return shadow_regret(teaching.synthetic_weights(training), training, settings)


def graph_for(
    teaching: Teaching, training: TrainingSet, settings: Settings, regret: Floats, price: float
) -> SplitGraph:
    """A search that has tried nothing yet. `regret` is the `priced_regret`."""
    (output, sample, folds, shares), costs = teaching, training.costs
    classes, class_costs = sample.classes, costs.class_costs
    if _decides_together(settings):
        class_costs = regret.max(axis=1) + 1e-12 * costs.class_costs.max()
        # A high price on a limit leaves a class almost no weight, and entropy nothing to go by.
        weights = np.maximum(training.class_weights, 1e-300)
        least = _LEAST_WEIGHT * (weights * class_costs).max() / weights
        class_costs = np.maximum(class_costs, np.minimum(least, costs.class_costs))
    class_costs = np.maximum(class_costs[classes], 1e-6 * class_costs.max())
    totals = training.class_weights[classes] * class_costs
    masses = shares * (len(shares) * totals / totals.sum())
    if training.row_costs is not None:
        masses *= relative_costs(output, sample)
    entropy = _DECISION_ENTROPY if seeks_decisions(settings) else _RANKING_ENTROPY
    objective = Objective(
        masses.sum(axis=0),
        regret[classes] / class_costs[:, None],
        1 / class_costs,
        training.feature_costs,
        entropy if training.feature_costs is None else ENTROPY_WITH_TESTS,
    )
    signs = training.monotone_signs
    signs = np.zeros(len(output.codes), dtype=np.int64) if signs is None else signs
    features = Features(output, signs, combinable_columns(training), settings.max_split_columns)
    limits = Limits(
        settings.max_leaves or MOST_LEAVES,
        min(settings.max_depth, 100),
        settings.min_samples_leaf,
        level_price=_LEVEL_PRICE * price,
    )
    if (plan := plan_for(training, settings)) and plan.is_limited:
        few = min(int(plan.capacity.min() * len(sample.labels) * _LEAST_OF_A_LIMIT), _FEW_ROWS)
        limits = limits._replace(rows=max(limits.rows, few))
    if folds and folds.dependence:
        least = max(limits.rows, round(_LEAST_INDEPENDENT * (folds.effect - 1)))
        limits = limits._replace(rows=least, dependence=folds.dependence)
    return SplitGraph(features, masses, len(sample.labels), objective, limits)


def search_rounds(
    graph: SplitGraph, settings: Settings, price: float, effort: float
) -> Iterator[None]:
    """Search for the settings' goal. Yields after each round."""
    search = Search(graph, effort * (1.5 if graph.features.oblique else 1))
    return search.for_decisions(price) if seeks_decisions(settings) else search.for_ranking()
