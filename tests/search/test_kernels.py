import sys

import numba
import numpy as np
import pytest

from skewtree.data.schema import Column, Schema
from skewtree.data.table import Table
from skewtree.runtime.threads import Threads
from skewtree.search.binning import bin_table
from skewtree.search.sorting import key_of, new_sorter, sort_pairs, value_of
from tests.tables import awkward_table, plain

RANDOM = np.random.default_rng(0)
SHAPES = {
    "normal": RANDOM.normal(size=20_000),
    "heavy tails": RANDOM.standard_cauchy(20_000) ** 5,
    "few values": RANDOM.integers(-2, 3, 20_000) * 1.0,
    "extremes": RANDOM.choice([-np.inf, -1.7e308, -0.0, 0.0, 5e-324, 1, 1.7e308, np.inf], 20_000),
    "constant": np.ones(20_000),
    "powers": 2.0 ** RANDOM.integers(-1000, 1000, 20_000),
}


@numba.njit
def sort_values(values, sorter):
    for i, value in enumerate(values):
        sorter.pairs[0, i], sorter.pairs[1, i] = key_of(value), i
    sort_pairs(sorter, len(values))
    return [value_of(key) for key in sorter.pairs[0]]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_sort_is_stable(shape):
    for size in (1, 24, 25, 300, 20_000):
        values, sorter = SHAPES[shape][:size], new_sorter(size)
        assert sort_values(values, sorter) == sorted(values)
        assert np.array_equal(sorter.pairs[1], np.argsort(values, kind="stable"))


@pytest.mark.parametrize("shape", SHAPES)
def test_codes_count_the_edges_below(shape):
    values = np.where(np.arange(20_000) % 11, SHAPES[shape], np.nan)
    bins = bin_table(Table([values], len(values)), Schema((Column("x", "numeric"),)), Threads())
    expected = np.where(np.isnan(values), 0, np.searchsorted(bins.edges[0], values) + 1)
    assert np.array_equal(bins.codes[0], expected)
    only = bins.only_value[0, expected]
    assert ((only == values) | np.isnan(only)).all()


def test_each_kernel_is_compiled_once():
    X, y = awkward_table(0, 5000, 3)
    for extras in ({}, {"sample_weight": y + 1}, {"row_costs": 1 - np.eye(3)[y]}):
        for table in (X, X.iloc[:, :3].to_numpy(), X.iloc[:50, :1]):
            given = {name: values[: len(table)] for name, values in extras.items()}
            plain(pruning="avoid", decision="tuned").fit(table, y[: len(table)], **given).predict(
                table
            )
    kernels = {
        value
        for name, module in list(sys.modules.items())
        if name.startswith("skewtree.")
        for value in vars(module).values()
        if isinstance(value, numba.core.dispatcher.Dispatcher) and value.stats.cache_path
    }
    assert len(kernels) > 5
    assert [kernel.__name__ for kernel in kernels if len(kernel.signatures) > 1] == []
