"""`Review`: what an evaluation is asked beyond its metrics, in `against` and `by`."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skewtree.data.dask_tables import is_lazy
from skewtree.data.dataset import Dataset
from skewtree.data.segments import check_order, given_column
from skewtree.evaluation.adapters import classes_of, is_fitted, own_model, predict_with
from skewtree.evaluation.against import compared, decisions_in
from skewtree.evaluation.executors import Executor
from skewtree.evaluation.fold_runner import FoldRunner, count_rows
from skewtree.evaluation.held_out import HeldOut
from skewtree.evaluation.metrics import Predictions
from skewtree.evaluation.results import BaseEvaluation, Evaluation
from skewtree.evaluation.segments import Segmenting, segment_tables, segmentings
from skewtree.explanation.node_counts import has_training_counts
from skewtree.fitting.targets import Targets
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.threads import Threads
from skewtree.training.folds import Fold


class Applied(NamedTuple):
    """A fitted model as `against`, with its own columns of the same rows."""

    model: Any
    X: Any


class Review(NamedTuple):
    """The arguments as the user gave them."""

    against: Any = None
    by: Any = None
    reference: Any = None

    @property
    def is_asked(self) -> bool:
        return any(each is not None for each in self)

    def refuse_dask(self) -> None:
        if self.is_asked:
            raise SkewtreeError(
                "against and by cannot be used on a Dask table, whose rows are only counted by "
                "leaf. Compute the table, or a sample of it, first."
            )

    def without_decisions(self, X: Any) -> Any:
        """`X` without the column of present decisions, from which a fit must not learn."""
        if not isinstance(self.against, str) or is_lazy(X):
            return X
        frame = nw.from_native(pd.DataFrame(X) if isinstance(X, dict) else X, pass_through=True)
        is_there = isinstance(frame, nw.DataFrame) and self.against in frame.columns
        return frame.drop(self.against).to_native() if is_there else X

    def read(self, data: Dataset, targets: Targets, kept: Array | None = None) -> ReadReview:
        """Check it against the user's table, before any fit. `targets` has its `kept` rows."""
        X, (against, by, reference) = data.X, self
        if not self.is_asked:
            return ReadReview(None, [])
        if by is None and reference is not None:
            raise SkewtreeError("reference names a segment, so it needs by.")
        for name, given in (("against", against), ("by", by)):
            check_order(X, name, given)
        n_rows = count_rows(X)
        rows = np.arange(n_rows) if kept is None else np.flatnonzero(kept)
        found = [
            each._replace(division=each.division._replace(codes=each.division.codes[rows]))
            for each in ([] if by is None else segmentings(by, reference, X, n_rows))
        ]
        if is_fitted(against) or isinstance(against, Applied):
            model, own = against if isinstance(against, Applied) else (against, X)
            against = _predictions_of(model, data._replace(X=own), targets, n_rows).take(rows)
        elif against is not None and not hasattr(against, "fit"):
            raw = given_column(against, X, n_rows, "against")
            against = Predictions(rows, decisions_in(raw, targets)[rows], None, False)
        return ReadReview(against, found)


def _predictions_of(model: Any, data: Dataset, targets: Targets, n_rows: int) -> Predictions:
    if bool(classes_of(model)) != (targets.values is None):
        raise SkewtreeError("against and the model must both predict classes, or both numbers.")
    if (count := count_rows(data.X)) != n_rows:
        raise SkewtreeError(f"The model given as against reads {count:,} rows, and not {n_rows:,}.")
    own = own_model(model)
    is_plain = isinstance(own, FittedModel) and own in (model, getattr(model, "model_", None))
    if (
        is_plain
        and isinstance(own, FittedModel)
        and own.get_n_leaves() > 1
        and has_training_counts(own, data)
    ):
        notify(
            "The model given as against was fitted on these very rows, which flatters it. Compare "
            "the two on a test table."
        )
    return predict_with(model, data.X, np.arange(n_rows), targets)


class ReadReview(NamedTuple):
    #: `Predictions` for all the rows, an estimator to fit on the same folds, or None.
    against: Any
    by: list[Segmenting]

    def add_to(
        self,
        result: BaseEvaluation,
        runner: FoldRunner | None = None,
        executor: Executor | None = None,
    ) -> BaseEvaluation:
        if self.against is None and not self.by:
            return result
        held = HeldOut(result._targets, result._parts)
        event = result.classes.index(result.positive) if isinstance(result, Evaluation) else None
        result._segments = segment_tables(held, self.by, event)
        if isinstance(self.against, Predictions):
            present = [self.against.take(part.rows) for part in result._parts]
        elif self.against is None:
            return result
        elif runner is None or executor is None:
            raise SkewtreeError(
                f"against needs a fitted model, and {type(self.against).__name__} is not one."
            )
        else:
            items = [(self.against, fold) for fold in runner.split_plan.splits]
            present = executor.run("Fitting the present policy", _fold, runner, items)
        result._against = compared(held, present, event)
        return result


def _fold(runner: FoldRunner, item: tuple[Any, Fold], threads: Threads) -> Predictions:
    return runner.run(*item, threads).predictions
