"""A tree as a Python module: the source of `standalone`, with its tables filled in."""

import re
from collections import Counter
from collections.abc import Iterable
from importlib import resources
from typing import Any

from skewtree.data.schema import Column
from skewtree.data.words import folded
from skewtree.explanation.reason_lists import ReasonLists
from skewtree.explanation.text import model_text
from skewtree.export.spellings import (
    date_layouts,
    group_marks,
    level_spellings,
    missing_words,
    notation_of,
    takes_truths,
)
from skewtree.model.fitted_model import FittedModel
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import Clause, OneLevel, Region, RuleList, fork
from skewtree.tree.structure import TIE
from skewtree.tree.wording import printable


def tree_python(model: FittedModel, lists: ReasonLists | None = None) -> str:
    tables = _tables(model, lists)

    def filled(line: re.Match[str]) -> str:
        table = tables[line[2]]
        if not isinstance(table, dict) or not table:
            return f"{line[1]}{table!r}"
        entries = "".join(f"    {key!r}: {value!r},\n" for key, value in table.items())
        return f"{line[1]}{{\n{entries}}}"

    source = resources.files(__package__).joinpath("standalone.py").read_text(encoding="utf-8")
    source = re.sub(rf"(?m)^(({'|'.join(tables)}): .* = ).*$", filled, source)
    outline = "".join(f"# {printable(line)}\n" for line in model_text(model).split("\n"))
    return f"{source}\n\n# The same model, to read:\n{outline}"


def _written(column: Column) -> dict[str, Any]:
    """A column's entry in `standalone.WRITTEN`: how the training file wrote its values."""
    notation, close = notation_of(column), {}
    if column.notation and not notation.exact:
        keys = [folded(own[0]) for own in level_spellings(column)]
        counts = Counter(keys)
        close = {key: code for code, key in enumerate(keys) if counts[key] == 1}
    facts = {
        "missing": missing_words(column, usual=True),
        "codes": list(notation.codes),
        "aliases": {t: code for code, own in enumerate(level_spellings(column)) for t in own[1:]},
        "folded": close,
        "truths": column.truth_levels,
        "numbered": column.numbered_levels,
        "binary": takes_truths(column),
        "unit": column.unit,
        "largest": notation.largest,
        "decimal": notation.decimal,
        "thousands": "".join(group_marks(column)),
        "dates": date_layouts(column),
        "first_year": notation.first_year,
    }
    return {name: fact for name, fact in facts.items() if fact}


def _tables(model: FittedModel, lists: ReasonLists | None) -> dict[str, Any]:
    tree, names, rule = model.tree, model.schema.names, model.rule

    def case(region: Region, outcome: int) -> tuple[Any, ...]:
        subject, low, high, levels = region
        read = names[subject] if isinstance(subject, int) else [(f, names[i]) for f, i in subject]
        return read, low, high, levels and set(levels), outcome

    def conditions(clauses: Iterable[Clause]) -> list[tuple[Any, ...]]:
        return [case(clause.region, clause.missing) for clause in clauses]

    splits, shares, card = {}, {}, tree if isinstance(tree, Scorecard) else None
    groups = lists.groups(tree.leaves.tolist()) if lists and lists.width else ()
    rules = tree.conditions[1:] if isinstance(tree, RuleList) else ()
    for node in [] if isinstance(tree, OneLevel) else tree.bottom_up()[::-1]:
        ways, children = fork(tree, node, model.schema), tree.children(node)
        cases = [case(region, children[branch]) for region, branch in ways.cases]
        splits[node] = cases, None if ways.missing is None else children[ways.missing]
        if ways.missing is None:
            shares[node] = {child: float(tree.shares[child]) for child in children}
    predictions, probabilities = (
        model.node_predictions.tolist(),
        tree.values[:, : len(model.classes)].tolist(),
    )
    deciding = {"loss": rule.loss.tolist(), "flagged": int(rule.flagged), "tie": TIE}
    used = [model.schema.columns[i] for i in tree.used_columns]
    return {
        "COLUMNS": {
            column.name: (column.kind, {v: i for i, v in enumerate(column.levels)}, column.zoned)
            for column in used
        },
        "WRITTEN": {column.name: own for column in used if (own := _written(column))},
        "SPLITS": splits,
        "CONDITIONS": {leaf: conditions(path.values()) for leaf, path in enumerate(rules, 1)},
        "POINTS": {
            (number, place): (conditions(band.conditions.values()), band.points)
            for number, item in enumerate(card.items if card else ())
            for place, band in enumerate(item.bands)
        },
        "TOTALS": {"base": card.base, "edges": list(card.edges)} if card else {},
        "REASONS": {
            tuple(leaves): [(conditions(each.tests), each.code, each.words) for each in own]
            for leaves, own in groups
        },
        "N_REASONS": lists.width if lists else 0,
        "LEAVES": {leaf: (predictions[leaf], probabilities[leaf]) for leaf in tree.leaves.tolist()},
        "CLASSES": model.classes.tolist(),
        "STRICT": model.strict,
        "SHARES": shares,
        "RULE": deciding | {"threshold": float(rule.threshold)} if shares else {},
    }
