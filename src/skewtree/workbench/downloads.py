"""The files that the page offers."""

import io
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import skewtree
from skewtree.data.changes import one_notice_of_changes
from skewtree.io.read import column_names, read_chunks
from skewtree.io.write import write_csv
from skewtree.model.file import model_json
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.page_state import cells
from skewtree.workbench.projects import Project
from skewtree.workbench.recipes import script
from skewtree.workbench.records import ReadSettings

_SHOWN_ROWS = 8


def download(project: Project, name: str, options: Mapping[str, str]) -> bytes:
    tree = project.shown()
    model = tree.model
    makers: dict[str, Callable[[], str | bytes]] = {
        "model.json": lambda: model_json(model),
        "rules.csv": lambda: _csv(model.rules()),
        "report.html": lambda: _report(project),
        "tree.svg": lambda: model.to_svg(max_leaves=None),
        "score.sql": lambda: model.to_sql(
            options.get("table") or "data", options.get("dialect", "sqlite")
        ),
        "score.py": model.to_python,
        "model.onnx": model.to_onnx,
        "tree.dot": model.to_dot,
        "rebuild.py": lambda: _script(project),
    }
    if name not in makers:
        raise SkewtreeError(f"There is no download called {name!r}.")
    with noting([]):
        made = makers[name]()
    return made.encode() if isinstance(made, str) else made


def _csv(frame: pd.DataFrame) -> str:
    write_csv([frame], text := io.StringIO())
    return text.getvalue()


def _script(project: Project) -> str:
    tree = project.shown()
    if not (tree.table and tree.attempt.editable):
        raise SkewtreeError("This is a saved model, so there is nothing to rebuild.")
    return script(tree.attempt, tree.table)


def _report(project: Project) -> str:
    """The report, on the final test part once that has been used, or else the held-out part.

    A saved model gets neither, since it may have been fitted on any row.
    """
    tree = project.shown()
    if not (tree.table and tree.attempt.method):
        return tree.model.report()
    part = "test" if tree.digest in project.saved.tested else "held_out"
    test = tuple(tree.table.rows(part)) if tree.table.has(part) else None
    return tree.model.report(tuple(tree.table.rows("training")), test)


def score(tree: OpenTree, path: Path, reading: ReadSettings, out: Path) -> dict[str, Any]:
    """Write the model's predictions followed by the file's own columns, and summarise them.

    A model of format 1 does not record its words for missing, so its table's options are given.
    """
    model, trained, options = tree.model, tree.attempt.setup.reading, reading.given()
    options |= {"na": trained.na + reading.na, "not_na": trained.not_na + reading.not_na}
    options["spellings"] = reading.spellings or trained.spellings
    schema, notices = model.schema, list[str]()
    view: dict[str, Any] = {"name": path.name, "n_rows": 0, "notices": notices}
    decisions: list[pd.Series] = []

    def scored() -> Iterator[pd.DataFrame]:
        names = column_names(path, schema, **options)
        used = model.tree.used_columns if schema.named else range(len(schema.columns))
        for features, kept in read_chunks(path, schema, used, names, **options):
            predictions = model.predict_frame(features)
            apart = {name: f"{name} (in the file)" for name in predictions.columns}
            frame = predictions.join(kept.rename(columns=apart))
            view["n_rows"] += len(frame)
            view.setdefault("head", cells(frame.head(_SHOWN_ROWS).round(4)))
            decisions.append(
                predictions["prediction"][: None if len(model.classes) else 0].value_counts()
            )
            yield frame

    with noting(notices), one_notice_of_changes():
        skewtree.write_table(scored(), out)
    totals = pd.concat(decisions).groupby(level=0).sum()
    return view | {"decisions": [[str(label), int(n)] for label, n in totals.items()]}
