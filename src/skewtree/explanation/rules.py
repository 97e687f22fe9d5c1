"""The rules of a tree as a frame, with their measures."""

from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount
from skewtree.data.schema import spelling
from skewtree.explanation.merging import groups
from skewtree.explanation.node_counts import NodeCounts
from skewtree.explanation.text import STAR_IN_A_RULE, footnotes, percent, row_count
from skewtree.model.fitted_model import FittedModel, risk_position, shown_risk
from skewtree.runtime.arrays import Floats, Integers
from skewtree.tree.regions import paths
from skewtree.tree.wording import OTHERWISE, STAR, clause_parts, path_words, quoted

SAVING_OF_A_RULE = "A rule's saving is over the best other decision for its rows."


def rule_frame(model: FittedModel, seen: NodeCounts, view: str) -> pd.DataFrame:
    rules, tree = groups(model, view), model.tree
    first = [rule.leaves[0] for rule in rules]

    def each(by_node: Floats, combine: Any = np.sum) -> Floats:
        return np.array([combine(by_node[rule.leaves], axis=0) for rule in rules])

    merged = view == "decisions"
    columns: dict[str, Any] = (
        {"leaves": [", ".join(map(str, rule.leaves)) for rule in rules]}
        if merged
        else {"leaf": first}
    )
    columns["rule"] = [path_words(rule.path, model.schema, model.is_rule_set) for rule in rules]
    columns["prediction"] = model.node_predictions[first]
    if seen.weights is not None and not model.is_regression:
        columns |= outcome_columns(model, seen, [rule.leaves for rule in rules])
    names = [spelling(label) for label in model.classes.tolist()]
    # Merged leaves keep their own probabilities, so a merged rule has a range.
    for prefix, end in ({"min_p": np.min, "max_p": np.max} if merged else {"p": np.min}).items():
        columns |= {
            f"{prefix}_{n}": p for n, p in zip(names, each(tree.values, end).T, strict=False)
        }
    columns["rows"] = _whole(each(seen.rows))
    if seen.counts is not None:
        columns |= {f"n_{n}": c for n, c in zip(names, _whole(each(seen.counts)).T, strict=False)}
    with np.errstate(divide="ignore", invalid="ignore"):  # a rule may have no rows, or no errors
        weight = each(seen.weight)
        columns["coverage"] = weight / seen.weight[0]
        if seen.weights is not None and model.is_regression:
            columns["mean"] = each(seen.weights)[:, 0] / weight
        elif seen.weights is not None and not model.costs.actions:
            labels = tree.labels[first]
            right = each(seen.weights)[np.arange(len(rules)), labels]
            base = seen.weights[0, labels] / seen.weight[0]
            columns |= _measures(
                columns["coverage"], right / weight, base, columns["rows"], len(names)
            )
    return pd.DataFrame(columns)


def rated_class(model: FittedModel) -> int | None:
    """The class whose rate stands beside a rule. None if that is the class that it decides."""
    return risk_position(model) if model.costs.actions else shown_risk(model)


def outcome_columns(
    model: FittedModel, seen: NodeCounts, rules: list[list[int]]
) -> dict[str, Floats]:
    """For each rule, given as its leaves: the rate of the class that matters, and its money.

    With a cost matrix, that is what its rows cost in all, and what its decision saves over the best
    other one. Weights are scaled to average 1.
    """
    assert seen.weights is not None
    weights = np.array([seen.weights[leaves].sum(axis=0) for leaves in rules])
    totals, columns = np.array([seen.weight[leaves].sum() for leaves in rules]), {}
    if (risk := rated_class(model)) is not None:
        columns["event_rate"] = weights[:, risk] / np.where(totals > 0, totals, np.nan)
    if model.costs.kind == "matrix" and len(model.decisions) > 1:
        costs = weights @ model.costs.matrix * (seen.rows[0] / (seen.weight[0] or 1))
        labels = model.tree.labels[[leaves[0] for leaves in rules]]
        columns["saving"] = saved_by(costs, labels, model.costs.limited)
        columns["cost"] = costs[np.arange(len(rules)), labels]
    return columns


def saved_by(costs: Floats, labels: Integers, limited: tuple[int, ...]) -> Floats:
    """For each row of `costs`, the least of the other columns less that of its label.

    A decision that is `limited` by a capacity is no alternative, unless there is no other.
    """
    is_own = np.arange(costs.shape[1]) == labels[:, None]
    is_barred = is_own | np.isin(np.arange(costs.shape[1]), limited)
    is_barred = np.where(is_barred.all(axis=1, keepdims=True), is_own, is_barred)
    return np.where(is_barred, np.inf, costs).min(axis=1) - costs[is_own]


def _whole(counts: Floats) -> Floats:
    return counts.astype(np.int64) if (counts % 1 == 0).all() else counts


def _measures(a: Floats, f: Floats, b: Floats, n: Floats, k: int) -> dict[str, Floats]:
    """From the coverage `a`, confidence `f`, the label's share `b`, `n` rows and `k` classes."""
    s = a * np.nan_to_num(f)
    return {
        "support": s,
        "confidence": f,
        "lift": f / b,
        "conviction": (1 - b) / np.maximum(1 - f, 0),
        "added_value": f - b,
        "cosine": s / np.sqrt(a * b),
        "jaccard": s / (a + b - s),
        "laplace": (n * np.nan_to_num(f) + 1) / (n + k),
        "leverage": s - a * b,
    }


def rule_text(frame: pd.DataFrame, model: FittedModel) -> str:
    """The rules and their main measures, as text."""
    parts, (one, several) = [], ("Rule", "Rules") if model.is_rule_set else ("Leaf", "Leaves")
    for rule in frame.to_dict("records"):
        numbers = str(rule.get("leaf", rule.get("leaves")))
        title = f"{several if ',' in numbers else one} {numbers}"
        prediction = (
            f"{rule['prediction']:.6g}" if model.is_regression else quoted(rule["prediction"])
        )
        measures = f"{row_count(rule['rows'])} rows ({rule['coverage']:.1%})"
        if rule["rows"] and ("lift" in rule or "event_rate" in rule):
            rate, label = rule.get("event_rate"), model.risk
            rate, label = (
                (rule["confidence"], rule["prediction"]) if rate is None else (rate, label)
            )
            saving = f"saves {amount(rule['saving'])}, " if "saving" in rule else ""
            measures = f"{percent(rate)} {quoted(label)}, {saving}{measures}"
        words = f"if   {rule['rule']}\n  then" if rule["rule"] != OTHERWISE else "else"
        parts.append(f"{title}: {measures}\n  {words} {prediction}")
    parts += [SAVING_OF_A_RULE] if "saving" in frame else []
    parts += rule_footnotes(model) if len(frame) else []
    return "\n\n".join(parts)


def rule_footnotes(model: FittedModel) -> list[str]:
    """What a reader of the model's rules must know that their conditions do not say."""
    found = paths(model.tree, model.schema)
    clauses = (clause for leaf in model.tree.leaves for clause in found[leaf].values())
    marked = any(clause_parts(clause, model.schema)[1].endswith(STAR) for clause in clauses)
    return footnotes(model.tree, marked) if model.is_rule_set else [STAR_IN_A_RULE] * marked
