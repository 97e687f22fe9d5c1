"""The small network that RX reads, and its hidden activations in clusters."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from skewtree.costs.decisions import DecisionRule
from skewtree.growth.training import TrainingSet
from skewtree.induction.clauses import relative_masses
from skewtree.induction.design import DesignMatrix
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.threads import one_blas_thread
from skewtree.tree.prediction import decide

_STEPS = 300
#: A larger table is sampled, by mass.
_MOST_ROWS = 20_000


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
        """`values` has a line per row and a column for each of the schema's."""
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
        chances = np.minimum(masses * _MOST_ROWS / len(labels), 1)
        chances[np.unique(labels, return_index=True)[1]] = 1
        kept = np.random.default_rng(seed).random(len(labels)) < chances
        values, labels, masses = values[kept], labels[kept], (masses / chances)[kept]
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
