"""A tree as an ONNX graph of plain operators on 64-bit floats, with an input for each column.

The tree operators take one matrix of numbers, and have no surrogates, sums or multiway splits.
"""

import json
from functools import cache, partial, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from skewtree.data.schema import CLOCK, DURATION, TRUTHS, UNKNOWN_UNIT, UNSEEN, Column, spelling
from skewtree.export.outputs import require_one_leaf_a_row, unique_names
from skewtree.export.spellings import holds_text, level_spellings, missing_words, notation_of
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.extras import optional
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import Clause, Region, RuleList, Subject, fork

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
#: The code of a missing level. As an index, it and `UNSEEN` count back from the end.
_MISSING = -2


class Input(NamedTuple):
    name: str
    #: For an input of strings, the one that means missing. The others are floats, with NaN.
    missing: str | None


def graph_inputs(model: FittedModel) -> dict[int, Input]:
    """The graph's inputs, by column position. A single leaf needs one too, to count the rows."""
    inputs = {}
    for i in model.tree.used_columns or (0,):
        column, missing = model.schema.columns[i], None
        if holds_text(column):
            (missing,) = unique_names([""], map(spelling, column.levels))
        inputs[i] = Input(column.name or unique_names(["unnamed"], model.schema.names)[0], missing)
    return inputs


def tree_onnx(model: FittedModel) -> bytes:
    require_one_leaf_a_row(model.tree, "ONNX")
    graph, tree = _Graph(model), model.tree
    shape = graph.add("Shape", next(iter(graph.inputs.values())).name)
    totals = (
        graph.add("Expand", _total(graph, tree), shape) if isinstance(tree, Scorecard) else None
    )
    if totals and isinstance(tree, Scorecard):
        reached = graph.constant(1)
        for leaf, edge in enumerate(tree.edges, 2):
            is_above = graph.add("Greater", totals, graph.constant(edge))
            reached = graph.add("Where", is_above, graph.constant(leaf), reached)
    else:
        reached = _first_rule(graph, tree) if isinstance(tree, RuleList) else _leaf(graph, model)
    leaves = graph.add("Expand", reached, shape)
    for i in tree.used_columns if model.strict else ():
        if model.schema.columns[i].has_levels:  # a leaf that does not exist makes the run fail
            new = graph.holds(Region(i, levels=frozenset({int(UNSEEN)})))
            leaves = graph.add("Where", new, graph.constant(len(tree)), leaves)
    outputs = {"prediction": model.node_predictions, "leaf": np.arange(len(tree), dtype=np.int64)}
    return graph.finished(
        leaves, outputs | ({} if model.is_regression else {"probabilities": tree.values}), totals
    )


def _total(graph: _Graph, card: Scorecard) -> str:
    total, zero = graph.constant(card.base), graph.constant(0)
    for band in (band for item in card.items for band in item.bands):
        met = reduce(partial(graph.add, "And"), map(graph.passes, band.conditions.values()))
        total = graph.add("Add", total, graph.add("Where", met, graph.constant(band.points), zero))
    return total


def _leaf(graph: _Graph, model: FittedModel) -> str:
    tree = model.tree
    reached = {leaf: graph.constant(leaf) for leaf in tree.leaves.tolist()}
    for node in tree.bottom_up():
        ways, children = fork(tree, node, model.schema), tree.children(node)
        reached[node] = reached[children[ways.missing or 0]]
        for region, branch in reversed(ways.cases):
            reached[node] = graph.add(
                "Where", graph.holds(region), reached[children[branch]], reached[node]
            )
    return reached[0]


def _first_rule(graph: _Graph, rules: RuleList) -> str:
    passes, reached = cache(graph.passes), graph.constant(len(rules) - 1)
    for rule in range(len(rules) - 2, 0, -1):
        met = reduce(partial(graph.add, "And"), map(passes, rules.conditions[rule].values()))
        reached = graph.add("Where", met, graph.constant(rule), reached)
    return reached


def _codes_by_text(column: Column) -> dict[str, int]:
    """ONNX can only look a text up, so every spelling is listed."""
    truths = column.truth_levels
    codes = {
        "".join(letters): truths[truth]
        for word, truth in ((TRUTHS | {"1.0": True, "0.0": False}).items() if truths else ())
        for letters in product(*zip(word, word.upper(), strict=True))
    }
    codes |= dict.fromkeys(missing_words(column, usual=True), _MISSING)
    return codes | {text: code for code, own in enumerate(level_spellings(column)) for text in own}


class _Graph:
    def __init__(self, model: FittedModel) -> None:
        self._onnx, self._model = optional("onnx", "onnx"), model
        self.inputs = graph_inputs(model)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._stem = "_" * (1 + max(len(n) - len(n.lstrip("_")) for n in model.schema.names))
        self.value = cache(self._value)

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{self._stem}n{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self._stem}c{len(self._constants)}"
        array = np.asarray(value, dtype=np.int64 if type(value) is int else None)
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def _value(self, subject: Subject) -> str:
        """Numbers, or the codes of levels."""
        if not isinstance(subject, int):
            terms = [self.add("Mul", self.constant(float(f)), self.value(i)) for f, i in subject]
            return reduce(lambda total, term: self.add("Add", total, term), terms)
        column, given = self._model.schema.columns[subject], self.inputs[subject]
        if given.missing is not None:
            codes = _codes_by_text(column) | {given.missing: _MISSING}
            return self.add(
                "LabelEncoder",
                given.name,
                domain="ai.onnx.ml",
                keys_strings=list(codes),
                values_int64s=list(codes.values()),
                default_int64=int(UNSEEN),
            )
        value = given.name
        for code in notation_of(column).codes:
            special = self.add("Equal", value, self.constant(float(code)))
            value = self.add("Where", special, self.constant(np.nan), value)
        return self._codes(column, value) if column.has_levels else value

    def _codes(self, column: Column, value: str) -> str:
        lacking = self.add("IsNaN", value)
        codes = self.add("Where", lacking, self.constant(_MISSING), self.constant(int(UNSEEN)))
        for code, level in enumerate(column.levels):
            same = self.add("Equal", value, self.constant(float(level)))
            codes = self.add("Where", same, self.constant(code), codes)
        return codes

    def holds(self, region: Region) -> str:
        subject, low, high, levels = region
        value = self.value(subject)
        if levels is not None and isinstance(subject, int):
            members = np.zeros(len(self._model.schema.columns[subject].levels) + 2, dtype=bool)
            members[list(levels)] = True
            return self.add("Gather", self.constant(members), value)
        bounds = {"Greater": low, "LessOrEqual": np.inf if low is None and high is None else high}
        tests = (
            self.add(operator, value, self.constant(float(bound)))
            for operator, bound in bounds.items()
            if bound is not None
        )
        return reduce(partial(self.add, "And"), tests)

    def passes(self, clause: Clause) -> str:
        inside, value = self.holds(clause.region), self.value(clause.region.subject)
        if not clause.missing:
            return inside
        if clause.region.levels is None:
            return self.add("Or", inside, self.add("IsNaN", value))
        return self.add("Or", inside, self.add("Equal", value, self.constant(_MISSING)))

    def finished(self, leaves: str, by_node: dict[str, Any], totals: str | None) -> bytes:
        helper = self._onnx.helper

        def declared(name: str, dtype: Any, *shape: int) -> Any:
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            return helper.make_tensor_value_info(name, kind, ["rows", *shape])

        inputs = [declared(n, float if m is None else object) for n, m in self.inputs.values()]
        *names, last = unique_names([*by_node, "total"], (each.name for each in inputs))
        outputs = []
        for name, values in zip(names, by_node.values(), strict=True):
            self.add("Gather", self.constant(values), leaves, output=name)
            outputs.append(declared(name, values.dtype, *values.shape[1:]))
        if totals:
            outputs.append(declared(self.add("Identity", totals, output=last), np.int64))
        made = helper.make_model(
            helper.make_graph(self._nodes, "tree", inputs, outputs, self._constants),
            producer_name="skewtree",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        )
        about = {
            "classes": self._model.classes.tolist(),
            "units": {
                given.name: "seconds" if unit in (DURATION, CLOCK) else unit
                for i, given in self.inputs.items()
                if (unit := self._model.schema.columns[i].unit) not in ("", UNKNOWN_UNIT)
            },
            "missing": {name: text for name, text in self.inputs.values() if text is not None},
        }
        helper.set_model_props(made, {key: json.dumps(value) for key, value in about.items()})
        return made.SerializeToString()
