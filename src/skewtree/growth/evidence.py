"""Predictions for the training rows, from which a decision rule is set."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skewtree.costs.decisions import Evidence
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.pooling import cells_of, summed_by_cell
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

FOLDS = 5


class _Lines(NamedTuple):
    """A line for each row, or for rows that are alike in all but their weights and costs."""

    weights: Floats
    costs: Floats
    labels: Array
    folds: Array
    supported: Array
    #: By tree, line and class: first the tree itself, then those of the folds.
    predictions: Floats


def gather_evidence(
    training: Training, tree: Tree, regrow: Callable[[Training], Tree], out_of_fold: bool, seed: int
) -> Evidence:
    splits = training.folds(FOLDS, seed) if out_of_fold else ()
    trees = [tree, *(regrow(training.subset(kept)) for kept, _ in splits)]
    dealt = training.dealt(FOLDS, seed) if trees[1:] else None
    lines = training.at_these_prices().summed(_predicted, trees, dealt, combine=_pooled)
    fitted, by_fold, folds = lines.predictions[0], lines.predictions[1:], lines.folds
    return Evidence(
        fitted,
        by_fold[folds, np.arange(len(folds))] if trees[1:] else fitted.copy(),
        [own[folds != fold] for fold, own in enumerate(by_fold)],
        lines.supported,
        folds,
        lines.labels,
        lines.weights,
        lines.costs,
    )


def _predicted(part: Training, trees: list[Tree], folds: Array | None) -> _Lines:
    shape = len(part.rows), len(part.classes)
    folds = np.zeros(len(part.rows), dtype=np.int64) if folds is None else folds
    predictions, supported = np.empty((len(trees), *shape)), np.empty(shape, dtype=bool)
    for fold, tree in enumerate(trees, start=-1):
        reached = reach(Router(tree), part.table, rows=part.rows)
        predictions[fold + 1] = reached.mean_of(tree.values)
        if fold >= 0 or len(trees) == 1:
            held = (folds == max(fold, 0))[:, None]
            np.copyto(supported, reached.mean_of(tree.counts) > 0, where=held)
    costs = part.weighted_regrets()
    return _Lines(part.row_weights, costs, part.labels, folds, supported, predictions)


def _pooled(parts: list[_Lines]) -> _Lines:
    weights, costs, labels, folds, supported = map(
        np.concatenate, list(zip(*parts, strict=True))[:-1]
    )
    predictions = np.concatenate([part.predictions for part in parts], axis=1)
    scores = (column for by_tree in predictions for column in by_tree.T)
    cell, example = cells_of([labels, folds, *supported.T, *scores])
    return _Lines(
        summed_by_cell(cell, weights),
        summed_by_cell(cell, costs),
        labels[example],
        folds[example],
        supported[example],
        predictions[:, example],
    )
