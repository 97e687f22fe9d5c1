"""A tree's leaves as rules, simplified."""

from skewtree.growth.training import TrainingSet
from skewtree.induction.finishing import FoundRules
from skewtree.induction.simplifying import Caution, Simplifier, steps_to
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.paths import paths
from skewtree.tree.structure import Tree

MOST_LEAVES = 2_000


def tree_rules(training: TrainingSet, tree: Tree, caution: Caution) -> FoundRules:
    if len(tree.leaves) > MOST_LEAVES:
        raise SkewtreeError(
            f"The tree has {len(tree.leaves):,} leaves, and at most {MOST_LEAVES:,} can be "
            "simplified. Give it a max_leaves or a max_depth."
        )
    simplifier = Simplifier(training, training.weighted_regrets(), caution)
    found, leaves = paths(tree, training.schema), tree.leaves.tolist()
    rules = simplifier.simplified(
        (steps_to(leaf, tree, found), int(tree.labels[leaf])) for leaf in leaves
    )
    sizes = {"leaves": len(leaves), "conditions": sum(len(found[leaf]) for leaf in leaves)}
    return FoundRules(rules, {"simplification": [dict(sizes)]})
