"""`evaluate` and `cross_validate`."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.data.lazy import is_lazy
from skewtree.estimators.base import BaseTree
from skewtree.estimators.preparation import one_column
from skewtree.evaluation.learners import (
    any_learner,
    ask,
    classes_of,
    own_model,
    tree_learner,
)
from skewtree.evaluation.outcomes import Truth, read_truth
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.regression import RegressionEvaluation
from skewtree.evaluation.results import Evaluation
from skewtree.evaluation.study import Study, costs_for, count_rows, plan
from skewtree.evaluation.tallies import as_rows
from skewtree.model.fitted import Model
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify
from skewtree.runtime.extras import optional
from skewtree.runtime.parameters import seed
from skewtree.runtime.progress import tracked
from skewtree.runtime.threads import Threads


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    row_costs: Any = None,
    cost: Any = None,
    cell_weights: Any = None,
) -> Any:
    """Score a fitted model on a test table, as an `Evaluation`. It is never refitted.

    Parameters
    ----------
    model : a `Model`, or any fitted scikit-learn classifier or regressor
    X, y : the test rows, in memory or as Dask collections
    sample_weight, row_costs : as in `TreeClassifier.fit`
    cost : as in `TreeClassifier`, optional
        By default the model's own costs, or "balanced" if it has none.
    cell_weights : mapping, optional
        `cell_weights[truth][prediction]`, for the cell-weighted accuracy. Unlisted cells weigh 1.
    """
    if not isinstance(model, Model) and not (
        hasattr(model, "classes_") or hasattr(model, "n_features_in_")
    ):
        raise SkewtreeError(
            f"evaluate needs a fitted model, and {type(model).__name__} is not one."
        )
    classes, own = classes_of(model), own_model(model)
    if cost is None and own is not None:
        costs = own.costs
        if costs.kind == "rows" and row_costs is None:
            notify("The model was fitted on per-row costs. Without them, class averages are used.")
    else:
        costs = costs_for(cost, classes)
    if is_lazy(X):
        truth, answers = model_on_cluster(model, X, y, sample_weight, row_costs, costs)
    else:
        truth = read_truth(one_column(y), count_rows(X), classes, costs, sample_weight, row_costs)
        answers = ask(model, X, np.arange(len(truth.labels)), truth)
    if new := truth.classes[len(classes) :]:
        notify(
            f"The model never saw the labels {listing(new)}, so their rows all count as mistakes."
        )
    if not truth.weights.all():
        answers = answers.take(truth.weights > 0)
    n_rows = len(answers.rows) if truth.sizes is None else int(truth.sizes.sum())
    return scored(truth, [answers], f"a test on {counted(n_rows, 'row')}", cell_weights)


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    row_costs: Any = None,
    cost: Any = None,
    cell_weights: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = False,
    client: Any = None,
) -> Any:
    """Fit copies of an estimator on parts of a table, and score them on the rest.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor
    X, y : the table
        A Dask table stays on the workers for our trees, and is collected for other estimators.
    cv : int, str, a scikit-learn splitter or pairs of rows, default=5
        A number of folds, which are stratified unless `groups` or `times` is given, or one of
        "stratified:folds", "repeated:folds,repeats", "holdout:share",
        "repeated_holdout:share,repeats", "grouped:folds", "time:folds" and "leave_one_out".
    groups : one value per row, optional
        Rows of one group are never on both sides of a split.
    times : one date or number per row, optional
        Rows are predicted only from earlier ones. Without it, "time" goes by row order.
    sample_weight, row_costs : as in `TreeClassifier.fit`
        They reach the estimator's `fit` if it takes them, and always count in the figures.
    cost, cell_weights : as in `evaluate`
    random_state : int, default=0
    n_jobs : int, optional
        Threads for our trees, all cores by default. For other estimators, processes, 1 by default.
    progress : bool, default=False
        Show a bar on standard error. None shows it only in a terminal or a notebook.
    client : dask.distributed.Client, optional
        The fits are spread over its workers, each of which gets the whole table.
    """
    threads = Threads(getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs)
    client = client_for(client, X)
    if is_lazy(X) and getattr(estimator, "_fits_on_cluster", False):
        from skewtree.cluster.validation import fold_tallies, scheme_for_cluster

        scheme, number = scheme_for_cluster(cv, groups, times), seed(random_state)
        with threads, client.as_current() if client else nullcontext():
            classes, tallies = fold_tallies(
                estimator, X, y, sample_weight, row_costs, scheme, number, threads, progress
            )
        costs = costs_for(getattr(estimator, "cost", None) if cost is None else cost, classes)
        return scored(*as_rows(tallies, classes, costs), scheme.words(), cell_weights, number)
    study = plan(estimator, X, y, cv, groups, times, sample_weight, row_costs, cost, random_state)
    with threads:
        if client is not None:
            from skewtree.cluster.farming import farmed

            if isinstance(estimator, BaseTree):
                study.training(estimator, threads)  # for its errors and notices
            folds, ours = range(len(study.splits)), isinstance(estimator, BaseTree)
            answers: Iterator[Any] = farmed(client, _one_fold, (estimator, study), folds, not ours)
        elif isinstance(estimator, BaseTree):
            training = study.training(estimator, threads)
            learner = tree_learner(estimator, training, threads)
            answers = (learner(*pair) for pair in study.splits)
        else:
            from sklearn.utils.parallel import Parallel, delayed

            learner = any_learner(estimator, study.X, study.truth, study.weighted)
            answers = Parallel(n_jobs, return_as="generator")(
                delayed(learner)(*pair) for pair in study.splits
            )
        parts = list(tracked(answers, len(study.splits), "Cross-validating", progress))
    return scored(study.truth, parts, study.scheme.words(), cell_weights, study.seed)


def _one_fold(shared: tuple[Any, Study], fold: int) -> Predictions:
    estimator, study = shared
    if isinstance(estimator, BaseTree):
        learner = tree_learner(estimator, study.training(estimator, Threads()), Threads())
    else:
        learner = any_learner(estimator, study.X, study.truth, study.weighted)
    return learner(*study.splits[fold])


def client_for(client: Any, X: Any) -> Any:
    """The client whose workers run the fits: the given one, or for a Dask table the user's."""
    if client is None and not is_lazy(X):
        return None
    from skewtree.cluster.connecting import checked, users_client

    return users_client() if client is None else checked(client)


def model_on_cluster(
    model: Any, X: Any, y: Any, sample_weight: Any, row_costs: Any, costs: Costs
) -> tuple[Truth, Predictions]:
    """For a Dask table, with a line for each kind of row."""
    optional("distributed", "dask")
    from skewtree.cluster.scoring import tally_on_cluster

    lines = tally_on_cluster(model, X, y, sample_weight, row_costs)
    truth, [answers] = as_rows([lines], classes_of(model), costs)
    return truth, answers


def scored(
    truth: Truth, parts: list[Predictions], method: str, cell_weights: Any = None, seed: int = 0
) -> Any:
    if truth.targets is None:
        return Evaluation(truth, parts, method, cell_weights, seed)
    if cell_weights is not None:
        raise SkewtreeError("cell_weights cannot be used with a numeric target.")
    return RegressionEvaluation(truth, parts, method, seed)
