"""Significance tests that give `-ln p`, which cannot underflow."""

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

from skewtree.runtime.arrays import Floats, Integers


def g_test_neg_log_p(tables: Floats) -> Floats:
    """`-ln p` of the likelihood-ratio test. `tables` has counts by table, branch and class."""
    branches, classes = tables.sum(axis=2), tables.sum(axis=1)
    expected = (
        branches[:, :, None]
        * classes[:, None, :]
        / np.maximum(classes.sum(axis=1), 1e-300)[:, None, None]
    )
    statistic = 2 * xlogy(tables, tables / np.maximum(expected, 1e-300)).sum(axis=(1, 2))
    freedom = ((classes > 0).sum(axis=1) - 1) * ((branches > 0).sum(axis=1) - 1)
    return chi_square_neg_log_p(statistic, np.maximum(freedom, 1))


def chi_square_neg_log_p(statistic: Floats, freedom: Integers | int) -> Floats:
    """`-ln p`, from the leading term of the tail where `p` itself underflows."""
    half = np.maximum(statistic / 2, 1e-300)
    p = chdtrc(freedom, 2 * half)
    tail = half - (freedom / 2 - 1) * np.log(half) + gammaln(freedom / 2)
    return np.where(p > 1e-290, -np.log(np.maximum(p, 1e-300)), tail)
