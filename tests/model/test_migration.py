"""A file of format 1 gets the recipe that it had, and says what it cannot know."""

from pathlib import Path

import pytest

import skewtree as st
from skewtree.fitting.refit import estimator_of
from tests.tables import page_text

FOLDER = Path(__file__).parent / "released"


def old(name):
    return st.load(FOLDER / "1" / f"{name}.json")


def training_rows():
    return st.read_table(FOLDER / "rows.csv"), (FOLDER / "labels.txt").read_text().split()


@pytest.mark.parametrize("path", sorted(FOLDER.glob("1/*.json")), ids=lambda path: path.stem)
def test_saved_again_it_has_lost_nothing(path, tmp_path):
    model = st.load(path)
    model.save(tmp_path / "new.json")
    new = st.load(tmp_path / "new.json")
    assert b'"version": 2' in (tmp_path / "new.json").read_bytes()
    assert new.recipe == model.recipe and "roles" in new.recipe.gaps
    assert new.describe() == model.describe() and new.to_python() == model.to_python()
    assert len(new.other_sizes) == len(model.other_sizes) and new.edits == model.edits


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize("name", ["monotone", "resampled", "resized"])
def test_its_recipe_makes_the_same_tree(name):
    X, y = training_rows()
    model = old(name)
    again = estimator_of(model).fit(X, y)
    assert again.apply(X).tolist() == model.apply(X).tolist()
    assert again.predict(X).tolist() == model.predict(X).tolist()


def test_a_constraint_on_the_second_class_keeps_its_meaning():
    assert "P(bad) may only rise as a rises" in old("monotone").describe()


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize(
    ("name", "words", "has_figure"),
    [
        ("monotone", "format 1, which did not record groups, times or tuning", True),
        ("weighted", "weights (sample_weight, --weight)", False),
        ("edited", "A person edited this tree", False),
    ],
)
def test_its_report_says_what_the_recipe_lacks(name, words, has_figure):
    text = page_text(old(name).report(training_rows(), refits=0, cv=2))
    assert words in text and ("On rows that it has not seen" in text) == has_figure


def test_an_own_criterion_is_not_guessed():
    with pytest.raises(st.SkewtreeError, match="a function of your own"):
        st.cross_validate(old("own_criterion"), *training_rows())
