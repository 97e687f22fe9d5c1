"""Writing and reading the model file. It is plain JSON: no pickle, no code, no training rows."""

import os
from collections.abc import Container
from pathlib import Path
from typing import Any

import msgspec

from skewtree.data.schema import UNSEEN, Schema
from skewtree.model import format as stored
from skewtree.model.fitted_model import FittedModel
from skewtree.model.format import Damage
from skewtree.model.from_document import from_document
from skewtree.model.migration import document_in
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import replacing
from skewtree.tree.card import Band, Scorecard
from skewtree.tree.regions import Clause, RuleList
from skewtree.tree.structure import Condition, DecisionRule, IsMissing, Levels, Linear, Tree

MOST_BYTES = 512 * 2**20


def save(model: FittedModel, path: str | os.PathLike[str]) -> None:
    content = model_json(model)
    with replacing(path) as stream:
        stream.write(content)


def model_json(model: FittedModel) -> bytes:
    """The file's content: a line per field, column and node, so that `diff` can compare models."""
    fields = []
    values = msgspec.structs.asdict(to_document(model))
    for name in dict.fromkeys(["format", "version", "target", "classes", "recipe", *values]):
        value = values[name]
        text = msgspec.json.encode(value)
        if name in ("edits", "other_rules", "reference") and not value:
            continue
        if name in ("columns", "nodes", "other_sizes", "edits") and value:
            text = b"[\n  " + b",\n  ".join(map(msgspec.json.encode, value)) + b"\n ]"
        fields.append(b' "%s": %s' % (name.encode(), text))
    content = b"{\n" + b",\n".join(fields) + b"\n}\n"
    if len(content) > MOST_BYTES:
        raise SkewtreeError(
            f"The model needs more than the limit of {MOST_BYTES >> 20} MB. Give it fewer leaves."
        )
    return content


def read_model_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > MOST_BYTES
            content = b"" if too_large else stream.read()
    except OSError as error:
        raise SkewtreeError(f"Cannot read the model {path}: {error.strerror}.") from error
    if too_large:
        raise SkewtreeError(f"{path} is larger than the limit for a model, {MOST_BYTES >> 20} MB.")
    return content


def model_from_json[Loaded: FittedModel](kind: type[Loaded], content: bytes, name: str) -> Loaded:
    """Parse and validate a file's content as a model of class `kind`. `name` is for errors."""
    content = content.removeprefix(b"\xef\xbb\xbf")  # Windows editors add a byte-order mark
    try:
        if content.lstrip()[:1] != b"{" or (
            (header := msgspec.json.decode(content, type=stored.Header)).format != stored.NAME
        ):
            raise SkewtreeError(f"{name} is not a skewtree model file.")
        if header.version > stored.VERSION:
            raise SkewtreeError(
                f"{name} has format version {header.version}, and this skewtree reads up to "
                f"version {stored.VERSION}. Upgrade skewtree."
            )
        if header.version < 1:
            raise Damage("it has no valid version")
        return from_document(kind, document_in(content, header.version))
    except (msgspec.DecodeError, Damage, UnicodeDecodeError, RecursionError) as error:
        raise SkewtreeError(f"The model file {name} is damaged: {error}.") from error


def to_document(model: FittedModel) -> stored.Document:
    """The model as the typed document that `model.format` defines."""
    tree, others = model.tree, model.other_sizes
    return stored.Document(
        format=stored.NAME,
        version=stored.VERSION,
        target=model.target,
        classes=model.classes.tolist(),
        costs=stored.Costs(
            model.costs.kind, model.costs.matrix.tolist(), list(model.costs.actions)
        ),
        rule=_rule(model.rule),
        unseen="error" if model.strict else "default",
        recipe=model.recipe.as_saved(),
        stops=model.stops,
        notices=list(model.notices),
        named=model.schema.named,
        columns=list(model.schema.columns),
        tests=_tests(model),
        findings=model.findings,
        nodes=_nodes(tree, model.schema, model.locked, model.overridden),
        other_sizes=[_nodes(other, model.schema) for other, _ in others],
        other_rules=[_rule(rule) for _, rule in others] if model.rule.account else [],
        edits=list(model.edits),
        reference=model.reference,
    )


def _rule(rule: DecisionRule) -> stored.Rule:
    flagged = None if rule.flagged < 0 else rule.flagged
    return stored.Rule(rule.loss.tolist(), flagged, rule.threshold, list(rule.account))


def _nodes(
    tree: Tree, schema: Schema, locked: Container[int] = (), overridden: Container[int] = ()
) -> list[stored.Node]:
    arrays = (tree.counts, tree.weights, tree.values, tree.labels)
    rows = zip(*(array.tolist() for array in arrays), strict=True)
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
            _card(tree, schema) if n == 0 and isinstance(tree, Scorecard) else None,
        )
        for n, (counts, weights, values, label) in enumerate(rows)
    ]


def _card(card: Scorecard, schema: Schema) -> stored.Card:
    def band(own: Band) -> stored.Band:
        return stored.Band([_clause(c, [], schema) for c in own.conditions.values()], own.points)

    items = [
        stored.Item([*map(band, item.bands)], item.counts.tolist(), item.weights.tolist())
        for item in card.items
    ]
    return stored.Card(card.n_questions, card.base, items, list(card.edges))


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
    rows = zip(model.schema.names, *(each.tolist() for each in model.feature_costs), strict=True)
    return [
        stored.Test(name, price, less, None if group < 0 else group)
        for name, price, less, group in rows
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
