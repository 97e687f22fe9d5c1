"""Files of every released format open whole, and predict what they did when they were saved."""

import json
from pathlib import Path

import numpy as np
import pytest

import skewtree
from skewtree.model.fitted_model import reach
from skewtree.model.format import VERSION

FOLDER = Path(__file__).parent / "released"
FILES = sorted(FOLDER.glob("*/*.json"))


def test_the_current_format_has_files():
    assert FOLDER / str(VERSION) in {path.parent for path in FILES}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_opens_and_predicts_as_it_did(path, tmp_path):
    model, rows = skewtree.load(path), skewtree.read_table(FOLDER / "rows.csv")
    expected = np.loadtxt(path.with_suffix(".txt"), ndmin=2)
    assert model.apply(rows).tolist() == expected[:, 0].tolist()
    assert reach(model, rows).mean_of(model.tree.values) == pytest.approx(expected[:, 1:], abs=1e-9)
    if path.parent.name == str(VERSION):
        model.save(tmp_path / "again.json")
        assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(path.read_bytes())
