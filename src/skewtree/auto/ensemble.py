"""The teacher's members: a forest, boosted trees, and a linear and a kernel model.

Each is fitted with the classes weighted equally, and gives log-odds: for the real rows from fits
that did not see them, and for new rows from all its fits together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from skewtree.auto.randomized_trees import RandomizedTree, TreeParams, grow_rough_tree
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.threads import give_up_if_abandoned

_FOREST_TREES = 120
_MOST_ROUNDS, _LEARNING_RATE = 120, 0.1


class TeacherData(NamedTuple):
    """The real rows. `codes` has a line per column; `weights` have a mean of 1."""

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

    @property
    def truth(self) -> Floats:
        return np.eye(self.n_classes)[self.labels]

    def loss(self, scores: Floats) -> float:
        """A log loss in which no one row, such as the only one of its class, can count for much."""
        return float(
            -self.weights @ np.log(softmax(scores)[np.arange(len(scores)), self.labels] + 0.02)
        )


class Member(NamedTuple):
    held_out: Floats
    #: Takes the form of the rows that the member was fitted on.
    predict: Callable[[Array], Floats]


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def forest(teacher_data: TeacherData, importances: Floats) -> Member:
    """Each tree sees 70% of the rows, fewer of a common class. Every other one cuts at random.

    Where rows come in blocks, a tree sees none of one fold, and votes only on that.
    """
    random, k = np.random.default_rng([teacher_data.seed, 1]), teacher_data.n_classes
    n_columns, n_rows = teacher_data.codes.shape
    chances = np.minimum(0.7 * np.sqrt(teacher_data.weights * 2), 0.7)
    weights = teacher_data.weights / chances
    targets = np.column_stack([teacher_data.truth * weights[:, None], weights])
    by_row, trees = np.ascontiguousarray(teacher_data.codes.T), []
    votes = np.zeros((n_rows, k))
    for number in range(_FOREST_TREES):
        tried = max(2, round(n_columns * (0.5 if number % 2 else 0.25)))
        tree_params = TreeParams(tried, 30, round(2 * teacher_data.effect), 1e-9, number % 2 == 1)
        luck = random.random(n_rows)
        seen = luck < chances
        held_out = ~seen
        if teacher_data.blocked:
            held_out = teacher_data.folds == number // 2 % (teacher_data.folds.max() + 1)
            seen = ~held_out & (luck < chances / 0.75)
        tree = grow_rough_tree(
            teacher_data.codes,
            teacher_data.nominal,
            targets,
            np.flatnonzero(seen),
            tree_params,
            int(random.integers(2**62)),
            importances,
        )
        trees.append((tree, tree.sums[:, :k] / np.maximum(tree.sums[:, k:], 1e-300)))
        unseen = np.zeros((held_out.sum(), k))
        tree.add_to(unseen, by_row[held_out], trees[-1][1])
        votes[held_out] += unseen

    def log_shares(votes: Floats) -> Floats:
        return np.log(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9) + 0.01 / k)

    return Member(log_shares(votes), lambda codes: log_shares(_summed(trees, codes, k)))


def _summed(trees: list[tuple[RandomizedTree, Floats]], codes: Array, k: int) -> Floats:
    totals, by_row = np.zeros((codes.shape[1], k)), np.ascontiguousarray(codes.T)
    for tree, values in trees:
        give_up_if_abandoned()
        tree.add_to(totals, by_row, values)
    return totals


def boosting(teacher_data: TeacherData) -> Member:
    """One model for each fold, grown side by side until their held-out loss stops falling."""
    random, k, truth = (
        np.random.default_rng([teacher_data.seed, 2]),
        teacher_data.n_classes,
        teacher_data.truth,
    )
    (n_columns, n_rows), n_folds = teacher_data.codes.shape, teacher_data.folds.max() + 1
    by_row, rows = np.ascontiguousarray(teacher_data.codes.T), np.arange(n_rows)
    scores, trees, unused = np.zeros((n_folds, n_rows, k)), [], np.zeros(n_columns)
    best = (np.inf, 0, scores[0].copy())
    for done in range(1, _MOST_ROUNDS + 1):
        tree_params = TreeParams(
            max(2, round(0.4 * n_columns)),
            3 + done % 3,
            round(3 * teacher_data.effect),
            2.0 * teacher_data.effect,
            done % 2 == 0,
        )
        for fold in range(n_folds):
            give_up_if_abandoned()
            seen = np.flatnonzero((teacher_data.folds != fold) & (random.random(n_rows) < 0.7))
            chances, weights = softmax(scores[fold]), teacher_data.weights[:, None]
            # One curvature serves all classes. The constant limits a sure leaf's step.
            curvature = (chances * (1 - chances)).sum(axis=1, keepdims=True) / (k - 1) * (
                1 if k == 2 else 2
            ) + 0.02
            targets = np.hstack([(truth - chances) * weights, curvature * weights])
            tree = grow_rough_tree(
                teacher_data.codes,
                teacher_data.nominal,
                targets,
                seen,
                tree_params,
                int(random.integers(2**62)),
                unused,
            )
            trees.append(
                (
                    tree,
                    _LEARNING_RATE
                    * np.clip(tree.sums[:, :k] / (tree.sums[:, k:] + tree_params.ridge), -6, 6),
                )
            )
            tree.add_to(scores[fold], by_row, trees[-1][1])
        held_out = scores[teacher_data.folds, rows]
        loss = teacher_data.loss(held_out)
        if loss < best[0]:
            best = (loss, done, held_out)
        elif done > best[1] * 1.3 + 8:
            break
    kept = trees[: best[1] * n_folds]
    return Member(best[2], lambda codes: _summed(kept, codes, k) / n_folds)


def logistic(features: Floats, teacher_data: TeacherData, ridges: tuple[float, ...]) -> Member:
    """Ridge logistic regression on all folds at once, at the best ridge on held-out rows."""
    k, n_folds, rows = (
        teacher_data.n_classes,
        teacher_data.folds.max() + 1,
        np.arange(len(features)),
    )
    weights = (
        teacher_data.weights[:, None] * (teacher_data.folds[:, None] != np.arange(n_folds))
    ).astype(np.float32)
    centre = (teacher_data.weights @ features / len(rows)).astype(np.float32)
    centred = np.column_stack([features - centre, np.ones(len(rows), dtype=np.float32)])
    spread, axes = np.linalg.eigh((centred.T * teacher_data.weights.astype(np.float32)) @ centred)
    design, spread, truth = (
        centred @ axes,
        np.maximum(spread, 0)[:, None],
        teacher_data.truth.astype(np.float32),
    )
    coefficients = np.zeros((len(spread), n_folds * k))
    best: tuple[float, Floats, Floats] | None = None
    for ridge in (each * teacher_data.effect for each in ridges):
        # In these units the problem is nearly round, so few steps are needed.
        units = 1 / np.sqrt(spread * 0.3 / k + ridge)

        def loss(flat: Floats, units: Floats = units, ridge: float = ridge) -> tuple[float, Floats]:
            give_up_if_abandoned()
            own = flat.reshape(len(units), -1) * units
            chances = softmax((design @ own.astype(np.float32)).reshape(-1, k)).reshape(
                len(rows), n_folds, k
            )
            value = -float(
                (weights * np.log(chances[rows, :, teacher_data.labels] + 1e-30)).sum(
                    dtype=np.float64
                )
            )
            slope = design.T @ ((chances - truth[:, None]) * weights[:, :, None]).reshape(
                len(rows), -1
            )
            return value + ridge / 2 * (own * own).sum(), ((slope + ridge * own) * units).ravel()

        found = minimize(
            loss,
            (coefficients / units).ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 12, "ftol": 1e-4},
        )
        coefficients = found.x.reshape(coefficients.shape) * units
        held_out = (design @ coefficients).reshape(len(rows), n_folds, k)[rows, teacher_data.folds]
        value = teacher_data.loss(held_out)
        if best is not None and value >= best[0]:
            break
        best = (
            value,
            held_out,
            (axes @ coefficients.reshape(-1, n_folds, k).mean(axis=1)).astype(np.float32),
        )
    assert best is not None
    slopes = best[2]
    return Member(best[1], lambda rows: (rows - centre) @ slopes[:-1] + slopes[-1])
