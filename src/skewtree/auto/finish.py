"""From the student's trees to ordinary ones, with short thresholds and the real rows' counts."""

import dataclasses

import numpy as np

from skewtree.auto.features import Features
from skewtree.auto.sample import TeacherSample
from skewtree.auto.split_graph import Shape, SplitGraph
from skewtree.costs.decisions import MinCost
from skewtree.data.schema import Schema
from skewtree.growth.grower import Grower
from skewtree.growth.node_splits import ordered_split
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats
from skewtree.runtime.threads import Threads
from skewtree.search.leaf_values import label_estimates, labelling_for
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, IsMissing, Levels, Linear, Split, Tree
from skewtree.tree.thresholds import short_decimal


def as_split(
    shape: Shape, features: Features, n_real: int, schema: Schema
) -> tuple[Split, tuple[Shape, ...]] | None:
    """A split that parts the node's real rows as the cut does, and the children in its order.

    None if the cut asks only whether a sum of columns is missing, which no condition can.
    """
    assert shape.cut is not None
    feature, sides, rows = shape.cut.feature, shape.cut.sides(), shape.node.rows
    direction, codes = features.sums[feature], features.codes[feature, rows]
    values, second, known = features.line(direction, rows), sides[codes], codes > 0
    column, missing = direction.columns[0], None if known.all() else int(sides[0])
    if second[known].all() or not second[known].any():
        children = shape.children if sides[0] else shape.children[::-1]
        return (Split(IsMissing(column)), children) if len(direction.columns) == 1 else None
    if features.nominal[feature]:
        groups = (
            np.unique(values[known & (second == side)]).astype(int).tolist() for side in (0, 1)
        )
        return Split(Levels(column, tuple(map(tuple, groups))), missing), shape.children

    # The threshold stays within half a bin of the edge, in the gap that the real rows leave there.
    real, edges, edge = (
        known & (rows < n_real),
        features.tables[feature],
        int((~sides[1:]).sum()) - 1,
    )
    low, high = (
        _nearest(values, side & known, side & real, edges, edge, step)
        for side, step in ((~second, -1), (second, 1))
    )
    # A range centred on the edge gives the same cut the same number at every node.
    at = float(edges[edge])
    half = min(at - low, high - at)
    if at - half < at < at + half:
        low, high = max(low, at - half), min(high, at + half)
    if len(direction.columns) > 1:
        return Split(Linear(*direction, short_decimal(low, high)), missing), shape.children
    return ordered_split(column, low, high, missing, schema), shape.children


def _nearest(
    values: Floats, side: Floats, real: Floats, edges: Floats, edge: int, step: int
) -> float:
    """How far a threshold may move from an edge, towards one side."""
    reach = []
    if real.any():
        reach.append((step * values[real]).min())
    if (
        0 <= edge + step < len(edges)
        and step * edges[edge + step] / 2 + step * edges[edge] / 2 > step * edges[edge]
    ):
        reach.append(step * (edges[edge] / 2 + edges[edge + step] / 2))
    return float(step * min(reach or [(step * values[side]).min()]))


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
            .unpruned_tree((), self._settings, self._rule)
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
        grower = Grower.from_splits(
            splits, np.array(gains), heaviest, self._training, self._settings, self._threads
        )
        tree = grower.unpruned_tree(grower.children, self._settings, self._rule).tree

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
            labelling, sums, estimates, as_they_are=self._training.monotone_signs is not None
        )
        return dataclasses.replace(tree, values=probabilities, labels=labels)

    def _blended(self, weights: Floats, squares: Floats, taught: Floats) -> Floats:
        """How each class spreads over the nodes: by real rows and teacher, each at its worth.

        Monotone constraints were kept on the teacher's shares, so under them those stand alone.
        """
        rows = weights[0] ** 2 / np.maximum(squares, 1e-300)
        own = rows / (rows + _TEACHERS_ROWS) * (self._training.monotone_signs is None)
        blended = own * weights + (1 - own) * taught * weights[0]
        return blended / blended.sum(axis=1, keepdims=True)
