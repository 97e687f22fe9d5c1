"""From an outline to a model: count the rows, grow where asked, and decide every leaf."""

import dataclasses
import math
from collections.abc import Collection

import msgspec
import numpy as np

from skewtree.auto.finish import CountedTree, Finisher, merged
from skewtree.costs.decisions import FittedDecision, MinCost
from skewtree.editing.automatic import AutomaticGrowth
from skewtree.editing.gains import added_by
from skewtree.editing.outline import Mark, Outline, Path, is_within, paths_of
from skewtree.estimators.model import Model
from skewtree.fitting.reference import reference_for
from skewtree.growth.fit import fit_decision, learn_with
from skewtree.growth.grower import Grower
from skewtree.growth.missing import complete_rows
from skewtree.growth.settings import Settings
from skewtree.model.recipe import Roles
from skewtree.policy.leaves import rule_of, with_decisions
from skewtree.policy.plan import plan_for
from skewtree.pruning import CostComplexity, Pruning
from skewtree.pruning.rules import out_of_order
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.threads import Threads
from skewtree.search.leaf_values import label_estimates, labelling_for
from skewtree.search.row_sums import ROWS
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Tree

_LEAST_GREEDY_ROWS = 5
_BEFORE_OVERRIDES = "That describes the tree before a person set some of its decisions."


class Builder:
    """Turns outlines into models. `model` is the tree before editing, and `roles` the rows'."""

    def __init__(
        self,
        training: TrainingSet,
        settings: Settings,
        model: Model,
        roles: Roles,
        automatic: AutomaticGrowth | None,
    ) -> None:
        #: Whether the probabilities came from the automatic method's ensemble.
        is_automatic, self._automatic = model.recipe.method == "auto", automatic
        self._recipe = msgspec.structs.replace(model.recipe, roles=roles, edited=True)
        if (
            pruning := tuple(_settled(rule, model) for rule in settings.pruning)
        ) != settings.pruning:
            settings = dataclasses.replace(settings, pruning=pruning)
            self._recipe = self._recipe.changed(pruning=list(map(str, pruning)))
        self._all_rows = training
        self.training = complete_rows(training) if settings.missing == "drop" else training
        self.settings, self.is_automatic = settings, is_automatic
        if is_automatic:  # its small leaves lean on the ensemble, which greedy growth does not
            least = max(settings.min_samples_leaf, _LEAST_GREEDY_ROWS)
            settings = dataclasses.replace(settings, min_samples_leaf=least)
        # A greedy tree's budget is a threshold that is set on folds, like its other fitted rules.
        self._follows_plan = bool(settings.actions or settings.capacity or automatic)
        self._growing = settings.before_deciding()  # a threshold is set once the shape is known

    def grower(self, outline: Outline, threads: Threads, frontier: Collection[Path] = ()) -> Grower:
        """The outline with its rows in place. Its nodes have the outline's numbers."""
        return Grower(self.training, self._growing, threads, outline.scaffold(frontier))

    def built(
        self,
        before: Model,
        outline: Outline,
        threads: Threads,
        grow_below: Collection[Path] = (),
        max_leaves: int | None = None,
        same_rows: bool = True,
    ) -> Model:
        """`before`, reshaped. Branches that no row takes are left out."""
        outline, grower = self._filled(outline, grow_below, threads)
        old = Outline.of(before) if same_rows else Outline({})
        untouched = _untouched(outline, old)
        gains = {
            path: added_by(grower, number)
            for path, number in outline.numbers.items()
            if outline.marks[path].split and (*path, 0) not in untouched
        }
        is_new = bool(grow_below) or len(untouched) < len(outline.paths)
        automatic = self._automatic
        if (
            automatic
            and (is_new or self.training.monotone_signs is not None)
            and automatic.teaching
        ):
            finisher = automatic.finisher(threads)
            counted = self._taught(automatic, finisher, outline, grower, max_leaves)
            tree = counted.tree
        else:
            finisher, tree = None, self._grown(grower, max_leaves or self.settings.max_leaves)
        paths = paths_of(tree)
        untouched = _untouched(Outline.of(dataclasses.replace(before, tree=tree)), old)
        reshaped = not len(untouched) == len(paths) == len(old.paths)

        rule = self._rule(tree, threads) if reshaped or before.costs.actions else before.rule
        kept = {p: before.tree.values[old.numbers[p]] for p in untouched if self.is_automatic}
        if finisher:
            if self.training.monotone_signs is None:  # or else all are put in order together
                counted = counted._replace(tree=_with_values(tree, kept))
            by_cost = self.settings.decision == MinCost()
            tree = finisher.decided(counted, None if by_cost else rule, merge=False)
        elif isinstance(self.settings.decision, FittedDecision) or self.is_automatic:
            grown = grower if len(tree) == len(outline.paths) else None
            tree = self._decided(tree, rule, kept, grown, threads)
        if plan := plan_for(self.training, self.settings) if self._follows_plan else None:
            tree = with_decisions(tree, plan, self.training)[0]
            rule = rule_of(tree, plan, self.training)
        marks = [outline.marks.get(path, Mark()) for path in paths]
        set_by_hand = {n: m.decision for n, m in enumerate(marks) if m.decision is not None}
        for node, path in enumerate(paths):  # a new rule must not turn a locked leaf
            if marks[node].locked and path in untouched and tree.splits[node] is None:
                label = int(before.tree.labels[old.numbers[path]])
                set_by_hand |= {node: label} if label != tree.labels[node] else {}
        labels = tree.labels.copy()
        labels[list(set_by_hand)] = list(set_by_hand.values())
        added = [gains.get(path, gain) for path, gain in zip(paths, tree.gains, strict=True)]
        tree = dataclasses.replace(tree, labels=labels, gains=np.array(added))
        self._check_order(tree)

        account = tuple(line for line in rule.account if line != _BEFORE_OVERRIDES)
        account += (_BEFORE_OVERRIDES,) * bool(account and set_by_hand)
        return dataclasses.replace(
            before,
            tree=tree,
            schema=self.training.schema,
            costs=self.training.decision_costs,
            rule=rule._replace(account=account),
            recipe=self._recipe,
            stops={"edited": len(tree.leaves)} if reshaped else before.stops,
            findings={},
            other_sizes=(),
            locked=frozenset(n for n, mark in enumerate(marks) if mark.locked),
            overridden=frozenset(set_by_hand),
            reference=reference_for(
                self._all_rows, [tree], before.reference if same_rows else None
            ),
        )

    def _filled(
        self, outline: Outline, grow_below: Collection[Path], threads: Threads
    ) -> tuple[Outline, Grower]:
        while True:
            frontier = [p for p in outline.leaves(grow_below) if not outline.marks[p].locked]
            grower = self.grower(outline, threads, frontier)
            empty = [outline.paths[n] for n in np.flatnonzero(grower.store.sums[:, ROWS] == 0)]
            if not empty:
                return outline, grower
            # From the last, so that the paths of the others stay as they are.
            for path in reversed([path for path in empty if path[:-1] not in empty]):
                if any(is_within(top, path[:-1]) and top != path[:-1] for top in grow_below):
                    raise SkewtreeError("That leaves no rows for a node that is to be regrown.")
                outline = outline.without(path)

    def _taught(
        self,
        automatic: AutomaticGrowth,
        finisher: Finisher,
        outline: Outline,
        grower: Grower,
        max_leaves: int | None,
    ) -> CountedTree:
        """The outline, grown at its frontier by the automatic method."""
        assert grower.scaffold is not None
        counted = finisher.read(grower)
        if not (frontier := [outline.paths[node] for node in grower.scaffold.frontier]):
            return counted
        grown = automatic.grown(outline, counted.tree, frontier, max_leaves)
        counted = finisher.read(self._filled(grown, (), grower.store.threads)[1])
        plan = plan_for(self.training, self.settings)
        if self.settings.goal == "decisions" and (plan or self.settings.decision == MinCost()):
            decided = finisher.decided(counted, None, merge=False)
            decided = with_decisions(decided, plan, self.training)[0] if plan else decided
            is_new = [any(is_within(p, top) for top in frontier) for p in paths_of(decided)]
            tree, kept = merged(decided, self.training.monotone_signs is not None, np.array(is_new))
            counted = counted._replace(tree=tree, sums=counted.sums[kept])
        return counted

    def _grown(self, grower: Grower, budget: int | None) -> Tree:
        assert grower.scaffold is not None
        if not grower.scaffold.frontier:
            return grower.unpruned_tree(grower.children, self._growing).tree
        budget = budget and max(budget, len(grower.first_leaves))
        return learn_with(grower, dataclasses.replace(self._growing, max_leaves=budget)).tree

    def _recounted(self, tree: Tree, training: TrainingSet, threads: Threads) -> Grower:
        shape = tree.splits, tree.gains, tree.heaviest_branch
        return Grower.from_splits(*shape, training, self._growing, threads)

    def _rule(self, tree: Tree, threads: Threads) -> DecisionRule:
        def on_part(part: TrainingSet) -> Tree:
            grower = self._recounted(tree, part, threads)
            return grower.unpruned_tree(grower.children, self._growing).tree

        rule = fit_decision(self.training, self.settings, tree, on_part, refits_afresh=False)
        return rule or self.settings.decision.rule(self.training.costs)

    def _decided(
        self,
        tree: Tree,
        rule: DecisionRule,
        kept: dict[Path, Floats],
        grower: Grower | None,
        threads: Threads,
    ) -> Tree:
        """Under `rule`, with the `kept` probabilities in place of the smoothed ones."""
        grower = grower or self._recounted(tree, self.training, threads)
        by_cost = self.settings.decision == MinCost()
        tree = grower.unpruned_tree(grower.children, self._growing, None if by_cost else rule).tree
        if not kept:
            return tree
        tree = _with_values(tree, kept)
        labelling = labelling_for(grower.task.layout, rule, by_cost)
        _, labels = label_estimates(labelling, grower.store.sums[: len(tree)], tree.values, True)
        return dataclasses.replace(tree, labels=labels)

    def _check_order(self, tree: Tree) -> None:
        monotone_signs, names = self.training.monotone_signs, self.training.schema.names
        if monotone_signs is not None and out_of_order(tree, monotone_signs).any():
            ordered = [names[c] for c in tree.used_columns if monotone_signs[c]]
            raise SkewtreeError(
                f"That would break the tree's monotone constraint on {listing(ordered)}."
            )


def _with_values(tree: Tree, kept: dict[Path, Floats]) -> Tree:
    values = [kept.get(path, own) for path, own in zip(paths_of(tree), tree.values, strict=True)]
    return dataclasses.replace(tree, values=np.array(values))


def _settled(rule: Pruning, model: Model) -> Pruning:
    """Fix cost-complexity pruning at the alpha that the fit's cross-validation chose."""
    path = model.findings.get("pruning_path", [])
    if not isinstance(rule, CostComplexity) or rule.alpha >= 0:
        return rule
    prices = [row["alpha"] for row in path if row["leaves"] <= model.get_n_leaves()][:2]
    return CostComplexity(math.sqrt(prices[0] * prices[-1])) if prices else rule


def _untouched(outline: Outline, old: Outline) -> set[Path]:
    """The nodes that hold the same rows as in the `old` outline."""
    found: set[Path] = {()} if old.paths else set()
    for path in outline.paths[1:]:
        if path[:-1] in found and outline.marks[path[:-1]].split == old.marks[path[:-1]].split:
            found.add(path)
    return found
