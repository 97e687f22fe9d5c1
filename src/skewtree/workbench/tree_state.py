"""The open tree and its nodes, as the page shows them."""

import math
from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount
from skewtree.data.schema import Column, spelling
from skewtree.editing.candidate import Candidate
from skewtree.editing.outline import Path, paths_of
from skewtree.editing.user_splits import stated
from skewtree.estimators.model import Model
from skewtree.explanation.card import (
    adding_words,
    band_words,
    card_of,
    cut_off_words,
    item_names,
    short_band_words,
    total_words,
)
from skewtree.explanation.summary import (
    constraint_lines,
    cost_lines,
    decision_lines,
    role_lines,
    stop_lines,
)
from skewtree.explanation.text import against_the_counts, arrival, footnotes
from skewtree.export.drawing import class_colours, decision_colours
from skewtree.model.fitted_model import risk_position
from skewtree.tree.card import Band, Item
from skewtree.tree.regions import condition_regions, paths
from skewtree.tree.wording import subject_words, threshold_words
from skewtree.workbench.caveats import caveat, is_set_aside_late, is_tested, uses_of_the_test
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.page_state import cells
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.project import Project
from skewtree.workbench.project_table import PARTS
from skewtree.workbench.setups import plain

_PAGE = 50
_MOST_LEVELS = 300


def tree_view(project: Project, tree: OpenTree) -> dict[str, Any]:
    model, attempt, question, table = tree.model, tree.attempt, tree.question, tree.table
    saved, usable = project.saved, [model.schema.columns[i] for i in model.schema.usable]
    parts = [part for part in PARTS if table and table.has(part)]
    told = (_cost_lines, decision_lines, constraint_lines, role_lines, stop_lines)
    edited = [_key(path) for path in tree.edited[: attempt.n_done]]
    return {
        "number": attempt.number,
        "revision": tree.revision,
        "form": attempt.form,
        "size": model.tree.size,
        "editable": attempt.editable and table is not None,
        "saved": attempt.method is None,
        "outdated": attempt.method is not None and plain(attempt.setup) != plain(project.setup),
        "classes": [spelling(label) for label in model.classes.tolist()],
        "has_actions": bool(model.costs.actions),
        "decisions": [spelling(label) for label in model.decisions.tolist()],
        "colours": class_colours(model),
        "decision_colours": decision_colours(model),
        "risk": risk_position(model),
        "measure": attempt.measure,
        "unit": "row" if model.recipe.roles.counts is None else "case",
        "weight": attempt.setup.weight,
        "columns": [{"name": column.name, "kind": column.kind} for column in usable],
        "routes_missing": model.recipe.parameters.get("missing", "learn") == "learn",
        "budget": model.recipe.parameters.get("max_leaves"),
        "table_columns": list(table.frame.columns.drop(table.setup.target))
        if table and parts
        else [],
        "nodes": nodes(model),
        "card": _card(model) if model.is_scorecard else None,
        "footnotes": footnotes(model.tree, not model.is_scorecard) + against_the_counts(model),
        "cost": tree.cost and tree.cost._asdict(),
        "constant": tree.constant_cost and tree.constant_cost._asdict(),
        "parts": parts,
        "caveats": {part: caveat(saved, tree, part) for part in parts},
        "tested": is_tested(saved, tree),
        "test_was_seen": is_set_aside_late(saved, tree),
        "n_tested": uses_of_the_test(saved, tree),
        "edits": [edit.words for edit in model.edits],
        "edited": [None] * (len(model.edits) - len(edited)) + edited,
        "can_undo": tree.can_undo,
        "can_redo": not question and attempt.n_done < len(attempt.edits),
        "question": question and {"node": question.node, "reason": question.reason},
        "about": [in_plain_words(line)["text"] for lines in told for line in lines(model)],
        "notices": [in_plain_words(notice)["text"] for notice in tree.notices],
        "tuning": attempt.tuning,
        "sizes": _sizes(tree),
    }


def _cost_lines(model: Model) -> list[str]:
    """The prices of actions are a table in text, which the page sets as sentences."""
    lines, costs = cost_lines(model), model.costs
    if not costs.actions:
        return lines
    prices = (
        f"When the truth is {spelling(truth)}, "
        + ", ".join(f"{said} costs {amount(n)}" for said, n in zip(costs.actions, own, strict=True))
        + "."
        for truth, own in zip(model.classes.tolist(), costs.matrix, strict=True)
    )
    start = int(costs.kind == "rows")
    return [*lines[:start], *prices, *lines[start + len(model.classes) + 1 :]]


def _sizes(tree: OpenTree) -> list[dict[str, Any]]:
    """The lines of the fit's trade-off, if its other sizes can be had."""
    first = tree.first
    if not (tree.is_counted and first.other_sizes) or first.edits:
        return []
    name = first.tree.SIZE_NAME
    known = {line[name]: line for line in tree.attempt.sizes}
    lines = first.findings["tradeoff"]
    return [known.get(line[name], {}) | line | {"size": line[name]} for line in lines]


def _card(model: Model) -> dict[str, Any]:
    card, schema = card_of(model), model.schema

    def cut(band: Band, column: Column) -> float | str | None:
        """The band's upper end, if it can be moved."""
        clause, *others = band.conditions.values()
        if others or (at := clause.region.high) is None or clause.region.is_empty:
            return None
        if column.kind == "date":
            return threshold_words(at, column)
        return at if column.kind == "numeric" else None

    def bands(item: Item) -> list[dict[str, Any]]:
        return [
            {"words": short_band_words(band, schema), "rule": band_words(band, schema)}
            | {"points": band.points, "counts": counts}
            | {"cut": cut(band, schema.columns[item.columns[0]])}
            for band, counts in zip(item.bands, item.counts.tolist(), strict=False)
        ]

    items = zip(item_names(card, schema), card.items, strict=True)
    return {
        "items": [{"name": name, "bands": bands(item)} for name, item in items],
        "totals": [total_words(card, leaf) for leaf in card.leaves.tolist()],
        "adding": adding_words(card),
        "cut_off": cut_off_words(model),
    }


def _key(path: Path) -> str:
    return ".".join(map(str, path))


def nodes(model: Model) -> list[dict[str, Any]]:
    tree, schema, found = model.tree, model.schema, []
    arrays = (tree.parent, tree.counts, tree.values, tree.labels)
    rows = zip(paths_of(tree), tree.splits, *(each.tolist() for each in arrays), strict=True)
    for node, (path, split, parent, counts, values, label) in enumerate(rows):
        words, above = arrival(tree, node, schema), tree.splits[parent] if node else None
        subject = words
        if above:
            subject = subject_words(condition_regions(above.condition, schema)[0].subject, schema)
        subject = subject if words.startswith(subject) else ""
        found.append(
            {
                "key": _key(path),
                "children": list(tree.children(node)),
                "subject": subject,
                "condition": words.removeprefix(subject).strip(),
                "counts": counts,
                "values": values,
                "decision": label,
                "locked": node in model.locked,
                "overridden": node in model.overridden,
                "split": split and stated(split, schema, True),
            }
        )
    return found


def candidate_view(candidate: Candidate) -> dict[str, Any]:
    names = ("branches", "gain", "by_chance", "current", "arguments")
    return {name: getattr(candidate, name) for name in names}


def preview_view(tree: OpenTree, candidate: Candidate) -> dict[str, Any]:
    model = candidate.preview
    return candidate_view(candidate) | {
        "nodes": nodes(model),
        "default_branch": int(model.tree.heaviest_branch[candidate.node]),
        "leaves": model.get_n_leaves(),
        "cost": tree.editor.cost(model)._asdict(),
    }


def rows_view(tree: OpenTree, node: int, start: int) -> dict[str, Any]:
    """A page of a node's training rows, with the target and the columns on its path first."""
    rows, model, table = tree.editor.rows(node), tree.model, tree.table
    assert table is not None
    path: list[int] = []
    while node >= 0:
        split, node = model.tree.splits[node], model.tree.parent[node]
        path[:0] = split.columns if split else ()
    first = [table.setup.target, *(model.schema.names[column] for column in path)]
    order = list(dict.fromkeys([*first, *table.frame.columns]))
    shown = table.parts["training"].positions[rows[start : start + _PAGE]]
    page = {"start": start, "size": _PAGE, "total": len(rows), "numbers": (shown + 1).tolist()}
    return cells(table.frame.iloc[shown][order]) | page


def distribution_view(tree: OpenTree, node: int, name: str) -> dict[str, Any]:
    """Each bar's `at` is the threshold, or the level, of a split just after it."""
    frame, schema = tree.editor.distribution(node, name), tree.model.schema
    column = schema.columns[position := schema.names.index(name)]
    counts = frame.filter(regex="^n_") if len(tree.model.classes) else frame[["rows"]]

    def words(value: Any) -> str:
        if isinstance(value, pd.Timestamp):
            return threshold_words(value.as_unit("us").asm8.astype(float), column)
        return spelling(bool(value)) if column.kind == "boolean" else _rounded(value, frame)

    bars: list[dict[str, Any]] = []
    missing = None
    for row, own in zip(frame.to_dict("records"), counts.to_numpy().tolist(), strict=True):
        bar, at = {"counts": own, "mean": row.get("mean")}, row.get("level", row.get("up_to"))
        if pd.isna(at):
            missing = bar
        elif column.has_levels:
            bars.append(bar | {"at": at, "label": spelling(at)})
        else:
            ends = dict.fromkeys(words(row[end]) for end in ("low", "high") if row["rows"])
            at = words(at) if column.kind == "date" else at
            bars.append(bar | {"at": at, "label": " to ".join(ends)})
    hidden, idle = [], []
    if column.kind == "nominal":
        bars.sort(key=lambda bar: -sum(bar["counts"]))
        bars, hidden = bars[:_MOST_LEVELS], bars[_MOST_LEVELS:]
        idle = _levels_without_rows(tree.model, node, position, set(frame["level"]))
    return {
        "column": name,
        "kind": column.kind,
        "bars": bars,
        "missing": missing,
        "hidden": [bar["at"] for bar in hidden],
        "idle": idle,
        "default_branch": int(tree.model.tree.heaviest_branch[node]),
    }


def _rounded(value: float, bars: pd.DataFrame) -> str:
    """With four digits, or as many more as it takes to tell the bars apart."""
    span = np.ptp(bars["low"][np.isfinite(bars["low"])]) if math.isfinite(value) else 0
    digits = 4 + (max(0, int(math.log10(abs(value) / span))) if value and span else 0)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.{min(digits, 17)}g}"


def _levels_without_rows(model: Model, node: int, position: int, present: set[Any]) -> list[Any]:
    """Those that could reach the node, though no training row with them does."""
    clause = paths(model.tree, model.schema)[node].get(position)
    levels = model.schema.columns[position].levels
    reaching = range(len(levels)) if clause is None else clause.region.levels or ()
    return [level for code, level in enumerate(levels) if code in reaching and level not in present]
