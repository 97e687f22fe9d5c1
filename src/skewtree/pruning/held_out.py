"""Pruning on held-out rows: cost-complexity with cross-validation, and reduced error."""

import dataclasses
import heapq

import numpy as np

from skewtree.pruning.base import Pruning, PruningContext, UnprunedTree, no_worse_as_leaf
from skewtree.pruning.rules import kept_in_order
from skewtree.runtime.arrays import Floats
from skewtree.training.folds import Selection
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import TIE, Tree


def held_out_losses(tree: Tree, training: TrainingSet, held_out: Selection) -> Floats:
    """Each node's loss on its held-out cases if it were a leaf: the sum, and the sum of squares."""
    return training.with_fixed_costs().summed(_losses, tree, held_out)


def _losses(part: TrainingSet, tree: Tree, held_out: Selection) -> Floats:
    part = part.subset(held_out)
    owners, nodes, shares = reach(Router(tree), part.table, rows=part.rows).parts()
    sums = np.zeros((2, len(tree)))
    while len(nodes):
        losses = part.losses(tree, owners, nodes)
        squares = losses * losses / part.row_counts[owners]
        sums += [np.bincount(nodes, shares * each, len(tree)) for each in (losses, squares)]
        owners, nodes, shares = (each[nodes > 0] for each in (owners, tree.parent[nodes], shares))
    return sums


def _size(part: TrainingSet, held_out: Selection) -> Floats:
    """The number of held-out cases, and their weight."""
    part = part.subset(held_out)
    return np.array([part.n_cases, part.row_weights.sum()])


def weakest_links(unpruned: UnprunedTree) -> Floats:
    """For each split, the `alpha` from which it is pruned, per unit of weight. -1 for a leaf."""
    tree = unpruned.tree
    saved = (tree.saved(unpruned.label_costs) / tree.weights[0].sum()).tolist()
    alphas, noise = np.full(len(tree), -1.0), TIE * unpruned.label_costs[0] / tree.weights[0].sum()
    # Each subtree's collapses as a heap, the one that happens last on top.
    below: dict[int, list[tuple[float, float, int]]] = {}
    for node in tree.bottom_up():
        events, *others = sorted(
            (below.pop(child, []) for child in tree.children(node)), key=len, reverse=True
        )
        for event in (event for heap in others for event in heap):
            heapq.heappush(events, event)
        gain, leaves = saved[node], int(tree.n_children[node]) - 1
        while events and -events[0][0] > gain / leaves:  # that one would outlast its ancestor
            _, more, added = heapq.heappop(events)
            gain, leaves = gain + more, leaves + added
        alphas[node] = gain / leaves if gain > noise else 0.0
        heapq.heappush(events, (-gain / leaves, gain, leaves))
        below[node] = events
    for node in reversed(tree.bottom_up()[:-1]):
        alphas[node] = min(alphas[node], alphas[tree.parent[node]])
    return alphas


def _along_path(alphas: Floats, saved: Floats, prices: Floats) -> Floats:
    """For each `alpha` in `prices`, the total of `saved` over the splits that remain."""
    order = np.argsort(alphas)
    standing = np.append(saved[order][::-1].cumsum()[::-1], 0)
    return standing[np.searchsorted(alphas[order], prices * (1 + TIE), side="right")]


@dataclasses.dataclass(frozen=True)
class CostComplexity(Pruning):
    """The smallest subtree that minimises its cost per row plus `alpha` for each leaf.

    Parameters
    ----------
    alpha : float, optional
        At least 0. By default, the largest whose cross-validated cost is within a standard error of
        the best.
    folds : int, default=10
        The folds of that cross-validation, from 2 to 100.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.CostComplexity(alpha=0.01))
    >>> tree.fit(X, y).get_n_leaves()
    2
    """

    name = "cost_complexity"
    for_regression = True
    alpha: float = -1.0
    folds: int = 10

    def __post_init__(self) -> None:
        self.require_numbers(self.alpha)
        self.require(self.alpha >= 0 or self.alpha == -1, "alpha cannot be negative")
        self.require(2 <= self.folds <= 100, "folds must be 2 to 100")

    @property
    def n_regrown(self) -> int:
        return self.folds if self.alpha < 0 else 0

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        tree, alphas, weight = (
            unpruned.tree,
            weakest_links(unpruned),
            unpruned.tree.weights[0].sum(),
        )
        steps = np.unique(np.maximum(alphas, 0))
        steps = steps[np.append(True, steps[1:] > steps[:-1] * (1 + TIE))]
        right = context.training.average_right_cost
        path = {
            "alpha": steps,
            "leaves": 1 + _along_path(alphas, np.maximum(tree.n_children - 1, 0), steps),
            "cost": right
            + (
                unpruned.label_costs[0]
                - _along_path(alphas, tree.saved(unpruned.label_costs), steps)
            )
            / weight,
        }
        alpha = self.alpha
        if alpha < 0 and len(steps) > 1:
            # Each step is represented by the geometric middle of its range.
            costs, errors = self._cross_validated(
                context, np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)
            )
            path |= {"held_out_cost": right + costs, "standard_error": errors}
            alpha = steps[costs <= (costs + errors)[costs.argmin()] * (1 + TIE)][-1]
        rows = zip(*(values.tolist() for values in path.values()), strict=True)
        context.findings.setdefault(
            "pruning_path", [dict(zip(path, row, strict=True)) for row in rows]
        )
        return unpruned.collapsed(alphas <= max(alpha, 0) * (1 + TIE), self.name)

    def _cross_validated(self, context: PruningContext, prices: Floats) -> tuple[Floats, Floats]:
        training, sums = context.training, np.zeros((2, len(prices)))
        kept, held = zip(*training.folds(self.folds, context.seed), strict=True)
        for unpruned, rows in zip(context.regrown(kept), held, strict=True):
            alphas = weakest_links(unpruned)
            for total, losses in zip(
                sums, held_out_losses(unpruned.tree, training, rows), strict=True
            ):
                total += losses[0] - _along_path(alphas, unpruned.tree.saved(losses), prices)
        n_cases, weight = training.n_cases, training.class_weights.sum()
        if training.times is not None:  # the earliest rows are never held out
            n_cases, weight = np.sum([_size(training, rows) for rows in held], axis=0)
        variance = np.maximum(sums[1] - sums[0] ** 2 / n_cases, 0) * training.design_effect
        return np.maximum(sums[0], 0) / weight, np.sqrt(variance) / weight


@dataclasses.dataclass(frozen=True)
class ReducedError(Pruning):
    """Grow on two thirds of the rows, and cut what does not lower the cost of the other third.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.ReducedError())
    >>> tree.fit(X, y).get_n_leaves()
    5
    """

    name = "reduced_error"
    for_regression = True
    only_cuts = False
    regrows = True

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        if len(unpruned.tree) == 1:
            return unpruned
        kept, held = context.training.folds(3, context.seed)[0]
        [unpruned] = context.regrown([kept])
        losses = held_out_losses(unpruned.tree, context.training, held)[0]
        unpruned = unpruned.collapsed(no_worse_as_leaf(unpruned.tree, losses), self.name)
        tree, monotone_signs = unpruned.tree, context.training.monotone_signs
        unpruned = context.recounted(
            tree.splits, tree.gains, tree.heaviest_branch.tolist(), unpruned.reasons
        )._replace(fixed=unpruned.fixed)
        return (
            unpruned
            if monotone_signs is None
            else kept_in_order(unpruned, monotone_signs, self.name)
        )
