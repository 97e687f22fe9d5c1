"""A project as the page shows it: its table, its costs, its fit and its list of trees."""

from typing import Any

import pandas as pd

from skewtree.costs.matrix import resolve_costs
from skewtree.costs.wording import cost_sentences
from skewtree.data.schema import spelling
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench.fitting import Job
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.project import Project
from skewtree.workbench.recipes import cost_given
from skewtree.workbench.sheet import PARTS, ProjectTable

_SHOWN_ROWS, _SHOWN_COLUMNS, _CELL = 8, 60, 80
#: The levels of a column with more are not listed to be put in order.
_MOST_ORDERED = 60


def project_view(project: Project) -> dict[str, Any]:
    saved, sheet, home = project.saved, project.sheet, project.folder.parent
    listed = ("number", "title", "leaves", "held_out_cost", "n_done")
    notices = [in_plain_words(notice, home) for notice in sheet.notices] if sheet else []
    return {
        "key": project.folder.name,
        "name": saved.name,
        "has_table": saved.has_table,
        "problem": project.problem and in_plain_words(project.problem, home),
        "notices": notices,
        "setup": saved.setup,
        "method": saved.method,
        "table": sheet and _table(sheet),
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
    lines = frame.astype(object).itertuples(index=False)
    return {
        "columns": list(frame.columns),
        "rows": [[None if pd.isna(v) is True else _cell(v) for v in line] for line in lines],
    }


def _cell(value: Any) -> str:
    return spelling(value).removesuffix(" 00:00:00")[:_CELL]


def _table(sheet: ProjectTable) -> dict[str, Any]:
    found, table, target = sheet.inspection, sheet.table, sheet.setup.target
    columns, suspects = found.columns.reset_index(names="name"), set(found.suspects)
    return {
        "n_rows": found.n_rows,
        "columns": [
            line | {"suspect": line["name"] in suspects} for line in columns.to_dict("records")
        ],
        "head": cells(table.head(_SHOWN_ROWS)),
        "classes": [[spelling(label), n] for label, n in found.classes.items()],
        "parts": None if target is None else dict(zip(PARTS, map(len, sheet.parts), strict=True)),
        "costs": _cost_words(sheet),
    }


def _cost_words(sheet: ProjectTable) -> dict[str, Any]:
    classes = sorted(sheet.inspection.classes.index.tolist())
    if len(classes) < 2:
        return {"lines": []}
    try:
        costs = resolve_costs(cost_given(sheet), classes, sheet.class_weights)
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


def levels_of(sheet: ProjectTable, name: str) -> list[str]:
    """To be put in order."""
    if name not in sheet.table:
        raise SkewtreeError(f"The table has no column {name!r}.")
    levels = sheet.table[name].dropna().drop_duplicates().sort_values()
    if len(levels) > _MOST_ORDERED:
        raise SkewtreeError(
            f"{name!r} has {len(levels):,} levels, and up to {_MOST_ORDERED} can be put in order "
            "here."
        )
    return [spelling(level) for level in levels.tolist()]
