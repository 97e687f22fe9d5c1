"""From a parsed model file to a model, with every check that the file's types cannot express.

The kernels read the resulting tree without bounds checks, so everything is validated here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skewtree.costs.feature_costs import FeatureCosts
from skewtree.costs.matrix import Costs
from skewtree.data.schema import UNSEEN, Schema, spelling
from skewtree.model import format as stored
from skewtree.model.fitted_model import FittedModel
from skewtree.model.recipe import Recipe
from skewtree.parameters import PARAMETERS
from skewtree.runtime.arrays import Array, Floats
from skewtree.tree.card import Band, Item, Scorecard, are_apart_and_whole
from skewtree.tree.regions import Clause, Conjunction, Region, RuleList, Subject, nothing
from skewtree.tree.structure import (
    DecisionRule,
    IsMissing,
    Levels,
    Linear,
    Split,
    Surrogate,
    Threshold,
    Tree,
)

_ORDERED, _WITH_LEVELS = ("numeric", "boolean", "date"), ("nominal", "ordinal")
_RANGES = {"boolean": (0.0, 1.0), "date": (-(2.0**62), 2.0**62)}


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise stored.Damage(otherwise)


def _all_differ(values: Sequence[object]) -> bool:
    return len(set(map(spelling, values))) == len(values)


def from_document[Loaded: FittedModel](kind: type[Loaded], document: stored.Document) -> Loaded:
    schema = Schema(tuple(document.columns), document.named)
    _require(_all_differ(schema.names), "two columns have the same name")
    for column in schema.columns:
        _require(_all_differ(column.levels), f"column {column.name!r} repeats a level")
    classes = _classes(document.classes)
    k, actions = len(classes), tuple(document.costs.actions)
    _require(_all_differ(actions) and (k or not actions), "the actions repeat, or have no classes")
    n = len(actions) or k
    for nodes in (document.nodes, *document.other_sizes):
        for number, node in enumerate(nodes):
            _require(node.decision < (n or 1), f"the decision of node {number} is not a class")
            _require(not (actions and node.split and node.split.spread), "a row is spread")
    is_rule_set = document.nodes[-1].conditions is not None
    of_trees = document.other_sizes or document.edits or document.tests
    _require(not (is_rule_set and of_trees), "a rule set has parts that only a tree can have")
    rules = document.other_rules or [document.rule] * len(document.other_sizes)
    _require(len(rules) == len(document.other_sizes), "the other sizes do not have a rule each")
    read = _rule_list if is_rule_set else _card if document.nodes[0].card else _tree
    return kind(
        tree=read(document.nodes, schema, k),
        schema=schema,
        classes=classes,
        target=document.target,
        costs=Costs(
            document.costs.kind, _matrix(document.costs.matrix, k, n, "costs"), actions
        ).within(_capacity(document), document.classes),
        rule=_rule(document.rule, k, n),
        strict=document.unseen == "error",
        recipe=_recipe(document, schema),
        stops=document.stops,
        notices=tuple(document.notices),
        feature_costs=None if document.tests is None else _feature_costs(document.tests, schema),
        findings=document.findings,
        other_sizes=tuple(
            (read(nodes, schema, k), _rule(rule, k, n))
            for nodes, rule in zip(document.other_sizes, rules, strict=True)
        ),
        edits=tuple(document.edits),
        locked=frozenset(i for i, node in enumerate(document.nodes) if node.locked),
        overridden=frozenset(i for i, node in enumerate(document.nodes) if node.overridden),
        reference=document.reference and _reference(document.reference, schema),
    )


def _reference(reference: stored.Reference, schema: Schema) -> stored.Reference:
    columns = {column.name: column for column in schema.columns}
    for each in reference.columns:
        _require(each.column in columns, f"the reference has the unknown column {each.column!r}")
        has_levels = columns[each.column].has_levels
        n_cells = len(each.levels) + 3 if has_levels else len(each.edges) + 2
        _require(
            len(each.shares) == n_cells
            and abs(sum(each.shares) - 1) < 1e-3
            and each.edges == sorted(each.edges)
            and (columns[each.column].kind != "date" or all(abs(e) < 2**62 for e in each.edges)),
            f"the reference of column {each.column!r} is not a distribution",
        )
    return reference


def _recipe(document: stored.Document, schema: Schema) -> Recipe:
    """Check the parameters that the views read, `risk` and `monotone`. A refit checks the rest."""
    parameters = document.recipe.parameters
    _require(parameters.keys() <= PARAMETERS.keys(), "the recipe has an unknown parameter")
    _require(parameters.get("risk") in [None, *document.classes], "the risk is not a class")
    signs = parameters.get("monotone") or {}
    _require(
        isinstance(signs, dict)
        and all(n in schema.names and s in (1, -1) for n, s in signs.items()),
        "a monotone constraint is not a column with a sign",
    )
    return document.recipe


def _capacity(document: stored.Document) -> dict[str, float]:
    given, names = (
        document.recipe.parameters.get("capacity") or {},
        document.costs.actions or document.classes,
    )
    _require(isinstance(given, dict), "the capacity is not a share for some decisions")
    is_share = all(isinstance(share, float | int) for share in given.values())
    _require(
        is_share and given.keys() <= set(map(spelling, names)),
        "a capacity is not a decision's share",
    )
    return given


def _classes(labels: list[Any]) -> Array:
    _require(len(set(map(type, labels))) <= 1, "the classes are of mixed types")
    _require(labels == sorted(set(labels)), "the classes are not distinct and in sorted order")
    return np.array(labels, dtype=object if labels and isinstance(labels[0], str) else None)


def _feature_costs(tests: list[stored.Test], schema: Schema) -> FeatureCosts:
    _require([test.column for test in tests] == schema.names, "the tests are not the columns")
    rows = [(t.price, t.discounted, -1 if t.group is None else t.group) for t in tests]
    return FeatureCosts(*map(np.array, zip(*rows, strict=True)))


def _rule(saved: stored.Rule, k: int, n: int) -> DecisionRule:
    flagged = -1 if saved.flagged is None else saved.flagged
    _require(flagged < min(k, n), "the decision rule flags a class that is not there")
    return DecisionRule(
        _matrix(saved.loss, k, n, "losses"), flagged, saved.threshold, tuple(saved.account)
    )


def _matrix(rows: list[list[float]], n_rows: int, width: int, what: str) -> Floats:
    fits = len(rows) == n_rows and all(len(row) == width for row in rows)
    _require(fits, f"the {what} do not have one number for each class")
    return np.array(rows, dtype=np.float64).reshape(n_rows, width)


def _tree(nodes: list[stored.Node], schema: Schema, k: int) -> Tree:
    reader = _ConditionReader(schema)
    splits: list[Split | None] = []
    expected = 1
    for number, node in enumerate(nodes):
        _require(number < expected, f"node {number} is not the child of any node")
        _require(node.conditions is None, f"node {number} of a tree has a rule's conditions")
        _require(node.card is None, f"node {number} of a tree has a scorecard")
        _require(not (node.overridden and node.split), f"node {number} is overridden but no leaf")
        splits.append(split := reader.split(node.split) if node.split else None)
        if node.split and split:
            children = list(range(expected, expected := expected + split.n_branches))
            _require(
                node.split.children == children and expected <= len(nodes),
                f"the children of node {number} do not continue a tree in breadth-first order",
            )
    return Tree(tuple(splits), *_node_arrays(nodes, k))


def _rule_list(nodes: list[stored.Node], schema: Schema, k: int) -> RuleList:
    reader = _ConditionReader(schema)
    _require(k, "a rule set has no classes")
    _require(nodes[0].conditions is None, "a rule set does not start with the node of all rows")
    _require(nodes[-1].conditions == [], "the last rule is not a default, without conditions")
    for number, node in enumerate(nodes):
        is_plain = not (node.split or node.locked or node.overridden)
        is_rule = node.conditions or number in (0, len(nodes) - 1)
        _require(is_plain and is_rule, f"node {number} is not a rule")
    saved = [node.conditions or [] for node in nodes]
    return RuleList(
        (None,) * len(nodes),
        *_node_arrays(nodes, k),
        conditions=tuple(map(reader.path, saved)),
        narrowing=tuple(
            _matrix([clause.weights for clause in each], len(each), k, "weights") for each in saved
        ),
    )


def _card(nodes: list[stored.Node], schema: Schema, k: int) -> Scorecard:
    reader, saved = _ConditionReader(schema), nodes[0].card
    _require(saved and k == 2, "a scorecard needs its points and two classes")
    assert saved is not None
    _require(
        not any(node.split or node.locked or node.overridden or node.conditions for node in nodes),
        "a scorecard has parts that only a tree can have",
    )
    edges = tuple(saved.edges)
    fits = len(edges) == len(nodes) - 2 and saved.edges == sorted(set(edges))
    _require(fits, "a scorecard's edges do not ascend from each range to the next")
    items = []
    for own in saved.items:
        bands = tuple(Band(reader.path(band.conditions), band.points) for band in own.bands)
        subjects = {tuple(band.conditions) for band in bands}
        is_plain = len(subjects) == 1 and all(isinstance(s, int) for s in subjects.pop())
        _require(is_plain, "the bands of a scorecard's item are not on the same columns")
        _require(are_apart_and_whole(bands, schema), "an item's bands overlap, or leave a gap")
        sums = (_matrix(each, len(bands) + 1, k, "counts") for each in (own.counts, own.weights))
        items.append(Item(bands, *sums))
    arrays = _node_arrays(nodes, k)
    return Scorecard(
        (None,) * len(nodes), *arrays, saved.base, tuple(items), edges, saved.questions
    )


def _node_arrays(nodes: list[stored.Node], k: int) -> tuple[Array, Array, Array, Array, Array]:
    """The counts, weights, values, labels and gains of a `Tree`."""
    regression, k = k == 0, max(k, 1)
    values = _matrix([node.values for node in nodes], len(nodes), k, "probabilities")
    sound = ((values >= 0) & (values <= 1 + 1e-9)).all() and np.allclose(values.sum(axis=1), 1)
    _require(sound or regression, "a node's probabilities are not shares of 1")
    return (
        _matrix([node.counts for node in nodes], len(nodes), k, "counts"),
        _matrix([node.weights for node in nodes], len(nodes), k, "weights"),
        values,
        np.array([node.decision for node in nodes]),
        np.array([node.split.gain if node.split else 0.0 for node in nodes]),
    )


class _ConditionReader:
    """Validates saved splits and clauses, and turns their column and level names into codes."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._columns = schema, schema.columns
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

    def path(self, saved: list[stored.Clause]) -> Conjunction:
        clauses = [Clause(self._region(each), each.missing) for each in saved]
        path = {clause.region.subject: clause for clause in clauses}
        _require(len(path) == len(saved), "a rule has two conditions on one column")
        return path

    def _region(self, saved: stored.Clause) -> Region:
        name, bounds = saved.subject, [at for at in (saved.above, saved.up_to) if at is not None]
        subject: Subject
        if not isinstance(name, str):
            subject = tuple((factor, self._position(each, "numeric")) for factor, each in name)
        else:
            subject = self._position(name, *_ORDERED, *_WITH_LEVELS)
        if saved.levels == [] and not (saved.unseen or bounds):
            return nothing(subject, self._schema)
        if isinstance(subject, int) and self._columns[subject].has_levels:
            _require(saved.levels is not None and not bounds, f"a rule lists no levels of {name!r}")
            codes = self._level_codes(subject, saved.levels or [])
            return Region(subject, levels=frozenset(codes + [int(UNSEEN)] * saved.unseen))
        _require(saved.levels is None and not saved.unseen, f"{name!r} has no levels")
        for bound in bounds if isinstance(subject, int) else ():
            self._threshold(str(name), bound)
        return Region(subject, saved.above, saved.up_to)

    def _threshold(self, name: str, value: float) -> Threshold:
        position = self._position(name, *_ORDERED)
        low, high = _RANGES.get(self._columns[position].kind, (-np.inf, np.inf))
        _require(low <= value < high, f"a threshold of {name!r} is out of range")
        return Threshold(position, value)

    def _level_codes(self, position: int, levels: list[Any]) -> list[int]:
        codes, name = self._codes[position], self._columns[position].name
        known = all(spelling(level) in codes for level in levels) and _all_differ(levels)
        _require(known, f"a split on {name!r} has unknown or repeated levels")
        return [codes[spelling(level)] for level in levels]

    def _position(self, name: str, *kinds: str) -> int:
        _require(name in self._positions, f"a split uses the unknown column {name!r}")
        kind = self._columns[self._positions[name]].kind
        _require(kind in kinds, f"a split does not suit the {kind} column {name!r}")
        return self._positions[name]

    def _condition(self, saved: stored.Condition) -> Any:
        if isinstance(saved, stored.Linear):
            columns = tuple(self._position(name, "numeric") for _, name in saved.terms)
            return Linear(columns, tuple(factor for factor, _ in saved.terms), saved.value)
        if isinstance(saved, stored.IsMissing):
            return IsMissing(self._position(saved.column, *_ORDERED, *_WITH_LEVELS))
        if isinstance(saved, stored.Threshold):
            return self._threshold(saved.column, saved.value)
        position = self._position(saved.column, *_WITH_LEVELS)
        listed = self._level_codes(position, [level for group in saved.groups for level in group])
        _require(listed, f"a split on {saved.column!r} lists no level")
        groups = (tuple(sorted(self._level_codes(position, group))) for group in saved.groups)
        return Levels(position, tuple(groups))
