"""The guard's compiled tests, against SciPy's and against plain NumPy."""

import itertools

import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency

from skewtree.growth.look_ahead import _ask, _best_pair, _Questions
from skewtree.growth.significance import LinkTest, chi_square_neg_log_p, neg_log_p
from skewtree.runtime.jit import kernel
from skewtree.search.binning import NOMINAL, ORDERED
from skewtree.search.row_sums import Channels


def tail(statistic, freedom):
    return chi_square_neg_log_p(statistic, freedom)


def evidence(test, children, node, effect, scratch):
    return neg_log_p(test, children, node, effect, scratch)


tail, evidence = kernel(tail), kernel(evidence)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 50, 999, 20_000])
def test_the_tail_is_the_chi_square_distributions(freedom):
    for statistic in [0.0, 1e-9, 0.3, 5, 0.5 * freedom, freedom, 1.2 * freedom, 1199, 1201, 1400]:
        expected = -chi2.logsf(statistic, freedom)
        assert tail(float(statistic), freedom) == pytest.approx(expected, rel=1e-7, abs=1e-8)
    assert 4e6 < tail(1e7, freedom) < tail(2e7, freedom) < np.inf  # where p itself underflows


def test_classes_get_the_likelihood_ratio_test():
    table = np.array([[30, 5, 9], [12, 14, 2], [0, 0, 0]])
    counts, costs = Channels(0, np.ones(3)), np.array([1.0, 7.0, 0.5])
    test = LinkTest(False, Channels(0, costs), Channels(0, costs**2), counts)
    expected = -np.log(chi2_contingency(table[:2], lambda_="log-likelihood").pvalue)
    assert evidence(test, table, table.sum(axis=0), 1.0, test.scratch()) == pytest.approx(expected)
    # Rows that come in equal fours are worth as much as one of each.
    found = evidence(test, 4 * table, 4 * table.sum(axis=0), 4.0, test.scratch())
    assert found == pytest.approx(expected)


def test_means_get_the_likelihood_ratio_test():
    parts = [np.array([1, 4, 2, 5, 3]), np.array([6, 9, 4, 8])]
    children = np.array([[len(part), part.sum(), part @ part] for part in parts])
    weight = Channels(0, np.ones(1))
    test = LinkTest(True, Channels(0, np.ones(3)), weight, weight)
    left = sum(part.var() * len(part) for part in parts) / (9 * np.concatenate(parts).var())
    found = evidence(test, children, children.sum(axis=0), 1.0, test.scratch())
    assert found == pytest.approx(-chi2.logsf(-(9 - 2) * np.log(left), 1))


@pytest.mark.parametrize("seed", range(5))
def test_the_strongest_pair_is_that_of_plain_arithmetic(seed):
    random = np.random.default_rng(seed)
    values = np.vstack([random.normal(size=(3, 700)).round(seed % 2), random.integers(0, 3, 700)])
    values[0, ::9] = np.nan
    labels = 2 * (random.random(700) < 0.2) + ((values[seed % 3] > 0) ^ (values[3] == 1))
    values, labels = values[:, labels.argsort()].copy(), np.sort(labels)
    sizes, kinds = np.bincount(labels), np.array([ORDERED] * 3 + [NOMINAL])
    asked = _Questions(
        np.empty(9, np.int64),
        np.empty(9),
        np.empty((9, 15), np.uint64),
        np.empty((9, 4), np.int64),
        np.empty(9),
    )
    levels = np.array([0, 0, 0, 0, 4]), np.zeros(4, np.int64)
    count = _ask(values, np.sort(values[:3]), kinds, *levels, sizes, asked)
    assert asked.columns[:count].tolist() == [0, 1, 2, 3, 3, 3]
    assert asked.pivots[:3] == pytest.approx(np.nanmedian(values[:3], axis=1))

    answers = np.vstack([values[:3] > asked.pivots[:3, None], values[3] == np.c_[0:3]])
    centred = answers - answers.mean(axis=1, keepdims=True)

    def statistic(pair):
        product = centred[pair[0]] * centred[pair[1]]
        means = np.bincount(labels, product) / sizes
        return sizes @ (means - product.mean()) ** 2 / product.var()

    pairs = [pair for pair in itertools.combinations(range(6), 2) if pair[0] < 3]
    assert _best_pair(asked, count, sizes, np.ones(4)) == max(pairs, key=statistic)
