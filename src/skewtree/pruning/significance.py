"""Chi-square and minimum description length, as pruning rules and as stopping rules."""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln

from skewtree.data.schema import Schema
from skewtree.pruning.base import Pruning, PruningContext, UnprunedTree, design_effects
from skewtree.runtime.arrays import Floats
from skewtree.tree.structure import IsMissing, Levels, Split


class ChildStatistics(NamedTuple):
    """The children of one split, as a stopping rule reads them. The first axis is the child."""

    #: By class, as numbers of rows. For regression, one column.
    counts: Floats
    #: The rows outside the label, or for regression the squared error at a mean weight of 1.
    errors: Floats
    #: The same for all of them as one node.
    joint_error: float

    def divided(self, effect: float) -> ChildStatistics:
        """As independent rows, of which one is worth `effect` of these."""
        return ChildStatistics(
            self.counts / effect, self.errors / effect, self.joint_error / effect
        )


@dataclasses.dataclass(frozen=True)
class Stopping(Pruning):
    """A test of a split. Its last field, `when`, is "prune" (after growth) or "stop" (during)."""

    for_regression = True

    def __post_init__(self) -> None:
        self.require(vars(self)["when"] in ("prune", "stop"), "`when` is prune or stop")

    @property
    def during_growth(self) -> bool:
        return bool(vars(self)["when"] == "stop")

    def keeps(self, children: ChildStatistics, split: Split, schema: Schema) -> bool:
        """Whether a split into these leaves is worth having."""
        raise NotImplementedError


def _statistics(unpruned: UnprunedTree) -> tuple[Floats, Floats]:
    tree = unpruned.tree
    rows = tree.counts.sum(axis=1)
    if tree.counts.shape[1] == 1:
        return tree.counts, unpruned.label_costs * rows / tree.weights[:, 0]
    return tree.weights * (rows / tree.weights.sum(axis=1))[:, None], unpruned.errors()


@dataclasses.dataclass(frozen=True)
class ChiSquare(Stopping):
    """Keep a split if Pearson's test finds its children different at the level `alpha`.

    Parameters
    ----------
    alpha : float, default=0.05
        The significance level, between 0 and 1.
    when : {"prune", "stop"}, default="prune"
        Whether to test splits after growth, or during it.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.ChiSquare(alpha=0.001))
    >>> tree.fit(X, y).get_n_leaves()
    11
    """

    name = "chi_square"
    alpha: float = 0.05
    when: str = "prune"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_numbers(self.alpha)
        self.require(0 < self.alpha < 1, "alpha must lie between 0 and 1")

    def keeps(self, children: ChildStatistics, split: Split, schema: Schema) -> bool:
        table = children.counts[:, children.counts.any(axis=0)]
        if children.counts.shape[1] == 1:
            statistic = table.sum() * (1 - children.errors.sum() / (children.joint_error or np.inf))
        else:
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            statistic = ((table - expected) ** 2 / expected).sum()
        return bool(chdtrc((len(table) - 1) * max(table.shape[1] - 1, 1), statistic) < self.alpha)

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        tree, (counts, errors) = unpruned.tree, _statistics(unpruned)
        is_leaf, effects = tree.n_children == 0, design_effects(tree, context.training)[1]
        for node in tree.bottom_up():
            below, split = tree.children(node), tree.splits[node]
            if split and is_leaf[below].all():
                children = ChildStatistics(counts[below], errors[below], errors[node]).divided(
                    effects[node]
                )
                is_leaf[node] = not self.keeps(children, split, context.training.schema)
        return unpruned.collapsed(is_leaf, self.name)


@dataclasses.dataclass(frozen=True)
class MDL(Stopping):
    """Keep a subtree if it and its exceptions take fewer bits than a leaf and its exceptions.

    Parameters
    ----------
    when : {"prune", "stop"}, default="prune"
        Whether to test splits after growth, or during it.

    Examples
    --------
    >>> tree = st.TreeClassifier(pruning=st.pruning.MDL())
    >>> tree.fit(X, y).get_n_leaves()
    5
    """

    name = "mdl"
    when: str = "prune"

    def keeps(self, children: ChildStatistics, split: Split, schema: Schema) -> bool:
        joint = children.counts.sum(axis=0, keepdims=True)
        apart = _leaf_bits(children.counts, children.errors).sum() + _split_bits(
            split, joint.sum(), schema
        )
        together = _leaf_bits(joint, np.array([children.joint_error]))[0]
        return bool(
            apart + _residual_bits(joint[0], children.errors.sum(), children.joint_error) < together
        )

    def prune(self, unpruned: UnprunedTree, context: PruningContext) -> UnprunedTree:
        tree, (counts, errors), schema = (
            unpruned.tree,
            _statistics(unpruned),
            context.training.schema,
        )
        # Bits add up over the tree only if all its rows count alike.
        counts, errors = (each / context.training.design_effect for each in (counts, errors))
        # These two come to describe the best subtree below each node.
        bits, left = _leaf_bits(counts, errors), errors.copy()
        cut = np.ones(len(tree), dtype=bool)
        for node in tree.bottom_up():
            below, split = tree.children(node), tree.splits[node]
            assert split is not None
            apart = bits[below].sum() + _split_bits(split, counts[node].sum(), schema)
            if apart + _residual_bits(counts[node], left[below].sum(), errors[node]) < bits[node]:
                bits[node], left[node], cut[node] = apart, left[below].sum(), False
        return unpruned.collapsed(cut, self.name)


def _leaf_bits(counts: Floats, errors: Floats) -> Floats:
    """A leaf with its label and its exceptions, or with its mean."""
    n, k = counts.sum(axis=1), counts.shape[1]
    if k == 1:
        return 1 + np.log2(n + 1)
    which = (gammaln(n + 1) - gammaln(errors + 1) - gammaln(n - errors + 1)) / np.log(2)
    return 1 + np.log2(k) + np.log2(n + 1) + which + errors * np.log2(k - 1)


def _residual_bits(counts: Floats, error: float, error_as_leaf: float) -> float:
    """For regression, the bits of a subtree's normal residuals less those of a leaf's."""
    if len(counts) > 1 or error_as_leaf <= 0:
        return 0.0
    return float(counts[0] / 2 * np.log2(max(error / error_as_leaf, 1e-12)))


def _split_bits(split: Split, n_rows: float, schema: Schema) -> float:
    condition = split.condition
    named = len(split.columns) * np.log2(len(schema.usable))
    column = schema.columns[split.columns[0]]
    if isinstance(condition, IsMissing) or column.kind == "boolean" or split.n_branches > 2:
        cut = 0.0
    elif isinstance(condition, Levels):
        n_levels = sum(map(len, condition.groups))
        cut = np.log2(n_levels - 1) if column.kind == "ordinal" else n_levels - 2
    else:
        cut = len(split.columns) * np.log2(max(n_rows - 1, 1))
    return float(1 + named + max(cut, 0))
