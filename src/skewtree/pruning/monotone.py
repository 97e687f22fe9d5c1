"""Restoring monotone constraints in a tree that was counted on more rows than it was grown on."""

import numpy as np

from skewtree.pruning.draft import UnprunedTree
from skewtree.runtime.arrays import Flags, Integers
from skewtree.tree.structure import Tree


def kept_in_order(draft: UnprunedTree, directions: Integers, reason: str) -> UnprunedTree:
    """The draft, cut from its leaves upwards until every constrained split orders those below."""
    while (cut := out_of_order(draft.tree, directions) & ~draft.fixed).any():
        draft = draft.collapsed(cut, reason)
    return draft


def out_of_order(tree: Tree, directions: Integers) -> Flags:
    """For each split whose sides overlap, the parent of the deeper of the two leaves at fault."""
    value = tree.values[:, -1].tolist().__getitem__
    lowest, highest = list(range(len(tree))), list(range(len(tree)))
    cut = np.zeros(len(tree), dtype=bool)
    for node in tree.bottom_up():
        split, children = tree.splits[node], tree.children(node)
        assert split is not None
        lowest[node] = min((lowest[child] for child in children), key=value)
        highest[node] = max((highest[child] for child in children), key=value)
        if (sign := directions[split.columns[0]]) and split.orders_values:
            low, high = children[::sign]
            if value(highest[low]) > value(lowest[high]):
                cut[tree.parent[max(highest[low], lowest[high])]] = True
    return cut
