"""Everything that a report measures, from the tables that it is given."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.data.dataset import Dataset
from skewtree.estimators.preparation import one_column
from skewtree.evaluation.executors import Executor
from skewtree.evaluation.results import BaseEvaluation
from skewtree.evaluation.testing import evaluate
from skewtree.evaluation.validation import NotRepeatable, Validation, refittable
from skewtree.explanation.tally import node_counts
from skewtree.model.fitted import FittedModel
from skewtree.model.recorded_columns import with_recorded_roles
from skewtree.report.stability import Resampled, resampled
from skewtree.runtime.arrays import Integers
from skewtree.runtime.errors import SkewtreeError, notify, noting


class Measurements(NamedTuple):
    held_out: BaseEvaluation | None = None
    #: The leaf of each test row. It is None unless those rows tested this very tree.
    leaves: Integers | None = None
    resampled: Resampled | None = None
    notices: tuple[str, ...] = ()


def gather(
    model: FittedModel, train: Any, test: Any, refits: int | None, cv: Any, roles: dict[str, Any]
) -> Measurements:
    """`roles` are more of `train`'s. Notices are kept for the page, and passed on as well."""
    given = {role: each for role, each in roles.items() if each is not None}
    train, test = _dataset(model, train, "train", given), _dataset(model, test, "test", {})
    notices: list[str] = []
    with noting(notices):
        if test and model.get_n_leaves() > 1 and _is_training(model, test):
            notify(
                "The test table has the training rows' counts in every leaf, so it is not held "
                "out. It counts as the training table instead."
            )
            train, test = train or test._replace(**given), None
        evidence = Measurements()
        if test:
            result = evaluate(model, test.X, test.y, **test._replace(times=None).roles)
            evidence = Measurements(result, model.apply(test.X))
        if train:
            evidence = _with_refits(model, train, evidence, refits, cv)
    new = [notice for notice in notices if notice not in model.notices]
    for notice in new:
        notify(notice)
    return evidence._replace(notices=(*model.notices, *new))


def _dataset(model: FittedModel, rows: Any, name: str, roles: dict[str, Any]) -> Dataset | None:
    if rows is None:
        return None
    data = Dataset.of(rows, name)._replace(**roles).aligned()
    return with_recorded_roles(model, data._replace(y=one_column(data.y)))[0]


def _is_training(model: FittedModel, rows: Dataset, weighted: bool = False) -> bool:
    seen, own = (
        node_counts(model, rows.X, rows.y, rows.sample_weight, rows.counts),
        node_counts(model),
    )
    given, known = (each.weight / each.weight[0] for each in (seen, own))
    if weighted and not np.allclose(given, known, atol=1e-6):
        return False
    counts = seen.rows[:, None] if seen.counts is None else seen.counts
    return bool(np.allclose(counts, model.tree.counts))


def _with_refits(
    model: FittedModel, train: Dataset, evidence: Measurements, refits: int | None, cv: Any
) -> Measurements:
    recipe = model.recipe
    try:
        estimator, data = refittable(model, train)
        if recipe.parameters.get("missing") != "drop" and not _is_training(model, data, True):
            notify(
                "The table given as training rows does not reproduce the tree's counts and "
                "weights. Refits on it describe the method on that table, rather than this tree."
            )
        cv = (recipe.cv or 5) if cv is None else cv
        validation = Validation.planned(estimator, model, data, cv, None, recipe.seed)
        held_out = evidence.held_out or validation.figures(Executor("serial", None, progress=None))
        return evidence._replace(held_out=held_out, resampled=resampled(validation, refits))
    except SkewtreeError as error:
        if evidence.held_out:
            notify(f"The tree is not refitted, so its stability is not measured. {error}")
        elif isinstance(error, NotRepeatable):
            notify(f"{error} So nothing is cross-validated.")
        else:
            raise SkewtreeError(
                f"Without a test table the tree must be refitted, and that failed: {error}"
            ) from error
    return evidence
