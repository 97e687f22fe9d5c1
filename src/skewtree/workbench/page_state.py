"""A project and its tree, as the page shows them."""

from typing import Any

import pandas as pd

from skewtree.costs.matrix import cost_sentences, resolve_costs
from skewtree.data.schema import spelling
from skewtree.editing.candidate import Candidate
from skewtree.editing.outline import paths_of
from skewtree.editing.user_splits import stated
from skewtree.estimators.model import Model
from skewtree.explanation.summary import constraint_lines, cost_lines, decision_lines, stop_lines
from skewtree.explanation.text import against_the_counts, arrival, footnotes
from skewtree.export.drawing import class_colours
from skewtree.model.fitted_model import risk_position
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.wording import quoted, threshold_words
from skewtree.workbench.jobs import Job
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.project_table import PARTS, ProjectTable
from skewtree.workbench.projects import Project
from skewtree.workbench.recipes import cost_given

_SHOWN_ROWS, _SHOWN_COLUMNS, _CELL = 8, 60, 80
#: The levels of a column with more are not listed to be put in order.
_MOST_ORDERED = 60
_PAGE = 50
_MOST_LEVELS = 300


def project_view(project: Project) -> dict[str, Any]:
    saved, table, home = project.saved, project.table, project.folder.parent
    listed = ("number", "title", "leaves", "held_out_cost", "n_done")
    notices = [in_plain_words(notice, home) for notice in table.notices] if table else []
    return {
        "key": project.folder.name,
        "name": saved.name,
        "has_table": saved.has_table,
        "problem": project.problem and in_plain_words(project.problem, home),
        "notices": notices,
        "setup": saved.setup,
        "method": saved.method,
        "table": table and _table(table),
        "trees": [
            {name: getattr(each, name) for name in listed}
            | {"comparable": each.setup.prices_like(saved.setup)}
            for each in saved.attempts
        ],
        "job": job_view(project.job),
    }


def job_view(job: Job | None) -> dict[str, Any] | None:
    if job is None:
        return None
    return {
        "running": job.running,
        "cancelled": job.cancelled.is_set(),
        "done": job.done,
        "seconds": job.seconds,
        "failure": job.failure and failure_words(job.failure),
    }


def failure_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job."
    if isinstance(error, SkewtreeError):
        return str(error)
    if isinstance(error, OSError):
        return f"The workbench cannot use its folder: {error.strerror or error}."
    return "skewtree met a fault of its own. The terminal has the details, and your work is kept."


def cells(frame: pd.DataFrame) -> dict[str, Any]:
    """Some rows as text. Missing values are None."""
    frame = frame.iloc[:, :_SHOWN_COLUMNS]
    rows = frame.astype(object).itertuples(index=False)
    return {
        "columns": list(frame.columns),
        "rows": [[None if pd.isna(v) is True else _cell(v) for v in row] for row in rows],
    }


def _cell(value: Any) -> str:
    return spelling(value).removesuffix(" 00:00:00")[:_CELL]


def _table(table: ProjectTable) -> dict[str, Any]:
    found, frame, target = table.inspection, table.frame, table.setup.target
    columns, suspects = found.columns.reset_index(names="name"), set(found.suspects)
    return {
        "n_rows": found.n_rows,
        "columns": [
            row | {"suspect": row["name"] in suspects} for row in columns.to_dict("records")
        ],
        "head": cells(frame.head(_SHOWN_ROWS)),
        "classes": [[spelling(label), n] for label, n in found.classes.items()],
        "parts": None if target is None else dict(zip(PARTS, map(len, table.parts), strict=True)),
        "costs": _cost_words(table),
    }


def _cost_words(table: ProjectTable) -> dict[str, Any]:
    classes = sorted(table.inspection.classes.index.tolist())
    if len(classes) < 2:
        return {"lines": []}
    try:
        costs = resolve_costs(cost_given(table), classes, table.class_weights)
    except SkewtreeError as error:
        return {"lines": [], "problem": str(error).partition(" Costs are cost[")[0]}
    lines = cost_sentences(costs, classes)
    if len(classes) == 2 and (stakes := costs.class_costs).all():
        dear = int(stakes.argmax())
        lines.append(
            f"So a row is called {spelling(classes[dear])} once the chance of that is above "
            f"{100 * stakes[1 - dear] / stakes.sum():.3g}%."
        )
    return {"lines": lines}


def levels_of(table: ProjectTable, name: str) -> list[str]:
    """A column's distinct values, for the user to put in order."""
    if name not in table.frame:
        raise SkewtreeError(f"The table has no column {name!r}.")
    levels = table.frame[name].dropna().drop_duplicates().sort_values()
    if len(levels) > _MOST_ORDERED:
        raise SkewtreeError(
            f"{name!r} has {len(levels):,} levels, and up to {_MOST_ORDERED} can be put in order "
            "here."
        )
    return [spelling(level) for level in levels.tolist()]


def tree_view(project: Project, tree: OpenTree) -> dict[str, Any]:
    model, attempt, question, table = tree.model, tree.attempt, tree.question, tree.table
    editable = attempt.editable and table is not None
    usable = [model.schema.columns[i] for i in model.schema.usable]
    answered = tree.guide and sum(asked for _, asked, _ in tree.guide.steps)
    return {
        "number": attempt.number,
        "revision": tree.revision,
        "editable": editable,
        "saved": attempt.method is None,
        "outdated": attempt.method is not None and attempt.setup != project.saved.setup,
        "classes": [spelling(label) for label in model.classes.tolist()],
        "colours": class_colours(model),
        "risk": risk_position(model),
        "measure": _measure(model),
        "columns": [{"name": column.name, "kind": column.kind} for column in usable],
        "routes_missing": model.recipe.parameters.get("missing", "learn") == "learn",
        "budget": model.recipe.parameters.get("max_leaves"),
        "nodes": nodes(model),
        "footnotes": footnotes(model.tree, True) + against_the_counts(model),
        "cost": tree.cost._asdict() if editable else None,
        "constant": tree.editor.constant_cost()._asdict() if editable else None,
        "parts": [part for part in PARTS if table and table.has(part)],
        "tested": tree.digest in project.saved.tested,
        "test_was_seen": any(
            other.setup.test < attempt.setup.test or not other.setup.divides_like(attempt.setup)
            for other in project.saved.attempts[: attempt.number]
            if other.editable
        ),
        "n_tested": len(project.saved.tested),
        "edits": [edit.words for edit in model.edits],
        "can_undo": bool(answered if question else attempt.n_done),
        "can_redo": not question and attempt.n_done < len(attempt.edits),
        "question": question and {"node": question.node, "reason": question.reason},
        "about": [
            *cost_lines(model),
            *decision_lines(model),
            *constraint_lines(model),
            *stop_lines(model),
        ],
        "notices": tree.notices,
        "tuning": attempt.tuning,
    }


def _measure(model: Model) -> str:
    if model.is_regression:
        return "Mean squared error"
    names = {"balanced": "Balanced error", "equal": "Error rate"}
    return names.get(model.costs.kind, "Cost per row")


def nodes(model: Model) -> list[dict[str, Any]]:
    tree, schema, found = model.tree, model.schema, []
    arrays = (tree.parent, tree.counts, tree.values, tree.labels)
    rows = zip(paths_of(tree), tree.splits, *(each.tolist() for each in arrays), strict=True)
    for node, (path, split, parent, counts, values, label) in enumerate(rows):
        words, above = arrival(tree, node, schema), tree.splits[parent] if node else None
        subject = quoted(schema.columns[above.columns[0]].name) if above else words
        subject = subject if words.startswith(subject) and not (above and above.columns[1:]) else ""
        found.append(
            {
                "key": ".".join(map(str, path)),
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
    shown = table.parts.training[rows[start : start + _PAGE]]
    page = {"start": start, "size": _PAGE, "total": len(rows), "numbers": (shown + 1).tolist()}
    return cells(table.frame.iloc[shown][order]) | page


def distribution_view(tree: OpenTree, node: int, name: str) -> dict[str, Any]:
    """Each bar's `at` is the threshold, or the level, of a split just after it."""
    frame, schema = tree.editor.distribution(node, name), tree.model.schema
    column = schema.columns[schema.names.index(name)]
    counts = frame.filter(regex="^n_") if len(tree.model.classes) else frame[["rows"]]

    def words(value: Any) -> str:
        if isinstance(value, pd.Timestamp):
            return threshold_words(value.as_unit("us").asm8.astype(float), column)
        return spelling(bool(value) if column.kind == "boolean" else value)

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
    hidden = []
    if column.kind == "nominal":
        bars.sort(key=lambda bar: -sum(bar["counts"]))
        bars, hidden = bars[:_MOST_LEVELS], bars[_MOST_LEVELS:]
    return {
        "column": name,
        "kind": column.kind,
        "bars": bars,
        "missing": missing,
        "hidden": len(hidden),
    }
