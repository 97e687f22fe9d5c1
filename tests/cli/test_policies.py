"""Scorecards, actions, queues and reason codes on the command line."""

import re

import pandas as pd
import pytest

import skewtree as st
from skewtree.cli import train_commands
from skewtree.io import delimited
from tests.tables import EXAMPLE, credit

FIT = ["fit", EXAMPLE, "--target", "class", "--cv", "none", "--out", "m.json"]


def test_a_card_is_fitted_resized_and_listed(command):
    assert "Scorecard for class: 4 questions" in command(*FIT, "--max-questions", "4").out
    assert command("resize", "m.json", "--questions", "2", "--out", "two.json").status == 0
    assert command("rules", "two.json", "--points", "--out", "points.csv").status == 0
    listed = pd.read_csv("points.csv")
    assert listed["points"].tolist() == st.load("two.json").points()["points"].tolist()
    assert "sized by its questions" in command("resize", "m.json", "--leaves", "2").err


def test_fit_shows_the_held_out_cost_of_a_few_sizes_and_draws_them(command, tmp_path):
    out = command(
        "fit", EXAMPLE, "--target", "class", "--max-leaves", "5", "--cv", "2", "--out", "m.json"
    ).out
    sizes = st.load("m.json").tradeoff()
    own = f"{sizes['held_out_cost'][sizes['chosen']].item():.3f}"
    assert re.search(rf"\d +{own} .*<- this one", out)
    assert re.search(rf"balanced error +{own}", out)
    assert command("draw", "m.json", "--tradeoff", "--out", "sizes.png").status == 0
    assert (tmp_path / "sizes.png").read_bytes().startswith(b"\x89PNG")


def test_a_queue_does_not_depend_on_the_chunks(command, tmp_path, monkeypatch):
    (tmp_path / "prices.csv").write_text(
        "truth,action,cost\nbad,pass,1\nbad,review,0\ngood,pass,0\ngood,review,900\n"
    )
    policy = ["--action", "pass", "--action", "review", "--cost-file", "prices.csv"]
    assert command(*FIT, *policy, "--capacity", "review", "0.1", "--goal", "ranking").status == 0
    X = credit()[0]
    expected = st.load("m.json").queue(X, 25, amount=X["credit_amount"])
    monkeypatch.setattr(delimited, "BLOCK", 9000)
    options = ["--top", "25", "--amount", "credit_amount", "--keep", "age", "--out", "queue.csv"]
    assert command("predict", "m.json", EXAMPLE, *options).status == 0
    found = pd.read_csv("queue.csv")
    assert found["row"].tolist() == expected["row"].tolist()
    assert found["saving"].tolist() == pytest.approx(expected["saving"].tolist())
    assert found["age"].tolist() == X["age"][expected.index].tolist()


def test_reason_codes_keep_their_zeros_in_explain_and_in_sql(command, tmp_path):
    assert command(*FIT, "--max-leaves", "2").status == 0
    (tmp_path / "codes.csv").write_text("column,code,wording\nchecking_status,007,Low balance\n")
    out = command("explain", "m.json", EXAMPLE, "--codes", "codes.csv", "--fixed", "age").out
    assert ",007,Low balance," in out.splitlines()[1]
    done = command("export", "m.json", "--reasons", "2", "--codes", "codes.csv", "--check", EXAMPLE)
    assert (done.status, "'007'" in done.out) == (0, True)


def test_a_large_table_is_judged_on_one_holdout_which_the_model_remembers(command, monkeypatch):
    monkeypatch.setattr(train_commands, "_MANY_ROWS", 1000)
    for least, is_held_out in ((301, False), (300, True)):
        monkeypatch.setattr(train_commands, "_MANY_OF_EACH", least)
        out = command(
            "fit", EXAMPLE, "--target", "class", "--max-leaves", "3", "--out", "m.json"
        ).out
        assert ("one holdout is sure enough" in out) == is_held_out
    again = st.cross_validate(st.load("m.json"), *credit())
    assert len(again.predictions) == 200
    assert re.search(rf"balanced error +{again['cost']:.3f}", out)
