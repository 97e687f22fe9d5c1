"""The histogram of a node's rows along one column, by class."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from skewtree.data.schema import Column, spelling
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.training.training_set import TrainingSet
from skewtree.tree.thresholds import DAY, cut_between

_BINS = 40
_SAMPLE = 20_000


def distribution(training: TrainingSet, rows: Array, position: int) -> pd.DataFrame:
    """See `Editor.distribution`."""
    column, values = training.schema.columns[position], training.table.columns[position][rows]
    known = ~np.isnan(values)
    if column.has_levels:
        bins, n_bins = np.where(known, values, 0).astype(np.intp), len(column.levels)
        frame = pd.DataFrame({"level": pd.Series([*column.levels, None], dtype=object)})
    else:
        edges = _edges(values[known], column)
        bins, n_bins = edges.searchsorted(values), len(edges) + 1
        frame = _ranges(values[known], bins[known], edges, column)
    bins[~known] = n_bins
    cases = training.row_counts[rows]
    frame["rows"] = np.bincount(bins, cases, n_bins + 1).astype(np.int64)
    if training.targets is not None:
        weights = training.row_weights[rows]
        sums = np.bincount(bins, weights * training.targets[rows], n_bins + 1)
        frame["mean"] = sums / np.maximum(np.bincount(bins, weights, n_bins + 1), 1e-300)
    else:
        k = len(training.classes)
        counts = np.bincount(bins * k + training.labels[rows], cases, (n_bins + 1) * k).astype(
            np.int64
        )
        names = [f"n_{spelling(label)}" for label in training.classes]
        frame = frame.join(pd.DataFrame(counts.reshape(-1, k), columns=names))
    shown = frame["rows"] > 0
    if not column.has_levels:  # an empty range between others is part of the picture
        shown |= shown[:-1].cummax() & shown[-2::-1].cummax()
    return frame[shown].reset_index(drop=True)


def _edges(values: Floats, column: Column) -> Floats:
    """Few values get a bin each. Otherwise bins are equally wide, and the ends take the tails."""
    sample = np.sort(values[:: len(values) // _SAMPLE + 1])
    marks = np.unique(sample := sample[np.isfinite(sample)])
    if len(marks) > _BINS:
        least, most = np.quantile(sample, [0.005, 0.995], method="lower").tolist()
        even = _round_steps(least, most, column)
        filled = np.bincount(even.searchsorted(sample))
        if filled.max() < len(sample) / 2:
            return even
        # A heavy tail, or one common value: bins of equal counts show more.
        marks = np.unique(np.quantile(marks, np.linspace(0, 1, _BINS), method="lower"))
    return np.array([cut_between(low, high, column) for low, high in pairwise(marks.tolist())])


def _round_steps(low: float, high: float, column: Column) -> Floats:
    unit = DAY if column.kind == "date" and high - low > _BINS * DAY else 1.0
    least = (high / _BINS - low / _BINS) / unit
    if least < 1e-12 * max(abs(low), abs(high), 1e-280) / unit:
        return np.empty(0)
    digits = -math.floor(math.log10(least))
    step = next(s for s in (1, 2, 5, 10) if s * 10.0**-digits >= least) * 10.0**-digits
    counts = range(math.ceil(low / unit / step), math.ceil(high / unit / step))
    return np.array([round(count * step, digits) for count in counts]) * unit


def _ranges(values: Floats, bins: Integers, edges: Floats, column: Column) -> pd.DataFrame:
    low, high = np.full(len(edges) + 2, np.inf), np.full(len(edges) + 2, -np.inf)
    np.minimum.at(low, bins, values)
    np.maximum.at(high, bins, values)
    frame = pd.DataFrame({"low": low, "high": high})
    frame[low > high] = np.nan
    frame["up_to"] = [*edges, frame["high"].iloc[-2], np.nan]
    if column.kind == "date":
        return frame.apply(lambda ends: pd.to_datetime(ends, unit="us", utc=column.zoned))
    return frame
