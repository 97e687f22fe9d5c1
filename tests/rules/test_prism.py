import shutil
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from benchmarks import peers
from benchmarks.rules import one_r_verdict, our_rules, prism_verdict
from skewtree.baselines import Prism
from skewtree.rules import build
from tests.lecture import weather
from tests.tables import awkward_table, column


def naive_prism(X, y):
    """Cendrowska's steps, on lists."""
    found = set()
    for label in sorted(set(y)):
        left = list(zip(X.to_dict("records"), y, strict=True))
        while any(truth == label for _, truth in left):
            rule, rows = {}, left
            while len(rule) < X.shape[1] and any(truth != label for _, truth in rows):
                scores = {}
                for name in (name for name in X if name not in rule):
                    for level in sorted({row[name] for row, _ in rows}):
                        hits = [truth == label for row, truth in rows if row[name] == level]
                        scores[name, level] = Fraction(sum(hits), len(hits)), sum(hits)
                name, rule[name] = max(scores, key=scores.get)
                rows = [(row, truth) for row, truth in rows if row[name] == rule[name]]
            found.add(frozenset(f"{name} = {level}" for name, level in rule.items()))
            left = [(row, t) for row, t in left if any(row[n] != v for n, v in rule.items())]
    return found


def noisy_nominal(seed, n_rows=120):
    random = np.random.default_rng(seed)
    codes = random.integers(0, random.integers(2, 5, 5), (n_rows, 5))
    y = (codes[:, 0] + (codes[:, 1] == 1) + (random.random(n_rows) < 0.15)) % 3
    return peers.plainly_named(pd.DataFrame(codes).astype("str"), y)


@pytest.mark.parametrize("seed", range(8))
def test_it_finds_the_naive_references_rules(seed):
    X, y = noisy_nominal(seed)
    assert our_rules(Prism(cost="equal").fit(X, y)).keys() == naive_prism(X, y)


@pytest.mark.skipif(not (peers.WEKA.exists() and shutil.which("java")), reason="no Weka")
def test_wekas_rules():
    X, y = noisy_nominal(0, 300)
    assert prism_verdict(X, y) == one_r_verdict(X, y) == "the same rules"


def test_the_weather_is_covered_exactly_with_the_surest_rule_first():
    X, y = weather()
    fitted = Prism(cost="equal").fit(X, y)
    assert (fitted.predict(X) == y).all()
    assert fitted.rules()["rule"].tolist()[:1] == ["outlook = overcast"]
    assert our_rules(fitted)[frozenset({"outlook = sunny", "humidity = high"})] == "N"


def test_the_surer_of_two_rules_settles_a_conflict():
    rows = [("a", "x", 0)] * 2 + [("b", "y", 1)] * 9 + [("c", "z", 0)] * 12
    table = pd.DataFrame(rows, columns=["p", "q", "class"])
    fitted = Prism(cost="equal").fit(table[["p", "q"]], table["class"])
    assert fitted.rules()["rows"].tolist() == [12, 9, 2, 0]


def test_rows_that_differ_only_in_class_are_decided_by_cost():
    X, y = column(list("aaaab")), ["ok", "ok", "ok", "bad", "ok"]
    for price, decision in ((2, "ok"), (4, "bad")):
        rules = our_rules(Prism(cost={"bad": {"ok": price}}).fit(X, y))
        assert rules == {frozenset({"x = a"}): decision, frozenset({"x = b"}): "ok"}


def test_numbers_are_cut_where_the_class_changes():
    x = np.arange(200.0) / 2
    fitted = Prism().fit(
        column(np.append(x, [np.nan] * 5)), [*((x > 18.2) & (x < 61.2))] + [True] * 5
    )
    rules = dict(zip(fitted.rules()["rule"], fitted.rules()["prediction"], strict=True))
    assert rules.items() >= {"x <= 18.2": False, "x > 61.2": False, "x is missing": True}.items()
    assert fitted.predict(column([18.1, 18.4, 40, 61.1, 61.4])).tolist() == [0, 1, 1, 1, 0]


def test_a_least_size_keeps_small_rules_out():
    X, y = awkward_table(1, 600, 3)
    every, large = (Prism(least).fit(X, y).model_.tree for least in (1, 15))
    assert len(large) < len(every) / 4
    assert min(met[-1].max() for met in large.narrowing[1:-1]) >= 15


def test_too_many_rules_are_refused(monkeypatch):
    monkeypatch.setattr(build, "MOST_RULES", 20)
    with pytest.raises(st.SkewtreeError, match="raise min_samples_leaf"):
        Prism().fit(*awkward_table(1, 600, 3))
