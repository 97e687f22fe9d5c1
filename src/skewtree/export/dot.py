"""A tree in Graphviz's DOT language."""

import textwrap

from skewtree.explanation.text import arrival, footnotes, probability, row_count
from skewtree.export.drawing import BLUE, decision_colours, tint
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.wording import STAR, quoted

_WIDTH = 36


def tree_dot(model: FittedModel) -> str:
    if model.is_scorecard:
        raise SkewtreeError("A scorecard has no branches for Graphviz to lay out. Draw it as SVG.")
    tree, colours = model.tree, decision_colours(model)
    names, statements, marked = [quoted(label) for label in model.classes.tolist()], [], False
    for node in tree.preorder():
        counts, values, label = tree.counts[node], tree.values[node], tree.labels[node]
        lines = [f"node {node}: {row_count(counts.sum())} rows"]
        lines += [
            f"{row_count(count)} {name} (P {probability(p)})"
            for name, count, p in zip(names, counts, values, strict=False)
            if count
        ]
        fill = "white"
        if not tree.n_children[node]:
            lines.insert(
                0,
                f"decision: {quoted(model.node_predictions[node])}"
                if names
                else f"prediction: {values[0]:.6g}",
            )
            fill = tint(colours[label] if names else BLUE, 0.25)
        statements.append(f'{node} [label={_label(lines)}, fillcolor="{fill}"]')
        if node:
            words = arrival(tree, node, model.schema)
            marked = marked or STAR in words
            lines = textwrap.wrap(words, _WIDTH, break_on_hyphens=False)
            statements.append(f"{tree.parent[node]} -> {node} [label={_label(lines)}]")
    settings = [
        "graph [rankdir=LR, ordering=out, fontname=Helvetica]",
        f"label={_label(footnotes(tree, marked))}",
        'node [shape=box, style="rounded,filled", fontname=Helvetica]',
        "edge [fontname=Helvetica]",
    ]
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in settings + statements) + "}\n"


def _label(lines: list[str]) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a quoted string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
