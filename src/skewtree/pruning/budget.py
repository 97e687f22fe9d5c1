"""The best subtree within a number of leaves."""

import numpy as np

from skewtree.runtime.arrays import Flags, Floats, Integers
from skewtree.tree.structure import TIE, Tree


def cuts_for_budget(tree: Tree, merits: Floats, most_leaves: int) -> Flags:
    """The nodes to collapse so that the splits that stay have the largest total merit.

    This is a knapsack over the tree. Of subtrees that tie, the smallest is taken.
    """
    # best[node][i] is the most merit below a node with i + 1 leaves.
    best: dict[int, Floats] = {leaf: np.zeros(1) for leaf in tree.leaves.tolist()}
    choices: dict[int, list[Integers]] = {}
    for node in tree.bottom_up():
        first, *others = tree.children(node)
        joint, choices[node] = best.pop(first), []
        for child in others:
            joint, given = _combined(joint, best.pop(child), most_leaves)
            choices[node].append(given)
        best[node] = joint + merits[node]
        best[node][0] = 0.0

    cut = np.zeros(len(tree), dtype=bool)
    top = best[0].max()
    pending = [(0, 1 + int(np.argmax(best[0] >= top - TIE * abs(top))))]
    for node, leaves in pending:
        if leaves == 1:
            cut[node] = tree.splits[node] is not None
            continue
        first, *others = tree.children(node)
        for child, given in zip(others[::-1], choices[node][::-1], strict=True):
            pending.append((child, int(given[leaves - 1])))
            leaves -= pending[-1][1]
        pending.append((first, leaves))
    return cut


def _combined(first: Floats, second: Floats, most_leaves: int) -> tuple[Floats, Integers]:
    """The best total for each number of leaves, and how many of them the second part gets."""
    size = min(len(first) + len(second), most_leaves)
    totals, given = np.full(size, -np.inf), np.zeros(size, dtype=np.int64)
    for leaves, merit in enumerate(second[: size - 1].tolist(), start=1):
        offer = first[: size - leaves] + merit
        span = slice(leaves, leaves + len(offer))
        better = offer > totals[span]
        totals[span][better], given[span][better] = offer[better], leaves
    return totals, given
