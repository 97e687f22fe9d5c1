"""How many leaves to use, which other sizes to keep, and their cost on the training rows."""

from operator import attrgetter

import numpy as np

from skewtree.auto.entropy import entropy_mass
from skewtree.auto.sample import TeacherSample
from skewtree.auto.split_graph import SplitGraph, shape_of
from skewtree.auto.student import best_size
from skewtree.criteria.auc import GlobalAUC, positives_and_negatives
from skewtree.growth.fit import FitResult
from skewtree.runtime.arrays import Floats
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

#: For ranking, a leaf must lower the loss by this share of the root's.
_RANKING_PRICE = 0.0005
#: For decisions it must lower the cost by the first share, and by the second of its standard error.
_DECISION_PRICE, _NOISE_PRICE = 0.0015, 0.1
_MANY_CLASSES = 8
#: Where tests have prices, a leaf is a bet that a test pays. It must also win so many rows' loss.
_BET_ROWS = 2.0
#: What choosing a split can gain by luck, in nats for each class beyond the first.
_LUCK = 7.0
#: A log loss, in nats, that leaves nothing worth gaining, unless luck alone could gain the second.
_NEGLIGIBLE, _SUSPECT = 0.03, 0.2
#: Trees of every size up to this are kept, and beyond it sizes a quarter apart.
_EVERY_SIZE = 32


def _balanced_weights(sample: TeacherSample) -> Floats:
    totals = np.bincount(sample.labels, sample.weights)
    return sample.weights / totals[sample.labels] / len(totals)


def rows_worth(sample: TeacherSample, effect: float) -> float:
    """How many independent rows in equal classes would hold as much evidence as the sample."""
    weights = _balanced_weights(sample)
    return float(1 / (weights @ weights * effect))


def leaf_price(sample: TeacherSample, effect: float, for_decisions: bool, has_tests: bool) -> float:
    """What a leaf must lower the loss by. `effect` rows are worth one independent row."""
    per_row = 1 / rows_worth(sample, effect)
    price = _DECISION_PRICE + _NOISE_PRICE * per_row**0.5 if for_decisions else _RANKING_PRICE
    # Among many classes, even a leaf that gets a whole class right saves little.
    price *= min(1, (_MANY_CLASSES / len(sample.classes)) ** 0.5)
    return price + _BET_ROWS * per_row * has_tests


def _worthwhile(graph: SplitGraph) -> list[int]:
    """The sizes that beat every smaller one."""
    losses = graph.root.losses
    return (
        np.flatnonzero(losses < np.append(np.inf, np.minimum.accumulate(losses)[:-1])) + 1
    ).tolist()


def chosen_size(
    graph: SplitGraph, sample: TeacherSample, price: float, teachers_loss: float, effect: float
) -> int:
    """The size beyond which leaves do not earn their price, or less if that equals the teacher.

    Past that point further leaves could copy only the teacher's mistakes. A tree's log loss on the
    real rows flatters it, so each split is charged for its choice.
    """
    weights, most = _balanced_weights(sample), best_size(graph, price)
    per_row = 1 / rows_worth(sample, effect)
    for size in _worthwhile(graph):
        if size >= most:
            break
        leaves = (each.node.rows for each in shape_of(graph.root, size).walk() if each.cut is None)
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
    return [size for size in _worthwhile(graph) if size <= _EVERY_SIZE or size in {chosen, *spaced}]


def tradeoff_lines(fit: FitResult, training: TrainingSet) -> list[dict[str, float]]:
    """A line for each of the fit's sizes, from the smallest."""
    trees = sorted([fit.tree, *(tree for tree, _ in fit.other_sizes)], key=attrgetter("size"))
    return [_tradeoff_line(tree, training) | {"chosen": tree is fit.tree} for tree in trees]


def training_cost(tree: Tree, training: TrainingSet) -> float:
    """The average cost of a training row, with its tests."""
    leaves, weights = tree.leaves, tree.weights[tree.leaves]
    if training.row_costs is None:
        total = (weights * training.decision_costs.regret.T[tree.labels[leaves]]).sum()
    else:
        total = training.summed(_regret, tree)
    if training.feature_costs is not None:
        total += weights.sum(axis=1) @ training.feature_costs.path_costs(tree)[leaves]
    return float(training.average_right_cost + total / weights.sum())


def _tradeoff_line(tree: Tree, training: TrainingSet) -> dict[str, float]:
    """Its cost per row and its AUC on the training rows, which flatter a larger tree the more."""
    leaves, costs, weights = tree.leaves, training.costs, tree.weights[tree.leaves]
    positives, negatives = positives_and_negatives(
        weights, GlobalAUC().rates(costs, weights.sum(axis=0))
    )
    wins = np.sign(tree.values[leaves, None] - tree.values[leaves]) / 2 + 0.5
    return {
        tree.SIZE_NAME: tree.size,
        "training_cost": training_cost(tree, training),
        "training_auc": float(np.einsum("aj,abj,bj->", positives, wins, negatives)),
    }


def _regret(part: TrainingSet, tree: Tree) -> float:
    nodes = reach(Router(tree), part.table, rows=part.rows).leaves
    return float(part.decision_regrets()[np.arange(len(nodes)), tree.labels[nodes]].sum())
