"""No row differs between `predict`, the rules and any export that can be run."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import sqlglot

import skewtree as st
from skewtree.explanation.merging import groups
from skewtree.export import checking
from skewtree.export.dialects import DIALECTS
from skewtree.model.fitted_model import encode_table, reach
from skewtree.tree.structure import IsMissing, Levels, Linear, Threshold
from tests.data.test_columns import every_kind
from tests.export.awkward import KINDS, MARKUP, RULE_KINDS, chain, grown, induced
from tests.tables import column, plain
from tests.tree.handmade import ROWS, every_condition

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
SEEDS = range(3)
TARGETS = ["python", "onnx", "sqlite", "duckdb", "postgresql", "mysql"]


@pytest.fixture(params=TARGETS)
def check(request):
    target = request.param
    server = request.getfixturevalue(target) if target in ("postgresql", "mysql") else None

    def run(model, X):
        to = target if target in ("python", "onnx") else "sql"
        return model.check_export(X, to, target, connection=server and server.connection)

    run.target = target
    return run


def assert_exact_or_refused(check, model, X):
    if model.tree.spreads and check.target != "python":
        with pytest.raises(st.SkewtreeError, match="spread over several leaves"):
            check(model, X)
    else:
        result = check(model, X)
        assert result.differing == () and result.n_rows == len(X)


@pytest.mark.parametrize("kind", KINDS)
def test_exports_agree_with_predict(check, kind):
    for seed in SEEDS:
        assert_exact_or_refused(check, *grown(kind, seed))


@pytest.mark.parametrize("kind", RULE_KINDS)
def test_a_rule_sets_exports_agree_with_predict(check, kind):
    assert_exact_or_refused(check, *induced(kind))


def test_a_rule_set_with_only_its_default(check):
    X = column([1.0, 2.0])
    assert check(st.baselines.Prism().fit(X, ["a", "a"]).model_, X)


def test_the_awkward_trees_have_every_kind_of_split():
    models = [grown(kind, seed)[0] for kind in KINDS for seed in SEEDS]
    splits = [(model, split) for model in models for split in filter(None, model.tree.splits)]
    assert {type(split.condition) for _, split in splits} == {Threshold, Levels, IsMissing, Linear}
    assert {m.schema.names[c] for m, s in splits for c in s.columns} == set(models[0].schema.names)
    assert any(split.n_branches > 2 for _, split in splits)


def test_depth_100(check):
    model, X = chain()
    assert model.get_depth() == 100
    assert check(model, X)


def test_a_tree_built_by_hand(check):
    assert check(every_condition(), ROWS)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_missing_value_goes_where_training_sent_it(check, sign):
    X = column(sign * np.array([1, 2, 8, 9, np.nan, np.nan]))
    model = plain().fit(X, [1, 1, 0, 0, 1, 1]).model_
    assert model.predict(X[-1:]) == [1]
    assert check(model, X)


def test_extreme_numbers(check):
    values = [-1.7e308, -1e300, -5e-324, 0.0, 5e-324, 1e-300, 0.1, 1e22, 1e23, 1e308, 1.7e308]
    X = column(values + ([] if check.target == "mysql" else [-np.inf, np.inf]))
    model = plain(max_leaves=None).fit(X, X["x"].rank().astype(int) % 2).model_
    assert model.get_n_leaves() == len(X)
    assert check(model, X)


def test_dates_far_from_1970(check):
    X = column(np.array(["1001-01-01", "1969-12-31", "9000-01-01", "9999-12-31"], dtype="M8[us]"))
    model = plain().fit(X, [0, 1, 0, 1]).model_
    cuts = np.array([int(split.condition.value) for split in filter(None, model.tree.splits)])
    near = (cuts[:, None] + np.arange(-40, 41)).ravel().astype("M8[us]")
    assert check(model, pd.concat([X, column(near)]))


def test_nanoseconds_are_exact_or_refused(check):
    X = column(np.array([0, 300, 600, 900], dtype="M8[ns]"))
    model = plain().fit(X, [0, 0, 1, 1]).model_
    if check.target in ("python", "onnx"):
        assert check(model, X)
    else:
        with pytest.raises(st.SkewtreeError, match="whole microseconds"):
            check(model, X)


def test_a_table_without_names(check):
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert check(plain().fit(X, X[:, 1] > X[:, 2]).model_, X)


def test_the_check_finds_a_wrong_export(check, monkeypatch):
    model = every_condition()
    splits = list(model.tree.splits)
    splits[3] = type(splits[3])(IsMissing(0))
    other = dataclasses.replace(model, tree=dataclasses.replace(model.tree, splits=tuple(splits)))
    for name in ("tree_sql", "tree_python", "tree_onnx"):
        made = getattr(checking, name)
        monkeypatch.setattr(checking, name, lambda _, *words, made=made: made(other, *words))
    result = check(model, ROWS)
    assert not result and result.differing == (10,)
    assert "differs from predict on 1 of 11 rows: row 10" in str(result)


@pytest.mark.parametrize("view", ["leaves", "decisions"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_row_meets_one_rule_and_it_gives_the_prediction(kind, view):
    for seed in SEEDS:
        model, X = grown(kind, seed)
        table, rules = encode_table(model, X), groups(model, view)
        every = np.ones(len(X), dtype=bool)
        met = np.array(
            [
                np.all([every, *(c.holds(table) for c in rule.path.values())], axis=0)
                for rule in rules
            ]
        )
        whole = np.delete(np.arange(len(X)), reach(model, X).spread)
        assert (met[:, whole].sum(axis=0) == 1).all()
        fired = met[:, whole].argmax(axis=0)
        assert all(
            leaf in rules[i].leaves for i, leaf in zip(fired, model.apply(X)[whole], strict=True)
        )
        answers = model.rules(view=view)["prediction"].to_numpy()
        assert (answers[fired] == model.predict(X)[whole]).all()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_with_its_names_and_levels_intact(dialect):
    model = next(
        model
        for model in (grown(kind, seed)[0] for kind in ("deep", "multiway") for seed in SEEDS)
        if model.schema.names.index(MARKUP) in model.tree.used_columns
    )
    if dialect == "bigquery":
        with pytest.raises(st.SkewtreeError, match="BigQuery does not allow the name"):
            model.to_sql(dialect=dialect)
        model = plain(nominal="multiway").fit(column(["O'Brien", "b\\", "x\ny"]), [0, 1, 2]).model_
    (query,) = sqlglot.parse(model.to_sql("risk.my loans", dialect), DIALECTS[dialect].key)
    assert [(t.db, t.name) for t in query.find_all(sqlglot.exp.Table)] == [("risk", "my loans")]
    read = {each.name for each in query.find_all(sqlglot.exp.Column) if each.table == "t"}
    read -= {each.alias for each in query.find_all(sqlglot.exp.Alias) if each.alias[:5] == "read "}
    assert read == {"*", *(model.schema.names[i] for i in model.tree.used_columns)}


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql", "mysql"])
def test_a_card_and_its_reasons_on_each_database(connection, dialect):
    X, y = every_kind()
    codes = {name: (f"C{n}", f"It's {name} \\ 100%") for n, name in enumerate(X)}
    for method in (st.ScorecardClassifier(25), st.TreeClassifier()):
        model = method.fit(X, y == y[0])
        assert model.check_export(X, "sql", dialect, connection=connection, reasons=3, codes=codes)
