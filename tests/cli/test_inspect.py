import numpy as np
import pytest

import skewtree as st
from tests.io.samples import cells, loans, saved, text


@pytest.fixture
def table():
    table = loans(400).assign(ref=[f"R{n}" for n in range(400)])
    table["class"] = np.where(np.arange(400) % 10 == 0, "bad", "good")
    table["written_off"] = table.amount.where(table["class"] == "bad")
    return table


def test_findings(table):
    found = st.inspect_table(table, "CLASS")
    assert (found.identifiers, found.suspects) == (["ref"], ["written_off"])
    assert found.classes.to_dict() == {"good": 360, "bad": 40}
    assert found.columns.kind.tolist()[:5] == ["nominal", "numeric", "numeric", "date", "boolean"]
    assert found.columns.missing["amount"] == pytest.approx(2 / 400)
    assert found.columns.distinct[["town", "ref"]].tolist() == [3, 400]


def test_a_quantity_as_the_target(table):
    found = st.inspect_table(table.assign(tax=table.amount / 5), "amount")
    assert found.classes.empty and found.suspects == ["tax"]


def test_the_command_follows_the_column_options(command, tmp_path, table):
    path = saved(tmp_path, text(cells(table)))
    run = command(
        "inspect", path, "--target", "class", "--drop", "opened", "--kind", "visits", "ignore",
        "--order", "town", "Orléans, \"St. John's, NL\", Köln",
    )  # fmt: skip
    lines = [" ".join(line.split()) for line in run.out.splitlines()]
    assert 'town ordinal 3 Orléans < "St. John\'s, NL" < Köln' in lines
    assert {"bad 40 10.0%", "written_off 100.0%"} <= set(lines)
    assert "opened" not in run.out and "given a kind: ref\n" in run.out
    assert command("inspect", path, "--keep", "town").out.startswith("400 rows, 1 column\n")
