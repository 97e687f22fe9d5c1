"""A branch names only the ordered levels that can come to it."""

import pandas as pd
import pytest

import skewtree as st
from skewtree.workbench.tree_state import nodes
from tests.tables import plain

X = pd.DataFrame({"grade": pd.Categorical(list("ABCD") * 5, ordered=True)})
Y = [0, 1, 0, 1] * 5


@pytest.fixture(scope="module")
def tree():
    return plain().fit(X, Y)


def test_each_leaf_is_named_by_its_one_grade(tree):
    lines = {line.split()[0]: line for line in tree.to_text().splitlines()}
    for grade, leaf in zip("ABCD", tree.apply(X), strict=False):
        assert lines[str(leaf)].removesuffix(" *").endswith(f"grade = {grade}")
        assert nodes(tree.model_)[leaf]["condition"].removesuffix(" *") == f"= {grade}"


def test_no_view_names_a_grade_that_went_elsewhere(tree):
    views = [tree.to_text(), tree.to_svg(), tree.to_dot(), tree.rules().to_csv()]
    for view in [*views, tree.explain(X).to_csv(), tree.report()]:
        assert "= B" in view and " in {A, B" not in view.replace("not in", "")


def test_a_candidate_is_worded_for_its_node(tree):
    parent = int(tree.model_.tree.parent[tree.apply(X)[1]])
    [candidate] = st.Editor(tree, X, Y).candidates(parent)
    assert list(candidate.branches) == ["grade = B", "grade in {C, D}"]
