"""The commands on a folder of Parquet files."""

import re
import socket
import sys
from pathlib import Path

import pandas as pd
import pytest

from skewtree.cluster import client as connecting
from tests.tables import EXAMPLE

TREE = ("--target", "class", "--method", "tree", "--cost", "bad", "good", 5)
SPREAD = r"± ?[\d.]+"


@pytest.fixture
def files(command):
    """One table, as `whole.parquet` and as the folder `loans`."""
    table = pd.read_csv(EXAMPLE).assign(amount=lambda t: t.index % 5 + 1.0)
    table.to_parquet("whole.parquet")
    Path("loans").mkdir()
    for part in range(12):  # the last two are empty
        table[part * 100 : part * 100 + 100].to_parquet(f"loans/part.{part}.parquet")
    return table


@pytest.fixture
def there(client):
    return "--scheduler", client.scheduler.address


@pytest.mark.usefixtures("files")
def test_fit_predict_and_evaluate(command, there):
    options = *TREE, "--weight", "amount", "--cv"
    fitted = command("fit", "loans", *options, 2, "--out", "there.json", *there)
    assert fitted.status == 0 and "2-fold cross-validation" in fitted.out
    assert "Reading 10 partitions" in fitted.err
    assert command("fit", "whole.parquet", *options, "none", "--out", "here.json").status == 0
    assert Path("there.json").read_text().replace(',"cv":"2"', "") == Path("here.json").read_text()
    for words in (("predict", "--keep", "class"), ("evaluate",)):
        here = command(words[0], "here.json", "whole.parquet", *words[1:])
        away = command(words[0], "here.json", "loans", *words[1:], *there)
        # With weights, the workers' bootstrap resamples groups of similar rows.
        assert away.status == 0 and re.sub(SPREAD, "", away.out) == re.sub(SPREAD, "", here.out)
    again = command("predict", "here.json", "loans", "--out", "loans/part.1.parquet", *there)
    assert "is an input of this command" in again.err


@pytest.mark.usefixtures("files")
def test_tune_compare_and_cross_validate(command, there):
    options = *TREE, "--grid", "max_leaves=2", 4, "--cv", 2, "--outer", "none"
    here = command("tune", "whole.parquet", *options)
    assert command("tune", "loans", *options, *there)[:2] == (0, here.out)
    compared = command(
        "compare", "loans", "--target", "class", "--method", "tree", "one_r", "--cv", 2, *there
    )
    assert compared.status == 0 and "one_r" in compared.out and "Collecting" in compared.err
    here = command("cross-validate", "whole.parquet", *TREE)
    assert command("cross-validate", "whole.parquet", *TREE, *there)[:2] == (0, here.out)


@pytest.mark.usefixtures("files")
def test_without_an_address_a_local_cluster_is_started(command):
    here = command("fit", "whole.parquet", *TREE, "--cv", "none")
    assert command("fit", "loans", *TREE, "--cv", "none", "--jobs", 1)[:2] == (0, here.out)


def test_bad_input(command, files, there, monkeypatch):
    def error(data, *words):
        run = command("fit", data, *TREE, *words, "--out", "model.json")
        assert run.status == 2 and not Path("model.json").exists()
        return run.err

    Path("empty").mkdir()
    assert "a folder with no Parquet files" in error("empty", *there)
    assert "Workers read only Parquet" in error(EXAMPLE, *there)
    assert "groups (--group) cannot be used" in error("loans", "--group", "amount", *there)
    assert "missing='most_common'" in error("loans", "--missing", "most_common", *there)
    assert "--interactive cannot be used" in error("loans", "--interactive", *there)
    files[:100].assign(**{"class": None}).to_parquet("loans/part.3.parquet")
    assert "In part.3.parquet: The target 'class' is missing" in error("loans", *there)

    monkeypatch.setattr(connecting, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:  # a port of our own, on which nothing listens
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "Cannot reach a Dask scheduler" in error("loans", "--scheduler", address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in error("loans")
