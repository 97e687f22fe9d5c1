from typing import NamedTuple

import pytest

from skewtree.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return Run(status, *capsys.readouterr())

    return run
