"""What a tree of one size is worth."""

import numpy as np

from skewtree.criteria.auc import GlobalAUC
from skewtree.criteria.auc_formulas import positives_and_negatives
from skewtree.growth.training import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree


def tradeoff_line(tree: Tree, training: TrainingSet) -> dict[str, float]:
    """Its cost per row and its AUC on the training rows, which flatter a larger tree the more."""
    leaves, costs = tree.leaves, training.costs
    weights = tree.weights[leaves]
    if training.row_costs is None:
        regret = (weights * costs.regret.T[tree.labels[leaves]]).sum()
    else:
        regret = training.summed(_regret, tree)
    tests = (
        0
        if training.feature_costs is None
        else weights.sum(axis=1) @ training.feature_costs.path_costs(tree)[leaves]
    )
    positives, negatives = positives_and_negatives(
        weights, GlobalAUC().rates(costs, weights.sum(axis=0))
    )
    wins = np.sign(tree.values[leaves, None] - tree.values[leaves]) / 2 + 0.5
    return {
        "leaves": len(leaves),
        "training_cost": float(training.average_right_cost + (regret + tests) / weights.sum()),
        "training_auc": float(np.einsum("aj,abj,bj->", positives, wins, negatives)),
    }


def _regret(part: TrainingSet, tree: Tree) -> float:
    nodes = reach(Router(tree), part.table, rows=part.rows).leaves
    return float(part.losses(tree, np.arange(len(nodes)), nodes).sum())
