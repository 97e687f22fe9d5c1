import numpy as np
import pandas as pd
import pytest

from skewtree import TreeClassifier, cross_validate
from tests.tables import credit


def noise(random, n_rows):
    X = pd.DataFrame(random.normal(size=(n_rows, 8))).add_prefix("x")
    return X.assign(**{f"of_{k}": random.integers(0, k, n_rows).astype(str) for k in (4, 60)})


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.6, 0.3, 0.1]])
@pytest.mark.parametrize("weighted", [False, True])
def test_noise_is_not_learned(shares, weighted):
    small = 0
    for random in map(np.random.default_rng, range(30)):
        y = random.choice(len(shares), 1000, p=shares)
        weights = random.lognormal(size=1000) if weighted else None
        small += TreeClassifier().fit(noise(random, 1000), y, weights).get_n_leaves() <= 2
    assert small >= 24


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize("n_levels", [10, 100, 1000])
def test_a_noise_column_costs_little(n_levels):
    X, y = credit()
    base = cross_validate(TreeClassifier(), X, y)["auc"]
    noisy = [
        cross_validate(TreeClassifier(), X.assign(noise=levels.astype(str)), y)["auc"]
        for levels in np.random.default_rng(0).integers(0, n_levels, (3, len(y)))
    ]
    assert np.mean(noisy) > base - 0.01


def test_a_real_signal_among_many_levels_is_found():
    random = np.random.default_rng(0)
    X = noise(random, 3000)
    y = random.random(3000) < np.where(X.of_60.astype(int) % 3 == 0, 0.5, 0.1)
    assert TreeClassifier().fit(X, y).feature_importances_[-1] > 0.9


@pytest.mark.parametrize(
    "rule",
    [
        lambda X: (X.x2 > 0) ^ (X.x5 > 0),
        lambda X: (X.x2 > 0) ^ X.of_4.isin(["0", "3"]),
        lambda X: 2 * (X.x7 > 1) + ((X.x0 > 0) ^ (X.x1 > 0)) * (X.x7 <= 1),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_xor_is_found(rule, seed):
    X = noise(np.random.default_rng(seed), 3000)
    X.loc[::50, "x2"] = np.nan
    y = rule(X)
    assert TreeClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_xor_with_no_gain_at_all_at_the_root():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 20)
    y = X[:, 0] ^ X[:, 1]
    assert TreeClassifier().fit(X, y).get_n_leaves() == 4
    # Without room for the second split, the first is not left standing.
    assert TreeClassifier(max_leaves=2).fit(X, y).get_n_leaves() == 1
