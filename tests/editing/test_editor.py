from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest

import skewtree as st
from skewtree import DataNotice, Editor, SkewtreeError, TreeClassifier, TreeRegressor
from tests.tables import awkward_table, credit, plain

COST = {"bad": {"good": 5}}
METHODS = {
    "default": lambda: TreeClassifier(max_leaves=8),
    "ratio": lambda: st.presets.imbtree_entropy(max_depth=3),
    "global": lambda: st.presets.imbtree_auc(max_depth=3),
    "semi_global": lambda: plain(criterion="auc_semi_global", max_depth=3),
    "hellinger": lambda: plain(criterion="hellinger", max_leaves=6, nominal="multiway"),
    "c45": lambda: st.presets.c45(max_depth=3, pruning="error_based:0.25,keep"),
    "cart": lambda: st.presets.cart(max_depth=3, pruning="cost_complexity"),
    "most_common": lambda: TreeClassifier(missing="most_common", max_leaves=6),
    "oblique": lambda: TreeClassifier(max_split_columns=2, max_leaves=6),
    "avoid": lambda: TreeClassifier(pruning="avoid", max_leaves=6),
    "regression": lambda: TreeRegressor(max_leaves=6),
}


@pytest.fixture
def editor():
    X, y = credit()
    return Editor(TreeClassifier(max_leaves=8, cost=COST).fit(X, y), X, y)


def same(first, second):
    names = ("counts", "weights", "values", "labels", "gains")
    return first.tree.splits == second.tree.splits and all(
        np.allclose(getattr(first.tree, name), getattr(second.tree, name)) for name in names
    )


def assert_counts_are_true(model, X, y):
    leaves = model.tree.leaves
    table = pd.crosstab(model.apply(X), np.asarray(y)).reindex(leaves, fill_value=0)
    assert table.to_numpy().tolist() == model.tree.counts[leaves].tolist()


@pytest.mark.parametrize("name", METHODS)
def test_regrowing_the_root_gives_the_fit(name):
    X, y = awkward_table(1, 600, 2)
    tree = METHODS[name]().fit(X, y)
    editor = Editor(tree, X, y)
    assert editor.model is tree.model_
    editor.collapse(0)
    assert same(editor.regrow(0), tree.model_)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("seed", range(2))
def test_any_edits_are_saved_replayed_and_priced_as_evaluate_does(name, seed, tmp_path):
    X, y = awkward_table(seed, 500, 2 + seed)
    random, fitted = np.random.default_rng(seed), METHODS[name]().fit(X[:400], y[:400])
    editor = Editor(fitted, X[:400], y[:400], held_out=(X[400:], y[400:]))
    for _ in range(8):
        node, action = random.integers(len(editor.model.tree)), random.integers(4)
        is_leaf = editor.model.tree.splits[node] is None
        if action == 0 and not is_leaf:
            editor.collapse(node)
        elif action == 1 and is_leaf and name != "regression":
            editor.override(node, 1)
        elif found := editor.candidates(node, 4, bool(action % 2), regrow=bool(action < 3)):
            choice = found[random.integers(len(found))]
            assert editor.apply(choice) is choice.preview
    model = editor.model
    if not model.tree.spreads and name != "regression":
        assert_counts_are_true(model, X[:400], y[:400])
    for cost, rows in zip(editor.cost(), (slice(400), slice(400, None)), strict=True):
        assert cost == pytest.approx(st.evaluate(model, X[rows], y[rows])["cost"])
    model.save(tmp_path / "m.json")
    loaded = st.load(tmp_path / "m.json")
    assert (loaded.edits, loaded.overridden) == (model.edits, model.overridden)
    assert same(Editor(fitted.model_, X[:400], y[:400]).replay(loaded.edits), model)


def entropy(y):
    shares = np.bincount(y) / len(y)
    return -sum(p * np.log2(p) for p in shares if p)


def gain(left, y):
    return entropy(y) - left.mean() * entropy(y[left]) - (~left).mean() * entropy(y[~left])


@pytest.mark.parametrize("seed", range(4))
def test_the_best_candidates_are_those_of_trying_every_cut(seed):
    X, y = awkward_table(seed, 300, 3, missing=0.15)
    X = X[["smooth", "tied", "spike"]]
    editor = Editor(plain(cost="equal", max_leaves=2), X, y)
    rows = editor.rows(1)
    every = {}
    for name, values in X.iloc[rows].items():
        lacking = values.isna().to_numpy()
        sides = [lacking, np.zeros(len(rows), dtype=bool)]
        cuts = np.unique(values.dropna())[:-1]
        every[name] = [
            max(gain((values <= c).to_numpy() | s, y[rows]) for s in sides) for c in cuts
        ]
        every[name] += [gain(lacking, y[rows])] if lacking.any() else []
    overall = sorted((g for gains in every.values() for g in gains), reverse=True)
    assert [c.gain for c in editor.candidates(1, 25, False)] == pytest.approx(overall[:25])
    by_column = {c.arguments["column"]: c.gain for c in editor.candidates(1, None)}
    assert by_column == pytest.approx({name: max(gains) for name, gains in every.items()})


@pytest.mark.parametrize("criterion", ["gini", "renyi:3", "twoing", "auc_local", "auc_global"])
def test_a_stated_split_gains_what_the_search_says(criterion):
    X, y = awkward_table(3, 400, 3)
    editor = Editor(plain(criterion=criterion, max_leaves=4), X, y)
    for found in editor.candidates(2, None):
        assert editor.propose(2, **found.arguments).gain == pytest.approx(found.gain)


def test_every_kind_of_column_can_be_split_by_hand():
    X, y = awkward_table(0, 400, 2, missing=0.3)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 7 % 90, "D")
    X.loc[::7, "smooth"] = np.nan
    editor = Editor(plain(max_leaves=1), X, y)
    cases = [
        (("tied", 4.5, 1), X.tied <= 4.5),
        (("colour", ["a", "g"], 1), X.colour.isin(["a", "g"])),
        (("colour", "b", 1), X.colour == "b"),
        (("size", "m", 1), X["size"] <= "m"),
        (("flag", 0.5, 1), ~X.flag.fillna(True)),
        (("day", "2024-02-01"), X.day <= "2024-02-01"),
        (("smooth", None, "alone"), X.smooth.notna()),
        (({"smooth": 2, "tied": -1}, -3, 1), 2 * X.smooth - X.tied <= -3),
    ]
    for arguments, first_branch in cases:
        assert (editor.split(0, *arguments).apply(X) == 1).tolist() == first_branch.tolist()
        assert editor.rows(1).tolist() == np.flatnonzero(first_branch).tolist()
    assert editor.split(0, "colour", [["a"], ["b", "c"], list("defg")]).get_n_leaves() == 3


def test_missing_values_take_the_better_branch_unless_told():
    X = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, None, None]})
    editor = Editor(plain(max_leaves=1), X, [0, 0, 0, 0, 1, 1, 1, 1])
    assert editor.propose(0, "x", 4.5).branches == ["x <= 4.5", "x > 4.5 or missing"]
    assert editor.propose(0, "x", 4.5, 0).branches == ["x <= 4.5 or missing", "x > 4.5"]


def test_moving_a_threshold_keeps_the_splits_below_that_still_divide_rows():
    X = pd.DataFrame({"x": np.arange(40.0), "z": np.arange(40) % 2})
    editor = Editor(plain(max_leaves=1), X, np.arange(40) % 3 == 0)
    editor.split(0, "x", 20), editor.split(1, "x", 10), editor.split(3, "z", 0.5)
    assert editor.split(0, "x", 15, regrow=False).get_n_leaves() == 4
    rules = editor.split(0, "x", 5, regrow=False).rules()["rule"].tolist()
    assert rules == ["x <= 5 and z <= 0.5 *", "x <= 5 and z > 0.5", "x > 5 *"]


def test_a_lock_survives_regrowth_and_refuses_other_edits(editor, tmp_path):
    editor.split(0, "age", 30)
    locked = editor.split(1, "duration", 24).tree.splits[:2]
    editor.lock(1)
    for refused in (lambda: editor.collapse(0), lambda: editor.split(1, "age", 25)):
        with pytest.raises(SkewtreeError, match="locked node 1"):
            refused()
    model = editor.regrow(0, max_leaves=12)
    assert model.tree.splits[:2] == locked and model.get_n_leaves() == 12
    model.save(tmp_path / "m.json")
    again = Editor(st.load(tmp_path / "m.json"), *credit())
    with pytest.raises(SkewtreeError, match="locked"):
        again.collapse(1)
    again.unlock(1)
    assert again.regrow(0).tree.splits[0] != locked[0]


@pytest.mark.parametrize(
    "pruning", ["leafcut", "pessimistic", "error_based", "cost_complexity", "reduced_error", "mdl"]
)
def test_pruning_and_the_budget_leave_a_persons_split_alone(pruning):
    X, y = credit()
    editor = Editor(TreeClassifier(pruning=pruning, max_leaves=4, guard=False), X, y)
    model = editor.split(0, "age", 74)  # two rows on one side
    assert model.rules()["rule"].iloc[-1] == "age > 74" and model.get_n_leaves() <= 4
    assert_counts_are_true(model, X, y)


def test_an_override_reaches_every_view_and_can_be_taken_back(editor):
    X, before = credit()[0], editor.model
    leaf = int(before.tree.leaves[0])
    other = ({"bad", "good"} - {before.node_predictions[leaf]}).pop()
    model, rows = editor.override(leaf, other), editor.rows(leaf)
    assert (
        set(model.predict(X.iloc[rows])) == set(model.explain(X.iloc[rows]).prediction) == {other}
    )
    assert model.check_export(X, "sql") and model.check_export(X, "python")
    assert np.array_equal(model.predict_proba(X), before.predict_proba(X))
    assert f"A person set the decision of leaf {leaf} to {other}" in model.describe()
    assert editor.cost().training > editor.cost(before).training
    assert same(editor.override(leaf, None), before)


def test_undo_and_redo_walk_the_edits_and_a_new_edit_ends_the_redo(editor):
    first, second, third = editor.model, editor.collapse(1), editor.lock(0)
    assert [editor.undo(), editor.undo(), editor.redo()] == [second, first, second]
    assert editor.undone == third.edits[1:]
    editor.collapse(0)
    with pytest.raises(SkewtreeError, match="no edit to redo"):
        editor.redo()


def test_an_automatic_tree_changes_only_where_it_is_edited():
    X, y = credit()
    tree = st.AutoTreeClassifier(8, cost=COST).fit(X, y)
    editor = Editor(tree, X, y)
    elsewhere = X.iloc[editor.rows(2)]
    model = editor.split(1, "age", 30)
    assert np.array_equal(model.predict_proba(elsewhere), tree.predict_proba(elsewhere))
    assert np.array_equal(model.predict(elsewhere), tree.predict(elsewhere))
    assert_counts_are_true(model, X, y)
    with pytest.raises(SkewtreeError, match="edits"):
        model.with_leaves(4)


def test_a_recall_floor_is_set_again_for_the_edited_tree():
    X, y = credit()
    model = Editor(TreeClassifier(decision="recall:bad,0.9"), X, y).split(0, "age", 30)
    assert (model.predict(X)[y == "bad"] == "bad").mean() >= 0.9
    assert "held-out" not in model.describe()  # the folds would share the edited splits


def test_a_locked_leaf_keeps_its_decision_when_the_rule_is_set_again():
    X, y = credit()
    editor = Editor(TreeClassifier(max_leaves=12, decision="tuned"), X, y)
    for leaf in editor.model.tree.leaves:
        if not set(editor.rows(leaf)) & set(editor.rows(1)):
            editor.lock(leaf)
    rows, before = X.iloc[editor.rows(2)], editor.model
    assert editor.collapse(1).overridden
    assert editor.model.predict(rows).tolist() == before.predict(rows).tolist()


def test_weights_row_costs_and_test_costs_count():
    X, y = credit()
    weights = np.arange(len(y)) % 3
    costs = {"bad": (y == "good") * 100.0, "good": (y == "bad") * X["credit_amount"] / 5}
    tree = TreeClassifier(test_costs={"age": 3, "duration": 1}).fit(X, y, weights, costs)
    editor = Editor(tree, X, y, weights, costs)
    model = editor.split(0, "age", 30)
    expected = st.evaluate(model, X, y, sample_weight=weights, row_costs=costs)
    assert editor.cost().training == pytest.approx(expected["cost"])
    assert editor.constant_cost().training == pytest.approx(expected["constant_cost"])
    assert editor.rows(1).tolist() == np.flatnonzero((X.age <= 30) & (weights > 0)).tolist()
    with pytest.raises(SkewtreeError, match="per-row costs"):
        Editor(tree, X, y)


def test_on_other_rows_the_tree_is_counted_again_and_learns_their_levels():
    X, y = credit()
    seen = X.purpose != X.purpose[0]
    tree = TreeClassifier(cost=COST).fit(X[seen], y[seen])
    with pytest.warns(DataNotice, match="counted again"):
        editor = Editor(tree.model_, pl.from_pandas(X[X.columns[::-1]].assign(extra=1)), y)
    with pytest.warns(DataNotice, match="never saw"):
        assert editor.model.apply(X).tolist() == tree.apply(X).tolist()
    assert_counts_are_true(editor.split(0, "purpose", X.purpose[0]), X, y)


def test_an_edit_cannot_break_a_monotone_constraint():
    X = pd.DataFrame({"x": np.arange(60.0)})
    y = (X.x >= 30) ^ (X.x < 5)
    editor = Editor(plain(monotone={"x": 1}, risk=True, max_leaves=2), X, y)
    with pytest.raises(SkewtreeError, match="monotone constraint on 'x'"):
        editor.split(1, "x", 4.5)


def test_the_distribution_counts_each_class_along_a_column():
    X, y = awkward_table(0, 500, 2, missing=0.3)
    editor = Editor(TreeClassifier(max_leaves=2), X, y)
    own, labels = X.iloc[editor.rows(1)], y[editor.rows(1)]
    for name in ("smooth", "tied", "spike"):
        frame = editor.distribution(1, name)
        ends = pairwise([-np.inf, *frame["up_to"].dropna()])
        inside = [own[name].between(low, high, "right") for low, high in ends]
        inside += [own[name].isna()] * bool(own[name].isna().any())
        assert frame["n_1"].tolist() == [labels[rows].sum() for rows in inside]
        assert frame["rows"].sum() == len(own)
    frame = editor.distribution(1, "colour").dropna().set_index("level")
    assert frame["rows"].to_dict() == own.colour.value_counts().to_dict()


def test_a_report_does_not_pass_off_a_refit_as_the_edited_tree(editor):
    with pytest.warns(DataNotice, match="would not repeat that"):
        page = editor.split(0, "age", 30).report(train=credit())
    assert "Split node 0 by age &lt;= 30" in page and "Confusion matrix" not in page


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda e: e.collapse(99), "no node 99"),
        (lambda e: e.collapse(len(e.model.tree) - 1), "leaf already"),
        (lambda e: e.split(0, "agee", 3), "Did you mean 'age'"),
        (lambda e: e.split(0, "age", 300), "without rows"),
        (lambda e: e.split(0, "age", "old"), "finite number"),
        (lambda e: e.split(0, "age", 30, 2), "branch from 0 to 1"),
        (lambda e: e.split(0, "purpose", "yacht"), "no level 'yacht'"),
        (lambda e: e.split(0, "purpose", []), "needs a level"),
        (lambda e: e.split(0, "housing", [["own"], ["own"]]), "twice"),
        (lambda e: e.split(0, "housing", [["own"], ["rent"]]), "leave out"),
        (lambda e: e.split(0, {"purpose": 1}, 3), "numeric columns"),
        (lambda e: e.split(1, "age", 30, regrow=[0]), "shares rows"),
        (lambda e: e.override(0, "bad"), "Only a leaf"),
        (lambda e: e.override(len(e.model.tree) - 1, "bda"), "classes are"),
        (lambda e: e.unlock(0), "not locked"),
        (lambda e: e.undo(), "no edit"),
        (lambda e: e.apply(Editor(e.model, *credit()).lock(1)), "not a candidate"),
        (lambda e: Editor(e.model, credit()[0], np.arange(1000) % 2), "classes are 0, 1"),
        (lambda e: Editor(e.model, credit()[0].iloc[:, 1:], credit()[1]), "lacks columns"),
        (lambda e: Editor("model.json", *credit()), "can be edited, not str"),
        (lambda e: Editor(st.baselines.OneR().fit(*credit()).model_, *credit()), "not one_r"),
    ],
)
def test_a_refused_edit_names_its_cause_and_changes_nothing(editor, edit, message):
    before = editor.model
    with pytest.raises(SkewtreeError, match=message):
        edit(editor)
    assert editor.model is before


def test_parts_keep_each_class_in_its_shares_and_some_of_each_for_training():
    y = pd.Series(["a"] * 80 + ["b"] * 20 + ["c"] + [None] * 2)
    parts = st.split_rows(y, 0.25, 0.1)
    assert [y[part].value_counts().to_dict() for part in parts] == [
        {"a": 52, "b": 13, "c": 1},
        {"a": 20, "b": 5},
        {"a": 8, "b": 2},
    ]
    assert [len(part) for part in st.split_rows(np.arange(1000) / 7, 0.2, 0.1)] == [700, 200, 100]
