"""PMML files, scored by JPMML: the evaluator that Java engines embed."""

import importlib.util
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.export import pmml_check
from tests.export.awkward import KINDS, RULE_KINDS, grown, induced
from tests.export.written import all_in_one
from tests.required import lacking
from tests.tables import EXAMPLE, column, credit, plain
from tests.tree.handmade import ROWS, every_condition

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
PRICES = {
    "bad": {"approve": 5, "refer": 0.6, "decline": 0},
    "good": {"approve": 0, "refer": 0.3, "decline": 1},
}


@pytest.fixture
def _jpmml():
    if not (shutil.which("java") and importlib.util.find_spec("jpmml_evaluator")):
        lacking("Java and the extra pmml are not installed")


needs_jpmml = pytest.mark.usefixtures("_jpmml")


@pytest.fixture(scope="module")
def card():
    return st.ScorecardClassifier(8, cost={"bad": {"good": 5}}).fit(*credit()).model_


def with_gaps_and_new_levels():
    X, random = credit()[0][:300], np.random.default_rng(0)
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].mask(random.random(len(X)) < 0.1, "new")
    return X.mask(random.random(X.shape) < 0.1)


@needs_jpmml
def test_trees_and_rule_sets_agree_with_predict():
    models = [grown(kind, 1) for kind in KINDS if "fractional" not in kind]
    for model, X in [*models, *map(induced, RULE_KINDS), (every_condition(), ROWS), all_in_one()]:
        assert model.check_export(X, "pmml").differing == (), model.to_text()


@needs_jpmml
@pytest.mark.parametrize("method", [st.TreeClassifier, st.ScorecardClassifier])
def test_actions(method):
    model = method(cost=PRICES, actions=["approve", "refer", "decline"]).fit(*credit())
    assert len(set(model.predict(credit()[0]))) == 3
    assert model.check_export(with_gaps_and_new_levels(), "pmml")


@needs_jpmml
def test_a_scorecards_reason_codes_are_explains_for_those_declined(card):
    X, codes = with_gaps_and_new_levels(), {"duration": "007", "checking_status": "A<1>"}
    assert card.check_export(X, "pmml") and card.check_export(X, "pmml", codes=codes)
    text, used = card.to_pmml(reasons=3), [card.schema.names[i] for i in card.tree.used_columns]
    found = pmml_check._evaluated(text, X[used].astype(object))
    expected, names = card.explain(X, top=3), ["reason_1", "reason_2", "reason_3"]
    declined = expected["prediction"] == "bad"
    ours, its = (each[names][declined].astype(object).fillna("") for each in (expected, found))
    assert declined.sum() > 100 and ours.to_numpy().tolist() == its.to_numpy().tolist()


@needs_jpmml
def test_pairs_and_a_card_with_no_question():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2000, 2)).round(1), columns=["a", "b"])
    for y in ((X["a"] > 0) & (X["b"] > 0), (X["a"] < 0) | (X["b"] < 0)):
        model = st.ScorecardClassifier(4, risk=True).fit(X, y ^ (random.random(2000) < 0.1)).model_
        assert any(len(item.columns) == 2 for item in model.tree.items)
        assert model.check_export(X[:200].mask(X > 1.5), "pmml")
    assert model.with_questions(0).check_export(X[:5], "pmml")


@needs_jpmml
def test_a_strict_model_gives_no_answer_for_a_new_level():
    model = plain(unseen="error").fit(column(["a", "b"]), [0, 1])
    found = pmml_check._evaluated(model.to_pmml(), column(["b", "c"]).astype(object))
    assert found["prediction"].tolist()[0] == 1 and found["prediction"].isna().tolist()[1]


@needs_jpmml
def test_the_check_finds_a_wrong_file_and_the_command_writes_a_right_one(
    card, command, monkeypatch
):
    card.save("model.json")
    run = command("export", "model.json", "--out", "model.pmml", "--check", EXAMPLE)
    assert run.status == 0 and "JPMML" in run.err
    text = Path("model.pmml").read_text(encoding="utf-8")
    assert text == card.to_pmml()
    for wrong in (
        text.replace("lessOrEqual", "greaterThan"),
        text.replace("pointsAbove", "pointsBelow"),
    ):
        monkeypatch.setattr(pmml_check, "tree_pmml", lambda *_, wrong=wrong: wrong)
        assert not card.check_export(credit()[0][:50], "pmml")


def test_each_kind_of_model_has_its_element(card):
    for model, tag in (
        (every_condition(), "TreeModel"),
        (induced("one_r")[0], "RuleSetModel"),
        (card, "Scorecard"),
    ):
        root = ElementTree.fromstring(model.to_pmml())
        assert root.get("version") == "4.4"
        assert root[2].tag == f"{{http://www.dmg.org/PMML-4_4}}{tag}"


def test_refusals():
    with pytest.raises(st.SkewtreeError, match="spread over several leaves"):
        grown("fractional", 0)[0].to_pmml()
    with pytest.raises(st.SkewtreeError, match="XML cannot hold"):
        plain().fit(column(["a\x01", "b\x01"]), [0, 1]).to_pmml()
    with pytest.raises(st.SkewtreeError, match="whole microseconds"):
        plain().fit(column(np.array([300, 600], dtype="M8[ns]")), [0, 1]).to_pmml()
    with pytest.raises(st.SkewtreeError, match="only for scorecards"):
        every_condition().to_pmml(reasons=2)
