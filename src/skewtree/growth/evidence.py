"""Setting a tuned threshold, a recall floor or an alert budget from predictions, for any method."""

from collections.abc import Callable

import numpy as np

from skewtree.costs.decisions import DecisionRule, FittedDecision, OutOfFoldPredictions, ScoredRows
from skewtree.growth.folds import Selection
from skewtree.growth.settings import DECISION_FOLDS, Settings
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Floats
from skewtree.runtime.pooling import cells_of, summed_by_cell
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

#: A tree, or a function from encoded values, with a line per row, to class probabilities.
Predictor = Tree | Callable[[Floats], Floats]


def fit_decision(
    training: TrainingSet,
    settings: Settings,
    fitted: Predictor,
    refit: Callable[[TrainingSet], Predictor],
    refits_afresh: bool = True,
) -> DecisionRule | None:
    """The rule of a decision that is set from predictions, or None for any other.

    `refit` fits on a fold's training rows. If it keeps anything that was chosen on all the rows,
    it does not fit afresh, and the rule's account then claims no held-out figure.
    """
    if not isinstance(decision := settings.decision, FittedDecision):
        return None
    priced = training.at_these_prices()

    def scored(predictor: Predictor, rows: Selection | None) -> ScoredRows:
        return priced.summed(_scored, predictor, rows, combine=_pooled)

    held_out, by_fold = [], []
    for train, test in (
        training.folds(DECISION_FOLDS, settings.seed) if decision.out_of_fold else ()
    ):
        predictor = refit(training.subset(train))
        held_out.append(scored(predictor, test))
        if refits_afresh:
            by_fold.append(scored(predictor, train))
    own = scored(fitted, None)
    evidence = OutOfFoldPredictions(own, held_out or [own], by_fold)
    return decision.fit(evidence, training.costs, training.classes, settings.seed)


def _scored(part: TrainingSet, predictor: Predictor, rows: Selection | None) -> ScoredRows:
    part = part if rows is None else part.subset(rows)
    if isinstance(predictor, Tree):
        reached = reach(Router(predictor), part.table, rows=part.rows)
        scores, supported = reached.mean_of(predictor.values), reached.mean_of(predictor.counts) > 0
    else:
        scores = predictor(part.table.by_row(part.rows))
        supported = np.ones(scores.shape, dtype=bool)
    return ScoredRows(scores, supported, part.labels, part.row_weights, part.weighted_regrets())


def _pooled(parts: list[ScoredRows]) -> ScoredRows:
    """Rows that differ only in their weights and costs become one."""
    scores, supported, labels, weights, costs = ScoredRows.joined(parts)
    cell, example = cells_of([labels, *supported.T, *scores.T])
    sums = summed_by_cell(cell, weights), summed_by_cell(cell, costs)
    return ScoredRows(scores[example], supported[example], labels[example], *sums)
