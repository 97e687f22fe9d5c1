"""A tree as one SELECT, with a WHEN for each leaf: nested CASEs would overflow parsers.

A CASE takes the first WHEN that holds, so the same query serves a rule list.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skewtree.data.schema import UNSEEN, Column, Level, Schema
from skewtree.export.dialects import DIALECTS, Dialect, dialect_name
from skewtree.export.names import unique_names
from skewtree.export.refusals import require_one_leaf_a_row
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.paths import Clause, Proviso, paths
from skewtree.tree.regions import Region, Subject, is_everything
from skewtree.tree.wording import threshold_words

if TYPE_CHECKING:
    from skewtree.model.fitted import Model

_EXACT_INTEGERS = 2**53


def output_columns(model: "Model", prefix: str = "") -> list[str]:
    """The names of the prediction, the leaf and the probabilities."""
    # Outside letters, digits and spaces, the databases disagree on what a name may hold.
    plain = (re.sub(r"[^\w -]|[\U00010000-\U0010ffff]", "_", name) for name in model.output_names)
    return unique_names(
        (prefix + name for name in plain), [*model.schema.names, model.target or ""]
    )


def tree_sql(model: "Model", table: str | Sequence[str], dialect: str, prefix: str) -> str:
    tree, speech = model.tree, DIALECTS[dialect_name(dialect)]
    require_one_leaf_a_row(tree, "SQL")
    write, found = _Writer(model.schema, speech), paths(tree, model.schema)
    prediction, leaf, *chances = map(speech.name, output_columns(model, prefix))
    leaves = [node for node in tree.preorder() if not tree.n_children[node]]

    def by_leaf(values: Sequence[Any], name: str) -> str:
        lines = (f"    WHEN {node} THEN {write.literal(values[node])}\n" for node in leaves)
        return f"  CASE scored.{leaf}\n{''.join(lines)}  END AS {name}"

    outputs = [by_leaf(model.answers.tolist(), prediction)]
    outputs += map(by_leaf, tree.values.T.tolist(), chances)
    # A query cannot raise an error, so a row that `predict` would refuse gets no answer.
    checked = [i for i in tree.used_columns if model.strict and model.schema.columns[i].has_levels]
    cases = [([write.region(Region(i, levels=frozenset({int(UNSEEN)})))], "NULL") for i in checked]
    cases += [([*map(write.clause, found[node].values())], str(node)) for node in leaves]
    source = ".".join(map(speech.name, table.split(".") if isinstance(table, str) else table))
    lines = [
        f"-- A skewtree model for {speech.title}: every row, with its leaf and its prediction.",
        "SELECT",
        ",\n".join(["  scored.*", *outputs]),
        "FROM (",
        "  SELECT",
        "    t.*,",
        "    CASE",
        *(
            "      WHEN " + ("\n       AND ".join(tests) or "1 = 1") + f"\n      THEN {node}"
            for tests, node in cases
        ),
        f"    END AS {leaf}",
        f"  FROM {source} AS t",
    ]
    if speech.hides_clashes:
        lines += [
            "  -- Fails as ambiguous if the table has such a column already. Export with a prefix.",
            f"  CROSS JOIN (SELECT 0 AS {leaf}) AS reserved WHERE {leaf} = 0",
        ]
    return "\n".join([*lines, ") AS scored\n"])


def holds_large_integers(column: Column) -> bool:
    """Whether floats would confuse some of its levels."""
    return any(isinstance(level, int) and abs(level) >= _EXACT_INTEGERS for level in column.levels)


class _Writer:
    """Clauses as SQL. A comparison with NULL is never true, just as no region holds NaN."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self._schema, self._dialect = schema, dialect

    def literal(self, value: Level) -> str:
        if isinstance(value, str):
            return self._dialect.string(value)
        if isinstance(value, bool):
            return self._dialect.truths[value]
        return str(value) if isinstance(value, int) else self._dialect.number(value)

    def clause(self, clause: Clause) -> str:
        options = [] if clause.region.is_empty else [self.region(clause.region)]
        if clause.missing:
            lacking = f"{self._value(clause.region.subject)} IS NULL"
            options.append(_all([lacking, *map(self._proviso, clause.provisos)]))
        return f"({' OR '.join(options)})" if options[1:] else options[0] if options else "1 = 0"

    def _proviso(self, proviso: Proviso) -> str:
        cases = (f"WHEN {self.region(region)} THEN {passes:d}" for region, passes in proviso.cases)
        return f"CASE {' '.join(cases)} ELSE {proviso.otherwise:d} END = 1"

    def region(self, region: Region) -> str:
        subject, low, high, levels = region
        value = self._value(subject)
        if is_everything(region, self._schema):
            return f"{value} IS NOT NULL"
        column = (
            self._schema.columns[subject] if isinstance(subject, int) else Column("", "numeric")
        )
        if levels is not None:
            others = UNSEEN in levels
            listed = (v for code, v in enumerate(column.levels) if (code in levels) != others)
            return f"{value} {'NOT IN' if others else 'IN'} ({', '.join(map(self._level, listed))})"
        bounds = ((">", low), ("<=", high))
        return _all(
            f"{value} {sign} {self._bound(at, column)}" for sign, at in bounds if at is not None
        )

    def _value(self, subject: Subject) -> str:
        """An expression that is NULL exactly where the value is missing."""
        dialect = self._dialect
        if not isinstance(subject, int):
            terms = (f"{dialect.number(factor)} * {self._value(i)}" for factor, i in subject)
            return dialect.no_nan.format(f"({' + '.join(terms)})")
        column = self._schema.columns[subject]
        name, example = f"t.{dialect.name(column.name)}", next(iter(column.levels), None)
        if column.kind == "date":
            return dialect.dates[column.zoned].format(name)
        if column.kind == "boolean" or isinstance(example, bool):
            return dialect.flag.format(name)
        if isinstance(example, str):
            return dialect.text.format(name)
        if holds_large_integers(column):
            return name
        return dialect.no_nan.format(dialect.double.format(name))

    def _level(self, level: Level) -> str:
        if isinstance(level, str):
            return self._dialect.level.format(self.literal(level))
        return self.literal(int(level) if isinstance(level, bool) else level)

    def _bound(self, value: float, column: Column) -> str:
        if column.kind != "date":
            return self._dialect.number(float(value))
        # Far from 1970 floats are over a microsecond apart: find the last one that rounds to this.
        last = int(value) + int(math.nextafter(value, math.inf) - value) // 2
        text = str(np.datetime64(last - (float(last) > value), "us")).replace("T", " ")
        if value % 1 or not re.match(r"(?!0000)\d{4}-", text):
            raise SkewtreeError(
                f"This tree cannot be exported exactly as SQL: it cuts column {column.name!r} at "
                f"{threshold_words(value, column)}, and databases hold whole microseconds of the "
                "years 1 to 9999. Round or correct those dates, and fit again."
            )
        return self._dialect.instants[column.zoned].format(text)


def _all(tests: Iterable[str]) -> str:
    first, *others = tests
    return f"({' AND '.join([first, *others])})" if others else first
