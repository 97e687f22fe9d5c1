"""A model in words: its costs, its tree, and why the tree is no larger."""

from skewtree.costs.actions import action_lines, price_table
from skewtree.costs.matrix import amount, cost_sentences, digits_for
from skewtree.explanation.text import model_text
from skewtree.model.fitted_model import FittedModel, risk_position, size_words
from skewtree.runtime.errors import counted
from skewtree.runtime.output import aligned
from skewtree.tree.wording import printable, quoted

_MOST_LINES = 20
_REASONS = {
    "max_leaves": "the leaf budget is spent (max_leaves={max_leaves})",
    "max_depth": "the depth limit is reached (max_depth={max_depth})",
    "min_samples_leaf": "too few rows remain (min_samples_leaf={min_samples_leaf})",
    "guard": "chance could explain every split (guard)",
    "cp": "the best split removes too little error (cp={cp})",
    "min_gain": "the best split scores too low (min_gain={min_gain})",
    "avoid": "no split gives its children different decisions (avoid)",
    "leafcut": "every leaf below had the same decision, so they were merged (leafcut)",
    "chi_square": "the split below was not significant (chi_square)",
    "mdl": "a split would take more bits than it saves (mdl)",
    "total_cost": "further tests would cost more than they save (total_cost)",
    "enough_leaves": "more leaves would gain too little",
    "max_questions": "the questions are spent (max_questions={max_questions})",
    "enough_questions": "more questions would gain too little",
    "capacity": "it was grown, and then split further only to fill its capacity or budget",
    "constant": "no model is expected to cost less than one decision for every row",
    "no_saving": "no larger tree would save enough for each added leaf to be told from noise on "
    "this many rows",
    "no_signal": "held-out rows show no link between the columns and the class",
    "edited": "a person left it so",
    "resized": "this size was picked from the trade-off",
    "pure": "all rows have one class",
    "no_gain": "no allowed split gains anything",
}
#: Templates for the findings that have a single row, and so are shown as sentences.
_ORIGINS = {
    "simplification": [
        "Simplified from a tree whose {leaves} leaves have {conditions} conditions between them."
    ],
    "fidelity": [
        "Extracted from a network with {hidden_units} hidden units, whose activations fall into "
        "{clusters} clusters.",
        "The rules decide as the network does on {fidelity} of the training rows, and on "
        "{least_fidelity} of those that it gives the class where they agree least.",
    ],
    "resampling": [
        "Grown on {resampled_rows} resampled rows. Its counts, probabilities and decisions are "
        "those of the real rows."
    ],
}
_ROLES = {
    "counts": "Each row of the table stands for a number of cases{}, and all figures count those.",
    "groups": "The rows of a group{} were held out together, and not taken as independent.",
    "times": "The rows were taken in time order{}, and neighbours not as independent.",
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


def summary(model: FittedModel) -> str:
    target = f" for {quoted(model.target)}" if model.target else ""
    kind = "Rules" if model.is_rule_set else "Scorecard" if model.is_scorecard else "Tree"
    parts = [
        section("Costs", cost_lines(model)),
        section("Decision", decision_lines(model)),
        section("Constraints", constraint_lines(model)),
        section("Rows", role_lines(model)),
        f"{kind}{target}: {size_words(model)}\n{model_text(model)}",
        section("Superclasses", _superclasses(model)),
        section("Edits, with the nodes as they were numbered then", edit_lines(model)),
        section("Why it is no larger", stop_lines(model)),
        section("Origin", origin_lines(model)),
        _tradeoff(model),
        *(
            _finding(name, lines)
            for name, lines in model.findings.items()
            if name not in (*_ORIGINS, "tradeoff")
        ),
    ]
    return "\n\n".join(filter(None, parts))


def cost_lines(model: FittedModel) -> list[str]:
    if model.is_regression:
        return []
    if model.costs.actions:
        return action_lines(model.costs, model.classes.tolist(), risk_position(model)) + _prices(
            model
        )
    return cost_sentences(model.costs, model.classes.tolist()) + _prices(model)


def costs_apart(model: FittedModel) -> tuple[list[list[str]], list[str]]:
    """`cost_lines` for a page or a sheet: any table of prices as cells, and the sentences."""
    table = price_table(model.costs, model.classes.tolist()) if model.costs.actions else []
    in_table = aligned(table, indent=0).splitlines()
    return table, [line for line in cost_lines(model) if line not in in_table]


def decision_lines(model: FittedModel) -> list[str]:
    account = [printable(line) for line in model.rule.account]
    lines = account or _RULES.get(str(model.recipe.parameters.get("decision")), [])
    return lines + [
        f"A person set the decision of leaf {leaf} to {quoted(model.node_predictions[leaf])}."
        for leaf in sorted(model.overridden)
    ]


def constraint_lines(model: FittedModel) -> list[str]:
    subject = "The prediction" if model.is_regression else f"P({quoted(model.risk)})"
    return [
        f"{subject} may only {'rise' if sign > 0 else 'fall'} as {quoted(name)} rises."
        for name, sign in (model.recipe.parameters.get("monotone") or {}).items()
    ]


def role_lines(model: FittedModel) -> list[str]:
    """How the fit counted its rows, where that is not one independent case each."""
    return [
        sentence.format(f" ({quoted(name)})" if name else "")
        for role, sentence in _ROLES.items()
        if (name := getattr(model.recipe.roles, role)) is not None
    ]


def origin_lines(model: FittedModel) -> list[str]:
    """Sentences on how the model was derived: from a tree, a network or resampled rows."""
    return [
        sentence.format_map(
            _Parameters(
                {k: f"{v:.1%}" if k.endswith("fidelity") else amount(v) for k, v in line.items()}
            )
        )
        for name, sentences in _ORIGINS.items()
        for line in model.findings.get(name, ())
        for sentence in sentences
    ]


def edit_lines(model: FittedModel) -> list[str]:
    locks = [f"Locked: {', '.join(map(str, sorted(model.locked)))}."] if model.locked else []
    return [f"{i}. {printable(edit.words)}" for i, edit in enumerate(model.edits, 1)] + locks


def section(title: str, lines: list[str]) -> str:
    return "\n  ".join([title, *lines]) if lines else ""


def _prices(model: FittedModel) -> list[str]:
    if model.feature_costs is None:
        return []
    tree, names, prices = model.tree, model.schema.names, model.feature_costs.prices
    used = ", ".join(
        f"{quoted(names[column])} {amount(prices[column])}" for column in tree.used_columns
    )
    weights = tree.weights[tree.leaves].sum(axis=1)
    paid = weights @ model.feature_costs.path_costs(tree)[tree.leaves] / (weights.sum() or 1)
    return (
        [f"The model's tests cost: {used}. A training row pays {amount(paid)} on average."]
        if used
        else ["The model orders no test."]
    )


def _superclasses(model: FittedModel) -> list[str]:
    if model.recipe.parameters.get("criterion") != "twoing" or len(model.classes) < 3:
        return []
    nodes = [node for node in model.tree.preorder() if model.tree.n_children[node] == 2]
    sides = ([", ".join(map(quoted, side)) for side in model.superclasses(node)] for node in nodes)
    return [
        f"Node {node}: {{{left}}} against {{{right}}}"
        for node, (left, right) in zip(nodes, sides, strict=True)
    ]


def _tradeoff(model: FittedModel) -> str:
    """A few lines of an automatic model's trade-off: around its own size, and the extremes."""
    lines = model.findings.get("tradeoff", [])
    if len(lines) < 2:
        return ""
    own = next((place for place, line in enumerate(lines) if line.get("chosen")), 0)
    shown = {0, 1, own // 2, own - 1, own, own + 1, len(lines) - 1}
    names = {
        "held_out_cost": "held-out cost",
        "standard_error": "±",
        "training_cost": "training cost",
    }
    if model.recipe.parameters.get("goal") == "ranking" or model.is_scorecard:
        names |= {"held_out_auc": "held-out AUC", "training_auc": "training AUC"}
    names = {name: title for name, title in names.items() if all(name in line for line in lines)}
    if "held_out_cost" in names:
        shown.add(min(range(len(lines)), key=lambda place: lines[place]["held_out_cost"]))
    show = digits_for(max(abs(line.get("training_cost", 0)) for line in lines))
    cells = [
        [
            amount(line.get(model.tree.SIZE_NAME, 0)),
            *(f"{line[name]:.3f}" if name.endswith("auc") else show(line[name]) for name in names),
            "<- this one" * (place == own),
        ]
        for place, line in enumerate(lines)
        if place in shown
    ]
    table = aligned([[model.tree.SIZE_NAME, *names.values(), ""], *cells], {len(names) + 1})
    return "\n  ".join([f"Other sizes\n{table}", *tradeoff_sentences(model)])


def tradeoff_sentences(model: FittedModel) -> list[str]:
    """How the model's size compares, on held-out rows, with the cheapest."""
    lines = model.findings.get("tradeoff", [])
    own = next((line for line in lines if line.get("chosen")), {})
    if not all({"held_out_cost", "standard_error"} <= line.keys() for line in [own, *lines]):
        return []
    best = min(lines, key=lambda line: line["held_out_cost"])
    if (gap := own["held_out_cost"] - best["held_out_cost"]) <= 0:
        return ["No other size costs less on held-out rows."]
    name = model.tree.SIZE_NAME
    size = counted(int(best.get(name, 0)), "question" if model.is_scorecard else "leaf", name)
    if gap <= own["standard_error"]:
        return [f"The cheapest size on held-out rows, {size}, is within one standard error of it."]
    return [f"With {size} the held-out cost is lower by more than one standard error."]


def _finding(name: str, lines: list[dict[str, float]]) -> str:
    """A finding as a table. A long one shows its end, where a pruning path has its small trees."""
    shown = lines[-_MOST_LINES:]
    columns = list(shown[0]) if shown else []
    cells = [
        [
            ("*" if value else "") if isinstance(value := line.get(key, 0), bool) else amount(value)
            for key in columns
        ]
        for line in shown
    ]
    title = printable(name.replace("_", " ").capitalize())
    title += f" (the last {len(shown)} of {len(lines)})" if len(shown) < len(lines) else ""
    return (
        f"{title}\n{aligned([[printable(key.replace('_', ' ')) for key in columns], *cells], ())}"
    )


def stop_lines(model: FittedModel) -> list[str]:
    lines = []
    for name, count in model.stops.items():
        reason = _REASONS.get(name, "what grew below was pruned")
        reason = printable(reason.format_map(_Parameters(model.recipe.parameters)))
        named = "" if name in _REASONS else f" ({quoted(name)})"
        place = "" if len(model.stops) == 1 else f"at {counted(count, 'leaf', 'leaves')}, "
        sentence = f"{place}{reason}{named}."
        lines.append(sentence[0].upper() + sentence[1:])
    return lines
