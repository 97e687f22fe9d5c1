"""`tune`: a cross-validated search whose reported performance comes from other folds."""

import dataclasses
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from skewtree.estimators.base import BaseTree
from skewtree.estimators.classifier import TreeClassifier
from skewtree.evaluation.figures import measure
from skewtree.evaluation.grid import families, family_costs, held_out_prices, is_summable
from skewtree.evaluation.learners import Learner, any_learner, fitted_on, tree_learner
from skewtree.evaluation.predictions import Cells, Predictions
from skewtree.evaluation.regression import regression_figures
from skewtree.evaluation.results import Scores, frame_for
from skewtree.evaluation.splitting import Given, Pair, make_splits, parse_scheme
from skewtree.evaluation.validation import Study, client_for, plan, scored
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, suggestion
from skewtree.runtime.layout import aligned
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads

#: The figures that a search can go by, and whether more is better.
GOALS = {"cost": False, "brier": False} | dict.fromkeys(
    (
        "accuracy",
        "balanced_accuracy",
        "kappa",
        "auc",
        "auc_by_size",
        "auc_by_cost",
        "average_precision",
    ),
    True,
)
REGRESSION_GOALS = {"cost": False, "mae": False}
#: The parameters that shape the encoded table.
_OF_THE_TABLE = ("cost", "column_kinds", "guard", "test_costs", "monotone")
MOST_POINTS = 100_000
#: Gives a figure and a number of leaves for each of some points, on one split.
Job = tuple[list[int], Callable[[Pair], list[tuple[float, float]]]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """What `tune` found.

    Attributes
    ----------
    best_params : dict
    best_estimator : the winner, refitted on all rows
    table : DataFrame
        A line per point, best first, with its mean figure, the figure's spread over folds and its
        leaves. These folds chose the winner, so its line flatters it.
    evaluation : Evaluation or None
        The whole search, repeated inside each outer fold and tested on the rest.
    """

    best_params: dict[str, Any]
    best_estimator: Any
    table: pd.DataFrame
    evaluation: Scores | None

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, lines: int = 10) -> str:
        top = self.table.head(lines)
        cells = [
            ["-" if v != v else f"{v:.4g}" if isinstance(v, float) else str(v) for v in line]
            for line in top.itertuples(index=False)
        ]
        size = counted(len(self.table), "setting")
        parts = [
            f"The best {len(top)} of {size}, on the folds that chose "
            f"among them\n{aligned([list(top.columns), *cells], range(top.shape[1] - 3))}",
            "Winner: " + ", ".join(f"{name}={value}" for name, value in self.best_params.items()),
        ]
        return "\n\n".join(
            parts + ([self.evaluation.summary(brief=True)] if self.evaluation else [])
        )


def tune(
    estimator: Any,
    grid: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    outer: Any = 5,
    by: str = "cost",
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    row_costs: Any = None,
    cost: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Shown = None,
    client: Any = None,
) -> Tuning:
    """Search a grid by cross-validation, refit the winner, and estimate how it will do.

    Parameters
    ----------
    estimator : any scikit-learn classifier
        For a `TreeClassifier` the table is encoded once, and trees that differ only in size,
        pruning, smoothing or decision are read off one larger tree.
    grid : mapping from parameters to lists of values, or a list of such mappings
    cv : as in `cross_validate`
        The folds that choose. Of points that tie, the one with the fewest leaves wins.
    outer : as `cv`, or None, default=5
        The folds that estimate: the search is repeated inside each. None skips the estimate.
    by : str, default="cost"
        Or accuracy, balanced_accuracy, kappa, auc, auc_by_size, auc_by_cost, average_precision
        or brier. A regressor's cost is its squared error, and it also has mae.
    progress : bool or None, default=None
        None shows a bar in a terminal or a notebook. A function is told the share that is done.

    The other parameters are those of `cross_validate`.
    """
    client = client_for(client, X)
    study = plan(estimator, X, y, cv, groups, times, sample_weight, row_costs, cost, random_state)
    if by not in (goals := GOALS if study.truth.classes else REGRESSION_GOALS):
        raise SkewtreeError(
            f"by={by!r} is not known.{suggestion(by, goals)} Choose from {listing(goals)}."
        )
    points = _points(estimator, grid)
    outer_splits: list[Pair] = []
    if outer is not None:
        if isinstance(study.scheme, Given) and isinstance(study.scheme.splitter, list):
            raise SkewtreeError(
                "Fixed pairs of rows cannot be repeated inside outer folds. Pass outer=None."
            )
        outer_scheme = parse_scheme(outer, study.rows, "outer").among(study.present)
        outer_splits = make_splits(outer_scheme, study.rows, study.seed + 1, quiet=True)

    with Threads(getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs) as threads:
        search = _Search([clone(estimator).set_params(**point) for point in points], study, by)
        rounds = [study.splits, *(_inside(study, train) for train, _ in outer_splits)]
        figures, *inner = search.run(rounds, threads, progress, client)
        winners = [int(_ranked(each, by)[0]) for each in inner]
        parts = search.test(list(zip(winners, outer_splits, strict=True)), threads, client)
    order = _ranked(figures, by)
    table = pd.DataFrame(points, dtype=object).assign(
        **{
            f"mean_{by}" if any(by in point for point in points) else by: _over_folds(
                figures[:, :, 0]
            ).mean()
        },
        spread=_over_folds(figures[:, :, 0]).std(),
        leaves=figures[:, :, 1].mean(axis=0),
    )
    evaluation = None
    if parts:
        evaluation = scored(
            study.truth, parts, f"{outer_scheme.words()} of the whole search", seed=study.seed
        )
    winner = fitted_on(search.estimators[order[0]], study.X, study.y, study.truth, study.weighted)
    return Tuning(points[order[0]], winner, table.iloc[order].reset_index(drop=True), evaluation)


def _points(estimator: Any, grid: Any) -> list[dict[str, Any]]:
    try:
        points = ParameterGrid(grid)
    except (TypeError, ValueError) as error:
        raise SkewtreeError(f"The grid must map parameters to lists of values: {error}") from error
    if not 0 < len(points) <= MOST_POINTS:
        raise SkewtreeError(f"The grid has {len(points):,} points; it needs 1 to {MOST_POINTS:,}.")
    known = estimator.get_params()
    for part in [grid] if isinstance(grid, Mapping) else grid:
        for name in set(part) - set(known):
            raise SkewtreeError(
                f"{type(estimator).__name__} has no parameter {name!r}.{suggestion(name, known)}"
            )
    return list(points)


def _inside(study: Study, rows: Integers) -> list[Pair]:
    try:
        pairs = make_splits(study.scheme, study.rows.take(rows), study.seed, quiet=True)
    except SkewtreeError as error:
        raise SkewtreeError(
            f"Inside an outer fold: {error} Give cv fewer folds, or pass outer=None."
        ) from error
    return [(rows[train], rows[test]) for train, test in pairs]


def _over_folds(figures: Floats) -> pd.DataFrame:
    """As a frame, whose statistics pass over the folds where a figure is undefined."""
    return pd.DataFrame(figures)


def _ranked(figures: Floats, by: str) -> Integers:
    means = _over_folds(figures[:, :, 0]).mean().to_numpy() * (-1 if GOALS.get(by) else 1)
    if np.isnan(means).all():
        raise SkewtreeError(f"{by} is undefined on every fold. Use fewer folds, or another figure.")
    rounded = np.round(means / (np.nanmax(np.abs(means)) or 1), 10)
    return np.lexsort((np.nan_to_num(figures[:, :, 1].mean(axis=0)), rounded))


class _Search:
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
        return _Search, (self.estimators, self._study, self._by), {"_rounds": self._rounds}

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
            results = self._farmed(client, _Search._do, self, work)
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


def _test(shared: tuple[_Search, list[tuple[int, Pair]]], number: int) -> Predictions:
    search, (point, pair) = shared[0], shared[1][number]
    return search.learner(point, Threads())(*pair)
