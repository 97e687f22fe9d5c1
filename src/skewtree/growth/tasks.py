"""Classification and regression: reading a node's sums as class masses, or as moments."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from skewtree.costs.decisions import MinCost
from skewtree.criteria.base import CompiledCriterion
from skewtree.growth.settings import Settings
from skewtree.pruning.significance import ChildStatistics
from skewtree.runtime.arrays import Floats, Integers
from skewtree.search.leaf_values import (
    Labelled,
    Labelling,
    label_nodes,
    labelling_for,
    without_labels,
)
from skewtree.search.row_sums import (
    DIVISIBLE,
    MASSES,
    ROWS,
    Channels,
    RowSums,
    SumLayout,
    class_row_sums,
    regression_row_sums,
)
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule


class NodeValues(NamedTuple):
    """What a tree and its pruning need of some nodes. See `Tree` and `UnprunedTree`."""

    values: Floats
    labels: Integers
    masses: Floats
    label_costs: Floats


class Task:
    """All that growth does differently for a class and for a number."""

    row_sums: RowSums
    layout: SumLayout
    #: How many of the channels the search reads.
    width: int
    #: The channels that the criterion reads.
    scored: Channels
    scorer: CompiledCriterion
    labelling: Labelling

    def is_pure(self, sums: list[int]) -> bool:
        return False

    def mass(self, sums: Integers) -> Floats:
        raise NotImplementedError

    def error(self, sums: Integers) -> Floats:
        """The mass outside the heaviest class, or the squared error."""
        raise NotImplementedError

    def mean(self, sums: Integers) -> Floats:
        """The value that monotone constraints order, computed as in the kernel."""
        raise NotImplementedError

    def statistics(self, children: Integers) -> ChildStatistics:
        """For stopping rules. The search knows only rows and masses, so classes go by those."""
        raise NotImplementedError

    def describe(
        self, sums: Integers, parents: Integers, settings: Settings, rule: DecisionRule | None
    ) -> NodeValues:
        """Nodes come after their parents. `rule` replaces the decision of the settings."""
        raise NotImplementedError

    def trust(self, sums: Integers, strength: float) -> Floats:
        """Each node's shrinkage factor: `1 / (1 + strength / n)`, with Kish's effective `n`."""
        if strength == 0:
            return np.ones(len(sums))
        weights, squares = self.layout.weights.read(sums), self.layout.squared_weights.read(sums)
        return 1 / (1 + strength * squares.sum(axis=1) / weights.sum(axis=1) ** 2)


def task_for(training: TrainingSet, settings: Settings) -> Task:
    kind = ClassificationTask if training.targets is None else RegressionTask
    return kind(training, settings, DIVISIBLE if settings.missing == "fractional" else 1)


def _class_row_sums(
    part: TrainingSet, whole: Floats | None, class_costs: Floats, row: int
) -> tuple[RowSums, SumLayout]:
    regrets = None if part.row_costs is None else part.regrets()
    return class_row_sums(
        part.rows, part.labels, class_costs, part.weights, regrets, row, whole, part.counts
    )


def _regression_row_sums(
    part: TrainingSet, whole: Floats | None, centre: float, row: int
) -> tuple[RowSums, SumLayout]:
    assert part.targets is not None
    return regression_row_sums(
        part.rows, part.targets - centre, part.weights, row, whole, part.counts
    )


def _furthest(part: TrainingSet, centre: float) -> float:
    assert part.targets is not None
    low, high = part.targets.min(initial=centre), part.targets.max(initial=centre)
    return float(max(high - centre, centre - low))


class ClassificationTask(Task):
    def __init__(self, training: TrainingSet, settings: Settings, row: int) -> None:
        self._training, self._decision, costs = training, settings.decision, training.costs
        self.row_sums, layout = training.row_sums(_class_row_sums, costs.class_costs, row)
        self.layout, self.scorer = layout, settings.criterion.scorer(costs)
        self.scored = layout.weights if settings.criterion.reads_weights else layout.masses
        labels_children = settings.avoids or training.monotone_signs is not None
        self.width = ((layout.regrets if labels_children else None) or layout.masses).stop
        self.labelling = labelling_for(
            layout, self._decision.rule(costs), self._decision == MinCost()
        )
        self._counts = slice(layout.counts.start, layout.counts.stop)

    def is_pure(self, sums: list[int]) -> bool:
        counts = sums[self._counts]
        return counts.count(0) >= len(counts) - 1

    def mass(self, sums: Integers) -> Floats:
        return np.add.reduce(self.scored.read(sums), axis=-1)

    def error(self, sums: Integers) -> Floats:
        masses = self.layout.masses.read(sums)
        return masses.sum(axis=-1) - masses.max(axis=-1)

    def mean(self, sums: Integers) -> Floats:
        weights = self.layout.weights.read(sums)
        return weights[..., 1] / (weights[..., 0] + weights[..., 1])

    def statistics(self, children: Integers) -> ChildStatistics:
        both = np.vstack([children, children.sum(axis=0)])
        rows, masses = both[:, ROWS] / self.layout.row, self.layout.masses.read(both)
        weights = masses / np.maximum(self._training.costs.class_costs, 1e-300)
        counts = weights * (rows / np.maximum(weights.sum(axis=1), 1e-300))[:, None]
        errors = rows * self.error(both) / np.maximum(masses.sum(axis=1), 1e-300)
        return ChildStatistics(counts[:-1], errors[:-1], errors[-1])

    def label(
        self,
        sums: Integers,
        parents: Integers,
        settings: Settings,
        rule: DecisionRule | None = None,
    ) -> Labelled:
        labelling = self.labelling
        if rule is not None or settings.decision != self._decision:
            by_row_costs = rule is None and settings.decision == MinCost()
            labelling = labelling_for(
                self.layout, rule or settings.decision.rule(self._training.costs), by_row_costs
            )
        return label_nodes(labelling, sums, parents, self.trust(sums, settings.smoothing))

    def describe(
        self, sums: Integers, parents: Integers, settings: Settings, rule: DecisionRule | None
    ) -> NodeValues:
        layout, (probabilities, labels, _) = self.layout, self.label(sums, parents, settings, rule)
        if layout.regrets:
            label_costs = layout.regrets.read(sums)[np.arange(len(sums)), labels]
        else:
            label_costs = (layout.weights.read(sums) * self._training.costs.regret.T[labels]).sum(
                axis=1
            )
        return NodeValues(probabilities, labels, layout.masses.read(sums), label_costs)


class RegressionTask(Task):
    """Targets are held less their median, so that a large offset costs no digits."""

    def __init__(self, training: TrainingSet, settings: Settings, row: int) -> None:
        self._centre = centre = training.middle_target()
        self.row_sums, self.layout = training.row_sums(_regression_row_sums, centre, row)
        self.scored, self.width = self.layout.masses, self.layout.masses.stop
        noise = max((1e-11 * training.summed(_furthest, centre, combine=max)) ** 2, 1e-300)
        self.scorer = settings.criterion.scorer(training.costs)._replace(noise=noise)
        self.labelling = without_labels(self.scored.units)
        self._is_constrained = training.monotone_signs is not None

    def mass(self, sums: Integers) -> Floats:
        return sums[..., MASSES] * self.scored.units[0]

    def error(self, sums: Integers) -> Floats:
        weight, total, squares = np.moveaxis(self.scored.read(sums), -1, 0)
        return np.maximum(squares - total * total / np.maximum(weight, 1e-300), 0)

    def mean(self, sums: Integers) -> Floats:
        return self.scored.read(sums)[..., 1] / self.mass(sums)

    def statistics(self, children: Integers) -> ChildStatistics:
        both = np.vstack([children, children.sum(axis=0)])
        counts = self.layout.counts.read(both)
        errors = self.error(both) * counts[:, 0] / self.mass(both)
        return ChildStatistics(counts[:-1], errors[:-1], errors[-1])

    def targets_mean(self, sums: Integers) -> Floats:
        return self.mean(sums) + self._centre

    def describe(
        self, sums: Integers, parents: Integers, settings: Settings, rule: DecisionRule | None
    ) -> NodeValues:
        means, trust = self.mean(sums).tolist(), self.trust(sums, settings.smoothing).tolist()
        shrunk = list(means)
        for node, parent in enumerate(parents.tolist() if settings.smoothing else ()):
            if node:
                shrunk[node] = shrunk[parent] + trust[parent] * (means[node] - means[parent])
                trust[node] = min(trust[node], trust[parent])
        room = self._room(sums)
        values = np.clip(shrunk, means - room, means + room)[:, None] + self._centre
        labels = np.zeros(len(sums), dtype=np.int64)
        return NodeValues(values, labels, self.mass(sums)[:, None], self.error(sums))

    def _room(self, sums: Integers) -> Floats:
        """How far smoothing may move each node's mean: within its 99.9% confidence interval."""
        mass = self.mass(sums)
        freedom = mass**2 / self.layout.squared_weights.read(sums)[:, 0] - 1
        error = np.sqrt(self.error(sums) / mass / np.maximum(freedom, 1))
        room = np.where(freedom < 1, np.inf, stdtrit(np.maximum(freedom, 1), 0.9995) * error)
        # Only a limit that is the same for all nodes is sure to keep them in order.
        return np.full(len(sums), room.min()) if self._is_constrained else room
