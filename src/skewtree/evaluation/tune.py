"""`tune`: a cross-validated search whose reported performance comes from other folds."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from sklearn.base import clone

from skewtree.criteria import Custom
from skewtree.data.dataset import Dataset
from skewtree.evaluation.adapters import fitted_on, innermost, named_risk
from skewtree.evaluation.evaluate import scored
from skewtree.evaluation.executors import Executor, client_for
from skewtree.evaluation.fold_runner import FoldRunner, in_memory, is_ours, plan
from skewtree.evaluation.grid_search import GridSearch, grid_points
from skewtree.evaluation.results import BaseEvaluation
from skewtree.evaluation.splitters import Given, make_splits, parse_scheme
from skewtree.model.fitted_model import FittedModel
from skewtree.model.recipe import Search
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.options import Strategy
from skewtree.runtime.output import aligned
from skewtree.runtime.progress import Shown
from skewtree.training.folds import Fold, Selection


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """What `tune` found.

    Attributes
    ----------
    best_params : dict
    best_estimator : the winner, refitted on all rows
        Its model records the search, so that a report repeats it inside each fold.
    table : DataFrame
        One row per point, best first, with its metric as `cross_validate` gives it, the metric's
        spread over folds and its leaves. These folds chose the winner, so its value is optimistic.
    evaluation : Evaluation or None
        The whole search, repeated inside each outer fold and tested on the rest.

    Examples
    --------
    >>> tuning = st.tune(st.TreeClassifier(), {"max_leaves": [2, 4]}, X, y, outer=None)
    >>> tuning.table.columns.tolist()
    ['max_leaves', 'cost', 'spread', 'leaves']
    """

    best_params: dict[str, Any]
    best_estimator: Any
    table: pd.DataFrame
    evaluation: BaseEvaluation | None

    def __repr__(self) -> str:
        return self.summary()

    def summary(self, lines: int = 10) -> str:
        """The best points, the winner and its held-out estimate, as text.

        Parameters
        ----------
        lines : int, default=10
            The most points to list.

        Returns
        -------
        str

        Examples
        --------
        >>> tuning = st.tune(st.TreeClassifier(), {"max_leaves": [2, 4]}, X, y, outer=None)
        >>> tuning.summary().splitlines()[-1]
        'Winner: max_leaves=2'
        """
        top = self.table.head(lines)
        cells = [
            ["-" if v != v else f"{v:.4g}" if isinstance(v, float) else str(v) for v in row]
            for row in top.itertuples(index=False)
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
    counts: Any = None,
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
    X, y, groups, times, sample_weight, row_costs, counts, cost, random_state, n_jobs, client
        As in `cross_validate`.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> tuning = st.tune(st.TreeClassifier(), {"max_leaves": [2, 4]}, X, y, cv=3, outer=3)
    >>> tuning.best_params
    {'max_leaves': 2}
    >>> round(tuning.evaluation["cost"], 2)
    0.33
    """
    client = client_for(client, X)
    data = in_memory(Dataset(X, y, sample_weight, row_costs, groups, times, counts))
    split_plan = plan(estimator, data, cv, cost, random_state)
    points = grid_points(estimator, grid)
    search = GridSearch(
        FoldRunner(split_plan), estimator, points, by, split_plan.scheme, split_plan.seed
    )
    outer_splits: list[Fold] = []
    if outer is not None:
        if isinstance(split_plan.scheme, Given) and isinstance(split_plan.scheme.splitter, list):
            raise SkewtreeError(
                "Fixed pairs of rows cannot be repeated inside outer folds. Pass outer=None."
            )
        outer_scheme = parse_scheme(outer, split_plan.rows, "outer").among(split_plan.present)
        outer_splits = make_splits(outer_scheme, split_plan.rows, split_plan.seed, quiet=True)
    n_jobs = estimator.n_jobs if n_jobs is None and is_ours(estimator) else n_jobs
    executor = Executor("threads", n_jobs, client, progress)
    metrics, parts = search.run(split_plan.splits, outer_splits, executor)

    order = search.ranked(metrics)
    name = f"mean_{by}" if any(by in point for point in points) else by
    table = pd.DataFrame(points, dtype=object).assign(
        **dict(zip((name, "spread", "leaves"), metrics.T, strict=True))
    )
    winner, evaluation = search.estimators[order[0]], None
    if parts:
        method = f"{outer_scheme.words()} of the whole search"
        risk = named_risk(winner, split_plan.targets.classes)
        evaluation = scored(
            split_plan.targets, parts, method, None, split_plan.seed, risk, split_plan.labels
        )
    if is_ours(winner):
        winner = clone(winner)._fit(data)
    else:
        winner = fitted_on(
            winner,
            split_plan.data,
            split_plan.targets,
            Selection(np.arange(len(split_plan.labels))),
        )
    if (
        isinstance(getattr(own := innermost(winner)[0], "model_", None), FittedModel)
        and len(points) > 1
    ):
        is_repeatable = own is winner and cost is None and not isinstance(split_plan.scheme, Given)
        plain = _plain_grid(estimator, grid) if is_repeatable else None
        recipe = own.model_.recipe
        if plain is None:
            recipe = replace(recipe, gaps=(*recipe.gaps, "search"))
        else:
            recipe = replace(
                recipe, search=Search(plain, str(split_plan.scheme), by, split_plan.seed)
            )
        own.model_ = dataclasses.replace(own.model_, recipe=recipe)
    return Tuning(points[order[0]], winner, table.iloc[order].reset_index(drop=True), evaluation)


def _plain_grid(estimator: Any, grid: Any) -> list[dict[str, list[Any]]] | None:
    """The grid for a recipe, or None if a value has no short form.

    Each part names every parameter that any does, since a recipe has only the winner's value.
    """
    parts = [grid] if isinstance(grid, Mapping) else grid
    start = {name: [estimator.get_params()[name]] for part in parts for name in part}
    if not all(name in PARAMETERS and PARAMETERS[name].recorded for name in start):
        return None
    try:
        return [
            {name: _plain(list(values)) for name, values in (start | dict(part)).items()}
            for part in parts
        ]
    except TypeError:
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, Strategy) and not isinstance(value, Custom):
        return str(value)
    if value is None or isinstance(value, str | int | float | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    raise TypeError
