"""The alternatives to a tree: rule sets, naive Bayes, scikit-learn's classics, and resampling.

Examples
--------
>>> st.baselines.OneR().fit(X, y).get_n_leaves()
5
"""

from skewtree.baselines.naive_bayes import NaiveBayes
from skewtree.baselines.resampling import ResampledTree
from skewtree.baselines.rule_learners import RX, OneR, Prism, TreeRules
from skewtree.baselines.sklearn_models import (
    GradientBoosting,
    NearestCentroid,
    NearestNeighbours,
    NeuralNetwork,
    RandomForest,
    Regression,
    Wrapped,
)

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
