"""The teacher's members: a forest, boosted trees, and a linear and a kernel model.

Each is fitted with the classes weighted equally, and gives log-odds: for the real rows from fits
that did not see them, and for new rows from all its fits together. Log-odds have a line for each
class, or with two classes a single line, for the second against the first.
"""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import float32
from scipy.optimize import minimize

from skewtree.auto.log_odds import fill_chances, loss_and_gaps
from skewtree.auto.randomized_trees import RandomizedTrees, TreeGrower, TreeParams
from skewtree.auto.vector_math import plus
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.jit import kernel
from skewtree.runtime.threads import give_up_if_abandoned

#: A forest's trees are grown so many at a time, which is two for each fold.
_FOREST_TREES, _AT_ONCE = 80, 8
_MOST_ROUNDS, _LEARNING_RATE = 100, 0.12
#: A tree sees at most this share of the rows, and about so many at most.
_SEEN, _FOREST_ROWS, _BOOSTED_ROWS = 0.7, 2500, 2500
#: The rows from which a logistic model takes the shape of its problem.
_SHAPE_ROWS = 2000
#: Between applying so many batches of trees, an interrupt can be heard.
_BATCHES_A_CALL = 25


@dataclasses.dataclass(frozen=True)
class TeacherData:
    """The real rows. `weights` have a mean of 1."""

    #: A line per column.
    codes: Array
    nominal: Flags
    labels: Array
    weights: Floats
    n_classes: int
    folds: Array
    seed: int
    #: Whether the folds keep groups or periods together, so that no other rows may be held out.
    blocked: bool = False
    #: How many rows are worth one independent row. Least sizes and penalties grow with it.
    effect: float = 1.0

    @cached_property
    def truth(self) -> Floats:
        """Whether each row has the class of each line of log-odds."""
        classes = np.arange(self.n_classes == 2, self.n_classes)
        return (self.labels == classes[:, None]).astype(np.float32)

    @cached_property
    def single_weights(self) -> Floats:
        """In float32."""
        return self.weights.astype(np.float32)

    @cached_property
    def trains(self) -> Flags:
        """For each fold, the rows that its models learn from."""
        return self.folds != np.arange(self.folds.max() + 1)[:, None]

    def loss(self, scores: Floats) -> float:
        """A log loss in which no one row, such as the only one of its class, can count for much."""
        return loss_and_gaps(scores[None], self.truth, self.single_weights[None], 0.02)[0]

    def grower(self, member: int, at_once: int) -> TreeGrower:
        seed = int(np.random.default_rng([self.seed, member]).integers(2**62))
        return TreeGrower(self.codes, self.nominal, len(self.truth), at_once, seed)


class Member(NamedTuple):
    held_out: Floats
    #: Takes the form of the rows that the member was fitted on.
    predict: Callable[[Any], Floats]


def forest(teacher_data: TeacherData) -> tuple[Member, Floats]:
    """Each tree sees 70% of the rows, fewer of a common class. Every other one cuts at random.

    Where rows come in blocks, a tree sees none of one fold, and votes only on that. Also
    returns what each column's splits have gained.
    """
    k, trains = teacher_data.n_classes, teacher_data.trains
    grower = teacher_data.grower(1, _AT_ONCE)
    weights, truth = teacher_data.single_weights, teacher_data.truth
    chances = _SEEN * np.minimum(np.sqrt(weights * 2), 1)
    if chances.sum() > _FOREST_ROWS:
        chances = np.minimum(chances, weights * np.float32(_FOREST_ROWS / len(weights)))
    # With two classes the target is 1 or -1, so that a pure node looks the same as with more.
    targets = (2 * truth - 1 if k == 2 else truth) * weights
    least, n_columns = round(2 * teacher_data.effect), len(teacher_data.codes)
    tree_params = [
        TreeParams(max(2, round(n_columns * share)), least, 1e-9, 30, is_random)
        for share, is_random in ((0.25, False), (0.5, True))
    ]
    skipped, chances, at_once = grower.seen, chances[None], _AT_ONCE
    if teacher_data.blocked:
        skipped = trains.repeat(2, axis=0)
        chances, at_once = np.minimum(chances / 0.75, 1) * skipped, len(skipped)
    batches, votes = [], np.zeros((1, *truth.shape), dtype=np.float32)
    voters = np.zeros(len(weights), dtype=np.float32)
    for _ in range(_FOREST_TREES // (1 if k < 100 else 2) // at_once):  # each node has k values
        give_up_if_abandoned()
        batches.append(
            grower.grow(chances, weights[None], targets[None], tree_params * (at_once // 2))
        )
        batches[-1].add_to(votes, teacher_data.codes, skipped)
        voters += at_once - skipped.sum(axis=0, dtype=np.uint8)

    def log_odds(means: Floats) -> Floats:
        if k == 2:
            return np.log((1.01 + means) / (1.01 - means))
        return np.log(means + 0.01 / k)

    return Member(
        log_odds(votes[0] / np.maximum(voters, 1)),
        lambda codes: log_odds(_summed(batches, codes) / (len(batches) * at_once)),
    ), grower.importances


def _summed(batches: list[RandomizedTrees], codes: Array) -> Floats:
    totals = np.zeros((1, batches[0].values.shape[1], codes.shape[1]), dtype=np.float32)
    for start in range(0, len(batches), _BATCHES_A_CALL):
        give_up_if_abandoned()
        RandomizedTrees.joined(batches[start : start + _BATCHES_A_CALL]).add_to(totals, codes)
    return totals[0]


def boosting(teacher_data: TeacherData) -> Member:
    """One model for each fold, grown side by side until their held-out loss stops falling.

    Of many rows a tree sees a sample, which favours those that are still predicted badly.
    """
    k, trains, effect = teacher_data.n_classes, teacher_data.trains, teacher_data.effect
    weights, truth = teacher_data.single_weights, teacher_data.truth
    grower = teacher_data.grower(2, len(trains))
    tried = max(2, round(0.4 * len(teacher_data.codes)))
    rate = _LEARNING_RATE * (2 if k == 2 else 1)  # a single line moves for both classes
    scores, rounds = np.zeros((len(trains), *truth.shape), dtype=np.float32), []
    targets, curvature = np.empty_like(scores), np.empty(trains.shape, dtype=np.float32)
    seen, own_fold = np.float32(_SEEN) * trains, _own_fold(teacher_data, len(truth))
    is_sampled, best = bool(seen[0].sum() > _BOOSTED_ROWS), (np.inf, 0, scores[0])
    for done in range(1, _MOST_ROUNDS + 1):
        give_up_if_abandoned()
        tree_params = TreeParams(
            tried, round(3 * effect), 2.0 * effect, 3 + done % 3, done % 2 == 0, 6.0, rate
        )
        _slopes(scores, truth, weights, trains, is_sampled, targets, curvature, seen)
        rounds.append(grower.grow(seen, curvature, targets, [tree_params] * len(trains)))
        rounds[-1].add_to(scores, teacher_data.codes)
        if done % 2:
            continue
        held_out = scores.take(own_fold)
        if (loss := teacher_data.loss(held_out)) < best[0]:
            best = (loss, done, held_out)
        elif done > best[1] * 1.2 + 6:
            break
    return Member(best[2], lambda codes: _summed(rounds[: best[1]], codes) / len(trains))


@kernel
def _slopes(
    scores: Floats, truth: Floats, weights: Floats, trains: Flags, is_sampled: bool,
    targets: Floats, curvature: Floats, seen: Floats,
) -> None:  # fmt: skip
    """For each fold's next tree, the rows' gradients, curvatures and, if sampled, chances."""
    one, factor = float32(1), float32(2 / (len(truth) - 1 or 1))
    for fold in range(len(scores)):
        gaps, curved, sizes = targets[fold], curvature[fold], seen[fold]
        fill_chances(scores[fold], gaps, curved)
        for i in range(len(weights)):
            curved[i] = 0.02  # which limits a sure leaf's step
        for j in range(len(truth)):  # one curvature serves all classes
            for i in range(len(weights)):
                curved[i] += gaps[j, i] * (one - gaps[j, i]) * factor
                gaps[j, i] = (truth[j, i] - gaps[j, i]) * weights[i]
        for i in range(len(weights)):
            curved[i] *= weights[i]
        if not is_sampled:
            continue
        for i in range(len(weights)):
            sizes[i] = curved[i] * float32(0.5 * trains[fold, i])
        for j in range(len(truth)):
            for i in range(len(weights)):
                sizes[i] += abs(gaps[j, i]) * float32(trains[fold, i])
        total = 0.0
        for i in range(len(weights)):
            total = plus(total, sizes[i])
        scale = float32(_BOOSTED_ROWS / total)
        for i in range(len(weights)):
            size = sizes[i] * scale
            sizes[i] = size if size < float32(_SEEN) else float32(_SEEN)


def _own_fold(teacher_data: TeacherData, n_lines: int) -> Array:
    """In log-odds by fold, line and row: the flat positions of each row's held-out ones."""
    n_rows = len(teacher_data.folds)
    return (teacher_data.folds * n_lines + np.arange(n_lines)[:, None]) * n_rows + np.arange(n_rows)


def logistic(
    features: Floats, basis: Floats | None, teacher_data: TeacherData, ridges: tuple[float, ...]
) -> Member:
    """Ridge logistic regression on all folds at once, at the best ridge on held-out rows.

    The model is linear in `features @ basis`, which is never computed for all the rows.
    """
    k, truth, every = teacher_data.n_classes, teacher_data.truth, teacher_data.weights
    weights = teacher_data.single_weights * teacher_data.trains
    shape, own_fold = (len(weights), *truth.shape), _own_fold(teacher_data, len(truth))
    centre = teacher_data.single_weights @ features / len(every)
    some = np.searchsorted(every.cumsum(), np.linspace(0, every.sum(), _SHAPE_ROWS, endpoint=False))
    some, copies = np.unique(some, return_counts=True)
    sample = features[some] - centre
    basis = np.eye(len(centre), dtype=np.float32) if basis is None else basis
    sample = (
        sample @ basis * np.sqrt(copies * (len(every) / _SHAPE_ROWS), dtype=np.float32)[:, None]
    )
    spread, axes = np.linalg.eigh(sample.T @ sample)
    spread, axes = np.append(np.maximum(spread, 0), len(every)), basis @ axes

    def predicted(own: Floats, rows: Floats) -> Floats:
        """`own` has a line for each model, which ends with its intercept."""
        slopes = own[:, :-1].astype(np.float32) @ axes.T
        scores = slopes @ rows.T
        scores += (own[:, -1] - slopes @ centre).astype(np.float32)[:, None]
        return scores

    coefficients = np.zeros((len(weights) * len(truth), len(spread)))
    best: tuple[float, Floats, Floats] | None = None
    for ridge in (each * teacher_data.effect / (2 if k == 2 else 1) for each in ridges):
        # In these units the problem is nearly round, so few steps are needed.
        units = 1 / np.sqrt(spread * 0.3 / k + ridge)

        def loss(flat: Floats, units: Floats = units, ridge: float = ridge) -> tuple[float, Floats]:
            give_up_if_abandoned()
            own = flat.reshape(-1, len(units)) * units
            scores = predicted(own, features).reshape(shape)
            value, gaps = loss_and_gaps(scores, truth, weights, 1e-7)
            gaps = gaps.reshape(len(own), -1)
            totals = gaps.sum(axis=1, keepdims=True)
            slope = np.hstack([(gaps @ features - totals * centre) @ axes, totals])
            return value + ridge / 2 * (own * own).sum(), ((slope + ridge * own) * units).ravel()

        options = {"maxiter": 8, "ftol": 3e-4}
        start = (coefficients / units).ravel()
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        coefficients = found.x.reshape(coefficients.shape) * units
        held_out = predicted(coefficients, features).take(own_fold)
        value = teacher_data.loss(held_out)
        if best is not None and value >= best[0]:
            break
        best = value, held_out, coefficients.reshape(len(weights), len(truth), -1).mean(axis=0)
    assert best is not None
    averaged = best[2]
    return Member(best[1], lambda rows: predicted(averaged, rows))
