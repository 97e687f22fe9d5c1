"""Cutting tables into Dask partitions, and comparing the models that come of them."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone

from skewtree.model.file import model_json


def uneven(n_rows, seed=0, count=4):
    """The ends of partitions of any size, of which the first and one more are empty."""
    cuts = np.sort(np.random.default_rng(seed).integers(0, n_rows, count - 1)).tolist()
    return [0, 0, *cuts[:1], *cuts, n_rows]


def from_pieces(pieces):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(_itself, pieces, meta=pieces[-1].iloc[:0], enforce_metadata=False)


def _itself(piece):
    return piece


def cut(table, ends):
    table = table if isinstance(table, pd.DataFrame | pd.Series) else pd.Series(table)
    return from_pieces([table.iloc[start:stop] for start, stop in pairwise(ends)])


def both(estimator, X, y, ends=None, **extras):
    """The estimator fitted in memory, and fitted on the cluster."""
    ends = ends or uneven(len(X))
    lazy = {name: cut(given, ends) for name, given in extras.items()}
    here = clone(estimator).fit(X, y, **extras)
    return here, clone(estimator).fit(cut(X, ends), cut(y, ends), **lazy)


def same_model(estimator, X, y, ends=None, **extras):
    """Both fits write the same model file, byte for byte. It gives the one from the cluster."""
    here, there = both(estimator, X, y, ends, **extras)
    assert there.to_text() == here.to_text()
    assert model_json(there.model_) == model_json(here.model_)
    return there
