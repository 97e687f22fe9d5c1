"""Growing the tree again on bootstrap samples, to see what another draw would change."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skewtree.evaluation.predictions import bootstrap_sizes
from skewtree.evaluation.study import SplitPlan
from skewtree.evaluation.validation import Validation
from skewtree.growth.folds import Selection, short_periods
from skewtree.growth.training import TrainingSet
from skewtree.model.fitted import FittedModel, reach
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import Threads, one_blas_thread
from skewtree.tree.conditions import Split
from skewtree.tree.regions import columns_of
from skewtree.tree.rule_list import RuleList
from skewtree.tree.structure import Tree

#: By default, refits get so many steps of work between them, which is some seconds.
_STEPS = 1.2e9
LEAST_REFITS, MOST_REFITS = 3, 100


class Resampled(NamedTuple):
    """What the bootstrap's trees did."""

    trees: list[Tree]
    #: The names of their columns.
    names: list[str]
    #: For each tree, the share of rows that it decides otherwise, or for regression the mean gap.
    changes: list[float]
    #: For each node, the share of its rows whose decision is kept, over all the trees.
    kept: Floats


def resampled(validation: Validation, count: int | None) -> Resampled | None:
    """`count` refits, or as many as the table's size and the method allow. None for none."""
    estimator, model, runner = validation
    assert model is not None
    with Threads(None) as threads, one_blas_thread():
        training = runner.training(estimator, threads)
        settings = estimator._settings(training)
        if count is None:
            affordable = _STEPS / estimator._work(training, settings)
            count = int(np.clip(affordable, LEAST_REFITS, MOST_REFITS))
        reached, cases = reach(model, runner.split_plan.data.X), training.row_counts
        ours = (
            reached.mean_of(model.answers)
            if model.is_regression
            else reached.labels(model.tree, model.rule)
        )
        trees, changes, alike = [], [], np.zeros(len(ours))
        for sample in itertools.islice(_samples(training, runner.split_plan), count):
            learned = estimator._learn(sample, settings, threads)
            theirs = learned.predict_rows(training, training.rows).predicted
            gaps = np.abs(theirs - ours) if model.is_regression else theirs != ours
            trees.append(learned.tree)
            changes.append(float(np.average(gaps, weights=cases)))
            alike += gaps == 0
    if not trees:
        return None
    kept = mean_by_leaf(model, reached.leaves, alike / len(trees), 1.0 * cases)
    return Resampled(trees, training.schema.names, changes, kept)


def mean_by_leaf(model: FittedModel, leaves: Integers, values: Any, weights: Floats) -> Floats:
    """NaN for a leaf without rows."""
    sums, totals = (
        np.bincount(leaves, each, len(model.tree)) for each in (values * weights, weights)
    )
    return np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)


def _samples(training: TrainingSet, split_plan: SplitPlan) -> Iterator[TrainingSet]:
    """Draws with replacement: of whole groups or periods, or else of cases within each class.

    A row drawn twice weighs double. As two rows, it would pass for evidence with the guard and
    land on both sides of a pruning rule's folds.
    """
    random, units, cases = (
        np.random.default_rng(split_plan.seed),
        split_plan.rows.groups,
        training.row_counts,
    )
    if units is None and split_plan.rows.times is not None:
        units = short_periods(split_plan.rows.times)
    strata = [np.flatnonzero(training.labels == j) for j in np.unique(training.labels)]
    weights = np.ones(training.n_rows) if training.weights is None else training.weights
    while True:
        drawn = np.zeros(training.n_rows, dtype=np.int64)
        for rows in strata if units is None else [slice(None)]:
            drawn[rows] = bootstrap_sizes(cases[rows], units, random)
        counts = np.minimum(drawn, cases)
        weighted = dataclasses.replace(training, weights=weights * drawn / np.maximum(counts, 1))
        kept = np.flatnonzero(drawn)
        yield weighted.subset(Selection(kept, None if training.counts is None else counts[kept]))


def columns_at(tree: Tree, names: list[str], depths: range) -> Counter[str]:
    """1 for each column that the tree splits on at these depths, or has in these rules."""
    if isinstance(tree, RuleList):
        rules = tree.conditions[1:][depths.start : depths.stop]
        return Counter({names[i] for path in rules for each in path for i in columns_of(each)})
    splits: Iterable[Split | None] = (
        split
        for split, depth in zip(tree.splits, tree.depth.tolist(), strict=True)
        if depth in depths
    )
    return Counter({names[column] for split in filter(None, splits) for column in split.columns})
