"""Cross-validating a tree on a Dask table, which is read once and stays on the workers."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from skewtree.cluster.preparation import on_cluster
from skewtree.estimators.base import BaseTree
from skewtree.evaluation.learners import tree_predictions
from skewtree.evaluation.outcomes import Truth
from skewtree.evaluation.splitting import (
    Holdout,
    Repeated,
    RepeatedHoldout,
    Rows,
    Scheme,
    Stratified,
    parse_scheme,
)
from skewtree.evaluation.tallies import added, tally
from skewtree.growth.learning import Learned
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import Threads

#: A held-out share is made of whole folds, of which there are at most this many.
_MOST_FOLDS = 1000


def scheme_for_cluster(cv: Any, groups: Any, times: Any) -> Scheme:
    scheme = None
    if groups is None and times is None and isinstance(cv, int | np.integer | str | Scheme):
        scheme = parse_scheme(cv, Rows(np.empty(0, dtype=np.int64), [], None, None))
    if not isinstance(scheme, Stratified | Repeated | Holdout | RepeatedHoldout):
        option = "groups (--group)" if groups is not None else f"cv={cv!r}"
        option = "times (--time)" if times is not None else option
        raise SkewtreeError(
            f"{option} cannot be used on a Dask table, which is split into stratified folds or "
            "holdouts only. Fit on one part of the table, and evaluate on another."
        )
    return scheme


def fold_tallies(
    estimator: BaseTree, X: Any, y: Any, sample_weight: Any, row_costs: Any,
    scheme: Scheme, seed: int, threads: Threads, progress: bool | None,
) -> tuple[list[Any], list[pd.DataFrame]]:  # fmt: skip
    """The classes, and for each split the tally of its held-out rows."""
    with on_cluster(X, threads.count, progress) as table:
        training = estimator._prepare(table, y, sample_weight, row_costs, threads).training
        grow, priced = estimator._learner(training), training.at_these_prices()
        return training.classes, [
            priced.summed(_tally, grow(training.subset(kept), threads), held, combine=added)
            for kept, held in _splits(training, scheme, seed)
        ]


def _splits(training: Training, scheme: Scheme, seed: int) -> Iterator[tuple[Array, Array]]:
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


def _tally(part: Training, learned: Learned, positions: Array) -> pd.DataFrame:
    held = part.subset(positions)
    truth = Truth(
        held.classes, held.labels, held.row_weights, held.prices, held.row_costs, held.targets
    )
    return tally(truth, tree_predictions(learned, part, held.rows))
