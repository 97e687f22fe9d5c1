"""Grid search by cross-validation, run once or nested inside outer folds.

Points whose trees differ only in size, pruning, smoothing or decision form a family. A family
shares one `Grower` per fold, and each of its trees is scored as a subtree of their union.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from skewtree.costs.decisions import FittedDecision, Policy
from skewtree.costs.matrix import balanced
from skewtree.criteria.auc import WholeTreeAUC
from skewtree.evaluation.adapters import named_risk
from skewtree.evaluation.executors import Executor
from skewtree.evaluation.fold_runner import FoldRunner, is_ours
from skewtree.evaluation.metrics import PooledPredictions, Predictions, measure
from skewtree.evaluation.results import BY_FOLD, has_folds, metric_context, regression_metrics
from skewtree.evaluation.splitters import Scheme, make_splits
from skewtree.fitting.targets import Targets
from skewtree.growth.expansion import grow
from skewtree.growth.fit import learn_with
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.pruning.base import UnprunedTree
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Fold, Selection
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import Router

#: The metrics that a search can optimise, and whether more is better.
GOALS = {"cost": False, "brier": False} | dict.fromkeys(
    (
        *("accuracy", "balanced_accuracy", "kappa"),
        *("auc", "auc_by_size", "auc_by_cost", "average_precision"),
    ),
    True,
)
REGRESSION_GOALS = {"cost": False, "mae": False}
MOST_POINTS = 100_000


def grid_points(estimator: Any, grid: Any) -> list[dict[str, Any]]:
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


class _Job(NamedTuple):
    points: list[int]
    #: Whether their trees are read off one larger tree.
    together: bool


class GridSearch:
    """Scores every point of a grid.

    Its metrics are an array with one row per point: the value that `cross_validate` would give,
    that value's spread over the folds, and the mean number of leaves.
    """

    def __init__(
        self,
        runner: FoldRunner,
        estimator: Any,
        points: list[dict[str, Any]],
        by: str,
        scheme: Scheme,
        seed: int,
    ) -> None:
        if by not in (goals := GOALS if runner.split_plan.targets.classes else REGRESSION_GOALS):
            raise SkewtreeError(
                f"by={by!r} is not known.{suggestion(by, goals)} Choose from {listing(goals)}."
            )
        self.estimators = [clone(estimator).set_params(**point) for point in points]
        self._runner, self._by, self._scheme, self._seed = runner, by, scheme, seed

    def run(
        self, folds: list[Fold], outer: list[Fold], executor: Executor
    ) -> tuple[Floats, list[Predictions]]:
        """The metrics on `folds`, and each `outer` fold's predictions by its own winner."""
        # Another library's estimator may not be safe in threads, and has its own n_jobs.
        ours = is_ours(self.estimators[0])
        executor = (
            executor._replace(mode="threads")
            if ours
            else executor._replace(mode="processes", n_jobs=1)
        )
        with Threads(executor.n_jobs) as threads:
            jobs = (
                self._jobs(threads)
                if ours
                else [_Job([i], False) for i in range(len(self.estimators))]
            )
        rounds = [folds, *(self._inside(fold.train) for fold in outer)]
        work = [(turn, job) for turn in range(len(rounds)) if rounds[turn] for job in jobs]
        metrics = np.full((len(rounds), len(self.estimators), 3), np.nan)
        results = executor.run("Tuning", _scored, (self, rounds), work)
        for (turn, job), found in zip(work, results, strict=True):
            metrics[turn, job.points] = found
        winners = [self.estimators[self.ranked(each)[0]] for each in metrics[1:]]
        tests = list(zip(winners, outer, strict=True))
        return metrics[0], executor._replace(progress=False).run("", _tested, self._runner, tests)

    def ranked(self, metrics: Floats) -> Integers:
        """The points, best first. Of those that tie, the one with the fewest leaves leads."""
        values = metrics[:, 0] * (-1 if GOALS.get(self._by) else 1)
        if np.isnan(values).all():
            raise SkewtreeError(
                f"{self._by} is undefined on every fold. Use fewer folds, or another figure."
            )
        rounded = np.round(values / (np.nanmax(np.abs(values)) or 1), 10)
        return np.lexsort((np.nan_to_num(metrics[:, 2]), rounded))

    def _inside(self, part: Selection) -> list[Fold]:
        try:
            folds = make_splits(
                self._scheme, self._runner.split_plan.rows.take(part), self._seed, True
            )
        except SkewtreeError as error:
            raise SkewtreeError(
                f"Inside an outer fold: {error} Give cv fewer folds, or pass outer=None."
            ) from error
        return [Fold(*(_within(part, each) for each in fold)) for fold in folds]

    def _jobs(self, threads: Threads) -> list[_Job]:
        """Every point's table and settings are checked here, before any is fitted."""
        by_training: dict[TrainingSet, list[int]] = defaultdict(list)
        for point, estimator in enumerate(self.estimators):
            by_training[self._runner.training(estimator, threads)].append(point)
        jobs, can_share = [], self._by == "cost" and self.estimators[0]._method == "tree"
        for training, points in by_training.items():
            grid = [self.estimators[point]._settings(training) for point in points]
            singly = [[i] for i in range(len(grid))]
            for family in families(grid, training) if can_share else singly:
                together = can_share and is_summable(grid[family[0]], training)
                jobs.append(_Job([points[i] for i in family], together))
        return jobs

    def metrics_alone(self, point: int, folds: list[Fold], threads: Threads) -> Floats:
        """The metrics of one point, fitted by itself on each fold."""
        estimator, targets = self.estimators[point], self._runner.split_plan.targets
        parts = [self._runner.run(estimator, fold, threads).predictions for fold in folds]
        risk = named_risk(estimator, targets.classes)

        def metric(own: list[Predictions]) -> float:
            if targets.values is not None:
                return regression_metrics(targets, own)[self._by]
            pooled = PooledPredictions(targets, own)
            return measure(
                pooled, pooled.weights, metric_context(pooled, targets.classes, risk)
            ).overall[self._by]

        by_fold = pd.Series([metric([part]) for part in parts])  # which passes over undefined ones
        value = by_fold.mean() if self._by in BY_FOLD and has_folds(parts) else metric(parts)
        return np.array([[value, by_fold.std(), np.mean([part.leaves for part in parts])]])

    def metrics_together(self, points: list[int], folds: list[Fold], threads: Threads) -> Floats:
        """The metrics of a family of points, which share one grower on each fold."""
        targets, tests = self._runner.split_plan.targets, [fold.test for fold in folds]
        training = self._runner.training(self.estimators[points[0]], threads)
        family = [self.estimators[point]._settings(training) for point in points]
        by_fold = []
        for (train, test), share in zip(folds, held_out_prices(targets, tests), strict=True):
            # A fold's own cost gives the spread, and its share of the pooled cost the value.
            prices = np.stack([*held_out_prices(targets, [test]), share], axis=-1)
            by_fold.append(
                family_costs(training.subset(train), family, test.positions, prices, threads)
            )
        own, shares, leaves = np.moveaxis(np.array(by_fold), -1, 0)
        return np.column_stack([shares.sum(axis=0), pd.DataFrame(own).std(), leaves.mean(axis=0)])


def _within(whole: Selection, part: Selection) -> Selection:
    """Map a selection within `whole` back to positions in the table."""
    counts = part.counts
    if counts is None and whole.counts is not None:
        counts = whole.counts[part.positions]
    return Selection(whole.positions[part.positions], counts)


def _scored(
    shared: tuple[GridSearch, list[list[Fold]]], item: tuple[int, _Job], threads: Threads
) -> Floats:
    (search, rounds), (turn, (points, together)) = shared, item
    if together:
        return search.metrics_together(points, rounds[turn], threads)
    return search.metrics_alone(points[0], rounds[turn], threads)


def _tested(runner: FoldRunner, item: tuple[Any, Fold], threads: Threads) -> Predictions:
    return runner.run(*item, threads).predictions


def is_summable(settings: Settings, training: TrainingSet) -> bool:
    """Whether the tree is a rooted subtree of its grower's, and its cost a sum over its leaves."""
    whole_rows = settings.missing in ("learn", "most_common") and training.feature_costs is None
    by_leaf = not (settings.actions or settings.capacity or isinstance(settings.decision, Policy))
    return whole_rows and by_leaf and all(rule.only_cuts for rule in settings.pruning)


def families(grid: Sequence[Settings], training: TrainingSet) -> list[list[int]]:
    """The points that can share one grower, each family with its largest tree first."""
    found: dict[object, list[int]] = defaultdict(list)
    for point, settings in enumerate(grid):
        # A whole-tree score depends on every other split, so such trees share nothing.
        shares = is_summable(settings, training) and not isinstance(
            settings.criterion, WholeTreeAUC
        )
        found[settings.of_the_search() if shares else point].append(point)
    return [
        sorted(points, key=lambda p: (-(grid[p].max_leaves or np.inf), -grid[p].max_depth))
        for points in found.values()
    ]


def held_out_prices(targets: Targets, parts: Sequence[Selection]) -> list[Floats]:
    """For each part, each row's share of the pooled average cost under each predicted label."""
    rows = np.concatenate([part.positions for part in parts])
    weights = np.concatenate([np.multiply(*targets.cases(*part)) for part in parts])
    prices = targets.prices(rows)
    if targets.costs.kind == "balanced":
        class_weights = np.bincount(targets.labels[rows], weights, len(targets.classes))
        prices = balanced(class_weights).matrix[targets.labels[rows]]
    ends = np.cumsum([len(part.positions) for part in parts])
    return np.split(prices * (weights / weights.sum())[:, None], ends[:-1])


def family_costs(
    training: TrainingSet,
    family: Sequence[Settings],
    rows: Integers,
    prices: Floats,
    threads: Threads,
) -> Floats:
    """One row per tree: its cost on the held-out `rows` under each set of prices, and its leaves.

    `prices` has the shape (n_rows, n_classes, n_sets). The rows are routed once, through the union
    of the trees. Each cost is then a sum over nodes.
    """
    grower, first = Grower(training, family[0], threads), family[0]
    shapes = [
        grow(grower, each.max_leaves, each.max_depth)
        if _is_plain_subtree(each, first)
        else learn_with(grower, each)
        for each in family
    ]
    union = grower.unpruned_tree(grower.children, first)
    costs = _node_costs(union, training, rows, prices)
    own = costs[np.arange(len(costs)), union.tree.labels]
    saved = np.column_stack([union.tree.saved(each) for each in own.T])
    place = np.empty(len(grower.depths), dtype=np.int64)
    place[union.origins] = np.arange(len(own))
    metrics = []
    for shape in shapes:
        if isinstance(shape, set):
            leaves = 1 + sum(len(grower.children[node]) - 1 for node in shape)
            metrics.append([*(own[0] - saved[place[sorted(shape)]].sum(axis=0)), leaves])
        else:
            ends = shape.tree.leaves
            paid = costs[place[shape.origins[ends]], shape.tree.labels[ends]]
            metrics.append([*paid.sum(axis=0), len(ends)])
    return np.array(metrics)


def _is_plain_subtree(settings: Settings, largest: Settings) -> bool:
    """Whether the tree is a rooted subtree of the union with the same labels, needing no refit."""
    alike = (settings.decision, settings.smoothing) == (largest.decision, largest.smoothing)
    worked_on = settings.prunes or isinstance(settings.decision, FittedDecision)
    return alike and not worked_on and not isinstance(settings.criterion, WholeTreeAUC)


def _node_costs(
    union: UnprunedTree, training: TrainingSet, rows: Integers, prices: Floats
) -> Floats:
    tree = union.tree
    costs = np.zeros((len(tree), *prices.shape[1:]))
    np.add.at(costs, Router(tree).descend(training.table, rows=rows), prices)
    return tree.summed_up(costs)
