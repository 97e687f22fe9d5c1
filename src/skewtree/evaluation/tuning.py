"""`tune`: a cross-validated search whose reported performance comes from other folds."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from skewtree.evaluation.learners import fitted_on
from skewtree.evaluation.results import Scores
from skewtree.evaluation.searching import Search
from skewtree.evaluation.splitting import Given, Pair, make_splits, parse_scheme
from skewtree.evaluation.study import Study, plan
from skewtree.evaluation.validation import client_for, scored
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, suggestion
from skewtree.runtime.layout import aligned
from skewtree.runtime.progress import Shown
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
MOST_POINTS = 100_000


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
        search = Search([clone(estimator).set_params(**point) for point in points], study, by)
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
