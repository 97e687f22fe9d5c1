"""What to cut from a grown tree."""

from skewtree.pruning.rules import Avoid, LeafCut, Pessimistic, Pruning
from skewtree.runtime.strategy import parse

__all__ = ["Avoid", "LeafCut", "Pessimistic", "Pruning", "parse_pruning"]

PRUNINGS: tuple[type[Pruning], ...] = (Avoid, LeafCut, Pessimistic)


def parse_pruning(spec: object) -> tuple[Pruning, ...]:
    """None, one rule, or several to apply in turn."""
    specs = () if spec is None else spec if isinstance(spec, list | tuple) else (spec,)
    return tuple(parse(each, PRUNINGS, "pruning") for each in specs)
