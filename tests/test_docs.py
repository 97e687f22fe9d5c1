"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from skewtree.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("beside_the_examples")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "import skewtree" in page.read_text()], ids=lambda p: p.name
)
def test_a_pages_python_runs_from_top_to_bottom(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert any(hasattr(value, "model_") for value in names.values())


@pytest.mark.usefixtures("beside_the_examples")
def test_the_readmes_commands_run():
    lines = "".join(blocks(PAGES[0], "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("skewtree")]
    assert [main(words[1:]) for words in commands] == [0] * len(commands)
    assert Path("report.html").exists()


@pytest.mark.usefixtures("beside_the_examples")
def test_the_page_on_policies_goes_from_a_file_to_a_queue_and_letters():
    lines = "".join(blocks(ROOT / "docs" / "policies.md", "sh")).splitlines()
    assert [main(shlex.split(line)[1:]) for line in lines] == [0] * 4
    queue, letters = pd.read_csv("queue.csv"), pd.read_csv("letters.csv")
    assert (len(queue), set(queue["prediction"])) == (50, {"refer"})
    assert 90 <= (letters["prediction"] == "refer").sum() <= 100
    assert letters["code_1"][letters["prediction"] == "decline"].str.fullmatch(r"R\d\d").all()
    assert "reason_3" in Path("policy.sql").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles]


def test_the_architecture_page_names_paths_and_definitions_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    named = re.findall(r"`([\w/]+(?:\.py|/))(?:::(\w+))?`", page)
    assert named
    for path, name in named:
        found = (ROOT if path.startswith(("src/", "tests/")) else ROOT / "src" / "skewtree") / path
        assert found.exists(), path
        assert not name or re.search(rf"^(class |def )?{name}\b", found.read_text(), re.M), name


def test_the_architecture_page_lists_the_packages_in_the_order_that_is_checked():
    [contract] = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "architecture.md").read_text(), re.M)
    assert ["__main__", *listed] == contract["layers"]
