"""The steps of a card's fit against their definitions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, log_expit

from skewtree.auto.binning import coding_for
from skewtree.auto.entropy import entropy_mass
from skewtree.auto.features import Cut, Features
from skewtree.auto.kernels import histogram_of
from skewtree.auto.objective import Objective
from skewtree.auto.split_graph import Limits, SplitGraph
from skewtree.auto.teacher import TeacherOutput
from skewtree.runtime.threads import Threads
from skewtree.scorecard import curve
from skewtree.scorecard.candidates import CutLister, row_lines
from skewtree.scorecard.regression import Regression
from skewtree.scorecard.table import Totals

N_ROWS, N_REAL, WEIGHT = 1100, 600, np.array([1, 0.05])


@pytest.fixture(scope="module")
def problem():
    """Two ordered columns, one with missing values, and a nominal one; and a model of them."""
    random = np.random.default_rng(0)
    values = random.integers(0, 10, (3, N_ROWS)).astype(float)
    values[1, ::9] = np.nan
    answers = np.vstack([np.ones(N_ROWS), values[:2] > 4]).astype(np.float32)
    chances = expit([-2, 3, 1] @ answers + random.normal(size=N_ROWS))
    masses, labels = np.column_stack([1 - chances, chances]), np.zeros(N_ROWS, dtype=int)
    coding = coding_for(values, labels, np.ones(N_ROWS), np.array([0, 0, 10]), 1.0, Threads())
    taught = TeacherOutput(values, coding.codes(values), coding, None, 0, 0, None)
    features = Features(taught, np.zeros(3, dtype=np.int64), np.arange(2), 1)
    objective = Objective(masses.sum(axis=0), 1 - np.eye(2), WEIGHT, None, 0.85)
    graph = SplitGraph(features, masses, N_REAL, objective, Limits(6, 10, 70, level_price=1.0))
    regression = Regression(graph, 50)
    return graph, regression, regression.fitted((), answers, np.zeros(3))


def test_half_of_the_loss_is_on_costs_and_half_on_plain_weights(problem):
    graph, regression, model = problem

    def loss(x):
        total = regression.ridge / 2 * x[1:] @ x[1:]
        for scale in (np.ones(2), WEIGHT):
            masses, odds = graph.masses[:, :2] * scale, x @ model.answers + np.log(scale[1])
            own = -masses[:, 0] @ log_expit(-odds) - masses[:, 1] @ log_expit(odds)
            total += own / entropy_mass(masses.sum(axis=0)) / 2
        return total

    assert model.loss == pytest.approx(loss(model.coefficients), rel=1e-5)
    assert model.loss == pytest.approx(minimize(loss, np.zeros(3)).fun, rel=1e-4)
    slope, hessian = regression.derivatives(model)
    assert slope == pytest.approx(-approx_fprime(model.coefficients, loss), abs=1e-5)
    expected = approx_fprime(model.coefficients, lambda x: approx_fprime(x, loss, 1e-4), 1e-4)
    assert hessian == pytest.approx(expected, rel=0.02)


def test_each_candidate_has_the_sums_of_its_rows(problem):
    graph, regression, model = problem
    codes, is_real = graph.features.codes, np.arange(N_ROWS) < N_REAL
    histogram = histogram_of(codes, graph.root.rows, row_lines(model, N_REAL, 3))
    found = CutLister(graph, regression.ridge).cuts(histogram, np.arange(3), None)
    lines, sides = np.vstack([model.gradient, is_real, model.answers * model.curvature]), []
    for column, mask, sums, charge in zip(*found, strict=True):
        yes = Cut(column, int(mask)).sides()[codes[column]]
        assert sums[:5] == pytest.approx(lines @ yes, abs=1e-6)
        listed = min(len(set(codes[2, side])) for side in (yes, ~yes))
        assert charge == (max(listed - 3, 0) if column == 2 else 0)
        sides += [yes.tobytes()] * int(column < 2)
    ordered = [line > at for line in graph.features.values[:2] for at in range(10)]
    ordered += [each | (codes[1] == 0) for each in ordered[10:]]
    allowed = {yes.tobytes() for yes in ordered if 70 <= yes[is_real].sum() <= N_REAL - 70}
    assert set(sides) == allowed


@pytest.mark.parametrize("shape", [lambda x: 3 * x, lambda x: 3 - 9 * abs(x), lambda x: 900 * x])
def test_the_curve_is_the_best_that_never_falls(shape):
    places = np.linspace(-2, 2, 41)
    chances = expit(shape(places) - 1)
    masses = 20 * np.column_stack([1 - chances, chances])
    design = np.array([*(places.clip(low, low + 1) for low in range(-2, 2)), np.ones(41)])

    def loss(x):
        penalty = 10 * ((x[:4] - x[:4].mean()) ** 2).sum() + 0.01 * x[:4] @ x[:4]
        odds = x @ design
        return penalty / 2 - masses[:, 0] @ log_expit(-odds) - masses[:, 1] @ log_expit(odds)

    best = minimize(loss, np.ones(5), bounds=[(1e-3, None)] * 4 + [(None, None)]).fun
    assert loss(curve._fitted(design, masses, np.ones(5))) < best + 0.01
    found = curve.probabilities(masses, 300)
    assert np.diff(found).min() >= 0
    assert found.mean() == pytest.approx(chances.mean(), rel=1e-3)


def table_of(counts, chances, threshold):
    counts, values = np.array(counts, float), np.column_stack([1 - np.array(chances), chances])
    totals = Totals(0, (), 0, 0, counts, counts, counts, values, counts, counts[:, ::-1], 1)
    card = totals.card(lambda values, *_: (values[:, 1] >= threshold).astype(np.int64))
    return card.counts[1:].tolist(), card.labels[1:].tolist()


def test_a_top_line_whose_rows_contradict_it_joins_the_line_below():
    counts, chances = [[900, 3], [40, 40], [2, 111], [12, 30]], [0.003, 0.5, 0.95, 0.99]
    assert table_of(counts, chances, 0.1) == ([[900, 3], [40, 40], [14, 141]], [0, 1, 1])


def test_lines_are_joined_across_the_cut_off_only_if_nothing_else_will_do():
    counts, chances = [[900, 3], [5, 60], [30, 20], [2, 111]], [0.003, 0.6, 0.7, 0.98]
    assert table_of(counts, chances, 0.65)[0] == [[900, 3], [5, 60], [32, 131]]
    assert table_of([[5, 60], [30, 20]], [0.6, 0.7], 0.65) == ([[35, 80]], [0])
