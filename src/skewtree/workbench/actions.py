"""What the page can ask for. An action's parameters are the fields of its request."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta

from skewtree.export.dialects import DIALECTS
from skewtree.parameters import PARAMETERS
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench import recipes, results
from skewtree.workbench.open_tree import OpenTree, Stated
from skewtree.workbench.page_state import job_view, levels_of, project_view
from skewtree.workbench.project import Project
from skewtree.workbench.projects import Projects
from skewtree.workbench.records import MethodChoice, Mode, Review, patched
from skewtree.workbench.review import against_view, gains_view, segments_view, unmatched_values
from skewtree.workbench.setups import OF_THE_TARGET
from skewtree.workbench.tree_state import (
    candidate_view,
    distribution_view,
    preview_view,
    rows_view,
    tree_view,
)

Count = Annotated[int, Meta(ge=0, le=2**31)]
#: Actions by name. A change is saved, and returns the whole state. A question returns only its own
#: result.
CHANGES: dict[str, Callable[..., None]] = {}
QUESTIONS: dict[str, Callable[..., Any]] = {}


class Stale(SkewtreeError):
    """The page is out of date: the tree or table has since changed, perhaps in another tab."""


def _change(action: Callable[..., None]) -> Callable[..., None]:
    return CHANGES.setdefault(action.__name__, action)


def _question(action: Callable[..., Any]) -> Callable[..., Any]:
    return QUESTIONS.setdefault(action.__name__, action)


def tree_as_seen(projects: Projects, revision: str) -> OpenTree:
    """The open tree, provided that it is still the revision that the page shows."""
    if (tree := projects.opened().shown()).revision != revision:
        raise Stale("The tree was changed in another tab. This is how it stands now.")
    return tree


def _project_as_seen(projects: Projects, key: str) -> Project:
    if projects.opened().folder.name != key:
        raise Stale("Another table was opened in another tab. This is how it stands now.")
    return projects.opened()


@_question
def state(projects: Projects) -> dict[str, Any]:
    project = projects.project
    return {
        "project": project and project_view(project),
        "tree": project and project.tree and tree_view(project, project.tree),
    }


@_question
def offers(projects: Projects) -> dict[str, Any]:
    methods = [
        {"name": name, "title": method.title, "defaults": recipes.defaults(name)}
        for name, method in recipes.OFFERED.items()
    ]
    settings = {
        name: {field: getattr(each, field) for field in ("label", "hint", "values", "closed")}
        for name, each in PARAMETERS.items()
        if each.label
    }
    dialects = [(name, dialect.title) for name, dialect in DIALECTS.items()]
    return {
        "methods": methods,
        "settings": settings,
        "dialects": dialects,
        "folder": str(projects.folder),
    }


@_question
def projects(projects: Projects) -> list[dict[str, Any]]:
    return projects.listed()


@_change
def resume(projects: Projects, key: str) -> None:
    projects.resume(key)


@_change
def forget(projects: Projects, key: str) -> None:
    projects.forget(key)


@_change
def set_up(
    projects: Projects, key: str, changes: dict[str, Any], target: str | None = None
) -> None:
    """`changes` is a merge patch, and `target` is the one that the page shows."""
    project = _project_as_seen(projects, key)
    if target not in (None, project.setup.target) and changes.keys() & OF_THE_TARGET:
        raise Stale("Another target was chosen in another tab. This is how it stands now.")
    project.set_up(changes)


@_question
def levels(projects: Projects, column: str) -> list[str]:
    return levels_of(projects.opened().readable(), column)


@_change
def set_method(projects: Projects, key: str, mode: Mode, changes: dict[str, Any]) -> None:
    _project_as_seen(projects, key).set_method(mode, changes)


@_change
def fit(projects: Projects, key: str, method: MethodChoice) -> None:
    """`method` is the one that the page shows, whatever another tab has chosen since."""
    project = _project_as_seen(projects, key)
    project.set_method(method.mode, {})
    project.saved.method = method
    project.fit()


@_change
def measure_sizes(projects: Projects, revision: str) -> None:
    tree_as_seen(projects, revision)
    projects.opened().measure_sizes()


@_change
def resize(projects: Projects, revision: str, size: Count) -> None:
    tree_as_seen(projects, revision)
    projects.opened().resize(size)


@_question
def progress(projects: Projects) -> dict[str, Any] | None:
    return job_view(projects.opened().job)


@_change
def cancel(projects: Projects) -> None:
    projects.opened().cancel()


@_change
def show(projects: Projects, key: str, number: int) -> None:
    _project_as_seen(projects, key).show(number)


@_change
def edit_saved(projects: Projects, revision: str) -> None:
    tree = tree_as_seen(projects, revision)
    projects.opened().add_saved(tree.model, tree.attempt.source, editable=True)


@_change
def edit(
    projects: Projects, revision: str, action: str, node: Count | None, arguments: dict[str, Any]
) -> None:
    tree_as_seen(projects, revision).edit(action, node, arguments)


@_question
def candidates(
    projects: Projects,
    revision: str,
    node: Count,
    top: Annotated[int, Meta(le=50)],
    per_column: bool,
) -> list[dict[str, Any]]:
    found = tree_as_seen(projects, revision).candidates(node, top, per_column)
    return [candidate_view(each) for each in found]


@_question
def preview(projects: Projects, revision: str, node: Count, arguments: Stated) -> dict[str, Any]:
    tree = tree_as_seen(projects, revision)
    return preview_view(tree, tree.candidate(node, arguments))


@_question
def rows(projects: Projects, revision: str, node: Count, start: Count) -> dict[str, Any]:
    return rows_view(tree_as_seen(projects, revision), node, start)


@_question
def distribution(projects: Projects, revision: str, node: Count, column: str) -> dict[str, Any]:
    return distribution_view(tree_as_seen(projects, revision), node, column)


@_question
def metrics(projects: Projects, revision: str, part: str | None) -> dict[str, Any]:
    tree_as_seen(projects, revision)
    return results.results_view(projects.opened(), part)


@_question
def curves(projects: Projects, revision: str, part: str, label: str) -> str:
    tree_as_seen(projects, revision)
    return results.curves(projects.opened(), part, label)


@_question
def gains(projects: Projects, revision: str, part: str, label: str) -> dict[str, Any]:
    tree_as_seen(projects, revision)
    return gains_view(projects.opened(), part, label)


@_question
def segments(projects: Projects, revision: str, part: str, review: Review) -> dict[str, Any]:
    tree_as_seen(projects, revision)
    return segments_view(projects.opened(), part, review)


@_question
def against(projects: Projects, revision: str, part: str, review: Review) -> dict[str, Any]:
    tree_as_seen(projects, revision)
    return against_view(projects.opened(), part, review)


@_question
def values_to_match(projects: Projects, revision: str, column: str) -> list[str]:
    tree_as_seen(projects, revision)
    return unmatched_values(projects.opened(), column)


@_change
def drop_codes(projects: Projects, key: str) -> None:
    _project_as_seen(projects, key).saved.codes = None


@_change
def set_review(projects: Projects, key: str, changes: dict[str, Any]) -> None:
    saved = _project_as_seen(projects, key).saved
    saved.review = patched(saved.review, changes)


@_change
def final_test(projects: Projects, revision: str) -> None:
    tree, saved = tree_as_seen(projects, revision), projects.opened().saved
    if not (tree.table and tree.table.has("test")):
        raise SkewtreeError("No final test part was set aside for this tree.")
    if tree.test_entry not in saved.tested:
        saved.tested.append(tree.test_entry)
        saved.trees_when_tested[tree.test_entry] = len(saved.attempts)
