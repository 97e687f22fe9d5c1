"""A model as PMML 4.4: a TreeModel, a RuleSetModel, or a Scorecard with reason codes.

Every predicate says where a missing value goes, so nothing depends on an engine's strategies for
missing values. Leaves' figures that a kind of model has no place for are looked up in its Output.
"""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

import numpy as np

import skewtree
from skewtree.data.schema import CLOCK, DURATION, TRUTHS, UNKNOWN_UNIT, UNSEEN, Column, spelling
from skewtree.explanation.reason_lists import Reason, ReasonLists
from skewtree.export.outputs import require_one_leaf_a_row, unique_names
from skewtree.export.spellings import holds_text, level_spellings, missing_words, notation_of
from skewtree.model.fitted_model import FittedModel, output_names, risk_position, size_words
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.card import Item, Scorecard
from skewtree.tree.regions import (
    Clause,
    Region,
    RuleList,
    Subject,
    SurrogateRule,
    branch_clauses,
    everything,
    is_everything,
)
from skewtree.tree.wording import number, subject_words

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_YEARS = np.array(["0001-01-01", "9999-12-31T23:59:59"], "M8[us]").view(np.int64)


def _tag(tag: str, /, *children: Element, **attributes: Any) -> Element:
    element = Element(tag, {key: _text(v) for key, v in attributes.items() if v is not None})
    element.extend(children)
    return element


def _holding(tag: str, text: Any, /, **attributes: Any) -> Element:
    element = _tag(tag, **attributes)
    element.text = _text(text)
    return element


def _text(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        return str(value).lower()
    if _NOT_IN_XML.search(text := number(value) if isinstance(value, float) else str(value)):
        raise _refusal(f"XML cannot hold a character of {text!r}", "Rename it, and fit again")
    return text


def _refusal(cause: str, cure: str) -> SkewtreeError:
    return SkewtreeError(f"This model cannot be exported exactly as PMML: {cause}. {cure}.")


def _type_of(values: Sequence[Any]) -> str:
    if all(isinstance(value, bool) for value in values):
        return "boolean"
    if all(isinstance(value, int) and abs(value) < 2**31 for value in values):
        return "integer"
    return "double" if all(isinstance(value, float) for value in values) else "string"


def input_type(column: Column) -> str:
    if holds_text(column):
        return "string"
    if column.kind == "boolean" or (column.has_levels and _type_of(column.levels) == "boolean"):
        return "boolean"
    return "dateTime" if column.kind == "date" else "double"


def _values(column: Column) -> list[list[Any]]:
    """For each level, every value that means it."""
    if not holds_text(column):
        return [[level] for level in column.levels]
    found = level_spellings(column)
    taken = {text for own in found for text in own}
    for word, truth in TRUTHS.items() if column.truth_levels else ():
        forms = dict.fromkeys((word, word.title(), word.upper()))
        found[column.truth_levels[truth]] += [form for form in forms if form not in taken]
    return found


def adverse_side(model: FittedModel, card: Scorecard) -> int:
    """1 if more points mean more risk, and otherwise -1."""
    return 1 if card.higher_class == risk_position(model) else -1


def pmml_outputs(model: FittedModel, lists: ReasonLists | None) -> list[str]:
    """Those of `predict_frame`, and then a scorecard's reasons."""
    reasons = [f"reason_{rank + 1}" for rank in range(lists.width if lists else 0)]
    return unique_names([*output_names(model), *reasons], [*model.schema.names, model.target or ""])


def tree_pmml(model: FittedModel, lists: ReasonLists | None) -> str:
    """A scorecard needs the `lists` of its reasons, and no other model can have them."""
    if lists is not None and not model.is_scorecard:
        raise SkewtreeError("PMML has reason codes only for scorecards. SQL and Python have them.")
    require_one_leaf_a_row(model.tree, "PMML")
    root = _Writer(model, lists).document()
    indent(root)
    text = tostring(root, "unicode").replace("\r", "&#13;")  # a parser would make it a new line
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


class _Predicates:
    """Conditions as predicates. None is negated, so one that is unknown acts as false."""

    def __init__(self, model: FittedModel, taken: list[str]) -> None:
        self._schema, self._taken = model.schema, taken
        #: The names of the weighted sums that have been met.
        self.sums: dict[Subject, str] = {}

    def _field(self, subject: Subject) -> str:
        if isinstance(subject, int):
            return self._schema.names[subject]
        if subject not in self.sums:
            words = subject_words(subject, self._schema)
            (self.sums[subject],) = unique_names([words], [*self._taken, *self.sums.values()])
        return self.sums[subject]

    def _simple(self, subject: Subject, operator: str, value: Any = None) -> Element:
        return _tag("SimplePredicate", field=self._field(subject), operator=operator, value=value)

    @staticmethod
    def joined(operator: str, predicates: Iterable[Element]) -> Element:
        neutral, decisive = ("True", "False") if operator == "and" else ("False", "True")
        parts: list[Element] = []
        for each in predicates:
            if each.tag == decisive:
                return each
            if each.tag != neutral:
                parts += list(each) if each.get("booleanOperator") == operator else [each]
        if len(parts) < 2:
            return parts[0] if parts else _tag(neutral)
        return _tag("CompoundPredicate", *parts, booleanOperator=operator)

    def all_of(self, clauses: Iterable[Clause]) -> Element:
        return self.joined("and", map(self.passes, clauses))

    def passes(self, clause: Clause) -> Element:
        inside = self._holds(clause.region)
        if not clause.missing:
            return inside
        lacking = self._simple(clause.region.subject, "isMissing")
        stand_ins = map(self._stands_in, clause.surrogate_rules)
        return self.joined("or", [inside, self.joined("and", [lacking, *stand_ins])])

    def _stands_in(self, rule: SurrogateRule) -> Element:
        found = _tag(str(rule.otherwise))
        for region, passes in reversed(rule.cases):
            first = self._holds(region) if passes else self._fails(region)
            found = self.joined("or" if passes else "and", [first, found])
        return found

    def _fails(self, region: Region) -> Element:
        subject, low, high, levels = region
        others = [Region(subject, high=low)] * (low is not None)
        others += [Region(subject, low=high)] * (high is not None)
        if levels is not None:
            every = everything(subject, self._schema).levels or frozenset()
            others = [Region(subject, levels=every - levels)]
        return self.joined("or", [*map(self._holds, others), self._simple(subject, "isMissing")])

    def _holds(self, region: Region) -> Element:
        subject, low, high, levels = region
        if region.is_empty:
            return _tag("False")
        if is_everything(region, self._schema):
            return self._simple(subject, "isNotMissing")
        column = (
            self._schema.columns[subject] if isinstance(subject, int) else Column("", "numeric")
        )
        if levels is not None:
            # Some engines take a missing value for one that is not in a list.
            known = [self._simple(subject, "isNotMissing")] * (UNSEEN in levels)
            return self.joined("and", [*known, self._among(subject, column, levels)])
        if column.kind == "boolean":
            return self._simple(subject, "equal", low is not None)
        bounds = {"greaterThan": low, "lessOrEqual": high}
        tests = (
            self._simple(subject, how, _cut(at, column))
            for how, at in bounds.items()
            if at is not None
        )
        return self.joined("and", tests)

    def _among(self, subject: Subject, column: Column, levels: frozenset[int]) -> Element:
        is_in = UNSEEN not in levels
        own = (own for code, own in enumerate(_values(column)) if (code in levels) == is_in)
        texts, kind = [_text(value) for each in own for value in each], input_type(column)
        # An Array has no way to write a backslash, and an engine may tidy its white space.
        is_plain = all(text and text.isprintable() and "\\" not in text for text in texts)
        if len(texts) == 1 or kind == "boolean" or not is_plain:
            tests = (self._simple(subject, "equal" if is_in else "notEqual", t) for t in texts)
            return self.joined("or" if is_in else "and", tests)
        if kind == "string":
            texts = ['"' + text.replace('"', '\\"') + '"' for text in texts]
        array = _holding(
            "Array", " ".join(texts), n=len(texts), type="string" if kind == "string" else "real"
        )
        operator = "isIn" if is_in else "isNotIn"
        return _tag(
            "SimpleSetPredicate", array, field=self._field(subject), booleanOperator=operator
        )


def _cut(value: float, column: Column) -> Any:
    if column.kind != "date":
        return float(value)
    if value % 1 or not _YEARS[0] <= value <= _YEARS[1]:
        raise _refusal(
            f"a cut of {column.name!r} is not in whole microseconds of the years 1 to 9999",
            "Round the dates, and fit again",
        )
    return str(np.datetime64(int(value), "us")).removesuffix(".000000")


class _Writer:
    def __init__(self, model: FittedModel, lists: ReasonLists | None) -> None:
        self._model, self._lists = model, lists
        self._columns = [model.schema.columns[i] for i in model.tree.used_columns]
        if not all(column.name for column in self._columns):
            raise _refusal("a column has no name", "Name it, and fit again")
        self._outputs = pmml_outputs(model, lists)
        wanted = "score" if model.is_scorecard else model.target or "target"
        (self._target,) = unique_names([wanted], [*model.schema.names, *self._outputs])
        self._predicates = _Predicates(model, [*model.schema.names, *self._outputs, self._target])
        self._classifies = not (model.is_regression or model.is_scorecard)

    def document(self) -> Element:
        model, tree = self._model, self._model.tree
        if isinstance(tree, Scorecard):
            tag, (attributes, body) = "Scorecard", self._card(tree)
        elif isinstance(tree, RuleList):
            tag, attributes, body = "RuleSetModel", {}, self._rules(tree)
        else:
            tag, attributes, body = (
                "TreeModel",
                {"splitCharacteristic": "multiSplit"},
                self._nodes(),
            )
        sums = [self._sum(terms, name) for terms, name in self._predicates.sums.items()]
        fields = [*map(self._data_field, self._columns), self._target_field()]
        return _tag(
            "PMML",
            _tag(
                "Header",
                _tag("Application", name="skewtree", version=skewtree.__version__),
                description=size_words(model),
            ),
            _tag("DataDictionary", *fields, numberOfFields=len(fields)),
            _tag(
                tag,
                self._mining_schema(),
                _tag("Output", *self._output_fields()),
                *[_tag("LocalTransformations", *sums)] * bool(sums),
                body,
                functionName="classification" if self._classifies else "regression",
                **attributes,
            ),
            xmlns=_NAMESPACE,
            version="4.4",
        )

    def _data_field(self, column: Column) -> Element:
        kind = input_type(column)
        # Engines differ over a value that is not listed, so only a strict model lists any.
        valid = [
            _tag("Value", value=v) for own in _values(column) for v in own if self._model.strict
        ]
        lacking: list[Any] = missing_words(column, usual=kind == "string")
        lacking += [_cut(code, column) for code in notation_of(column).codes if kind != "string"]
        missing = [
            _tag("Value", value=value, property="missing") for value in lacking if value != ""
        ]
        unit = {DURATION: "seconds", CLOCK: "seconds", "%": "a fraction", UNKNOWN_UNIT: ""}
        held_in = "UTC" if column.zoned else unit.get(column.unit, column.unit)
        return _tag(
            "DataField",
            *valid,
            *missing,
            name=column.name,
            displayName=f"{column.name} ({held_in})" if held_in else None,
            optype="categorical" if column.has_levels or kind == "boolean" else "continuous",
            dataType=kind,
        )

    def _target_field(self) -> Element:
        if not self._classifies:
            return _tag("DataField", name=self._target, optype="continuous", dataType="double")
        classes = self._model.classes.tolist()
        values = (_tag("Value", value=label) for label in classes)
        return _tag(
            "DataField",
            *values,
            name=self._target,
            optype="categorical",
            dataType=_type_of(classes),
        )

    def _mining_schema(self) -> Element:
        fields = [_tag("MiningField", name=column.name) for column in self._columns]
        return _tag(
            "MiningSchema", *fields, _tag("MiningField", name=self._target, usageType="target")
        )

    def _sum(self, terms: Any, name: str) -> Element:
        products = (
            _tag(
                "Apply",
                _holding("Constant", float(factor), dataType="double"),
                _tag("FieldRef", field=self._model.schema.names[column]),
                function="*",
            )
            for factor, column in terms
        )
        total = reduce(lambda left, right: _tag("Apply", left, right, function="+"), products)
        return _tag("DerivedField", total, name=name, optype="continuous", dataType="double")

    def _output_fields(self) -> list[Element]:
        model, tree, k = self._model, self._model.tree, len(self._model.classes)
        prediction, leaf, *names = self._outputs

        def field(name: str, kind: str, feature: str, *children: Element, **more: Any) -> Element:
            optype = "continuous" if kind == "double" else "categorical"
            return _tag(
                "OutputField",
                *children,
                name=name,
                optype=optype,
                dataType=kind,
                feature=feature,
                **more,
            )

        def by_leaf(name: str, kind: str, by_node: Any) -> Element:
            rows = (
                _tag("row", _holding("leaf", n), _holding("value", by_node[n])) for n in tree.leaves
            )
            pair = _tag("FieldColumnPair", field=leaf, column="leaf")
            table = _tag(
                "MapValues", pair, _tag("InlineTable", *rows), outputColumn="value", dataType=kind
            )
            return field(name, kind, "transformedValue", table)

        kind = "double" if model.is_regression else _type_of(model.decisions.tolist())
        if isinstance(tree, Scorecard):
            ranges = (
                _tag(
                    "DiscretizeBin",
                    _tag("Interval", closure="openClosed", leftMargin=low, rightMargin=high),
                    binValue=node,
                )
                for node, (low, high) in enumerate(pairwise([None, *tree.edges, None]), 1)
                if tree.edges
            )
            cut = _tag(
                "Discretize", *ranges, field=names[k], defaultValue=len(tree) - 1, dataType="string"
            )
            found = [
                field(names[k], "double", "predictedValue"),
                field(leaf, "string", "transformedValue", cut),
            ]
        else:
            found = [field(leaf, "string", "entityId")]
        if model.is_scorecard or model.costs.actions:
            found.append(by_leaf(prediction, kind, model.node_predictions))
        else:
            found.append(field(prediction, kind, "predictedValue"))
        # An engine may divide a node's probabilities by their sum, which would move the last bit.
        add_up = (tree.values[tree.leaves].cumsum(axis=1)[:, -1] == 1).all()
        is_tree = add_up and not (model.is_scorecard or model.is_rule_set)
        for name, label, values in zip(names, model.classes.tolist(), tree.values.T, strict=False):
            found.append(
                field(name, "double", "probability", value=label)
                if is_tree
                else by_leaf(name, "double", values)
            )
        reasons = enumerate(names[k + 1 :], 1)
        return found + [field(name, "string", "reasonCode", rank=rank) for rank, name in reasons]

    def _score(self, node: int) -> Any:
        """A score must be a class, so with actions it is the most likely one."""
        model = self._model
        is_action = bool(model.costs.actions)
        return (
            model.classes[model.tree.values[node].argmax()]
            if is_action
            else model.node_predictions[node]
        )

    def _distribution(self, node: int) -> list[Element]:
        tree = self._model.tree
        return [
            _tag("ScoreDistribution", value=label, recordCount=count, probability=share)
            for label, count, share in zip(
                self._model.classes, tree.counts[node], tree.values[node], strict=False
            )
        ]

    def _nodes(self) -> Element:
        tree = self._model.tree

        def made(node: int, predicate: Element) -> Element:
            count = tree.counts[node].sum()
            return _tag(
                "Node",
                predicate,
                *self._distribution(node),
                id=node,
                score=self._score(node),
                recordCount=count,
            )

        nodes = [made(0, _tag("True"))]
        for node in np.flatnonzero(tree.n_children).tolist():
            clauses = branch_clauses(tree, node, self._model.schema)
            for child, clause in zip(tree.children(node), clauses, strict=True):
                nodes.append(made(child, self._predicates.passes(clause)))
                nodes[node].append(nodes[child])
        return nodes[0]

    def _rules(self, rules: RuleList) -> Element:
        classes = self._model.classes.tolist()
        found = [
            _tag(
                "SimpleRule",
                self._predicates.all_of(rules.conditions[rule].values()),
                *self._distribution(rule),
                id=rule,
                score=self._score(rule),
                recordCount=rules.counts[rule].sum(),
                confidence=rules.values[rule, classes.index(self._score(rule))],
            )
            for rule in rules.leaves.tolist()
        ]
        return _tag("RuleSet", _tag("RuleSelectionMethod", criterion="firstHit"), *found)

    def _card(self, card: Scorecard) -> tuple[dict[str, Any], Element]:
        side, names = adverse_side(self._model, card), self._model.schema.names
        wanted = (" and ".join(names[column] for column in item.columns) for item in card.items)
        items = zip(unique_names(wanted, ()), card.items, strict=True)
        found = [self._characteristic(name, item, side) for name, item in items]
        if not found:  # there must be one
            found = [
                _tag("Characteristic", _tag("Attribute", _tag("True"), partialScore=0), name="none")
            ]
        attributes: dict[str, Any] = {"initialScore": card.base, "useReasonCodes": bool(card.items)}
        attributes |= {"reasonCodeAlgorithm": "pointsAbove" if side > 0 else "pointsBelow"}
        return attributes | {"baselineMethod": "mean"}, _tag("Characteristics", *found)

    def _characteristic(self, name: str, item: Item, side: int) -> Element:
        assert self._lists is not None
        baseline = item.mean_points
        attributes = [
            _tag(
                "Attribute",
                self._predicates.all_of(reason.tests),
                partialScore=round(reason.effect + baseline),
                reasonCode=reason_code(reason),
            )
            for reason in self._lists.of_item(item)
        ]
        if len(item.columns) > 1:
            # As in `explain`, not meeting a pair's condition is never a reason.
            baseline = baseline if baseline * side > 0 else side / 2
            attributes.append(_tag("Attribute", _tag("True"), partialScore=0, reasonCode=name))
        return _tag("Characteristic", *attributes, name=name, baselineScore=baseline)


def reason_code(reason: Reason) -> str:
    return spelling(reason.words if reason.code is None else reason.code)
