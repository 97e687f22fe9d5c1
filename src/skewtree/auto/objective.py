"""What the student minimises: the user's cost, with some entropy to reward good probabilities."""

import numpy as np

from skewtree.auto.entropy import entropy_mass
from skewtree.auto.kernels import leaf_loss
from skewtree.costs.feature_costs import FeatureCosts
from skewtree.runtime.arrays import Floats


class Objective:
    """Losses are shares of the root's. `regret` and `weight` are per unit of mass.

    `entropy_share` of the loss is entropy, and the rest is the cost of mistakes and tests.
    """

    def __init__(
        self,
        total: Floats,
        regret: Floats,
        weight: Floats,
        feature_costs: FeatureCosts | None,
        entropy_share: float,
    ) -> None:
        self._total, self.regret = total, np.ascontiguousarray(regret)
        self.weight, self.feature_costs = weight, feature_costs
        # Doing nothing may cost nothing, if one label is never wrong.
        cost = float((total @ regret).min()) or float(total.sum())
        self.entropy, self.cost = float(entropy_mass(total)), cost
        self._by_cost, self._by_entropy = (1 - entropy_share) / cost, entropy_share / self.entropy

    def with_entropy(self, share: float) -> Objective:
        return Objective(self._total, self.regret, self.weight, self.feature_costs, share)

    def leaf(self, masses: Floats, spent: float) -> float:
        """The loss of a leaf whose rows have each paid `spent` for tests."""
        return leaf_loss(
            masses, self.regret, self.weight, float(spent), self._by_cost, self._by_entropy
        )

    def mistakes(self, masses: Floats) -> float:
        return float((masses @ self.regret).min())

    def rates(self, leaves: Floats, spent: Floats) -> Floats:
        """For each leaf as it stands, the loss of one more unit of each class's mass."""
        costs = self.regret.T[(leaves @ self.regret).argmin(axis=1)] + np.outer(spent, self.weight)
        return self._by_cost * costs - self._by_entropy * np.log(
            leaves / leaves.sum(axis=1, keepdims=True) + 1e-4
        )

    def price_loss(self, masses: Floats) -> float:
        """The loss of making these masses pay 1 for a test."""
        return self._by_cost * float(masses @ self.weight)
