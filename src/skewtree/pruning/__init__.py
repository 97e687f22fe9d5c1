"""What to cut from a grown tree."""

from skewtree.pruning.base import Pruning
from skewtree.pruning.error_based import ErrorBased
from skewtree.pruning.held_out import CostComplexity, ReducedError
from skewtree.pruning.rules import Avoid, LeafCut, Pessimistic, TotalCost
from skewtree.pruning.significance import MDL, ChiSquare
from skewtree.runtime.options import parse

__all__ = [
    "MDL",
    "Avoid",
    "ChiSquare",
    "CostComplexity",
    "ErrorBased",
    "LeafCut",
    "Pessimistic",
    "Pruning",
    "ReducedError",
    "TotalCost",
    "parse_pruning",
]

PRUNINGS: tuple[type[Pruning], ...] = (
    Avoid,
    LeafCut,
    Pessimistic,
    ErrorBased,
    CostComplexity,
    ReducedError,
    ChiSquare,
    MDL,
    TotalCost,
)


def parse_pruning(spec: object) -> tuple[Pruning, ...]:
    """The rules that a value of the `pruning` parameter means.

    Parameters
    ----------
    spec : str, Pruning, a list of them, or None
        Rules, or short forms such as "pessimistic:0.1".

    Returns
    -------
    tuple of Pruning
        In the order in which they are applied.

    Examples
    --------
    >>> st.pruning.parse_pruning(["pessimistic:0.1", "leafcut"])
    (Pessimistic(cf=0.1), LeafCut())
    """
    specs = () if spec is None else spec if isinstance(spec, list | tuple) else (spec,)
    return tuple(parse(each, PRUNINGS, "pruning") for each in specs)
