"""The source texts' worked examples, and the presets on tables of every kind."""

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree import presets
from skewtree.methods import METHODS
from skewtree.model.fitted_model import reach
from tests.tables import awkward_table, groups

DAYS = """
    sunny hot high false N        sunny hot high true N        overcast hot high false P
    rain mild high false P        rain cool normal false P     rain cool normal true N
    overcast cool normal true P   sunny mild high false N      sunny cool normal false P
    rain mild normal false P      sunny mild normal true P     overcast mild high true P
    overcast hot normal false P   rain mild high true N
"""
WEATHER = pd.DataFrame(
    np.reshape(DAYS.split(), (14, 5)),
    columns=["outlook", "temperature", "humidity", "windy", "play"],
)
X, Y = WEATHER.drop(columns="play"), WEATHER.play


@pytest.mark.parametrize("preset", [presets.id3, presets.c45])
def test_the_weather_tree(preset):
    lines = preset().fit(X, Y).to_text().replace(" *", "").splitlines()[2:9]
    assert [line.split("- ")[1] for line in lines] == [
        "outlook = overcast", "outlook = rain", "windy = false", "windy = true",
        "outlook = sunny", "humidity = high", "humidity = normal",
    ]  # fmt: skip
    assert preset().fit(X, Y).predict(X).tolist() == Y.tolist()


@pytest.mark.parametrize(
    ("name", "gain", "ratio"),
    [
        ("outlook", 0.247, 0.156),
        ("temperature", 0.029, 0.019),
        ("humidity", 0.152, 0.152),
        ("windy", 0.048, 0.049),
    ],
)
def test_the_weather_gains_and_gain_ratios(name, gain, ratio):
    assert presets.id3().fit(X[[name]], Y).model_.tree.gains[0] == pytest.approx(gain, abs=5e-4)
    for margin, splits in ((-5e-4, True), (5e-4, False)):  # min_gain is on the criterion's score
        tree = presets.id3(gain_ratio=True, min_gain=ratio + margin).fit(X[[name]], Y)
        assert (tree.get_n_leaves() > 1) == splits


@pytest.mark.parametrize("name", ["id3", "c45", "cart", "hddt"])
def test_monotone_transforms_leave_the_tree_alone(name):
    X, y = awkward_table(0, 500, 3, missing=0)
    bent = X.assign(smooth=np.exp(2 * X.smooth), tied=X.tied**3, spike=np.arcsinh(X.spike))
    # Raised subtrees and held-out rows meet values that lie between two training neighbours.
    options = {
        "pruning": {"c45": "error_based:0.25,keep", "cart": "cost_complexity:0.004"}.get(name)
    }
    first, second = (getattr(presets, name)(**options).fit(table, y) for table in (X, bent))
    assert first.get_n_leaves() > 5
    assert groups(first.apply(X)) == groups(second.apply(bent))


@pytest.mark.parametrize("name", [n for n, m in METHODS.items() if m.maker.startswith("presets.")])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_preset_counts_truly_and_saves_whole(name, weighted, tmp_path):
    X, y = awkward_table(1, 600, 3)
    prices = {
        "cost": {0: {1: 90, 2: 90}, 1: {0: 50, 2: 50}, 2: {0: 70, 1: 70}},
        "test_costs": {"smooth": 3, "colour": 1},
    }
    weights = 1.0 + weighted * (np.arange(600) % 4)
    tree = getattr(presets, name)(**prices if name == "cc45" else {}).fit(X, y, weights)
    model = tree.model_
    rows, leaves, shares = reach(model, X).parts()
    routed = np.zeros(model.tree.weights.shape)
    np.add.at(routed, (leaves, y[rows]), shares * weights[rows])
    assert model.tree.summed_up(routed) == pytest.approx(model.tree.weights)
    assert tree.predict_proba(X).sum(axis=1) == pytest.approx(1)
    tree.save(tmp_path / "model.json")
    loaded = st.load(tmp_path / "model.json")
    assert loaded.predict_frame(X).equals(model.predict_frame(X))
    assert loaded.describe() == model.describe()
    assert st.cross_validate(tree, X, y, cv=3)["auc"] > 0.55


def test_quinlans_choice_of_column():
    """A column with the best ratio but a gain below the average is passed over."""
    row = np.arange(200)
    y, block = row % 2, row // 2 % 5
    table = pd.DataFrame(
        {
            "rare": np.where((y == 1) & (row < 40), "a", "b"),
            "broad": (block + 5 * np.where(row < 100, y, 2)).astype(str),
        }
    )
    roots = [
        presets.c45(gain_ratio=ratio, pruning=None).fit(table, y).model_.tree.splits[0].columns
        for ratio in (True, "quinlan")
    ]
    assert roots == [(0,), (1,)]


def test_quinlan_charges_for_the_cuts_of_a_numeric_column():
    values, y = np.arange(40.0)[:, None], (np.arange(40) % 3 == 0) & (np.arange(40) > 6)
    assert presets.c45(pruning=None).fit(values, y).get_n_leaves() == 1
    assert presets.c45(pruning=None).fit(values > 8, y).get_n_leaves() == 2
