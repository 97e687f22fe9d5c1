"""The rows that the teacher learns from, and the soft masses that the student is fitted to."""

from typing import NamedTuple

import numpy as np

from skewtree.auto.teacher import Taught
from skewtree.growth.training import ByPart, Training
from skewtree.runtime.arrays import Array, Floats

#: The teacher sees at most this many real rows, and fewer of a wide table or of many classes.
MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 40_000, 4e6, 5000
#: Chances are summed as whole numbers of this many to one, so that the sums are exact.
_TICKS = 2**44
#: The real labels' share of the say: the least, and what is added as they prove free of noise.
_REAL_SAY, _MORE_SAY = 0.05, 0.3


class Sample(NamedTuple):
    #: The classes that are present, and each row's place among them.
    classes: Array
    labels: Array
    weights: Floats
    #: A line per column.
    values: Floats
    #: With per-row costs, what each row's mistakes cost together.
    costs: Floats


def draw_sample(training: Training, seed: int) -> Sample:
    """The largest classes are thinned to one size, until the sample is small enough."""
    counts = training.class_counts.sum(axis=0)
    classes, sizes = np.flatnonzero(counts), counts[counts > 0]
    most = np.clip(
        _MOST_CELLS / (len(training.schema.columns) + 5 * len(classes)), _LEAST_ROWS, MOST_ROWS
    )
    ascending = np.sort(sizes)
    caps = (most - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    cap = int(caps[caps < ascending][0]) if sizes.sum() > most else sizes.max()
    # A heavy row is the more likely to stay, and stands for fewer others.
    rates = {label: cap / training.class_weights[label] for label in np.flatnonzero(counts > cap)}
    chances = training.per_part(_chances, rates)
    by_part = np.array(training.gathered(_total_ticks, chances), dtype=np.int64)
    starts = (np.random.default_rng([seed, 3]).random(len(rates)) * _TICKS).astype(np.int64)
    drawn = training.gathered(_drawn, chances, ByPart(by_part.cumsum(axis=0) - by_part + starts))
    labels, *rest = (np.concatenate(each, axis=-1) for each in zip(*drawn, strict=True))
    return Sample(classes, classes.searchsorted(labels), *rest)


def _chances(part: Training, rates: dict[int, float]) -> list[tuple[Array, Floats]]:
    """For each class that is thinned, the positions of its rows and their chances to stay."""
    members = [np.flatnonzero(part.labels == label) for label in rates]
    return [
        (own, np.minimum(rate * part.row_weights[own], 1))
        for own, rate in zip(members, rates.values(), strict=True)
    ]


def _ticks(chances: Floats) -> Array:
    return np.rint(chances * _TICKS).astype(np.int64)


def _total_ticks(_: Training, chances: list[tuple[Array, Floats]]) -> list[int]:
    return [_ticks(own).sum() for _, own in chances]


def _drawn(part: Training, chances: list[tuple[Array, Floats]], starts: Array) -> tuple[Array, ...]:
    """A row stays if its chance takes the running sum of its class past a whole number."""
    stays, weights = np.ones(part.n_rows, dtype=bool), part.row_weights.copy()
    for (members, own), start in zip(chances, starts.tolist(), strict=True):
        passed = (_ticks(own).cumsum() + start) // _TICKS
        stays[members] = np.diff(passed, prepend=start // _TICKS) > 0
        weights[members] /= own
    drawn = part.subset(np.flatnonzero(stays))
    costs = np.empty(0) if part.row_costs is None else drawn.regrets().sum(axis=1)
    return drawn.labels, weights[stays], part.table.take(drawn.rows), costs


def class_shares(taught: Taught, sample: Sample) -> Floats:
    """Each real and synthetic row's share of each class. A column adds up to 1."""
    real = np.eye(len(sample.classes))[sample.labels] * sample.weights[:, None]
    say = _REAL_SAY + _MORE_SAY * taught.skill**2
    return np.vstack(
        [say * real / real.sum(axis=0), (1 - say) * taught.chances / taught.chances.sum(axis=0)]
    )


def relative_costs(taught: Taught, sample: Sample) -> Floats:
    """With per-row costs: what each row would cost in each class, over the class's average.

    A real row's own cost is known. The others are estimated by ridge regression within the class.
    """
    relative = np.ones((len(taught.points), len(sample.classes)))
    for label, column in enumerate(relative.T):
        members = np.flatnonzero(sample.labels == label)
        weights = sample.weights[members] / sample.weights[members].mean()
        if (costs := sample.costs[members]).any():
            costs = costs / np.average(costs, weights=weights)
            centre = np.average(taught.points[members], axis=0, weights=weights)
            points = taught.points[members] - centre
            normal = (points.T * weights) @ points + 20 * np.eye(len(centre))
            slopes = np.linalg.solve(normal, points.T @ (weights * (costs - 1)))
            column[:] = np.clip(1 + (taught.points - centre) @ slopes, costs.min(), costs.max())
            column[members] = costs
    return relative
