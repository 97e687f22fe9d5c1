"""A tree as one SELECT, with a WHEN for each leaf: nested CASEs would overflow parsers.

A CASE takes the first WHEN that holds, so the same query serves a rule list.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from skewtree.data.schema import UNSEEN, Column, Level
from skewtree.export.dialects import DIALECTS, SqlDialect, all_of, any_of, dialect_name
from skewtree.export.outputs import require_distinct_names, require_one_leaf_a_row, unique_names
from skewtree.export.sql_values import constant, narrow_doubts, reading
from skewtree.model.fitted_model import FittedModel, output_names
from skewtree.tree.regions import Clause, Region, Subject, SurrogateRule, is_everything, paths
from skewtree.tree.wording import printable

_LONGEST_REPEATED = 80


def output_columns(model: FittedModel, prefix: str = "") -> list[str]:
    """The names of the prediction, the leaf and the probabilities."""
    # Outside letters, digits and spaces, the databases disagree on what a name may hold.
    plain = (re.sub(r"[^\w -]|[\U00010000-\U0010ffff]", "_", name) for name in output_names(model))
    return unique_names(
        (prefix + name for name in plain), [*model.schema.names, model.target or ""]
    )


def tree_sql(model: FittedModel, table: str | Sequence[str], dialect: str, prefix: str) -> str:
    tree, syntax = model.tree, DIALECTS[dialect_name(dialect)]
    require_one_leaf_a_row(tree, "SQL")
    require_distinct_names(model, syntax)
    write, found = _Writer(model, syntax), paths(tree, model.schema)
    names = [*map(syntax.name, output_columns(model, prefix))]
    prediction, leaf, *probabilities = names
    leaves = [node for node in tree.preorder() if not tree.n_children[node]]

    def by_leaf(values: Sequence[Any], name: str) -> str:
        lines = (f"    WHEN {node} THEN {write.literal(values[node])}\n" for node in leaves)
        return f"  CASE scored.{leaf}\n{''.join(lines)}  END AS {name}"

    outputs = [by_leaf(model.node_predictions.tolist(), prediction)]
    outputs += map(by_leaf, tree.values.T.tolist(), probabilities)
    choice = ["CASE"]
    rules = [([*map(write.clause, found[node].values())], node) for node in leaves]
    if doubts := write.doubts():
        choice += ["  -- No answer for a value that cannot be read for sure."]
        choice += [f"  WHEN {doubt} THEN NULL" for doubt in doubts]
        choice += ["  -- The rules."]
    for tests, node in rules:
        first, *others = tests or ["1 = 1"]
        choice += [f"  WHEN {first}", *(f"   AND {test}" for test in others), f"  THEN {node}"]
    scored = _scored([*choice, "END"], leaf, syntax.table(table), write.named, syntax)
    if syntax.hides_clashes:
        scored += [
            "-- Fails as ambiguous if the table has such a column already. Export with a prefix.",
            f"CROSS JOIN (SELECT {', '.join(f'0 AS {name}' for name in names)}) AS reserved",
            f"WHERE {' AND '.join(f'{name} = 0' for name in names)}",
        ]
    lines = [
        f"-- A skewtree model for {syntax.title}: every row, with its leaf and its prediction.",
        *write.requirements(),
        "SELECT",
        ",\n".join(["  scored.*", *outputs]),
        "FROM (",
        *_indented(scored),
        ") AS scored\n",
    ]
    return "\n".join(lines)


def _scored(
    choice: list[str], leaf: str, source: str, named: dict[str, str], syntax: SqlDialect
) -> list[str]:
    """The lines of a SELECT for the table's columns and the leaf, with `named` values in scope."""
    kept, rows = "t.*", [f"FROM {source} AS t"]
    values = [f"  {value} AS {name}," for name, value in named.items()]
    if named and syntax.naming == "exclude":
        kept += f" EXCLUDE ({', '.join(named)})"
        rows = ["FROM (SELECT", *values, f"  t.* FROM {source} AS t", ") AS t"]
    elif named:
        values[-1] = values[-1].removesuffix(",")
        choice = [f"(SELECT {choice[0]}", *choice[1:], "FROM (SELECT", *values, ") AS v)"]
    return ["SELECT", *_indented([f"{kept},", *choice[:-1], f"{choice[-1]} AS {leaf}"]), *rows]


def _indented(lines: list[str]) -> list[str]:
    """Line breaks within a line belong to the user's text, and are left alone."""
    return [f"  {line}" for line in lines]


class _Writer:
    """Clauses as SQL. A comparison with NULL is never true, just as no region holds NaN."""

    def __init__(self, model: FittedModel, dialect: SqlDialect) -> None:
        self._schema, self._dialect, self._strict = model.schema, dialect, model.strict
        #: The expressions that are too long to repeat, by their names.
        self.named: dict[str, str] = {}
        used, columns = model.tree.used_columns, model.schema.columns
        wanted = (f"read {columns[i].name}" for i in used)
        self._readings = {
            i: reading(columns[i], dialect, partial(self._short, dialect.name(name)))
            for i, name in zip(used, unique_names(wanted, model.schema.names), strict=True)
        }
        self._cuts: dict[Subject, set[float]] = defaultdict(set)

    def _short(self, name: str, value: str) -> str:
        if self._dialect.naming is None or len(value) <= _LONGEST_REPEATED:
            return value
        self.named[name] = value
        return f"{'t' if self._dialect.naming == 'exclude' else 'v'}.{name}"

    def requirements(self) -> list[str]:
        """A comment that says what each column must hold."""
        names = defaultdict(list)
        for i, each in self._readings.items():
            names[each.wanted].append(self._schema.columns[i].name)
        lines = [f"  {', '.join(own)}: {wanted}" for wanted, own in names.items()]
        head = "What the columns must hold. Anything else gives an error, or NULL in every output."
        # Spark substitutes variables even in a comment, and a backslash may continue one.
        plain = (re.sub(r"\$\{|\\$", "?", printable(line)) for line in [head, *lines])
        return [f"-- {line}" for line in plain] if lines else []

    def doubts(self) -> list[str]:
        """Conditions for the rows that get NULL outputs. Call it after all clauses are written."""
        found: list[str] = []
        for i, each in self._readings.items():
            found += each.doubts
            column = self._schema.columns[i]
            if self._strict and column.has_levels:  # a query cannot raise `predict`'s error
                found.append(self.region(Region(i, levels=frozenset({int(UNSEEN)}))))
            found += narrow_doubts(column, self._cuts[i], self._dialect)
        return found

    def literal(self, value: Level) -> str:
        if isinstance(value, str):
            return self._dialect.quoted(value)
        if isinstance(value, bool):
            return self._dialect.truths[value]
        return str(value) if isinstance(value, int) else self._dialect.number(value)

    def clause(self, clause: Clause) -> str:
        options = [] if clause.region.is_empty else [self.region(clause.region)]
        if clause.missing:
            lacking = f"{self._value(clause.region.subject)} IS NULL"
            options.append(all_of([lacking, *map(self._surrogate_rule, clause.surrogate_rules)]))
        return any_of(options or ["1 = 0"])

    def _surrogate_rule(self, surrogate_rule: SurrogateRule) -> str:
        cases = (
            f"WHEN {self.region(region)} THEN {passes:d}" for region, passes in surrogate_rule.cases
        )
        return f"CASE {' '.join(cases)} ELSE {surrogate_rule.otherwise:d} END = 1"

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
            assert isinstance(subject, int)
            spelled = enumerate(self._readings[subject].levels)
            listed = (each for code, own in spelled if (code in levels) != others for each in own)
            return f"{value} {'NOT IN' if others else 'IN'} ({', '.join(listed)})"
        bounds = [(sign, at) for sign, at in ((">", low), ("<=", high)) if at is not None]
        self._cuts[subject].update(float(at) for _, at in bounds)
        return all_of(
            f"{value} {sign} {constant(at, column, self._dialect)}" for sign, at in bounds
        )

    def _value(self, subject: Subject) -> str:
        """An expression that is NULL exactly where the value is missing."""
        if isinstance(subject, int):
            return self._readings[subject].value
        terms = (f"{self._dialect.number(factor)} * {self._value(i)}" for factor, i in subject)
        return self._dialect.no_nan.format(f"({' + '.join(terms)})")
