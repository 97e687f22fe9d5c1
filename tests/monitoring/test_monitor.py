import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.monitoring.populations import applicants
from tests.tables import awkward_table, column, page_text, plain

COST = {"bad": {"good": 8}}
RELEASED = Path(__file__).parents[1] / "model" / "released"


def drawn(seed, n_rows, **changes):
    return applicants(np.random.default_rng(seed), n_rows, **changes)


@pytest.fixture(scope="module")
def tree():
    return st.TreeClassifier(cost=COST, max_leaves=12).fit(*drawn(0, 6000))


def psi(new, old):
    return float(((new - old) * np.log(new / old)).sum())


def test_the_index_is_the_textbooks_over_leaves_and_levels(tree):
    training, X = drawn(0, 6000)[0], drawn(1, 4000, shift=0.5)[0]
    X.loc[:999, "home"] = "rent"
    found = st.monitor(tree, X).table.iloc[0]
    for name, of in (("psi", tree.apply), ("psi_home", lambda rows: rows["home"])):
        shares = (pd.Series(of(each)).value_counts(normalize=True) for each in (X, training))
        assert found[name] == pytest.approx(psi(*shares), rel=1e-4)
    edges = np.nextafter([-np.inf, *tree.model_.reference.columns[0].edges, np.inf], np.inf)
    new, old = (np.histogram(each["income"], edges)[0] / len(each) for each in (X, training))
    assert old == pytest.approx(0.1, abs=0.01)
    assert found["psi_income"] == pytest.approx(psi(new, old), rel=1e-4)
    assert found["share_bad"] == pytest.approx((tree.predict(X) == "bad").mean())


@pytest.mark.parametrize(
    "estimator",
    [
        st.TreeClassifier(max_leaves=60, guard=False),
        st.TreeClassifier(missing="fractional"),
        st.presets.cart(),
        st.AutoTreeClassifier(max_leaves=4),
        st.ScorecardClassifier(4),
        st.TreeRegressor(),
        st.baselines.TreeRules(),
        st.baselines.ResampledTree(),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_training_rows_have_not_moved(estimator, tmp_path):
    X, y = awkward_table(3, 500, 2)
    X = X[["smooth", "tied"]].fillna(0) if "Resampled" in repr(estimator) else X
    estimator.fit(X, y).save(tmp_path / "model.json")
    result = st.monitor(st.load(tmp_path / "model.json"), X, y)
    assert result.table.filter(like="psi").to_numpy() == pytest.approx(0, abs=1e-6)
    assert len(result.columns) == len(estimator.model_.tree.used_columns) and not result.alarm
    assert result.table["cost"].item() == pytest.approx(st.evaluate(estimator, X, y)["cost"])
    assert "nan" not in page_text(result.to_html()).split()


@pytest.mark.parametrize("roles", ["none", "sample_weight", "counts", "row_costs"])
def test_each_period_has_evaluates_figures_on_its_known_outcomes(roles, tree):
    X, y = drawn(2, 3000)
    months, sizes = np.repeat([1, 2, 3], 1000), np.resize([1, 2, 5], 3000)
    costs = pd.DataFrame({"bad": 1.0 * (y == "good"), "good": sizes * 4.0 * (y == "bad")})
    given = {} if roles == "none" else {roles: costs if roles == "row_costs" else sizes}
    result = st.monitor(tree, X, y.where(X.index < 1500), months, **given)
    for month, rows in ((1, slice(0, 1000)), (2, slice(1000, 1500))):
        own = {name: each[rows] for name, each in given.items()}
        expected, found = st.evaluate(tree, X[rows], y[rows], **own), result.table.loc[month]
        assert [found["cost"], found["auc"]] == pytest.approx([expected["cost"], expected["auc"]])
        gains, leaves = expected.gains(), result.leaves.loc[month]
        rate = gains["event_rate"] @ np.diff(gains["cumulative_share"], prepend=0)
        assert leaves["actual"].sum() / found["outcomes"] == pytest.approx(rate)
    assert result.table.loc[3, "outcomes"] == 0 and np.isnan(result.table.loc[3, "auc"])
    if not given:
        assert result.table.loc[1, "expected"] == pytest.approx(
            tree.predict_proba(X[:1000])[:, 0].sum()
        )


@pytest.mark.parametrize("n_training", [150, 3000])
@pytest.mark.parametrize(("n_periods", "size"), [(1, 12), (12, 40), (3, 5000)])
def test_an_unchanged_population_rarely_raises_an_alarm(n_training, n_periods, size):
    """Even for an overgrown tree, and with no floor under the PSI."""
    random, alarms = np.random.default_rng(size), []
    for _ in range(40):
        tree = plain(max_leaves=25).fit(*applicants(random, n_training))
        X, y = applicants(random, n_periods * size)
        alarms.append(st.monitor(tree, X, y, np.arange(len(y)) // size, psi_limit=0).alarm)
    assert np.mean(alarms) <= 0.05


def test_it_says_what_moved_and_when(tree):
    parts = [drawn(3, 800)[0], drawn(4, 800, shift=0.6)[0], drawn(5, 800)[0], drawn(6, 800)[0]]
    parts[2].loc[:199, "home"], parts[3]["debts"] = "boat", np.nan
    dates = np.repeat(["2024-11-30", "2024-12-01", "2025-01-31", "2025-02-15"], 800)
    result = st.monitor(tree, pd.concat(parts, ignore_index=True).assign(date=dates), by="date")
    assert result.table["alarm"].tolist() == [False, True, True, True]
    raised = result.columns[result.columns["alarm"]].index.tolist()
    assert raised == [("2024-12", "income"), ("2025-01", "home"), ("2025-02", "debts")]
    assert result.columns.loc[("2025-01", "home"), "unseen"] == 0.25
    assert result.table.loc["2025-02", "missing_debts"] == 1
    assert "debts shifted in 2025-02" in result.findings[0]
    assert "where debts is missing went from 10% to 100%" in result.findings[0]
    assert "never saw, such as 'boat', went from 0% to 25%" in result.summary()


def test_outcomes_raise_an_alarm_though_the_rows_look_the_same(tree):
    X, y = drawn(7, 3000, odds=2)
    assert not st.monitor(tree, X).alarm
    assert "outcomes were not as expected" in st.monitor(tree, X, y).findings[0]
    shuffled = drawn(8, 3000)[1]  # the same rate, of which the leaves say nothing
    assert "outcomes by leaf were not" in st.monitor(tree, X, shuffled).findings[0]


@pytest.mark.filterwarnings("ignore:Levels that training never saw")
@pytest.mark.parametrize("method", [st.AutoTreeClassifier, st.ScorecardClassifier])
def test_actions_have_shares_and_a_capacity_to_keep(method):
    prices = {
        "bad": {"pass": 9, "refer": 1, "stop": 0},
        "good": {"pass": 0, "refer": 0.3, "stop": 2},
    }
    model = method(cost=prices, actions=["pass", "refer", "stop"], capacity={"refer": 0.1})
    model.fit(*drawn(0, 3000))
    X, y = drawn(1, 3000)
    result, expected = st.monitor(model, X, y), st.evaluate(model, X, y)
    referred = model.predict(X) == "refer"
    assert result.table["share_refer"].item() == pytest.approx(referred.mean()) and not result.alarm
    assert result.table["cost"].item() == pytest.approx(expected["cost"])
    by_row = pd.DataFrame(prices).T.loc[y].reset_index(drop=True)
    assert st.monitor(model, X, y, row_costs=2 * by_row).table["cost"].item() == pytest.approx(
        2 * expected["cost"]
    )
    assert result.table["constant_cost"].item() == pytest.approx(expected["constant_cost"])
    crowded = st.monitor(model, pd.concat([X, *[X[referred]] * 2]), psi_limit=9)
    assert "refer went over its capacity" in crowded.findings[0] and "refer" in crowded.to_html()


def test_a_shift_too_small_to_matter_is_no_alarm_however_sure(tree):
    X = drawn(9, 100_000, shift=0.15)[0]
    assert not st.monitor(tree, X).alarm and st.monitor(tree, X, psi_limit=0.01).alarm


@pytest.mark.parametrize(
    ("period", "names"),
    [
        ("day", ["1969-12-31", "2023-12-31", "2024-01-01", "2024-01-07"]),
        ("week", ["1969-12-29", "2023-12-25", "2024-01-01"]),
        ("quarter", ["1969-Q4", "2023-Q4", "2024-Q1"]),
        ("year", ["1969", "2023", "2024"]),
    ],
)
def test_periods(period, names, tree):
    text = ["2024-01-07 23:59", None, "1969-12-31 12:00", "2024-01-01 00:00", "2023-12-31 23:59"]
    for by in (text, pd.to_datetime(pd.Series(text))):
        found = st.monitor(tree, drawn(0, 5)[0], by=by, period=period).table
        assert found.index.tolist() == [*names, "(missing)"]


def test_weights_that_undid_a_sampling_give_the_population():
    X, y = drawn(10, 30_000)
    kept = (y == "bad") | (X.index % 10 == 0)
    tree = st.TreeClassifier().fit(X[kept], y[kept], np.where(y[kept] == "bad", 1, 10))
    with pytest.warns(st.DataNotice, match="fitted with weights"):
        assert not st.monitor(tree, *drawn(11, 20_000)).alarm


def test_the_reference_follows_resizing_and_editing():
    X, y = drawn(12, 800)
    X["unused"] = np.arange(800) % 7
    model = st.AutoTreeClassifier(max_leaves=6).fit(X, y).model_
    editor = st.Editor(model, X, y)
    editor.split(0, "unused", 3)
    for each in (model.with_leaves(2), model.with_leaves(6), editor.model):
        assert st.monitor(each, X).columns["psi"].tolist() == pytest.approx(
            [0] * len(each.tree.used_columns), abs=0.01
        )
    assert st.monitor(editor.model, X.assign(unused=X["unused"] % 4)).table["psi_unused"].item() > 1


def test_a_format_1_model_is_monitored_by_its_leaves():
    model, rows = st.load(RELEASED / "1/automatic.json"), st.read_table(RELEASED / "rows.csv")
    with pytest.warns(st.DataNotice, match="only its leaves are compared"):
        result = st.monitor(model, rows)
    assert result.columns["psi"].isna().all() and result.table["psi"].item() > 0
    assert "Fit it again" in result.to_html()


def test_a_strict_model_counts_new_levels_and_names_stay_text():
    X = pd.DataFrame({"<b>$x^$": ["_a", "$\\b$"] * 50})
    tree = plain(unseen="error").fit(X, ["<i>", "_n$o$"] * 50)
    result = st.monitor(tree, X.replace("_a", "<script>"), by=["$\\q$"] * 50 + ["z"] * 50)
    assert result.columns["unseen"].tolist() == [0.5, 0.5]
    assert "<script>" not in result.to_html() and "<script>" in page_text(result.to_html())


@pytest.mark.parametrize("field", [{"shares": [1.0]}, {"column": "y"}, {"edges": [2.0, 1.0]}])
def test_a_damaged_reference_is_refused(field, tmp_path):
    plain().fit(column([1, 2, 3]), [0, 1, 1]).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["reference"]["columns"][0] |= field
    path.write_text(json.dumps(document))
    with pytest.raises(st.SkewtreeError, match="damaged: the reference"):
        st.load(path)


def test_bad_arguments(tree):
    X, y = drawn(0, 50)
    for arguments, options, message in [
        ((st.TreeClassifier(), X), {}, "fitted skewtree model"),
        ((tree, X[:0]), {}, "no rows"),
        ((tree, X, y.replace("bad", "pending")), {}, "has 'pending'"),
        ((tree, X), {"by": "when"}, "which the table lacks"),
        ((tree, X), {"by": X["home"][::-1]}, "X and by have"),
        ((tree, X), {"period": "fortnight"}, "period must be"),
        ((tree, X), {"psi_limit": -1}, "psi_limit"),
    ]:
        with pytest.raises(st.SkewtreeError, match=message):
            st.monitor(*arguments, **options)
