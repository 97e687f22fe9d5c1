import numpy as np
import pytest

import skewtree as st
from skewtree import Editor, Guide, SkewtreeError
from tests.editing.test_editor import METHODS, assert_counts_are_true, same
from tests.tables import awkward_table, credit, plain


def asked(editor, answer=None, **options):
    questions = []
    editor.guide(lambda question: questions.append(question) or answer, **options)
    return questions


@pytest.mark.parametrize("name", METHODS)
def test_taking_the_first_choice_asks_at_every_split_and_gives_the_fit(name):
    X, y = awkward_table(2, 500, 2)
    editor = Editor(METHODS[name](), X, y)
    nodes = [question.node for question in asked(editor)]
    assert sorted(nodes) == np.flatnonzero(editor.model.tree.n_children).tolist()
    assert same(editor.model, METHODS[name]().fit(X, y).model_) and not editor.edits


@pytest.mark.parametrize("criterion", ["entropy", "auc_local", "auc_semi_global", "auc_global"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_growths_choice_is_the_best_candidate_even_after_other_answers(criterion, n_classes):
    X, y = awkward_table(5, 400, n_classes)
    editor = Editor(plain(criterion=criterion, max_depth=3, max_leaves=None), X, y)
    guide, turn = Guide(editor, top=3), 0
    while question := guide.question:
        gains = [candidate.gain for candidate in question.candidates]
        assert gains == sorted(gains, reverse=True) and question.candidates[0].current
        choice = question.candidates[(turn := turn + 1) % len(gains)]
        guide.answer(choice)
        assert editor.model is choice.preview
    assert editor.edits
    assert_counts_are_true(editor.model, X, y)


def test_global_auc_asks_in_the_order_in_which_it_grows():
    X, y = awkward_table(0, 500, 2)
    questions = asked(Editor(plain(criterion="auc_global", max_leaves=7), X, y))
    for count in range(2, 7):
        smaller = plain(criterion="auc_global", max_leaves=count).fit(X, y)
        assert questions[count - 1].rule in smaller.rules()["rule"].tolist()


def test_it_pauses_only_where_no_candidate_is_clear():
    editor = Editor(plain(max_leaves=12, cost="equal"), *credit())

    def clearest(question):
        shares = [c.weights[:, 0] / c.weights.sum(axis=1) for c in question.candidates]
        return max(np.abs(2 * share - 1).min() for share in shares)

    expected = [question.node for question in asked(editor) if clearest(question) <= 0.3]
    assert 0 < len(expected) < 11
    assert [question.node for question in asked(editor, ambiguity=0.3)] == expected


def test_it_pauses_where_a_node_holds_much_of_a_watched_class():
    editor = Editor(plain(max_leaves=12), *credit())
    tree = editor.model.tree
    expected = np.flatnonzero((tree.counts[:, 0] > 0.4 * 300) & (tree.n_children > 0)).tolist()
    assert sorted(q.node for q in asked(editor, watch={"bad": 0.4})) == expected


def test_a_leaf_stays_one_and_frees_its_share_of_the_budget():
    editor = Editor(plain(max_leaves=8), *credit())
    guide = Guide(editor)
    guide.answer(guide.question.propose("age", 30))
    closed = guide.question.rule
    guide.answer("leaf")
    guide.answer(1)
    guide.answer("finish")
    rules = editor.model.rules()["rule"].tolist()
    assert guide.question is None and closed in rules and len(rules) == 8


def test_a_guide_goes_back_and_is_taken_up_again():
    editor = Editor(st.presets.imbtree_auc(max_depth=3), *credit())
    guide = Guide(editor)
    guide.answer(None)
    before, node = editor.model, guide.question.node
    guide.answer(2)
    assert Guide(editor, steps=guide.steps).question.rule == guide.question.rule
    guide.back()
    assert editor.model is before and guide.question.node == node


def test_locked_nodes_are_not_asked_about():
    editor = Editor(plain(max_leaves=6), *credit())
    split = editor.lock(1).tree.splits[1]
    assert not {0, 1} & {question.node for question in asked(editor, answer=1)}
    assert editor.model.tree.splits[1] == split


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        (9, {}, "place from 0 to 4"),
        (0, {"ambiguity": 2}, "from 0 to 1"),
        (0, {"watch": {"worse": 0.1}}, "classes are"),
        (0, {"watch": "bad"}, "map classes"),
    ],
)
def test_bad_guidance_is_named(answer, options, message):
    with pytest.raises(SkewtreeError, match=message):
        asked(Editor(plain(), *credit()), answer, **options)
