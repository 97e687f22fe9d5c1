"""The rising curve that gives each of a card's totals a probability."""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from skewtree.runtime.arrays import Floats

#: In rows, how firmly the log-odds are held to one straight line in the total, and to a flat one.
#: The second keeps a clean split's log-odds finite.
_STRAIGHT, _FLAT = 10.0, 0.01
#: In standard deviations of the total: where the line may bend, and its least slope.
_KNOTS, _LEAST_SLOPE = (-np.inf, -1.0, 0.0, 1.0, np.inf), 1e-3
_STEEPEST_START = 4.0


def probabilities(weights: Floats, n_rows: float) -> Floats:
    """Of the second class at each total. They never fall, and average to its share.

    The log-odds are a straight line in the total, which bends at three places as far as `n_rows`
    of the rarer class can show.
    """
    whole, places = weights.sum(axis=0), np.arange(len(weights), dtype=np.float64)
    if not whole.all() or len(weights) == 1:
        return np.full(len(weights), whole[1] / whole.sum())
    balanced = weights @ (0.5 / whole)
    centre = places @ balanced
    scaled = (places - centre) / (np.sqrt((places - centre) ** 2 @ balanced) or 1)
    design = np.array(
        [*(np.minimum(np.maximum(scaled, a), b) for a, b in pairwise(_KNOTS)), places]
    )
    design -= (design @ balanced)[:, None]
    design[-1] = 1
    # The start is the line that two normal distributions with these means would give.
    gap = float(np.diff(scaled @ weights / whole)[0])
    slope = min(max(gap / max(1 - gap**2 / 4, 0.1), _LEAST_SLOPE), _STEEPEST_START)
    start = np.append(np.full(len(design) - 1, slope), np.log(whole[1] / whole[0]))
    found = _fitted(design, weights * (n_rows / whole.min()), start)
    return expit(found @ design).clip(1e-12, 1 - 1e-12)


def _fitted(design: Floats, masses: Floats, x: Floats) -> Floats:
    """The slopes and then the intercept, by Newton's method, with no slope below the least."""
    count, rows, second = len(x) - 1, masses.sum(axis=1), masses[:, 1]
    lowest, penalty = np.append(np.full(count, _LEAST_SLOPE), -np.inf), np.zeros((len(x), len(x)))
    penalty[:count, :count] = (_STRAIGHT + _FLAT) * np.eye(count) - _STRAIGHT / count

    def loss(x: Floats) -> float:
        odds = x @ design
        return float(rows @ np.logaddexp(0, odds) - second @ odds + x @ penalty @ x / 2)

    value = loss(x)
    for _ in range(100):
        chances = expit(x @ design)
        slope = design @ (rows * chances - second) + penalty @ x
        hessian = (design * (rows * (chances * (1 - chances) + 1e-12))) @ design.T + penalty
        is_free = (x > lowest) | (slope < 0)
        hessian = np.where(np.outer(is_free, is_free), hessian, np.eye(len(x)))
        step = np.linalg.solve(hessian, slope * is_free)
        for halvings in range(30):
            if (new := loss(moved := np.maximum(x - step / 2**halvings, lowest))) <= value:
                break
        x, value = moved, new
        if slope @ step < 1e-3:  # the next step would gain about its square
            break
    return x
