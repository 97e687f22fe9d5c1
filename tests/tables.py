"""Tables and estimators that many tests use."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd

from skewtree import TreeClassifier

EXAMPLE = Path(__file__).parents[1] / "examples" / "german_credit.csv"


def plain(**parameters):
    """A tree with nothing in the way of a tiny table."""
    return TreeClassifier(**{"min_samples_leaf": 1, "guard": False, "smoothing": 0, **parameters})


def credit():
    table = pd.read_csv(EXAMPLE)
    return table.drop(columns="class"), table["class"]


def column(values):
    return pd.DataFrame({"x": values})


def awkward_table(seed, n_rows, n_classes, missing=0.1):
    """Ties, a dominant value, every column kind and missing values, all bearing on the class."""
    random = np.random.default_rng(seed)
    sizes = ["s", "m", "l", "xl", "xxl"]
    X = pd.DataFrame(
        {
            "smooth": random.normal(size=n_rows),
            "tied": random.integers(0, 12, n_rows).astype(float),
            "spike": np.where(random.random(n_rows) < 0.6, 0, random.standard_cauchy(n_rows)),
            "colour": random.choice(list("abcdefg"), n_rows, p=np.arange(1, 8) / 28),
            "size": pd.Categorical(random.choice(sizes, n_rows), sizes, ordered=True),
            "flag": pd.array(random.random(n_rows) < 0.3, dtype="boolean"),
        }
    )
    signals = np.column_stack(
        [X.smooth, X.tied / 4, np.sign(X.spike), X.colour.isin(["b", "e"]), X["size"].cat.codes / 2]
    ).astype(float)
    leaning = (signals - signals.mean(axis=0)) @ random.normal(size=(5, n_classes))
    y = (leaning + random.gumbel(size=leaning.shape) + random.normal(size=n_classes)).argmax(axis=1)
    for name in X:
        if random.random() < 0.6:
            X.loc[random.random(n_rows) < missing * (1 + y % 2), name] = None
    return X, y


def groups(leaves):
    """Leaf numbers renamed by first appearance, so that two trees' groupings can be compared."""
    return pd.factorize(np.asarray(leaves))[0].tolist()


def visits(seed, n_patients=120, each=8, signal=0.0):
    """Several rows for each patient, who has one age and one outcome. Only `marker` bears on it."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), each)
    dies = (random.random(n_patients) < 0.35)[patient]
    X = pd.DataFrame(
        {
            "age": random.uniform(30, 80, n_patients).round(2)[patient],
            "height": random.normal(170, 10, n_patients).round(1)[patient],
            "marker": (random.normal(size=len(patient)) + signal * dies).round(2),
        }
    )
    y = pd.Series(np.where(dies, "dies", "lives"), name="outcome")
    return X, y, pd.Series(patient, name="patient")


def page_text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
