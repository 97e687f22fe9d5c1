import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.data.schema import Column
from skewtree.explanation.rules import rule_text
from skewtree.tree.structure import Levels, Split, Threshold
from tests.tables import column, credit, plain
from tests.tree.handmade import every_condition, model_of

X_ONLY = [Column("x", "numeric")]


def test_the_measures_of_47_right_in_48():
    counts = [[50, 50, 50], [0, 47, 1], [50, 3, 49]]
    rule = (
        model_of(X_ONLY, [Split(Threshold(0, 1)), None, None], counts, tuple("abc")).rules().iloc[0]
    )
    expected = [0.3133, 47 / 48, 2.9375, 32, 0.6458, 0.9594, 0.9216, 0.9412, 0.2067]
    assert rule["support":].tolist() == pytest.approx(expected, abs=5e-5)
    assert rule[["leaf", "rule", "prediction", "rows", "n_b"]].tolist() == [
        1,
        "x <= 1",
        "b",
        48,
        47,
    ]


def test_bounds_merge_and_say_where_missing_values_go():
    splits = [Split(Threshold(0, 9), 0), Split(Threshold(0, 2), 1), None, None, None]
    model = model_of(X_ONLY, splits, [[5, 5], [3, 4], [2, 1], [3, 0], [0, 4]])
    assert model.rules()["rule"].tolist() == ["x <= 2", "2 < x <= 9 *", "x > 9"]
    gappy = model_of([Column("x", "numeric", missing_share=0.1)], splits, model.tree.counts)
    assert gappy.rules()["rule"].tolist() == ["x <= 2", "2 < x <= 9 or missing", "x > 9"]


def test_every_kind_of_condition_in_words():
    stand_ins = "missing [{} if b <= 0; {} if b > 0; {} if c = p; {} if c = q; else {}]"
    assert every_condition().rules()["rule"].tolist() == [
        f"c = p and (a <= 1.5 or {stand_ins.format('no', 'yes', 'yes', 'no', 'no')})",
        f"c = p and (a > 1.5 or {stand_ins.format('yes', 'no', 'no', 'yes', 'yes')})",
        "(c in {q, s} or unseen) and 2 * a - 0.5 * b <= 1 *",
        "(c in {q, s} or unseen) and 2 * a - 0.5 * b > 1",
        "(c = r or missing) and b is not missing",
        "(c = r or missing) and b is missing",
    ]


def test_levels_are_named():
    rules = plain().fit(column(list("abcd")), [1, 0, 1, 0]).rules()
    assert set(rules["rule"]) == {"x in {b, d} *", "x in {a, c}"}


def test_spread_rows_are_said_to_count_in_part():
    rules = plain(missing="fractional").fit(column([1, 2, 8, np.nan]), [0, 0, 1, 1]).rules()
    assert rules["rule"].tolist() == ["x <= 5 or missing (in part)", "x > 5 or missing (in part)"]
    assert rules["rows"].tolist() == pytest.approx([8 / 3, 4 / 3], abs=1e-6)


def test_the_decision_view_merges_siblings_and_keeps_their_probabilities():
    model = model_of(X_ONLY, [Split(Threshold(0, 1)), None, None], [[17, 3], [9, 1], [8, 2]])
    (rule,) = model.rules(view="decisions").to_dict("records")
    assert (rule["leaves"], rule["rule"], rule["rows"]) == ("1, 2", "all rows", 20)
    assert (rule["min_p_yes"], rule["max_p_yes"]) == (0.1, 0.2)
    assert model.rules()["p_yes"].tolist() == [0.1, 0.2]


def test_the_decision_view_joins_neighbours_that_are_not_siblings():
    splits = [Split(Threshold(0, 9), 1), Split(Threshold(0, 2)), None, None, None]
    model = model_of(X_ONLY, splits, [[3, 7], [3, 4], [0, 3], [3, 0], [0, 4]])
    assert model.rules(view="decisions")["rule"].tolist() == ["x <= 2", "x > 2 *"]
    splits = [Split(Levels(0, ((0,), (1,), (2,)))), None, None, None]
    model = model_of(
        [Column("x", "nominal", tuple("abc"))], splits, [[3, 5], [1, 0], [0, 5], [2, 0]]
    )
    assert model.rules(view="decisions")["rule"].tolist() == [
        "x in {a, c}",
        "x = b *",
    ]


def test_measures_on_another_table():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    pd.testing.assert_frame_equal(tree.rules(X, y), tree.rules())
    few = tree.rules(X[:10], y[:10])
    assert few["rows"].sum() == 10 and few["n_bad"].sum() == (y[:10] == "bad").sum()
    assert few["confidence"].isna().equals(few["rows"] == 0)
    assert "confidence" not in tree.rules(X[:10])
    with pytest.warns(st.DataNotice, match="rows of 'odd' count in no class"):
        assert tree.rules(X[:2], ["odd", "bad"])["n_bad"].sum() == 1


def test_a_rule_leads_with_its_event_rate_and_its_money():
    X, y = column(np.repeat([1, 2], 100)), np.repeat(["bad", "good"] * 2, [9, 91, 1, 99])
    tree = plain(cost={"bad": {"good": 20}}).fit(X, y)
    rules = tree.rules()
    assert rules.iloc[:, 2:6].to_dict("list") == {
        "prediction": ["bad", "good"],
        "event_rate": [0.09, 0.01],
        "saving": [9 * 20 - 91, 99 - 20],
        "cost": [91, 20],
    }
    assert rule_text(rules, tree.model_).startswith("Leaf 1: 9.0% bad, saves 89, 100 rows (50.0%)")


def test_measures_are_weighted():
    rules = plain().fit(column([0, 0]), [0, 1], sample_weight=[3, 1]).rules()
    assert rules[["rule", "rows", "confidence"]].values.tolist() == [["all rows", 2, 0.75]]


def test_regression():
    X, y = column([1, 2, 8, 9]), [1.0, 3.0, 10.0, 12.0]
    tree = st.TreeRegressor(guard=False, min_samples_leaf=2, smoothing=0).fit(X, y)
    assert tree.rules()["prediction"].tolist() == [2, 11]
    assert tree.rules(X, [0, 0, 5, 7])["mean"].tolist() == [0, 6]


def test_an_unknown_view():
    with pytest.raises(st.SkewtreeError, match="view must be"):
        every_condition().rules(view="leafs")
