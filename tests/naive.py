"""A slow, obvious tree learner that the compiled one must agree with. It shares no code with it."""

import numpy as np
import pandas as pd


class Ambiguous(Exception):
    """The method does not say which of several trees is right."""


def impurity(spec):
    """The textbook formula for a short form, on the shares of the classes present."""
    name, _, rest = spec.partition(":")
    a, b = ([float(word) for word in rest.split(",") if word] + [None, None])[:2]
    formula = {
        "entropy": lambda p: -(p * np.log2(p)).sum(),
        "gini": lambda p: 1 - (p**2).sum(),
        "error": lambda p: 1 - p.max(),
        "dkm": lambda p: np.sqrt(p * (1 - p)).sum(),
        "renyi": lambda p: -np.log2(p.max()) if a == np.inf else np.log2((p**a).sum()) / (1 - a),
        "tsallis": lambda p: (1 - (p**a).sum()) / (a - 1),
        "sharma_mittal": lambda p: ((p**a).sum() ** ((1 - b) / (1 - a)) - 1) / (1 - b),
        "sharma_taneja": lambda p: ((p**a).sum() - (p**b).sum()) / (2 ** (1 - a) - 2 ** (1 - b)),
        "kapur": lambda p: np.log((p ** (a + b - 1)).sum() / (p**b).sum()) / (1 - a),
    }[name]
    return lambda masses: formula(masses[masses > 0] / masses.sum())


def level_order(masses_by_level):
    """Positions of the levels, which come sorted by name, in the order whose prefixes are tried."""
    sizes = masses_by_level.sum(axis=1)
    shares = masses_by_level / sizes[:, None]
    if shares.shape[1] == 2:
        return np.argsort(shares[:, 1].round(11), kind="stable")
    values, vectors = np.linalg.eigh(np.cov(shares.T, aweights=sizes, bias=True))
    if values[-1] > 1e-14 and values[-2] > values[-1] * (1 - 1e-6):
        raise Ambiguous("the leading eigenvector is not unique")
    axis = vectors[:, -1] * np.sign(vectors[np.abs(vectors[:, -1]) > 1e-9, -1][0])
    return np.argsort((shares @ axis).round(11), kind="stable")


def left_children(series, masses):
    """Every candidate's left child, as a mask, in the order in which ties are settled."""
    absent = series.isna().to_numpy()
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.cat.codes
    elif not pd.api.types.is_numeric_dtype(series):
        members = [(series == level).to_numpy() for level in sorted(series.dropna().unique())]
        members += [absent] if absent.any() else []
        if len(members) > 1:
            order = level_order(np.array([masses[rows].sum(axis=0) for rows in members]))
            yield from np.logical_or.accumulate([members[i] for i in order])[:-1]
        return
    values = series.to_numpy(dtype=float, na_value=np.nan)
    for cut in np.unique(values[~absent])[:-1]:
        if absent.any():
            yield (values <= cut) | absent
        yield (values <= cut) & ~absent
    yield ~absent


def best_split(X, masses, score, min_rows, allowed=lambda left: True):
    """The best left child under `score(left mask) -> (score, gain)`, with both numbers."""
    candidates = [
        (*score(left), left)
        for name in X
        for left in left_children(X[name], masses)
        if min_rows <= left.sum() <= len(left) - min_rows
    ]
    candidates = [each for each in candidates if each[1] > 1e-12 and allowed(each[2])]
    top = max((each[0] for each in candidates), default=0)
    return next((each for each in candidates if each[0] >= top * (1 - 1e-10)), None)


def impurity_score(spec, masses, gain_ratio):
    measure, entropy, total = impurity(spec), impurity("entropy"), masses.sum(axis=0)

    def score(left):
        parts = masses[left].sum(axis=0), masses[~left].sum(axis=0)
        gain = measure(total) - sum(part.sum() * measure(part) for part in parts) / total.sum()
        return gain / (entropy(np.sum(parts, axis=1)) if gain_ratio else 1), gain

    return score


def class_masses(y, row_masses):
    return (np.asarray(y)[:, None] == np.unique(y)) * np.asarray(row_masses, dtype=float)[:, None]


def grow(X, masses, criterion, gain_ratio=False, max_depth=99, min_rows=1, max_leaves=None):
    """The leaf of each row under best-first growth."""

    def leaf(rows, depth):
        found = None
        if depth < max_depth and np.count_nonzero(masses[rows].sum(axis=0)) > 1:
            score = impurity_score(criterion, masses[rows], gain_ratio)
            found = best_split(X.iloc[rows], masses[rows], score, min_rows)
        return rows, depth, found, found[1] * masses[rows].sum() if found else 0

    leaves = [leaf(np.arange(len(X)), 0)]
    while len(leaves) != max_leaves and any(each[2] for each in leaves):
        leaves.sort(key=lambda each: each[3])
        rows, depth, found, priority = leaves.pop()
        if max_leaves and leaves and leaves[-1][3] > priority * (1 - 1e-9):
            raise Ambiguous("two leaves tie for the next split")
        leaves += [leaf(rows[found[2]], depth + 1), leaf(rows[~found[2]], depth + 1)]
    leaf_of_row = np.empty(len(X), dtype=int)
    for number, (rows, *_) in enumerate(leaves):
        leaf_of_row[rows] = number
    return leaf_of_row
