"""Columns that predict the target so well alone that they may have been derived from it."""

from collections.abc import Callable

import numpy as np

from skewtree.costs.matrix import balanced
from skewtree.data.schema import Column, Schema
from skewtree.data.table import Table
from skewtree.growth.fit import learn
from skewtree.growth.settings import tree_settings
from skewtree.growth.subsample import every_nth
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.errors import listing
from skewtree.runtime.threads import Threads
from skewtree.search.binning import MOST_BINS, bin_table
from skewtree.training.training_set import ByPart, TrainingSet

#: The balanced accuracy from which one column alone is suspiciously good.
SUSPICIOUS = 0.9
_LEAST_OF_CLASS, _SAMPLE = 10, 10_000
#: A fit looks for leaks only if one column brings this share of its gain, or of a regression's.
_DOMINANT, _DOMINANT_IN_REGRESSION = 0.5, 0.9
#: A column is skipped if its bins fall this far short even on the training rows.
_MOST_SLACK = 0.1


def quartiles(y: Floats) -> Floats:
    """Bin a numeric target into four classes. A missing value stays missing."""
    known = ~np.isnan(y)
    found = np.searchsorted(np.quantile(y[known], [0.25, 0.5, 0.75], method="lower"), y)
    return np.where(known, found, np.nan)


def accuracy_alone(y: Floats) -> Callable[[Column, Floats], float] | None:
    """A function that gives the balanced accuracy of a tree on one column alone.

    The tree is grown on half of the rows and scored on the other half. Classes with too few rows
    are left out, and if that leaves fewer than two the result is None.
    """
    found, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    found = found[counts >= _LEAST_OF_CLASS]
    if len(found) < 2:
        return None
    random, each = np.random.default_rng(0), _SAMPLE // len(found)
    rows = np.concatenate([random.permutation(np.flatnonzero(y == v))[:each] for v in found])
    labels, threads = found.searchsorted(y[rows]).astype(np.uint16), Threads()
    fitted, held_out = (np.arange(start, len(rows), 2, dtype=np.uint32) for start in (0, 1))
    classes, prices = found.tolist(), balanced(np.ones(len(found)))
    settings = tree_settings(guard=False, min_samples_leaf=2).for_table(classes, len(fitted))

    def accuracy(column: Column, values: Floats) -> float:
        schema, table = Schema((column,)), Table([values[rows]], len(rows))
        bins = bin_table(table, schema, threads)
        half = TrainingSet(schema, table, bins, classes, prices, fitted, labels[fitted], None)
        predicted = learn(half, settings, threads).predict_rows(half, held_out).predicted
        right = np.bincount(labels[held_out], predicted == labels[held_out])
        return float((right / np.bincount(labels[held_out])).mean())

    return accuracy


def leak_notices(training: TrainingSet, model: FittedModel) -> list[str]:
    """A notice that names any columns that may leak the target.

    Most fits need no search, because their tree is not that accurate or relies on several columns.
    """
    columns = training.schema.usable
    if len(columns) < 2 or not _rests_on_one_column(model):
        return []
    counts = training.class_counts
    before, steps = counts.cumsum(axis=0) - counts, counts.sum(axis=0) * counts.shape[1] // _SAMPLE
    parts = training.gathered(_sample, steps + 1, ByPart(before))
    y, codes = (np.concatenate(each, axis=-1) for each in zip(*(p[:2] for p in parts), strict=True))
    y = quartiles(y) if model.is_regression else y
    n_bins = training.bins.n_bins
    # Each border between two classes can lie inside a bin, and cost about a bin's share of rows.
    slack = np.minimum(y.max() / np.maximum(n_bins, 1), _MOST_SLACK)
    promising = (n_bins == 0) | (_fits(codes, y) >= SUSPICIOUS - slack)
    likely = [column for column in columns if promising[column]]
    if not likely or (accuracy := accuracy_alone(y)) is None:
        return []
    values = np.hstack(training.gathered(_values, ByPart([p[2] for p in parts]), likely))
    scores = {
        training.schema.names[column]: accuracy(training.schema.columns[column], own)
        for column, own in zip(likely, values, strict=True)
    }
    suspects = sorted((n for n in scores if scores[n] >= SUSPICIOUS), key=lambda n: -scores[n])
    if not suspects:
        return []
    subject = "predicts" if len(suspects) == 1 else "each predict"
    return [
        f"Possible leak: {listing(suspects)} {subject} the target suspiciously well alone, with a "
        f"balanced accuracy of {'up to ' * (len(suspects) > 1)}{scores[suspects[0]]:.1%} on "
        "held-out rows. Drop any column that is known only after the outcome."
    ]


def _rests_on_one_column(model: FittedModel) -> bool:
    if model.is_regression:
        return bool(model.feature_importances.max() >= _DOMINANT_IN_REGRESSION)
    tree = model.tree
    recalls = tree.counts[tree.leaves][:, tree.counts[0] >= _LEAST_OF_CLASS]
    if recalls.shape[1] < 2:
        return False
    accuracy = (recalls / recalls.sum(axis=0)).max(axis=1).sum() / recalls.shape[1]
    return bool(accuracy >= SUSPICIOUS and model.feature_importances.max() >= _DOMINANT)


def _sample(part: TrainingSet, steps: Integers, before: Integers) -> tuple[Floats, Array, Array]:
    """Sample every n-th case of each class, in table order: their targets, bins and rows."""
    picks = [
        every_nth(part, part.rows[part.labels == label], step, passed)
        for label, (step, passed) in enumerate(zip(steps.tolist(), before.tolist(), strict=True))
    ]
    rows = np.sort(np.concatenate(picks))
    outcomes = part.labels if part.targets is None else part.targets
    return 1.0 * outcomes[part.positions(rows)], part.bins.codes[:, rows], rows


def _values(part: TrainingSet, rows: Array, columns: list[int]) -> Floats:
    return np.array([part.table.columns[column][rows] for column in columns])


def _fits(codes: Array, y: Floats) -> Floats:
    """For each column, the training balanced accuracy of predicting each bin's best class."""
    sizes = np.bincount(y.astype(np.int64))
    labels = np.flatnonzero(sizes >= _LEAST_OF_CLASS).tolist()
    best, starts = np.zeros(len(codes) * (MOST_BINS + 1)), np.arange(len(codes)) * (MOST_BINS + 1)
    for label in labels:
        places = codes.compress(y == label, axis=1) + starts[:, None]
        np.maximum(best, np.bincount(places.ravel(), minlength=len(best)) / sizes[label], out=best)
    return best.reshape(len(codes), -1).sum(axis=1) / max(len(labels), 1)
