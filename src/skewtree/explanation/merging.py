"""The rules of each view: one per leaf, or merged where leaves have the same decision."""

from itertools import groupby
from typing import NamedTuple

from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.regions import TOTAL, Clause, Conjunction, is_everything, paths

VIEWS = ("leaves", "decisions")


class MergedRule(NamedTuple):
    """One rule, and the leaves that it covers."""

    leaves: list[int]
    path: Conjunction


def leaves_below(model: FittedModel) -> list[list[int]]:
    """The leaves under each node, from left to right."""
    below = [[node] for node in range(len(model.tree))]
    for node in model.tree.bottom_up():
        below[node] = [leaf for child in model.tree.children(node) for leaf in below[child]]
    return below


def ends(model: FittedModel, view: str) -> list[bool]:
    """For each node, whether this view treats it as a leaf."""
    if view not in VIEWS:
        raise SkewtreeError(f"view must be 'leaves' or 'decisions', not {view!r}.")
    predictions = model.node_predictions.tolist() if view == "decisions" else range(len(model.tree))
    return [len({predictions[leaf] for leaf in leaves}) == 1 for leaves in leaves_below(model)]


def groups(model: FittedModel, view: str) -> list[MergedRule]:
    """The rules of a view, in reading order."""
    tree, final = model.tree, ends(model, view)
    below, found = leaves_below(model), paths(tree, model.schema)
    if model.is_scorecard:
        rules = [MergedRule([leaf], found[leaf]) for leaf in tree.leaves.tolist()]
        return _ranges_merged(rules, model) if view == "decisions" else rules
    if model.is_rule_set:
        rules = [MergedRule([leaf], found[leaf]) for leaf in tree.leaves.tolist()]
        return _runs_merged(rules, model) if view == "decisions" else rules
    rules = [
        MergedRule(below[node], found[node])
        for node in tree.preorder()
        if final[node] and not (node and final[tree.parent[node]])
    ]
    return _merged(rules, model) if view == "decisions" else rules


def _ranges_merged(rules: list[MergedRule], model: FittedModel) -> list[MergedRule]:
    """Merge a scorecard's neighbouring ranges of the total that have one decision."""
    runs = [list(run) for _, run in groupby(rules, lambda r: model.tree.labels[r.leaves[0]])]
    merged = []
    for run in runs:
        ends = [rule.path[TOTAL].region for rule in (run[0], run[-1])] if runs[1:] else []
        path = {TOTAL: Clause(ends[0]._replace(high=ends[1].high), False)} if ends else {}
        merged.append(MergedRule([rule.leaves[0] for rule in run], path))
    return merged


def _runs_merged(rules: list[MergedRule], model: FittedModel) -> list[MergedRule]:
    """Merge a rule list within each run of one prediction. The last run becomes the default."""
    *runs, last = (
        list(run) for _, run in groupby(rules, lambda r: model.node_predictions[r.leaves[0]])
    )
    default = MergedRule([leaf for rule in last for leaf in rule.leaves], {})
    return [*(rule for run in runs for rule in _merged(run, model)), default]


def _merged(rules: list[MergedRule], model: FittedModel) -> list[MergedRule]:
    while len(fewer := _joined(rules, model)) < len(rules):
        rules = fewer
    return rules


def _joined(rules: list[MergedRule], model: FittedModel) -> list[MergedRule]:
    """Join pairs of rules that have the same prediction and differ in one clause."""
    kept: dict[int, MergedRule] = dict(enumerate(rules))
    waiting: dict[object, list[int]] = {}
    for place, (leaves, path) in enumerate(rules):
        for subject, clause in path.items():
            rest = frozenset(path.values()) - {clause}
            alike = waiting.setdefault((model.node_predictions[leaves[0]], subject, rest), [])
            for other in alike:
                untouched = kept.get(other) is rules[other] and place in kept
                if untouched and (union := rules[other].path[subject].joined(clause)):
                    merged = path | {subject: union}
                    if union == Clause(union.region, True) and is_everything(
                        union.region, model.schema
                    ):
                        del merged[subject]
                    kept[other] = MergedRule(rules[other].leaves + kept.pop(place).leaves, merged)
            alike.append(place)
    return list(kept.values())
