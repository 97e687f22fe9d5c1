"""Lu, Setiono and Liu's RX: the rules that a small network follows.

Each hidden unit's activations are clustered, so that the network becomes a table from clusters to
classes. Rules on the columns then say which cluster each unit is in, and are substituted into it.
"""

import dataclasses
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from skewtree.costs.matrix import Costs
from skewtree.growth.fit import learn
from skewtree.growth.settings import Settings
from skewtree.rules.build import FoundRules, relative_masses
from skewtree.rules.simplify import Simplifier, SimplifyParams, steps_to
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.threads import Threads
from skewtree.training.design_matrix import DesignMatrix
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import decide
from skewtree.tree.regions import Clause, paths
from skewtree.tree.routing import Router
from skewtree.tree.structure import DecisionRule

_STEPS = 300
#: A larger table is sampled, by mass.
_MOST_ROWS = 20_000
#: Tried in turn. Activations lie between -1 and 1.
_RADII = (0.5, 0.34, 0.25, 0.17, 0.125, 0.0625, 0.03125)
#: Only the heaviest combinations of the units' rules are simplified.
_MOST_COMBINATIONS = 400


class Network(NamedTuple):
    """One layer of tanh units. It is trained on masses, which `tilt` takes out again."""

    design: DesignMatrix
    input_weights: Floats
    input_biases: Floats
    #: A column for each class that training had.
    output_weights: Floats
    output_biases: Floats
    present: Integers
    tilt: Floats
    n_classes: int

    def activations(self, values: Floats) -> Floats:
        """`values` has shape (n_rows, n_columns), with every column of the schema."""
        return np.tanh(self.design.transform(values) @ self.input_weights + self.input_biases)

    def probabilities(self, activations: Floats) -> Floats:
        scores = activations @ self.output_weights + self.output_biases - np.log(self.tilt)
        probabilities = np.zeros((len(activations), self.n_classes))
        probabilities[:, self.present] = softmax(scores, axis=1)
        return probabilities

    def decisions(self, values: Floats, rule: DecisionRule) -> Integers:
        return decide(self.probabilities(self.activations(values)), rule)


def train_network(training: TrainingSet, hidden_units: int, decay: float, seed: int) -> Network:
    values, labels = training.table.by_row(training.rows), training.labels
    design, masses = DesignMatrix(training.schema).fit(values), relative_masses(training)
    present = np.unique(labels)
    tilt = np.bincount(labels, masses)[present] / training.class_weights[present]
    if len(labels) > _MOST_ROWS:
        inclusion = np.minimum(masses * _MOST_ROWS / len(labels), 1)
        inclusion[np.unique(labels, return_index=True)[1]] = 1
        kept = np.random.default_rng(seed).random(len(labels)) < inclusion
        values, labels, masses = values[kept], labels[kept], (masses / inclusion)[kept]
    net = MLPClassifier(
        (hidden_units,), "tanh", solver="lbfgs", alpha=decay, max_iter=_STEPS, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), one_blas_thread():
        net.fit(design.transform(values), labels, sample_weight=masses / masses.mean())
    weights, biases = net.coefs_[1], net.intercepts_[1]
    if len(present) == 2:  # it has one output, the second class's log-odds
        weights, biases = np.insert(weights, 0, 0, axis=1), np.insert(biases, 0, 0)
    hidden = net.coefs_[0], net.intercepts_[0]
    return Network(design, *hidden, weights, biases, present, tilt, len(training.classes))


def clustered(activations: Floats, radius: float) -> tuple[Integers, Floats]:
    """One unit's cluster for each row, and each cluster's mean.

    From the lowest activation up, a cluster takes all within twice the radius of its first.
    """
    ranked, edges, at = np.sort(activations), [], 0
    while at < len(ranked):
        edges.append(ranked[at] + 2 * radius)
        at = int(np.searchsorted(ranked, edges[-1], "right"))
    clusters = np.searchsorted(edges, activations)
    return clusters, np.bincount(clusters, activations) / np.bincount(clusters)


def extract(
    training: TrainingSet,
    network: Network,
    rule: DecisionRule,
    tolerance: float,
    params: SimplifyParams,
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
    simplifier = Simplifier(training, disagreeing, params)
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
