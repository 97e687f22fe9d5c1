"""The teacher's log-odds as probabilities and losses, in float32.

Log-odds have a line for each class, or with two classes a single line, for the second against the
first. `truth` has the same lines, with 1 for the rows of that class.
"""

import numpy as np
from numba import float32

from skewtree.auto.vector_math import plus, quick_exp, quick_log
from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import kernel, step


@step
def fill_chances(scores: Floats, chances: Floats, scratch: Floats) -> None:
    """`scratch` has a place for each row."""
    one, n_rows = float32(1), len(scratch)
    if len(scores) == 1:
        for i in range(n_rows):
            lesser = quick_exp(-abs(scores[0, i]))
            chances[0, i] = (one if scores[0, i] > 0 else lesser) / (one + lesser)
        return
    for i in range(n_rows):
        scratch[i] = scores[0, i]
    for j in range(len(scores)):
        for i in range(n_rows):
            scratch[i] = scores[j, i] if scores[j, i] > scratch[i] else scratch[i]
    for j in range(len(scores)):
        for i in range(n_rows):
            chances[j, i] = quick_exp(scores[j, i] - scratch[i])
    for i in range(n_rows):
        scratch[i] = 0
    for j in range(len(scores)):
        for i in range(n_rows):
            scratch[i] += chances[j, i]
    for j in range(len(scores)):
        for i in range(n_rows):
            chances[j, i] /= scratch[i]


def loss_and_gaps(
    scores: Floats, truth: Floats, weights: Floats, floor: float
) -> tuple[float, Floats]:
    """The log loss of several models together, and its gradient in their log-odds.

    `scores` are by model, line and row, and `weights` by model and row. In the loss, `floor` is
    added to each probability.
    """
    gaps, scratch = np.empty_like(scores), np.empty(truth.shape[1], dtype=np.float32)
    return _loss_and_gaps(scores, truth, weights, floor, gaps, scratch), gaps


@kernel
def _loss_and_gaps(
    scores: Floats, truth: Floats, weights: Floats, floor: float, gaps: Floats, right: Floats
) -> float:
    loss, first = 0.0, float32(len(truth) == 1)
    for model in range(len(scores)):
        own, counted = gaps[model], weights[model]
        fill_chances(scores[model], own, right)
        for i in range(len(right)):  # the chance of the class that a single line leaves out
            right[i] = first * (float32(1) - truth[0, i]) * (float32(1) - own[0, i])
        for j in range(len(truth)):
            for i in range(len(right)):
                right[i] += own[j, i] * truth[j, i]
                own[j, i] = (own[j, i] - truth[j, i]) * counted[i]
        for i in range(len(right)):
            loss = plus(loss, counted[i] * quick_log(right[i] + float32(floor)))
    return -loss
