"""The AUC criteria: local, semi-global and global."""

from dataclasses import dataclass

import numpy as np

from skewtree.costs.matrix import Costs
from skewtree.criteria import auc_formulas
from skewtree.criteria.base import NOISE, CompiledCriterion, Criterion
from skewtree.runtime.arrays import Floats
from skewtree.runtime.compiling import compiled_formula


@dataclass(frozen=True)
class AUC(Criterion):
    """`pairs` weighs the pairs of classes: "plain", "by_size" or "by_cost"."""

    pairs: str = "plain"

    def __post_init__(self) -> None:
        self.require(self.pairs in ("plain", "by_size", "by_cost"), "pairs are by_size or by_cost")

    def pair_factors(self, costs: Costs) -> Floats:
        """The three matrices that `auc_formulas` describes, in terms of masses."""
        k = len(costs.matrix)
        per_mass = 1 / np.where(costs.class_costs > 0, costs.class_costs, np.inf)
        factors = np.zeros((3, k, k))
        if self.pairs == "plain":
            factors[0] = 1
        elif self.pairs == "by_size":
            factors[1] = np.outer(per_mass, per_mass)
        else:
            factors[2] = per_mass[:, None] * costs.regret
        return factors


@dataclass(frozen=True)
class LocalAUC(AUC):
    """The AUC of a split on its own node's rows, less one half."""

    name = "auc_local"

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(auc_formulas.local_bound) if len(costs.matrix) > 2 else None
        return CompiledCriterion(
            compiled_formula(auc_formulas.local), self.pair_factors(costs), True, True, NOISE, bound
        )


@dataclass(frozen=True)
class WholeTreeAUC(AUC):
    """The rise in the whole table's AUC, with all other rows in their current leaves."""

    def scorer(self, costs: Costs) -> CompiledCriterion:
        bound = compiled_formula(auc_formulas.whole_tree_bound) if len(costs.matrix) > 2 else None
        # One row changing places with one other moves a large table's AUC very little.
        return CompiledCriterion(
            compiled_formula(auc_formulas.whole_tree), np.empty(0), True, True, NOISE / 100, bound
        )

    def within_a_node(self) -> Criterion:
        return LocalAUC(self.pairs)

    def rates(self, costs: Costs, class_masses: Floats) -> Floats:
        """See `auc_formulas.ranking_of`."""
        constant, by_product, by_mass = self.pair_factors(costs)
        by_mass = by_mass * class_masses[:, None]
        weights = constant + by_product * np.outer(class_masses, class_masses) + by_mass + by_mass.T
        weights *= np.outer(class_masses > 0, class_masses > 0) * (1 - np.eye(len(weights)))
        shares = weights / (weights.sum() or 1) + np.eye(len(weights))
        return shares / np.where(class_masses > 0, class_masses, np.inf)


@dataclass(frozen=True)
class SemiGlobalAUC(WholeTreeAUC):
    """Nodes are split depth first, left first."""

    name = "auc_semi_global"


@dataclass(frozen=True)
class GlobalAUC(WholeTreeAUC):
    """Each round makes the best split of any leaf."""

    name = "auc_global"


def most_added(leaves: Floats, children: Floats, rates: Floats) -> Floats:
    """How much a split into `children` can add to the score of any cut in each of other `leaves`.

    A cut's score changes only through the rows of its leaf that change places with the children's.
    """
    (p, n), (child_p, child_n) = (
        auc_formulas.positives_and_negatives(m, rates) for m in (leaves, children)
    )
    if len(rates) > 2 or len(children) > 2:
        return p @ child_n.sum(axis=0) + n @ child_p.sum(axis=0)
    # Two classes: a row gains most if its score was the parent's, in step with the children's gap.
    gap = abs(child_p[0, 0] * child_p[1, 1] - child_p[0, 1] * child_p[1, 0])
    return p.sum(axis=1) * gap / (child_p.sum() or 1)
