"""A tree as one SELECT, with a WHEN for each leaf: nested CASEs would overflow parsers.

A CASE takes the first WHEN that holds, so the same query serves a rule list.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from skewtree.data.schema import UNSEEN, Column, Level
from skewtree.explanation.reason_lists import Reason, ReasonLists
from skewtree.export.dialects import DIALECTS, SqlDialect, all_of, any_of, dialect_name
from skewtree.export.outputs import (
    reason_names,
    require_distinct_names,
    require_one_leaf_a_row,
    unique_names,
)
from skewtree.export.sql_values import constant, narrow_doubts, reading
from skewtree.model.fitted_model import FittedModel, output_names
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import Clause, Region, Subject, SurrogateRule, is_everything, paths
from skewtree.tree.wording import printable

_LONGEST_REPEATED = 80
#: PostgreSQL's functions take at most 100.
_MOST_ARGUMENTS = 90


def output_columns(
    model: FittedModel, prefix: str = "", lists: ReasonLists | None = None
) -> list[str]:
    """The names of the columns of `predict_frame`, and then of any reasons and their key."""
    wanted = [
        *output_names(model),
        *reason_names(lists),
        *["reason_key"] * bool(reason_names(lists)),
    ]
    # Outside letters, digits and spaces, the databases disagree on what a name may hold.
    plain = (re.sub(r"[^\w -]|[\U00010000-\U0010ffff]", "_", name) for name in wanted)
    return unique_names(
        (prefix + name for name in plain), [*model.schema.names, model.target or ""]
    )


def tree_sql(
    model: FittedModel,
    table: str | Sequence[str],
    dialect: str,
    prefix: str,
    lists: ReasonLists | None = None,
) -> str:
    tree, syntax = model.tree, DIALECTS[dialect_name(dialect)]
    require_one_leaf_a_row(tree, "SQL")
    require_distinct_names(model, syntax)
    write, found = _Writer(model, syntax), paths(tree, model.schema)
    names = [*map(syntax.name, output_columns(model, prefix, lists))]
    prediction, leaf, *probabilities = names[: 2 + len(model.classes)]
    leaves = [node for node in tree.preorder() if not tree.n_children[node]]
    # The inner SELECT finds one value, from which the outer one looks the others up.
    key, cases = leaf, {node: str(node) for node in leaves}
    if isinstance(tree, Scorecard):
        key, choice = names[2 + len(model.classes)], ["  ELSE", *_indented(_total(tree, write), 2)]
        ends = [*(f"<= {edge}" for edge in tree.edges), "IS NOT NULL"]
        cases = {node: f"scored.{key} {end}" for node, end in zip(leaves, ends, strict=True)}
    else:
        rules = {node: [*map(write.clause, found[node].values())] for node in leaves}
        choice = [line for node, tests in rules.items() for line in _when(tests, [str(node)])]

    def by_leaf(values: Sequence[Any], name: str) -> str:
        lines = (f"    WHEN {cases[node]} THEN {write.literal(values[node])}\n" for node in leaves)
        return f"  CASE{f' scored.{leaf}' * (key == leaf)}\n{''.join(lines)}  END AS {name}"

    outputs = [by_leaf(model.node_predictions.tolist(), prediction)]
    outputs += [] if key == leaf else [by_leaf(range(len(tree)), leaf)]
    outputs += map(by_leaf, tree.values.T.tolist(), probabilities, strict=False)
    choices = {key: choice}
    if lists and lists.width:
        reasons = _Reasons(lists, write, syntax)
        choices[names[-1]] = reasons.key(leaves)
        outputs += reasons.outputs(f"scored.{names[-1]}", names[len(output_names(model)) : -1])
    opening = ["CASE"]
    if doubts := write.doubts():
        opening += ["  -- No answer for a value that cannot be read for sure."]
        opening += [f"  WHEN {doubt} THEN NULL" for doubt in doubts]
        opening += ["  -- The points." if model.is_scorecard else "  -- The rules."]
    choices = {
        name: own[1:] if own[0] == "  ELSE" and not doubts else [*opening, *own, "END"]
        for name, own in choices.items()
    }
    scored = _scored(choices, syntax.table(table), write.named, syntax)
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


def _when(tests: list[str], result: list[str]) -> list[str]:
    first, *others = tests or ["1 = 1"]
    conditions = [f"  WHEN {first}", *(f"   AND {test}" for test in others)]
    return [*conditions, f"  THEN {result[0]}", *_indented(result[1:], 2)]


def _total(card: Scorecard, write: _Writer) -> list[str]:
    lines = [f"({card.base}"]
    for item in card.items:
        lines.append("+ CASE")
        for band in (band for band in item.bands if band.points):
            tests = all_of(map(write.clause, band.conditions.values()))
            lines.append(f"  WHEN {tests} THEN {band.points}")
        lines += ["  WHEN 1 = 0 THEN 0"] * (lines[-1] == "+ CASE") + ["  ELSE 0 END"]
    return [*lines[:-1], f"{lines[-1]})"]


class _Reasons:
    """A row's key is a text with the number of each of its reasons, in order and of one length."""

    def __init__(self, lists: ReasonLists, write: _Writer, syntax: SqlDialect) -> None:
        self._lists, self._write, self._syntax = lists, write, syntax
        self._groups = list(lists.groups(lists.model.tree.leaves.tolist()))
        said = dict.fromkeys((r.code, r.words) for _, own in self._groups for r in own)
        self._digits = len(str(len(said)))
        self._numbers = {each: f"'{n:0{self._digits}}'" for n, each in enumerate(said)}

    def key(self, leaves: list[int]) -> list[str]:
        """The cases of a CASE."""
        model, write, tree = self._lists.model, self._write, self._lists.model.tree
        lists = {leaf: own for group, own in self._groups for leaf in group}
        found, lines = paths(tree, model.schema), []
        for leaf in leaves:
            if not isinstance(tree, Scorecard):
                tests = [*map(write.clause, found[leaf].values())]
            elif leaf == leaves[-1]:
                tests = []
            elif lists[leaf] is not lists[leaf + 1]:
                tests = [
                    f"{' '.join(map(str.strip, _total(tree, write)))} <= {tree.edges[leaf - 1]}"
                ]
            else:
                continue
            lines += _when(tests, self._joined([*map(self._part, lists[leaf])]))
        return lines

    def _part(self, reason: Reason) -> str:
        number = self._numbers[reason.code, reason.words]
        tests = all_of(map(self._write.clause, reason.tests)) if reason.tests else "1 = 1"
        return f"CASE WHEN {tests} THEN {number} ELSE '' END"

    def _joined(self, parts: list[str]) -> list[str]:
        if self._syntax.title == "SQLite":  # which has had CONCAT only since 3.44
            return ["''", *(f"|| {part}" for part in parts)]
        if len(parts) > _MOST_ARGUMENTS:
            rest = " ".join(self._joined(parts[_MOST_ARGUMENTS:]))
            parts = [*parts[:_MOST_ARGUMENTS], rest]
        return ["CONCAT(''", *(f", {part}" for part in parts), ")"] if parts else ["''"]

    def outputs(self, key: str, names: list[str]) -> list[str]:
        found, fields = [], (0, 1) if self._lists.codes else (1,)
        for name, (rank, field) in zip(
            names, product(range(self._lists.width), fields), strict=True
        ):
            said = {n: own for each, n in self._numbers.items() if (own := each[field]) is not None}
            cases = [f"    WHEN {n} THEN {self._write.literal(text)}\n" for n, text in said.items()]
            number = f"SUBSTRING({key}, {rank * self._digits + 1}, {self._digits})"
            value = f"CASE {number}\n{''.join(cases)}  END" if cases else "NULLIF('', '')"
            found.append(f"  {value} AS {name}")
        return found


def _scored(
    choices: dict[str, list[str]], source: str, named: dict[str, str], syntax: SqlDialect
) -> list[str]:
    """The lines of a SELECT for the table's columns and `choices`, with `named` values in scope."""
    lines, rows = ["t.*"], [f"FROM {source} AS t"]
    values = [f"  {value} AS {name}," for name, value in named.items()]
    if named and syntax.naming == "exclude":
        lines[0] += f" EXCLUDE ({', '.join(named)})"
        rows = ["FROM (SELECT", *values, f"  t.* FROM {source} AS t", ") AS t"]
    for name, choice in choices.items():
        if named and syntax.naming != "exclude":
            last = values[-1].removesuffix(",")
            choice = [
                f"(SELECT {choice[0]}",
                *choice[1:],
                "FROM (SELECT",
                *values[:-1],
                last,
                ") AS v)",
            ]
        lines[-1] += ","
        lines += [*choice[:-1], f"{choice[-1]} AS {name}"]
    return ["SELECT", *_indented(lines), *rows]


def _indented(lines: list[str], depth: int = 1) -> list[str]:
    """Line breaks within a line belong to the user's text, and are left alone."""
    return ["  " * depth + line for line in lines]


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
