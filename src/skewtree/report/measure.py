"""Everything that a report measures: held-out metrics, and stability under bootstrap refits."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.dataset import Dataset
from skewtree.evaluation.evaluate import evaluate
from skewtree.evaluation.executors import Executor
from skewtree.evaluation.fold_runner import SplitPlan
from skewtree.evaluation.metrics import bootstrap_sizes
from skewtree.evaluation.results import BaseEvaluation
from skewtree.evaluation.review import Review
from skewtree.evaluation.validate import NotRepeatable, Validation, refittable
from skewtree.explanation.node_counts import has_training_counts
from skewtree.fitting.prepare import one_column
from skewtree.model.fitted_model import FittedModel, reach
from skewtree.model.recorded_columns import with_recorded_roles
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.errors import SkewtreeError, notify, noting
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Selection, short_periods
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import RuleList, columns_of
from skewtree.tree.structure import Split, Tree

#: The default number of refits is set by this budget of `_work` units, which takes some seconds.
_STEPS = 1.2e9
LEAST_REFITS, MOST_REFITS = 3, 100


class Resampled(NamedTuple):
    """The trees from bootstrap refits, and how their decisions differ from the model's."""

    trees: list[Tree]
    #: The names of their columns.
    names: list[str]
    #: For each tree, the share of rows whose decision changes. For regression, the mean absolute
    #: change.
    changes: list[float]
    #: For each node, the share of its rows whose decision is kept, over all the trees.
    kept: Floats


class Measurements(NamedTuple):
    held_out: BaseEvaluation | None = None
    #: The leaf of each test row. It is None if the metrics are cross-validated.
    leaves: Integers | None = None
    resampled: Resampled | None = None
    notices: tuple[str, ...] = ()
    train: Dataset | None = None
    test: Dataset | None = None


def gather(
    model: FittedModel,
    train: Any,
    test: Any,
    refits: int | None,
    cv: Any,
    roles: dict[str, Any],
    review: Review,
) -> Measurements:
    """Measure a model for its report. `roles` holds further columns of `train`.

    Notices are kept for the page, and also raised as warnings.
    """
    given = {role: each for role, each in roles.items() if each is not None}
    train, test = _dataset(model, train, "train", given), _dataset(model, test, "test", {})
    if review.is_asked and not (train or test):
        raise SkewtreeError("against and by need a table, as train or test.")
    notices: list[str] = []
    with noting(notices):
        if test and model.get_n_leaves() > 1 and has_training_counts(model, test):
            notify(
                "The test table has the training rows' counts in every leaf, so it is not held "
                "out. It counts as the training table instead."
            )
            train, test = train or test._replace(**given), None
        measured = Measurements()
        if test:
            keywords = test._replace(times=None).roles | review._asdict()
            result, review = evaluate(model, test.X, test.y, **keywords), Review()
            measured = Measurements(result, model.apply(test.X))
        if train:
            measured = _with_refits(model, train, measured, refits, cv, review)
    new = [notice for notice in notices if notice not in model.notices]
    for notice in new:
        notify(notice)
    return measured._replace(notices=(*model.notices, *new), train=train, test=test)


def _dataset(model: FittedModel, rows: Any, name: str, roles: dict[str, Any]) -> Dataset | None:
    if rows is None:
        return None
    data = Dataset.of(rows, name)._replace(**roles).aligned()
    return with_recorded_roles(model, data._replace(y=one_column(data.y)))[0]


def _with_refits(
    model: FittedModel,
    train: Dataset,
    measured: Measurements,
    refits: int | None,
    cv: Any,
    review: Review,
) -> Measurements:
    recipe, validation = model.recipe, None
    with _refitting(measured):
        estimator, data = refittable(model, train)
        if recipe.parameters.get("missing") != "drop" and not has_training_counts(
            model, data, True
        ):
            notify(
                "The table given as training rows does not reproduce the tree's counts and "
                "weights. Refits on it describe the method on that table, rather than this tree."
            )
        cv = (recipe.cv or 5) if cv is None else cv
        validation = Validation.planned(estimator, model, data, cv, None, recipe.seed)
    if validation is None:
        return measured
    split_plan, executor = validation.runner.split_plan, Executor("serial", None, progress=None)
    asked = review.read(train, split_plan.targets, split_plan.present)
    with _refitting(measured):
        held_out = measured.held_out or asked.add_to(
            validation.metrics(executor), validation.runner, executor
        )
        return measured._replace(held_out=held_out, resampled=resampled(validation, refits))
    return measured


@contextmanager
def _refitting(measured: Measurements) -> Iterator[None]:
    """A failure in the block is only a notice if the report can do without refits."""
    try:
        yield
    except SkewtreeError as error:
        if measured.held_out:
            notify(f"The tree is not refitted, so its stability is not measured. {error}")
        elif isinstance(error, NotRepeatable):
            notify(f"{error} So nothing is cross-validated.")
        else:
            raise SkewtreeError(
                f"Without a test table the tree must be refitted, and that failed: {error}"
            ) from error


def resampled(validation: Validation, count: int | None) -> Resampled | None:
    """Refit on `count` bootstrap samples, by default as many as the budget allows. None for 0."""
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
            reached.mean_of(model.node_predictions)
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
    """The weighted mean of `values` in each leaf, or NaN for a leaf without rows."""
    sums, totals = (
        np.bincount(leaves, each, len(model.tree)) for each in (values * weights, weights)
    )
    return np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)


def _samples(training: TrainingSet, split_plan: SplitPlan) -> Iterator[TrainingSet]:
    """Bootstrap samples: of whole groups or periods, or else of cases within each class.

    A row drawn twice gets double weight. As two rows, it would count as independent evidence in the
    guard, and could land on both sides of a pruning rule's folds.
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
    """1 for each column that the tree splits on at these depths, or has in these rules.

    A scorecard's columns are in no order, so all of them count.
    """
    if isinstance(tree, Scorecard):
        return Counter({names[column] for column in tree.used_columns})
    if isinstance(tree, RuleList):
        rules = tree.conditions[1:][depths.start : depths.stop]
        return Counter({names[i] for path in rules for each in path for i in columns_of(each)})
    splits: Iterable[Split | None] = (
        split
        for split, depth in zip(tree.splits, tree.depth.tolist(), strict=True)
        if depth in depths
    )
    return Counter({names[column] for split in filter(None, splits) for column in split.columns})
