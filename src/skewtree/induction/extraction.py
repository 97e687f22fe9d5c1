"""Lu, Setiono and Liu's RX: the rules that a small network follows.

Each hidden unit's activations are clustered, so that the network becomes a table from clusters to
classes. Rules on the columns then say which cluster each unit is in, and are substituted into it.
"""

import dataclasses

import numpy as np

from skewtree.costs.decisions import DecisionRule
from skewtree.costs.matrix import Costs
from skewtree.growth.learning import learn
from skewtree.growth.settings import Settings
from skewtree.growth.training import TrainingSet
from skewtree.induction.clauses import relative_masses
from skewtree.induction.finishing import FoundRules
from skewtree.induction.network import Network, clustered
from skewtree.induction.simplifying import Caution, Simplifier, steps_to
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import Threads
from skewtree.tree.paths import Clause, paths
from skewtree.tree.prediction import decide
from skewtree.tree.routing import Router

#: Tried in turn. Activations lie between -1 and 1.
_RADII = (0.5, 0.34, 0.25, 0.17, 0.125, 0.0625, 0.03125)
#: Only the heaviest combinations of the units' rules are simplified.
_MOST_COMBINATIONS = 400


def extract(
    training: TrainingSet,
    network: Network,
    rule: DecisionRule,
    tolerance: float,
    caution: Caution,
    settings: Settings,
    threads: Threads,
) -> FoundRules:
    """`rule` makes the network's decisions. `settings` are those of each unit's tree."""
    activations = network.activations(training.table.by_row(training.rows))
    decisions, masses = decide(network.probabilities(activations), rule), relative_masses(training)

    def decided(hidden: list[Floats]) -> Integers:
        return decide(network.probabilities(np.column_stack(hidden)), rule)

    for radius in _RADII:
        units = [clustered(unit, radius) for unit in activations.T]
        changed = decided([means[clusters] for clusters, means in units]) != decisions
        if masses @ changed <= tolerance * masses.sum():
            break

    reached, found, hidden = [], [], []
    for clusters, means in units:
        tree = learn(_relabelled(training, clusters, masses), settings, threads).tree
        reached.append(Router(tree).descend(training.table, threads.count, training.rows))
        ways = paths(tree, training.schema)
        found.append({leaf: steps_to(leaf, tree, ways) for leaf in tree.leaves.tolist()})
        hidden.append(means[tree.labels[reached[-1]]])
    combinations, first, place = np.unique(
        np.column_stack(reached), axis=0, return_index=True, return_inverse=True
    )
    labels = decided([each[first] for each in hidden])

    def substituted(i: int) -> tuple[list[Clause], int]:
        leaves = zip(found, combinations[i].tolist(), strict=True)
        return [clause for own, leaf in leaves for clause in own[leaf]], int(labels[i])

    heaviest = np.argsort(-np.bincount(place.ravel(), masses), kind="stable")[:_MOST_COMBINATIONS]
    disagreeing = masses[:, None] * (decisions[:, None] != np.arange(len(training.classes)))
    simplifier = Simplifier(training, disagreeing, caution)
    rules = simplifier.simplified(map(substituted, heaviest.tolist()))
    sizes = {"hidden_units": len(units), "clusters": sum(len(means) for _, means in units)}
    return FoundRules(rules, {"fidelity": [dict(sizes)]})


def _relabelled(training: TrainingSet, clusters: Integers, masses: Floats) -> TrainingSet:
    count = int(clusters.max()) + 1
    return dataclasses.replace(
        training,
        classes=list(range(count)),
        prices=Costs("equal", 1 - np.eye(count)),
        labels=clusters.astype(np.uint16),
        weights=masses,
        row_costs=None,
    )


def fidelity(theirs: Integers, ours: Integers, weights: Floats) -> dict[str, float]:
    """The share of the weight that is decided alike: of all, and of the network's worst class."""
    totals, alike = np.bincount(theirs, weights), np.bincount(theirs, weights * (theirs == ours))
    return {
        "fidelity": float(alike.sum() / totals.sum()),
        "least_fidelity": float((alike[totals > 0] / totals[totals > 0]).min()),
    }
