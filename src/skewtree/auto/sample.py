"""The rows that the teacher learns from, and the soft masses that the student is fitted to."""

from typing import NamedTuple

import numpy as np

from skewtree.auto.teacher import Taught
from skewtree.growth.training import Training
from skewtree.runtime.arrays import Array, Floats

#: The teacher sees at most this many real rows, and fewer of a wide table or of many classes.
MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 40_000, 4e6, 5000
#: The real labels' share of the say: the least, and what is added as they prove free of noise.
_REAL_SAY, _MORE_SAY = 0.05, 0.3


class Sample(NamedTuple):
    #: Among the training rows.
    positions: Array
    #: The classes that are present, and each row's place among them.
    classes: Array
    labels: Array
    weights: Floats


def draw_sample(training: Training, seed: int) -> Sample:
    """The largest classes are thinned to one size, until the sample is small enough."""
    classes, labels, sizes = np.unique(training.labels, return_inverse=True, return_counts=True)
    most = np.clip(
        _MOST_CELLS / (len(training.schema.columns) + 5 * len(classes)), _LEAST_ROWS, MOST_ROWS
    )
    ascending = np.sort(sizes)
    caps = (most - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    cap = int(caps[caps < ascending][0]) if sizes.sum() > most else sizes.max()
    random, weights, kept = np.random.default_rng([seed, 3]), training.row_weights.copy(), []
    for label, size in enumerate(sizes.tolist()):
        members = np.flatnonzero(labels == label)
        if size > cap:
            # A heavy row is the more likely to stay, and stands for fewer others.
            chances = np.minimum(cap * weights[members] / weights[members].sum(), 1)
            weights[members] /= chances
            members = members[np.diff(np.floor(chances.cumsum() + random.random()), prepend=0) > 0]
        kept.append(members)
    positions = np.sort(np.concatenate(kept))
    return Sample(positions, classes, labels[positions], weights[positions])


def class_shares(taught: Taught, sample: Sample) -> Floats:
    """Each real and synthetic row's share of each class. A column adds up to 1."""
    real = np.eye(len(sample.classes))[sample.labels] * sample.weights[:, None]
    say = _REAL_SAY + _MORE_SAY * taught.skill**2
    return np.vstack(
        [say * real / real.sum(axis=0), (1 - say) * taught.chances / taught.chances.sum(axis=0)]
    )


def relative_costs(taught: Taught, sample: Sample, training: Training) -> Floats:
    """With per-row costs: what each row would cost in each class, over the class's average.

    A real row's own cost is known. The others are estimated by ridge regression within the class.
    """
    own = training.subset(sample.positions).regrets().sum(axis=1)
    relative = np.ones((len(taught.points), len(sample.classes)))
    for label, column in enumerate(relative.T):
        members = np.flatnonzero(sample.labels == label)
        weights = sample.weights[members] / sample.weights[members].mean()
        if (costs := own[members]).any():
            costs = costs / np.average(costs, weights=weights)
            centre = np.average(taught.points[members], axis=0, weights=weights)
            points = taught.points[members] - centre
            normal = (points.T * weights) @ points + 20 * np.eye(len(centre))
            slopes = np.linalg.solve(normal, points.T @ (weights * (costs - 1)))
            column[:] = np.clip(1 + (taught.points - centre) @ slopes, costs.min(), costs.max())
            column[members] = costs
    return relative
