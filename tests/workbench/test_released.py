"""Work saved by a released workbench opens whole: every tree, edit, undo and sealed test."""

import json
import shutil
from pathlib import Path

import pytest

from tests.workbench.test_server import Client

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("released/*/*/project.json"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_saved_work_shows_what_it_showed(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "kept" / folder.name)
    client, shown = Client(tmp_path), json.loads((folder.parent / "shown.json").read_bytes())
    assert client.ask("resume", key=folder.name)["project"]["key"] == folder.name
    for number, expected in enumerate(shown, start=1):
        tree = client.ask("show", key=folder.name, number=number)["tree"]
        assert {name: tree[name] for name in expected} == expected


def test_the_script_of_an_automatic_tree_keeps_the_goal_that_it_had(tmp_path):
    shutil.copytree(folder := FOLDERS[0], tmp_path / "kept" / folder.name)
    client = Client(tmp_path)
    client.ask("resume", key=folder.name)
    state = client.ask("show", key=folder.name, number=1)
    assert all(tree["comparable"] for tree in state["project"]["trees"])
    assert state["tree"]["n_tested"] == 1 and not state["tree"]["outdated"]
    script = client.get("download/rebuild.py", params={"revision": state["tree"]["revision"]}).text
    assert "goal='ranking'" in script
