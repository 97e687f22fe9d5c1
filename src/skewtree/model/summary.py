"""A model in words: its costs, its tree, and why the tree is no larger."""

from skewtree.costs.wording import cost_sentences
from skewtree.model.fitted import Model
from skewtree.runtime.errors import counted
from skewtree.tree.wording import printable, quoted

_REASONS = {
    "max_leaves": "the leaf budget is spent (max_leaves={max_leaves})",
    "max_depth": "the depth limit is reached (max_depth={max_depth})",
    "min_samples_leaf": "too few rows remain (min_samples_leaf={min_samples_leaf})",
    "guard": "chance could explain every split (guard)",
    "cp": "the best split removes too little error (cp={cp})",
    "min_gain": "the best split scores too low (min_gain={min_gain})",
    "avoid": "no split gives its children different decisions (avoid)",
    "leafcut": "every leaf below had the same decision, so they were merged (leafcut)",
    "pure": "all rows have one class",
    "no_gain": "no allowed split separates the classes",
}
_RULES = {
    "most_likely": ["The most probable class, whatever mistakes cost."],
    "theoretical": [
        "The class furthest above its threshold, which is low where mistakes are dear."
    ],
}


class _Parameters(dict[str, object]):
    def __missing__(self, name: str) -> str:
        return "?"


def summary(model: Model) -> str:
    classes = model.classes.tolist()
    target = f" for {quoted(model.target)}" if model.target else ""
    size = f"{counted(model.get_n_leaves(), 'leaf', 'leaves')}, depth {model.get_depth()}"
    account = [printable(line) for line in model.rule.account] or _RULES.get(
        str(model.parameters.get("decision"))
    )
    parts = [
        _section("Costs", cost_sentences(model.costs, classes)),
        *([_section("Decision", account)] if account else []),
        f"Tree{target}: {size}\n{model.to_text()}",
        _section("Why it is no larger", _stops(model)),
    ]
    return "\n\n".join(parts)


def _section(title: str, lines: list[str]) -> str:
    return "\n  ".join([title, *lines])


def _stops(model: Model) -> list[str]:
    lines = []
    for name, count in model.stops.items():
        reason = _REASONS.get(name, "what grew below was pruned")
        reason = printable(reason.format_map(_Parameters(model.parameters)))
        named = "" if name in _REASONS else f" ({quoted(name)})"
        lines.append(f"At {counted(count, 'leaf', 'leaves')}, {reason}{named}.")
    return lines
