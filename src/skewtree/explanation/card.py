"""A scorecard in words and as a frame: its points, and its table of totals."""

from typing import TYPE_CHECKING, Any

from skewtree.data.schema import UNSEEN, Schema, spelling
from skewtree.explanation.text import probability, row_count
from skewtree.model.fitted_model import FittedModel, risk_position
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import aligned
from skewtree.tree.card import Band, Item, Scorecard
from skewtree.tree.regions import Clause
from skewtree.tree.wording import SHORT_LIST, clause_words, quoted, region_words, subject_words

if TYPE_CHECKING:
    import pandas as pd


def card_of(model: FittedModel) -> Scorecard:
    if not isinstance(model.tree, Scorecard):
        raise SkewtreeError("Only a scorecard has points.")
    return model.tree


def item_name(item: Item, schema: Schema) -> str:
    return " and ".join(schema.columns[column].name for column in item.columns)


def item_names(card: Scorecard, schema: Schema) -> list[str]:
    """Each item's name, with a number where two pairs are on the same columns."""
    names = [item_name(item, schema) for item in card.items]
    return [
        f"{name} ({seen + 1})" if (seen := names[:place].count(name)) else name
        for place, name in enumerate(names)
    ]


def _words(clause: Clause, schema: Schema) -> str:
    """A card is filled in by looking a value up, so a short list of levels is written out."""
    known = (clause.region.levels or frozenset()) - {int(UNSEEN)}
    if clause.region.levels in (None, known) or not 0 < len(known) <= SHORT_LIST:
        return clause_words(clause, schema)
    listed = region_words(clause.region._replace(levels=known), schema)
    return f"{listed} or unseen" + " or missing" * clause.missing


def band_words(band: Band, schema: Schema) -> str:
    """Exactly which rows it takes."""
    clauses = [_words(clause, schema) for clause in band.conditions.values()]
    return " and ".join(f"({c})" if " or " in c and clauses[1:] else c for c in clauses)


def short_band_words(band: Band, schema: Schema) -> str:
    """For a line that stands under its column's name."""
    words, [subject, *others] = band_words(band, schema), band.conditions
    name = subject_words(subject, schema)
    if others:
        return words
    if f" < {name} <= " in words:
        return "> " + words.replace(f" < {name} <= ", " and <= ", 1)
    return words.removeprefix(f"{name} ").removeprefix("is ").removeprefix("= ")


def shown_bands(item: Item) -> tuple[tuple[Band, ...], str]:
    """The bands that get a line, and words for the points of missing values if no row had one."""
    *others, last = item.bands
    is_aside = others and all(clause.region.is_empty for clause in last.conditions.values())
    if is_aside and not item.counts[len(others)].any():
        return tuple(others), f"(if missing: {last.points})"
    return item.bands, ""


def total_words(card: Scorecard, leaf: int, last: int | None = None) -> str:
    """The totals of a leaf, or of those from it to the `last`."""
    ends = [None, *card.edges, None]
    low, high = ends[leaf - 1], ends[last or leaf]
    if low is None:
        return "any" if high is None else f"{high} or less"
    if high is None:
        return f"{low + 1} or more"
    return str(high) if high == low + 1 else f"{low + 1} to {high}"


def cut_off_words(model: FittedModel) -> str:
    """The decisions by total, in one sentence."""
    card, names = card_of(model), [quoted(each) for each in model.node_predictions.tolist()]
    turns = [leaf for leaf in range(1, len(card) - 1) if card.labels[leaf] != card.labels[leaf + 1]]
    if not turns:
        return f"Every total is decided as {names[-1]}."
    parts = [f"{names[leaf]} up to {card.edges[leaf - 1]}" for leaf in turns]
    return f"Decide {', '.join(parts)}, and {names[-1]} from {card.edges[turns[-1] - 1] + 1}."


def adding_words(card: Scorecard) -> str:
    return f"Add up the points{f', starting from {card.base}' if card.base else ''}."


def card_text(model: FittedModel) -> str:
    card, schema, risk = card_of(model), model.schema, risk_position(model)
    names = [quoted(label) for label in model.classes.tolist()]
    lines = [["points", "rows", names[risk], "condition"]]
    first_pair = next((item for item in card.items if len(item.columns) > 1), None)
    for item in card.items:
        is_single = len(item.columns) == 1
        bands, aside = shown_bands(item)
        lines += [
            ["", "", "", f"{subject_words(item.columns[0], schema)} {aside}".strip()]
        ] * is_single
        lines += [["", "", "", "two conditions together"]] * (item is first_pair)
        for band, counts in zip(bands, item.counts.tolist(), strict=False):
            words = "  " + short_band_words(band, schema)
            lines.append([str(band.points), row_count(sum(counts)), row_count(counts[risk]), words])
    table = [["leaf", "total", "rows", *names, f"P({names[risk]})", "decision"]]
    for leaf in card.leaves.tolist():
        counts = card.counts[leaf].tolist()
        table.append(
            [
                *(str(leaf), total_words(card, leaf), *map(row_count, [sum(counts), *counts])),
                *(probability(card.values[leaf, risk]), quoted(model.node_predictions[leaf])),
            ]
        )
    opening = f"{aligned(lines, {3})}\n\n{adding_words(card)} " if card.items else ""
    return f"{opening}{cut_off_words(model)}\n{aligned(table, {len(table[0]) - 1})}"


def points_frame(model: FittedModel) -> "pd.DataFrame":
    import pandas as pd

    card, lines = card_of(model), list[list[Any]]()
    for item, name in zip(card.items, item_names(card, model.schema), strict=True):
        for place, (band, counts) in enumerate(zip(item.bands, item.counts.tolist(), strict=False)):
            words = band_words(band, model.schema)
            lines.append([name, place, words, band.points, *map(round, [sum(counts), *counts])])
    by_class = [f"n_{spelling(label)}" for label in model.classes.tolist()]
    return pd.DataFrame(lines, columns=["item", "band", "condition", "points", "rows", *by_class])
