"""The price of each mistake, and the rules that turn probabilities into decisions."""

from skewtree.costs.decisions import Decision, MinCost, MostLikely, Theoretical
from skewtree.costs.policies import AlertBudget, RecallFloor
from skewtree.costs.testing import TestCosts
from skewtree.costs.thresholds import Tuned
from skewtree.runtime.strategy import parse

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
