"""How far the figures on each part can be trusted, for the page and for the report."""

from skewtree.runtime.errors import counted
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.project_table import PARTS, ProjectTable
from skewtree.workbench.records import Saved
from skewtree.workbench.setups import divide_alike, may_share_rows

_LOADED = (
    "This model was loaded from a file. If it was fitted on some of these rows, the figures are "
    "optimistic."
)


def is_tested(saved: Saved, tree: OpenTree) -> bool:
    return tree.test_entry in saved.tested


def uses_of_the_test(saved: Saved, tree: OpenTree) -> int:
    """How many final tests were run on rows that this tree's may share."""
    own = tree.attempt.setup
    shared = {each.test_rows for each in saved.attempts if may_share_rows(each.setup, own)}
    return sum(entry[len(tree.digest) :] in shared for entry in saved.tested)


def is_set_aside_late(saved: Saved, tree: OpenTree) -> bool:
    """Whether another tree here was fitted, or shown held-out figures, on some of the test rows.

    Trees that came after this one's test do not count.
    """
    own, before = tree.attempt.setup, len(saved.attempts)
    if is_tested(saved, tree):
        before = saved.trees_when_tested.get(tree.test_entry, tree.attempt.number)
    return any(
        not divide_alike(other, own)
        or (other.test < own.test if own.count is None else other.test != own.test)
        for other in (each.setup for each in saved.attempts[:before])
        if other.target is not None and may_share_rows(other, own)
    )


def which_rows(table: ProjectTable, part: str) -> str:
    setup, how = table.setup, "drawn at random"
    if setup.time is not None:
        how = f"{'later' if part != 'training' else 'the earliest'} by {setup.time}"
        how += f", each of a {setup.group} that began in it" * (setup.group is not None)
    elif setup.group is not None:
        how += f" in whole groups of {setup.group}"
    size = counted(table.size(part), table.unit)
    return f"The {PARTS[part]} part is {size} of {table.path.name}, {how}."


def caveat(saved: Saved, tree: OpenTree, part: str) -> str:
    """Which rows a part has, and what has been done with them."""
    assert tree.table is not None
    sentences = [which_rows(tree.table, part), *[_LOADED] * (tree.attempt.method is None)]
    if part == "test":
        sentences += _on_the_test(saved, tree)
    elif part == "held_out":
        sentences += _on_the_held_out(saved, tree)
    elif tree.attempt.method:
        sentences += ["The model was fitted on them, so it does better here than on new ones."]
    return " ".join(sentences)


def _on_the_test(saved: Saved, tree: OpenTree) -> list[str]:
    uses, late = uses_of_the_test(saved, tree), is_set_aside_late(saved, tree)
    is_clean = not late and tree.attempt.method is not None
    sentences = [
        "They were set aside late: other trees here were fitted or judged on some of them. "
        "Whatever you learned from those makes this test optimistic."
    ] * late
    if not is_tested(saved, tree):
        if uses:
            return [
                *sentences,
                f"The final test has been used {_times(uses)} already. If what you saw then shaped "
                "this tree, another test is optimistic.",
            ]
        unseen = "No tree and no edit has seen these rows." if is_clean else "It is unused here."
        return [*sentences, unseen, "Use them once, when you have finished."]
    sentences.append(f"The final test has been used {_times(uses)}.")
    if uses > 1:
        sentences.append("If it helped to shape or choose this tree, the figures are optimistic.")
    elif is_clean:
        sentences.append("It played no part in fitting or editing, so this is an honest estimate.")
    return sentences


def _on_the_held_out(saved: Saved, tree: OpenTree) -> list[str]:
    assert tree.table is not None
    if not tree.attempt.n_done and len(saved.attempts) == 1:
        unseen = "The model has not seen them. Once they guide edits or a choice among trees, "
        return [f"{unseen}their figures become optimistic."] * (tree.attempt.method is not None)
    doing = "editing" if tree.attempt.n_done else "choosing among trees"
    sentences = [f"Their cost was in view while {doing}, so these figures are optimistic."]
    if uses := uses_of_the_test(saved, tree):
        return [*sentences, f"The final test has been used {_times(uses)}."]
    if tree.table.has("test"):
        return [*sentences, "The final test is still sealed."]
    return [*sentences, "An honest figure needs new data, or a final test set aside before a fit."]


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
