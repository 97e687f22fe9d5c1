"""Tables of many shapes. Unless its name says otherwise, each is the usual one of 100,000 rows."""

from functools import cached_property, partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.protocol import SHARED, data_files, read_set
from benchmarks.timing import workload

ROWS = 100_000


class Workload:
    """`X` is an array if it can be, and otherwise a pandas frame."""

    def __init__(self, X, y, depth=8):
        self.X, self.y, self.depth = X, y, depth
        self.has_text = isinstance(X, pd.DataFrame)
        self.n_classes = int(y.max()) + 1

    @cached_property
    def frame(self):
        """With a separate array for each column, as a frame that was read from a file has."""
        columns = pd.DataFrame(self.X).items()
        return pd.DataFrame({f"x{i}": v.copy() for i, (_, v) in enumerate(columns)}, copy=False)

    @cached_property
    def has_missing(self):
        return bool(self.frame.isna().to_numpy().any())

    @property
    def has_complete_rows(self):
        """And others."""
        return self.has_missing and bool(self.frame.notna().all(axis=1).any())

    @cached_property
    def weights(self):
        return _random().lognormal(size=len(self.y))

    @cached_property
    def row_costs(self):
        return self.weights[:, None] * (np.arange(self.n_classes) != self.y[:, None])

    @cached_property
    def numbers(self):
        """A target for regression."""
        return self.y + _random().normal(scale=0.3, size=len(self.y))


def _random():
    return np.random.default_rng(1)


def _made(n_rows=ROWS, n_columns=20, **options):
    options = {"n_informative": 10, "flip_y": 0.01, "random_state": 0} | options
    return make_classification(n_rows, n_columns, **options)


def _changed(change):
    X, y = workload(ROWS)
    return Workload(change(X), y)


def _as_text(X, n_columns, n_levels):
    frame, random = pd.DataFrame(X).add_prefix("x"), _random()
    for name in frame.columns[:n_columns]:
        names = np.array([f"level {n}" for n in random.permutation(n_levels)])
        frame[name] = names[pd.qcut(frame[name], n_levels, labels=False)]
    return frame


def _sorted():
    X, y = workload(ROWS)
    order = np.lexsort((X[:, 0], y))
    return Workload(X[order], y[order])


def _real(path):
    X, y = read_set(path)
    numeric = all(map(pd.api.types.is_numeric_dtype, X.dtypes))
    return Workload(X.to_numpy(dtype=float) if numeric else X, y)


MADE = {
    "300 rows": lambda: Workload(*workload(300)),
    "10,000 rows": lambda: Workload(*workload(10_000)),
    "1,000,000 rows": lambda: Workload(*workload(1_000_000)),
    "2,000 columns": lambda: Workload(*_made(5000, 2000, weights=[0.9])),
    "50 classes": lambda: Workload(*_made(n_classes=50)),
    "classes 1:1": lambda: Workload(*_made()),
    "classes 1:10,000": lambda: Workload(*_made(weights=[0.9999], flip_y=0)),
    "mostly text": lambda: _changed(lambda X: _as_text(X, 16, 12)),
    "10,000 levels": lambda: _changed(lambda X: _as_text(X, 2, 10_000)),
    "half missing": lambda: _changed(
        lambda X: np.where(_random().random(X.shape) < 0.5, np.nan, X)
    ),
    "few values": lambda: _changed(lambda X: np.round(X / X.std(axis=0))),
    "heavy tails": lambda: _changed(lambda X: np.sinh(3 * X)),
    "sorted rows": _sorted,
    "pure noise": lambda: _changed(lambda X: _random().normal(size=X.shape)),
    "unlimited depth": lambda: Workload(*workload(ROWS), depth=None),
}
REAL = {
    name: partial(_real, path)
    for name, path in (data_files("paper", "imbalanced") if SHARED.is_dir() else {}).items()
}
