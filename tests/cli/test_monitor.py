from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.monitoring.populations import applicants


@pytest.fixture
def rows(command):
    """Three months, of which the second has shifted. The model is in model.json."""
    random = np.random.default_rng(0)
    st.TreeClassifier(max_leaves=8).fit(*applicants(random, 4000)).save("model.json")
    months = [applicants(random, 600, shift) for shift in (0, 1, 0)]
    table = pd.concat([X.assign(outcome=y) for X, y in months], ignore_index=True)
    table["date"] = pd.to_datetime(np.repeat(["2024-01-05", "2024-02-03", "2024-03-25"], 600))
    table.loc[1500:, "outcome"] = None
    return table.astype({"shop": int})


@pytest.mark.parametrize("name", ["rows.csv", "european.csv", "rows.parquet", "rows.xlsx"])
def test_a_file_gives_what_python_gives(name, rows, command):
    if name == "european.csv":
        rows.to_csv(name, sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
    else:
        st.write_table(rows, name)
    run = command("monitor", "model.json", name, "--by", "date", "--out", "out.csv")
    expected = st.monitor(st.load("model.json"), rows, rows["outcome"], "date")
    assert (run.status, run.out.strip()) == (3, expected.summary())
    assert pd.read_csv("out.csv")["psi"].tolist() == pytest.approx(expected.table["psi"])


def test_chunks_add_up(rows, command, monkeypatch):
    from skewtree.cli import monitor_command
    from skewtree.io import read

    whole = read.read_chunks

    def in_pieces(*arguments, **options):
        for X, rest in whole(*arguments, **options):
            yield from (
                (X[i : i + 250], rest[i : i + 250]) for i in range(len(X), -250, -250) if i >= 0
            )
            yield X[: len(X) % 250], rest[: len(X) % 250]

    rows.to_csv("rows.csv", index=False)
    expected = command("monitor", "model.json", "rows.csv", "--by", "date")
    monkeypatch.setattr(read, "read_chunks", in_pieces)
    assert command("monitor", "model.json", "rows.csv", "--by", "date") == expected
    assert expected.status == monitor_command.ALARM


def test_statuses_and_a_page_without_outcomes(rows, command):
    rows.drop(columns="outcome").assign(batch=np.repeat([9, 10, 11], 600)).to_csv(
        "rows.csv", index=False
    )
    words = ("monitor", "model.json", "rows.csv")
    assert command(*words, "--by", "batch", "--latest", "--out", "page.html").status == 0
    assert "income shifted in 10" in Path("page.html").read_text()
    assert command(*words, "--by", "batch", "--psi-limit", "5").status == 0
    for more, message in [
        (("--by", "dates"), "Did you mean 'date'"),
        (("--target", "outcome"), "'outcome'"),
        (("--out", "page.pdf"), ".html"),
        (("--out", "rows.csv"), "is an input"),
    ]:
        run = command(*words, *more)
        assert run.status == 2 and message in run.err
