"""What a model's decisions must minimise and keep to, where a leaf cannot decide alone."""

from typing import NamedTuple

import numpy as np

from skewtree.costs.actions import capacities
from skewtree.costs.decisions import AlertBudget, RecallFloor
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats
from skewtree.training.training_set import TrainingSet

#: Under a budget, what other mistakes count for beside missing the class that is sought.
_OTHER_MISTAKES = 1e-3

#: A tree is coarser than its teacher. It fills a capacity at the price where the teacher would use
#: this many times as much.
_LEEWAY = 1.5


class Plan(NamedTuple):
    #: By class and decision.
    regret: Floats
    #: The largest share of the weight for each decision.
    capacity: Floats
    #: Whether the rows' own costs decide, and not `regret`, which is then their average.
    by_row_costs: bool
    #: The class that a budget is spent on finding, or -1.
    sought: int = -1

    @property
    def is_limited(self) -> bool:
        return bool(self.capacity.min() < 1)


def plan_for(training: TrainingSet, settings: Settings) -> Plan | None:
    """None without actions, a capacity or a budget."""
    regret, decision = training.decision_costs.regret, settings.decision
    if isinstance(decision, AlertBudget):
        sought, capacity = decision.flagged(training.classes), np.ones(len(regret))
        missed, regret = regret[sought].max() or 1, regret * _OTHER_MISTAKES
        regret[sought], capacity[sought] = missed, decision.alerts
        regret[:, sought] = 0
        return Plan(regret, capacity, False, sought)
    if not (settings.actions or settings.capacity):
        return None
    capacity = capacities(settings.capacity, training.classes, settings.actions)
    return Plan(regret, capacity, training.row_costs is not None)


def shadow_regret(joint: Floats, training: TrainingSet, settings: Settings) -> Floats:
    """The regret, with a price on each limit at which the cheapest decisions just keep to it.

    A search under these prices spends its splits where the limits bite. `joint` has the weight of
    each of some rows in each class, as a teacher sees it.
    """
    plan, decision = plan_for(training, settings), settings.decision
    regret = (plan.regret if plan else training.costs.regret).copy()
    k, n = regret.shape
    # Each limit is what a row of each class uses by getting each decision, and the most in all.
    limits = [
        (np.outer(np.ones(k), np.arange(n) == place), share * _LEEWAY * joint.sum())
        for place, share in enumerate(plan.capacity if plan else ())
        if share < 1
    ]
    if isinstance(decision, RecallFloor):
        own = np.arange(k) == decision.flagged(training.classes)
        limits = [(np.outer(own, ~own), (1 - min(decision.recall, 0.995)) * joint[:, own].sum())]
    prices, rows, scale = np.zeros(len(limits)), np.arange(len(joint)), regret.max() or 1
    for _ in range(min(len(limits), 3)):
        for place, (uses, most) in enumerate(limits):
            prices[place] = 0
            priced = regret + sum(
                price * own for price, (own, _) in zip(prices, limits, strict=True)
            )
            expected, used, low, high = joint @ priced, joint @ uses, -12.0, 12.0
            if used[rows, expected.argmin(axis=1)].sum() <= most:
                continue
            for _ in range(14):
                middle = (low + high) / 2
                decided = (expected + scale * np.exp(middle) * used).argmin(axis=1)
                low, high = (middle, high) if used[rows, decided].sum() > most else (low, middle)
            prices[place] = scale * np.exp(low)
    regret += sum(price * own for price, (own, _) in zip(prices, limits, strict=True))
    return regret - regret.min(axis=1, keepdims=True) if limits else regret
