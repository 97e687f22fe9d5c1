"""Actions, capacities, budgets, floors and queues, for the tree, the card and the greedy tree."""

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.tables import awkward_table, credit

PRICES = {
    "bad": {"approve": 5, "refer": 0.6, "decline": 0},
    "good": {"approve": 0, "refer": 0.3, "decline": 1},
}
POLICY = {"cost": PRICES, "actions": ["approve", "refer", "decline"]}
METHODS = [st.AutoTreeClassifier, st.ScorecardClassifier, st.TreeClassifier]
each_method = pytest.mark.parametrize("method", METHODS)


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 4)).round(2), columns=list("abcd"))
    is_bad = random.logistic(size=n_rows) < 2 * X.a + X.b - 1.5
    return X, pd.Series(np.where(is_bad, "bad", "good"))


X, Y = loans(4000)
NEW = loans(20_000, 1)


@each_method
def test_actions_are_predicted_priced_saved_and_exported(method, tmp_path):
    fitted = method(**POLICY).fit(X, Y)
    fitted.save(tmp_path / "model.json")
    model = st.load(tmp_path / "model.json")
    actions, matrix = model.predict(NEW[0]), pd.DataFrame(PRICES).T
    assert set(actions) == set(POLICY["actions"])
    expected = model.predict_proba(NEW[0]) @ matrix.to_numpy()
    assert actions.tolist() == matrix.columns[expected.argmin(axis=1)].tolist()
    result = st.evaluate(model, *NEW)
    table = pd.crosstab(NEW[1], actions)[POLICY["actions"]]
    assert result.confusion.to_numpy().tolist() == table.to_numpy().tolist()
    assert result["cost"] == pytest.approx((table * matrix).sum().sum() / 20_000)
    assert (result.constant, result["saving"] > 0.02) == ("refer", True)
    assert "Truth against action" in result.summary()
    assert "refer is cheapest where P(bad) is between 0.0638 and 0.538." in model.describe()
    assert all(model.check_export(X[:300], to) for to in ("sql", "python", "onnx"))
    assert ">refer<" in model.to_svg()
    assert st.cross_validate(model, X, Y, cv=2)["cost"] == pytest.approx(result["cost"], abs=0.03)
    assert "refer" in model.report((X, Y), NEW, refits=1)
    assert 0.7 < fitted.score(*NEW) < 1


def test_the_search_finds_the_leaves_worth_referring():
    ours = st.AutoTreeClassifier(**POLICY).fit(X, Y)
    two_way = st.AutoTreeClassifier(cost={"bad": {"good": 5}}).fit(X, Y)
    matrix = pd.DataFrame(PRICES).T.to_numpy()
    laid_over = (two_way.predict_proba(NEW[0]) @ matrix).argmin(axis=1)
    cost = matrix[1 * (NEW[1] == "good"), laid_over].mean()
    assert st.evaluate(ours, *NEW)["cost"] < cost - 0.003


@each_method
def test_row_costs_price_actions(method):
    amount, bad = np.exp(X.c), Y == "bad"
    row_costs = {"approve": 3 * amount * bad, "refer": 0.4 + 0 * amount, "decline": 1.0 * ~bad}
    fitted = method(actions=POLICY["actions"]).fit(X, Y, row_costs=row_costs)
    own = pd.DataFrame(row_costs)
    cost = own.to_numpy()[np.arange(4000), own.columns.get_indexer(fitted.predict(X))].mean()
    assert st.evaluate(fitted, X, Y, row_costs=row_costs)["cost"] == pytest.approx(cost)
    assert cost < 0.9 * own.mean().min()
    assert st.cross_validate(fitted, X, Y, row_costs=row_costs, cv=2)["saving"] > 0


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"cost": PRICES}, "names the label 'approve'"),
        ({"actions": ["approve", "refer"]}, "Actions need prices"),
        (POLICY | {"cost": PRICES | {"good": {"approve": 0}}}, r"lacks \('good', 'refer'\)"),
        (POLICY | {"capacity": {"review": 0.1}}, "the actions are"),
        (POLICY | {"capacity": {"refer": 200}}, "share from 0 to 1"),
        (POLICY | {"capacity": dict.fromkeys(POLICY["actions"], 0.5)}, "Leave one free"),
        (POLICY | {"decision": "tuned"}, "actions cannot be used with decision"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(given, cause):
    with pytest.raises(st.SkewtreeError, match=cause):
        st.AutoTreeClassifier(**given).fit(X[:200], Y[:200])


def test_an_action_that_can_never_win_gets_a_notice():
    dear = {truth: own | {"refer": 0.9} for truth, own in PRICES.items()}
    with pytest.warns(st.DataNotice, match="'refer' is never the cheapest"):
        st.TreeClassifier(**POLICY | {"cost": dear}).fit(X, Y)


@each_method
@pytest.mark.parametrize("share", [0.02, 0.1])
def test_a_capacity_is_kept_and_used(method, share):
    model = method(**POLICY, capacity={"refer": share}).fit(X, Y).model_
    assert 0.9 * share <= np.mean(model.predict(X) == "refer") <= share
    error = np.sqrt(share * (1 / 4000 + 1 / 20_000))
    assert np.mean(model.predict(NEW[0]) == "refer") == pytest.approx(
        share, abs=0.1 * share + 3 * error
    )
    assert model.is_scorecard or model.get_n_leaves() <= 16
    assert st.evaluate(model, *NEW).constant == "decline"  # since not everyone can be referred
    for tree, _ in model.other_sizes:
        assert tree.counts[tree.leaves][tree.labels[tree.leaves] == 1].sum() <= share * 4000


def test_a_capacity_holds_after_an_edit_and_with_three_classes():
    editor = st.Editor(st.AutoTreeClassifier(**POLICY, capacity={"refer": 0.1}), X, Y)
    assert 0 < np.mean(editor.split(0, "b", 0).predict(X) == "refer") <= 0.1
    rows, classes = awkward_table(0, 900, 3)
    predicted = st.AutoTreeClassifier(capacity={2: 0.05}).fit(rows, classes).predict(rows)
    assert 0.04 <= np.mean(predicted == 2) <= 0.05


@each_method
@pytest.mark.parametrize("share", [0.01, 0.05])
def test_a_budget_is_spent_on_the_likeliest_rows(method, share):
    model = method(decision=f"budget:bad,{share}").fit(X, Y).model_
    assert 0.9 * share <= np.mean(model.predict(X) == "bad") <= share
    flagged = model.predict(NEW[0]) == "bad"
    assert (NEW[1][flagged] == "bad").mean() > 0.85
    assert (flagged == (model.predict_proba(NEW[0])[:, 0] >= model.rule.threshold)).all()


@each_method
def test_a_floor_that_the_cheapest_decisions_meet_changes_nothing_for_the_worse(method):
    costs = [
        st.evaluate(method(cost={"bad": {"good": 5}}, decision=decision).fit(X, Y), *NEW)["cost"]
        for decision in ("min_cost", "recall:bad,0.3")
    ]
    assert costs[1] < costs[0] + 0.02


@each_method
def test_a_floor_buys_no_test_that_costs_more_than_flagging_everyone(method):
    prices = {"cost": {"bad": {"good": 5}}, "test_costs": dict.fromkeys(X, 0.7)}
    model = method(decision="recall:bad,0.99", **prices).fit(X[:600], Y[:600]).model_
    assert (model.tree.used_columns, set(model.predict(X))) == ((), {"bad"})


def test_a_floor_with_a_confidence_holds_that_often():
    recalls = {}
    for decision in ("recall:bad,0.8", "recall:bad,0.8,confidence=0.9"):
        trees = [
            st.TreeClassifier(cost="equal", decision=decision).fit(*loans(600, s))
            for s in range(2, 32)
        ]
        recalls[decision] = [np.mean(t.predict(NEW[0])[NEW[1] == "bad"] == "bad") for t in trees]
    plain, sure = (np.mean(np.array(each) >= 0.8) for each in recalls.values())
    assert plain < sure >= 0.86
    assert "sure that the floor holds on new rows" in trees[0].describe()
    assert trees[0].model_.recipe.parameters["decision"] == decision
    with pytest.raises(st.SkewtreeError, match="that takes 299"):
        st.TreeClassifier(decision="recall:bad,0.99,confidence=0.95").fit(X[:300], Y[:300])


def test_tests_that_do_not_pay_are_dropped_or_pointed_out():
    prices = {"cost": {"bad": {"good": 2}}, "test_costs": dict.fromkeys(X, 3)}
    for method in METHODS:
        assert method(**prices).fit(X, Y).model_.tree.used_columns == ()
    with pytest.warns(st.DataNotice, match="keep tests that do not pay"):
        st.presets.c45(**prices).fit(X, Y)


@each_method
def test_a_queue_has_the_rows_that_save_most(method):
    X, y = credit()
    model, amount = (
        method(**POLICY, capacity={"refer": 0.1}).fit(X, y).model_,
        X["credit_amount"] / 3000,
    )
    queue, p = model.queue(X, 37, amount=amount), model.predict_proba(X)[:, 0]
    refer = 0.6 * amount * p + 0.3 * (1 - p)
    saving = np.minimum(5 * amount * p, 1 - p) - refer
    assert queue["saving"].to_numpy() == pytest.approx(np.sort(saving)[::-1][:37])
    assert queue["rank"].tolist() == list(range(1, 38))
    own = {"bad": {"approve": 5 * amount, "refer": 0.6 * amount}}
    assert model.queue(X, 37, prices=own)["row"].tolist() == queue["row"].tolist()
    tied = model.queue(X, 60)
    assert all(
        each.is_monotonic_increasing
        for _, each in tied.groupby([k for k in ("saving", "total") if k in tied])["row"]
    )


@pytest.mark.parametrize("share", [0.01, 0.05, 0.1])
def test_a_small_noisy_table_uses_its_budget(share):
    X, y = credit()
    flagged = st.AutoTreeClassifier(decision=f"budget:bad,{share}").fit(X, y).predict(X) == "bad"
    assert 0.9 * share <= flagged.mean() <= share
    assert (y[flagged] == "bad").mean() > 0.6


def test_a_tree_that_only_fills_its_budget_has_every_size():
    X, y = credit()
    tree = st.AutoTreeClassifier(decision="budget:bad,0.01").fit(X[["duration", "age"]], y)
    sizes = tree.tradeoff()
    assert sizes["leaves"].iloc[0] == 1 < tree.get_n_leaves()
    assert sizes["held_out_cost"].notna().all()


@pytest.mark.parametrize("method", [st.AutoTreeClassifier, st.ScorecardClassifier])
def test_a_budget_far_below_the_sure_cases_is_used(method):
    y = np.where(X.a + X.b + X.c / 2 > 1.5, "bad", "good")
    flagged = method(decision="budget:bad,0.01").fit(X, y).predict(X) == "bad"
    assert 0.009 <= flagged.mean() <= 0.01
    assert (y[flagged] == "bad").all()
