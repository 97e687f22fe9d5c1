"""The teacher's members: a forest, boosted trees, and a linear and a kernel model.

Each is fitted with the classes weighted equally, and gives log-odds: for the real rows from fits
that did not see them, and for new rows from all its fits together. Log-odds have a line for each
class, or with two classes a single line, for the second against the first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from skewtree.auto.randomized_trees import CodedRows, RandomizedTree, TreeGrower, TreeParams
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.threads import give_up_if_abandoned

_FOREST_TREES = 80
_MOST_ROUNDS, _LEARNING_RATE = 100, 0.12
#: A tree sees at most this share of the rows, and about so many at most.
_SEEN, _FOREST_ROWS, _BOOSTED_ROWS = 0.7, 2500, 2500
#: The rows from which a logistic model takes the shape of its problem.
_SHAPE_ROWS = 2000


class TeacherData(NamedTuple):
    """The real rows. `weights` have a mean of 1."""

    codes: CodedRows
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

    @property
    def truth(self) -> Floats:
        """Whether each row has the class of each line of log-odds."""
        classes = np.arange(self.n_classes == 2, self.n_classes)
        return (self.labels == classes[:, None]).astype(np.float32)

    @property
    def trains(self) -> Flags:
        """For each fold, the rows that its models learn from."""
        return self.folds != np.arange(self.folds.max() + 1)[:, None]

    def loss(self, scores: Floats) -> float:
        """A log loss in which no one row, such as the only one of its class, can count for much."""
        chances, rows = chances_of(scores), np.arange(len(self.labels))
        own = abs(chances[0] - 1 + self.labels) if len(scores) == 1 else chances[self.labels, rows]
        return float(-self.weights @ np.log(own + 0.02))

    def grower(self, member: int) -> TreeGrower:
        seed = int(np.random.default_rng([self.seed, member]).integers(2**62))
        return TreeGrower(self.codes, self.nominal, len(self.truth), seed)


class Member(NamedTuple):
    held_out: Floats
    #: Takes the form of the rows that the member was fitted on.
    predict: Callable[[Any], Floats]


def chances_of(scores: Floats) -> Floats:
    """The probabilities of log-odds, whose classes are along the last axis but one."""
    if scores.shape[-2] == 1:
        return np.tanh(scores / 2) / 2 + 0.5
    raised = np.exp(scores - scores.max(axis=-2, keepdims=True))
    return raised / raised.sum(axis=-2, keepdims=True)


def forest(teacher_data: TeacherData, importances: Floats) -> Member:
    """Each tree sees 70% of the rows, fewer of a common class. Every other one cuts at random.

    Where rows come in blocks, a tree sees none of one fold, and votes only on that.
    """
    k, trains, grower = teacher_data.n_classes, teacher_data.trains, teacher_data.grower(1)
    weights, truth = teacher_data.weights.astype(np.float32), teacher_data.truth
    chances = _SEEN * np.minimum(np.sqrt(weights * 2), 1)
    if chances.sum() > _FOREST_ROWS:
        chances = np.minimum(chances, weights * np.float32(_FOREST_ROWS / len(weights)))
    # With two classes the target is 1 or -1, so that a pure node looks the same as with more.
    targets = (2 * truth - 1 if k == 2 else truth) * weights
    trees, votes, voters = [], np.zeros_like(truth), np.zeros(len(weights), dtype=np.float32)
    for number in range(_FOREST_TREES // (1 if k < 100 else 2)):  # each node has k values
        give_up_if_abandoned()
        if teacher_data.blocked:
            held_out = ~trains[number // 2 % len(trains)]
            grower.draw(np.minimum(chances / 0.75, 1) * ~held_out, weights, targets)
        else:
            held_out = np.ones(len(weights), dtype=bool)
            held_out[grower.draw(chances, weights, targets)] = False
        tried = max(2, round(len(importances) * (0.5 if number % 2 else 0.25)))
        least = round(2 * teacher_data.effect)
        trees.append(grower.grow(TreeParams(tried, 30, least, 1e-9, number % 2 == 1), 1.0, 1.0))
        trees[-1].add_to(votes, teacher_data.codes, held_out)
        voters += held_out
    importances += grower.importances

    def log_odds(means: Floats) -> Floats:
        if k == 2:
            return np.log((1.01 + means) / (1.01 - means))
        return np.log(means + 0.01 / k)

    return Member(
        log_odds(votes / np.maximum(voters, 1)),
        lambda codes: log_odds(_summed(trees, codes) / len(trees)),
    )


def _summed(trees: list[RandomizedTree], codes: CodedRows) -> Floats:
    totals = np.zeros((len(trees[0].values), len(codes.by_row)), dtype=np.float32)
    for tree in trees:
        give_up_if_abandoned()
        tree.add_to(totals, codes)
    return totals


def boosting(teacher_data: TeacherData) -> Member:
    """One model for each fold, grown side by side until their held-out loss stops falling.

    Of many rows a tree sees a sample, which favours those that are still predicted badly.
    """
    k, trains, grower = teacher_data.n_classes, teacher_data.trains, teacher_data.grower(2)
    weights, truth, effect = (
        teacher_data.weights.astype(np.float32),
        teacher_data.truth,
        teacher_data.effect,
    )
    tried, evenly = max(2, round(0.4 * len(teacher_data.nominal))), np.float32(_SEEN) * trains
    rate = _LEARNING_RATE * (2 if k == 2 else 1)  # a single line moves for both classes
    scores, trees = np.zeros((len(trains), *truth.shape), dtype=np.float32), []
    own_fold = _own_fold(teacher_data, len(truth))
    best = (np.inf, 0, scores[0])
    for done in range(1, _MOST_ROUNDS + 1):
        give_up_if_abandoned()
        tree_params = TreeParams(
            tried, 3 + done % 3, round(3 * effect), 2.0 * effect, done % 2 == 0
        )
        chances = chances_of(scores)
        # One curvature serves all classes. The constant limits a sure leaf's step.
        curvature = (
            np.einsum("fjn,fjn->fn", chances, 1 - chances) * (2 / (k - 1)) + 0.02
        ) * weights
        targets, seen = (truth - chances) * weights, evenly
        if evenly[0].sum() > _BOOSTED_ROWS:
            sizes = (abs(targets).sum(axis=1) + curvature / 2) * trains
            seen = np.minimum(sizes * (_BOOSTED_ROWS / sizes.sum(axis=1, keepdims=True)), _SEEN)
        for fold in range(len(trains)):
            grower.draw(seen[fold], curvature[fold], targets[fold])
            trees.append(grower.grow(tree_params, 6.0, rate))
            trees[-1].add_to(scores[fold], teacher_data.codes)
        if done % 2:
            continue
        held_out = scores.take(own_fold)
        if (loss := teacher_data.loss(held_out)) < best[0]:
            best = (loss, done, held_out)
        elif done > best[1] * 1.2 + 6:
            break
    kept = trees[: best[1] * len(trains)]
    return Member(best[2], lambda codes: _summed(kept, codes) / len(trains))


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
    weights = (every * teacher_data.trains)[:, None].astype(np.float32)
    shape, own_fold = (len(weights), *truth.shape), _own_fold(teacher_data, len(truth))
    centre = every.astype(np.float32) @ features / len(every)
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
        return slopes @ rows.T + (own[:, -1] - slopes @ centre).astype(np.float32)[:, None]

    coefficients = np.zeros((len(weights) * len(truth), len(spread)))
    best: tuple[float, Floats, Floats] | None = None
    for ridge in (each * teacher_data.effect / (2 if k == 2 else 1) for each in ridges):
        # In these units the problem is nearly round, so few steps are needed.
        units = 1 / np.sqrt(spread * 0.3 / k + ridge)

        def loss(flat: Floats, units: Floats = units, ridge: float = ridge) -> tuple[float, Floats]:
            give_up_if_abandoned()
            own = flat.reshape(-1, len(units)) * units
            chances = chances_of(predicted(own, features).reshape(shape))
            right = abs(chances - 1 + truth) if k == 2 else (chances * truth).sum(1, keepdims=True)
            value = -float((weights * np.log(right + 1e-7)).sum(dtype=np.float64))
            gaps = ((chances - truth) * weights).reshape(len(own), -1)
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
