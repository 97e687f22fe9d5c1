"""A tree as plain text, with a line per node."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skewtree.data.schema import Schema
from skewtree.model.fitted_model import FittedModel, shown_risk
from skewtree.runtime.errors import listing
from skewtree.runtime.output import aligned
from skewtree.tree.reach import as_reached
from skewtree.tree.regions import OneLevel, RuleList
from skewtree.tree.structure import TIE, IsMissing, Levels, Split, Tree
from skewtree.tree.wording import STAR, branch_words, condition_words, path_words, quoted

#: With more classes than this, each leaf lists its own instead of every class having a column.
_MOST_CLASS_COLUMNS = 3
STAR_IN_A_RULE = "* Also takes what training never had: a new level, or a gap in a complete column."


def probability(value: float) -> str:
    """Three decimals, or more where three would round a probability to 0 or 1."""
    nearest = min(value, 1 - value)
    digits = 3 if nearest <= 1e-12 else max(3, 1 - math.floor(math.log10(nearest)))
    return f"{value:.{digits}f}"


def percent(share: float) -> str:
    """Whole percents, or more digits for a small share or one that is close to 100%."""
    nearest = min(share, 1 - share)
    if nearest <= 1e-12 or 0.095 <= share <= 0.99:
        return f"{share:.0%}"
    return f"{share:.{max(1, -2 - math.floor(math.log10(nearest)))}%}"


def row_count(value: float) -> str:
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-6 else f"{value:,.1f}"


def tree_text(
    tree: Tree,
    schema: Schema,
    classes: Sequence[Any],
    risk: int | None,
    actions: Sequence[Any] = (),
) -> str:
    """With no classes, the tree is a regression tree. `risk` is a class that must be shown."""
    names = [quoted(label) for label in classes]
    decisions = [*map(quoted, actions)] or names
    wide = len(classes) > _MOST_CLASS_COLUMNS
    with_counts = [] if wide else list(range(len(classes)))
    with_probability = [risk] if risk is not None and (wide or len(classes) == 2) else with_counts
    header = [
        "rule" if isinstance(tree, RuleList) else "node",
        "rows",
        *(names[j] for j in with_counts),
        *(f"P({names[j]})" for j in with_probability),
    ]
    lines = [[*header, "decision" if classes else "prediction", "condition"]]
    blank, marked = [""] * (len(header) + 1), False
    for node, stem, branch in _outline(tree):
        counts, probabilities = tree.counts[node].tolist(), tree.values[node].tolist()
        split, is_leaf = tree.splits[node], not tree.n_children[node]
        words = arrival(tree, node, schema)
        marked = marked or STAR in words
        prediction = (
            f"{probabilities[0]:.6g}" if not classes else decisions[tree.labels[node]] * is_leaf
        )
        numbers = [
            *(row_count(counts[j]) for j in with_counts),
            *(probability(probabilities[j]) for j in with_probability),
        ]
        lines.append([str(node), row_count(sum(counts)), *numbers, prediction, branch + words])
        if split and split.surrogates:
            split = as_reached(split, tree, node, schema)
            stand_ins = (
                condition_words(s.condition, int(s.flipped), schema) for s in split.surrogates
            )
            lines.append(
                [
                    *blank,
                    f"{stem}|  (if missing, the first branch is: {'; or else '.join(stand_ins)})",
                ]
            )
        if wide and is_leaf and any(counts):
            present = sorted((j for j, n in enumerate(counts) if n), key=lambda j: -counts[j])
            held = (
                f"{row_count(counts[j])} {names[j]} (P {probability(probabilities[j])})"
                for j in present
            )
            lines.append([*blank, f"{stem}  [{', '.join(held)}]"])
    table = aligned(lines, left={len(header) + 1, len(header) + (not classes)})
    return "\n".join([table, *footnotes(tree, marked)])


def footnotes(tree: Tree, marked: bool) -> list[str]:
    """Notes on routing that the conditions do not show. `marked` is whether any has a star."""
    if isinstance(tree, RuleList):
        return [
            *[STAR_IN_A_RULE] * marked,
            "A row takes the first rule that it meets, and is counted there.",
        ]
    notes = ["* Also takes missing values and levels that no branch names."] if marked else []
    if tree.spreads:
        notes = [note.replace("missing values and ", "") for note in notes]
        notes.append("A row with a missing value takes every branch, in proportion to its weight.")
    if any(split.surrogates for split in filter(None, tree.splits)):
        notes.append("Where a value is missing, other columns stand in for it first.")
    return notes


def arrival(tree: Tree, node: int, schema: Schema) -> str:
    """The condition, in words, on the branch that leads to a node."""
    if node == 0:
        return "all rows"
    if isinstance(tree, OneLevel):
        return path_words(tree.conditions[node], schema, ordered=True)
    parent = int(tree.parent[node])
    split, position = tree.splits[parent], node - int(tree.first_child[parent])
    assert split is not None
    split = as_reached(split, tree, parent, schema)
    heaviest = int(tree.heaviest_branch[parent])
    is_default = position == heaviest and _has_default(split)
    return branch_words(split, position, schema, heaviest) + STAR * is_default


def _has_default(split: Split) -> bool:
    """Whether some row could need the branch with the most weight."""
    if isinstance(split.condition, IsMissing):
        return False
    unnamed = split.missing is None or bool(split.surrogates)
    return isinstance(split.condition, Levels) or (unnamed and not split.spread)


def _outline(tree: Tree) -> Iterator[tuple[int, str, str]]:
    """Each node in reading order, with the lines drawn below it and those drawn before it.

    The lines are ASCII, so that they can be printed or written in any encoding.
    """
    stems = {0: ""}
    for node in tree.preorder():
        if node == 0 or isinstance(tree, RuleList):
            yield node, "", ""
            continue
        parent = int(tree.parent[node])
        last = node == tree.children(parent)[-1]
        stems[node] = stems[parent] + ("   " if last else "|  ")
        yield node, stems[node], stems[parent] + ("`- " if last else "|- ")


def model_text(model: FittedModel) -> str:
    if model.is_scorecard:
        from skewtree.explanation.card import card_text

        return card_text(model)
    text = tree_text(
        model.tree, model.schema, model.classes.tolist(), shown_risk(model), model.costs.actions
    )
    return "\n".join([text, *against_the_counts(model)])


def against_the_counts(model: FittedModel) -> list[str]:
    """A note on the leaves whose own rows would have had another decision, and why they do not."""
    tree, rule = model.tree, model.rule
    if (
        model.is_regression
        or isinstance(tree, OneLevel)
        or model.costs.kind == "rows"
        or rule.flagged >= 0
    ):
        return []
    if model.recipe.parameters.get("capacity"):
        return []
    losses = tree.weights / (tree.weights.max() or 1) @ (rule.loss / (abs(rule.loss).max() or 1))
    extra = losses[np.arange(len(tree)), tree.labels] - losses.min(axis=1)
    is_against = (extra > TIE * abs(losses).max(axis=1)) & (tree.n_children == 0)
    leaves = [leaf for leaf in np.flatnonzero(is_against).tolist() if leaf not in model.overridden]
    if not leaves:
        return []
    source = "the nodes above"
    if model.recipe.method == "auto":
        source = "similar rows elsewhere in the table"
    if model.recipe.parameters.get("monotone"):
        source += ", within the constraints"
    named = f"leaf {leaves[0]}" if len(leaves) == 1 else f"leaves {listing(leaves)}"
    return [
        f"By its counts alone, each of {named} would be decided otherwise."
        if leaves[1:]
        else f"By its counts alone, {named} would be decided otherwise.",
        f"They are too few or too close to settle it, so it also draws on {source}.",
    ]
