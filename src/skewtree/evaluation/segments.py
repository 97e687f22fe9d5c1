"""How a model treats each segment of the rows, and how it errs there."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount, digits_for
from skewtree.data.schema import spelling
from skewtree.data.segments import Division, divided, given_column
from skewtree.data.sources import open_source
from skewtree.data.target import target_name
from skewtree.evaluation.held_out import HeldOut, Parts, sure_decisions, whole_if_possible
from skewtree.explanation.text import percent, row_count
from skewtree.runtime.errors import SkewtreeError, listing, suggestion
from skewtree.runtime.output import aligned
from skewtree.tree.wording import printable, quoted

LEAST_ROWS, LEAST_EVENTS = 30, 5
TOO_SMALL = (
    f"† Too small to judge: worth fewer than {LEAST_ROWS} independent rows, or with fewer than "
    f"{LEAST_EVENTS} of the class that matters or of the rest."
)
_MISSING = "(missing)"
_MOST_SHOWN, _MOST_DECISIONS = 40, 4


class Segmenting(NamedTuple):
    """The rows of a table divided by one column, and the segment to compare with, if named."""

    name: str
    division: Division
    reference: int | None


def segmentings(by: Any, reference: Any, X: Any, n_rows: int) -> list[Segmenting]:
    columns = dict(_columns(by, X, n_rows))
    if not columns:
        raise SkewtreeError("by names no column.")
    if isinstance(reference, Mapping):
        for name in reference.keys() - columns.keys():
            raise SkewtreeError(f"reference names {name!r}, but by has {listing(columns)}.")
    elif reference is not None and len(columns) > 1:
        raise SkewtreeError("With several columns, reference must map a column to its segment.")
    found = []
    for name, raw in columns.items():
        division = divided(raw, name, "month", ranges=True)
        names = [_MISSING if each is None else each for each in division.names]
        wanted = reference.get(name) if isinstance(reference, Mapping) else reference
        words = list(map(spelling, names))
        if wanted is not None and spelling(wanted) not in words:
            raise SkewtreeError(
                f"The reference {wanted!r} is not a segment of {name!r}, which has "
                f"{listing(names)}.{suggestion(wanted, names)}"
            )
        place = None if wanted is None else words.index(spelling(wanted))
        found.append(Segmenting(name, division._replace(names=names), place))
    return found


def _columns(by: Any, X: Any, n_rows: int) -> Iterator[tuple[str, Any]]:
    if isinstance(by, Mapping):
        yield from ((str(name), given_column(each, X, n_rows, "by")) for name, each in by.items())
    elif len(getattr(by, "shape", ())) == 2:
        if (source := open_source(by)).shape[0] != n_rows:
            raise SkewtreeError(f"by has {source.shape[0]:,} rows, but X has {n_rows:,}.")
        names = source.names or [f"by{i}" for i in range(source.shape[1])]
        yield from ((name, source.column(i)) for i, name in enumerate(names))
    else:
        is_several = isinstance(by, list | tuple) and (len(by) != n_rows or np.ndim(by[0]) > 0)
        if is_several and len(by) > 50:  # values, of which there are too few or too many
            is_several = False
        for number, each in enumerate(by if is_several else [by]):
            name = each if isinstance(each, str) else target_name(each)
            name = name or (f"by{number}" if is_several else "segment")
            yield name, given_column(each, X, n_rows, "by")


def segment_tables(
    held: HeldOut, by: list[Segmenting], event: int | None
) -> dict[str, pd.DataFrame]:
    """See `Evaluation.segments`. `event` is None for a numeric target."""
    return {each.name: _table(held, each, event) for each in by}


def _table(held: HeldOut, by: Segmenting, event: int | None) -> pd.DataFrame:
    codes, count = by.division.codes[held.rows], len(by.division.names)
    parts, cases = Parts(held, codes, count), np.bincount(codes, held.cases, count)
    reference = int(parts.weight.argmax()) if by.reference is None else by.reference
    if not cases[reference]:
        raise SkewtreeError(f"No held-out row is in the reference segment of {by.name!r}.")
    columns: dict[str, Any] = {
        "rows": whole_if_possible(cases),
        "share": parts.weight / parts.weight.sum(),
        "reference": np.arange(count) == reference,
        "too_small": ~(parts.effective >= LEAST_ROWS - 1e-6),
    }
    if event is None:
        assert held.targets.values is not None
        values = held.targets.values[held.rows]
        columns |= parts.mean(held.predicted).columns("prediction")
        columns |= parts.mean(values).columns("mean")
        columns |= parts.mean(values - held.predicted).columns("calibration_gap")
    else:
        is_event, (flag, let_by) = held.labels == event, sure_decisions(held, event)
        events = np.bincount(codes, held.cases * is_event, count)
        columns["too_small"] |= np.minimum(events, cases - events) < LEAST_EVENTS - 1e-6
        for position, decision in enumerate(held.targets.decisions):
            rate = parts.rate(held.predicted == position)
            columns |= rate.columns(f"rate_{spelling(decision)}")
            columns |= rate.over(reference).columns(f"ratio_{spelling(decision)}")
        flagged, has_actions = held.predicted == flag, bool(held.targets.costs.actions)
        missed = held.predicted == let_by if has_actions else ~flagged
        columns |= Parts(held, codes, count, ~is_event).rate(flagged).columns("false_positive_rate")
        columns |= Parts(held, codes, count, is_event).rate(missed).columns("false_negative_rate")
        if not has_actions:
            columns |= parts.rate(held.predicted != held.labels).columns("error_rate")
        columns |= (observed := parts.rate(is_event)).columns("event_rate")
        if held.scores is not None and held.calibrated:
            columns["expected_rate"] = expected = parts.mean(held.scores[:, event]).value
            gaps = observed.columns("calibration_gap").items()
            columns |= {name: each - expected for name, each in gaps}
    columns |= parts.mean(held.costs).columns("cost")
    table = pd.DataFrame(columns, pd.Index(by.division.names, name=by.name))[cases > 0]
    if event is not None:
        decisions = held.targets.decisions
        shown = [decisions[flag]] if len(decisions) > _MOST_DECISIONS else decisions
        table.attrs = {"event": held.targets.classes[event], "decisions": list(shown)}
    return table


class Figure(NamedTuple):
    """A cell of a table for a reader."""

    value: str
    interval: str = ""


def segment_lines(table: pd.DataFrame) -> dict[str, list[list[Figure]]]:
    """Tables by their titles, each with a header. Of very many segments, the largest."""
    table = table[table["rows"].rank(method="first", ascending=False) <= _MOST_SHOWN]
    marks = zip(table.index, table["reference"], table["too_small"], strict=True)
    names = [
        Figure(printable(spelling(name)) + " (reference)" * is_reference + " †" * is_small)
        for name, is_reference, is_small in marks
    ]

    def figures(name: str, show: Callable[[float], str], bare: bool = False) -> list[Figure]:
        found = []
        for value, *ends in zip(
            *(table.get(name + end, table[name]) for end in ("", "_low", "_high")), strict=True
        ):
            has_ends = not (bare or np.isnan(ends).any() or ends[0] == ends[1])
            interval = " to ".join(map(show, ends)) if has_ends else ""
            found.append(Figure("-" if np.isnan(value) else show(value), interval))
        return found

    def lines(columns: dict[str, list[Figure]]) -> list[list[Figure]]:
        header = [Figure(each) for each in (quoted(table.index.name), *columns)]
        return [header, *map(list, zip(names, *columns.values(), strict=True))]

    rows = {"rows": [Figure(row_count(each)) for each in table["rows"]]}
    cost = figures("cost", digits_for(table["cost"].abs().max()))
    if "event" not in table.attrs:
        words = {"prediction": "mean prediction", "mean": "mean", "calibration_gap": "difference"}
        means = {title: figures(name, amount) for name, title in words.items()}
        return {"Errors": lines(rows | means | {"squared error": cost})}
    for decision in table.attrs["decisions"]:
        rows[f"decided {quoted(decision)}"] = figures(f"rate_{spelling(decision)}", percent)
        rows[f"ratio, {quoted(decision)}"] = figures(f"ratio_{spelling(decision)}", "{:.2f}".format)
    errors = {
        "false positives": figures("false_positive_rate", percent),
        "false negatives": figures("false_negative_rate", percent),
        f"rate of {quoted(table.attrs['event'])}": figures("event_rate", percent),
    }
    if "expected_rate" in table:
        errors["expected"] = figures("expected_rate", percent, bare=True)
    return {"Decisions": lines(rows), "Errors": lines(errors | {"cost per row": cost})}


def segment_notes(table: pd.DataFrame) -> list[str]:
    notes = [TOO_SMALL] * bool(table["too_small"].any())
    if len(table) > _MOST_SHOWN:
        notes.append(f"These are the {_MOST_SHOWN} largest of {len(table):,} segments.")
    return notes


def segments_text(table: pd.DataFrame) -> str:
    found = []
    for title, lines in segment_lines(table).items():
        cells = [[f"{v} ({ends})" if ends else v for v, ends in line] for line in lines]
        found.append(f"{title} by {quoted(table.index.name)} (95% intervals)\n{aligned(cells)}")
    return "\n  ".join(["\n\n".join(found), *segment_notes(table)])
