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
    """The decision that a value of the `decision` parameter means.

    Parameters
    ----------
    spec : str or Decision
        A decision, or a short form such as "recall:bad,0.9".

    Returns
    -------
    Decision

    Examples
    --------
    >>> st.costs.parse_decision("recall:bad,0.9")
    RecallFloor(label='bad', recall=0.9, on='folds', confidence=0.0)
    """
    return parse(spec, DECISIONS, "decision")
