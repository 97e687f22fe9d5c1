import io
import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import skewtree as st
from skewtree.baselines import NaiveBayes, OneR
from skewtree.methods import SHORT_LIST
from skewtree.runtime.threads import thread_count
from tests.tables import EXAMPLE, credit

COST = {"bad": {"good": 5}}


class Broken(DummyClassifier):
    def fit(self, X, y):
        raise RuntimeError("no luck\nand a long story")


class Deadly(DummyClassifier):
    def fit(self, X, y):
        os._exit(1)


@pytest.fixture(scope="module")
def compared():
    methods = {
        "tree": st.TreeClassifier(),
        "$x^$": "one_r",
        "=bayes()": NaiveBayes(),
        "broken": Broken(),
    }
    return st.compare(methods, *credit(), cost=COST, n_jobs=1)


def test_each_line_is_what_cross_validate_gives(compared):
    table = compared.table.set_index("method")
    for name, kind in {"tree": st.TreeClassifier, "$x^$": OneR, "=bayes()": NaiveBayes}.items():
        alone = st.cross_validate(kind(cost=COST), *credit())
        figures = ["cost", "auc", "kappa"]
        assert table.loc[name, figures].tolist() == pytest.approx([alone[each] for each in figures])
        assert table.loc[name, "size"] == alone["leaves"] or kind is NaiveBayes
    assert table["cost"].dropna().is_monotonic_increasing and compared.best == table.index[0]
    assert (table["seconds"].dropna() > 0).all()
    assert table["unit"].dropna().sort_values().tolist() == ["leaves", "rules", "weights"]


def test_the_interval_is_nadeau_and_bengios(compared):
    best, line = compared.evaluations[compared.best], compared.table.iloc[1]
    gaps = compared.evaluations[line["method"]].folds["cost"] - best.folds["cost"]
    reach = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + 200 / 800) * gaps.var())
    assert [line["low"], line["high"]] == pytest.approx([gaps.mean() - reach, gaps.mean() + reach])


def test_one_holdout_is_paired_by_rows():
    X, y = credit()
    split = np.arange(700), np.arange(700, 1000)
    models = [kind(cost="equal") for kind in (NaiveBayes, OneR)]
    line = st.compare(models, X, y, cv=[split], n_jobs=1).table.iloc[1]
    wrong = [1.0 * (each.fit(X[:700], y[:700]).predict(X[700:]) != y[700:]) for each in models]
    expected = stats.ttest_rel(wrong[1], wrong[0]).confidence_interval()
    assert [line["low"], line["high"]] == pytest.approx(list(expected))


def test_a_failure_is_listed_and_the_rest_are_kept(compared):
    assert compared.failures == {"broken": "RuntimeError: no luck"}
    assert compared.table["method"].iloc[-1] == "broken" and len(compared.evaluations) == 3
    assert "broken failed: RuntimeError: no luck" in str(compared)
    assert "The cheapest tree, tree, is" in str(compared) and "(always bad)" in str(compared)


@pytest.mark.skipif(thread_count(2) < 2, reason="with one core, the crash would be of this process")
def test_processes_give_the_same_and_survive_a_crash(compared):
    methods = {"deadly": Deadly(), "=bayes()": NaiveBayes()}
    parallel = st.compare(methods, *credit(), cost=COST, n_jobs=2)
    assert "process died" in parallel.failures["deadly"]
    assert parallel.evaluations["=bayes()"].overall.equals(compared.evaluations["=bayes()"].overall)


def test_the_table_and_the_plot_are_saved(compared, tmp_path):
    with pytest.warns(st.DataNotice, match="formula"):
        compared.save(tmp_path / "table.csv")
    saved = pd.read_csv(tmp_path / "table.csv")
    assert "'=bayes()" in saved["method"].tolist()
    assert saved["cost"].to_numpy() == pytest.approx(compared.table["cost"].to_numpy(), nan_ok=True)
    compared.save(tmp_path / "table.xlsx")
    compared.save(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_other_libraries_classifiers_get_numbers_if_they_need_them():
    X, y = credit()
    methods = [
        DecisionTreeClassifier(max_depth=2),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ]
    found = st.compare([*methods, "tree", "tree"], X, y, cv=2, n_jobs=1)
    sizes = found.table.set_index("method")["size"]
    assert set(sizes.index) == {"DecisionTreeClassifier", "LogisticRegression", "tree", "tree 2"}
    assert sizes["DecisionTreeClassifier"] == 4
    assert [note.split(":")[0].split(",")[0] for note in found.notes] == [
        "Deciding without the costs",
        "Given the columns as numbers",
    ]


def test_weights_row_costs_and_groups_reach_every_method():
    X, y = credit()
    prices = {"good": X["credit_amount"] * (y == "bad"), "bad": 400.0 * (y == "good")}
    given = {"row_costs": prices, "sample_weight": X.index % 3, "groups": X.index // 10, "cv": 3}
    found = st.compare(["one_r", "naive_bayes"], X, y, n_jobs=1, **given)
    for name, kind in {"one_r": OneR, "naive_bayes": NaiveBayes}.items():
        assert found.evaluations[name]["cost"] == pytest.approx(
            st.cross_validate(kind(), X, y, **given)["cost"]
        )


def test_with_no_options_it_compares_the_short_list():
    X, y = credit()
    found = st.compare(X.iloc[:60, :3], y[:60], cv="holdout", n_jobs=1)
    assert set(found.evaluations) == set(SHORT_LIST) and "balanced error" in str(found)


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ([], "nothing to compare"),
        (["forrest"], "Did you mean 'forest'"),
        (["knn:kk=3"], "no setting 'kk'"),
        (["knn:3"], "NAME=VALUE"),
        (["regression"], "takes classifiers"),
        ([OneR], "not its class"),
        ([OneR(cost=COST), OneR(cost={"bad": {"good": 2}})], "different costs"),
        ([Broken(), "knn:k=0"], "Every method failed"),
    ],
)
def test_bad_input(methods, words):
    with pytest.raises(st.SkewtreeError, match=words):
        st.compare(methods, *credit(), n_jobs=1)


def test_the_command(command, compared):
    given = ("compare", EXAMPLE, "--target", "class", "--cost", "bad", "good", 5, "--jobs", 1)
    methods = ("--method", "tree", "tree_rules:max_depth=2", "GaussianNB:var_smoothing=0.1")
    run = command(*given, *methods, "--out", "table.csv", "--plot", "plot.svg")
    assert run.status == 0 and "cheapest first" in run.out and not run.err
    costs = pd.read_csv("table.csv").set_index("method")["cost"]
    assert len(costs.dropna()) == 3 and costs["tree"] == pytest.approx(
        compared.evaluations["tree"]["cost"]
    )
    assert "--plot must end in" in command(*given, "--plot", "plot.gif").err
    assert "is an input" in command(*given, "--out", EXAMPLE).err


@pytest.mark.parametrize(
    "method", ["one_r", "prism:bins=4", "tree_rules", "rx:hidden_units=1", "smote"]
)
def test_a_rule_set_or_resampled_tree_goes_through_the_commands(method, command):
    fitted = command(
        "fit", EXAMPLE, "--target", "class", "--method", method, "--cv", 2, "--out", "m.json"
    )
    assert fitted.status == 0 and command("show", "m.json").out.strip() in fitted.out
    expected = st.load("m.json").predict(credit()[0])
    for name in ("predict", "explain"):
        scored = pd.read_csv(io.StringIO(command(name, "m.json", EXAMPLE).out))
        assert (scored["prediction"] == expected).all()
    assert "balanced error" in command("evaluate", "m.json", EXAMPLE).out
    assert "lift" in command("rules", "m.json").out
    assert (
        command("export", "m.json", "--check", EXAMPLE).status
        == command("draw", "m.json").status
        == 0
    )
