"""Fitting the points of a grid on many splits, here or on a cluster."""

import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from skewtree.estimators.base import BaseTree
from skewtree.estimators.classifier import TreeClassifier
from skewtree.evaluation.figures import measure
from skewtree.evaluation.grid import families, family_costs, held_out_prices, is_summable
from skewtree.evaluation.learners import Learner, any_learner, tree_learner
from skewtree.evaluation.predictions import Cells, Predictions
from skewtree.evaluation.regression import regression_figures
from skewtree.evaluation.results import frame_for
from skewtree.evaluation.splitting import Pair
from skewtree.evaluation.study import Study
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Floats
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads

#: The parameters that shape the encoded table.
_OF_THE_TABLE = ("cost", "column_kinds", "guard", "test_costs", "monotone")
#: Gives a figure and a number of leaves for each of some points, on one split.
Job = tuple[list[int], Callable[[Pair], list[tuple[float, float]]]]


class Search:
    """The points of a grid, as jobs that share what work they can."""

    def __init__(self, estimators: list[Any], study: Study, by: str) -> None:
        self.estimators, self._study, self._by = estimators, study, by
        self._trainings: dict[bytes, Training] = {}
        self._rounds: list[list[Pair]] = []
        self._jobs_made: list[Job] = []
        self._lock = threading.Lock()
        # Another library's estimator may not be safe in threads, and has its own n_jobs.
        self._ours = isinstance(estimators[0], BaseTree)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker encodes the table for itself: an encoded one holds addresses."""
        return Search, (self.estimators, self._study, self._by), {"_rounds": self._rounds}

    def _training(self, estimator: BaseTree, threads: Threads) -> Training:
        key = pickle.dumps([getattr(estimator, name, None) for name in _OF_THE_TABLE])
        if key not in self._trainings:
            self._trainings[key] = self._study.training(estimator, threads)
        return self._trainings[key]

    def learner(self, point: int, threads: Threads) -> Learner:
        estimator, study = self.estimators[point], self._study
        if isinstance(estimator, BaseTree):
            return tree_learner(estimator, self._training(estimator, threads), threads)
        return any_learner(estimator, study.X, study.truth, study.weighted)

    def run(
        self, rounds: list[list[Pair]], threads: Threads, progress: Shown, client: Any
    ) -> list[Floats]:
        """For each round, an array by split and point of the figure and the leaves."""
        self._rounds, self._jobs_made = rounds, self._jobs(threads)
        found = [np.empty((len(splits), len(self.estimators), 2)) for splits in rounds]
        work = [
            (turn, split, job)
            for turn, splits in enumerate(rounds)
            for split in range(len(splits))
            for job in range(len(self._jobs_made))
        ]
        results: Iterable[Any]
        if client is None:
            results = threads.each(self._do, work) if self._ours else map(self._do, work)
        else:
            results = self._farmed(client, Search._do, self, work)
        results = tracked(results, len(work), "Tuning", progress)
        for (points, figures), (turn, split, _) in zip(results, work, strict=True):
            found[turn][split, points] = figures
        return found

    def _do(self, item: tuple[int, int, int]) -> tuple[list[int], list[tuple[float, float]]]:
        with self._lock:
            self._jobs_made = self._jobs_made or self._jobs(Threads())
        turn, split, job = item
        points, run = self._jobs_made[job]
        return points, run(self._rounds[turn][split])

    def test(
        self, tests: list[tuple[int, Pair]], threads: Threads, client: Any
    ) -> list[Predictions]:
        """Each point's answers on its split."""
        if client is None or not tests:
            return [self.learner(point, threads)(*pair) for point, pair in tests]
        return list(self._farmed(client, _test, (self, tests), range(len(tests))))

    def _farmed(self, client: Any, task: Any, shared: Any, items: Sequence[Any]) -> Iterable[Any]:
        from skewtree.cluster.farming import farmed

        return farmed(client, task, shared, items, alone=not self._ours)

    def _jobs(self, threads: Threads) -> list[Job]:
        if self._by != "cost" or type(self.estimators[0]) is not TreeClassifier:
            return [self._alone(point) for point in range(len(self.estimators))]
        by_training: dict[Training, list[int]] = defaultdict(list)
        for point, estimator in enumerate(self.estimators):
            by_training[self._training(estimator, threads)].append(point)
        jobs = []
        for training, points in by_training.items():
            grid = [self.estimators[point]._settings(training) for point in points]
            jobs += [
                self._together(training, [points[i] for i in family], [grid[i] for i in family])
                if is_summable(grid[family[0]], training)
                else self._alone(points[family[0]])
                for family in families(grid, training)
            ]
        return jobs

    def _alone(self, point: int) -> Job:
        learner, truth = self.learner(point, Threads()), self._study.truth

        def run(pair: Pair) -> list[tuple[float, float]]:
            answers = learner(*pair)
            if truth.targets is not None:
                return [(regression_figures(truth, answers)[self._by], answers.leaves)]
            cells = Cells(truth, [answers])
            return [
                (
                    measure(cells, cells.weights, frame_for(cells, truth.classes)).overall[
                        self._by
                    ],
                    answers.leaves,
                )
            ]

        return [point], run

    def _together(self, training: Training, points: list[int], family: list[Any]) -> Job:
        def run(pair: Pair) -> Any:
            prices = held_out_prices(self._study.truth, pair[1])
            return family_costs(training.subset(pair[0]), family, pair[1], prices, Threads())

        return points, run


def _test(shared: tuple[Search, list[tuple[int, Pair]]], number: int) -> Predictions:
    search, (point, pair) = shared[0], shared[1][number]
    return search.learner(point, Threads())(*pair)
