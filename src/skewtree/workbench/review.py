"""What a committee asks of the results: gains, segments, and the present policy."""

from typing import Any

import pandas as pd

from skewtree.data.schema import spelling
from skewtree.evaluation.against import against_sentences, swap_lines
from skewtree.evaluation.gains import gains_lines, gains_sentences
from skewtree.evaluation.review import Applied
from skewtree.evaluation.segments import segment_lines, segment_notes
from skewtree.runtime.errors import SkewtreeError, listing, notify, noting
from skewtree.workbench.caveats import is_tested
from skewtree.workbench.project import Project
from skewtree.workbench.records import Review
from skewtree.workbench.results import as_svg, evaluated, rows_of
from skewtree.workbench.setups import hold_out_alike, read_the_same_rows

_MOST_VALUES = 30


def gains_view(project: Project, part: str, label: str) -> dict[str, Any]:
    with noting([]):
        gains = evaluated(project, part).gains(label)
        picture = as_svg(gains.plot())
    return {"lines": gains_lines(gains), "sentences": gains_sentences(gains), "picture": picture}


def segments_view(project: Project, part: str, review: Review) -> dict[str, Any]:
    with noting([]):
        table = evaluated(project, part, **_segments(project, part, review)).segments
    names = [spelling(name) for name in table.index[:_MOST_VALUES]]
    return {"tables": segment_lines(table), "notes": segment_notes(table), "names": names}


def against_view(project: Project, part: str, review: Review) -> dict[str, Any]:
    notices: list[str] = []
    with noting(notices):
        result = evaluated(project, part, **_against(project, part, review))
    found = result._against
    return {
        "sentences": against_sentences(found, result._targets.costs.kind == "balanced"),
        "swaps": None if found.swaps is None else swap_lines(found.swaps, result.positive),
        "notices": notices,
    }


def review_keywords(project: Project, part: str) -> dict[str, Any]:
    """What the user has chosen to review, for the report."""
    review, table = project.saved.review, project.shown().table
    assert table is not None
    is_other = review.tree not in (None, project.saved.shown)
    return (_segments(project, part, review) if review.by in table.frame else {}) | (
        _against(project, part, review) if is_other or review.column in table.frame else {}
    )


def unmatched_values(project: Project, name: str) -> list[str]:
    """Those of a column of present decisions that are none of the model's decisions."""
    tree = project.shown()
    if tree.model.is_regression or tree.table is None or name not in tree.table.frame:
        return []
    values = set(map(spelling, tree.table.frame[name].dropna().unique().tolist()))
    if len(values) > _MOST_VALUES:
        raise SkewtreeError(f"{name!r} has {len(values):,} values, so it does not hold decisions.")
    return sorted(values - set(map(spelling, tree.model.decisions.tolist())))


def _column(project: Project, part: str, name: str | None) -> pd.Series:
    rows_of(project, part)
    table = project.shown().table
    if table is None or name not in table.frame:
        raise SkewtreeError(f"This tree's table has no column {name!r}.")
    return table.frame[name].iloc[table.parts[part].positions]


def _segments(project: Project, part: str, review: Review) -> dict[str, Any]:
    return {"by": _column(project, part, review.by), "reference": review.reference}


def _against(project: Project, part: str, review: Review) -> dict[str, Any]:
    if review.tree is not None:
        return {"against": _other_tree(project, part, review.tree)}
    column, model = _column(project, part, review.column), project.shown().model
    if review.column in [model.schema.names[i] for i in model.tree.used_columns]:
        notify(
            f"The model itself asks about {review.column!r}, so it cannot replace that policy. Set "
            "the column to “Do not use”, and fit again."
        )
    if model.is_regression:
        return {"against": column}
    decisions = set(map(spelling, model.decisions.tolist()))
    known = {value: meant for value, meant in review.meanings.items() if meant in decisions}
    if unknown := [v for v in unmatched_values(project, str(review.column)) if v not in known]:
        raise SkewtreeError(f"Under Results, say which decision {listing(unknown)} stands for.")
    words = column.astype(object).map(spelling, na_action="ignore")
    return {"against": words.map(lambda word: word if word in decisions else known.get(word))}


def _other_tree(project: Project, part: str, number: int) -> Applied:
    tree, other = project.shown(), project.beside(number)
    assert tree.table is not None and other.table is not None
    if part == "test" and other.is_counted and not is_tested(project.saved, other):
        raise SkewtreeError(
            f"That would be another use of the final test. Put tree {number} to it first."
        )
    if other.attempt.method is None or not hold_out_alike(tree.attempt.setup, other.attempt.setup):
        notify(f"Tree {number} may have been fitted on some of these rows, which would flatter it.")
    source = other if read_the_same_rows(tree.attempt.setup, other.attempt.setup) else tree
    assert source.table is not None
    return Applied(other.model, source.table.frame.iloc[tree.table.parts[part].positions])
