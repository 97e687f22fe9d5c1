import io
import sys

import pexpect
import pytest

import skewtree
from tests.tables import EXAMPLE

FIT = ["fit", str(EXAMPLE), "--target", "class", "--max-leaves", "6", "--interactive"]


def test_a_person_guides_global_auc_in_a_terminal(tmp_path):
    words = ["-m", "skewtree", *FIT, "--criterion", "auc_global", "--out", str(tmp_path / "m.json")]
    terminal = pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=120)

    def answer(line, expected):
        terminal.expect_exact("\n> ")
        terminal.sendline(line)
        terminal.expect_exact(expected)

    terminal.expect_exact("Node 0: all rows")
    answer("show 2", "P(bad)")
    answer("7", "numbered 1 to 5")
    answer("split Age 300", "without rows")
    answer("2", "Node ")
    answer("back", "Node 0: all rows")
    answer("split age 30", "Node ")
    answer("split purpose 'new car' business", "Node ")
    answer("leaf", "Node ")
    answer("", "Node ")
    answer("f", "no held-out figure")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    model = skewtree.load(tmp_path / "m.json")
    assert [edit.action for edit in model.edits] == ["split", "split", "collapse"]
    assert "age <= 30" in model.to_text() and "purpose in {business, new car}" in model.to_text()


def test_accepting_everything_is_an_ordinary_fit(command, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n\n"))
    )  # and then the input ends
    run = command(*FIT, "--watch", "bad", "0.3", "--overall", "--top", "3")
    assert "It holds 100% of all rows of bad" in run.err
    assert run.out == command(*FIT[:-1], "--method", "tree").out


@pytest.mark.parametrize(
    ("words", "message"),
    [([*FIT[:-1], "--top", "3"], "need --interactive"), (["fit", "-", *FIT[2:]], "Name a file")],
)
def test_options_that_cannot_work_are_refused(command, words, message):
    assert message in command(*words).err
