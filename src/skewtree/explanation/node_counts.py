"""Row counts and weights at each node, for the training rows or for another table."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.schema import spelling
from skewtree.data.target import encode_labels, encode_numbers
from skewtree.model.fitted_model import FittedModel, reach
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError, listing, notify


class NodeCounts(NamedTuple):
    """Arrays indexed by node. All are additive, so merged nodes get the sum of their entries."""

    rows: Floats
    weight: Floats
    #: Rows and weight by class, or None without labels. For regression, the weighted sum of the
    #: target is the one column of `weights`.
    counts: Floats | None
    weights: Floats | None


def node_counts(
    model: FittedModel,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
) -> NodeCounts:
    """Count a table's rows, or without one the training rows. Spread rows count fractionally."""
    tree = model.tree
    if X is None:
        if y is not None:
            raise SkewtreeError(
                "y was given without X. Give both, or neither for the training rows."
            )
        # A regression tree keeps only its smoothed means, which are not the rows' own.
        by_class = (None, None) if model.is_regression else (tree.counts, tree.weights)
        return NodeCounts(tree.counts.sum(axis=1), tree.weights.sum(axis=1), *by_class)
    from skewtree.model.recorded_columns import with_recorded_roles

    reached = reach(model, X)
    (rows, leaves, shares), n_rows = reached.parts(), len(reached.leaves)
    data = with_recorded_roles(model, Dataset(X, y, sample_weight, counts=counts).aligned())[0]
    roles = RowRoles.of(data._replace(groups=None, times=None), n_rows)
    weights, cases = (np.ones(n_rows) if each is None else each for each in roles[:2])
    weights, cases = weights * cases, cases * (weights > 0)

    def summed(amounts: Floats) -> Floats:
        return tree.summed_up(np.bincount(leaves, shares * amounts[rows], len(tree)).astype(float))

    totals = summed(cases), summed(weights)
    if y is None:
        return NodeCounts(*totals, None, None)
    if model.is_regression:
        return NodeCounts(*totals, None, summed(weights * encode_numbers(y, n_rows))[:, None])
    labels = _positions(model, y, n_rows)
    class_counts, sums = (
        np.column_stack([summed(each * (labels == j)) for j in range(len(model.classes))])
        for each in (cases, weights)
    )
    return NodeCounts(*totals, class_counts, sums)


def _positions(model: FittedModel, y: Any, n_rows: int) -> Integers:
    """Each row's class, or -1 for a label that the model lacks."""
    classes, labels = model.classes.tolist(), encode_labels(y, n_rows)
    known = {key: j for j, label in enumerate(classes) for key in (spelling(label), label)}
    found = {
        label: known.get(label, known.get(spelling(label), -1)) for label in labels.classes.tolist()
    }
    if new := [label for label, position in found.items() if position < 0]:
        notify(f"The model knows {listing(classes)}, so rows of {listing(new)} count in no class.")
    return np.array(list(found.values()), dtype=np.int64)[labels.codes]


def has_training_counts(model: FittedModel, rows: Dataset, weighted: bool = False) -> bool:
    """Whether these rows fill each node as the training rows did."""
    seen, own = (
        node_counts(model, rows.X, rows.y, rows.sample_weight, rows.counts),
        node_counts(model),
    )
    given, known = (each.weight / each.weight[0] for each in (seen, own))
    if weighted and not np.allclose(given, known, atol=1e-6):
        return False
    counts = seen.rows[:, None] if seen.counts is None else seen.counts
    return bool(np.allclose(counts, model.tree.counts))
