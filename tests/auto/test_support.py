"""A supported probability is the nearest to the given one in its counts' likelihood interval."""

import numpy as np
import pytest
from scipy.special import rel_entr

from skewtree.auto.support import supported


def test_three_cases_in_fifteen_rows_support_at_most_0_44():
    values = supported(np.array([[0.014, 0.986]]), np.array([[12.0, 3.0]]), np.array([15.0]), 3.84)
    assert values[0] == pytest.approx([0.56, 0.44], abs=0.005)


@pytest.mark.parametrize("k", [2, 4])
def test_lines_move_to_the_edge_of_their_interval_or_not_at_all(k):
    random = np.random.default_rng(k)
    given = random.dirichlet(np.ones(k), 200)
    counts = random.multinomial(random.integers(0, 40, 200), given).astype(float)
    rows = counts.sum(axis=1)
    shares = counts / np.maximum(rows, 1)[:, None]

    def deviances(values):
        divergences = rel_entr(shares, values) + rel_entr(1 - shares, 1 - values)
        return 2 * rows * divergences.max(axis=1)

    values, is_off = supported(given, counts, rows, 2.7), deviances(given) > 2.7
    assert 5 < is_off.sum() < 100
    assert values[~is_off].tolist() == given[~is_off].tolist()
    assert deviances(values)[is_off] == pytest.approx(2.7, rel=0.02)
