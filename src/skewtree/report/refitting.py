"""Growing the tree again, on folds and on bootstrap samples, for as long as time allows."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skewtree.estimators.base import BaseTree
from skewtree.evaluation.learners import tree_learner, tree_predictions
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.study import Study
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads, one_blas_thread
from skewtree.tree.conditions import Split
from skewtree.tree.regions import columns_of
from skewtree.tree.rule_list import RuleList
from skewtree.tree.structure import Tree

SECONDS, MOST_RESAMPLES = 5.0, 100
#: Once this many rows are held out, slow folds leave half of the time to the bootstrap.
ENOUGH_ROWS = 5_000
Item = TypeVar("Item")


class HeldOut(NamedTuple):
    truth: Truth
    parts: list[Predictions]
    method: str

    @property
    def pooled(self) -> Predictions:
        """The parts' decisions as one."""
        rows, predicted = (np.concatenate([part[i] for part in self.parts]) for i in (0, 1))
        paid = [part.test_costs for part in self.parts if part.test_costs is not None]
        return Predictions(
            rows, predicted, None, False, np.nan, np.concatenate(paid) if paid else None
        )


class Resampled(NamedTuple):
    """What the bootstrap's trees did."""

    trees: list[Tree]
    #: The names of their columns.
    names: list[str]
    #: For each tree, the share of rows that it decides otherwise, or for regression the mean gap.
    changes: list[float]
    #: For each node, the share of its rows whose decision is kept, over all the trees.
    kept: Floats


class Clock:
    """Lets another fit start only if one as long as the last would end in time."""

    def __init__(self, seconds: float) -> None:
        self._start, self._seconds, self._last = perf_counter(), seconds, 0.0

    def has_time(self, share: float = 1.0) -> bool:
        return perf_counter() + self._last - self._start <= share * self._seconds

    def allowed(self, jobs: Iterable[Item], least: int) -> Iterator[Item]:
        for done, job in enumerate(jobs):
            if done >= least and not self.has_time():
                return
            start = perf_counter()
            yield job
            self._last = perf_counter() - start


def refitted(
    model: Model, estimator: BaseTree, study: Study, with_folds: bool, refits: int | None
) -> tuple[HeldOut | None, Resampled | None]:
    """The folds come first, since they give the headline."""
    held_out, trees, changes = None, [], []
    reached = model.reach(study.X)
    ours = (
        reached.mean_of(model.answers)
        if model.is_regression
        else reached.labels(model.tree, model.rule)
    )
    everyone, alike = np.arange(len(ours)), np.zeros(len(ours))
    # On a busy machine, BLAS threads that wait for each other make a fit ten times slower.
    with Threads(estimator.n_jobs) as threads, one_blas_thread():
        training, clock = (
            study.training(estimator, threads),
            Clock(SECONDS if refits is None else math.inf),
        )
        if with_folds:
            learner, method = tree_learner(estimator, training, threads), study.scheme.words()
            parts: list[Predictions] = []
            for pair in clock.allowed(study.splits, least=1):
                if sum(len(part.rows) for part in parts) >= ENOUGH_ROWS and not clock.has_time(0.5):
                    break
                parts.append(learner(*pair))
            if len(parts) < len(study.splits):
                method += f", of which time allowed {len(parts)} of the {len(study.splits):,} fits"
            held_out = HeldOut(study.truth, parts, method)
        grow, draws = (
            estimator._learner(training),
            _resamples(training, study.rows.groups, study.seed),
        )
        count = MOST_RESAMPLES if refits is None else refits
        for sample in clock.allowed(itertools.islice(draws, count), least=0):
            learned = grow(sample, threads)
            theirs = tree_predictions(learned, training, everyone).predicted
            gaps = np.abs(theirs - ours) if model.is_regression else theirs != ours
            trees.append(learned.tree)
            changes.append(float(gaps.mean()))
            alike += gaps == 0
    if not trees:
        return held_out, None
    kept = mean_by_leaf(model, reached.leaves, alike / len(trees), np.ones(len(ours)))
    return held_out, Resampled(trees, training.schema.names, changes, kept)


def mean_by_leaf(model: Model, leaves: Integers, values: Any, weights: Floats) -> Floats:
    """NaN for a leaf without rows."""
    sums, totals = (
        np.bincount(leaves, each, len(model.tree)) for each in (values * weights, weights)
    )
    return np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)


def _resamples(training: Training, groups: Array | None, seed: int) -> Iterator[Training]:
    """Draws with replacement: whole groups, or else rows within each class.

    A row drawn twice weighs double. As two rows, it would pass for evidence with the guard and
    land on both sides of a pruning rule's folds.
    """
    random, n_rows = np.random.default_rng(seed), len(training.rows)
    units = np.arange(n_rows) if groups is None else groups
    strata = [np.unique(units)]
    if groups is None:
        strata = [np.flatnonzero(training.labels == j) for j in np.unique(training.labels)]
    while True:
        drawn = np.concatenate([random.choice(each, len(each)) for each in strata])
        times = np.bincount(drawn, minlength=units.max() + 1)[units]
        weighted = dataclasses.replace(training, weights=training.row_weights * times)
        yield weighted.subset(np.flatnonzero(times))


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
