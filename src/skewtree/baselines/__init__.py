"""The alternatives to a tree: rule sets, naive Bayes, scikit-learn's classics, and resampling."""

from skewtree.baselines.bayes import NaiveBayes
from skewtree.baselines.pipelines import (
    GradientBoosting,
    NearestCentroid,
    NearestNeighbours,
    NeuralNetwork,
    RandomForest,
    Regression,
    Wrapped,
)
from skewtree.baselines.resampling import ResampledTree
from skewtree.baselines.rules import RX, OneR, Prism, TreeRules

__all__ = [
    "RX",
    "GradientBoosting",
    "NaiveBayes",
    "NearestCentroid",
    "NearestNeighbours",
    "NeuralNetwork",
    "OneR",
    "Prism",
    "RandomForest",
    "Regression",
    "ResampledTree",
    "TreeRules",
    "Wrapped",
]
