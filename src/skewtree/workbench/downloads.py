"""The files that the page offers."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from skewtree.export.png import svg_as_png
from skewtree.io.write import write_csv
from skewtree.model.file import model_json
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.workbench.caveats import caveat, is_tested
from skewtree.workbench.project import Project
from skewtree.workbench.review import review_keywords
from skewtree.workbench.scoring import REASONS
from skewtree.workbench.script import script


def download(project: Project, name: str, options: Mapping[str, str]) -> bytes:
    model, reasons = project.shown().model, dict[str, Any]()
    if options.get("reasons") == "true":
        reasons = {"reasons": REASONS, "codes": project.codes}
    makers: dict[str, Callable[[], str | bytes]] = {
        "model.json": lambda: model_json(model),
        "rules.csv": lambda: _csv(model.rules()),
        "points.csv": lambda: _csv(model.points()),
        "report.html": lambda: _report(project),
        "tree.txt": model.describe,
        "tree.svg": lambda: model.to_svg(max_leaves=None),
        "tree.png": lambda: svg_as_png(model.to_svg(max_leaves=None)),
        "score.sql": lambda: model.to_sql(
            options.get("table") or "data",
            options.get("dialect", "sqlite"),
            prefix=options.get("prefix", ""),
            **reasons,
        ),
        "score.py": lambda: model.to_python(**reasons),
        "model.onnx": model.to_onnx,
        "score.xlsx": model.to_excel,
        "model.pmml": lambda: model.to_pmml(**reasons if model.is_scorecard else {}),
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
    if not (tree.table and tree.is_counted):
        raise SkewtreeError("This is a saved model, so there is nothing to rebuild.")
    return script(tree.attempt, tree.model, tree.table)


def _report(project: Project) -> str:
    """The report, on the final test part once that has been used, or else the held-out part."""
    tree, saved = project.shown(), project.saved
    model, table = tree.model, tree.table
    if not (table and table.has("training")):
        return model.report()
    train = tuple(tree.rows("training")) if tree.is_counted else None
    part = "test" if is_tested(saved, tree) and table.has("test") else "held_out"
    if not table.has(part):
        return model.report(train)
    about, review = caveat(saved, tree, part), review_keywords(project, part)
    return model.report(train, tuple(tree.rows(part)), about_test=about, **review)
