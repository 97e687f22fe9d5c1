"""From the student's shapes to ordinary trees, counted on the real rows."""

import dataclasses

import numpy as np

from skewtree.auto.conditions import as_split
from skewtree.auto.graph import Shape, SplitGraph
from skewtree.auto.sample import TeacherSample
from skewtree.costs.decisions import DecisionRule, MinCost
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Floats
from skewtree.runtime.threads import Threads
from skewtree.search.labelling import label_estimates, labelling_for
from skewtree.tree.structure import Tree

#: The teacher's word on where a class goes is worth this many real rows of the class.
_TEACHERS_ROWS = 3000


class Finisher:
    def __init__(
        self, training: TrainingSet, settings: Settings, rule: DecisionRule | None, threads: Threads
    ) -> None:
        self._training, self._rule, self._threads = training, rule, threads
        self._settings = dataclasses.replace(settings, guard=False, max_split_columns=1)

    def leaf(self) -> Tree:
        return (
            Grower(self._training, self._settings, self._threads)
            .draft((), self._settings, self._rule)
            .tree
        )

    def tree(self, top: Shape, graph: SplitGraph, sample: TeacherSample, shares: Floats) -> Tree:
        shapes, splits, gains, heaviest = [top], [], [], []
        for shape in shapes:
            made = (
                as_split(shape, graph.features, len(sample.labels), self._training.schema)
                if shape.cut
                else None
            )
            split, children = made or (None, ())
            shapes += children
            splits.append(split)
            own, *below = (each.node.sums[: graph.k] for each in (shape, *children))
            gains.append(max(graph.objective.information(own, below), 0) if split else 0.0)
            heaviest.append(
                int(np.argmax([masses @ graph.objective.weight for masses in below] or 0))
            )
        grower = Grower.counting(
            splits, np.array(gains), heaviest, self._training, self._settings, self._threads
        )
        tree = grower.draft(grower.children, self._settings, self._rule).tree

        taught = np.zeros(tree.weights.shape)
        taught[:, sample.classes] = [
            shares.take(shape.node.rows, axis=0).sum(axis=0) for shape in shapes
        ]
        layout, sums = grower.task.layout, grower.store.sums
        rule = self._rule or self._settings.decision.rule(self._training.costs)
        labelling = labelling_for(
            layout, rule, self._rule is None and self._settings.decision == MinCost()
        )
        estimates = self._blended(tree.weights, layout.squared_weights.read(sums[0]), taught)
        probabilities, labels = label_estimates(
            labelling, sums, estimates, as_they_are=self._training.directions is not None
        )
        return dataclasses.replace(tree, values=probabilities, labels=labels)

    def _blended(self, weights: Floats, squares: Floats, taught: Floats) -> Floats:
        """How each class spreads over the nodes: by real rows and teacher, each at its worth.

        Monotone constraints were kept on the teacher's shares, so under them those stand alone.
        """
        rows = weights[0] ** 2 / np.maximum(squares, 1e-300)
        own = rows / (rows + _TEACHERS_ROWS) * (self._training.directions is None)
        blended = own * weights + (1 - own) * taught * weights[0]
        return blended / blended.sum(axis=1, keepdims=True)
