"""Other tools' small models, behind `fit`, `predict` and `predict_proba`, with balanced classes."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_sample_weight


class TwoClassPeer:
    """A subclass gives `_fit`, and `_chances` of the second class as if the classes were equal."""

    classes_ = np.arange(2)

    def __init__(self, size=15):
        self.size = size

    def fit(self, X, y):
        self._share = y.mean()
        self._fit(X, y)
        return self

    def predict(self, X):
        return (self._chances(X) > 0.5) * 1

    def predict_proba(self, X):
        chances = np.clip(self._chances(X), 1e-9, 1 - 1e-9)
        joint = np.column_stack([(1 - chances) * (1 - self._share), chances * self._share])
        return joint / joint.sum(axis=1, keepdims=True)


class Figs(TwoClassPeer):
    def _fit(self, X, y):
        from imodels import FIGSRegressor

        weights = compute_sample_weight("balanced", y)
        self._model = FIGSRegressor(max_rules=self.size, random_state=0)
        self._model.fit(X.to_numpy(), 1.0 * y, sample_weight=weights)

    def _chances(self, X):
        return 0.5 + np.arctan(self._model.predict(X.to_numpy()) - 0.5) / np.pi


class OptBinning(TwoClassPeer):
    def _fit(self, X, y):
        from optbinning import BinningProcess, Scorecard
        from sklearn.linear_model import LogisticRegression

        text = [name for name in X if X[name].dtype.kind not in "ifb"]
        binning = BinningProcess(list(X), categorical_variables=text)
        self._model = Scorecard(binning, LogisticRegression(class_weight="balanced"))
        self._model.fit(X.astype(dict.fromkeys(text, object)), y)
        self.size = (
            len(self._model.table().query("Bin.astype('str') not in ['Special', 'Missing']"))
            - X.shape[1]
        )

    def _chances(self, X):
        text = [name for name in X if X[name].dtype.kind not in "ifb"]
        return self._model.predict_proba(X.astype(dict.fromkeys(text, object)))[:, 1]


class FasterRisk(TwoClassPeer):
    """On each column's deciles. It takes no weights, so it decides at the class's share."""

    def _fit(self, X, y):
        from fasterrisk.fasterrisk import RiskScoreOptimizer

        deciles = np.arange(1, 10) / 10
        self._cuts = [
            (name, cut)
            for name in X
            for cut in np.unique(X[name].quantile(deciles, interpolation="lower"))
            if cut < X[name].max()
        ]
        size = min(self.size, len(self._cuts))
        search = RiskScoreOptimizer(
            self._answers(X), 2 * y - 1, size, select_top_m=10, parent_size=5
        )
        search.optimize()
        self._model = search.get_models(0)

    def _answers(self, X):
        return np.column_stack([X[name] <= cut for name, cut in self._cuts]).astype(float)

    def _chances(self, X):
        multiplier, intercept, points = self._model
        odds = (intercept + self._answers(X) @ points) / multiplier
        return 1 / (1 + np.exp(np.log(self._share / (1 - self._share)) - odds))


class Rpart(TwoClassPeer):
    """Debian's R, with equal priors, pruned at the least cross-validated error."""

    available = shutil.which("Rscript") is not None
    _PROGRAM = """
        library(rpart); set.seed(0)
        train <- read.csv("train.csv"); train$y <- factor(train$y)
        fit <- rpart(y ~ ., train, parms = list(prior = c(0.5, 0.5)), cp = 0.001)
        sizes <- fit$cptable[fit$cptable[, "nsplit"] < 16, , drop = FALSE]
        fit <- prune(fit, cp = sizes[which.min(sizes[, "xerror"]), "CP"] * 1.000001)
        cat(sum(fit$frame$var == "<leaf>"), predict(fit, read.csv("test.csv"))[, 2])
    """

    def _fit(self, X, y):
        self._train, self._known = X.assign(y=y), None

    def _chances(self, X):
        if self._known is None:
            with tempfile.TemporaryDirectory() as folder:
                self._train.to_csv(Path(folder) / "train.csv", index=False)
                pd.DataFrame(X).to_csv(Path(folder) / "test.csv", index=False)
                run = subprocess.run(
                    ["Rscript", "-e", self._PROGRAM], cwd=folder, capture_output=True, check=True
                )
            self.size, *self._known = map(float, run.stdout.split())
        return np.array(self._known)
