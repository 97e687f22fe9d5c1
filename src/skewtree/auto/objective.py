"""What the student minimises: the user's cost, with some entropy to reward good probabilities."""

import numpy as np
from scipy.special import entr

from skewtree.costs.feature_costs import FeatureCosts
from skewtree.runtime.arrays import Floats

#: The share of entropy in the loss. Tests are paid for in money, so with them it counts for less.
_ENTROPY, _ENTROPY_WITH_TESTS = 0.85, 0.1


class Objective:
    """Losses are shares of the root's. `regret` and `weight` are per unit of mass."""

    def __init__(
        self, total: Floats, regret: Floats, weight: Floats, feature_costs: FeatureCosts | None
    ) -> None:
        self._regret, self.weight, self.feature_costs = regret, weight, feature_costs
        share = _ENTROPY if feature_costs is None else _ENTROPY_WITH_TESTS
        # Doing nothing may cost nothing, if one label is never wrong.
        cost = float((total @ regret).min()) or float(total.sum())
        self.entropy, self.cost = _entropy(total), cost
        self._by_cost, self._by_entropy = (1 - share) / cost, share / self.entropy

    def leaf(self, masses: Floats, spent: float) -> float:
        """The loss of a leaf whose rows have each paid `spent` for tests."""
        cost = self.mistakes(masses) + (spent and spent * float(masses @ self.weight))
        return self._by_entropy * _entropy(masses) + self._by_cost * cost

    def information(self, masses: Floats, children: list[Floats]) -> float:
        """A split's gain in entropy, as a share of the root's."""
        return (_entropy(masses) - sum(map(_entropy, children))) / self.entropy

    def mistakes(self, masses: Floats) -> float:
        return float((masses @ self._regret).min())

    def rates(self, leaves: Floats, spent: Floats) -> Floats:
        """For each leaf as it stands, the loss of one more unit of each class's mass."""
        costs = self._regret.T[(leaves @ self._regret).argmin(axis=1)] + np.outer(
            spent, self.weight
        )
        return self._by_cost * costs - self._by_entropy * np.log(
            leaves / leaves.sum(axis=1, keepdims=True) + 1e-4
        )

    def price_loss(self, masses: Floats) -> float:
        """The loss of making these masses pay 1 for a test."""
        return self._by_cost * float(masses @ self.weight)


def entropy_mass(masses: Floats) -> Floats:
    """The entropy, in nats, of each line of class masses, times the line's total."""
    return entr(masses).sum(axis=-1) - entr(masses.sum(axis=-1))


def _entropy(masses: Floats) -> float:
    return float(entropy_mass(masses))
