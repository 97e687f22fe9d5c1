import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.data.schema import Column
from skewtree.model.fitted_model import encode_table, reach
from skewtree.tree.regions import paths
from skewtree.tree.structure import Split, Threshold
from tests.export.awkward import KINDS, grown
from tests.tables import column, plain
from tests.tree.handmade import model_of

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")


def loans():
    """Refuses a debt above 5 with an income up to 30, and any debt above 9."""
    splits = [
        Split(Threshold(0, 5), 0),
        None,
        Split(Threshold(1, 30), 0),
        None,
        Split(Threshold(0, 9), 0),
    ]
    counts = [[80, 20], [58, 2], [22, 18], [4, 16], [18, 2], [18, 0], [0, 2]]
    columns = [Column("debt", "numeric"), Column("income", "numeric")]
    return model_of(columns, [*splits, None, None], counts, matrix=[[0, 1], [5, 0]])


def test_a_case_worked_by_hand():
    rows = pd.DataFrame({"debt": [7, 12, 1], "income": [20, 20, 20]}, index=list("xyz"))
    reasons = loans().explain(rows)
    assert reasons.loc["x"].to_dict() == pytest.approx(
        {
            "prediction": "yes", "leaf": 3, "p_no": 0.2, "p_yes": 0.8,
            "rule": "debt > 5 and income <= 30 *",
            "cost_no": 4.0, "cost_yes": 0.2, "risk_of": "yes",
            "reason_1": "income <= 30", "effect_1": 0.35,
            "reason_2": "debt > 5", "effect_2": 0.25,
            "other_prediction": "no", "other_leaf": 5, "other_if": "income > 30",
        }
    )  # fmt: skip
    # In the same leaf, but more income alone would not help.
    assert reasons.loc["y", ["other_leaf", "other_if"]].tolist() == [1, "debt <= 5"]
    assert reasons.loc["z", ["other_leaf", "other_if"]].tolist() == [3, "debt > 5"]
    assert pd.isna(reasons.loc["z", "reason_2"])


def test_a_reason_says_what_is_true_of_the_row():
    tree = plain().fit(column(["a", "b", "b"]), [1, 0, 0])
    reasons = tree.explain(column(["b", None, "z"]))
    assert set(reasons["rule"]) == {"x = b *"}
    assert reasons["reason_1"].tolist() == ["x = b", "x is missing", "x is unseen"]


def test_top_and_risk():
    rows = pd.DataFrame({"debt": [7], "income": [20]})
    reasons = loans().explain(rows, top=1, risk="no")
    assert "reason_2" not in reasons and reasons["effect_1"].tolist() == pytest.approx([-0.35])
    with pytest.raises(st.SkewtreeError, match="risk names the label 'maybe'"):
        loans().explain(rows, risk="maybe")
    assert list(loans().explain(rows[:0])) == list(loans().explain(rows))


def test_a_single_leaf_has_no_way_out():
    tree = plain(cost={"bad": {"good": 20}}).fit(column([0] * 10), ["good"] * 9 + ["bad"])
    row = tree.explain(column([0])).iloc[0]
    assert row[["prediction", "rule"]].tolist() == ["bad", "all rows"]
    assert row[["p_bad", "cost_bad", "cost_good"]].tolist() == pytest.approx([0.1, 0.9, 2])
    assert row[["other_prediction", "other_leaf", "other_if"]].isna().all()


@pytest.mark.parametrize("kind", KINDS)
def test_reasons_agree_with_the_model(kind):
    model, X = grown(kind, 0)
    reasons, scored, tree = model.explain(X, both_ways=True), model.predict_frame(X), model.tree
    pd.testing.assert_frame_equal(reasons[list(scored)], scored)
    leaves = reasons["leaf"].to_numpy()
    assert reasons["rule"].tolist() == model.rules().set_index("leaf")["rule"][leaves].tolist()
    risk = (
        0 if model.is_regression else np.searchsorted(model.classes, reasons["risk_of"].to_numpy())
    )
    effects = reasons.filter(regex="^effect_").fillna(0).to_numpy()
    assert effects.sum(axis=1) == pytest.approx(tree.values[leaves, risk] - tree.values[0, risk])
    assert (np.diff(np.abs(effects)) <= 0).all()
    if tree.spreads:
        assert np.flatnonzero(reasons["leaf_share"] < 1).tolist() == reach(model, X).spread.tolist()
    if model.is_regression or len(set(tree.labels[tree.leaves])) == 1:
        return
    table, found = encode_table(model, X), paths(tree, model.schema)
    unmet = np.array([sum(~c.holds(table) for c in found[leaf].values()) for leaf in tree.leaves])
    unmet[model.node_predictions[tree.leaves][:, None] == model.predict(X)] = 10**6
    chosen = np.searchsorted(tree.leaves, reasons["other_leaf"].to_numpy(int))
    assert (unmet[chosen, np.arange(len(X))] == unmet.min(axis=0)).all()
    assert (
        reasons["other_prediction"].tolist() == model.node_predictions[tree.leaves[chosen]].tolist()
    )
