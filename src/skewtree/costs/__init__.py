"""The price of each mistake, and the rules that turn probabilities into decisions."""

from skewtree.costs.decisions import (
    AlertBudget,
    Decision,
    MinCost,
    MostLikely,
    RecallFloor,
    Theoretical,
    Tuned,
)
from skewtree.costs.feature_costs import TestCosts
from skewtree.runtime.options import parse

__all__ = [
    "AlertBudget",
    "Decision",
    "MinCost",
    "MostLikely",
    "RecallFloor",
    "TestCosts",
    "Theoretical",
    "Tuned",
    "parse_decision",
]

DECISIONS: tuple[type[Decision], ...] = (
    MinCost,
    MostLikely,
    Theoretical,
    Tuned,
    RecallFloor,
    AlertBudget,
)


def parse_decision(spec: object) -> Decision:
    return parse(spec, DECISIONS, "decision")
