"""A project and its table, as the page shows them."""

from typing import Any

import pandas as pd

from skewtree.costs.actions import action_lines, idle_action_notices
from skewtree.costs.matrix import class_position, cost_sentences, risk_class
from skewtree.data.schema import spelling
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.workbench.jobs import Job
from skewtree.workbench.problems import failure_words, in_plain_words
from skewtree.workbench.project import SQUARED_ERROR, Project
from skewtree.workbench.project_table import PARTS, ProjectTable
from skewtree.workbench.recipes import methods_for
from skewtree.workbench.records import Attempt
from skewtree.workbench.setups import hold_out_alike, price_alike

_SHOWN_ROWS, _SHOWN_COLUMNS, _CELL = 8, 60, 80
#: The levels of a column with more are not listed to be put in order.
_MOST_ORDERED = 60
_NOUNS = {"tree": ("leaf", "leaves"), "rules": ("rule", "rules"), "card": ("question",)}


def project_view(project: Project) -> dict[str, Any]:
    saved, table, home = project.saved, project.table, project.folder.parent
    listed = ("number", "title", "leaves", "held_out_cost", "n_done")
    notices = [*table.notices, *table.inspection.doubts] if table else []
    can_fit = table is not None and table.setup.target is not None
    return {
        "key": project.folder.name,
        "name": saved.name,
        "has_table": saved.has_table,
        "sheets": project.sheets,
        "problem": project.problem and in_plain_words(project.problem, home),
        "notices": [in_plain_words(notice, home) for notice in notices],
        "setup": project.setup,
        "priced_targets": _priced_targets(project),
        "method": project.method if can_fit else None,
        "codes": saved.codes and {"name": saved.codes.name, "n_lines": len(saved.codes.lines)},
        "review": saved.review,
        "modes": methods_for(table) if table and can_fit else {},
        "table": table and _table(table),
        "trees": [
            {name: getattr(each, name) for name in listed}
            | {"apart": (apart := _apart(each, project)), "comparable": not apart}
            | {"size": counted(each.leaves, *_NOUNS[each.form])}
            for each in saved.attempts
        ],
        "job": job_view(project.job),
    }


def _priced_targets(project: Project) -> list[str | None]:
    """The other targets for which costs were typed, while the present one has none."""
    others = project.saved.other_setups if project.setup.costs == "balanced" else []
    return [each.target for each in others if each.matrix or each.row_costs]


def _apart(attempt: Attempt, project: Project) -> str:
    """Why a tree's held-out cost cannot be set beside that of a fit made now, or nothing."""
    is_quantity = not (project.table and project.table.classes)
    if not hold_out_alike(attempt.setup, project.setup):
        return "other rows"
    if (attempt.measure == SQUARED_ERROR) != is_quantity:
        return "another measure"
    return "" if is_quantity or price_alike(attempt.setup, project.setup) else "other costs"


def job_view(job: Job | None) -> dict[str, Any] | None:
    if job is None:
        return None
    return {
        "kind": job.kind,
        "running": job.running,
        "cancelled": job.cancelled.is_set(),
        "done": job.done,
        "seconds": job.seconds,
        "failure": job.failure and in_plain_words(failure_words(job.failure))["text"],
    }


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
    used = sum(len(each.positions) for each in table.parts.values()) if target else 0
    return {
        "n_rows": found.n_rows,
        "n_labelled": int(frame[target].notna().sum()) if target else found.n_rows,
        "n_divided": found.n_rows if table.divides_cases else used,
        "unit": table.unit,
        "columns": [
            row | {"suspect": row["name"] in suspects} for row in columns.to_dict("records")
        ],
        "roles": table.roles,
        "head": cells(frame.head(_SHOWN_ROWS)),
        "classes": [[spelling(label), n] for label, n in found.classes.items()],
        "parts": None if target is None else {part: table.size(part) for part in PARTS},
        "costs": _cost_words(table),
    }


def _cost_words(table: ProjectTable) -> dict[str, Any]:
    if len(table.classes) < 2:
        return {"lines": []}
    rarest = table.classes[-1]
    try:
        classes, costs = table.training_costs
    except SkewtreeError as error:
        return {"lines": [], "problem": in_plain_words(str(error))["text"], "risk": rarest}
    risk = risk_class(costs, table.inspection.classes.sort_index().to_numpy(float), None)
    if costs.actions:  # whose table of prices is the grid itself
        named = table.setup.risk
        shown = risk if named is None else class_position(named, classes, "risk")
        lines = [line for line in action_lines(costs, classes, shown) if " is cheapest " in line]
        lines += idle_action_notices(costs, bool(table.setup.capacity))
        lines = lines or ["Each row gets the action with the lowest expected cost."]
        return {"lines": lines, "risk": spelling(classes[risk])}
    lines = cost_sentences(costs, classes)
    if len(classes) == 2 and costs.kind != "rows" and (stakes := costs.class_costs).all():
        dear = int(stakes.argmax())
        lines.append(
            f"So a row is called {spelling(classes[dear])} once the chance of that is above "
            f"{100 * stakes[1 - dear] / stakes.sum():.3g}%."
        )
    return {"lines": lines, "risk": spelling(classes[risk])}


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
