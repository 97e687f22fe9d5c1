"""Ridge logistic regression on the answers to a card's questions."""

from typing import NamedTuple

import numpy as np
from numba import float32

from skewtree.auto.entropy import entropy_mass
from skewtree.auto.features import Cut
from skewtree.auto.split_graph import SplitGraph
from skewtree.auto.vector_math import plus, quick_exp, quick_log
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.jit import kernel

#: The ridge on each question's log-odds, in real rows.
_RIDGE = 0.1
#: What a row's curvature has besides its own, which limits the step where the card is sure.
_LEAST_CURVATURE = 1e-4
#: Rows are taken so many at a time, which stay in the cache.
_BLOCK = 512


class Question(NamedTuple):
    """Yes for the rows that `cut` sends to its second side, of those that `within` does."""

    cut: Cut
    within: Cut | None = None


class Model(NamedTuple):
    """Log-odds of the second class, among masses: `coefficients @ answers`."""

    questions: tuple[Question, ...]
    #: A line of ones for the intercept, and then one for each question.
    answers: Floats
    coefficients: Floats
    loss: float
    #: By row: the log-odds, and the gradient and curvature of the gain in them.
    scores: Floats
    gradient: Floats
    curvature: Floats


class Regression:
    """Fits soft masses. Losses are shares of the entropy of them all.

    Costs make each row of a common class light, so a loss on masses hardly minds a few of them
    among the highest totals, where they ruin the stated probability. So half of the loss is on the
    rows' plain weights. The halves share their log-odds, but for the shift that costs make.
    """

    def __init__(self, graph: SplitGraph, real_rows: float) -> None:
        weight, masses = graph.objective.weight, graph.masses[:, :2]
        scales = np.array([np.ones(2), weight])
        scales /= 2 * entropy_mass(scales * graph.root.sums[:2])[:, None]
        self._masses, self._scales = np.array(masses.T, np.float32, order="C"), scales
        self._shifts = np.log([1, weight[1] / weight[0]])
        self.ridge = _RIDGE * float(masses.sum()) / graph.objective.entropy / real_rows

    def losses(self, scores: Floats, rows: Array) -> Floats:
        """Of some rows, if they had these log-odds."""
        return self._by_row(scores.astype(np.float32), self._masses.take(rows, axis=1))[1][0]

    def _by_row(self, scores: Floats, masses: Floats) -> tuple[float, Floats]:
        found = np.zeros((3, len(scores)), dtype=np.float32)
        return _losses_and_slopes(scores, masses, self._scales, self._shifts, found), found

    def _at(self, questions: tuple[Question, ...], answers: Floats, own: Floats) -> Model:
        scores = own.astype(np.float32) @ answers
        loss, (_, gradient, curvature) = self._by_row(scores, self._masses)
        loss += self.ridge / 2 * float(own[1:] @ own[1:])
        return Model(questions, answers, own, loss, scores, gradient, curvature)

    def derivatives(self, model: Model) -> tuple[Floats, Floats]:
        """The gradient of the gain in the coefficients, and the Hessian of the loss."""
        count = len(model.answers)
        sums, scratch = np.zeros((count, count + 1)), np.empty(_BLOCK, dtype=np.float32)
        _add_products(model.answers, model.gradient, model.curvature, scratch, sums)
        ridges = np.full(count, self.ridge)
        ridges[0] = 1e-9
        return sums[:, -1] - ridges * model.coefficients, sums[:, :-1] + np.diag(ridges)

    def fitted(self, questions: tuple[Question, ...], answers: Floats, start: Floats) -> Model:
        """By Newton's method. A step that overshoots, as on clean data, is halved."""
        model = self._at(questions, answers, start)
        for _ in range(25):
            slope, hessian = self.derivatives(model)
            step = np.linalg.solve(hessian, slope)
            for share in (1, 0.5, 0.2, 0.05):
                moved = self._at(questions, answers, model.coefficients + share * step)
                if moved.loss < model.loss or slope @ step < 1e-7:  # which is lost in rounding
                    break
            else:
                break
            model = moved
            if slope @ step < 2e-3:  # the next step would gain about its square
                break
        return model


@kernel
def _losses_and_slopes(
    scores: Floats, masses: Floats, scales: Floats, shifts: Floats, found: Floats
) -> float:
    """Add each row's loss, gradient and curvature to the lines of `found`. Returns the loss."""
    one, total = float32(1), 0.0
    for half in range(len(shifts)):
        by_first, by_second = float32(scales[half, 0]), float32(scales[half, 1])
        shift = float32(shifts[half])
        for i in range(len(scores)):
            first, second = masses[0, i] * by_first, masses[1, i] * by_second
            score = scores[i] + shift
            lesser = quick_exp(-abs(score))
            likelier = one / (one + lesser)
            chance = likelier if score > 0 else lesser * likelier
            loss = (first if score > 0 else second) * abs(score) - (first + second) * quick_log(
                likelier
            )
            found[0, i] += loss
            found[1, i] += second - (first + second) * chance
            found[2, i] += (first + second) * (
                lesser * likelier * likelier + float32(_LEAST_CURVATURE)
            )
    for i in range(len(scores)):  # apart, since float64 would halve the other loop's speed
        total = plus(total, found[0, i])
    return total


@kernel
def _add_products(
    answers: Floats, gradient: Floats, curvature: Floats, weighted: Floats, sums: Floats
) -> None:
    """`answers` times the curvature times their transpose, and last times the gradient."""
    for start in range(0, len(gradient), _BLOCK):
        slopes, curved = gradient[start : start + _BLOCK], curvature[start : start + _BLOCK]
        for j in range(len(answers)):
            line, total = answers[j][start:], float32(0)
            for i in range(len(slopes)):
                weighted[i] = line[i] * curved[i]
                total = plus(total, line[i] * slopes[i])
            sums[j, len(answers)] += total
            for other in range(j + 1):
                line, total = answers[other][start:], float32(0)
                for i in range(len(slopes)):
                    total = plus(total, line[i] * weighted[i])
                sums[j, other] = sums[other, j] = sums[j, other] + total
