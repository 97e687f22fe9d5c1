"""`evaluate` and `cross_validate`."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import _safe_indexing, indexable

from skewtree.costs.matrix import NO_COSTS, Costs, resolve_costs
from skewtree.data.lazy import is_lazy
from skewtree.data.target import encode_labels
from skewtree.estimators.base import BaseClassifier, BaseTree
from skewtree.estimators.preparation import one_column
from skewtree.evaluation.learners import (
    any_learner,
    ask,
    classes_of,
    innermost,
    own_model,
    tree_learner,
)
from skewtree.evaluation.outcomes import Truth, read_truth
from skewtree.evaluation.predictions import Predictions
from skewtree.evaluation.regression import RegressionEvaluation
from skewtree.evaluation.results import Evaluation
from skewtree.evaluation.splitting import (
    Pair,
    Rows,
    Scheme,
    describe_rows,
    make_splits,
    parse_scheme,
)
from skewtree.evaluation.tallies import as_rows
from skewtree.growth.training import Training
from skewtree.model.fitted import Model
from skewtree.runtime.arrays import Flags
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
        costs = _costs(cost, classes)
    if is_lazy(X):
        truth, answers = model_on_cluster(model, X, y, sample_weight, row_costs, costs)
    else:
        truth = read_truth(one_column(y), _n_rows(X), classes, costs, sample_weight, row_costs)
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
        costs = _costs(getattr(estimator, "cost", None) if cost is None else cost, classes)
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


def _one_fold(shared: tuple[Any, "Study"], fold: int) -> Predictions:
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


def _costs(cost: Any, classes: list[Any]) -> Costs:
    if classes:
        return resolve_costs("balanced" if cost is None else cost, classes, np.ones(len(classes)))
    if cost is not None:
        raise SkewtreeError("cost cannot be used with a numeric target.")
    return NO_COSTS


class Study(NamedTuple):
    """A table without its rows of weight 0, and how it is to be split."""

    X: Any
    y: Any
    truth: Truth
    weighted: bool
    #: Which rows of the user's table these are.
    present: Flags
    rows: Rows
    scheme: Scheme
    splits: list[Pair]
    seed: int

    def training(self, estimator: BaseTree, threads: Threads) -> Training:
        weights = self.truth.weights if self.weighted else None
        return estimator._prepare(self.X, self.y, weights, self.truth.row_costs, threads).training


def plan(
    estimator: Any, X: Any, y: Any, cv: Any, groups: Any, times: Any,
    sample_weight: Any, row_costs: Any, cost: Any, random_state: Any,
) -> Study:  # fmt: skip
    if isinstance(estimator, type):
        raise SkewtreeError(f"Pass an estimator and not its class: {estimator.__name__}().")
    if not hasattr(estimator, "__sklearn_tags__") or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise SkewtreeError(
            f"{type(estimator).__name__} is not a scikit-learn classifier or regressor."
        )
    if is_lazy(X):
        optional("distributed", "dask")
        from skewtree.cluster.farming import collected

        whole = collected(X, y, sample_weight, row_costs, groups=groups, times=times)
        X, y, sample_weight, row_costs = whole.X, whole.y, whole.sample_weight, whole.row_costs
        groups, times = whole.others.get("groups"), whole.others.get("times")
    # Folds take rows by position, which a mapping and some sparse formats cannot do.
    X = pd.DataFrame(X) if isinstance(X, dict) else indexable(X)[0] if issparse(X) else X
    n_rows, y, inner = _n_rows(X), one_column(y), innermost(estimator)[0]
    classes = encode_labels(y, n_rows).classes.tolist() if is_classifier(estimator) else []
    cost = inner.cost if cost is None and isinstance(inner, BaseClassifier) else cost
    truth = read_truth(y, n_rows, classes, _costs(cost, classes), sample_weight, row_costs)
    rows = describe_rows(truth.labels, classes, groups, times)
    present, number = truth.weights > 0, seed(random_state)
    scheme = parse_scheme(cv, rows).among(present)
    if not present.all():
        kept = np.flatnonzero(present)
        truth, X, y = truth.take(kept), _safe_indexing(X, kept), _safe_indexing(y, kept)
        rows = rows.take(kept)._replace(labels=truth.labels, classes=truth.classes)
    return Study(
        X,
        y,
        truth,
        sample_weight is not None,
        present,
        rows,
        scheme,
        make_splits(scheme, rows, number),
        number,
    )


def _n_rows(X: Any) -> int:
    if isinstance(X, dict):
        return len(next(iter(X.values()), ()))
    if not hasattr(X, "shape") and not isinstance(X, list | tuple):
        raise SkewtreeError(f"X must be a table in memory, not {type(X).__name__}.")
    return int(X.shape[0] if hasattr(X, "shape") else len(X))
