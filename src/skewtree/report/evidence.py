"""Everything that a report measures, from the tables that it is given."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.estimators.base import BaseTree
from skewtree.estimators.preparation import one_column
from skewtree.estimators.rebuilding import estimator_of, own_columns
from skewtree.evaluation.learners import ask
from skewtree.evaluation.outcomes import read_truth
from skewtree.evaluation.study import plan
from skewtree.explanation.tally import tally
from skewtree.model.fitted import Model
from skewtree.model.views import Views
from skewtree.report.refitting import HeldOut, Resampled, refitted
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify, noting


class Given(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any = None
    row_costs: Any = None


class Evidence(NamedTuple):
    held_out: HeldOut | None = None
    #: The leaf of each row in the held-out truth.
    leaves: Integers | None = None
    #: Whether those rows tested this very tree, rather than others grown like it.
    tested: bool = False
    resampled: Resampled | None = None
    notices: tuple[str, ...] = ()


def gather(owner: Views, train: Any, test: Any, refits: int | None, splitting: Any) -> Evidence:
    """Notices are kept for the page, and passed on as well."""
    train, test = _given(train, "train"), _given(test, "test")
    model, given = owner._fitted, list[str]()
    with noting(given):
        if test and model.get_n_leaves() > 1 and _is_training(model, test):
            notify(
                "The test table has the training rows' counts in every leaf, so it is not held "
                "out. It counts as the training table instead."
            )
            train, test = train or test, None
        evidence = _tested(model, test) if test else Evidence()
        if train and model.edits:
            notify(
                "A person edited this tree, and a refit would not repeat the edits. So nothing is "
                "cross-validated: only test rows that did not guide the edits can judge it."
            )
        elif train:
            evidence = _with_refits(owner, train, evidence, refits, splitting)
        if model.costs.kind == "rows" and any(t and t.row_costs is None for t in (train, test)):
            notify("The model was fitted on per-row costs. Without them, class averages are used.")
    new = [notice for notice in given if notice not in model.notices]
    for notice in new:
        notify(notice)
    return evidence._replace(notices=(*model.notices, *new))


def _given(rows: Any, name: str) -> Given | None:
    if rows is None:
        return None
    if not isinstance(rows, tuple | list) or not 2 <= len(rows) <= len(Given._fields):
        raise SkewtreeError(
            f"{name} must be (X, y) or (X, y, sample_weight, row_costs), not {type(rows).__name__}."
        )
    return Given(rows[0], one_column(rows[1]), *rows[2:])


def _tested(model: Model, test: Given) -> Evidence:
    leaves, classes = model.apply(test.X), model.classes.tolist()
    truth = read_truth(test.y, len(leaves), classes, model.costs, *test[2:])
    if new := truth.classes[len(classes) :]:
        notify(f"The model never saw the labels {listing(new)}, so their rows count as mistakes.")
    part = ask(model, test.X, np.arange(len(leaves)), truth).take(truth.weights > 0)
    return Evidence(
        HeldOut(truth, [part], f"a test on {counted(len(part.rows), 'row')}"), leaves, True
    )


def _is_training(model: Model, rows: Given, weighted: bool = False) -> bool:
    seen, own = tally(model, *rows[:3]), tally(model)
    given, known = (each.weight / each.weight[0] for each in (seen, own))
    if weighted and not np.allclose(given, known, atol=1e-6):
        return False
    counts = seen.rows[:, None] if seen.counts is None else seen.counts
    return bool(np.allclose(counts, model.tree.counts))


def _with_refits(
    owner: Views, train: Given, evidence: Evidence, refits: int | None, splitting: Any
) -> Evidence:
    model, X = owner._fitted, own_columns(owner._fitted, train.X)
    if model.parameters.get("missing") != "drop" and not _is_training(model, train, True):
        notify(
            "The table given as training rows does not reproduce the tree's counts and weights. "
            "Refits on it describe the method on that table, rather than this tree."
        )
    try:
        estimator = (
            owner if isinstance(owner, BaseTree) else estimator_of(model, X, train.row_costs)
        )
        (cv, groups, times), (_, y, weights, row_costs) = splitting, train
        seed = model.parameters.get("seed", 0)
        study = plan(estimator, X, y, cv, groups, times, weights, row_costs, None, seed)
        if study.truth.classes != model.classes.tolist():
            raise SkewtreeError(
                f"The table's classes, {listing(study.truth.classes)}, are not the model's."
            )
        held_out, resampled = refitted(model, estimator, study, not evidence.tested, refits)
    except SkewtreeError as error:
        if not evidence.tested:
            raise SkewtreeError(
                f"Without a test table the tree must be refitted, and that failed: {error}"
            ) from error
        notify(f"The tree cannot be refitted, so its stability is not measured: {error}")
        return evidence
    if evidence.tested:
        return evidence._replace(resampled=resampled)
    return Evidence(held_out, model.apply(study.X), False, resampled)
