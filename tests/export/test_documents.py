"""What we print or save suits the place that it goes to."""

from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

import skewtree as st
from skewtree.export import png
from tests.tables import credit


@pytest.fixture(scope="module")
def tree():
    return st.TreeClassifier(missing="surrogate").fit(*credit())


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "cp932", "latin-1"])
def test_text_can_be_printed_in_a_legacy_encoding(tree, encoding):
    texts = [
        tree.describe(),
        st.evaluate(tree, *credit()).summary(),
        tree.rules().to_string(),
        tree.explain(credit()[0].head()).to_string(),
    ]
    assert "   |- " in texts[0] and "`- " in texts[0]
    assert [text.encode(encoding).decode(encoding) for text in texts] == texts


def test_a_picture_is_saved_as_its_name_says(tree, tmp_path):
    picture = tree.to_svg()
    picture.save(tmp_path / "tree.PNG")
    picture.save(tmp_path / "tree.svg")
    assert (tmp_path / "tree.svg").read_text("utf-8") == picture
    size, pixels = ElementTree.fromstring(picture).attrib, imread(tmp_path / "tree.PNG")
    assert pixels.shape[:2] == (2 * int(size["height"]), 2 * int(size["width"]))
    assert pixels[:50].min() < 0.6  # the headings, which are all that lies so high


def test_a_huge_picture_is_drawn_smaller(tree, tmp_path, monkeypatch):
    monkeypatch.setattr(png, "_MOST_PIXELS", 10_000)
    tree.to_svg().save(tmp_path / "tree.png")
    assert imread(tmp_path / "tree.png")[..., 0].size == pytest.approx(10_000, rel=0.05)


def test_a_name_of_another_format_is_refused(tree, tmp_path):
    with pytest.raises(st.SkewtreeError, match=r"must end in \.svg or \.png"):
        tree.to_svg().save(tmp_path / "tree.jpg")
    with pytest.raises(st.SkewtreeError, match=r"must end in \.html"):
        tree.report().save(tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())
