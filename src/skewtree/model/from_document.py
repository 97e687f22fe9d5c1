"""A saved document as a model, after checking all that its types cannot.

Kernels follow the result without bounds checks, so nothing here is taken on trust.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skewtree.costs.decisions import Rule
from skewtree.costs.matrix import Costs
from skewtree.costs.testing import Tariff
from skewtree.data.schema import Schema, spelling
from skewtree.model import format as stored
from skewtree.model.fitted import Model
from skewtree.runtime.arrays import Array, Floats
from skewtree.tree.conditions import IsMissing, Levels, Linear, Split, Surrogate, Threshold
from skewtree.tree.structure import Tree


class Damage(Exception):
    """What is wrong with a document."""


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Damage(otherwise)


def _all_differ(values: Sequence[object]) -> bool:
    return len(set(map(spelling, values))) == len(values)


def from_document(document: stored.Document) -> Model:
    schema = Schema(tuple(document.columns), document.named)
    _require(_all_differ(schema.names), "two columns have the same name")
    for column in schema.columns:
        _require(_all_differ(column.levels), f"column {column.name!r} repeats a level")
    classes = _classes(document.classes)
    k = len(classes)
    return Model(
        tree=_tree(document.nodes, schema, k),
        schema=schema,
        classes=classes,
        target=document.target,
        costs=Costs(document.costs.kind, _matrix(document.costs.matrix, k, k, "costs")),
        rule=_rule(document.rule, k),
        strict=document.unseen == "error",
        parameters=document.parameters,
        stops=document.stops,
        notices=tuple(document.notices),
        tariff=None if document.tests is None else _tariff(document.tests, schema),
        findings=document.findings,
        other_sizes=tuple(_tree(nodes, schema, k) for nodes in document.other_sizes),
        edits=tuple(document.edits),
        locked=frozenset(i for i, node in enumerate(document.nodes) if node.locked),
        overridden=frozenset(i for i, node in enumerate(document.nodes) if node.overridden),
    )


def _classes(labels: list[Any]) -> Array:
    _require(len(set(map(type, labels))) <= 1, "the classes are of mixed types")
    _require(labels == sorted(set(labels)), "the classes are not distinct and in sorted order")
    return np.array(labels, dtype=object if labels and isinstance(labels[0], str) else None)


def _tariff(tests: list[stored.Test], schema: Schema) -> Tariff:
    _require([test.column for test in tests] == schema.names, "the tests are not the columns")
    lines = [(t.price, t.discounted, -1 if t.group is None else t.group) for t in tests]
    return Tariff(*map(np.array, zip(*lines, strict=True)))


def _rule(saved: stored.Rule, k: int) -> Rule:
    flagged = -1 if saved.flagged is None else saved.flagged
    _require(flagged < k, "the decision rule flags a class that is not there")
    return Rule(_matrix(saved.loss, k, k, "losses"), flagged, saved.threshold, tuple(saved.account))


def _matrix(lines: list[list[float]], n_lines: int, width: int, what: str) -> Floats:
    fits = len(lines) == n_lines and all(len(line) == width for line in lines)
    _require(fits, f"the {what} do not have one number for each class")
    return np.array(lines, dtype=np.float64).reshape(n_lines, width)


def _tree(nodes: list[stored.Node], schema: Schema, k: int) -> Tree:
    reader, regression, k = _ConditionReader(schema), k == 0, max(k, 1)
    splits: list[Split | None] = []
    expected = 1
    for number, node in enumerate(nodes):
        _require(number < expected, f"node {number} is not the child of any node")
        _require(node.decision < k, f"the decision of node {number} is not a class")
        _require(not (node.overridden and node.split), f"node {number} is overridden but no leaf")
        splits.append(split := reader.split(node.split) if node.split else None)
        if node.split and split:
            children = list(range(expected, expected := expected + split.n_branches))
            _require(
                node.split.children == children and expected <= len(nodes),
                f"the children of node {number} do not continue a tree in breadth-first order",
            )
    values = _matrix([node.values for node in nodes], len(nodes), k, "probabilities")
    sound = ((values >= 0) & (values <= 1 + 1e-9)).all() and np.allclose(values.sum(axis=1), 1)
    _require(sound or regression, "a node's probabilities are not shares of 1")
    return Tree(
        tuple(splits),
        _matrix([node.counts for node in nodes], len(nodes), k, "counts"),
        _matrix([node.weights for node in nodes], len(nodes), k, "weights"),
        values,
        np.array([node.decision for node in nodes]),
        np.array([node.split.gain if node.split else 0.0 for node in nodes]),
    )


class _ConditionReader:
    def __init__(self, schema: Schema) -> None:
        self._columns = schema.columns
        self._positions = {name: position for position, name in enumerate(schema.names)}
        self._codes = [
            {spelling(level): code for code, level in enumerate(column.levels)}
            for column in schema.columns
        ]

    def split(self, saved: stored.Split) -> Split:
        surrogates = [Surrogate(self._condition(s.condition), s.flipped) for s in saved.surrogates]
        split = Split(
            self._condition(saved.condition), saved.missing, tuple(surrogates), saved.spread
        )
        _require(
            (saved.missing or 0) < split.n_branches,
            "missing values take a branch that is not there",
        )
        groups = split.condition.groups if isinstance(split.condition, Levels) else ()
        empty = [branch for branch, group in enumerate(groups) if not group]
        _require(empty in ([], [saved.missing]), "a branch takes no level")
        widths = {split.n_branches, *(Split(s.condition).n_branches for s in surrogates)}
        _require(not surrogates or widths == {2}, "surrogates need two-way conditions")
        return split

    def _position(self, name: str, *kinds: str) -> int:
        _require(name in self._positions, f"a split uses the unknown column {name!r}")
        kind = self._columns[self._positions[name]].kind
        _require(kind in kinds, f"a split does not suit the {kind} column {name!r}")
        return self._positions[name]

    def _condition(self, saved: stored.Condition) -> Any:
        ordered, with_levels = ("numeric", "boolean", "date"), ("nominal", "ordinal")
        if isinstance(saved, stored.Linear):
            columns = tuple(self._position(name, "numeric") for _, name in saved.terms)
            return Linear(columns, tuple(factor for factor, _ in saved.terms), saved.value)
        if isinstance(saved, stored.IsMissing):
            return IsMissing(self._position(saved.column, *ordered, *with_levels))
        if isinstance(saved, stored.Threshold):
            position = self._position(saved.column, *ordered)
            low, high = _RANGES.get(self._columns[position].kind, (-np.inf, np.inf))
            _require(low <= saved.value < high, f"a threshold of {saved.column!r} is out of range")
            return Threshold(position, saved.value)
        position = self._position(saved.column, *with_levels)
        codes, listed = self._codes[position], [level for group in saved.groups for level in group]
        known = all(spelling(level) in codes for level in listed) and _all_differ(listed) and listed
        _require(known, f"a split on {saved.column!r} has unknown or repeated levels")
        groups = (
            tuple(sorted(codes[spelling(level)] for level in group)) for group in saved.groups
        )
        return Levels(position, tuple(groups))


_RANGES = {"boolean": (0.0, 1.0), "date": (-(2.0**62), 2.0**62)}
