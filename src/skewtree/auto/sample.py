"""The rows that the teacher learns from, and the soft masses that the student is fitted to."""

from typing import Any, NamedTuple

import numpy as np

from skewtree.auto.teacher import TeacherOutput
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.training.training_set import ByPart, TrainingSet

#: The teacher sees at most this many real rows, and fewer of a wide table or of many classes.
MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 20_000, 4e6, 5000
#: Chances are summed as whole numbers of this many to one, so that the sums are exact.
_TICKS = 2**44
#: The real labels' share of the say: the least, and what is added as they prove free of noise.
_REAL_SAY, _MORE_SAY = 0.01, 0.15
#: With so many rows in equal classes, the real labels have half of the rest.
_HALF_SAY_ROWS = 2000
#: The teacher's word on where a class goes is worth this many real rows of the class.
TEACHERS_ROWS = 3000
#: Row costs are averaged over bands of at least so many rows.
_BAND_ROWS, _MOST_BANDS = 15, 20


class TeacherSample(NamedTuple):
    #: The classes that are present, and each row's place among them.
    classes: Array
    labels: Array
    weights: Floats
    #: A line per column.
    values: Floats
    #: With per-row costs, what each row's mistakes cost together.
    costs: Floats
    #: As in `TrainingSet`.
    groups: Integers | None
    times: Integers | None

    def equals(self, other: TeacherSample) -> bool:
        return all(
            mine is theirs if mine is None or theirs is None else np.array_equal(mine, theirs, True)
            for mine, theirs in zip(self, other, strict=True)
        )


def _most_rows(training: TrainingSet, n_classes: int) -> float:
    width = len(training.schema.columns) + 5 * n_classes
    return float(np.clip(_MOST_CELLS / width, _LEAST_ROWS, MOST_ROWS))


def sample_size(training: TrainingSet) -> float:
    return min(training.n_cases, _most_rows(training, len(training.classes)))


def draw_sample(training: TrainingSet, seed: int) -> TeacherSample:
    """A row for each case. The largest classes are thinned to one size, until they are few."""
    counts = training.class_counts.sum(axis=0)
    classes, sizes = np.flatnonzero(counts), counts[counts > 0]
    most, ascending = _most_rows(training, len(classes)), np.sort(sizes)
    caps = (most - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    cap = int(caps[caps < ascending][0]) if sizes.sum() > most else sizes.max()
    # A heavy row is the more likely to stay, and stands for fewer others.
    rates = {label: cap / training.class_weights[label] for label in np.flatnonzero(counts > cap)}
    chances = training.per_part(_chances, rates)
    by_part = np.array(training.gathered(_total_ticks, chances), dtype=np.int64)
    starts = (np.random.default_rng([seed, 3]).random(len(rates)) * _TICKS).astype(np.int64)
    drawn = training.gathered(_drawn, chances, ByPart(by_part.cumsum(axis=0) - by_part + starts))
    fields: Any = [
        None if each[0] is None else np.concatenate(each, axis=-1)
        for each in zip(*drawn, strict=True)
    ]
    return TeacherSample(classes, classes.searchsorted(fields[0]), *fields[1:])


def _chances(part: TrainingSet, rates: dict[int, float]) -> list[tuple[Array, Floats]]:
    """For each class that is thinned, the positions of its rows, and each case's chance to stay."""
    members = [np.flatnonzero(part.labels == label) for label in rates]
    return [
        (own, np.minimum(rate * _case_weights(part)[own], 1))
        for own, rate in zip(members, rates.values(), strict=True)
    ]


def _case_weights(part: TrainingSet) -> Floats:
    return np.ones(part.n_rows) if part.weights is None else part.weights


def _ticks(part: TrainingSet, members: Array, chances: Floats) -> Array:
    ticks = np.rint(chances * _TICKS).astype(np.int64)
    return ticks if part.counts is None else ticks * part.counts[members]


def _total_ticks(part: TrainingSet, chances: list[tuple[Array, Floats]]) -> list[int]:
    return [_ticks(part, *own).sum() for own in chances]


def _drawn(
    part: TrainingSet, chances: list[tuple[Array, Floats]], starts: Array
) -> tuple[Any, ...]:
    """A case stays if its chance takes the running sum of its class past a whole number."""
    staying, weights = part.row_counts.copy(), _case_weights(part).copy()
    for (members, own), start in zip(chances, starts.tolist(), strict=True):
        passed = (_ticks(part, members, own).cumsum() + start) // _TICKS
        staying[members] = np.diff(passed, prepend=start // _TICKS)
        weights[members] /= own
    positions = np.flatnonzero(staying)
    drawn = part.subset(positions := positions.repeat(staying[positions]))
    costs = np.empty(0) if part.row_costs is None else drawn.regrets().sum(axis=1)
    values = part.table.take(drawn.rows)
    return drawn.labels, weights[positions], values, costs, drawn.groups, drawn.times


def class_shares(taught: TeacherOutput, sample: TeacherSample, effect: float) -> Floats:
    """Each real and synthetic row's share of each class. A column adds up to 1."""
    shares = sample.weights / np.bincount(sample.labels, sample.weights)[sample.labels]
    rows = len(sample.classes) / float(shares @ shares * effect)  # the classes' harmonic mean
    say = _REAL_SAY + _MORE_SAY * taught.skill**2
    say += (1 - say) * rows**2 / (rows**2 + _HALF_SAY_ROWS**2)
    real = np.eye(len(sample.classes))[sample.labels] * (say * shares)[:, None]
    return np.vstack([real, taught.chances * ((1 - say) / taught.chances.sum(axis=0))])


def relative_costs(taught: TeacherOutput, sample: TeacherSample) -> Floats:
    """With per-row costs: what each row would cost in each class, over the class's average.

    A real row's own cost is known. Another's is the mean cost of the real rows of the class that a
    ridge regression ranks beside it.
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
            # The regression ranks the rows. Its shrunken values would overprice the cheapest.
            scores = (taught.points - centre) @ slopes
            order = np.argsort(scores[members], kind="stable")
            bands = np.array_split(order, int(np.clip(len(order) // _BAND_ROWS, 1, _MOST_BANDS)))
            at, means = (
                [np.average(each[band], weights=weights[band]) for band in bands]
                for each in (scores[members], costs)
            )
            column[:] = np.interp(scores, at, means) if bands[1:] else 1
            column[members] = costs
    return relative
