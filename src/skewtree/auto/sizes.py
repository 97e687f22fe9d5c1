"""How many leaves to use, and which other sizes to keep."""

import numpy as np

from skewtree.auto.graph import SplitGraph, shape_of
from skewtree.auto.objective import entropy_mass
from skewtree.auto.sample import TeacherSample
from skewtree.auto.teacher import TeacherFolds

#: A leaf must lower the loss by this share of the root's.
_LEAF_PRICE = 0.0005
#: Where tests have prices, a leaf is a bet that a test pays. It must also win so many rows' loss.
_BET_ROWS = 2.0
#: What choosing a split can gain by luck, in nats for each class beyond the first.
_LUCK = 7.0
#: A log loss, in nats, that leaves nothing worth gaining, unless luck alone could gain the second.
_NEGLIGIBLE, _SUSPECT = 0.03, 0.2
#: Trees of every size up to this are kept, and beyond it sizes a quarter apart.
_EVERY_SIZE = 32


def _worthwhile(graph: SplitGraph) -> list[int]:
    """The sizes that beat every smaller one."""
    losses = graph.root.losses
    return (
        np.flatnonzero(losses < np.append(np.inf, np.minimum.accumulate(losses)[:-1])) + 1
    ).tolist()


def chosen_size(
    graph: SplitGraph, sample: TeacherSample, teachers_loss: float, blocks: TeacherFolds | None
) -> int:
    """The size beyond which leaves gain too little, or a smaller one that equals the teacher.

    Past that point further leaves could copy only the teacher's mistakes. A tree's log loss on the
    real rows flatters it, so each split is charged for its choice.
    """
    weights = sample.weights / np.bincount(sample.labels, sample.weights)[sample.labels] / graph.k
    per_row, losses = weights @ weights * (blocks.effect if blocks else 1), graph.root.losses
    price = _LEAF_PRICE + (0 if graph.objective.feature_costs is None else _BET_ROWS * per_row)
    most = int(np.argmin(losses + price * np.arange(len(losses)))) + 1
    for size in _worthwhile(graph):
        if size >= most:
            break
        leaves = (
            shape.node.rows for shape in shape_of(graph.root, size).walk() if shape.cut is None
        )
        real = (rows[: np.searchsorted(rows, len(weights))] for rows in leaves)
        masses = np.array(
            [np.bincount(sample.labels[rows], weights[rows], graph.k) for rows in real]
        )
        loss = entropy_mass(masses).sum()
        luck = _LUCK * (graph.k - 1) * (size - 1) * per_row
        if size > 1 and (
            loss + luck <= teachers_loss or (loss <= _NEGLIGIBLE and luck <= _SUSPECT)
        ):
            return size
    return most


def sizes_to_keep(graph: SplitGraph, chosen: int) -> list[int]:
    spaced = {round(graph.limits.leaves / 1.25**step) for step in range(12)}
    return [
        size
        for size in _worthwhile(graph)
        if size <= _EVERY_SIZE or size == chosen or size in spaced
    ]
