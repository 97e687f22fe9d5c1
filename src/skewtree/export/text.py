"""A tree as plain text, with a line per node."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from skewtree.data.schema import Schema
from skewtree.runtime.layout import aligned
from skewtree.tree.conditions import IsMissing, Levels, Split
from skewtree.tree.structure import Tree
from skewtree.tree.wording import branch_words, quoted

#: With more classes than this, each leaf lists its own instead of every class having a column.
_MOST_CLASS_COLUMNS = 3


def probability(value: float) -> str:
    """Three decimals, or more where three would pass a small chance off as none."""
    nearest = min(value, 1 - value)
    digits = 3 if nearest <= 1e-12 else max(3, 1 - math.floor(math.log10(nearest)))
    return f"{value:.{digits}f}"


def row_count(value: float) -> str:
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-6 else f"{value:,.1f}"


def tree_text(tree: Tree, schema: Schema, classes: Sequence[Any]) -> str:
    names = [quoted(label) for label in classes]
    wide = len(classes) > _MOST_CLASS_COLUMNS
    with_counts = [] if wide else list(range(len(classes)))
    with_chance = [int(tree.weights[0].argmin())] if len(classes) == 2 else with_counts
    header = [
        "node",
        "rows",
        *(names[j] for j in with_counts),
        *(f"P({names[j]})" for j in with_chance),
    ]
    lines = [[*header, "decision", "condition"]]
    marked = False
    for node, stem, branch in _outline(tree):
        counts, chances = tree.counts[node].tolist(), tree.values[node].tolist()
        is_leaf, words = tree.splits[node] is None, "all rows"
        if node:
            parent = int(tree.parent[node])
            split, position = tree.splits[parent], node - int(tree.first_child[parent])
            assert split is not None
            default = position == tree.heaviest_branch[parent] and _has_default(split)
            words = branch_words(split, position, schema) + " *" * bool(default)
            marked = marked or bool(default)
        lines.append(
            [
                str(node),
                row_count(sum(counts)),
                *(row_count(counts[j]) for j in with_counts),
                *(probability(chances[j]) for j in with_chance),
                names[tree.labels[node]] if is_leaf else "",
                branch + words,
            ]
        )
        if wide and is_leaf:
            present = sorted((j for j, n in enumerate(counts) if n), key=lambda j: -counts[j])
            held = (
                f"{row_count(counts[j])} {names[j]} (P {probability(chances[j])})" for j in present
            )
            lines.append([*[""] * (len(header) + 1), f"{stem}  [{', '.join(held)}]"])
    text = aligned(lines, left={len(header), len(header) + 1})
    note = "* Also takes missing values and levels that neither branch names."
    return f"{text}\n{note}" if marked else text


def _has_default(split: Split) -> bool:
    """Whether some row could need the branch with the most weight."""
    if isinstance(split.condition, IsMissing):
        return False
    return isinstance(split.condition, Levels) or (split.missing is None and not split.spread)


def _outline(tree: Tree) -> Iterator[tuple[int, str, str]]:
    """Each node in reading order, with the lines drawn below it and those drawn before it."""
    stems = {0: ""}
    for node in tree.preorder():
        if node == 0:
            yield 0, "", ""
            continue
        parent = int(tree.parent[node])
        last = node == tree.children(parent)[-1]
        stems[node] = stems[parent] + ("   " if last else "│  ")
        yield node, stems[node], stems[parent] + ("└─ " if last else "├─ ")
