"""Predictions for the training rows, from which a decision rule is set."""

from collections.abc import Callable

import numpy as np

from skewtree.costs.decisions import Evidence
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array, Floats
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

FOLDS = 5


def gather_evidence(
    training: Training, tree: Tree, regrow: Callable[[Training], Tree], out_of_fold: bool, seed: int
) -> Evidence:
    def predicted(tree: Tree, rows: Array) -> tuple[Floats, Array]:
        reached = reach(Router(tree), training.table, rows=rows)
        return reached.mean_of(tree.values), reached.mean_of(tree.counts) > 0

    fitted, supported = predicted(tree, training.rows)
    held_out, folds = fitted.copy(), np.zeros(len(fitted), dtype=np.int64)
    fitted_by_fold = []
    for fold, (kept, held) in enumerate(training.folds(FOLDS, seed) if out_of_fold else ()):
        tree = regrow(training.subset(kept))
        held_out[held], supported[held] = predicted(tree, training.rows[held])
        fitted_by_fold.append(predicted(tree, training.rows[kept])[0])
        folds[held] = fold
    weights = training.row_weights
    return Evidence(
        fitted,
        held_out,
        fitted_by_fold,
        supported,
        folds,
        training.labels,
        weights,
        training.regrets() * weights[:, None],
    )
