"""The teacher: an ensemble that gives class probabilities to real and synthetic rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri, softmax

from skewtree.auto.binning import Coding, coding_for
from skewtree.auto.ensemble import Member, TeacherData, boosting, forest, logistic
from skewtree.auto.synthetic_rows import Geometry, KernelMap, synthetic_rows
from skewtree.auto.tasks import Tasks
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.threads import Threads
from skewtree.training.design_effect import Dependence
from skewtree.training.folds import deal_groups, periods

_FOLDS = 4
_LANDMARKS = 128
#: The chance that a table of pure noise is taken to hold a signal, before the stacking's optimism.
_LEVEL = 0.001
#: In rows, how firmly the members' weights are held to each other, and each class's offset to 0.
_PULL, _OFFSET_PULL = 20.0, 3.0
#: A column with fewer edges than this takes only values that it really has.
_CONTINUOUS = 9


class TeacherFolds(NamedTuple):
    """Rows that come in groups or periods."""

    #: Each row's fold, which holds whole groups, or is one stretch of time.
    folds: Array
    dependence: Dependence | None
    #: The design effect of a typical split.
    effect: float


def blocks_of(
    values: Floats, labels: Array, nominal: Flags, groups: Any, times: Any, seed: int
) -> TeacherFolds | None:
    """None if the rows have no groups or times, or just one."""
    if groups is None and times is None:
        return None
    folds = periods(times, _FOLDS) if groups is None else deal_groups(labels, groups, _FOLDS, seed)
    if not (folds := np.unique(folds, return_inverse=True)[1]).any():
        return None
    dependence = Dependence.estimate(groups, times, labels, np.ones(len(labels), dtype=np.int64))
    filled = ~np.isnan(values).all(axis=1)
    if dependence is None or not filled.any():
        return TeacherFolds(folds, None, 1.0)
    return TeacherFolds(
        folds, dependence, dependence.of_columns(values[filled], nominal[filled]).mean()
    )


class TeacherOutput(NamedTuple):
    """The real rows and then the synthetic ones. `values` and `codes` have a line per column."""

    values: Floats
    codes: Array
    coding: Coding
    #: The synthetic rows' chances of each class, with the classes weighted equally.
    chances: Floats
    #: The share of the classes' variance that the teacher explains on held-out rows.
    skill: float
    #: Its log loss on them.
    held_out_loss: float
    #: All the rows as points.
    points: Floats


class _Rows(NamedTuple):
    """The same rows in the forms that the members take."""

    values: Floats
    codes: Array
    points: Floats


def teach(
    values: Floats,
    labels: Array,
    weights: Floats,
    n_levels: Array,
    stepped: Flags,
    n_synthetic: int,
    seed: int,
    threads: Threads,
    blocks: TeacherFolds | None = None,
) -> TeacherOutput | None:
    """None if held-out rows show no link between columns and classes. No class may be empty.

    `stepped` marks the columns that have levels, ordered or not. Without `blocks`, the rows are
    independent.
    """
    random, k = np.random.default_rng([seed, 0]), int(labels.max()) + 1
    weights = weights / np.bincount(labels, weights)[labels]
    weights *= len(weights) / weights.sum()
    effect = blocks.effect if blocks else 1.0
    coding = coding_for(values, labels, weights, n_levels, effect, threads)
    codes, folds = coding.codes(values), np.empty(len(labels), dtype=np.int64)
    folds[np.argsort(labels + random.random(len(labels)))] = np.arange(len(labels)) % _FOLDS
    folds = blocks.folds if blocks else folds
    teacher_data = TeacherData(
        codes, coding.nominal, labels, weights, k, folds, seed, bool(blocks), effect
    )
    # Drawn without regard to class, or being a landmark would give a held-out row's class away.
    landmarks = random.permutation(len(labels))[:_LANDMARKS]

    continuous = np.array([len(table) >= _CONTINUOUS for table in coding.tables]) & ~stepped
    # Boosting is first since it often takes longest, and nothing waits for it until the end.
    tasks = Tasks()
    boosted = tasks.add(lambda: boosting(teacher_data))
    geometry = tasks.add(lambda: Geometry(values, codes, coding, weights))
    points = tasks.add(lambda: geometry().points(values, codes))
    trees = tasks.add(lambda: forest(teacher_data))
    linear = tasks.add(lambda: logistic(points(), None, teacher_data, (100, 10, 1, 0.1, 0.01)))

    def stretch() -> Floats:
        """Distances count each column by how much the forest uses it."""
        gains = trees()[1]
        return np.sqrt(gains / (gains.sum() or 1) + 1e-9)[geometry().columns].astype(np.float32)

    @tasks.add
    def new() -> _Rows:
        stretched = points() * stretch()
        own = synthetic_rows(values, stretched, labels, weights, continuous, n_synthetic, random)
        return _Rows(own, own_codes := coding.codes(own), geometry().points(own, own_codes))

    @tasks.add
    def kernel() -> Member:
        mapped, ridges = KernelMap(points()[landmarks], stretch()), (3, 0.3, 0.03, 0.003)
        fitted = logistic(mapped(points()), mapped.whitening, teacher_data, ridges)
        return fitted._replace(predict=lambda rows: fitted.predict(mapped(rows)))

    by_trees = tasks.add(lambda: trees()[0].predict(new().codes))
    by_boosted = tasks.add(lambda: boosted().predict(new().codes))
    by_kernel = tasks.add(lambda: kernel().predict(new().points))
    tasks.run(threads)
    held_out = [member.held_out for member in (trees()[0], kernel(), boosted(), linear())]
    stacked = _stacking(held_out, teacher_data)
    chances = stacked(held_out)
    if not _has_signal(chances, teacher_data, blocks.dependence if blocks else None):
        return None
    truth = labels == np.arange(k)[:, None]
    loss = -weights @ np.log(chances[labels, np.arange(len(labels))] + 1e-9) / len(weights)
    skill = max(1 - weights @ ((chances - truth) ** 2).sum(axis=0) / len(weights) / (1 - 1 / k), 0)

    scores = [by_trees(), by_kernel(), by_boosted(), linear().predict(new().points)]
    return TeacherOutput(
        np.hstack([values, new().values]),
        np.hstack([codes, new().codes]),
        coding,
        stacked(scores).T,
        float(skill),
        float(loss),
        np.vstack([points(), new().points]),
    )


def _stacking(
    held_out: list[Floats], teacher_data: TeacherData
) -> Callable[[list[Floats]], Floats]:
    """The weighted sum of the members' log-odds that best predicts the held-out rows.

    The result takes their log-odds, and gives a line of chances for each class.
    """
    labels, m, k = teacher_data.labels, len(held_out), teacher_data.n_classes
    scores, truth, counts = (
        _by_member(held_out),
        labels == np.arange(k)[:, None],
        np.bincount(labels),
    )
    # A class of a few rows cannot be predicted when they are held out, so it has less say.
    weights = teacher_data.weights * (counts / (counts + 10))[labels]
    weights /= weights.sum()
    prior, own = np.log(np.bincount(labels, weights)), np.flatnonzero(truth)
    own_weights = weights[own % len(labels)]
    pulls = np.append(np.full(m, _PULL * (weights @ weights)), _OFFSET_PULL / (k * counts))
    pulls *= teacher_data.effect

    def blend(x: Floats, scores: Floats, prior: Floats | float) -> Floats:
        return softmax((x[:m] @ scores).reshape(k, -1) + (x[m:] + prior)[:, None], axis=0)

    def loss(x: Floats) -> tuple[float, Floats]:
        chances, strays = blend(x, scores, prior), np.append(x[:m] - x[:m].mean(), x[m:])
        gaps = (chances - truth) * weights
        value = -own_weights @ np.log(chances.take(own) + 1e-12) + pulls @ strays**2 / 2
        return float(value), np.append(scores @ gaps.ravel(), gaps.sum(axis=1)) + pulls * strays

    start, bounds = np.append(np.full(m, 1 / m), np.zeros(k)), [(0, 3)] * m + [(None, None)] * k
    options = {"maxiter": 25, "ftol": 1e-5}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return lambda members: blend(found, _by_member(members), 0.0)


def _by_member(members: list[Floats]) -> Floats:
    """A line for each member, with the log-odds of every class in turn."""
    if len(members[0]) == 1:
        members = [each * np.array([[-0.5], [0.5]]) for each in members]
    return np.array(members, dtype=np.float64).reshape(len(members), -1)


def _has_signal(chances: Floats, teacher_data: TeacherData, dependence: Dependence | None) -> bool:
    """Whether some class's rows get its held-out chance more than other rows do, beyond luck."""
    best = 0.0
    for j, scores in enumerate(chances[: 1 if teacher_data.n_classes == 2 else None]):
        own = teacher_data.labels == j
        shares = np.where(
            own,
            teacher_data.weights / teacher_data.weights[own].sum(),
            -teacher_data.weights / teacher_data.weights[~own].sum(),
        )
        _, place, ties = np.unique(scores, return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - ties / 2)[place]
        variance = shares @ shares * (dependence.of_scores(ranks) if dependence else 1)
        best = max(best, shares @ ranks / (ranks.std() * np.sqrt(variance) + 1e-9))
    return bool(
        best > -ndtri(_LEVEL / (1 if teacher_data.n_classes == 2 else teacher_data.n_classes))
    )
