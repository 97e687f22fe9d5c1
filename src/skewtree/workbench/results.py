"""How the tree does on each part of the table."""

import io
from typing import Any

import skewtree
from skewtree.data.dataset import Dataset
from skewtree.data.schema import spelling
from skewtree.explanation.rules import rule_footnotes
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.tree.regions import paths
from skewtree.tree.wording import clause_parts
from skewtree.workbench.caveats import is_tested
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.problems import rows_counted_in
from skewtree.workbench.project import Project
from skewtree.workbench.project_table import PARTS


def rows_of(project: Project, part: str) -> Dataset:
    """The final test part is given out only for a tree that the user chose to test."""
    tree = project.shown()
    if part not in PARTS or not (tree.table and tree.table.has(part)):
        raise SkewtreeError("No rows were set aside for that.")
    if part == "test" and not is_tested(project.saved, tree):
        raise SkewtreeError("This tree has not been put to the final test.")
    return tree.rows(part)._replace(times=None)


def evaluated(project: Project, part: str, **review: Any) -> Any:
    rows, tree = rows_of(project, part), project.shown()
    assert tree.table is not None
    with rows_counted_in(tree.table.parts[part].positions):
        return skewtree.evaluate(tree.model, rows.X, rows.y, **rows.roles, **review)


def results_view(project: Project, part: str | None) -> dict[str, Any]:
    tree, notices = project.shown(), list[str]()
    notes = rule_footnotes(tree.model)
    if part is None:
        return {"rules": _rules(tree, None), "notes": notes, "notices": notices}
    with noting(notices):
        result, rules = evaluated(project, part), _rules(tree, rows_of(project, part))
    view = {"overall": result.to_dict()["overall"], "rules": rules, "notices": notices}
    assert tree.table is not None
    view |= {"notes": notes, "n_rows": tree.table.size(part), "spread": result.spread}
    if not tree.model.is_regression:
        view |= {
            "classes": [spelling(label) for label in result.classes],
            "decisions": [spelling(label) for label in result.confusion.columns.tolist()],
            "constant": spelling(result.constant),
            "positive": spelling(result.positive),
            "confusion": result.confusion.to_numpy().tolist(),
            "recall": result.per_class["sensitivity"].tolist(),
            "precision": result.per_class["precision"].tolist(),
        }
    return view


def _rules(tree: OpenTree, rows: Dataset | None) -> list[dict[str, Any]]:
    model = tree.model
    frame = model.rules(*rows[:3], counts=rows.counts) if rows else model.rules()
    found = paths(model.tree, model.schema)
    shown = ("leaf", "rows", "coverage", "event_rate", "saving", "confidence", "lift", "mean")
    rules = frame[[name for name in shown if name in frame]].to_dict("records")
    for rule in rules:
        clauses = found[rule["leaf"]].values()
        rule["clauses"] = [clause_parts(clause, model.schema) for clause in clauses]
    return rules


def curves(project: Project, part: str, label: str) -> str:
    with noting([]):
        figure = evaluated(project, part).plot(label)
    figure.suptitle("")
    return as_svg(figure)


def as_svg(figure: Any) -> str:
    figure.savefig(picture := io.StringIO(), format="svg")
    return picture.getvalue()
