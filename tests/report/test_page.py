import re
from html.parser import HTMLParser

import numpy as np
import pytest

import skewtree as st
from skewtree.explanation.text import percent
from skewtree.fitting.refit import estimator_of
from tests.export.awkward import grown
from tests.tables import awkward_table, column, credit, page_text, plain

COST = {"bad": {"good": 5}}


def test_the_headline_is_the_cross_validated_saving():
    X, y = credit()
    tree = st.TreeClassifier(cost=COST).fit(X, y)
    page, result = tree.report((X, y), refits=3), st.cross_validate(tree, X, y)
    assert f"it costs {result['cost']:.3f} a row, against 0.700" in page_text(page)
    assert "on 3 bootstrap samples" in page_text(page) and "only a rough idea" in page_text(page)
    assert "Predicting good when the truth is bad costs 5." in page
    assert page == tree.model_.report((X, y), refits=3)


def test_a_test_table_gives_the_interval_and_each_rules_figures():
    X, y = credit()
    tree = st.TreeClassifier(cost=COST).fit(X[:600], y[:600])
    text = page_text(tree.report(test=(X[600:], y[600:])))
    bad, refused = (y[600:] == "bad").to_numpy(), tree.predict(X[600:]) == "bad"
    saved = 1.0 * ~bad - np.where(refused, ~bad, 5 * bad)
    shown = re.search(r"Saving per row (\S+) 95% interval (\S+) to (\S+)", text).groups()
    reach = 1.96 * saved.std() / 20
    assert list(map(float, shown)) == pytest.approx(
        saved.mean() + np.array([0, -reach, reach]), abs=0.02
    )
    own, held = tree.rules(), tree.rules(X[600:], y[600:])
    at = own["rows"].idxmax()
    trained, tested = (
        [percent(t["event_rate"][at]), f"{t['saving'][at]:.0f} {t['rows'][at]}"]
        for t in (own, held)
    )
    assert re.search(rf"{' '.join(trained)} {tested[0]} \S+ to \S+ {tested[1]}", text)
    assert "Not measured: it needs the training table." in text


def test_noise_is_not_passed_off_as_a_saving():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 5)), random.integers(0, 2, 400)
    tree = plain(cost="equal", max_leaves=60).fit(X, y)
    with pytest.warns(st.DataNotice, match="so it is not held out"):
        text = page_text(tree.report(test=(X, y), refits=5))
    assert "do not show that it beats a constant decision" in text
    assert int(re.search(r"Decisions that change (\d+)%", text)[1]) > 20


def test_a_clear_signal_is_stable():
    X, y = column(np.repeat([0, 1], 50)), np.repeat([0, 1], 50)
    text = page_text(st.TreeClassifier().fit(X, y).report((X, y), refits=20))
    assert "Decisions that change 0%" in text and "Same first split 20 of 20" in text


def test_a_column_that_the_tree_never_had_cannot_leak_into_refits():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    assert tree.report((X.assign(answer=y), y), refits=2) == tree.report((X, y), refits=2)
    with pytest.raises(st.SkewtreeError, match="lacks columns of the model: 'age'"):
        tree.report((X.drop(columns="age"), y))


def test_other_training_rows_or_weights_get_a_notice():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y, sample_weight=X["age"])
    page = tree.report((X, y, X["age"]), refits=0)
    assert "does not reproduce" not in page and tree.report((X, y), refits=0) == page
    with pytest.warns(st.DataNotice, match="does not reproduce"):
        assert "does not reproduce" in tree.report((X, y, X["duration"]), refits=0)


@pytest.mark.parametrize(
    "estimator",
    [
        st.TreeClassifier(criterion="renyi:2", decision="recall:1,0.9", random_state=3),
        st.TreeClassifier(monotone={"smooth": -1, "tied": 1}, column_kinds={"spike": "ignore"}),
        st.presets.c45(),
        st.presets.cart(),
        st.presets.cc45(
            cost={1: {0: 90}, 0: {1: 50}},
            test_costs=st.TestCosts(
                {"smooth": 9, "tied": 4}, {"smooth": "a", "tied": "a"}, {"tied": 1}, (-1, 0)
            ),
        ),
        st.TreeRegressor(pruning="cost_complexity"),
    ],
)
def test_a_saved_model_records_enough_to_be_refitted(estimator, tmp_path):
    X, y = awkward_table(1, 400, 2)
    estimator.fit(X, y).save(tmp_path / "model.json")
    model = st.load(tmp_path / "model.json")
    assert estimator_of(model).fit(X, y).to_text() == estimator.to_text()
    assert "on 1 bootstrap sample " in page_text(model.report((X, y), refits=1, cv=2))


def test_a_users_criterion_cannot_be_refitted_from_a_file(tmp_path):
    X, y = credit()
    train, test = (X[:600], y[:600]), (X[600:], y[600:])
    tree = st.TreeClassifier(lambda p: 1 - (p**2).sum()).fit(*train)
    assert "cross-validation" in tree.report(train, refits=1)
    tree.save(tmp_path / "model.json")
    with pytest.raises(st.SkewtreeError, match=r"Without a test table.*function of your own"):
        st.load(tmp_path / "model.json").report(train)
    with pytest.warns(st.DataNotice, match="its stability is not measured"):
        assert "a test on 400 rows" in st.load(tmp_path / "model.json").report(train, test)


@pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
@pytest.mark.parametrize("kind", ["multiway", "fractional", "row_costs", "regression", "one_leaf"])
def test_the_page_is_self_contained_and_names_stay_text(kind):
    model, X = grown(kind, 0)
    answers = np.resize(model.classes if len(model.classes) else [1.5, 2], len(X))
    page = model.report((X, answers), title="</title><script>", refits=2, cv=2)
    tags, links = set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

    Reader().feed(page)
    assert not tags & {"script", "link", "iframe"} and all(
        link.startswith("data:") for link in links
    )
    assert "</title><script>" in page_text(page) and not re.search(r"\bnan\b", page_text(page))
    assert page._repr_html_().startswith("<iframe sandbox")


def test_bad_arguments():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    with pytest.raises(st.SkewtreeError, match=r"train must be \(X, y\)"):
        tree.report(X, y)
    assert "No table was given" in tree.report()
