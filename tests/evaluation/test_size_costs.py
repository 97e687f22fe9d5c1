"""The held-out figures of each size are those that cross-validating that size gives."""

import pickle

import numpy as np
import pytest

import skewtree as st
from skewtree.evaluation.evaluate import standard_errors
from tests.tables import awkward_table, credit, visits

X, Y = awkward_table(2, 400, 2)
ROW_COSTS = (1 - np.eye(2))[Y] * (1 + np.arange(400)[:, None] % 7)


@pytest.mark.parametrize(
    ("parameters", "roles"),
    [
        ({}, {"sample_weight": 1 + np.arange(400) % 3}),
        ({"cost": {1: {0: 4}}, "test_costs": {"smooth": 0.02}}, {"counts": 1 + np.arange(400) % 3}),
        ({"goal": "ranking"}, {"row_costs": ROW_COSTS, "groups": np.arange(400) // 4}),
        ({"decision": "budget:1,0.3"}, {}),
    ],
)
def test_each_line_is_that_sizes_own_cross_validation(parameters, roles):
    tree = st.AutoTreeClassifier(4, **parameters).fit(X, Y, **roles)
    sizes = tree.tradeoff(cv=2)
    assert len(sizes) > 1
    for line in sizes.itertuples():
        own = tree if line.chosen else tree.with_leaves(line.leaves)
        result = st.cross_validate(own, X, Y, cv=2, **roles)
        assert (line.held_out_cost, line.held_out_auc) == pytest.approx(
            (result["cost"], result["auc"])
        )
        assert line.standard_error == pytest.approx(
            standard_errors(result)["cost"], rel=0.2, abs=1e-6
        )


def test_groups_widen_the_standard_error():
    X, y, patient = visits(0, signal=1.5)
    errors = [
        st.AutoTreeClassifier(2, cost="equal").fit(X, y, groups=groups).tradeoff().standard_error[0]
        for groups in (None, patient)
    ]
    assert errors[1] == pytest.approx(errors[0] * 8**0.5, rel=0.05)


def test_the_figures_stay_with_the_model_and_the_rows_do_not(tmp_path):
    X, y = credit()
    tree = st.AutoTreeClassifier(3).fit(X, y)
    copied = pickle.loads(pickle.dumps(tree))
    assert len(pickle.dumps(tree)) < 20_000
    assert "held_out_cost" not in copied.tradeoff()
    sizes = tree.tradeoff()
    assert copied.tradeoff(X, y).equals(sizes)
    tree.with_leaves(2).save(tmp_path / "small.json")
    loaded = st.load(tmp_path / "small.json")
    assert loaded.tradeoff()["held_out_cost"].equals(sizes["held_out_cost"])
    assert f"{sizes.held_out_cost[1]:.3f}" in loaded.describe()
    [_, held_out, chosen] = sizes.plot().axes[0].lines
    assert held_out.get_ydata().tolist() == sizes["held_out_cost"].tolist()
    assert chosen.get_xdata().tolist() == [tree.get_n_leaves()]


def test_a_table_that_was_changed_after_the_fit_is_not_used():
    X, y = credit()
    tree = st.AutoTreeClassifier(3).fit(X, y)
    y[:100] = "bad"
    with pytest.raises(st.SkewtreeError, match="changed since the fit"):
        tree.tradeoff()
