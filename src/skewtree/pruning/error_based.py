"""C4.5's error-based pruning, with subtree raising."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from skewtree.pruning.base import PruningContext, UnprunedTree, design_effects, no_worse_as_leaf
from skewtree.pruning.rules import Confidence
from skewtree.runtime.arrays import Array, Floats
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import SPREAD, SplitRouter
from skewtree.tree.structure import Levels, Split

#: The smaller tree wins unless it is estimated to make this many more errors.
_MARGIN = 0.1


@dataclasses.dataclass(frozen=True)
class ErrorBased(Confidence):
    """Replace a subtree by a leaf, or by its largest branch, if that is estimated to err no more.

    Parameters
    ----------
    cf : float, default=0.25
        The confidence factor, above 0 and at most 0.5. A lower one prunes more.
    raising : {"raise", "keep"}, default="raise"
        With "keep", no branch is raised.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.ErrorBased(cf=0.1))
    >>> tree.fit(X, y).get_n_leaves()
    10
    """

    name = "error_based"
    only_cuts = False
    raising: str = "raise"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.raising in ("raise", "keep"), "`raising` is raise or keep")

    def estimate(self, errors: Floats, n: Floats) -> Floats:
        """The bound with a continuity correction, and exact where there is less than one error."""
        at_least_one = np.maximum(errors, 1)
        bound = np.where(
            at_least_one + 0.5 >= n, np.maximum(n, at_least_one), self.wilson(at_least_one + 0.5, n)
        )
        none = n * (1 - self.cf ** (1 / n))
        return np.where(errors < 1, none + errors * (bound - none), bound)

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        # Subtrees that make no fewer training errors than their root go first.
        errors = _errors(unpruned.masses, unpruned.tree.counts.sum(axis=1))
        leaves_errors = unpruned.tree.summed_up(errors * (unpruned.tree.n_children == 0))
        unpruned = unpruned.collapsed(leaves_errors >= errors - 1e-3, self.name)
        tree, rows = unpruned.tree, unpruned.tree.counts.sum(axis=1)
        if self.raising == "keep" or len(tree) == 1 or unpruned.fixed.any():
            effects = design_effects(tree, context.training)[0]
            estimates = effects * self.estimate(
                _errors(unpruned.masses, rows / effects), rows / effects
            )
            return unpruned.collapsed(no_worse_as_leaf(tree, estimates, margin=_MARGIN), self.name)

        fields = zip(
            tree.splits,
            tree.gains.tolist(),
            unpruned.reasons,
            tree.heaviest_branch.tolist(),
            strict=True,
        )
        nodes = [_Node(*own) for own in fields]
        for number in tree.bottom_up():
            nodes[number].children = [nodes[child] for child in tree.children(number)]
        _Raiser(context.training, self.estimate, self.name, context.multiway).prune(nodes[0])
        order = [nodes[0]]
        for node in order:
            order += node.children
        splits, gains, reasons, heaviest = zip(
            *((n.split, n.gain, n.reason, n.heaviest) for n in order), strict=True
        )
        return context.recounted(splits, np.array(gains), heaviest, np.array(reasons, dtype=object))


def _errors(masses: Floats, rows: Floats) -> Floats:
    return rows * (1 - masses.max(axis=-1) / np.maximum(masses.sum(axis=-1), 1e-300))


@dataclasses.dataclass
class _Node:
    split: Split | None
    gain: float
    reason: str
    heaviest: int
    children: list[_Node] = dataclasses.field(default_factory=list)
    #: The estimated errors of the subtree, once it is pruned.
    estimate: float = 0.0
    router: SplitRouter | None = None


class _Rows(NamedTuple):
    """Positions among the training rows, and the fraction of each that is in a node."""

    positions: Array
    parts: Floats


class _Raiser:
    """Error-based pruning with subtree raising, which routes the training rows again."""

    def __init__(
        self,
        training: TrainingSet,
        estimate: Callable[[Floats, Floats], Floats],
        name: str,
        multiway: bool,
    ) -> None:
        self._training, self._estimate, self._name, self._multiway = (
            training,
            estimate,
            name,
            multiway,
        )
        self._masses = training.row_masses()

    def prune(self, root: _Node) -> None:
        """From the bottom up. Generators stand in for recursion, as trees can be deep."""
        count = len(self._training.rows)
        stack = [self._visit(root, _Rows(np.arange(count), np.ones(count)))]
        while stack:
            below = next(stack[-1], None)
            stack.append(self._visit(*below)) if below else stack.pop()

    def _visit(self, node: _Node, rows: _Rows) -> Iterator[tuple[_Node, _Rows]]:
        as_leaf = self._as_leaves([rows])
        while node.split is not None:
            shares = self._shares(node, rows)
            if len(shares) > len(node.children):
                self._add_branches(node, shares)
                shares = self._shares(node, rows)
            yield from zip(node.children, shares, strict=True)
            node.estimate = sum(child.estimate for child in node.children)
            sizes = [self._cases(share).round(6) for share in shares]
            largest = node.children[-1 - int(np.argmax(sizes[::-1]))]  # the last of equals
            raised = self._as_leaves(self._leaves(largest, rows)) if largest.split else as_leaf
            if as_leaf <= min(node.estimate, raised) + _MARGIN:
                node.split, node.children, node.gain, node.reason = None, [], 0.0, self._name
            elif raised <= node.estimate + _MARGIN:
                vars(node).update(vars(largest))
            else:
                return
        node.estimate = as_leaf

    def _as_leaves(self, leaves: list[_Rows]) -> float:
        labels, k = self._training.labels, len(self._training.classes)
        masses = np.array(
            [np.bincount(labels[at], self._masses[at] * parts, k) for at, parts in leaves]
        )
        dependence = self._training.dependence
        effects = np.array([dependence.of_mean(*rows) if dependence else 1 for rows in leaves])
        n = np.array([self._cases(rows) for rows in leaves]) / effects
        return float((effects * self._estimate(_errors(masses, n), n)).sum())

    def _cases(self, rows: _Rows) -> np.float64:
        counts = self._training.counts
        return (rows.parts if counts is None else rows.parts * counts[rows.positions]).sum()

    def _leaves(self, top: _Node, rows: _Rows) -> list[_Rows]:
        """How the rows would end up if `top` had them all."""
        pending, leaves = [(top, rows)], []
        for node, own in pending:
            shares = self._shares(node, own) if node.split else [own]
            pending += zip(node.children, shares, strict=False)
            leaves += shares[len(node.children) :]
        return leaves

    def _shares(self, node: _Node, rows: _Rows) -> list[_Rows]:
        """The rows of each child, and then of each level that a multiway split has no child for."""
        training, split = self._training, node.split
        assert split is not None
        node.router = node.router or SplitRouter(split, node.heaviest)
        table_rows = training.rows[rows.positions]
        branches, count = node.router.branches(training.table, table_rows), len(node.children)
        if (
            self._multiway
            and training.schema.columns[split.columns[0]].kind == "nominal"
            and isinstance(split.condition, Levels)
        ):
            values = training.table.columns[split.condition.column][table_rows]
            new = (values >= 0) & ~np.isin(
                values, [level for group in split.condition.groups for level in group]
            )
            levels, places = np.unique(values[new], return_inverse=True)
            branches[new], count = count + places, count + len(levels)
        known = branches != SPREAD
        weights = np.bincount(
            branches[known], (training.row_weights[rows.positions] * rows.parts)[known], count
        )
        shares = []
        for branch, share in enumerate((weights / weights.sum()).tolist()):
            taken = np.flatnonzero((branches == branch) | ~known)
            shares.append(
                _Rows(rows.positions[taken], rows.parts[taken] * np.where(known[taken], 1, share))
            )
        return shares

    def _add_branches(self, node: _Node, shares: list[_Rows]) -> None:
        """A raised multiway split meets levels that it has not seen. Each gets a leaf."""
        assert node.split is not None and isinstance(node.split.condition, Levels)
        condition = node.split.condition
        values = self._training.table.columns[condition.column]
        new = [
            (int(np.nanmax(values[self._training.rows[share.positions]])),)
            for share in shares[len(node.children) :]
        ]
        groups = [*condition.groups, *new]
        children = node.children + [_Node(None, 0.0, self._name, 0) for _ in new]
        order = sorted(range(len(groups)), key=lambda branch: groups[branch] or (np.inf,))
        missing = None if node.split.missing is None else order.index(node.split.missing)
        condition = Levels(condition.column, tuple(groups[branch] for branch in order))
        node.split = msgspec.structs.replace(node.split, condition=condition, missing=missing)
        node.children, node.router = [children[branch] for branch in order], None
        node.heaviest = order.index(node.heaviest)
