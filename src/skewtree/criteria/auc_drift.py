"""How far splits elsewhere in the tree can have raised the whole-tree AUC scores of a leaf's cuts.

A cut's score counts the pairs of rows, one in the leaf and one outside it, that it puts in order.
Other splits change that only where their own rows change places with the cut's children.
"""

from typing import NamedTuple

import numpy as np

from skewtree.criteria.auc import is_above, positives_and_negatives, shares_of
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import inlined, kernel

#: Far above the rounding of these sums, and of scores that tie.
_MARGIN = 1e-9


def most_added(leaves: Floats, children: Floats, rates: Floats) -> Floats:
    """How much one split into `children` can add to the score of any cut in other `leaves`."""
    (p, n), (child_p, child_n) = (positives_and_negatives(m, rates) for m in (leaves, children))
    others = rates[~np.eye(len(rates), dtype=bool)].reshape(len(rates), -1)
    if len(children) > 2 or (others.min(axis=1) < others.max(axis=1) * (1 - _MARGIN)).any():
        return p @ child_n.sum(axis=0) + n @ child_p.sum(axis=0)
    # A score then fixes the ratio of positives to negatives. Rows gain most if theirs is the
    # parent's, in step with the gap between the children.
    gaps = np.abs(child_p[0] * child_n[1] - child_p[1] * child_n[0]) / children.sum()
    return leaves.sum(axis=1) * (gaps.sum() + _MARGIN * children.sum() * rates.max() ** 2)


class _History(NamedTuple):
    """Every node of a tree. The first axis of the last four is the class."""

    #: The nodes were made in the order of their numbers. Each one's first child, or a high number.
    first_child: Integers
    scores: Floats
    order: Integers
    positives: Floats
    negatives: Floats


def most_drift(
    masses: Floats, first_child: Integers, rates: Floats, leaves: Integers, since: Integers
) -> Floats:
    """The most that any cut of each leaf has gained, since the tree had `since` nodes.

    This is far lower than the sum of `most_added`, because the splits' effects largely cancel.
    `masses` and `first_child` are those of all nodes; a leaf's is at least their number.
    """
    scores = shares_of(masses).T.copy()
    sides = (each.T.copy() for each in positives_and_negatives(masses, rates))
    history = _History(first_child, scores, scores.argsort(), *sides)
    drifts = np.zeros(len(leaves))
    scratch = np.empty(len(masses)), np.empty((len(masses) + 2, 2))
    _drifts(history, masses, rates, leaves, since, *scratch, drifts)
    return drifts


@inlined
def _add_point(hull: Floats, size: int, x: float, y: float) -> int:
    """Extend an upper convex hull to the right. Give its new size."""
    while size > 1:
        x0, y0 = hull[size - 2, 0], hull[size - 2, 1]
        if (hull[size - 1, 1] - y0) * (x - x0) > (y - y0) * (hull[size - 1, 0] - x0):
            break
        size -= 1
    hull[size, 0], hull[size, 1] = x, y
    return size + 1


@inlined
def _height_at(hull: Floats, size: int, x: float) -> float:
    highest = -np.inf
    for i in range(1, size):
        x0, y0, x1, y1 = hull[i - 1, 0], hull[i - 1, 1], hull[i, 0], hull[i, 1]
        if x0 <= x <= x1:
            highest = max(
                highest, y0 + (y1 - y0) * (x - x0) / (x1 - x0) if x0 < x1 else max(y0, y1)
            )
    return highest


@inlined
def _class_drift(
    history: _History,
    j: int,
    leaf: int,
    changes: Floats,
    own: Floats,
    rates: Floats,
    hull: Floats,
) -> float:
    """For the AUC of class `j`. `own` are the leaf's masses, and `rates` those of the class.

    Rows with the score `s` have gained the change in the negatives below `s` for each positive,
    and the change in the positives above it for each negative. The children's scores average to
    the leaf's, so together they gain at most the concave envelope of that, at the leaf's score.
    """
    mass, least, most = 0.0, np.inf, 0.0
    for other in range(len(own)):
        mass += own[other]
        if other != j and own[other] > 0:
            least, most = min(least, rates[other]), max(most, rates[other])
    least, scores = min(least, most), history.scores[j]
    p, n = history.positives[j, leaf], history.negatives[j, leaf]
    below = above = most_below = most_above = standing = 0.0
    size = _add_point(hull, 0, 0.0, 0.0)
    for place in range(len(scores)):
        node = history.order[j, place]
        if changes[node]:
            their_p = changes[node] * history.positives[j, node]
            their_n = changes[node] * history.negatives[j, node]
            score, gain = scores[node], -np.inf
            for side in range(2):  # just below the node's score, and just above it
                below, above = below + side * their_n, above - side * their_p
                of_negatives = (1 - score) * max(least * above, most * above)
                gain = max(gain, rates[j] * score * below + of_negatives)
            size = _add_point(hull, size, score, gain)
            most_below, most_above = max(most_below, below), max(most_above, above)
            higher = is_above(scores[leaf], score)
            standing += p * their_n * higher + n * their_p * (1 - higher)
    size = _add_point(hull, size, 1.0, 0.0)
    best = min(mass * _height_at(hull, size, scores[leaf]), p * most_below + n * most_above)
    return best - standing + _MARGIN * (p + n)


@kernel
def _drifts(
    history: _History,
    masses: Floats,
    rates: Floats,
    leaves: Integers,
    since: Integers,
    changes: Floats,
    hull: Floats,
    drifts: Floats,
) -> None:
    for i in range(len(leaves)):
        leaf, own = leaves[i], masses[leaves[i]]
        for node in range(len(masses)):  # 1 for a new leaf, and -1 for one that has been split
            child = history.first_child[node]
            changes[node] = int(child >= len(masses)) - int(node < since[i] <= child)
        for j in range(len(rates)):
            if own[j] > 0:
                drifts[i] += _class_drift(history, j, leaf, changes, own, rates[j], hull)
