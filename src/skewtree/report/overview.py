"""The words of a report's first page, for a manager: the policy and its limits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skewtree.data.schema import spelling
from skewtree.evaluation.held_out import HeldOut, Parts, sure_decisions
from skewtree.evaluation.text import later_sentences
from skewtree.explanation.card import total_words
from skewtree.explanation.merging import groups
from skewtree.explanation.rules import rated_class
from skewtree.explanation.summary import cost_lines
from skewtree.explanation.text import percent, row_count
from skewtree.model.fitted_model import FittedModel
from skewtree.report.measure import Measurements
from skewtree.report.sections import badge
from skewtree.runtime.errors import counted
from skewtree.tree.card import Scorecard
from skewtree.tree.wording import OTHERWISE, printable, quoted, value_words

#: The rules on the first page take at most about so many printed lines, of so many characters.
_MOST_LINES, _LINE = 9, 70
_MOST_NAMES, _MOST_DECISIONS, _MOST_COSTS = 8, 5, 3


def policy(model: FittedModel) -> dict[str, Any]:
    """The columns that it asks about, and each decision with its rows and its largest rules."""
    names = [
        quoted(model.schema.names[i])
        for i in np.argsort(-model.feature_importances, kind="stable")
        if i in model.tree.used_columns
    ]
    if len(names) > _MOST_NAMES + 1:
        names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES} more"]
    asked = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    if model.is_regression:
        values = model.node_predictions[model.tree.leaves]
        span = " to ".join(dict.fromkeys(f"{each:.6g}" for each in (values.min(), values.max())))
        return {"asked": asked, "span": span, "decisions": []}
    tree, risk = model.tree, rated_class(model)
    weights = np.zeros((len(model.decisions), len(model.classes)))
    np.add.at(weights, tree.labels[tree.leaves], tree.weights[tree.leaves])
    sizes = weights.sum(axis=1)
    taken = sorted(np.flatnonzero(sizes).tolist(), key=lambda j: -sizes[j])
    shown = taken[:_MOST_DECISIONS]
    if risk is not None:
        shown.sort(key=lambda j: -weights[j, risk] / sizes[j])
    rules = _main_rules(model, shown)
    shown.sort(key=lambda j: rules[j] == [OTHERWISE])
    decisions = [
        badge(model, j)
        | {"share": percent(sizes[j] / sizes.sum()), "rules": rules[j]}
        | {"rate": None if risk is None else percent(weights[j, risk] / sizes[j])}
        for j in shown
    ]
    return {"asked": asked, "decisions": decisions, "others": len(taken) - len(shown)}


def _main_rules(model: FittedModel, decisions: list[int]) -> dict[int, list[str]]:
    """As many of the largest merged rules as fit. One decision is left to "otherwise"."""
    tree, rules = model.tree, groups(model, "decisions")
    labels = [int(tree.labels[rule.leaves[0]]) for rule in rules]
    if isinstance(tree, Scorecard) and rules[1:]:
        totals = [total_words(tree, rule.leaves[0], rule.leaves[-1]) for rule in rules]
        return {
            j: [
                "if the total is "
                + ", or ".join(t for t, own in zip(totals, labels, strict=True) if own == j)
            ]
            for j in decisions
        }
    words = [
        " and ".join(value_words(c, model.schema) for c in rule.path.values()) for rule in rules
    ]
    if len(rules) == 1:
        return {labels[0]: ["always"]}
    lengths = np.bincount(labels, [len(each) for each in words])
    default = labels[-1] if model.is_rule_set else int(lengths.argmax())
    # In a rule list, an earlier rule for another decision may take a rule's rows.
    is_ordered = (model.is_rule_set and labels != sorted(labels, key=default.__eq__)) or (
        model.is_rule_set and len(set(labels)) > 2
    )
    found: dict[int, list[str]] = {j: [] for j in decisions}
    room = 0 if is_ordered else _MOST_LINES
    for i in np.argsort([-tree.weights[rule.leaves].sum() for rule in rules], kind="stable"):
        if (
            labels[i] in found
            and labels[i] != default
            and (lines := len(words[i]) // _LINE + 1) <= room
        ):
            found[labels[i]].append(("or if " if found[labels[i]] else "if ") + words[i])
            room -= lines
    for j, own in found.items():
        if j == default and not is_ordered:
            own.append(OTHERWISE)
        elif rest := labels.count(j) - len(own):
            own.append(
                f"or by {counted(rest, 'smaller rule')}" if own else f"by {counted(rest, 'rule')}"
            )
    return found


def limits(model: FittedModel, measured: Measurements) -> list[str]:
    result, resampled = measured.held_out, measured.resampled
    found = [*_mistakes(model, result)] if result else []
    if not model.is_regression:
        found.append(_prices(model))
    if result:
        found += [" ".join(each) for each in later_sentences(result)][:1]
        found += filter(None, map(_widest_gap, result._segments.values()))
    for name, limit in (model.recipe.parameters.get("capacity") or {}).items():
        found.append(
            f"It was fitted to decide “{quoted(name)}” for at most {percent(limit)} of the rows. "
            "On other rows that share will vary."
        )
    if resampled and not model.is_regression:
        changed = percent(float(np.mean(resampled.changes)))
        found.append(
            f"Another sample of training rows would change about {changed} of its decisions."
        )
    if model.edits:
        found.append(f"A person made {counted(len(model.edits), 'edit')}, which are listed below.")
    if measured.notices:
        found.append(f"Read the {counted(len(measured.notices), 'notice')} about the data below.")
    rows = row_count(model.tree.counts[0].sum())
    return [
        *found,
        f"It holds only for rows like the {rows} that it learnt from, so it must be monitored.",
    ]


def _mistakes(model: FittedModel, result: Any) -> Iterator[str]:
    if model.is_regression or rated_class(model) is None:
        return
    held, event = HeldOut(result._targets, result._parts), result.classes.index(result.positive)
    (flag, let_by), decisions = sure_decisions(held, event), result._targets.decisions
    parts = Parts(held, (held.labels == event).astype(np.int64), 2)
    if parts.weight.all():
        passed = held.predicted == let_by if model.costs.actions else held.predicted != flag
        missed, flagged = parts.rate(passed).value[1], parts.rate(held.predicted == flag).value[0]
        misses = f"decides “{quoted(decisions[let_by])}” for" if model.costs.actions else "misses"
        yield (
            f"It {misses} {percent(missed)} of the “{quoted(result.positive)}” rows, and decides "
            f"“{quoted(decisions[flag])}” for {percent(flagged)} of the others."
        )


def _prices(model: FittedModel) -> str:
    if model.costs.kind in ("balanced", "equal"):
        each = "class" if model.costs.kind == "balanced" else "mistake"
        return f"No prices were given, so every {each} counts the same and no figure is money."
    lines = cost_lines(model)
    listed = (
        f" {' '.join(lines)}"
        if len(lines) <= _MOST_COSTS and not model.costs.actions
        else " They are listed below."
    )
    return f"The policy and its saving rest on the costs that were given.{listed}"


def _widest_gap(table: Any) -> str | None:
    """The decision whose rate differs most between segments that are large enough to judge."""
    if "event" not in table.attrs or len(table) < 2:
        return None
    name, judged = quoted(table.index.name), table[~table["too_small"]]
    if len(judged) < 2:
        return f"The segments by {name} are too small to compare."
    rates = {each: judged[f"rate_{spelling(each)}"] for each in table.attrs["decisions"]}
    decision = max(rates, key=lambda each: round(rates[each].max() - rates[each].min(), 9))
    least, most = (
        f"{percent(rate)} of “{printable(spelling(segment))}”"
        for segment, rate in rates[decision].sort_values().iloc[[0, -1]].items()
    )
    return f"By {name}, it decides “{quoted(decision)}” for between {least} and {most}."
