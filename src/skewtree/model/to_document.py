"""A model as the document that is saved, with columns and levels by name."""

from collections.abc import Container
from typing import Any

from skewtree.data.schema import UNSEEN, Schema
from skewtree.model import format as stored
from skewtree.model.fitted import FittedModel
from skewtree.tree.conditions import Condition, IsMissing, Levels, Linear
from skewtree.tree.paths import Clause
from skewtree.tree.rule_list import RuleList
from skewtree.tree.structure import Tree


def to_document(model: FittedModel) -> stored.Document:
    tree, (loss, flagged, threshold, account) = model.tree, model.rule
    return stored.Document(
        format=stored.NAME,
        version=stored.VERSION,
        target=model.target,
        classes=model.classes.tolist(),
        costs=stored.Costs(model.costs.kind, model.costs.matrix.tolist()),
        rule=stored.Rule(loss.tolist(), None if flagged < 0 else flagged, threshold, list(account)),
        unseen="error" if model.strict else "default",
        recipe=model.recipe.as_saved(),
        stops=model.stops,
        notices=list(model.notices),
        named=model.schema.named,
        columns=list(model.schema.columns),
        tests=_tests(model),
        findings=model.findings,
        nodes=_nodes(tree, model.schema, model.locked, model.overridden),
        other_sizes=[_nodes(other, model.schema) for other in model.other_sizes],
        edits=list(model.edits),
    )


def _nodes(
    tree: Tree, schema: Schema, locked: Container[int] = (), overridden: Container[int] = ()
) -> list[stored.Node]:
    arrays = (tree.counts, tree.weights, tree.values, tree.labels)
    lines = zip(*(array.tolist() for array in arrays), strict=True)
    return [
        stored.Node(
            counts,
            weights,
            values,
            label,
            _split(tree, n, schema),
            n in locked,
            n in overridden,
            _clauses(tree, n, schema),
        )
        for n, (counts, weights, values, label) in enumerate(lines)
    ]


def _clauses(tree: Tree, node: int, schema: Schema) -> list[stored.Clause] | None:
    if not (node and isinstance(tree, RuleList)):
        return None
    pairs = zip(tree.conditions[node].values(), tree.narrowing[node].tolist(), strict=True)
    return [_clause(clause, weights, schema) for clause, weights in pairs]


def _clause(clause: Clause, weights: list[float], schema: Schema) -> stored.Clause:
    subject, low, high, codes = clause.region
    saved = stored.Clause(subject="", missing=clause.missing, weights=weights)
    if not isinstance(subject, int):
        saved.subject = [(factor, schema.columns[column].name) for factor, column in subject]
    else:
        saved.subject, levels = schema.columns[subject].name, schema.columns[subject].levels
    if codes is not None or clause.region.is_empty:
        saved.levels = [levels[code] for code in sorted(codes or ()) if code != UNSEEN]
        saved.unseen = UNSEEN in (codes or ())
    else:
        saved.above, saved.up_to = low, high
    return saved


def _tests(model: FittedModel) -> list[stored.Test] | None:
    if model.feature_costs is None:
        return None
    lines = zip(model.schema.names, *(each.tolist() for each in model.feature_costs), strict=True)
    return [
        stored.Test(name, price, less, None if group < 0 else group)
        for name, price, less, group in lines
    ]


def _split(tree: Tree, node: int, schema: Schema) -> stored.Split | None:
    split = tree.splits[node]
    if split is None:
        return None
    return stored.Split(
        _condition(split.condition, schema),
        list(tree.children(node)),
        float(tree.gains[node]),
        split.missing,
        [stored.Surrogate(_condition(s.condition, schema), s.flipped) for s in split.surrogates],
        split.spread,
    )


def _condition(condition: Condition, schema: Schema) -> Any:
    if isinstance(condition, Linear):
        names = [schema.columns[column].name for column in condition.columns]
        return stored.Linear(list(zip(condition.coefficients, names, strict=True)), condition.value)
    column = schema.columns[condition.column]
    if isinstance(condition, IsMissing):
        return stored.IsMissing(column.name)
    if isinstance(condition, Levels):
        groups = [[column.levels[level] for level in group] for group in condition.groups]
        return stored.Levels(column.name, groups)
    return stored.Threshold(column.name, condition.value)
