"""What the page can ask for. An action's parameters are the fields of its request."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from skewtree.export.dialects import DIALECTS
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench import recipes, results
from skewtree.workbench.open_tree import OpenTree, Stated
from skewtree.workbench.page_state import (
    candidate_view,
    distribution_view,
    job_view,
    levels_of,
    preview_view,
    project_view,
    rows_view,
    tree_view,
)
from skewtree.workbench.projects import Project, Projects
from skewtree.workbench.records import MethodChoice, Setup

Count = Annotated[int, Meta(ge=0, le=2**31)]
#: A change answers with the whole state, and is saved. A question answers for itself.
CHANGES: dict[str, Callable[..., None]] = {}
QUESTIONS: dict[str, Callable[..., Any]] = {}


class Stale(SkewtreeError):
    """The page shows something that has since been changed, as another tab may have."""


def _change(action: Callable[..., None]) -> Callable[..., None]:
    return CHANGES.setdefault(action.__name__, action)


def _question(action: Callable[..., Any]) -> Callable[..., Any]:
    return QUESTIONS.setdefault(action.__name__, action)


def tree_as_seen(shelf: Projects, revision: str) -> OpenTree:
    if (tree := shelf.opened().shown()).revision != revision:
        raise Stale("The tree was changed in another tab. This is how it stands now.")
    return tree


def _project_as_seen(shelf: Projects, key: str) -> Project:
    if shelf.opened().folder.name != key:
        raise Stale("Another table was opened in another tab. This is how it stands now.")
    return shelf.opened()


@_question
def state(shelf: Projects) -> dict[str, Any]:
    project = shelf.project
    return {
        "project": project and project_view(project),
        "tree": project and project.tree and tree_view(project, project.tree),
    }


@_question
def offers(shelf: Projects) -> dict[str, Any]:
    methods = [
        {"name": name, "title": method.title, "defaults": recipes.defaults(name)}
        for name, method in recipes.OFFERED.items()
    ]
    settings = {
        name: {field: getattr(each, field) for field in ("label", "hint", "values", "closed")}
        for name, each in recipes.SETTINGS.items()
    }
    dialects = [(name, dialect.title) for name, dialect in DIALECTS.items()]
    return {
        "methods": methods,
        "settings": settings,
        "dialects": dialects,
        "folder": str(shelf.folder),
    }


@_question
def projects(shelf: Projects) -> list[dict[str, Any]]:
    return shelf.listed()


@_change
def resume(shelf: Projects, key: str) -> None:
    shelf.resume(key)


@_change
def forget(shelf: Projects, key: str) -> None:
    shelf.forget(key)


@_change
def set_up(shelf: Projects, key: str, changes: dict[str, Any]) -> None:
    """Only what changed is sent, so that one tab does not undo another's settings."""
    project = _project_as_seen(shelf, key)
    project.set_up(msgspec.convert(msgspec.to_builtins(project.saved.setup) | changes, Setup))


@_question
def levels(shelf: Projects, column: str) -> list[str]:
    return levels_of(shelf.opened().readable(), column)


@_change
def set_method(shelf: Projects, key: str, method: MethodChoice) -> None:
    _project_as_seen(shelf, key).saved.method = method


@_change
def fit(shelf: Projects, key: str, method: MethodChoice) -> None:
    set_method(shelf, key, method)
    shelf.opened().fit()


@_question
def progress(shelf: Projects) -> dict[str, Any] | None:
    return job_view(shelf.opened().job)


@_change
def cancel(shelf: Projects) -> None:
    shelf.opened().cancel()


@_change
def show(shelf: Projects, key: str, number: int) -> None:
    _project_as_seen(shelf, key).show(number)


@_change
def edit_saved(shelf: Projects, revision: str) -> None:
    tree = tree_as_seen(shelf, revision)
    shelf.opened().add_saved(tree.model, tree.attempt.source, editable=True)


@_change
def edit(
    shelf: Projects, revision: str, action: str, node: Count | None, arguments: dict[str, Any]
) -> None:
    tree_as_seen(shelf, revision).edit(action, node, arguments)


@_question
def candidates(
    shelf: Projects, revision: str, node: Count, top: Annotated[int, Meta(le=50)], per_column: bool
) -> list[dict[str, Any]]:
    found = tree_as_seen(shelf, revision).candidates(node, top, per_column)
    return [candidate_view(each) for each in found]


@_question
def preview(shelf: Projects, revision: str, node: Count, arguments: Stated) -> dict[str, Any]:
    tree = tree_as_seen(shelf, revision)
    return preview_view(tree, tree.candidate(node, arguments))


@_question
def rows(shelf: Projects, revision: str, node: Count, start: Count) -> dict[str, Any]:
    return rows_view(tree_as_seen(shelf, revision), node, start)


@_question
def distribution(shelf: Projects, revision: str, node: Count, column: str) -> dict[str, Any]:
    return distribution_view(tree_as_seen(shelf, revision), node, column)


@_question
def figures(shelf: Projects, revision: str, part: str | None) -> dict[str, Any]:
    tree_as_seen(shelf, revision)
    return results.results_view(shelf.opened(), part)


@_question
def curves(shelf: Projects, revision: str, part: str, label: str) -> str:
    tree_as_seen(shelf, revision)
    return results.curves(shelf.opened(), part, label).decode()


@_change
def final_test(shelf: Projects, revision: str) -> None:
    tree, tested = tree_as_seen(shelf, revision), shelf.opened().saved.tested
    if not (tree.sheet and tree.sheet.has("test")):
        raise SkewtreeError("No final test part was set aside for this tree.")
    tested += [tree.digest] * (tree.digest not in tested)
