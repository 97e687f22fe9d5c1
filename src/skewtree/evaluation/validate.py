"""`cross_validate`: how an estimator, or a model's recipe, does on rows that it has not seen."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.dask_tables import is_lazy, only_used
from skewtree.data.dataset import Dataset
from skewtree.data.schema import Schema
from skewtree.data.sources import open_source
from skewtree.evaluation.adapters import named_risk
from skewtree.evaluation.evaluate import scored
from skewtree.evaluation.executors import Executor, client_for
from skewtree.evaluation.fold_runner import FoldRunner, costs_for, is_ours, plan
from skewtree.evaluation.grid_search import GridSearch, grid_points
from skewtree.evaluation.leaf_counts import counts_as_predictions
from skewtree.evaluation.metrics import Predictions, times_held_out
from skewtree.evaluation.results import BaseEvaluation
from skewtree.evaluation.review import Review
from skewtree.evaluation.size_costs import FoldSizes, held_out_lines, size_sums, trees_by_size
from skewtree.evaluation.splitters import parse_scheme
from skewtree.fitting.refit import estimator_of
from skewtree.growth.fit import FitResult
from skewtree.model.fitted_model import FittedModel
from skewtree.model.recorded_columns import own_columns, with_recorded_roles
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.options import is_word, seed
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Fold, Selection, time_folds
from skewtree.tree.structure import Tree

#: A tree that splits on dates is also tested on this many later periods, for at most this many of
#: its date columns.
_LATER_PERIODS, _MOST_DATES = 3, 3


class NotRepeatable(SkewtreeError):
    """The model's fit cannot be repeated on this table, so it cannot be cross-validated."""


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    row_costs: Any = None,
    counts: Any = None,
    cost: Any = None,
    risk: Any = None,
    cell_weights: Any = None,
    against: Any = None,
    by: Any = None,
    reference: Any = None,
    random_state: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = False,
    client: Any = None,
) -> BaseEvaluation:
    """Fit copies of an estimator on parts of a table, and score them on the rest.

    The result is an `Evaluation`, whose `predictions` are the out-of-fold ones. A tree that splits
    on a date is also judged on later rows.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor, or a `Model`
        A model's recipe is repeated, with any resizing or tuning that it had.
    X, y : the table
        A Dask table stays on the workers for our trees, and is collected for other estimators.
    cv : int, str, a scikit-learn splitter or pairs of rows, optional
        By default 5, or the folds that `skewtree fit` was given for a `Model`.
        A number of folds, which are stratified unless `groups` or `times` is given, or one of
        "stratified:folds", "repeated:folds,repeats", "holdout:share",
        "repeated_holdout:share,repeats", "grouped:folds", "time:folds" and "leave_one_out".
    groups : one value per row, optional
        Rows of one group are never on both sides of a split.
    times : one date or number per row, optional
        Rows are predicted only from earlier ones. Without it, "time" goes by row order.
    counts : one whole number per row, optional
        How many cases the row stands for. The folds divide the cases.
    sample_weight, row_costs : as in `TreeClassifier.fit`
        These five reach the estimator's `fit` if it takes them, and always count in the metrics.
    cost, risk, cell_weights, by, reference : as in `evaluate`
    against : as in `evaluate`, or an estimator that is not fitted, optional
        That is fitted on the same folds. A column that is given by name is kept from the fits.
    random_state : int, default="auto"
        The seed of the folds. "auto" is 0, or for a `Model` that of its recipe.
    n_jobs : int, optional
        Threads for our methods, all cores by default. For others, processes, 1 by default.
    progress : bool, default=False
        Show a bar on standard error. None shows it only in a terminal or a notebook.
    client : dask.distributed.Client, optional
        The fits are spread over its workers, each of which gets the whole table.

    Returns
    -------
    Evaluation
        For a regressor, a `RegressionEvaluation`, which has no per-class metrics or curves. Their
        shared base type is `BaseEvaluation`.

    Examples
    --------
    >>> result = st.cross_validate(st.TreeClassifier(cost={"bad": {"good": 5}}), X, y)
    >>> round(result["cost"], 2), len(result.predictions)
    (0.59, 1000)
    """
    data, client = (
        Dataset(X, y, sample_weight, row_costs, groups, times, counts),
        client_for(client, X),
    )
    review, given = Review(against, by, reference), data
    if is_lazy(X):
        review.refuse_dask()
    model = estimator if isinstance(estimator, FittedModel) else None
    if model is None:
        data = data._replace(X=review.without_decisions(X))
    if model is not None:
        estimator, data = refittable(model, data)
    cv = ((model and model.recipe.cv) or 5) if cv is None else cv
    if is_word(random_state, "auto"):
        random_state = model.recipe.seed if model else 0
    if is_ours(estimator):
        executor = Executor(
            "serial", estimator.n_jobs if n_jobs is None else n_jobs, client, progress
        )
    else:
        executor = Executor("processes", n_jobs, client, progress)
    stays = (
        is_ours(estimator) and estimator._fits_on_cluster and not (model and model.recipe.search)
    )
    if is_lazy(X) and stays:
        if model and (dates := _dates_in(model.tree, model.schema)):
            notify(
                f"The tree splits on a date ({listing(dates)}), and a Dask table cannot be split "
                "by time. To judge it on later rows, fit on the earlier ones and evaluate on those."
            )
        return _on_cluster(
            estimator, model, data, cv, cost, risk, cell_weights, seed(random_state), executor
        )
    validation = Validation.planned(estimator, model, data, cv, cost, random_state)
    return validation.reviewed(review, given, executor, risk, cell_weights)


def refittable(model: FittedModel, data: Dataset) -> tuple[Any, Dataset]:
    """The estimator of a model's recipe, and the table with the columns and roles that it had."""
    if model.recipe.edited:
        what = "A person edited this tree" if model.edits else "This tree was counted on other rows"
        raise NotRepeatable(
            f"{what}, and a refit would not repeat that. Only test rows that had no part in it "
            "can judge it."
        )
    if "search" in model.recipe.gaps:
        raise NotRepeatable(
            "These rows chose the model's settings, by a search that it could not record. Only "
            "test rows, or the evaluation that tune gave, can judge it."
        )
    data, lacking = with_recorded_roles(model, data.aligned())
    if lacking:
        raise NotRepeatable(
            f"The model was fitted with {' and '.join(lacking)}, which the table lacks."
        )
    if is_lazy(data.X):
        X = only_used(data.X, model.schema, model.schema.usable)
        names = list(map(str, X.columns)) if hasattr(X, "columns") else None
    else:
        names = open_source(X := own_columns(model, data.X)).names
    return estimator_of(model, names if model.schema.named else None), data._replace(X=X)


class Validation(NamedTuple):
    """An estimator with its folds. With a `model`, the folds repeat that model's recipe."""

    estimator: Any
    model: FittedModel | None
    runner: FoldRunner

    @classmethod
    def planned(
        cls,
        estimator: Any,
        model: FittedModel | None,
        data: Dataset,
        cv: Any,
        cost: Any,
        random_state: Any,
    ) -> Validation:
        split_plan = plan(estimator, data, cv, cost, random_state)
        if model is None:
            return cls(estimator, None, FoldRunner(split_plan))
        if split_plan.targets.classes != model.classes.tolist():
            raise SkewtreeError(
                f"The table's classes, {listing(split_plan.targets.classes)}, are not the model's."
            )
        unfitted = data.roles.keys() - model.recipe.roles.given.keys()
        return cls(estimator, model, FoldRunner(split_plan, sorted(unfitted & {"groups", "times"})))

    def reviewed(
        self, review: Review, given: Dataset, executor: Executor, risk: Any, cell_weights: Any
    ) -> BaseEvaluation:
        """`metrics`, and the answers to `review`. `given` is the table with all its columns."""
        split_plan = self.runner.split_plan
        asked = review.read(given, split_plan.targets, split_plan.present)
        return asked.add_to(self.metrics(executor, risk, cell_weights), self.runner, executor)

    def metrics(
        self, executor: Executor, risk: Any = None, cell_weights: Any = None
    ) -> BaseEvaluation:
        """Run the folds, and time-ordered ones as well if the tree splits on a date."""
        split_plan, search = self.runner.split_plan, self.model and self.model.recipe.search
        if is_ours(self.estimator):
            with Threads(executor.n_jobs) as threads:  # here, for its errors and notices
                self.runner.training(self.estimator, threads)
        if withheld := self.runner.withheld:
            notify(
                f"The model was fitted without the {' and '.join(withheld)}, so its refits are "
                "too, and only the folds keep to them. Fitting with them may give a better tree."
            )
        elif self.model and "roles" in self.model.recipe.gaps:
            notify(
                "The model's file has format 1, which did not record groups, times or tuning. "
                "These figures take the rows as independent, and the settings as not chosen on "
                "them. If that is wrong, give the groups or times, or a test table."
            )
        position = named_risk(self.estimator, split_plan.targets.classes, risk)

        def evaluated(parts: list[Predictions], method: str) -> BaseEvaluation:
            return scored(
                split_plan.targets,
                parts,
                method,
                cell_weights,
                split_plan.seed,
                position,
                split_plan.labels,
            )

        outcomes = self._run(split_plan.splits, executor, _with_sizes(self.model))
        parts = [each.predictions for each in outcomes]
        result = evaluated(parts, split_plan.scheme.words() + " of the whole search" * bool(search))
        if sizes := [each.sizes for each in outcomes if each.sizes]:
            result._sizes = held_out_lines(sizes, times_held_out(split_plan.targets, parts))
        dates = list(dict.fromkeys(name for each in outcomes for name in each.dates))
        if self.model is not None:
            dates = _dates_in(self.model.tree, self.model.schema)
        for name in dates[:_MOST_DATES] if split_plan.rows.times is None else ():
            folds = self._later_folds(name)
            method = f"predicting {counted(len(folds), 'period')} from the rows before each"
            later = [each.predictions for each in self._run(folds, executor)] if folds else None
            result.later[name] = evaluated(later, method) if later else None
        return result

    def _run(
        self, folds: list[Fold], executor: Executor, sized: FittedModel | None = None
    ) -> list[_FoldOutcome]:
        """With a `sized` model, each line of its trade-off is tested too."""
        if self.model and (search := self.model.recipe.search):
            scheme = parse_scheme(search.cv, self.runner.split_plan.rows)
            points = grid_points(self.estimator, search.grid)
            grid = GridSearch(self.runner, self.estimator, points, search.by, scheme, search.seed)
            return [_FoldOutcome(each) for each in grid.run([], folds, executor)[1]]
        items = [(self.estimator, fold, sized) for fold in folds]
        return executor.run("Cross-validating", _fold, self.runner, items)

    def _later_folds(self, name: str) -> list[Fold]:
        """Time-ordered folds by a column of dates. Rows that lack a date are left out."""
        training, groups = (
            self.runner.training(self.estimator, Threads()),
            self.runner.split_plan.rows.groups,
        )
        dates = training.table.columns[training.schema.names.index(name)]
        if not len(known := np.flatnonzero(~np.isnan(dates))):
            return []
        folds = time_folds(dates[known], None if groups is None else groups[known], _LATER_PERIODS)
        return [Fold(*(Selection(known[part.positions]) for part in fold)) for fold in folds]


class _FoldOutcome(NamedTuple):
    predictions: Predictions
    #: The dates that the fold's tree splits on.
    dates: tuple[str, ...] = ()
    sizes: FoldSizes | None = None


def _with_sizes(model: FittedModel | None) -> FittedModel | None:
    return model if model and "tradeoff" in model.findings else None


def _fold(
    runner: FoldRunner, item: tuple[Any, Fold, FittedModel | None], threads: Threads
) -> _FoldOutcome:
    estimator, fold, sized = item
    predictions, fitted = runner.run(estimator, fold, threads, every_size=sized is not None)
    if not isinstance(fitted, FitResult):
        return _FoldOutcome(predictions)
    training, sizes = runner.training(estimator, threads), None
    if sized is not None:
        trees, targets = trees_by_size(fitted, sized), runner.split_plan.targets
        rows, prices = fold.test.positions, training.feature_costs
        sizes = FoldSizes.of(
            trees, size_sums(trees, training.table, rows, targets, fold.test, prices)
        )
    return _FoldOutcome(predictions, tuple(_dates_in(fitted.tree, training.schema)), sizes)


def _dates_in(tree: Tree, schema: Schema) -> list[str]:
    """The date columns that the tree's splits use, not counting surrogates."""
    used = {column for split in filter(None, tree.splits) for column in split.columns}
    return [
        schema.columns[column].name
        for column in sorted(used or tree.used_columns)
        if schema.columns[column].kind == "date"
    ]


def _on_cluster(
    estimator: Any,
    model: FittedModel | None,
    data: Dataset,
    cv: Any,
    cost: Any,
    risk: Any,
    cell_weights: Any,
    seed: int,
    executor: Executor,
) -> BaseEvaluation:
    scheme, client = dask_backend().scheme_for_cluster(cv), executor.client
    with Threads(executor.n_jobs) as threads, client.as_current() if client else nullcontext():
        classes, summaries, sizes = dask_backend().counts_by_fold(
            estimator, data, scheme, seed, threads, executor.progress, _with_sizes(model)
        )
    costs = costs_for(
        getattr(estimator, "cost", None) if cost is None else cost, classes, estimator
    )
    position = named_risk(estimator, classes, risk)
    counts = counts_as_predictions(summaries, classes, costs)
    result = scored(*counts, scheme.words(), cell_weights, seed, position)
    if sizes:
        repeats = vars(scheme).get("repeats", 1) * vars(scheme).get("share", 1)
        result._sizes = held_out_lines(sizes, repeats)
    return result
