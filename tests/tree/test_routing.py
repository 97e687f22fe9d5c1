import numpy as np
import pytest

from skewtree.tree.structure import Split, Threshold
from skewtree.tree.wording import quoted
from tests.tree.handmade import ROWS, every_condition, model_of


def test_every_kind_of_condition_routes():
    assert every_condition().apply(ROWS).tolist() == ROWS.leaf.tolist()


def test_threads_route_a_large_table_alike():
    many = ROWS.sample(100_000, replace=True, random_state=0)
    assert np.array_equal(every_condition().apply(many, n_jobs=2), many.leaf)


def test_every_kind_of_condition_is_worded():
    text = every_condition().to_text()
    for words in (
        "c = q *",
        "c = r or missing",
        "a <= 1.5",
        "2 * a - 0.5 * b > 1",
        "b is not missing",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("level", "shown"),
    [("no checking", "no checking"), ("a,a", '"a,a"'), ("", '""'), (" a", '" a"'),
     ("missing", '"missing"'), ("\x1b[2J", '"\\u001b[2J"'), ("é", "é")],
)  # fmt: skip
def test_text_that_could_be_misread_is_quoted(level, shown):
    assert quoted(level) == shown


def test_splits_must_form_a_tree():
    with pytest.raises(ValueError, match="do not form a tree"):
        model_of([], [None, Split(Threshold(0, 1.0)), None], [[1, 1]] * 3)
