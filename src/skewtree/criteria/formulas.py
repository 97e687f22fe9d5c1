"""Impurities, as pure functions of the mass shares `p` of `k` classes.

Each is compiled on first use. Shares of 0 belong to absent classes and are skipped. The
generalised entropies are written through `expm1` and `log1p`, so that they pass smoothly through
the parameter values at which their textbook forms divide zero by zero.
"""

from math import exp, expm1, inf, log, log1p, sqrt

from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import step

_LN2 = log(2.0)


@step
def _grown(x: float, rate: float) -> float:
    """`(exp(rate x) - 1) / rate`, which is `x` at rate 0."""
    return x if rate == 0 else expm1(rate * x) / rate


@step
def _kapur(p: Floats, k: int, a: float, b: float) -> float:
    """`ln(S(a + b - 1) / S(b)) / (1 - a)`. Shares are taken over the largest, against underflow."""
    largest = 0.0
    for j in range(k):
        largest = max(largest, p[j])
    if a == inf:
        return -log(largest)
    near_limit = abs(a - 1) < 0.25
    base = raised = 0.0
    for j in range(k):
        if p[j] > 0:
            ratio = log(p[j] / largest)
            weight = exp(b * ratio)
            base += weight
            raised += weight * _grown(ratio, a - 1) if near_limit else exp((a + b - 1) * ratio)
    if a == 1:
        return -log(largest) - raised / base
    change = log1p((a - 1) * raised / base) if near_limit else log(raised / base)
    return -log(largest) - change / (a - 1)


def entropy(p: Floats, k: int, _: Floats) -> float:
    total = 0.0
    for j in range(k):
        if p[j] > 0:
            total -= p[j] * log(p[j])
    return total / _LN2


def gini(p: Floats, k: int, _: Floats) -> float:
    total = 0.0
    for j in range(k):
        total += p[j] * (1 - p[j])
    return total


def symmetric_gini(p: Floats, k: int, costs: Floats) -> float:
    total = 0.0
    for i in range(k):
        for j in range(i):
            total += costs[i * k + j] * p[i] * p[j]
    return total


def error(p: Floats, k: int, _: Floats) -> float:
    largest = 0.0
    for j in range(k):
        largest = max(largest, p[j])
    return 1 - largest


def dkm(p: Floats, k: int, _: Floats) -> float:
    total = 0.0
    for j in range(k):
        total += sqrt(p[j] * max(1 - p[j], 0.0))
    return total


def renyi(p: Floats, k: int, parameters: Floats) -> float:
    return _kapur(p, k, parameters[0], 1.0) / _LN2


def tsallis(p: Floats, k: int, parameters: Floats) -> float:
    total = 0.0
    for j in range(k):
        if p[j] > 0:
            total -= p[j] * _grown(log(p[j]), parameters[0] - 1)
    return total


def sharma_mittal(p: Floats, k: int, parameters: Floats) -> float:
    return _grown(_kapur(p, k, parameters[0], 1.0), 1 - parameters[1])


def sharma_taneja(p: Floats, k: int, parameters: Floats) -> float:
    low, gap = min(parameters[0], parameters[1]), abs(parameters[0] - parameters[1])
    total = 0.0
    for j in range(k):
        if p[j] > 0:
            total += exp(low * log(2 * p[j])) * _grown(log(p[j]), gap)
    return total / (2 * _grown(-_LN2, gap))


def kapur(p: Floats, k: int, parameters: Floats) -> float:
    return _kapur(p, k, parameters[0], parameters[1])
