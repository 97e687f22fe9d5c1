"""Cross-validating a tree on a Dask table, which is read once and stays on the workers."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from skewtree.cluster.preparation import on_cluster
from skewtree.data.dataset import Dataset
from skewtree.estimators.base import Estimator, Fit
from skewtree.evaluation.outcomes import Targets
from skewtree.evaluation.runner import predictions_of
from skewtree.evaluation.splitting import (
    Holdout,
    Repeated,
    RepeatedHoldout,
    Scheme,
    SplittableRows,
    Stratified,
    parse_scheme,
)
from skewtree.evaluation.tallies import added, tally
from skewtree.growth.folds import Fold, Selection
from skewtree.growth.training import TrainingSet
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.progress import Shown
from skewtree.runtime.threads import Threads

#: A held-out share is made of whole folds, of which there are at most this many.
_MOST_FOLDS = 1000


def scheme_for_cluster(cv: Any) -> Scheme:
    scheme = None
    if isinstance(cv, int | np.integer | str | Scheme):
        scheme = parse_scheme(cv, SplittableRows(np.empty(0, dtype=np.int64), []))
    if not isinstance(scheme, Stratified | Repeated | Holdout | RepeatedHoldout):
        raise SkewtreeError(
            f"cv={cv!r} cannot be used on a Dask table, which is split into stratified folds or "
            "holdouts only. Fit on one part of the table, and evaluate on another."
        )
    return scheme


def fold_tallies(
    estimator: Estimator,
    data: Dataset,
    scheme: Scheme,
    seed: int,
    threads: Threads,
    progress: Shown,
) -> tuple[list[Any], list[pd.DataFrame]]:
    """The classes, and for each fold the tally of its held-out rows."""
    with on_cluster(data.X, threads.count, progress) as table:
        training, settings = estimator._prepare(data._replace(X=table), threads)[:2]
        priced, tallies = training.at_these_prices(), []
        for train, test in _splits(training, scheme, seed):
            fit = estimator._learn(training.subset(train), settings, threads)
            tallies.append(priced.summed(_tally, fit, test, combine=added))
        return training.classes, tallies


def _splits(training: TrainingSet, scheme: Scheme, seed: int) -> Iterator[Fold]:
    fields = vars(scheme)
    share = Fraction(fields.get("share", 0)).limit_denominator(_MOST_FOLDS)
    n_folds = fields.get("folds", share.denominator)
    if not 2 <= n_folds <= training.n_rows:
        raise SkewtreeError(f"Cannot split {training.n_rows:,} rows by {scheme}.")
    for repeat in range(seed, seed + fields.get("repeats", 1)):
        if share:  # its folds are evenly spaced
            held = np.arange(n_folds) * share.numerator % n_folds < share.numerator
            yield training.split_by(training.dealt(n_folds, repeat), held)
        else:
            yield from training.folds(n_folds, repeat)


def _tally(part: TrainingSet, fit: Fit, rows: Selection) -> pd.DataFrame:
    held = part.subset(rows)
    truth = Targets(
        held.classes, held.labels, held.row_weights, held.prices, held.row_costs, held.targets
    )
    return tally(truth, predictions_of(fit, part, held.rows))
