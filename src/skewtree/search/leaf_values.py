"""A node's smoothed probabilities and its label, from its sums and its ancestors'.

Smoothing is hierarchical shrinkage, `q(child) = q(parent) + trust (p(child) - p(parent))`, where
`trust` is the parent's shrinkage factor. The ancestors' part is kept as a *prior* per node: for `k`
classes, a child's `q` is `prior[:k] + prior[k] p(child)`.
"""

from typing import NamedTuple

import numpy as np

from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import inlined, kernel, step
from skewtree.search.row_sums import MASSES, SumLayout
from skewtree.tree.structure import TIE, DecisionRule

_HALVINGS = 40


class Labelling(NamedTuple):
    """A decision rule and the channels that it reads, as kernels take them."""

    weights_at: int
    weight_units: Floats
    #: Where per-row costs are summed, or -1 to decide by `loss`.
    regrets_at: int
    #: The fields of `DecisionRule`.
    loss: Floats
    flagged: int
    threshold: float


def labelling_for(layout: SumLayout, rule: DecisionRule, by_row_costs: bool) -> Labelling:
    regrets_at = layout.regrets.start if by_row_costs and layout.regrets else -1
    loss = np.ascontiguousarray(rule.loss)
    return Labelling(*layout.weights, regrets_at, loss, rule.flagged, float(rule.threshold))


def without_labels(units: Floats) -> Labelling:
    """For a search that never asks for a child's label."""
    return Labelling(MASSES, units, -1, np.empty((0, 0)), -1, 0.0)


@inlined
def _cheapest(labelling: Labelling, sums: Integers, work: Floats) -> int:
    """Decide from the probabilities in `work[1]`. Ties go to the heaviest class, then the first."""
    shares, probabilities, losses = work[0], work[1], work[2]
    least = np.inf
    for label in range(len(shares)):
        if labelling.regrets_at >= 0:
            losses[label] = sums[labelling.regrets_at + label]
        else:
            losses[label] = 0.0
            for truth in range(len(shares)):
                losses[label] += probabilities[truth] * labelling.loss[truth, label]
        if label == labelling.flagged:
            if probabilities[label] >= labelling.threshold:
                return label
            losses[label] = np.inf
        least = min(least, losses[label])
    best = -1
    for label in range(len(shares)):
        tied = losses[label] <= least + TIE * abs(least)
        if tied and (best < 0 or shares[label] > shares[best] * (1 + TIE)):
            best = label
    return best


@step
def label_of(labelling: Labelling, sums: Integers, prior: Floats, work: Floats) -> int:
    """The node's label, leaving its class shares in `work[0]` and probabilities in `work[1]`."""
    shares, probabilities = work[0], work[1]
    n_classes, total = len(shares), 0.0
    for j in range(n_classes):
        shares[j] = sums[labelling.weights_at + j] * labelling.weight_units[j]
        total += shares[j]
    for j in range(n_classes):
        shares[j] /= total
    # Smoothing must not pick a label that no row here has, so it is halved until it does not, and
    # in the end dropped. The exceptions are per-row costs, which do not read the probabilities, and
    # a recall floor or alert budget, which must hold.
    by_probabilities = labelling.regrets_at < 0 and labelling.flagged < 0
    leaning, label = 1.0, 0
    for attempt in range(_HALVINGS + 1):
        leaning *= attempt < _HALVINGS
        for j in range(n_classes):
            smoothed = prior[j] + prior[n_classes] * shares[j]
            probabilities[j] = shares[j] + leaning * (smoothed - shares[j])
        label = _cheapest(labelling, sums, work)
        if shares[label] > 0 or prior[n_classes] == 1 or not by_probabilities:
            break
        leaning /= 2
    return label


@kernel
def _label_all(
    labelling: Labelling,
    sums: Integers,
    parents: Integers,
    trust: Floats,
    priors: Floats,
    probabilities: Floats,
    labels: Integers,
    work: Floats,
) -> None:
    n_classes = work.shape[1]
    for node in range(len(sums)):
        inherited = priors[parents[node]]  # the root's parent, -1, is the spare last row
        labels[node] = label_of(labelling, sums[node], inherited, work)
        # Trust never rises down a path, which keeps every probability between 0 and 1.
        priors[node, n_classes] = min(trust[node], inherited[n_classes])
        withheld = inherited[n_classes] - priors[node, n_classes]
        for j in range(n_classes):
            probabilities[node, j] = work[1, j]
            priors[node, j] = inherited[j] + withheld * work[0, j]


@kernel
def _label_each(
    labelling: Labelling, sums: Integers, priors: Floats, labels: Integers, work: Floats
) -> None:
    for node in range(len(sums)):
        labels[node] = label_of(labelling, sums[node], priors[node], work)
        for j in range(work.shape[1]):
            priors[node, j] = work[1, j]


def label_estimates(
    labelling: Labelling, sums: Integers, estimates: Floats, as_they_are: bool
) -> tuple[Floats, Integers]:
    """Probabilities and labels for nodes whose probabilities were estimated elsewhere.

    Unless `as_they_are`, an estimate that would pick an absent class is moved towards the node's
    own shares, as in smoothing.
    """
    if as_they_are:
        weights = slice(labelling.weights_at, labelling.weights_at + estimates.shape[1])
        sums = sums.copy()
        sums[:, weights] = np.maximum(sums[:, weights], 1)  # no class is absent, so none is avoided
    priors = np.column_stack([estimates, np.zeros(len(sums))])
    labels = label_each(labelling, sums, priors)
    return priors[:, :-1].copy(), labels


def label_each(labelling: Labelling, sums: Integers, priors: Floats) -> Integers:
    """Label nodes from a prior each. The priors are overwritten with the probabilities."""
    labels = np.empty(len(sums), dtype=np.int64)
    _label_each(labelling, sums, priors, labels, np.empty((3, priors.shape[1] - 1)))
    return labels


class Labelled(NamedTuple):
    probabilities: Floats
    labels: Integers
    priors: Floats


def label_nodes(labelling: Labelling, sums: Integers, parents: Integers, trust: Floats) -> Labelled:
    """Label nodes, which must come after their parents. `trust` has their shrinkage factors."""
    n_nodes, n_classes = len(sums), len(labelling.loss)
    priors = np.zeros((n_nodes + 1, n_classes + 1))
    priors[-1, -1] = 1.0
    probabilities, labels = np.empty((n_nodes, n_classes)), np.empty(n_nodes, dtype=np.int64)
    work = np.empty((3, n_classes))
    _label_all(labelling, sums, parents, trust, priors, probabilities, labels, work)
    return Labelled(probabilities, labels, priors)
