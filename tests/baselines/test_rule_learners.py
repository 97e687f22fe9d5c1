"""One truth for a rule set: its words, `predict`, its reasons, its file and its exports."""

import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import skewtree as st
from skewtree import Model
from skewtree.baselines import OneR, Prism, TreeRules
from skewtree.explanation.merging import groups
from skewtree.model.file import model_from_json, model_json
from skewtree.model.fitted_model import encode_table
from tests.export.awkward import RULE_KINDS, induced
from tests.lecture import row, weather
from tests.model.test_fuzz import ODD, places, refused
from tests.tables import column, credit

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.DataNotice")


def first_met(rules, table):
    every = np.ones(table.n_rows, dtype=bool)
    met = [np.all([every, *(c.holds(table) for c in r.path.values())], axis=0) for r in rules]
    return np.argmax(met, axis=0)


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_row_takes_the_first_rule_that_it_meets(kind):
    model, X = induced(kind)
    table = encode_table(model, X)
    assert model.is_rule_set and model.get_n_leaves() > 2
    assert (first_met(groups(model, "leaves"), table) + 1 == model.apply(X)).all()
    merged = model.rules(view="decisions")["prediction"].to_numpy()
    assert (merged[first_met(groups(model, "decisions"), table)] == model.predict(X)).all()


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_saved_rule_set_is_the_same_model(kind):
    model, X = induced(kind)
    loaded = model_from_json(Model, model_json(model), "saved")
    assert loaded.is_rule_set and model_json(loaded) == model_json(model)
    assert loaded.tree.conditions == model.tree.conditions
    assert loaded.describe() == model.describe()
    assert loaded.explain(X[:80]).equals(model.explain(X[:80]))
    ElementTree.fromstring(loaded.to_svg())
    assert loaded.to_dot().count(" -> ") == model.get_n_leaves()


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_effects_add_up_and_the_way_out_is_real(kind):
    model, X = induced(kind)
    reasons = model.explain(X, risk=model.classes[0], both_ways=True)
    moved = model.predict_proba(X)[:, 0] - model.tree.values[0, 0]
    assert reasons.filter(like="effect_").sum(axis=1).to_numpy() == pytest.approx(moved)
    assert (reasons["rule"] == model.rules()["rule"].to_numpy()[reasons["leaf"] - 1]).all()
    assert (reasons["other_prediction"] != reasons["prediction"]).all()
    assert (reasons["other_if"].astype(str).str.len() > 0).all()


def test_counts_are_of_the_rows_taken_and_narrowing_of_all_that_meet_a_rule():
    X, y = credit()
    weights = np.arange(1000) % 3 + 0.5
    for given in (None, weights):
        model = Prism(10).fit(X, y, given).model_
        assert np.allclose(
            *(model.rules(*rows).iloc[:, 3:] for rows in ((), (X, y, given))), equal_nan=True
        )
        table, each = encode_table(model, X), np.ones(1000) if given is None else given
        for path, narrowing in zip(
            model.tree.conditions[1:-1], model.tree.narrowing[1:-1], strict=True
        ):
            met = np.cumprod([clause.holds(table) for clause in path.values()], axis=0)
            assert narrowing == pytest.approx(
                (met * each) @ (y.to_numpy()[:, None] == model.classes)
            )


def test_the_words():
    X, y = weather()
    fitted = OneR(cost="equal").fit(X, y)
    assert fitted.to_text().splitlines() == [
        "  rule  rows  N  P   P(N)  decision  condition",
        "     0    14  5  9  0.357            all rows",
        "     1     5  3  2  0.531  N         outlook = sunny",
        "     2     4  0  4  0.119  P         outlook = overcast",
        "     3     5  2  3  0.388  P         outlook = rain",
        "     4     0  0  0  0.357  P         otherwise",
        "A row takes the first rule that it meets, and is counted there.",
    ]
    assert fitted.rules(view="decisions")["rule"].tolist() == ["outlook = sunny", "otherwise"]
    assert fitted.feature_importances_.tolist() == [1, 0, 0, 0]
    reasons = fitted.explain(row(X, "sunny", "hot", "high", "f")).iloc[0]
    assert (reasons["reason_1"], reasons["other_if"]) == ("outlook = sunny", "outlook = overcast")
    assert "These are the first 2 of 4 rules." in fitted.to_svg(max_leaves=2)


def test_smoothing_never_changes_a_decision():
    X, y = column(list("aaaaa" + "b" * 95)), [1, 1, 1, 0, 0] + [0] * 95
    fitted = OneR(cost="equal", smoothing=50).fit(X, y)
    assert fitted.predict(X[:1]) == [1] and 0.5 < fitted.predict_proba(X[:1])[0, 1] < 0.6


def test_a_recall_floor_is_kept():
    X, y = credit()
    fitted = TreeRules(decision="recall:bad,0.9").fit(X, y)
    assert (fitted.predict(X)[y == "bad"] == "bad").mean() >= 0.9
    assert "Cross-validated" in fitted.describe()


def test_what_only_a_tree_has_is_refused():
    X, y = weather()
    fitted = OneR().fit(X, y)
    assert not st.TreeClassifier().fit(X, y).model_.is_rule_set
    for call in (lambda: fitted.next_test({}), lambda: fitted.to_svg(root=1)):
        with pytest.raises(st.SkewtreeError, match="A rule set"):
            call()


def test_the_report():
    X, y = credit()
    page = TreeRules({"max_depth": 3}).fit(X, y).report((X, y), refits=2)
    assert "A rule set for" in page and "Same first rule" in page and "otherwise" in page


def test_a_damaged_file_is_refused_or_works():
    model, X = induced("tree_rules")
    content, n_refused = model_json(model), 0
    for seed in range(300):
        draw, document = random.Random(seed), json.loads(content)
        everywhere = list(places(document["nodes"]))
        (holder, key), (other, its_key) = draw.choice(everywhere), draw.choice(everywhere)
        holder[key] = draw.choice([*ODD, *[json.loads(json.dumps(other[its_key]))] * 20])
        n_refused += refused(json.dumps(document).encode(), X[:20])
    assert 100 < n_refused < 300


def test_showing_and_exporting_need_neither_scikit_learn_nor_numba(tmp_path):
    Prism().fit(*weather()).save(tmp_path / "rules.json")
    code = (
        "import sys; from skewtree.cli import main\n"
        "assert main(['show', 'rules.json']) == main(['export', 'rules.json']) == 0\n"
        "assert not {'sklearn', 'numba'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
