"""A scorecard is its points: a person with the printed card gets what `predict` gets."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

import skewtree as st
from skewtree import ScorecardClassifier
from skewtree.model.file import model_json
from skewtree.tree.prediction import decide
from tests.data.test_columns import every_kind
from tests.growth.test_guard import noise
from tests.tables import awkward_table, credit

COST = {"bad": {"good": 5}}
X, Y = awkward_table(2, 1500, 2)


@pytest.fixture(scope="module")
def card():
    return ScorecardClassifier(cost=COST).fit(*credit())


def additive(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(0, 100, (n_rows, 6)).round(1), columns=list("abcdef"))
    odds = 2 * (X.a > 50) + 1.0 * (X.b > 20) - 1.5 * (X.c > 70) - 2
    return X, (random.logistic(size=n_rows) < odds).astype(int)


def by_pencil(text, row):
    """The probability and the decision of a row of numbers, from the printed card alone."""
    points, table = text.split("Add up the points")
    total, value = int((re.search(r"from (-?\d+)\.", table.split("Decide")[0]) or [0, 0])[1]), None
    for line in points.splitlines()[1:]:
        if name := re.fullmatch(r" +(\w) \(if missing: (\d+)\)", line):
            value = row[name[1]]
            total += int(name[2]) * np.isnan(value)
        elif band := re.fullmatch(r" *(-?\d+) +[\d,]+ +[\d,]+ +(.+)", line):
            tests = re.findall(r"(?:(\w) )?(<=|>) ([\d.]+)", band[2].replace("and ", ""))
            met = (
                own <= float(at) if sign == "<=" else own > float(at)
                for column, sign, at in tests
                for own in [row[column] if column else value]
            )
            total += int(band[1]) * all(met)
    for line in table.splitlines()[2:]:
        _, span, *_, chance, decision = re.split(r"  +", line.strip())
        ends = [int(each) for each in re.findall(r"-?\d+", span)]
        if "more" in span or total <= ends[-1]:
            return total, float(chance), int(decision)
    raise AssertionError(text)


@pytest.mark.parametrize("scale", [{}, {"base_score": 600}, {"max_points": 4}])
def test_a_pencil_gives_the_prediction(scale):
    X, y = additive(3000)
    card = ScorecardClassifier(6, **scale).fit(X, y)
    rows = additive(150, 1)[0].mask(np.random.default_rng(0).random((150, 6)) < 0.05)
    found = [by_pencil(card.to_text(), row) for row in rows.to_dict("records")]
    ours = card.model_.predict_frame(rows)[["total", "p_1", "prediction"]]
    assert np.array(found) == pytest.approx(ours.to_numpy(dtype=float), abs=5e-4)


def test_it_finds_the_true_cuts_and_their_points():
    card = ScorecardClassifier(3).fit(*additive(20_000))
    points = card.points().set_index("condition")["points"]
    true = {"a > 50": 2, "b > 20": 1, "c <= 70": 1.5}
    assert points[list(true)].tolist() == pytest.approx(
        [odds * 20 / np.log(2) for odds in true.values()], rel=0.15
    )
    assert card.feature_importances_.argmax() == 0


def test_a_credit_score_has_its_base_and_its_points_to_double():
    X, y = additive(20_000)
    card = ScorecardClassifier(points_to_double=40, base_score=600, base_odds=3, risk=1).fit(X, y)
    fitted = LogisticRegression().fit(card.model_.predict_frame(X)[["total"]] - 600, 1 - y)
    assert np.log(2) / fitted.coef_[0, 0] == pytest.approx(40, rel=0.15)
    assert np.exp(fitted.intercept_[0]) == pytest.approx(3, rel=0.1)


def two_causes(n_rows, seed):
    """A rare class that each of two signs points to, though together they are harmless."""
    X, random = additive(n_rows, seed)[0], np.random.default_rng([seed, 1])
    chances = np.where((X.a > 90) ^ (X.b > 94), np.where(X.a > 90, 0.9, 0.3), 0.003)
    return X, (random.random(n_rows) < np.where((X.a > 90) & (X.b > 94), 0.15, chances)) * 1


@pytest.mark.parametrize(
    "settings",
    [{}, {"base_score": 600}, {"decision": "budget:1,0.05"}, {"monotone": {"a": 1, "b": 1}}],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_each_lines_probability_is_borne_out_by_its_own_rows(settings, seed):
    X, y = two_causes(4000, seed)
    model = ScorecardClassifier(6, risk=1, **settings).fit(X, y).model_
    for card in (model.tree, *(card for card, _ in model.other_sizes)):
        rows, cases, chances = card.counts[1:].sum(axis=1), card.counts[1:, 1], card.values[1:, 1]
        tails = np.minimum(binom.cdf(cases, rows, chances), binom.sf(cases - 1, rows, chances))
        assert tails.min() > 0.02
        assert np.diff(chances[:: 1 if card.higher_class else -1]).min(initial=0) >= 0
    decided = decide(model.tree.values[1:], model.rule)
    assert decided.tolist() == model.tree.labels[1:].tolist()


def test_small_points_lose_little(card):
    X, y = credit()
    small = ScorecardClassifier(cost=COST, max_points=5).fit(X, y)
    assert small.points()["points"].abs().max() in (4, 5)
    assert st.evaluate(small, X, y)["auc"] > st.evaluate(card, X, y)["auc"] - 0.015


def test_it_beats_a_tree_of_as_many_questions():
    gains = []
    for seed in range(3):
        X, y = awkward_table(seed, 5600, 2)
        ours, tree = (
            st.evaluate(each.fit(X[:600], y[:600]), X[600:], y[600:])["auc"]
            for each in (ScorecardClassifier(7), st.AutoTreeClassifier(8, goal="ranking"))
        )
        gains.append(ours - tree)
    assert np.mean(gains) > 0.005


def test_two_columns_are_asked_together_where_that_earns_its_place():
    X = additive(4000)[0]
    y = np.random.default_rng(1).logistic(size=4000) < 4 * ((X.a > 50) & (X.b > 50)) - 2
    card = ScorecardClassifier(3).fit(X, y)
    assert any(len(item.columns) == 2 for item in card.model_.tree.items)
    assert card.model_.n_questions <= 3


def test_noise_gets_no_question_and_a_simple_table_few():
    random = np.random.default_rng(0)
    card = ScorecardClassifier().fit(noise(random, 400), random.random(400) < 0.3)
    assert (card.model_.n_questions, card.points().empty) == (0, True)
    assert all(card.check_export(noise(random, 5), to) for to in ("sql", "python", "onnx"))
    assert ScorecardClassifier().fit(*additive(20_000)).model_.n_questions < 10


def test_more_classes_are_pointed_to_the_tree():
    with pytest.raises(st.SkewtreeError, match=r"two classes.*AutoTreeClassifier"):
        ScorecardClassifier().fit(*awkward_table(0, 200, 3))
    names = [
        set(st.compare(None, *awkward_table(0, 120, k), cv=2, n_jobs=1).table.method)
        for k in (2, 3)
    ]
    assert names[0] - names[1] == {"scorecard"}


def test_every_size_is_saved_and_counts_the_real_rows(card, tmp_path):
    X, y = credit()
    card.save(tmp_path / "card.json")
    loaded = st.load(tmp_path / "card.json")
    assert model_json(loaded) == model_json(card.model_)
    for questions in (0, 1, 6):
        small = loaded.with_questions(questions)
        refitted = ScorecardClassifier(cost=COST, questions=questions).fit(X, y)
        assert small.n_questions == questions
        assert small.to_text() == refitted.to_text()
        assert small.rules(X, y)[["n_bad", "n_good"]].equals(small.rules()[["n_bad", "n_good"]])
    with pytest.raises(st.SkewtreeError, match="sized by its questions"):
        loaded.with_leaves(3)


def test_the_tradeoff_is_each_sizes_cross_validation():
    card = ScorecardClassifier(3).fit(X, Y)
    line = card.tradeoff(cv=2).set_index("questions").loc[2]
    result = st.cross_validate(card.with_questions(2), X, Y, cv=2)
    assert (line["held_out_cost"], line["held_out_auc"]) == pytest.approx(
        (result["cost"], result["auc"])
    )


@pytest.mark.parametrize("export", [("sql", "sqlite"), ("sql", "duckdb"), ("python",), ("onnx",)])
def test_exports_agree_on_every_kind_of_column(export):
    X, y = every_kind()
    card = ScorecardClassifier(25).fit(X, y == y[0])
    assert len(card.model_.tree.used_columns) > 2
    assert card.check_export(X, *export, **{} if "onnx" in export else {"reasons": 4})


def test_monotone_constraints_hold_for_points_probabilities_and_decisions():
    y = Y ^ (X.smooth.abs() > 1.3).to_numpy()
    row_costs = (1 - np.eye(2))[y] * (1 + np.arange(1500)[:, None] % 7)
    for roles in ({}, {"row_costs": row_costs}):
        card = ScorecardClassifier(risk=1, monotone={"smooth": 1}).fit(X, y, **roles)
        frames = [
            card.model_.predict_frame(X[:200].assign(smooth=v)) for v in np.arange(-3, 3, 0.2)
        ]
        steps = np.diff([each[["total", "p_1", "prediction"]] for each in frames], axis=0)
        assert steps.min() >= 0


def test_counts_and_weights_reach_the_card():
    counts = 1 + np.arange(1500) % 3
    counted = ScorecardClassifier(4).fit(X, Y, counts=counts).model_.tree
    assert counted.counts[0].tolist() == np.bincount(Y, counts).tolist()
    weighted = ScorecardClassifier(4, cost="equal").fit(X, Y, sample_weight=1 + 9 * Y)
    share = np.average(Y, weights=1 + 9 * Y)
    assert np.average(weighted.predict_proba(X)[:, 1], weights=1 + 9 * Y) == pytest.approx(
        share, abs=0.03
    )


@pytest.mark.parametrize(("price", "columns"), [(1, {0, 1, 2}), (15, {0}), (60, set())])
def test_every_row_pays_for_the_card_so_only_tests_that_pay_are_on_it(price, columns):
    X, y = additive(6000)
    prices = dict.fromkeys(X, price) | {"a": min(price, 1 if price < 60 else 60)}
    card = ScorecardClassifier(cost={0: {1: 100}, 1: {0: 100}}, test_costs=prices).fit(X, y)
    used = set(card.model_.tree.used_columns)
    assert used <= columns and bool(used) == bool(columns)
    assert set(card.model_.test_costs(X)) == {sum(prices[X.columns[i]] for i in used)}


def test_a_rows_reasons_are_its_points(card):
    X = credit()[0]
    reasons = card.explain(X, both_ways=True)
    assert reasons.filter(regex="^points_").sum(axis=1).equals(reasons["total"])
    effects = reasons.filter(regex="^effect_").sum(axis=1)
    if all(len(item.columns) == 1 for item in card.model_.tree.items):
        assert effects.to_numpy() == pytest.approx(reasons["total"] - reasons["total"].mean())


def test_doing_what_other_if_says_changes_the_decision():
    X, y = additive(3000)
    card = ScorecardClassifier(6).fit(X, y)
    reasons = card.explain(X[:300], fixed="a").dropna(subset="other_if")
    assert len(reasons) > 50
    for row, words in reasons["other_if"].items():
        changed = X.loc[[row]].copy()
        for low, name, sign, at in re.findall(r"(?:([\d.]+) < )?(\w) (<=|>) ([\d.]+)", words):
            assert name != "a"
            changed[name] = float(at) + (0 if low or sign == "<=" else 0.01)
        assert (
            card.predict(changed)[0]
            == reasons["other_prediction"][row]
            != reasons["prediction"][row]
        )


def test_points_and_cuts_can_be_edited_saved_and_replayed(tmp_path):
    X, y = additive(3000)
    card = ScorecardClassifier(3, risk=1, monotone={"b": 1}).fit(X, y)
    editor = st.Editor(card, X, y, held_out=additive(3000, 1))
    before = editor.cost()
    editor.move_cut("a", 0, 80)
    model = editor.set_points("c", 1, 90)
    assert {"a <= 80", "a > 80"} <= set(model.points()["condition"])
    assert editor.cost().held_out > before.held_out + 0.02
    assert editor.cost().training == pytest.approx(st.evaluate(model, X, y)["cost"])
    model.save(tmp_path / "edited.json")
    loaded = st.load(tmp_path / "edited.json")
    assert st.Editor(card.model_, X, y).replay(loaded.edits).describe() == loaded.describe()
    assert loaded.check_export(X)
    with pytest.raises(st.SkewtreeError, match="monotone constraint on 'b'"):
        editor.set_points("b", 0, 500)
    with pytest.raises(st.SkewtreeError, match="no splits"):
        editor.collapse(0)
    editor.undo(), editor.undo()
    assert editor.model is card.model_


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"edges":[', '"edges":[900,', "edges"), ('"up_to":50.0', '"up_to":60.0', "overlap")],
)
def test_a_damaged_card_is_refused(old, new, cause, tmp_path):
    text = model_json(ScorecardClassifier(1).fit(*additive(20_000)).model_).decode()
    (tmp_path / "card.json").write_text(text.replace(old, new, 1))
    with pytest.raises(st.SkewtreeError, match=cause):
        st.load(tmp_path / "card.json")


def test_the_picture_and_the_report_show_the_card(card):
    picture, page = card.to_svg(), card.report(credit(), refits=1, cv=2)
    for item in card.model_.tree.items:
        assert f">{item.bands[0].points}<" in picture
    assert picture.count("data-node") == card.get_n_leaves()
    assert "checking_status" in page
